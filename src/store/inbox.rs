//! The inbox and the stop file are what others leave for the driver. Leaving them needs neither
//! the run's lock nor a writable git directory.
//!
//! The driver renames the inbox to a numbered batch before it reads it, and the checkpoint records
//! the last batch taken in. So a later note starts a new inbox, and no kill has a note read twice.

use std::io::Write;
use std::os::unix::fs::MetadataExt;

use anyhow::{Result, bail};

use super::{Durability, Store};
use crate::model::AgentNote;
use crate::process::FileLock;
use crate::refusal::Refusal;

const INBOX: &str = "inbox.jsonl";
const STOP: &str = "stop";
const MOST_INBOX_MIB: u64 = 1;

impl Store {
    pub fn leave_note(&self, note: &AgentNote) -> Result<()> {
        let line = serde_json::to_string(note)? + "\n";
        let mut inbox = self.lock_inbox()?;
        if inbox.metadata()?.len() + line.len() as u64 > MOST_INBOX_MIB << 20 {
            bail!(
                Refusal::new(format!("this turn's notes are over {MOST_INBOX_MIB} MiB"))
                    .hint("end the turn, so that they are read")
            );
        }
        Ok(inbox.write_all(line.as_bytes())?)
    }

    /// Returns the notes that came after the batch `last_read`, and the number of their last batch.
    pub fn notes_after(&self, last_read: u32) -> Result<(Vec<AgentNote>, u32)> {
        let mut batches = self.batches()?;
        batches.retain(|batch| *batch > last_read);
        if self.public.exists(INBOX) {
            let batch = batches.last().unwrap_or(&last_read).saturating_add(1);
            let _no_writer = self.lock_inbox()?;
            self.public.rename(INBOX, &self.public, &batch_name(batch))?;
            batches.push(batch);
        }
        let mut notes = Vec::new();
        for batch in &batches {
            let bytes = self.public.read_at_most(&batch_name(*batch), MOST_INBOX_MIB << 20)?;
            let lines = bytes.iter().flat_map(|bytes| bytes.split(|byte| *byte == b'\n'));
            notes.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
        }
        Ok((notes, batches.pop().unwrap_or(last_read)))
    }

    /// Removes the batches up to `last_read`, which a saved checkpoint must hold.
    pub fn clear_read_notes(&self, last_read: u32) -> Result<()> {
        let mut read = self.batches()?.into_iter().filter(|batch| *batch <= last_read);
        read.try_for_each(|batch| self.public.remove(&batch_name(batch)))
    }

    /// Removes every note, read or not.
    pub fn clear_notes(&self) -> Result<()> {
        self.clear_read_notes(u32::MAX)?;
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

    /// Locks the file that is the inbox now. The one first opened may have become a batch meanwhile.
    fn lock_inbox(&self) -> Result<FileLock> {
        loop {
            let inbox = FileLock::wait_for(self.public.open_append(INBOX)?)?;
            if let Some(current) = self.public.open(INBOX)?
                && current.metadata()?.ino() == inbox.metadata()?.ino()
            {
                return Ok(inbox);
            }
        }
    }

    /// Returns the numbers of the batches on disk, in order.
    fn batches(&self) -> Result<Vec<u32>> {
        let number =
            |name: &String| name.strip_prefix("inbox-")?.strip_suffix(".jsonl")?.parse().ok();
        let mut batches: Vec<_> = self.public.names()?.iter().filter_map(number).collect();
        batches.sort_unstable();
        Ok(batches)
    }
}

fn batch_name(batch: u32) -> String {
    format!("inbox-{batch}.jsonl")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_left_while_the_inbox_is_read_all_arrive_once_and_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path(), folder.path());
        let sent: Vec<_> = (0..500).map(|number| AgentNote::Ask(number.to_string())).collect();
        let (mut received, mut last_read) = (Vec::new(), 0);
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| sent.iter().for_each(|it| store.leave_note(it).unwrap()));
            let mut is_last_round = false;
            while !is_last_round {
                is_last_round = writer.is_finished();
                // This reading is lost, as it is to a kill before the checkpoint is saved.
                store.notes_after(last_read).unwrap();
                let (notes, batch) = store.notes_after(last_read).unwrap();
                store.clear_read_notes(last_read).unwrap();
                received.extend(notes);
                last_read = batch;
            }
        });
        assert_eq!(received, sent);
    }
}
