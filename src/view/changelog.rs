//! This module words the changelog for people.

use std::fmt::Display;

use anstyle::Style;
use chrono::{DateTime, Local, Utc};

use super::{BAD, BOLD, DIM, GOOD};
use crate::store::changelog::{Archive, EventType, FOLDER, LogEntry, Recent, Summary};
use crate::text::{count, one_line, short, some_of};

const MAX_TYPE_WIDTH: usize = 24;
const MAX_SUMMARY_WIDTH: usize = 200;

/// Returns a line for each recent event. `filter` is the type that was asked for.
pub fn recent(recent: &Recent, filter: Option<&str>) -> String {
    let Recent { events, matching, damaged_lines } = recent;
    let width = widest(events.iter().map(|event| event.event_type.name()));
    let mut lines: Vec<_> = events.iter().map(|event| event_line(event, width)).collect();
    if *matching == 0 {
        lines.push(no_events(filter));
    } else if *matching > events.len() {
        let (shown, all) = (events.len(), count(*matching, "event"));
        lines.push(format!("{DIM}The last {shown} of {all}; `--limit N` shows more.{DIM:#}"));
    }
    lines.extend(damage(*damaged_lines));
    page(lines)
}

pub fn summary(summary: &Summary, filter: Option<&str>) -> String {
    let mut lines = vec![if summary.events == 0 { no_events(filter) } else { totals(summary) }];
    let width = widest(summary.by_type.keys().map(String::as_str));
    for (name, events) in &summary.by_type {
        lines.push(format!("  {:width$}  {events:>5}", type_name(name)));
    }
    if !summary.files.is_empty() {
        let named = some_of(summary.files.iter().map(|file| one_line(file)), 10);
        lines.push(format!("{}: {named}", count(summary.files.len(), "file")));
    }
    lines.extend(damage(summary.damaged_lines));
    page(lines)
}

pub fn archives(archives: &[Archive]) -> String {
    match archives {
        [] => page(["No archives yet."]),
        _ => page(archives.iter().map(archive_line)),
    }
}

pub fn archived(archive: Option<&Archive>) -> String {
    match archive {
        None => page(["Nothing to archive."]),
        Some(archive) => page([format!("Archived as {}", archive_line(archive))]),
    }
}

fn event_line(event: &LogEntry, type_width: usize) -> String {
    let style = match event.event_type {
        EventType::TestPass | EventType::Commit => GOOD,
        EventType::TestFail => BAD,
        EventType::SessionStart | EventType::SessionEnd => BOLD,
        _ => Style::new(),
    };
    let time = event.timestamp.map(local_time).unwrap_or_default();
    let iteration = if event.iteration > 0 { format!("#{}", event.iteration) } else { "".into() };
    let name = type_name(event.event_type.name());
    let what = if event.summary.is_empty() { &some_of(&event.files, 3) } else { &event.summary };
    let what = short(what, MAX_SUMMARY_WIDTH);
    format!("{DIM}{time:19} {iteration:>3}{DIM:#}  {style}{name:type_width$}{style:#}  {what}")
}

fn totals(summary: &Summary) -> String {
    let sessions = match summary.sessions.len() {
        0 => String::new(),
        sessions => format!(" in {}", count(sessions, "session")),
    };
    let period = match summary.first.zip(summary.last) {
        Some((first, last)) => format!(", from {} to {}", local_time(first), local_time(last)),
        None => String::new(),
    };
    format!("{}{sessions}{period}", count(summary.events, "event"))
}

fn archive_line(archive: &Archive) -> String {
    format!("{FOLDER}/{} ({})", one_line(&archive.name), count(archive.lines, "line"))
}

fn no_events(filter: Option<&str>) -> String {
    match filter {
        None => "No events yet.".into(),
        Some(filter) => {
            format!("No `{}` events; `--summary` lists the types there are.", one_line(filter))
        }
    }
}

fn damage(lines: usize) -> Option<String> {
    (lines > 0).then(|| format!("Skipped {}.", count(lines, "damaged line")))
}

fn local_time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

fn type_name(name: &str) -> String {
    short(name, MAX_TYPE_WIDTH)
}

fn widest<'a>(type_names: impl Iterator<Item = &'a str>) -> usize {
    type_names.map(|name| type_name(name).chars().count()).max().unwrap_or_default()
}

fn page(lines: impl IntoIterator<Item: Display>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use chrono::TimeZone;

    use super::*;
    use crate::text::printable;

    fn at_nine() -> Option<DateTime<Utc>> {
        Local.with_ymd_and_hms(2027, 1, 2, 9, 0, 0).single().map(Into::into)
    }

    #[test]
    fn each_event_is_one_aligned_line() {
        let failure = LogEntry::new(EventType::TestFail, "1 failed:\n\x1b]0;title\x07test_add");
        let edit = LogEntry::new(EventType::FileModified, "");
        let events = vec![
            LogEntry { timestamp: at_nine(), iteration: 2, ..failure },
            LogEntry { timestamp: None, files: vec!["calc.py".into()], ..edit },
        ];
        let shown = recent(&Recent { events, matching: 9, damaged_lines: 1 }, None);

        assert!(!shown.contains("title"));
        let expected = [
            "2027-01-02 09:00:00  #2  test_fail      1 failed: test_add",
            "                         file_modified  calc.py",
            "The last 2 of 9 events; `--limit N` shows more.",
            "Skipped 1 damaged line.",
        ];
        assert_eq!(printable(&shown), page(expected));
    }

    #[test]
    fn a_summary_gives_totals_types_and_files() {
        let counted = Summary {
            events: 12,
            by_type: [("commit".into(), 1), ("test_pass".into(), 11)].into(),
            sessions: ["one".into()].into(),
            files: ["calc.py".into()].into(),
            first: at_nine(),
            last: at_nine(),
            damaged_lines: 0,
        };
        let expected = [
            "12 events in 1 session, from 2027-01-02 09:00:00 to 2027-01-02 09:00:00",
            "  commit         1",
            "  test_pass     11",
            "1 file: calc.py",
        ];
        assert_eq!(summary(&counted, None), page(expected));
    }

    #[test]
    fn an_empty_answer_says_why() {
        assert_eq!(summary(&Summary::default(), None), "No events yet.\n");
        assert!(recent(&Recent::default(), Some("tset")).starts_with("No `tset` events"));
    }
}
