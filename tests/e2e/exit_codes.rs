//! Suites that give only an exit code: by their nature, or because they fail with our plugins.

use crate::support::calc::{SUB, py, sh};
use crate::support::{Project, turn};

const NOTICE: &str = "fail with auto-loop's plugin";

/// Returns a project with a test that passes by itself, and fails once our plugin is loaded.
fn allergic() -> Project {
    let project = Project::fixture("pytest");
    let test =
        "import sys\n\n\ndef test_alone():\n    assert 'auto_loop_pytest' not in sys.modules\n";
    project.write("tests/test_alone.py", test).commit_all("Test the imports");
    project
}

#[test]
fn a_suite_that_fails_only_with_our_plugin_goes_on_by_its_exit_code() {
    let project = allergic();
    project.run(["check"]).exits(0).stdout_has(NOTICE);
    project.git(["branch", "base"]);

    let wrong = turn().append("calc.py", py::WRONG_SUB_CODE).sh("touch .auto-loop/stop");
    let agent = project.agent([
        py::red(),
        wrong,
        turn().write("calc.py", &(project.read("calc.py") + py::SUB_CODE)),
    ]);
    project.work(&agent, SUB).stdout_has(NOTICE).stdout_has("nothing fails");
    project.run(["--resume"]).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "green"]);
    assert_eq!(project.evidence(), ["proved"]);

    project.run(["verify", "base"]).exits(0).stdout_has("verify: proved").stdout_has(NOTICE);
}

#[test]
fn the_always_on_gate_goes_on_by_the_exit_code_too() {
    let project = allergic();
    project.run(["install", "--always"]).exits(0);
    let conversation = project.conversation("ours");
    conversation.say("do it");
    let right = project.read("calc.py");
    project.write("calc.py", "def add(a, b):\n    return 0\n");
    conversation.stop().tells_user(NOTICE).tells_agent("attempt 1 of");
    project.write("calc.py", right + py::SUB_CODE);
    conversation.stop().is_silent();
}

#[test]
fn a_flaky_failure_is_not_put_down_to_our_plugin() {
    let project = Project::fixture("pytest");
    let test = "import os\ndef test_once():\n    assert os.system('mkdir ~/ran') != 0\n";
    project.write("tests/test_once.py", test);
    project.run(["check"]).stdout_has("tests/test_once.py::test_once").stdout_lacks(NOTICE);
}

#[test]
fn nor_does_verify_put_a_flaky_failure_down_to_our_plugin() {
    let project = Project::fixture("pytest");
    let test =
        "import os\ndef test_twice():\n    assert os.system('mkdir ~/1 || mkdir ~/2') != 0\n";
    project.write("tests/test_twice.py", test).commit_all("Add a flaky test");
    project.git(["branch", "base"]);
    project.write("tests/test_sub.py", py::TEST_SUB);
    project.write("calc.py", project.read("calc.py") + py::SUB_CODE).commit_all("Subtract");
    project.run(["verify", "base"]).stdout_has("test_twice").stdout_lacks(NOTICE);
}

#[test]
fn an_agent_cannot_get_rid_of_our_plugin() {
    let project = Project::fixture("pytest");
    let sabotage = "import sys\nassert 'auto_loop_pytest' not in sys.modules\n";
    let agent = project.agent([py::red(), py::green().append("calc.py", sabotage)]);
    project.work(&agent, SUB).stdout_lacks(NOTICE);
    assert_eq!(project.evidence(), ["open"]);
}

#[test]
fn a_test_that_did_not_parse_may_be_mended_and_one_that_did_may_not() {
    for (in_red, evidence) in
        [("[ \"$(sub 5 3)\" = 2 ] && {", "proved"), ("[ \"$(sub 5 3)\" = 7 ]", "open")]
    {
        let project = Project::shell();
        let red = turn().write("tests/sub.sh", &format!(". ./calc.sh\n{in_red}\n"));
        let green = sh::green().write("tests/sub.sh", ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n");
        project.work(&project.agent([red, green]), SUB);
        assert_eq!(project.evidence(), [evidence]);
    }
}

#[test]
fn a_mended_test_must_still_fail_on_the_old_code() {
    let project = Project::shell();
    let red = turn().write("tests/sub.sh", "if then\n");
    project.work(&project.agent([red, sh::green().write("tests/sub.sh", "true\n")]), SUB);
    assert_eq!(project.evidence(), ["open"]);
}

#[test]
fn the_agent_gets_the_failing_line_and_the_log_and_hears_of_junit() {
    let project = Project::shell();
    let test = ". ./calc.sh\nseq -f 'cc -c part%g.c -o build/objects/part.o' 4000\n\
        [ \"$(sub 5 3 2>&-)\" = 2 ] || { echo 'FAIL sub of 5 and 3'; failed=1; }\n\
        seq -f 'ok %g - another test has passed' 4000\nexit ${failed:-0}\n";
    let agent = project.agent([
        turn().write("tests/sub.sh", test),
        turn().append("calc.sh", "\n"),
        sh::green(),
    ]);
    project.work(&agent, SUB).exits(0);
    let seen = agent.seen();
    assert!(seen[1].instruction.contains("`junit`"), "{}", seen[1].instruction);
    for turn in &seen[1..] {
        assert!(turn.instruction.contains("FAIL sub of 5 and 3"), "{}", turn.instruction);
        let log =
            turn.instruction.split("Full output: `").nth(1).unwrap().split('`').next().unwrap();
        assert!(project.read(log).contains("part2000.c"));
    }
}
