//! This module shows a run as it happens: one line for each event, and a panel for a terminal.

use anstyle::Style;
use chrono::Local;

use super::{BAD, BOLD, DIM, GOOD, WARN, board, clock, opening, some_files, usage, warning};
use crate::cycle::{Mode, Phase, Question, Run};
use crate::engine::{Event, Task};
use crate::model::{Agent, Class, GateKind, ProbeOutcome};
use crate::text::{short, some_of};

const PANEL_ROWS: usize = 6;

/// Returns the line for an event. It is empty for one that only the panel, the changelog or the board shows.
pub fn line(run: &Run, event: &Event, seconds: f64) -> String {
    let line = |style: Style, label: &str, text: &str| {
        let lane = match run.lane.number {
            _ if run.jobs() == 1 => String::new(),
            Some(number) => format!("{DIM}[{number}]{DIM:#} "),
            None => "    ".to_owned(),
        };
        format!(
            "{DIM}{:>7}{DIM:#}  {lane}{style}{label:9}{style:#} {}\n",
            clock(seconds),
            short(text, 300)
        )
    };
    let unlabelled = |text: &str| line(DIM, "", text);
    match event {
        Event::Started => opening::opening(run) + &opening::cautions(run) + "\n",
        Event::Resumed => opening::opening(run) + "\n",
        Event::Restored => warning(
            "checkpoint.json was edited, damaged or deleted, and has been restored from its copy",
        ),
        Event::Archived { folder } => warning(&format!("the earlier run is archived in {folder}")),
        Event::RequestChanged { reason } => warning(reason),
        Event::Adopted => {
            warning("this checkpoint was written elsewhere, so what it marks as done is unproved")
        }
        Event::FirstCommit { files } => opening::first_commit(run, files),
        Event::StashRestored { message } => {
            warning(&format!("the agent dropped a stash of yours, which is back on top: {message}"))
        }
        Event::Rescued { files, command } => warning(&format!(
            "your earlier version of {} is kept: `{command}` brings it back",
            some_of(files, 5)
        )),
        Event::Kept { files, command } => warning(&format!(
            "its agent's edits to {} are kept: `{command}` brings them back",
            some_of(files, 5)
        )),
        Event::UsersEdits { files } => {
            warning(&format!("your own edits stay out of the run's commits: {}", some_of(files, 5)))
        }
        Event::Reopened { criteria } => line(
            WARN,
            "reopened",
            &format!("criterion {}: its evidence no longer holds", some_of(criteria, 20)),
        ),
        Event::Baseline { failing } if failing.is_empty() => {
            line(BOLD, "BASELINE", "nothing fails")
        }
        Event::Baseline { failing } => {
            line(WARN, "BASELINE", &format!("failing already: {}", some_of(failing, 6)))
        }
        Event::PluginsDropped => warning(super::WITHOUT_PLUGINS),
        Event::PlanDropped { reason } => warning(&format!(
            "the agent's plan was dropped, so the request is the one criterion: {reason}"
        )),
        Event::OrderDropped { reason } => warning(&format!(
            "the agent's order was dropped, so the criteria are taken as independent: {reason}"
        )),
        Event::Planned => {
            opening::criteria(run).iter().map(|row| unlabelled(row)).collect::<String>()
                + &opening::too_few_iterations(run)
        }
        Event::Turn => line(BOLD, &run.lane.phase.title(), &turn(run)),
        Event::Action { text } => unlabelled(text),
        Event::HostSaid { text } => warning(text),
        Event::Waiting { why, until } => line(
            WARN,
            "waiting",
            &format!("until {}: {why}", until.with_timezone(&Local).format("%a %H:%M:%S")),
        ),
        Event::TurnTimedOut => line(WARN, "timeout", "the agent was ended; what it left is judged"),
        Event::Ran { task, question, result, seconds } => {
            let outcome = match (task, result.class) {
                _ if *seconds >= run.limits.gate_timeout.as_secs_f64() => {
                    "ended by --gate-timeout".to_owned()
                }
                (Task::Gate(GateKind::Test) | Task::Tests(_) | Task::Rerun | Task::Replay, _) => {
                    result.to_string()
                }
                (Task::Record(_), _) => "done".to_owned(),
                (_, Class::Pass) => "passed".to_owned(),
                _ => "failed".to_owned(),
            };
            let (label, meaning) = match question {
                Some(question) if *task == Task::Replay => {
                    ("replay", meaning(*question, result.class))
                }
                Some(_) => ("replay", ""),
                None => ("", ""),
            };
            line(
                DIM,
                label,
                &format!("{}: {outcome}{meaning} ({seconds:.1}s)", subject(task, *question)),
            )
        }
        Event::RunningAlone => unlabelled("again, with no other lane's gate beside it"),
        Event::ProbeControl { passed, seconds } => {
            let answer = if *passed { "passed, as it should" } else { "did not pass" };
            line(DIM, "probe", &format!("control, today's code confined: {answer} ({seconds:.1}s)"))
        }
        Event::Probed { function, outcome, seconds } => {
            let answer = match outcome {
                ProbeOutcome::Caught => "caught, as they should be",
                ProbeOutcome::Survived => "the tests pass, but one should fail",
                ProbeOutcome::Inconclusive | ProbeOutcome::OutOfTime => {
                    "the tests did not run to their end, which proves nothing"
                }
            };
            line(
                DIM,
                "probe",
                &format!("wrong answers from `{function}`: {answer} ({seconds:.1}s)"),
            )
        }
        Event::NotProbed { reason } => line(WARN, "probe", &format!("skipped: {reason}")),
        Event::Passed { passed, detail } if passed.is_the_agents() => line(GOOD, "ok", detail),
        Event::Passed { passed, detail } => line(GOOD, &passed.title(), detail),
        Event::Rejected { rejected, reason } => {
            line(BAD, "rejected", &format!("{}: {reason}", rejected.title()))
        }
        Event::Committed { commit, subject, files } => {
            // With no agent to watch, nothing else shows what was taken for the agent's work.
            let named = (run.agent == Agent::None).then(|| unlabelled(&some_files(files)));
            line(GOOD, "COMMIT", &format!("{} {subject}", commit.short()))
                + &named.unwrap_or_default()
        }
        Event::Imported { file, criteria } if criteria.is_empty() => {
            line(BOLD, "IMPORT", &format!("{file}: nothing new"))
        }
        Event::Imported { file, criteria } => {
            let ids = some_of(criteria, 20);
            line(BOLD, "IMPORT", &format!("{file}: work on criterion {ids}, to be proved here"))
        }
        Event::NotImported { file, reason } => warning(&format!("{file}: {reason}")),
        Event::Judging => line(BOLD, "imported", &turn(run)),
        Event::Merged { onto } => line(BOLD, "merged", &format!("onto {}", onto.short())),
        Event::Landed { has_waited: false, .. } if !run.trunk.has_landed_elsewhere => String::new(),
        Event::Landed { branch, commit, .. } => {
            line(GOOD, "landed", &format!("`{branch}` is at {}", commit.short()))
        }
        Event::Held { reason } => {
            line(WARN, "landing", &format!("waits, and the run goes on: {reason}"))
        }
        Event::Followed { commit } => {
            line(BOLD, "yours", &format!("the run now builds on your {}", commit.short()))
        }
        Event::InstallNeeded { command } => line(
            WARN,
            "install",
            &format!("the dependencies have changed: run `{command}` in your tree"),
        ),
        Event::Published { url, is_draft: false } => line(GOOD, "pushed", url),
        Event::Published { url, is_draft: true } => {
            line(WARN, "pushed", &format!("{url}, a draft"))
        }
        Event::NotPublished { reason } => line(WARN, "no push", reason),
        Event::Parked { criterion, reason } => {
            line(WARN, "parked", &format!("criterion {criterion}: {reason}"))
        }
        Event::NoRefactor { reason } => line(GOOD, "REFACTOR", reason),
        Event::Weak { findings } => {
            findings.iter().map(|it| line(WARN, "weak", &it.what())).collect()
        }
        Event::Challenged { challenge } => line(BOLD, "CHALLENGE", &challenge.to_string()),
        Event::Note { reason } => line(BOLD, "note", reason),
        Event::Review { id, reason } => line(WARN, "review", &format!("#{id} {reason}")),
        Event::Done { .. } => line(BOLD, "DECIDE", &run.progress()),
        Event::Edited { .. } | Event::Running { .. } | Event::Probing | Event::Ended { .. } => {
            String::new()
        }
    }
}

