//! What an earlier release wrote still opens, loses nothing, and goes on to the same commits.
//!
//! `fixtures/formats/README.md` tells how the recorded runs were made.

use serde_json::{Value, json};

use crate::support::calc::{SUB, SUB_AND_MUL, py, sh};
use crate::support::*;

/// These are the checkpoint's fields in `docs/files.md`, but for `version` and auto-loop's own.
const FIELDS: &str = "id mode request title guidance status reason phase current_iteration \
    max_iterations started_at updated_at completed_at last_test_result files_changed summary \
    key_learnings gates agent options limits spent";
/// These are its lists, with the documented fields of their items.
const LISTS: [(&str, &str); 4] = [
    ("acceptance_criteria", "id description done evidence/kind evidence/tests evidence/commit"),
    ("review", "id kind reason diff"),
    ("accepted", "id kind reason diff"),
    ("attempts", "number action outcome criteria_met criteria_failed learning next_approach"),
];

const CHECKPOINT: &str = ".auto-loop/checkpoint.json";
/// A recorded checkpoint names its agent by this command, which holds no path.
const AGENT: &str = "scripted-agent";
const STOP: &str = "auto-loop --stop";

fn fixture(name: &str) -> String {
    fs_err::read_to_string(source("fixtures/formats").join(name)).unwrap()
}

/// Tells whether `new` has all that `old` has. Later versions may add fields.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[track_caller]
fn assert_keeps_documented_fields(new: &Value, old: &Value) {
    let mut pointers: Vec<_> = FIELDS.split_whitespace().map(|name| format!("/{name}")).collect();
    for (list, fields) in LISTS {
        assert_eq!(items(&new[list]).count(), items(&old[list]).count(), "the length of {list}");
        for index in 0..items(&old[list]).count() {
            let named = fields.split(' ').map(|field| format!("/{list}/{index}/{field}"));
            pointers.extend(named.filter(|pointer| old.pointer(pointer).is_some()));
        }
    }
    for pointer in pointers {
        let (new, old) = (new.pointer(&pointer), old.pointer(&pointer).unwrap());
        assert!(new.is_some_and(|new| holds(new, old)), "{pointer} was {old}, and is {new:?}");
    }
}

/// Checks that the commands which only read show the whole run, and change no file.
fn assert_opens(project: &Project) {
    let (files, written) = (project.files(), project.checkpoint());
    assert_keeps_documented_fields(&project.run(["--status", "--json"]).exits(0).json(), &written);
    for command in ["--status", "report"] {
        let shown = project.run([command]).exits(0).stdout_has(written["status"].as_str().unwrap());
        assert_eq!(shown.stderr, "");
        items(&written["acceptance_criteria"]).fold(shown, |shown, criterion| {
            shown.stdout_has(criterion["description"].as_str().unwrap())
        });
    }
    assert_changelog_opens(project);
    let now = project.files();
    let mut changed = files.keys().chain(now.keys());
    assert_eq!(changed.find(|path| files.get(*path) != now.get(*path)), None, "reading wrote");
}

fn assert_changelog_opens(project: &Project) {
    let read = project.run(["changelog", "--json", "--limit", "100"]).exits(0).json();
    assert!(holds(&read["events"], &project.changelog().into()), "{read:#}");
    project.run(["changelog"]).exits(0).stdout_has("session_start");
}

/// Returns the auto-loop on the project's PATH, which is the released one during a recording.
fn auto_loop<'a>(project: &Project, args: impl IntoIterator<Item = &'a str>) -> Invocation {
    project.program("auto-loop", args)
}

fn install(project: &Project, agent: ScriptedAgent) -> ScriptedAgent {
    project.write_script(project.bin().join(AGENT), agent.command());
    agent
}

/// Starts a run whose agent plays `turns`.
fn start(project: &Project, turns: impl IntoIterator<Item = Turn>, args: &[&str]) -> Outcome {
    let _agent = install(project, project.agent(turns));
    auto_loop(project, args.iter().copied().chain(["--agent-cmd", AGENT])).run()
}

fn resume(project: &Project) -> Outcome {
    auto_loop(project, ["--resume"]).run()
}

/// A case is a run that one version leaves unfinished and another takes to its end.
struct Case {
    name: &'static str,
    fixture: &'static str,
    /// Takes the run to where it is recorded.
    begin: fn(&Project),
    /// Returns the agent that works after that.
    agent: fn(&Project) -> ScriptedAgent,
    /// Takes the run from there to its end.
    go_on: fn(&Project) -> Outcome,
}

