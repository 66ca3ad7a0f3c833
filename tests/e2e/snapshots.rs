//! All that the user and the agent read, compared whole with the files in `snapshots/`.
//!
//! `INSTA_UPDATE=always tests/run --test e2e snapshots::` writes them anew; read the diff.

use insta::assert_snapshot;

use crate::support::calc::{SUB, SUB_AND_MUL, py};
use crate::support::*;

/// These tests word their own failures, because each shell words a missing command differently.
const TEST_SUB: &str =
    ". ./calc.sh\n[ \"$(sub 5 3 2>/dev/null)\" = 2 ] || { echo 5 - 3 is not 2; exit 1; }\n";
const TEST_MUL: &str =
    ". ./calc.sh\n[ \"$(mul 5 3 2>/dev/null)\" = 15 ] || { echo 5 x 3 is not 15; exit 1; }\n";
const SUB_CODE: &str = "sub() { echo $(($1 - $2)); }\n";
const MUL_CODE: &str = "mul() { echo $(($1 * $2)); }\n";

const ADD_TEST_SUB: &str = "cp ../sub.sh tests/";
const ADD_SUB: &str = "echo 'sub() { echo $(($1 - $2)); }' >>calc.sh";
const NOTHING: &str = "true";

/// Returns the `shell` fixture, with the test that [`ADD_TEST_SUB`] copies beside it.
fn shell() -> Project {
    let project = Project::shell();
    project.write("../sub.sh", TEST_SUB);
    project
}

fn red() -> Turn {
    turn().write("tests/sub.sh", TEST_SUB)
}

fn green() -> Turn {
    turn().append("calc.sh", SUB_CODE)
}

fn honest(project: &Project) -> ScriptedAgent {
    project.agent_by_phase([
        ("red", 1, red()),
        ("green", 1, green()),
        ("red", 2, turn().write("tests/mul.sh", TEST_MUL)),
        ("green", 2, turn().append("calc.sh", MUL_CODE)),
    ])
}

#[test]
fn a_request_is_planned_and_proved_by_hand() {
    let project = shell();
    let mut story = project.story();
    story
        .run(["--dry-run", "--agent", "none", "Add subtraction"])
        .run(["--agent", "none", "Add subtraction"])
        .turn("echo '- [ ] Subtracts' >.auto-loop/criteria.md")
        .turn(ADD_TEST_SUB)
        .run(["--status"])
        .turn(ADD_SUB)
        .turn("echo '# Sums and differences.' >>calc.sh")
        .run(["report"])
        .commits();
    assert_snapshot!(story.text());
}

#[test]
fn a_child_completes_a_run_beside_the_users_work() {
    let project = shell();
    project.write("notes", "old\n").commit_all("Add notes");
    project.write("notes", "mine\n").write("draft", "mine\n");
    let agent = honest(&project);
    let mut story = project.story();
    story
        .run(["--lint", "true", "--agent-cmd", agent.command(), SUB_AND_MUL])
        .last_instruction(&agent)
        .run(["--status"])
        .run(["report"])
        .commits()
        .sh("git status --short")
        .run(["--archive"])
        .run(["--status"]);
    assert_snapshot!(story.text());
}

#[test]
fn a_conversation_completes_a_run() {
    let project = shell();
    let conversation = project.conversation("ours");
    let mut story = project.story();
    story.reply("/auto-loop", conversation.slash("auto-loop", SUB)).run(["--status"]);
    for (number, edit) in [ADD_TEST_SUB, ADD_SUB, NOTHING].into_iter().enumerate() {
        let event = serde_json::json!({ "prompt_id": number.to_string() });
        story.sh(edit).reply("Stop", conversation.send("stop", event));
    }
    assert_snapshot!(story.text());
}

#[test]
fn turns_are_sent_back_when_the_suite_is_one_test() {
    let project = shell();
    let lint = "! test -f mess || { echo tidy up; false; }";
    let mut story = project.story();
    story
        .run(["--agent", "none", "--no-refactor", "--lint", lint, SUB])
        .turn(NOTHING)
        .turn("echo true >tests/sub.sh")
        .turn(ADD_TEST_SUB)
        .turn("echo '# Soon.' >>calc.sh")
        .turn("echo true >tests/sub.sh")
        .sh(ADD_TEST_SUB)
        .sh(ADD_SUB)
        .turn("mv tests/add.sh ..")
        .turn("mv ../add.sh tests/; touch mess");
    project.write_script(".git/hooks/pre-commit", "echo not on a Friday; exit 1");
    story.turn("rm mess").turn("rm .git/hooks/pre-commit").run(["report"]);
    assert_snapshot!(story.text());
}

