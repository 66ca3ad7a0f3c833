//! Drops the unfinished cycle's edits.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::Utc;

use crate::cycle::{Ending, KeptWork, Status};
use crate::engine::Engine;
use crate::model::{Concern, ConcernKind, RepoPath};
use crate::process;
use crate::refusal::Refusal;
use crate::text::some_of;

pub struct Undone {
    pub files: BTreeSet<RepoPath>,
    /// These shell lines bring the edits back.
    pub way_back: String,
    /// The agent had removed the user's edits to these files, which are back. `way_back` leaves them alone.
    pub regained: BTreeSet<RepoPath>,
}

impl Undone {
    /// Returns what was undone in place, if anything was, together with what lanes held.
    pub(in crate::engine) fn with_kept(
        in_place: Option<Self>,
        kept: Vec<KeptWork>,
    ) -> Option<Self> {
        let of_lane = |it: KeptWork| Self {
            files: it.files,
            way_back: it.command,
            regained: BTreeSet::new(),
        };
        in_place.into_iter().chain(kept.into_iter().map(of_lane)).reduce(|mut all, next| {
            all.files.extend(next.files);
            all.way_back += &format!("\n{}", next.way_back);
            all
        })
    }
}

impl Engine<'_> {
    /// Drops every unfinished cycle's edits, after keeping them where the user can get them back.
    pub fn undo(&mut self) -> Result<Option<Undone>> {
        self.ensure_ours()?;
        let in_place = if self.run.has_lanes() { None } else { self.undo_in_place()? };
        // Proved work that only waits to be validated on the user's new commits is not unfinished.
        let kept =
            self.drop_cycles(|lane| lane.cycle.verified.is_none() || lane.cycle.turns > 0)?;
        if !kept.is_empty() && self.run.status == Status::InProgress {
            self.run.end(Ending::new(Status::Stopped, Refusal::new("the cycle was undone")));
        }
        self.run.kept.retain(|it| it.criteria.is_empty());
        self.save()?;
        Ok(Undone::with_kept(in_place, kept))
    }

    pub(in crate::engine) fn undo_in_place(&mut self) -> Result<Option<Undone>> {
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
        let regained = self.regained(&files, &seen, &clean)?;
        let dropped = &files - &regained;
        let way_back = self.keep_for_restoring(&name, &seen, &clean, &dropped)?;
        self.review_commits_of_dropped_cycle()?;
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
        self.withdraw_mended_losses()?;
        self.project.store.clear_notes()?;
        self.save()?;
        Ok(Some(Undone { files: dropped, way_back, regained }))
    }

    /// Raises an item if the branch has commits of the cycle in hand, which no undo takes away.
    pub(in crate::engine) fn review_commits_of_dropped_cycle(&mut self) -> Result<()> {
        let (repo, lane) = (self.project.repo(), &self.run.lane);
        if lane.cycle.criteria.is_empty() {
            return Ok(());
        }
        let (began, head) =
            (repo.tree_of(lane.cycle.head.as_ref())?, self.project.work_tree.head_tree()?);
        let files = &repo.changed_files(&began, &head)? & &repo.changed_files(&lane.base, &head)?;
        if !files.is_empty() {
            let reason = format!(
                "the cycle was dropped, but the branch still has its commits, which may not pass: {}",
                some_of(&files, 5)
            );
            self.run.raise(Concern::new(ConcernKind::AgentCommit, reason).in_files(files));
        }
        Ok(())
    }
}
