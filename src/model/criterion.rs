//! What the user asked for, and what shows that it is so.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CommitId, GateKind, Gates, RepoPath, TreeId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    pub id: u32,
    pub description: String,
    pub done: bool,
    pub evidence: Option<Evidence>,
    pub measure: Measure,
}

/// What decides a criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// A test, seen failing and then passing.
    Test,
    /// The user's own command.
    Check(String),
    /// The gates that it names.
    Gates(Vec<GateKind>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub kind: EvidenceKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// The files that hold those tests.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<RepoPath>,
    /// What the first of them said without the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub commit: Option<CommitId>,
    /// The tree that holds the tests as they were seen failing, or on which the check passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceKind {
    Proved,
    Checked,
    Given,
    Accepted,
    Unproved,
}

impl Criterion {
    pub fn open(id: u32, description: String, measure: Measure) -> Self {
        Self { id, description, done: false, evidence: None, measure }
    }

    pub fn close(&mut self, evidence: Evidence) {
        self.done = true;
        self.evidence = Some(evidence);
    }

    pub fn reopen(&mut self) {
        self.done = false;
        self.evidence = None;
    }

    pub fn evidence_of(&self, kind: EvidenceKind) -> Option<&Evidence> {
        self.evidence.as_ref().filter(|evidence| evidence.kind == kind)
    }

    /// Whether a command decides it. One that names a gate which the project lacks needs a test.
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
        let (tests, files) = Default::default();
        Self { kind, tests, files, failure: None, note: None, commit: None, tree: None }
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
