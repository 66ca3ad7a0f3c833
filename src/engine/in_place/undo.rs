//! Drops the unfinished cycle's edits.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::Utc;

use crate::cycle::{Ending, Status};
use crate::engine::Engine;
use crate::model::RepoPath;
use crate::process;
use crate::refusal::Refusal;

pub struct Undone {
    pub files: BTreeSet<RepoPath>,
    /// This shell line brings the edits back.
    pub way_back: String,
}

impl Engine<'_> {
    /// Drops the unfinished cycle's edits, after keeping them where the user can get them back.
    pub fn undo(&mut self) -> Result<Option<Undone>> {
        self.ensure_ours()?;
        if matches!(self.run.status, Status::Completed | Status::NeedsReview) {
            return Ok(None);
        }
        self.catch_up()?;
        let (repo, work_tree, lane) =
            (self.project.repo(), &self.project.work_tree, &self.run.lane);
        // A file in which the user's edits are mixed with the run's is not ours to change.
        let (files, seen) =
            (&lane.unfinished - &self.run.ownership.entangled, lane.snapshot.clone());
        if files.is_empty() {
            return self.save().map(|()| None);
        }
        let clean = repo.with_files_of(&seen, &lane.base, &files)?;
        // Edits of the user's that the agent had removed come back with the rest.
        let theirs = &files & &repo.changed_files(&work_tree.head_tree()?, &clean)?;
        let name = format!("undo-{}", Utc::now().format("%Y%m%d-%H%M%S-%3f"));
        let way_back = self.keep_for_restoring(&name, &seen, &files)?;
        // It is stopped first, so that after a kill the missing edits count as the user's doing.
        if self.run.status == Status::InProgress {
            self.run.end(Ending::new(Status::Stopped, Refusal::new("the cycle was undone")));
        }
        self.save()?;
        work_tree.unstage(&(&files - &self.run.ownership.user_dirty))?;
        work_tree.restore(&seen, &clean)?;
        process::crash_point("in-undo");
        (self.run.ownership.undone, self.run.lane.snapshot) = (Some(seen), clean);
        self.run
            .ownership
            .user_dirty
            .extend(theirs.into_iter().filter(|_| self.run.trunk.head.is_some()));
        self.run.drop_cycle();
        self.note_unfinished()?;
        self.project.store.clear_notes()?;
        self.save()?;
        Ok(Some(Undone { files, way_back }))
    }
}
