//! A payload is what the host sends. Fields vary by event and by version, so nearly all may be
//! absent.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Read;
use std::ops::Deref;
use std::path::Path;
use std::time::SystemTime;
use std::{env, fmt};

use anyhow::{Context, Result, ensure};
use serde::de::{DeserializeOwned, IgnoredAny, IntoDeserializer, Visitor, value};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::{COMMANDS, Dialect, ToolEdit, ToolResult, ToolUse};
use crate::agents::Conversation;
use crate::model::ConversationHost;
use crate::store::{HookDelivery, Store};

const MOST_MEBIBYTES: usize = 32;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    SessionStart,
    UserPromptSubmit,
    UserPromptExpansion,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    SubagentStart,
    SubagentStop,
    Stop,
    StopFailure,
    /// The user has pressed Esc.
    Interrupt,
    SessionEnd,
    #[default]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload<'a> {
    #[serde(skip)]
    pub host: ConversationHost,
    /// This is the host's own name for the moment.
    #[serde(rename = "hook_event_name")]
    pub(super) event: Text,
    #[serde(skip)]
    pub moment: Moment,
    pub session_id: Text,
    pub cwd: Text,
    pub(super) transcript_path: Text,
    /// This says why a session starts.
    pub source: Text,
    /// This says why a session ends.
    pub reason: Text,
    pub prompt: Text,
    /// This id is the same for all that the agent does until it stops, and for a message typed
    /// meanwhile. Only a host that reports such a message before the agent reads it gives one.
    pub prompt_id: Text,
    pub command_name: Text,
    pub command_args: Text,
    /// This is the kind of subagent that calls the tool, if one does.
    pub agent_type: Text,
    pub agent_id: Text,
    pub tool_name: Text,
    pub tool_use_id: Text,
    /// This is how long the tool ran, not counting hooks or the wait for permission.
    pub duration_ms: Option<f64>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    pub error: Text,
    pub last_assistant_message: Text,
    /// It is set if a hook has sent the agent back since the user last spoke.
    pub stop_hook_active: bool,
    background_tasks: Vec<BackgroundTask>,
    timestamp: Option<IgnoredAny>,
    turn_id: Option<IgnoredAny>,
    cursor_version: Option<IgnoredAny>,
    #[serde(skip)]
    bytes: &'a [u8],
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BackgroundTask {
    pub id: Text,
    #[serde(rename = "type")]
    kind: Text,
    status: Text,
}

/// Last words are the message with which the agent ended its turn.
#[derive(Default)]
pub struct LastWords {
    pub text: String,
    /// This is when the conversation last moved, for a host that may report a turn that never was.
    pub time: Option<SystemTime>,
}

impl LastWords {
    pub(super) fn in_payload(payload: &Payload) -> Self {
        Self { text: payload.last_assistant_message.to_string(), time: None }
    }
}

pub fn read(input: impl Read) -> Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::with_capacity(1 << 16), MOST_MEBIBYTES << 20);
    input.take(most as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= most, "the hook's input is over {MOST_MEBIBYTES} MiB");
    Ok(bytes)
}

impl<'a> Payload<'a> {
    pub fn parse(host: ConversationHost, bytes: &'a [u8]) -> Result<Self> {
        let sent: Self = serde_json::from_slice(bytes).context("the hook's input is malformed")?;
        let moment: Result<_, value::Error> =
            Moment::deserialize((*sent.event).into_deserializer());
        let mut payload = Self { host, bytes, moment: moment.unwrap_or_default(), ..sent };
        (payload.dialect().translate)(&mut payload);
        let is_whole = payload.moment == Moment::Other || !payload.session_id.is_empty();
        ensure!(is_whole, "the hook's input names no conversation");
        Ok(payload)
    }

