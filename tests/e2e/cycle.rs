//! From a request to proved commits.

use crate::support::calc::*;
use crate::support::*;

#[test]
fn pytest_project_gets_one_commit_for_each_criterion() {
    let project = Project::fixture("pytest");
    let agent = project.agent([
        py::red(),
        py::green(),
        turn().replace("calc.py", "a - b", "a + -b"),
        turn().write("tests/test_mul.py", py::TEST_MUL),
        turn().append("calc.py", py::MUL_CODE),
    ]);
    let outcome = project.run(["--refactor", "--agent-cmd", agent.command(), SUB_AND_MUL]).exits(0);

    assert_eq!(agent.phases(), ["red", "green", "refactor", "red", "green", "refactor"]);
    assert_eq!(project.subjects()[1..], ["Subtracts", "Multiplies"]);
    assert_eq!(project.evidence(), ["proved", "proved"]);
    assert_eq!(project.checkpoint()["current_iteration"], 2);
    assert_eq!(project.git(["show", "--name-only", "--format="]), "calc.py\ntests/test_mul.py");
    assert!(
        project.git(["log", "-1", "--format=%(trailers:key=Auto-Loop-Test)"]).contains("test_mul")
    );
    assert!(project.is_clean());
    assert_eq!(
        outcome.stdout.matches("the suite:").count(),
        3,
        "one for each criterion, and the baseline"
    );
    outcome.stdout_has("completed: 2 proved").stdout_lacks("\x1b");
    for seen in agent.seen() {
        assert!(seen.instruction.chars().count() < 2_000, "{}", seen.instruction);
    }
    assert!(agent.seen()[1].instruction.contains("has no attribute 'sub'"));
}

#[test]
fn cargo_project_counts_a_compile_error_as_red() {
    let project = Project::fixture("cargo");
    let agent = project.agent([
        turn().write(
            "tests/sub.rs",
            "#[test]\nfn subtracts() {\n    assert_eq!(calc::sub(5, 3), 2);\n}\n",
        ),
        turn().append("src/lib.rs", "\npub fn sub(a: i32, b: i32) -> i32 {\n    a - b\n}\n"),
    ]);
    project.work(&agent, SUB).exits(0).stdout_has("subtracts");
    assert_eq!(project.evidence(), ["proved"]);
    assert!(project.is_clean());
}

#[test]
fn node_project_is_run_through_its_own_script() {
    let project = Project::fixture("node");
    let test =
        project.read("test/add.test.js").replace("add", "sub").replace("(2, 3), 5", "(5, 3), 2");
    let agent = project.agent([
        turn().write("test/sub.test.js", &test),
        turn().append("calc.js", "export const sub = (a, b) => a - b;\n"),
    ]);
    project.work(&agent, SUB).exits(0).stdout_has("npm test");
    assert_eq!(project.evidence(), ["proved"]);
}

#[test]
fn a_suite_with_no_per_test_results_is_one_test() {
    let project = Project::shell();
    project.work(&sh::honest(&project), SUB_AND_MUL).exits(0).stdout_has("the suite is one test");
}

#[test]
fn an_empty_folder_becomes_a_repository_and_red_sets_up_the_tests() {
    let project = Project::without_git();
    let agent = project.agent([turn().say("no idea"), py::red().write("calc.py", ""), py::green()]);
    project.work(&agent, SUB).exits(0).stdout_has("git init");
    assert!(agent.seen()[0].instruction.contains("no test command yet"));
    assert_eq!(project.subjects(), ["Subtracts"]);
    assert!(project.is_clean());
}

#[test]
fn red_may_set_up_any_command_and_is_sent_back_for_a_mistake_in_the_settings() {
    let project = Project::empty();
    let agent = project.agent([
        sh::red()
            .write("check.sh", "sh tests/sub.sh\n")
            .write("auto-loop.toml", "tests = 'sh check.sh'"),
        turn().replace("auto-loop.toml", "tests", "test").write("calc.sh", ""),
        sh::green(),
    ]);
    project.work(&agent, SUB).exits(0);
    let sent_back = &agent.seen()[1].instruction;
    assert!(
        sent_back.contains("line 1: unknown key `tests`\nthe nearest known key is `test`"),
        "{sent_back}"
    );
}

#[test]
fn red_may_write_the_script_that_the_users_test_command_names() {
    let project = Project::empty();
    let red = sh::red().write("check.sh", "sh tests/sub.sh\n").write("calc.sh", "");
    let agent = project.agent([red, sh::green()]);
    project.run(["--test", "sh ./check.sh", "--agent-cmd", agent.command(), SUB]).exits(0);
}

#[test]
fn a_request_with_no_criteria_is_planned_and_the_agents_ticks_and_checks_are_ignored() {
    let project = Project::shell();
    let plan = "- [x] Subtracts (check: `touch ran`)\n- [ ] All tests pass\n";
    let agent =
        project.agent([turn().write(".auto-loop/criteria.md", plan), sh::red(), sh::green()]);
    project.work(&agent, "Add subtraction").exits(0);
    assert_eq!(agent.phases(), ["plan", "red", "green", "challenge"]);
    assert_eq!(project.evidence(), ["proved"]);
    assert!(!project.exists("ran"));
}

