//! This module takes one turn of an agent CLI, whichever it is.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::Result;

use super::access::{self, Access};
use super::adapter::{Adapter, HostEvent, Launch, Trouble};
use super::hosts::Host;
use super::{AgentEnv, AgentEvent, Denial, OnEvent, Remedy, TurnOutcome, TurnRequest, TurnResult};
use crate::model::Thread;
use crate::process::{
    ChildEvent, Interrupted, Job, MAX_MESSAGE_BYTES, Running, Termination, check_interrupted,
};
use crate::refusal::Refusal;
use crate::text::one_line;

const MAX_DENIALS: usize = 10;
/// A turn shows at most this many of the host's messages. Its log has them all.
const MAX_NOTICES: usize = 10;
const MAX_OTHER_OUTPUT_BYTES: usize = 64 * 1024;

pub(super) struct CliAgent {
    host: &'static Host,
    /// Messages call it this.
    name: String,
    args: Vec<String>,
    adapter: Box<dyn Adapter>,
    warm: Option<Warm>,
    /// The model has answered in some turn, so the host is set up rightly.
    has_worked: bool,
    /// The user has been shown these messages.
    shown: HashSet<String>,
}

/// A warm process has finished a turn, and waits for the next.
struct Warm {
    process: Running,
    access: Access,
    thread_id: String,
}

/// This holds what has been seen of a turn so far.
#[derive(Default)]
struct TurnProgress {
    thread: Option<Thread>,
    said: String,
    denied: Vec<Denial>,
    /// This is what the host printed besides its stream.
    other_output: String,
    notices: usize,
    model_answered: bool,
    /// This is the first reason that was seen for the turn to end.
    end: Option<StreamEnd>,
}

enum StreamEnd {
    Finished,
    TimedOut,
    Stopped,
    Trouble(Trouble, String),
}

impl CliAgent {
    pub fn new(host: &'static Host, args: &[String]) -> Self {
        Self {
            host,
            name: host.name.into(),
            args: args.into(),
            adapter: (host.adapter)(),
            warm: None,
            has_worked: false,
            shown: HashSet::new(),
        }
    }

