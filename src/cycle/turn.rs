//! The agent's turn, and how it ended.

use serde::{Deserialize, Serialize};

use super::{Ending, Status};
use crate::model::Claim;
use crate::refusal::Refusal;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// The agent is at work, or is about to be.
    Open,
    /// It has finished and is being judged.
    Ended(TurnEnd),
    /// The phase is tried with no turn, in case none is needed.
    #[default]
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub said: String,
    pub changed_tree: bool,
    /// By a budget, so falling short is not held against it.
    pub cut_short: bool,
    /// What its host refused it, each with the way to allow it.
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

impl TurnEnd {
    pub(super) fn denial(&self) -> Option<Ending> {
        let cause = "the agent was denied permission and changed nothing".to_owned();
        (!self.changed_tree && !self.denied.is_empty())
            .then(|| Ending::new(Status::Blocked, Refusal { cause, hints: self.denied.clone() }))
    }
}
