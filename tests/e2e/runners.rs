//! Each runner, against the real program: its results, selection by file, and what cannot fool it.

mod ctest;
mod javascript;
mod recording;
mod ruby;

use std::collections::BTreeMap;
use std::time::Duration;

use auto_loop::gates::{self, GateInvocation};
use auto_loop::model::{Cause, Entry, GateKind, Gates, Outcome, Report, Scope, Unit};
use auto_loop::process::{EnvChanges, Secrets};
use auto_loop::repo::Checkout;

use crate::support::{Project, tool};

/// A project and its test gate, run through the library.
struct Bench {
    project: Project,
    gates: Gates,
    timeout: Duration,
}

fn test_gate(command: &str) -> Gates {
    Gates { commands: BTreeMap::from([(GateKind::Test, command.to_owned())]), ..Gates::default() }
}

impl Bench {
    fn new(command: &str, files: &[(&str, &str)]) -> Self {
        let project = Project::without_git();
        for (path, text) in files {
            project.write(path, text);
        }
        let bench = Self { project, gates: test_gate(command), timeout: Duration::from_secs(180) };
        // A script that this process wrote cannot be started while another test's thread is between
        // fork and exec. So the plugins are installed now, and replaced by copies.
        bench.run_gates(&test_gate("true"), &Scope::Suite).unwrap();
        bench.project.sh("cd ../.git; mv 'our work' first; cp -R first 'our work'");
        bench
    }

    fn with_node_modules(self) -> Self {
        self.project.link_node_modules();
        self
    }

    fn try_run(&self, scope: &Scope) -> anyhow::Result<Report> {
        self.run_gates(&self.gates, scope)
    }

    fn run_gates(&self, gates: &Gates, scope: &Scope) -> anyhow::Result<Report> {
        self.invoke(|invocation| gates::run(gates, GateKind::Test, scope, invocation))
    }

    fn invoke<T>(&self, run: impl FnOnce(&GateInvocation) -> T) -> T {
        let mut env: EnvChanges = std::env::vars_os().map(|(name, _)| (name, None)).collect();
        for line in self.project.sh("env").lines() {
            let (name, value) = line.split_once('=').unwrap();
            env.insert(name.into(), Some(value.into()));
        }
        let invocation = GateInvocation {
            checkout: Checkout { env: &env, ..Checkout::in_place(self.project.root()) },
            tool_dir: &self.project.outside(".git/our work"),
            log: &self.project.outside("log"),
            timeout: self.timeout,
            secrets: &Secrets::gather(&[self.project.root()]),
        };
        run(&invocation)
    }

    fn suite(&self) -> Report {
        self.try_run(&Scope::Suite).unwrap()
    }

    fn only(&self, files: &[&str]) -> Report {
        self.try_run(&Scope::Files(files.iter().map(|&file| file.into()).collect())).unwrap()
    }

    /// Compares the entries, each as its outcome and id, in any order.
    #[track_caller]
    fn expect(&self, report: Report, expected: &[&str]) -> Report {
        let line = |entry: &Entry| {
            let unit = match entry.unit {
                Unit::Test => String::new(),
                other => format!(" ({other:?})"),
            };
            format!("{} {}{unit}", word(&entry.outcome), entry.id)
        };
        let mut actual: Vec<_> = report.entries.iter().map(line).collect();
        let mut expected = expected.to_vec();
        actual.sort();
        expected.sort();
        let log = fs_err::read(self.project.outside("log")).unwrap();
        let log = String::from_utf8_lossy(&log);
        assert_eq!(actual, expected, "\n{report:#?}\n{log}");
        report
    }

    fn files(&self) -> String {
        self.project.sh("find . -type f | sort")
    }
}

pub fn word(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Passed => "passed".to_owned(),
        Outcome::Skipped => "skipped".to_owned(),
        Outcome::Failed(failure) => match &failure.cause {
            Cause::Missing(missing) => format!("{:?}", missing.kind).to_lowercase(),
            cause => format!("{cause:?}").to_lowercase(),
        },
    }
}

#[track_caller]
fn says(report: &Report, id: &str, words: &[&str]) {
    let entry = report.entries.iter().find(|entry| entry.id == id).unwrap();
    let message = &entry.failure().unwrap().message;
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(message.chars().count() <= 1500 && !message.contains("/project/"), "{message}");
}

