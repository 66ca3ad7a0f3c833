//! The board shows each criterion, its evidence, what is spent, and what to do next.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::{
    BAD, BOLD, DIM, GOOD, WARN, about, basis, challenge, explained, indented, lanes, section,
    some_files, spent, withstood,
};
use crate::cycle::{Mode, Phase, Rescue, Run, Status};
use crate::engine::Undone;
use crate::model::{
    Agent, Attempt, Concern, ConcernKind, Criterion, CriterionState, EvidenceKind, RepoPath,
    ReviewItem,
};
use crate::text::{clip, count, printable, short};

pub(super) const REPORT_COMMAND: &str = "auto-loop report";
const DIFF_LINES: usize = 30;

/// Returns the whole board. `driver` is the process that is driving the run, if one is.
pub fn board(run: &Run, driver: Option<u32>) -> String {
    let mut text = format!("{BOLD}{}{BOLD:#}\n", short(&run.title, 100));
    for criterion in &run.acceptance_criteria {
        text += &row(run, criterion);
        // An ending that is due to parked criteria lists them itself.
        let is_listed =
            |cause: &str| run.reason.as_ref().is_some_and(|it| it.cause.contains(cause));
        let why = criterion.parked.iter().filter(|why| !is_listed(&why.cause));
        text.extend(why.map(|why| format!("      {DIM}{}{DIM:#}\n", short(&why.cause, 600))));
        let Some(evidence) = criterion.evidence.as_ref().filter(|_| criterion.is_done()) else {
            continue;
        };
        let commit = evidence.commit.as_ref().map(|commit| format!(" ({})", commit.short()));
        let basis = basis(evidence, |id| short(id, 100));
        writeln!(text, "      {DIM}{basis}{}{DIM:#}", commit.unwrap_or_default()).ok();
        text.extend(
            withstood(run, criterion).map(|phrase| format!("      {DIM}{phrase}{DIM:#}\n")),
        );
    }
    text.extend(challenge::standing(run).map(|it| format!("  {DIM}challenge: {it}{DIM:#}\n")));
    let sections = [
        attempts(run),
        review(run),
        notes(run),
        lanes::lanes(run),
        uncommitted(run),
        lanes::kept(&run.kept),
        lanes::installs(run),
        lanes::whereabouts(run),
        rescues(&run.ownership.rescues),
        super::github::link(run),
        outlook(run, driver),
    ];
    sections
        .iter()
        .filter(|section| !section.is_empty())
        .fold(text, |text, section| text + "\n" + section)
}

/// Returns what `--undo` dropped, and the way back.
pub fn undone(Undone { files, way_back, regained }: &Undone) -> String {
    let [dropped, regained] = [files, regained]
        .map(|files| files.iter().map(|file| indented(file.as_str(), "  ")).collect::<String>());
    let mut text = String::new();
    if !dropped.is_empty() {
        text += &format!(
            "Dropped the unfinished cycle's edits to:\n{dropped}To bring them back:\n{}",
            indented(way_back, "  ")
        );
    }
    if !regained.is_empty() {
        text += &format!("Restored your own work, which the agent had removed, in:\n{regained}");
    }
    text
}

/// Returns the commands that bring back work of the user's that the run has changed or removed.
pub fn rescues(rescues: &[Rescue]) -> String {
    let line = |Rescue { files, command, .. }: &Rescue| {
        format!("  {DIM}{}{DIM:#}\n  {}\n", some_files(files), printable(command))
    };
    section(
        "To bring back your own earlier work",
        rescues.iter().filter(|it| !it.files.is_empty()).map(line),
    )
}

pub(super) fn row(run: &Run, criterion: &Criterion) -> String {
    let (style, mark) = match (criterion.is_done(), criterion.evidence_of(EvidenceKind::Unproved)) {
        _ if criterion.state() == CriterionState::Skipped => (DIM, '-'),
        _ if criterion.state() == CriterionState::Parked => (WARN, '!'),
        (false, _) if run.is_unbuilt(criterion) => (WARN, '?'),
        (false, _) => (DIM, ' '),
        (true, Some(_)) => (WARN, '?'),
        (true, None) => (GOOD, 'x'),
    };
    let holder = || run.all_lanes().find(|lane| lane.cycle.criteria.contains(&criterion.id));
    let phase = match criterion.state() {
        CriterionState::Parked if criterion.parked.is_some() => {
            format!("  {WARN}<- parked{WARN:#}")
        }
        CriterionState::Parked => format!("  {DIM}<- after a parked one{DIM:#}"),
        CriterionState::Working if run.mode == Mode::Tdd => holder()
            // The live view gives each of several lanes a line of its own.
            .filter(|_| !(run.is_in_lane() && run.jobs() > 1))
            .map(|it| format!("  {BOLD}<- {}{BOLD:#}", it.phase.title()))
            .unwrap_or_default(),
        _ => String::new(),
    };
    format!(
        "  {style}[{mark}]{style:#} {}. {}{phase}\n",
        criterion.id,
        short(&criterion.description, 110)
    )
}

fn attempts(run: &Run) -> String {
    let lines = |Attempt { number, action, observed, learning, .. }: &Attempt| {
        let learned = |it: &String| format!("     {DIM}learned: {}{DIM:#}\n", short(it, 200));
        let learned = learning.as_ref().map(learned).unwrap_or_default();
        format!("  {number}. {}: {}\n{learned}", short(action, 100), short(observed, 100))
    };
    section("Attempts", run.attempts.iter().filter(|_| run.mode == Mode::Iterate).map(lines))
}

