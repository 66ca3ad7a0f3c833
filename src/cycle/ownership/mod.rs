//! Whose uncommitted files are whose, in a work tree that the user and the run share.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::model::{RepoPath, TreeId};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ownership {
    /// The files that hold uncommitted edits of the user's.
    pub user_dirty: BTreeSet<RepoPath>,
    /// The files in which the run's edits cannot be parted from the user's.
    pub entangled: BTreeSet<RepoPath>,
    /// The files that only a gate wrote.
    pub gate_output: BTreeSet<RepoPath>,
    /// The tree that `--undo` dropped, until the run resumes.
    pub undone: Option<TreeId>,
    /// When the run ended, if no snapshot could be taken then.
    pub unseen_until: Option<DateTime<Utc>>,
}
