//! Which gates a start would use.

use serde_json::{Value, json};

use crate::support::calc::py;
use crate::support::{Project, turn};

const PYTEST: &str = "python3 -m pytest";
const A_PYTEST_TEST: &str = "def test_add():\n    assert 1\n";
const A_UNITTEST_TEST: &str = "class T(unittest.TestCase):\n    def test_add(self): pass\n";

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    for (path, text) in files {
        project.write(path, text);
    }
    project
}

/// The gates as seen from `folder`, without what is unset.
fn gates(project: &Project, folder: &str, flags: &[&str]) -> Value {
    let args = ["--dry-run", "--json", "--agent", "none", "Add subtraction"];
    let mut gates =
        project.run_in(folder, args.iter().chain(flags)).exits(0).json()["gates"].take();
    let is_set = |value: &Value| ![json!(null), json!(""), json!([])].contains(value);
    gates.as_object_mut().unwrap().retain(|_, value| is_set(value));
    gates
}

#[track_caller]
fn detects(files: &[(&str, &str)], expected: Value) {
    assert_eq!(gates(&project(files), "", &[]), expected, "{files:?}");
}

#[test]
fn rust() {
    let plain = json!({"test": "cargo test", "build": "cargo build"});
    detects(&[("Cargo.toml", "[package]"), ("Makefile", "test:\n")], plain.clone());
    detects(&[("Cargo.toml", "[workspace]\nmembers = ['a']\ndefault-members = ['a']")], plain);
    detects(
        &[("Cargo.toml", "[workspace]\nmembers = ['a']\n[workspace.lints.clippy]")],
        json!({
            "test": "cargo test --workspace",
            "build": "cargo build --workspace",
            "lint": "cargo clippy --workspace",
        }),
    );
}

#[test]
fn go_gates_pass_and_leave_nothing_behind() {
    let main = ("a/main.go", "package main\nfunc main() {}\n");
    let module = ("a/go.mod", "module calc\ngo 1.22\n");
    let project = project(&[main, module, ("go.work", "go 1.22\nuse (\n\t./a // ours\n)\n")]);
    project.commit_all("Start");
    assert_eq!(gates(&project, "a", &[])["test"], "go test ./...");
    let gates = gates(&project, "", &[]);
    assert_eq!(gates["test"], "go test ./a/...");
    for gate in ["build", "lint", "test"] {
        project.sh(gates[gate].as_str().unwrap());
    }
    assert_eq!(project.git(["status", "--porcelain"]), "");
}

#[test]
fn python_runners() {
    let test = |command| json!({"test": command});
    detects(&[("calc.py", ""), ("tests/test_calc.py", A_PYTEST_TEST)], test(PYTEST));
    detects(&[("pyproject.toml", "[dependency-groups]\ndev = ['pytest>=8']")], test(PYTEST));
    detects(&[("pyproject.toml", "[project]"), ("testing.py", "")], json!({}));
    detects(&[("test_a.py", A_UNITTEST_TEST)], test("python3 -m unittest"));
    detects(&[("tests/test_a.py", A_UNITTEST_TEST)], test("python3 -m unittest discover -s tests"));
    detects(&[("test_a.py", A_UNITTEST_TEST), ("test_b.py", A_PYTEST_TEST)], test(PYTEST));
    detects(&[("test_a.py", A_UNITTEST_TEST), ("pytest.ini", "")], test(PYTEST));
    detects(&[("manage.py", "")], test("python3 manage.py test"));
    detects(
        &[("src/calc/__init__.py", ""), ("tests/test_a.py", A_PYTEST_TEST)],
        test("python3 -m pytest -o pythonpath=src"),
    );
}

#[test]
fn unittest_imports_a_package_under_src() {
    let test = format!("import calc, unittest\n{A_UNITTEST_TEST}");
    let project = project(&[("src/calc/__init__.py", ""), ("tests/test_a.py", &test)]);
    project.run(["check"]).exits(0).stdout_has("1 passed");
}

