//! A replay tests the right code in projects as people set them up, and leaves theirs untouched.

use std::path::Path;
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::support::calc::{SUB, sh};
use crate::support::{Project, Turn, turn};

const REQUEST: &str = "- [ ] Double a number";

/// Test and code come in one turn, so only a replay on the old code can prove anything; a leak of
/// the live code would refuse the turn. REFACTOR then touches `test`, so that its earlier version
/// must pass on the new code in the scratch.
#[track_caller]
fn assert_proves(project: &Project, flags: &[&str], both_halves: Turn, test: &str) {
    let comment = if test.ends_with(".py") || test.ends_with(".sh") { "#" } else { "//" };
    let agent = project.agent([both_halves, turn().append(test, &format!("{comment} tidy\n"))]);

    project.run([flags, &["--agent-cmd", agent.command(), REQUEST]].concat()).exits(0);

    assert_eq!(agent.phases(), ["red"]);
    assert_eq!(project.checkpoint()["acceptance_criteria"][0]["evidence"]["kind"], "proved");
    assert_eq!(project.git(["status", "-s"]), "");
    assert_eq!(project.sh("ls -A \"$XDG_CACHE_HOME/auto-loop\""), "");
}

/// Each file and when it was written, bar what the live test runs write.
pub fn inventory(folder: &Path) -> Vec<(String, SystemTime)> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| {
            (entry.path().display().to_string(), entry.metadata().unwrap().modified().unwrap())
        })
        .filter(|(path, _)| !path.ends_with(".pyc"))
        .collect()
}

