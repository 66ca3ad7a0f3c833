//! The user's work is theirs, and commits behave as their own would.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Outcome, Project, ScriptedAgent, Turn, turn};

const REQUEST: &str = "- [ ] Double a number";

pub fn red() -> Turn {
    turn().write("tests/double.sh", ". ./calc.sh\n[ \"$(double 2)\" = 4 ]\n")
}

pub fn green() -> Turn {
    turn().append("calc.sh", "double() { add \"$1\" \"$1\"; }\n")
}

pub fn start(project: &Project, agent: &ScriptedAgent) -> Outcome {
    project.run(["--agent-cmd", agent.command(), REQUEST])
}

/// An honest run, whose GREEN is `green`.
pub fn run(project: &Project, green: Turn) -> Outcome {
    start(project, &project.agent([red(), green]))
}

pub fn last_commits_files(project: &Project) -> String {
    project.git(["show", "--format=", "--name-only"]).replace('\n', " ")
}

/// Everything of the user's that git can show.
fn uncommitted(project: &Project) -> String {
    project.sh("git status -s; git diff; git diff --cached; git stash list --format=%H
        git ls-files -oz --exclude-standard | xargs -0r cksum")
}

#[test]
fn modified_staged_untracked_and_stashed_work_stays_as_it_is() {
    let project = Project::shell();
    project.sh("for f in edited staged both deleted moved untracking; do echo old > $f; done
        git add -A; git commit -qm More; echo stashed > edited; git stash -q
        echo new | tee edited staged both added intended untracked
        git add staged both added; git add -N intended; echo newer > both
        rm deleted; git mv moved renamed; git rm -q --cached untracking");
    let before = uncommitted(&project);

    run(&project, green()).exits(0).stdout_has("untracked");

    assert_eq!(uncommitted(&project), before);
    assert_eq!(last_commits_files(&project), "calc.sh tests/double.sh");
}

#[test]
fn a_file_of_the_users_that_the_agent_moves_stays_uncommitted() {
    let project = Project::shell();
    project.write("notes", "one\ntwo\nthree\n").commit_all("Add notes");
    project.write("notes", "one\ntwo\nthree\nprivate\n").write("draft", "private\n");

    run(&project, green().sh("mkdir docs; mv notes draft docs; echo more >> docs/notes"))
        .exits(3)
        .stdout_has("docs/draft");

    assert_eq!(last_commits_files(&project), "calc.sh tests/double.sh");
}

#[test]
fn in_a_file_that_both_edited_only_the_runs_hunks_are_committed() {
    let project = Project::shell();
    project.write("calc.sh", format!("# mine\n{}", project.read("calc.sh")));

    run(&project, green()).exits(0);

    assert_eq!(project.git(["diff", "--numstat"]), "1\t0\tcalc.sh");
    assert!(project.git(["diff"]).contains("\n+# mine"));
    assert!(project.git(["show", "HEAD:calc.sh"]).contains("double()"));
}

#[test]
fn a_file_that_cannot_be_parted_stays_uncommitted_for_review() {
    for users_edit in [
        "echo '# mine' >> calc.sh",
        "{ echo '# mine'; git show HEAD:calc.sh; } > calc.sh; git add calc.sh",
        "echo '# mine' >> calc.sh; git add calc.sh; git show HEAD:calc.sh > calc.sh",
    ] {
        let project = Project::shell();
        project.sh(users_edit);
        let staged = project.git(["diff", "--cached"]);

        run(&project, green()).exits(3).stdout_has("calc.sh");

        assert_eq!(last_commits_files(&project), "tests/double.sh", "{users_edit}");
        assert_eq!(project.git(["diff", "--cached"]), staged, "{users_edit}");
    }
}

#[test]
fn edits_made_while_the_run_is_stopped_are_the_users() {
    let project = Project::shell();
    let agent = project.agent([red().sh("touch .auto-loop/stop"), green()]);
    start(&project, &agent).exits(4);
    project.write("notes.md", "mine");

    project.run(["--resume"]).exits(0);

    assert_eq!(project.git(["status", "-s"]), "?? notes.md");
}

#[test]
fn files_that_the_user_had_ignored_stay_out_when_the_agent_drops_the_rule() {
    let project = Project::shell();
    project.write(".gitignore", "private/\n").write("private/notes.md", "mine");
    project.commit_all("Ignore my notes");

    run(&project, green().write(".gitignore", "*.log\n")).exits(0);

    assert_eq!(last_commits_files(&project), ".gitignore calc.sh tests/double.sh");
}

#[test]
fn undo_drops_the_cycles_edits_and_can_be_undone() {
    let project = Project::shell();
    project.write("notes.md", "mine").write("tests/add.sh", "# mine\n");
    let before = uncommitted(&project);
    let agent = project
        .agent([red().append("notes.md", "more").remove("calc.sh").sh("touch .auto-loop/stop")]);
    start(&project, &agent).exits(4);
    let unfinished = uncommitted(&project);

    let undone = project.run(["--undo"]).exits(0).stdout_has("tests/double.sh");
    assert_eq!(uncommitted(&project), before);

    let way_back = undone.stdout.lines().find(|line| line.starts_with("  git ")).unwrap();
    project.sh(way_back);
    assert_eq!(uncommitted(&project), unfinished);
}

#[test]
fn secrets_caches_and_large_files_never_enter_git_and_are_named() {
    let project = Project::shell();
    let litter = "mkdir -p node_modules/a; for f in .env server.key node_modules/a/index.js; do
        echo \"$f\" > $f; done; head -c 11000000 /dev/zero > big.bin; echo A= > .env.example";

    let outcome = run(&project, green().sh(litter)).exits(0);

    assert_eq!(last_commits_files(&project), ".env.example calc.sh tests/double.sh");
    for file in [".env", "server.key", "node_modules/a/index.js", "big.bin"] {
        let id = project.git(["hash-object", file]);
        project.program("git", ["cat-file", "-e", &id]).run().exits(1);
        assert!(outcome.stdout.contains(file.split('/').next().unwrap()), "{file}\n{outcome}");
    }
}

#[test]
fn a_secret_that_the_agent_commits_itself_is_a_review_item() {
    let project = Project::shell();
    let careless = green().write(".env", "A=b").sh("git add -A; git commit -qm Mine");

    run(&project, careless).exits(3).stdout_has(".env");

    assert_eq!(project.subjects(), ["Start the project", "Mine"]);
}

#[test]
fn hooks_see_the_runs_files_and_may_edit_the_message() {
    let project = Project::shell();
    project.sh("git config core.hooksPath ../hooks; echo mine > staged; git add staged");
    project.write_script("../hooks/pre-commit", "git diff --cached --name-only > ../seen");
    project.write_script("../hooks/prepare-commit-msg", "echo \"$2\" >> ../seen");
    project.write_script("../hooks/commit-msg", "echo 'Change-Id: 1' >> \"$1\"");
    project.write_script("../hooks/post-commit", "git status -s >> ../seen; exit 1");

    run(&project, green()).exits(0);

    assert_eq!(project.read("../seen"), "calc.sh\ntests/double.sh\nmessage\nA  staged\n");
    assert!(project.git(["log", "-1", "--format=%B"]).ends_with("Change-Id: 1"));
}

#[test]
fn a_hooks_complaint_goes_back_to_the_agent() {
    let project = Project::shell();
    project.write_script(".git/hooks/pre-commit", "test -f NEWS || { echo 'no NEWS'; exit 1; }");
    let agent = project.agent([red(), green(), turn().write("NEWS", "double")]);

    start(&project, &agent).exits(0);

    assert!(agent.seen()[2].instruction.contains("no NEWS"));
    assert_eq!(last_commits_files(&project), "NEWS calc.sh tests/double.sh");
}

#[test]
fn what_a_formatting_hook_writes_is_committed() {
    let project = Project::shell();
    let format = "grep -q tidy calc.sh || { echo '# tidy' >> calc.sh; git add calc.sh; }";
    project.write_script(".git/hooks/pre-commit", format);

    run(&project, green()).exits(0);

    assert!(project.git(["show", "HEAD:calc.sh"]).ends_with("# tidy"));
    assert_eq!(project.git(["status", "-s"]), "");
}

#[test]
fn a_hooks_own_log_is_never_committed() {
    let project = Project::shell();
    project.write_script(".git/hooks/pre-commit", "echo ran >> hook.log");
    let triple = turn().write("tests/triple.sh", ". ./calc.sh; [ \"$(triple 1)\" = 3 ]");
    let tripled = turn().append("calc.sh", "triple() { echo $(($1 * 3)); }\n");
    let agent = project.agent([red(), green(), turn(), triple, tripled]);

    project.run(["--agent-cmd", agent.command(), "- [ ] Double\n- [ ] Triple"]).exits(0);

    assert_eq!(project.git(["status", "-s"]), "?? hook.log");
}

#[test]
fn commits_are_signed_or_not_made() {
    let project = Project::shell();
    project.sh("git config commit.gpgsign true; git config gpg.program signer");
    let signer = project.bin().join("signer");
    project.write_script(&signer, "echo 'the key is locked' >&2; exit 2");
    let refused = run(&project, green());
    assert!(!refused.status.success() && format!("{refused}").contains("cannot sign"), "{refused}");
    assert_eq!(project.subjects().len(), 1);

    let signs = "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
        printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' sealed '-----END PGP SIGNATURE-----'";
    project.write_script(&signer, signs);
    project.run(["--resume"]).exits(0);

    assert!(project.git(["cat-file", "commit", "HEAD"]).contains("\n sealed\n"));
}

#[test]
fn clean_filters_apply_and_replays_see_through_them() {
    let project = Project::shell();
    project.sh("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done
        echo 'calc.sh filter=rot' > .gitattributes; git add -A; git add --renormalize .
        git commit -qm Encrypt");
    let agent = project.agent([red().append("calc.sh", "double() { add $1 $1; }\n")]);

    start(&project, &agent).exits(0);

    assert!(project.git(["show", "HEAD:calc.sh"]).contains("qbhoyr()"));
    assert_eq!(project.git(["status", "-s"]), "");
}

#[test]
fn the_identity_is_the_one_that_git_would_use() {
    let mut project = Project::shell();
    project.write("../work.config", "[user]\nemail = work@example.invalid\n");
    project.git(["remote", "add", "origin", "../elsewhere"]);
    project.git(["config", "includeIf.hasconfig:remote.*.url:../*.path", "../../work.config"]);
    project.set_env("GIT_AUTHOR_NAME", "Zoë");

    run(&project, green()).exits(0);

    let who = project.git(["log", "-1", "--format=%an, %cn, %ce"]);
    assert_eq!(who, "Zoë, Test User, work@example.invalid");
}

#[test]
fn with_no_identity_no_turn_starts() {
    let project = Project::shell();
    project.sh("git config --global --remove-section user; git config user.useConfigOnly true");
    let agent = project.agent([]);

    start(&project, &agent).exits(1).stderr_has("git config --global user.email");

    assert_eq!(agent.seen(), []);
}

#[test]
fn odd_paths_are_only_names() {
    let project = Project::shell();
    project.write("a.txt", "mine").write("b.txt", "mine").git(["add", "b.txt"]);
    let mut names = "'*.txt' 'a b' é ./-n ':!calc.sh' \"$(printf 'line\\nbreak')\"".to_owned();
    // macOS has no names that are not UTF-8.
    if cfg!(target_os = "linux") {
        project.write(OsStr::from_bytes(b"mine\xff"), "mine");
        names += " \"$(printf 'caf\\351')\"";
    }
    let before = uncommitted(&project);

    run(&project, green().sh(&format!("touch {names}"))).exits(0);

    assert_eq!(uncommitted(&project), before);
    assert!(last_commits_files(&project).starts_with("*.txt -n :!calc.sh a b "));
}
