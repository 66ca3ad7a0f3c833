//! `install --always`: with no run, a turn cannot end with the gates broken.

use serde_json::json;

use crate::support::calc::{SUB, py};
use crate::support::*;

const WRONG_ADD: &str = "def add(a, b):\n    return a - b\n";

fn gated(project: Project) -> Project {
    project.run(["install", "--always"]).exits(0).stdout_has("AUTO_LOOP_GATE=off");
    project
}

/// Its test gate fails while there is a file named `broken`, and its runs are counted.
fn counting(settings: &str) -> Project {
    let project = Project::empty();
    project.write(project.outside("runs"), "");
    let runs = project.outside("runs").display().to_string();
    project
        .write("auto-loop.toml", format!("test = 'echo >> {runs}; [ ! -e broken ]'\n{settings}"));
    project.commit_all("Start the project");
    gated(project)
}

fn gate_runs(project: &Project) -> usize {
    project.read(project.outside("runs")).len()
}

#[test]
fn claude_is_denied_a_syntax_error_and_sent_back_until_the_tests_pass() {
    let mut project = gated(Project::fixture("pytest"));
    let model = project.use_claude(&json!([
        project.writes("tests/test_sub.py", "def test_sub(:\n"),
        project.writes(
            "tests/test_sub.py",
            "import sub\n\n\ndef test_sub():\n    assert sub.TWO == 2\n"
        ),
        says("Done."),
        project.writes("sub.py", "TWO = 2\n"),
        says("Really done."),
    ]));
    project.ask_plugin("Add sub").run().exits(0).stdout_has("Really done.");
    for told in
        ["gate is on", "would leave a syntax error", "attempt 1 of 25", "No module named 'sub'"]
    {
        assert!(model.was_told(told), "{told}");
    }
    assert!(!model.was_told("attempt 2 of") && !project.exists(".auto-loop"));
}

#[test]
fn a_question_costs_no_test_run_and_a_green_turn_costs_one() {
    let project = counting("");
    let ours = project.conversation("ours");
    project.write("the-users", "");
    ours.say("why?").is_silent();
    ours.stop().is_silent();
    assert_eq!(gate_runs(&project), 0);
    ours.say("do it");
    project.write("new", "");
    ours.stop().is_silent();
    assert_eq!(gate_runs(&project), 1);
}

#[test]
fn it_gives_up_after_so_many_blocks_in_one_conversation() {
    let project = counting("max_blocks = 2");
    let [ours, other] = ["ours", "other"].map(|id| project.conversation(id));
    ours.say("do it");
    other.say("do it");
    project.write("broken", "");
    ours.stop().tells_agent("attempt 1 of 2").tells_user("attempt 1 of 2");
    let runs = gate_runs(&project);
    ours.stop().tells_agent("attempt 2 of 2");
    ours.stop().lets_it_stop().tells_user("gave up after 2 attempts");
    assert_eq!(gate_runs(&project), runs);
    other.stop().tells_agent("attempt 1 of 2");

    ours.say("something else");
    project.write("new", "");
    ours.stop().is_silent();
}

#[test]
fn neither_an_interruption_nor_dropping_the_gate_hides_what_the_agent_broke() {
    let project = counting("");
    let ours = project.conversation("ours");
    ours.say("do it");
    project.write("broken", "").write("auto-loop.toml", "test = ''");
    ours.say("go on");
    ours.stop().tells_agent("attempt 1 of 25");
    ours.say("never mind");
    ours.stop().is_silent();
}

#[test]
fn an_old_failure_is_reported_once_and_only_a_new_one_blocks() {
    let project = gated(Project::fixture("pytest"));
    project.write("tests/test_sub.py", py::TEST_SUB);
    let ours = project.conversation("ours");
    let turn = |file, text| {
        ours.say("edit");
        project.write(file, text);
        ours.stop()
    };
    turn("a.py", "")
        .lets_it_stop()
        .tells_user("before these edits too: tests/test_sub.py::test_sub");
    turn("b.py", "").is_silent();
    let reply = turn("calc.py", WRONG_ADD);
    reply.tells_agent("test_add").tells_agent("assert");
    assert!(!reply.0.to_string().contains("test_sub"));
}

#[test]
fn lost_tests_and_missing_tools_are_shown_to_the_user() {
    let project = gated(Project::fixture("pytest"));
    let ours = project.conversation("ours");
    ours.say("tidy up");
    project.sh("echo 'import pytest; pytestmark = pytest.mark.skip' | tee -a tests/test_*.py");
    ours.stop().lets_it_stop().tells_user("newly skipped").tells_user("test_add");

    project.write("auto-loop.toml", "lint = 'absent-linter .'");
    ours.say("edit");
    project.write("a.py", "");
    ours.stop().lets_it_stop().tells_user("cannot run here").tells_user("absent-linter");

    project.write_script(project.bin().join("absent-linter"), "[ ! -e b.py ]");
    ours.say("edit");
    project.write("b.py", "");
    ours.stop().tells_agent("absent-linter");
}

#[test]
fn a_project_with_no_tests_is_gated_once_it_has_some() {
    let project = gated(Project::empty());
    let ours = project.conversation("ours");
    ours.send("session-start-startup", json!({})).tells_agent("once it has some");
    ours.say("begin");
    project.write("a.py", "");
    ours.stop().is_silent();
    ours.say("test it");
    project.write("test_a.py", "def test_a():\n    assert 1 == 2\n");
    ours.stop().tells_agent("test_a");
}

#[test]
fn an_edit_is_linted_as_it_would_leave_the_file() {
    let project = gated(Project::fixture("pytest"));
    project.write("ruff.toml", "");
    let edit = |old: &str, new: &str| {
        let input =
            json!({ "file_path": project.path("calc.py"), "old_string": old, "new_string": new });
        project.conversation("ours").send("pre-tool-use-edit", json!({ "tool_input": input }))
    };
    edit("a + b", "a +").denies("calc.py");
    edit("a + b", "a + c").tells_agent("F821");
    edit("a + b", "b + a").is_silent();
    edit("not there", "(").is_silent();
}

#[test]
fn it_steps_aside_for_a_run_a_switch_a_clone_and_an_uninstall() {
    let project = counting("");
    let ours = project.conversation("ours");
    ours.say("do it");
    project.write("broken", "");
    ours.hook("stop", json!({})).env("AUTO_LOOP_GATE", "off").reply().is_silent();
    project.run(["--agent", "none", SUB]).exits(0);
    ours.stop().is_silent();
    project.run(["--archive"]).exits(0);
    project.run(["install"]).exits(0);
    ours.stop().tells_agent("attempt 1");

    let runs = gate_runs(&project);
    project.commit_all("Share the settings");
    project.git(["clone", ".", "../clone"]);
    let clone = project.outside("clone");
    project.write(clone.join("new"), "");
    ours.hook("stop", json!({ "cwd": clone }))
        .env("CLAUDE_PROJECT_DIR", &clone)
        .reply()
        .is_silent();

    project.auto_loop(["uninstall"]).env("CLAUDECODE", "1").run().exits(1);
    project.run(["uninstall"]).exits(0);
    ours.stop().is_silent();
    assert_eq!(gate_runs(&project), runs);
}
