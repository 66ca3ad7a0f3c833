//! This module applies each step to the run, which gives its next state.

use std::collections::BTreeSet;

use super::{
    Committed, Cycle, Ending, Mode, Phase, Progress, Route, Run, Stall, Status, Step, Stuck, Turn,
    TurnEnd, Verified,
};
use crate::model::{
    AgentNote, Attempt, AttemptOutcome, Claim, Concern, ConcernKind, CriterionState, Fault,
    Missing, Record, Rejection, RepoPath, ReviewItem,
};
use crate::refusal::Refusal;
use crate::shell;
use crate::text::{count, some_of};

impl Run {
    /// Applies a step whose effects the engine has carried out.
    pub fn apply(&mut self, step: Step) {
        match step {
            Step::Baseline(baseline, removed) => {
                self.trunk.began_untested |=
                    self.lane.phase == Phase::Baseline && baseline.tests().is_empty();
                self.reopen(&removed);
                let needs_plan =
                    self.acceptance_criteria.is_empty() && self.options.shard.is_none();
                match (self.lane.phase, needs_plan) {
                    (Phase::Baseline, true) => self.open_turn(Phase::Plan),
                    (Phase::Baseline, false) => self.lane.phase = Phase::Decide,
                    _ => {}
                }
            }
            Step::DropPlugins => self.gates.without_plugins = true,
            Step::Unready(lacking) => {
                self.trunk.known_missing.extend(lacking.iter().map(|missing| missing.name.clone()));
                let mut reason = Missing::explain(&lacking);
                let starts = |command: &String| {
                    lacking
                        .iter()
                        .any(|missing| shell::first_command(command).first() == Some(&missing.name))
                };
                for (kind, _) in self.gates.commands.iter().filter(|(_, command)| starts(command)) {
                    reason = reason
                        .hint(format!("or correct the gate: `auto-loop --resume --{kind} CMD`"));
                }
                self.end(Ending::new(Status::Blocked, reason));
            }
            Step::Plan(criteria) => {
                let is_ordering = self.is_ordering();
                let needs_approval =
                    self.lane.phase == Phase::Plan && self.options.approve && !is_ordering;
                if is_ordering {
                    self.lane.put_aside();
                }
                self.options.is_ordered |= self.jobs() > 1;
                (self.acceptance_criteria, self.lane.thread) = (criteria, None);
                (self.lane.phase, self.lane.turn) = (Phase::Decide, Turn::Skipped);
                if needs_approval || self.options.is_plan_only {
                    self.lane.phase = Phase::Approve;
                    let reason = Refusal::new("the plan waits for your approval")
                        .hint("read and edit .auto-loop/criteria.md");
                    self.end(Ending::new(Status::Stopped, reason));
                }
            }
            Step::Begin(criteria, route) => self.begin(criteria, route),
            Step::Red(route, progress) => {
                self.pass_gate_trial();
                self.trunk.uses_snapshots |=
                    route.red().is_some_and(|red| !red.snapshots.is_empty());
                self.lane.cycle.route = route;
                match progress {
                    Progress::WorkToDo => self.open_turn(Phase::Green),
                    Progress::WorkDone => self.lane.phase = Phase::Green,
                }
            }
            Step::Green(Progress::WorkToDo) => {
                self.lane.cycle.refactored = true;
                self.open_turn(Phase::Refactor);
            }
            Step::Mend(weaknesses) => {
                self.lane.cycle.weaknesses = weaknesses;
                self.apply(Step::Green(Progress::WorkToDo));
            }
            Step::Green(Progress::WorkDone) | Step::Validate => {
                (self.lane.phase, self.lane.cycle.verified) = (Phase::Validate, None);
            }
            Step::Record(recording) => self.lane.cycle.recorded.extend(recording.files),
            Step::Adopt(files) => self.ownership.adopt(&files),
            Step::Valid(verified, _) => {
                (self.lane.phase, self.lane.cycle.verified) = (Phase::Commit, Some(verified));
            }
            Step::Committed(verified, committed) => self.close_cycle(&verified, committed),
            Step::Reopen(broken) => self.reopen(&broken),
            Step::Challenge => self.begin_challenge(),
            Step::Challenged(objection, concerns) => self.end_challenge(objection, concerns),
            Step::SetAside(concerns) => self.set_objection_aside(concerns),
            Step::Finish(concerns) => self.finish(concerns),
            Step::Reject(rejection) => self.reject(rejection),
            Step::Bar(rejection, ending) => {
                self.lane.cycle.rejection = Some(rejection);
                self.end(ending);
            }
            Step::End(ending) => self.end(ending),
            Step::Commit(_) | Step::RollBack(_) | Step::Wait => {}
        }
    }

