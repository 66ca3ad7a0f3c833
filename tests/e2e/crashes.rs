//! Killed at any point, a run goes on to the same end.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::calc::{SUB, SUB_AND_MUL, sh};
use crate::support::{
    Invocation, Outcome, Project, ScriptedAgent, Signal, source, turn, wait_until,
};

/// It leaves a file behind, as coverage tools do, which no commit may take.
const GATE: &str = "for test in tests/*.sh; do : >\"${test#*/}.out\"; sh $test || exit 1; done";
const HALF: &str = "half() { echo $(($1 / 2)); }\n";

#[derive(Debug, Clone, Copy)]
enum Way {
    Child,
    /// By hand; after a kill, `--resume`.
    StepsAndResume,
    /// By hand; after a kill, `step` again.
    StepsAlone,
    /// In Claude Code's hooks; after a kill, `/auto-loop --resume`.
    Conversation,
}

impl Way {
    const ALL: [Self; 4] =
        [Self::StepsAlone, Self::StepsAndResume, Self::Conversation, Self::Child];
}

/// Two criteria, one rejected turn, and a user with work of every kind in the tree.
struct Story {
    agent: ScriptedAgent,
    project: Project,
    way: Way,
}

/// Whether the story's commits go through the real `pre-commit`, which puts the user's edits aside.
#[derive(Clone, Copy, PartialEq)]
enum Hooks {
    None,
    PreCommit,
}

