//! A snapshot is an expected value that was recorded from the code: an entry of a snapshot file, an
//! inline snapshot, or a golden file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{RepoPath, TreeId};

/// A recording is a run of some test files that writes the snapshots that they lack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recording {
    pub files: BTreeSet<RepoPath>,
    /// These tests of those files stay without a snapshot. They are named without their file.
    pub spared: BTreeSet<String>,
}

/// These are the files in which two versions of the project differ by their snapshots.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SnapshotChanges {
    pub with_new: BTreeSet<RepoPath>,
    pub with_changed: BTreeSet<RepoPath>,
    pub with_removed: BTreeSet<RepoPath>,
    /// This is set if any is a golden file, which a test compares with by an ordinary assertion.
    pub has_golden: bool,
    /// This is the earlier version with the new and the changed snapshots put in, and nothing else.
    pub carried: TreeId,
}

impl SnapshotChanges {
    /// Returns the files in which a snapshot was recorded.
    pub fn written(&self) -> BTreeSet<RepoPath> {
        &self.with_new | &self.with_changed
    }

    /// Returns the files that no longer have some snapshot as it was.
    pub fn replaced(&self) -> BTreeSet<RepoPath> {
        &self.with_changed | &self.with_removed
    }
}