impl Case {
    fn new(name: &'static str, begin: fn(&Project)) -> Self {
        Self { name, fixture: "shell", begin, agent: sh::honest, go_on: resume }
    }

    /// Checks the recorded run against this version, and returns it as it ended.
    fn check(&self) -> Project {
        if let Some(released) = std::env::var_os("RECORD_FORMATS_WITH") {
            self.record(released.as_ref());
        }
        let project = Project::restore(&fixture(&format!("runs-1/{}.txt", self.name)));
        let (original, events) = (project.read(CHECKPOINT), project.changelog());
        assert_opens(&project);

        let expected = fixture(&format!("runs-1/{}.ending.json", self.name));
        let (ending, expected) = (self.ending(&project), expected.parse::<Value>().unwrap());
        assert!(ending == expected, "expected {expected:#}\nfound {ending:#}");
        assert!(project.changelog().starts_with(&events), "the changelog lost events");
        project.git(["fsck", "--strict"]);

        let new_run = Project::shell().run(["--dry-run", "--json", "--agent", "none", SUB]).json();
        assert_eq!(project.checkpoint()["version"], new_run["version"]);
        let is_kept = project.files().values().any(|bytes| bytes == original.as_bytes());
        assert!(new_run["version"] == 1 || is_kept, "the upgrade did not keep the original");
        project
    }

    /// Records the run, and the ending that `released` itself reaches, unless they are there.
    fn record(&self, released: &std::path::Path) {
        let path = source(&format!("fixtures/formats/runs-1/{}.txt", self.name));
        if path.exists() {
            return;
        }
        let project = Project::fixture(self.fixture);
        fs_err::os::unix::fs::symlink(released, project.bin().join("auto-loop")).unwrap();
        (self.begin)(&project);
        assert_eq!(project.checkpoint()["version"], 1);
        let (recording, ending) = (project.record(), self.ending(&project));
        project.write(path.with_extension("ending.json"), format!("{ending:#}\n"));
        project.write(path, recording);
    }

    /// Goes on to the end, and returns all that must not depend on the version that did so.
    ///
    /// Commits are compared by their trees, and REFACTOR turns are left out, because a release
    /// may word a commit differently or spare a turn.
    fn ending(&self, project: &Project) -> Value {
        let agent = install(project, (self.agent)(project));
        let exit = (self.go_on)(project).status.code();
        let run = project.checkpoint();
        let lines = |line: &str| Vec::from_iter(project.sh(line).lines().map(String::from));
        let criterion = |criterion: &Value| {
            let evidence = &criterion["evidence"];
            let tree = |commit| project.git(["show", "--no-patch", "--format=%T", commit]);
            let tree = evidence["commit"].as_str().map(tree);
            json!({ "done": criterion["done"], "evidence": evidence["kind"], "tests": evidence["tests"], "tree": tree })
        };
        let each = |list, field| Vec::from_iter(items(&run[list]).map(|item| item[field].clone()));
        json!({
            "exit": exit,
            "id": run["id"],
            "status": run["status"],
            "iterations": run["current_iteration"],
            "turns": Vec::from_iter(agent.phases().into_iter().filter(|phase| phase != "refactor")),
            "criteria": Vec::from_iter(items(&run["acceptance_criteria"]).map(criterion)),
            "attempts": each("attempts", "outcome"),
            "learned": run["key_learnings"],
            "review": each("review", "kind"),
            "accepted": each("accepted", "kind"),
            "trees": lines("git log --reverse --format=%T"),
            "files": lines("git status --short --branch"),
            "staged": lines("git diff --cached"),
            "unstaged": lines("git diff"),
            "untracked": lines("git ls-files --others --exclude-standard | xargs grep '' /dev/null || :"),
            "stashes": lines("git stash list --format=%H"),
        })
    }
}

#[test]
fn a_run_stopped_in_red() {
    let begin = |project: &Project| {
        start(project, [sh::red(), sh::green(), turn().sh(STOP)], &[SUB_AND_MUL]).exits(4);
        assert_eq!(project.checkpoint()["phase"], "red");
    };
    Case::new("red", begin).check();
}

