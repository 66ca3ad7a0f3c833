//! `step` ends a turn by hand.

use anyhow::{Result, bail};

use crate::cli::{Caller, Invocation};
use crate::engine::{Engine, Project};
use crate::output::Exit;
use crate::refusal::Refusal;

impl Invocation {
    /// Ends the turn of an agent that auto-loop does not drive.
    pub(super) fn step(&mut self) -> Result<Exit> {
        let project = Project::require(&self.folder)?;
        let is_agents_shell = self.caller == Caller::AgentsShell;
        self.run_engine(&project, |project, listener| {
            let mut engine = Engine::open(project, listener)?;
            if is_agents_shell
                && engine.run().awaits_agent()
                && engine.run().agent.session_id().is_some()
            {
                bail!(
                    Refusal::new("this run's turns are judged when its conversation's agent stops")
                        .hint("end your turn, and the next instruction follows")
                );
            }
            engine.step("")?;
            Ok(engine.into_run())
        })
    }
}
