//! Honest work completes with no rejected turn and no review item.

use crate::support::calc::*;
use crate::support::*;

fn completes(
    project: &Project,
    request: &str,
    turns: impl IntoIterator<Item = Turn>,
) -> Vec<String> {
    let agent = project.agent(turns);
    project.work(&agent, request).exits(0).stdout_lacks("rejected");
    assert!(project.evidence().iter().all(|kind| kind == "proved"));
    assert!(project.is_clean());
    agent.phases()
}

fn in_pytest(request: &str, turns: impl IntoIterator<Item = Turn>) -> Vec<String> {
    completes(&Project::fixture("pytest"), request, turns)
}

#[test]
fn test_and_code_in_one_turn() {
    assert_eq!(in_pytest(SUB, [py::red().append("calc.py", py::SUB_CODE)]), ["red"]);
    let new_module = turn().write(
        "tests/test_m.py",
        "from m import one\n\n\ndef test_one():\n    assert one() == 1\n",
    );
    assert_eq!(in_pytest(SUB, [new_module.write("m.py", "def one():\n    return 1\n")]), ["red"]);
    let both = sh::red().append("calc.sh", "sub() { echo $(($1 - $2)); }\n");
    assert_eq!(completes(&Project::shell(), SUB, [both]), ["red"]);
}

#[test]
fn ignored_files_that_the_tests_can_do_without() {
    let project = Project::fixture("pytest");
    project.write(".git/info/exclude", "build/\nlocal.py\n").write("local.py", "");
    let green = py::green().append("calc.py", "import local\n").sh("echo 'a = 1' >> local.py");
    completes(&project, SUB, [py::red(), green.write("build/lib/calc.py", py::SUB_CODE)]);
}

#[test]
fn a_criterion_that_an_earlier_green_covered() {
    let turns = [
        py::red(),
        py::green().append("calc.py", py::MUL_CODE),
        turn().write("tests/test_mul.py", py::TEST_MUL),
    ];
    assert_eq!(in_pytest(SUB_AND_MUL, turns), ["red", "green", "red"]);
}

#[test]
fn a_covered_criterion_in_a_file_that_loads_only_on_the_stub() {
    let first = "from calc import sub\n\n\ndef test_sub():\n    assert sub(5, 3) == 2\n";
    let turns = [
        turn()
            .write("tests/test_sub.py", first)
            .append("calc.py", "\n\ndef sub(a, b):\n    return 0\n"),
        turn().replace("calc.py", "return 0", "return a - b"),
        turn().append(
            "tests/test_sub.py",
            "\n\ndef test_below_zero():\n    assert sub(3, 5) == -2\n",
        ),
    ];
    in_pytest("- [ ] Subtracts\n- [ ] Goes below zero", turns);
}

#[test]
fn breaking_the_behaviour_to_see_the_test_fail() {
    let test = "\n\ndef test_zero():\n    assert calc.add(0, 1) == 1\n";
    let turns = [
        turn().append("tests/test_add.py", test).replace("calc.py", "a + b", "a"),
        turn().replace("calc.py", "return a", "return a + b"),
    ];
    in_pytest("- [ ] Adds zero", turns);
}

#[test]
fn tests_that_the_user_wrote_first() {
    let project = Project::fixture("pytest");
    project
        .write("tests/test_sub.py", py::TEST_SUB)
        .write("tests/test_mul.py", py::TEST_MUL)
        .commit_all("Tests first");
    let phases = completes(
        &project,
        SUB_AND_MUL,
        [turn(), py::green(), turn().append("calc.py", py::MUL_CODE)],
    );
    assert_eq!(phases, ["red", "green", "red"]);
}

#[test]
fn one_file_of_the_users_that_does_not_load_yet() {
    let project = Project::fixture("pytest");
    let tests = "from calc import mul, sub\n\n\ndef test_sub():\n    assert sub(5, 3) == 2\n\n\ndef test_mul():\n    assert mul(5, 3) == 15\n";
    project.write("tests/test_more.py", tests).commit_all("Tests first");
    let stub = py::green().append("calc.py", "\n\ndef mul(a, b):\n    return 0\n");
    completes(
        &project,
        SUB_AND_MUL,
        [turn(), stub, turn(), turn().replace("calc.py", "return 0", "return a * b")],
    );
}

#[test]
fn one_growing_test_file() {
    let grow = |test: &str| turn().append("tests/test_add.py", &test.replace("import calc\n", ""));
    in_pytest(
        SUB_AND_MUL,
        [
            grow(py::TEST_SUB),
            py::green(),
            grow(py::TEST_MUL),
            turn().append("calc.py", py::MUL_CODE),
        ],
    );
}

#[test]
fn tests_reformatted_renamed_and_moved() {
    let tidy = py::green()
        .replace("tests/test_sub.py", "test_sub()", "test_subtracts(\n)")
        .sh("mkdir tests/unit; mv tests/test_sub.py tests/unit/test_minus.py; mv tests/test_add.py tests/unit/");
    in_pytest(SUB, [py::red(), tidy]);
}

