//! A lane is one agent at work on one cycle in one checkout.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{DroppedEdits, Import, Merge, Phase, Stuck, Turn, Verified};
use crate::ecosystems::PackageCommand;
use crate::model::{
    CommitId, Finding, Gates, LeftOut, ProbeRecord, Record, Rejection, RepoPath, Scope, Thread,
    TreeId, Weakness,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    /// Private lanes are numbered from 1. The user's own tree has no number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
    /// This is when a private lane's checkout was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_at: Option<DateTime<Utc>>,
    pub phase: Phase,
    pub turn: Turn,
    pub cycle: Cycle,
    pub thread: Option<Thread>,
    /// This is the tree that the cycle began with, the user's uncommitted edits included.
    pub base: TreeId,
    /// The results of every gate on `base` are stored under this name.
    pub baseline: Option<String>,
    /// These are the first few tests and gates that fail on `base`.
    pub failing: Vec<String>,
    /// This tree holds the checkout's files as they were last seen.
    pub snapshot: TreeId,
    /// These files differ between `base` and `snapshot`.
    pub unfinished: BTreeSet<RepoPath>,
    /// These new files were left out of `snapshot`.
    pub left_out: Vec<LeftOut>,
    /// The run has written these files in a private lane, and no snapshot holds them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub outside: BTreeSet<RepoPath>,
    /// The cycle began in another lane, and each of its files that no snapshot holds is still in the lane of that number.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub to_fetch: BTreeMap<RepoPath, u32>,
    /// This is the number of the last batch of the agent's notes that was taken in.
    #[serde(default)]
    pub notes_read: u32,
    /// This is set while the checkout's files are being made as in that tree, so that a kill loses no step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moving_to: Option<TreeId>,
    /// These lock files are still to be brought up to their merged manifests.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub stale_locks: BTreeSet<RepoPath>,
    /// These commands are still to install what other work has added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub installs: Vec<PackageCommand>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cycle {
    /// A cycle has one criterion, or every open one under `iterate`. The set is empty between cycles.
    pub criteria: BTreeSet<u32>,
    pub route: Route,
    /// This is where HEAD was when the cycle began.
    pub head: Option<CommitId>,
    pub turns: u32,
    /// This is set once REFACTOR has been offered, since a cycle offers it only once.
    pub refactored: bool,
    /// The agent has been shown these, which happens once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weaknesses: Vec<Weakness>,
    /// These test files have had their missing snapshots recorded since the last turn.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub recorded: BTreeSet<RepoPath>,
    pub waiver: Option<String>,
    /// The agent's `record` note waits here until an attempt takes it.
    pub record: Option<Record>,
    /// The agent's question waits here until the user answers.
    pub question: Option<String>,
    /// This says why the last turn was sent back.
    pub rejection: Option<Rejection>,
    pub stall: Stall,
    /// The last turn removed the user's uncommitted edits from these files of a private lane, and they were put back.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub put_back: BTreeSet<RepoPath>,
    /// The run's fixed gates wait here while those that RED set up are on trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gates_before_trial: Option<Gates>,
    /// VALIDATE leaves its proof here for COMMIT.
    pub verified: Option<Verified>,
    /// This is the agent's message for the commit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The `pre-commit` hook let this tree through before the message was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_pre_commit: Option<TreeId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped: Option<DroppedEdits>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<Merge>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import: Option<Import>,
    /// These are the probes of work that was validated and then merged. They stand until the agent's next turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probes: Option<ProbeRecord>,
    /// The work has been sent back this many times straight after a merge.
    #[serde(default)]
    pub failed_merges: u32,
    /// This is set if the cycle has ended on trouble that may be its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stuck: Option<Stuck>,
}

impl Cycle {
    /// Returns the files whose uncommitted edits the agent has been told that it may remove, since its turn fell short
    /// with them put back. They may be the very fault that it is to mend.
    pub fn removable_edits(&self) -> BTreeSet<RepoPath> {
        self.rejection.iter().flat_map(|_| self.put_back.clone()).collect()
    }
}

impl Lane {
    /// Goes on to DECIDE, with no cycle and no conversation.
    pub(super) fn forget_cycle(&mut self) {
        (self.cycle, self.thread) = (Cycle::default(), None);
        (self.phase, self.turn) = (Phase::Decide, Turn::Skipped);
    }

    /// Returns every tree that the lane's later steps read.
    pub fn trees(&self) -> impl Iterator<Item = &TreeId> {
        let red = self.cycle.route.red().into_iter().flat_map(|it| [&it.tests_tree, &it.code_tree]);
        let import = self.cycle.import.iter().flat_map(Import::trees);
        [&self.base, &self.snapshot].into_iter().chain(&self.moving_to).chain(red).chain(import)
    }

    /// Returns the names of the stored results that the lane's later steps read.
    pub fn baselines(&self) -> impl Iterator<Item = &String> {
        self.baseline.iter().chain(self.cycle.verified.iter().flat_map(|it| &it.baseline))
    }
}

/// A route is what the cycle's result will rest on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// RED has not passed yet.
    #[default]
    Undecided,
    Tests(Red),
    /// The result rests on the criteria's own checks and gates.
    Commands,
    /// The result rests on the agent's word, for this reason.
    Unproved(String),
    /// The criterion is about documentation, and rests on a change to prose alone.
    Written,
    /// The criterion asks for a refactor, and rests on the old tests.
    Preserved,
    /// The criterion asks for tests of old code, and rests on their checking it.
    Covered,
    /// The user sent a review item back, and the criterion keeps its earlier evidence.
    Repair,
}

/// This records the tests that were seen failing, and on what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Red {
    pub author: Author,
    /// This is the tree at the end of RED.
    pub tests_tree: TreeId,
    /// The tests failed on this tree's code.
    pub code_tree: TreeId,
    pub scope: Scope,
    pub failing: Vec<Finding>,
    /// This is the path of the full output of the run in which they failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// This many new tests passed beside them. Those cannot stand in for a failing test that goes missing.
    pub siblings: usize,
    /// This is set if they belong to a second runner, which shows nothing but the command's exit code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_outside_runner: bool,
    /// This is what RED showed of its tests' snapshots, by their ids.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub snapshots: BTreeMap<String, SnapshotInRed>,
}

/// These are the ways in which a test's snapshot can have said nothing in RED of what to expect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotInRed {
    Missing,
    /// The test passed, so any snapshot that it has is of RED's own code.
    Matching,
    /// The test failed on something else.
    Unreached,
}

impl Red {
    /// Tells whether the test rests on a snapshot, and has yet to be seen failing on the code.
    pub fn is_untried(&self, id: &str) -> bool {
        matches!(self.snapshots.get(id), Some(SnapshotInRed::Missing | SnapshotInRed::Matching))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Agent,
    /// The tests already failed when the cycle began. Mending any one of them will do.
    User,
}

/// A stall counts the rejected turns in a row that made no progress.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stall {
    pub unchanged: u32,
    pub same_failures: u32,
    /// The agent was denied these things in the latest of those turns that had a denial.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied: Vec<String>,
}

impl Stall {
    /// Keeps a turn's denials past later turns that have none, since an agent soon stops asking.
    pub(super) fn note_denials(&mut self, denied: &[String]) {
        if !denied.is_empty() {
            self.denied = denied.into();
        }
    }
}

impl Route {
    pub fn red(&self) -> Option<&Red> {
        if let Self::Tests(red) = self { Some(red) } else { None }
    }

    pub fn red_mut(&mut self) -> Option<&mut Red> {
        if let Self::Tests(red) = self { Some(red) } else { None }
    }
}