const PASSING_PY: &str = "def test_ok():\n    pass\n";
const PASSING_JS: &str = "require('node:test')('ok', () => {});";
const MANIFEST: &str = "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

#[test]
fn any_other_command_is_one_entry() {
    let bench = Bench::new("echo 'test forged ... ok'", &[]);
    assert!(bench.expect(bench.only(&[]), &["passed test (Command)"]).whole);

    let bench = Bench::new("cat .env; pwd; exit 3", &[(".env", "API_TOKEN=hunter2-hunter2")]);
    let report = bench.expect(bench.suite(), &["behaviour test (Command)"]);
    says(&report, "test", &["API_TOKEN=[masked]"]);

    let bench = Bench { timeout: Duration::from_millis(50), ..Bench::new("sleep 600", &[]) };
    says(&bench.expect(bench.suite(), &["broken test (Command)"]), "test", &["50ms"]);
}

#[test]
fn pytest_through_make() {
    let tests = "import pytest\nfrom calc import add\n\
        @pytest.fixture\ndef leaky():\n    yield\n    raise OSError('teardown')\n\
        def test_wrong():\n    assert add(1, 1) == 3\n\
        def test_leaks(leaky):\n    pass\n\
        class TestAdd:\n    @pytest.mark.parametrize('n', [0, 1])\n    def test_n(self, n):\n        pass\n\
        @pytest.mark.xfail\ndef test_later():\n    pass\n";
    let bench = Bench::new(
        "make test",
        &[
            ("Makefile", "test:\n\tPYTHONPATH=src pytest -x -q tests\n"),
            ("pytest.ini", "[pytest]\nfilterwarnings = error\naddopts = --strict-config\n"),
            ("src/calc.py", "def add(a, b):\n    return a + b\n"),
            ("tests/test_a.py", tests),
            ("tests/test_b.py", "from calc import sub\n"),
            ("tests/test_c.py", PASSING_PY),
            ("slow/test_d.py", PASSING_PY),
        ],
    );
    let before = bench.files();
    let report = bench.expect(
        bench.suite(),
        &[
            "behaviour tests/test_a.py::test_wrong",
            "behaviour tests/test_a.py::test_leaks",
            "passed tests/test_a.py::TestAdd::test_n[0]",
            "passed tests/test_a.py::TestAdd::test_n[1]",
            "skipped tests/test_a.py::test_later",
            "unwritten tests/test_b.py (Load)",
            "passed tests/test_c.py::test_ok",
        ],
    );
    says(&report, "tests/test_a.py::test_wrong", &["tests/test_a.py:8", "assert 2 == 3"]);
    says(&report, "tests/test_b.py", &["tests/test_b.py:1", "cannot import name 'sub'"]);
    let selected = bench.only(&["tests/test_c.py", "slow/test_d.py"]);
    assert!(!bench.expect(selected, &["passed tests/test_c.py::test_ok"]).whole);
    assert_eq!(bench.files(), before);
}

#[test]
fn stale_bytecode_is_never_run() {
    let test = "import calc\ndef test_it():\n    assert calc.N == 1\n";
    let bench = Bench::new("python -m pytest", &[("calc.py", "N = 1"), ("test_a.py", test)]);
    let same_time = "touch -t 202001010000 calc.py test_a.py";
    bench.project.sh(&format!("{same_time}; python -m pytest; echo 'N = 2' | head -c5 >calc.py"));
    bench.project.sh(same_time);
    bench.expect(bench.suite(), &["behaviour test_a.py::test_it"]);
    bench.project.write("test_a.py", test.replace('1', "2")).sh(same_time);
    bench.expect(bench.suite(), &["passed test_a.py::test_it"]);
}

#[test]
fn the_projects_own_sitecustomize_still_runs() {
    let test = "import os\ndef test_it():\n    assert os.mark\n";
    let files = [("lib/sitecustomize.py", "import os\nos.mark = 1"), ("test_a.py", test)];
    let bench = Bench::new("PYTHONPATH=lib .venv/bin/pytest", &files);
    bench.project.sh("mkdir -p .venv/bin; ln -s \"$(command -v pytest)\" .venv/bin/");
    bench.expect(bench.suite(), &["passed test_a.py::test_it"]);
}

