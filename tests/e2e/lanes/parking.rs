//! A criterion that is stuck is parked, and the rest go on.

use super::{independent, pytest, shell};
use crate::support::multipliers;

const ASKS: &str = r#"green-1 | green-3) case $told in *"in answer to"*) test -e draft$n || exit ;;
    *) : >draft$n; auto-loop ask "Which $n?"; exit ;; esac ;;"#;

#[test]
fn a_question_costs_its_criterion_and_those_after_it() {
    let project = shell();
    let agent =
        project.multiplier(&format!("red-4) case $told in *Round*) exit ;; esac ;; {ASKS}"));
    let outcome = project.multiply(&agent, &[], &multipliers(&["", "", "", "(after: 1)"])).exits(6);
    outcome
        .stdout_has("criterion 1: the agent asks: Which 1?")
        .stdout_has("criterion 3: the agent asks: Which 3?");
    assert_eq!(project.states(), "parked done parked parked");
    assert!(project.is_clean() && !project.committed().contains("draft"));

    project.run(["--resume", "Round up", "--criterion", "1"]).exits(6).stdout_lacks("Which 1?");
    assert_eq!(project.states(), "done done parked done");
    assert_eq!(
        (agent.turns_of(1), agent.turns_of(3)),
        ("red green green".into(), "red green".into())
    );

    project.run(["--skip", "3"]).exits(0).stdout_has("draft3");
    project.run(["--resume"]).exits(0).stdout_has("3 proved, 1 skipped");
}

#[test]
fn an_interruption_asks_no_question_twice() {
    let project = shell();
    let agent = project.multiplier(&format!("red-2) auto-loop --stop ;; {ASKS}"));
    project.multiply(&agent, &[], &independent(2)).exits(4).stdout_has("Which 1?");
    project.run(["--resume"]).exits(6);
    assert_eq!(agent.turns(), "red-1 green-1 red-2 green-2");
}

#[test]
fn a_stall_is_parked_unless_it_hits_three_criteria_running() {
    let project = shell();
    let agent = project.multiplier("red-1 | red-3 | red-4 | red-5) exit ;;");
    project.multiply(&agent, &[], &independent(6)).exits(6).stdout_has("no progress");
    assert_eq!(project.states(), "parked done parked parked working open");
}

#[test]
fn a_service_that_one_criterion_needs_parks_it() {
    let project = pytest();
    // Nothing listens on the port of a socket that was only bound.
    let needs = "import socket\n\n\ndef test_db():\n    s = socket.socket()\n    s.bind(('127.0.0.1', 0))\n    \
        if __import__('os').path.exists('uses_db'):\n        socket.create_connection(s.getsockname())\n";
    project.write("tests/test_db.py", needs).commit_all("Test the database");
    let agent = project.multiplier("green-1) : >uses_db ;;");
    project.multiply(&agent, &[], &independent(2)).exits(6);
    assert_eq!(project.states(), "parked done");
}

#[test]
fn in_place_a_question_still_ends_the_run() {
    let project = shell();
    project.multiply(&project.multiplier(ASKS), &["--in-place"], &independent(2)).exits(6);
    assert_eq!(project.states(), "working open");
}
