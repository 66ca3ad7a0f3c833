//! Reads what a Claude Code conversation's transcript tells, and its hooks do not.
//!
//! No hook hears of Esc, a kill or a `!command`, and `claude -p` kills the one for an API error as it
//! exits. The format is the host's own, so whatever cannot be read here is passed over.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use super::adapter::Fields;
use crate::cycle::{TranscribedCall, TranscribedCalls};

/// This much of a transcript's end is read at first. It holds many turns, unless their results are long.
const TAIL_BYTES: u64 = 256 << 10;

/// These tools change no file in the work tree. A subagent's own calls are heard of one by one.
#[rustfmt::skip]
const HARMLESS_TOOLS: [&str; 33] = [
    "Read", "NotebookRead", "Grep", "Glob", "LS", "LSP", "WebFetch", "WebSearch", "ToolSearch",
    "ListMcpResourcesTool", "ReadMcpResourceTool", "TodoRead", "TodoWrite", "TaskCreate", "TaskGet",
    "TaskList", "TaskUpdate", "TaskOutput", "BashOutput", "AskUserQuestion", "EnterPlanMode",
    "ExitPlanMode", "Agent", "Task", "ListAgents", "SendMessage", "ReportFindings", "ScheduleWakeup",
    "CronCreate", "CronDelete", "CronList", "TaskStop", "KillShell",
];

/// A conversation is the latest part of a transcript.
pub struct Conversation {
    entries: Vec<Entry>,
}

pub struct ApiError {
    pub kind: String,
    pub said: String,
}

/// An entry is one line of a transcript: a message, or one of the host's own notes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(rename = "type")]
    speaker: Speaker,
    timestamp: DateTime<Utc>,
    #[serde(default)]
    message: Value,
    #[serde(default)]
    prompt_id: String,
    #[serde(default)]
    is_api_error_message: bool,
    #[serde(default)]
    error: Value,
    /// It is present if the user or a rule turned the call down, or stopped it.
    tool_denial_kind: Option<Value>,
    /// It is present if the call had started by then.
    tool_call_ended: Option<Value>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Speaker {
    User,
    Assistant,
    #[serde(other)]
    Host,
}

impl Conversation {
    /// Reads the last few turns of a transcript.
    pub fn read(transcript: &Path) -> Option<Self> {
        Self::read_since(transcript, DateTime::<Utc>::MAX_UTC)
    }

    /// Reads a transcript at least as far back as `start`. Returns `None` if it holds no message.
    pub fn read_since(transcript: &Path, start: DateTime<Utc>) -> Option<Self> {
        let mut length = TAIL_BYTES;
        loop {
            let tail = tail(transcript, length).ok()?;
            let entries = tail.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice);
            let read = Self { entries: entries.collect() };
            let first = read.messages().next().map(|message| message.timestamp);
            if first.is_some_and(|first| first <= start) || (tail.len() as u64) < length {
                return first.map(|_| read);
            }
            length *= 4;
        }
    }

    /// Returns where the host keeps the transcript of one of this conversation's subagents.
    pub fn of_subagent(transcript: &Path, id: &str) -> PathBuf {
        transcript.with_extension("").join(format!("subagents/agent-{id}.jsonl"))
    }

    /// Tells whether a tool may change files. One that is not known may.
    pub fn can_write(tool: &str) -> bool {
        !HARMLESS_TOOLS.contains(&tool)
    }

    /// Returns the API error that the conversation ends with, if it does.
    pub fn api_error(&self) -> Option<ApiError> {
        let last = self.messages().last().filter(|last| last.is_api_error_message)?;
        let said = last.message["content"][0]["text"].text().into();
        Some(ApiError { kind: last.error.text().into(), said })
    }

    /// Tells whether this prompt is a `!command` that the user typed.
    pub fn is_users_command(&self, prompt_id: &str) -> bool {
        let is_command = |it: &Entry| it.message["content"].text().starts_with("<bash-input>");
        self.messages().any(|it| it.prompt_id == prompt_id && is_command(it))
    }

    pub fn goes_on_after(&self, time: DateTime<Utc>) -> bool {
        self.entries.iter().any(|entry| entry.timestamp > time)
    }

    /// Returns the tool calls that began or ended after `start`.
    pub fn calls_after(&self, start: DateTime<Utc>) -> TranscribedCalls {
        let mut calls = TranscribedCalls::new();
        for message in self.messages().filter(|message| message.timestamp > start) {
            for block in message.message["content"].items() {
                match block["type"].text() {
                    "tool_use" => {
                        let call = calls.entry(block["id"].text().into()).or_default();
                        call.can_write = Self::can_write(block["name"].text());
                    }
                    "tool_result" => {
                        let call = calls.entry(block["tool_use_id"].text().into()).or_default();
                        *call = TranscribedCall {
                            ended: Some(message.timestamp.into()),
                            was_refused: message.is_refusal(),
                            ..*call
                        };
                    }
                    _ => {}
                }
            }
        }
        calls
    }

    fn messages(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.speaker != Speaker::Host)
    }
}

impl Entry {
    fn is_refusal(&self) -> bool {
        self.tool_denial_kind.is_some() && self.tool_call_ended.is_none()
    }
}

fn tail(path: &Path, length: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (fs_err::File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(length)))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
