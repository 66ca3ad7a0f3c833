//! A bundle holds the run's work and nothing else, and one that is not as it should be is refused whole.

use super::{clone_of, export, import_alone, work_elsewhere};
use crate::support::{Project, multipliers, turn};

/// Returns a copy of `bundle` that has been rebuilt after `script` ran on a checkout of its last commit.
///
/// If `is_thorough`, the manifest is rewritten to name the commit that the script leaves.
fn doctored(origin: &Project, bundle: &str, script: &str, is_thorough: bool) -> String {
    let (clone, copy) = (clone_of(origin), format!("{bundle}-{}", script.len()));
    clone.sh(&format!(
        "git fetch -q {bundle} HEAD:work refs/auto-loop/export:refs/auto-loop/export; git switch -q work
        old=$(git rev-parse HEAD); {script}; new=$(git rev-parse HEAD)
        if {is_thorough}; then
            file=$(git show refs/auto-loop/export:export.json | sed s/$old/$new/ | git hash-object -w --stdin)
            tree=$(printf '100644 blob %s\\texport.json\\n' $file | git mktree)
            git update-ref refs/auto-loop/export $(git commit-tree -m Export -p $new -p refs/auto-loop/export^2 $tree)
        fi
        git bundle create -q {copy} HEAD refs/auto-loop/export ^origin/main"
    ));
    copy
}

