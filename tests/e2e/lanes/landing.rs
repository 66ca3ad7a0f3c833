//! Commits land under a user who goes on working.

use super::{SHELL_GATE, independent, shell};
use crate::support::{Multiplier, Project, multipliers};

fn waiting_branch(project: &Project) -> String {
    format!("auto-loop/{}", project.checkpoint()["id"].as_str().unwrap())
}

#[test]
fn each_commit_lands_at_once_beside_the_users_work_in_other_files() {
    let project = shell();
    let agent = project.multiplier(
        "red-1) user 'echo one >staged; git add staged; echo two >untracked' ;;
        red-2) landed 1 && user 'grep -q times1 calc.sh' || exit ;;",
    );
    project.multiply(&agent, &[], &independent(2)).exits(0);
    assert_eq!(project.git(["status", "--short"]), "A  staged\n?? untracked");
    assert_eq!(agent.turns(), "red-1 green-1 red-2 green-2");
}

#[test]
fn a_file_that_was_edited_before_the_start_gets_only_the_runs_hunks() {
    let project = shell();
    project
        .write("calc.sh", "# Sums.\n\n\n".to_owned() + &project.read("calc.sh"))
        .commit_all("Explain");
    project.sh("sed -i.old 's/Sums/My sums/' calc.sh; rm calc.sh.old");
    project.multiply(&project.multiplier(""), &[], &independent(2)).exits(0);
    assert_eq!(project.sh("git diff -U0 | grep '^[+-]#'"), "-# Sums.\n+# My sums.");
    assert_eq!(project.git(["diff", "--numstat"]), "1\t1\tcalc.sh");
}

#[test]
fn an_edit_to_one_of_its_files_holds_the_landing_and_not_the_run() {
    for remedy in ["git checkout calc.sh", "git commit -qam Mine"] {
        let project = shell();
        let agent =
            project.multiplier("red-1) user '(echo \"# Mine\"; cat calc.sh) >x; mv x calc.sh' ;;");
        project
            .multiply(&agent, &[], &independent(2))
            .exits(6)
            .stdout_has("calc.sh")
            .stdout_has("2 commits");
        assert_eq!((project.states(), project.subjects().len()), ("done done".into(), 1));
        assert_eq!(project.git(["status", "--short"]), " M calc.sh");
        assert_eq!(project.git(["rev-list", "--count", &waiting_branch(&project)]), "3");
        project.run(["--resume"]).exits(6);
        project.run(["--resume", "--agent", "none"]).exits(1).stderr_has("cannot land");

        project.sh(remedy);
        project.run(["--resume"]).exits(0);
        assert_eq!(agent.turns(), "red-1 green-1 red-2 green-2", "{remedy}");
        assert_eq!(project.checkpoint()["current_iteration"], 2);
        assert_eq!(project.git(["branch", "--format=%(refname:short)"]), "main");
        let evidence = &project.checkpoint()["acceptance_criteria"][1]["evidence"];
        assert_eq!(evidence["commit"], project.git(["rev-parse", "HEAD"]));
        assert!(project.is_clean() && project.read("calc.sh").contains("times2"));
        project.assert_every_commit_passes(SHELL_GATE);
    }
}

#[test]
fn the_users_commits_are_built_on_and_their_tests_are_run() {
    let project = shell();
    // Their new test forbids what the agent writes first.
    let agent = project.multiplier(
        r#"green-1) if once; then
            user 'echo "! grep -q sloppy calc.sh" >tests/tidy.sh; git add tests; git commit -qm Tidy'
            echo '# sloppy' >>calc.sh
        else grep -v sloppy calc.sh >x; mv x calc.sh; fi ;;"#,
    );
    project.multiply(&agent, &[], &independent(1)).exits(0);
    assert_eq!(agent.turns(), "red-1 green-1 green-1");
    assert_eq!(project.checkpoint()["current_iteration"], 1);
    assert_eq!(project.subjects()[1], "Tidy");
    assert_eq!(
        project.checkpoint()["files_changed"],
        serde_json::json!(["calc.sh", "tests/times1.sh"])
    );
    project.assert_every_commit_passes(SHELL_GATE);
}

#[test]
fn after_a_switch_the_commits_go_to_the_runs_branch_and_no_file_changes() {
    let project = shell();
    let agent = project.multiplier("red-1) user 'git switch -qc other; echo mine >>calc.sh' ;;");
    project.multiply(&agent, &[], &independent(2)).exits(0);
    assert_eq!(project.sh("git rev-list --count main; git rev-list --count other"), "3\n1");
    assert_eq!(project.git(["status", "--short"]), " M calc.sh");
    assert!(!project.read("calc.sh").contains("times"));
}

#[test]
fn landing_waits_for_a_rebase_and_then_follows_it() {
    let project = shell();
    let agent = project.multiplier(
        r#"red-2) user 'GIT_SEQUENCE_EDITOR="sed -i.old s/^pick/edit/" git rebase -qi HEAD~' ;;
        red-3) user 'git commit -q --amend -m "Reword times1"; git rebase --continue' ;;"#,
    );
    project.multiply(&agent, &[], &independent(3)).exits(0).stdout_has("waits");
    assert_eq!(
        project.subjects()[1..],
        ["Reword times1", "times2 multiplies by 3", "times3 multiplies by 4"]
    );
    assert_eq!(
        project.checkpoint()["acceptance_criteria"][0]["evidence"]["commit"],
        project.git(["rev-parse", "HEAD~2"])
    );
    assert!(project.is_clean());
}

