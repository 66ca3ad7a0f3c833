//! The schedule says which lane does what: who takes which criterion, and who commits next.

use std::collections::{BTreeMap, BTreeSet};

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

impl Answer {
    /// Tells whether the run is saved before the lane hears this. After a grant of work or of the queue, the lane
    /// reports again before it has any effect.
    pub fn is_saved_first(self, asked: Permit) -> bool {
        asked == Permit::Turn || self != Self::Granted
    }
}

/// An assignment is what a free lane can be given.
enum Assignment {
    /// It takes the shelved work at the head of the queue.
    Queued,
    /// The agent says which criteria depend on which.
    Order,
    Criterion(u32),
    /// No criterion is left, so the lane judges the whole run.
    Conclude,
}

/// This is the order of the criteria that are still to be done. A thousand queued imports may each be held against it.
pub(super) struct PendingOrder(BTreeMap<u32, Vec<u32>>);

impl PendingOrder {
    /// Tells whether `work` has to wait for another of them.
    pub fn holds_up(&self, work: &Lane) -> bool {
        let own = &work.cycle.criteria;
        let mut earlier = own.iter().filter_map(|id| self.0.get(id)).flatten();
        earlier.any(|id| self.0.contains_key(id) && !own.contains(id))
    }

    pub fn count_as_done(&mut self, criteria: &BTreeSet<u32>) {
        criteria.iter().for_each(|id| _ = self.0.remove(id));
    }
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

    /// Returns the pending criteria, each with those that it comes after.
    pub(super) fn pending_order(&self) -> PendingOrder {
        let pending = self.pending();
        let criteria = self.acceptance_criteria.iter().filter(|it| pending.contains(&it.id));
        PendingOrder(criteria.map(|it| (it.id, it.after.clone())).collect())
    }

    /// Takes out of `asking` the first lane that can be answered, given the lanes that have a worker.
    ///
    /// One answer may make another possible, so this is to be called until it gives none.
    pub fn next_answer(
        &mut self,
        asking: &mut Vec<(u32, Permit)>,
        running: &BTreeSet<u32>,
    ) -> Option<(u32, Permit, Answer)> {
        let (place, answer) =
            (asking.iter().enumerate()).find_map(|(place, &(number, permit))| {
                Some((place, self.answer(number, permit, running)?))
            })?;
        let (number, permit) = asking.remove(place);
        Some((number, permit, answer))
    }

    fn answer(&mut self, number: u32, permit: Permit, running: &BTreeSet<u32>) -> Option<Answer> {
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
                self.assign(number, self.next_assignment()?);
                Some(Answer::Granted)
            }
            Permit::Turn if self.private(number).lane.must_make_way() => {
                self.leave_queue(number);
                self.shelve(number);
                self.shelve_early_imports();
                Some(Answer::Shelved)
            }
            // What it was built on has been taken back, or reopened.
            _ if self.pending_order().holds_up(&self.private(number).lane) => {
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
                        (is_closing && !running.contains(&first)).then_some(Answer::Dismissed)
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
    pub fn lane_needing_worker(&mut self, running: &BTreeSet<u32>) -> Option<u32> {
        if self.closing.is_some() {
            return None;
        }
        if let Some(it) = self.working_lanes().find(|it| !running.contains(&it.number())) {
            return Some(it.number());
        }
        self.shelve_early_work();
        let number = (1..=self.jobs()).find(|number| !running.contains(number))?;
        let assignment = self.next_assignment()?;
        if self.lanes.iter().all(|it| it.number() != number) {
            let lane = Lane { number: Some(number), left_out: Vec::new(), ..self.lane.clone() };
            let (folder, head) = (String::new(), self.trunk.head.clone());
            let ownership = self.ownership.for_a_lane();
            self.lanes.push(PrivateLane { folder, is_idle: true, head, lane, ownership });
        }
        self.assign(number, assignment);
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

    fn next_assignment(&self) -> Option<Assignment> {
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
            (Some(Queued::Shelved(_)), _) => Some(Assignment::Queued),
            _ if working > 0 && (owes_order || goes_one_by_one || awaits_baseline) => None,
            _ if owes_order => Some(Assignment::Order),
            (_, Some(next)) if self.waits_for_imports(next.id) => None,
            (_, Some(next)) => {
                self.has_room_beside(working).then_some(Assignment::Criterion(next.id))
            }
            (_, None) => (working == 0).then_some(Assignment::Conclude),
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

    fn assign(&mut self, number: u32, assignment: Assignment) {
        self.private_mut(number).is_idle = false;
        let work = match assignment {
            Assignment::Queued => match std::mem::replace(&mut self.queue[0], Queued::Lane(number))
            {
                Queued::Shelved(work) => Some(*work),
                Queued::Lane(_) => None,
            },
            Assignment::Criterion(id) => {
                self.private_mut(number).lane.cycle.criteria = [id].into();
                self.take_shelved(id)
            }
            Assignment::Order => {
                let lane = &mut self.private_mut(number).lane;
                (lane.phase, lane.turn) = (Phase::Plan, Turn::Open);
                None
            }
            Assignment::Conclude => None,
        };
        let private = self.private_mut(number);
        if let Some(work) = work {
            private.head.clone_from(&work.cycle.head);
            private.lane.take_up(work);
        }
        let criteria = private.lane.cycle.criteria.clone();
        self.set_states(&criteria, CriterionState::Working);
    }

    pub(super) fn leave_queue(&mut self, number: u32) {
        self.queue.retain(|it| *it != Queued::Lane(number));
    }
}
