//! A skipped criterion leaves nothing behind that the user does not hear of.

use crate::support::calc::{SUB, SUB_AND_MUL, sh};
use crate::support::{Project, turn};

#[test]
fn its_notes_do_not_go_to_the_next_criterion() {
    let project = Project::shell();
    project.run(["--agent", "none", SUB_AND_MUL]).exits(0);
    project.run(["describe", "Add the difference"]).exits(0);
    project.run(["waive", "It is impossible"]).exits(0);
    project.run(["--skip", "1"]).exits(0);
    let agent = project.agent([sh::second_red(), sh::second_green()]);
    let resumed =
        project.run(["--resume", "--no-refactor", "--agent-cmd", agent.command()]).exits(0);
    assert!(resumed.to_string().contains("1. [-] Subtracts"), "{resumed}");
    assert!(!project.subjects().concat().contains("difference"));
    project.run(["--resume", "--strict"]).exits(0).stderr_has("--strict was not used");
}

#[test]
fn its_question_goes_with_it() {
    let project = Project::shell();
    project.work(&project.agent([turn().sh("auto-loop ask Which")]), SUB_AND_MUL).exits(6);
    project.run(["--skip", "1"]).exits(0).stdout_lacks("Which");
    assert_eq!(project.status(), "stopped");
}

#[test]
fn commits_that_the_agent_made_for_it_are_a_review_item() {
    for then in ["true", "rm tests/sub.sh"] {
        let project = Project::shell();
        let red = sh::red().sh("git add -A; git commit -qm wip").sh(then).sh("auto-loop ask How");
        project.work(&project.agent([red]), SUB).exits(6);
        project.run(["--skip", "1"]).exits(0);
        project.run(["--resume"]).exits(3);
        assert!(project.reasons().contains("still has its commits"), "{then}");
    }
}

#[test]
fn the_way_back_to_its_edits_is_shown_beside_json_too() {
    let project = Project::shell();
    project.work(&project.agent([sh::red().sh("auto-loop ask How")]), SUB_AND_MUL).exits(6);
    project.run(["--skip", "1", "--json"]).exits(0).stderr_has("git -C");
}
