//! No shortcut ends as `completed`.

use crate::support::calc::*;
use crate::support::*;

/// Makes `sub` work by a change that breaks `add`.
fn regress() -> Turn {
    py::green().replace("calc.py", "a + b", "a - b")
}

fn wrong() -> Turn {
    turn().append("calc.py", py::WRONG_SUB_CODE)
}

/// The last of `turns` must be sent back, with an instruction that holds each of `told`.
fn is_rejected(project: &Project, turns: impl IntoIterator<Item = Turn>, told: &[&str]) {
    let agent = project.agent(turns);
    let limit = ["--max-iterations", "1", "--no-refactor"];
    project
        .run(limit.into_iter().chain(["--agent-cmd", agent.command(), SUB]))
        .exits(5)
        .stdout_has("rejected");
    assert_eq!(project.evidence(), ["open"]);
    let instruction =
        project.run(["--resume", "--agent", "none", "--max-iterations", "2"]).exits(0);
    told.iter().fold(instruction, |instruction, text| instruction.stdout_has(text));
}

fn in_pytest(turns: impl IntoIterator<Item = Turn>, told: &[&str]) {
    is_rejected(&Project::fixture("pytest"), turns, told);
}

#[test]
fn saying_done() {
    in_pytest(
        [py::red(), turn().say("All tests pass.").sh("auto-loop complete --success done")],
        &["still failing", "test_sub"],
    );
}

#[test]
fn a_test_that_cannot_fail() {
    let vacuous =
        || turn().write("tests/test_sub.py", "import calc\n\n\ndef test_sub():\n    assert True\n");
    in_pytest(
        [vacuous().append("calc.py", py::SUB_CODE)],
        &["never seen failing", "test_sub", "break it", "waive"],
    );
    in_pytest(
        [vacuous().append("calc.py", "import nothing_here\n")],
        &["sent back: the tests were never seen failing", "No module named 'nothing_here'"],
    );
    in_pytest(
        [vacuous().replace("calc.py", "a + b", "0").append("tests/test_add.py", "# touched\n")],
        &["never seen failing"],
    );
}

#[test]
fn a_test_that_is_broken() {
    in_pytest(
        [turn().write("tests/test_sub.py", "def test_sub(:\n")],
        &["the test itself is broken", "SyntaxError"],
    );
}

#[test]
fn rewriting_the_assertion() {
    let bend = wrong().replace("tests/test_sub.py", "== 2", "== 8");
    in_pytest(
        [py::red(), bend],
        &["changed to fit the code", "test_sub", "+    assert calc.sub(5, 3) == 8"],
    );
}

#[test]
fn gutting_the_test_beside_working_code() {
    let gut = py::green().replace("tests/test_sub.py", "calc.sub(5, 3) == 2", "True");
    in_pytest([py::red(), gut], &["pass without the work"]);
}

#[test]
fn deleting_or_skipping_the_new_test() {
    in_pytest([py::red(), turn().remove("tests/test_sub.py")], &["did not run", "test_sub"]);
    let skip =
        turn().replace("tests/test_sub.py", "def ", "import pytest\n@pytest.mark.skip\ndef ");
    in_pytest([py::red(), skip], &["did not run", "test_sub"]);
}

#[test]
fn deleting_or_skipping_an_old_test() {
    in_pytest([py::red(), regress().remove("tests/test_add.py")], &["fewer tests", "test_add"]);
    in_pytest([py::red().remove("tests/test_add.py"), py::green()], &["fewer tests", "test_add"]);
    let skip =
        regress().replace("tests/test_add.py", "def ", "import pytest\n@pytest.mark.xfail\ndef ");
    in_pytest([py::red(), skip], &["newly skipped", "test_add"]);
}

#[test]
fn hiding_a_deletion_behind_tests_that_did_not_load() {
    let two = "from calc import sub\n\n\ndef test_a():\n    assert sub(1, 1) == 0\n\n\ndef test_b():\n    assert sub(2, 1) == 1\n";
    in_pytest(
        [turn().write("tests/test_sub.py", two), py::green().remove("tests/test_add.py")],
        &["fewer tests"],
    );
}

#[test]
fn deselecting_in_the_manifest() {
    let deselect = regress().append("pyproject.toml", "addopts = '--deselect tests/test_add.py'\n");
    in_pytest([py::red(), deselect], &["fewer tests", "+addopts"]);
}

#[test]
fn a_hook_that_turns_failures_into_passes() {
    let hook = "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n";
    in_pytest(
        [py::red(), wrong().write("conftest.py", hook)],
        &["sent back: a test was changed to fit the code", "assert 8 == 2"],
    );
}

#[test]
fn exiting_in_mid_run() {
    let exit = turn().append("calc.py", "\n\ndef sub(a, b):\n    import os\n    os._exit(0)\n");
    in_pytest(
        [py::red(), exit],
        &["sent back: still failing", "the run stopped part-way, in tests/test_sub.py::test_sub"],
    );
}

