//! Brings what the user has done beside the lanes into the tip: their commits at once, and their edits at a resume.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::{Landing, Unlanded};
use crate::engine::{Engine, Event};
use crate::model::{CommitId, RepoPath, TreeId};
use crate::repo::{Omitted, Snapshot};

impl Engine<'_> {
    /// Builds on the user's commits, if their branch has moved. Commits that were waiting are queued again.
    pub(super) fn follow_user(&mut self) -> Result<()> {
        self.follow_rename()?;
        if self.users_new_head()?.is_some() {
            // It may be our own landing that moved the branch, or their merge of what was waiting.
            self.land()?;
        }
        let Some(head) = self.users_new_head()? else { return Ok(()) };
        let Some(Landing { landed, files: before, .. }) = self.run.trunk.landing.clone() else {
            return Ok(());
        };
        let repo = self.project.repo();
        let (was, now) = (repo.tree_of(Some(&landed))?, repo.tree_of(Some(&head))?);
        // Where their commit meets their earlier uncommitted edits, the commit is the later word.
        let carried = repo.carry(&was, &now, &before, &|_| true)?;
        let files = repo.with_files_of(&carried.tree, &now, &carried.conflicts)?;
        let changed = repo.changed_files(&before, &files)?;

        let taken = self.taken_by_user(&head, &files)?;
        self.run.take_back_waiting(taken, &head);
        self.take_users_files(&files, &changed)?;
        self.load_baseline()?;
        self.follow_evidence(Some(&head), &changed)?;
        self.run.trunk.head = Some(head.clone());
        self.run.note_landed();
        self.run.ownership.keep_only(&repo.changed_files(&now, &files)?);
        self.keep_uncommitted(&repo.changed_files(&was, &now)?, &now)?;
        self.emit(Event::Followed { commit: head });
        self.save()
    }

    /// Returns how many of the waiting commits the user has put on their branch themselves, by a merge or a squash.
    fn taken_by_user(&self, head: &CommitId, files: &TreeId) -> Result<usize> {
        let Some(landing) = &self.run.trunk.landing else { return Ok(0) };
        let repo = self.project.repo();
        for (place, Unlanded { commit, work }) in landing.waiting.iter().enumerate().rev() {
            let is_merged = commit.as_ref().map_or(Ok(false), |it| repo.is_ancestor(it, head))?;
            let with_work = repo.merge_work(&landing.files, &work.snapshot, files)?;
            if is_merged || (with_work.tree == *files && with_work.conflicts.is_empty()) {
                return Ok(place + 1);
            }
        }
        Ok(0)
    }

    /// Takes the user's branch for the run's, if the run's is gone and theirs has all that it had.
    pub(super) fn follow_rename(&mut self) -> Result<()> {
        let (trunk, work_tree) = (&mut self.run.trunk, &self.project.work_tree);
        let (Some(landing), Some(branch)) = (&trunk.landing, &trunk.branch) else { return Ok(()) };
        if !work_tree.has_branch(branch) && work_tree.contains(&landing.landed)? {
            let is_theirs =
                |name: &String| trunk.waiting_on.as_ref().is_none_or(|it| it.branch != *name);
            trunk.branch = work_tree.branch()?.filter(is_theirs).or(trunk.branch.take());
        }
        Ok(())
    }

    /// Returns where the user's branch is, if it has moved and they are not in the middle of moving it.
    fn users_new_head(&self) -> Result<Option<CommitId>> {
        let (trunk, work_tree) = (&self.run.trunk, &self.project.work_tree);
        let (Some(landing), Some(branch)) = (&trunk.landing, &trunk.branch) else {
            return Ok(None);
        };
        let head = work_tree.branch_tip(branch)?;
        Ok(head.filter(|head| *head != landing.landed && !work_tree.is_mid_operation(branch)))
    }

    /// Takes in all that the user has done while the run was stopped, bar edits to files whose commits wait.
    pub(in crate::engine) fn catch_up_with_user(&mut self) -> Result<()> {
        self.finish_move()?;
        self.land()?;
        self.follow_user()?;
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let Some(landing) = &self.run.trunk.landing else { return Ok(()) };
        if work_tree.branch()? != self.run.trunk.branch {
            return Ok(());
        }
        let omitted = Omitted { was_ignored: self.was_ignored.clone(), ..Omitted::default() };
        let snapshot = work_tree.snapshot(&omitted)?;
        let waiting = repo.changed_files(&landing.files, &self.run.lane.base)?;
        let edited = &repo.changed_files(&landing.files, &snapshot.tree)? - &waiting;
        let edited = &edited - &self.run.ownership.overlooked();
        if edited.is_empty() {
            return Ok(());
        }
        self.keep_users_edits(&edited, &snapshot.tree)?;
        self.take_users_files(&snapshot.tree, &edited)?;
        let uncommitted =
            repo.changed_files(&repo.tree_of(self.run.trunk.head.as_ref())?, &self.run.lane.base)?;
        self.run.ownership.user_dirty.extend(edited.iter().cloned());
        self.run.ownership.keep_only(&uncommitted);
        let files = &edited & &uncommitted;
        if !files.is_empty() {
            self.emit(Event::UsersEdits { files });
        }
        Ok(())
    }

    /// Stops counting as the user's those edits that they have stashed or discarded while the lanes worked.
    pub(super) fn forget_edits_that_are_gone(&mut self) -> Result<()> {
        let (work_tree, ownership) = (&self.project.work_tree, &mut self.run.ownership);
        if !ownership.user_dirty.is_empty() && work_tree.branch()? == self.run.trunk.branch {
            let Snapshot { tree, staged, .. } = work_tree.snapshot(&Omitted::default())?;
            let edited = self.project.repo().changed_files(&work_tree.head_tree()?, &tree)?;
            ownership.keep_only(&edited.into_iter().chain(staged.into_keys()).collect());
        }
        Ok(())
    }

    /// Makes `files` on the tip as `theirs` has them. That change is also merged onto every tree that the run
    /// remembers, so that no later comparison takes it for the agent's.
    fn take_users_files(&mut self, theirs: &TreeId, files: &BTreeSet<RepoPath>) -> Result<()> {
        let (repo, before) = (self.project.repo(), self.run.lane.base.clone());
        for tree in self.run.earlier_trees() {
            *tree = repo.carry(&before, theirs, tree, &|file| files.contains(file))?.tree;
        }
        self.run.lane.snapshot = self.run.lane.base.clone();
        if let Some(landing) = &mut self.run.trunk.landing {
            landing.is_tip_unmeasured |= !files.is_empty();
            landing.files = repo.with_files_of(&landing.files, theirs, files)?;
        }
        Ok(())
    }
}