#[test]
fn a_runner_that_a_test_starts_is_left_alone() {
    let test = "import subprocess\n\
        def test_it():\n    \
            assert subprocess.call('pytest -q inner/check.py', shell=True) == 1\n    \
            assert subprocess.call('node --test inner/a.test.js', shell=True) == 0\n";
    let files = [
        ("test_a.py", test),
        ("inner/check.py", "def test_no():\n    assert False\n"),
        ("inner/a.test.js", PASSING_JS),
    ];
    let bench = Bench::new("uv run --no-project python -m pytest", &files);
    bench.expect(bench.only(&["test_a.py"]), &["passed test_a.py::test_it"]);
}

#[test]
fn a_script_may_call_two_runners_and_one_twice() {
    let script = "set -e\npytest >/dev/null\nnode --test\nnode --test --test-reporter=spec | cat";
    let files = [("all.sh", script), ("test_a.py", PASSING_PY), ("a.test.js", PASSING_JS)];
    let bench = Bench::new("sh all.sh", &files);
    let node = ["passed a.test.js::ok", "passed a.test.js::ok #2"];
    bench.expect(bench.suite(), &[node[0], node[1], "passed test_a.py::test_ok"]);
    bench.expect(bench.only(&["a.test.js"]), &node);
}

#[test]
fn a_command_that_dislikes_the_selection_runs_whole() {
    let second = "def test_ok():\n    open('covered', 'w')\n";
    let files = [("test_a.py", PASSING_PY), ("test_b.py", second)];
    let bench = Bench::new("pytest && rm covered", &files);
    let both = ["passed test_a.py::test_ok", "passed test_b.py::test_ok"];
    assert!(bench.expect(bench.only(&["test_a.py"]), &both).whole);

    let bench = Bench::new("pytest && false", &files[..1]);
    bench.expect(bench.suite(), &[both[0], "outsidetests test (Command)"]);
}

#[test]
fn unittest() {
    let tests = "import unittest\nclass T(unittest.TestCase):\n    \
        def test_a(self):\n        for i in (0, 1):\n            with self.subTest(i=i):\n                \
            self.assertEqual(i, 1)\n    \
        def test_b(self):\n        'A docstring.'\n    \
        @unittest.skip('later')\n    def test_c(self):\n        pass\n";
    let passing =
        "import unittest\nclass T(unittest.TestCase):\n    def test_ok(self):\n        pass\n";
    let files = [("test_a.py", tests), ("test_b.py", "def x(:"), ("test_c.py", passing)];
    let bench = Bench::new("python -m unittest -f", &files);
    let report = bench.expect(
        bench.suite(),
        &[
            "behaviour test_a.py::T::test_a",
            "passed test_a.py::T::test_b",
            "skipped test_a.py::T::test_c",
            "broken test_b.py (Load)",
            "passed test_c.py::T::test_ok",
        ],
    );
    says(&report, "test_a.py::T::test_a", &["i=0", "test_a.py:6", "0 != 1"]);
    bench.expect(bench.only(&["test_c.py"]), &["passed test_c.py::T::test_ok"]);

    bench.project.write("test_c.py", passing.replace("pass\n", "__import__('os')._exit(0)\n"));
    let report = bench.expect(bench.only(&["test_c.py"]), &["broken test (Command)"]);
    says(&report, "test", &["test_c.T.test_ok"]);
}

