//! A repository with an instant agent and an instant test gate.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::timing::{Call, SERIAL};

pub const BINARY: &str = env!("CARGO_BIN_EXE_auto-loop");

/// Test `tests/N.sh` passes once `src/N` is there.
pub const AGENT: &str = r#"n=$AUTO_LOOP_CRITERION; case $AUTO_LOOP_PHASE in
    red) echo "test -f src/$n" > tests/$n.sh;; green) echo done > src/$n;; esac"#;

/// Each criterion adds a test to the end of `test_app.py`, and a function to the end of `app.py`.
pub const APPENDING_AGENT: &str = r#"n=$AUTO_LOOP_CRITERION; case $AUTO_LOOP_PHASE in
    red) printf '    def test_%s(self): self.assertEqual(app.times_%s(7), %s)\n' $n $n $((7 * n)) >> test_app.py;;
    green) echo "def times_$n(a): return a * $n" >> app.py;; esac"#;

const EXIT_CODE_GATE: &str = "test = 'for t in tests/*.sh; do . ./$t || exit 1; done'\n";
const JUNIT_GATE: &str = r#"junit = "report.xml"
test = '''exec > report.xml; echo '<testsuite>'; cat cases.xml; for t in tests/*.sh; do
    echo "<testcase file='$t' classname='acceptance' name='the behaviour of $t holds'>"
    . ./$t || echo '<failure message="expected the file to be there, but it was not"/>'
    echo '</testcase>'
done; echo '</testsuite>' '''
"#;

pub struct Project {
    _home: TempDir,
    root: PathBuf,
}

/// A place is where the agent works.
#[derive(Clone, Copy)]
pub enum Place {
    UsersTree,
    Lane,
}

impl Place {
    pub const BOTH: [Self; 2] = [Self::UsersTree, Self::Lane];

    pub fn name(self) -> &'static str {
        match self {
            Self::UsersTree => "in place",
            Self::Lane => "in a lane",
        }
    }

    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::UsersTree => &["--in-place"],
            Self::Lane => &[],
        }
    }
}

/// Returns a unittest file whose one test is `body`.
pub fn test_file(body: &str) -> String {
    format!("import os, unittest, app\nclass T(unittest.TestCase):\n    def test(self): {body}\n")
}

pub fn checklist(criteria: usize) -> String {
    let item = |n| format!("- [ ] Part {n} of the order page shows what the customer chose\n");
    format!("The order page\n\n{}", (1..=criteria).map(item).collect::<String>())
}

impl Project {
    pub fn with_files(files: usize) -> Self {
        let home = TempDir::new().unwrap();
        let project =
            Self { root: home.path().canonicalize().unwrap().join("project"), _home: home };
        for n in 0..files {
            project.write(&Self::source(n, "txt"), &format!("line {n}\n").repeat(40));
        }
        project.write(
            "../.gitconfig",
            "[user]\nname = bench\nemail = bench@auto-loop.invalid\n[gc]\nauto = 0\n",
        );
        project.write("tests/0.sh", "true\n");
        project.write(".gitignore", "report.xml\n__pycache__\nnode_modules\n*.o\n");
        project.write("auto-loop.toml", EXIT_CODE_GATE);
        project.git(&["init"]);
        // Files written in the same second as the index would slow `git status`, and flatter us.
        std::thread::sleep(Duration::from_millis(1_100));
        project.commit();
        project
    }

    /// Returns the path of the `n`th tracked file, with this extension.
    pub fn source(n: usize, extension: &str) -> String {
        format!("src/d{}/e{}/f{n}.{extension}", n / 400, n / 20)
    }

    pub fn install_packages(&self, files: usize) {
        for n in 0..files {
            let path = format!("node_modules/p{}/d{}/f{n}.js", n / 40, n / 8);
            self.write(&path, &format!("line {n}\n").repeat(n % 1_000));
        }
    }

    pub fn cloned(&self) -> Self {
        let home = TempDir::new().unwrap();
        let clone = Self { root: home.path().canonicalize().unwrap().join("project"), _home: home };
        self.git(&["clone", "--quiet", ".", clone.root.to_str().unwrap()]);
        fs::copy(self.root.with_file_name(".gitconfig"), clone.root.with_file_name(".gitconfig"))
            .unwrap();
        clone
    }

    /// Makes the gate report this many more tests, one by one.
    pub fn with_tests(self, tests: usize) -> Self {
        let case =
            |n| format!("<testcase classname='unit.group{}' name='case {n} holds'/>\n", n / 25);
        self.write("cases.xml", &(0..tests).map(case).collect::<String>());
        self.write("auto-loop.toml", JUNIT_GATE);
        self.commit();
        self
    }

    /// Gives it the two files that [`APPENDING_AGENT`] adds to.
    pub fn with_app(self) -> Self {
        self.write("app.py", "");
        self.write("test_app.py", &test_file("self.assertTrue(app)"));
        self.commit();
        self
    }

    /// Runs the loop until `done` of `criteria` are proved.
    pub fn prove(&self, place: Place, criteria: usize, done: usize) -> Duration {
        let args =
            ["--agent-cmd", AGENT, "--max-iterations", &done.to_string(), &checklist(criteria)];
        let mut call = self.call(place.flags().iter().chain(&args));
        call.exits = if done < criteria { 5 } else { 0 };
        call.time()
    }

    pub fn fill_changelog(&self, lines: usize) {
        let event = |n| {
            let file = format!("src/f{}.txt", n % 500);
            let event = json!({"id": format!("event-{n}"), "timestamp": "2027-01-01T00:00:00Z", "session_id": "earlier",
                "event_type": "file_modified", "agent": "claude", "iteration": 1, "summary": file, "files": [file]});
            format!("{event}\n")
        };
        self.write(".director-mode/changelog.jsonl", &(0..lines).map(event).collect::<String>());
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn checkpoint(&self) -> Value {
        serde_json::from_str(&self.call(["--status", "--json"]).output()).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", "Set up"]);
    }

    pub fn git(&self, args: &[&str]) -> String {
        self.git_call(args).output()
    }

    pub fn git_call(&self, args: &[&str]) -> Call {
        self.program("git", args)
    }

    pub fn call(&self, args: impl IntoIterator<Item: AsRef<str>>) -> Call {
        self.program(BINARY, args)
    }

    pub fn hook(&self, event: &str, mut payload: Value) -> Call {
        payload["hook_event_name"] = event.into();
        payload["cwd"] = json!(self.root);
        payload.as_object_mut().unwrap().entry("session_id").or_insert("owner".into());
        self.call(["hook"]).stdin(payload.to_string())
    }

    /// Returns the call by which a conversation's host passes on `/auto-loop ARGUMENTS`.
    pub fn slash_command(&self, arguments: &str) -> Call {
        let payload =
            json!({"command_name": "auto-loop", "command_args": arguments, "prompt": SERIAL});
        self.hook("UserPromptExpansion", payload)
    }

    pub fn program(&self, program: &str, args: impl IntoIterator<Item: AsRef<str>>) -> Call {
        Call::new(program, args).within(&self.root)
    }
}
