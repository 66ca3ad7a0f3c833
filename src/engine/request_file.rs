//! This module notices that the file which a run's request came from has changed.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Engine, Event, settings};
use crate::cycle::Mode;
use crate::model::{Concern, ConcernKind, Criterion};
use crate::request::{self, Format, MAX_READ_BYTES};
use crate::text::{short, some_of};

/// Returns the path by which a run finds `file` again, even after the project has moved.
pub(super) fn recorded(root: &Path, file: &Path) -> PathBuf {
    file.strip_prefix(root).unwrap_or(file).to_owned()
}

impl Engine<'_> {
    /// Says so if the request's file has changed, and keeps a note if its criteria have. The change is
    /// not taken in, since the agent can write to that file too.
    pub(super) fn notice_changed_request(&mut self) -> Result<()> {
        let Some(file) = self.run.intake.file.clone() else { return Ok(()) };
        let (name, text) = (file.display().to_string(), read(&self.project.root().join(&file)));
        let Ok(text) = text else {
            let reason = format!(
                "{name} can no longer be read, and the run keeps to what it read at its start"
            );
            self.emit(Event::RequestChanged { reason });
            return Ok(());
        };
        let masked = self.secrets.mask(&text);
        // A goal that was typed beside the file stands before its text.
        let is_iterate = self.run.mode == Mode::Iterate;
        let before = &self.run.request;
        if *before == masked || is_iterate && before.ends_with(&format!("\n\n{masked}")) {
            return Ok(());
        }
        let criteria = |text: &str| {
            let request = request::parse(text, Format::of(Some(&file), text));
            settings::criteria(&request.unwrap_or_default().criteria, &self.secrets)
        };
        let (old, new) = (criteria(before), criteria(&text));
        let changes = [("new or changed", only_in(&new, &old)), ("gone", only_in(&old, &new))];
        let changes = changes.iter().filter(|(_, names)| !names.is_empty());
        let changes: String = changes.map(|(what, names)| format!("; {what}: {names}")).collect();
        let start = if is_iterate { "auto-loop iterate" } else { "auto-loop" };
        let quoted = shlex::try_quote(&name).unwrap_or_default();
        let reason = format!(
            "{name} has changed, and the run keeps to what it read at its start{changes}. To take the \
             change in, mark what is done in the file and run `{start} --force --file {quoted}`"
        );
        if !changes.is_empty() {
            let concern = Concern::new(ConcernKind::RequestChanged, reason.clone());
            self.run.notes.retain(|note| note.kind != concern.kind);
            self.run.raise_for_run(concern);
        }
        self.emit(Event::RequestChanged { reason });
        self.save()
    }
}

fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(MAX_READ_BYTES).read_to_end(&mut bytes)?;
    Ok(request::decode(&bytes)?)
}

/// Names the criteria of `these` that `those` lack. A tick alone makes no difference.
fn only_in(these: &[Criterion], those: &[Criterion]) -> String {
    let known: HashSet<_> = those.iter().map(|it| (&it.description, &it.detail)).collect();
    let others = these.iter().filter(|it| !known.contains(&(&it.description, &it.detail)));
    some_of(others.map(|it| format!("\"{}\"", short(&it.description, 60))), 3)
}
