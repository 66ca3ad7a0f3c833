//! Decides what a commit holds: the run's work, and none of the user's.

use std::collections::{BTreeMap, BTreeSet};

use super::{GateOutput, Ownership, Survival};
use crate::cycle::Verified;
use crate::model::{RepoPath, TreeId};

/// A shared file is one that both the user and this cycle have changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SharedFile {
    pub is_staged: bool,
    /// This is set if the cycle's hunks apply to HEAD's version.
    pub merges: bool,
    pub users_edits: Survival,
}

/// A commit plan holds the contents of the next commit. Only a [`Verified`] can make one, and a commit takes nothing
/// else.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitPlan {
    base: TreeId,
    validated: TreeId,
    files: BTreeMap<RepoPath, Share>,
}

/// A share is how much of a file goes into the commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Share {
    Whole,
    /// Only what changed in this cycle is committed.
    Hunks,
    /// Nothing is committed, as the run's edits cannot be parted from the user's.
    Entangled,
    /// Nothing is committed, as only the user has changed the file.
    Nothing,
}

impl Ownership {
    /// Returns the plan for committing `verified`.
    ///
    /// `uncommitted` holds the files in which the validated tree differs from HEAD. That is wider than the cycle's
    /// change, since the agent may have committed something and taken it back.
    pub fn plan_commit(
        &self,
        verified: &Verified,
        base: &TreeId,
        uncommitted: BTreeSet<RepoPath>,
        shared: &BTreeMap<RepoPath, SharedFile>,
    ) -> CommitPlan {
        let with_share = |file| {
            let share = self.share_of(&file, shared.get(&file));
            (file, share)
        };
        let files = uncommitted.into_iter().map(with_share).collect();
        CommitPlan { base: base.clone(), validated: verified.tree().clone(), files }
    }

    pub(super) fn share_of(&self, file: &RepoPath, shared: Option<&SharedFile>) -> Share {
        match shared {
            _ if self.entangled.contains(file) => Share::Entangled,
            _ if !self.user_dirty.contains(file) => Share::Whole,
            None => Share::Nothing,
            // Committing would replace what the user has staged.
            Some(SharedFile { is_staged: true, .. }) => Share::Entangled,
            Some(SharedFile { merges: true, .. }) => Share::Hunks,
            Some(SharedFile { users_edits: Survival::Gone, .. }) => Share::Whole,
            Some(_) => Share::Entangled,
        }
    }

    /// Records that `plan` has been committed.
    pub fn close_commit(&mut self, plan: &CommitPlan) {
        self.entangled.extend(plan.entangled());
        self.user_dirty = &self.user_dirty - &plan.whole();
        self.gate_output.retain(|_, output| matches!(output, GateOutput::LeftOut { .. }));
        self.leftovers.clear();
    }
}

impl CommitPlan {
    /// Returns the tree that the cycle began with.
    pub fn base(&self) -> &TreeId {
        &self.base
    }

    pub fn validated(&self) -> &TreeId {
        &self.validated
    }

    /// Returns the files that are committed just as they were validated.
    pub fn whole(&self) -> BTreeSet<RepoPath> {
        self.with(Share::Whole)
    }

    /// Returns the files of which only the cycle's hunks are committed.
    pub fn hunks(&self) -> BTreeSet<RepoPath> {
        self.with(Share::Hunks)
    }

    pub fn entangled(&self) -> BTreeSet<RepoPath> {
        self.with(Share::Entangled)
    }

    fn with(&self, wanted: Share) -> BTreeSet<RepoPath> {
        let files = self.files.iter().filter(|(_, share)| **share == wanted);
        files.map(|(file, _)| file.clone()).collect()
    }
}
