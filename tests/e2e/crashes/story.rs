//! One story is told in every way that a run can be driven, and must always end the same.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::calc::{SUB_AND_MUL, sh};
use crate::support::{Invocation, Outcome, Project, ScriptedAgent, turn};

/// It leaves a file behind, as coverage tools do, which no commit may take.
pub const GATE: &str = "for test in tests/*.sh; do : >\"${test#*/}.out\"; sh $test || exit 1; done";
const HALF: &str = "half() { echo $(($1 / 2)); }\n";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    InPlace,
    OneLane,
    /// The story then has two more criteria, and all four add to the file that the user has edited.
    ThreeLanes,
    /// By hand; after a kill, `--resume`.
    StepsAndResume,
    /// By hand; after a kill, `step` again.
    StepsAlone,
    /// In Claude Code's hooks; after a kill, `/auto-loop --resume`.
    Conversation,
}

impl Way {
    pub const IN_PLACE: [Self; 4] =
        [Self::StepsAlone, Self::StepsAndResume, Self::Conversation, Self::InPlace];
    pub const IN_LANES: [Self; 2] = [Self::OneLane, Self::ThreeLanes];

    pub fn has_driver(self) -> bool {
        matches!(self, Self::InPlace | Self::OneLane | Self::ThreeLanes)
    }
}

/// Two criteria, one rejected turn, and a user with work of every kind in the tree.
pub struct Story {
    agent: ScriptedAgent,
    pub project: Project,
    way: Way,
}

/// Whether the story's commits go through the real `pre-commit`, which puts the user's edits aside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hooks {
    None,
    PreCommit,
}