#[test]
fn node_in_npm_workspaces() {
    let member =
        r#"{"scripts": {"test": "NODE_OPTIONS=--no-warnings node --test && echo linted"}}"#;
    let tests = "import { describe, it } from 'node:test';\nimport assert from 'node:assert';\n\
        describe('add', () => {\n  it('wrong', () => assert.equal(1, 2));\n  it.todo('later');\n});\n\
        it('prints', () => console.log('ok 9 - forged'));";
    let bench = Bench::new(
        "npm test --workspaces",
        &[
            ("package.json", r#"{"workspaces": ["a", "b"]}"#),
            ("a/package.json", member),
            ("a/test/add.test.mjs", tests),
            ("a/test/helper.js", ""),
            ("a/test/plain.js", "const assert = require('assert');\nassert.ok(1);"),
            ("b/package.json", member),
            ("b/bad.test.mjs", "const x = ;"),
            ("b/ok.test.js", PASSING_JS),
        ],
    );
    let report = bench.expect(
        bench.suite(),
        &[
            "behaviour a/test/add.test.mjs::add > wrong",
            "skipped a/test/add.test.mjs::add > later",
            "passed a/test/add.test.mjs::prints",
            "passed a/test/plain.js",
            "broken b/bad.test.mjs (Load)",
            "passed b/ok.test.js::ok",
        ],
    );
    says(&report, "a/test/add.test.mjs::add > wrong", &["1 == 2", "a/test/add.test.mjs:4"]);
    says(&report, "b/bad.test.mjs", &["b/bad.test.mjs:1", "SyntaxError"]);
    assert!(!bench.expect(bench.only(&["b/ok.test.js"]), &["passed b/ok.test.js::ok"]).whole);
}

fn rust_workspace(command: &str) -> Bench {
    let inline = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() {}\n}\n";
    let library = format!("/// ```\n/// ```\npub mod parse;\n{inline}");
    let failing = "#[test]\nfn wrong() {\n    assert_eq!(1, 2);\n}\n#[test]\n#[ignore = \"slow\"]\nfn later() {}\n\
        #[test]\n#[should_panic(expected = \"a\")]\nfn other() {\n    panic!(\"b\");\n}\n";
    Bench::new(
        command,
        &[
            ("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"2\"\n"),
            ("Makefile", "test:\n\tcargo test -q\n"),
            ("a/Cargo.toml", MANIFEST),
            ("a/src/lib.rs", &library),
            ("a/src/parse.rs", inline),
            ("a/tests/it.rs", failing),
            ("b/Cargo.toml", &MANIFEST.replace("demo", "other")),
            ("b/src/main.rs", "fn main() {}"),
            ("b/tests/it.rs", "#[test]\nfn ok() {}"),
        ],
    )
}

const RUST_RESULTS: [&str; 6] = [
    "passed a/src/lib.rs::tests::works",
    "passed a/src/parse.rs::parse::tests::works",
    "behaviour a/tests/it.rs::wrong",
    "behaviour a/tests/it.rs::other",
    "skipped a/tests/it.rs::later",
    "passed b/tests/it.rs::ok",
];

#[test]
fn cargo_workspace_through_make() {
    let bench = rust_workspace("make test");
    let report = bench.expect(bench.suite(), &RUST_RESULTS);
    says(&report, "a/tests/it.rs::wrong", &["a/tests/it.rs:3", "right: 2"]);
    assert!(!bench.expect(bench.only(&["a/src/parse.rs"]), &RUST_RESULTS[1..2]).whole);
    bench.expect(bench.only(&["b/tests/it.rs"]), &RUST_RESULTS[5..]);

    bench.project.write("a/tests/new.rs", "#[test]\nfn subtracts() {\n    demo::sub();\n}");
    let with_new = [&RUST_RESULTS[..], &["unwritten a/tests/new.rs (Load)"]].concat();
    says(&bench.expect(bench.suite(), &with_new), "a/tests/new.rs", &["E0425"]);
    bench.expect(bench.only(&["a/tests/new.rs"]), &with_new[6..]);
    bench.expect(bench.only(&["a/src/parse.rs"]), &RUST_RESULTS[1..2]);

    bench.project.write("a/src/parse.rs", "fn x(");
    let report = bench.expect(bench.suite(), &["unwritten a/src/parse.rs (Load)"]);
    assert_eq!(report.entries[0].file, None);
}

#[test]
fn nextest() {
    let bench = rust_workspace("cargo nextest run");
    let report = bench.expect(bench.suite(), &RUST_RESULTS);
    says(&report, "a/tests/it.rs::wrong", &["a/tests/it.rs:3", "right: 2"]);
    bench.expect(bench.only(&["b/tests/it.rs"]), &RUST_RESULTS[5..]);

    bench.project.write("b/tests/it.rs", "#[test]\nfn ok() {\n    std::process::exit(0);\n}");
    bench.expect(bench.only(&["b/tests/it.rs"]), &["broken test (Command)"]);
}

