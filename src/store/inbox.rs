//! What others leave for the driver. None of it needs the lock, or a writable git directory.

use std::io::Write;

use anyhow::Result;

use super::{Durability, Store};
use crate::cycle::Note;

const INBOX: &str = "inbox.jsonl";
const STOP: &str = "stop";

impl Store {
    pub fn leave_note(&self, note: &Note) -> Result<()> {
        let line = serde_json::to_string(note)? + "\n";
        Ok(self.shown.open_append(INBOX)?.write_all(line.as_bytes())?)
    }

    pub fn notes(&self) -> Result<Vec<Note>> {
        let bytes = self.shown.read(INBOX)?.unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    pub fn clear_notes(&self) -> Result<()> {
        self.shown.remove(INBOX)
    }

    pub fn ask_to_stop(&self) -> Result<()> {
        self.shown.replace(STOP, b"", Durability::Cached)
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.shown.exists(STOP)
    }

    pub fn clear_stop(&self) -> Result<()> {
        self.shown.remove(STOP)
    }
}
