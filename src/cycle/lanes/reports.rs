//! A worker sees the run through a view, and reports by handing that view back as it has changed it.
//!
//! The coordinator takes over only what differs from the view that it gave, so no lane undoes another's work.

use super::{Answer, Closing, PrivateLane};
use crate::cycle::{Phase, Run, Status};
use crate::model::{Attempt, Criterion, ReviewItem};
use crate::refusal::Refusal;

impl Run {
    /// Returns the run as the worker of a lane is to see it.
    pub fn view_from(&self, number: u32) -> Self {
        let PrivateLane { head, lane, ownership, .. } = self.private(number).clone();
        let mut view = Self {
            lane,
            ownership,
            lanes: Vec::new(),
            queue: Vec::new(),
            shelved: Vec::new(),
            closing: None,
            ..self.clone()
        };
        (view.trunk.head, view.trunk.landing) = (head, None);
        view
    }

    /// Returns the view that goes with `answer`. A worker that is dismissed sees the run as ended.
    pub fn view_with(&self, number: u32, answer: Answer) -> Self {
        let mut view = self.view_from(number);
        if answer == Answer::Dismissed {
            view.status = self.closing.as_ref().map_or(Status::Stopped, |it| it.status);
        }
        view
    }

    /// Returns what becomes of a lane whose report, `view`, has been taken and asks for nothing.
    pub fn answer_to_report(&self, view: &Self) -> Answer {
        match view.status {
            Status::InProgress => Answer::Granted,
            _ if self.parked_in(view).is_some() => Answer::Shelved,
            _ => Answer::Dismissed,
        }
    }

    /// Returns the criterion of a lane's `view` and the reason, if it has been parked.
    pub fn parked_in(&self, view: &Self) -> Option<(u32, &Refusal)> {
        let own =
            self.acceptance_criteria.iter().filter(|it| view.lane.cycle.criteria.contains(&it.id));
        own.filter_map(|it| Some((it.id, it.parked.as_ref()?))).next()
    }

    /// Takes over what a worker has changed, from the view `before` to the view `after`.
    pub fn take_report(&mut self, before: &Self, after: &Self) {
        let number = after.lane.number.unwrap_or_default();
        let private = self.private_mut(number);
        (private.head, private.lane) = (after.trunk.head.clone(), after.lane.clone());
        private.ownership = after.ownership.clone();

        let is_on_tip = [before, after].iter().all(|view| view.lane.base == self.lane.base);
        if is_on_tip && before.lane.baseline != after.lane.baseline {
            self.lane.baseline.clone_from(&after.lane.baseline);
            self.lane.failing.clone_from(&after.lane.failing);
            self.trunk.landing.iter_mut().for_each(|it| it.is_tip_unmeasured = false);
        }
        self.take_criteria(&before.acceptance_criteria, &after.acceptance_criteria);
        self.take_concerns(before, after);
        self.take_spending(before, after);
        self.trunk.began_untested |= after.trunk.began_untested;
        self.trunk.uses_snapshots |= after.trunk.uses_snapshots;
        self.trunk.known_missing.extend(after.trunk.known_missing.iter().cloned());
        self.options.is_ordered |= after.options.is_ordered;
        self.files_changed.extend(after.files_changed.iter().cloned());
        copy_if_changed(&mut self.gates, &before.gates, &after.gates);
        copy_if_changed(&mut self.challenge, &before.challenge, &after.challenge);
        copy_if_changed(&mut self.change, &before.change, &after.change);
        copy_if_changed(
            &mut self.last_test_result,
            &before.last_test_result,
            &after.last_test_result,
        );
        match after.status {
            Status::InProgress => {
                copy_if_changed(&mut self.reason, &before.reason, &after.reason);
                copy_if_changed(&mut self.summary, &before.summary, &after.summary);
            }
            _ if before.status == Status::InProgress => self.take_ending(number, after),
            _ => {}
        }
    }

    fn take_criteria(&mut self, before: &[Criterion], after: &[Criterion]) {
        // Only a plan shortens the list, and no other lane works beside a plan.
        if after.len() < before.len() {
            self.acceptance_criteria.truncate(after.len());
        }
        for (place, criterion) in after.iter().enumerate() {
            match (before.get(place), self.acceptance_criteria.get_mut(place)) {
                (Some(was), _) if was == criterion => {}
                (_, Some(own)) => *own = criterion.clone(),
                (_, None) => self.acceptance_criteria.push(criterion.clone()),
            }
        }
    }

    fn take_concerns(&mut self, before: &Self, after: &Self) {
        let is_gone =
            |item: &ReviewItem| before.review.contains(item) && !after.review.contains(item);
        self.review.retain(|item| !is_gone(item));
        self.notes.retain(|note| !before.notes.contains(note) || after.notes.contains(note));
        let items = after.review.iter().filter(|item| !before.review.contains(item));
        let notes = after.notes.iter().filter(|note| !before.notes.contains(note));
        for concern in items.map(|item| &item.concern).chain(notes) {
            self.raise(concern.clone());
        }
        copy_if_changed(&mut self.reopened, &before.reopened, &after.reopened);
    }

    /// Adds what the worker has spent. Time is the coordinator's to count, since the lanes spend it together.
    fn take_spending(&mut self, before: &Self, after: &Self) {
        self.spent.turns += after.spent.turns - before.spent.turns;
        self.spent.usage.tokens += after.spent.usage.tokens - before.spent.usage.tokens;
        self.spent.usage.cost_usd += after.spent.usage.cost_usd - before.spent.usage.cost_usd;
        for attempt in after.attempts.iter().skip(before.attempts.len()) {
            self.current_iteration += 1;
            self.attempts.push(Attempt { number: self.current_iteration, ..attempt.clone() });
        }
    }

    /// Parks the lane's criterion, or lets its ending close the run. The first ending stands, unless a later one is final.
    fn take_ending(&mut self, number: u32, view: &Self) {
        self.leave_queue(number);
        self.private_mut(number).is_idle =
            view.lane.phase == Phase::Decide && view.in_hand().next().is_none();
        if view.reason.as_ref().is_some_and(|reason| self.park(number, reason)) {
            return;
        }
        let stands = |it: &Closing| it.status.is_finished() || !view.status.is_finished();
        if !self.closing.as_ref().is_some_and(stands) {
            self.closing = Some(Closing { status: view.status, reason: view.reason.clone() });
            self.summary = view.summary.clone().filter(|_| view.status.is_finished());
        }
    }
}

fn copy_if_changed<T: Clone + PartialEq>(own: &mut T, before: &T, after: &T) {
    if before != after {
        own.clone_from(after);
    }
}