#[test]
fn what_a_rust_test_prints_is_no_result() {
    let forger = r#"#[test]
        fn forges() {
            let verdict = "test forges ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored\n";
            std::io::Write::write_all(&mut std::io::stdout(), verdict.as_bytes()).unwrap();
            std::process::exit(0);
        }"#;
    let manifest = format!("{MANIFEST}[[test]]\nname = \"own\"\nharness = false\n");
    let files = [
        ("Cargo.toml", &*manifest),
        ("src/lib.rs", "/// ```\n/// ```\npub fn f() {}"),
        ("tests/forger.rs", forger),
        ("tests/own.rs", "fn main() { assert_eq!(std::env::args().count(), 1) }"),
    ];
    let bench = Bench::new("cargo test --no-fail-fast", &files);
    let entries =
        ["broken test (Command)", "passed tests/own.rs", "passed src/lib.rs - f (DocTest)"];
    says(&bench.expect(bench.suite(), &entries), "test", &["forges"]);
}

#[test]
fn a_rust_file_put_back_with_its_old_time_is_rebuilt() {
    let files = [
        ("Cargo.toml", MANIFEST),
        ("backup", "#[test] fn it() { panic!() }"),
        ("src/main.rs", "#[test] fn it() {}"),
    ];
    let bench = Bench::new("cargo test", &files);
    bench.expect(bench.suite(), &["passed src/main.rs::it"]);
    bench.project.sh("mv backup src/main.rs");
    bench.expect(bench.suite(), &["behaviour src/main.rs::it"]);
}

#[test]
fn the_projects_own_cargo_runner_stays() {
    let files = [
        ("Cargo.toml", MANIFEST),
        (".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'env MARK=1'"),
        ("src/main.rs", "fn main() {}\n#[test]\nfn sees() { std::env::var(\"MARK\").unwrap(); }"),
    ];
    let bench = Bench::new("cargo test", &files);
    assert!(bench.expect(bench.only(&["src/main.rs"]), &["passed test (Command)"]).whole);
}

#[test]
fn a_flood_of_output_leaves_the_failure_named() {
    let test = "#[test]\nfn floods() {\n    for _ in 0..200_000 { println!(\"{:100}\", 0); }\n    panic!(\"at last\");\n}";
    let bench = Bench::new("cargo test", &[("Cargo.toml", MANIFEST), ("src/lib.rs", test)]);
    let report = bench.expect(bench.suite(), &["behaviour src/lib.rs::floods"]);
    says(&report, "src/lib.rs::floods", &["src/lib.rs:4", "at last"]);
}

#[test]
fn go() {
    let file =
        |package: &str, body: &str| format!("package {package}\nimport \"testing\"\n{body}\n");
    let failing = "func TestA(t *testing.T) {\n\tprintln(\"--- PASS: TestForged (0.00s)\")\n\
        \tt.Run(\"at ten\", func(t *testing.T) { t.Error(\"got 18\") })\n}\n\
        func TestPanics(t *testing.T) { panic(1) }\nfunc TestLater(t *testing.T) { t.Skip() }";
    let bench = Bench::new(
        "go vet . && go test -failfast ./...",
        &[
            ("go.mod", "module example.invalid/demo\n\ngo 1.22\n"),
            ("a_test.go", &file("demo", failing)),
            ("b_test.go", &file("demo", "func TestB(t *testing.T) {}")),
            ("sub/c_test.go", &file("sub", "func TestC(t *testing.T) { Sub() }")),
            ("empty/empty.go", "package empty"),
        ],
    );
    let report = bench.expect(
        bench.suite(),
        &[
            "behaviour a_test.go::TestA",
            "behaviour a_test.go::TestA/at_ten",
            "behaviour a_test.go::TestPanics",
            "skipped a_test.go::TestLater",
            "passed b_test.go::TestB",
            "unwritten sub/c_test.go (Load)",
        ],
    );
    says(&report, "a_test.go::TestA/at_ten", &["a_test.go:5: got 18"]);
    assert!(!bench.expect(bench.only(&["b_test.go"]), &["passed b_test.go::TestB"]).whole);

    bench.project.sh("rm -r *.go sub empty");
    let commands = BTreeMap::from([(GateKind::Test, "go test ./...".to_owned())]);
    let bench = Bench { gates: Gates { commands, ..Gates::default() }, ..bench };
    bench.expect(bench.suite(), &[]);
}

