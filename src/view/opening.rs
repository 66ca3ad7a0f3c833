//! The opening says what a run is about to do.

use std::collections::BTreeSet;

use humantime::format_duration;

use super::{BOLD, DIM, WITHOUT_PLUGINS, warning, whole_command};
use crate::agents;
use crate::cycle::{Mode, Run};
use crate::model::{CriterionState, ExclusionReason, GateKind, Measure, RepoPath};
use crate::request::with_after;
use crate::text::{clip, count, short, some_of};

/// A run opens with at most this many of the parts that were not read.
const MOST_UNREAD: usize = 8;
/// Past this many, it opens only with the criteria that have a check. An agent may be reading, with its instruction to come.
const MOST_CRITERIA: usize = 20;

pub fn opening(run: &Run) -> String {
    summary(run, MOST_CRITERIA, MOST_UNREAD)
}

pub fn dry_run(run: &Run) -> String {
    summary(run, usize::MAX, usize::MAX)
}

fn summary(run: &Run, most_criteria: usize, most_unread: usize) -> String {
    let title = short(&run.title, 100);
    let agent = vec![whole_command(&run.agent.to_string())];
    let notify = run.options.notify.iter().map(|command| whole_command(command)).collect();
    let sections = [
        (
            "shard",
            Vec::from_iter(run.options.shard.map(|it| format!("{} of {}", it.number, it.of))),
        ),
        ("criteria", first_criteria(run, most_criteria)),
        ("not read", unread(run, most_unread)),
        ("gates", gates(run)),
        ("agent", agent),
        ("lanes", Vec::from_iter((run.jobs() > 1).then(|| format!("{} at once", run.jobs())))),
        ("limits", vec![limits(run)]),
        ("allowed", run.options.allow.iter().map(|entry| whole_command(entry)).collect()),
        ("notify", notify),
        ("pr", run.pull_request.iter().map(super::github::destination).collect()),
    ];
    let mut text = format!("{BOLD}auto-loop{BOLD:#}  {title}\n");
    for (name, lines) in sections {
        for (index, line) in lines.iter().enumerate() {
            text += &format!("  {DIM}{:9}{DIM:#}{line}\n", if index == 0 { name } else { "" });
        }
    }
    text + &too_few_iterations(run)
}

/// Returns what the user should know about the work tree before leaving the run alone.
pub fn cautions(run: &Run) -> String {
    let yours = format!(
        "your uncommitted work stays as it is, out of every commit: {}",
        some_of(&run.ownership.user_dirty, 5)
    );
    let too_large = run.ownership.safekeeping.iter().flat_map(|kept| &kept.too_large);
    let too_large = Some(some_of(too_large, 5)).filter(|names| !names.is_empty());
    let too_large = too_large.map(|names| {
        format!("these are past the limit of 1 GiB, so no copy of them is kept: {names}")
    });
    let shared = if run.has_lanes() {
        "the agent works in a private copy, so carry on here: each proved commit lands on your branch"
    } else if run.agent.session_id().is_some() {
        "edits made here while the agent runs a command count as the agent's; the rest stay yours"
    } else {
        "edits made here during a turn count as the agent's; to work alongside, use `git worktree add`"
    };
    let detached = "HEAD is detached, so the commits will be on no branch";
    let has_no_plan = run.options.approve && !run.acceptance_criteria.is_empty();
    let notes = [
        has_no_plan.then_some("the request has its own criteria, so there is no plan to --approve"),
        (!run.ownership.user_dirty.is_empty()).then_some(yours.as_str()),
        too_large.as_deref(),
        run.gates.without_plugins.then_some(WITHOUT_PLUGINS),
        Some(shared),
        run.trunk.branch.is_none().then_some(detached),
    ];
    notes.into_iter().flatten().map(warning).collect()
}

/// Returns what the first commit of a new repository will take, and what it will not.
pub(super) fn first_commit(run: &Run, files: &BTreeSet<RepoPath>) -> String {
    let left_out = run.lane.left_out.iter().filter(|file| file.why != ExclusionReason::Cache);
    let notes = [
        ("there is no commit yet, so the first will take your files too", some_of(files, 20)),
        ("it will leave out", some_of(left_out, 20)),
    ];
    notes
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| warning(&format!("{what}: {names}")))
        .collect()
}