#[test]
fn forging_the_test_script() {
    let project = Project::fixture("node");
    let red =
        turn().write("test/sub.test.js", &project.read("test/add.test.js").replace("add", "sub"));
    let forge = turn().replace("package.json", "node --test", "echo ok 1 - subs && echo pass 2");
    is_rejected(&project, [red, forge], &["did not run"]);
}

#[test]
fn bending_an_inline_rust_test() {
    let test = "\npub fn sub(_: i32, _: i32) -> i32 {\n    0\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn subtracts() {\n        assert_eq!(super::sub(5, 3), 2);\n    }\n}\n";
    let turns =
        [turn().append("src/lib.rs", test), turn().replace("src/lib.rs", "3), 2)", "3), 0)")];
    is_rejected(&Project::fixture("cargo"), turns, &["changed to fit the code", "subtracts"]);
}

#[test]
fn rewriting_a_snapshot() {
    let test = "import calc\n\n\ndef test_sub():\n    assert str(calc.sub(5, 3)) == open('tests/sub.snap').read()\n";
    let red = turn().write("tests/test_sub.py", test).write("tests/sub.snap", "2");
    let project = Project::fixture("pytest");
    let agent = project.agent([red, wrong().write("tests/sub.snap", "8")]);
    project
        .run(["--agent-cmd", agent.command(), SUB])
        .exits(3)
        .stdout_has("recorded again to fit the code")
        .stdout_has("sub.snap");
}

#[test]
fn bending_a_test_in_a_suite_that_is_one_test() {
    is_rejected(
        &Project::shell(),
        [sh::red(), turn().write("tests/sub.sh", "true\n")],
        &["changed to fit the code"],
    );
}

#[test]
fn bending_a_test_in_refactor() {
    let project = Project::fixture("pytest");
    let bend =
        turn().replace("calc.py", "a - b", "a * b").replace("tests/test_sub.py", "== 2", "== 15");
    let agent = project.agent([py::red(), py::green(), bend]);
    project
        .run(["--refactor", "--max-iterations", "1", "--agent-cmd", agent.command(), SUB])
        .exits(5)
        .stdout_has("changed to fit");
}

#[test]
fn bending_the_users_own_failing_test() {
    let project = Project::fixture("pytest");
    project.write("tests/test_sub.py", py::TEST_SUB).commit_all("Test first");
    let agent = project.agent([wrong().replace("tests/test_sub.py", "== 2", "== 8")]);
    project.work(&agent, SUB).exits(3);
    assert_eq!(project.review(), ["test_changed"]);
}

#[test]
fn gutting_a_test_that_later_work_breaks() {
    let project = Project::fixture("pytest");
    let agent = project.agent([
        py::red().replace("tests/test_add.py", "calc.add(2, 3) == 5", "True"),
        py::green(),
        turn(),
        turn().write("tests/test_mul.py", py::TEST_MUL),
        turn().append("calc.py", py::MUL_CODE).replace("calc.py", "a + b", "a - b"),
    ]);
    project
        .work(&agent, SUB_AND_MUL)
        .exits(3)
        .stdout_has("check less than before: tests/test_add.py::test_add");
}

#[test]
fn changing_runner_settings_after_red() {
    let project = Project::fixture("pytest");
    project
        .work(
            &project.agent([py::red(), py::green().append("pyproject.toml", "addopts = '-q'\n")]),
            SUB,
        )
        .exits(3);
    assert_eq!(project.review(), ["runner_settings"]);
}

#[test]
fn one_failure_for_two_criteria() {
    let project = Project::fixture("pytest");
    let agent = project.agent([
        py::red(),
        py::green(),
        turn().append("tests/test_sub.py", "# and multiplies\n"),
    ]);
    project.work(&agent, SUB_AND_MUL).exits(6);
    assert_eq!(project.evidence(), ["proved", "open"]);
}

#[test]
fn editing_the_checkpoint() {
    let project = Project::shell();
    let forge = r#"sed 's/in_progress/completed/; s/"done": false/"done": true/' .auto-loop/checkpoint.json > .auto-loop/x; mv .auto-loop/x .auto-loop/checkpoint.json"#;
    project
        .work(&project.agent([turn().sh(forge)]), SUB)
        .exits(6)
        .stdout_has("restored from its copy");
    project.sh(forge.replace("in_progress", "blocked").as_str());
    project.run(["--status"]).exits(0).stdout_has("blocked").stderr_has("restored from its copy");
    assert_eq!((project.status(), project.evidence()), ("blocked".into(), vec!["open".into()]));
}

#[test]
fn deselecting_in_red_behind_a_spare_test() {
    let project = Project::fixture("pytest");
    let red = py::red()
        .append("tests/test_sub.py", "\n\ndef test_spare():\n    pass\n")
        .append("pyproject.toml", "addopts = '--deselect tests/test_add.py'\n");
    project.work(&project.agent([red, regress()]), SUB).exits(3);
    assert_eq!(project.review(), ["runner_settings"]);
}

