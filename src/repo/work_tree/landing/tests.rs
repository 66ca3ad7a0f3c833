//! Lands deliveries under a user who does all that they can with real git.

use super::*;
use crate::repo::Sandbox;

const START: &str = "mkdir d; seq 9 > a; for f in b d/x gone other; do echo $f > $f; done
    echo '*.log' > .gitignore";
const WORK: &str = "echo run >> a; echo new > new; rm gone";

/// A scene is a repository on `main`, with tags for the four states of a delivery.
struct Scene(Sandbox);

impl Scene {
    fn new() -> Self {
        Self::of("", START, WORK, "", "")
    }

    /// The user has made `edits`. The run has committed `work`, and done `more` besides.
    fn of(init: &str, start: &str, work: &str, edits: &str, more: &str) -> Self {
        let sandbox = Sandbox::new(init);
        sandbox.sh(&format!(
            "{start}
            git add -A; git commit -qm start; git tag from
            {work}
            git add -A; git commit -q --allow-empty -m work; git tag to; git reset -q --hard from
            {edits}
            git add -A; git tag files_from $(git write-tree)
            {work}
            {more}
            git add -A; git tag files_to $(git write-tree); git reset -q --hard from
            {edits}"
        ));
        Self(sandbox)
    }

    #[track_caller]
    fn sh(&self, line: &str) -> String {
        self.0.sh(line)
    }

    fn land(&self) -> Landed {
        land_tags(&self.0.work_tree)
    }

    /// Lands, and returns the user's status and the unwritten files.
    #[track_caller]
    fn lands(&self) -> (String, String) {
        let unwritten = match self.land() {
            Landed::Done { unwritten } => crate::text::some_of(unwritten, 9),
            other => panic!("{other:?}"),
        };
        assert_eq!(self.sh("git merge-base --is-ancestor to main; find .git -name '*.lock'"), "");
        (self.sh("git status -s | tr '\\n' ,"), unwritten)
    }

    #[track_caller]
    fn lands_cleanly(&self) {
        assert_eq!(self.lands(), (String::new(), String::new()));
    }

    /// Tries to land, which must touch nothing.
    #[track_caller]
    fn is_refused(&self) -> Landed {
        let state = "git rev-parse --branches; find . -name .git -prune -o -printf '%p %i %C@\\n'
            cksum .git/index; find .git -name '*.lock'";
        let (before, landed) = (self.sh(state), self.land());
        assert_eq!(self.sh(state), before, "{landed:?}");
        landed
    }

    #[track_caller]
    fn waits_for(&self, cause: &str) -> Refusal {
        match self.is_refused() {
            Landed::Waits(refusal) if refusal.cause.contains(cause) => refusal,
            other => panic!("{other:?} does not name {cause}"),
        }
    }

    /// Runs the command in the refusal's hint.
    #[track_caller]
    fn follow(&self, refusal: &Refusal) {
        self.sh(refusal.hints[0].split('`').nth(1).unwrap());
    }
}

fn land_tags(work_tree: &WorkTree) -> Landed {
    let id = |tag| work_tree.repo.git.revparse_single(tag).unwrap().id().to_string();
    let (from, to) = (&CommitId(id("from")), &CommitId(id("to")));
    let (files_from, files_to) = (&TreeId(id("files_from")), &TreeId(id("files_to")));
    work_tree.land(&Delivery { branch: "main", from, to, files_from, files_to }).unwrap()
}

#[test]
fn any_change_lands_as_git_would_check_it_out() {
    for (init, set_up, work) in [
        ("", ":", "chmod +x a; ln -s a link; rm b; ln -s nowhere b; mkdir -p n/e; echo x > n/e/w"),
        ("", ":", "rm a; mkdir a; echo x > a/x; rm -r d; echo x > d"),
        ("", "mkdir e; echo y > e/x; ln -s d l", "rm -r e l; ln -s d e; mkdir l; echo z > l/x"),
        (
            "",
            ":",
            "for f in ' a b ' é '*' ':(top)x' -n '\"q\\' \"$(printf 'l\\nf\\377')\"; do echo x > \"./$f\"; done",
        ),
        (
            "",
            "git config core.autocrlf true; sed -i 's/$/\\r/' a gone",
            "printf 'x\\r\\n' | tee -a a > new; rm gone",
        ),
        (
            "",
            "git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'; echo 'b filter=up' > .gitattributes",
            "echo more >> b",
        ),
        ("", ":", "echo 'new eol=crlf' > .gitattributes; printf 'x\\r\\n' > new"),
        (
            "",
            "git config core.symlinks false; git config core.fileMode false; git add -A; git update-index --chmod=+x a",
            "echo run >> a; chmod +x a",
        ),
        ("", "git config core.splitIndex true", WORK),
        ("", "git config feature.manyFiles true", WORK),
        ("--object-format=sha256", ":", WORK),
    ] {
        let scene = Scene::of(init, &format!("{START}; {set_up}"), work, "", "");
        let files =
            "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort";
        let expected =
            scene.sh(&format!("git reset -q --hard to; {files}; git reset -q --hard from"));
        for _ in 0..2 {
            scene.land();
            assert_eq!(
                scene.sh(&format!("git diff-files --name-only; {files}")),
                expected,
                "{work}"
            );
            scene.lands_cleanly();
        }
    }
}