#[test]
fn a_run_stopped_in_green_after_a_rejection() {
    let begin = |project: &Project| {
        let falls_short = turn().append("calc.sh", "# Differences.\n").sh(STOP);
        start(project, [sh::red(), falls_short], &[SUB_AND_MUL]).exits(4);
        assert_eq!(project.checkpoint()["phase"], "green");
    };
    Case::new("green", begin).check();
}

fn kill_in_commit(project: &Project, crash_point: &str) {
    let _agent = install(project, sh::honest(project));
    let start = auto_loop(project, ["--agent-cmd", AGENT, SUB_AND_MUL]);
    start.env("AUTO_LOOP_CRASH_AT", crash_point).run().dies_of(Signal::ABORT);
    assert_eq!(project.checkpoint()["phase"], "commit");
}

#[test]
fn a_run_killed_before_its_commit() {
    Case::new("commit-pending", |project| kill_in_commit(project, "before-commit")).check();
}

#[test]
fn a_run_killed_between_the_branch_and_the_index() {
    Case::new("commit-half-made", |project| kill_in_commit(project, "commit-ref-moved")).check();
}

/// Leaves one criterion waived, with a change, as an item for review.
fn waive(project: &Project, request: &str) {
    let waiver = turn().sh("auto-loop waive 'no test can show it'");
    let change = turn().append("calc.sh", "negate() { echo $((-$1)); }\n");
    start(project, [waiver, change], &[request]).exits(3);
}

#[test]
fn a_run_that_needs_review_is_sent_back() {
    let go_on = |project: &Project| auto_loop(project, ["--resume", "It needs a test"]).run();
    Case { go_on, ..Case::new("needs-review", |project| waive(project, SUB)) }.check();
}