#[test]
fn work_that_the_user_resets_away_is_done_again() {
    let project = shell();
    let agent = project.multiplier("red-2) once && user 'git reset -q --hard HEAD~' ;;");
    project.multiply(&agent, &[], &independent(2)).exits(0);
    assert_eq!(project.subjects().len(), 3);
    assert!(project.read("calc.sh").contains("times1") && project.is_clean());
}

#[test]
fn a_changed_manifest_gets_the_install_command_and_no_install() {
    let project = shell();
    project.write_script(project.bin().join("npm"), "mkdir -p node_modules");
    project
        .write("package.json", "{}\n")
        .write("package-lock.json", "{}\n")
        .commit_all("Add a manifest");
    let agent =
        project.multiplier(r#"green-1) echo '{"dependencies": {"left": "1"}}' >package.json ;;"#);
    project
        .multiply(&agent, &[], &independent(1))
        .exits(0)
        .stdout_has("To install them\n  npm install");
    assert!(!project.exists("node_modules"));
}

/// Returns a project whose two commits wait for an edit of the user's, which has since been discarded.
fn with_commits_waiting(set_up: &str) -> (Project, Multiplier) {
    let project = shell();
    project.sh(set_up);
    let agent = project.multiplier("red-1) user 'echo >>calc.sh' ;;");
    project.multiply(&agent, &[], &independent(2)).exits(6);
    project.git(["checkout", "calc.sh"]);
    (project, agent)
}

#[test]
fn commits_that_the_user_has_merged_or_squashed_themselves_are_done() {
    for take in
        ["git merge -q $0", "git merge -q --squash $0; git commit -qm Both", "git cherry-pick $0~"]
    {
        let (project, agent) = with_commits_waiting(":");
        project.sh(&format!(
            "git commit -q --allow-empty -m Mine; {}",
            take.replace("$0", &waiting_branch(&project))
        ));
        project.run(["--resume"]).exits(0);
        assert_eq!(agent.turns(), "red-1 green-1 red-2 green-2", "{take}");
        assert_eq!(
            project.sh("grep -c times calc.sh; git branch --list 'auto-loop*'"),
            "2",
            "{take}"
        );
    }
}

#[test]
fn a_commit_of_the_users_on_the_waiting_branch_stays_there() {
    let (project, _) = with_commits_waiting(":");
    let branch = waiting_branch(&project);
    project.sh(&format!(
        "git switch -q {branch}; git commit -q --allow-empty -m Mine; git switch -q main"
    ));
    project.run(["--resume"]).exits(0);
    assert_eq!(project.git(["log", "-1", "--format=%s", &branch]), "Mine");
}

#[test]
fn commits_wait_and_land_whatever_the_users_branches_are_called() {
    let (project, _) = with_commits_waiting("git branch auto-loop");
    assert_eq!(project.git(["branch", "--list", "auto-loop-*"]).lines().count(), 1);
    project.git(["branch", "-m", "main", "trunk"]);
    project.run(["--resume"]).exits(0);
    assert_eq!(
        project.sh("git rev-list --count trunk; git branch --format='%(refname:short)'"),
        "3\nauto-loop\ntrunk"
    );
}

#[test]
fn a_failed_run_still_lands_what_it_proved() {
    let project = shell();
    let agent = project
        .multiplier("red-1) user 'echo >>calc.sh' ;; red-2) auto-loop complete --failed No ;;");
    project.multiply(&agent, &[], &independent(2)).exits(7).stdout_has("cannot land");
    project.git(["checkout", "calc.sh"]);
    project.run(["--resume"]).exits(7).stdout_lacks("cannot land");
    assert_eq!(project.subjects().len(), 2);
}

#[test]
fn work_that_is_taken_off_the_branch_from_another_is_done_again() {
    let project = shell();
    let agent = project
        .multiplier("red-2) once && user 'git switch -qc other; git branch -f main HEAD~' ;;");
    project.multiply(&agent, &[], &independent(2)).exits(0).stdout_has("The commits are on `main`");
    assert_eq!(project.sh("git show main:calc.sh | grep -c times"), "2");
}

#[test]
fn the_gates_run_once_on_the_users_commit_however_many_lanes_there_are() {
    let project = shell();
    let agent = project.multiplier("plan-) user ': >mine; git add mine; git commit -qm Mine' ;;");
    let outcome = project.multiply(&agent, &["--jobs", "3"], &multipliers(&[""; 3])).exits(0);
    assert_eq!(outcome.stdout.matches("BASELINE").count(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_cannot_be_written_holds_the_landing_whole() {
    let project = shell();
    let agent = project.multiplier("green-1) user 'chmod a-w tests' ;;");
    // In a namespace of its own, even root is bound by a folder's mode.
    let start = [
        "--user",
        env!("CARGO_BIN_EXE_auto-loop"),
        "--agent-cmd",
        &agent.command(),
        &independent(1),
    ];
    project.program("unshare", start).run().exits(6).stdout_has("you may not write in");
    assert!(project.is_clean());
    project.sh("chmod u+w tests");
    project.run(["--resume"]).exits(0);
}
