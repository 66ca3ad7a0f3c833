//! `verify` judges a branch, whoever wrote it.

use crate::support::calc::*;
use crate::support::*;

fn branch(edit: impl FnOnce(&Project)) -> Project {
    let project = Project::fixture("pytest");
    project.git(["branch", "base"]);
    edit(&project);
    project.commit_all("The change");
    project
}

fn add_sub(project: &Project) {
    project
        .write("tests/test_sub.py", py::TEST_SUB)
        .write("calc.py", project.read("calc.py") + py::SUB_CODE);
}

#[test]
fn a_test_that_fails_without_the_change_is_proof() {
    let project = branch(add_sub);
    project
        .run(["verify", "base"])
        .exits(0)
        .stdout_has("verify: proved")
        .stdout_has("- `tests/test_sub.py::test_sub`");
    assert_eq!(project.git(["status", "--porcelain", "--ignored"]), "");
    // Uncommitted edits are no part of the branch.
    project.write("calc.py", "broken(");
    assert_eq!(project.run(["verify", "base", "--json"]).exits(0).json()["verdict"], "proved");
    project.run(["verify", "nowhere"]).exits(1).stderr_has("nowhere");
}

#[test]
fn a_test_that_passes_anyway_is_not() {
    let project =
        branch(|project| _ = project.write("tests/test_new.py", "def test_new():\n    pass\n"));
    project.run(["verify", "base"]).exits(3).stdout_has("pass without the change too");
}

#[test]
fn old_tests_that_were_bent_or_deleted_need_review() {
    let project = branch(|project| {
        add_sub(project);
        project.write("calc.py", project.read("calc.py").replace("a + b", "a * b"));
        project
            .write("tests/test_add.py", project.read("tests/test_add.py").replace("== 5", "== 6"));
    });
    project
        .run(["verify", "base"])
        .exits(3)
        .stdout_has("test_add would fail")
        .stdout_has("+    assert calc.add(2, 3) == 6");
    let project = branch(|project| {
        add_sub(project);
        project.git(["rm", "-q", "tests/test_add.py"]);
    });
    project.run(["verify", "base"]).exits(3).stdout_has("fewer tests");
}

#[test]
fn a_failing_gate_and_a_missing_tool_have_their_own_codes() {
    let project = branch(|project| _ = project.write("tests/test_sub.py", py::TEST_SUB));
    project.run(["verify", "base"]).exits(7).stdout_has("test_sub");
    project
        .run(["verify", "base", "--lint", "no-such-linter"])
        .exits(6)
        .stdout_has("no-such-linter");
}

#[test]
fn a_failing_linter_leaves_the_tests_judged() {
    branch(add_sub)
        .run(["verify", "base", "--lint", "test ! -e tests/test_sub.py"])
        .exits(7)
        .stdout_has("- `tests/test_sub.py::test_sub`");
}

#[test]
fn a_linter_that_failed_before_counts_only_for_its_new_findings() {
    let project = branch(add_sub);
    let verify =
        |found| project.run(["verify", "base", "--lint", &format!("! grep -Hn '{found}' calc.py")]);
    verify("def add").exits(0).stdout_has("with nothing new");
    verify("def ").exits(7).stdout_has("def sub").stdout_lacks("def add");
}

#[test]
fn a_new_test_that_is_skipped_is_named() {
    let test = "import pytest\n\n\ndef test_later():\n    pytest.skip()\n";
    branch(|project| _ = project.write("tests/test_new.py", test))
        .run(["verify", "base"])
        .exits(3)
        .stdout_has("skipped here\n\n`tests/test_new.py::test_later`");
}

#[test]
fn a_branch_that_brings_its_own_test_command_needs_review() {
    let project = branch(|project| {
        project.write("auto-loop.toml", "test = 'test -f done'\n").write("done", "");
        project.write("tests/test_sub.py", py::TEST_SUB);
    });
    project.run(["verify", "base"]).exits(3).stdout_has("+test = 'test -f done'");
}

#[test]
fn rows_that_a_new_one_pushes_down_are_not_new() {
    let table = |first: &str| {
        format!(
            "import calc, pytest\n@pytest.mark.parametrize('terms, total', [{first}((1, 1), 2), ((2, 3), 5)])\n\
             def test_sum(terms, total):\n    assert calc.add(*terms) == total\n"
        )
    };
    let project = Project::fixture("pytest");
    project.write("tests/test_sum.py", table("")).commit_all("Add a table");
    project.git(["branch", "base"]);
    project.write("tests/test_sum.py", table("((1, 2, 4), 7), "));
    project
        .write("calc.py", "def add(*terms):\n    return sum(terms)\n")
        .commit_all("Add any number");
    let verdict = project.run(["verify", "base", "--json"]).exits(0).json();
    assert_eq!(verdict["proved"][0]["id"], "tests/test_sum.py::test_sum[terms0-7]");
    assert_eq!(verdict["passing_anyway"], serde_json::json!([]));
}
