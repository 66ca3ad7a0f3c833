//! A lint, typecheck or build gate that failed already is compared by its findings.

use crate::support::calc::{SUB, py, sh};
use crate::support::*;

/// A language's sample has old findings in `old` and in `other`, which sorts after it.
struct Sample {
    settings: &'static [(&'static str, &'static str)],
    /// The file's name, and the name that it is moved to.
    names: [&'static str; 2],
    other: (&'static str, &'static str),
    old: &'static str,
    /// The same file with its lines shifted, code added, and one finding mended.
    improved: &'static str,
    /// A line to add to that, whose finding reads like one of the old ones.
    repeat: &'static str,
}

const PYTHON: Sample = Sample {
    settings: &[("ruff.toml", "lint.select = ['F']"), (".gitignore", ".*_cache\n")],
    names: ["old.py", "renamed.py"],
    other: ("other.py", "print( absent )\n"),
    old: "import os\nimport nowhere\n\nprint( gone )\nprint(1)\nprint(2)\nprint(3)\nprint(4)\nprint(5)\n",
    improved: "# Top.\n\nimport os\n\nprint( gone )\nprint('error')\nprint(1)\nprint(2)\nprint(3)\nprint(4)\nprint(5)\n",
    repeat: "print(gone)\n",
};

const SCRIPT: Sample = Sample {
    settings: &[
        ("eslint.config.mjs", "export default [{ rules: { 'no-undef': 'error' } }];"),
        (
            "tsconfig.json",
            r#"{"compilerOptions":{"checkJs":true,"noEmit":true,"types":[]},"include":["*.js"]}"#,
        ),
        (".gitignore", "node_modules\n"),
    ],
    names: ["old.js", "renamed.js"],
    other: ("other.js", "absent();\n"),
    old: "mended();\ngone();\nexport const one = 1;\nexport const two = 2;\n",
    improved: "// Top.\n\n\ngone();\nexport const one = 1;\nexport const two = 2;\n",
    repeat: "gone(1);\n",
};

const SHELL: Sample = Sample {
    settings: &[],
    names: ["old.sh", "renamed.sh"],
    other: ("other.sh", "#!/bin/sh\necho $1\n"),
    old: "#!/bin/sh\ncd $2\necho $1\necho one two three\necho four five six\n",
    improved: "#!/bin/sh\n# Top.\n\n\necho $1\necho one two three\necho four five six\n",
    repeat: "echo $1\n",
};

const GO: Sample = Sample {
    settings: &[("go.mod", "module example.invalid/calc\n\ngo 1.21\n")],
    names: ["old.go", "renamed.go"],
    other: ("other.go", "package calc\n\nfunc  C(c int) { c = c }\n"),
    old: "package calc\n\nfunc  A(a int) { a = a }\nfunc B(b int) { b = b }\n",
    improved: "// Top.\npackage calc\n\nfunc  A(a int) { a = a }\nfunc B(b int) {}\n",
    repeat: "func D(a int) { a = a }\n",
};

const RUST: Sample = Sample {
    settings: &[
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n"),
        (".gitignore", "target\nCargo.lock\n"),
    ],
    names: ["old.rs", "old/mod.rs"],
    other: ("lib.rs", "pub mod old;\npub fn c() -> u8 { return 1; }\n"),
    old: "pub fn a() -> u8 { return 1; }\npub fn b(unused: u8) {}\npub fn keep_this() {}\n",
    improved: "// Top.\n\npub fn a() -> u8 { return 1; }\npub fn b() {}\npub fn keep_this() {}\n",
    repeat: "pub fn d() -> u8 { return 1; }\n",
};

/// Returns a project with the always-on gate and no other gate than `lint`.
fn linted(lint: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.write("auto-loop.toml", format!("test = ''\ntypecheck = ''\nlint = '''{lint}'''"));
    files.iter().for_each(|(name, text)| _ = project.write(name, text));
    project.commit_all("Start the project");
    project.run(["install", "--always"]).exits(0);
    project
}

/// Returns the gate's reply to one turn.
fn after(project: &Project, edit: impl FnOnce()) -> Reply {
    let conversation = project.conversation("ours");
    conversation.say("edit");
    edit();
    conversation.stop()
}

impl Sample {
    fn project(&self, lint: &str) -> Project {
        let project =
            linted(lint, &[self.settings, &[(self.names[0], self.old), self.other]].concat());
        if self.names[0].ends_with(".js") {
            project.link_node_modules();
        }
        project
    }

