//! The user's uncommitted text is not committed unnoticed under another name.

use crate::support::Project;
use crate::support::calc::{SUB, sh};

const DRAFT: &str =
    "the first private thought\nthe second private thought\nthe third private thought\n";

fn after(users: &str, agents: &str) -> Project {
    let project = Project::shell();
    project.write("notes", "old\n").write(
        "shared",
        "one line that all have\nand a second that all have\nand a third that all have\n",
    );
    project.commit_all("Add notes");
    project.write("notes", format!("old\n{users}")).write("draft", users);
    project.work(&project.agent([sh::red(), sh::green().sh(agents)]), SUB);
    project
}

#[test]
fn backups_patches_and_whole_copies_stay_out_of_the_commit() {
    for (users, agents, copy) in [
        ("mine\n", "sed -i.bak s/none/none/ notes", "notes.bak"),
        ("mine\n", "(cat draft; echo more) > draft~", "draft~"),
        ("mine\n", "git diff > changes.patch", "changes.patch"),
        ("mine\n", "cp notes saved", "saved"),
        ("mine\n", "sed -i.bak s/none/none/ shared", "shared.bak"),
        ("mine\n", "cp tests/sub.sh tests/sub.sh.orig", "tests/sub.sh.orig"),
        (DRAFT, "cp draft saved", "saved"),
    ] {
        let project = after(users, agents);
        assert_eq!(project.status(), "completed", "{agents}: {}", project.reasons());
        assert!(project.exists(copy) && !project.committed().contains(copy), "{agents}");
    }
}

#[test]
fn a_passage_in_a_file_of_the_runs_is_a_review_item() {
    let project = after(DRAFT, "(echo title; cat draft) > guide");
    assert_eq!(project.review(), ["edits_copied"]);
    assert!(project.reasons().contains("committed in guide"));

    let project = after(
        "my_wip() {\n  echo private $1\n}\n",
        "(echo title; cat draft) > moved; echo old > notes",
    );
    assert_eq!(project.review(), ["edits_lost", "edits_copied"]);
}

#[test]
fn short_and_commonplace_lines_are_nobodys() {
    for users in [
        "fi\ndone\n}\nelse\n",
        "import collections.abc\nimport concurrent.futures\nfrom pathlib import PurePosixPath\n",
        "one line that all have\nand a second that all have\nand a third that all have\n",
    ] {
        let project = after(users, "cp draft same; (echo title; cat draft) > similar");
        assert_eq!(project.status(), "completed", "{users}: {}", project.reasons());
        assert!(project.committed().contains("same") && project.committed().contains("similar"));
    }
}
