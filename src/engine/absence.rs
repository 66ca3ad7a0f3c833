//! Takes in what happened while nobody was driving: after a stop, or after a kill.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::{Engine, Event};
use crate::agents::Conversation;
use crate::cycle::{Phase, Status, Step, Turn};
use crate::model::{CommitId, FileRole, RepoPath, TreeId, Unit};
use crate::prompt::{CRITERION_TRAILER, criterion_tag};

/// Whose the changes since the last snapshot are.
#[derive(Clone, Copy)]
pub(super) enum Since {
    /// The run was stopped: all are the user's.
    Stop,
    /// The run's work ended then, with no snapshot: those written later are the user's.
    Time(SystemTime),
    /// A turn is, or was, under way: all are the agent's.
    Turn,
}

impl Since {
    fn is_the_users(self, written: Option<SystemTime>) -> bool {
        match self {
            Self::Stop => true,
            Self::Time(time) => written > Some(time),
            Self::Turn => false,
        }
    }
}

impl Engine<'_> {
    /// Counts the time since the last save, in which an agent was at work without us.
    pub(super) fn count_time_away(&mut self, until: DateTime<Utc>) {
        self.run.spent.seconds += (until - self.run.updated_at).as_seconds_f64().max(0.0);
    }

    /// To be asked before the run is given another agent.
    pub(super) fn time_away(&mut self) -> Since {
        let run = &self.run;
        if run.status != Status::InProgress {
            return run.ownership.unseen_until.map_or(Since::Stop, |at| Since::Time(at.into()));
        }
        match self.death {
            _ if !run.agent.is_child() => self.idle_since().map_or(Since::Turn, Since::Time),
            Some(time) => {
                self.count_time_away(time.into());
                Since::Time(time)
            }
            // The machine went down, and nothing tells when.
            None if run.lane.turn == Turn::Open => Since::Turn,
            None => Since::Stop,
        }
    }

    /// When a conversation's agent last had a tool running, if that can be told and none is now.
    fn idle_since(&self) -> Option<SystemTime> {
        let store = &self.project.store;
        let works_alone = store.tasks().is_ok_and(|tasks| tasks.is_empty());
        if self.run.agent.session_id().is_none() || self.run.lane.turn != Turn::Open || !works_alone
        {
            return None;
        }
        let conversation = Conversation::read(&store.transcript().ok()??)?;
        conversation.idle_since(self.run.updated_at).map(Into::into)
    }

    /// Takes as the user's what was written after a conversation's agent had left off, as at Esc.
    pub fn take_in_idle_edits(&mut self) -> Result<()> {
        let Some(time) = self.idle_since() else { return Ok(()) };
        self.ensure_same_branch()?;
        self.catch_up(Since::Time(time))?;
        self.save()
    }

    /// Leaves out the new files that gates and hooks wrote in a judgement that a kill cut short.
    pub(super) fn sweep_after_kill(&mut self) -> Result<()> {
        let is_unseen =
            self.run.status == Status::InProgress || self.run.ownership.unseen_until.is_some();
        let was_judging = is_unseen && self.run.lane.turn != Turn::Open;
        let Some(time) = self.death.filter(|_| was_judging) else { return Ok(()) };
        let (repo, rules, run) = (self.project.repo(), self.test_side_rules()?, &mut self.run);
        for (file, edit) in repo.changed_paths(
            &run.lane.snapshot,
            &self.project.work_tree.snapshot(&run.ownership.gate_output)?.tree,
        )? {
            if rules.is_litter(&file, edit)
                && self.project.work_tree.last_changed(&file) <= Some(time)
            {
                run.ownership.gate_output.insert(file);
            }
        }
        Ok(())
    }

    /// The user's edits are carried onto every tree that the run remembers, so that no comparison
    /// takes them for the agent's.
    pub(super) fn catch_up(&mut self, since: Since) -> Result<()> {
        self.sweep_after_kill()?;
        let repo = self.project.repo();
        let snapshot = self.project.work_tree.snapshot(&self.run.ownership.gate_output)?;
        let now = snapshot.tree;
        (self.run.lane.left_out, self.run.ownership.unseen_until) = (snapshot.left_out, None);
        let mut theirs = repo.changed_files(&self.run.lane.snapshot, &now)?;
        theirs.retain(|file| since.is_the_users(self.project.work_tree.last_changed(file)));
        // What the agent's tools wrote is the run's; if the user then edited it, it is both's.
        for (file, written) in self.project.store.logged_edits()? {
            if theirs.remove(&file) && self.project.work_tree.last_changed(&file) > Some(written) {
                self.run.ownership.user_dirty.insert(file.clone());
                self.run.ownership.entangled.insert(file);
            }
        }
        // What the user has brought back after `--undo` is the run's again.
        if let Some(undone) = self.run.ownership.undone.as_ref().filter(|tree| repo.has_tree(tree))
        {
            theirs = &theirs & &repo.changed_files(undone, &now)?;
        }
        if !theirs.is_empty() {
            self.carry_users_edits(&theirs, &now)?;
        }
        if !theirs.is_empty() || since.is_the_users(self.project.work_tree.head_moved()) {
            self.follow_history(&theirs)?;
        }
        if self.run.trunk.head.is_none() {
            self.run.ownership.user_dirty.clear();
        } else if !(self.run.ownership.user_dirty.is_empty()
            && self.run.ownership.entangled.is_empty())
        {
            let uncommitted = self.uncommitted_in(&now)?;
            self.run.ownership.user_dirty.retain(|file| uncommitted.contains(file));
            self.run.ownership.entangled.retain(|file| uncommitted.contains(file));
        }
        let files = &theirs & &self.run.ownership.user_dirty;
        if !files.is_empty() {
            self.emit(Event::UsersEdits { files });
        }
        self.take_agents_work(now).map(drop)
    }

    fn carry_users_edits(&mut self, theirs: &BTreeSet<RepoPath>, now: &TreeId) -> Result<()> {
        let (repo, rules, seen) =
            (self.project.repo(), self.test_side_rules()?, self.run.lane.snapshot.clone());
        let carry = |onto: &TreeId| repo.carry(&seen, now, onto, &|file| theirs.contains(file));
        let entangled = carry(&self.run.lane.base)?.conflicts;
        let without = self.run.lane.cycle.route.red().map(|red| red.code_tree.clone());
        for tree in self.run.earlier_trees() {
            *tree = carry(tree)?.tree;
        }
        // RED failed on the code as it was, even if the user has since written the rest.
        if let Some((red, without)) = self.run.lane.cycle.route.red_mut().zip(without) {
            let tests = theirs - &rules.changes(repo, &seen, now)?.of(FileRole::Code);
            red.code_tree = repo.carry(&seen, now, &without, &|file| tests.contains(file))?.tree;
        }
        self.run.lane.snapshot = carry(&seen)?.tree;
        self.run.ownership.entangled.extend(entangled);
        self.run.ownership.user_dirty.extend(theirs.iter().cloned());
        self.note_unfinished()?;
        match self.run.lane.phase {
            // The user has thrown the cycle's edits away.
            _ if self.run.lane.unfinished.is_empty() && self.run.lane.snapshot == *now => {
                self.run.drop_cycle()
            }
            Phase::Commit => self.run.apply(Step::Validate),
            _ => {}
        }
        Ok(())
    }

    /// Follows the user's commits, amends and rebases. Evidence that they removed is reopened.
    fn follow_history(&mut self, theirs: &BTreeSet<RepoPath>) -> Result<()> {
        let head = self.project.work_tree.head()?;
        let mut removed = BTreeSet::new();
        for index in 0..self.run.acceptance_criteria.len() {
            let criterion = &self.run.acceptance_criteria[index];
            let Some(evidence) = &criterion.evidence else { continue };
            let Some(commit) = &evidence.commit else { continue };
            let is_touched = if evidence.files.is_empty() {
                !theirs.is_empty()
            } else {
                !evidence.files.is_disjoint(theirs)
            };
            let moved_to =
                if head == self.run.trunk.head || self.project.work_tree.contains(commit)? {
                    Some(commit.clone())
                } else if let Some(rebased) = self.commit_of(criterion.id)? {
                    Some(rebased)
                } else {
                    self.project.work_tree.amended(commit)?
                };
            let is_gone = |commit| self.is_reverted(commit, &evidence.files);
            if is_touched && moved_to.as_ref().map_or(Ok(true), is_gone)? {
                removed.insert(criterion.id);
            }
            let evidence = self.run.acceptance_criteria[index].evidence.iter_mut();
            evidence.for_each(|evidence| evidence.commit = moved_to.clone());
        }
        if !removed.is_empty() {
            self.run.reopen(&removed);
            self.emit(Event::Reopened { criteria: removed });
        }
        if head == self.run.trunk.head {
            return Ok(());
        }
        if self.run.lane.phase != Phase::Commit {
            (self.run.trunk.head, self.run.lane.cycle.head) = (head.clone(), head);
        }
        // A reset leaves earlier commits' files uncommitted, and that is the user's doing.
        let undone = self.uncommitted_in(&self.run.lane.base)?;
        let run = &mut self.run;
        run.ownership
            .user_dirty
            .extend(undone.into_iter().filter(|file| !run.lane.unfinished.contains(file)));
        Ok(())
    }

    /// A criterion's commit, wherever a rebase has put it.
    pub(super) fn commit_of(&self, criterion: u32) -> Result<Option<CommitId>> {
        self.project
            .work_tree
            .find_by_trailer(CRITERION_TRAILER, &criterion_tag(&self.run, criterion))
    }

    /// Whether reverting `commit` would change nothing. The next baseline misses tests that have gone
    /// from a suite that is one test, so there it is enough that this holds for their files.
    fn is_reverted(&self, commit: &CommitId, tests: &BTreeSet<RepoPath>) -> Result<bool> {
        let (repo, base) = (self.project.repo(), &self.run.lane.base);
        let is_one_test =
            self.facts.baseline.tests().iter().all(|entry| entry.unit == Unit::Command);
        let counts = |file: &RepoPath| !is_one_test || tests.is_empty() || tests.contains(file);
        let (after, before) =
            (repo.tree_of(Some(commit))?, repo.tree_of(repo.parent(commit)?.as_ref())?);
        let reverted = repo.carry(&after, &before, base, &counts)?;
        let has_any = repo.changed_files(&before, &after)?.iter().any(counts);
        Ok(has_any && reverted.conflicts.is_empty() && reverted.tree == *base)
    }
}
