//! Judges the turn that the agent has ended, and sends the agent on.

use anyhow::Result;

use super::{Hook, Reply, catching_panics};
use crate::agents::Conversation;
use crate::cli::Invocation;
use crate::cycle::{Ending, Run, Status};
use crate::dialect::{LastWords, Moment};
use crate::refusal::Refusal;
use crate::{process, prompt, view};

impl Hook<'_> {
    pub(super) fn end_turn(&self) -> Result<Reply> {
        self.note_running_subagents()?;
        if self.payload.has_subagents_at_work() || !self.payload.is_first_delivery() {
            return Ok(Reply::default());
        }
        // The agent is sent back only once for each, since one that fails may report no end.
        if !self.payload.dialect().lists_running_subagents && self.tree.store.has_subagents()? {
            self.tree.store.forget_subagents()?;
            return Ok(Reply::brief(prompt::hook_messages::wait_for_subagents()));
        }
        let is_users = |it: Conversation| it.is_users_command(&self.payload.prompt_id);
        if !self.payload.stop_hook_active && self.payload.conversation().is_some_and(is_users) {
            return self.pause_for_user("you ran a command");
        }
        let mut invocation = self.invocation();
        let run = match catching_panics(|| self.judge(&mut invocation))
            .or_else(|error| self.block_after_error(error))
        {
            Ok(run) => run,
            Err(error) => return Ok(Reply::tell(view::conversation::hook_failure(&error))),
        };
        if run.is_driven_by(&self.payload.session_id) {
            let progress =
                view::conversation::progress(&run, &invocation.screen.take_captured().events);
            return Ok(Reply::tell(progress).and_brief(prompt::instruction(&run)));
        }
        if let Err(error) = invocation.conclude(&self.project()?, &run) {
            invocation.screen.warn(&view::error(&error));
        }
        Ok(Reply::tell(invocation.screen.take_captured().text))
    }

    /// Takes in the edits of a turn that a pause cut into. A message pauses the run as it is typed,
    /// but the agent works on until it reads it.
    pub(super) fn end_paused_turn(&self) -> Result<Reply> {
        if self.payload.is_first_delivery() {
            self.tree.store.forget_always_on_state(&self.payload.session_id)?;
            self.invocation()
                .with_engine(&self.project()?, |mut engine| engine.take_late_edits())?;
        }
        Ok(Reply::default())
    }

    pub(super) fn track_subagent(&self) -> Result<Reply> {
        let (store, id) = (&self.tree.store, &self.payload.agent_id);
        match self.payload.moment {
            Moment::SubagentStart => store.note_subagent(id)?,
            _ => store.forget_subagent(id)?,
        }
        Ok(Reply::default())
    }

    fn judge(&self, invocation: &mut Invocation) -> Result<Run> {
        process::catch_signals()?;
        let said = self.new_last_words()?;
        self.payload.note_prompt(&self.tree.store)?;
        self.tree.store.forget_subagents()?;
        self.note_running_subagents()?;
        self.tree.store.forget_always_on_state(&self.payload.session_id)?;
        invocation.with_engine(&self.project()?, |mut engine| {
            if !engine.run().is_driven_by(&self.payload.session_id) {
                return Ok(engine.into_run());
            }
            let before = engine.run().lane.snapshot.clone();
            engine.step(&said)?;
            if !self.payload.stop_hook_active || engine.run().lane.snapshot != before {
                self.tree.store.reset_idle_turns()?;
            }
            if let Some(cap) = self.cap_reached()?.filter(|_| engine.run().awaits_agent()) {
                let host = &self.payload.host.title;
                let cause = format!("{host} sends on an agent that calls no tool only {cap} times");
                engine.pause(Ending::new(Status::Blocked, Refusal::new(cause)))?;
            }
            Ok(engine.into_run())
        })
    }

    /// Returns the agent's last words. Refuses a turn that the model never had, which would count
    /// against the work.
    fn new_last_words(&self) -> Result<String, Refusal> {
        let LastWords { text, time } = self.payload.last_words();
        if self.payload.stop_hook_active && time.is_some() && time < self.tree.store.last_saved() {
            let host = &self.payload.host.title;
            return Err(Refusal::new(format!(
                "{host} has stopped calling the model, as it does when it suspects a loop or the context is full"
            )));
        }
        Ok(text)
    }

    fn note_running_subagents(&self) -> Result<()> {
        self.payload.running_subagents().try_for_each(|id| self.tree.store.note_subagent(id))
    }

    /// Counts this turn, and returns the host's cap if it is past that. The host would then drop
    /// our instruction and leave the run with nobody at work.
    fn cap_reached(&self) -> Result<Option<u64>> {
        let turns = self.tree.store.count_idle_turn()?;
        Ok((self.payload.dialect().idle_cap)().filter(|cap| turns > *cap))
    }

    /// Blocks the run after an error. The conversation is about to stop, so the run must not seem
    /// to go on.
    fn block_after_error(&self, error: anyhow::Error) -> Result<Run> {
        let reason = error.downcast().unwrap_or_else(|error| Refusal::new(format!("{error:#}")));
        catching_panics(|| self.pause(Status::Blocked, reason.clone())).map_err(|_| reason.into())
    }
}
