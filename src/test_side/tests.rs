use super::*;
use crate::repo::Sandbox;
use crate::repo::TreeItem;

type Files<'a> = &'a [(&'a str, &'a str)];

struct Project {
    sandbox: Sandbox,
    rules: TestSideRules,
}

fn checked_by(checks: &[&str]) -> Vec<Criterion> {
    checks
        .iter()
        .map(|&check| Criterion::open(1, String::new(), Measure::Check(check.into())))
        .collect()
}

impl Project {
    fn new(test: &str, checks: &[&str]) -> Self {
        let commands = [(GateKind::Test, test.into()), (GateKind::Lint, "./lint.sh".into())].into();
        let gates = Gates { commands, test_patterns: vec!["qa/".into()], ..Gates::default() };
        Self {
            sandbox: Sandbox::new(""),
            rules: TestSideRules::new(Path::new("/project"), &gates, &checked_by(checks)).unwrap(),
        }
    }

    fn tree(&self, files: Files) -> TreeId {
        let repo = &self.sandbox.work_tree.repo;
        let entry = |text: &str| repo.store_file(text, TreeItem::FILE).unwrap();
        let edits = files.iter().map(|&(path, text)| (path.into(), Some(entry(text)))).collect();
        repo.edited(&repo.tree_of(None).unwrap(), &edits).unwrap()
    }

    /// Returns the roles of what changes in `path`, in a project that also has `others`.
    fn roles(&self, others: Files, path: &str, old: &str, new: &str) -> Vec<FileRole> {
        let [from, to] = [old, new].map(|text| self.tree(&[others, &[(path, text)]].concat()));
        let changes = self.rules.changes(&self.sandbox.work_tree.repo, &from, &to).unwrap();
        changes.0.iter().map(|change| change.role).collect()
    }

    #[track_caller]
    fn assert_part(&self, others: Files, paths: &str, part: FileRole) {
        for path in paths.split_whitespace() {
            assert_eq!(self.roles(others, path, "assert(1);", "assert(2);"), [part], "{path}");
        }
    }

    fn new_tests_on_old_code(&self, old: Files, new: Files) -> Vec<String> {
        self.compose(new, old, new)
    }

    fn old_tests_on_new_code(&self, old: Files, new: Files) -> Vec<String> {
        self.compose(old, new, new)
    }

    /// Returns the composed tree, one line for each file.
    fn compose(&self, tests: Files, code: Files, newer: Files) -> Vec<String> {
        let repo = &self.sandbox.work_tree.repo;
        let [tests, code, newer, empty] = [tests, code, newer, &[]].map(|files| self.tree(files));
        let composed = self.rules.compose(repo, &tests, &code, &newer).unwrap();
        let line =
            |(path, delta)| crate::text::one_line(&format!("{path}: {}", texts(repo, delta)[1]));
        repo.deltas(&empty, &composed).unwrap().into_iter().map(line).collect()
    }
}

#[test]
fn conventions_tell_tests_from_code() {
    let project = Project::new("pytest", &[]);
    let tests = "tests/test_a.py a_test.py app/tests.py src/a.test.tsx test/a.js src/__tests__/a.ts
        a.spec.js test.js a_test.go tests/a.rs crates/a/tests/b.rs tests/a.sh test_a.sh a.bats t/a.t
        spec/a_spec.rb src/test/java/ATest.java tests/Unit/ATest.php test_a.c qa/a.py";
    project.assert_part(&[], tests, FileRole::Tests);
    let support = "tests/helpers.py tests/a.json tests/fixtures/package.json test/helpers/a.js
        pkg/testdata/a_test.go src/__snapshots__/a.js.snap src/snapshots/a.snap fixtures/a.csv
        tests/common/mod.rs src/test/resources/a.xml spec/fixtures/a.yml qa/a.txt sum.expected
        src/test-utils.ts src/testHelpers.js internal/testutil/eq.go config/jest-setup.js
        data/test-vectors.json data/testcases/a.csv src/parser.cases.yaml src/sum_test_data.json";
    project.assert_part(&[], support, FileRole::Support);
    let config = "conftest.py tests/conftest.py pytest.ini pytest.py jest.config.ts .mocharc.yml
        __mocks__/a.js .config/nextest.toml spec/spec_helper.rb phpunit.xml.dist";
    project.assert_part(&[], config, FileRole::RunnerConfig);
    let code = "latest.py contest.js src/attest.go spec/openapi.yaml specs/a.md src/spec/parser.ts
        app/fixtures/users.json src/main/java/test/ABTest.java src/testing/a.py auto-loop.toml
        docs/test-plan.md .github/workflows/test.yml tests/Cargo.toml build.rs a/testing.py
        src/utils.ts src/setup.ts packages/test-utils/src/a.ts data/cases.json latest-data.json
        docs/test-cases.md migrations/002_add_expected_date.sql src/golden-hour.vue";
    project.assert_part(&[], code, FileRole::Code);
    for path in ["speed_test.py", "testimonials.py", "src/ab-test.js", "lib/ab_test.rb"] {
        let new = "def testimonials(): expected = x.split()";
        assert_eq!(project.roles(&[], path, "x = 1", new), [FileRole::Code], "{path}");
    }
    project.assert_part(&[], "app/testimonials.py", FileRole::Code);
    assert_eq!(project.roles(&[], "testcalc.py", "", "def testAdd(): f()"), [FileRole::Tests]);
}

