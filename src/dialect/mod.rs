//! A dialect is how one host's conversations differ from the others': where hooks are set up, what
//! they are sent, and what they must reply. Events and fields go by Claude Code's names.

mod claude;
mod codex;
mod gemini;
mod payload;
mod reply;
mod setup;
mod tool;

pub use payload::{LastWords, Moment, Payload, Text, read};
use reply::Effect;
pub use reply::Reply;
use serde_json::Value;
pub use setup::{COMMANDS, HookSetup, InstallScope, SetupFile, is_our_hook};
pub use tool::{ToolEdit, ToolResult, ToolUse};

use crate::model::ConversationHost;

/// The first is the default.
pub static DIALECTS: &[&Dialect] = &[&claude::DIALECT, &codex::DIALECT, &gemini::DIALECT];

pub struct Dialect {
    pub host: ConversationHost,
    pub setup: HookSetup,
    /// This puts an event that has just been parsed into the common terms.
    translate: fn(&mut Payload),
    tool_use: fn(&Payload) -> ToolUse,
    edit: fn(&Payload) -> Option<ToolEdit>,
    tool_result: fn(&Payload) -> ToolResult,
    last_words: fn(&Payload) -> LastWords,
    /// This gives the part of a reply that has an effect, or that holds text for the agent.
    reply: fn(Moment, Effect, &str) -> Value,
    /// This is set if the user can give a command while the agent works, and answering it with no
    /// model call would end the agent's turn.
    pub has_commands_in_turns: bool,
    /// This is set if a Stop names the subagents at work, and their end starts a new turn.
    pub lists_running_subagents: bool,
    /// This is set if its transcript has the one format that `agents::Conversation` reads.
    has_readable_transcript: bool,
    /// This says how often in a row the host sends on an agent that calls no tool, if it has a limit.
    pub idle_cap: fn() -> Option<u64>,
    /// This tells whether the conversation with the given id opened our shell.
    pub has_opened_shell: fn(&str) -> bool,
}

impl Dialect {
    pub fn named(name: &str) -> Option<&'static Self> {
        DIALECTS.iter().copied().find(|dialect| dialect.host.name == name)
    }

    pub fn of(host: &ConversationHost) -> &'static Self {
        Self::named(&host.name).unwrap_or(DIALECTS[0])
    }
}

fn variable_is(name: &str, value: &str) -> bool {
    std::env::var_os(name).is_some_and(|set| set == value)
}
