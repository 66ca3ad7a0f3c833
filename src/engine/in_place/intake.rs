//! Takes in what has been written since the last snapshot, each write as its owner's.

use std::collections::BTreeSet;

use anyhow::Result;

use super::writes::Writes;
use crate::cycle::{AtWork, FileUse, Owner, Phase, Timeline, Write};
use crate::engine::outside_trees::work_outside;
use crate::engine::{Engine, Event};
use crate::model::{Edit, RepoPath, TreeId};

/// At most this many of a turn's edits are logged. The rest show in its commit.
const MOST_EDITS_TOLD: usize = 200;

/// This says what taking in the latest writes has changed for the run.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::engine) struct TakenIn {
    /// This is set if the run's work has changed at all.
    pub has_work: bool,
    /// This is set if it has changed by more than lock files and new snapshots of tests.
    pub is_rewritten: bool,
    pub has_users_edits: bool,
}

impl Engine<'_> {
    pub(in crate::engine) fn take_in(&mut self, timeline: &Timeline) -> Result<TakenIn> {
        self.finish_move()?;
        // Hooks that a kill cut short were shown the cycle's files.
        let in_commit = self.run.lane.unfinished.clone();
        let writes = self.find_writes(timeline, &in_commit)?;
        let took_trial =
            writes.owned.iter().any(|(it, _)| it.repeat.is_some() || it.is_recreated.is_some());
        let first = self.take_writes(writes, timeline)?;
        if !took_trial {
            return Ok(first);
        }
        // A trial takes as long as a gate, and the user may have saved a file meanwhile.
        let meanwhile = Timeline::of(AtWork::Gates);
        let writes = self.find_writes(&meanwhile, &in_commit)?;
        let has_users_edits =
            self.take_writes(writes, &meanwhile)?.has_users_edits || first.has_users_edits;
        Ok(TakenIn { has_users_edits, ..first })
    }

    pub(in crate::engine) fn take_writes(
        &mut self,
        mut writes: Writes,
        timeline: &Timeline,
    ) -> Result<TakenIn> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let items = self.run.review.len();
        self.put_back(&mut writes)?;
        let (users, work) =
            (writes.files_of(&[Owner::User]), writes.files_of(&[Owner::Run, Owner::Both]));
        // The user's uncommitted text is theirs under any name.
        let shared = &work & &self.run.ownership.user_dirty;
        let moved = repo.new_names(&self.run.lane.snapshot, &writes.snapshot.tree, &shared)?;
        if self.worker.is_none() {
            self.rescue_lost_work(&writes, timeline, &moved)?;
        }

        let now = self.without_gate_output(&writes)?;
        if !users.is_empty() {
            self.carry_users_edits(&users, &now)?;
        }
        for (write, owner) in &writes.owned {
            self.run
                .ownership
                .assign(&write.path, *owner, || work_tree.fingerprint(&write.path, None));
        }
        self.run.ownership.entangle(&moved.into_iter().flat_map(<[_; 2]>::from).collect());
        self.follow_head(&writes, timeline)?;
        self.run.lane.snapshot = now;
        self.note_unfinished()?;
        self.note_what_is_outside(&writes, timeline)?;

        self.tell_of_review_from(items);
        self.withdraw_mended_losses()?;
        self.tell_of_edits(&writes, timeline);
        self.note_marks_taken_in();
        let is_rewrite = |(write, owner): &(Write, Owner)| {
            let is_harmless = matches!(
                (write.file_use, write.edit),
                (FileUse::LockFile, _) | (FileUse::TestSnapshot, Some(Edit::Added))
            );
            *owner == Owner::Run && write.edit.is_some() && !is_harmless
        };
        let is_rewritten = writes.owned.iter().any(is_rewrite);
        (self.last_seen, self.unseen) = (Some(writes.snapshot), None);
        self.gatherer.ran_live.clear();
        Ok(TakenIn { has_work: !work.is_empty(), is_rewritten, has_users_edits: !users.is_empty() })
    }

    /// Brings back the user's edits that a git hook put aside and left there.
    pub(in crate::engine) fn put_back(&self, writes: &mut Writes) -> Result<()> {
        let (files, found) = (writes.files_of(&[Owner::Nobody]), &writes.snapshot.tree);
        let restored = self.project.repo().with_files_of(found, &self.run.lane.snapshot, &files)?;
        self.project.work_tree.restore(found, &restored)?;
        writes.snapshot.tree = restored;
        writes.owned.retain(|(_, owner)| *owner != Owner::Nobody);
        Ok(())
    }

    /// Returns the new snapshot's tree, with the gates' files as commits are to keep them.
    fn without_gate_output(&self, writes: &Writes) -> Result<TreeId> {
        let (repo, lane) = (self.project.repo(), &self.run.lane);
        let of = |wanted| {
            writes
                .owned
                .iter()
                .filter(|(_, owner)| *owner == wanted)
                .map(|(it, _)| it.path.clone())
                .collect()
        };
        let tree = repo.with_files_of(&writes.snapshot.tree, &lane.snapshot, &of(Owner::Gate))?;
        repo.with_files_of(&tree, &lane.base, &of(Owner::GateAllAlong))
    }

    /// Follows HEAD, whether the user, the agent or our own commit has moved it.
    fn follow_head(&mut self, writes: &Writes, timeline: &Timeline) -> Result<()> {
        let (work_tree, users) = (&self.project.work_tree, writes.files_of(&[Owner::User]));
        let (head, is_committing) = (work_tree.head()?, self.run.lane.phase == Phase::Commit);
        let is_users_move = head != self.run.trunk.head
            && match timeline.at(work_tree.head_moved(), None) {
                AtWork::Nobody | AtWork::Gates => true,
                AtWork::Agent | AtWork::Hooks => false,
            };
        let has_agents_commit = head != self.run.trunk.head && !is_users_move && !is_committing;
        if has_agents_commit {
            self.audit_commits()?;
        }
        if is_users_move || !users.is_empty() {
            self.follow_history(&users, &writes.snapshot)?;
        }
        // In COMMIT, HEAD moves by our own hand, which a later audit must not blame on the agent.
        if is_committing && !writes.files_of(&[Owner::Run]).is_empty() {
            self.run.trunk.head = head;
        }
        Ok(())
    }

    /// Records what the snapshot does not hold: files that it left out, and the user's other work.
    fn note_what_is_outside(&mut self, writes: &Writes, timeline: &Timeline) -> Result<()> {
        let (snapshot, users) = (&writes.snapshot, writes.files_of(&[Owner::User]));
        self.run.lane.left_out.clone_from(&snapshot.left_out);
        if self.worker.is_some() {
            self.run.lane.outside = work_outside(&self.run.lane, &self.project.work_tree, snapshot);
        }
        self.run.ownership.unseen_until = None;
        if let Some(earlier) =
            self.last_seen.as_ref().filter(|_| *timeline == Timeline::of(AtWork::Gates))
        {
            self.run.ownership.leftovers.extend(&snapshot.ignored - &earlier.ignored);
        }
        if timeline.includes(AtWork::Nobody) || !users.is_empty() {
            let uncommitted = self.uncommitted_in(&self.run.lane.snapshot, snapshot)?;
            self.run.ownership.keep_only(&uncommitted);
        }
        self.renew_safekeeping(snapshot, timeline)?;
        let files = &users & &self.run.ownership.user_dirty;
        if !files.is_empty() {
            self.emit(Event::UsersEdits { files });
        }
        Ok(())
    }

    /// Tells of the agent's edits, bar those that a conversation's hooks have logged already.
    fn tell_of_edits(&mut self, writes: &Writes, timeline: &Timeline) {
        let work =
            writes.owned.iter().filter(|(_, owner)| matches!(owner, Owner::Run | Owner::Both));
        let edits = work.filter_map(|(write, _)| Some((write.path.clone(), write.edit?)));
        let is_news = |(file, edit): &(_, _)| *edit == Edit::Deleted || !timeline.has_written(file);
        for (file, edit) in edits.filter(is_news).take(MOST_EDITS_TOLD) {
            self.emit(Event::Edited { edit, file });
        }
    }

    /// Takes `files` into the snapshot as they are on disk, now that they have proved to be work.
    pub(in crate::engine) fn take_in_adopted(&mut self, files: &BTreeSet<RepoPath>) -> Result<()> {
        let on_disk = self.project.work_tree.snapshot(&Default::default())?.tree;
        let lane = &mut self.run.lane;
        lane.snapshot = self.project.repo().with_files_of(&lane.snapshot, &on_disk, files)?;
        self.facts.reset_to(lane.snapshot.clone());
        self.note_unfinished()
    }
}
