//! `export` writes the run as a git bundle, for `--import` or `git fetch`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::cli::Invocation;
use crate::cli::files::write_whole;
use crate::engine::{Exported, Project, is_export};
use crate::output::Exit;
use crate::refusal::Refusal;
use crate::repo::MAX_BUNDLE_BYTES;
use crate::text::{count, printable, some_of};
use crate::view;

/// An export's header names at most four commits.
const MOST_HEADER_BYTES: u64 = 4096;

impl Invocation {
    pub(super) fn export(&mut self, file: &Path) -> Result<Exit> {
        let (project, path) = (Project::require(&self.folder)?, self.folder.join(file));
        let name = printable(&file.display().to_string());
        if file == Path::new("-") {
            bail!(
                Refusal::new("a bundle is written to a file")
                    .hint("name one, such as ../run.bundle")
            );
        }
        if !may_replace(&path) {
            bail!(
                Refusal::new(format!(
                    "{name} is there already, and is not a bundle that `export` wrote"
                ))
                .hint("give another name, such as ../run.bundle")
            );
        }
        let Exported { bundle, commits, unfinished, withheld } =
            self.with_engine(&project, |engine| engine.export())?;
        write_whole(&path, &bundle).with_context(|| format!("cannot write {name}"))?;

        let mut held = count(commits, "commit");
        if !unfinished.is_empty() {
            held += &format!(", and uncommitted work on criterion {}", some_of(&unfinished, 20));
        }
        self.screen.say(&format!("{name} holds {held}\n"));
        if !withheld.is_empty() {
            self.screen.warn(&view::warning(&format!(
                "the edits to these files hold a secret or uncommitted text of yours, and are left out: {}",
                some_of(&withheld, 20)
            )));
        }
        if bundle.len() as u64 > MAX_BUNDLE_BYTES {
            let limit =
                format!("--import refuses a bundle of more than {} MiB", MAX_BUNDLE_BYTES >> 20);
            self.screen
                .warn(&view::warning(&format!("{limit}, so only `git fetch` reads this one")));
        }
        Ok(Exit::Ok)
    }
}

/// Tells whether nothing of the user's would be lost: the file is absent, empty, or an earlier export.
fn may_replace(path: &Path) -> bool {
    let mut opening = Vec::new();
    let mut is_read =
        || std::fs::File::open(path)?.take(MOST_HEADER_BYTES).read_to_end(&mut opening);
    !path.exists()
        || (path.is_file() && is_read().is_ok() && (opening.is_empty() || is_export(&opening)))
}
