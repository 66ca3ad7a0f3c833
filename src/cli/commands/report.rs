//! `report` prints the run as a pull request's description.

use anyhow::Result;

use crate::cli::Invocation;
use crate::engine::{self, Project};
use crate::output::Exit;
use crate::view;

impl Invocation {
    pub(super) fn report(&mut self) -> Result<Exit> {
        let run = self.read_run(&Project::store_of(&self.folder)?)?.ok_or_else(engine::no_run)?;
        self.screen.say(&view::report::report(&run));
        Ok(Exit::Ok)
    }
}
