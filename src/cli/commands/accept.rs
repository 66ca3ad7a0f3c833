//! `--accept` closes review items.

use anyhow::Result;

use crate::cli::Invocation;
use crate::engine::Project;
use crate::output::Exit;

impl Invocation {
    pub(super) fn accept(&mut self, ids: &[u32]) -> Result<Exit> {
        self.ensure_user("accept a review item")?;
        let project = Project::require(&self.folder)?;
        let (ending, run) = self.with_engine(&project, |mut engine| {
            engine.accept(ids).map(|ending| (ending, engine.into_run()))
        })?;
        self.conclude(&project, &run)?;
        Ok(ending.map_or(Exit::Ok, Exit::from))
    }
}
