//! Keeps the baseline that a lane is judged against, and does what a run's first one calls for.

use anyhow::Result;

use super::Engine;
use super::goal::GateWords;
use crate::cycle::{Mode, Phase};
use crate::model::Baseline;
use crate::refusal::Refusal;

const MOST_FAILURES_NAMED: usize = 20;

impl Engine<'_> {
    pub(super) fn is_first_baseline_in_lane(&self) -> bool {
        self.run.is_in_lane() && self.run.lane.phase == Phase::Baseline
    }

    /// Gives an `iterate` goal that came with no criteria those that the gates suggest.
    pub(super) fn take_criteria_from_goal(&mut self, baseline: &Baseline) -> Result<(), Refusal> {
        let run = &mut self.run;
        if run.mode == Mode::Iterate && run.acceptance_criteria.is_empty() {
            run.acceptance_criteria = GateWords::read(run, self.project.root())
                .criteria(&run.request, baseline.reports())?;
        }
        Ok(())
    }

    /// Reads the results that the lane names. If they are gone, the gates are run again.
    pub(super) fn load_baseline(&mut self) -> Result<()> {
        let results = self.users().store.results()?;
        let baseline = self.run.lane.baseline.as_ref().and_then(|name| results.baseline(name));
        self.set_baseline(baseline.unwrap_or_default());
        Ok(())
    }

    pub(super) fn store_baseline(&mut self, baseline: Baseline) -> Result<()> {
        self.run.lane.baseline = Some(self.users().store.results()?.save_baseline(&baseline)?);
        self.set_baseline(baseline);
        Ok(())
    }

    /// Judges later runs against `baseline`.
    pub(super) fn set_baseline(&mut self, baseline: Baseline) {
        let failing = baseline.failures().take(MOST_FAILURES_NAMED);
        self.run.lane.failing = failing.map(|entry| entry.id.clone()).collect();
        self.facts.baseline = baseline;
    }
}