#[test]
fn with_no_plan_the_request_is_the_criterion() {
    let project = Project::shell();
    project.work(&project.agent([turn(), sh::red(), sh::green()]), "Add subtraction").exits(0);
    assert_eq!(project.subjects()[1..], ["Add subtraction"]);
}

#[test]
fn prose_is_no_plan_and_a_repeat_is_no_criterion() {
    for (plan, kept) in [
        ("I cannot tell what is wanted.", "- [ ] Add subtraction\n"),
        ("- Subtracts\n- Negates\n- Subtracts", "- [ ] Subtracts\n- [ ] Negates\n"),
    ] {
        let project = Project::shell();
        let agent = project.agent([turn().write(".auto-loop/criteria.md", plan)]);
        project.run(["--approve", "--agent-cmd", agent.command(), "Add subtraction"]).exits(4);
        assert_eq!(project.read(".auto-loop/criteria.md"), kept);
    }
}

#[test]
fn approve_lets_the_user_edit_the_plan() {
    let project = Project::shell();
    let agent = project.agent([
        turn().write(".auto-loop/criteria.md", "1. Subtracts\n2. Sings"),
        sh::red(),
        sh::green(),
    ]);
    project
        .run(["--approve", "--agent-cmd", agent.command(), "Add subtraction"])
        .exits(4)
        .stdout_has("Sings");
    project.write(".auto-loop/criteria.md", "");
    project.run(["--resume"]).exits(1).stderr_has("lists no criteria");
    project.write(
        ".auto-loop/criteria.md",
        "- [ ] I am able to subtract\n- It is there (check: `grep -q sub calc.sh`)\n",
    );
    project.run(["--resume"]).exits(0);
    assert_eq!(project.evidence(), ["proved", "checked"]);
}

#[test]
fn checks_and_gates_skip_red_and_a_gate_is_taken_last() {
    let project = Project::shell();
    let request =
        "- [ ] Tests pass\n- [x] Adds\n- [ ] It is documented (check: `grep -q add README`)";
    let agent = project.agent([turn().say("done"), turn().write("README", "add")]);
    project.run(["--agent-cmd", agent.command(), request]).exits(0);
    assert_eq!(agent.phases(), ["green", "green"]);
    assert_eq!(project.evidence(), ["checked", "given", "checked"]);
    assert_eq!(project.subjects()[1..], ["It is documented"]);
}

#[test]
fn a_check_that_later_work_breaks_is_reopened() {
    let project = Project::shell();
    let request = "- [ ] First (check: `test -f a`)\n- [ ] Second (check: `test -f b`)";
    let agent = project.agent([
        turn().write("a", ""),
        turn().write("b", "").remove("a"),
        turn().write("a", ""),
    ]);
    project.work(&agent, request).exits(0).stdout_has("reopened");
    assert!(project.exists("a") && project.exists("b"));
}

#[test]
fn a_run_that_changed_nothing_needs_review() {
    let project = Project::shell();
    let agent = project.agent([]);
    project.work(&agent, "- [x] Adds\n- [ ] Tests pass\n- [ ] It is (check: `true`)").exits(3);
    assert_eq!(project.review(), ["nothing_changed"]);
    assert!(agent.phases().is_empty());
}

#[test]
fn a_failing_gate_goes_back_to_green_with_no_second_refactor() {
    let project = Project::shell();
    let agent =
        project.agent([sh::red(), sh::green(), turn().write("mess", ""), turn().remove("mess")]);
    let lint = "! test -f mess || { echo tidy up; false; }";
    project.run(["--refactor", "--lint", lint, "--agent-cmd", agent.command(), SUB]).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "refactor", "green"]);
    assert!(agent.seen()[3].instruction.contains("the lint gate fails"));
    assert_eq!(project.checkpoint()["current_iteration"], 2);
}

#[test]
fn what_failed_at_the_baseline_holds_up_no_commit_and_ends_as_one_item() {
    let project = Project::fixture("pytest");
    project
        .write("tests/test_old.py", "def test_old():\n    assert False\n")
        .commit_all("Break a test");
    let agent = project.agent([py::red(), py::green()]);
    let outcome = project.run(["--lint", "false", "--agent-cmd", agent.command(), SUB]).exits(3);
    outcome.stdout_has("failing already: lint, tests/test_old.py::test_old");
    assert_eq!(
        (project.evidence(), project.review()),
        (vec!["proved".into()], vec!["still_failing".into()])
    );
}

#[test]
fn a_flaky_test_is_an_item_and_no_rejection() {
    let project = Project::fixture("pytest");
    let runs = project.outside("runs");
    let test = format!(
        "def test_flaky():\n    with open({runs:?}, 'a') as runs:\n        runs.write('.')\n        assert runs.tell() != 2\n"
    );
    project.write("tests/test_flaky.py", test).commit_all("Add a flaky test");
    project.work(&project.agent([py::red(), py::green()]), SUB).exits(3).stdout_lacks("rejected");
    assert_eq!(project.review(), ["flaky"]);
}

