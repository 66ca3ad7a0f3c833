//! These types say where the agent's turn stands, and how it ended.

use serde::{Deserialize, Serialize};

use crate::model::Claim;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// The agent is at work, or is about to be.
    Open,
    /// The agent has finished, and its turn is being judged.
    Ended(TurnEnd),
    /// The phase is tried with no turn, in case none is needed.
    #[default]
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub said: String,
    pub changed_tree: bool,
    /// This is set if a budget or an error of the host's ended the turn. Falling short is then not held against the agent.
    pub cut_short: bool,
    /// The agent's host refused it these things. Each comes with the way to allow it, if there is one.
    pub denied: Vec<String>,
    pub claim: Option<(Claim, String)>,
}

impl Turn {
    pub fn ended(&self) -> Option<&TurnEnd> {
        if let Self::Ended(end) = self { Some(end) } else { None }
    }

    pub fn claim(&self) -> Option<&(Claim, String)> {
        self.ended()?.claim.as_ref()
    }
}
