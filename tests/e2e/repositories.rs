//! Repositories in every shape and state that git leaves them in.

use crate::support::{Project, Turn, turn};
use crate::users_work::{green, last_commits_files, red, run, start};

/// Test and code in one turn, so that the proof needs a replay.
fn both_halves() -> Turn {
    red().append("calc.sh", "double() { add $1 $1; }\n")
}

#[track_caller]
fn assert_completes_in(project: &Project, folder: &str) {
    let agent = project.agent([both_halves()]);
    project.run_in(folder, ["--agent-cmd", agent.command(), "- [ ] Double a number"]).exits(0);
    let after = format!(
        "cd '{folder}'; git fsck --no-dangling; git status -s; git show --format= --name-only"
    );
    assert_eq!(project.sh(&after), "calc.sh\ntests/double.sh");
}

#[test]
fn a_linked_work_tree_has_a_run_of_its_own() {
    let project = Project::shell();
    project.git(["worktree", "add", "-b", "other", "../linked tree é"]);

    assert_completes_in(&project, "../linked tree é");

    assert_eq!(project.subjects().len(), 1);
    assert!(!project.exists(".auto-loop"));
}

#[test]
fn a_shallow_clone_works() {
    let project = Project::shell();
    project
        .sh("git commit -qm More --allow-empty; git clone -q --depth 1 \"file://$PWD\" ../clone");
    assert_completes_in(&project, "../clone");
}

#[test]
fn a_partial_clone_works() {
    let project = Project::shell();
    project.sh("git config uploadpack.allowFilter true
        git clone -q --filter=blob:none \"file://$PWD\" ../clone");
    assert_completes_in(&project, "../clone");
}

#[test]
fn files_outside_a_sparse_checkout_are_not_taken_for_deleted() {
    let project = Project::shell();
    project.write("docs/guide.md", "text").commit_all("Add a guide");
    project.git(["sparse-checkout", "set", "--sparse-index", "tests"]);

    assert_completes_in(&project, ".");

    assert!(!project.exists("docs"));
}

#[test]
fn a_detached_head_moves_and_no_branch_does() {
    let project = Project::shell();
    project.git(["switch", "--detach"]);

    assert_completes_in(&project, ".");

    assert_eq!(project.git(["rev-parse", "HEAD~"]), project.git(["rev-parse", "main"]));
}

#[test]
fn sha256_and_reftable_work() {
    let project = Project::shell();
    project.sh("rm -rf .git; git init -q --object-format=sha256 --ref-format=reftable");
    project.commit_all("Start again");
    assert_completes_in(&project, ".");
}

#[test]
fn the_first_commit_takes_the_files_that_were_there() {
    let project = Project::shell();
    project.sh("rm -rf .git; git init -q; echo A=b > .env");

    start(&project, &project.agent([both_halves()])).exits(0);

    assert_eq!(last_commits_files(&project), "auto-loop.toml calc.sh tests/add.sh tests/double.sh");
    assert_eq!(project.git(["status", "-s"]), "?? .env");
}