    /// Closes the agent's turn, with what it left in the inbox.
    pub fn end_turn(&mut self, mut end: TurnEnd, notes: Vec<AgentNote>) {
        if end.changed_tree {
            self.note_dropped_edits();
        }
        for note in notes {
            match note {
                AgentNote::Record(record) => {
                    self.lane.cycle.record = Some(record.after(self.lane.cycle.record.take()))
                }
                AgentNote::Waive(reason) => self.lane.cycle.waiver = Some(reason),
                AgentNote::Describe(message) => self.lane.cycle.message = Some(message),
                AgentNote::Ask(question) => self.lane.cycle.question = Some(question),
                AgentNote::Complete(claim, summary) => end.claim = Some((claim, summary)),
            }
        }
        let record = self.lane.cycle.record.as_ref().filter(|_| self.mode == Mode::Iterate);
        end.claim = end.claim.or(record.and_then(Record::claim));
        // A kill can make the same turn end twice, so what its first end saw is kept.
        if let Some(earlier) = self.lane.turn.ended() {
            end.changed_tree |= earlier.changed_tree;
            end.claim = end.claim.or(earlier.claim.clone());
        }
        if self.lane.turn == Turn::Open {
            self.lane.cycle.turns += 1;
            self.spent.turns += 1;
            self.lane.cycle.merge.iter_mut().for_each(|merge| merge.is_unseen = false);
            self.retry_refused_commit();
        } else if self.lane.phase == Phase::Commit {
            self.apply(Step::Validate);
        }
        self.lane.cycle.recorded.clear();
        self.lane.cycle.probes = None;
        self.lane.turn = Turn::Ended(end);
    }

    /// Returns the ending that the agent has asked for, by giving up or by asking a question. It cannot ask for
    /// success.
    pub(super) fn agents_ending(&self) -> Option<Ending> {
        if self.lane.phase == Phase::Challenge {
            return None;
        }
        let gave_up = |summary| Refusal::new(format!("the agent gave up: {summary}"));
        match (&self.lane.turn.ended()?.claim, &self.lane.cycle.question) {
            (Some((Claim::Failed, summary)), _) => {
                let higher =
                    format!("{} {}", self.mode.limit_flag(), self.max_iterations.saturating_add(1));
                let hint = format!("reopen it with `auto-loop --resume \"guidance\" {higher}`");
                Some(Ending::new(Status::Failed, gave_up(summary).hint(hint)))
            }
            (Some((Claim::Abandoned, summary)), _) => {
                Some(Ending::new(Status::Abandoned, gave_up(summary)))
            }
            (_, Some(question)) => {
                let reason = Refusal::new(format!("the agent asks: {question}"))
                    .hint("answer with `auto-loop --resume \"your answer\"`");
                Some(Ending::stuck(Stuck::Question, reason))
            }
            _ => None,
        }
    }

    /// Adds a note or a review item, unless the user has it already.
    pub fn raise(&mut self, mut concern: Concern) {
        concern.criterion = concern.criterion.or(self.criterion().map(|criterion| criterion.id));
        self.raise_for_run(concern);
    }

    /// Raises a concern that is not about the criterion in hand.
    pub fn raise_for_run(&mut self, concern: Concern) {
        if self.raised().any(|known| *known == concern) {
            return;
        }
        if concern.kind.is_note() && !self.options.strict {
            return self.notes.push(concern);
        }
        // An item that is found here again takes the place of the one that came with an import.
        let is_same = |it: &&mut Concern| {
            it.exported_as == Some(concern.kind) && it.criterion == concern.criterion
        };
        if let Some(known) = self.review.iter_mut().map(|it| &mut it.concern).find(is_same) {
            *known = concern;
            return;
        }
        let items = self.review.iter().chain(&self.accepted).chain(&self.reopened);
        let id = items.map(|item| item.id).max().unwrap_or(0) + 1;
        self.review.push(ReviewItem { id, concern });
    }