fn review(run: &Run) -> String {
    let item = |ReviewItem { id, concern }: &ReviewItem| {
        let reason = short(&concern.reason, 600);
        format!("  {WARN}#{id}{WARN:#} {}{reason}\n{}", about(concern), diff(concern))
    };
    section("For your review", run.review.iter().map(item))
}

/// Returns the start of the diff, indented below its reason.
fn diff(concern: &Concern) -> String {
    let mut text = String::new();
    for line in concern.diff.lines().take(DIFF_LINES) {
        let style = match line.as_bytes().first() {
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            _ => DIM,
        };
        writeln!(text, "     {style}{}{style:#}", clip(line, 160)).ok();
    }
    let more = concern.diff.lines().skip(DIFF_LINES).count();
    if more > 0 {
        writeln!(text, "     {DIM}({} more in `auto-loop report`){DIM:#}", count(more, "line"))
            .ok();
    }
    text
}

fn notes(run: &Run) -> String {
    let line = |note: &Concern| {
        let shown = if note.kind == ConcernKind::NewSnapshot { diff(note) } else { String::new() };
        format!("  {}{}\n{shown}", about(note), short(&note.reason, 600))
    };
    section("Notes", run.notes.iter().map(line))
}

/// Returns the files that the run has left in the work tree and in no commit, grouped by why.
pub(super) fn leftovers(run: &Run) -> Vec<(&'static str, Vec<String>)> {
    let overlooked = run.ownership.overlooked();
    let names = |files: &BTreeSet<RepoPath>| files.iter().map(ToString::to_string).collect();
    let excluded = run.lane.left_out.iter().map(|file| format!("{} ({})", file.path, file.why));
    let gate_output = overlooked.iter().map(|file| format!("{file} (written by a gate)"));
    let groups: [(_, Vec<_>); 3] = [
        ("the unfinished cycle's", names(&run.lane.unfinished)),
        ("yours and the run's", names(&run.ownership.entangled)),
        ("left out", excluded.chain(gate_output).collect()),
    ];
    groups.into_iter().filter(|(_, files)| !files.is_empty()).collect()
}

fn uncommitted(run: &Run) -> String {
    let line = |(whose, files): (_, Vec<String>)| format!("  {whose}: {}\n", some_files(files));
    let users = run.ownership.user_dirty.difference(&run.ownership.entangled);
    let users = Some(("yours", Vec::from_iter(users.map(ToString::to_string))));
    let users = users.filter(|(_, files)| !files.is_empty());
    section("Uncommitted", users.into_iter().chain(leftovers(run)).map(line))
}

fn outlook(run: &Run, driver: Option<u32>) -> String {
    let style = match run.status {
        Status::Completed => GOOD,
        Status::Blocked | Status::Failed | Status::Abandoned => BAD,
        _ => WARN,
    }
    .bold();
    let done = run.progress();
    let phase = if run.status.is_finished() {
        String::new()
    } else {
        format!(" in {}", run.phase().title())
    };
    let mut text = format!("{style}{}{style:#}{phase}: {done}, {}\n", run.status, spent(run));
    text.extend(run.reason.iter().map(explained));
    let ways = ways_on(run, driver);
    let width = ways.iter().map(|(command, _)| command.len()).max().unwrap_or(0);
    text.extend(
        ways.iter().map(|(command, what)| format!("  {command:width$}  {DIM}{what}{DIM:#}\n")),
    );
    text
}

pub(super) fn ways_on(run: &Run, driver: Option<u32>) -> Vec<(&'static str, String)> {
    let resume = ("auto-loop --resume", "continue".to_owned());
    let stop = |what: String| ("auto-loop --stop", what);
    let report = (REPORT_COMMAND, "the whole run, as markdown for a pull request".to_owned());
    let archive = ("auto-loop --archive", "put the run away".to_owned());
    let undo = ("auto-loop --undo", "drop the unfinished cycle's edits".to_owned());
    let undo = run.all_lanes().any(|it| !it.unfinished.is_empty()).then_some(undo);
    match (run.status, driver, &run.agent) {
        (Status::Completed, ..) => vec![report],
        (Status::NeedsReview, ..) => vec![
            (
                "auto-loop --accept [ID…]",
                "accept these items, or all, and complete the run".to_owned(),
            ),
            ("auto-loop --resume \"guidance\"", "send them back to the agent".to_owned()),
            report,
        ],
        (Status::Failed | Status::Abandoned, ..) => undo.into_iter().chain([report]).collect(),
        (Status::InProgress, Some(pid), _) => {
            vec![stop(format!("end it after this turn (pid {pid} is driving it)"))]
        }
        (Status::InProgress, None, Agent::None) if run.lane.phase != Phase::Baseline => vec![
            ("auto-loop step", "end the turn".to_owned()),
            ("auto-loop --resume", "print its instruction again".to_owned()),
        ],
        (Status::InProgress, None, Agent::Conversation { host, .. }) => vec![
            stop(format!("end it after this turn ({} owns it)", run.agent)),
            (
                "auto-loop --resume",
                format!("take it over, here or as {}auto-loop --resume", host.command_prefix),
            ),
        ],
        (Status::InProgress, None, _) => {
            vec![("auto-loop --resume", "continue: nothing is driving it".to_owned())]
        }
        // The reason names the flag that lifts the limit.
        (Status::MaxIterationsReached | Status::BudgetReached, ..) => {
            undo.into_iter().chain([archive]).collect()
        }
        (Status::Stopped | Status::Blocked, ..) => {
            [resume].into_iter().chain(undo).chain([archive]).collect()
        }
    }
}