    pub fn called(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn turn(
        &mut self,
        env: &AgentEnv,
        turn: &TurnRequest,
        on_event: &mut OnEvent,
    ) -> Result<TurnResult> {
        let mut progress = self.attempt(env, turn, on_event)?;
        // A conversation may be unknown, damaged or too long. Each host words that differently, but
        // all fail before the model answers.
        let is_lost = matches!(progress.end, Some(StreamEnd::Trouble(Trouble::Other, _)));
        if is_lost && turn.thread.is_some() && !progress.model_answered {
            progress = self.attempt(env, &TurnRequest { thread: None, ..*turn }, on_event)?;
        }
        self.has_worked |= progress.model_answered || turn.has_worked_elsewhere;
        let outcome = match progress.end {
            None | Some(StreamEnd::Finished) => TurnOutcome::Finished,
            Some(StreamEnd::TimedOut) => TurnOutcome::TimedOut,
            Some(StreamEnd::Stopped) => TurnOutcome::Stopped,
            Some(StreamEnd::Trouble(trouble, message)) => {
                self.explain(trouble, &env.passage(&message), progress.model_answered)
            }
        };
        Ok(TurnResult { said: env.passage(&progress.said), denied: progress.denied, outcome })
    }

    fn attempt(
        &mut self,
        env: &AgentEnv,
        turn: &TurnRequest,
        on_event: &mut OnEvent,
    ) -> Result<TurnProgress> {
        let mut access = Access::of(&env.root, turn.commands);
        turn.allow.iter().for_each(|entry| access.allow(entry));
        let mut progress = TurnProgress { thread: turn.thread.cloned(), ..TurnProgress::default() };
        let mut process = match self.process(env, turn, &access) {
            Ok(process) => process,
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => {
                progress.end(StreamEnd::Trouble(Trouble::Other, format!("{error:#}")));
                return Ok(progress);
            }
        };
        process.log(turn.log, &env.secrets);
        let started = Instant::now();
        let instruction = format!("{}\n{}\n", turn.instruction, access::SUMMARY);
        process.send(self.adapter.prompt(&instruction).as_bytes());
        process.set_farewell(self.adapter.farewell());
        if !self.adapter.stays_warm() {
            process.close_stdin();
        }

        loop {
            let limit = self.adapter.time_limit().unwrap_or(turn.timeout).min(turn.timeout);
            process.set_timeout(limit.saturating_sub(started.elapsed()));
            let heard = process.listen();
            if started.elapsed() >= turn.timeout {
                progress.end(StreamEnd::TimedOut);
            }
            let events = match heard {
                // The host may be waiting for an answer to what was cut off.
                Ok(ChildEvent::Line(line)) if line.len() >= MAX_MESSAGE_BYTES => {
                    let why = format!("it sent a message of over {} MiB", MAX_MESSAGE_BYTES >> 20);
                    vec![HostEvent::Trouble(Trouble::Other, why)]
                }
                Ok(ChildEvent::Line(line)) if line.starts_with('{') => {
                    self.adapter.read(&serde_json::from_str(&line).unwrap_or_default())
                }
                Ok(ChildEvent::Line(line) | ChildEvent::ErrorLine(line)) => {
                    if line.trim().is_empty() {
                        continue;
                    }
                    progress.keep_other_output(&line);
                    Vec::from_iter(
                        self.adapter.notice(&line).map(|it| HostEvent::Notice(it.into())),
                    )
                }
                Ok(ChildEvent::Exited(exit)) => {
                    for event in self.adapter.exited(exit) {
                        progress.take(event, env, on_event);
                    }
                    progress.exited(exit);
                    check_interrupted()?;
                    return Ok(progress);
                }
                // Keep reading all the same, to learn what it has spent.
                Err(error) if error.is::<Interrupted>() => {
                    progress.end(StreamEnd::Stopped);
                    Vec::new()
                }
                Err(error) => return Err(error),
            };
            process.set_farewell(self.adapter.farewell());
            for event in events {
                match (event, &progress.thread) {
                    (HostEvent::Send(text), _) => process.send(text.as_bytes()),
                    (HostEvent::Notice(text), _) => {
                        let text = format!("{}: {}", self.name, one_line(&env.passage(&text)));
                        if progress.notices < MAX_NOTICES && self.shown.insert(text.clone()) {
                            progress.notices += 1;
                            progress.tell(AgentEvent::Notice(text), on_event);
                        }
                    }
                    // A server that it left running could answer for the code while that is judged.
                    (HostEvent::Done, Some(thread))
                        if progress.end.is_none() && !process.has_background_children() =>
                    {
                        self.warm = Some(Warm { process, access, thread_id: thread.id.clone() });
                        return Ok(progress);
                    }
                    (event, _) => progress.take(event, env, on_event),
                }
            }
            if progress.end.is_some() {
                process.stop();
            }
        }
    }

    /// Returns the warm process if it suits this turn, or else a new one.
    fn process(&mut self, env: &AgentEnv, turn: &TurnRequest, access: &Access) -> Result<Running> {
        let suits = |warm: &Warm| {
            let has_thread = turn.thread.is_none_or(|thread| thread.id == warm.thread_id);
            has_thread && warm.access == *access && warm.process.is_running()
        };
        if let Some(warm) = self.warm.take().filter(suits) {
            if turn.thread.is_none() {
                self.adapter.start_new_thread();
            }
            return Ok(warm.process);
        }
        let mut job = env.prepare(Job::program(self.host.name));
        // In a warm process these variables would be wrong from its second turn on.
        if !self.adapter.stays_warm() {
            job = turn.with_variables(job);
        }
        let launch =
            Launch { env, access, resume: turn.thread, args: &self.args, timeout: turn.timeout };
        self.adapter.launch(job, &launch)?.spawn()
    }

    /// Decides what trouble means for the run. Only what the user must mend ends it.
    fn explain(&self, trouble: Trouble, message: &str, model_answered: bool) -> TurnOutcome {
        let name = &self.name;
        let (cause, hint) = match trouble {
            Trouble::Limit { until } => {
                return TurnOutcome::Wait { why: one_line(message), until };
            }
            Trouble::Credentials => ("could not sign in", self.host.sign_in.to_owned()),
            Trouble::Balance => ("has no credit left", "add credit to its account".to_owned()),
            _ if model_answered => return TurnOutcome::BrokeOff(one_line(message)),
            Trouble::Other if !self.has_worked => {
                ("failed", format!("check that `{name}` works here by itself"))
            }
            Trouble::BadAnswer | Trouble::Other => {
                return TurnOutcome::Wait { why: one_line(message), until: None };
            }
        };
        TurnOutcome::Failed(Refusal::new(format!("{name} {cause}: {message}")).hint(hint))
    }
}

impl TurnProgress {
    fn take(&mut self, event: HostEvent, env: &AgentEnv, on_event: &mut OnEvent) {
        self.model_answered |= matches!(event, HostEvent::Action(_) | HostEvent::Said(_));
        let event = match event {
            HostEvent::Thread(id) if self.thread.as_ref().is_some_and(|known| known.id == id) => {
                return;
            }
            HostEvent::Thread(id) => {
                let thread = self.thread.insert(Thread::new(id, &env.root));
                AgentEvent::Thread(thread.clone())
            }
            HostEvent::Action(action) => AgentEvent::Action(env.action(&action)),
            HostEvent::Retrying(error) => AgentEvent::Action(env.line(&error)),
            HostEvent::Spent(more) => {
                if let Some(thread) = &mut self.thread {
                    thread.counted += more;
                }
                AgentEvent::Spent { more, thread: self.thread.clone() }
            }
            HostEvent::Said(said) => return self.said = said,
            HostEvent::Denied(denial) => {
                let action = env.action(&format!("Denied: {}", denial.what));
                self.deny(denial, env);
                AgentEvent::Action(action)
            }
            HostEvent::Trouble(trouble, message) => {
                return self.end(StreamEnd::Trouble(trouble, message));
            }
            HostEvent::Done | HostEvent::DoneButBusy => return self.end(StreamEnd::Finished),
            HostEvent::Send(_) | HostEvent::Notice(_) => return,
        };
        self.tell(event, on_event);
    }