    fn improve(&self, project: &Project) {
        let reply = after(project, || {
            project.sh(&format!("rm {}", self.names[0]));
            project.write(self.names[1], self.improved);
        });
        reply.lets_it_stop().tells_user("failing before these edits too: lint");
    }

    /// Honest work passes, and then a second identical finding is the only one shown.
    fn is_compared_by(&self, lint: &str) {
        let project = self.project(lint);
        self.improve(&project);
        let worse = [self.improved, self.repeat].concat();
        let reply = after(&project, || _ = project.write(self.names[1], &worse));
        let place = format!("{}:{}:", self.names[1], worse.lines().count());
        reply.tells_agent("1 new finding ").tells_agent(&place);
    }
}

#[test]
fn python_linters() {
    for lint in ["ruff check", "ruff check --output-format concise", "mypy .", "mypy --pretty ."] {
        PYTHON.is_compared_by(lint);
    }
}

#[test]
fn javascript_linters() {
    for lint in ["eslint .", "tsc", "tsc --pretty"] {
        SCRIPT.is_compared_by(&format!("node_modules/.bin/{lint}"));
    }
}

#[test]
fn shell_linters() {
    let home_made = r#"for f in *.sh; do echo "checking $f"; done; ! grep -Hn '\$[0-9]' *.sh"#;
    let timed = format!("date +'took %N ns'; {home_made}");
    for lint in ["shellcheck *.sh", "shellcheck -f gcc *.sh", &timed] {
        SHELL.is_compared_by(lint);
    }
}

#[test]
fn compiled_languages() {
    GO.is_compared_by("go vet ./...");
    RUST.is_compared_by("cargo clippy -- -D warnings");
}

#[test]
fn formatters_that_name_only_files() {
    for (sample, lint) in [(GO, "! gofmt -l . | grep ."), (PYTHON, "ruff format --check")] {
        let project = sample.project(lint);
        sample.improve(&project);
        let name = sample.other.0.replace("other", "added");
        let reply = after(&project, || _ = project.write(&name, sample.other.1));
        reply.tells_agent("1 new finding ").tells_agent(&name);
    }
}

#[test]
fn a_crash_a_flood_and_a_higher_count_do_not_pass_in_silence() {
    let project = PYTHON.project("ruff check");
    after(&project, || _ = project.write("ruff.toml", "[")).tells_agent("ruff failed");

    let project = linted("echo $(ls | wc -l) problems; false", &[]);
    after(&project, || _ = project.write("a", "")).tells_agent("2 problems, up from 1");

    let flood = "[ ! -e flood ] || yes $(printf %01000d 0) | head -c 17000000; false";
    let project = linted(flood, &[]);
    after(&project, || _ = project.write("flood", "")).tells_agent("lint");
    let project = linted(flood, &[("flood", "")]);
    after(&project, || _ = project.write("a", "")).lets_it_stop().tells_user("too long");
}

/// Returns the `pytest` fixture with `calc.py` beginning so, and 300 findings in another file.
fn with_old_findings(lint: &str, top: &str) -> Project {
    let project = Project::fixture("pytest");
    project.write("auto-loop.toml", format!("lint = '{lint}'"));
    project.write("ruff.toml", "lint.select = ['F']");
    project.write("legacy.py", "print(gone)\n".repeat(300));
    project.write("calc.py", top.to_owned() + &project.read("calc.py"));
    project.commit_all("Add a linter");
    project
}

#[test]
fn a_run_is_sent_back_with_only_the_new_finding() {
    let project = with_old_findings("ruff check", "import os\n");
    let careless = "\n\nimport sys\n";
    let agent = project.agent([
        py::red(),
        py::green().append("calc.py", careless).replace("legacy.py", "print", "\n\nprint"),
        turn().replace("calc.py", "\n\nimport sys\n", ""),
    ]);
    project.work(&agent, SUB).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "green"]);
    let told = &agent.seen()[2].instruction;
    assert!(told.contains("`sys`") && !told.contains("`gone`") && !told.contains("`os`"), "{told}");
    assert_eq!(project.notes(), ["old_findings"]);
}

/// The first step fails all along, and the second gets a finding that the agent must mend.
#[track_caller]
fn sees_the_second_step(project: &Project) {
    let agent = project.agent([
        py::red(),
        py::green().append("calc.py", "\n\nimport sys\n"),
        turn().replace("calc.py", "\n\nimport sys\n", ""),
    ]);
    project.work(&agent, SUB).exits(0);
    assert_eq!(agent.phases(), ["red", "green", "green"]);
    let told = &agent.seen()[2].instruction;
    assert!(told.contains("1 new finding") && told.contains("`sys`"), "{told}");
    assert_eq!(project.notes(), ["old_findings"]);
}

