//! Tests snapshots and commits with real git. `tests/e2e` has the cases that need their own HOME.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use tempfile::TempDir;

use super::lock_intent::LockIntent;
use super::*;
use crate::cycle::{Ownership, Verified};
use crate::model::{ExclusionReason, RepoPath, TreeId};
use crate::process::{Job, Secrets};

/// A sandbox is a repository whose own settings hide the machine's.
pub struct Sandbox {
    pub work_tree: WorkTree,
    folder: TempDir,
}

const CONFIGURE: &str = "git init -q --template= -b main $INIT; mkdir -p .git/hooks
    git config user.name Test; git config user.email test@example.invalid
    git config core.hooksPath .git/hooks; git config core.excludesFile /dev/null
    git config commit.gpgsign false; git config core.autocrlf false";

impl Sandbox {
    pub fn new(init_options: &str) -> Self {
        let folder = TempDir::new().unwrap();
        git::output(Job::shell(CONFIGURE).env("INIT", init_options).dir(&folder)).unwrap();
        Self { work_tree: WorkTree::discover(folder.path()).unwrap().unwrap(), folder }
    }

    pub fn with_commit(set_up: &str) -> Self {
        let sandbox = Self::new("");
        sandbox.sh(&format!("{set_up}; git add -A; git commit -qm start"));
        sandbox
    }

    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        let output = git::output(Job::program("sh").args(["-ec", line]).dir(&self.folder));
        String::from_utf8_lossy(&output.unwrap()).trim_end().to_owned()
    }

    pub fn snapshot(&self) -> TreeId {
        self.work_tree.snapshot(&Omitted::default()).unwrap().tree
    }

    /// Commits what `edits` does, and then again, which must change nothing.
    fn commit(&self, edits: &str) {
        let (work_tree, base) = (&self.work_tree, self.snapshot());
        self.sh(edits);
        let stored = serde_json::json!({ "tree": self.snapshot(), "evidence": [], "concerns": [] });
        let verified: Verified = serde_json::from_value(stored).unwrap();
        let (log, secrets) = (&work_tree.git_dir.join("hook.log"), &Secrets::default());
        let options = HookOptions { log, timeout: Duration::from_secs(60), secrets };
        let uncommitted =
            work_tree.repo.changed_files(&work_tree.head_tree().unwrap(), verified.tree());
        let plan = Ownership::default().plan_commit(
            &verified,
            &base,
            uncommitted.unwrap(),
            &Default::default(),
        );
        for message in ["Work\n\nKey: value\n", "Again\n"] {
            work_tree
                .commit(&plan, message.into(), &work_tree.prepare_commit(&options).unwrap())
                .unwrap();
        }
    }
}

fn paths(names: &[&str]) -> BTreeSet<RepoPath> {
    names.iter().map(|&name| name.into()).collect()
}

#[test]
fn a_snapshot_is_what_git_add_would_stage() {
    let start =
        "mkdir d e; for f in a b c d/x e/x mode; do echo $f > $f; done; echo '*.log' > .gitignore
        printf 'crlf\\r\\n' > dos";
    for edits in [
        "echo more >> a; rm b; chmod +x mode; ln -s a link",
        "rm a; mkdir a; echo x > a/x; rm -r d; echo x > d; rm -r e; ln -s a e",
        "echo staged > a; git add a; echo a > a; git rm -q --cached b; git mv c moved",
        "echo x > new; git add -N new; echo x > gone; git add gone; rm gone",
        "echo x > x.log; echo '!keep.log' > d/.gitignore; echo x > d/keep.log",
        "for f in ' a b ' 'é' '*' ':(top)x' '-n' '\"q\\' \"$(printf 'l\\nf')\"; do echo x > \"./$f\"; done",
        "git config core.autocrlf true; printf 'more\\r\\n' | tee -a dos > new",
        "git config filter.up.clean 'tr a-z A-Z'; echo 'a filter=up' > .gitattributes; echo x >> a",
        "echo more >> a; rm b d/x; echo x > e/new; echo x > 'e/a b'",
        "echo '* text=auto ident' > .gitattributes; echo '$Id: x $' >> a",
        "git config core.fileMode false; chmod +x a; echo x >> a",
        "git update-index --split-index; echo x >> a",
        "git sparse-checkout set --sparse-index d; echo x >> d/x",
    ] {
        let sandbox = Sandbox::with_commit(start);
        sandbox.sh(edits);
        let index = sandbox.sh("cksum .git/index");
        let snapshot = sandbox.snapshot();
        assert_eq!(sandbox.sh("cksum .git/index"), index, "{edits}");
        assert_eq!(snapshot.0, sandbox.sh("git add -A; git write-tree"), "{edits}");
    }
}

