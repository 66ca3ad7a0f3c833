//! The manifest says which of a bundle's commits are for which criterion. An import believes none of the rest.
//!
//! What is there only for people is not read back, so that a value from a later version refuses no bundle.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::cycle::Status;
use crate::model::{CommitId, Concern, Criterion, CriterionState, EvidenceKind, RepoPath};
use crate::repo::{self, BundleHeader};
use crate::request;
use crate::text::one_line;

pub const REF: &str = "refs/auto-loop/export";
pub const FILE: &str = "export.json";
pub const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct BundleManifest {
    pub format: u32,
    #[serde(skip_deserializing)]
    pub run: String,
    pub title: String,
    #[serde(skip_deserializing)]
    pub status: Option<Status>,
    /// The run's commits are those after `base`, up to `head`.
    pub base: Option<CommitId>,
    pub head: Option<CommitId>,
    pub criteria: Vec<ExportedCriterion>,
    /// A criterion has at most one entry here, and the oldest comes first.
    pub work: Vec<Work>,
    pub review: Vec<Concern>,
    /// The challenge added this criterion, and the user has not skipped it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objection: Option<u32>,
}

/// This is a criterion as the exporting run had it.
#[derive(Debug, Serialize, Deserialize)]
pub struct ExportedCriterion {
    pub id: u32,
    pub description: String,
    #[serde(skip_deserializing)]
    pub state: Option<CriterionState>,
    #[serde(skip_deserializing)]
    pub evidence: Option<EvidenceKind>,
    #[serde(skip_deserializing)]
    pub tests: Vec<String>,
}

/// The work for a criterion is the change between two commits, under the message of the second.
#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    pub criterion: u32,
    pub from: Option<CommitId>,
    pub to: CommitId,
    /// Its tests failed on this commit's code.
    pub failed_on: Option<CommitId>,
    /// These commits of the branch are part of it.
    pub commits: Vec<CommitId>,
    pub finished: bool,
    /// The run found it weak, or saw it change an old test.
    pub doubted: bool,
    /// A later repair of these files did not merge with the rest, and is only on the branch.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lost: BTreeSet<RepoPath>,
}

impl Work {
    pub fn new(criterion: u32, from: Option<CommitId>, to: CommitId) -> Self {
        let (failed_on, commits, lost) = Default::default();
        Self { criterion, from, to, failed_on, commits, finished: true, doubted: false, lost }
    }
}

impl From<&Criterion> for ExportedCriterion {
    fn from(criterion: &Criterion) -> Self {
        let evidence = criterion.evidence.as_ref();
        Self {
            id: criterion.id,
            description: words(&criterion.description),
            state: Some(criterion.state()),
            evidence: evidence.map(|it| it.kind),
            tests: evidence.map(|it| it.tests.clone()).unwrap_or_default(),
        }
    }
}

/// Returns the words by which a criterion is known in another clone. Its check is that clone's own affair.
pub fn words(description: &str) -> String {
    one_line(request::without_check(description))
}

/// Tells whether a file that has this `opening` is a bundle that an export wrote.
pub fn is_export(opening: &[u8]) -> bool {
    repo::is_bundle(opening)
        && BundleHeader::split_off(opening).is_some_and(|(header, _)| header.refs.contains_key(REF))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_value_that_is_only_for_people_refuses_nothing() {
        let text = r#"{"format": 1, "title": "", "status": "new", "work": [], "review": [],
            "criteria": [{"id": 1, "description": "", "state": "new", "evidence": "new"}]}"#;
        serde_json::from_str::<BundleManifest>(text).unwrap();
    }
}
