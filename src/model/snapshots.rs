//! A snapshot is an expected value that was recorded from the code: an entry of a snapshot file, an
//! inline snapshot, or a golden file.

use std::collections::BTreeSet;

use super::RepoPath;

/// A recording is a run of some test files that writes the snapshots that they lack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Recording {
    pub files: BTreeSet<RepoPath>,
    /// These tests of those files stay without a snapshot. They are named without their file.
    pub spared: BTreeSet<String>,
}