/// Returns what the turn that begins is for.
pub fn turn(run: &Run) -> String {
    match (run.criterion(), run.mode) {
        (Some(criterion), _) => {
            format!(
                "{}/{} {}",
                criterion.id,
                run.criteria_in_all(),
                short(&criterion.description, 100)
            )
        }
        (None, Mode::Iterate) => format!("{} of {}", run.iteration(), run.max_iterations),
        _ if run.is_ordering() => "the agent says which criteria need which".to_owned(),
        _ if run.lane.phase == Phase::Challenge => {
            "a fresh agent compares the work with the request".to_owned()
        }
        (None, Mode::Tdd) => "the agent lists the criteria".to_owned(),
    }
}

/// Returns what is going on after this event, if that has changed.
pub fn activity(event: &Event) -> Option<String> {
    match event {
        Event::Turn => Some("the agent is at work".to_owned()),
        Event::Action { text } => Some(short(text, 100)),
        Event::Running { task, question } => Some(format!("running {}", subject(task, *question))),
        Event::Probing => Some("probing the tests with wrong answers".to_owned()),
        Event::Waiting { why, .. } => Some(format!("waiting: {}", short(why, 100))),
        _ => None,
    }
}

/// Returns the rows of the board around the criterion in hand.
pub(super) fn rows(run: &Run) -> String {
    let all = &run.acceptance_criteria;
    let first = all.iter().position(|criterion| !criterion.is_done()).unwrap_or(all.len());
    let first = first.saturating_sub(2).min(all.len().saturating_sub(PANEL_ROWS));
    all.iter().skip(first).take(PANEL_ROWS).map(|c| board::row(run, c)).collect()
}