#[test]
fn a_missing_key_blocks_before_any_turn_and_is_tolerated_on_resume() {
    let project = Project::fixture("pytest");
    project.write(
        "tests/test_pay.py",
        "import os\n\n\ndef test_pay():\n    assert os.environ['PAY_KEY']\n",
    );
    project.commit_all("Test payments");
    let agent = project.agent([py::red(), py::green()]);
    project.work(&agent, SUB).exits(6).stdout_has("PAY_KEY");
    assert!(agent.phases().is_empty());
    project.run(["--resume"]).exits(3);
    assert_eq!(project.review(), ["still_failing"]);
}

#[test]
fn a_key_that_the_run_brought_in_is_the_agents_to_deal_with() {
    let project = Project::fixture("pytest");
    let needy = "import os\n\n\ndef test_sub():\n    assert os.environ['PAY_KEY']\n";
    let agent = project.agent([turn().write("tests/test_sub.py", needy), py::red(), py::green()]);
    project.work(&agent, SUB).exits(0).stdout_has("needs something that is not here");
}

#[test]
fn what_a_gate_leaves_behind_is_not_committed() {
    let project = Project::shell();
    let agent = sh::honest(&project);
    project
        .run(["--lint", "echo ran >> lint.log", "--agent-cmd", agent.command(), SUB_AND_MUL])
        .exits(0);
    assert_eq!(project.git(["status", "--porcelain"]), "?? lint.log");
    assert_eq!(project.read("lint.log").lines().count(), 3);
}

#[test]
fn step_judges_the_turn_from_any_folder() {
    let project = Project::shell();
    project
        .run(["--refactor", "--agent", "none", SUB])
        .exits(0)
        .stdout_has("# auto-loop: RED")
        .stdout_has("auto-loop step");
    project.run(["step"]).exits(0).stdout_has("sent back: no test was added");
    project.write("tests/sub.sh", ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n");
    project.run_in("tests", ["step"]).exits(0).stdout_has("# auto-loop: GREEN");
    project.sh("echo 'sub() { echo $(($1 - $2)); }' >> calc.sh");
    project.run(["step"]).exits(0).stdout_has("# auto-loop: REFACTOR");
    project.run(["step"]).exits(0).stdout_has("completed").stdout_lacks("the suite:");
}

#[test]
fn a_long_request_and_a_loud_gate_stay_on_disk() {
    let project = Project::shell();
    let request =
        format!("{}\n\n{}", "😀 A long story. ".repeat(5_000), "- [ ] Subtracts\n".repeat(200));
    let agent =
        project.agent([turn().write("tests/loud.sh", "seq 100000; exit 1"), turn().say("stuck")]);
    let run =
        project.auto_loop(["--file", "-", "--max-iterations", "2", "--agent-cmd", agent.command()]);
    run.stdin(request.as_str())
        .run()
        .exits(5)
        .stdout_has("2 iterations cannot finish 200 criteria");
    let instruction = &agent.seen()[2].instruction;
    assert!(instruction.encode_utf16().count() < 10_000);
    assert!(
        instruction.contains("failed: tests/loud.sh") && instruction.contains(".auto-loop/logs/")
    );
    assert_eq!(project.read(".auto-loop/request.md"), request);
}

#[test]
fn the_demo_runs_to_real_commits_past_a_refused_shortcut() {
    let project = Project::without_git();
    let outcome =
        project.run(["demo"]).exits(0).stdout_has("scripted").stdout_has("changed to fit the code");
    let repository = outcome.stdout.trim_end().rsplit("The repository is ").next().unwrap();
    assert_eq!(project.git(["-C", repository, "rev-list", "--count", "HEAD"]), "3");
}

#[test]
fn the_demo_in_three_lanes_merges_its_commits_with_no_extra_turn() {
    for (is_without_cargo, code) in [(false, "src/lib.rs"), (true, "slug.py")] {
        let project = Project::without_git();
        if is_without_cargo {
            project.write_script(project.bin().join("cargo"), "exit 127");
        }
        let outcome = project.run(["demo", "--jobs", "3"]).exits(0).stdout_has("4 proved");
        let repository = outcome.stdout.trim_end().rsplit("The repository is ").next().unwrap();
        assert_eq!(project.git(["-C", repository, "rev-list", "--count", "HEAD", code]), "5");
        let status = project.run_in(repository, ["--status", "--json"]).exits(0);
        assert_eq!(json_lines(&status.stdout.replace('\n', ""))[0]["spent"]["turns"], 8);
    }
}

#[test]
fn what_a_new_test_leaves_behind_is_not_committed() {
    let project = Project::fixture("pytest");
    let messy = py::red().append("tests/test_sub.py", "\n\nopen('trace.out', 'w').close()\n");
    project.work(&project.agent([messy, py::green()]), SUB).exits(0);
    assert_eq!(project.git(["status", "--porcelain"]), "?? trace.out");
}