#[test]
fn scripts_that_judge_are_runner_config() {
    let others = [
        (
            "package.json",
            r#"{"scripts": {"test": "npm run build && node run.js", "build": "node make.js"}}"#,
        ),
        ("Makefile", "PY = python3\ntest: app\n\t@$(PY) all.py\napp:\n\t./gen.sh\n"),
    ];
    for (test, check, judges, code) in [
        ("./test.sh", "python check.py", "test.sh check.py", ""),
        (
            "python gen.py && CI=1 bash -e go.sh 2>&1",
            "cd a && sh verify.sh",
            "go.sh a/verify.sh",
            "gen.py",
        ),
        ("npm test", "grep x README.md", "run.js", "make.js README.md"),
        ("make test", "python app.py --help", "all.py", "gen.sh app.py"),
        ("./greet.sh | grep 'a|b'", "./validate.py a.json", "", "greet.sh validate.py"),
        ("python -m doctest calc.py", "test \"$(./calc.sh 1)\" = 1", "", "calc.py calc.sh"),
    ] {
        let project = Project::new(test, &[check]);
        project.assert_part(&others, judges, FileRole::RunnerConfig);
        project.assert_part(&others, code, FileRole::Code);
    }
}

#[test]
fn a_script_that_judges_may_be_named_by_its_full_path() {
    let mut project = Project::new("", &[]);
    let root = project.sandbox.work_tree.root().display().to_string();
    let commands = [(GateKind::Test, format!("cd {root}/a && sh go.sh"))].into();
    let gates = Gates { commands, ..Gates::default() };
    let checks = [&*format!("sh {root}/verify.sh"), "sh /elsewhere/check.sh"];
    project.rules = TestSideRules::new(Path::new(&root), &gates, &checked_by(&checks)).unwrap();

    project.assert_part(&[], "a/go.sh verify.sh", FileRole::RunnerConfig);
    project.assert_part(&[], "go.sh check.sh", FileRole::Code);
}

