//! No command runs twice on the same files, and none is spared where its result could differ.

use std::collections::BTreeMap;

use crate::support::calc::{SUB, SUB_AND_MUL, py, sh};
use crate::support::{Project, Signal, Turn, tool, turn};

/// Makes the project's commands add a line to a file beside it, wherever they run.
fn tallied(mut project: Project) -> Project {
    let tally = project.outside("tally");
    project.set_env("TALLY", &tally).write(&tally, "");
    project
}

/// Returns how often each line has been added since the last call.
fn take_tally(project: &Project) -> String {
    let (text, mut counts) = (project.read("../tally"), BTreeMap::new());
    text.lines().for_each(|line| *counts.entry(line).or_insert(0) += 1);
    project.write("../tally", "");
    Vec::from_iter(counts.iter().map(|(line, count)| format!("{count} {line}"))).join(", ")
}

/// Returns the shell project with a lint and a test gate that are tallied, at its first RED turn.
fn by_hand(test: &str) -> Project {
    let project = tallied(Project::shell().in_lanes());
    let test = format!("echo test >> $TALLY; {test} for t in tests/*.sh; do sh $t || exit 1; done");
    project.write("auto-loop.toml", format!("lint = 'echo lint >> $TALLY'\ntest = '{test}'\n"));
    project.write(".gitignore", "data\nnode_modules\n.venv\n.cache\nout\n");
    project.commit_all("Count the runs");
    project.sh("mkdir -p data node_modules/old .venv/lib/python3/site-packages; touch out data/old node_modules/old/a .venv/pyvenv.cfg");
    project.run(["--agent", "none", "--no-refactor", SUB]).exits(0);
    assert_eq!(take_tally(&project), "1 lint, 1 test");
    project
}

/// Takes RED, and a GREEN turn that is sent back since `condition` does not hold.
fn fail_green_unless(project: &Project, condition: &str) {
    project.write("tests/sub.sh", format!(". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ] && {condition}\n"));
    project.run(["step"]);
    project.sh("echo 'sub() { echo $(($1 - $2)); }' >> calc.sh");
    project.run(["step"]);
    assert_eq!((take_tally(project), project.evidence()), ("2 test".into(), vec!["open".into()]));
}

#[test]
fn criteria_that_add_to_one_file_take_one_whole_run_each() {
    const CRITERIA: usize = 3;
    let project = tallied(Project::fixture("pytest").in_lanes());
    let note = |word| format!("open(__import__('os').environ['TALLY'], 'a').write('{word}\\n')");
    project.write("tests/test_other.py", format!("def test_other():\n    {}\n", note("whole")));
    project.write("conftest.py", note("in all")).commit_all("Count the runs");
    let turns = (1..=CRITERIA).flat_map(|n| {
        let test = format!(
            "\n\ndef test_times_{n}():\n    import calc\n    assert calc.times_{n}(7) == {}\n",
            7 * n
        );
        let code = format!("\n\ndef times_{n}(a):\n    return a * {n}\n");
        [turn().append("tests/test_calc.py", &test), turn().append("calc.py", &code)]
    });
    let request: String = (1..=CRITERIA).map(|n| format!("- [ ] Multiplies by {n}\n")).collect();

    let outcome = project.work(&project.agent(turns), &request).exits(0);

    let count = |word| project.read("../tally").matches(word).count();
    assert_eq!(count("whole"), CRITERIA + 1, "{outcome}");
    assert!(count("in all") - count("whole") <= 3 * CRITERIA, "{outcome}");
}

#[test]
fn a_step_that_changes_nothing_runs_nothing() {
    let project = by_hand("date > out;");
    fail_green_unless(&project, "false");
    project.sh("mkdir .cache; touch .cache/a calc.sh");

    for _ in 0..2 {
        project.run(["step"]);
        assert_eq!(take_tally(&project), "");
        assert_eq!(project.checkpoint()["phase"], "green");
    }
}

#[test]
fn a_failure_is_not_believed_after_a_change_that_no_tree_shows() {
    for (condition, change) in [
        ("[ -e .env ]", "echo A=b > .env"),
        ("[ -s data/old ]", "echo more >> data/old"),
        ("[ ! -e data ]", "rm -r data"),
        ("[ -e node_modules/new ]", "mkdir node_modules/new"),
        ("[ -e .venv/lib/*/*/new ]", "mkdir .venv/lib/python3/site-packages/new"),
        ("command -v new", "ln -s /bin/sh ../bin/new"),
        ("[ -e nested/new ]", "git init -q nested; touch nested/new"),
    ] {
        let project = by_hand("");
        fail_green_unless(&project, condition);
        project.sh(change);
        let outcome = project.run(["step"]);
        assert_eq!(project.evidence(), ["proved"], "{change}\n{outcome}");
    }
}

