//! A payload is what the host sends. Fields vary by event and by version, so nearly all may be
//! absent.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Read;
use std::ops::Deref;
use std::path::Path;
use std::{env, fmt};

use anyhow::{Context, Result, ensure};
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::agents::Conversation;
use crate::store::{Delivery, Store};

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
    Stop,
    StopFailure,
    SessionEnd,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload<'a> {
    #[serde(rename = "hook_event_name")]
    pub moment: Moment,
    pub session_id: Text,
    pub cwd: Text,
    transcript_path: Text,
    /// This says why a session starts.
    pub source: Text,
    /// This says why a session ends.
    pub reason: Text,
    pub prompt: Text,
    /// This id is the same for all that the agent does until it stops, and for a message typed
    /// meanwhile.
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

pub fn read(input: impl Read) -> Result<Vec<u8>> {
    let (mut bytes, most) = (Vec::with_capacity(1 << 16), MOST_MEBIBYTES << 20);
    input.take(most as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= most, "the hook's input is over {MOST_MEBIBYTES} MiB");
    Ok(bytes)
}

impl<'a> Payload<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let payload: Self =
            serde_json::from_slice(bytes).context("the hook's input is malformed")?;
        let is_whole = payload.moment == Moment::Other || !payload.session_id.is_empty();
        ensure!(is_whole, "the hook's input names no conversation");
        Ok(Self { bytes, ..payload })
    }

    pub fn tool_input<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.tool_input?.get()).ok()
    }

    pub fn tool_response<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.tool_response?.get()).ok()
    }

    pub fn subagent(&self) -> Option<&str> {
        Some(&*self.agent_id).filter(|id| !id.is_empty())
    }

    /// Returns the task as which the tool's command goes on in the background.
    pub fn background_task(&self) -> Option<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Response {
            background_task_id: Text,
        }
        let Response { background_task_id } = self.tool_response()?;
        (!background_task_id.is_empty()).then(|| background_task_id.to_string())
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
        Conversation::read(Path::new(&*self.transcript_path))
    }

    /// Notes that the agent works for the run under this prompt.
    pub fn note_prompt(&self, store: &Store) -> Result<()> {
        store.note_prompt(&self.prompt_id, &self.transcript_path)
    }

    pub fn is_hosts_notification(&self) -> bool {
        self.prompt.trim_start().starts_with("<task-notification>")
    }

    /// Tells whether this process is the one to act, of all that the host has given this event to.
    /// If that cannot be told, acting twice is better than never.
    pub fn is_first_delivery(&self) -> bool {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let delivery = Delivery {
            event: hasher.hash_one(self.bytes),
            // The host itself merges the hooks of the project's and the user's settings.
            registration: hasher.hash_one(env::var_os("CLAUDE_PLUGIN_ROOT")),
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
