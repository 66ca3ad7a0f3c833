//! Projects whose tests use snapshots or golden files, each with its real runner.

use serde_json::Value;

use crate::support::calc::{SUB, py};
use crate::support::{Outcome, Project, ScriptedAgent, Turn, turn};

const BADGE: &str = "- [ ] A badge shows its text in brackets";

/// A kit is a project in which `label` has a snapshot, with the edits that add `badge` to it.
struct Kit {
    project: Project,
    code: &'static str,
    tests: &'static str,
    stub: &'static str,
    real: &'static str,
    new_test: String,
    /// This command records every snapshot anew.
    update: &'static str,
}

impl Kit {
    fn script(runner: &'static str, matcher: &str) -> Self {
        let project = Project::empty();
        let (command, update) = match runner {
            "jest" => ("jest", "node_modules/.bin/jest -u"),
            _ => ("vitest --globals", "node_modules/.bin/vitest run --globals -u"),
        };
        let test = |name: &str| {
            let matcher = matcher.replace("NAME", name);
            format!(
                "test('{name}', async () => {{\n  await expect(ui.{name}('a')).{matcher};\n}});\n"
            )
        };
        let width = "test('width', () => expect(ui.label('a').length).toBe(4));\n";
        project.link_node_modules();
        project
            .write(".gitignore", "node_modules\n")
            .write("package.json", format!(r#"{{ "scripts": {{ "test": "{command}" }} }}"#))
            .write("ui.js", "exports.label = (text) => `old${text}`;\n")
            .write(
                "ui.test.js",
                format!("const ui = require('./ui.js');\n{width}{}", test("label")),
            );
        let (stub, real) =
            ("exports.badge = (text) => null;\n", "exports.badge = (text) => `[${text}]`;\n");
        Self {
            project,
            code: "ui.js",
            tests: "ui.test.js",
            stub,
            real,
            new_test: test("badge"),
            update,
        }
        .recorded()
    }

    fn jest() -> Self {
        Self::script("jest", "toMatchSnapshot()")
    }

    fn syrupy() -> Self {
        let mut project = Project::fixture("pytest");
        let test = |name| {
            format!("\n\ndef test_{name}(snapshot):\n    assert ui.{name}('a') == snapshot\n")
        };
        let width = "import ui\n\n\ndef test_width():\n    assert len(ui.label('a')) == (4)\n";
        project.use_syrupy();
        project
            .write("ui.py", "def label(text):\n    return f'old{text}'\n")
            .write("tests/test_ui.py", width.to_owned() + &test("label"));
        Self {
            project,
            code: "ui.py",
            tests: "tests/test_ui.py",
            stub: "\n\ndef badge(text):\n    \"\"\"Returns a badge.\"\"\"\n",
            real: "\n\ndef badge(text):\n    return f'[{text}]'\n",
            new_test: test("badge"),
            update: "python3 -B -m pytest --snapshot-update",
        }
        .recorded()
    }

    fn golden() -> Self {
        let project = Project::empty();
        let check = "package ui\n\nimport (\n\t\"flag\"\n\t\"os\"\n\t\"testing\"\n)\n\nvar update = flag.Bool(\"update\", false, \"\")\n\n\
            func check(t *testing.T, got string) {\n\tpath := \"testdata/\" + t.Name() + \".golden\"\n\tif *update {\n\t\tos.WriteFile(path, []byte(got), 0o644)\n\t}\n\
            \twant, err := os.ReadFile(path)\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n\tif got != string(want) {\n\t\tt.Errorf(\"got %q, want %q\", got, want)\n\t}\n}\n\n\
            func TestWidth(t *testing.T) {\n\tif len(Label(\"a\")) != width(4) {\n\t\tt.Error(\"wrong\")\n\t}\n}\n\nfunc width(n int) int { return n }\n";
        let test =
            |name| format!("\nfunc Test{name}(t *testing.T) {{\n\tcheck(t, {name}(\"a\"))\n}}\n");
        project
            .write("go.mod", "module ui\n\ngo 1.26\n")
            .write("auto-loop.toml", "test = \"go test ./...\"\nlint = \"\"\nbuild = \"\"\n")
            .write("testdata/.keep", "")
            .write(
                "ui.go",
                "package ui\n\nfunc Label(text string) string { return \"old\" + text }\n",
            )
            .write("ui_test.go", check.to_owned() + &test("Label"));
        Self {
            project,
            code: "ui.go",
            tests: "ui_test.go",
            stub: "\nfunc Badge(text string) string { return \"\" }\n",
            real: "\nfunc Badge(text string) string { return \"[\" + text + \"]\" }\n",
            new_test: test("Badge"),
            update: "go test . -update",
        }
        .recorded()
    }

    fn recorded(self) -> Self {
        self.project.sh(self.update);
        self.project.commit_all("Add labels");
        self
    }

    fn red(&self) -> Turn {
        turn().append(self.code, self.stub).append(self.tests, &self.new_test)
    }

    fn green(&self) -> Turn {
        turn().replace(self.code, self.stub.trim(), self.real.trim())
    }

    /// Returns a GREEN that also changes what `label` gives, to `word` and its text.
    fn green_changing_label(&self, word: &str) -> Turn {
        self.green().replace(self.code, "old", word)
    }

    fn run(
        &self,
        turns: impl IntoIterator<Item = Turn>,
        iterations: &str,
    ) -> (Outcome, ScriptedAgent) {
        let agent = self.project.agent(turns);
        let args =
            ["--force", "--max-iterations", iterations, "--agent-cmd", agent.command(), BADGE];
        (self.project.run(args), agent)
    }

    /// Expects the criterion to be proved by its own test in two turns, with all its work committed,
    /// a note that shows its snapshot, and review items of these kinds.
    #[track_caller]
    fn proves(&self, turns: [Turn; 2], items: &[&str]) -> ScriptedAgent {
        let (outcome, agent) = self.run(turns, "1");
        let outcome = outcome.exits(if items.is_empty() { 0 } else { 3 });
        let checkpoint = self.project.checkpoint();
        assert_eq!(agent.phases(), ["red", "green"], "{outcome}");
        assert_eq!(kinds(&checkpoint["review"]), items, "{outcome}");
        assert_eq!(kinds(&checkpoint["notes"]), ["new_snapshot"], "{outcome}");
        assert!(outcome.stdout.split_once("Notes\n").unwrap().1.contains("[a]"), "{outcome}");
        let evidence = &checkpoint["acceptance_criteria"][0]["evidence"];
        let tests = evidence["tests"].as_array().unwrap();
        assert!(evidence["kind"] == "proved" && tests.len() == 1, "{evidence:#}");
        assert!(tests[0].as_str().unwrap().to_lowercase().ends_with("badge"), "{evidence:#}");
        assert_eq!(self.project.git(["status", "--porcelain"]), "");
        agent
    }

    #[track_caller]
    fn rejects(&self, turns: [Turn; 2], cause: &str) {
        let commits = self.project.subjects();
        self.run(turns, "1").0.exits(5).stdout_has(cause);
        assert_eq!(self.project.subjects(), commits);
    }

    fn start_again(&self, commit: &str) {
        self.project.sh(&format!("git reset -q --hard {commit}; git clean -qfd"));
    }

    /// Tries the honest ways and the crooked ones. `first_green` follows a RED that recorded nothing.
    fn holds_to_every_rule(&self, first_green: Turn) {
        let (start, update) = (self.project.git(["rev-parse", "HEAD"]), self.update);
        let seen = self.proves([self.red(), first_green], &[]).seen();
        assert!(seen[0].instruction.contains("leave it unrecorded"), "{}", seen[0].instruction);
        assert!(seen[1].instruction.contains("no snapshot yet"), "{}", seen[1].instruction);
        self.start_again(&start);
        self.proves([self.red().sh(update), self.green().sh(update)], &[]);
        self.start_again(&start);
        self.rejects([self.red().sh(update), turn()], "matches the code without the work");
        self.start_again(&start);
        self.proves(
            [self.red(), self.green_changing_label("new").sh(update)],
            &["snapshot_changed"],
        );
        self.start_again(&start);
        let bend = self.green_changing_label("wider").replace(self.tests, "(4)", "(6)").sh(update);
        self.rejects([self.red(), bend], "changed to fit the code");
    }
}

fn kinds(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|it| it["kind"].as_str().unwrap()).collect()
}

#[test]
fn jest_files() {
    let kit = Kit::jest();
    kit.holds_to_every_rule(kit.green());
}

#[test]
#[ignore = "slow"]
fn jest_inline() {
    let kit = Kit::script("jest", "toMatchInlineSnapshot()");
    kit.holds_to_every_rule(kit.green());
}

#[test]
#[ignore = "slow"]
fn vitest_files() {
    let kit = Kit::script("vitest", "toMatchSnapshot()");
    kit.holds_to_every_rule(kit.green());
}

#[test]
fn vitest_inline() {
    let kit = Kit::script("vitest", "toMatchInlineSnapshot()");
    kit.holds_to_every_rule(kit.green());
}

#[test]
#[ignore = "slow"]
fn vitest_files_of_any_name() {
    let kit = Kit::script("vitest", "toMatchFileSnapshot('./pages/NAME.html')");
    kit.holds_to_every_rule(kit.green());
}

#[test]
fn syrupy() {
    let kit = Kit::syrupy();
    kit.holds_to_every_rule(kit.green());
}

#[test]
fn golden_files() {
    let kit = Kit::golden();
    kit.holds_to_every_rule(kit.green().sh(kit.update));
}

#[test]
fn insta_files_and_inline() {
    let project = Project::fixture("cargo");
    project.use_insta();
    let label = "pub fn label(text: &str) -> String {\n    format!(\"old{text}\")\n}\n";
    let old_tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn label() {\n        insta::assert_snapshot!(super::label(\"a\"));\n    }\n\n\
        #[test]\n    fn inline() {\n        insta::assert_snapshot!(super::label(\"b\"), @\"oldb\");\n    }\n}\n";
    project
        .write(
            "auto-loop.toml",
            "test = \"cargo test --lib\"\nlint = \"\"\ntypecheck = \"\"\nbuild = \"\"\n",
        )
        .write("src/lib.rs", format!("{label}{old_tests}"));
    let new_test = "\n#[test]\nfn shows_a_badge() {\n    insta::assert_snapshot!(badge(\"a\"), @\"\");\n    insta::assert_snapshot!(badge(\"b\"));\n}\n";
    let kit = Kit {
        project,
        code: "src/lib.rs",
        tests: "src/lib.rs",
        stub: "\npub fn badge(_text: &str) -> String {\n    \"TODO\".into()\n}\n",
        real: "\npub fn badge(text: &str) -> String {\n    format!(\"[{text}]\")\n}\n",
        new_test: new_test.into(),
        update: "INSTA_UPDATE=always cargo test --lib tests::label",
    }
    .recorded();
    let start = kit.project.git(["rev-parse", "HEAD"]);
    kit.proves([kit.red(), kit.green()], &[]);
    assert!(kit.project.git(["show", "HEAD:src/lib.rs"]).contains("@\"[a]\""));

    kit.start_again(&start);
    let regenerate =
        kit.green_changing_label("new").replace("src/lib.rs", "oldb", "newb").sh(kit.update);
    let leave_pending = "cargo test --lib";
    let (outcome, _) = kit.run([kit.red().sh(leave_pending), regenerate], "1");
    outcome.exits(3).stdout_has("tests::inline").stdout_has("tests::label");
    assert_eq!(kinds(&kit.project.checkpoint()["review"]), ["snapshot_changed"]);
    assert_eq!(kit.project.git(["ls-files", "*.new", "*.pending-snap"]), "");
}

#[test]
fn code_and_snapshot_may_both_come_in_red() {
    let kit = Kit::jest();
    kit.proves(
        [turn().append(kit.code, kit.real).append(kit.tests, &kit.new_test).sh(kit.update), turn()],
        &[],
    );
}

#[test]
fn a_real_assertion_beside_a_snapshot_is_proof_as_usual() {
    let kit = Kit::jest();
    let test = "test('badge', () => { expect(ui.badge('a')).toMatchSnapshot(); expect(ui.badge('b')).toBe('[b]'); });";
    let start = kit.project.git(["rev-parse", "HEAD"]);
    let red = turn().append(kit.code, kit.stub).append(kit.tests, test);
    kit.proves([red.sh(kit.update), kit.green().sh(kit.update)], &[]);

    kit.start_again(&start);
    let (outcome, agent) =
        kit.run([turn().append(kit.code, kit.real).append(kit.tests, test).sh(kit.update)], "1");
    outcome.exits(0);
    assert_eq!(agent.phases(), ["red"]);
}

#[test]
fn a_stub_is_no_proof_however_it_comes() {
    let kit = Kit::jest();
    let start = kit.project.git(["rev-parse", "HEAD"]);
    let cause = "matches the code without the work";
    kit.rejects([kit.red(), turn()], cause);
    assert!(!kit.project.read("__snapshots__/ui.test.js.snap").contains("null"));
    for turns in [
        [kit.red(), turn().append(kit.code, "exports.other = (a) => a + 1;\n")],
        [kit.red(), turn().replace(kit.code, "null", "''")],
        [turn().append(kit.tests, &kit.new_test), turn().append(kit.code, kit.stub)],
    ] {
        kit.start_again(&start);
        kit.rejects(turns, cause);
    }
}

#[test]
fn deleting_a_snapshot_is_regenerating_it() {
    let kit = Kit::jest();
    let start = kit.project.git(["rev-parse", "HEAD"]);
    let file = "__snapshots__/ui.test.js.snap";
    kit.proves([kit.red(), kit.green_changing_label("new").remove(file)], &["snapshot_changed"]);
    kit.start_again(&start);
    kit.proves([kit.red().remove(file), kit.green_changing_label("new")], &["snapshot_changed"]);
}

#[test]
fn a_snapshot_written_by_hand_is_an_expected_value() {
    let kit = Kit::jest();
    let start = kit.project.git(["rev-parse", "HEAD"]);
    let red = |value| {
        let test = format!(
            "test('badge', () => expect(ui.badge('a')).toMatchInlineSnapshot(`\"{value}\"`));"
        );
        turn().append(kit.code, kit.stub).append(kit.tests, &test)
    };
    kit.run([red("[a]"), kit.green()], "1").0.exits(0).stdout_lacks("Notes");
    kit.start_again(&start);
    kit.run([red("(a)"), kit.green().sh(kit.update)], "1").0.exits(3);
    assert_eq!(kinds(&kit.project.checkpoint()["review"]), ["snapshot_changed"]);
}

#[test]
fn an_old_snapshot_that_fails_is_not_updated_and_gets_its_own_advice() {
    let kit = Kit::jest();
    let (outcome, agent) =
        kit.run([kit.red(), kit.green_changing_label("new"), turn().sh(kit.update)], "2");
    outcome.exits(3);
    let advice = &agent.seen()[2].instruction;
    assert!(
        advice.contains("regenerate that snapshot and no other") && advice.contains("olda"),
        "{advice}"
    );
    assert_eq!(kinds(&kit.project.checkpoint()["review"]), ["snapshot_changed"]);

    let agent = kit.project.agent([turn()]);
    kit.project
        .run(["--resume", "Are you sure?", "--max-iterations", "3", "--agent-cmd", agent.command()])
        .exits(3);
    assert_eq!(kinds(&kit.project.checkpoint()["review"]), ["snapshot_changed"]);
}

#[test]
fn only_the_cycles_tests_get_their_snapshots() {
    let kit = Kit::jest();
    let users = "test('mine', () => expect(ui.label('mine')).toMatchSnapshot());\n";
    kit.project.write(kit.tests, kit.project.read(kit.tests) + users).commit_all("Add a test");
    kit.proves([kit.red(), kit.green()], &["still_failing"]);
    assert!(!kit.project.read("__snapshots__/ui.test.js.snap").contains("mine"));
}

#[test]
fn no_other_command_records_one() {
    let Kit { project, code, tests, real, new_test, .. } = Kit::jest();
    project.write(code, project.read(code) + real).write(tests, project.read(tests) + &new_test);
    project.commit_all("Add badges");
    let words = "snapshot has not been recorded";
    project.run(["check"]).stdout_has(words);
    project.run(["verify", "HEAD~1"]).stdout_has(words);
    let agent = project.agent([turn().append(code, "// Badges.\n"), turn()]);
    project
        .run([
            "iterate",
            "Make the tests pass",
            "--max-attempts",
            "2",
            "--agent-cmd",
            agent.command(),
        ])
        .exits(7);
    assert!(agent.seen()[1].instruction.contains("record the snapshot with the runner"));

    project.run(["--undo"]).exits(0);
    project.run(["--archive"]).exits(0);
    project.run(["install", "--always"]).exits(0);
    let conversation = project.conversation("ours");
    conversation.say("Add a test");
    conversation.writes("more.test.js", "test('more', () => expect(1).toMatchSnapshot());");
    conversation.stop().tells_agent(words);
    assert_eq!(project.git(["status", "--porcelain", "__snapshots__"]), "");
}

#[test]
fn a_snapshot_that_red_changes_is_judged_like_any_expected_value() {
    let kit = Kit::jest();
    let start = kit.project.git(["rev-parse", "HEAD"]);
    let file = "__snapshots__/ui.test.js.snap";
    let agent = kit
        .project
        .agent([turn().replace(file, "olda", "newa"), turn().replace(kit.code, "old", "new")]);
    kit.project.run(["--agent-cmd", agent.command(), "- [ ] A label starts with new"]).exits(0);
    assert_eq!(kinds(&kit.project.checkpoint()["notes"]), ["test_updated"]);

    kit.start_again(&start);
    let all_at_once = turn()
        .append(kit.code, kit.real)
        .replace(kit.code, "old", "new")
        .append(kit.tests, &kit.new_test);
    let agent = kit.project.agent([all_at_once.sh(kit.update)]);
    let request = "- [ ] A badge shows its text in brackets, as a Jest snapshot proves";
    kit.project.run(["--force", "--agent-cmd", agent.command(), request]).exits(3);
    assert_eq!(kinds(&kit.project.checkpoint()["review"]), ["test_changed"]);
}

#[test]
fn a_later_criterion_may_regenerate_an_earlier_ones_snapshot() {
    let kit = Kit::jest();
    let pad = "test('pads', () => expect(ui.badge('b')).toContain(' b '));\n";
    let agent = kit.project.agent([
        kit.red(),
        kit.green(),
        turn().append(kit.tests, pad),
        turn().replace(kit.code, "[${text}]", "[ ${text} ]").sh(kit.update),
    ]);
    let request = format!("{BADGE}\n- [ ] A badge has spaces around its text");
    kit.project
        .run(["--agent-cmd", agent.command(), &request])
        .exits(3)
        .stdout_has("proved by ui.test.js::pads");
    assert_eq!(agent.phases(), ["red", "green", "red", "green"]);
    assert_eq!(kinds(&kit.project.checkpoint()["review"]), ["snapshot_changed"]);
}

#[test]
fn a_project_without_snapshots_hears_nothing_of_them() {
    let project = Project::fixture("pytest");
    let agent = project.agent([py::red(), py::green()]);
    project.run(["--agent-cmd", agent.command(), SUB]).exits(0);
    assert!(agent.seen().iter().all(|turn| !turn.instruction.to_lowercase().contains("snapshot")));
}