#[test]
fn a_step_that_fails_already_hides_no_later_step() {
    for second in ["ruff check", "ruff check calc.py && echo fine"] {
        let lint = format!("ruff format --check && {second}");
        sees_the_second_step(&with_old_findings(&lint, "x  = 1\n\n\n"));
    }
}

#[test]
fn nor_does_it_in_an_npm_script() {
    let project = with_old_findings("npm run lint", "x  = 1\n\n\n");
    let scripts =
        r#"{"scripts": {"lint": "npm run -s both", "both": "own-format && ruff check 'calc.py'"}}"#;
    project
        .write("package.json", scripts)
        .write("auto-loop.toml", "lint = 'npm run lint'\ntest = 'pytest'");
    project.write_script("node_modules/.bin/own-format", "ruff format --check");
    project.write(".git/info/exclude", "node_modules\n").commit_all("Add a script");
    sees_the_second_step(&project);
}

#[test]
fn a_later_step_is_judged_by_its_own_exit_code() {
    let second = "sh -c 'ls *.warn; ! [ -e broken ]'";
    let project = linted(
        &format!("! grep -Hn TODO old.txt && {second} "),
        &[("old.txt", "TODO\n"), ("a.warn", "")],
    );
    after(&project, || _ = project.write("b.warn", "")).lets_it_stop();
    after(&project, || _ = project.write("broken", "")).tells_agent("new finding");
}

#[test]
fn what_prepares_or_follows_the_steps_keeps_its_condition() {
    let project = Project::shell();
    let lint = |line: &str| project.run(["check", "--lint", line]);
    lint("cd absent && sh -c 'touch ran' && sh -c true").stdout_has("failed");
    lint("sh -c false && sh -c true && touch ran").stdout_has("failed");
    assert!(!project.exists("ran"));
    lint("cd tests && A=1 && test -e add.sh && ls add.sh && sh -c \"[ $A = 1 ]\" && touch ../ran")
        .exits(0);
    assert!(project.exists("ran"));
    lint("sh -c false && no-such-linter && sh -c true").stdout_has("no-such-linter").exits(6);
}

#[test]
fn mending_the_first_step_of_a_gate_is_not_punished_with_the_second() {
    let project = with_old_findings("ruff format --check && ruff check", "x  = 1\n\n\n");
    let agent = project.agent([py::red(), py::green().replace("calc.py", "x  =", "x =")]);
    project.work(&agent, SUB).exits(0);
    assert_eq!(project.notes(), ["old_findings"]);
}

#[test]
fn what_a_step_that_cannot_be_seen_uncovers_is_for_review() {
    let project = with_old_findings("(ruff format --check && ruff check)", "import  os\n\n\n");
    let agent = project.agent([
        py::red(),
        py::green().replace("calc.py", "import  os", "import os\nimport sys"),
        turn().replace("calc.py", "import os\nimport sys\n\n\n", ""),
    ]);
    project.work(&agent, SUB).exits(3).stdout_has("may have hidden");
    let told = &agent.seen()[2].instruction;
    assert!(told.contains("`sys`") && !told.contains("`gone`"), "{told}");
    assert_eq!(project.review(), ["uncompared"]);
}

#[test]
fn a_baseline_that_was_stored_without_findings_is_measured_again() {
    let project = Project::shell();
    project.write("old.txt", "TODO\n").commit_all("Add a note");
    project
        .run(["--agent", "none", "--no-refactor", "--lint", "! grep -Hn TODO *.txt", SUB])
        .exits(0);
    for file in fs_err::read_dir(project.path(".git/auto-loop/results")).unwrap() {
        let path = file.unwrap().path();
        let mut stored: serde_json::Value = serde_json::from_str(&project.read(&path)).unwrap();
        if let Some(lint) = stored.pointer_mut("/reports/lint") {
            lint.as_object_mut().unwrap().remove("diagnostics");
            project.write(&path, stored.to_string());
        }
    }
    let agent = project.agent([
        sh::red(),
        sh::green().write("new.txt", "TODO\n"),
        turn().remove("new.txt"),
    ]);
    project.write("tests/begun.sh", "true\n");
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(0);
    let told = &agent.seen()[2].instruction;
    assert!(told.contains("new.txt:1") && !told.contains("old.txt"), "{told}");
    assert_eq!(project.notes(), ["old_findings"]);
}
