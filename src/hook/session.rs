//! Handles a conversation's beginning, the user's messages, an API error and the conversation's
//! end.

use std::time::Duration;

use anyhow::Result;

use super::{Hook, Reply, slash};
use crate::agents::ApiError;
use crate::cycle::Status;
use crate::prompt;
use crate::refusal::Refusal;
use crate::text::short;
use crate::view::conversation as view;

/// We wait this long for a hook that the host has killed, which holds the lock until its last write
/// is on the disk.
const WAIT_FOR_KILLED_HOOK: Duration = Duration::from_secs(10);

impl Hook<'_> {
    /// Gives the instruction again after compaction, and tells a new conversation of the run that
    /// is waiting.
    pub(super) fn on_session_start(&self) -> Result<Reply> {
        let store = &self.tree.store;
        let is_compaction = &*self.payload.source == "compact";
        let is_unfinished = self.tree.run().is_some_and(|run| !run.status.is_finished());
        let shows_run = if is_compaction {
            self.owns_run()
        } else {
            is_unfinished && store.driver()?.is_none()
        };
        let shows_gate = self.tree.run_in_progress().is_none() && self.is_gated()?;
        if !(shows_run || shows_gate) || !self.payload.is_first_delivery() {
            return Ok(Reply::default());
        }
        let reply = match if shows_run { store.read()?.map(|found| found.run) } else { None } {
            Some(run) if is_compaction => Reply::brief(prompt::instruction(&run)),
            Some(run) => Reply::tell(view::reminder(&run))
                .and_brief(prompt::hook_messages::waiting(&run, &self.payload.host)),
            None => Reply::default(),
        };
        Ok(if shows_gate { reply.and_brief(self.announce_gate()?) } else { reply })
    }

    pub(super) fn on_message_without_run(&self) -> Result<Reply> {
        let is_users = !self.is_our_command() && !self.payload.is_hosts_notification();
        if is_users && self.is_gated()? && self.payload.is_first_delivery() {
            self.project()?.begin_always_on_turn(&self.payload.session_id)?;
        }
        Ok(Reply::default())
    }

    pub(super) fn on_message_in_run(&self) -> Result<Reply> {
        if self.payload.is_hosts_notification() {
            self.payload.note_prompt(&self.tree.store)?;
            return Ok(Reply::default());
        }
        if self.is_our_command() || !self.payload.is_first_delivery() {
            return Ok(Reply::default());
        }
        let reply = self.pause_for_user("you sent a message")?;
        if self.is_gated()? {
            // Only the pause is told here. Any trouble with the gate is told when the turn ends.
            self.project()?.begin_always_on_turn(&self.payload.session_id).ok();
        }
        Ok(reply.and_brief(prompt::hook_messages::paused(&self.payload.host)))
    }

    pub(super) fn on_api_error(&self) -> Result<Reply> {
        if !self.payload.is_first_delivery() {
            return Ok(Reply::default());
        }
        let (kind, said) = (&self.payload.error, &self.payload.last_assistant_message);
        self.block_for_api_error(ApiError { kind: kind.to_string(), said: said.to_string() })
    }

    pub(super) fn on_interrupt(&self) -> Result<Reply> {
        if !self.payload.is_first_delivery() {
            return Ok(Reply::default());
        }
        self.pause_for_user("you interrupted the agent")
    }

    pub(super) fn on_session_end(&self) -> Result<Reply> {
        if !self.payload.is_first_delivery() {
            return Ok(Reply::default());
        }
        if let Some(error) = self.payload.conversation().and_then(|it| it.api_error()) {
            self.tree.store.wait_for_driver(WAIT_FOR_KILLED_HOOK)?;
            return self.block_for_api_error(error);
        }
        let how = if &*self.payload.reason == "clear" { "cleared" } else { "closed" };
        self.pause_for_user(&format!("its conversation was {how}"))
    }

    fn block_for_api_error(&self, ApiError { kind, said }: ApiError) -> Result<Reply> {
        let said = self.mask(&said);
        let cause = short(&format!("the model's API failed ({kind}): {said}"), 400);
        Ok(Reply::tell(view::paused(&self.pause(Status::Blocked, Refusal::new(cause))?)))
    }

    pub(super) fn pause_for_user(&self, why: &str) -> Result<Reply> {
        // Our own Stop hook may be at work still, and then holds the lock.
        if self.tree.store.driver()?.is_some() {
            self.tree.store.ask_to_stop()?;
            return Ok(Reply::tell(view::pausing()));
        }
        Ok(Reply::tell(view::paused(&self.pause(Status::Stopped, Refusal::new(why))?)))
    }

    fn is_our_command(&self) -> bool {
        let typed = self.payload.prompt.trim_start().strip_prefix(self.payload.host.command_prefix);
        typed.and_then(|typed| slash::our_skill(typed.split_whitespace().next()?)).is_some()
    }
}
