//! `--archive` puts the run away.

use anyhow::Result;

use crate::cli::Invocation;
use crate::engine::{self, Project};
use crate::output::Exit;
use crate::text::printable;
use crate::view;

impl Invocation {
    pub(super) fn archive(&mut self) -> Result<Exit> {
        self.ensure_user("archive a run")?;
        let (folder, rescues) = engine::archive(&Project::require(&self.folder)?)?;
        let text = folder
            .map_or("There is nothing to archive.".to_owned(), |to| format!("Archived in {to}"));
        self.screen.say(&(printable(&text) + "\n" + &view::board::rescues(&rescues)));
        Ok(Exit::Ok)
    }
}
