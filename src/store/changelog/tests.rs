use std::thread;

use tempfile::TempDir;

use super::EventType::*;
use super::*;
use crate::store::Durability;

fn changelog() -> (TempDir, Changelog) {
    let root = TempDir::new().unwrap();
    let changelog = Changelog::at(root.path());
    (root, changelog)
}

fn summaries(recent: &Recent) -> Vec<&str> {
    recent.events.iter().map(|event| event.summary.as_str()).collect()
}

#[test]
fn with_nothing_to_write_nothing_is_made() {
    let (root, changelog) = changelog();
    changelog.append(&[]).unwrap();
    changelog.rotate_if_long().unwrap();
    assert_eq!(changelog.archive().unwrap(), None);
    assert_eq!(changelog.archives().unwrap(), []);
    assert_eq!(changelog.recent(10, None).unwrap().events, []);
    assert!(!root.path().join(FOLDER).exists());
}

#[test]
fn the_limit_applies_after_the_filter() {
    let (_root, changelog) = changelog();
    let events = [(TestFail, "a"), (TestPass, "b"), (TestFail, "c"), (Commit, "d")];
    changelog
        .append(&events.map(|(event_type, summary)| LogEntry::new(event_type, summary)))
        .unwrap();

    let recent = changelog.recent(2, Some("test")).unwrap();
    assert_eq!((summaries(&recent), recent.matching), (vec!["b", "c"], 3));
    assert_eq!(changelog.recent(0, None).unwrap().events, []);
    assert_eq!(changelog.summary(Some("test")).unwrap().events, 3);
}

#[test]
fn damaged_lines_are_counted_and_spoil_no_other() {
    let (_root, changelog) = changelog();
    let old = b"\xff\x00\n\n[]\n{\"event_type\":\"commit\",\"summary\":\"old\"}\r\n{\"id\":\"evt_1";
    changelog.folder.replace(CURRENT, old, Durability::Cached).unwrap();
    changelog.append(&[LogEntry::new(Commit, "new")]).unwrap();

    let recent = changelog.recent(10, None).unwrap();
    assert_eq!((summaries(&recent), recent.damaged_lines), (vec!["old", "new"], 3));
}

#[test]
fn a_summary_counts_each_session_and_file_once() {
    let (_root, changelog) = changelog();
    let events = [(FileCreated, "one"), (FileModified, "one"), (FileModified, "")].map(
        |(event_type, session)| LogEntry {
            session_id: session.into(),
            files: vec!["a.py".into()],
            ..LogEntry::new(event_type, "")
        },
    );
    changelog.append(&events).unwrap();

    let summary = changelog.summary(None).unwrap();
    assert_eq!((summary.events, summary.sessions.len(), summary.files.len()), (3, 1, 1));
    assert_eq!(summary.by_type, [("file_created".into(), 1), ("file_modified".into(), 2)].into());
    assert_eq!((summary.first, summary.last), (events[0].timestamp, events[2].timestamp));
}

#[test]
fn rotation_waits_for_line_101() {
    let (_root, changelog) = changelog();
    changelog.append(&vec![LogEntry::new(Phase, ""); 100]).unwrap();
    changelog.rotate_if_long().unwrap();
    assert_eq!(changelog.archives().unwrap(), []);

    changelog.append(&[LogEntry::new(Phase, "")]).unwrap();
    changelog.rotate_if_long().unwrap();
    assert_eq!(changelog.archives().unwrap()[0].lines, 101);
    assert_eq!(changelog.recent(10, None).unwrap().events, []);
}

#[test]
fn archives_of_the_same_second_are_all_kept_in_order() {
    let (_root, changelog) = changelog();
    let made: Vec<_> = (1..=12)
        .map(|lines| {
            changelog.append(&vec![LogEntry::new(Phase, ""); lines]).unwrap();
            changelog.archive().unwrap().unwrap()
        })
        .collect();
    assert_eq!(changelog.archives().unwrap(), made);
}

/// Each call opens and locks the file for itself, so threads contend just as processes do.
#[test]
fn fifty_writers_lose_and_tear_nothing_across_rotations() {
    let (_root, changelog) = changelog();
    let longer_than_a_page = "x".repeat(5000);
    thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| {
                for number in 0..10 {
                    changelog.append(&[LogEntry::new(Phase, &longer_than_a_page)]).unwrap();
                    if number == 5 {
                        changelog.archive().unwrap();
                    }
                }
            });
        }
    });
    changelog.archive().unwrap();

    let mut ids = Vec::new();
    for archive in changelog.archives().unwrap() {
        for line in changelog.lines(&archive.name).unwrap() {
            ids.push(serde_json::from_slice::<LogEntry>(&line.unwrap()).unwrap().id);
        }
    }
    assert_eq!((ids.len(), BTreeSet::from_iter(&ids).len()), (500, 500));
}
