//! This module holds the changes that only the user makes to a run: resume, accept, skip and undo.

use std::collections::BTreeSet;

use super::{Ending, Mode, Phase, Run, Stall, Status, Step, Turn};
use crate::model::{
    Baseline, Class, Concern, ConcernKind, CriterionState, EvidenceKind, GateKind, Gates,
    ReviewItem,
};
use crate::refusal::Refusal;
use crate::text::{count, some_of};

/// Guidance is what the user tells the agent at a resume.
#[derive(Debug, Clone)]
pub struct Guidance {
    pub text: String,
    /// It is meant for these criteria, or for all if there are none.
    pub criteria: BTreeSet<u32>,
}

impl Run {
    /// Tells whether `--resume` has anything to continue.
    pub fn can_resume(&self, guidance: Option<&Guidance>, max_iterations: Option<u32>) -> bool {
        match self.status {
            Status::NeedsReview => guidance.is_some(),
            Status::Completed => guidance.is_some_and(|it| !it.criteria.is_empty()),
            Status::Failed => max_iterations.is_some_and(|limit| limit > self.current_iteration),
            status => !status.is_finished(),
        }
    }

    pub fn resume(&mut self, guidance: Option<Guidance>) {
        let named = guidance.as_ref().map(|it| it.criteria.clone()).unwrap_or_default();
        let guidance = guidance.map(|it| it.text);
        // A run that was only interrupted has nothing new to tell a parked criterion.
        if guidance.is_some() || self.status == Status::Blocked {
            self.unpark(&named);
        }
        if self.status == Status::NeedsReview || !named.is_empty() {
            self.send_back(&named);
        }
        let mut questions = Vec::new();
        self.for_each_lane(|run| {
            let is_parked = run.in_hand().any(|it| it.state() == CriterionState::Parked);
            if !is_parked {
                questions.extend(run.resume_lane(guidance.is_some()));
            }
        });
        let guidance = guidance.map(|text| match &questions[..] {
            [] => text,
            questions => format!("{text} (in answer to: {})", questions.join("; ")),
        });
        for criterion in self.acceptance_criteria.iter_mut().filter(|it| named.contains(&it.id)) {
            criterion.guidance.extend(guidance.clone());
        }
        self.guidance.extend(guidance);
        // A kill may have come between one lane's final ending and the run's.
        self.closing.take_if(|it| !it.status.is_finished());
        self.kept.retain(|it| it.criteria.is_empty());
        self.status = Status::InProgress;
        self.ownership.undone = None;
        (self.reason, self.completed_at) = (None, None);
        self.summary.take_if(|_| self.closing.is_none());
    }

    /// Makes the lane ready to go on, and returns the question that it was waiting on.
    fn resume_lane(&mut self, has_guidance: bool) -> Option<String> {
        if !has_guidance && self.lane.cycle.has_refused_commit() {
            self.resume_refused_commit();
        }
        let was_stuck = self.lane.cycle.stuck.take().is_some();
        let was_blocked = was_stuck || self.status == Status::Blocked;
        // Guidance is for the agent, so a turn that blocked is taken again instead of judged again.
        if has_guidance && was_blocked && self.lane.turn.ended().is_some() {
            self.lane.turn = Turn::Open;
            if !matches!(
                self.lane.phase,
                Phase::Plan | Phase::Red | Phase::Refactor | Phase::Challenge
            ) {
                self.lane.phase = self.working_phase();
            }
        }
        if was_stuck || self.status != Status::InProgress {
            self.lane.cycle.stall = Stall::default();
        }
        self.lane.cycle.question.take()
    }

    /// Marks gates to be run on the base again: each that is not as it was `before` the resume, and each whose tool the
    /// machine lacked and may have now.
    pub fn outdate_baseline(&mut self, before: &Gates, baseline: &mut Baseline) {
        let kinds = before.commands.keys().chain(self.gates.commands.keys()).copied();
        let could_not_run = |kind| {
            let report = baseline.reports().get(&kind).filter(|_| kind != GateKind::Test);
            report.is_some_and(|report| report.class() > Class::Code)
        };
        let is_changed = |kind| before.command(kind) != self.gates.command(kind);
        let outdated: BTreeSet<_> =
            kinds.filter(|it| is_changed(*it) || could_not_run(*it)).collect();
        if outdated.is_empty() {
            return;
        }
        baseline.outdate(&outdated);
        self.for_each_lane(|run| {
            (run.lane.baseline, run.lane.cycle.verified) = (None, None);
            if run.lane.phase == Phase::Commit {
                run.apply(Step::Validate);
            }
        });
    }