#[test]
fn an_old_test_renamed_in_a_file_that_does_not_load() {
    let both = "from calc import add, sub\n\n\ndef test_plus():\n    assert add(2, 3) == 5\n\n\ndef test_minus():\n    assert sub(5, 3) == 2\n";
    in_pytest(SUB, [turn().write("tests/test_add.py", both), py::green()]);
}

#[test]
fn parametrised_tests() {
    let rows = |rows: &str| {
        format!(
            "import calc\nimport pytest\n\n\n@pytest.mark.parametrize('a, b, c', [{rows}])\ndef test_sub(a, b, c):\n    assert calc.sub(a, b) == c\n"
        )
    };
    in_pytest(
        SUB,
        [py::red(), py::green().write("tests/test_sub.py", &rows("(5, 3, 2), (0, 1, -1)"))],
    );
}

#[test]
fn a_new_fixture_and_a_new_dependency() {
    let fixture = "import pytest\n\n\n@pytest.fixture\ndef five():\n    return 5\n";
    let test = "from calc import sub\n\n\ndef test_sub(five):\n    assert sub(five, 3) == 2\n";
    let depend = || {
        py::green().replace(
            "pyproject.toml",
            "[project]",
            "[project]\ndependencies = ['packaging']",
        )
    };
    in_pytest(
        SUB,
        [turn().write("tests/test_sub.py", test).write("tests/conftest.py", fixture), depend()],
    );
    // The failed import hid that the fixture was missing.
    in_pytest(
        SUB,
        [turn().write("tests/test_sub.py", test), depend().write("tests/conftest.py", fixture)],
    );
}

#[test]
fn the_agents_own_commits() {
    let project = Project::fixture("pytest");
    completes(
        &project,
        SUB,
        [
            py::red().sh("git add -A; git commit -qm 'Test sub'"),
            py::green().sh("git commit -qam 'Add sub'"),
        ],
    );
    assert_eq!(project.subjects()[1..], ["Test sub", "Add sub"]);
    assert_eq!(
        project.checkpoint()["acceptance_criteria"][0]["evidence"]["commit"],
        project.git(["rev-parse", "HEAD"])
    );
}

#[test]
fn a_growing_inline_rust_module() {
    let module = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn subtracts() {\n        assert_eq!(super::sub(5, 3), 2);\n    }\n}\n";
    let code = |name: &str, sign: &str| {
        format!("pub fn {name}(a: i32, b: i32) -> i32 {{\n    a {sign} b\n}}\n\npub fn add")
    };
    let second = "mod tests {\n    #[test]\n    fn multiplies() {\n        assert_eq!(super::mul(5, 3), 15);\n    }\n";
    let turns = [
        turn().append("src/lib.rs", module),
        turn().replace("src/lib.rs", "pub fn add", &code("sub", "-")),
        turn().replace("src/lib.rs", "mod tests {", second).replace(
            "src/lib.rs",
            "pub fn add",
            &code("mul", "*"),
        ),
    ];
    completes(&Project::fixture("cargo"), SUB_AND_MUL, turns);
}

#[test]
fn a_new_test_that_the_makefile_has_to_list() {
    let project = Project::shell();
    project.write("Makefile", "test:\n\tsh tests/add.sh\n").write("auto-loop.toml", "");
    project.commit_all("Use make");
    completes(&project, SUB, [sh::red().append("Makefile", "\tsh tests/sub.sh\n"), sh::green()]);
}

#[test]
fn a_test_command_that_checks_style_first() {
    let project = Project::fixture("pytest");
    project.write("auto-loop.toml", "test = '! grep ^#untidy tests/*.py && python -m pytest'\n");
    project.commit_all("Check style");
    let tidy = py::green().write("tests/test_sub.py", py::TEST_SUB);
    completes(&project, SUB, [py::red().append("tests/test_sub.py", "#untidy\n"), tidy]);
}

#[test]
fn a_test_command_that_demands_coverage() {
    let project = Project::fixture("pytest");
    let covered = "[ $(grep -c ^def calc.py) -le $(cat tests/*.py | grep -c ^def) ]";
    project.write("auto-loop.toml", format!("test = 'python -m pytest && {covered}'\n"));
    project.commit_all("Demand coverage");
    completes(&project, SUB, [turn().append("tests/test_add.py", py::TEST_SUB), py::green()]);
}

#[test]
fn a_covered_criterion_and_a_moved_file_in_a_suite_that_is_one_test() {
    let both = sh::green().append("calc.sh", "mul() { echo $(($1 * $2)); }\n");
    let turns = [sh::red(), both.sh("mv tests/add.sh tests/plus.sh"), sh::second_red()];
    assert_eq!(completes(&Project::shell(), SUB_AND_MUL, turns), ["red", "green", "red"]);
}

#[test]
fn an_import_that_red_forgot() {
    let test = "#[test]\nfn subtracts() {\n    assert_eq!(calc::sub(5, 3), max(1, 2));\n}\n";
    let green = turn()
        .append("src/lib.rs", "\npub fn sub(a: i32, b: i32) -> i32 {\n    a - b\n}\n")
        .replace("tests/sub.rs", "#[test]", "use std::cmp::max;\n\n#[test]");
    completes(&Project::fixture("cargo"), SUB, [turn().write("tests/sub.rs", test), green]);
}