impl Story {
    pub fn new(way: Way, hooks: Hooks) -> Self {
        let project = Project::shell().in_lanes();
        project.write("calc.sh", "# Sums.\n\n\n".to_owned() + &project.read("calc.sh"));
        project.write("auto-loop.toml", format!("test = '{GATE}'"));
        project.write("notes", "old\n").commit_all("Add notes");
        if hooks == Hooks::PreCommit {
            project.use_pre_commit("true");
        }
        project.sh("echo stashed >notes; git stash -q; echo staged >notes; git add notes
            echo edited >>notes; echo mine >untracked");
        project.write("calc.sh", project.read("calc.sh").replace("Sums", "My sums"));
        let second_try = r#"grep -q '"rejection": {' .auto-loop/checkpoint.json || exit 0"#;
        let test = |call, result| format!(". ./calc.sh\n[ \"$({call})\" = {result} ]\n");
        let agent = project.agent_by_phase([
            ("red", 1, sh::red()),
            ("green", 1, turn().append("calc.sh", HALF).sh(second_try).append("calc.sh", SUB_CODE)),
            // Both halves at once, which takes a replay.
            ("red", 2, sh::second_red().append("calc.sh", MUL_CODE)),
            ("red", 3, turn().write("tests/neg.sh", &test("neg 5", -5))),
            ("green", 3, turn().append("calc.sh", "neg() { sub 0 $1; }\n")),
            ("red", 4, turn().write("tests/div.sh", &test("div 6 3", 2))),
            ("green", 4, turn().append("calc.sh", "div() { echo $(($1 / $2)); }\n")),
        ]);
        Self { agent, project, way }
    }

    /// Takes the run to its end. `attend` runs each command, and may kill it.
    pub fn play(&self, mut attend: impl FnMut(Invocation) -> Outcome) {
        let mut was_killed = false;
        for number in 0..500 {
            let outcome = attend(self.next_command(number, was_killed));
            let outcome = outcome.stdout_lacks("restored").stderr_lacks("restored");
            was_killed = outcome.status.signal().is_some() || outcome.status.code() == Some(130);
            if was_killed && !outcome.stdout.contains("## Ending your turn") {
                continue;
            }
            if !was_killed {
                assert!(outcome.status.success(), "{outcome}");
            }
            if self.project.status() == "completed" {
                return;
            }
            was_killed = false;
            self.take_turn();
        }
        panic!("the run never ended");
    }

    fn next_command(&self, number: u32, was_killed: bool) -> Invocation {
        let project = &self.project;
        let is_new = !project.exists(".git/auto-loop/checkpoint.json");
        let hook = |recording, text: &str| {
            let (id, name) = (number.to_string(), "auto-loop:auto-loop");
            let fields = json!({ "prompt_id": id, "command_name": name, "command_args": text });
            project.conversation("ours").hook(recording, fields)
        };
        let drive = |args: &[&str]| {
            project.auto_loop(["--agent-cmd", self.agent.command()].iter().chain(args))
        };
        match self.way {
            Way::Conversation if is_new => hook("user-prompt-expansion", SUB_AND_MUL),
            Way::Conversation if was_killed => hook("user-prompt-expansion", "--resume"),
            Way::Conversation => hook("stop", ""),
            Way::InPlace if is_new => drive(&["--in-place", SUB_AND_MUL]),
            Way::OneLane if is_new => drive(&[SUB_AND_MUL]),
            Way::ThreeLanes if is_new => drive(&[
                "--jobs",
                "3",
                &format!("{SUB_AND_MUL}\n- [ ] Negates (after: 1)\n- [ ] Divides"),
            ]),
            _ if is_new => project.auto_loop(["--agent", "none", SUB_AND_MUL]),
            way if was_killed && way != Way::StepsAlone => project.auto_loop(["--resume"]),
            _ => project.auto_loop(["step"]),
        }
    }

    fn take_turn(&self) {
        let run = self.project.checkpoint();
        let iteration = run["current_iteration"].as_u64().unwrap() + 1;
        let agent = self.project.program("sh", ["-c", self.agent.command()]);
        let agent = agent.env("AUTO_LOOP_PHASE", run["phase"].as_str().unwrap());
        let agent =
            agent.env("AUTO_LOOP_CRITERION", run["lane"]["cycle"]["criteria"][0].to_string());
        agent.env("AUTO_LOOP_ITERATION", iteration.to_string()).run().exits(0);
    }

    /// All that must not depend on kills.
    pub fn ending(&self) -> Value {
        let (project, run) = (&self.project, self.project.checkpoint());
        let all = |field: &str, pointer: &str| -> Vec<Value> {
            run[field]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|it| it.pointer(pointer))
                .cloned()
                .collect()
        };
        let mut evidence = all("acceptance_criteria", "/evidence/commit");
        let commits =
            project.git(["log", "--reverse", "--format=%H", &format!("-{}", evidence.len())]);
        let (mut commits, mut attempts) =
            (Vec::from_iter(commits.lines()), all("attempts", "/observed"));
        let mut iterations = run["current_iteration"].as_u64().unwrap();
        let mut history = "git log --format='%T %s'; git diff";
        // Several lanes may land in any order, so each commit is tried, and the lines are compared as a set.
        if self.way == Way::ThreeLanes {
            project.assert_every_commit_passes(GATE);
            commits.sort_unstable();
            // The one rejected turn costs no iteration if a resume merges before it judges that turn.
            if attempts.iter().all(|it| it == "passed") {
                attempts.push("still failing: test".into());
                iterations += 1;
            }
            [&mut evidence, &mut attempts]
                .into_iter()
                .for_each(|it| it.sort_by_key(Value::to_string));
            history = "git log --format=%s -p -U0 | grep -v '^@@\\|^index' | sort; git diff | grep '^[-+]'";
        }
        assert_eq!(evidence, commits);
        json!({
            "history": project.sh(history),
            "git": project.sh("git fsck --strict --no-dangling 2>&1; git branch
                git status --short --branch; git diff --cached; git stash show -p
                cat untracked; git for-each-ref refs/auto-loop; find .git/*.lock .git/refs -name '*.lock' || :"),
            "evidence": project.evidence(),
            "attempts": attempts,
            "counts": [iterations, run["max_iterations"], run["spent"]["turns"]],
            "review": run["review"],
            "files": run["files_changed"],
        })
    }
}

pub const SUB_CODE: &str = "sub() { echo $(($1 - $2)); }\n";
const MUL_CODE: &str = "mul() { echo $(($1 * $2)); }\n";

/// The ending, and how long each command took on the way.
pub fn undisturbed(way: Way, hooks: Hooks) -> (Value, Vec<Duration>) {
    let (story, mut times) = (Story::new(way, hooks), Vec::new());
    story.play(|command| {
        let began = Instant::now();
        let outcome = command.run();
        times.push(began.elapsed());
        outcome
    });
    let ending = story.ending();
    let (tests, counts) = match way {
        Way::ThreeLanes => (&["div", "mul", "neg", "sub"][..], [5, 20, 8]),
        _ => (&["mul", "sub"][..], [3, 20, 4]),
    };
    let files =
        ["calc.sh".to_owned()].into_iter().chain(tests.iter().map(|it| format!("tests/{it}.sh")));
    assert_eq!(ending["evidence"], json!(vec!["proved"; tests.len()]));
    assert_eq!(ending["files"], Value::from_iter(files));
    assert_eq!(ending["counts"], json!(counts));
    // Without a resume, the rejected turn is never free.
    assert_eq!(story.project.checkpoint()["current_iteration"], counts[0]);
    (ending, times)
}
