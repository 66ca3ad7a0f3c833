//! `report` prints the run as a pull request's description.

use anyhow::Result;

use crate::cli::Invocation;
use crate::engine::{self, Project};
use crate::github::MOST_DESCRIPTION_CHARS;
use crate::output::Exit;
use crate::view;

/// A short report leaves this many characters for a script to add, such as the issue that it closes.
const ROOM_TO_ADD: usize = 1000;

impl Invocation {
    pub(super) fn report(&mut self, is_short: bool) -> Result<Exit> {
        let run = self.read_run(&Project::store_of(&self.folder)?)?.ok_or_else(engine::no_run)?;
        let limit = if is_short { MOST_DESCRIPTION_CHARS - ROOM_TO_ADD } else { usize::MAX };
        self.screen.say(&view::report::within(&run, limit));
        Ok(Exit::Ok)
    }
}