#[test]
fn python_tools_must_be_configured_and_installed() {
    let pyproject = ("pyproject.toml", "[tool.pytest]\n[tool.ruff.lint]\n[tool.mypy]\n");
    detects(&[pyproject], json!({"test": PYTEST, "lint": "ruff check", "typecheck": "mypy ."}));
    detects(
        &[pyproject, (".venv/bin/python", ""), (".venv/bin/ruff", "")],
        json!({"test": ".venv/bin/python -m pytest", "lint": ".venv/bin/ruff check"}),
    );
    detects(
        &[pyproject, ("uv.lock", "name = \"mypy\"")],
        json!({"test": "uv run python -m pytest", "lint": "ruff check", "typecheck": "uv run mypy ."}),
    );
    let extra = (
        "pyproject.toml",
        "[project.optional-dependencies]\nall = ['pytest', 'torch']\ndev = ['pytest']\n",
    );
    detects(&[extra, ("uv.lock", "")], json!({"test": "uv run --extra dev python -m pytest"}));
}

#[test]
fn node_scripts() {
    let scripts = |scripts: Value| json!({"scripts": scripts}).to_string();
    let all = scripts(
        json!({"test": "jest -w 2", "lint": "eslint .", "type-check": "tsc", "build": "vite build"}),
    );
    detects(
        &[("package.json", &all), ("pnpm-lock.yaml", "")],
        json!({"test": "pnpm test", "lint": "pnpm run lint", "typecheck": "pnpm run type-check", "build": "pnpm run build"}),
    );
    let unfit = scripts(json!({
        "test": "echo \"Error: no test specified\" && exit 1",
        "lint": "run-s lint:*",
        "lint:js": "eslint --fix . && npm run lint",
        "build": "tsc -w",
    }));
    detects(&[("package.json", &unfit)], json!({}));
    let (above, below) =
        (json!({"lint": "cd web && npm run lint"}), json!({"lint": "eslint --fix"}));
    detects(&[("package.json", &scripts(above)), ("web/package.json", &scripts(below))], json!({}));
    let node_test = ("test/a.js", "import test from 'node:test';");
    detects(&[("package.json", &unfit), node_test], json!({"test": "node --test"}));
    detects(&[node_test], json!({"test": "node --test"}));
    let watching = scripts(json!({"test": "jest --watchAll", "test:ci": "jest"}));
    detects(&[("package.json", &watching)], json!({"test": "npm run test:ci"}));
    let tidying = scripts(json!({"pretest": "eslint --fix .", "test": "node --test"}));
    detects(&[("package.json", &tidying), node_test], json!({"test": "npm test --ignore-scripts"}));
    let bun = scripts(json!({"test": "vitest"}));
    detects(&[("package.json", &bun), ("bun.lock", "")], json!({"test": "bun run test"}));
}