#[test]
fn only_keys_that_steer_the_runner_are_its_settings() {
    let project = Project::new("npm test && make test", &["npm run check"]);
    let package = r#"{"scripts": {"test": "npm run unit", "unit": "jest", "start": "a"}, "dependencies": {}}"#;
    let sequenced = r#"{"scripts": {"test": "run-s lint:*", "lint:js": "eslint"}}"#;
    let pyproject = "[project]\ndependencies = []\n[tool.pytest.ini_options]\n";
    let cargo = "[package]\nname = 'a'\n[dependencies]\n";
    let vite = "export default { plugins: [], test: { include: ['a'], coverage: {} } }";
    let pom = "<project xmlns='urn:pom'><properties><a>1</a></properties><plugin>\
               <artifactId>surefire</artifactId><configuration><x>2</x></configuration></plugin></project>";
    let tsconfig = "{ \"compilerOptions\": {\n  \"strict\": true,\n  \"module\": \"node16\" },\n\"exclude\": [\"dist\"] }";
    let makefile = "SRC = a.c\ntest: app\n\t./app --selftest\napp: $(SRC)\n\tcc $(SRC)\n";
    for (path, text, old, new, steers) in [
        ("package.json", package, "jest", "true", true),
        ("package.json", package, "start", "pretest", true),
        ("package.json", sequenced, "eslint", "true", true),
        ("package.json", package, "dependencies", "x\": {}, \"jest\": {\"bail\": 1}, \"y", true),
        ("package.json", package, "start", "check", false),
        ("package.json", package, "{}", "{\"a\": \"1\"}", false),
        ("pyproject.toml", pyproject, "options]\n", "options]\naddopts = '-k a'", true),
        ("pyproject.toml", pyproject, "options]\n", "options]\npythonpath = ['src']", false),
        ("pyproject.toml", pyproject, "[]", "['a']", false),
        ("Cargo.toml", cargo, "'a'", "'a'\nautotests = false", true),
        ("Cargo.toml", cargo, "[dependencies]", "[lib]\ntest = false", true),
        ("Cargo.toml", cargo, "[dependencies]", "[[test]]\nname = 'b'", false),
        ("vite.config.ts", vite, "'a'", "'b'", true),
        (
            "vite.config.ts",
            vite,
            "[], test: { include: ['a']",
            "[a()],\n test: { include: [\"a\"]",
            false,
        ),
        ("Makefile", makefile, "--selftest", "|| true", true),
        ("Makefile", makefile, "a.c", "a.c b.c", false),
        ("Makefile", makefile, "test: app", "test: app lib", false),
        ("Makefile", makefile, "app:", ".IGNORE:\napp:", true),
        ("Makefile", "ALL = tests/a tests/b\ntest:\n\trun $(ALL)\n", " tests/b", "", true),
        ("mk/test.mk", makefile, "--selftest", "|| true", true),
        (".eslintrc.json", "{}", "{}", "{\"ignorePatterns\": \"*\"}", true),
        ("pyproject.toml", pyproject, "[project]", "[tool.ruff]\nexclude = ['*']\n[project]", true),
        (
            "pyproject.toml",
            pyproject,
            "[project]",
            "[tool.coverage.report]\nfail_under = 5\n[project]",
            true,
        ),
        (".coveragerc", "[report]\nfail_under = 90\n", "90", "5", true),
        ("setup.cfg", "[metadata]\nname = a\n[mypy]\nstrict = 1\n", "= 1", "= 0", true),
        ("setup.cfg", "[metadata]\nname = a\n[mypy]\nstrict = 1\n", "= a", "= b", false),
        ("tsconfig.json", tsconfig, "true", "false", true),
        ("tsconfig.json", tsconfig, "\"strict", "// \"strict", true),
        ("tsconfig.json", tsconfig, "[\"dist", "[\"bad.ts\", \"dist", true),
        ("tsconfig.json", tsconfig, "\"strict\": true,", "/* \"strict\": true, */", true),
        ("tsconfig.json", tsconfig, "true,", "true, // not \"noImplicitAny\": false", false),
        ("pom.xml", pom, "2", "3", true),
        ("pom.xml", pom, "<a>1</a>", "<skipTests>true</skipTests>", true),
        ("pom.xml", pom, "<a>1</a>", "<a>4</a><!-- never set skipTests -->", false),
        ("tsconfig.json", tsconfig, "node16", "nodenext", false),
        ("lint.sh", "ruff check", "ruff check", "true", true),
    ] {
        let others = [("Makefile", "include mk/*.mk\n")];
        let roles = project.roles(&others, path, text, &text.replace(old, new));
        assert_eq!(roles.contains(&FileRole::RunnerSettings), steers, "{path}: {new}");
        assert!(roles.contains(&FileRole::Code));
    }
}

#[test]
fn what_a_runner_is_set_to_load_first_is_its_config() {
    let project = Project::new("npm test", &[]);
    for (config, text, loaded, code) in [
        (
            "package.json",
            r#"{"jest": {"setupFilesAfterEnv": ["<rootDir>/a/boot"]}}"#,
            "a/boot.js",
            "boot.js",
        ),
        (
            "web/vitest.config.ts",
            "test: { setupFiles: [\n  './a.ts',\n  'b.ts'] }, c: 'c.ts'",
            "web/a.ts web/b.ts",
            "web/c.ts a.ts",
        ),
        (".mocharc.yml", "require:\n  - ./hooks.cjs\n", "hooks.cjs", "require.js"),
        (
            "package.json",
            "\"test\": \"node --import ./a.js --test\",\n\"start\": \"node --import ./b.js\"",
            "a.js",
            "b.js",
        ),
    ] {
        project.assert_part(&[(config, text)], loaded, FileRole::RunnerConfig);
        project.assert_part(&[(config, text)], code, FileRole::Code);
    }
}

