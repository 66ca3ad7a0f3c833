//! What the agent tells auto-loop in a turn, through commands such as `auto-loop waive`.

use serde::{Deserialize, Serialize};

use super::AttemptOutcome;
use crate::text::clip_middle;

/// What the agent leaves in the inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentNote {
    Record(Record),
    Waive(String),
    Ask(String),
    Complete(Claim, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    Success,
    Failed,
    Abandoned,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub outcome: Option<AttemptOutcome>,
    pub action: String,
    pub learning: String,
    pub next: Option<String>,
}

impl AgentNote {
    /// For each of its texts.
    pub const MOST_CHARACTERS: usize = 2_000;
    /// The commands that leave one. The agent may always run them.
    pub const COMMANDS: [&str; 4] = ["waive", "ask", "record", "complete"];

    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Record(Record { action, learning, next, .. }) => {
                [action, learning].into_iter().chain(next).collect()
            }
            Self::Waive(text) | Self::Ask(text) | Self::Complete(_, text) => vec![text],
        }
    }
}

impl Record {
    /// In an `earlier` note's place, keeping what that had learned.
    #[must_use]
    pub fn after(self, earlier: Option<Self>) -> Self {
        let learning = match earlier.map(|earlier| earlier.learning) {
            Some(known) if known.contains(&self.learning) => known,
            Some(known) if !known.is_empty() => format!("{known}; {}", self.learning),
            _ => self.learning,
        };
        Self { learning: clip_middle(&learning, AgentNote::MOST_CHARACTERS), ..self }
    }

    /// A success with nothing left to try claims as much as `complete --success` does.
    pub fn claim(&self) -> Option<(Claim, String)> {
        let is_final = self.outcome == Some(AttemptOutcome::Success) && self.next.is_none();
        is_final.then(|| (Claim::Success, self.action.clone()))
    }
}
