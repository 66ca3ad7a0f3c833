//! An event is one line of the changelog.

use std::sync::atomic::{AtomicU64, Ordering};

use chrono::{DateTime, SubsecRound, Utc};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Shell scripts write this format too, so only `event_type` is required of a line that is read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEntry {
    #[serde(default, deserialize_with = "lenient")]
    pub id: String,
    #[serde(default, deserialize_with = "lenient")]
    pub timestamp: Option<DateTime<Utc>>,
    #[serde(default, deserialize_with = "lenient")]
    pub session_id: String,
    pub event_type: EventType,
    #[serde(default, deserialize_with = "lenient")]
    pub agent: String,
    #[serde(default, deserialize_with = "lenient")]
    pub iteration: u32,
    #[serde(default, deserialize_with = "lenient")]
    pub summary: String,
    #[serde(default, deserialize_with = "lenient")]
    pub files: Vec<String>,
}

/// This is as much of an event as a filter reads. Skipping a field is much quicker than reading it.
#[derive(Deserialize)]
pub(super) struct Typed {
    pub event_type: EventType,
}

/// This is as much of an event as a summary reads.
#[derive(Deserialize)]
pub(super) struct Counted {
    #[serde(default, deserialize_with = "lenient")]
    pub timestamp: Option<DateTime<Utc>>,
    #[serde(default, deserialize_with = "lenient")]
    pub session_id: String,
    pub event_type: EventType,
    #[serde(default, deserialize_with = "lenient")]
    pub files: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    FileCreated,
    FileModified,
    FileDeleted,
    TestPass,
    TestFail,
    Commit,
    Phase,
    Verdict,
    SessionStart,
    SessionEnd,
    #[serde(untagged)]
    Other(String),
}

impl LogEntry {
    pub fn new(event_type: EventType, summary: impl Into<String>) -> Self {
        static EVENTS: AtomicU64 = AtomicU64::new(0);
        let number = EVENTS.fetch_add(1, Ordering::Relaxed);
        let now = Utc::now();
        Self {
            id: format!("evt_{}_{}_{number}", now.timestamp_micros(), std::process::id()),
            timestamp: Some(now.trunc_subsecs(3)),
            session_id: String::new(),
            event_type,
            agent: String::new(),
            iteration: 0,
            summary: summary.into(),
            files: Vec::new(),
        }
    }
}

impl EventType {
    /// Returns its name in the file.
    pub fn name(&self) -> &str {
        match self {
            Self::FileCreated => "file_created",
            Self::FileModified => "file_modified",
            Self::FileDeleted => "file_deleted",
            Self::TestPass => "test_pass",
            Self::TestFail => "test_fail",
            Self::Commit => "commit",
            Self::Phase => "phase",
            Self::Verdict => "verdict",
            Self::SessionStart => "session_start",
            Self::SessionEnd => "session_end",
            Self::Other(name) => name,
        }
    }

    /// Tells whether `filter` is its name or its family: `test` takes in `test_pass` and
    /// `test_fail`.
    pub fn matches(&self, filter: &str) -> bool {
        self.name()
            .strip_prefix(filter)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
    }
}

/// Reads a value as written, or with the quotes that a shell script added or forgot. Failing both,
/// it gives the default.
fn lenient<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let value = Value::deserialize(deserializer)?;
    let read = T::deserialize(&value).or_else(|error| match value {
        Value::String(quoted) => serde_json::from_str(&quoted),
        Value::Number(bare) => T::deserialize(Value::String(bare.to_string())),
        _ => Err(error),
    });
    Ok(read.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::EventType::*;
    use super::*;

    #[test]
    fn an_event_is_written_with_its_types_name_and_read_back() {
        let files = [FileCreated, FileModified, FileDeleted];
        let run = [TestPass, TestFail, Commit, Phase, Verdict, SessionStart, SessionEnd];
        for event_type in files.into_iter().chain(run).chain([Other("decision".into())]) {
            let event = LogEntry::new(event_type, "a \"quote\"\nand a line");
            let written = json!(event);
            assert_eq!(written["event_type"], event.event_type.name());
            assert_eq!(LogEntry::deserialize(written).unwrap(), event);
        }
    }

    #[test]
    fn a_shell_scripts_values_are_taken_as_meant() {
        let event = LogEntry::deserialize(json!({
            "id": 17, "timestamp": "2026-01-13T10:30:00.3NZ", "session_id": null,
            "event_type": "file_write", "iteration": "3", "summary": "42", "files": "[\"a.py\"]",
            "extra": true,
        }));
        let expected = LogEntry {
            id: "17".into(),
            timestamp: None,
            iteration: 3,
            files: vec!["a.py".into()],
            ..LogEntry::new(Other("file_write".into()), "42")
        };
        assert_eq!(event.unwrap(), expected);
    }

    #[test]
    fn a_filter_is_a_name_or_a_family() {
        assert!(TestPass.matches("test") && TestFail.matches("test_fail"));
        assert!(Other("file_write".into()).matches("file"));
        assert!(!TestPass.matches("test_fail") && !Commit.matches("com") && !Commit.matches(""));
    }
}
