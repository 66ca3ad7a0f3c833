//! This module turns a tree that passed VALIDATE into a commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::{Engine, Event};
use crate::cycle::{
    AtWork, CommitPlan, Committed, CommittedState, Owner, Phase, SharedFile, Span, Step, Survival,
    Timeline, Verified,
};
use crate::model::{
    CommitId, CommitSummary, Complaint, Concern, ConcernKind, History, HookFailure, RepoPath,
    TreeId, Wording,
};
use crate::process;
use crate::prompt;
use crate::repo::{HookOptions, Hooks};
use crate::text::{short, some_of};

/// This many subjects are enough to tell a repository's habit.
const SUBJECTS_READ: usize = 20;
const SUBJECTS_SHOWN: usize = 3;
/// Hooks may rewrite a turn's files this many times. A formatter settles after one pass, so what needs more never will.
const MOST_REWRITES: u32 = 2;

impl Engine<'_> {
    pub(super) fn commit(&mut self, verified: Verified) -> Result<Step> {
        let work_tree = &self.project.work_tree;
        let files = self.project.repo().changed_files(&self.run.lane.base, verified.tree())?;
        let copies = self.copies_among(&files, verified.tree())?;
        let files = &files - &copies.left_out;
        self.run.ownership.user_dirty.extend(copies.left_out.iter().cloned());
        let mut concern = None;
        if !files.is_empty() {
            self.save()?;
            process::crash_point("before-commit");
            let log = self.gatherer.runner.fresh_log(&self.log_label())?;
            let options = HookOptions {
                log: &log,
                timeout: self.run.limits.gate_timeout,
                secrets: &self.secrets.clone(),
            };
            let hooks = work_tree.prepare_commit(&options)?;
            let plan = self.plan_commit(&verified, &files)?;
            if let Some(tree) = work_tree.tree_for(&plan)? {
                let history = work_tree.history(SUBJECTS_READ)?;
                let wordings =
                    prompt::commit_wordings(&self.run, verified.evidence(), &files, &history);
                match self.ask_hooks(&hooks, &tree, &wordings, &log)? {
                    Ok(message) => work_tree.commit(&plan, message, &hooks)?,
                    Err(objection) => return Ok(objection),
                }
            }
            process::crash_point("after-commit");
            self.run.ownership.close_commit(&plan);
            concern = self.left_uncommitted(&plan, &plan.entangled() & &files)?;
            self.note_commit()?;
        }
        if !copies.left_out.is_empty() {
            self.emit(Event::UsersEdits { files: copies.left_out });
        }
        let items = self.run.review.len();
        copies.concern.into_iter().for_each(|concern| self.run.raise(concern));
        self.tell_of_review_from(items);
        let commit = self.commit_holding(&verified, &files)?;
        self.sum_up_change(verified.tree(), &files, commit.as_ref())?;
        self.advance_baseline(&verified);
        Ok(Step::Committed(verified, Committed { commit, files, concern }))
    }

    /// Returns as much of the history as an instruction shows.
    pub(super) fn history_to_show(&self) -> Result<History> {
        let mut history = self.project.work_tree.history(SUBJECTS_SHOWN)?;
        history.subjects.iter_mut().for_each(|it| *it = short(&self.secrets.scrub(it), 72));
        Ok(history)
    }

    /// Moves the run to the branch that the user has made, at the same commit, after a hook refused
    /// to commit. The hooks then judge the files afresh.
    pub(super) fn follow_to_new_branch(&mut self) -> Result<()> {
        let work_tree = &self.project.work_tree;
        let branch = work_tree.branch()?.filter(|it| Some(it) != self.run.trunk.branch.as_ref());
        let is_refused = self.run.all_lanes().any(|lane| lane.cycle.has_refused_commit());
        if branch.is_some() && is_refused && work_tree.head()? == self.run.trunk.head {
            self.run.trunk.branch = branch;
            self.run.for_each_lane(|run| run.lane.cycle.passed_pre_commit = None);
        }
        Ok(())
    }

    /// Returns what a clone of the run's commits would hold, taking entangled files as committed.
    pub(super) fn committed_state(&self) -> Result<CommittedState> {
        let (work_tree, run) = (&self.project.work_tree, &self.run);
        let tree = self.project.repo().with_files_of(
            &work_tree.head_tree()?,
            &run.lane.base,
            &run.ownership.entangled,
        )?;
        let moved = work_tree.unpublished_submodules(&run.trunk.start, &tree)?;
        let as_users = match self.worker {
            Some(_) => self.ignored_files_edited_in_lane(),
            None => self.ignored_files_edited_in_place()?,
        };
        Ok(CommittedState { tree, unpublished: &moved & &run.files_changed, as_users })
    }

    fn plan_commit(&self, verified: &Verified, changed: &BTreeSet<RepoPath>) -> Result<CommitPlan> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let (head, base, ownership) =
            (work_tree.head_tree()?, &self.run.lane.base, &self.run.ownership);
        let (both, mut shared) = (changed & &ownership.user_dirty, BTreeMap::new());
        if !both.is_empty() {
            let conflicts =
                repo.carry(base, verified.tree(), &head, &|file| both.contains(file))?.conflicts;
            let staged = self.users().work_tree.staged()?;
            for file in both {
                let users_edits =
                    self.users_edits_in(&file, verified.tree())?.unwrap_or(Survival::Intact);
                let (is_staged, merges) = (staged.contains(&file), !conflicts.contains(&file));
                shared.insert(file, SharedFile { is_staged, merges, users_edits });
            }
        }
        Ok(ownership.plan_commit(
            verified,
            base,
            repo.changed_files(&head, verified.tree())?,
            &shared,
        ))
    }

    /// Shows `tree` to the hooks. Returns the message as they left it, or the step to take instead.
    fn ask_hooks(
        &mut self,
        hooks: &Hooks,
        tree: &TreeId,
        wordings: &[Wording],
        log: &Path,
    ) -> Result<Result<Vec<u8>, Step>> {
        if !hooks.any() {
            let message = hooks.before_commit(tree, None, wordings)?.message;
            return Ok(message.map_err(|complaint| self.run.answer_hook(&complaint, None)));
        }
        // What the user saved during the last replay must not be taken for a hook's doing.
        if self.unseen.is_some() {
            self.settle()?;
            if self.run.lane.phase != Phase::Commit {
                return Ok(Err(Step::Validate));
            }
        }
        self.unseen = Some(AtWork::Hooks);
        let passed = self.run.lane.cycle.passed_pre_commit.take();
        let answer = hooks.before_commit(tree, passed.as_ref(), wordings)?;
        process::crash_point("after-commit-hooks");
        let shown =
            self.project.repo().changed_files(&self.project.work_tree.head_tree()?, tree)?;
        let in_commit = &shown | &(&answer.staged - &self.run.ownership.user_dirty);
        let timeline = Timeline::of(AtWork::Hooks);
        let mut writes = self.find_writes(&timeline, &in_commit)?;
        self.put_back(&mut writes)?;
        let is_rewritten = !writes.files_of(&[Owner::Run]).is_empty();
        // pre-commit fails if any file changes while it runs, even by the user's hand.
        let is_disturbed = !writes.files_of(&[Owner::User]).is_empty();
        let objection = match answer.message {
            // The rest of the writes are taken in once the cycle has closed.
            Ok(message) if !is_rewritten => return Ok(Ok(message)),
            _ if (is_rewritten || is_disturbed) && self.rewrites < MOST_REWRITES => Step::Validate,
            Ok(_) => {
                let words = "It rewrites files every time that it runs.".into();
                let complaint = Complaint { words, failure: HookFailure::Refused, message: None };
                self.run.answer_hook(&complaint, None)
            }
            Err(complaint) if complaint.message.is_some() => {
                self.run.lane.cycle.passed_pre_commit = Some(tree.clone());
                // The log is of the last message that was offered, which may be another.
                self.run.answer_hook(&complaint, None)
            }
            Err(complaint) => {
                self.run.answer_hook(&complaint, Some(self.gatherer.runner.shown(log)))
            }
        };
        self.take_writes(writes, &timeline)?;
        self.rewrites += 1;
        self.facts.reset_to(self.run.lane.snapshot.clone());
        Ok(Err(objection))
    }

    fn left_uncommitted(
        &self,
        plan: &CommitPlan,
        files: BTreeSet<RepoPath>,
    ) -> Result<Option<Concern>> {
        if files.is_empty() {
            return Ok(None);
        }
        let span = Span { from: plan.base().clone(), to: plan.validated().clone() };
        let diff = self.gatherer.diff(&span, &files)?;
        let reason =
            format!("left uncommitted, since your own edits are there too: {}", some_of(&files, 5));
        Ok(Some(Concern { diff, ..Concern::new(ConcernKind::Uncommitted, reason).in_files(files) }))
    }

    fn note_commit(&mut self) -> Result<()> {
        let head = self.project.work_tree.head()?;
        if let Some(commit) = head.clone().filter(|_| head != self.run.trunk.head) {
            let subject = self.project.work_tree.head_subject()?;
            let repo = self.project.repo();
            let before = repo.tree_of(repo.parent(&commit)?.as_ref())?;
            let files = repo.changed_files(&before, &repo.tree_of(Some(&commit))?)?;
            self.emit(Event::Committed { commit, subject, files });
        }
        self.run.trunk.head = head;
        Ok(())
    }

    /// Returns the commit that holds the cycle's work.
    ///
    /// That is HEAD if the cycle has moved it. Otherwise we may have committed just before a kill, and the user built
    /// on that. A hook may have allowed that commit no trailer, so it is also looked for by its `files`.
    fn commit_holding(
        &self,
        verified: &Verified,
        files: &BTreeSet<RepoPath>,
    ) -> Result<Option<CommitId>> {
        let run = &self.run;
        match verified.evidence().first() {
            _ if run.trunk.head != run.lane.cycle.head => Ok(run.trunk.head.clone()),
            Some((criterion, _)) if !files.is_empty() => {
                match self.commit_of(*criterion, run.trunk.head.as_ref())? {
                    None => self.project.work_tree.find_by_contents(verified.tree(), files),
                    found => Ok(found),
                }
            }
            _ => Ok(None),
        }
    }

    /// Brings the summary of the run's change up to `tree`, in which this cycle changed `files`.
    fn sum_up_change(
        &mut self,
        tree: &TreeId,
        files: &BTreeSet<RepoPath>,
        commit: Option<&CommitId>,
    ) -> Result<()> {
        let (repo, run) = (self.project.repo(), &mut self.run);
        run.change.files = repo.summarise(&run.trunk.start, tree, &(&run.files_changed | files))?;
        if let Some(id) = commit.filter(|id| run.change.commits.iter().all(|it| it.id != **id)) {
            let subject = self.secrets.scrub(&repo.subject_of(id)?);
            let (began, parent) = (&run.lane.cycle.head, repo.parent(id)?);
            let since = began.clone().filter(|_| *began != parent && *began != run.trunk.head);
            run.change.commits.push(CommitSummary { id: id.clone(), subject, since });
        }
        Ok(())
    }

    /// Makes the verified tree and its results the baseline for the next cycle.
    fn advance_baseline(&mut self, verified: &Verified) {
        let baseline = verified
            .baseline
            .as_ref()
            .and_then(|name| self.users().store.results().ok()?.baseline(name));
        self.set_baseline(baseline.unwrap_or_default());
        if self.facts.now != *verified.tree() {
            self.facts.reset_to(verified.tree().clone());
        }
        self.rewrites = 0;
    }
}
