//! `auto-loop changelog`, on what a run has logged.

use crate::support::calc::{SUB, sh};
use crate::support::*;

const CHANGELOG: &str = ".director-mode/changelog.jsonl";

#[test]
fn a_runs_events_can_be_listed_filtered_counted_and_archived() {
    let project = Project::shell();
    project.work(&project.agent([sh::red(), sh::green()]), SUB).exits(0);
    project.write(CHANGELOG, project.read(CHANGELOG) + "{\"torn\n");
    let changelog =
        |flags: &str| project.run(["changelog"].into_iter().chain(flags.split(' '))).exits(0);

    let summary = changelog("--summary --json").json();
    let types = "session_start phase file_created file_modified test_fail test_pass verdict commit session_end";
    types
        .split(' ')
        .for_each(|kind| assert!(summary["by_type"][kind].is_u64(), "{kind}: {summary}"));
    assert_eq!(summary["damaged_lines"], 1);
    changelog("--type test --limit 1").stdout_has("test_pass").stdout_lacks("test_fail");

    changelog("--archive").stdout_has("Archived as .director-mode/changelog.");
    assert_eq!(changelog("--list-archives --json").json().as_array().unwrap().len(), 1);
    changelog("--summary").stdout_has("No events");
    assert!(project.is_clean());
}

#[test]
fn a_long_changelog_is_archived_at_a_start() {
    let project = Project::shell();
    project.write(CHANGELOG, "{\"event_type\":\"commit\"}\n".repeat(101));
    project.run(["--agent", "none", SUB]).exits(0);
    project.run(["changelog", "--list-archives"]).stdout_has("101 lines");
    assert_eq!(project.changelog()[0]["event_type"], "session_start");
}
