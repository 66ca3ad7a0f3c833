//! `--skip` drops criteria from the run.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cli::Invocation;
use crate::engine::Project;
use crate::output::Exit;
use crate::view;

impl Invocation {
    pub(super) fn skip(&mut self, ids: &BTreeSet<u32>) -> Result<Exit> {
        self.ensure_user("skip a criterion")?;
        let project = Project::require(&self.folder)?;
        let ((undone, ending), run) = self.with_engine(&project, |mut engine| {
            engine.skip(ids).map(|skipped| (skipped, engine.into_run()))
        })?;
        undone
            .iter()
            .for_each(|undone| self.screen.say_anyway(&(view::board::undone(undone) + "\n")));
        self.conclude(&project, &run)?;
        Ok(ending.map_or(Exit::Ok, Exit::from))
    }
}
