//! A run is aborted at each point that the source names.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::process::ExitStatusExt;

use serde_json::Value;
use walkdir::WalkDir;

use super::setting;
use super::story::{Hooks, Story, Way, undisturbed};
use crate::support::source;

fn crash_points() -> BTreeSet<String> {
    let files = WalkDir::new(source("src")).into_iter().map(Result::unwrap);
    let texts = files.filter_map(|file| fs_err::read_to_string(file.path()).ok());
    let names = |text: String| -> Vec<String> {
        let calls = text.split("crash_point(\"").skip(1);
        calls.map(|call| call.split('"').next().unwrap().to_owned()).collect()
    };
    texts.flat_map(names).collect()
}

/// Points that the story does not pass, each with a test of its own.
const ELSEWHERE: [&str; 6] =
    ["after-probe", "in-archive", "half-archived", "in-undo", "in-rollback", "entering-lanes"];
/// Only a run in lanes passes the points whose names hold one of these.
const OF_LANES: [&str; 5] = ["landing", "-advance", "-report", "before-move", "in-move"];

fn is_of_lanes(point: &str) -> bool {
    OF_LANES.iter().any(|part| point.contains(part))
}

/// Aborts one command for each turn, at its `nth` visit to `point`. Tells whether any got there.
fn abort_each_command(way: Way, hooks: Hooks, point: &str, nth: u32, expected: &Value) -> bool {
    let (story, mut aborted, mut is_recovery) = (Story::new(way, hooks), BTreeSet::new(), false);
    story.play(|command| {
        let has_begun = story.project.exists(".auto-loop/checkpoint.json");
        let turn = has_begun.then(|| story.project.checkpoint()["spent"]["turns"].as_u64());
        let is_spared = is_recovery || aborted.contains(&turn);
        let at = if is_spared { String::new() } else { format!("{point}:{nth}") };
        let outcome = command.env("AUTO_LOOP_CRASH_AT", at).run();
        is_recovery = outcome.status.signal().is_some();
        aborted.extend(is_recovery.then_some(turn));
        outcome
    });
    assert_eq!(story.ending(), *expected, "{way:?}, aborted at {point}:{nth}");
    !aborted.is_empty()
}

/// Aborts the story at each point that `is_meant` picks, in the first of `ways` that reaches it.
///
/// With `AUTO_LOOP_EVERY_VISIT`, it does so in every way and at every visit.
fn abort_at_each(is_meant: impl Fn(&str) -> bool, ways: &[Way]) {
    let mut endings = HashMap::new();
    let points = crash_points().into_iter().filter(|it| !ELSEWHERE.contains(&it.as_str()));
    for point in points.filter(|it| is_meant(it)) {
        let hooks = if point.contains("commit") { Hooks::PreCommit } else { Hooks::None };
        let mut reaches = |way, nth| {
            let like = if Way::IN_PLACE.contains(&way) { Way::InPlace } else { way };
            let expected =
                endings.entry((like, hooks)).or_insert_with(|| undisturbed(like, hooks).0);
            abort_each_command(way, hooks, &point, nth, expected)
        };
        let visits = if setting("AUTO_LOOP_EVERY_VISIT").is_some() {
            ways.iter().map(|way| (1..).take_while(|nth| reaches(*way, *nth)).count()).sum()
        } else {
            usize::from(ways.iter().any(|way| reaches(*way, 1)))
        };
        println!("{point}: {visits} runs");
        assert!(visits > 0, "nothing reaches {point}");
    }
}

#[test]
fn an_abort_in_place_changes_nothing() {
    abort_at_each(|point| !is_of_lanes(point), &Way::IN_PLACE);
}

#[test]
fn an_abort_in_a_report_a_move_or_a_landing_changes_nothing() {
    abort_at_each(is_of_lanes, &Way::IN_LANES);
}

#[test]
#[ignore = "slow"]
fn an_abort_anywhere_in_three_lanes_changes_nothing() {
    // No instruction is printed for a child.
    abort_at_each(|point| point != "before-instruction", &[Way::ThreeLanes]);
}
