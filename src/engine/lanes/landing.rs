//! Lands the tip on the user's branch, or finds out why that has to wait.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use crate::cycle::{KeptWork, WaitingOn};
use crate::ecosystems;
use crate::engine::{Engine, Event};
use crate::model::{CommitId, RepoPath, TreeId};
use crate::process;
use crate::refusal::Refusal;
use crate::repo::{Delivery, Landed};

/// This many names are tried for the branch on which commits wait.
const MOST_BRANCH_NAMES: u32 = 20;

impl Engine<'_> {
    /// Lands the commits that wait, if any do and the user's tree allows it.
    pub(in crate::engine) fn land(&mut self) -> Result<()> {
        if self.run.unlanded().is_none() {
            return Ok(());
        }
        self.follow_rename()?;
        let trunk = self.run.trunk.clone();
        let (Some(landing), Some(branch), Some(tip)) = (&trunk.landing, &trunk.branch, &trunk.head)
        else {
            return Ok(());
        };
        let (from, files_from, files_to) = (&landing.landed, &landing.files, &self.run.lane.base);
        let hold = match self.project.work_tree.land(&Delivery {
            branch,
            from,
            to: tip,
            files_from,
            files_to,
        }) {
            Ok(Landed::Done { unwritten }) => return self.note_landed(files_from, unwritten),
            Ok(Landed::BranchMoved) => Refusal::new(
                "you have committed since, and the work has not been validated on that",
            ),
            Ok(Landed::Waits(hold)) => hold,
            Err(error) if error.is::<process::Interrupted>() => return Err(error),
            // The run can go on whatever is amiss in the user's tree.
            Err(error) => self.scrubbed(Refusal::from_error(error)),
        };
        self.put_on_waiting_branch(tip)?;
        if landing.hold.as_ref() != Some(&hold) {
            self.emit(Event::Held { reason: hold.cause.clone() });
            self.run.trunk.landing.iter_mut().for_each(|it| it.hold = Some(hold.clone()));
        }
        self.save()
    }

    /// Points a branch of our own at `tip`. One that the user has committed to or checked out is left to them.
    pub(super) fn put_on_waiting_branch(&mut self, tip: &CommitId) -> Result<()> {
        let (work_tree, id, earlier) =
            (&self.project.work_tree, &self.run.id, &self.run.trunk.waiting_on);
        let is_free = |name: &String| {
            let left_at = earlier.as_ref().filter(|it| it.branch == *name).map(|it| &it.commit);
            work_tree
                .branch_tip(name)
                .is_ok_and(|at| at.is_none_or(|at| at == *tip || Some(&at) == left_at))
        };
        let takes_tip = |name: &String| {
            work_tree.set_branch(name, Some(tip)).is_ok()
                && work_tree.branch_tip(name).is_ok_and(|at| at.as_ref() == Some(tip))
        };
        // A branch named `auto-loop` leaves no room for any below it.
        let usual = (!work_tree.has_branch("auto-loop")).then(|| format!("auto-loop/{id}"));
        let others = (2..MOST_BRANCH_NAMES).map(|number| format!("auto-loop-{id}-{number}"));
        let names = earlier.iter().map(|it| it.branch.clone()).chain(usual).chain(others);
        let branch = names
            .filter(is_free)
            .find(takes_tip)
            .context("no branch can be made for the commits that wait")?;
        self.run.trunk.waiting_on = Some(WaitingOn { branch, commit: tip.clone() });
        Ok(())
    }

    /// Deletes the branch on which commits waited, unless the user has made it their own.
    pub(in crate::engine) fn drop_waiting_branch(&mut self) -> Result<()> {
        let Some(WaitingOn { branch, commit }) = self.run.trunk.waiting_on.take() else {
            return Ok(());
        };
        let work_tree = &self.project.work_tree;
        if work_tree.branch_tip(&branch)? == Some(commit) {
            work_tree.set_branch(&branch, None)
        } else {
            Ok(())
        }
    }

    fn note_landed(&mut self, files_from: &TreeId, unwritten: BTreeSet<RepoPath>) -> Result<()> {
        process::crash_point("after-landing");
        let (repo, files_to) = (self.project.repo(), self.run.lane.base.clone());
        let changed = repo.changed_files(files_from, &files_to)?;
        let is_checked_out = self.project.work_tree.branch()? == self.run.trunk.branch;
        if is_checked_out {
            self.rescue_from_landing(&(&changed - &unwritten))?;
        }
        if !unwritten.is_empty() {
            let command = self
                .keep_change(files_from, &repo.with_files_of(files_from, &files_to, &unwritten)?)?;
            self.run.kept.push(KeptWork { criteria: BTreeSet::new(), files: unwritten, command });
        }
        // Work that is queued again is on that branch and nowhere else in the user's sight.
        if self.run.queue.is_empty() {
            self.drop_waiting_branch()?;
        }
        let has_waited = self.run.trunk.landing.iter().any(|it| it.hold.is_some());
        self.run.note_landed();
        self.run.trunk.has_landed_elsewhere = !is_checked_out;
        if let Some((branch, commit)) =
            self.run.trunk.branch.clone().zip(self.run.trunk.head.clone())
        {
            self.emit(Event::Landed { branch, commit, has_waited });
        }
        let exists = |file: &RepoPath| self.project.root().join(file.to_path()).exists();
        for install in ecosystems::install_commands(&changed, &exists) {
            let command = install.to_string();
            self.run.trunk.installs.insert(command.clone());
            self.emit(Event::InstallNeeded { command });
        }
        self.save()
    }
}
