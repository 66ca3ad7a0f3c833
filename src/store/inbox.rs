//! What others leave for the driver. None of it needs the lock, or a writable git directory.

use std::io::Write;

use anyhow::{Result, bail};

use super::{Durability, Store};
use crate::model::AgentNote;
use crate::refusal::Refusal;

const INBOX: &str = "inbox.jsonl";
const STOP: &str = "stop";
const MOST_INBOX_MIB: u64 = 1;

impl Store {
    pub fn leave_note(&self, note: &AgentNote) -> Result<()> {
        let line = serde_json::to_string(note)? + "\n";
        let mut inbox = self.public.open_append(INBOX)?;
        if inbox.metadata()?.len() + line.len() as u64 > MOST_INBOX_MIB << 20 {
            bail!(
                Refusal::new(format!("this turn's notes are over {MOST_INBOX_MIB} MiB"))
                    .hint("end the turn, so that they are read")
            );
        }
        Ok(inbox.write_all(line.as_bytes())?)
    }

    pub fn notes(&self) -> Result<Vec<AgentNote>> {
        let bytes = self.public.read_at_most(INBOX, MOST_INBOX_MIB << 20)?.unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n');
        Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    pub fn clear_notes(&self) -> Result<()> {
        self.public.remove(INBOX)
    }

    pub fn ask_to_stop(&self) -> Result<()> {
        self.public.replace(STOP, b"", Durability::Cached)
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.public.exists(STOP)
    }

    pub fn clear_stop(&self) -> Result<()> {
        self.public.remove(STOP)
    }
}
