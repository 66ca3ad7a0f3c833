//! No work dies with a lane.

use super::{independent, shell};
use crate::support::{Outcome, Project, multipliers};

/// Runs each command that `outcome` gives for bringing work back.
fn bring_back(project: &Project, outcome: &Outcome) {
    let commands = outcome.stdout.lines().filter_map(|line| {
        let start = ["git -C", "cp -p", "git merge"].iter().find_map(|it| line.find(it))?;
        line[start..].split('`').next()
    });
    let commands = commands.filter(|it| !it.contains("stash push"));
    commands.for_each(|command| _ = project.sh(command));
}

#[test]
fn every_way_to_give_up_keeps_each_lanes_and_each_parked_criterions_edits() {
    for way in
        [&["--undo"][..], &["--archive"], &["--force", "--agent", "none", "Something else"], &[]]
    {
        let project = shell();
        let last =
            if way.is_empty() { "auto-loop complete --failed No" } else { "auto-loop --stop" };
        let agent =
            project.multiplier(&format!("green-1) auto-loop ask Why; exit ;; red-2) {last} ;;"));
        let mut outcome = project.multiply(&agent, &[], &independent(2));
        if !way.is_empty() {
            outcome = project.run(way).exits(0);
        }
        assert!(project.is_clean());
        project.sh("git gc -q --prune=now");
        bring_back(&project, &outcome);
        assert_eq!(
            project.git(["status", "--short"]),
            "?? tests/times1.sh\n?? tests/times2.sh",
            "{outcome}"
        );
    }
}

#[test]
fn edits_that_are_brought_back_after_an_undo_are_the_runs_again() {
    let project = shell();
    let agent = project.multiplier("red-1) once && auto-loop --stop ;;");
    project.multiply(&agent, &[], &independent(1)).exits(4);
    bring_back(&project, &project.run(["--undo"]).exits(0));
    project.run(["--resume"]).exits(0).stdout_lacks("your own edits");
    assert!(project.is_clean() && project.committed().contains("tests/times1.sh"));
}

#[test]
fn archiving_names_the_branch_with_the_commits_that_wait() {
    let project = shell();
    project
        .multiply(&project.multiplier("red-1) user 'echo >>calc.sh' ;;"), &[], &independent(1))
        .exits(6);
    project.git(["checkout", "calc.sh"]);
    bring_back(&project, &project.run(["--archive"]).exits(0));
    assert_eq!(project.subjects().len(), 2);
}

#[test]
fn a_fix_to_the_users_uncommitted_code_is_written_unless_they_have_changed_it_since() {
    for meanwhile in ["", "echo '# Later' >>draft.sh"] {
        let project = shell();
        project.write("draft.sh", "# One.\n# Two.\nlimit=1\n# Three.\n# Four.\n# Five.\n# Six.\n");
        let agent = project.multiplier(&format!(
            "green-1) user \"{meanwhile}\"; sed s/=1/=2/ draft.sh >x; mv x draft.sh ;;"
        ));
        let outcome =
            project.multiply(&agent, &[], &independent(1)).exits(3).stdout_has("draft.sh");
        assert_eq!(project.git(["status", "--short"]), "?? draft.sh");
        assert_eq!(project.read("draft.sh").contains("limit=2"), meanwhile.is_empty());
        if !meanwhile.is_empty() {
            assert!(project.read("draft.sh").contains("Later"));
            let kept = project.checkpoint()["kept"][0]["command"].as_str().unwrap().to_owned();
            outcome.stdout_has(&kept);
            project.sh(&kept);
            assert!(["limit=2", "Later"].iter().all(|it| project.read("draft.sh").contains(it)));
        }
    }
}

#[test]
fn a_left_out_fixture_reaches_the_user_and_the_other_lanes_but_their_secrets_stay() {
    let project = shell();
    project.write(".env", "MODE=mine\n");
    let agent = project.multiplier(
        r#"red-1) await 'grep -q red-2 "$turns"'; echo sample >tests/server.pem; echo MODE=other >.env
            echo 'test -e tests/server.pem' >tests/pem.sh ;;
        green-2) await 'landed 1' ;;"#,
    );
    project
        .multiply(&agent, &["--jobs", "2"], &independent(2))
        .exits(3)
        .stdout_has("written to your tree");
    assert_eq!(agent.turns_of(2), "red green");
    assert_eq!(
        (project.read("tests/server.pem"), project.read(".env")),
        ("sample\n".into(), "MODE=mine\n".into())
    );
    assert_eq!(project.review(), ["needs_files"]);
}

#[test]
fn a_builds_output_that_the_lanes_share_is_not_offered_as_the_agents_work() {
    let project = shell();
    project.write(".gitignore", "dist\n").commit_all("Ignore the output");
    let agent = project.multiplier(
        r#"red-1) await 'grep -q red-2 "$turns"' ;;
        green-2) await 'landed 1' ;;"#,
    );
    let flags = ["--jobs", "2", "--build", "mkdir -p dist; cp calc.sh dist/all.sh"];
    project.multiply(&agent, &flags, &independent(2)).exits(0).stdout_lacks("other edits");
}

#[test]
fn a_run_goes_on_after_its_lanes_have_been_deleted() {
    let project = shell();
    let agent = project.multiplier("red-1) auto-loop --stop ;;");
    project.multiply(&agent, &[], &independent(1)).exits(4);
    fs_err::remove_dir_all(project.checkpoint()["lanes"][0]["folder"].as_str().unwrap()).unwrap();
    project.sh("git gc -q --prune=now");
    project.run(["--resume"]).exits(0);
    assert_eq!(agent.turns(), "red-1 green-1");
}