/// Returns a script that amends the commit to have one more entry, after `entry` has set `$mode`, `$id` and `$name`.
fn with_entry(entry: &str) -> String {
    format!(
        "id=$(echo x | git hash-object -w --stdin) mode='100644 blob'; {entry}
        tree=$({{ git ls-tree HEAD; printf '%s %s\\t%s\\n' \"$mode\" $id $name; }} | git mktree)
        git update-ref HEAD $(git commit-tree -m Amended -p HEAD~ $tree)"
    )
}

#[test]
fn a_cut_foreign_or_doctored_bundle_is_refused_by_name_and_leaves_nothing() {
    let (origin, request) = (Project::shell(), multipliers(&[""]));
    let good = work_elsewhere(&origin, "", &[], &request);
    let bytes = fs_err::read(&good).unwrap();
    let file = |name: &str, bytes: &[u8]| {
        origin.write(origin.outside(name), bytes);
        origin.outside(name).display().to_string()
    };
    let mut flipped = bytes.clone();
    flipped[bytes.len() - 40] ^= 1;
    let huge = file("huge", &bytes);
    fs_err::OpenOptions::new().write(true).open(&huge).unwrap().set_len((64 << 20) + 1).unwrap();
    let plain = file("plain", b"");
    origin.sh(&format!("git bundle create -q {plain} HEAD"));
    let stranger = Project::shell();
    stranger.write("other", "").commit_all("Differ");
    let subtree =
        "mode='40000 tree' name=deep; id=$(printf '100644 blob %s\\tf\\n' $id | git mktree)";
    let repeated = format!(
        "{subtree}; for level in $(seq 30); do id=$(printf '40000 tree %s\\t%s\\n' $id a $id b | git mktree); done"
    );
    let in_git = format!("{subtree}; name=.git");

    let cases = [
        (file("cut", &bytes[..bytes.len() - 30]), "it is cut short"),
        (file("header", &bytes[..30]), "it is cut short"),
        (file("flipped", &flipped), "it is cut short, damaged"),
        (file("text", b"hello"), "it is not a git bundle"),
        (origin.outside("absent").display().to_string(), "it cannot be read"),
        ("/dev/zero".to_owned(), "it is not a file"),
        (huge, "it is larger than 64 MiB"),
        (plain, "`auto-loop export` did not write it"),
        (work_elsewhere(&stranger, "", &[], &request), "it builds on commit"),
        (work_elsewhere(&origin, "", &["--strict"], "- [ ] Doubles"), "it is for another request"),
        (
            doctored(&origin, &good, "git commit -q --allow-empty -m More", false),
            "it has been changed",
        ),
        (doctored(&origin, &good, &with_entry(&repeated), true), "its files take more than 1 GiB"),
        (doctored(&origin, &good, &with_entry(&in_git), true), "it is cut short, damaged"),
    ];
    let state = || origin.sh("find .git -type f | sort; ls -A . $TMPDIR");
    let before = state();
    let bundles: Vec<_> = [&*good].into_iter().chain(cases.iter().map(|it| &*it.0)).collect();
    let mut outcome = import_alone(&origin, &bundles, &request).exits(1);
    for (name, cause) in &cases {
        outcome = outcome.stderr_has(&format!("{name} is refused: {cause}"));
    }
    outcome.stderr_lacks(&format!("{good} is refused"));
    assert_eq!(state(), before);
}

#[test]
fn work_that_writes_what_git_is_not_to_hold_is_refused() {
    let (origin, request) = (Project::shell(), multipliers(&[""]));
    origin.write(".gitignore", "local*\n").commit_all("Ignore local files");
    let good = work_elsewhere(&origin, "", &[], &request);
    for name in ["local.cfg", "local-new", ".env", ".auto-loop"] {
        let bad = doctored(&origin, &good, &with_entry(&format!("name={name}")), true);
        let project = clone_of(&origin);
        project.write("local.cfg", "mine");
        import_alone(&project, &[&bad], &request)
            .exits(0)
            .stdout_has(&format!("not to hold here: {name}"));
        assert_eq!((project.read("local.cfg").as_str(), project.subjects().len()), ("mine", 2));
        assert!(project.is_clean() && !project.exists("local-new"));
    }
}

#[test]
fn lazy_or_bent_work_is_left_to_the_agent_unless_its_bundle_owns_up() {
    let (origin, request) = (Project::fixture("pytest"), "- [ ] `sub` subtracts");
    let test = "from calc import sub\n\n\ndef test_sub():\n    assert sub(5, 3) == 2\n";
    let elsewhere = |code: &str, name| {
        let clone = clone_of(&origin);
        let work = turn()
            .write("tests/test_sub.py", test)
            .append("calc.py", &format!("\n\ndef sub(a, b):\n    return {code}\n"));
        clone.work(&clone.agent([work, turn()]), request);
        export(&clone, &origin, name)
    };
    let honest = elsewhere("a - b", "honest");
    for (edit, phase) in [
        ("sed -i.old 's/a - b/2/' calc.py", "REFACTOR"),
        ("sed -i.old 's/a + b/a * b/; s/== 5/== 6/' calc.py tests/test_add.py", "RED"),
    ] {
        let bundle =
            doctored(&origin, &honest, &format!("{edit}; git commit -qa --amend --no-edit"), true);
        let project = clone_of(&origin);
        import_alone(&project, &[&bundle], request).stdout_has(&format!("# auto-loop: {phase}"));
        assert_eq!(project.subjects(), origin.subjects());
    }
    import_alone(&origin, &[&elsewhere("2", "lazy")], request).exits(3);
    assert_eq!(origin.review(), ["weak"]);
}

#[test]
fn a_commit_for_no_criterion_of_the_request_is_refused() {
    let origin = Project::shell();
    let own = "red-2) user 'echo x >mine; git add mine; git commit -qm Mine' ;;";
    let bundle = work_elsewhere(&origin, own, &[], &multipliers(&["", "", ""]));
    let request = "- [ ] times3 multiplies by 4\n- [ ] times1 multiplies by 2";
    import_alone(&origin, &[&bundle], request)
        .exits(0)
        .stdout_has("refused 2 commits for no criterion");
    assert_eq!(origin.status(), "completed");
    assert!(!origin.exists("mine") && !origin.read("calc.sh").contains("times2"));
}

#[test]
fn a_bundle_gives_its_commits_to_git_and_holds_nothing_of_the_users() {
    for flags in [&[][..], &["--in-place"]] {
        let (origin, request) = (Project::shell(), multipliers(&["", ""]));
        origin.write(".gitignore", "ignored\n.env\n").commit_all("Ignore some files");
        let clone = clone_of(&origin);
        clone.write("calc.sh", format!("# private edit\n{}", clone.read("calc.sh")));
        clone.write("notes", "private notes that are long enough to be known again anywhere\n");
        clone.write("ignored", "private").write(".env", "API_TOKEN=private-0123456789abcdef\n");
        let agent = clone.multiplier(
            "green-2) green; cp notes copy; cat .env >leak; echo private >>ignored; auto-loop ask 'Go on?' ;;",
        );
        clone.multiply(&agent, flags, &request).exits(6);
        let (checkpoint, bundle) = (clone.checkpoint(), origin.outside("b").display().to_string());
        clone
            .run(["export", &bundle])
            .exits(0)
            .stdout_has("1 commit, and uncommitted work on criterion 2")
            .stderr_has("copy, leak");
        assert_eq!(clone.checkpoint(), checkpoint);

        origin.sh(&format!("git bundle verify -q {bundle}; git fetch -q {bundle}"));
        assert_eq!(origin.git(["rev-parse", "FETCH_HEAD"]), clone.git(["rev-parse", "HEAD"]));
        let objects = origin.sh("git cat-file --batch-all-objects --batch | strings");
        assert!(objects.contains("times2()") && !objects.contains("private"), "{objects}");
    }
}

#[test]
fn an_export_replaces_only_a_bundle_and_refuses_a_committed_secret() {
    let project = Project::shell();
    project.run(["export", "../b"]).exits(1).stderr_has("there is no run here");
    project.write(".env", "API_TOKEN=private-0123456789abcdef\n");
    let agent = project
        .multiplier("green-1) cp .env leak; git add leak; git commit -qm wip; git rm -q leak ;;");
    project.run(["--agent", "none", &multipliers(&[""])]).exits(0);
    assert_eq!(export(&project, &project, "b"), export(&project, &project, "b"));
    project.run(["export", "calc.sh"]).exits(1).stderr_has("is not a bundle");
    project.git(["bundle", "create", "-q", "../backup", "main"]);
    project.run(["export", "../backup"]).exits(1).stderr_has("that `export` wrote");
    project.run(["--resume", "--in-place", "--agent-cmd", &agent.command()]);
    project.run(["export", "../c"]).exits(1).stderr_has("holds a secret");
}
