//! Takes in what was written while gates or hooks ran, and keeps the facts true of the tree after it.

use anyhow::Result;

use super::Engine;
use super::in_place::TakenIn;
use crate::cycle::Timeline;
use crate::model::Baseline;

/// A judgement starts again at most this often, so a user who keeps saving cannot hold it up for ever.
const MOST_RESTARTS: u32 = 1;

impl Engine<'_> {
    /// Forgets the earlier results, unless nothing that they could rest on has changed since.
    pub(super) fn drop_outdated_results(&mut self) -> Result<()> {
        let known = &mut self.gatherer.known;
        // Some changes leave no trace, such as a service that was started. So no run is ended for a
        // failure that is only remembered.
        if self.run.is_about_to_stall() {
            known.forget()?;
        }
        let Some(seen) = &self.last_seen else { return known.forget() };
        known.begin_judgement(&self.project.work_tree, &seen.surroundings, self.gates_died.take())
    }

    /// Takes in what gates or hooks wrote. It does nothing unless something has run since the last snapshot.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.facts.is_unsettled = false;
        let Some(at_work) = self.unseen else { return Ok(()) };
        // With no turn yet, the cycle's base is judged, whatever lock file the gates have added to it.
        let is_base = self.facts.now == self.run.lane.base && self.run.lane.cycle.turns == 0;
        let TakenIn { is_rewritten, has_users_edits, .. } = self.take_in(&Timeline::of(at_work))?;
        if has_users_edits || is_rewritten {
            // The files changed under the gates, so their reports are of no one tree.
            self.gatherer.known.forget()?;
        }
        if let Some(seen) = &self.last_seen {
            self.gatherer.known.note_surroundings(&seen.surroundings)?;
        }
        let lane = &self.run.lane;
        let now = if is_base { &lane.base } else { &lane.snapshot }.clone();
        let restarts = has_users_edits && self.restarts < MOST_RESTARTS;
        self.restarts += u32::from(restarts);
        if has_users_edits && !restarts {
            self.store_baseline(Baseline::new(
                lane.base.clone(),
                self.facts.baseline.reports().clone(),
            ))?;
        }
        if restarts || (is_rewritten && !is_base) {
            self.rewrites += u32::from(is_rewritten);
            self.facts.reset_to(now);
        } else {
            self.facts.now = now;
        }
        Ok(())
    }
}