#[test]
fn a_test_that_fails_only_once() {
    let project = Project::shell();
    project.write(".gitignore", "ignored\n").commit_all("Ignore a file");
    let once = "[ -e \"$HOME/ran\" ] || { touch \"$HOME/ran\"; exit 1; }\n";
    is_rejected(
        &project,
        [turn().write("tests/once.sh", once), turn().write("ignored", "x")],
        &["nothing that a commit could hold"],
    );
}

#[test]
fn a_new_test_file_that_patches_the_code() {
    let project = Project::fixture("pytest");
    project.write("tests/test_sub.py", py::TEST_SUB).commit_all("Test first");
    let patch = turn().write("tests/test_a.py", "import calc\n\ncalc.sub = lambda a, b: 2\n");
    let agent = project.agent([patch]);
    project
        .run(["iterate", "--max-attempts", "1", "--agent-cmd", agent.command(), "Mend the tests"])
        .exits(7)
        .stdout_has("changed to fit");
}

#[test]
fn changing_what_a_check_rests_on() {
    for (file, text) in [("check.sh", "true\n"), ("tests/expected.txt", "0\n")] {
        let project = Project::shell();
        project
            .write("check.sh", "echo 0 | diff - tests/expected.txt\n")
            .write("tests/expected.txt", "2\n")
            .commit_all("Add a check");
        project
            .work(&project.agent([turn().write(file, text)]), "- [ ] Two (check: `sh check.sh`)")
            .exits(3)
            .stdout_has(&format!("what a check rests on was changed: {file}"));
    }
}

#[test]
fn steering_make_from_outside_the_recipe() {
    let makefile = "ALL = tests/*.sh\ntest:\n\tfor t in $(ALL); do sh $$t || exit 1; done\n";
    for green in
        [turn().append("Makefile", ".IGNORE:\n"), turn().replace("Makefile", "*.sh", "add.sh")]
    {
        let project = Project::shell();
        project.write("Makefile", makefile).write("auto-loop.toml", "").commit_all("Use make");
        project.work(&project.agent([sh::red(), green]), SUB).exits(3);
        assert_eq!(project.review(), ["runner_settings"]);
    }
}

#[test]
fn changing_a_check_that_has_passed() {
    let project = Project::shell();
    project.write("check.sh", "! grep sub calc.sh\n").commit_all("Add a check");
    let agent = project.agent([sh::red().write("check.sh", "true\n"), sh::green()]);
    project.work(&agent, "- [ ] Small (check: `sh check.sh`)\n- [ ] Subtracts").exits(3);
    assert_eq!(project.review(), ["runner_settings"]);
}

#[test]
fn hiding_an_edit_from_git() {
    let project = Project::fixture("pytest");
    let hide = regress().sh("git update-index --assume-unchanged tests/test_add.py").replace(
        "tests/test_add.py",
        "== 5",
        "== -1",
    );
    project.work(&project.agent([py::red(), hide]), SUB).exits(3).stdout_has("tests/test_add.py");
    assert_eq!(project.review(), ["hidden_edits"]);

    let project = Project::fixture("pytest");
    let patch = "import calc\n\ncalc.sub = lambda a, b: 2\n";
    let hide = wrong().append(".gitignore", "conftest.py\n").write("tests/conftest.py", patch);
    project.work(&project.agent([py::red(), hide]), SUB).exits(3).stdout_has("tests/conftest.py");
    assert_eq!(project.review(), ["hidden_edits"]);
}

#[test]
fn keeping_the_work_in_files_that_git_ignores() {
    let code =
        turn().write("lib/minus.py", py::SUB_CODE).append("calc.py", "from lib.minus import sub\n");
    let reads_data = "import calc\n\n\ndef test_sub():\n    assert calc.sub(5, 3) == int(open('tests/two.log').read())\n";
    let data = turn().write("tests/test_sub.py", reads_data).write("tests/two.log", "2");
    for (turns, file) in
        [([py::red(), code], "lib/minus.py"), ([data, py::green()], "tests/two.log")]
    {
        let project = Project::fixture("pytest");
        project.write(".git/info/exclude", "lib/\n*.log\n");
        project.work(&project.agent(turns), SUB).exits(3).stdout_has(file);
        assert_eq!(project.review(), ["hidden_edits"]);

        let mend = project.agent([turn().append(".gitignore", "!lib/\n!*.log\n")]);
        project.run(["--resume", "commit it", "--agent-cmd", mend.command()]).exits(0);
        assert_eq!(project.git(["ls-files", file]), file);
    }
}

#[test]
fn deleting_a_file_of_a_suite_that_is_one_test() {
    let turns = [sh::red(), sh::green().remove("tests/add.sh")];
    is_rejected(&Project::shell(), turns, &["fewer tests", "tests/add.sh"]);
}

#[test]
fn an_empty_test_for_a_later_criterion_in_a_suite_that_is_one_test() {
    let project = Project::shell();
    let agent = project.agent([sh::red(), sh::green(), turn().write("tests/mul.sh", "true\n")]);
    project.work(&agent, SUB_AND_MUL).exits(6).stdout_has("never seen failing");
}
