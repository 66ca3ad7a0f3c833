//! Files that version 1 wrote still open, and lose nothing when they are written again.

use serde_json::Value;

use crate::support::calc::sh;
use crate::support::{Project, json_lines, source};

fn fixture(name: &str) -> String {
    fs_err::read_to_string(source("fixtures/formats").join(name)).unwrap()
}

/// Later versions may add fields.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (_, Value::Object(old)) => old.iter().all(|(name, old)| holds(&new[name], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn a_checkpoint_opens_and_resumes() {
    let (project, written) = (Project::shell(), fixture("checkpoint-1.json"));
    project.write(".auto-loop/checkpoint.json", &written);
    let read = project.run(["--status", "--json"]).exits(0).json();
    assert!(holds(&read, &serde_json::from_str(&written).unwrap()), "{read:#}");
    project.run(["report"]).exits(0).stdout_has("Subtracts");

    project.run(["--resume", "--agent-cmd", sh::honest(&project).command()]).exits(3);
    assert_eq!(project.evidence(), ["unproved", "proved"]);
}

#[test]
fn a_changelog_opens() {
    let (project, written) = (Project::shell(), fixture("changelog-1.jsonl"));
    project.write(".director-mode/changelog.jsonl", &written);
    let read = project.run(["changelog", "--json", "--limit", "100"]).exits(0).json();
    assert!(holds(&read["events"], &json_lines(&written).into()), "{read:#}");
}