/// Returns the panel: those rows, then the phase, the tests and what is spent.
pub fn panel(run: &Run) -> String {
    let rows = rows(run);
    let iteration = format!(
        "{} {} of {}",
        run.mode.unit(),
        run.iteration().min(run.max_iterations),
        run.max_iterations
    );
    let tests = run.last_test_result.map(|tally| format!("tests: {tally}"));
    let facts: Vec<_> = [iteration].into_iter().chain(tests).chain(usage(run)).collect();
    let heading = if run.jobs() > 1 { run.progress() } else { run.phase().title() };
    format!("\n{rows}  {BOLD}{heading}{BOLD:#} {DIM}{}{DIM:#}", facts.join(" · "))
}

/// Returns what is run, and what for.
fn subject(task: &Task, question: Option<Question>) -> String {
    let asked = match question {
        None => return name(task),
        Some(Question::NewTestsOnOldCode) => "new tests on the old code",
        Some(Question::OldTestsOnNewCode) => "old tests on the new code",
        Some(Question::Control) => "control, today's tests on today's code",
        Some(Question::Baseline) => "baseline, before the change",
        Some(Question::WithoutUncommitted) => "without your uncommitted files",
        Some(Question::WithoutLeftovers) => "without what the gates left behind",
        Some(Question::GateWrites) => "what the gates write",
        Some(Question::WhoseCode) => "whose code it reads",
        Some(Question::InUsersTree) => "in your tree, since it fails in the lane",
    };
    if *task == Task::Replay { asked.to_owned() } else { format!("{} ({asked})", name(task)) }
}

/// Returns the words that tell whether a replay's result is the one that was hoped for.
fn meaning(question: Question, class: Class) -> &'static str {
    match (question, class) {
        (Question::Baseline | Question::GateWrites, _) | (_, Class::NoTests) => "",
        (Question::WhoseCode | Question::InUsersTree, _) => "",
        (_, Class::Access | Class::Environment) => ", for want of something outside the project",
        (Question::NewTestsOnOldCode, Class::Code) => ", as it should be",
        (Question::NewTestsOnOldCode, Class::Pass) => ", but one should fail",
        (_, Class::Pass) => ", as it should be",
        (Question::OldTestsOnNewCode, Class::Code) => {
            ", which is good only if they were meant to change"
        }
        (_, Class::Code) => ", but all should pass",
    }
}

fn name(task: &Task) -> String {
    match task {
        Task::Gate(GateKind::Test) => "the suite".to_owned(),
        Task::Gate(kind) => kind.to_string(),
        Task::Tests(files) => short(&some_of(files, 2), 100),
        Task::Record(_) => "recording the missing snapshots".to_owned(),
        Task::Rerun => "rerun".to_owned(),
        Task::WithoutPlugins => "the suite without auto-loop's plugins".to_owned(),
        Task::Check(command) => format!("`{}`", short(command, 100)),
        Task::Packages(command) => format!("`{}`", short(&command.to_string(), 100)),
        Task::Replay => "replay".to_owned(),
    }
}
