//! The changelog records what happened in a project, one JSON event a line.
//!
//! Hooks append, many at once, so an append reads one byte of the file and never waits for the disk.

mod event;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use fs_err::File;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::event::{Counted, Typed};
pub use self::event::{EventType, LogEntry};
use super::Folder;
use crate::process::FileLock;

pub const FOLDER: &str = ".director-mode";
const CURRENT: &str = "changelog.jsonl";
const MAX_LINES_AT_START: usize = 100;

#[derive(Debug, Clone)]
pub struct Changelog {
    folder: Folder,
}

#[derive(Debug, Default, Serialize)]
pub struct Recent {
    /// The oldest comes first.
    pub events: Vec<LogEntry>,
    /// This counts the events that matched, including those that the limit left out.
    pub matching: usize,
    pub damaged_lines: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub events: usize,
    pub by_type: BTreeMap<String, usize>,
    pub sessions: BTreeSet<String>,
    pub files: BTreeSet<String>,
    pub first: Option<DateTime<Utc>>,
    pub last: Option<DateTime<Utc>>,
    pub damaged_lines: usize,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Archive {
    /// This is its file name, in [`FOLDER`].
    pub name: String,
    pub lines: usize,
}

impl Changelog {
    pub fn at(root: &Path) -> Self {
        Self { folder: Folder::at(root.join(FOLDER)) }
    }

    /// Appends the events as they are, so callers mask secrets first.
    pub fn append(&self, events: &[LogEntry]) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for event in events {
            serde_json::to_writer(&mut lines, event)?;
            lines.push(b'\n');
        }
        let mut file = self.lock()?;
        if ends_mid_line(&file)? {
            lines.insert(0, b'\n');
        }
        Ok(file.write_all(&lines)?)
    }

    /// Returns the last `limit` events whose type [matches](EventType::matches) `filter`.
    pub fn recent(&self, limit: usize, filter: Option<&str>) -> Result<Recent> {
        let (mut last, mut matching) = (VecDeque::new(), 0);
        let damaged_lines = self.read(|Typed { event_type }, line| {
            if filter.is_none_or(|filter| event_type.matches(filter)) {
                matching += 1;
                last.push_back(line);
                if last.len() > limit {
                    last.pop_front();
                }
            }
        })?;
        let events = last.iter().flat_map(|line| serde_json::from_str(line)).collect();
        Ok(Recent { events, matching, damaged_lines })
    }

    pub fn summary(&self, filter: Option<&str>) -> Result<Summary> {
        let mut summary = Summary::default();
        let damaged_lines = self.read(|event: Counted, _| {
            if filter.is_none_or(|filter| event.event_type.matches(filter)) {
                summary.add(event);
            }
        })?;
        Ok(Summary { damaged_lines, ..summary })
    }

    /// Returns the archives, oldest first.
    pub fn archives(&self) -> Result<Vec<Archive>> {
        let mut archives = Vec::new();
        for name in self.folder.names()? {
            if name != CURRENT && name.starts_with("changelog.") && name.ends_with(".jsonl") {
                archives.push(Archive { lines: self.count_lines(&name, usize::MAX)?, name });
            }
        }
        Ok(archives)
    }

    /// Moves the changelog to an archive. Returns `None` if there was nothing in it.
    pub fn archive(&self) -> Result<Option<Archive>> {
        self.archive_if_over(0)
    }

    pub fn rotate_if_long(&self) -> Result<()> {
        self.archive_if_over(MAX_LINES_AT_START).map(drop)
    }

    /// Archives the changelog if it has more than `lines` lines. An append that is waiting for the
    /// lock meanwhile lands at the end of the archive.
    fn archive_if_over(&self, lines: usize) -> Result<Option<Archive>> {
        if !self.folder.exists(CURRENT) {
            return Ok(None);
        }
        let locked = self.lock()?;
        let current = self.folder.open(CURRENT)?.map(|file| file.metadata()).transpose()?;
        if current.map(|metadata| metadata.ino()) != Some(locked.metadata()?.ino()) {
            return Ok(None); // Someone else archived it while we waited.
        }
        if self.count_lines(CURRENT, lines + 1)? <= lines {
            return Ok(None);
        }
        let stem = Utc::now().format("changelog.%Y%m%d_%H%M%S").to_string();
        let name = self.folder.unused_name(&stem, ".jsonl");
        self.folder.rename(CURRENT, &self.folder, &name)?;
        drop(locked);
        Ok(Some(Archive { lines: self.count_lines(&name, usize::MAX)?, name }))
    }

    /// Returns the current file, which is ours alone until it is dropped.
    fn lock(&self) -> Result<FileLock> {
        FileLock::wait_for(self.folder.open_append(CURRENT)?).with_context(|| {
            format!("failed to lock `{}`", self.folder.path().join(CURRENT).display())
        })
    }

    /// Hands over each event in turn with its line, and returns how many lines were damaged.
    fn read<T: DeserializeOwned>(&self, mut on_event: impl FnMut(T, String)) -> Result<usize> {
        let mut damaged = 0;
        for line in self.lines(CURRENT)? {
            let line = String::from_utf8(line?)
                .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
            match serde_json::from_str(&line) {
                Ok(event) => on_event(event, line),
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(_) => damaged += 1,
            }
        }
        Ok(damaged)
    }

    fn count_lines(&self, name: &str, most: usize) -> Result<usize> {
        self.lines(name)?.take(most).try_fold(0, |count, line| Ok(line.map(|_| count + 1)?))
    }

    fn lines(&self, name: &str) -> Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
        Ok(self.folder.open(name)?.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')))
    }
}

impl Summary {
    fn add(&mut self, event: Counted) {
        self.events += 1;
        *self.by_type.entry(event.event_type.name().to_owned()).or_default() += 1;
        if !event.session_id.is_empty() {
            self.sessions.insert(event.session_id);
        }
        self.files.extend(event.files);
        self.first = self.first.or(event.timestamp);
        self.last = event.timestamp.or(self.last);
    }
}

/// Tells whether a writer was killed, or ran out of disk, partway through a line.
fn ends_mid_line(file: &File) -> io::Result<bool> {
    let Some(offset) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let mut last = [b'\n'];
    file.file().read_at(&mut last, offset)?;
    Ok(last != [b'\n'])
}
