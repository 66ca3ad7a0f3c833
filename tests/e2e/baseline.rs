//! The agent answers for what it changed, against gates measured on the tree that it began with.

use crate::support::calc::{SUB, py, sh};
use crate::support::*;

/// Returns a run that is stopped in GREEN, with RED's test in the work tree.
fn stopped_in_green(flags: &[&str]) -> Project {
    let project = Project::shell();
    let agent = project.agent([sh::red().sh("touch .auto-loop/stop")]);
    project.run([&["--no-refactor", "--agent-cmd", agent.command(), SUB], flags].concat());
    assert_eq!(project.status(), "stopped");
    project
}

fn finish(project: &Project, flags: &[&str]) -> Vec<String> {
    let agent = project.agent([sh::green()]);
    project.run([&["--resume", "--agent-cmd", agent.command()], flags].concat()).exits(0);
    assert_eq!(
        (project.evidence(), project.notes()),
        (vec!["proved".into()], vec!["old_findings".into()])
    );
    agent.phases()
}

#[test]
fn a_gate_added_in_mid_cycle_is_measured_and_no_other_is_run_again() {
    let project = stopped_in_green(&["--lint", "echo \"$PWD\" >> ~/linted; false"]);
    assert_eq!(finish(&project, &["--typecheck", "echo a.sh:1: wrong; false"]), ["green"]);
    let runs = project.read(project.home().join("linted"));
    assert_eq!(runs.lines().count(), 2, "once at the start and once in VALIDATE:\n{runs}");
}

#[test]
fn lint_that_the_user_broke_while_the_run_was_stopped_is_not_the_agents() {
    let project = stopped_in_green(&["--lint", "! grep -rHn TODO --include=*.txt ."]);
    project.write("notes.txt", "TODO\n");
    assert_eq!(finish(&project, &[]), ["green"]);
}

#[test]
fn a_pass_does_not_count_for_another_command() {
    let project = Project::empty();
    project.write("README", "Sums.\n").commit_all("Start the project");
    let gate = |line: &str| turn().write("auto-loop.toml", &format!("test = '{line}'"));
    let agent = project.agent([
        turn()
            .write(".git/info/exclude", "auto-loop.toml\n")
            .write("tests/a.sh", "[ -e done ]\n")
            .write("auto-loop.toml", "test = 'true'"),
        gate("sh tests/a.sh"),
        turn().write("done", ""),
    ]);
    project.work(&agent, SUB);
    assert_eq!(
        (agent.phases().join(" "), project.evidence()),
        ("red red green".into(), vec!["proved".into()])
    );
}

#[test]
fn a_test_command_is_not_fixed_by_a_signal_while_red_tries_it() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = Project::empty();
        project.write("calc.sh", "").commit_all("Start the project");
        let hangs = "test = 'touch ~/trying; sleep 600'";
        let agent = project.agent([sh::red().write("auto-loop.toml", hangs), sh::green()]);
        let mut run = project.spawn(["--no-refactor", "--agent-cmd", agent.command(), SUB]);
        wait_until(|| project.exists(project.home().join("trying")));
        run.signal(signal);
        run.wait();
        assert!(project.checkpoint()["gates"]["test"].is_null(), "{signal:?}");
        project.write("auto-loop.toml", "test = 'sh tests/sub.sh'");
        project.run(["--resume"]);
        assert_eq!(project.checkpoint()["gates"]["test"], "sh tests/sub.sh");
        assert_eq!(project.evidence(), ["proved"]);
    }
}

const HELPER: &str = "\n\ndef helper():\n    return 1\n";
const MORE: &str = "def test_more():\n    assert True\n";

/// Returns a project with one test file that does not load, and one that needs `helper`.
fn with_an_unloadable_file() -> Project {
    let project = Project::fixture("pytest");
    project.write("calc.py", project.read("calc.py") + HELPER);
    project.write("tests/test_old.py", "from calc import long_gone\n");
    let uses_helper = "from calc import helper\n\n\ndef test_helper():\n    assert helper() == 1\n";
    project.write("tests/test_helper.py", uses_helper).commit_all("Add a helper");
    project
}

#[test]
fn an_old_failure_to_load_does_not_excuse_a_new_one() {
    let project = with_an_unloadable_file();
    let agent = project.agent([
        py::red(),
        py::green().replace("calc.py", HELPER, "").write("tests/test_more.py", MORE),
        turn().append("calc.py", HELPER),
    ]);
    project.work(&agent, SUB).exits(3).stdout_has("other tests fail: tests/test_helper.py");
    assert!(project.git(["show", "HEAD:calc.py"]).contains("def helper"));
}

#[test]
fn nor_does_it_for_the_always_on_gate() {
    let project = with_an_unloadable_file();
    project.run(["install", "--always"]).exits(0);
    let ours = project.conversation("ours");
    ours.say("tidy up");
    project.write("calc.py", project.read("calc.py").replace(HELPER, ""));
    ours.stop().tells_agent("tests/test_helper.py");
}
