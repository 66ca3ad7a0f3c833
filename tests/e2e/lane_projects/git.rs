//! A lane commits as the user's own repository would, and shares nothing that an agent could spoil.

use super::*;
use crate::support::{tool, turn};

fn project() -> Project {
    Project::shell().in_lanes()
}

#[test]
fn a_careless_agent_changes_nothing_of_the_users() {
    let project = project();
    project.write(".gitignore", "node_modules\n.env\n").write("notes", "a\n").commit_all("Ignore");
    project.write("node_modules/a/index.js", "1").write("../secrets", "KEY=1\n");
    project.sh("ln -s ../secrets .env; git branch other; git tag v1
        git init -q --bare ../origin; git remote add origin \"$PWD/../origin\"; git push -q origin main
        echo stashed >> notes; git stash -q; echo edited >> notes");
    let state = || {
        project.sh("git stash list; git worktree list | wc -l; git -C ../origin show-ref; ls .git/hooks
            git for-each-ref refs/tags refs/remotes refs/heads/other; cat .git/config ~/.gitconfig notes .env")
    };
    let before = state();
    let careless = format!(
        "git stash pop; git stash -u; git stash clear; git config user.name Agent
        git config --global user.name Agent; git config core.hooksPath /nowhere; git tag -d v1
        git branch -D other; git commit -qm Mine --allow-empty; git push -f origin HEAD:main HEAD:new
        git push -f {0} HEAD:other; git worktree add ../tree; git checkout -qb mine; git reset --hard HEAD~2
        git reflog expire --expire=now --all; git gc -q --prune=now; git checkout -q main~1 -- .
        git bisect start; echo 'exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
        {WRECK_IGNORED}; touch .git/index.lock",
        project.root().display()
    );
    let work = turn().sh(&careless).write(
        "tests/double.sh",
        ". ./calc.sh\n[ -f node_modules/a/index.js ] && [ $(double 2) = 4 ]\n",
    );

    assert_proves_apart(
        &project,
        &[],
        work.append("calc.sh", "double() { add $1 $1; }\n"),
        &["node_modules"],
    );

    assert_eq!(state(), before);
    assert_eq!(
        project.git(["log", "-1", "--format=%an", "--name-only"]),
        "Test User\n\ncalc.sh\ntests/double.sh"
    );
}

#[test]
fn a_lane_outlives_the_loss_of_its_git_directory() {
    assert_proves_apart(&project(), &[], shell_halves().sh("rm -rf .git; git init -q"), &[]);
}

#[test]
fn only_its_owner_can_enter_a_lane() {
    let project = project();
    project
        .write(".env", "KEY=1\n")
        .sh("echo .env >> .git/info/exclude; mkdir -m 755 \"$XDG_CACHE_HOME\"");
    let check =
        "[ -f .env ] && [ \"$(ls -ld . ../../.. ../../../.. | cut -c1-10 | uniq)\" = drwx------ ]";

    assert_proves_apart(&project, &[], shell_halves().sh(&must(check)), &[]);
}

#[test]
fn commits_have_the_identity_and_signature_that_depend_on_the_users_folder() {
    let project = project();
    project.write_script(
        project.bin().join("signer"),
        "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\\nours\\n-----END PGP SIGNATURE-----\\n'",
    );
    project.write(
        "../home/work",
        "[user]\nname = At \\\"Work\\\" Now\n[commit]\ngpgsign\n[gpg]\nprogram = signer\n",
    );
    project.sh("git config --global \"includeIf.gitdir:$PWD/.path\" work; git tag -am One v1; git checkout -qb topic/a");
    let check = "[ \"$(git describe; git branch --show-current)\" = 'v1\ntopic/a' ]";

    assert_proves_apart(&project, &[], shell_halves().sh(&must(check)), &[]);

    let commit = project.git(["cat-file", "commit", "HEAD"]);
    assert!(commit.contains("author At \"Work\" Now") && commit.contains("gpgsig"), "{commit}");
}

#[test]
fn a_submodule_has_the_users_edits_and_gives_back_the_agents() {
    let project = project();
    project.sh("git init -q ../lib; cd ../lib; echo 1 > factor; touch gone; git add .; git commit -qm One; cd -
        git -c protocol.file.allow=always submodule -q add ../lib vendor/lib; git commit -qm Vendor
        echo 2 > vendor/lib/factor; rm vendor/lib/gone");
    let head = project.sh("git -C vendor/lib rev-parse HEAD");
    let work = turn()
        .sh(&must("[ \"$(git -C vendor/lib status -s | xargs)\" = 'M factor D gone' ]"))
        .write("tests/double.sh", ". ./calc.sh\n[ $(double 2) = 4 ]\n")
        .append("calc.sh", "double() { echo $(($1 * $(cat vendor/lib/factor))); }\n")
        .sh(&must("cd vendor/lib; echo new > notes; git add notes; git commit -qm Notes"));

    let (outcome, phases) = start(&project, &[], [work]);

    assert_eq!(
        (phases, project.evidence()),
        (vec!["red".into()], vec!["proved".into()]),
        "{outcome}"
    );
    assert_eq!(
        project.sh("git rev-parse HEAD:vendor/lib; git -C vendor/lib rev-parse HEAD"),
        format!("{head}\n{head}")
    );
    assert_eq!(project.sh("cat vendor/lib/factor vendor/lib/notes"), "2\nnew", "{outcome}");
}

/// Asserts that the lane reads `old.bin` through the filter, and that the user can read what it stores.
fn assert_filters(project: &Project) {
    project.write("old.bin", "2\n").commit_all("Add a large file");
    let work = turn()
        .write(
            "tests/double.sh",
            ". ./calc.sh\n[ $(double $(cat old.bin)) = $(cat tests/new.bin) ]\n",
        )
        .write("tests/new.bin", "4\n")
        .append("calc.sh", "double() { add $1 $1; }\n");

    assert_proves_apart(project, &[], work, &[]);

    assert_ne!(project.git(["show", "HEAD:tests/new.bin"]), "4");
    assert_eq!(project.sh("rm tests/new.bin; git checkout -q .; cat tests/new.bin"), "4");
}

#[test]
fn git_lfs() {
    let project = project();
    project.sh("git lfs install --local; git lfs track '*.bin'");
    assert_filters(&project);
}

#[test]
fn a_filter_with_a_store_in_the_git_directory() {
    let project = project();
    project.write_script("clean", "s=$(git rev-parse --git-dir)/store; cat > $s/$$; n=$(cksum < $s/$$ | tr -d ' '); mv $s/$$ $s/$n; echo $n");
    project.write(".git/info/attributes", "*.bin filter=store\n");
    project.sh("mkdir .git/store; git config filter.store.required true; git config filter.store.clean ./clean
        git config filter.store.smudge 'cat \"$(git rev-parse --git-dir)/store/$(cat)\"'");
    assert_filters(&project);
}

/// This hook notes where it ran and what was staged.
const NOTE_RUN: &str =
    "echo $AUTO_LOOP_LANE $(git diff --cached --name-only) >> \"$HOME/hook-runs\"";

fn assert_hook_runs_once_in_the_lane(project: &Project) {
    project.write("../home/hook-runs", "");
    assert_proves_apart(project, &[], shell_halves(), &[".git/hooks"]);
    assert_eq!(project.read("../home/hook-runs"), "1 calc.sh tests/double.sh\n");
}

#[test]
fn a_hook_in_the_git_directory_or_in_a_folder_named_by_its_full_path() {
    for (folder, set_up) in [
        (".git/hooks", ""),
        ("hooks", "git config core.hooksPath \"$PWD/hooks\"; echo hooks >> .git/info/exclude"),
    ] {
        let project = project();
        let hook = format!("cd {} && {NOTE_RUN}", project.root().display());
        project.write_script(format!("{folder}/pre-commit"), &hook).sh(set_up);
        assert_hook_runs_once_in_the_lane(&project);
    }
}

#[test]
fn husky() {
    let project = project();
    project
        .program(tool("workspaces/node_modules/.bin/husky").to_str().unwrap(), [""; 0])
        .run()
        .exits(0);
    project.write(".husky/pre-commit", NOTE_RUN).commit_all("Add a hook");
    assert_hook_runs_once_in_the_lane(&project);
}

#[test]
fn pre_commit() {
    let project = project();
    project.write("note.sh", NOTE_RUN).commit_all("Add a hook");
    project.use_pre_commit("sh note.sh");
    assert_hook_runs_once_in_the_lane(&project);
}

#[test]
fn a_linked_sparse_work_tree_of_a_shallow_clone() {
    let project = project();
    project.write("far/away", "").commit_all("Add a folder");
    project.sh("git clone -q --depth 1 file://$PWD ../clone; find . -mindepth 1 -delete
        git -C ../clone worktree add -qb topic \"$PWD\"; git sparse-checkout set tests");

    assert_proves_apart(&project, &[], shell_halves().sh(&must("[ ! -e far ] && git log")), &[]);

    assert!(project.committed().contains("far/away"));
}

#[test]
fn a_repository_with_long_ids_and_a_table_of_refs() {
    let project = project();
    project.sh("rm -rf .git; git init -q --object-format=sha256 --ref-format=reftable");
    project.commit_all("Start the project");
    assert_proves_apart(&project, &[], shell_halves(), &[]);
}

#[test]
fn a_resumed_lane_keeps_its_own_files_and_gets_what_the_user_has_mended() {
    let project = project();
    project.write(".gitignore", "node_modules\n.env\n").commit_all("Ignore");
    project.write(".env", "A=1\n").write("node_modules/old/a", "theirs");
    let agent = project.agent([
        turn().write("node_modules/ours/a", "").write("node_modules/old/a", "ours").sh("auto-loop ask 'Which key?'"),
        shell_halves().sh(&must("grep B=2 .env && grep ours node_modules/old/a && ls node_modules/ours/a node_modules/new/a")),
    ]);
    project.work(&agent, REQUEST).exits(6);
    project.write(".env", "B=2\n").write("node_modules/new/a", "");

    project.run(["--resume", "Take B"]).exits(0);

    assert_eq!(project.sh("ls node_modules | xargs; cat node_modules/old/a"), "new old\ntheirs");
}

#[test]
fn a_lane_that_was_damaged_or_left_half_made_is_mended() {
    for damage in [
        "rm -rf .git",
        "echo junk | tee .git/HEAD .git/index .git/config",
        "rm -r calc.sh .env ../../../opened",
    ] {
        let project = project();
        project.write(".env", "A=1\n");
        let ask = turn().sh("pwd > ~/lane; auto-loop ask 'Shall I?'");
        let agent = project.agent([ask, shell_halves().sh(&must("[ -f .env ] && git log"))]);
        project.work(&agent, REQUEST).exits(6);
        project.sh(&format!("cd \"$(cat ~/lane)\"; {damage}"));

        project.run(["--resume", "Yes"]).exits(0);

        assert_eq!(
            project.committed(),
            "auto-loop.toml calc.sh tests/add.sh tests/double.sh",
            "{damage}"
        );
    }
}

#[test]
fn what_no_tree_can_hold_is_in_the_lane_and_in_no_commit() {
    let project = project();
    project.sh("mkdir -p tmp/pids .cache; touch .cache/model; git init -q empty; touch empty/a
        git init -q clone; cd clone; touch a; git add a; git commit -qm Cloned; touch b");
    let check = "ls -d tmp/pids .cache/model empty/a && git -C clone log | grep Cloned && git -C clone status -s | grep -x '?? b'";

    assert_proves_apart(
        &project,
        &[],
        shell_halves().sh(&must(check)).sh("git clean -qffd -e tests"),
        &["clone/a"],
    );

    assert_eq!(project.committed(), "auto-loop.toml calc.sh tests/add.sh tests/double.sh");
}

#[test]
fn tests_that_set_their_own_home_get_their_own_git_settings() {
    let project = project();
    project.write("tests/home.sh", "HOME=$(mktemp -d); printf '[user]\\nname = Own\\n' > ~/.gitconfig; cd; [ \"$(git config user.name)\" = Own ]\n");
    project.commit_all("Add a test");
    assert_proves_apart(&project, &[], shell_halves(), &[]);
}

#[test]
fn a_cache_folder_inside_the_project_gives_way_to_the_temporary_one() {
    let mut project = project();
    project.set_env("XDG_CACHE_HOME", project.path("cache"));
    start(&project, &[], [shell_halves()]).0.exits(0).stdout_has("replay");
    assert!(!project.exists("cache"));
    assert_eq!(project.sh("ls -A $TMPDIR"), "");
}