    pub fn dialect(&self) -> &'static Dialect {
        Dialect::of(&self.host)
    }

    /// Makes this the event for a command, if `typed` begins with the name of one of ours.
    pub(super) fn take_as_command(&mut self, typed: &str) {
        let (name, arguments) =
            typed.split_at(typed.find(char::is_whitespace).unwrap_or(typed.len()));
        if COMMANDS.iter().any(|(ours, _)| *ours == name) {
            self.moment = Moment::UserPromptExpansion;
            (self.command_name, self.command_args) = (Text(name.into()), Text(arguments.into()));
        }
    }

    /// Tells whether the event has a field that Claude Code does not send, and its imitators do.
    pub(super) fn has_other_hosts_fields(&self) -> bool {
        self.timestamp.or(self.turn_id).or(self.cursor_version).is_some()
    }

    pub fn tool_use(&self) -> ToolUse {
        (self.dialect().tool_use)(self)
    }

    pub fn edit(&self) -> Option<ToolEdit> {
        (self.dialect().edit)(self)
    }

    pub fn tool_result(&self) -> ToolResult {
        (self.dialect().tool_result)(self)
    }

    pub fn last_words(&self) -> LastWords {
        (self.dialect().last_words)(self)
    }

    pub fn tool_input<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.tool_input?.get()).ok()
    }

    pub(super) fn tool_response<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.tool_response?.get()).ok()
    }

    pub fn subagent(&self) -> Option<&str> {
        Some(&*self.agent_id).filter(|id| !id.is_empty())
    }

    /// Returns the tasks whose end the host's notification reports.
    pub fn ended_tasks(&self) -> impl Iterator<Item = &str> {
        let notifications = self.prompt.split("<task-notification>");
        // A task that goes on can send news too, which has no status.
        let endings = notifications.filter(|text| text.contains("<status>"));
        endings.filter_map(|text| Some(text.split_once("<task-id>")?.1.split_once('<')?.0))
    }

    pub fn running_tasks(&self) -> impl Iterator<Item = &BackgroundTask> {
        self.background_tasks.iter().filter(|task| matches!(&*task.status, "running" | "pending"))
    }

    /// Tells whether any subagent is running. It may be writing still, and starts a new turn when
    /// it ends.
    pub fn has_subagents_at_work(&self) -> bool {
        self.running_subagents().next().is_some()
    }

    pub fn running_subagents(&self) -> impl Iterator<Item = &str> {
        self.running_tasks().filter(|task| &*task.kind == "subagent").map(|task| &*task.id)
    }

    pub fn conversation(&self) -> Option<Conversation> {
        Conversation::read(Path::new(self.readable_transcript()?))
    }

    /// Returns the transcript's path, if [`Conversation`] can read it.
    fn readable_transcript(&self) -> Option<&str> {
        self.dialect().has_readable_transcript.then_some(&self.transcript_path)
    }

    /// Notes that the agent works for the run under this prompt.
    pub fn note_prompt(&self, store: &Store) -> Result<()> {
        match self.readable_transcript() {
            Some(transcript) => store.note_prompt(&self.prompt_id, transcript),
            None => store.forget_prompt(),
        }
    }

    pub fn is_hosts_notification(&self) -> bool {
        self.prompt.trim_start().starts_with("<task-notification>")
    }

    /// Tells whether this process is the one to act, of all that the host has given this event to.
    /// If that cannot be told, acting twice is better than never.
    pub fn is_first_delivery(&self) -> bool {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let delivery = HookDelivery {
            event: hasher.hash_one(self.bytes),
            // A host either merges hooks that have the same command, or is given different ones.
            registration: hasher
                .hash_one((env::var_os("CLAUDE_PLUGIN_ROOT"), Vec::from_iter(env::args_os()))),
            can_recur: self.tool_use_id.is_empty(),
        };
        delivery.is_first().unwrap_or(true)
    }
}

/// A `Text` is a string that may be null, or hold half a surrogate pair where the host cut it
/// short.
#[derive(Default)]
pub struct Text(String);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_option(Self::default())
    }
}

impl<'de> Visitor<'de> for Text {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_none<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(self)
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes).into_owned()))
    }
}
