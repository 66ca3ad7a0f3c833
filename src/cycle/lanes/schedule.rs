//! The schedule says which lane does what: who takes which criterion, and who commits next.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{PrivateLane, Queued};
use crate::cycle::{Lane, Mode, Phase, Run, Turn};
use crate::model::{Criterion, CriterionState, Measure};

/// After this many merges have failed, a lane keeps the queue to itself until it has committed.
const MOST_FAILED_MERGES: u32 = 2;

/// A permit is what a lane must ask the coordinator for, since it depends on the other lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Permit {
    /// The lane is free, and wants a criterion or the run's ending.
    Work,
    /// The lane wants to give its agent a turn.
    Turn,
    /// The lane has validated work, and wants the head of the queue.
    Commit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Granted,
    /// The lane's cycle has been shelved, and the lane is free.
    Shelved,
    /// The run is ending, so the worker is to end too.
    Dismissed,
}

/// A task is what a free lane can be given.
enum Task {
    /// It takes the shelved work at the head of the queue.
    Queued,
    /// The agent says which criteria depend on which.
    Order,
    Criterion(u32),
    /// No criterion is left, so the lane judges the whole run.
    Conclude,
}

impl Run {
    /// Returns the criterion to begin next. It is open, and waits for no other.
    pub fn next_ready(&self) -> Option<&Criterion> {
        let (all, pending) = (self.acceptance_criteria.iter(), self.pending());
        let is_busy = all.clone().any(|it| it.state() == CriterionState::Working);
        // A criterion that names a gate comes last, since the other criteria's work may break that gate or mend it.
        let names_gate = |it: &&Criterion| matches!(it.measure, Measure::Gates(_));
        all.filter(|it| it.state() == CriterionState::Open && pending.contains(&it.id))
            .filter(|it| it.after.iter().all(|earlier| !pending.contains(earlier)))
            .filter(|it| !(is_busy && names_gate(it)))
            .min_by_key(names_gate)
    }

    /// Returns the criteria that keep those after them waiting.
    fn pending(&self) -> BTreeSet<u32> {
        let is_pending = |it: &&Criterion| {
            (it.is_open() && !self.is_unbuilt(it)) || it.state() == CriterionState::Parked
        };
        self.acceptance_criteria.iter().filter(is_pending).map(|it| it.id).collect()
    }

    /// Tells whether `work` has to wait for one of the `pending` criteria.
    fn comes_after_any(&self, work: &Lane, pending: &BTreeSet<u32>) -> bool {
        let own = &work.cycle.criteria;
        let criteria = self.acceptance_criteria.iter().filter(|it| own.contains(&it.id));
        criteria.flat_map(|it| &it.after).any(|id| pending.contains(id) && !own.contains(id))
    }

    /// Answers a lane that asks for `permit`, given the lanes that have a worker.
    ///
    /// With no answer yet, it is to be asked again once anything has changed.
    pub fn answer(
        &mut self,
        number: u32,
        permit: Permit,
        staffed: &BTreeSet<u32>,
    ) -> Option<Answer> {
        self.shelve_early_work();
        let is_closing = self.closing.is_some();
        match permit {
            Permit::Work if !self.private(number).lane.cycle.criteria.is_empty() => {
                Some(Answer::Granted)
            }
            Permit::Work => {
                self.private_mut(number).is_idle = true;
                if is_closing {
                    return Some(Answer::Dismissed);
                }
                self.assign(number, self.next_task()?);
                Some(Answer::Granted)
            }
            Permit::Turn if self.private(number).lane.must_make_way() => {
                self.leave_queue(number);
                self.shelve(number);
                self.shelve_early_imports();
                Some(Answer::Shelved)
            }
            // What it was built on has been taken back, or reopened.
            _ if self.comes_after_any(&self.private(number).lane, &self.pending()) => {
                self.leave_queue(number);
                self.shelve(number);
                self.park_dependants();
                Some(Answer::Shelved)
            }
            Permit::Turn => {
                if self.private(number).lane.cycle.failed_merges < MOST_FAILED_MERGES {
                    self.leave_queue(number);
                }
                if is_closing {
                    self.leave_queue(number);
                    return Some(Answer::Dismissed);
                }
                // The lanes at work need the iterations that are left.
                if !self.has_room_beside(self.working_lanes().count() - 1) {
                    self.leave_queue(number);
                    self.shelve(number);
                    return Some(Answer::Shelved);
                }
                Some(Answer::Granted)
            }
            Permit::Commit => {
                if !self.queue.contains(&Queued::Lane(number)) {
                    self.queue.push(Queued::Lane(number));
                }
                match self.queue[0] {
                    Queued::Lane(first) if first == number => Some(Answer::Granted),
                    // A lane that loses its worker while the run closes gets no other.
                    Queued::Lane(first) => {
                        (is_closing && !staffed.contains(&first)).then_some(Answer::Dismissed)
                    }
                    Queued::Shelved(_) if is_closing => Some(Answer::Dismissed),
                    // Every lane may be waiting here, so this one makes itself free for the work in front.
                    Queued::Shelved(_) => {
                        self.shelve(number);
                        Some(Answer::Shelved)
                    }
                }
            }
        }
    }

