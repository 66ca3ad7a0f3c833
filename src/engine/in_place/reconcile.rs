//! Takes in what the user has done beside the run: their edits, commits, amends and rebases.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::{Phase, Status, Step};
use crate::engine::{Engine, Event};
use crate::model::{CommitId, FileRole, RepoPath, TreeId, Unit};
use crate::prompt::{CRITERION_TRAILER, criterion_tag};
use crate::repo::Snapshot;

impl Engine<'_> {
    /// Merges the user's edits to `files`, which `now` has, onto every tree that the run remembers.
    /// No later comparison can then take them for the agent's.
    pub(super) fn carry_users_edits(
        &mut self,
        files: &BTreeSet<RepoPath>,
        now: &TreeId,
    ) -> Result<()> {
        self.keep_users_edits(files, now)?;
        let (repo, rules, seen) =
            (self.project.repo(), self.test_side_rules()?, self.run.lane.snapshot.clone());
        let carry = |onto: &TreeId| repo.carry(&seen, now, onto, &|file| files.contains(file));
        let entangled = carry(&self.run.lane.base)?.conflicts;
        let code_tree = self.run.lane.cycle.route.red().map(|red| red.code_tree.clone());
        for tree in self.run.earlier_trees() {
            *tree = carry(tree)?.tree;
        }
        // RED failed on the code as it was, even if the user has since written the rest.
        if let Some((red, code_tree)) = self.run.lane.cycle.route.red_mut().zip(code_tree) {
            let tests = files - &rules.changes(repo, &seen, now)?.of(FileRole::Code);
            red.code_tree = repo.carry(&seen, now, &code_tree, &|file| tests.contains(file))?.tree;
        }
        self.run.lane.snapshot = carry(&seen)?.tree;
        self.run.ownership.entangle(&entangled);
        self.run.ownership.user_dirty.extend(files.iter().cloned());

        let was_under_way =
            !self.run.lane.unfinished.is_empty() || self.run.status != Status::InProgress;
        self.note_unfinished()?;
        let lane = &self.run.lane;
        match lane.phase {
            // The user has thrown the cycle's edits away.
            _ if was_under_way && lane.unfinished.is_empty() && lane.snapshot == *now => {
                self.run.drop_cycle()
            }
            Phase::Commit => self.run.apply(Step::Validate),
            _ => {}
        }
        Ok(())
    }

    /// Finds each criterion's commit after the user's amends and rebases. Evidence that they removed is reopened.
    pub(in crate::engine) fn follow_evidence(
        &mut self,
        head: Option<&CommitId>,
        theirs: &BTreeSet<RepoPath>,
    ) -> Result<()> {
        let repo = self.project.repo();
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
            let moved_to = if head == self.run.trunk.head.as_ref()
                || head.map_or(Ok(false), |head| repo.is_ancestor(commit, head))?
            {
                Some(commit.clone())
            } else if let Some(rebased) = self.commit_of(criterion.id, head)? {
                Some(rebased)
            } else {
                repo.rewritten(commit, head)?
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
        Ok(())
    }

    /// Follows the user's commits, amends and rebases.
    pub(super) fn follow_history(
        &mut self,
        theirs: &BTreeSet<RepoPath>,
        snapshot: &Snapshot,
    ) -> Result<()> {
        let head = self.project.work_tree.head()?;
        self.follow_evidence(head.as_ref(), theirs)?;
        if head == self.run.trunk.head {
            return Ok(());
        }
        if self.run.lane.phase != Phase::Commit {
            (self.run.trunk.head, self.run.lane.cycle.head) = (head.clone(), head);
        }
        // A reset leaves earlier commits' files uncommitted, and that is the user's doing.
        let undone = self.uncommitted_in(&self.run.lane.base, snapshot)?;
        let undone = &(&undone - &self.run.lane.unfinished) - &self.run.ownership.user_dirty;
        self.keep_uncommitted(&undone, &self.project.work_tree.head_tree()?)?;
        self.run.ownership.user_dirty.extend(undone);
        Ok(())
    }

    /// Returns a criterion's commit, wherever a rebase has put it.
    pub(in crate::engine) fn commit_of(
        &self,
        criterion: u32,
        head: Option<&CommitId>,
    ) -> Result<Option<CommitId>> {
        self.project.repo().find_by_trailer(
            head,
            CRITERION_TRAILER,
            &criterion_tag(&self.run, criterion),
        )
    }

    /// Tells whether reverting `commit` would change nothing. Where the suite is one test, the next baseline cannot see
    /// that tests have gone, so it is enough that this holds for their files.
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
