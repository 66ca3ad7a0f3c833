//! Merges a lane's work onto the tip, and brings its checkout and its packages there.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::{AtWork, Merge, MergedWork, Span, Step, Tip};
use crate::ecosystems::{self, PackageCommand};
use crate::engine::{Engine, Event, Task};
use crate::model::{Fault, Finding, Rejection, RepoPath, Report, Scope, TreeId};
use crate::process;
use crate::store::Durability;

impl Engine<'_> {
    /// Goes on with shelved work in the user's own tree, if such work is next.
    pub(in crate::engine) fn take_up_in_place(&mut self) -> Result<()> {
        let tip = self.run.tip();
        if self.run.take_up_in_place() { self.move_onto(tip) } else { Ok(()) }
    }

    pub(super) fn move_onto(&mut self, tip: Tip) -> Result<()> {
        let (head, baseline) = (self.run.trunk.head.clone(), self.run.lane.baseline.clone());
        let merged =
            (self.run.lane.base != tip.base).then(|| self.merge_onto(&tip.base)).transpose()?;
        let is_merged = merged.is_some();
        let step = self.run.move_onto(tip, merged);
        if let Some(onto) =
            self.run.trunk.head.clone().filter(|_| is_merged && self.run.lane.cycle.merge.is_some())
        {
            self.emit(Event::Merged { onto });
        }
        step.map_or(Ok(()), |step| self.take(step))?;
        if let Some(target) = self.run.lane.moving_to.clone().filter(|_| self.run.is_in_lane()) {
            self.queue_installs(&self.run.lane.snapshot.clone(), &target)?;
        }
        if self.run.lane.baseline != baseline {
            self.load_baseline()?;
        }
        let lane = &self.run.lane;
        let is_there =
            lane.moving_to.is_none() && lane.stale_locks.is_empty() && lane.installs.is_empty();
        if is_there && head == self.run.trunk.head {
            return Ok(());
        }
        self.save()?;
        process::crash_point("before-move");
        self.finish_move()?;
        self.ensure_same_branch()?;
        self.note_unfinished()?;
        self.save()?;
        self.bring_packages_along()?;
        self.gatherer.known.forget()?;
        self.facts.reset_to(self.run.lane.snapshot.clone());
        if self.run.lane.turn.ended().is_none() {
            self.facts.trust_baseline();
        }
        Ok(())
    }

    fn merge_onto(&mut self, tip: &TreeId) -> Result<MergedWork> {
        let (repo, lane) = (self.project.repo(), &self.run.lane);
        let merged = match lane.untouched_import() {
            Some(_) => repo.merge_from_series(&lane.base, lane.work(), tip)?,
            None => repo.merge_work(&lane.base, lane.work(), tip)?,
        };
        let moved = |tree: &TreeId| -> Result<Option<TreeId>> {
            let merged = repo.merge_work(&lane.base, tree, tip)?;
            Ok(merged.conflicts.is_empty().then_some(merged.tree))
        };
        let mut red = None;
        if let Some(own) = lane.cycle.route.red() {
            // Tests that were seen failing on an earlier version of the run stay with that version.
            let is_of_this_cycle = [&own.tests_tree, &lane.base].contains(&&own.code_tree);
            let code =
                if is_of_this_cycle { moved(&own.code_tree)? } else { Some(own.code_tree.clone()) };
            red = moved(&own.tests_tree)?.zip(code);
        }
        let conflict = (!merged.conflicts.is_empty())
            .then(|| self.conflict_in(&merged.conflicts))
            .transpose()?;
        self.run.lane.stale_locks.extend(merged.stale_locks);
        Ok(MergedWork { files: merged.tree, red, conflict })
    }

    /// Returns the rejection for `files`, with the edits that they lose. A log holds all of those.
    fn conflict_in(&self, files: &BTreeSet<RepoPath>) -> Result<Rejection> {
        let (lane, runner) = (&self.run.lane, &self.gatherer.runner);
        let span = Span { from: lane.base.clone(), to: lane.work().clone() };
        let whole = self.secrets.scrub(&self.project.repo().diff(&span.from, &span.to, files)?);
        let name = runner.logs.unused_name(&format!("{}-conflict", self.log_label()), ".diff");
        runner.logs.replace(&name, whole.as_bytes(), Durability::Cached)?;
        let findings = files.iter().map(|file| Finding::command(file.as_str(), "")).collect();
        let (diff, log) =
            (self.gatherer.diff(&span, files)?, Some(runner.shown(&runner.logs.path().join(name))));
        Ok(Rejection { diff, log, ..Rejection::new(Fault::Conflict, findings) })
    }

    /// Notes the installs that a lane needs, if its packages are those of `from` and its files those of `to`.
    pub(super) fn queue_installs(&mut self, from: &TreeId, to: &TreeId) -> Result<()> {
        let (repo, root) = (self.project.repo(), self.project.root());
        let (changed, version) = (repo.changed_files(from, to)?, repo.version(to)?);
        let exists =
            |file: &RepoPath| version.entry(file).is_some() || root.join(file.to_path()).exists();
        let mut installs = ecosystems::install_commands(&changed, &exists);
        installs.retain(|it| !self.run.lane.installs.contains(it));
        self.run.lane.installs.extend(installs);
        Ok(())
    }

    /// Regenerates the lock files that were not merged, and installs what is owed.
    fn bring_packages_along(&mut self) -> Result<()> {
        let (locks, installs) = (self.run.lane.stale_locks.clone(), self.run.lane.installs.clone());
        let mut failures = Vec::new();
        for relock in ecosystems::relock_commands(&locks) {
            failures.extend(Finding::list(self.run_package_command(relock)?.failures()));
        }
        // If an install fails, the gates show whether that matters.
        installs.into_iter().try_for_each(|install| self.run_package_command(install).map(drop))?;
        self.worker.iter().try_for_each(|worker| worker.checkout.mend_manifests())?;
        self.settle()?;
        (self.run.lane.stale_locks, self.run.lane.installs) = Default::default();
        if failures.is_empty() {
            return Ok(());
        }
        let (lane, rejection) = (&mut self.run.lane, Rejection::new(Fault::StaleLock, failures));
        if matches!(lane.cycle.merge, Some(Merge { is_unseen: true, .. })) {
            self.take(Step::Reject(rejection))?;
        } else if lane.untouched_import().is_some() {
            lane.cycle.rejection.get_or_insert(rejection);
        }
        Ok(())
    }

    fn run_package_command(&mut self, command: PackageCommand) -> Result<Report> {
        self.unseen = Some(AtWork::Gates);
        self.with_gatherer(|gatherer, _, context| {
            gatherer.runner.run(
                Task::Packages(command),
                &Scope::Suite,
                gatherer.runner.here(),
                context,
            )
        })
    }
}