#[test]
fn a_second_snapshot_sees_what_has_changed_since_the_first() {
    for edits in [
        "touch -r a .git/time; echo y > a; touch -r .git/time a",
        "chmod +x a",
        "git config filter.up.clean 'tr a-z A-Z'; echo 'a filter=up' > .gitattributes",
        "echo staged > b; git add b",
        "echo c > b; git commit -qm next b",
    ] {
        let sandbox = Sandbox::with_commit("echo a > a; echo b > b");
        sandbox.sh("echo x > a");
        assert_eq!(sandbox.snapshot(), sandbox.snapshot());
        sandbox.sh(edits);
        assert_eq!(sandbox.snapshot().0, sandbox.sh("git add -A; git write-tree"), "{edits}");
    }
}

#[test]
fn unchanged_files_are_staged_once_whatever_their_size_and_whoever_asks() {
    let sandbox = Sandbox::with_commit("echo '* filter=count' > .gitattributes");
    sandbox.sh("git config filter.count.clean 'echo %f >> .git/cleaned; cat'
        echo a > small; head -c 2000000 /dev/zero > large; sleep 2.1");
    let first = sandbox.snapshot();
    let cleaned = || sandbox.sh("grep -c -e small -e large .git/cleaned");
    let (before, other) = (cleaned(), WorkTree::at(sandbox.work_tree.root()).unwrap());
    assert_eq!((other.snapshot(&Omitted::default()).unwrap().tree, cleaned()), (first, before));

    sandbox.sh("touch -r large .git/time; printf x 1<> large; touch -r .git/time large");
    assert_eq!(sandbox.snapshot().0, sandbox.sh("git add -A; git write-tree"));
}

#[test]
fn a_commit_follows_settings_that_changed_since_the_last() {
    let sandbox = Sandbox::with_commit("echo a > a");
    sandbox.commit("echo b > a");
    sandbox.commit("echo c > a; git config user.name Other");
    assert_eq!(sandbox.sh("git fsck --no-dangling; git log -2 --format=%an"), "Other\nTest");
}

#[test]
fn excluded_files_are_named_and_never_stored() {
    let sandbox =
        Sandbox::with_commit("mkdir -p old/node_modules; touch Cargo.toml old/node_modules/a");
    sandbox.sh("mkdir -p web/node_modules/a py target/debug src/target src/env coverage lib/coverage
        for f in .env .env.local id_rsa tls.key web/node_modules/a/i.js py/pyvenv.cfg target/debug/a \
            coverage/lcov.info; do echo unfit > $f; done
        echo '-----BEGIN OPENSSH PRIVATE KEY-----' > deploy; head -c 11000000 /dev/zero > big
        for f in .env.example id_rsa.pub src/target/mod.rs src/env/mod.rs lib/coverage/a.py \
            old/node_modules/b litter; do echo fit > $f; done
        echo '-----BEGIN CERTIFICATE-----' > ca.pem; git init -q nested");
    let snapshot = sandbox
        .work_tree
        .snapshot(&Omitted { files: paths(&["litter"]), ..Omitted::default() })
        .unwrap();

    let named = |why| {
        let matching = snapshot.left_out.iter().filter(|it| it.why == why);
        matching.map(|it| it.path.as_str()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(named(ExclusionReason::Secret), ".env .env.local deploy id_rsa tls.key");
    assert_eq!(named(ExclusionReason::Cache), "coverage py target web/node_modules");
    assert_eq!(named(ExclusionReason::TooLarge), "big");
    assert_eq!(named(ExclusionReason::NestedRepository), "nested");
    assert_eq!(
        sandbox.sh(&format!("git diff --name-only HEAD {} | xargs", snapshot.tree.0)),
        ".env.example ca.pem id_rsa.pub lib/coverage/a.py old/node_modules/b src/env/mod.rs src/target/mod.rs"
    );
    sandbox.sh("for f in .env deploy big; do if git cat-file -e $(git hash-object $f); then exit 1; fi; done");

    sandbox.sh("rm -rf nested; git add -A");
    let staged = sandbox
        .work_tree
        .snapshot(&Omitted { files: paths(&["litter"]), ..Omitted::default() })
        .unwrap();
    assert_eq!(staged.tree, snapshot.tree);
    let all = TreeId(sandbox.sh("git write-tree"));
    assert_eq!(
        sandbox
            .work_tree
            .repo
            .excluded_files(&sandbox.work_tree.head_tree().unwrap(), &all)
            .unwrap(),
        staged.left_out
    );
}

#[test]
fn what_the_agent_committed_and_took_back_is_taken_back() {
    let sandbox = Sandbox::with_commit("echo a > a");
    sandbox.commit("echo bent > a; git commit -qam bend; echo a > a");
    assert_eq!(sandbox.sh("git status -s; git show HEAD:a"), "a");
}

#[test]
fn commits_leave_every_kind_of_repository_clean() {
    for (init, set_up) in [
        ("", "git checkout -q --detach"),
        ("", "git checkout -q --orphan unborn; rm .git/index"),
        ("", "git sparse-checkout set --sparse-index d"),
        ("", "git update-index --split-index"),
        ("", "git config feature.manyFiles true; git status"),
        ("", "ln -s /usr/bin/true .git/hooks/reference-transaction"),
        ("--object-format=sha256 --ref-format=reftable", "true"),
    ] {
        let sandbox = Sandbox::new(init);
        sandbox.sh(&format!(
            "mkdir d e; touch a b d/x e/x; git add -A; git commit -qm start; {set_up}"
        ));
        sandbox.work_tree.ensure_can_commit().unwrap();
        sandbox.commit("rm a b d/x; mkdir a; echo x > a/x; rmdir d; echo x > d");
        sandbox
            .work_tree
            .pin("run", &[&sandbox.snapshot(), &sandbox.work_tree.repo.tree_of(None).unwrap()])
            .unwrap();
        let after = "git diff-index --quiet HEAD; git status -s; git fsck --no-dangling
            git ls-tree -r --name-only HEAD | xargs; git reflog -1 --format=%gs";
        assert_eq!(sandbox.sh(after), "a/x d e/x\ncommit: Work", "{init} {set_up}");
        assert_eq!(
            sandbox
                .work_tree
                .repo
                .find_by_trailer(sandbox.work_tree.head().unwrap().as_ref(), "Key", "value")
                .unwrap(),
            sandbox.work_tree.head().unwrap()
        );
        sandbox.work_tree.unpin("run").unwrap();
        assert_eq!(sandbox.sh("git for-each-ref refs/auto-loop"), "");
    }
}

#[test]
fn locks_from_a_killed_commit_are_cleared_and_others_are_not() {
    let sandbox = Sandbox::with_commit("echo a > a");
    sandbox.sh("echo b > a; git commit -qam work; git read-tree HEAD~");
    let intent =
        LockIntent::Advance("refs/heads/main".into(), sandbox.work_tree.head().unwrap().unwrap());
    let dies = || -> Result<()> {
        sandbox.sh("touch .git/index.lock");
        std::panic::resume_unwind(Box::new("killed"))
    };
    catch_unwind(AssertUnwindSafe(|| sandbox.work_tree.with_intent(&intent, dies))).unwrap_err();
    sandbox.work_tree.ensure_can_commit().unwrap();
    assert_eq!(sandbox.sh("git status -s; touch .git/index.lock"), "");
    assert!(sandbox.work_tree.ensure_can_commit().unwrap_err().to_string().contains("index.lock"));
}

#[test]
fn restoring_touches_only_what_differs() {
    let sandbox = Sandbox::with_commit("mkdir d; echo a > a; echo x > d/x; echo m > m; chmod +x m");
    sandbox.sh("echo user >> a; echo secret > .env");
    let before = sandbox.snapshot();
    sandbox.sh("rm a m; mkdir -p a/b; echo x > a/b/x; rm -r d; echo x > d; mkdir n; echo x > n/x");
    let after = sandbox.snapshot();
    let kept = sandbox.work_tree.keep_as_commit("undone", &after).unwrap();
    sandbox.work_tree.restore(&after, &before).unwrap();
    assert_eq!(sandbox.snapshot(), before);
    assert_eq!(sandbox.sh("ls | xargs; cat .env"), "a d m\nsecret");
    assert_eq!(sandbox.sh(&format!("git gc -q --prune=now; git show {kept}:n/x")), "x");
}

#[test]
fn trees_can_be_searched_and_compared() {
    let sandbox = Sandbox::with_commit("echo 'import redis_client' > a");
    let before = sandbox.snapshot();
    sandbox.sh("echo 'import redis' > b; echo other > c");
    let (work_tree, after) = (&sandbox.work_tree, sandbox.snapshot());
    assert_eq!(
        [&before, &after].map(|tree| work_tree.repo.mentions(tree, "redis").unwrap()),
        [false, true]
    );
    let diff = work_tree.repo.diff(&before, &after, &paths(&["b"])).unwrap();
    assert!(diff.ends_with("+++ b/b\n@@ -0,0 +1 @@\n+import redis\n"), "{diff}");
}
