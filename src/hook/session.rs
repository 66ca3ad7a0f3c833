//! A conversation begins, is spoken to, fails or ends.

use anyhow::Result;

use super::{Hook, Reply, slash};
use crate::cycle::Status;
use crate::prompt;
use crate::refusal::Refusal;
use crate::text::{clip, one_line};
use crate::view::conversation as view;

impl Hook<'_> {
    /// After compaction, the instruction again; in a new conversation, the run that is waiting.
    pub(super) fn greet(&self) -> Result<Reply> {
        let store = &self.tree.store;
        let is_compaction = &*self.payload.source == "compact";
        let is_unfinished = self.tree.run().is_some_and(|run| !run.status.is_finished());
        let has_news = if is_compaction {
            self.owns_run()
        } else {
            is_unfinished && store.driver()?.is_none()
        };
        if !has_news || !self.payload.claim() {
            return Ok(Reply::default());
        }
        let Some(run) = store.read()?.map(|found| found.run) else { return Ok(Reply::default()) };
        if is_compaction {
            return Ok(Reply::brief(prompt::instruction(&run)));
        }
        Ok(Reply::tell(view::reminder(&run)).and_brief(prompt::aside::waiting(&run)))
    }

    pub(super) fn yield_to_user(&self) -> Result<Reply> {
        if !self.is_message() || !self.payload.claim() {
            return Ok(Reply::default());
        }
        let run = self.pause(Status::Stopped, Refusal::new("you sent a message"))?;
        Ok(Reply::tell(view::paused(&run)).and_brief(prompt::aside::paused()))
    }

    pub(super) fn block_on_api_error(&self) -> Result<Reply> {
        if !self.payload.claim() {
            return Ok(Reply::default());
        }
        let (kind, said) = (&*self.payload.error, &*self.payload.last_assistant_message);
        let said = self.project()?.secrets().mask(said).into_owned();
        let cause = clip(&one_line(&format!("the model's API failed ({kind}): {said}")), 400);
        Ok(Reply::tell(view::paused(&self.pause(Status::Blocked, Refusal::new(cause))?)))
    }

    pub(super) fn part(&self) -> Result<Reply> {
        if !self.payload.claim() {
            return Ok(Reply::default());
        }
        let how = if &*self.payload.reason == "clear" { "cleared" } else { "closed" };
        let reason = Refusal::new(format!("its conversation was {how}"));
        Ok(Reply::tell(view::paused(&self.pause(Status::Stopped, reason)?)))
    }

    /// Whether a person wrote the prompt for the agent.
    fn is_message(&self) -> bool {
        let prompt = self.payload.prompt.trim_start();
        let command = prompt.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        !prompt.starts_with("<task-notification>") && command.and_then(slash::ours).is_none()
    }
}
