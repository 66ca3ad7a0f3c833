//! From a tree that passed VALIDATE to a commit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Engine, Event};
use crate::cycle::{
    Concern, ConcernKind, Edit, Fault, Finding, Ledger, Rejection, Span, Step, Verified,
};
use crate::process;
use crate::prompt;
use crate::repo::{Committed, HookSite, Sides, Work};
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
    pub(super) fn sweep(&mut self, sides: &Sides) -> Result<Swept> {
        let (repo, before) = (&self.project.repo, self.run.work.seen.clone());
        if !self.lab.has_run_live {
            return Ok(Swept::Harmless);
        }
        let after = repo.snapshot(&self.run.work.litter)?.tree;
        self.lab.has_run_live = false;
        if after == before {
            return Ok(Swept::Harmless);
        }
        let is_litter =
            |(path, edit): &(_, _)| *edit == Edit::Added && !sides.belongs_in_commit(path);
        let (litter, written): (BTreeMap<_, _>, _) =
            repo.changed_paths(&before, &after)?.into_iter().partition(is_litter);
        self.run.work.litter.extend(litter.into_keys());
        let tree = repo.carry(&before, &after, &before, &|path| written.contains_key(path))?.tree;
        let tests = repo.changes(sides, &before, &tree)?.test_side();
        let is_rewritten = written.iter().any(|(path, edit)| {
            *edit != Edit::Added && (tests.contains(path) || !sides.belongs_in_commit(path))
        });
        self.run.work.seen = tree;
        self.note_unfinished()?;
        Ok(if is_rewritten { Swept::Rewritten } else { Swept::Harmless })
    }

    /// The gates must have passed on the tree as it will be committed.
    pub(super) fn settle(
        &mut self,
        mut verified: Verified,
        mut ledger: Ledger,
        sides: &Sides,
    ) -> Result<Step> {
        if self.run.cycle.turns > 0 {
            if self.sweep(sides)? == Swept::Rewritten && self.rewrites == 0 {
                return Ok(self.validate_again());
            }
            verified.move_to(&self.run.work.seen);
            ledger.tree = verified.tree.clone();
        }
        verified.ledger = Some(self.project.store.results()?.save_ledger(&ledger)?);
        Ok(Step::Valid(verified, ledger))
    }

    pub(super) fn commit(&mut self, mut verified: Verified) -> Result<Step> {
        let repo = &self.project.repo;
        let span = Span { from: self.run.work.base.clone(), to: verified.tree.clone() };
        let mut files: BTreeSet<_> =
            repo.changed_paths(&span.from, &span.to)?.into_keys().collect();
        if !files.is_empty() {
            self.save()?;
            process::crash_point("before-commit");
            let history = repo.recent_subjects(SUBJECTS_READ)?;
            let message = prompt::commit_message(&self.run, &verified, &files, &history);
            let message = self.secrets.mask(&message).into_owned();
            let held = match self.write_commit(&verified, &message)? {
                Committed::Done { held, litter, .. } => {
                    self.run.work.litter.extend(litter);
                    held
                }
                Committed::HookRewrote if self.rewrites < MOST_REWRITES => {
                    self.observe()?;
                    return Ok(self.validate_again());
                }
                Committed::HookRewrote => {
                    return Ok(refused("It rewrites files every time that it runs."));
                }
                Committed::HookRefused(output) => return Ok(refused(&clip_middle(&output, 4_000))),
            };
            process::crash_point("after-commit");
            let newly_held = &held & &files;
            self.run.files_changed.extend(files.iter().cloned());
            files.retain(|file| !held.contains(file));
            if !newly_held.is_empty() {
                let reason = format!(
                    "left uncommitted, since your own edits are there too: {}",
                    some_of(&newly_held, 5)
                );
                let diff = self.lab.diff(&span, &newly_held)?;
                let concern = Concern::new(ConcernKind::Uncommitted, reason).in_files(newly_held);
                verified.concerns.push(Concern { diff, ..concern });
            }
            self.run.work.held.extend(held);
            let head = repo.head()?;
            if let Some(commit) = head.clone().filter(|_| head != self.run.work.head) {
                let subject = repo.recent_subjects(1)?.concat();
                self.emit(Event::Committed { commit, subject, files });
            }
            self.run.work.head = head;
        }
        let ledger =
            verified.ledger.as_ref().and_then(|name| self.lab.results.as_ref()?.ledger(name));
        self.go_by(ledger.unwrap_or_default());
        if self.facts.now != verified.tree {
            self.facts.look_at(verified.tree.clone());
        }
        self.rewrites = 0;
        // The agent may have committed it all itself.
        let mut commit =
            self.run.work.head.clone().filter(|_| self.run.work.head != self.run.cycle.head);
        // Or we did, just before a kill, and the user has built on it since.
        if let (None, Some((criterion, _))) = (&commit, verified.evidence.first()) {
            commit = self.commit_of(*criterion)?.filter(|_| span.from != span.to);
        }
        Ok(Step::Committed(verified, commit))
    }

    fn write_commit(&self, verified: &Verified, message: &str) -> Result<Committed> {
        let crate::cycle::Work { base, users, held, litter, .. } = &self.run.work;
        let log = self.lab.bench.fresh_log(&format!("{:03}-commit", self.run.iteration()))?;
        let hooks =
            HookSite { log: &log, timeout: self.run.limits.gate_timeout, secrets: &self.secrets };
        self.project.repo.commit(
            &Work { base, now: &verified.tree, users, held, litter },
            message,
            &hooks,
        )
    }

    fn validate_again(&mut self) -> Step {
        self.rewrites += 1;
        self.facts.look_at(self.run.work.seen.clone());
        Step::Validate
    }
}

fn refused(output: &str) -> Step {
    Step::Reject(Rejection::new(Fault::Hook, vec![Finding::command("git hook", output)]))
}
