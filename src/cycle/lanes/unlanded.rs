//! A commit joins the tip first, and lands on the user's branch when it can. This module keeps track of those in between.

use super::{Closing, Queued, Unlanded};
use crate::cycle::{Lane, Route, Run, Status};
use crate::model::{CommitId, CriterionState, GateKind};
use crate::refusal::Refusal;
use crate::text::count;

impl Run {
    /// Makes what a lane has just committed the tip. `work` is that lane as it stood in COMMIT.
    pub fn advance(&mut self, number: u32, work: Lane) {
        self.leave_queue(number);
        let private = self.private(number).clone();
        let commit = private.head.clone().filter(|_| private.head != self.trunk.head);
        let is_change = commit.is_some() || private.lane.base != self.lane.base;
        let Lane { base, baseline, failing, .. } = private.lane;
        (self.trunk.head, self.lane.snapshot, self.lane.base) = (private.head, base.clone(), base);
        (self.lane.baseline, self.lane.failing) = (baseline, failing);
        self.ownership.user_dirty = private.ownership.user_dirty;
        self.ownership.entangled = private.ownership.entangled;
        self.trunk.awaits_test_gate &= self.gates.command(GateKind::Test).is_none();
        if let Some(landing) = &mut self.trunk.landing {
            (landing.stuck, landing.is_tip_unmeasured) = (Vec::new(), false);
            landing.waiting.extend(is_change.then_some(Unlanded { commit, work }));
        }
    }

    /// Records that the user has all that the tip has.
    pub fn note_landed(&mut self) {
        if let Some((landing, head)) = self.trunk.landing.as_mut().zip(self.trunk.head.clone()) {
            (landing.landed, landing.files) = (head, self.lane.base.clone());
            (landing.waiting, landing.hold) = (Vec::new(), None);
        }
    }

    /// Puts the tip back on what has landed, and queues the waiting work again, ahead of all other.
    ///
    /// The user's branch has moved, and no commit may land on code that it was not validated on. The first
    /// `taken` are not queued, since the user has put their work into `head` themselves.
    pub fn take_back_waiting(&mut self, taken: usize, head: &CommitId) {
        let Some(landing) = &mut self.trunk.landing else { return };
        let mut waiting = std::mem::take(&mut landing.waiting);
        if let Some(first) = waiting.first() {
            self.lane.baseline.clone_from(&first.work.baseline);
        }
        landing.hold = None;
        self.trunk.head = Some(landing.landed.clone());
        (self.lane.base, self.lane.snapshot) = (landing.files.clone(), landing.files.clone());
        let theirs: Vec<_> = waiting.drain(..taken).flat_map(|it| it.commit).collect();
        let evidence = self.acceptance_criteria.iter_mut().flat_map(|it| &mut it.evidence);
        let commits = evidence.flat_map(|it| &mut it.commit).filter(|it| theirs.contains(it));
        commits.for_each(|commit| *commit = head.clone());
        for (place, Unlanded { commit, mut work }) in waiting.into_iter().enumerate() {
            let criteria = &work.cycle.criteria;
            if work.cycle.route != Route::Repair {
                self.reopen(criteria);
                self.review
                    .retain(|it| it.concern.criterion.is_none_or(|id| !criteria.contains(&id)));
            }
            self.set_states(criteria, CriterionState::Working);
            self.change.commits.retain(|it| Some(&it.id) != commit.as_ref());
            // Its iteration has been counted.
            work.cycle.turns = 0;
            self.queue.insert(place, Queued::Shelved(work.into()));
        }
    }

    /// Ends the run as its closing says, once no worker is left. Work that has not landed is never a success.
    ///
    /// The run stays in progress if the user has meanwhile sent some of its work through the queue again.
    pub fn close(&mut self) {
        let Some(Closing { status, reason }) = self.closing.take() else { return };
        let is_success = matches!(status, Status::Completed | Status::NeedsReview);
        let has_more = !self.queue.is_empty() || self.next_ready().is_some();
        if !status.is_finished() || (is_success && (has_more || self.unlanded().is_some())) {
            self.summary = None;
        }
        let (status, reason) = match (self.unlanded(), reason) {
            _ if is_success && has_more => return,
            (Some(unlanded), reason) if is_success || reason.is_none() => {
                (Status::Blocked, Some(unlanded))
            }
            (_, reason) if is_success && !self.review.is_empty() => (Status::NeedsReview, reason),
            (_, reason) => (status, reason),
        };
        self.reason = reason;
        self.wind_up(status);
    }

    /// Returns why commits wait and where they are, if any do.
    pub fn unlanded(&self) -> Option<Refusal> {
        let landing = self.trunk.landing.as_ref().filter(|it| !it.waiting.is_empty())?;
        let hold = landing.hold.clone().unwrap_or_else(|| Refusal::new("it was not yet tried"));
        let commits = count(landing.waiting.iter().flat_map(|it| &it.commit).count(), "commit");
        let branch = self.trunk.branch.as_deref().unwrap_or_default();
        let cause = format!("{commits} cannot land on `{branch}` yet: {}", hold.cause);
        let whereabouts = self.trunk.waiting_on.as_ref().map(|it| match self.status.is_finished() {
            true => format!("the work is on the branch `{}`: merge it, or try again with `auto-loop --resume`", it.branch),
            false => format!("the work is on the branch `{}`, and `auto-loop --resume` lands it", it.branch),
        });
        Some(Refusal { cause, hints: hold.hints.into_iter().chain(whereabouts).collect() })
    }
}
