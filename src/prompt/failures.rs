//! This section tells the agent what fails, in the tests' own words, and what to do about it.

use std::collections::{BTreeSet, HashSet};

use crate::cycle::{Mode, Phase, Red, Run};
use crate::model::{Fault, Finding, Rejection, SnapshotFault, Unit};
use crate::text::{clip, clip_middle, fenced, short, some_of};

const ROOM: usize = 2_800;
const DIFF_ROOM: usize = 1_200;
const MOST_MESSAGES: usize = 4;

pub fn section(run: &Run) -> String {
    match (&run.lane.cycle.rejection, run.lane.cycle.route.red()) {
        (Some(rejection), _) if run.lane.cycle.turns == 0 && rejection.findings.is_empty() => {
            String::new()
        }
        (Some(rejection), _) if run.lane.cycle.turns == 0 && run.lane.cycle.merge.is_none() => {
            format!("## Failing now\n{}", details(rejection))
        }
        (Some(rejection), _) => {
            let (fault, advice) = (rejection.fault, advice_on(rejection, run));
            let (put_back, details) = (edits_put_back(run), details(rejection));
            format!("## Your last turn was sent back: {fault}\n{put_back}{advice}{details}")
        }
        (None, Some(red)) if run.lane.phase == Phase::Green => {
            let mut failing = red.failing.clone();
            failing.retain(|finding| !red.is_untried(&finding.id));
            let heading = if failing.is_empty() { "" } else { "## Failing now\n" };
            let is_whole_command = matches!(&failing[..], [only] if only.unit == Unit::Command);
            let advice = if is_whole_command { exit_code_advice(red, run) } else { String::new() };
            format!("{heading}{}{advice}", findings(&failing, ROOM))
        }
        (None, _) => String::new(),
    }
}

fn edits_put_back(run: &Run) -> String {
    let files = run.lane.cycle.removable_edits();
    if files.is_empty() { String::new() } else { text!("put-back", files = some_of(&files, 5)) }
}

/// Returns the first few findings with their messages and the rest by name, in about `room` characters.
pub fn findings(findings: &[Finding], room: usize) -> String {
    // The rows of a parametrised test mostly fail alike.
    let mut tests = HashSet::new();
    let (shown, rest): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| {
        let test = finding.id.strip_suffix(']').and_then(|id| id.split('[').next());
        !finding.message.is_empty()
            && tests.len() < MOST_MESSAGES
            && tests.insert(test.unwrap_or(&finding.id))
    });
    let name = |finding: &Finding| short(&finding.id, 160);
    let most_names = if shown.is_empty() { 8 } else { 3 };
    let names = clip(&some_of(rest.iter().copied().map(name), most_names), room / 5);
    let share = (room - names.chars().count()) / shown.len().max(1);
    let mut text = String::new();
    for finding in &shown {
        let name = name(finding);
        let message = clip_middle(finding.message.trim(), share.saturating_sub(name.len() + 16));
        text += &format!("{name}\n{}\n", fenced("", &message));
    }
    match (&shown[..], &rest[..]) {
        (_, []) => text,
        ([], _) => format!("Tests: {names}\n"),
        _ => format!("{text}Also: {names}\n"),
    }
}

fn details(rejection: &Rejection) -> String {
    if !rejection.diff.is_empty() {
        let diff = fenced("diff", &clip(&rejection.diff, DIFF_ROOM));
        return format!("{}What changed:\n{diff}", findings(&rejection.findings, ROOM - DIFF_ROOM));
    }
    findings(&rejection.findings, ROOM) + &full_output(rejection.log.as_deref())
}

fn full_output(log: Option<&str>) -> String {
    log.map(|log| format!("Full output: `{}`", clip(log, 200))).unwrap_or_default()
}

/// Returns where to find more than the excerpt of a command that named no failing test.
fn exit_code_advice(red: &Red, run: &Run) -> String {
    let advice = run.gates.junit.is_none().then(|| text!("exit-code-only"));
    advice.unwrap_or_default() + &full_output(red.log.as_deref())
}

/// A test that fails on its snapshot needs other advice than the rest.
fn advice_on(rejection: &Rejection, run: &Run) -> String {
    let is_of_todays_tests = matches!(
        rejection.fault,
        Fault::StillFailing | Fault::NoneFixed | Fault::Regression | Fault::Unmet
    );
    if !is_of_todays_tests {
        return advice(rejection.fault);
    }
    let is_untried = |id: &str| run.lane.cycle.route.red().is_some_and(|red| red.is_untried(id));
    let of_one = |finding: &Finding| match (finding.snapshot, run.mode) {
        (None, _) => advice(rejection.fault),
        (Some(SnapshotFault::Missing), _) => text!("fault/no-snapshot"),
        (Some(_), _) if is_untried(&finding.id) => text!("fault/snapshot-outdated"),
        (Some(SnapshotFault::Differs), Mode::Tdd) => text!("fault/snapshot-differs"),
        (Some(SnapshotFault::Differs), Mode::Iterate) => text!("fault/snapshot-differs-attempt"),
    };
    let all: BTreeSet<_> = rejection.findings.iter().map(of_one).collect();
    if all.is_empty() { advice(rejection.fault) } else { all.into_iter().collect() }
}

fn advice(fault: Fault) -> String {
    match fault {
        Fault::NoTestGate => text!("fault/no-test-gate"),
        Fault::NoTest => text!("fault/no-test"),
        Fault::BrokenTest => text!("fault/broken-test"),
        Fault::NeedsOutside => text!("fault/needs-outside"),
        Fault::PassesAlready => text!("fault/passes-already"),
        Fault::StillFailing | Fault::NoneFixed => text!("fault/still-failing"),
        Fault::NotRun => text!("fault/not-run"),
        Fault::Regression => text!("fault/regression"),
        Fault::Gate(_) | Fault::Unmet => text!("fault/gate"),
        Fault::NotClaimed => text!("fault/not-claimed"),
        Fault::Bent => text!("fault/bent"),
        Fault::CannotFail => text!("fault/cannot-fail"),
        Fault::SnapshotOfStub => text!("fault/snapshot-of-stub"),
        Fault::Skipped | Fault::FewerTests => text!("fault/lost"),
        Fault::PassesWithoutWork => text!("fault/passes-without-work"),
        Fault::NothingChanged => text!("fault/nothing-changed"),
        Fault::NotOnlyProse => text!("fault/not-only-prose"),
        Fault::NotRefactored => text!("fault/not-refactored"),
        Fault::NotCovered => text!("fault/not-covered"),
        Fault::Secret => text!("fault/secret"),
        Fault::RestsOnLeftovers => text!("fault/leftovers"),
        Fault::RestsOnEmptyFolder => text!("fault/empty-folder"),
        Fault::Conflict => text!("fault/conflict"),
        Fault::LostInMerge => text!("fault/lost-in-merge"),
        Fault::StaleLock => text!("fault/stale-lock"),
        Fault::Hook => text!("fault/hook"),
        Fault::Message => text!("fault/message"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_row_speaks_for_a_parametrised_test() {
        let failing =
            ["a[1]", "a[2]", "b"].map(|id| Finding::command(id, format!("{id} is wrong")));
        let text = findings(&failing, ROOM);
        assert!(text.contains("a[1] is wrong") && text.contains("b is wrong"), "{text}");
        assert!(text.ends_with("Also: a[2]\n"), "{text}");
    }
}
