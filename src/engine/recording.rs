//! This module records the snapshots that a cycle's tests lack, and finds out whether a project has any.

use anyhow::Result;

use super::{Engine, Task};
use crate::cycle::AtWork;
use crate::model::{Baseline, Recording, Scope};
use crate::test_side;

impl Engine<'_> {
    /// Runs the recording in the work tree, and takes the snapshots that it wrote into the cycle's work.
    pub(super) fn record_snapshots(&mut self, recording: &Recording) -> Result<()> {
        let rewrites = self.rewrites;
        let (task, scope) =
            (Task::Record(recording.clone()), Scope::Files(recording.files.clone()));
        self.unseen = Some(AtWork::Gates);
        self.with_gatherer(|gatherer, _, context| {
            gatherer.ran_live.push((task.clone(), scope.clone()));
            gatherer.runner.run(task, &scope, gatherer.runner.here(), context)
        })?;
        self.count_time();
        self.settle()?;
        // A formatter among the gates still has its chance.
        self.rewrites = rewrites;
        self.facts.reset_to(self.run.lane.snapshot.clone());
        Ok(())
    }

    pub(super) fn note_use_of_snapshots(&mut self, baseline: &Baseline) -> Result<()> {
        let tests = baseline.tests().iter().filter_map(|entry| entry.file.clone()).collect();
        let version = self.project.repo().version(&baseline.tree)?;
        self.run.trunk.uses_snapshots |= test_side::uses_snapshots(&version, &tests);
        Ok(())
    }
}
