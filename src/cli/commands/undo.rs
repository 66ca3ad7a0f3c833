//! `--undo` drops the unfinished cycle's edits.

use anyhow::Result;

use crate::cli::Invocation;
use crate::engine::Project;
use crate::output::Exit;
use crate::view;

impl Invocation {
    pub(super) fn undo(&mut self) -> Result<Exit> {
        self.ensure_user("undo a cycle")?;
        let project = Project::require(&self.folder)?;
        let text = match self.with_engine(&project, |mut engine| engine.undo())? {
            None => "There are no unfinished edits to drop.\n".to_owned(),
            Some(undone) => view::board::undone(&undone),
        };
        self.screen.say(&text);
        Ok(Exit::Ok)
    }
}
