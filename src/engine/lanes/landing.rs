//! Lands the tip on the user's branch, or finds out why that has to wait.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::KeptWork;
use crate::ecosystems;
use crate::engine::{Engine, Event};
use crate::model::{RepoPath, TreeId};
use crate::process;
use crate::refusal::Refusal;
use crate::repo::{Delivery, Landed};

impl Engine<'_> {
    /// Lands the commits that wait, if any do and the user's tree allows it.
    pub(super) fn land(&mut self) -> Result<()> {
        let (trunk, work_tree) = (&self.run.trunk, &self.project.work_tree);
        let (Some(landing), Some(branch), Some(tip)) = (&trunk.landing, &trunk.branch, &trunk.head)
        else {
            return Ok(());
        };
        if landing.waiting.is_empty() {
            return Ok(());
        }
        let (files_from, files_to) = (landing.files.clone(), &self.run.lane.base);
        let delivery =
            Delivery { branch, from: &landing.landed, to: tip, files_from: &files_from, files_to };
        let hold = match work_tree.land(&delivery) {
            Ok(Landed::Done { unwritten }) => return self.note_landed(&files_from, unwritten),
            Ok(Landed::BranchMoved) => Refusal::new(
                "you have committed since, and the work is still to be validated on that",
            ),
            Ok(Landed::Waits(hold)) => hold,
            // The run can go on whatever is amiss in the user's tree.
            Err(error) => error.downcast()?,
        };
        work_tree.set_branch(&self.run.waiting_branch(), Some(tip))?;
        if landing.hold.as_ref() != Some(&hold) {
            self.emit(Event::Held { reason: hold.cause.clone() });
            self.run.trunk.landing.iter_mut().for_each(|it| it.hold = Some(hold.clone()));
        }
        self.save()
    }

    fn note_landed(&mut self, files_from: &TreeId, unwritten: BTreeSet<RepoPath>) -> Result<()> {
        process::crash_point("after-landing");
        let (repo, files_to) = (self.project.repo(), self.run.lane.base.clone());
        self.project.work_tree.set_branch(&self.run.waiting_branch(), None)?;
        if !unwritten.is_empty() {
            let name = format!("{}-kept-{}", self.run.id, self.run.kept.len() + 1);
            let command = self.keep_for_restoring(&name, &files_to, &unwritten)?;
            self.run.kept.push(KeptWork { criteria: BTreeSet::new(), files: unwritten, command });
        }
        let has_waited = self.run.trunk.landing.iter().any(|it| it.hold.is_some());
        self.run.note_landed();
        if let Some(commit) = self.run.trunk.head.clone() {
            self.emit(Event::Landed { commit, has_waited });
        }
        let exists = |file: &RepoPath| self.project.root().join(file.to_path()).exists();
        for install in
            ecosystems::install_commands(&repo.changed_files(files_from, &files_to)?, &exists)
        {
            let command = install.to_string();
            self.run.trunk.installs.insert(command.clone());
            self.emit(Event::InstallNeeded { command });
        }
        self.save()
    }
}
