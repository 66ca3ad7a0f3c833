//! The cycle under way, the agent's turn in it, and the record of earlier attempts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Ending, Status};
use crate::model::{CommitId, Concern, Evidence, Finding, Rejection, Scope, TreeId};
use crate::refusal::Refusal;
use crate::text::clip_middle;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cycle {
    /// One criterion; every open one under `iterate`; none between cycles.
    pub criteria: BTreeSet<u32>,
    pub route: Route,
    /// HEAD when the cycle began.
    pub head: Option<CommitId>,
    pub turns: u32,
    /// REFACTOR is offered once.
    pub refactored: bool,
    pub waiver: Option<String>,
    /// The agent's note, until an attempt takes it.
    pub record: Option<Record>,
    /// What the agent asked, until the user answers.
    pub question: Option<String>,
    /// Why the last turn was sent back.
    pub rejection: Option<Rejection>,
    pub stall: Stall,
    /// Set by VALIDATE, for COMMIT.
    pub verified: Option<Verified>,
}

/// What the cycle's result will rest on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// RED has not passed yet.
    #[default]
    Undecided,
    Tests(Red),
    /// The criteria's own checks and gates.
    Commands,
    /// The agent's word, for this reason.
    Unproved(String),
    /// Its earlier evidence: the user sent a review item back.
    Repair,
}

/// Tests that were seen failing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Red {
    pub author: Author,
    /// The tree at the end of RED.
    pub version: TreeId,
    /// The tree on whose code they failed.
    pub without: TreeId,
    pub scope: Scope,
    pub failing: Vec<Finding>,
    /// New tests that passed beside them, and so cannot stand in for one that goes missing.
    pub siblings: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Agent,
    /// They already failed when the cycle began; any one of them will do.
    User,
}

/// Built only by a passing VALIDATE; COMMIT needs it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verified {
    pub tree: TreeId,
    pub evidence: Vec<(u32, Evidence)>,
    pub concerns: Vec<Concern>,
    /// Names the stored results of every gate on `tree`.
    pub ledger: Option<String>,
}

/// Rejected turns in a row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stall {
    pub unchanged: u32,
    pub same_failures: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// The agent is at work, or is about to be.
    Open,
    /// It has finished and is being judged.
    Ended(TurnEnd),
    /// The phase is tried with no turn, in case none is needed.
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

/// One used iteration.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub number: u32,
    pub action: String,
    /// What auto-loop saw.
    pub outcome: AttemptOutcome,
    pub observed: String,
    /// What the agent said of it.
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

impl Route {
    pub fn red(&self) -> Option<&Red> {
        if let Self::Tests(red) = self { Some(red) } else { None }
    }

    pub fn red_mut(&mut self) -> Option<&mut Red> {
        if let Self::Tests(red) = self { Some(red) } else { None }
    }
}

impl Verified {
    /// For a tree that differs only by what the gates themselves wrote.
    pub fn move_to(&mut self, tree: &TreeId) {
        let trees = self.evidence.iter_mut().filter_map(|(_, evidence)| evidence.tree.as_mut());
        trees.filter(|old| **old == self.tree).for_each(|old| *old = tree.clone());
        self.tree = tree.clone();
    }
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

impl Attempt {
    pub fn concerns(&self, criterion: u32) -> bool {
        self.criteria_met.contains(&criterion) || self.criteria_failed.contains(&criterion)
    }
}