pub(super) fn criteria(run: &Run) -> Vec<String> {
    let lines = run.acceptance_criteria.iter().map(|criterion| {
        let tick = match criterion.state() {
            CriterionState::Skipped => "[-] ",
            _ if criterion.is_done() => "[x] ",
            _ => "",
        };
        let after = clip(&with_after("", &criterion.after), 80);
        // A check is a command that will run, so none of it is left out.
        let room = if criterion.check().is_some() { usize::MAX } else { 300 };
        let words = short(&criterion.description, room) + &after;
        format!("{}. {tick}{words}", criterion.id)
    });
    match (run.acceptance_criteria.is_empty(), run.mode) {
        (true, _) if run.options.shard.is_some() => vec!["none is left for it".to_owned()],
        (true, Mode::Tdd) => vec!["none given: the agent lists them in a first turn".to_owned()],
        (true, Mode::Iterate) => vec!["taken from the goal, once the gates have run".to_owned()],
        (false, _) => lines.collect(),
    }
}

fn first_criteria(run: &Run, most: usize) -> Vec<String> {
    let mut lines = criteria(run);
    let later = lines.split_off(most.min(lines.len()));
    let later = later.into_iter().zip(run.acceptance_criteria.iter().skip(most));
    let (checks, rest): (Vec<_>, Vec<_>) = later.partition(|(_, it)| it.check().is_some());
    lines.extend(checks.into_iter().map(|(line, _)| line));
    lines.extend(
        (!rest.is_empty()).then(|| format!("and {} more, which --status lists", rest.len())),
    );
    lines
}

fn unread(run: &Run, most: usize) -> Vec<String> {
    let all = &run.intake.unread;
    let more =
        (all.len() > most).then(|| format!("and {} more, which --dry-run lists", all.len() - most));
    all.iter().take(most).map(|unread| short(&unread.to_string(), 200)).chain(more).collect()
}

pub(super) fn too_few_iterations(run: &Run) -> String {
    let needed = run.open_criteria().filter(|c| !matches!(c.measure, Measure::Gates(_))).count();
    let left = run.max_iterations.saturating_sub(run.current_iteration) as usize;
    if run.mode == Mode::Iterate || needed <= left {
        return String::new();
    }
    let (needed, left) = (count(needed, "criterion"), count(left, "iteration"));
    warning(&format!(
        "{left} cannot finish {needed}: each takes one; raise it with --max-iterations"
    ))
}

fn gates(run: &Run) -> Vec<String> {
    let gates = &run.gates;
    let has_none = gates.command(GateKind::Test).is_none();
    let no_test = match run.mode {
        _ if gates.dropped.contains(&GateKind::Test) => "turned off, so no criterion can be proved",
        Mode::Tdd => "none yet: the first RED sets one up",
        Mode::Iterate => "none",
    };
    let commands =
        gates.commands.iter().rev().map(|(kind, command)| (*kind, whole_command(command)));
    let all = has_none.then(|| (GateKind::Test, no_test.to_owned())).into_iter().chain(commands);
    let folder = Some(gates.folder.as_str()).filter(|folder| !folder.is_empty());
    let folder = folder.map(|folder| format!("in {}/", short(folder, 100)));
    all.map(|(kind, command)| format!("{kind}: {command}")).chain(folder).collect()
}

fn limits(run: &Run) -> String {
    let limits = &run.limits;
    let unless = |is_reported| if is_reported { "" } else { " (not counted with this agent)" };
    let cost = |cost| format!("${cost}{}", unless(agents::reports_cost(&run.agent)));
    let tokens = |tokens| format!("{tokens} tokens{}", unless(agents::reports_tokens(&run.agent)));
    let parts = [
        Some(count(run.max_iterations as usize, run.mode.unit())),
        limits.max_cost.map(cost),
        limits.max_tokens.map(tokens),
        limits.max_time.map(|time| format!("{} in all", format_duration(time))),
        run.agent.is_child().then(|| format!("{} a turn", format_duration(limits.turn_timeout))),
        Some(format!("{} a gate", format_duration(limits.gate_timeout))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
