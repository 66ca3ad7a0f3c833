//! This module words the job of the phase in hand.

use crate::cycle::{Author, Mode, Phase, Route, Run};
use crate::model::{Criterion, Fault, GateKind};
use crate::request::{Intent, RefactoringKind};
use crate::text::{clip, one_line, short, some_of};

pub fn heading(run: &Run) -> String {
    let total = run.criteria_in_all();
    let progress = format!("{} {} of {}", run.mode.unit(), run.iteration(), run.max_iterations);
    match (run.criterion(), run.mode) {
        (_, Mode::Iterate) => format!("# auto-loop: {progress}"),
        (Some(criterion), Mode::Tdd) => {
            format!(
                "# auto-loop: {}, criterion {} of {total} ({progress})",
                run.lane.phase.title(),
                criterion.id
            )
        }
        (None, Mode::Tdd) => format!("# auto-loop: {}", run.lane.phase.title()),
    }
}

pub fn job(run: &Run) -> String {
    if run.lane.cycle.rejection.as_ref().is_some_and(|it| it.fault == Fault::Message) {
        return text!("job/message");
    }
    let criterion = run.in_hand().next().map(|c| format!("> {}", short(&c.description, 700)));
    let criterion = criterion.unwrap_or_default();
    let job = match (run.lane.phase, &run.lane.cycle.route) {
        (Phase::Plan, _) if run.is_ordering() => text!("job/order"),
        (Phase::Plan, _) => text!("job/plan"),
        (Phase::Red, _) if matches!(run.intent(), Some(Intent::Tests { .. })) => {
            text!("job/cover", criterion = criterion)
        }
        (Phase::Red, _) => text!("job/red", criterion = criterion),
        (Phase::Refactor, _) if !run.lane.cycle.weaknesses.is_empty() => {
            let lines: Vec<_> = run
                .lane
                .cycle
                .weaknesses
                .iter()
                .map(|it| format!("- {}", one_line(&it.to_string())))
                .collect();
            text!("job/mend", criterion = criterion, weaknesses = clip(&lines.join("\n"), 2_500))
        }
        (Phase::Refactor, _) => {
            let files = clip(&some_of(&run.lane.unfinished, 6), 300);
            text!("job/refactor", criterion = criterion, files = files)
        }
        (Phase::Attempt, route) if *route != Route::Preserved => text!("job/attempt"),
        (_, Route::Tests(red)) if red.author == Author::User => {
            text!("job/green-users", criterion = criterion)
        }
        (_, Route::Tests(_) | Route::Undecided) => text!("job/green", criterion = criterion),
        (_, Route::Commands) => text!("job/green-check", criterion = criterion),
        (_, Route::Unproved(_)) => text!("job/green-word", criterion = criterion),
        (_, Route::Written) => text!("job/write", criterion = criterion),
        (_, Route::Covered) => text!("job/cover", criterion = criterion),
        (_, Route::Preserved) if is_removal(run) => text!("job/remove", criterion = criterion),
        (_, Route::Preserved) => text!("job/preserve", criterion = criterion),
        (_, Route::Repair) => {
            text!("job/green-repair", criterion = criterion, items = sent_back(run))
        }
    };
    [job].into_iter().chain(extra_paragraphs(run)).collect::<Vec<_>>().join("\n")
}

fn is_removal(run: &Run) -> bool {
    matches!(run.intent(), Some(Intent::Refactor(asked)) if asked.kind == RefactoringKind::Remove)
}

fn extra_paragraphs(run: &Run) -> impl Iterator<Item = String> {
    let phase = run.lane.phase;
    let other_gates = run.gates.commands.keys().filter(|kind| **kind != GateKind::Test);
    let other_gates: Vec<_> = other_gates.map(ToString::to_string).collect();
    let (failing_gates, failing): (Vec<_>, Vec<_>) =
        run.lane.failing.iter().partition(|id| other_gates.contains(id));
    let has_subagents = run.agent.conversation_host().is_some_and(|host| host.has_our_agents);
    let needs_claim = run.lane.cycle.route == Route::Commands
        && run.in_hand().any(|criterion| !criterion.has_command(&run.gates));
    [
        (phase == Phase::Red && run.gates.command(GateKind::Test).is_none())
            .then(|| text!("job/set-up")),
        (phase == Phase::Red && !failing.is_empty())
            .then(|| text!("job/already-failing", failing = clip(&some_of(&failing, 6), 400))),
        (phase == Phase::Green
            && run.lane.cycle.route != Route::Commands
            && !failing_gates.is_empty())
        .then(|| text!("job/failing-gates", gates = some_of(&failing_gates, 3))),
        snapshots(run),
        (phase == Phase::Plan
            && !run.is_ordering()
            && (run.jobs() > 1 || run.options.is_plan_only))
            .then(|| text!("job/plan-order")),
        (run.lane.cycle.merge.is_some() && run.lane.cycle.rejection.is_some())
            .then(|| text!("job/merged")),
        (phase == Phase::Attempt && needs_claim).then(|| text!("job/claim")),
        (phase == Phase::Attempt && !run.reopened.is_empty())
            .then(|| text!("job/attempt-repair", items = sent_back(run))),
        (phase == Phase::Green && run.is_meeting_objection()).then(|| text!("job/objection")),
        (has_subagents && phase == Phase::Refactor).then(|| text!("job/reviewer")),
        (has_subagents && run.lane.cycle.stall.same_failures > 1).then(|| text!("job/debugger")),
    ]
    .into_iter()
    .flatten()
}

/// Returns what to do about snapshots in this turn, if the project or the criterion has any.
fn snapshots(run: &Run) -> Option<String> {
    let speaks_of_one = |criterion: &Criterion| {
        let words = criterion.description.to_lowercase();
        words.contains("snapshot test") || words.contains("golden")
    };
    let applies = run.trunk.uses_snapshots || run.in_hand().any(speaks_of_one);
    match (run.lane.phase, run.lane.cycle.route.red()) {
        (Phase::Red, _) if applies => Some(text!("job/snapshots-red")),
        (Phase::Green, Some(red)) if applies => {
            let untried: Vec<_> = red.snapshots.keys().filter(|id| red.is_untried(id)).collect();
            let tests = clip(&some_of(&untried, 4), 400);
            let new = (!untried.is_empty()).then(|| text!("job/snapshots-green", tests = tests));
            Some(text!("job/snapshots-old") + &new.unwrap_or_default())
        }
        _ => None,
    }
}

fn sent_back(run: &Run) -> String {
    let concerns = run.reopened.iter().map(|item| &item.concern);
    let in_hand =
        concerns.filter(|c| c.criterion.is_none_or(|id| run.lane.cycle.criteria.contains(&id)));
    let lines: Vec<_> = in_hand.map(|concern| format!("- {}", one_line(&concern.reason))).collect();
    clip(&lines.join("\n"), 700)
}
