//! Notices when work of the user's that the agent had removed is back.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::{RescueSource, Survival};
use crate::engine::Engine;
use crate::model::{RepoPath, TreeId};

impl Engine<'_> {
    /// Returns those of `files` in which going from `seen` to `clean` gives the user their uncommitted edits back.
    pub(super) fn regained(
        &self,
        files: &BTreeSet<RepoPath>,
        seen: &TreeId,
        clean: &TreeId,
    ) -> Result<BTreeSet<RepoPath>> {
        let (repo, mut regained) = (self.project.repo(), BTreeSet::new());
        let Some(kept) = &self.run.ownership.safekeeping else { return Ok(regained) };
        for file in files & &repo.changed_files(&self.project.work_tree.head_tree()?, clean)? {
            let left_in = |tree| self.left_of(&kept.with_edits, &file, tree);
            if left_in(seen)? == Survival::Gone && left_in(clean)? != Survival::Gone {
                regained.insert(file);
            }
        }
        Ok(regained)
    }

    /// Withdraws each review item about lost work, once all of that work is back.
    pub(super) fn withdraw_mended_losses(&mut self) -> Result<()> {
        for index in 0..self.run.ownership.rescues.len() {
            let (rescue, lane) = (self.run.ownership.rescues[index].clone(), &self.run.lane);
            let Some(item) = rescue.item else { continue };
            let (mut is_back, mut as_work) = (true, BTreeSet::new());
            for file in &rescue.files {
                is_back &= match &rescue.source {
                    RescueSource::Edits(theirs) if self.project.repo().has_tree(theirs) => {
                        let is_in = |tree| self.left_of(theirs, file, tree);
                        as_work
                            .extend((is_in(&lane.base)? != Survival::Intact).then(|| file.clone()));
                        is_in(&lane.snapshot)? == Survival::Intact
                    }
                    RescueSource::Copy(digest) => {
                        self.project.work_tree.fingerprint(file, None).digest == *digest
                    }
                    RescueSource::Edits(_) | RescueSource::Staged(_) => false,
                };
            }
            if !is_back {
                continue;
            }
            if matches!(rescue.source, RescueSource::Edits(_)) && self.run.trunk.head.is_some() {
                let (repo, head) = (self.project.repo(), self.project.work_tree.head_tree()?);
                let uncommitted = repo.changed_files(&head, &lane.snapshot)?;
                // Text that the agent has committed meanwhile is still for the user to see.
                if !rescue.files.is_subset(&uncommitted) {
                    continue;
                }
                self.run.ownership.user_dirty.extend(rescue.files);
                // What comes back in a later cycle would pass for that cycle's work.
                self.run.ownership.entangle(&as_work);
            }
            self.run.review.retain(|it| it.id != item);
            self.run.reopened.retain(|it| it.id != item);
            let rescue = &mut self.run.ownership.rescues[index];
            (rescue.files, rescue.item) = (BTreeSet::new(), None);
        }
        Ok(())
    }

    /// Returns what `tree` has left of the edits to `file` that `theirs` holds.
    pub(super) fn left_of(
        &self,
        theirs: &TreeId,
        file: &RepoPath,
        tree: &TreeId,
    ) -> Result<Survival> {
        let Some(kept) = &self.run.ownership.safekeeping else { return Ok(Survival::Intact) };
        let [before, theirs, now] =
            [&kept.without_edits, theirs, tree].map(|it| self.project.repo().read(it, file));
        Ok(Survival::of(before?.as_deref(), theirs?.as_deref(), now?.as_deref()))
    }
}
