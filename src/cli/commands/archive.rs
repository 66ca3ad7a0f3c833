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
        let project = Project::require(&self.folder)?;
        let (folder, remains) = engine::archive(&project)?;
        let text = folder
            .map_or("There is nothing to archive.".to_owned(), |to| format!("Archived in {to}"));
        let (rescues, kept) =
            (view::board::rescues(&remains.rescues), view::lanes::kept(&remains.kept));
        self.screen.say(&format!("{}\n{rescues}{kept}", printable(&text)));
        project.tidy_up()?;
        Ok(Exit::Ok)
    }
}