#[test]
fn a_run_in_a_dirty_tree() {
    let begin = |project: &Project| {
        let littering = "for test in tests/*.sh; do echo ran >gate.out; sh $test || exit 1; done";
        project.write("auto-loop.toml", format!("test = '{littering}'\n"));
        project.sh("printf '# Sums.\\n\\n\\n%s\\n' \"$(cat calc.sh)\" >calc.sh
            echo old | tee notes motto; git add --all; git commit -qm 'Add notes'
            echo stashed >notes; git stash -q
            echo staged >notes; git add notes; echo unstaged >>notes
            echo mine >untracked; echo mine >motto");
        project.write("calc.sh", project.read("calc.sh").replace("Sums", "My sums"));
        // `motto` is entangled with the user's edit, while the hunks in `calc.sh` come apart.
        let green = sh::green().write("motto", "ours\n");
        let turns = [sh::red(), green, turn(), sh::second_red().sh(STOP)];
        start(project, turns, &[SUB_AND_MUL]).exits(4).stdout_has("yours and the run's: motto");
    };
    Case::new("dirty-tree", begin).check();

    let board = Project::restore(&fixture("runs-1/dirty-tree.txt")).run(["--status"]).exits(0);
    board
        .stdout_has("the unfinished cycle's: tests/mul.sh\n")
        .stdout_has("yours: calc.sh, notes, untracked\n")
        .stdout_has("yours and the run's: motto\n")
        .stdout_has("gate.out (written by a gate)");
}

#[test]
fn an_iterate_run_that_is_out_of_attempts() {
    let begin = |project: &Project| {
        project.write("calc.sh", "add() { echo 0; }\n").commit_all("Break add");
        let note = "auto-loop record --failure --action 'tried 1' --learning 'not a constant' --next 'use both'";
        let guess = turn().write("calc.sh", "add() { echo 1; }\n").sh(note);
        start(project, [guess], &["iterate", "Mend the tests", "--max-attempts", "1"]).exits(7);
    };
    let agent = |project: &Project| {
        project.agent([turn().write("calc.sh", "add() { echo $(($1 + $2)); }\n")])
    };
    let go_on = |project: &Project| auto_loop(project, ["--resume", "--max-attempts", "3"]).run();
    Case { agent, go_on, ..Case::new("iterate", begin) }.check();
}

#[test]
fn a_run_with_results_for_each_test() {
    let begin = |project: &Project| {
        let failing = "import calc\n\n\ndef test_old():\n    assert calc.add(1, 1) == 3\n";
        project.write("tests/test_old.py", failing).commit_all("Add a failing test");
        let second_red = turn().write("tests/test_mul.py", py::TEST_MUL).sh(STOP);
        start(project, [py::red(), py::green(), turn(), second_red], &[SUB_AND_MUL]).exits(4);
    };
    let agent = |project: &Project| project.agent([turn().append("calc.py", py::MUL_CODE)]);
    Case { fixture: "pytest", agent, ..Case::new("pytest", begin) }.check();
}

/// Writes the code that makes `sh::red`'s test pass.
const ADD_SUB: &str = "echo 'sub() { echo $(($1 - $2)); }' >>calc.sh";
const ADD_TEST_SUB: &str = "echo '. ./calc.sh; [ \"$(sub 5 3)\" = 2 ]' >tests/sub.sh";

#[test]
fn a_run_by_hand_in_mid_turn() {
    let begin = |project: &Project| {
        auto_loop(project, ["--agent", "none", "--no-refactor", SUB]).run().exits(0);
        project.sh(&format!("{ADD_TEST_SUB}; auto-loop step; {ADD_SUB}"));
    };
    let go_on = |project: &Project| auto_loop(project, ["step"]).run();
    Case { go_on, ..Case::new("by-hand", begin) }.check();
}

fn hook(project: &Project, recording: &str, changes: Value) -> Outcome {
    let payload = project.conversation("ours").payload(recording, changes);
    let hook = auto_loop(project, ["hook"]).env("CLAUDE_PROJECT_DIR", project.root());
    hook.env("CLAUDECODE", "1").stdin(payload).run()
}

#[test]
fn a_conversation_in_mid_turn() {
    let begin = |project: &Project| {
        let args = format!("--no-refactor {SUB}");
        let command = json!({ "command_name": "auto-loop:auto-loop", "command_args": args });
        hook(project, "user-prompt-expansion", command).exits(0);
        project.sh(ADD_TEST_SUB);
        hook(project, "stop", json!({ "prompt_id": "red" })).exits(0).stdout_has("GREEN");
        project.sh(ADD_SUB);
    };
    let go_on = |project: &Project| hook(project, "stop", json!({ "prompt_id": "green" }));
    Case { go_on, ..Case::new("conversation", begin) }.check();
}

fn archives(project: &Project) -> Vec<(String, Vec<u8>)> {
    let files = project.files().into_iter();
    files.filter(|(path, _)| path.starts_with(".auto-loop/archive/")).collect()
}

#[test]
fn a_run_is_accepted_beside_an_archive_that_stays_whole_and_opens() {
    let begin = |project: &Project| {
        start(project, [sh::red(), sh::green()], &[SUB]).exits(0);
        auto_loop(project, ["--archive"]).run().exits(0);
        waive(project, "- [ ] Negates");
    };
    let go_on = |project: &Project| auto_loop(project, ["--accept"]).run();
    let ended = Case { go_on, ..Case::new("archive", begin) }.check();
    let recorded = Project::restore(&fixture("runs-1/archive.txt"));
    let (archived, written) = (archives(&recorded), recorded.checkpoint());
    assert!(archives(&ended) == archived, "the archive has changed");

    recorded.run(["--archive"]).exits(0);
    let both = archives(&recorded);
    assert!(archived.iter().all(|file| both.contains(file)), "the first archive has changed");
    let checkpoints = both.iter().filter(|(path, _)| path.ends_with("/checkpoint.json"));
    let opened = checkpoints.map(|(_, bytes)| {
        let read = recorded.write(CHECKPOINT, bytes).run(["--status", "--json"]).exits(0).json();
        assert_keeps_documented_fields(&read, &recorded.checkpoint());
        read
    });
    let (second, first): (Vec<_>, Vec<_>) = opened.partition(|run| run["id"] == written["id"]);
    assert_eq!(first[0]["status"], "completed");
    assert_keeps_documented_fields(&second[0], &written);
}

#[test]
fn a_checkpoint_from_a_clone_opens_and_resumes_with_its_work_unproved() {
    let project = Project::shell();
    project.write(CHECKPOINT, fixture("checkpoint-1.json"));
    let read = project.run(["--status", "--json"]).exits(0).json();
    assert_keeps_documented_fields(&read, &fixture("checkpoint-1.json").parse().unwrap());
    project.run(["report"]).exits(0).stdout_has("Subtracts");

    project.run(["--resume", "--agent-cmd", sh::honest(&project).command()]).exits(3);
    assert_eq!(project.evidence(), ["unproved", "proved"]);
}

#[test]
fn a_changelog_opens() {
    let project = Project::shell();
    assert_changelog_opens(
        project.write(".director-mode/changelog.jsonl", fixture("changelog-1.jsonl")),
    );
}
