//! What a Claude Code conversation's transcript tells, and its hooks do not.
//!
//! No hook hears of Esc, a kill or a `!command`, and `claude -p` kills the one for an API error as it
//! exits. The format is the host's own, so whatever cannot be read here is no news.

use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use super::adapter::Fields;

/// Many turns' worth, bar their longest tool results.
const TAIL_BYTES: u64 = 256 << 10;

/// The end of a conversation.
pub struct Conversation {
    messages: Vec<Message>,
    is_whole: bool,
}

pub struct ApiError {
    pub kind: String,
    pub said: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    #[serde(rename = "type")]
    speaker: Speaker,
    timestamp: DateTime<Utc>,
    message: Value,
    #[serde(default)]
    prompt_id: String,
    #[serde(default)]
    is_api_error_message: bool,
    #[serde(default)]
    error: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Speaker {
    User,
    Assistant,
}

impl Conversation {
    pub fn read(transcript: &Path) -> Option<Self> {
        let tail = tail(transcript).ok()?;
        let messages = tail.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect();
        Some(Self { messages, is_whole: (tail.len() as u64) < TAIL_BYTES })
    }

    /// If that is how it ends.
    pub fn api_error(&self) -> Option<ApiError> {
        let last = self.messages.last().filter(|last| last.is_api_error_message)?;
        let said = last.message["content"][0]["text"].text().into();
        Some(ApiError { kind: last.error.clone(), said })
    }

    /// Whether this prompt is a `!command` that the user typed.
    pub fn is_users_command(&self, prompt_id: &str) -> bool {
        self.messages.iter().any(|it| it.prompt_id == prompt_id && it.is_users_command())
    }

    /// Since when the agent, which was set to work at `start`, has had no tool running.
    pub fn idle_since(&self, start: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let since_start = self.messages.iter().filter(|message| message.timestamp > start);
        let (mut running, mut last) = (HashSet::new(), None);
        for message in since_start.take_while(|message| !message.is_users_command()) {
            for block in message.message["content"].items() {
                match block["type"].text() {
                    "tool_use" => _ = running.insert(block["id"].text()),
                    "tool_result" => _ = running.remove(block["tool_use_id"].text()),
                    _ if message.speaker == Speaker::User => continue,
                    _ => {}
                }
                last = Some(message.timestamp);
            }
        }
        let reaches_start = match self.messages.first() {
            Some(first) => self.is_whole || first.timestamp <= start,
            None => false,
        };
        last.or(reaches_start.then_some(start)).filter(|_| running.is_empty())
    }
}

impl Message {
    fn is_users_command(&self) -> bool {
        self.message["content"].text().starts_with("<bash-input>")
    }
}

fn tail(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (fs_err::File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