#[test]
fn nor_with_other_variables() {
    let mut project = by_hand("");
    fail_green_unless(&project, "[ $(printenv | grep -c =fast) = 1 ]");
    project.set_env("SPEED", "fast").run(["step"]);
    assert_eq!(project.evidence(), ["proved"]);
}

#[test]
fn nor_one_that_blames_something_missing() {
    let project = by_hand("");
    project.write("tests/sub.sh", "program-that-is-not-installed\n");
    for _ in 0..2 {
        let outcome = project.run(["step"]);
        assert_eq!(take_tally(&project), "1 test", "{outcome}");
    }
}

#[test]
fn a_failure_is_confirmed_before_it_ends_the_run_and_again_on_a_resume() {
    let project = by_hand("");
    fail_green_unless(&project, "[ -e $TALLY.ready ]");
    for _ in 0..3 {
        project.run(["step"]);
    }
    assert_eq!((take_tally(&project), project.status()), ("1 test".into(), "blocked".into()));

    project.write("../tally.ready", "").run(["--resume"]);
    project.run(["step"]);
    assert_eq!(project.evidence(), ["proved"]);
}

#[test]
fn results_outlive_a_kill_between_a_gate_and_the_save() {
    let project = by_hand("date > out;");
    let killed = |args: [&str; 1]| {
        project
            .auto_loop(args)
            .env("AUTO_LOOP_CRASH_AT", "after-gate")
            .run()
            .dies_of(Signal::ABORT);
        take_tally(&project)
    };
    project.write("tests/sub.sh", ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n");
    assert_eq!(killed(["step"]), "1 test");
    project.run(["step"]);
    assert_eq!(
        (take_tally(&project), &project.checkpoint()["phase"]),
        ("".into(), &"green".into())
    );

    project.sh("echo 'sub() { echo $(($1 - $2)); }' >> calc.sh");
    assert_eq!([killed(["step"]), killed(["--resume"])], ["1 test", "1 lint"]);
    project.run(["--resume"]).exits(0);
    assert_eq!((take_tally(&project), project.evidence()), ("".into(), vec!["proved".into()]));
}

#[test]
fn each_replay_says_what_it_asks() {
    let both_halves = || sh::red().append("calc.sh", "sub() { echo $(($1 - $2)); }\n");
    let project = Project::shell().in_lanes();
    project
        .work(&project.agent([both_halves()]), SUB)
        .stdout_has("new tests on the old code: 1 failed, as it should be")
        .stdout_has("control, today's tests on today's code: 1 passed, as it should be");

    let project = Project::shell().in_lanes();
    project
        .run(["--json", "--agent-cmd", project.agent([both_halves()]).command(), SUB])
        .stdout_has(r#""task":"replay","question":"new_tests_on_old_code""#);
}

/// Returns an npm workspace of packages `a` and `b`, whose tests run what the build has made.
fn workspace(build: &str) -> Project {
    let project = tallied(Project::empty());
    project.write(".gitignore", "node_modules\ndist\n").write(
        "package.json",
        r#"{"private": true, "workspaces": ["packages/*"], "scripts": {"build": "sh build.sh", "test": "npm test --workspaces"}}"#,
    );
    let each = format!("for p in packages/*; do (cd $p; mkdir -p dist; {build}); done");
    project.write("build.sh", format!("echo build >> $TALLY\n{each}\n"));
    project.write_script(
        "../bin/jest",
        &format!("exec node {} \"$@\"", tool("node/node_modules/jest/bin/jest.js").display()),
    );
    for name in ["a", "b"] {
        let path = |file| format!("packages/{name}/{file}");
        let manifest =
            serde_json::json!({ "name": name, "version": "1.0.0", "scripts": { "test": "jest" } });
        project.write(path("package.json"), manifest.to_string());
        let note = format!("require('fs').appendFileSync(process.env.TALLY, 'jest in {name}\\n');");
        project.write(path("jest.config.js"), note + "module.exports = { roots: ['test'] };\n");
        project.write(path("src/index.js"), "exports.one = () => 1;\n");
        project.write(
            path("test/one.test.js"),
            "test('one', () => expect(require('../dist').one()).toBe(1));\n",
        );
    }
    project.sh("npm install --no-audit --silent");
    project.commit_all("Start the project");
    project
}

/// Returns a turn that brings a test with its code, and rewords an old test.
fn test_and_code() -> Turn {
    let test = "test('doubles', () => expect(require('../dist').double(2)).toBe(4));\n";
    turn()
        .write("packages/a/test/double.test.js", test)
        .replace("packages/a/test/one.test.js", "one()).toBe(1)", "one() + 0).toBe(2 - 1)")
        .append("packages/a/src/index.js", "exports.double = (n) => n * 2;\n")
        .sh("TALLY=/dev/null sh build.sh")
}

#[test]
fn a_waiver_with_no_change_runs_nothing_in_a_workspace() {
    let project = workspace("cp src/* dist");
    project.run(["--agent", "none", SUB]).exits(0);
    assert_eq!(take_tally(&project), "1 build, 1 jest in a, 1 jest in b");

    project.run(["waive", "there is nothing to test"]).exits(0);
    for _ in 0..2 {
        project.run(["step"]);
    }

    assert_eq!((take_tally(&project), project.status()), ("".into(), "needs_review".into()));
}

#[test]
fn replays_in_a_workspace_build_only_for_other_code_and_test_one_package() {
    let project = workspace("cp src/* dist");
    let outcome = project.work(&project.agent([test_and_code()]), "- [ ] Doubles").exits(0);
    // Two builds are in the work tree. Only access times tell that the last replay needs none.
    let keeps_access_times = project
        .sh("touch -at 200001010000 build.sh; cat build.sh > ../read; find build.sh -atime -1")
        == "build.sh";
    let builds = if keeps_access_times { 5 } else { 6 };
    assert_eq!(
        take_tally(&project),
        format!("{builds} build, 6 jest in a, 2 jest in b"),
        "{outcome}"
    );
}

#[test]
fn a_build_that_reads_the_tests_is_made_again_for_each_version_of_them() {
    let project = workspace("cp src/* test/* dist");
    let outcome = project.work(&project.agent([test_and_code()]), "- [ ] Doubles").exits(0);
    assert_eq!(take_tally(&project), "6 build, 6 jest in a, 2 jest in b", "{outcome}");
}

#[test]
fn what_the_build_writes_is_found_out_once_in_a_run() {
    let project = Project::empty();
    let gates = "build = 'mkdir -p dist; cp src/* dist'\ntest = 'for t in tests/*.sh; do sh $t || exit 1; done'";
    project.write("auto-loop.toml", gates).write(".gitignore", "dist\n");
    project
        .write("src/add", "")
        .write("tests/add.sh", "[ -e dist/add ]")
        .commit_all("Start the project");
    let both_halves = |name: &str| {
        let test = turn().write(&format!("tests/{name}.sh"), &format!("[ -e dist/{name} ]"));
        test.write(&format!("src/{name}"), "").sh("cp src/* dist")
    };

    let outcome =
        project.work(&project.agent(["sub", "mul"].map(both_halves)), SUB_AND_MUL).exits(0);

    assert_eq!(project.evidence(), ["proved", "proved"]);
    assert_eq!(outcome.stdout.matches("what the gates write").count(), 1, "{outcome}");
}

#[test]
fn a_golden_file_in_go_takes_only_the_tests_that_can_read_it() {
    let project = tallied(Project::empty());
    let test = |name: &str, body: &str| {
        let note = format!(
            "f, _ := os.OpenFile(os.Getenv(\"TALLY\"), os.O_APPEND|os.O_WRONLY, 0)\n\tf.WriteString(\"{name}\\n\")"
        );
        format!(
            "package greet\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc Test{name}(t *testing.T) {{\n\t{note}\n\t{body}\n}}\n"
        )
    };
    let compare = "if want, _ := os.ReadFile(\"testdata/greet.golden\"); string(want) != Greet() {\n\t\tt.Error(Greet())\n\t}";
    project.write("go.mod", "module greet\n\ngo 1.21\n").write("testdata/greet.golden", "hello");
    project.write("greet.go", "package greet\n\nfunc Greet() string { return \"hello\" }\n");
    project
        .write("greet_test.go", test("Greet", compare))
        .write("slow_test.go", test("Slow", "t.Log()"));
    project
        .write("auto-loop.toml", "lint = ''\ntypecheck = ''\nbuild = ''\n")
        .commit_all("Start the project");
    let red = turn().write("testdata/greet.golden", "good day");
    let agent = project.agent([red, turn().replace("greet.go", "hello", "good day")]);

    let outcome = project.work(&agent, "- [ ] Greet says good day");

    assert_eq!(project.evidence(), ["proved"], "{outcome}");
    assert_eq!(take_tally(&project), "6 Greet, 2 Slow", "{outcome}");
}

#[test]
fn a_build_that_rewrites_a_committed_file_costs_no_second_run_of_the_suite() {
    let project = tallied(Project::fixture("pytest").in_lanes());
    let whole = "open(__import__('os').environ['TALLY'], 'a').write('whole\\n')";
    project.write("tests/test_other.py", format!("def test_other():\n    {whole}\n"));
    let build = "grep def calc.py > API.md";
    project.sh(build);
    project.commit_all("List the functions");
    let agent = project.agent([py::red(), py::green()]);
    project.run(["--build", build, "--agent-cmd", agent.command(), SUB]).exits(0);
    assert!(project.git(["show", "HEAD:API.md"]).contains("def sub") && project.is_clean());
    assert_eq!(take_tally(&project), "2 whole");
}
