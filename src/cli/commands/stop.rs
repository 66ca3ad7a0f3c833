//! `--stop` asks the run to end after the turn in flight.

use anyhow::Result;

use crate::cli::Invocation;
use crate::engine::Project;
use crate::model::Agent;
use crate::output::Exit;

impl Invocation {
    pub(super) fn stop(&mut self) -> Result<Exit> {
        let project = Project::require(&self.folder)?;
        let when = match project.run_in_progress()?.agent {
            Agent::None => "at the next `auto-loop step`; edits until then are the run's",
            _ => "when the turn in flight has been judged",
        };
        project.store.ask_to_stop()?;
        self.screen.say(&format!("The run will stop {when}. `auto-loop --resume` continues it.\n"));
        Ok(Exit::Ok)
    }
}