    pub fn end(&mut self, mut ending: Ending) {
        if self.lane.phase == Phase::Challenge && ending.status != Status::Stopped {
            ending.reason = ending
                .reason
                .hint("or finish without the challenge: `auto-loop --resume --no-challenge`");
        }
        self.call_off_gate_trial();
        if self.agents_ending().is_some() {
            if ending.status.is_finished() {
                self.summary = self.lane.turn.claim().map(|(_, summary)| summary.clone());
                self.use_iteration(AttemptOutcome::Failure, &[], "gave up");
            } else {
                // A turn that ends in a question is not judged.
                self.lane.cycle.turns = self.lane.cycle.turns.saturating_sub(1);
            }
            self.lane.turn = Turn::Open;
        }
        self.lane.cycle.stuck = ending.stuck;
        self.reason = Some(self.with_hooks_words(ending.reason));
        self.wind_up(ending.status);
    }

    pub(super) fn begin(&mut self, criteria: BTreeSet<u32>, route: Route) {
        let phase = if route == Route::Undecided { Phase::Red } else { self.working_phase() };
        // A check may hold already, so it is tried before any turn. An item that the user sent back always gets a turn.
        let may_hold = route == Route::Commands && self.reopened.is_empty();
        self.set_states(&criteria, CriterionState::Working);
        let cycle = Cycle { criteria, route, head: self.trunk.head.clone(), ..Cycle::default() };
        let waiting = std::mem::replace(&mut self.lane.cycle, cycle);
        self.lane.thread = None;
        (self.lane.phase, self.lane.turn) =
            (phase, if may_hold { Turn::Skipped } else { Turn::Open });
        self.lane.begin_with_import(waiting);
    }

    pub(super) fn set_states(&mut self, ids: &BTreeSet<u32>, state: CriterionState) {
        let named =
            self.acceptance_criteria.iter_mut().filter(|criterion| ids.contains(&criterion.id));
        named.for_each(|criterion| criterion.set_state(state));
    }

    pub fn reopen(&mut self, ids: &BTreeSet<u32>) {
        for criterion in self.acceptance_criteria.iter_mut().filter(|c| ids.contains(&c.id)) {
            criterion.reopen();
        }
        self.notes.retain(|note| note.criterion.is_none_or(|id| !ids.contains(&id)));
        self.review.retain(|ReviewItem { concern, .. }| {
            concern.kind != ConcernKind::Unproved
                || concern.criterion.is_none_or(|id| !ids.contains(&id))
        });
    }

    pub(super) fn working_phase(&self) -> Phase {
        match self.mode {
            Mode::Tdd => Phase::Green,
            Mode::Iterate => Phase::Attempt,
        }
    }

    fn open_turn(&mut self, phase: Phase) {
        (self.lane.phase, self.lane.turn) = (phase, Turn::Open);
        (self.lane.cycle.rejection, self.lane.cycle.stall) = (None, Stall::default());
    }

    /// Sends the turn back. Its edits stay, and the agent gets another turn if the limits allow.
    fn reject(&mut self, rejection: Rejection) {
        self.call_off_gate_trial();
        let turn = std::mem::replace(&mut self.lane.turn, Turn::Open);
        // An import's tests must not be frozen as it bent them.
        let is_bent_import = rejection.fault == Fault::Bent
            && self.lane.untouched_import().is_some()
            && self.lane.cycle.route.red().is_some();
        if rejection.fault == Fault::PassesAlready || is_bent_import {
            (self.lane.cycle.route, self.lane.phase) = (Route::Undecided, Phase::Red);
        }
        if self.lane.phase != Phase::Red {
            self.lane.phase = self.working_phase();
        }
        // Work that is queued again has had its iteration, and shelved work may find none left.
        let is_free = self.lane.cycle.count_failed_merge() == Some(1)
            || (self.is_in_lane() && self.lane.cycle.turns == 0)
            || self.no_iteration_to_judge().is_some();
        self.lane.cycle.verified.take_if(|_| !rejection.fault.is_a_hooks());
        let earlier = self.lane.cycle.rejection.replace(rejection.clone());
        let Some(end) = turn.ended().filter(|end| !end.cut_short && !is_free) else { return };
        let stall = &mut self.lane.cycle.stall;
        let repeats = earlier.is_some_and(|earlier| rejection.repeats(&earlier));
        stall.unchanged = if end.changed_tree { 0 } else { stall.unchanged + 1 };
        stall.same_failures = if repeats { stall.same_failures + 1 } else { 1 };
        stall.note_denials(&end.denied);
        self.use_iteration(AttemptOutcome::Failure, &rejection.met, &rejection.to_string());
        if let Some(mut ending) = self.limit_reached().or_else(|| self.stalled(&end.said)) {
            ending.reason.hints.append(&mut self.lane.cycle.stall.denied);
            self.end(ending);
        }
    }

