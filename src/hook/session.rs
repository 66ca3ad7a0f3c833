//! A conversation begins, is spoken to, fails or ends.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::transcript::{self, Cut};
use super::{Hook, Reply, slash};
use crate::cycle::Status;
use crate::prompt;
use crate::refusal::Refusal;
use crate::text::{clip, one_line};
use crate::view::conversation as view;

/// A hook that the host has killed holds the lock until its last write is on the disk.
const KILLED_HOOKS_END: Duration = Duration::from_secs(10);

impl Hook<'_> {
    /// After compaction, the instruction again; in a new conversation, the run that is waiting.
    pub(super) fn greet(&self) -> Result<Reply> {
        let store = &self.tree.store;
        let is_compaction = &*self.payload.source == "compact";
        let is_unfinished = self.tree.run().is_some_and(|run| !run.status.is_finished());
        let shows_run = if is_compaction {
            self.owns_run()
        } else {
            is_unfinished && store.driver()?.is_none()
        };
        let shows_gate = self.tree.run_in_progress().is_none() && self.is_gated()?;
        if !(shows_run || shows_gate) || !self.payload.claim() {
            return Ok(Reply::default());
        }
        let reply = match if shows_run { store.read()?.map(|found| found.run) } else { None } {
            Some(run) if is_compaction => Reply::brief(prompt::instruction(&run)),
            Some(run) => Reply::tell(view::reminder(&run)).and_brief(prompt::aside::waiting(&run)),
            None => Reply::default(),
        };
        Ok(if shows_gate { reply.and_brief(self.announce_gate()?) } else { reply })
    }

    pub(super) fn hear_user(&self) -> Result<Reply> {
        if !self.is_our_command() && self.is_gated()? && self.payload.claim() {
            self.project()?.watch_turn(&self.payload.session_id)?;
        }
        Ok(Reply::default())
    }

    pub(super) fn yield_to_user(&self) -> Result<Reply> {
        if !self.payload.claim() {
            return Ok(Reply::default());
        }
        if let Some(Cut::Escape { at }) = self.last_cut() {
            self.part_edits_at(at);
        }
        if self.payload.prompt.trim_start().starts_with("<task-notification>") {
            self.tree.store.note_prompt(&self.payload.prompt_id)?;
            return Ok(Reply::default());
        }
        if self.is_our_command() {
            return Ok(Reply::default());
        }
        let reply = self.break_off("you sent a message")?;
        if self.is_gated()? {
            // The pause is the news here; whatever ails the gate is told when the turn ends.
            self.project()?.watch_turn(&self.payload.session_id).ok();
        }
        Ok(reply.and_brief(prompt::aside::paused()))
    }

    pub(super) fn hear_of_api_error(&self) -> Result<Reply> {
        if !self.payload.claim() {
            return Ok(Reply::default());
        }
        self.block_on_api_error(&self.payload.error, &self.payload.last_assistant_message)
    }

    pub(super) fn part(&self) -> Result<Reply> {
        if !self.payload.claim() {
            return Ok(Reply::default());
        }
        match self.last_cut() {
            Some(Cut::ApiError { kind, said }) => {
                self.tree.store.wait_for_driver(KILLED_HOOKS_END)?;
                return self.block_on_api_error(&kind, &said);
            }
            Some(Cut::Escape { at }) => self.part_edits_at(at),
            None => {}
        }
        let how = if &*self.payload.reason == "clear" { "cleared" } else { "closed" };
        self.break_off(&format!("its conversation was {how}"))
    }

    fn last_cut(&self) -> Option<Cut> {
        transcript::last_cut(Path::new(&*self.payload.transcript_path))
    }

    fn block_on_api_error(&self, kind: &str, said: &str) -> Result<Reply> {
        let said = self.mask(said);
        let cause = clip(&one_line(&format!("the model's API failed ({kind}): {said}")), 400);
        Ok(Reply::tell(view::paused(&self.pause(Status::Blocked, Refusal::new(cause))?)))
    }

    /// What was written after the agent's work had ended is the user's. Whatever stands in the way,
    /// such as another branch, is told by the pause or the command that follows.
    fn part_edits_at(&self, end: DateTime<Utc>) {
        let part = || {
            // A subagent in the background works on after Esc.
            let end = self.tree.store.last_logged_edit()?.unwrap_or(end.into()).max(end.into());
            self.door().with_engine(&self.project()?, |mut engine| engine.part_edits_at(end))
        };
        part().ok();
    }

    fn break_off(&self, why: &str) -> Result<Reply> {
        // Our own Stop hook may be at work still, and then holds the lock.
        if self.tree.store.driver()?.is_some() {
            self.tree.store.ask_to_stop()?;
            return Ok(Reply::tell(view::pausing()));
        }
        Ok(Reply::tell(view::paused(&self.pause(Status::Stopped, Refusal::new(why))?)))
    }

    fn is_our_command(&self) -> bool {
        let typed = self.payload.prompt.trim_start().strip_prefix('/');
        typed.and_then(|typed| slash::ours(typed.split_whitespace().next()?)).is_some()
    }
}
