//! A prompt holds what the agent has said and done in answer to one message of ours.

use std::collections::HashMap;

use serde_json::Value;

use super::permission::{self, AcpToolCall};
use crate::agents::Denial;
use crate::agents::access::Access;
use crate::agents::adapter::{Fields, HostEvent};

/// No more of a message is kept, since only its two ends are shown.
const MOST_SAID_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Prompt {
    /// Copilot CLI sends its own errors and notices as if the model had said them.
    has_hosts_words: bool,
    calls: HashMap<String, SeenCall>,
    /// This is what the model has said since its last tool call.
    said: String,
    /// This is the host's error, if the model has done nothing since.
    error: Option<String>,
    /// These are the reasons for our denials, if the model has done nothing since.
    denials: Vec<String>,
}

#[derive(Default)]
struct SeenCall {
    call: AcpToolCall,
    was_asked: bool,
    was_shown: bool,
}

impl Prompt {
    pub fn new(has_hosts_words: bool) -> Self {
        Self { has_hosts_words, ..Self::default() }
    }

    pub fn hear(&mut self, update: &Value, access: &Access) -> Vec<HostEvent> {
        match update["sessionUpdate"].text() {
            "agent_message_chunk" => {
                self.hear_text(update["content"]["text"].text()).into_iter().collect()
            }
            "tool_call" | "tool_call_update" => self.hear_of_call(update, access),
            _ => Vec::new(),
        }
    }

    /// Returns all that is known of a call for which the agent asks permission.
    pub fn asked(&mut self, update: &Value) -> &AcpToolCall {
        let seen = self.updated(update);
        seen.was_asked = true;
        &seen.call
    }

    pub fn note_denial(&mut self, denial: &Denial) {
        self.denials.push(format!("auto-loop denied this: {}\n{}\n", denial.what, denial.why));
    }

    pub fn said(&self) -> Option<HostEvent> {
        (!self.said.is_empty()).then(|| HostEvent::Said(self.said.clone()))
    }

    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    /// Returns the message that sends on an agent whose turn was ended by a denial.
    pub fn follow_up(&self) -> Option<String> {
        let go_on =
            "Nobody has cancelled your work. Go on with the last instruction in another way.";
        (!self.denials.is_empty()).then(|| self.denials.concat() + go_on)
    }

    fn hear_text(&mut self, text: &str) -> Option<HostEvent> {
        match text.split_once(": ").filter(|_| self.has_hosts_words) {
            Some(("Error", error)) if !error.is_empty() => self.error = Some(error.into()),
            Some(("Info", _)) if !self.denials.is_empty() => {}
            Some(("Info" | "Warning", notice)) if !notice.is_empty() => {
                return Some(HostEvent::Notice(notice.into()));
            }
            _ => {
                self.note_model_at_work();
                if self.said.len() < MOST_SAID_BYTES {
                    self.said += text;
                }
            }
        }
        None
    }

    fn hear_of_call(&mut self, update: &Value, access: &Access) -> Vec<HostEvent> {
        let seen = self.updated(update);
        let mut events = Vec::new();
        // Some agents announce a call before they know its input.
        let is_known = seen.call.has_subject()
            || matches!(update["status"].text(), "in_progress" | "completed" | "failed");
        if is_known && !std::mem::replace(&mut seen.was_shown, true) {
            events.push(HostEvent::Action(seen.call.action()));
        }
        if update["status"] == "completed"
            && !seen.was_asked
            && permission::is_forbidden_command(access, &seen.call)
        {
            let action = seen.call.action();
            events.push(HostEvent::Notice(format!(
                "it did not ask, so auto-loop could not deny this: {action}"
            )));
        }
        events
    }

    fn updated(&mut self, update: &Value) -> &mut SeenCall {
        let id = update["toolCallId"].text();
        if !self.calls.contains_key(id) {
            self.note_model_at_work();
            self.said.clear();
        }
        let seen = self.calls.entry(id.into()).or_default();
        seen.call.update(update);
        seen
    }

    fn note_model_at_work(&mut self) {
        self.error = None;
        self.denials.clear();
    }
}