    fn close_cycle(
        &mut self,
        verified: &Verified,
        Committed { commit, files, concern }: Committed,
    ) {
        self.set_states(&self.lane.cycle.criteria.clone(), CriterionState::Open);
        self.drop_exported_standing(&self.lane.cycle.criteria.clone());
        for (id, mut evidence) in verified.evidence().iter().cloned() {
            evidence.commit = evidence.commit.or(commit.clone());
            let criterion = self.acceptance_criteria.iter_mut().find(|c| c.id == id);
            criterion.into_iter().for_each(|criterion| criterion.close(evidence.clone()));
        }
        verified.concerns().iter().cloned().chain(concern).for_each(|concern| self.raise(concern));
        self.files_changed.extend(files);
        if self.lane.cycle.turns > 0 {
            match Vec::from_iter(verified.evidence().iter().map(|(id, _)| *id)) {
                met if met.is_empty() => {
                    self.use_iteration(AttemptOutcome::Failure, &met, "nothing was built")
                }
                met => self.use_iteration(AttemptOutcome::Success, &met, "passed"),
            }
        }
        self.summary = self.lane.turn.claim().map(|(_, summary)| summary.clone());
        (self.lane.base, self.lane.baseline) = (verified.tree().clone(), verified.baseline.clone());
        self.lane.forget_cycle();
    }

    /// Counts an iteration and records its attempt, in the agent's words if it left any.
    pub(super) fn use_iteration(&mut self, outcome: AttemptOutcome, met: &[u32], observed: &str) {
        self.current_iteration += 1;
        let record = self.lane.cycle.record.take();
        let edited = |files: &BTreeSet<RepoPath>| match files.len() {
            0 => "changed nothing".to_owned(),
            _ => format!("changed {}", some_of(files, 4)),
        };
        self.attempts.push(Attempt {
            number: self.current_iteration,
            action: record
                .as_ref()
                .map_or_else(|| edited(&self.lane.unfinished), |r| r.action.clone()),
            outcome,
            observed: observed.to_owned(),
            claimed: record.as_ref().and_then(|record| record.outcome),
            criteria_met: met.to_vec(),
            criteria_failed: self
                .lane
                .cycle
                .criteria
                .iter()
                .filter(|id| !met.contains(id))
                .copied()
                .collect(),
            learning: record.as_ref().map(|record| record.learning.clone()),
            next_approach: record.and_then(|record| record.next),
            tree: self.lane.snapshot.clone(),
        });
    }

    fn finish(&mut self, concerns: Vec<Concern>) {
        // Notes that each ending judges afresh are dropped. The rest are raised again, in case the run has become
        // strict.
        self.notes.retain(|note| !note.kind.is_judged_again());
        let notes = std::mem::take(&mut self.notes);
        notes.into_iter().chain(concerns).for_each(|concern| self.raise(concern));
        self.reopened.clear();
        self.wind_up(if self.review.is_empty() { Status::Completed } else { Status::NeedsReview });
    }

    pub(super) fn wind_up(&mut self, status: Status) {
        self.status = status;
        let mut seen = BTreeSet::new();
        let learnings = self.attempts.iter().filter_map(|attempt| attempt.learning.clone());
        self.key_learnings = learnings.filter(|learning| seen.insert(learning.clone())).collect();
        let used = count(self.current_iteration as usize, self.mode.unit());
        let summary = format!("{} in {used}", self.progress());
        self.summary.get_or_insert(summary);
    }
}
