//! An attempt is the record of an iteration that has been used.

use serde::{Deserialize, Serialize};

use super::TreeId;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub number: u32,
    pub action: String,
    /// This is the outcome that auto-loop saw.
    pub outcome: AttemptOutcome,
    pub observed: String,
    /// This is the outcome that the agent reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed: Option<AttemptOutcome>,
    pub criteria_met: Vec<u32>,
    pub criteria_failed: Vec<u32>,
    pub learning: Option<String>,
    pub next_approach: Option<String>,
    pub tree: TreeId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptOutcome {
    Success,
    Failure,
}

impl Attempt {
    pub fn is_about(&self, criterion: u32) -> bool {
        self.criteria_met.contains(&criterion) || self.criteria_failed.contains(&criterion)
    }
}