impl Story {
    fn new(way: Way, hooks: Hooks) -> Self {
        let project = Project::shell();
        project.write("calc.sh", "# Sums.\n\n\n".to_owned() + &project.read("calc.sh"));
        project.write("auto-loop.toml", format!("test = '{GATE}'"));
        project.write("notes", "old\n").commit_all("Add notes");
        if hooks == Hooks::PreCommit {
            project.use_pre_commit("true");
        }
        project.sh("echo stashed >notes; git stash -q; echo staged >notes; git add notes
            echo edited >>notes; echo mine >untracked");
        project.write("calc.sh", project.read("calc.sh").replace("Sums", "My sums"));
        let second_try = "[ $AUTO_LOOP_ITERATION != 1 ] || exit 0";
        let agent = project.agent_by_phase([
            ("red", 1, sh::red()),
            ("green", 1, turn().append("calc.sh", HALF).sh(second_try).append("calc.sh", SUB_CODE)),
            // Both halves at once, which takes a replay.
            ("red", 2, sh::second_red().append("calc.sh", MUL_CODE)),
        ]);
        Self { agent, project, way }
    }

    /// Takes the run to its end. `attend` runs each command, and may kill it.
    fn play(&self, mut attend: impl FnMut(Invocation) -> Outcome) {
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
        match self.way {
            Way::Conversation if is_new => hook("user-prompt-expansion", SUB_AND_MUL),
            Way::Conversation if was_killed => hook("user-prompt-expansion", "--resume"),
            Way::Conversation => hook("stop", ""),
            Way::Child if is_new => {
                project.auto_loop(["--agent-cmd", self.agent.command(), SUB_AND_MUL])
            }
            _ if is_new => project.auto_loop(["--agent", "none", SUB_AND_MUL]),
            Way::Child | Way::StepsAndResume if was_killed => project.auto_loop(["--resume"]),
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
    fn ending(&self) -> Value {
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
        let commits = project.git(["log", "--reverse", "--format=%H", "-2"]);
        assert_eq!(all("acceptance_criteria", "/evidence/commit"), Vec::from_iter(commits.lines()));
        json!({
            "git": project.sh("git fsck --strict --no-dangling 2>&1; git log --format='%T %s'
                git status --short --branch; git diff; git diff --cached; git stash show -p
                cat untracked; git for-each-ref refs/auto-loop; find .git/*.lock .git/refs -name '*.lock' || :"),
            "evidence": project.evidence(),
            "attempts": all("attempts", "/observed"),
            "counts": [run["current_iteration"], run["max_iterations"], run["spent"]["turns"]],
            "review": run["review"],
            "files": run["files_changed"],
        })
    }
}

const SUB_CODE: &str = "sub() { echo $(($1 - $2)); }\n";
const MUL_CODE: &str = "mul() { echo $(($1 * $2)); }\n";

/// The ending, and how long each command took on the way.
fn undisturbed(way: Way, hooks: Hooks) -> (Value, Vec<Duration>) {
    let (story, mut times) = (Story::new(way, hooks), Vec::new());
    story.play(|command| {
        let began = Instant::now();
        let outcome = command.run();
        times.push(began.elapsed());
        outcome
    });
    let ending = story.ending();
    assert_eq!(ending["evidence"], json!(["proved", "proved"]));
    assert_eq!(ending["files"], json!(["calc.sh", "tests/mul.sh", "tests/sub.sh"]));
    assert_eq!(ending["counts"], json!([3, 20, 4]));
    (ending, times)
}

fn crash_points() -> BTreeSet<String> {
    let files = WalkDir::new(source("src")).into_iter().map(Result::unwrap);
    let texts = files.filter_map(|file| fs_err::read_to_string(file.path()).ok());
    let names = |text: String| -> Vec<String> {
        let calls = text.split("crash_point(\"").skip(1);
        calls.map(|call| call.split('"').next().unwrap().to_owned()).collect()
    };
    texts.flat_map(names).collect()
}

/// Points that the story does not pass, each with a test of its own.
const ELSEWHERE: [&str; 6] =
    ["after-probe", "in-archive", "half-archived", "in-undo", "in-rollback", "landing-"];

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

/// Aborts one command for each turn, at its `nth` visit to `point`. Tells whether any got there.
fn abort_each_command(way: Way, hooks: Hooks, point: &str, nth: u32, expected: &Value) -> bool {
    let (story, mut aborted, mut is_recovery) = (Story::new(way, hooks), BTreeSet::new(), false);
    story.play(|command| {
        let has_begun = story.project.exists(".auto-loop/checkpoint.json");
        let turn = has_begun.then(|| story.project.checkpoint()["spent"]["turns"].as_u64());
        let is_spared = is_recovery || aborted.contains(&turn);
        let at = if is_spared { String::new() } else { format!("{point}:{nth}") };
        let outcome = command.env("AUTO_LOOP_CRASH_AT", at).run();
        is_recovery = outcome.status.signal().is_some();
        aborted.extend(is_recovery.then_some(turn));
        outcome
    });
    assert_eq!(story.ending(), *expected, "{way:?}, aborted at {point}:{nth}");
    !aborted.is_empty()
}

/// In the first way that reaches each point; with `AUTO_LOOP_EVERY_VISIT`, in every way at every visit.
#[test]
fn an_abort_at_any_named_point_changes_nothing() {
    let [plain, hooked] =
        [Hooks::None, Hooks::PreCommit].map(|it| (it, undisturbed(Way::Child, it).0));
    for point in
        crash_points().iter().filter(|point| !ELSEWHERE.iter().any(|it| point.starts_with(it)))
    {
        let (hooks, expected) = if point.contains("commit") { &hooked } else { &plain };
        let reaches = |way, nth| abort_each_command(way, *hooks, point, nth, expected);
        let visits = if setting("AUTO_LOOP_EVERY_VISIT").is_some() {
            let visits = |way| (1..).take_while(|nth| reaches(way, *nth)).count();
            Way::ALL.map(visits).iter().sum()
        } else {
            usize::from(Way::ALL.into_iter().any(|way| reaches(way, 1)))
        };
        println!("{point}: {visits} runs");
        assert!(visits > 0, "nothing reaches {point}");
    }
}

/// `AUTO_LOOP_KILLS` is the least number for each way, and `AUTO_LOOP_SEED` picks the moments.
fn kill_at_random(way: Way, hooks: Hooks) {
    let (expected, times) = undisturbed(way, hooks);
    // A driver's one command is the whole run.
    let longest = times.iter().max().unwrap().div_f64(if times.len() == 1 { 2.0 } else { 1.0 });
    let mut state = setting("AUTO_LOOP_SEED").unwrap_or(1);
    let mut fraction = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f64 / f64::from(1 << 24)
    };
    let (mut kills, mut runs) = (0, 0);
    while kills < setting("AUTO_LOOP_KILLS").unwrap_or(6) {
        let (story, mut shown, mut streak) = (Story::new(way, hooks), String::new(), 0);
        story.play(|command| {
            // Mostly early, so that recovery takes its share; ever later, so that it gets through.
            let (mut running, began) = (command.spawn(), Instant::now());
            let moment = longest.mul_f64(fraction().powi(2) * 1.1f64.powi(streak));
            wait_until(|| running.has_ended() || began.elapsed() >= moment);
            match (fraction(), way) {
                (..0.4, _) => running.signal(Signal::KILL),
                (0.7.., Way::Child) => running.signal_group(Signal::INT),
                _ => running.signal_group(Signal::KILL),
            }
            let outcome = running.wait();
            streak = if outcome.status.success() { 0 } else { streak + 1 };
            kills += u64::from(outcome.status.signal() == Some(Signal::KILL.as_raw()));
            shown += &format!("{outcome}\n");
            outcome
        });
        assert_eq!(story.ending(), expected, "{shown}");
        runs += 1;
    }
    println!("{way:?}: {kills} kills in {runs} runs");
}

#[test]
fn random_kills_of_a_driver_change_nothing() {
    kill_at_random(Way::Child, Hooks::PreCommit);
}

#[test]
fn random_kills_of_a_step_change_nothing_after_a_resume() {
    kill_at_random(Way::StepsAndResume, Hooks::None);
}

#[test]
fn random_kills_of_a_step_change_nothing_after_another_step() {
    kill_at_random(Way::StepsAlone, Hooks::PreCommit);
}

#[test]
fn random_kills_of_a_hook_change_nothing() {
    kill_at_random(Way::Conversation, Hooks::None);
}

fn abort_at(project: &Project, point: &str, args: &[&str]) {
    project.auto_loop(args).env("AUTO_LOOP_CRASH_AT", point).run().dies_of(Signal::ABORT);
}

#[test]
fn an_archive_that_was_cut_short_loses_nothing() {
    for point in ["in-archive", "half-archived"] {
        let project = Project::shell();
        project.run(["--agent", "none", SUB]).exits(0);
        abort_at(&project, point, &["--archive"]);
        project.run(["--status"]).exits(0).stdout_has("Subtracts").stderr_lacks("restored");
        project.run(["--archive"]).exits(0);
        project.sh(
            "grep Subtracts .auto-loop/archive/*/checkpoint.json; ls .auto-loop/archive/*/logs",
        );
        project.run(["--status"]).exits(0).stdout_has("no run");
    }
}

#[test]
fn an_undo_that_was_cut_short_costs_no_iteration() {
    let project = Project::shell();
    let agent = sh::honest(&project);
    project.run(["--agent", "none", "--no-refactor", SUB]).exits(0);
    project.write("tests/sub.sh", "exit 1\n").run(["step"]).exits(0);
    abort_at(&project, "in-undo", &["--undo"]);
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(0);
    assert_eq!(agent.phases(), ["red", "green"]);
    assert_eq!(project.checkpoint()["current_iteration"], 1);
}

#[test]
fn what_the_user_does_after_a_kill_is_the_users() {
    for point in ["after-start", "after-agent:2", "after-turn:2", "before-commit", "after-commit"] {
        let project = Project::shell();
        let agent = sh::honest(&project);
        project.write("early", "mine\n");
        abort_at(&project, point, &["--no-refactor", "--agent-cmd", agent.command(), SUB]);
        // File times move in ticks.
        std::thread::sleep(Duration::from_millis(20));
        project.sh("git add early; git commit -qm Mine; echo mine >late");
        // A refusal must not forget when the run died.
        project.run(["--accept"]).exits(1);
        project.run(["--resume"]).exits(0);
        assert_eq!(project.git(["status", "--short"]), "?? late", "{point}");
        let commit = &project.checkpoint()["acceptance_criteria"][0]["evidence"]["commit"];
        assert_eq!(*commit, project.git(["log", "--format=%H", "--grep=Subtracts"]), "{point}");
    }
}

#[test]
fn a_step_after_a_drivers_death_leaves_the_users_edits_out() {
    let project = Project::shell();
    abort_at(&project, "after-agent", &["--agent-cmd", sh::honest(&project).command(), SUB]);
    std::thread::sleep(Duration::from_millis(20));
    project.write("late", "mine\n").run(["step"]).exits(0).stdout_has("GREEN");
    project.run(["--resume"]).exits(0);
    assert_eq!(project.git(["status", "--short"]), "?? late");
}

#[test]
fn the_users_commit_after_a_kill_is_not_blamed_on_the_agent() {
    let project = Project::shell();
    let agent = sh::honest(&project);
    project.write("early", "mine\n");
    abort_at(&project, "after-agent", &["--agent-cmd", agent.command(), SUB]);
    std::thread::sleep(Duration::from_millis(20));
    project.sh("git add early; git commit -qm Mine");
    project.run(["--resume"]).exits(0);
    assert!(project.is_clean());
}

#[test]
fn time_spent_before_a_kill_still_counts() {
    let project = Project::shell();
    let agent = project.agent([sh::red().sh("sleep 0.5")]);
    abort_at(&project, "after-agent", &["--agent-cmd", agent.command(), SUB]);
    project.run(["--resume", "--max-time", "400ms"]).exits(5);
    assert_eq!(agent.phases(), ["red"]);
}

#[test]
fn what_an_interrupted_gate_wrote_is_not_committed() {
    let project = Project::shell();
    let (agent, slow) = (sh::honest(&project), project.outside("slow"));
    let gate = format!(": >report.out; rm {} && sleep 600; {GATE}", slow.display());
    project.write(&slow, "");
    let mut running = project.spawn(["--agent-cmd", agent.command(), "--test", &gate, SUB]);
    wait_until(|| !slow.exists());
    running.signal_group(Signal::INT);
    running.wait().exits(130);
    project.run(["--resume"]).exits(0);
    assert_eq!(project.checkpoint()["files_changed"], json!(["calc.sh", "tests/sub.sh"]));
}

/// As on a full disk, at one write after another: git's objects, the results, the checkpoint.
#[test]
fn a_write_that_fails_leaves_the_last_good_checkpoint() {
    for blocks in [0, 1, 4, 6] {
        let project = Project::shell();
        project.run(["--agent", "none", "--no-refactor", SUB]).exits(0);
        project.write("tests/sub.sh", ". ./calc.sh\nsub 5 3\n").run(["step"]).exits(0);
        let before = project.checkpoint();
        project.write("calc.sh", project.read("calc.sh") + SUB_CODE);
        let step = format!("(trap '' XFSZ; ulimit -f {blocks}; auto-loop step 2>&1) | cat");
        let said = project.sh(&step);
        assert!(said.contains("File too large"), "{said}");
        assert_eq!(project.checkpoint()["acceptance_criteria"], before["acceptance_criteria"]);
        assert_eq!(project.sh("find .auto-loop .git/auto-loop -name '*.tmp'"), "");

        project.run(["step"]).exits(0).stdout_lacks("restored");
        assert_eq!((project.evidence(), project.subjects().len()), (vec!["proved".into()], 2));
        assert!(project.is_clean() && project.checkpoint()["current_iteration"] == 1);
    }
}
