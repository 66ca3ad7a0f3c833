//! Several lanes work at once, and the queue lets only what passes reach the branch.

use super::{SHELL_GATE, independent, pytest, shell};
use crate::support::multipliers;

const TWO: &[&str] = &["--jobs", "2"];
/// Both lanes begin on the same commit, and the second finishes after the first has landed.
const IN_STEP: &str = r#"red-1) await 'grep -q red-2 "$turns"' ;; green-2) await 'landed 1' ;;"#;

#[test]
fn insertions_at_one_place_merge_with_no_turn() {
    let project = pytest();
    let agent = project.multiplier(r#"red-*) await '[ $(grep -c red "$turns") -ge 3 ]' ;;"#);
    project.multiply(&agent, &["--jobs", "3"], &independent(4)).exits(0);
    assert!((1..=4).all(|n| agent.turns_of(n) == "red green"), "{}", agent.turns());
    assert_eq!((project.subjects().len(), project.evidence()), (5, vec!["proved".to_owned(); 4]));
    assert!(project.sh("pytest -q").contains("5 passed") && project.is_clean());
}

#[test]
fn a_criterion_waits_for_those_before_it_and_a_gates_comes_last() {
    let project = shell();
    let agent = project.multiplier("red-1) landed 2 && landed 3 || exit ;;");
    let request = format!("{}- [ ] The tests pass", multipliers(&["(after: 2, 3)", "", ""]));
    project.multiply(&agent, &["--jobs", "3"], &request).exits(0);
    assert!(agent.turns().ends_with(" red-1 green-1") && agent.turns_of(1) == "red green");
    assert_eq!(project.evidence()[3], "checked");
}

#[test]
fn one_plan_turn_may_add_the_order_and_nothing_else() {
    let project = shell();
    let agent = project.multiplier(
        "plan-) sed -i.old '1s/multiplies.*/is easy (after: 2)/' .auto-loop/criteria.md; : >junk ;;",
    );
    project.multiply(&agent, TWO, &multipliers(&["", ""])).exits(0);
    assert_eq!(agent.turns(), "plan- red-2 green-2 red-1 green-1");
    let first = &project.checkpoint()["acceptance_criteria"][0];
    assert_eq!(
        (first["description"].as_str(), first["after"][0].as_u64()),
        (Some("times1 multiplies by 2"), Some(2))
    );
    assert!(!project.exists("junk"));
}

#[test]
fn a_conflict_goes_back_to_its_agent_on_the_new_tip_for_free() {
    let project = shell();
    project.write("version", "none\n").commit_all("Add a version");
    let agent = project.multiplier(&format!(
        r#"green-1) echo one >version ;;
        green-2) await 'landed 1'; once && echo two >version
            once || {{ echo "$told" | grep -q '^+two' && grep -q one version && echo both >version; }} ;; {IN_STEP}"#
    ));
    project.multiply(&agent, TWO, &independent(2)).exits(0).stdout_has("conflicts");
    assert_eq!(
        (agent.turns_of(2), project.read("version")),
        ("red green green".into(), "both\n".into())
    );
    assert_eq!(project.checkpoint()["current_iteration"], 2);
    project.assert_every_commit_passes(SHELL_GATE);
}

#[test]
fn a_test_file_that_both_lanes_made_is_written_again() {
    let project = shell();
    let agent = project.multiplier(&format!(
        r#"red-?) await 'grep -q red-2 "$turns"'; red; cat tests/times$n.sh >>tests/all.sh; rm tests/times$n.sh; exit ;; {IN_STEP}"#
    ));
    project.multiply(&agent, TWO, &independent(2)).exits(0);
    assert_eq!(agent.turns_of(2), "red green red");
    assert_eq!(project.sh("grep -c times tests/all.sh"), "2");
}

#[test]
fn a_merge_that_turns_the_suite_red_never_lands() {
    let project = shell();
    let agent = project.multiplier(&format!(
        r#"red-1) await 'grep -q red-2 "$turns"'; echo '! test -e second' >tests/alone.sh ;;
        green-2) await 'landed 1'; : >second ;; {IN_STEP}"#
    ));
    project.multiply(&agent, TWO, &independent(2)).exits(6);
    assert_eq!((project.states(), project.subjects().len()), ("done parked".into(), 2));
    project.assert_every_commit_passes(SHELL_GATE);
}