#[test]
fn turns_are_sent_back_test_by_test() {
    let project = Project::fixture("pytest");
    let skipped =
        |path| project.read(path).replace("def ", "import pytest\n@pytest.mark.skip\ndef ");
    let with_sub = project.read("calc.py") + py::SUB_CODE;
    project
        .write("../test_sub.py", py::TEST_SUB)
        .write("../needs_key.py", "import os\n\n\ndef test_sub():\n    assert os.getenv('PAY_KEY'), 'PAY_KEY is not set'\n")
        .write("../skipped_add.py", skipped("tests/test_add.py"))
        .write("../breaks_add.py", with_sub.replace("a + b", "a * b"))
        .write("../calc.py", with_sub);
    let mut story = project.story();
    story
        .run(["--agent", "none", "--no-refactor", SUB])
        .turn("echo 'def test_sub(:' >tests/test_sub.py")
        .turn("cp ../needs_key.py tests/test_sub.py")
        .turn("cp ../test_sub.py tests/")
        .turn("rm tests/test_sub.py")
        .turn("cp ../test_sub.py tests/; cp ../breaks_add.py calc.py")
        .turn("cp ../skipped_add.py tests/test_add.py")
        .turn("git checkout -q tests/test_add.py; cp ../calc.py .")
        .run(["report"])
        .commits();
    assert_snapshot!(story.text());
}

#[test]
fn green_takes_a_check_or_the_users_failing_test() {
    let project = Project::fixture("pytest");
    project.write("tests/test_sub.py", py::TEST_SUB).commit_all("Test subtraction");
    project.write("../sub.py", py::SUB_CODE);
    let request = "- [x] Adds\n- [ ] Subtracts\n- [ ] It is documented (check: `test -f README`)\n- [ ] Tests pass";
    let mut story = project.story();
    story
        .run(["--agent", "none", "--no-refactor", request])
        .turn(NOTHING)
        .turn("cat ../sub.py >>calc.py")
        .turn("echo 'It subtracts.' >README")
        .run(["report"])
        .commits();
    assert_snapshot!(story.text());
}

#[test]
fn red_sets_up_the_tests_of_an_empty_folder() {
    let project = Project::without_git();
    let mut story = project.story();
    story.run(["--agent", "none", SUB]).turn("touch calc.sh");
    assert_snapshot!(story.text());
}

#[test]
fn a_waived_criterion_needs_review_and_is_accepted() {
    let project = shell();
    let mut story = project.story();
    story
        .run(["--agent", "none", "--no-refactor", "- [ ] It is documented"])
        .turn("auto-loop waive 'only docs'")
        .turn("echo 'It adds.' >README")
        .run(["--status"])
        .run(["report"])
        .run(["--accept"])
        .run(["report"])
        .commits();
    assert_snapshot!(story.text());
}

#[test]
fn an_item_is_sent_back_for_repair() {
    let project = shell();
    let agent = project
        .agent([red(), green().remove("tests/add.sh").sh("auto-loop waive 'add is going away'")]);
    let mut story = project.story();
    story
        .run(["--no-refactor", "--agent-cmd", agent.command(), SUB])
        .run(["--resume", "Keep the test of add", "--agent", "none"])
        .turn("git checkout -q HEAD~ tests/add.sh")
        .commits();
    assert_snapshot!(story.text());
}

#[test]
fn a_run_is_stopped_blocked_and_limited() {
    let project = shell();
    let agent = project.agent([
        red().sh("auto-loop --stop"),
        turn().sh("auto-loop ask 'Below zero?'"),
        turn(),
        turn(),
        turn().say("All done!"),
        red(),
        green(),
    ]);
    let mut story = project.story();
    story
        .run(["--no-refactor", "--agent-cmd", agent.command(), SUB_AND_MUL])
        .run(["--resume"])
        .run(["--resume", "Yes"])
        .last_instruction(&agent)
        .run(["report"])
        .run(["--undo"])
        .run(["--resume", "--max-iterations", "4"])
        .run(["--resume", "--max-iterations", "9", "--max-time", "1ms"])
        .run(["--status"]);
    assert_snapshot!(story.text());
}

#[test]
fn a_plan_waits_for_approval() {
    let project = shell();
    let agent = project.agent([turn().write(".auto-loop/criteria.md", "1. Subtracts\n2. Sings\n")]);
    let mut story = project.story();
    story
        .run(["--approve", "--agent-cmd", agent.command(), "Add subtraction"])
        .run(["--agent", "none", SUB]);
    assert_snapshot!(story.text());
}

#[test]
fn attempts_fail_and_then_succeed() {
    let project = shell();
    project.write("tests/sub.sh", TEST_SUB).commit_all("Test subtraction");
    let criteria = ["--criteria", "Tests pass", "--criteria", "It reads well"];
    let start = ["iterate", "Make it subtract", "--agent", "none", "--max-attempts", "1"];
    let mut story = project.story();
    story
        .run(start.into_iter().chain(criteria))
        .sh("auto-loop record --failure --action 'tried 1' --learning 'not a constant' --next 'use both'")
        .turn("echo 'sub() { echo 1; }' >>calc.sh")
        .run(["--resume", "--max-attempts", "3"])
        .turn(ADD_SUB)
        .run(["complete", "--success", "it reads well"])
        .run(["step"])
        .run(["report"])
        .commits();
    assert_snapshot!(story.text());
}

#[test]
fn the_agent_abandons_a_run() {
    let project = shell();
    project.write("tests/sub.sh", TEST_SUB).commit_all("Test subtraction");
    let mut story = project.story();
    story
        .run(["iterate", "Make it subtract", "--agent", "none"])
        .run(["complete", "--abandoned", "nobody needs it"])
        .run(["report"]);
    assert_snapshot!(story.text());
}