#[test]
fn a_workspace_member_uses_the_tools_above_it() {
    let project = project(&[
        ("package.json", r#"{"devDependencies": {"vitest": "4", "typescript": "7"}}"#),
        ("packages/a/package.json", "\u{feff}{\"name\": \"a\"}"),
        ("packages/a/tsconfig.json", "{}"),
        ("packages/a/test/package.json", r#"{"type": "module"}"#),
    ]);
    project.link_node_modules();
    let expected = json!({
        "test": "../../node_modules/.bin/vitest run",
        "typecheck": "../../node_modules/.bin/tsc --noEmit",
        "folder": "packages/a",
    });
    assert_eq!(gates(&project, "packages/a/test", &[]), expected);
}

#[test]
fn other_ecosystems() {
    for (files, test) in [
        (&["deno.jsonc"][..], "deno test"),
        (&["Gemfile", ".rspec"], "bundle exec rspec"),
        (&["phpunit.xml.dist"], "vendor/bin/phpunit"),
        (&["App.sln"], "dotnet test"),
    ] {
        detects(&files.iter().map(|file| (*file, "")).collect::<Vec<_>>(), json!({"test": test}));
    }
    let makefile = ".PHONY: test\nbuild := x\nlint: tidy\ntidy:\n\truff check --fix\ntest: all\n\t./run\nall:\n\tcc -w a.c\n";
    detects(&[("Makefile", makefile)], json!({"test": "make test"}));
    let linted = |linter| format!("test:\n\t./run\nlint:\n\t{linter} .\n");
    detects(&[("Makefile", &linted("no-such-linter"))], json!({"test": "make test"}));
    detects(
        &[("Makefile", &linted("ruff check"))],
        json!({"test": "make test", "lint": "make lint"}),
    );
    detects(&[("Makefile", "test := 1\nlint:\n")], json!({}));
    detects(&[("justfile", "@test *args:\n  ./run\n")], json!({"test": "just test"}));

    let gradle = gates(&project(&[("build.gradle", "")]), "", &[]);
    assert_eq!(gradle["test"], "gradle cleanTest test --continue --no-build-cache");
    let maven = project(&[("pom.xml", ""), ("mvnw", "")]);
    let junit = "**/target/surefire-reports/TEST-*.xml";
    assert_eq!(gates(&maven, "", &[]), json!({"test": "./mvnw test", "junit": junit}));
    assert_eq!(gates(&maven, "", &["--test", "./check"]), json!({"test": "./check"}));
}

#[test]
fn the_folder_is_the_nearest_project() {
    let loose = project(&[("calc.py", ""), ("tests/test_calc.py", A_PYTEST_TEST)]);
    assert_eq!(gates(&loose, "tests", &[]), json!({"test": PYTEST}));

    let project = project(&[]);
    assert_eq!(gates(&project, "", &[]), json!({}));
    project.write("api/pytest.ini", "").write("api/docs/requirements.txt", "");
    for folder in ["", "api", "api/docs"] {
        assert_eq!(gates(&project, folder, &[]), json!({"test": PYTEST, "folder": "api"}));
    }
    assert_eq!(gates(&project, "", &["--test", "cd api && x"]), json!({"test": "cd api && x"}));
    project.write("cli/Cargo.toml", "").write("package.json", r#"{"workspaces": ["*"]}"#);
    let both = format!(
        "code=0; (cd api && {PYTEST}) || code=$?; (cd cli && cargo test) || code=$?; exit $code"
    );
    assert_eq!(gates(&project, "", &[]), json!({"test": both}));
    project.write("libs/ui/package.json", r#"{"scripts": {"test": "jest"}}"#);
    assert_eq!(gates(&project, "", &[]), json!({"test": "npm test --workspaces --if-present"}));
}

#[test]
fn each_language_s_suite_is_part_of_the_gate() {
    for (python, node) in [("", ""), ("backend/", "frontend/")] {
        let project = Project::empty();
        project.write(format!("{python}pytest.ini"), "[pytest]\npythonpath = .\n");
        project.write(format!("{python}calc.py"), "def add(a, b):\n    return a + b\n");
        project.write(
            format!("{python}test_add.py"),
            "from calc import add\ndef test_add():\n    assert add(1, 2) == 3\n",
        );
        project.write(format!("{node}package.json"), r#"{"scripts": {"test": "jest"}}"#);
        project.write(format!("{node}one.test.js"), "test('one', () => {});\n");
        project.link_node_modules();
        project.commit_all("Start");
        let (calc, two) = (format!("{python}calc.py"), format!("{node}two.js"));
        let agent = project.agent([
            turn().write(&format!("{python}test_sub.py"), py::TEST_SUB),
            turn().append(&calc, py::SUB_CODE),
            turn().write(
                &format!("{node}two.test.js"),
                "test('two', () => expect(require('./two')).toBe(2));\n",
            ),
            turn().write(&two, "module.exports = 2;\n").replace(&calc, "a + b", "0"),
            turn().replace(&calc, "return 0", "return a + b"),
        ]);
        project.work(&agent, "- [ ] Subtracts\n- [ ] Is two").exits(0);
        assert_eq!(agent.phases(), ["red", "green", "red", "green", "green"]);
    }
    let project = project(&[
        ("api/pytest.ini", ""),
        ("web/package.json", "{}"),
        ("web/a.test.js", "require('node:test')('a', () => {});"),
    ]);
    project.run(["check"]).exits(0).stdout_has("1 passed");
    let wrapper = ("package.json", r#"{"scripts": {"test": "jest && pytest"}}"#);
    detects(&[wrapper, ("pytest.ini", "")], json!({"test": "npm test"}));
    let both = format!("code=0; npm test || code=$?; {PYTEST} || code=$?; exit $code");
    for test in ["npm run unit", "playwright test"] {
        let package = json!({"scripts": {"test": test, "unit": "vitest run"}}).to_string();
        detects(&[("package.json", &package), ("pytest.ini", "")], json!({"test": both}));
    }
    let bun = [("package.json", "{}"), ("bun.lock", "")];
    detects(&bun, json!({"test": "bun test"}));
    let python = [("pyproject.toml", ""), ("test_a.py", A_PYTEST_TEST)];
    detects(&[bun, python].concat(), json!({"test": PYTEST}));
    let browser = ("package.json", r#"{"scripts": {"test": "wasm-pack test"}}"#);
    detects(&[browser, ("Cargo.toml", "")], json!({"test": "cargo test", "build": "cargo build"}));
}

#[test]
fn an_old_failure_in_one_suite_hides_no_other() {
    let project = Project::fixture("pytest");
    project.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project
        .write("old.test.js", "require('node:test')('old', () => { throw 1 });")
        .commit_all("Add");
    project.work(&project.agent([py::red(), py::green()]), "- [ ] Subtracts").exits(3);
    assert_eq!(
        (project.evidence(), project.review()),
        (vec!["proved".into()], vec!["still_failing".into()])
    );
}

#[test]
fn projects_below_never_take_the_place_of_the_one_here() {
    let below = [("a/pytest.ini", ""), ("b/Cargo.toml", "")];
    detects(&[&below[..], &[("tests/test_a.py", A_PYTEST_TEST)]].concat(), json!({"test": PYTEST}));
    detects(&[&below[..], &[("pyproject.toml", "[project]")]].concat(), json!({}));
    detects(&[below[1], ("package.json", r#"{"main": "a.js"}"#)], json!({}));
    detects(&[("examples/Cargo.toml", "")], json!({}));
}

#[test]
fn flags_come_before_the_file_and_the_file_before_detection() {
    let project = project(&[
        ("auto-loop.toml", "test = './from-file'\nlint = './lint'\ntypecheck = ''"),
        ("Cargo.toml", ""),
        ("web/package.json", r#"{"scripts": {"build": "vite build"}}"#),
    ]);
    assert_eq!(
        gates(&project, "web", &["--test", "./from-flag", "--lint", ""]),
        json!({"test": "./from-flag", "build": "cargo build", "dropped": ["typecheck", "lint"]}),
    );
}

#[test]
fn test_files_are_not_searched_for_when_the_file_gives_the_command() {
    let files = [
        ("auto-loop.toml", "test = './check'"),
        ("deep/test_a.py", A_PYTEST_TEST),
        ("ruff.toml", ""),
    ];
    detects(&files, json!({"test": "./check"}));
}

#[test]
fn a_mistake_in_the_file_is_refused_with_its_line() {
    project(&[("api/auto-loop.toml", "test = 'true'\nmax_iteration = 3\n")])
        .run_in("api", ["--dry-run", "--agent", "none", "Add subtraction"])
        .exits(1)
        .stderr_has("api/auto-loop.toml, line 2: unknown key `max_iteration`")
        .stderr_has("`max_iterations`");
}

#[test]
fn detected_commands_find_the_tests() {
    let imports = "import calc\ndef test_add():\n    assert calc\n";
    let unittest = format!("import unittest, calc\n{A_UNITTEST_TEST}");
    let vitest = "import { test } from 'vitest';\ntest('adds', () => {});\n";
    for files in [
        [("src/calc/__init__.py", ""), ("tests/test_calc.py", imports)],
        [("calc.py", ""), ("tests/test_calc.py", &unittest)],
        [("package.json", r#"{"devDependencies": {"vitest": "4"}}"#), ("a.test.mjs", vitest)],
    ] {
        let project = project(&files);
        project.link_node_modules();
        project.run(["check"]).exits(0).stdout_has("1 passed");
    }
}

#[track_caller]
fn tests_with(files: &[(&str, &str)], expected: &str) {
    assert_eq!(gates(&project(files), "", &[])["test"], expected, "{files:?}");
}

#[test]
fn the_projects_own_target_or_script_comes_before_a_guess() {
    let (cargo, go) = (("Cargo.toml", "[package]"), ("go.mod", "module calc"));
    let (python, venv) = (("tests/test_a.py", A_UNITTEST_TEST), (".venv/bin/python", ""));
    let runner = ("runtests.py", "#!/usr/bin/env python\nimport django\n");
    tests_with(&[cargo, ("Makefile", "test:\n\tcargo test --all-features\n")], "make test");
    tests_with(
        &[go, ("Makefile", "GO ?= go\ntest: unit\nunit:\n\t@$(GO) test -tags x ./...\n")],
        "make test",
    );
    tests_with(&[go, ("scripts/test.sh", "set -e\ngo test -tags x ./...\n")], "sh scripts/test.sh");
    tests_with(&[python, runner], "python3 runtests.py");
    let target = ("Makefile", "test:\n\t./runtests.py\n");
    tests_with(&[python, runner, target], "make test");
    tests_with(&[python, runner, target, venv], r#"PATH="$PWD/.venv/bin:$PATH" make test"#);
    tests_with(&[python, ("uv.lock", ""), ("Makefile", "test:\n\tpytest\n")], "uv run make test");
    tests_with(
        &[("package.json", "{}"), ("Makefile", "test:\n\t./node_modules/.bin/mocha\n")],
        "make test",
    );
    tests_with(&[("run_tests.sh", "#!/bin/bash\ncc a.c && ./a.out\n")], "bash run_tests.sh");

    for unfit in [
        "test:\n\t./smoke\n",
        "test:\n\tdocker run app cargo test\n",
        "test: tools\n\tcargo test\ntools:\n\tcargo install x\n",
        "test:\n\tno-such-linter\n\tcargo test\n",
        "test:\n\tcargo +nightly udeps\n\tcargo test\n",
        "test: tidy\n\tcargo test\nTIDY = cargo fmt\ntidy:\n\t$(TIDY)\n",
        "test:\n\tcargo fmt\n\tcargo test\n",
    ] {
        tests_with(&[cargo, ("Makefile", unfit)], "cargo test");
    }
    tests_with(&[cargo, go, ("Makefile", "test:\n\tcargo test\n\tgo test ./...\n")], "make test");
}

#[test]
fn a_target_is_read_through_its_variables_and_included_files() {
    let (cargo, python) = (("Cargo.toml", "[package]"), ("tests/test_a.py", A_PYTEST_TEST));
    for (project, makefile, expected) in [
        (
            python,
            "PY ?= python3\nRUN = $(PY) -m pytest\ntest:\n\tA=1 $(RUN) $(ARGS)\n",
            "make test",
        ),
        (
            python,
            "ifdef CI\n  Q := @\nendif\nALL = unit\ntest: $(ALL)\nunit:\n\t$(Q)pytest\n",
            "make test",
        ),
        (python, "DIR = mk\ninclude $(DIR)/test.mk\n", "make test"),
        (python, "-include $(wildcard mk/*.mk)\n", "make test"),
        (python, "test:\n\t$(MAKE) -C mk all\n", "make test"),
        (python, "tests:\n\tpytest -m fast\n", PYTEST),
        (python, "check:\n\tpytest -m fast\n", "make check"),
        (python, "check:\n\truff check src tests\n", PYTEST),
        (
            cargo,
            "test: fmt\n\t$(CARGO) test\nfmt:\n\techo install; cargo fmt --check\n",
            "make test",
        ),
        (cargo, "test:\n\tcargo xtask gen && cargo +stable test\n", "make test"),
        (("a.c", ""), "check: calc\n\t./calc 1 2 | grep -w 3\n", "make check"),
    ] {
        let included = ("mk/test.mk", "test:\n\tpytest -m fast\n");
        let below = ("mk/Makefile", "all:\n\tpytest\n\t$(MAKE) -C ../mk all\n");
        tests_with(&[project, included, below, ("Makefile", makefile)], expected);
    }
    let just = ("justfile", "py := 'python3'\ntest *args:\n  {{py}} -m pytest {{args}}\n");
    let project = project(&[python, just]);
    project.write_script(project.bin().join("just"), "");
    assert_eq!(gates(&project, "", &[])["test"], "just test");
}

#[test]
fn a_runner_script_may_define_functions_and_branch() {
    for script in [
        "run() {\n  echo \"$@\"\n  \"$@\"\n}\nrun pytest -m fast\n",
        "function main {\n  \"${PYTHON:-python3}\" -m pytest\n}\nmain\n",
        ". \"$(dirname \"$0\")/lib.sh\"\nannounce tests\npytest\n",
        "case $1 in\nunit) pytest unit ;;\n*) pytest ;;\nesac\n",
        "command -v no-such-tool && no-such-tool\npytest\n",
    ] {
        let files = [("pytest.ini", ""), (".venv/bin/python", ""), ("scripts/test.sh", script)];
        tests_with(&files, r#"PATH="$PWD/.venv/bin:$PATH" sh scripts/test.sh"#);
    }
}

#[test]
fn tox_s_command_runs_in_the_projects_own_environment() {
    for (settings, expected) in [
        (
            "commands =\n  coverage erase\n  coverage run -m django test --settings=tests.settings {posargs}",
            "python3 -m django test --settings=tests.settings",
        ),
        (
            "setenv =\n  MODE = test\n  py38: OLD = 1\n  HOME = {envtmpdir}\n\
             commands = pytest -n auto --cov tests -m 'not slow' --basetemp={envtmpdir} {posargs:tests}",
            "MODE=test python3 -m pytest -m 'not slow' tests",
        ),
        (
            "commands =\n  lint: flake8\n  {envpython} tests/test_a.py -v",
            "python3 tests/test_a.py -v",
        ),
        (
            "commands =\n  python tests/generate_tests.py\n  flake8\n  pytest\n  python report.py",
            "python3 tests/generate_tests.py && python3 -m pytest",
        ),
        (
            "commands_pre = python -m report\ncommands =\n  pytest tests\n  !lint: python -m unittest",
            "(code=0; python3 -m report || code=$?; python3 -m pytest tests || code=$?; \
             python3 -m unittest || code=$?; exit $code)",
        ),
        ("commands = python tests/generate_tests.py", PYTEST),
        (
            "setenv =\n  {[base]setenv}\n  URL = {env:URL:a b}\ncommands = {[base]run} {posargs}\n\
             [base]\nrun = pytest\nsetenv = DATA = {toxinidir}{/}data",
            r#"DATA="$PWD"/data URL=${URL-'a b'} python3 -m pytest"#,
        ),
        ("setenv = MODE = test\ncommands = stestr run", "MODE=test python3 -m pytest"),
        ("commands = pip install pytest", PYTEST),
        ("changedir = tests\ncommands = python -m unittest", PYTEST),
    ] {
        let tox =
            format!("[tox]\nenvlist = py\n[testenv]\n{settings}\n[testenv:docs]\ncommands = x\n");
        let scripts = [("tests/generate_tests.py", ""), ("report.py", "")];
        tests_with(
            &[("tox.ini", &tox), ("tests/test_a.py", A_PYTEST_TEST), scripts[0], scripts[1]],
            expected,
        );
    }
    let table = "[tool.tox.env_run_base]\ncommands = [['python', '-m', 'unittest', { replace = 'posargs', default = ['a'] }]]";
    tests_with(&[("pyproject.toml", table)], "python3 -m unittest a");

    let project = project(&[("tox.ini", "[testenv]\ncommands = pytest"), (".tox/py/log", "")]);
    project.write_script(project.bin().join("tox"), "");
    assert_eq!(gates(&project, "", &[])["test"], "tox -e py");
}

#[test]
fn every_command_of_tox_s_runs_with_its_variables() {
    let tox = "[testenv]\nsetenv =\n  DB = {envtmpdir}/db\n  JSON = {\"a\": \"$b\"}\n\
               commands =\n  python gen.py\n  pytest test_a.py\n  pytest test_b.py";
    let reads = "import os, made\ndef test_b():\n    open(os.environ['DB'], 'x')\n    \
                 assert os.environ['JSON'] == '{\"a\": \"$b\"}'\n";
    let fails = "def test_a():\n    assert 0\n";
    project(&[
        ("tox.ini", tox),
        ("gen.py", "open('made.py', 'w')"),
        ("test_a.py", fails),
        ("test_b.py", reads),
    ])
    .run(["check"])
    .stdout_has("1 failed")
    .stdout_has("1 passed");
}

#[test]
fn each_ruby_suite_is_run_by_its_own_runner() {
    let (rspec, minitest) = (
        "RSpec.describe('a') { it('b') {} }",
        "require 'minitest/autorun'\ndescribe('c') { it('d') {} }",
    );
    let recipe = ".PHONY: test\ntest:\n\truby -w test/a_test.rb\n";
    for files in [
        &[(".rspec", ""), ("spec/a_spec.rb", rspec), ("test/a_test.rb", minitest)][..],
        &[(".rspec", ""), ("test/a_test.rb", minitest), ("test/b_test.rb", minitest)],
        &[("calc.gemspec", ""), ("spec/a_spec.rb", minitest), ("test/a_test.rb", minitest)],
        &[("spec/a_spec.rb", minitest), ("spec/b_spec.rb", minitest)],
        &[
            ("Makefile", recipe),
            ("Gemfile", ""),
            ("test/a_test.rb", &format!("{minitest}\n{minitest}")),
        ],
    ] {
        project(files).use_ruby().run(["check"]).exits(0).stdout_has("2 passed");
    }
}

#[test]
fn ruby() {
    let test = ("test/calc_test.rb", "");
    for task in [
        "Rake::TestTask.new do |t|",
        "Rake::TestTask.new { |t| t }",
        "Rake::TestTask.new(:test)",
        "task test: :compile",
    ] {
        tests_with(&[("Rakefile", task), test], "rake test");
    }
    tests_with(
        &[("Gemfile", ""), ("Rakefile", "Minitest::TestTask.create"), test],
        "bundle exec rake test",
    );
    tests_with(
        &[("Gemfile", "gem 'minitest'"), ("Rakefile", "task :spec do\nend"), ("spec/a.rb", "")],
        "bundle exec rake spec",
    );
    tests_with(&[("Gemfile", ""), ("spec/a_spec.rb", "")], "bundle exec rspec");
    tests_with(&[("Gemfile", ""), ("bin/rails", ""), test], "bin/rails test");
    detects(&[("Gemfile", "gem 'jekyll'"), ("Rakefile", "task :serve")], json!({}));

    let mut project = project(&[("calc.gemspec", "")]);
    project.use_ruby().write(test.0, "require 'minitest/autorun'\ndescribe('a') { it('b') {} }");
    project.write("test/test_b.rb", "describe('c') { it('d') {} }");
    project.run(["check"]).exits(0).stdout_has("2 passed");
}

#[test]
fn cmake() {
    let lists =
        ("CMakeLists.txt", "project(a C)\noption(A_BUILD_TESTS \"Tests\" OFF)\ninclude(CTest)\n");
    let in_folder = |folder: &str| {
        format!(
            "cmake -S . -B {folder} -DA_BUILD_TESTS=ON && cmake --build {folder} && ctest --test-dir {folder} --output-on-failure"
        )
    };
    tests_with(&[lists, ("Makefile", "test:\n\t./demo\n")], &in_folder("build"));
    tests_with(&[lists, ("out/CMakeCache.txt", "")], &in_folder("out"));
    tests_with(&[lists, ("build/release.sh", "")], &in_folder("build-tests"));
    tests_with(
        &[lists, ("Makefile", "test:\n\tcmake --build b && ctest --test-dir b\n")],
        "make test",
    );
    let preset = json!([{"name": "dev", "configurePreset": "base"}]);
    let presets = json!({"buildPresets": preset, "testPresets": preset}).to_string();
    tests_with(
        &[lists, ("CMakePresets.json", &presets)],
        "cmake --preset base && cmake --build --preset dev && ctest --preset dev",
    );
    let cache = "//No help\nSIZE:UNINITIALIZED=a b\nA_BUILD_TESTS:BOOL=OFF\nFAST:BOOL=ON\nSAFE:BOOL=ON\n\
                 CMAKE_BUILD_TYPE:STRING=Debug\nCMAKE_C_FLAGS:STRING=\nCMAKE_AR:FILEPATH=/bin/ar\n";
    let options = format!(
        "{}option(FAST \"Is fast\")\noption(SAFE \"Is safe\" ON)\noption(BUILD_FUZZ_TESTS a OFF)",
        lists.1
    );
    tests_with(
        &[(lists.0, &options), ("build/CMakeCache.txt", cache)],
        &in_folder("build").replace("=ON", "=ON -DCMAKE_BUILD_TYPE=Debug -DFAST=ON -DSIZE='a b'"),
    );
    let project = project(&[lists, ("src/CMakeLists.txt", "add_library(a a.c)")]);
    assert_eq!(gates(&project, "src", &[]), json!({"test": in_folder("build")}));
}

#[test]
fn a_cmake_option_for_tests_may_have_only_the_projects_name() {
    let lists =
        "project(calc C)\noption(CALC_TESTS a OFF)\noption(FUZZ_TESTS a OFF)\nenable_testing()";
    let gates = gates(&project(&[("CMakeLists.txt", lists)]), "", &[]);
    assert!(gates["test"].as_str().unwrap().contains("build -DCALC_TESTS=ON &&"), "{gates}");
}

#[test]
fn every_command_of_the_file_is_shown_whole() {
    let long = |end: &str| format!("echo {} #\n{end}", "x".repeat(400));
    let settings =
        ["test", "notify", "agent_cmd"].map(|key| format!("{key} = {}", json!(long(key))));
    let project = project(&[("auto-loop.toml", &settings.join("\n"))]);
    let request = format!("- [ ] Works (check: `echo {} check`)", "x".repeat(400));
    let shown = project.run(["--dry-run", &request]).exits(0);
    shown
        .stdout_has("⏎ test")
        .stdout_has("⏎ notify")
        .stdout_has("⏎ agent_cmd")
        .stdout_has("x check");
}