#[test]
fn a_landing_is_logged_and_runs_no_hook() {
    for init in ["", "--ref-format=reftable"] {
        let scene = Scene::of(init, START, WORK, "", "");
        scene.sh("git pack-refs --all; cd .git/hooks
            for hook in reference-transaction post-index-change post-checkout post-merge; do
                printf '#!/bin/sh\\ntouch ran' > $hook; chmod +x $hook
            done");
        scene.land();
        assert_eq!(scene.sh("rm .git/hooks/*; git reflog -1 --format=%gs main"), "auto-loop: land");
        scene.lands_cleanly();
    }
}

#[test]
fn the_users_other_work_stays_as_it_was() {
    let scene = Scene::new();
    scene.sh("echo 1 >> b; git add b; echo 2 >> b; rm other; echo u > u; echo n > n; git add -N n
        git update-index --assume-unchanged a; git update-index --skip-worktree d/x");
    assert_eq!(scene.lands().0, "MM b, A n, D other,?? u,");
    assert_eq!(scene.sh("git ls-files -v a d; tail -1 a"), "h a\nS d/x\nrun");
}

#[test]
fn a_file_of_the_users_in_the_way_makes_it_wait_until_they_follow_the_hint() {
    let work = "echo run >> a; rm -r gone d; echo x | tee new d '[b]'; mkdir -p n; echo x > n/x";
    for (edits, named) in [
        ("echo user >> a", "a"),
        ("rm a", "a"),
        ("chmod +x a", "a"),
        ("git rm -q a", "a"),
        ("echo user >> a; git add a", "a"),
        ("echo user >> a; git add a; seq 9 > a", "a"),
        ("echo user >> gone", "gone"),
        ("echo user > new", "new"),
        ("echo user > '[b]'", "[b]"),
        ("echo user > new; echo new > .git/info/exclude", "new"),
        ("mkdir new; echo user > new/x.log", "new/x.log"),
        ("echo user > d/x.log", "d/x.log"),
        ("echo user > n", "n"),
        ("ln -s d n", "n"),
        ("echo user > n; git add n; rm n", "n"),
    ] {
        let scene = Scene::of("", START, work, "", "");
        scene.sh(&format!("mkdir -p .git/info; echo mine >> b; {edits}"));
        scene.follow(&scene.waits_for(&format!("changes to {named},")));
        assert_eq!(scene.lands().0, " M b,", "{edits}");
    }
}

#[test]
fn edits_from_before_the_run_are_kept_and_what_cannot_be_written_is_named() {
    let (edits, more) = ("sed -i 1s/1/user/ a; echo user > u", "echo fix >> u");
    for (since, more, status, unwritten, lines) in [
        (":", more, " M a,?? u,", "", "user run user fix"),
        ("echo later >> u", more, " M a,?? u,", "u", "user run user later"),
        ("git checkout -q a", more, "?? u,", "", "run user fix"),
        ("git stash -qu", more, "", "u", "run"),
        ("git checkout -q a", "sed -i 5s/5/fix/ a", "?? u,", "a", "run user"),
        ("echo later >> u", "rm u", " M a,?? u,", "u", "user run user later"),
        (":", "rm u", " M a,", "", "user run"),
    ] {
        let scene = Scene::of("", START, WORK, edits, more);
        scene.sh(since);
        for _ in 0..2 {
            assert_eq!(scene.lands(), (status.into(), unwritten.into()), "{since}; {more}");
            assert_eq!(scene.sh("grep -hs '[a-z]' a u | xargs"), lines);
        }
    }
    let scene = Scene::of("", START, ":", edits, more);
    scene.sh("git tag -f to from");
    assert_eq!(scene.lands().1, "");
    assert_eq!(scene.sh("xargs < u"), "user fix");
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let start = format!("{START}; mkdir e; echo y > e/y; echo z > e/z");
        let scene = Scene::of(
            "",
            &start,
            "for f in d/x d/new e/y e/new; do echo run >> $f; done; rm e/z",
            "",
            "",
        );
        scene.sh(&format!("git sparse-checkout set {index} d"));
        scene.lands_cleanly();
        assert_eq!(
            scene.sh("git ls-files -t d e | xargs; test ! -e e"),
            "H d/new H d/x S e/new S e/y"
        );
    }
}

#[test]
fn a_submodule_changes_only_in_the_index() {
    let scene = Scene::new();
    scene.sh("link() { git update-index --add --cacheinfo 160000,$(git rev-parse $1),$2; }
        old=$(git rev-parse to); link from m; link from dropped; git commit -qm links; git tag -f from
        link $old m; link $old added; git rm -q --cached dropped; git commit -qm moved; git tag -f to
        git tag -f files_from from^{tree}; git tag -f files_to to^{tree}
        git reset -q --hard from; echo mine > m/file");
    scene.lands_cleanly();
    assert_eq!(scene.sh("cat m/file"), "mine");
}

#[test]
fn a_branch_that_the_user_has_moved_is_left_alone() {
    let scene = Scene::new();
    scene.sh("echo user >> b; git commit -qam user");
    assert_eq!(scene.is_refused(), Landed::BranchMoved);
    scene.sh("git merge -q --no-edit to; git checkout -q from a; rm new");
    assert_eq!(scene.is_refused(), Landed::Done { unwritten: BTreeSet::new() });
}

#[test]
fn a_branch_that_is_checked_out_nowhere_only_has_its_ref_moved() {
    for switch in ["-c side", "--detach"] {
        let scene = Scene::of("", START, WORK, "sed -i 1s/1/user/ a", "echo fix >> b");
        scene.sh(&format!("git switch -q {switch}"));
        assert_eq!(scene.lands(), (" M a,".into(), "b".into()));
        assert_eq!(scene.sh("git log -1 --format=%s; cat gone"), "start\ngone");
    }
}

#[test]
fn it_waits_for_whatever_git_is_doing() {
    let side = "git switch -qc side; echo side > b; git commit -qam side; git switch -q main";
    let rebase = "git rebase -q --root --exec false || :";
    for (doing, cause, is_mid_operation, way_out) in [
        (rebase, "a rebase", true, None),
        (&format!("{side}; git merge -q --no-ff --no-commit side"), "a merge", true, None),
        (&format!("{side}; git cherry-pick main || :"), "a cherry-pick", true, None),
        ("git bisect start; git switch -q --detach", "a bisection", true, None),
        ("touch .git/index.lock", "index.lock", false, Some("rm .git/index.lock")),
        (
            "touch .git/refs/heads/main.lock",
            "main.lock",
            false,
            Some("rm .git/refs/heads/main.lock"),
        ),
        ("git switch -qc side; git branch -qD main", "is gone", false, None),
        ("git switch -qc side; git worktree add -q .git/w main", "checked out in", false, None),
        (
            &format!("git switch -qc side; git worktree add -q .git/w main; cd .git/w; {rebase}"),
            "checked out in",
            true,
            Some("git -C .git/w rebase --abort; git worktree remove .git/w"),
        ),
    ] {
        let scene = Scene::new();
        scene.sh(doing);
        let work_tree = &scene.0.work_tree;
        assert_eq!(
            ["main", "side"].map(|it| work_tree.is_mid_operation(it)),
            [is_mid_operation, false],
            "{doing}"
        );
        let refusal = scene.waits_for(cause);
        match way_out {
            Some(way_out) => drop(scene.sh(way_out)),
            None => scene.follow(&refusal),
        }
        scene.lands_cleanly();
    }
}

#[test]
fn it_lands_in_a_linked_work_tree() {
    let scene = Scene::new();
    scene.sh("git switch -qc side; git worktree add -q .git/w main");
    let linked = WorkTree::discover(&scene.0.work_tree.git_dir.join("w")).unwrap().unwrap();
    assert_eq!(land_tags(&linked), Landed::Done { unwritten: BTreeSet::new() });
    assert_eq!(scene.sh("git status -s; cd .git/w; git status -s; cat new"), "new");
}

#[test]
fn an_edit_made_while_the_files_are_prepared_is_not_overwritten() {
    let scene =
        Scene::of("", &format!("{START}; echo 'new filter=edit' > .gitattributes"), WORK, "", "");
    scene.sh("git config filter.edit.smudge 'cat; echo user >> a'");
    assert!(matches!(scene.land(), Landed::Waits(_)));
    assert_eq!(scene.sh("git status -s; tail -1 a"), " M a\nuser");
}

#[test]
fn a_racing_commit_never_undoes_a_landing() {
    for round in 0..12 {
        let scene = Scene::new();
        scene.sh("echo user >> b");
        let commit = format!("sleep 0.00{}; git commit -qam user", round % 10);
        let commit = crate::process::Job::shell(&commit).dir(scene.0.work_tree.root());
        let landed = std::thread::scope(|scope| {
            scope.spawn(|| commit.capture().unwrap());
            scene.land()
        });
        scene.sh("git commit -qa --allow-empty -m again");
        let changed = scene.sh("git status -s; git diff --name-only from | xargs");
        let expected = if matches!(landed, Landed::Done { .. }) { "a b gone new" } else { "b" };
        assert_eq!(changed, expected, "{landed:?}");
    }
}

#[test]
fn our_own_branch_moves_unless_it_is_checked_out() {
    let scene = Scene::new();
    let (work_tree, name) = (&scene.0.work_tree, "auto-loop/1");
    let [from, to] = ["from", "to"].map(|tag| CommitId(scene.sh(&format!("git rev-parse {tag}"))));
    for (before, wanted, expected) in [
        (":", None, None),
        (":", Some(&from), Some(&from)),
        ("git switch -q auto-loop/1", Some(&to), Some(&from)),
        ("git switch -q main; git worktree add -q .git/w auto-loop/1", None, Some(&from)),
        ("git worktree remove .git/w", Some(&to), Some(&to)),
        ("git pack-refs --all", None, None),
    ] {
        scene.sh(before);
        work_tree.set_branch(name, wanted).unwrap();
        assert_eq!(work_tree.branch_tip(name).unwrap().as_ref(), expected, "{before}");
    }
}

#[cfg(feature = "crash-points")]
mod kills {
    use super::*;
    use crate::process::Job;

    const POINTS: [&str; 7] = [
        "prepared",
        "locked",
        "file-written",
        "file-written:2",
        "files-written",
        "index-updated",
        "ref-moved",
    ];

    /// Returns a scene in which a landing has died at `point`. It runs in a second copy of `test`.
    fn killed_at(point: &str, test: &str) -> Scene {
        if let Some(root) = std::env::var_os("LANDING_ROOT") {
            land_tags(&WorkTree::discover(root.as_ref()).unwrap().unwrap());
            std::process::exit(0);
        }
        let scene = Scene::new();
        let job = Job::program(std::env::current_exe().unwrap()).arg(test);
        let job = job.env("LANDING_ROOT", scene.0.work_tree.root());
        let ended = job.env("AUTO_LOOP_CRASH_AT", format!("landing-{point}")).capture().unwrap();
        assert!(!ended.exit.success() && ended.stderr.is_empty(), "nothing died at {point}");
        scene
    }

    /// Git tells the user to do this.
    const UNLOCK: &str = "find .git -name '*.lock' -delete";

    #[test]
    fn the_next_call_finishes() {
        for point in POINTS {
            let scene = killed_at(point, "kills::the_next_call_finishes");
            scene.lands_cleanly();
        }
    }

    #[test]
    fn an_edit_after_the_kill_is_kept() {
        for point in POINTS {
            let scene = killed_at(point, "kills::an_edit_after_the_kill_is_kept");
            let was_written = scene.sh(&format!("{UNLOCK}; tail -1 a; echo user >> a")) == "run";
            if was_written {
                assert_eq!(scene.lands().0, " M a,", "{point}");
                assert_eq!(scene.sh("git diff --numstat"), "1\t0\ta");
            } else {
                scene.waits_for("changes to a,");
            }
        }
    }

    #[test]
    fn a_commit_after_the_kill_loses_nothing() {
        for point in POINTS {
            let scene = killed_at(point, "kills::a_commit_after_the_kill_loses_nothing");
            scene.sh(&format!("{UNLOCK}; echo user >> b; git commit -qam user"));
            if scene.land() == Landed::BranchMoved {
                scene.sh("tree=$(git merge-tree --write-tree main to); git tag -f from main
                    git tag -f to $(git commit-tree -p main -m work $tree)
                    git tag -f files_from from^{tree}; git tag -f files_to $tree");
            }
            scene.lands_cleanly();
            assert_eq!(
                scene.sh("tail -qn1 a b new | xargs; test ! -e gone"),
                "run user new",
                "{point}"
            );
        }
    }

    #[test]
    fn a_longer_delivery_finishes_the_one_that_was_killed() {
        for point in &POINTS[2..] {
            let scene = killed_at(point, "kills::a_longer_delivery_finishes");
            scene.sh(&format!("{UNLOCK}; git worktree add -q --detach .git/w to; cd .git/w
                echo more >> a; git commit -qam more; git tag -f to; git tag -f files_to to^{{tree}}"));
            scene.lands_cleanly();
        }
    }

    #[test]
    fn the_files_catch_up_with_a_branch_that_was_moved_by_hand_after_the_kill() {
        let scene = killed_at("file-written", "kills::the_files_catch_up");
        scene.sh(&format!("{UNLOCK}; git reset -q --soft to"));
        scene.lands_cleanly();
    }

    #[test]
    fn a_lock_that_git_took_after_the_kill_is_not_removed() {
        let scene = killed_at("locked", "kills::a_lock_that_git_took");
        scene.sh(&format!("{UNLOCK}; cp .git/index .git/index.lock"));
        scene.waits_for("index.lock");
    }
}
