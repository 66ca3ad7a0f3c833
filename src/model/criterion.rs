//! A criterion is one thing that the user asked for, and its evidence shows that it is so.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CommitId, GateKind, Gates, RepoPath, Strength, TreeId};
use crate::refusal::Refusal;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    pub id: u32,
    pub description: String,
    /// This is what else the request says about it: its steps, examples and story.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// This repeats what `state` says, for the scripts that read it.
    done: bool,
    state: CriterionState,
    /// This says why it is parked, unless it only comes after one that is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parked: Option<Refusal>,
    pub evidence: Option<Evidence>,
    pub measure: Measure,
    /// These criteria must be done first.
    #[serde(default)]
    pub after: Vec<u32>,
    #[serde(default, skip_serializing_if = "WordedBy::is_users")]
    pub worded_by: WordedBy,
    /// This part of the run's guidance is meant for this criterion alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guidance: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CriterionState {
    Open,
    Working,
    Done,
    /// It waits for the user while the others go on.
    Parked,
    /// The user has dropped it.
    Skipped,
}

/// This says whose words a criterion is in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WordedBy {
    #[default]
    Users,
    /// The agent planned it from the request, and the user has not approved it.
    Agents,
}

impl WordedBy {
    fn is_users(&self) -> bool {
        *self == Self::Users
    }
}

/// A measure is what decides a criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// A test must be seen failing and then passing.
    Test,
    /// The user's own command must pass.
    Check(String),
    /// The gates that the criterion names must pass.
    Gates(Vec<GateKind>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub kind: EvidenceKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// These files hold those tests.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<RepoPath>,
    /// This is what the first of the tests said without the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub commit: Option<CommitId>,
    /// This tree holds the tests as they were seen failing, or is the one on which the check passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeId>,
    /// If an earlier criterion's work met the tests already, they were seen failing on this tree's code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_on: Option<TreeId>,
    /// It is absent if no source code changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strength: Option<Strength>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceKind {
    Proved,
    Checked,
    /// The criterion is about documentation, and only prose has changed.
    Written,
    /// The criterion asks for a refactor, and every old test still passes.
    Preserved,
    /// The criterion asks for tests of old code, and they pass and check it.
    Covered,
    Given,
    Accepted,
    Unproved,
}

impl Criterion {
    pub fn open(id: u32, description: String, measure: Measure) -> Self {
        let (state, worded_by, guidance) = (CriterionState::Open, WordedBy::Users, Vec::new());
        let (detail, done, evidence, after, parked) = Default::default();
        Self {
            id,
            description,
            detail,
            done,
            state,
            parked,
            evidence,
            measure,
            after,
            worded_by,
            guidance,
        }
    }

    /// Marks it as the agent's wording of the request.
    #[must_use]
    pub fn planned(self) -> Self {
        Self { worded_by: WordedBy::Agents, ..self }
    }

    pub fn state(&self) -> CriterionState {
        self.state
    }

    pub fn set_state(&mut self, state: CriterionState) {
        (self.state, self.done, self.parked) = (state, state == CriterionState::Done, None);
    }

    pub fn park(&mut self, reason: Refusal) {
        self.set_state(CriterionState::Parked);
        self.parked = Some(reason);
    }

    pub fn is_done(&self) -> bool {
        self.done
    }

    /// Tells whether the criterion is still to be worked on.
    pub fn is_open(&self) -> bool {
        matches!(self.state, CriterionState::Open | CriterionState::Working)
    }

    pub fn close(&mut self, evidence: Evidence) {
        self.set_state(CriterionState::Done);
        self.evidence = Some(evidence);
    }

    pub fn reopen(&mut self) {
        self.set_state(CriterionState::Open);
        self.evidence = None;
    }

    pub fn evidence_of(&self, kind: EvidenceKind) -> Option<&Evidence> {
        self.evidence.as_ref().filter(|evidence| evidence.kind == kind)
    }

    /// Tells whether a command decides the criterion. One that names a gate which the project lacks needs a test.
    pub fn has_command(&self, gates: &Gates) -> bool {
        match &self.measure {
            Measure::Test => false,
            Measure::Check(_) => true,
            Measure::Gates(kinds) => kinds.iter().all(|kind| gates.command(*kind).is_some()),
        }
    }

    pub fn check(&self) -> Option<&str> {
        match &self.measure {
            Measure::Check(command) => Some(command),
            Measure::Test | Measure::Gates(_) => None,
        }
    }
}

impl Evidence {
    pub fn new(kind: EvidenceKind) -> Self {
        let (tests, files, failure, note, commit, tree, failed_on, strength) = Default::default();
        Self { kind, tests, files, failure, note, commit, tree, failed_on, strength }
    }

    /// Returns why its new functions were not probed, if they were not.
    pub fn not_probed(&self) -> Option<&str> {
        self.strength.as_ref()?.probes.not_probed.as_deref()
    }

    /// Returns the trees that later steps read.
    pub fn trees(&mut self) -> impl Iterator<Item = &mut TreeId> {
        let flagged = self.strength.iter_mut().flat_map(|strength| &mut strength.flagged);
        self.tree
            .iter_mut()
            .chain(&mut self.failed_on)
            .chain(flagged.flat_map(|change| [&mut change.from, &mut change.to]))
    }

    pub fn noted(kind: EvidenceKind, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..Self::new(kind) }
    }
}

impl fmt::Display for EvidenceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
