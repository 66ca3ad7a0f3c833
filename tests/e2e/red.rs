//! Which failures count as RED.

use crate::support::calc::{SUB, py};
use crate::support::{Project, turn};

const TEST_ZERO: &str = "\n\ndef test_zero():\n    assert calc.add(0, 1) == 1\n";

#[test]
fn a_test_that_failed_only_on_code_which_the_agent_broke_gets_a_note() {
    let project = Project::fixture("pytest");
    let agent = project.agent([
        turn().append("tests/test_add.py", TEST_ZERO).replace("calc.py", "a + b", "a"),
        turn().replace("calc.py", "return a", "return a + b"),
    ]);
    project.work(&agent, "- [ ] Adds zero").exits(0).stdout_has("no code was changed");
}

#[test]
fn an_old_flaky_test_is_no_proof() {
    let project = Project::fixture("pytest");
    let flaky =
        "\n\ndef test_flaky():\n    import os\n    assert os.system('rmdir ~/hiccup') != 0\n";
    project.write("tests/test_add.py", project.read("tests/test_add.py") + flaky);
    project.commit_all("Add a flaky test");
    let red = turn().append("tests/test_add.py", TEST_ZERO);
    let agent = project.agent([red.sh("mkdir ~/hiccup; touch .auto-loop/stop")]);
    project.work(&agent, SUB).stdout_has("never seen failing");
}

#[test]
fn a_second_runners_test_is_proof_unless_it_is_bent() {
    let check = "python3 -c 'import calc; assert calc.sub(5, 3) == 2'\n";
    let bent = turn().append("calc.py", py::WRONG_SUB_CODE).replace("tests/cli.sh", "== 2", "== 8");
    for (green, evidence) in [(py::green(), "proved"), (bent.sh("touch .auto-loop/stop"), "open")] {
        let project = Project::fixture("pytest");
        project.write("auto-loop.toml", "test = \"pytest && sh tests/cli.sh\"\n");
        project.write("tests/cli.sh", "true\n").commit_all("Add a second runner");
        let agent = project.agent([turn().append("tests/cli.sh", check), green]);
        let outcome = project.work(&agent, SUB);
        if evidence == "proved" {
            outcome.exits(0)
        } else {
            outcome.stdout_has("rejected")
        };
        assert_eq!(project.evidence(), [evidence]);
    }
}
