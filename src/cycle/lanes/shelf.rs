//! The shelf holds the cycles that are in no checkout, until a free lane takes them up.

use super::{PrivateLane, Queued};
use crate::cycle::{Lane, Phase, Run};
use crate::model::CriterionState;

impl Run {
    /// Takes up shelved work in the user's own tree, if it is next. Returns whether there was any.
    pub fn take_up_in_place(&mut self) -> bool {
        let work = match self.queue.first() {
            _ if !self.lane.cycle.criteria.is_empty() => None,
            Some(Queued::Shelved(work)) => Some(work.as_ref().clone()),
            _ => self.next_ready().map(|it| it.id).and_then(|id| self.take_shelved(id)),
        };
        let Some(work) = work else { return false };
        self.queue.drain(..self.queue.len().min(1));
        self.set_states(&work.cycle.criteria, CriterionState::Working);
        self.lane.take_up(work);
        true
    }

    pub(super) fn take_shelved(&mut self, id: u32) -> Option<Lane> {
        let place = self.shelved.iter().position(|it| it.cycle.criteria.contains(&id))?;
        Some(self.shelved.remove(place))
    }

    /// Takes the cycle out of a lane, and keeps it for whichever lane is free when its time comes.
    pub(super) fn shelve(&mut self, number: u32) {
        let work = self.private_mut(number).lane.put_aside().for_the_shelf();
        match self.queue.iter_mut().find(|it| **it == Queued::Lane(number)) {
            Some(place) => *place = Queued::Shelved(work.into()),
            None => {
                self.set_states(&work.cycle.criteria, CriterionState::Open);
                // A cycle that has not begun has nothing to keep.
                let has_work = work.phase != Phase::Decide || work.cycle.import.is_some();
                self.shelved.extend(has_work.then_some(work));
            }
        }
    }

    /// Moves to the shelf the queued work that comes after a criterion which is neither done nor ahead of it.
    pub(super) fn shelve_early_work(&mut self) {
        let mut pending = self.pending_order();
        for queued in std::mem::take(&mut self.queue) {
            let work = match &queued {
                Queued::Shelved(work) => work,
                Queued::Lane(number) => &self.private(*number).lane,
            };
            let (criteria, is_early) = (work.cycle.criteria.clone(), pending.holds_up(work));
            match queued {
                Queued::Shelved(mut work) if is_early => {
                    work.cycle.import.iter_mut().for_each(|it| it.can_wait = false);
                    self.set_states(&criteria, CriterionState::Open);
                    self.shelved.push(*work);
                    self.park_dependants();
                }
                queued => {
                    pending.count_as_done(&criteria);
                    self.queue.push(queued);
                }
            }
        }
    }

    /// Takes the cycles that `is_dropped` picks out of the run, wherever they are, and returns them.
    pub fn drop_cycles(&mut self, is_dropped: impl Fn(&Lane) -> bool) -> Vec<Lane> {
        let is_dropped = |lane: &Lane| !lane.cycle.criteria.is_empty() && is_dropped(lane);
        let in_lanes = self.lanes.iter().filter(|it| is_dropped(&it.lane));
        for number in Vec::from_iter(in_lanes.map(PrivateLane::number)) {
            self.shelve(number);
        }
        let mut dropped: Vec<_> = self.shelved.extract_if(.., |it| is_dropped(it)).collect();
        self.queue.retain(|queued| match queued {
            Queued::Shelved(work) if is_dropped(work) => {
                dropped.push(work.as_ref().clone());
                false
            }
            _ => true,
        });
        for work in &dropped {
            self.set_states(&work.cycle.criteria, CriterionState::Open);
        }
        self.park_dependants();
        dropped
    }
}