    /// Accepts the named review items, or all of them.
    pub fn accept(&mut self, ids: &[u32]) -> Result<(), Refusal> {
        let open: Vec<_> = self.review.iter().map(|item| item.id).collect();
        if open.is_empty() {
            return Err(Refusal::new(format!("nothing needs review: the run is {}", self.status)));
        }
        if let Some(unknown) = ids.iter().find(|id| !open.contains(id)) {
            return Err(Refusal::new(format!("there is no review item {unknown}"))
                .hint(format!("the open ones are {}", some_of(open, 20))));
        }
        let is_named = |id| ids.is_empty() || ids.contains(&id);
        let accepted: Vec<_> = self.review.extract_if(.., |item| is_named(item.id)).collect();
        for Concern { kind, criterion, .. } in accepted.iter().map(|item| &item.concern) {
            let Some(criterion) =
                self.acceptance_criteria.iter_mut().find(|it| Some(it.id) == *criterion)
            else {
                continue;
            };
            match (kind, &mut criterion.evidence) {
                (ConcernKind::NotBuilt, _) => criterion.set_state(CriterionState::Skipped),
                (ConcernKind::Unproved, Some(evidence))
                    if evidence.kind == EvidenceKind::Unproved =>
                {
                    evidence.kind = EvidenceKind::Accepted;
                }
                _ => {}
            }
        }
        self.accepted.extend(accepted);
        Ok(())
    }

    /// Refuses ids that name no criterion.
    pub fn ensure_criteria_exist(&self, ids: &BTreeSet<u32>) -> Result<(), Refusal> {
        let total = self.acceptance_criteria.len();
        match ids.iter().find(|id| self.acceptance_criteria.iter().all(|it| it.id != **id)) {
            None => Ok(()),
            Some(unknown) => {
                Err(Refusal::new(format!("there is no criterion {unknown}")).hint(format!(
                    "the run has {}; `auto-loop --status` lists them",
                    count(total, "criterion")
                )))
            }
        }
    }

    /// Refuses to skip criteria that are not there, or that are done.
    pub fn ensure_can_skip(&self, ids: &BTreeSet<u32>) -> Result<(), Refusal> {
        self.ensure_criteria_exist(ids)?;
        match self.acceptance_criteria.iter().find(|it| ids.contains(&it.id) && it.is_done()) {
            None => Ok(()),
            Some(done) => {
                Err(Refusal::new(format!("criterion {} is done, so it cannot be skipped", done.id))
                    .hint("to take its work away, revert its commit"))
            }
        }
    }

    /// Drops criteria from the run. The engine has taken away any edits that were made for them.
    pub fn skip(&mut self, ids: &BTreeSet<u32>) {
        self.for_each_lane(|run| {
            if !run.lane.cycle.criteria.is_disjoint(ids) {
                run.restart_cycle();
            }
        });
        self.set_states(ids, CriterionState::Skipped);
        self.park_dependants();
        let is_moot = |item: &mut ReviewItem| {
            item.concern.exported_as.unwrap_or(item.concern.kind) == ConcernKind::NotBuilt
                && item.concern.criterion.is_some_and(|id| ids.contains(&id))
        };
        self.accepted.extend(self.review.extract_if(.., is_moot));
    }

    /// Completes a run that waited only for its review, unless work has been removed since.
    pub fn close_review(&mut self) {
        if self.status != Status::NeedsReview {
            return;
        }
        let removed: Vec<_> = self
            .open_criteria()
            .filter(|it| !self.is_unbuilt(it))
            .map(|criterion| criterion.id)
            .collect();
        if !removed.is_empty() {
            let cause = format!("the work on criterion {} has been removed", some_of(removed, 20));
            self.summary = None;
            self.end(Ending::new(Status::Stopped, Refusal::new(cause)));
            return;
        }
        self.summary = self.summary.take().filter(|_| self.mode == Mode::Iterate);
        self.wind_up(if self.review.is_empty() { Status::Completed } else { Status::NeedsReview });
    }

    /// Forgets the unfinished cycle, whose edits the engine has taken away.
    pub fn drop_cycle(&mut self) {
        self.lane.unfinished.clear();
        self.restart_cycle();
    }

    /// Begins the criterion in hand again, and keeps the edits that there are.
    pub fn restart_cycle(&mut self) {
        if !self.lane.cycle.criteria.is_empty() {
            self.set_states(&self.lane.cycle.criteria.clone(), CriterionState::Open);
            self.lane.forget_cycle();
        }
    }

    /// Sends back the `named` criteria with their review items, or every item if none is named.
    ///
    /// An unproved criterion starts again. Any other keeps its evidence and gets a turn of repair.
    fn send_back(&mut self, named: &BTreeSet<u32>) {
        let is_sent = |item: &mut ReviewItem| {
            named.is_empty() || item.concern.criterion.is_some_and(|id| named.contains(&id))
        };
        self.reopened.extend(self.review.extract_if(.., is_sent));
        // An item about the whole run is repaired under the last criterion that has work.
        let last = self.acceptance_criteria.iter().rfind(|it| it.is_done()).map(|it| it.id);
        let of_items = self.reopened.iter().filter_map(|item| item.concern.criterion.or(last));
        let about = if named.is_empty() { of_items.collect() } else { named.clone() };
        for criterion in &mut self.acceptance_criteria {
            let is_redone = self.mode == Mode::Iterate && criterion.is_done();
            match criterion.evidence.as_ref().map(|evidence| evidence.kind) {
                _ if matches!(
                    criterion.state(),
                    CriterionState::Working | CriterionState::Parked
                ) => {}
                _ if is_redone => criterion.reopen(),
                _ if !about.contains(&criterion.id) => {}
                None | Some(EvidenceKind::Unproved) => criterion.reopen(),
                Some(_) => criterion.set_state(CriterionState::Open),
            }
        }
    }
}
