//! An agent note is what the agent tells auto-loop in a turn, through a command such as `auto-loop waive`.

use serde::{Deserialize, Serialize};

use super::AttemptOutcome;
use crate::text::{clip, clip_middle};

/// A note waits in the inbox until the turn ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentNote {
    Record(Record),
    Waive(String),
    Ask(String),
    Complete(Claim, String),
    /// This is the message for the cycle's commit.
    Describe(String),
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
    /// Each text of a note is cut to this length.
    pub const MOST_CHARACTERS: usize = 2_000;
    pub const MOST_OF_MESSAGE: usize = 8_000;
    /// These commands leave a note. The agent may always run them.
    pub const COMMANDS: [&str; 5] = ["waive", "ask", "record", "complete", "describe"];

    /// Passes each of its texts through `scrub`, and cuts it to its bound.
    pub fn tidy(&mut self, scrub: impl Fn(&str) -> String) {
        let texts: Vec<_> = match self {
            Self::Record(Record { action, learning, next, .. }) => {
                [action, learning].into_iter().chain(next).collect()
            }
            Self::Waive(text) | Self::Ask(text) | Self::Complete(_, text) => vec![text],
            Self::Describe(text) => {
                *text = Self::tidy_message(text, scrub);
                return;
            }
        };
        for text in texts {
            *text = clip(&scrub(text.trim()), Self::MOST_CHARACTERS);
        }
    }

    /// Returns a commit message as it is kept. A long one keeps its end, where its trailers are.
    pub fn tidy_message(message: &str, scrub: impl Fn(&str) -> String) -> String {
        clip_middle(&scrub(message.trim()), Self::MOST_OF_MESSAGE)
    }
}

impl Record {
    /// Returns this record in place of an `earlier` one, with what both have learned.
    #[must_use]
    pub fn after(self, earlier: Option<Self>) -> Self {
        let learning = match earlier.map(|earlier| earlier.learning) {
            Some(known) if known.contains(&self.learning) => known,
            Some(known) if !known.is_empty() => format!("{known}; {}", self.learning),
            _ => self.learning,
        };
        Self { learning: clip_middle(&learning, AgentNote::MOST_CHARACTERS), ..self }
    }

    /// Returns the claim that this record makes. A success with nothing left to try claims as much as `complete
    /// --success` does.
    pub fn claim(&self) -> Option<(Claim, String)> {
        let is_final = self.outcome == Some(AttemptOutcome::Success) && self.next.is_none();
        is_final.then(|| (Claim::Success, self.action.clone()))
    }
}
