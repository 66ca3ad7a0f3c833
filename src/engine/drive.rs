//! Drives a child agent, turn after turn, until the run ends.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::{Engine, Event};
use crate::agents::{self, AgentEvent, ChildAgent, Setup, TurnOutcome};
use crate::cycle::{AtWork, Ending, Phase, Timeline, TurnEnd};
use crate::process;
use crate::prompt;
use crate::refusal::Refusal;

const FIRST_BACKOFF: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// This many waits take about a day at the longest backoff.
const MOST_WAITS: u32 = 100;
/// This many turns in a row may break off before one that falls short is held against the agent.
const MOST_FREE_BREAKS: u32 = 3;
const STOP_FILE_POLL: Duration = Duration::from_millis(200);
/// A lane that waits for its agent asks this often whether another lane has ended the run.
const CLOSING_POLL: Duration = Duration::from_secs(3);

/// This counts the turns in a row that came to no end of their own.
#[derive(Clone, Copy, Default)]
struct Setbacks {
    waits: u32,
    breaks: u32,
}

impl Engine<'_> {
    /// Gives the child agent its turns. It returns at once if the agent is not one that auto-loop starts.
    pub fn drive(&mut self) -> Result<()> {
        if self.run.has_lanes() {
            return self.guarded(Self::coordinate).or_else(|error| self.call_off_start(error));
        }
        if !self.run.awaits_agent() {
            return Ok(());
        }
        let (tool_dir, secrets) = (self.project.store.tool_dir("agent")?, self.secrets.clone());
        let setup =
            Setup { root: self.project.root(), tool_dir: tool_dir.path(), secrets: &secrets };
        let mut agent = self.run.agent.clone();
        agent.words().iter_mut().try_for_each(|word| secrets.reveal(word))?;
        let Some(mut child) = agents::open(&agent, &setup)? else { return Ok(()) };
        let mut setbacks = Setbacks::default();
        while self.run.awaits_agent() {
            self.guarded(|engine| engine.give_turn(&mut child, &mut setbacks))?;
        }
        Ok(())
    }

    fn give_turn(&mut self, child: &mut ChildAgent, setbacks: &mut Setbacks) -> Result<()> {
        let ended = self.run_child(child)?;
        process::crash_point("after-agent");
        self.count_time();
        let denied = ended.denied.iter().map(|denial| denial.hint(self.run.agent.words()));
        let end = TurnEnd { said: ended.said, denied: denied.collect(), ..TurnEnd::default() };
        let by_agent = Timeline::of(AtWork::Agent);
        let (Setbacks { waits, breaks }, phase) = (std::mem::take(setbacks), self.run.lane.phase);
        match (ended.outcome, self.run.budget_reached()) {
            (TurnOutcome::Finished, _) => self.end_turn(end, &by_agent),
            (TurnOutcome::Failed(reason), _) => Err(reason.into()),
            // A plan or a challenge that was cut short is not judged, since half of it would be taken for the whole.
            (_, Some(ending)) if matches!(phase, Phase::Plan | Phase::Challenge) => {
                self.pause(ending)
            }
            (TurnOutcome::Stopped, _) | (TurnOutcome::TimedOut, Some(_)) => {
                self.end_turn(TurnEnd { cut_short: true, ..end }, &by_agent)
            }
            (TurnOutcome::TimedOut, None) => {
                self.emit(Event::TurnTimedOut);
                self.end_turn(TurnEnd { cut_short: phase == Phase::Challenge, ..end }, &by_agent)
            }
            (TurnOutcome::BrokeOff(why), _) => {
                *setbacks = Setbacks { waits, breaks: breaks + 1 };
                self.go_on_after_break(why, end, breaks < MOST_FREE_BREAKS)
            }
            (TurnOutcome::Wait { why, .. }, _) if waits >= MOST_WAITS => {
                Err(Refusal::new(format!("the agent is still unavailable: {why}")).into())
            }
            (TurnOutcome::Wait { why, until }, _) => {
                *setbacks = Setbacks { waits: waits + 1, breaks };
                let backoff = FIRST_BACKOFF.saturating_mul(1 << waits.min(10)).min(LONGEST_BACKOFF);
                let now = Utc::now();
                self.wait(why, until.filter(|until| *until > now).unwrap_or(now + backoff))
            }
        }
    }

    /// Judges what a broken turn left, and goes on in a fresh conversation, since the old one may be the cause.
    fn go_on_after_break(&mut self, why: String, end: TurnEnd, is_free: bool) -> Result<()> {
        let text = format!("{} broke off: {why}", self.run.agent.name());
        self.emit(Event::HostSaid { text: text.clone() });
        self.run.lane.thread = None;
        let phase = self.run.lane.phase;
        // Half a plan or half a challenge would be taken for the whole, so the turn is taken again.
        if is_free && matches!(phase, Phase::Plan | Phase::Challenge) {
            return Ok(());
        }
        let cut_short = is_free || phase == Phase::Challenge;
        self.end_turn(TurnEnd { said: text, cut_short, ..end }, &Timeline::of(AtWork::Agent))
    }

    fn run_child(&mut self, child: &mut ChildAgent) -> Result<agents::TurnResult> {
        let run = &self.as_the_agent_sees_it();
        let checks = run.acceptance_criteria.iter().filter_map(|criterion| criterion.check());
        let commands: Vec<_> =
            run.gates.commands.values().cloned().chain(checks.map(Into::into)).collect();
        let (instruction, phase, thread) =
            (prompt::instruction(run), run.lane.phase.to_string(), run.lane.thread.clone());
        let log = self.gatherer.runner.fresh_log(&format!("{}-agent", self.log_label()))?;
        self.show_in_lane(&instruction)?;
        let allow = run.options.allow.clone();
        let limits = run.limits.clone();
        let turn = agents::TurnRequest {
            instruction: &instruction,
            phase: &phase,
            criterion: run.criterion().map(|criterion| criterion.id),
            iteration: run.iteration(),
            thread: thread.as_ref(),
            has_worked_elsewhere: self.worker.is_some() && run.spent.shows_an_answer(),
            commands: &commands,
            allow: &allow,
            limits: &limits,
            timeout: run.limits.turn_timeout.min(run.time_left()),
            log: &log,
        };
        let (mut unsaved, known) = (Ok(()), self.secrets.count());
        let mut ended = child.turn(&turn, &mut |event| {
            if unsaved.is_ok() {
                unsaved = self.hear(event);
            }
            let must_stop = unsaved.is_err() || self.run.budget_reached().is_some();
            if must_stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        self.learn_secrets();
        if self.secrets.count() > known {
            self.gatherer.runner.mask_log(&log)?;
            ended.iter_mut().for_each(|end| end.said = self.secrets.mask(&end.said).into_owned());
        }
        unsaved.and(ended)
    }

    /// Records an event of the agent's. It is saved at once, so that a budget holds across a kill.
    fn hear(&mut self, event: AgentEvent) -> Result<()> {
        match event {
            AgentEvent::Action(text) => {
                self.learn_secrets();
                self.emit(Event::Action { text: self.secrets.mask(&text).into_owned() });
            }
            AgentEvent::Notice(text) => {
                self.learn_secrets();
                self.emit(Event::HostSaid { text: self.secrets.mask(&text).into_owned() });
            }
            AgentEvent::Thread(thread) => self.run.lane.thread = Some(thread),
            AgentEvent::Spent { more, thread } => {
                self.run.spent.usage += more;
                self.run.lane.thread = thread.or(self.run.lane.thread.take());
            }
        }
        self.save()
    }

    /// Waits for an unavailable agent, and spends no iteration. No agent is at work meanwhile, so edits are the user's.
    fn wait(&mut self, why: String, until: DateTime<Utc>) -> Result<()> {
        self.ensure_same_branch()?;
        self.take_in(&Timeline::of(AtWork::Agent))?;
        let time = until.format("%F %T UTC");
        self.run.reason = Some(Refusal::new(format!("waiting until {time}: {why}")));
        self.save()?;
        self.emit(Event::Waiting { why, until });
        let ending = self.sleep_until(until);
        self.run.reason = None;
        self.ensure_same_branch()?;
        self.take_in(&Timeline::of(AtWork::Nobody))?;
        match ending? {
            Some(ending) => self.pause(ending),
            None => self.take_steps(),
        }
    }

    /// Sleeps until `until`, or until another lane ends the run. Returns an ending if the stop file or a budget does.
    fn sleep_until(&mut self, until: DateTime<Utc>) -> Result<Option<Ending>> {
        let mut last_asked = Instant::now();
        loop {
            if self.run.jobs() > 1 && last_asked.elapsed() >= CLOSING_POLL {
                if self.is_run_closing()? {
                    return Ok(None);
                }
                last_asked = Instant::now();
            }
            self.count_time();
            let stopped = self.is_asked_to_stop().then(Ending::by_stop_file);
            let ending = stopped.or(self.run.budget_reached());
            match (until - Utc::now()).to_std() {
                Ok(left) if ending.is_none() => process::sleep(left.min(STOP_FILE_POLL))?,
                _ => return Ok(ending),
            }
        }
    }
}
