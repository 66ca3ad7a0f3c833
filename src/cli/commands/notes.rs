//! `record`, `waive`, `describe`, `ask` and `complete` are the agent's commands. They only leave a
//! note, so they work while a driver holds the lock.

use std::io::Read;

use anyhow::{Result, bail};

use crate::cli::Invocation;
use crate::cli::args::{CompleteFlags, RecordFlags};
use crate::cycle::Phase;
use crate::engine::Project;
use crate::model::{Agent, AgentNote, AttemptOutcome, Claim, Record};
use crate::output::Exit;
use crate::refusal::Refusal;
use crate::request::MAX_READ_BYTES;
use crate::text::printable;

impl Invocation {
    pub(super) fn describe(&mut self, mut message: String) -> Result<Exit> {
        if message == "-" {
            let mut bytes = Vec::new();
            std::io::stdin().take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
            message = String::from_utf8_lossy(&bytes).into_owned();
        }
        if printable(&message).trim().is_empty() {
            bail!(
                Refusal::new("the commit message is empty")
                    .hint("give at least a subject: `auto-loop describe \"Add CSV export\"`")
            );
        }
        self.leave_note(AgentNote::Describe(message))
    }

    pub(super) fn leave_note(&mut self, note: AgentNote) -> Result<Exit> {
        let gives_up = matches!(note, AgentNote::Complete(Claim::Failed | Claim::Abandoned, _));
        let answer = match &note {
            AgentNote::Record(_) => "Recorded. When the attempt is over,",
            AgentNote::Waive(_) => "Noted: the user will review it. Finish what you can, then",
            AgentNote::Describe(_) => "Noted for the commit. When you are done,",
            AgentNote::Ask(_) => "This waits for the answer. Now",
            AgentNote::Complete(Claim::Success, _) => "The gates will decide. Now",
            AgentNote::Complete(..) => "The run will end. Now",
        };
        let run = Project::require(&self.folder)?.leave(note)?;
        let is_by_hand = run.agent == Agent::None;
        // The challenger can object only with a test, so none of its commands ends or holds up the run.
        let is_remark = run.lane.phase == Phase::Challenge;
        let answer = if is_remark { "Noted. When you are done," } else { answer };
        if gives_up && is_by_hand && !is_remark {
            return self.step();
        }
        let then = if is_by_hand { "run `auto-loop step`" } else { "end your turn" };
        self.screen.say(&format!("{answer} {then}.\n"));
        Ok(Exit::Ok)
    }
}

impl From<RecordFlags> for AgentNote {
    fn from(RecordFlags { success, failure, action, learning, next }: RecordFlags) -> Self {
        let outcome = success
            .then_some(AttemptOutcome::Success)
            .or(failure.then_some(AttemptOutcome::Failure));
        Self::Record(Record { outcome, action, learning, next })
    }
}

impl From<CompleteFlags> for AgentNote {
    fn from(flags: CompleteFlags) -> Self {
        let claim = match flags {
            CompleteFlags { failed: true, .. } => Claim::Failed,
            CompleteFlags { abandoned: true, .. } => Claim::Abandoned,
            CompleteFlags { .. } => Claim::Success,
        };
        Self::Complete(claim, flags.summary.join(" "))
    }
}