    /// Returns a lane that needs a worker, given those that have one. It opens a new lane if there is work for it.
    pub fn call_lane(&mut self, staffed: &BTreeSet<u32>) -> Option<u32> {
        if self.closing.is_some() {
            return None;
        }
        if let Some(it) = self.working_lanes().find(|it| !staffed.contains(&it.number())) {
            return Some(it.number());
        }
        self.shelve_early_work();
        let number = (1..=self.jobs()).find(|number| !staffed.contains(number))?;
        let task = self.next_task()?;
        if self.lanes.iter().all(|it| it.number() != number) {
            let lane = Lane { number: Some(number), left_out: Vec::new(), ..self.lane.clone() };
            let (folder, head) = (String::new(), self.trunk.head.clone());
            let ownership = self.ownership.for_a_lane();
            self.lanes.push(PrivateLane { folder, is_idle: true, head, lane, ownership });
        }
        self.assign(number, task);
        Some(number)
    }

    /// Tells whether the tip may move onto the user's commits, given the lanes that wait for an answer.
    ///
    /// It may when some lane is about to move onto it, and none is in the middle of something that rests on it.
    pub fn may_follow_user(&self, asking: &[(u32, Permit)]) -> bool {
        let moving = asking.iter().filter(|(_, permit)| *permit != Permit::Turn);
        let moving: BTreeSet<_> = moving.map(|(number, _)| *number).collect();
        let rests_on_tip = |it: &PrivateLane| {
            self.queue.first() == Some(&Queued::Lane(it.number()))
                || it.lane.cycle.criteria.is_empty()
        };
        let mut others = self.working_lanes().filter(|it| !moving.contains(&it.number()));
        !moving.is_empty() && !others.any(rests_on_tip)
    }

    /// Tells whether the next plan turn is only to put the criteria in order.
    pub fn is_ordering(&self) -> bool {
        self.lane.phase == Phase::Plan && !self.acceptance_criteria.is_empty()
    }

    fn next_task(&self) -> Option<Task> {
        let working = self.working_lanes().count();
        let is_alone = |it: &PrivateLane| it.lane.cycle.criteria.is_empty();
        let owes_order =
            self.jobs() > 1 && !self.options.is_ordered && self.open_criteria().nth(1).is_some();
        let goes_one_by_one = self.mode == Mode::Iterate || self.trunk.awaits_test_gate;
        // Lanes that began now would each run the gates on the same files.
        let measures_tip =
            |it: &PrivateLane| it.lane.phase == Phase::Decide || it.lane.base == self.lane.base;
        let awaits_baseline = self.trunk.landing.as_ref().is_some_and(|it| it.is_tip_unmeasured)
            && self.working_lanes().any(measures_tip);
        match (self.queue.first(), self.next_ready()) {
            // The baseline, a plan and the ending are about the whole run.
            _ if self.working_lanes().any(is_alone) => None,
            (Some(Queued::Shelved(_)), _) => Some(Task::Queued),
            _ if working > 0 && (owes_order || goes_one_by_one || awaits_baseline) => None,
            _ if owes_order => Some(Task::Order),
            (_, Some(next)) => self.has_room_beside(working).then_some(Task::Criterion(next.id)),
            (_, None) => (working == 0).then_some(Task::Conclude),
        }
    }

    /// Tells whether an iteration is left beside one for each of `lanes`, and for each queued cycle that is still to
    /// count one. A lone lane finds the limit for itself.
    fn has_room_beside(&self, lanes: usize) -> bool {
        let is_uncounted =
            |it: &&Queued| matches!(it, Queued::Shelved(work) if work.cycle.turns > 0);
        let others = lanes + self.queue.iter().filter(is_uncounted).count();
        others == 0 || (self.current_iteration as usize) + others < self.max_iterations as usize
    }

    fn assign(&mut self, number: u32, task: Task) {
        self.private_mut(number).is_idle = false;
        let work = match task {
            Task::Queued => match std::mem::replace(&mut self.queue[0], Queued::Lane(number)) {
                Queued::Shelved(work) => Some(*work),
                Queued::Lane(_) => None,
            },
            Task::Criterion(id) => {
                self.private_mut(number).lane.cycle.criteria = [id].into();
                self.take_shelved(id)
            }
            Task::Order => {
                let lane = &mut self.private_mut(number).lane;
                (lane.phase, lane.turn) = (Phase::Plan, Turn::Open);
                None
            }
            Task::Conclude => None,
        };
        let private = self.private_mut(number);
        if let Some(work) = work {
            private.head.clone_from(&work.cycle.head);
            private.lane.take_up(work);
        }
        let criteria = private.lane.cycle.criteria.clone();
        self.set_states(&criteria, CriterionState::Working);
    }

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

    fn take_shelved(&mut self, id: u32) -> Option<Lane> {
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
        let mut pending = self.pending();
        for queued in std::mem::take(&mut self.queue) {
            let work = match &queued {
                Queued::Shelved(work) => work,
                Queued::Lane(number) => &self.private(*number).lane,
            };
            let (criteria, is_early) =
                (work.cycle.criteria.clone(), self.comes_after_any(work, &pending));
            match queued {
                Queued::Shelved(mut work) if is_early => {
                    work.cycle.import.iter_mut().for_each(|it| it.can_wait = false);
                    self.set_states(&criteria, CriterionState::Open);
                    self.shelved.push(*work);
                    self.park_dependants();
                }
                queued => {
                    pending.retain(|id| !criteria.contains(id));
                    self.queue.push(queued);
                }
            }
        }
    }

    pub(super) fn leave_queue(&mut self, number: u32) {
        self.queue.retain(|it| *it != Queued::Lane(number));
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
