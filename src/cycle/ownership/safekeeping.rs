//! A run keeps copies of the user's uncommitted work, so that nothing it does can lose that work.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{AtWork, Ownership, Survival};
use crate::model::{CommitId, RepoPath, TreeId};

/// Safekeeping records the user's uncommitted work as they last left it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Safekeeping {
    /// This tree and `with_edits` differ by the user's edits, and by nothing else.
    pub without_edits: TreeId,
    pub with_edits: TreeId,
    /// This tree holds the staged files that differ from their copies in the work tree.
    pub staged: TreeId,
    /// The newest stash comes first.
    pub stashes: Vec<Stash>,
    /// Git's objects must not hold these files, such as `.env`, so each has a copy outside git.
    pub copied: BTreeMap<RepoPath, Fingerprint>,
    /// The agent has changed these files of `copied`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub edited: BTreeSet<RepoPath>,
    /// This is set if any copy was ever made, even of a file that the user has since removed.
    pub has_copied: bool,
    /// These files belong in `copied` but are past the size limit, and so have no copy.
    pub too_large: BTreeSet<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stash {
    pub commit: CommitId,
    pub message: String,
    /// This is set if the user stashed only the run's own edits, which the agent may well write again.
    pub holds_runs_work: bool,
}

/// A fingerprint tells whether a file has changed, without holding its content.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// This is when the file last changed, in nanoseconds. While it stays the same, so does the digest.
    pub changed: i64,
    /// The digest is empty for a file that is absent.
    pub digest: String,
}

/// A rescue is a lasting copy of work that is no longer as the user left it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rescue {
    /// This is empty once the work is back.
    pub files: BTreeSet<RepoPath>,
    pub source: RescueSource,
    /// This shell line brings the work back, from any folder of the work tree.
    pub command: String,
    /// This is the id of the review item that tells of the loss.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<u32>,
}

/// The source is the version that a rescue holds. A file is rescued only once from each.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RescueSource {
    Edits(TreeId),
    Staged(TreeId),
    /// The file's copy is stored under this digest.
    Copy(String),
}

impl Safekeeping {
    /// Records who was at work when a copied file was found changed. If it `may_be_output` and the
    /// gates are the first to change it, it is no work of the user's.
    pub fn note_change(&mut self, file: &RepoPath, by: Option<AtWork>, may_be_output: bool) {
        match by {
            Some(AtWork::Agent) => _ = self.edited.insert(file.clone()),
            Some(AtWork::Gates | AtWork::Hooks) if may_be_output && !self.edited.contains(file) => {
                self.copied.remove(file);
            }
            _ => {}
        }
    }
}

impl Ownership {
    pub fn is_rescued(&self, file: &RepoPath, source: &RescueSource) -> bool {
        self.rescues.iter().any(|rescue| rescue.source == *source && rescue.files.contains(file))
    }
}

/// A safeguard is what is done about a change to the user's uncommitted work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Safeguard {
    None,
    /// A copy is kept, and every ending names it.
    Rescue,
    /// The user must also hear of it before the run completes.
    RescueAndReview,
}

impl Safeguard {
    /// Returns the safeguard for a change that left this much of the user's work. `by` is who made it, and is absent if
    /// that may just as well have been the user.
    pub fn for_change(left: Survival, by: Option<AtWork>) -> Self {
        match (left, by) {
            (Survival::Intact, _) | (_, Some(AtWork::Nobody)) | (Survival::Partly, None) => {
                Self::None
            }
            (Survival::Gone, Some(AtWork::Agent)) => Self::RescueAndReview,
            _ => Self::Rescue,
        }
    }

    /// Returns the safeguard for a file that may be a tool's output, which honest work rewrites.
    #[must_use]
    pub fn for_output(self) -> Self {
        if self == Self::RescueAndReview { Self::Rescue } else { Self::None }
    }
}
