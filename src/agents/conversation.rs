//! What cut the agent's turn short, from the end of the host's transcript.
//!
//! No hook is told of Esc, and `claude -p` kills the hook for an API error as it exits. The format is
//! the host's own, so whatever cannot be read here is no news.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Only the host's short bookkeeping lines follow the message that we look for.
const TAIL_BYTES: u64 = 64 << 10;
const ESCAPE_NOTICE: &str = "[Request interrupted by user";

#[derive(Debug, PartialEq, Eq)]
pub enum Cut {
    Escape { at: DateTime<Utc> },
    ApiError { kind: String, said: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(rename = "type")]
    speaker: Speaker,
    timestamp: DateTime<Utc>,
    #[serde(borrow)]
    message: &'a RawValue,
    #[serde(default)]
    is_api_error_message: bool,
    #[serde(default)]
    error: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Speaker {
    User,
    Assistant,
}

#[derive(Deserialize)]
struct Notice {
    content: [Words; 1],
}

#[derive(Deserialize)]
struct Words {
    text: String,
}

pub fn last_cut(transcript: &Path) -> Option<Cut> {
    let tail = tail(transcript).ok()?;
    let entries = tail.rsplit(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Entry>);
    for (later_messages, entry) in entries.enumerate() {
        let notice = serde_json::from_str(entry.message.get());
        let said = notice.map(|Notice { content: [words] }| words.text).unwrap_or_default();
        match entry.speaker {
            Speaker::User if said.starts_with(ESCAPE_NOTICE) => {
                return Some(Cut::Escape { at: entry.timestamp });
            }
            // A command that the model never saw may have come since.
            Speaker::User => {}
            Speaker::Assistant if entry.is_api_error_message && later_messages == 0 => {
                return Some(Cut::ApiError { kind: entry.error, said });
            }
            Speaker::Assistant => return None,
        }
    }
    None
}

fn tail(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (fs_err::File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