#[test]
fn a_merge_that_loses_a_test_never_lands() {
    let project = pytest();
    let agent = project.multiplier(
        r#"red-?) name=same; await 'grep -q red-2 "$turns"' ;;
        green-2) await 'landed 1'
            [ $(grep -c green-2 "$turns") -lt 3 ] || sed -i.old '1,/def test_same/s/def test_same/def test_first/' tests/test_add.py
            rm -f tests/*.old ;;"#,
    );
    project.multiply(&agent, TWO, &independent(2)).exits(0).stdout_has("a test is lost");
    assert_eq!(agent.turns_of(2), "red green green green");
    assert!(project.sh("pytest -q").contains("3 passed"));
}

#[test]
fn evidence_that_an_earlier_landing_satisfies_is_tried_on_the_start() {
    let project = pytest();
    let agent = project.multiplier(&format!(
        "green-1) n=2; green; n=1 ;;
        green-2) await 'landed 1'; printf 'def times2(a):\\n    return a * 3\\n' >other.py
            printf 'from other import times2\\n' | cat - calc.py >x; mv x calc.py; exit ;; {IN_STEP}"
    ));
    project.multiply(&agent, TWO, &independent(2));
    assert_eq!(
        (project.evidence(), agent.turns_of(2)),
        (vec!["proved".to_owned(); 2], "red green".into())
    );
}

#[test]
fn two_lanes_cannot_both_claim_one_failing_test_of_the_users() {
    let project = pytest();
    project.write(
        "tests/test_mine.py",
        "import calc\n\n\ndef test_mine():\n    assert calc.times1(3) == 6\n",
    );
    project.commit_all("Ask for more");
    let agent = project.multiplier(
        r#"red-1) await 'grep -q red-2 "$turns"'; exit ;; red-2) once && exit ;;
        green-2) await 'landed 1'; if once; then n=1; fi ;;"#,
    );
    project.multiply(&agent, TWO, &independent(2)).exits(0);
    assert_eq!(agent.turns_of(2), "red green red green");
    assert_eq!(
        project.checkpoint()["acceptance_criteria"][1]["evidence"]["tests"][0],
        "tests/test_add.py::test_times2"
    );
}

#[test]
fn a_gate_that_fails_in_company_is_run_again_alone() {
    for setting in ["", "exclusive_gates = true\n"] {
        let project = shell();
        let (port, clashes) = (project.outside("port"), project.outside("clashes"));
        let gate = format!(
            "mkdir {port} || {{ : >{clashes}; exit 1; }}; sleep 0.3; rmdir {port}; set -e; {SHELL_GATE}",
            port = port.display(),
            clashes = clashes.display()
        );
        project
            .write("auto-loop.toml", format!("{setting}jobs = 2\ntest = '{gate}'"))
            .commit_all("Share a port");
        let agent =
            project.multiplier(r#"*) await '[ $(grep -c $AUTO_LOOP_PHASE "$turns") -ge 2 ]' ;;"#);
        project.multiply(&agent, &[], &independent(2)).exits(0).stdout_lacks("rejected");
        assert!(setting.is_empty() || !project.exists(clashes));
    }
}

#[test]
fn the_limit_and_the_stop_file_hold_across_lanes() {
    let project = shell();
    let agent = project.multiplier("");
    project.multiply(&agent, &["--jobs", "3", "--max-iterations", "2"], &independent(4)).exits(5);
    assert_eq!(
        (project.states(), project.checkpoint()["current_iteration"].as_u64()),
        ("done done working open".into(), Some(2))
    );

    let agent = project.multiplier(
        r#"red-?) await '[ $(grep -c red "$turns") = 2 ]'; user 'auto-loop --stop' ;;"#,
    );
    project.run(["--resume", "--max-iterations", "9", "--agent-cmd", &agent.command()]).exits(4);
    assert_eq!((agent.turns_of(3), agent.turns_of(4)), ("red".into(), "red".into()));

    // Fewer lanes take over the work of those that go.
    project.run(["--resume", "--jobs", "1"]).exits(0);
    assert_eq!((agent.turns_of(3), agent.turns_of(4)), ("red green".into(), "red green".into()));
}

#[test]
fn jobs_are_refused_where_the_agent_works_in_the_users_tree() {
    let project = shell();
    let request = independent(2);
    project.run(["--jobs", "2", "--agent", "none", &request]).exits(1).stderr_has("--agent none");
    project
        .run(["--jobs", "2", "--agent-cmd", "true", "--in-place", &request])
        .exits(1)
        .stderr_has("--in-place");
    let typed = serde_json::json!({ "command_name": "auto-loop:auto-loop", "command_args": "--jobs 2 Add more" });
    project
        .conversation("ours")
        .hook("user-prompt-expansion", typed)
        .run()
        .stdout_has("a conversation is one agent");
    project.git(["checkout", "--detach"]);
    project.run(["--jobs", "2", "--agent-cmd", "true", &request]).exits(1).stderr_has("no branch");
    assert!(!project.exists(".auto-loop/checkpoint.json"));
}