#[test]
fn submodules_serve_replays_and_edits_inside_them_are_named() {
    let project = Project::shell();
    project.sh("git init -q ../lib; cd ../lib; echo 'one() { echo 1; }' > one.sh
        git add -A; git commit -qm One; cd ../project
        git -c protocol.file.allow=always submodule -q add ../lib
        echo '. ./lib/one.sh' >> calc.sh; git commit -qam 'Use the library'");
    let reworded =
        green().append("tests/double.sh", "# twice\n").append("lib/one.sh", "# edited\n");

    let outcome = start(&project, &project.agent([red(), reworded])).exits(0);

    outcome.stdout_has("edits inside a submodule");
    assert_eq!(last_commits_files(&project), "calc.sh tests/double.sh");
    assert_eq!(project.git(["-C", "lib", "status", "-s"]), " M one.sh");
}

#[test]
fn a_nested_repository_is_left_out_and_named() {
    let project = Project::shell();

    run(&project, green().sh("git init -q third-party")).exits(0).stdout_has("third-party");

    assert_eq!(last_commits_files(&project), "calc.sh tests/double.sh");
}

#[test]
fn unfinished_git_operations_are_refused_before_any_turn() {
    for (operation, remedy) in [
        ("git merge other", "git merge --abort"),
        ("git rebase other", "git rebase --abort"),
        ("git cherry-pick other", "git cherry-pick --abort"),
        ("git merge --squash other", "conflicts"),
        ("touch .git/index.lock", ".git/index.lock"),
    ] {
        let project = Project::shell();
        project.sh(&format!(
            "git switch -qc other; echo a > f; git add f; git commit -qm A
            git switch -q main; echo b > f; git add f; git commit -qm B; {operation} || true"
        ));
        let agent = project.agent([]);

        start(&project, &agent).exits(1).stderr_has(remedy);

        assert_eq!(agent.seen(), []);
    }
}

#[test]
fn a_lock_that_is_not_ours_is_never_removed() {
    let project = Project::shell();

    run(&project, green().sh("touch .git/index.lock")).exits(6).stdout_has("index.lock");

    assert_eq!(project.subjects().len(), 1);
    project.sh("rm .git/index.lock");
    project.run(["--resume"]).exits(0);
    assert_eq!(project.git(["status", "-s"]), "");
}

#[test]
fn a_run_outlives_gits_garbage_collector() {
    let project = Project::shell();
    let collect = turn().append("tests/double.sh", "# twice\n").sh("git gc -q --prune=now");

    start(&project, &project.agent([red(), green(), collect])).exits(0);
}

#[test]
#[cfg(feature = "crash-points")]
fn a_commit_that_is_cut_short_is_finished_once() {
    use crate::support::Signal;

    for step in ["approved", "written", "claimed", "ref-moved", "index-updated"] {
        let project = Project::shell();
        project.write("staged", "mine").git(["add", "staged"]);
        project.write("calc.sh", format!("# mine\n{}", project.read("calc.sh")));
        let agent = project.agent([red(), green()]);
        let crashing = project.auto_loop(["--agent-cmd", agent.command(), "- [ ] Double a number"]);
        crashing.env("AUTO_LOOP_CRASH_AT", format!("commit-{step}")).run().dies_of(Signal::ABORT);

        project.run(["--resume"]).exits(0);

        assert_eq!(project.subjects().len(), 2, "{step}");
        assert_eq!(project.git(["status", "-s"]), " M calc.sh\nA  staged", "{step}");
    }
}

#[test]
fn a_partial_clone_of_an_older_git_is_opened_and_an_unknown_extension_has_a_remedy() {
    let project = Project::shell();
    project
        .sh("git config core.repositoryformatversion 1; git config extensions.partialClone origin");
    assert_completes_in(&project, ".");
    project.sh("git config extensions.unheardOf true");
    project.run(["check"]).exits(1).stderr_has("unheardof").stderr_has("git clone");
}

#[test]
#[cfg(target_os = "linux")]
fn an_untracked_file_that_cannot_be_read_is_left_alone() {
    let project = Project::shell();
    project.sh("echo ours > locked.txt; mkdir closed; touch closed/a; chmod 0 locked.txt closed");
    let agent = project.agent([both_halves()]);
    // The superuser reads any file, unless it gives that right up.
    let unprivileged = "[ $(id -u) != 0 ] || set -- setpriv --bounding-set -dac_override,-dac_read_search \"$@\"; \"$@\"";
    let run = ["auto-loop", "--agent-cmd", agent.command(), "- [ ] Double a number"];
    let outcome = project.program("sh", [&["-c", unprivileged, "sh"], &run[..]].concat()).run();
    project.sh("chmod 700 locked.txt closed");
    outcome.exits(0).stdout_has("locked.txt (cannot be read)");
    assert_eq!(project.git(["show", "--format=", "--name-only"]), "calc.sh\ntests/double.sh");
}
