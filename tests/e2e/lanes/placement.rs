//! A run moves between the user's tree and the lanes, and its unfinished edits come along.

use super::{independent, shell};

#[test]
fn a_lanes_edits_come_to_the_users_tree_and_go_back() {
    let project = shell();
    project.write("notes", "mine\n");
    let agent = project.multiplier(
        "red-1) auto-loop --stop ;; green-1) user 'test ! -e tests/times1.sh' || exit ;;",
    );
    project.multiply(&agent, &[], &independent(1)).exits(4);
    assert_eq!(project.git(["status", "--short"]), "?? notes");

    project.run(["--resume", "--agent", "none"]).exits(0).stdout_has("GREEN");
    assert_eq!(project.git(["status", "--short"]), "?? notes\n?? tests/times1.sh");

    project.run(["--resume", "--agent-cmd", &agent.command()]).exits(0);
    assert_eq!(agent.turns(), "red-1 green-1");
    assert_eq!(project.git(["status", "--short"]), "?? notes");
}

#[test]
fn several_lanes_work_is_finished_in_place_one_criterion_after_another() {
    let project = shell();
    let agent = project.multiplier(
        r#"red-?) await '[ $(grep -c red "$turns") = 2 ]'; user 'auto-loop --stop' ;;"#,
    );
    project.multiply(&agent, &["--jobs", "2"], &independent(2)).exits(4);
    project.run(["--resume", "--in-place"]).exits(0);
    assert!(
        agent.turns().ends_with("green-1 green-2") && agent.turns().matches("red").count() == 2
    );
    assert!(project.is_clean() && project.subjects().len() == 3);
}

#[test]
fn what_the_user_mends_while_the_run_is_stopped_reaches_the_lane() {
    let project = shell();
    project.write(".gitignore", "local.conf\n").commit_all("Ignore settings");
    let agent = project.multiplier(
        "red-1) auto-loop --stop ;; green-1) test -e helper -a -e local.conf || exit ;;",
    );
    project.multiply(&agent, &[], &independent(1)).exits(4);
    project.write("helper", "mine\n").write("local.conf", "mine\n").run(["--resume"]).exits(0);
    assert_eq!(project.git(["status", "--short"]), "?? helper");
}

#[test]
fn a_plan_is_approved_in_the_users_tree() {
    let project = shell();
    let agent = project.multiplier("plan-) echo '- [ ] times1 doubles' >.auto-loop/criteria.md ;;");
    project.multiply(&agent, &["--approve"], "Add multipliers").exits(4);
    project.sh(
        "grep doubles .auto-loop/criteria.md; echo '- [ ] times2 triples' >>.auto-loop/criteria.md",
    );
    project.run(["--resume"]).exits(0);
    assert_eq!(agent.turns(), "plan- red-1 green-1 red-2 green-2");
}

#[test]
fn with_no_branch_or_no_commit_the_agent_works_in_place() {
    for start in ["git checkout -q --detach", "git update-ref -d HEAD"] {
        let project = shell();
        project.sh(start);
        let agent = project.multiplier("green-1) user 'test -e tests/times1.sh' || exit ;;");
        project.multiply(&agent, &[], &independent(1)).exits(0).stdout_lacks("private copy");
    }
}
