//! Deleted files, new dependencies and new migrations are notes at the end of a run.

use crate::support::calc::{SUB, SUB_AND_MUL, py, sh};
use crate::support::*;

const PROSE: &str = "one\ntwo\nthree\nfour\n";

fn with(files: &[(&str, &str)]) -> Project {
    let project = Project::shell();
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    project.commit_all("Add files");
    project
}

fn reasons(project: &Project) -> Vec<String> {
    let notes = project.checkpoint()["notes"].as_array().unwrap().clone();
    notes.iter().map(|note| note["reason"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_is_one_note_that_names_them() {
    let project = with(&[
        ("old.txt", PROSE),
        ("web/package.json", r#"{"dependencies": {"kept": "1"}}"#),
        ("api/requirements.txt", "kept==1\n"),
    ]);
    let green = sh::green()
        .remove("old.txt")
        .write("web/package.json", r#"{"dependencies": {"kept": "2", "left-pad": "1"}}"#)
        .append("api/requirements.txt", "Requests>=2\n")
        .write("cli/Cargo.toml", "[dependencies]\nserde = '1'\n")
        .write("svc/go.mod", "module svc\nrequire example.invalid/uuid v1.0.0\n")
        .write("db/migrations/002_price.sql", "alter table a add price int;\n");
    project.work(&project.agent([sh::red(), green]), SUB).exits(0).stdout_has("`left-pad`");
    assert_eq!(project.notes(), ["files_deleted", "dependency_added", "migration_added"]);
    assert_eq!(
        reasons(&project),
        [
            "deleted 1 file: `old.txt`",
            "added dependencies: `requests` in `api/requirements.txt`; `serde` in `cli/Cargo.toml`; \
             `example.invalid/uuid` in `svc/go.mod`; `left-pad` in `web/package.json`",
            "added 1 migration: `db/migrations/002_price.sql`",
        ]
    );
    let verdict = project.run(["verify", "HEAD~"]).exits(0);
    reasons(&project).iter().fold(verdict, |verdict, reason| verdict.stdout_has(reason));
}

#[test]
fn a_move_a_version_a_lock_file_and_what_was_taken_back_are_none() {
    let project = with(&[
        ("old.txt", PROSE),
        ("web/package.json", r#"{"devDependencies": {"kept": "1"}}"#),
        ("api/requirements.txt", "kept_too==1\n"),
        ("db/migrations/001_start.sql", "create table a (id int);\n"),
    ]);
    let green = sh::green()
        .sh("mv old.txt new.txt; mv db store")
        .write("web/package.json", r#"{"dependencies": {"kept": "2"}}"#)
        .write("web/package-lock.json", r#"{"dependencies": {"deep": "1"}}"#)
        .write("api/requirements.txt", "")
        .write("api/pyproject.toml", "[project]\ndependencies = ['Kept-Too>=2']\n")
        .write("requirements-brief.txt", "brief\n");
    let last = sh::second_green().remove("requirements-brief.txt");
    project.work(&project.agent([sh::red(), green, sh::second_red(), last]), SUB_AND_MUL).exits(0);
    assert_eq!(reasons(&project), [""; 0]);
}

#[test]
fn the_users_own_edits_are_none() {
    let project =
        with(&[("a.txt", PROSE), ("b.txt", "b\n"), ("requirements.txt", "one\ntwo\nthree\n")]);
    project.sh("rm a.txt; printf 'mine\\none\\ntwo\\nthree\\n' > requirements.txt");
    let green = sh::green().append("requirements.txt", "theirs\n");
    project.work(&project.agent([sh::red(), turn().sh("auto-loop ask Why")]), SUB).exits(6);
    project.write("migrations/001.sql", "select 1;\n").sh("rm b.txt");
    project.run(["--resume", "So", "--agent-cmd", project.agent([green]).command()]).exits(0);
    assert_eq!(reasons(&project), ["added dependencies: `theirs` in `requirements.txt`"]);
    project
        .run(["report"])
        .stdout_has("| `requirements.txt` | edited | +1 −0 |")
        .stdout_lacks("**deleted**");
}

#[test]
fn a_deleted_test_file_is_told_once() {
    let project = Project::fixture("pytest");
    project.write(
        "tests/test_more.py",
        "import calc\n\n\ndef test_more():\n    assert calc.add(7, 8) == 15\n",
    );
    project.commit_all("Test more");
    let green = py::green().remove("tests/test_more.py").sh("auto-loop waive 'It is obsolete'");
    project.work(&project.agent([py::red(), green]), SUB).exits(3);
    assert_eq!((project.review().len(), project.notes().len()), (1, 0), "{}", project.reasons());
}

#[test]
fn a_strict_run_waits_for_them_until_they_are_put_right() {
    let project = with(&[("old.txt", PROSE)]);
    let agent =
        project.agent([sh::red(), sh::green().remove("old.txt"), turn().write("old.txt", PROSE)]);
    project.run(["--strict", "--agent-cmd", agent.command(), SUB]).exits(3);
    assert_eq!(project.review(), ["files_deleted"]);
    project.run(["--resume", "Keep that file"]).exits(0);
}

#[test]
fn a_conversation_hears_of_notes_as_they_come_and_at_the_end() {
    let project = with(&[("old.txt", PROSE)]);
    let ours = project.conversation("ours");
    ours.slash("auto-loop", "Arithmetic\n\n- [ ] Document `add` in the README\n- [ ] Subtracts");
    ours.runs("echo 'It adds.' > README.md");
    ours.stop().tells_user("note: no test can tell whether documentation is right");
    ours.writes("tests/sub.sh", ". ./calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n");
    ours.stop().tells_agent("GREEN");
    ours.runs("echo 'sub() { echo $(($1 - $2)); }' >> calc.sh; rm old.txt");
    ours.stop()
        .tells_user("completed")
        .tells_user("deleted 1 file: `old.txt`")
        .tells_user("so read it");
}
