//! `--status` shows where the run stands.

use anyhow::Result;

use crate::cli::Invocation;
use crate::cycle::{Run, Status};
use crate::engine::{Event, Project};
use crate::output::Exit;
use crate::store::{self, Origin, Store};
use crate::view;

impl Invocation {
    pub(super) fn status(&mut self, json: bool) -> Result<Exit> {
        let store = Project::store_of(&self.folder)?;
        if json && let Some(checkpoint) = store.read_raw()? {
            self.screen.raw(&checkpoint);
            return Ok(Exit::Ok);
        }
        match self.read_run(&store)? {
            run if json => self.screen.json(&run.as_ref().map(store::as_checkpoint))?,
            None => {
                self.screen.say("There is no run here. Start one with `auto-loop \"REQUEST\"`.\n")
            }
            Some(run) => {
                let driver = if run.status == Status::InProgress { store.driver()? } else { None };
                self.screen.say(&view::board::board(&run, driver));
            }
        }
        Ok(Exit::Ok)
    }

    /// Returns the run, if there is one, and warns if it had to be restored from its copy.
    pub(super) fn read_run(&mut self, store: &Store) -> Result<Option<Run>> {
        let Some(found) = store.read_and_repair()? else { return Ok(None) };
        if found.origin == Origin::Copy {
            self.screen.warn(&view::progress::line(&found.run, &Event::Restored, 0.0));
        }
        Ok(Some(found.run))
    }
}