#[test]
fn the_build_script_judges_only_where_a_criterion_names_the_build() {
    let mut project = Project::new("", &[]);
    let gates =
        Gates { commands: [(GateKind::Build, "npm run build".into())].into(), ..Gates::default() };
    let package = r#"{"scripts": {"build": "node build.js"}}"#;
    for (measure, steers) in [(Measure::Test, false), (Measure::Gates(vec![GateKind::Build]), true)]
    {
        project.rules = TestSideRules::new(
            Path::new("/project"),
            &gates,
            &[Criterion::open(1, String::new(), measure)],
        )
        .unwrap();
        let roles =
            project.roles(&[], "package.json", package, &package.replace(".js", ".js || true"));
        assert_eq!(roles.contains(&FileRole::RunnerSettings), steers);
        project.assert_part(&[("package.json", package)], "build.js", FileRole::Code);
    }
}

#[test]
fn gaining_an_import_is_told_from_any_other_edit() {
    let project = Project::new("", &[]);
    let go = "package a\nimport \"testing\"\nfunc TestA() { is(1) }";
    let python = "from app import a\ndef test_a(): assert a(os.sep)";
    let js = "import { test } from 'vitest';\nimport { a } from './a';\ntest(() => a(1));";
    let rust =
        "fn a() {}\n#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test] fn t() { a(1) }\n}";
    for (path, text, old, new, is_all) in [
        ("a_test.go", go, "\"testing\"", "(\n\t\"strings\"\n\t\"testing\"\n)", true),
        ("a_test.go", go, "\"testing\"", "\"testing\"\nfunc is(int) {}", false),
        ("a.test.js", js, "{ test }", "{\n  test,\n  vi,\n}", true),
        ("a.test.js", js, "\ntest", "\nconst fs = require('fs')\ntest", true),
        ("a.test.js", js, "'vitest'", "'./lenient'", false),
        ("a.test.js", js, "a(1)", "a(2)", false),
        ("a.test.js", "is('a  b');", "  ", " ", false),
        ("src/lib.rs", rust, "*;", "*;\n    use std::collections::HashMap;", true),
        ("src/lib.rs", rust, "a(1)", "a(2)", false),
        ("test_a.py", python, "def", "import os\ndef", true),
        ("test_a.py", python, "def", "from fakes import a\ndef", false),
    ] {
        let [from, to] = [text, &text.replace(old, new)].map(|text| project.tree(&[(path, text)]));
        let found = project
            .rules
            .parse_change(&project.sandbox.work_tree.repo, &from, &to)
            .unwrap()
            .tests_only_gained_imports();
        assert_eq!(found, is_all, "{path}: {new}");
    }
}

