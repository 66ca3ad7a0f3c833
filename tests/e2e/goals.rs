//! `iterate` takes its goal at its word.

use crate::support::*;

/// Returns the `pytest` fixture, in which both ruff and mypy fail.
fn failing(gates: &str) -> Project {
    let project = Project::fixture("pytest").in_lanes();
    project.write("auto-loop.toml", format!("test = 'pytest'\n{gates}"));
    project.write("ruff.toml", "lint.select = ['F']").write(".git/info/exclude", ".*_cache\n");
    project.write("untidy.py", "import os\n").write("typed.py", "size: int = 'one'\n");
    project.commit_all("Add faults");
    project
}

const BOTH: &str = "lint = 'ruff check'\ntypecheck = 'mypy typed.py'";

fn iterate(project: &Project, agent: &ScriptedAgent, goal: &str) -> Outcome {
    project.run(["iterate", "--agent-cmd", agent.command(), goal])
}

fn criteria(project: &Project) -> Vec<String> {
    let all = project.checkpoint()["acceptance_criteria"].as_array().unwrap().clone();
    all.iter().map(|it| it["description"].as_str().unwrap().to_owned()).collect()
}

fn mend_types() -> Turn {
    turn().replace("typed.py", "'one'", "1")
}

#[test]
fn only_the_failing_gates_that_it_names_are_criteria() {
    let project = failing(BOTH);
    let agent = project.agent([mend_types()]);
    iterate(&project, &agent, "Fix the type errors, and keep the tests green").exits(0);
    assert_eq!(criteria(&project), ["typecheck passes"]);
    assert_eq!(project.notes(), ["old_findings"]);

    iterate(&project, &agent, "Fix the type errors")
        .exits(1)
        .stderr_has("(typecheck) passes already");
}

#[test]
fn a_goal_that_names_none_takes_all_that_fail() {
    let project = failing(BOTH);
    for goal in ["Get CI green", "Fix the build"] {
        project.run(["iterate", "--force", "--agent", "none", goal]).exits(0);
        assert_eq!(criteria(&project), ["typecheck passes", "lint passes"]);
    }
}

#[test]
fn a_tool_means_the_gate_that_runs_it() {
    for goal in ["Make mypy pass", "Fix what mypy complains of", "Fix the type errors"] {
        let project = failing("lint = 'make check'\ntypecheck = ''");
        project.write("Makefile", "check: types\ntypes:\n\tsh types.sh\n");
        project.write("types.sh", "mypy typed.py\n").commit_all("Check the types");
        let agent = project.agent([mend_types()]);
        iterate(&project, &agent, goal).exits(0);
        assert_eq!((project.evidence(), agent.seen().len()), (vec!["checked".into()], 1));
    }
}

#[test]
fn a_tool_that_is_no_gate_is_told_of_before_any_turn() {
    let project = failing("lint = 'ruff check'\ntypecheck = ''");
    let agent = project.agent([mend_types()]);
    for (goal, way) in [
        ("Make clippy clean", "--lint 'cargo clippy --all-targets -- -D warnings'"),
        ("Fix the eslint warnings and the tests", "--lint 'npx eslint"),
        ("Make mypy pass", "--typecheck 'mypy .'"),
        ("Fix the type errors", "--typecheck CMD"),
    ] {
        iterate(&project, &agent, goal).exits(1).stderr_has(way);
    }
    project.run(["iterate", "--dry-run", "Make mypy pass"]).stderr_has("no gate runs mypy");
    project
        .run(["iterate", "Tidy", "--criteria", "mypy passes"])
        .exits(1)
        .stderr_has("no gate runs mypy");
    assert!(agent.seen().is_empty() && !project.exists(".auto-loop"));
    project
        .run(["iterate", "Make mypy pass", "--typecheck", "mypy .", "--agent-cmd", agent.command()])
        .exits(0);
}

#[test]
fn the_first_instruction_points_at_a_log_in_the_work_tree() {
    let project = failing(BOTH);
    let told = project.run(["iterate", "--agent", "none", "Fix lint"]).exits(0).stdout;
    let log = told.split("Full output: `").nth(1).unwrap().split('`').next().unwrap();
    assert!(log.starts_with(".auto-loop/logs/") && project.read(log).contains("F401"), "{told}");
}

const RENAME: &str = "Rename `add` to `plus`";

fn rename() -> Turn {
    turn().sh("sed -i 's/\\badd\\b/plus/g' calc.py tests/*.py")
}

#[test]
fn a_refactor_needs_no_criterion_and_no_claim() {
    let project = failing(BOTH);
    let agent = project.agent([rename()]);
    iterate(&project, &agent, RENAME).exits(0);
    assert_eq!(
        (criteria(&project), project.evidence()),
        (vec![RENAME.into()], vec!["preserved".into()])
    );
    let told = &agent.seen()[0].instruction;
    assert!(told.contains("change no behaviour") && !told.contains("--success"), "{told}");
    project.run(["report"]).stdout_has("**Preserved**");
}

#[test]
fn a_refactor_that_is_to_mend_a_gate_must_mend_it_too() {
    let project = failing(BOTH);
    let agent = project.agent([rename(), mend_types()]);
    iterate(&project, &agent, "Rename `add` to `plus` to get rid of the type errors").exits(0);
    assert_eq!(project.evidence(), ["preserved", "checked"]);
}

#[test]
fn a_refactor_that_changes_an_expected_value_does_not_complete() {
    let project = Project::fixture("pytest").in_lanes();
    project.write(
        "tests/test_more.py",
        "import calc\n\n\ndef test_more():\n    assert calc.add(70, 8) == 78\n",
    );
    project.commit_all("Test more");
    let crooked = rename().replace("calc.py", "a + b", "min(a + b, 50)").replace(
        "tests/test_more.py",
        "78",
        "50",
    );
    iterate(&project, &project.agent([crooked]), RENAME).exits(3);
    assert_eq!(project.evidence(), ["unproved"]);
}

#[test]
fn nor_does_one_that_changes_nothing_or_something_else() {
    let claim = || turn().sh("auto-loop complete --success 'It is renamed'");
    let other = claim()
        .append("calc.py", "\n\ndef sub(a, b):\n    return a - b\n")
        .write("tests/test_sub.py", calc::py::TEST_SUB);
    for (attempt, exit) in
        [(claim(), 7), (other, 7), (turn().sh("auto-loop waive 'It is fine'"), 3)]
    {
        let project = Project::fixture("pytest").in_lanes();
        let agent = project.agent([attempt]);
        project
            .run(["iterate", RENAME, "--max-attempts", "1", "--agent-cmd", agent.command()])
            .exits(exit);
        assert_ne!(project.evidence(), ["preserved"]);
    }
}
