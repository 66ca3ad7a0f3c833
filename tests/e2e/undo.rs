//! `--undo` drops the unfinished cycle's edits, and nothing else.

use crate::support::calc::{SUB, sh};
use crate::support::{Outcome, Project, turn};

const STOP: &str = "touch .auto-loop/stop";

fn state(project: &Project) -> String {
    project.sh("git status --short; git diff; git ls-files -oz --exclude-standard | xargs -0 cat")
}

fn way_back(undone: &Outcome) -> &str {
    undone.stdout.lines().find(|line| line.starts_with("  git ")).unwrap()
}

#[test]
fn the_users_edits_stay_and_the_way_back_restores_all() {
    let project = Project::shell();
    project.write("doc", "a\nb\nc\nd\n").write("gone", "old\n").commit_all("Add files");
    project.write("doc", "mine\nb\nc\nd\n").write("untracked", "mine\n").write("draft", "mine\n");
    let before = state(&project);
    let edits = sh::red()
        .append("doc", "agent's\n")
        .remove("gone")
        .remove("draft")
        .write("new/a b*", "x\n");
    project.work(&project.agent([edits.sh("chmod +x calc.sh").sh(STOP)]), SUB).exits(4);
    let unfinished = state(&project);

    let undone = project.run_in("tests", ["--undo"]).exits(0).stdout_lacks("untracked");
    assert_eq!(state(&project), before);
    assert!(!project.exists("new"));
    project.run(["--undo"]).exits(0).stdout_has("no unfinished edits");
    project.sh("git gc -q --prune=now");
    assert!(undone.stdout.contains("had removed, in:\n  draft\n"), "{undone}");
    assert!(project.review().is_empty());
    project.sh(way_back(&undone));
    assert_eq!(project.read("draft"), "mine\n");
    project.sh("rm draft");
    assert_eq!(state(&project), unfinished);
}

#[test]
fn what_the_agent_staged_is_dropped_too() {
    let project = Project::shell();
    project.sh("echo mine > mine; git add mine");
    let edits = sh::red().append("calc.sh", "# soon\n").sh("git add -A").sh(STOP);
    project.work(&project.agent([edits]), SUB).exits(4);
    project.run(["--undo"]).exits(0);
    assert_eq!(project.git(["status", "--short"]), "A  mine");
}

#[test]
fn edits_that_are_brought_back_are_the_runs_again() {
    let project = Project::shell();
    let agent = project.agent([sh::red().sh(STOP), turn(), sh::green()]);
    project.work(&agent, SUB).exits(4);
    project.sh(way_back(&project.run(["--undo"]).exits(0)));
    project.run(["--resume"]).exits(0);
    assert_eq!(project.evidence(), ["proved"]);
    assert!(project.is_clean());
}

#[test]
fn edits_made_since_the_stop_stay_and_the_cycle_begins_again() {
    let project = Project::shell();
    let agent = project.agent([sh::red().sh(STOP), sh::red(), sh::green()]);
    project.work(&agent, SUB).exits(4);
    project.write("late", "mine\n").run(["--undo"]).exits(0).stdout_has("tests/sub.sh");
    project.run(["--resume"]).exits(0);
    assert_eq!(agent.phases(), ["red", "red", "green"]);
    assert_eq!(project.git(["status", "--short"]), "?? late");
}

#[test]
fn a_file_in_which_the_user_changed_the_agents_lines_is_left_alone() {
    let project = Project::shell();
    project.work(&project.agent([sh::red().write("helper", "x\n").sh(STOP)]), SUB).exits(4);
    project.write("tests/sub.sh", "exit 1\n").run(["--undo"]).exits(0).stdout_has("helper");
    assert_eq!(project.read("tests/sub.sh"), "exit 1\n");
}

#[test]
fn a_finished_run_stays_as_it_ended() {
    let project = Project::shell();
    project.work(&sh::honest(&project), SUB).exits(0);
    let ended = project.checkpoint();
    project.sh("git reset -q --hard HEAD~");
    project.run(["--undo"]).exits(0).stdout_has("no unfinished edits");
    assert_eq!(project.checkpoint(), ended);
}
