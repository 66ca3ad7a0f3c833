//! What only the user does to a run.

use std::collections::BTreeSet;

use super::{Cycle, Ending, Mode, Phase, Run, Stall, Status, Step, Turn};
use crate::model::{Baseline, Class, ConcernKind, EvidenceKind, GateKind, Gates};
use crate::refusal::Refusal;
use crate::text::some_of;

impl Run {
    /// Whether `--resume` has anything to continue.
    pub fn can_resume(&self, guidance: Option<&str>, max_iterations: Option<u32>) -> bool {
        match self.status {
            Status::NeedsReview => guidance.is_some(),
            Status::Failed => max_iterations.is_some_and(|limit| limit > self.current_iteration),
            status => !status.is_finished(),
        }
    }

    pub fn resume(&mut self, guidance: Option<String>) {
        if self.status == Status::NeedsReview {
            self.send_review_back();
        }
        if guidance.is_none() && self.has_refused_commit() {
            self.resume_refused_commit();
        }
        let question = self.lane.cycle.question.take();
        // Guidance is for the agent, so a turn that blocked is taken again instead of judged again.
        if guidance.is_some() && self.status == Status::Blocked && self.lane.turn.ended().is_some()
        {
            self.lane.turn = Turn::Open;
            if !matches!(self.lane.phase, Phase::Plan | Phase::Red | Phase::Refactor) {
                self.lane.phase = self.working_phase();
            }
        }
        self.guidance.extend(guidance.map(|text| match question {
            Some(question) => format!("{text} (in answer to: {question})"),
            None => text,
        }));
        if self.status != Status::InProgress {
            self.lane.cycle.stall = Stall::default();
        }
        self.status = Status::InProgress;
        self.ownership.undone = None;
        (self.reason, self.summary, self.completed_at) = (None, None, None);
    }

    /// Has the base measured again by each gate that is not as it was `before` the resume, and by
    /// each tool that the machine lacked and may have now.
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
        (self.lane.baseline, self.lane.cycle.verified) = (None, None);
        if self.lane.phase == Phase::Commit {
            self.apply(Step::Validate);
        }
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
        for item in self.review.extract_if(.., |item| is_named(item.id)) {
            let criteria = self.acceptance_criteria.iter_mut();
            let its_own = criteria.filter(|criterion| Some(criterion.id) == item.concern.criterion);
            for evidence in its_own.filter_map(|criterion| criterion.evidence.as_mut()) {
                if (item.concern.kind, evidence.kind)
                    == (ConcernKind::Unproved, EvidenceKind::Unproved)
                {
                    evidence.kind = EvidenceKind::Accepted;
                }
            }
            self.accepted.push(item);
        }
        Ok(())
    }

    /// Completes a run that waited only for its review, unless work has been removed since.
    pub fn close_review(&mut self) {
        if self.status != Status::NeedsReview {
            return;
        }
        let removed: Vec<_> = self.open_criteria().map(|criterion| criterion.id).collect();
        if !removed.is_empty() {
            let cause = format!("the work on criterion {} has been removed", some_of(removed, 20));
            self.summary = None;
            self.end(Ending::new(Status::Stopped, Refusal::new(cause)));
        } else if self.review.is_empty() {
            self.status = Status::Completed;
        }
    }

    /// Forgets the unfinished cycle, whose edits the engine has taken away.
    pub fn drop_cycle(&mut self) {
        self.lane.unfinished.clear();
        self.restart_cycle();
    }

    /// The criterion in hand begins again, with the edits that there are.
    pub fn restart_cycle(&mut self) {
        if !self.lane.cycle.criteria.is_empty() {
            (self.lane.cycle, self.lane.thread) = (Cycle::default(), None);
            (self.lane.phase, self.lane.turn) = (Phase::Decide, Turn::Skipped);
        }
    }

    /// An unproved criterion starts again. Any other keeps its evidence and gets a turn of repair.
    fn send_review_back(&mut self) {
        let last = self.acceptance_criteria.last().map(|criterion| criterion.id);
        self.reopened = std::mem::take(&mut self.review);
        let about: BTreeSet<_> =
            self.reopened.iter().filter_map(|item| item.concern.criterion.or(last)).collect();
        for criterion in &mut self.acceptance_criteria {
            let is_named = about.contains(&criterion.id);
            let is_unproved = criterion.evidence_of(EvidenceKind::Unproved).is_some();
            if self.mode == Mode::Iterate || (is_named && is_unproved) {
                criterion.reopen();
            } else if is_named {
                criterion.done = false;
            }
        }
    }
}