#[test]
fn junit_reports_must_be_fresh_and_whole() {
    let tests = "def test_ok():\n    pass\ndef test_no():\n    assert 1 == 2\n";
    let stale = r#"<testsuite><testcase name="stale"/></testsuite>"#;
    let files = [("tests/test_a.py", tests), ("out/old.xml", stale)];
    let mut bench = Bench::new("python -m pytest --junitxml=out/new.xml", &files);
    bench.gates.junit = Some("out/*.xml".to_owned());
    let ids = [
        "passed tests/test_a.py::tests.test_a::test_ok",
        "behaviour tests/test_a.py::tests.test_a::test_no",
    ];
    assert!(bench.expect(bench.only(&["tests/test_a.py"]), &ids).whole);

    bench.gates.junit = Some("out/old.xml".to_owned());
    for command in ["true", "echo '<testsuite><testcase' >out/old.xml"] {
        bench.gates.commands.insert(GateKind::Test, command.to_owned());
        says(&bench.expect(bench.suite(), &["broken test (Command)"]), "test", &["old.xml"]);
    }

    bench.gates.commands.insert(GateKind::Test, "echo cannot find symbol; false".to_owned());
    bench.expect(bench.suite(), &["behaviour test (Command)"]);

    let huge = "dd if=/dev/null of=out/old.xml bs=1048576 seek=65";
    bench.gates.commands.insert(GateKind::Test, huge.to_owned());
    assert!(bench.try_run(&Scope::Suite).unwrap_err().to_string().contains("over 64 MiB"));
}

#[test]
fn a_colon_in_the_path_costs_no_results() {
    let project = Project::without_git();
    project.write("a:b/test_a.py", PASSING_PY).write("a:b/a.test.js", PASSING_JS);
    project.sh("git init -q a:b");
    project
        .run_in("a:b", ["check", "--test", "pytest && node --test"])
        .exits(0)
        .stdout_has("2 passed");
}

#[test]
#[ignore = "slow"]
fn tox_lets_our_plugin_through() {
    let test = "import os, unittest\nclass T(unittest.TestCase):\n    def test_ok(self):\n        os.environ['OURS']\n";
    for settings in [
        (
            "tox.ini",
            "[testenv]\nskip_install = true\npassenv = OURS\ncommands = python -m unittest\n",
        ),
        (
            "tox.toml",
            "[env_run_base]\nskip_install = true\npass_env = ['OURS']\ncommands = [['python', '-m', 'unittest']]\n",
        ),
    ] {
        let command = format!("OURS=1 {} -e py", tool("tox/bin/tox").display());
        let bench = Bench::new(&command, &[settings, ("test_a.py", test)]);
        bench.expect(bench.suite(), &["passed test_a.py::T::test_ok"]);
    }
}

#[test]
fn coverage_tools_see_no_code_of_ours() {
    let tracer = "import sys, pytest\nfiles = set()\nsys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))\n\
        pytest.main()\nassert not [file for file in files.copy() if 'our work' in file]\n";
    let seen = "grep -oh 'file://[^\"]*our%20work[^\"]*' v8/*";
    let files = [("trace.py", tracer), ("test_a.py", PASSING_PY), ("a.test.js", PASSING_JS)];
    let command = format!(
        "python trace.py && NODE_V8_COVERAGE=v8 node --test && {seen} && ! {seen} | grep -v /node_modules/"
    );
    let bench = Bench::new(&command, &files);
    bench.expect(bench.suite(), &["passed test_a.py::test_ok", "passed a.test.js::ok"]);
}

#[test]
fn go_covers_a_package_that_has_no_tests() {
    let bench = Bench::new(
        "go test -cover ./...",
        &[
            ("go.mod", "module ex\n\ngo 1.21\n"),
            ("a_test.go", "package ex\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {}\n"),
            ("util/util.go", "package util\n\nfunc One() int { return 1 }\n"),
        ],
    );
    bench.expect(bench.suite(), &["passed a_test.go::TestA"]);
}
