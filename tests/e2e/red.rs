//! Which failures count as RED.

use crate::support::calc::SUB;
use crate::support::{Project, turn};

const TEST_ZERO: &str = "\n\ndef test_zero():\n    assert calc.add(0, 1) == 1\n";

#[test]
fn breaking_old_code_is_no_proof() {
    let in_python = turn().append("tests/test_add.py", TEST_ZERO).replace("calc.py", "a + b", "a");
    let in_shell = turn().write("tests/zero.sh", ". ./calc.sh\n[ \"$(add 0 1)\" = 1 ]\n");
    let in_shell = in_shell.write("calc.sh", "add() { echo $(($1 + $2 + ($1 == 0))); }\n");
    for (project, red) in [(Project::fixture("pytest"), in_python), (Project::shell(), in_shell)] {
        let agent = project.agent([red.sh("touch .auto-loop/stop")]);
        project.work(&agent, SUB).stdout_has("never seen failing");
    }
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
