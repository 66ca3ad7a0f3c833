//! Keeps the run's changes apart from the user's, in a work tree that they share.
//!
//! The decisions are in `cycle::ownership`. This module gathers their facts and carries them out.

mod audit;
mod calls;
mod copied_text;
mod intake;
mod reconcile;
mod regained;
mod rescue;
mod rollback;
mod safekeeping;
mod stashes;
mod timeline;
mod undo;
mod writes;

use std::collections::BTreeSet;

use anyhow::{Result, bail};

pub(super) use self::calls::MarksRead;
pub(super) use self::intake::TakenIn;
pub use self::undo::Undone;
use super::{Engine, Event};
use crate::cycle::{Lane, Span, Trunk};
use crate::model::{ExclusionReason, RepoPath, TreeId};
use crate::refusal::Refusal;
use crate::repo::{IgnoredAt, Omitted, Snapshot};

impl Engine<'_> {
    /// Takes the tree as it is for the run's starting point. What is uncommitted there is the user's.
    pub(super) fn begin_work(&mut self) -> Result<()> {
        let work_tree = &self.project.work_tree;
        let snapshot = work_tree.snapshot(&Omitted::default())?;
        self.learn_secrets_beside(&snapshot);
        let (branch, head, tree) = (work_tree.branch()?, work_tree.head()?, &snapshot.tree);
        let history = self.history_to_show()?;
        self.run.trunk = Trunk { branch, head, start: tree.clone(), history, ..Trunk::default() };
        self.run.lane = Lane {
            base: tree.clone(),
            snapshot: tree.clone(),
            left_out: snapshot.left_out.clone(),
            ..Lane::default()
        };
        self.run.ownership.user_dirty = self.uncommitted_in(tree, &snapshot)?;
        self.was_ignored = IgnoredAt::default();
        self.begin_safekeeping(&snapshot)?;
        self.last_seen = Some(snapshot);
        Ok(())
    }

    /// Tells the user of the files of theirs that a repository's first commit will take.
    pub(super) fn announce_first_commit(&mut self) -> Result<()> {
        if self.run.trunk.head.is_none() {
            let repo = self.project.repo();
            let all = repo.changed_files(&repo.tree_of(None)?, &self.run.lane.base)?;
            let files = &all - &self.run.ownership.user_dirty;
            if !files.is_empty() || !self.run.lane.left_out.is_empty() {
                self.emit(Event::FirstCommit { files });
            }
        }
        Ok(())
    }

    /// Refuses a work tree that is on another branch than the run's. A lane's is simply put back.
    pub(in crate::engine) fn ensure_same_branch(&self) -> Result<()> {
        if let Some(worker) = &self.worker {
            return worker.mend_checkout(&self.run);
        }
        let (here, ours) = (self.project.work_tree.branch()?, &self.run.trunk.branch);
        if here == *ours {
            return Ok(());
        }
        let name = |branch: &Option<String>| {
            branch.as_ref().map_or("a detached HEAD".into(), |b| format!("`{b}`"))
        };
        let back = match (ours, &self.run.trunk.head) {
            (Some(branch), _) if self.project.work_tree.has_branch(branch) => branch.clone(),
            (Some(gone), _) => format!("--create {gone}"),
            (None, head) => format!("--detach {}", head.as_ref().map_or("", |head| head.short())),
        };
        bail!(
            Refusal::new(format!(
                "the run is on {}, but the work tree is on {}",
                name(ours),
                name(&here)
            ))
            .hint(format!(
                "go back with `git switch {back}`, or put the run away with `auto-loop --archive`"
            ))
        )
    }

    /// Returns the files of `tree` that are the user's to commit.
    ///
    /// A repository's first commit takes every file, bar those that hold the value of a secret.
    fn uncommitted_in(&self, tree: &TreeId, snapshot: &Snapshot) -> Result<BTreeSet<RepoPath>> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let head = work_tree.head_tree()?;
        if work_tree.head()?.is_none() {
            let leaks =
                self.gatherer.leaks(&Span { from: head.clone(), to: tree.clone() }, &head)?;
            return Ok(leaks.into_iter().map(|leak| leak.file).collect());
        }
        Ok(repo
            .changed_files(&head, tree)?
            .into_iter()
            .chain(snapshot.staged.keys().cloned())
            .collect())
    }

    /// Returns the submodules that the run has edited or moved. Edits that were the user's are not its work.
    pub(super) fn edited_submodules(&self) -> Result<BTreeSet<RepoPath>> {
        let (lane, kept) = (&self.run.lane, self.run.ownership.safekeeping.iter());
        let users: BTreeSet<_> =
            kept.flat_map(|kept| kept.copied.keys()).flat_map(RepoPath::folders).collect();
        let edited = lane
            .left_out
            .iter()
            .filter(|it| it.why == ExclusionReason::SubmoduleEdits && !users.contains(&it.path));
        let deltas = self.project.repo().deltas(&lane.base, &lane.snapshot)?.into_iter();
        let moved = deltas
            .filter(|(_, delta)| delta.old.is_some_and(|it| it.is_submodule()))
            .map(|(path, _)| path);
        Ok(moved.chain(edited.map(|it| it.path.clone())).collect())
    }

    pub(super) fn note_unfinished(&mut self) -> Result<()> {
        let lane = &mut self.run.lane;
        lane.unfinished = self.project.repo().changed_files(&lane.base, &lane.snapshot)?;
        Ok(())
    }
}