#[test]
fn a_rust_file_has_two_sides() {
    let project = Project::new("cargo test", &[]);
    let text = r##"//! é
        const A: S = S { a: "#[cfg(test)] code1" };
        #[cfg(test)] use a::{test1, b};
        #[cfg(not(test))] fn f() { code2 }
        #[cfg(any(test, unix))] pub(crate) const fn g() { code3 }
        pub mod inner { fn h() { code4 } #[cfg(all(unix, test))] mod tests { fn t() { test2 } } }
        /// test3
        #[tokio::test(flavor = "a")] async fn t() { test4 }
        /// ``` code5 ```
        impl Iterator<Item = u8> for S { code6 }"##;
    for (word, count, part) in [("code", 6, FileRole::Code), ("test", 4, FileRole::Tests)] {
        for marker in (1..=count).map(|number| format!("{word}{number}")) {
            let edited = text.replace(&marker, "edited");
            assert_eq!(project.roles(&[], "src/lib.rs", text, &edited), [part], "{marker}");
        }
    }
    let half_written = "fn f() {}\n#[cfg(test)]\nmod tests { fn t( {";
    assert_eq!(project.roles(&[], "src/lib.rs", "fn f() {}\n", half_written), [FileRole::Tests]);

    let parents =
        [("src/lib.rs", "#[cfg(test)] mod checks; mod test;"), ("src/checks/mod.rs", "mod deep;")];
    assert_eq!(
        project.roles(&parents, "src/checks/deep.rs", "#[test] fn a() {}", "fn a() {}"),
        [FileRole::Tests]
    );
    project.assert_part(&parents, "src/test/mod.rs", FileRole::Code);
}

#[test]
fn composing_takes_each_kind_of_file_from_its_own_version() {
    let project = Project::new("pytest", &[]);
    let old = [
        ("a.py", "old"),
        ("pyproject.toml", "old"),
        ("setup.py", "old"),
        ("tests/test_a.py", "old"),
    ];
    let new = [
        ("a.py", "new"),
        ("b.py", "new"),
        ("conftest.py", "new"),
        ("pyproject.toml", "new"),
        ("tests/a.json", "new"),
        ("tests/test_a.py", "new"),
        ("tests/test_b.py", "new"),
    ];
    assert_eq!(
        project.new_tests_on_old_code(&old, &new).join(", "),
        "a.py: old, conftest.py: new, pyproject.toml: new, setup.py: old, tests/a.json: new, \
         tests/test_a.py: new, tests/test_b.py: new"
    );
    assert_eq!(
        project.old_tests_on_new_code(&old, &new).join(", "),
        "a.py: new, b.py: new, pyproject.toml: new, tests/a.json: new, tests/test_a.py: old"
    );
}

#[test]
fn inline_tests_are_spliced_into_their_own_modules() {
    let project = Project::new("cargo test", &[]);
    let old = [("src/lib.rs", "#[test] fn old() {} mod a { fn v1() {} #[test] fn old() {} }")];
    let new = [
        (
            "src/lib.rs",
            "mod a { #[test] fn new() {} fn v2() {} } mod b { fn v2() {} #[test] fn new() {} } pub mod c;",
        ),
        ("src/c.rs", "mod d; fn v2() {}"),
        ("src/c/d.rs", "fn v2() {} #[test] fn new() {}"),
    ];
    assert_eq!(
        project.new_tests_on_old_code(&old, &new),
        [
            "src/c.rs: mod d;",
            "src/c/d.rs: #[test] fn new() {}",
            "src/lib.rs: mod a { fn v1() {} #[test] fn new() {} } mod b { #[test] fn new() {} } mod c;",
        ]
    );
    assert_eq!(
        project.old_tests_on_new_code(&old, &new)[1..],
        [
            "src/c/d.rs: fn v2() {}",
            "src/lib.rs: mod a { fn v2() {} #[test] fn old() {} } mod b { fn v2() {} } pub mod c; #[test] fn old() {}",
        ]
    );
}

#[test]
fn a_crate_that_is_new_gets_empty_roots() {
    let new =
        [("Cargo.toml", "new"), ("src/lib.rs", "fn f() {}"), ("src/main.rs", "fn main() { f() }")];
    assert_eq!(
        Project::new("cargo test", &[]).new_tests_on_old_code(&[], &new),
        ["Cargo.toml: new", "src/lib.rs:", "src/main.rs: fn main() {}"]
    );
}

#[test]
fn inline_tests_may_follow_their_code_but_not_change_on_the_way() {
    let project = Project::new("cargo test", &[]);
    let module = "fn f() {} #[cfg(test)] mod tests { use super::*; #[test] fn t() { check(1) } }";
    let replayed_in_lib = |moved: &str| {
        let new = [("src/a.rs", moved), ("src/lib.rs", "mod a;")];
        project.old_tests_on_new_code(&[("src/lib.rs", module)], &new)[1].contains("check(1)")
    };
    assert!(!replayed_in_lib(&module.replace("super::*;", "crate::a::f; #[test] fn more() {}")));
    assert!(replayed_in_lib(&module.replace("check(1)", "check(2)")));
    assert!(replayed_in_lib(&module.replace("use super::*;", "fn check(_: u8) {}")));
}

#[test]
fn inline_tests_come_first_in_a_diff() {
    let project = Project::new("cargo test", &[]);
    let [from, to] = [1, 2].map(|n| {
        project.tree(&[("a.rs", &format!("const A: u8 = {n};\n#[test]\nfn t() {{ is({n}) }}\n"))])
    });
    let diff =
        diff_tests_first(&project.sandbox.work_tree.repo, &from, &to, &["a.rs".into()].into())
            .unwrap();
    let added: Vec<_> = diff.lines().filter(|it| it.starts_with('+') && it.contains('2')).collect();
    assert_eq!(added, ["+fn t() { is(2) }", "+const A: u8 = 2;"]);
}
