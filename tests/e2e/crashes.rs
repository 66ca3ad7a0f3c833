//! Killed at any point, a run goes on to the same end.

mod named_points;
mod random_kills;
mod story;

use std::time::Duration;

use serde_json::json;

use self::story::{GATE, SUB_CODE};
use crate::support::calc::{SUB, sh};
use crate::support::{Project, Signal, wait_until};

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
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
    project.run(["--in-place", "--agent", "none", "--no-refactor", SUB]).exits(0);
    project.write("tests/sub.sh", "exit 1\n").run(["step"]).exits(0);
    abort_at(&project, "in-undo", &["--undo"]);
    project.run(["--resume", "--agent-cmd", agent.command()]).exits(0);
    assert_eq!(agent.phases(), ["red", "green"]);
    assert_eq!(project.checkpoint()["current_iteration"], 1);
}

#[test]
fn a_move_into_a_lane_that_was_cut_short_loses_no_edit() {
    for point in ["entering-lanes", "in-rollback"] {
        let project = Project::shell().in_lanes();
        let agent = sh::honest(&project);
        project.write("early", "mine\n").run(["--agent", "none", SUB]).exits(0);
        project.write("tests/sub.sh", ". ./calc.sh\nsub 5 3\n").run(["step"]).exits(0);
        abort_at(&project, point, &["--resume", "--agent-cmd", agent.command()]);
        project.run(["--resume"]).exits(0);
        assert_eq!(agent.phases(), ["green"], "{point}");
        assert_eq!(project.git(["show", "HEAD:tests/sub.sh"]), ". ./calc.sh\nsub 5 3");
        assert_eq!(project.git(["status", "--short"]), "?? early", "{point}");
    }
}

#[test]
fn what_the_user_does_after_a_kill_is_the_users() {
    for point in ["after-start", "after-agent:2", "after-turn:2", "before-commit", "after-commit"] {
        let project = Project::shell();
        let agent = sh::honest(&project);
        project.write("early", "mine\n");
        abort_at(
            &project,
            point,
            &["--in-place", "--no-refactor", "--agent-cmd", agent.command(), SUB],
        );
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
    abort_at(
        &project,
        "after-agent",
        &["--in-place", "--agent-cmd", sh::honest(&project).command(), SUB],
    );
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
    abort_at(&project, "after-agent", &["--in-place", "--agent-cmd", agent.command(), SUB]);
    std::thread::sleep(Duration::from_millis(20));
    project.sh("git add early; git commit -qm Mine");
    project.run(["--resume"]).exits(0);
    assert!(project.is_clean());
}

#[test]
fn time_spent_before_a_kill_still_counts() {
    let project = Project::shell();
    let agent = project.agent([sh::red().sh("sleep 0.5")]);
    abort_at(&project, "after-agent", &["--in-place", "--agent-cmd", agent.command(), SUB]);
    project.run(["--resume", "--max-time", "400ms"]).exits(5);
    assert_eq!(agent.phases(), ["red"]);
}

#[test]
fn what_an_interrupted_gate_wrote_is_not_committed() {
    let project = Project::shell();
    let (agent, slow) = (sh::honest(&project), project.outside("slow"));
    let gate = format!(": >report.out; rm {} && sleep 600; {GATE}", slow.display());
    project.write(&slow, "");
    let mut running =
        project.spawn(["--in-place", "--agent-cmd", agent.command(), "--test", &gate, SUB]);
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
