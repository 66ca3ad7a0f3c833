//! From a tree that passed VALIDATE to a commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Engine, Event};
use crate::cycle::{Ownership, Span, Step, Verified};
use crate::model::{
    Baseline, CommitId, Concern, ConcernKind, Edit, Fault, Finding, Rejection, RepoPath,
};
use crate::process;
use crate::prompt;
use crate::repo::{CommitInput, Committed, HookOptions};
use crate::test_side::TestSideRules;
use crate::text::{clip_middle, some_of};

/// Enough to tell a repository's habit.
const SUBJECTS_READ: usize = 20;
/// A formatter settles after one pass; whatever still rewrites files after more never will.
const MOST_REWRITES: u32 = 2;

/// What the gates did to the work tree.
#[derive(PartialEq, Eq)]
pub(super) enum Swept {
    /// At most they added lock files and snapshots, which belong in the commit.
    Harmless,
    Rewritten,
}

impl Engine<'_> {
    /// Takes in what the gates wrote. New files that do not belong in a commit are left out for good.
    pub(super) fn sweep(&mut self, rules: &TestSideRules) -> Result<Swept> {
        let (repo, before) = (self.project.repo(), self.run.lane.snapshot.clone());
        if !self.gatherer.has_run_live {
            return Ok(Swept::Harmless);
        }
        let after = self.project.work_tree.snapshot(&self.run.ownership.gate_output)?.tree;
        self.gatherer.has_run_live = false;
        if after == before {
            return Ok(Swept::Harmless);
        }
        let is_litter = |(path, edit): &(_, _)| rules.is_litter(path, *edit);
        let (litter, written): (BTreeMap<_, _>, _) =
            repo.changed_paths(&before, &after)?.into_iter().partition(is_litter);
        self.run.ownership.gate_output.extend(litter.into_keys());
        let tree = repo.carry(&before, &after, &before, &|path| written.contains_key(path))?.tree;
        let tests = rules.changes(repo, &before, &tree)?.test_side();
        let is_rewritten = written.iter().any(|(path, edit)| {
            *edit != Edit::Added && (tests.contains(path) || !rules.belongs_in_commit(path))
        });
        self.run.lane.snapshot = tree;
        self.note_unfinished()?;
        Ok(if is_rewritten { Swept::Rewritten } else { Swept::Harmless })
    }

    /// The gates must have passed on the tree as it will be committed.
    pub(super) fn settle(
        &mut self,
        mut verified: Verified,
        mut baseline: Baseline,
        rules: &TestSideRules,
    ) -> Result<Step> {
        if self.run.lane.cycle.turns > 0 {
            if self.sweep(rules)? == Swept::Rewritten && self.rewrites == 0 {
                return Ok(self.validate_again());
            }
            verified.move_to(&self.run.lane.snapshot);
            baseline.tree = verified.tree.clone();
        }
        verified.baseline = Some(self.project.store.results()?.save_baseline(&baseline)?);
        Ok(Step::Valid(verified, baseline))
    }

    pub(super) fn commit(&mut self, mut verified: Verified) -> Result<Step> {
        let files = self.project.repo().changed_files(&self.run.lane.base, &verified.tree)?;
        if !files.is_empty() {
            match self.write_commit(&verified, &files)? {
                Committed::Done { held, litter, .. } => {
                    process::crash_point("after-commit");
                    verified.concerns.extend(self.left_uncommitted(&verified, &held & &files)?);
                    self.note_commit(&files - &held)?;
                    self.run.ownership.gate_output.extend(litter);
                    self.run.ownership.entangled.extend(held);
                }
                Committed::HookRewrote if self.rewrites < MOST_REWRITES => {
                    self.observe()?;
                    return Ok(self.validate_again());
                }
                Committed::HookRewrote => {
                    return Ok(refused("It rewrites files every time that it runs."));
                }
                Committed::HookRefused(output) => return Ok(refused(&clip_middle(&output, 4_000))),
            }
        }
        let commit = self.commit_holding(&verified)?;
        self.run.files_changed.extend(files);
        self.advance_baseline(&verified);
        Ok(Step::Committed(verified, commit))
    }

    fn write_commit(
        &mut self,
        verified: &Verified,
        files: &BTreeSet<RepoPath>,
    ) -> Result<Committed> {
        self.save()?;
        process::crash_point("before-commit");
        let run = &self.run;
        let history = self.project.work_tree.recent_subjects(SUBJECTS_READ)?;
        let message = prompt::commit_message(run, verified, files, &history);
        let Ownership { user_dirty: users, entangled: held, gate_output: litter, .. } =
            &run.ownership;
        let base = &run.lane.base;
        let work = CommitInput { base, now: &verified.tree, users, held, litter };
        let log = self.gatherer.runner.fresh_log(&format!("{:03}-commit", run.iteration()))?;
        let hooks =
            HookOptions { log: &log, timeout: run.limits.gate_timeout, secrets: &self.secrets };
        self.project.work_tree.commit(&work, &self.secrets.mask(&message), &hooks)
    }

    fn left_uncommitted(
        &self,
        verified: &Verified,
        files: BTreeSet<RepoPath>,
    ) -> Result<Option<Concern>> {
        if files.is_empty() {
            return Ok(None);
        }
        let span = Span { from: self.run.lane.base.clone(), to: verified.tree.clone() };
        let diff = self.gatherer.diff(&span, &files)?;
        let reason =
            format!("left uncommitted, since your own edits are there too: {}", some_of(&files, 5));
        Ok(Some(Concern { diff, ..Concern::new(ConcernKind::Uncommitted, reason).in_files(files) }))
    }

    fn note_commit(&mut self, files: BTreeSet<RepoPath>) -> Result<()> {
        let head = self.project.work_tree.head()?;
        if let Some(commit) = head.clone().filter(|_| head != self.run.trunk.head) {
            let subject = self.project.work_tree.recent_subjects(1)?.concat();
            self.emit(Event::Committed { commit, subject, files });
        }
        self.run.trunk.head = head;
        Ok(())
    }

    /// HEAD, if the cycle has moved it, by our hand or the agent's. Otherwise we may have committed
    /// just before a kill, and the user built on that.
    fn commit_holding(&self, verified: &Verified) -> Result<Option<CommitId>> {
        let run = &self.run;
        match verified.evidence.first() {
            _ if run.trunk.head != self.run.lane.cycle.head => Ok(run.trunk.head.clone()),
            Some((criterion, _)) if run.lane.base != verified.tree => self.commit_of(*criterion),
            _ => Ok(None),
        }
    }

    /// The next cycle is judged against this tree and its results.
    fn advance_baseline(&mut self, verified: &Verified) {
        let baseline = verified
            .baseline
            .as_ref()
            .and_then(|name| self.gatherer.results.as_ref()?.baseline(name));
        self.set_baseline(baseline.unwrap_or_default());
        if self.facts.now != verified.tree {
            self.facts.reset_to(verified.tree.clone());
        }
        self.rewrites = 0;
    }

    fn validate_again(&mut self) -> Step {
        self.rewrites += 1;
        self.facts.reset_to(self.run.lane.snapshot.clone());
        Step::Validate
    }
}

fn refused(output: &str) -> Step {
    Step::Reject(Rejection::new(Fault::Hook, vec![Finding::command("git hook", output)]))
}