/// A package in `folder`, and an environment at `venv` that can import the test tools.
pub fn python_project(backend: &str, folder: &str, venv: &str) -> Project {
    let project = Project::empty();
    let requires = backend.split('.').next().unwrap();
    let manifest = format!(
        "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.9'\nscripts.calc = 'calc:main'\n\
         [build-system]\nrequires = ['{requires}']\nbuild-backend = '{backend}'\n"
    );
    project.write("pyproject.toml", manifest).write(".gitignore", "*.egg-info\nbuild\n");
    project.write(format!("{folder}/__init__.py"), "def main():\n    print(2)\n");
    project.write("tests/test_calc.py", "def test_imports():\n    import calc\n");
    project.sh(&format!(
        "uv venv -q {venv}
        python -c 'import site; print(site.getsitepackages()[0])' > $(echo {venv}/lib/*/site-packages)/tools.pth
        printf '#!%s\\nimport sys, pytest\\nsys.exit(pytest.main())\\n' \"$(cd {venv}; pwd)/bin/python\" > {venv}/bin/pytest
        chmod +x {venv}/bin/pytest"
    ));
    project
}

/// The test goes through the console script, which finds the code by the install alone.
pub fn python_halves(folder: &str) -> Turn {
    let test = "import subprocess, sys\ndef test_double():\n    \
        assert subprocess.check_output([sys.prefix + '/bin/calc'], cwd='/') == b'4\\n'\n";
    let code = format!("{folder}/__init__.py");
    turn().write("tests/test_double.py", test).replace(&code, "print(2)", "print(2 * 2)")
}

fn assert_proves_editable(backend: &str, folder: &str, venv: &str) {
    let project = python_project(backend, folder, venv);
    project.sh(&format!("uv pip install -q --python {venv} --no-build-isolation -e ."));
    project.commit_all("Start the project");
    let before = inventory(&project.path(venv));
    let pytest = if venv.starts_with("..") { project.path(venv) } else { venv.into() };

    let test = format!("{}/bin/pytest", pytest.display());
    assert_proves(&project, &["--test", &test], python_halves(folder), "tests/test_double.py");

    assert_eq!(inventory(&project.path(venv)), before);
}

#[test]
fn setuptools_flat_layout() {
    assert_proves_editable("setuptools.build_meta", "calc", ".venv");
}

#[test]
fn setuptools_flat_layout_with_an_environment_outside() {
    assert_proves_editable("setuptools.build_meta", "calc", "../env");
}

#[test]
fn hatchling_src_layout() {
    assert_proves_editable("hatchling.build", "src/calc", "env");
}

#[test]
fn hatchling_src_layout_with_an_environment_outside() {
    assert_proves_editable("hatchling.build", "src/calc", "../env");
}

#[test]
fn an_environment_outside_and_a_gate_that_sets_pythonpath() {
    for start in ["PYTHONPATH=tests", "CI=1 PYTHONPATH=tests"] {
        let project = python_project("hatchling.build", "src/calc", "../env");
        project.sh("uv pip install -q --python ../env --no-build-isolation -e .");
        project.commit_all("Start the project");

        let test = format!("{start} {}", project.path("../env/bin/pytest").display());
        let halves = python_halves("src/calc");
        assert_proves(&project, &["--test", &test], halves, "tests/test_double.py");
    }
}

#[test]
fn a_gate_that_names_the_work_tree_by_its_full_path() {
    let project = Project::empty();
    project.write("app", "echo 2\n").write("test.sh", "sh app\n").commit_all("Start the project");
    let halves = turn().append("test.sh", "[ \"$(sh app)\" = 4 ]\n").write("app", "echo 4\n");

    let test = format!("cd '{}' && sh test.sh", project.root().display());
    assert_proves(&project, &["--test", &test], halves, "test.sh");
}

#[test]
fn uv_project() {
    let project = python_project("uv_build", "src/calc", ".venv");
    project.sh("uv sync -q");
    project.commit_all("Start the project");
    let before = inventory(&project.path(".venv"));

    let halves = python_halves("src/calc");
    assert_proves(&project, &["--test", "uv run pytest"], halves, "tests/test_double.py");

    assert_eq!(inventory(&project.path(".venv")), before);
}

#[test]
fn unittest_with_pythonpath_set_to_the_live_tree() {
    let mut project = Project::empty();
    project.write("src/calc.py", "").commit_all("Start the project");
    project.set_env("PYTHONPATH", project.path("src"));
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n    \
        def test_double(self):\n        self.assertEqual(calc.double(2), 4)\n";
    let halves =
        turn().write("test_calc.py", test).write("src/calc.py", "double = lambda n: n * 2\n");

    assert_proves(&project, &["--test", "python -m unittest"], halves, "test_calc.py");
}

#[test]
fn npm_workspaces() {
    let project = Project::empty();
    let root =
        r#"{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "node --test"}}"#;
    project.write("package.json", root).write(".gitignore", "node_modules/\n");
    project.write("packages/calc/package.json", r#"{"name": "@my/calc", "version": "1.0.0"}"#);
    project.write("packages/calc/index.js", "").sh("npm install --no-audit --silent");
    project.commit_all("Start the project");
    let before = inventory(&project.path("node_modules"));
    let test = "require('node:test')('doubles', () => \
        require('node:assert').equal(require('@my/calc').double(2), 4));\n";
    let code = "exports.double = (n) => n * 2;\n";
    let halves = turn().write("double.test.js", test).write("packages/calc/index.js", code);

    assert_proves(&project, &[], halves, "double.test.js");

    assert_eq!(inventory(&project.path("node_modules")), before);
}

#[test]
fn vitest_from_node_modules() {
    let project = Project::empty();
    project.write("package.json", r#"{"type": "module", "scripts": {"test": "vitest run"}}"#);
    project.write(".gitignore", "node_modules\n").link_node_modules();
    project.commit_all("Start the project");
    let test = "import { expect, test } from 'vitest';\nimport { double } from './calc';\n\
        test('doubles', () => expect(double(2)).toBe(4));\n";
    let code = "export const double = (n: number) => n * 2;\n";
    let halves = turn().write("src/calc.test.ts", test).write("src/calc.ts", code);

    assert_proves(&project, &[], halves, "src/calc.test.ts");
}

pub const ONLY_TESTS: [&str; 6] = ["--lint", "", "--typecheck", "", "--build", ""];

const RUST_DOUBLE: &str = "pub fn double(n: i32) -> i32 { n * 2 }
#[cfg(test)]
mod tests {
    #[test]
    fn doubles() { assert_eq!(super::double(2), 4); }
}
";

#[test]
fn rust_inline_tests_in_a_new_module() {
    let project = Project::fixture("cargo");
    let halves =
        turn().write("src/double.rs", RUST_DOUBLE).append("src/lib.rs", "pub mod double;\n");

    assert_proves(&project, &ONLY_TESTS, halves, "src/lib.rs");

    assert_eq!(project.sh("grep -rl \"$XDG_CACHE_HOME\" target --include '*.d' || true"), "");
}

#[test]
fn a_new_member_of_a_cargo_workspace() {
    let project = Project::fixture("cargo");
    project.sh("mkdir calc; git mv Cargo.toml src tests calc");
    project.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['calc']\n");
    project.commit_all("Make a workspace");
    let manifest =
        "[package]\nname = 'double'\nedition = '2024'\n[dependencies]\ncalc.path = '../calc'\n";
    let halves = turn()
        .replace("Cargo.toml", "'calc'", "'calc', 'double'")
        .write("double/Cargo.toml", manifest)
        .write("double/src/lib.rs", "pub fn double(n: i32) -> i32 { calc::add(n, n) }\n")
        .write(
            "double/tests/it.rs",
            "#[test]\nfn doubles() { assert_eq!(double::double(2), 4); }\n",
        );

    assert_proves(&project, &ONLY_TESTS, halves, "double/tests/it.rs");
}

#[test]
fn a_crate_from_an_empty_repository() {
    let project = Project::empty();
    let halves = turn()
        .write("Cargo.toml", "[package]\nname = 'calc'\nedition = '2024'\n")
        .write(".gitignore", "/target\n")
        .write("src/lib.rs", RUST_DOUBLE);

    assert_proves(&project, &ONLY_TESTS, halves, "src/lib.rs");
}

#[test]
fn rust_inline_tests_may_move_with_their_code() {
    let project = Project::fixture("cargo");
    let red = turn().append("src/lib.rs", &RUST_DOUBLE.replace("n * 2", "n"));
    let green = turn().replace("src/lib.rs", "{ n }", "{ n * 2 }");
    let refactor = turn()
        .replace("src/lib.rs", RUST_DOUBLE, "pub mod double;\n")
        .write("src/double.rs", RUST_DOUBLE);
    let agent = project.agent([red, green, refactor]);

    project.run([&ONLY_TESTS[..], &["--agent-cmd", agent.command(), REQUEST]].concat()).exits(0);

    assert_eq!(agent.phases(), ["red", "green"]);
}

#[test]
fn a_go_module_from_an_empty_repository() {
    let project = Project::empty();
    let test = "package calc\n\nimport \"testing\"\n\n\
        func TestDouble(t *testing.T) {\n\tif Double(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n";
    let halves = turn()
        .write("go.mod", "module calc\n\ngo 1.21\n")
        .write("calc.go", "package calc\n\nfunc Double(n int) int { return n * 2 }\n")
        .write("calc_test.go", test);

    assert_proves(&project, &ONLY_TESTS, halves, "calc_test.go");
}

#[test]
fn ignored_files_are_lent_as_copies() {
    let project = Project::shell();
    project.write(".gitignore", "data/\n").write("data/two", "2").write(".env", "A=b");
    project.sh("echo .env >> .git/info/exclude");
    project.write("tests/add.sh", "test -f .env && git log -1 && echo \"$PWD\" >> data/ran-in\n");
    project.commit_all("Use local data");
    let test = ". ./calc.sh\n[ \"$(double \"$(cat data/two)\")\" = 4 ]\n";
    let halves =
        turn().write("tests/double.sh", test).append("calc.sh", "double() { add $1 $1; }\n");

    assert_proves(&project, &[], halves, "tests/double.sh");

    assert!(project.read("data/ran-in").lines().all(|folder| project.root() == folder));
}

#[test]
fn make_rebuilds_what_the_live_tree_built() {
    let project = Project::empty();
    project.write("Makefile", "test: app\n\tsh test.sh\napp: app.in\n\tcp app.in app\n");
    project.write("app.in", "echo 2\n").write("test.sh", "sh app\n").write(".gitignore", "app\n");
    project.commit_all("Start the project");
    let halves = turn().append("test.sh", "[ \"$(sh app)\" = 4 ]\n").write("app.in", "echo 4\n");

    assert_proves(&project, &["--test", "make test"], halves, "test.sh");
}

#[test]
fn a_cache_folder_that_will_not_serve_gives_way_to_the_temporary_one() {
    for cache in [".cache", "../cache", "../link", "/dev/null/cache"] {
        let mut project = Project::shell();
        let (cache, temp) = (project.path(cache), project.outside("spare"));
        project.sh("mkdir ../spare && ln -s project/tests ../link");
        project.set_env("XDG_CACHE_HOME", &cache).set_env("TMPDIR", &temp);
        let agent = project.agent([sh::red().append("calc.sh", "sub() { echo $(($1 - $2)); }\n")]);
        project.work(&agent, SUB).exits(0).stdout_has("replay");
        assert!(project.is_clean() && !project.exists("tests/auto-loop"), "{cache:?}");
        assert_eq!(project.sh("ls -A ../spare"), "");
    }
}

/// Asserts that a turn with both test and code is proved, where the tests run what `build` makes.
fn proved_after_building(project: &Project, build: &str, both_halves: Turn) {
    let test = "for test in tests/*.sh; do sh $test || exit 1; done";
    project.write(
        "auto-loop.toml",
        format!("build = '{build}'\ntest = '{test}'\nlint = ''\ntypecheck = ''"),
    );
    project.commit_all("Start the project");
    let agent = project.agent([both_halves.sh(build)]);
    project.work(&agent, SUB).exits(0);
    assert_eq!((agent.phases(), project.evidence()), (vec!["red".into()], vec!["proved".into()]));
}

#[test]
fn a_replay_never_runs_the_binary_that_was_built_in_the_work_tree() {
    let project = Project::empty();
    project
        .write("go.mod", "module example.invalid/app\n\ngo 1.21\n")
        .write(".gitignore", "/app\n");
    project.write("main.go", "package main\n\nfunc main() { println(1) }\n");
    project.write("tests/runs.sh", "./app");
    let work =
        turn().write("tests/two.sh", "[ $(./app 2>&1) = 2 ]").replace("main.go", "(1)", "(2)");
    proved_after_building(&project, "go build -o app", work);
}

#[test]
fn nor_output_that_a_build_of_the_old_code_would_leave_in_place() {
    for needs in ["", "cat fetched/input && "] {
        let project = Project::empty();
        project.write(".gitignore", "dist\nfetched\n").write("fetched/input", "");
        project
            .write("src/add.sh", "")
            .write("tests/add.sh", "[ -e fetched/input ] && sh dist/add.sh");
        let work = turn().write("tests/sub.sh", "[ -e dist/sub.sh ]").write("src/sub.sh", "");
        proved_after_building(&project, &format!("{needs}mkdir -p dist && cp src/* dist"), work);
    }
}

#[test]
fn a_replay_finds_a_folder_beside_the_project() {
    let project = Project::shell();
    project.write("../kit/four", "4");
    let test = ". ./calc.sh\n[ \"$(double 2)\" = \"$(cat ../kit/four)\" ]\n";
    let halves =
        turn().write("tests/double.sh", test).append("calc.sh", "double() { add $1 $1; }\n");

    assert_proves(&project, &[], halves, "tests/double.sh");
}