#[test]
fn the_way_back_never_overwrites_what_the_user_has_written_since() {
    let project = shell();
    let agent = project.multiplier("green-1) green; auto-loop ask Why ;;");
    project.multiply(&agent, &[], &independent(1)).exits(6);
    project.write("calc.sh", project.read("calc.sh") + "# Mine.\n");
    let outcome = project.run(["--undo"]).exits(0);
    let command = outcome.stdout.lines().last().unwrap();
    assert!(!project.program("sh", ["-c", command]).run().status.success());
    assert!(project.read("calc.sh").ends_with("# Mine.\n"));

    project.git(["checkout", "calc.sh"]);
    project.sh(command);
    assert!(project.read("calc.sh").contains("times1"));
}

#[test]
fn an_edit_to_an_ignored_file_is_kept_and_is_for_review_if_the_commits_need_it() {
    for (test, exit) in [("true", 0), ("grep -q more local.conf", 3)] {
        let project = shell();
        project.write(".gitignore", "local.conf\n").write("tests/conf.sh", "test -e local.conf\n");
        project.write("local.conf", "mine\n").commit_all("Read local settings");
        let agent = project.multiplier(&format!(
            "red-1) red; echo '{test}' >tests/more.sh; exit ;; green-1) echo more >>local.conf ;;"
        ));
        let outcome =
            project.multiply(&agent, &[], &independent(1)).exits(exit).stdout_has("local.conf");
        assert_eq!(project.read("local.conf") == "mine\n", exit == 0);
        bring_back(&project, &outcome);
        assert_eq!(project.read("local.conf"), "mine\nmore\n");
    }
}

#[test]
fn a_new_ignored_file_outlives_a_run_that_never_reaches_its_end() {
    for way in [&["--archive"][..], &["--resume", "--in-place"]] {
        let project = shell();
        project.write(".gitignore", "local.sh\n").commit_all("Ignore local code");
        let agent =
            project.multiplier("green-1) echo : >local.sh ;; red-2) once && auto-loop --stop ;;");
        project.multiply(&agent, &[], &independent(2)).exits(4);
        bring_back(&project, &project.run(way));
        assert!(project.exists("local.sh"), "{way:?}");
    }
}

#[test]
fn a_parked_criterions_left_out_files_follow_it_to_another_lane() {
    let project = shell();
    let agent = project.multiplier(
        "green-2) if once; then echo sample >server.pem; auto-loop ask Why; exit; else test -e server.pem || exit; fi ;;",
    );
    project.multiply(&agent, &["--jobs", "2"], &independent(2)).exits(6);
    project.run(["--resume", "Because", "--jobs", "1"]).exits(0);
    assert_eq!(project.read("server.pem"), "sample\n");
}

#[test]
fn a_file_of_the_users_that_git_lacks_is_never_replaced_without_a_way_back() {
    let project = shell();
    project.write("tests/db.sh", "yes fixture | head -c 11000000 >dev.db\n");
    project.write(".gitignore", "local.conf\n").commit_all("Fill a database");
    project.write("local.conf", "mine\n").sh("yes mine | head -c 11000000 >dev.db");
    let agent = project.multiplier(
        "red-1) red; echo 'grep -q other local.conf' >tests/more.sh; exit ;; green-1) echo other >local.conf ;;",
    );
    project.multiply(&agent, &[], &independent(1)).exits(3);
    assert_eq!(project.sh("head -n 1 dev.db local.conf -q").trim(), "mine\nother");

    project.run(["--accept"]).exits(0);
    project.sh(project.checkpoint()["ownership"]["rescues"][0]["command"].as_str().unwrap());
    assert_eq!(project.read("local.conf"), "mine\n");
}

#[test]
fn a_lane_that_cannot_be_made_late_in_the_run_leaves_the_run_whole() {
    let project = shell();
    project.write(".gitattributes", "calc.sh filter=flaky\n").commit_all("Filter the code");
    let broken = project.outside("broken").display().to_string();
    project.git([
        "config",
        "filter.flaky.smudge",
        &format!("[ ! -e {broken} -o \"$AUTO_LOOP_LANE\" != 2 ] && cat"),
    ]);
    project.sh("git config filter.flaky.clean cat; git config filter.flaky.required true");
    let agent = project.multiplier(&format!("green-1) : >{broken} ;;"));
    let request = multipliers(&["", "(after: 1)", "(after: 1)"]);
    project.multiply(&agent, &["--jobs", "2"], &request).exits(6).stdout_has("--jobs 1");
    project.run(["--resume", "--jobs", "1"]).exits(0);
    assert_eq!(agent.turns_of(1), "red green");
}

#[test]
fn the_fix_may_be_to_take_back_the_users_uncommitted_edit() {
    let project = shell();
    let sound = project.read("calc.sh");
    project.write("calc.sh", format!("exit 1\n{sound}"));
    let agent = project.multiplier(
        r#"attempt-) once || echo "$told" | grep -q 'put back' || exit; git checkout calc.sh ;;"#,
    );
    let outcome =
        project.run(["iterate", "--agent-cmd", &agent.command(), "Fix the tests"]).exits(3);
    assert_eq!((agent.turns(), project.read("calc.sh")), ("attempt- attempt-".into(), sound));
    outcome.stdout_has("diff-tree -p");
}
