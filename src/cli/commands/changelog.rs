//! `changelog` shows and archives the log of events.

use anyhow::Result;
use serde_json::json;

use crate::cli::Invocation;
use crate::cli::args::ChangelogFlags;
use crate::engine::Project;
use crate::output::Exit;
use crate::store::changelog::Changelog;
use crate::view::changelog;

impl Invocation {
    pub(super) fn changelog(&mut self, flags: &ChangelogFlags) -> Result<Exit> {
        let log = Changelog::at(Project::require(&self.folder)?.root());
        let filter = flags.kind.as_deref();
        let (value, text) = if flags.archive {
            let archive = log.archive()?;
            (json!(archive), changelog::archived(archive.as_ref()))
        } else if flags.list_archives {
            let archives = log.archives()?;
            (json!(archives), changelog::archives(&archives))
        } else if flags.summary {
            let summary = log.summary(filter)?;
            (json!(summary), changelog::summary(&summary, filter))
        } else {
            let recent = log.recent(flags.limit.get() as usize, filter)?;
            (json!(recent), changelog::recent(&recent, filter))
        };
        if flags.json {
            self.screen.json(&value)?;
        } else {
            self.screen.say(&text);
        }
        Ok(Exit::Ok)
    }
}
