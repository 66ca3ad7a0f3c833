//! Judges a finished turn, and takes steps until the agent is needed again or the run ends.
//! All three ways in come through [`Engine::end_turn`].

use anyhow::Result;
use chrono::Utc;

use super::gate_runner::GateContext;
use super::gather::FactGatherer;
use super::lanes::LaneUnusable;
use super::{Engine, Event, settings};
use crate::cycle::{
    self, AtWork, Ending, Execution, Facts, Need, Phase, Status, Step, Timeline, Turn, TurnEnd,
};
use crate::model::{Agent, GateKind, Report};
use crate::process::{self, Interrupted};
use crate::prompt;
use crate::refusal::Refusal;
use crate::test_side::TestSideRules;

impl Engine<'_> {
    /// Ends the turn of an agent that auto-loop does not drive. Changes nothing if the run has ended.
    pub fn step(&mut self, said: &str) -> Result<()> {
        self.ensure_ours()?;
        if self.run.status != Status::InProgress {
            return Ok(());
        }
        if self.run.has_lanes() {
            self.catch_up_with_user()?;
            self.leave_lanes()?;
        }
        self.ensure_same_branch()?;
        let timeline = if self.run.agent.is_child() {
            // The process that drove the child has died.
            self.timeline_while_away()?
        } else {
            self.count_time_away(Utc::now());
            self.timeline_of_turn()?
        };
        self.end_turn(TurnEnd { said: self.secrets.scrub(said), ..TurnEnd::default() }, &timeline)
    }

    pub(super) fn end_turn(&mut self, end: TurnEnd, timeline: &Timeline) -> Result<()> {
        self.guarded(|engine| {
            engine.keep_edits_to_siblings()?;
            engine.ensure_same_branch()?;
            let changed_tree = engine.take_in(timeline)?.has_work;
            let (notes, batch) = engine.project.notes(&engine.run, &engine.secrets)?;
            let has_news = changed_tree || !notes.is_empty();
            let is_over = match engine.run.lane.turn {
                Turn::Open if engine.run.agent == Agent::None => {
                    has_news || !engine.project.store.owes_instruction()
                }
                Turn::Open => true,
                // A judgement that a kill cut short is taken up where it was, unless there is more to judge.
                Turn::Ended(_) => has_news,
                Turn::Skipped => false,
            };
            if is_over {
                engine.run.end_turn(TurnEnd { changed_tree, ..end }, notes);
                engine.run.lane.notes_read = batch;
            }
            engine.save()?;
            process::crash_point("after-turn");
            engine.project.store.clear_read_notes(engine.run.lane.notes_read)?;
            engine.take_steps()
        })
    }

    /// Ends the run from outside the cycle, with the turn in flight neither judged nor counted.
    pub fn pause(&mut self, ending: Ending) -> Result<()> {
        // The user must hear why the run ended, even if the tree cannot be read just now.
        if !self.run.has_lanes() {
            self.run.ownership.unseen_until = self.final_snapshot().is_err().then(Utc::now);
        }
        self.run.end(ending);
        self.wind_up()
    }

    fn final_snapshot(&mut self) -> Result<()> {
        self.ensure_same_branch()?;
        let timeline = match self.unseen.unwrap_or(self.last_at_work()) {
            AtWork::Agent if self.run.agent.session_id().is_some() => self.timeline_while_away()?,
            at_work => Timeline::of(at_work),
        };
        self.take_in(&timeline).map(drop)
    }

    /// Takes as the agent's what it wrote after the run was paused, before it had heard of that.
    pub fn take_late_edits(&mut self) -> Result<()> {
        if self.run.status != Status::Stopped || self.run.lane.turn != Turn::Open {
            return Ok(());
        }
        self.ensure_same_branch()?;
        let timeline = self.timeline_of_turn()?;
        self.take_in(&timeline)?;
        self.save()
    }

    /// Runs `work`, and turns a signal or a refusal into an ending that can be resumed.
    pub(super) fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outcome = work(self);
        self.gatherer.release_scratch();
        let Err(error) = outcome else { return Ok(()) };
        if error.is::<Interrupted>() {
            return self.pause(Ending::new(Status::Stopped, Refusal::new("interrupted")));
        }
        self.pause(Ending::new(Status::Blocked, self.scrubbed(error.downcast()?)))
    }

    pub(super) fn scrubbed(&self, Refusal { cause, hints }: Refusal) -> Refusal {
        let hints = hints.iter().map(|hint| self.secrets.mask(hint).into_owned()).collect();
        Refusal { cause: self.secrets.scrub(&cause), hints }
    }

    pub(super) fn take_steps(&mut self) -> Result<()> {
        if self.run.has_lanes() {
            return Ok(());
        }
        self.prepare_facts()?;
        self.facts.edited_submodules = self.edited_submodules()?;
        let mut rules = self.test_side_rules()?;
        while self.run.status == Status::InProgress {
            process::check_interrupted()?;
            match cycle::next(&self.run, &self.facts) {
                Err(Need::Settle) => self.settle()?,
                Err(Need::Permit(permit)) => self.ask_for(permit)?,
                Err(Need::Committed) => self.facts.committed = Some(self.committed_state()?),
                Err(need) => self.gather(need, &rules)?,
                Ok(Step::Wait) if self.is_asked_to_stop() => {
                    self.run.end(Ending::by_stop_file());
                }
                Ok(Step::Wait) => break,
                Ok(Step::Begin(..)) if self.is_importing() && self.is_asked_to_stop() => {
                    self.run.end(Ending::by_stop_file());
                }
                Ok(step @ Step::Begin(..)) if self.is_importing() => {
                    self.take(step)?;
                    // Its work stands for a turn, which may have set up the gates.
                    self.prepare_facts()?;
                    rules = self.test_side_rules()?;
                }
                Ok(step) => {
                    let step = self.carry_out(step)?;
                    let has_new_checks = matches!(step, Step::Plan(_));
                    self.take(step)?;
                    if has_new_checks {
                        rules = self.test_side_rules()?;
                    }
                }
            }
        }
        self.settle()?;
        if self.run.status != Status::InProgress {
            return self.wind_up();
        }
        self.locked.write_request(&self.run.request)?;
        if self.run.lane.phase == Phase::Challenge {
            self.locked.write_challenge(&prompt::challenge_brief(&self.run))?;
        }
        if self.run.is_ordering() {
            self.locked.write_plan(&settings::numbered_checklist(&self.run.acceptance_criteria))?;
        }
        if self.run.agent == Agent::None {
            self.locked.note_instruction_owed()?;
        }
        self.emit(Event::Turn);
        self.save()?;
        self.events.flush()
    }

    /// Tells whether there is a stop file, in the user's tree or in this lane.
    pub(super) fn is_asked_to_stop(&self) -> bool {
        [self.users(), self.project].iter().any(|project| project.store.is_asked_to_stop())
    }

    fn is_importing(&self) -> bool {
        self.run.lane.cycle.import.is_some()
    }

    pub(super) fn test_side_rules(&self) -> Result<TestSideRules> {
        TestSideRules::new(self.project.root(), &self.run.gates, &self.run.acceptance_criteria)
    }

    fn gather(&mut self, need: Need, rules: &TestSideRules) -> Result<()> {
        let is_slow = matches!(
            need,
            Need::Run(_) | Need::Replay(_) | Need::Probe(_) | Need::WithoutPlugins(_)
        );
        if is_slow && self.saved_phase() != Some(self.run.lane.phase) {
            // The save lets `--status` show what is taking the time.
            self.save()?;
        }
        let (unseen, started) = (self.unseen, self.gatherer.started);
        if is_slow {
            self.unseen = Some(AtWork::Gates);
        }
        let execution =
            if let Need::Run(execution) = &need { Some(execution.clone()) } else { None };
        self.with_gatherer(|gatherer, facts, context| {
            gatherer.gather(need, rules, facts, context)
        })?;
        if self.gatherer.started == started {
            self.unseen = unseen;
        }
        let tests = match execution {
            Some(Execution::Gate(GateKind::Test, scope)) => self.facts.tests(&scope).ok(),
            Some(execution @ Execution::Rerun(_)) => self.facts.report(execution).ok(),
            _ => None,
        };
        self.run.last_test_result = tests.map(Report::tally).or(self.run.last_test_result);
        if is_slow {
            self.count_time();
        }
        Ok(())
    }

    /// Lets `work` run the project's commands, and emits their events as the run's.
    pub(super) fn with_gatherer<T>(
        &mut self,
        work: impl FnOnce(&mut FactGatherer, &mut Facts, &mut GateContext) -> T,
    ) -> T {
        let label = self.log_label();
        let Self { run, events, gatherer, facts, .. } = self;
        let (gates, timeout) = (&run.gates, run.limits.gate_timeout);
        let failing = &Vec::from_iter(facts.baseline.failures().map(|entry| entry.id.clone()));
        let tell = &mut |event| events.emit(run, &event);
        work(gatherer, facts, &mut GateContext { gates, timeout, failing, label, tell })
    }

    /// Returns how the names of this phase's logs begin.
    pub(super) fn log_label(&self) -> String {
        let run = &self.run;
        let lane =
            run.lane.number.filter(|_| run.jobs() > 1).map(|number| format!("-lane{number}"));
        format!("{:03}{}-{}", run.iteration(), lane.unwrap_or_default(), run.lane.phase)
    }

    fn saved_phase(&self) -> Option<Phase> {
        self.saved.as_ref().map(|run| run.lane.phase)
    }

    /// Brings about a step's effects, which may turn it into another step.
    fn carry_out(&mut self, mut step: Step) -> Result<Step> {
        match &mut step {
            Step::Unready(_) if self.is_first_baseline_in_lane() => {
                self.ensure_lane_can_judge().map_err(LaneUnusable::from_error)?;
            }
            Step::Baseline(baseline, _) => {
                if self.is_first_baseline_in_lane() {
                    self.ensure_lane_can_judge().map_err(LaneUnusable::from_error)?;
                    self.take_criteria_from_goal(baseline).map_err(LaneUnusable)?;
                }
                self.note_use_of_snapshots(baseline)?;
                self.store_baseline(baseline.clone())?;
                self.settle()?;
            }
            Step::Plan(criteria) if self.run.lane.phase == Phase::Plan && self.worker.is_none() => {
                self.locked.write_plan(&settings::checklist(criteria))?;
            }
            Step::DropPlugins => self.facts.reports.clear(),
            Step::RollBack(rollback) => self.roll_back(rollback)?,
            Step::Record(recording) => self.record_snapshots(recording)?,
            Step::Adopt(files) => self.take_in_adopted(files)?,
            Step::Valid(verified, baseline) => {
                verified.baseline = Some(self.users().store.results()?.save_baseline(baseline)?);
            }
            Step::Commit(verified) => return self.commit(verified.clone()),
            _ => {}
        }
        Ok(step)
    }

    /// Applies a step, and emits its events.
    pub(super) fn take(&mut self, step: Step) -> Result<()> {
        let (before, after) = Event::about(&step, &self.run);
        let is_cycle_over =
            matches!(step, Step::Committed(..) | Step::Challenged(..) | Step::SetAside(_));
        // No refusal may come between applying a commit and handing it in, or it would be saved as done and not land.
        let made =
            matches!(step, Step::Committed(..)).then(|| self.ignored_files_made()).transpose()?;
        let challenge = self.run.challenge;
        let (items, notes) = (self.run.review.len(), self.run.notes.clone());
        before.into_iter().for_each(|event| self.emit(event));
        self.run.apply(step);
        self.facts.permit = None;
        if let Some(challenge) = self.run.challenge.filter(|_| challenge.is_none()) {
            self.emit(Event::Challenged { challenge });
        }
        for note in self.run.notes.clone().into_iter().filter(|note| !notes.contains(note)) {
            self.emit(Event::Note { reason: note.reason });
        }
        self.tell_of_review_from(items);
        after.into_iter().for_each(|event| self.emit(event));
        if is_cycle_over {
            self.note_unfinished()?;
            if let Some(ignored) = made {
                self.hand_in(ignored)?;
            }
            self.settle()?;
            self.facts.trust_baseline();
        }
        Ok(())
    }

    pub(super) fn tell_of_review_from(&mut self, index: usize) {
        for item in self.run.review.get(index..).unwrap_or_default().to_vec() {
            self.emit(Event::Review { id: item.id, reason: item.concern.reason });
        }
    }

    pub(super) fn wind_up(&mut self) -> Result<()> {
        // The user may be about to put something right, which leaves no trace.
        if self.run.status.is_finished()
            || (self.worker.is_some() && self.run.status == Status::Blocked)
        {
            self.gatherer.known.forget()?;
        }
        // A lane's ending is the run's only if the coordinator says so.
        if self.worker.is_some() {
            return self.save();
        }
        if matches!(self.run.status, Status::Completed | Status::NeedsReview) {
            self.drop_waiting_branch()?;
        }
        if self.run.status == Status::Completed {
            self.project.end_safekeeping(&self.run)?;
        }
        self.save()?;
        self.project.store.clear_stop()?;
        self.emit(Event::Ended { status: self.run.status });
        self.events.flush()
    }
}