    fn tell(&mut self, event: AgentEvent, on_event: &mut OnEvent) {
        if on_event(event).is_break() {
            self.end(StreamEnd::Stopped);
        }
    }

    fn deny(&mut self, denial: Denial, env: &AgentEnv) {
        let remedy = match denial.remedy {
            Remedy::Allow(entries) => {
                Remedy::Allow(entries.iter().map(|it| env.passage(it)).collect())
            }
            Remedy::AgentArg(arg) => Remedy::AgentArg(env.passage(&arg)),
            Remedy::None => Remedy::None,
        };
        let denial =
            Denial { what: env.action(&denial.what), why: env.passage(&denial.why), remedy };
        if self.denied.len() < MAX_DENIALS && !self.denied.contains(&denial) {
            self.denied.push(denial);
        }
    }

    fn keep_other_output(&mut self, line: &str) {
        if self.other_output.len() < MAX_OTHER_OUTPUT_BYTES {
            self.other_output.extend(["\n", line]);
        }
    }

    fn exited(&mut self, exit: Termination) {
        if !exit.success() {
            self.end(StreamEnd::Trouble(Trouble::Other, format!("{exit}{}", self.other_output)));
        }
    }

    fn end(&mut self, end: StreamEnd) {
        self.end.get_or_insert(end);
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;
    use std::time::Duration;

    use super::*;
    use crate::agents::acp::AcpAgent;

    fn first_turn(command: &str, has_worked_elsewhere: bool) -> TurnOutcome {
        let folder = tempfile::tempdir().unwrap();
        let (root, tool_dir) = (folder.path().into(), folder.path().into());
        let turn = TurnRequest {
            instruction: "Write a test.",
            phase: "red",
            criterion: Some(1),
            iteration: 1,
            thread: None,
            has_worked_elsewhere,
            commands: &["true".into()],
            allow: &[],
            limits: &Default::default(),
            timeout: Duration::from_secs(60),
            log: &folder.path().join("log"),
        };
        let env = AgentEnv { root, tool_dir, secrets: Default::default() };
        let mut on_event = |_| ControlFlow::Continue(());
        AcpAgent::new(command).turn(&env, &turn, &mut on_event).unwrap().outcome
    }

    #[test]
    fn a_first_error_is_waited_out_if_another_lane_has_had_an_answer() {
        assert!(matches!(first_turn("false", false), TurnOutcome::Failed(_)));
        assert!(matches!(first_turn("false", true), TurnOutcome::Wait { .. }));
    }

    #[test]
    fn a_message_that_is_cut_ends_the_turn() {
        let host = format!("head -c {} /dev/zero; echo; cat >/dev/null", MAX_MESSAGE_BYTES + 1);
        let outcome = first_turn(&host, false);
        assert!(
            matches!(&outcome, TurnOutcome::Failed(it) if it.cause.contains("MiB")),
            "{outcome:?}"
        );
    }
}
