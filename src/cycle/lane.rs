//! A lane is one agent at work on one cycle in one checkout.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Phase, Turn, Verified};
use crate::model::{
    CommitId, Finding, Gates, LeftOut, Record, Rejection, RepoPath, Scope, Thread, TreeId,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub phase: Phase,
    pub turn: Turn,
    pub cycle: Cycle,
    pub thread: Option<Thread>,
    /// The tree that this cycle began with, the user's uncommitted edits included.
    pub base: TreeId,
    /// The name under which the results of every gate on `base` are stored.
    pub baseline: Option<String>,
    /// The first few tests and gates that fail on `base`.
    pub failing: Vec<String>,
    /// The checkout's files as they were last seen.
    pub snapshot: TreeId,
    /// The files that differ between `base` and `snapshot`.
    pub unfinished: BTreeSet<RepoPath>,
    /// The new files that `snapshot` was taken without.
    pub left_out: Vec<LeftOut>,
    /// The number of the last batch of the agent's notes that was taken in.
    #[serde(default)]
    pub notes_read: u32,
}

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
    /// The run's fixed gates, while those that RED set up are on trial in their place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gates_before_trial: Option<Gates>,
    /// Set by VALIDATE, for COMMIT.
    pub verified: Option<Verified>,
    /// The agent's message for the commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The tree that the `pre-commit` hook let through before the message was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_pre_commit: Option<TreeId>,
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
    /// A change to prose alone, for a criterion about documentation.
    Written,
    /// The old tests, for a criterion that asks for a refactor.
    Preserved,
    /// Its earlier evidence: the user sent a review item back.
    Repair,
}

/// Tests that were seen failing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Red {
    pub author: Author,
    /// The tree at the end of RED.
    pub tests_tree: TreeId,
    /// The tree on whose code they failed.
    pub code_tree: TreeId,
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

/// Rejected turns in a row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stall {
    pub unchanged: u32,
    pub same_failures: u32,
}

impl Route {
    pub fn red(&self) -> Option<&Red> {
        if let Self::Tests(red) = self { Some(red) } else { None }
    }

    pub fn red_mut(&mut self) -> Option<&mut Red> {
        if let Self::Tests(red) = self { Some(red) } else { None }
    }
}
