//! The checkpoint is kept twice: as `.auto-loop/checkpoint.json` for people to read, and as the
//! copy in the git directory that auto-loop believes. A clone never brings that copy, and `git
//! clean` never takes it.

use std::io::{BufReader, Write};

use anyhow::{Context, Result};
use chrono::Utc;

use super::format::{self, Header, ensure_known, parse, version_of};
use super::{CRITERIA, Durability, Locked, Store, digest};
use crate::cycle::Run;
use crate::process::crash_point;

pub const CHECKPOINT: &str = "checkpoint.json";
/// During a save, this file holds a digest of what the checkpoint may still say. Two files cannot change
/// in one step, and a kill in between must not be taken for someone's edit. At other times it is empty.
const BEHIND: &str = "checkpoint.behind";
/// A checkpoint of format 1 is kept among the logs under this name before it is upgraded.
const FORMAT_1_ORIGINAL: &str = "checkpoint-format-1.json";

pub struct Checkpoint {
    pub run: Run,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Ours,
    /// The run was read from the copy, because someone else edited, damaged or deleted the
    /// checkpoint.
    Copy,
    /// There is no copy, so the run came with a clone or from the shell-script auto-loop.
    Foreign,
}

impl Store {
    /// Reads the run, if there is one. This takes no lock, since both files are only ever replaced
    /// whole.
    pub fn read(&self) -> Result<Option<Checkpoint>> {
        let foreign = || -> Result<_> {
            let run = self.public.read(CHECKPOINT)?.map(|bytes| parse(&bytes)).transpose()?;
            Ok(run.map(|run| Checkpoint { run, origin: Origin::Foreign }))
        };
        let Some(private) = self.private.read(CHECKPOINT)? else { return foreign() };
        let is_intact = self.public.holds(CHECKPOINT, &private)? || self.is_behind()?;
        let origin = if is_intact { Origin::Ours } else { Origin::Copy };
        match parse(&private) {
            Ok(run) => Ok(Some(Checkpoint { run, origin })),
            // The copy is the damaged one, so nothing vouches for the checkpoint.
            Err(refusal) => Ok(Some(foreign()?.ok_or(refusal)?)),
        }
    }

    /// Returns the run as it stands. If the checkpoint differs from its copy and no driver is about
    /// to replace it, it is restored, and its origin says so.
    pub fn read_and_repair(&self) -> Result<Option<Checkpoint>> {
        let found = self.read()?;
        if found.as_ref().is_none_or(|checkpoint| checkpoint.origin != Origin::Copy) {
            return Ok(found);
        }
        let Ok(locked) = self.lock() else {
            return Ok(found.map(|found| Checkpoint { origin: Origin::Ours, ..found }));
        };
        self.ensure_not_newer()?;
        let found = self.read()?;
        if let Some(Checkpoint { run, origin: Origin::Copy }) = &found {
            locked.save(run)?;
        }
        Ok(found)
    }

    /// Returns the checkpoint's own text, if it is untouched and in this version's format.
    pub fn read_raw(&self) -> Result<Option<Vec<u8>>> {
        let Some(copy) = self.private.read(CHECKPOINT)? else { return Ok(None) };
        Ok((has_version(&copy, format::VERSION) && self.public.holds(CHECKPOINT, &copy)?)
            .then_some(copy))
    }

    pub fn read_header(&self) -> Result<Option<Header>> {
        let copy = self.private.open(CHECKPOINT)?.map(BufReader::new);
        copy.map(Header::read).transpose().context("the checkpoint's copy cannot be read")
    }

    fn is_behind(&self) -> Result<bool> {
        let Some(behind) = self.private.read(BEHIND)? else { return Ok(false) };
        Ok(behind == digest(self.public.read(CHECKPOINT)?.unwrap_or_default()).as_bytes())
    }

    /// Refuses to go on over a checkpoint that a newer auto-loop may have written.
    pub fn ensure_not_newer(&self) -> Result<()> {
        let public = self.public.read(CHECKPOINT)?.unwrap_or_default();
        Ok(version_of(&public).ok().flatten().map_or(Ok(()), ensure_known)?)
    }
}

impl Locked<'_> {
    /// Saves the run. Tells whether someone else had changed the checkpoint since the last save.
    pub fn save(&self, run: &Run) -> Result<Origin> {
        let Store { public, private } = self.store;
        let (was, found) = (private.read(CHECKPOINT)?, public.read(CHECKPOINT).unwrap_or_default());
        let is_intact = was.is_none() || found == was;
        if let Some(original) = was.as_ref().filter(|was| has_version(was, 1)) {
            self.store.logs()?.replace(FORMAT_1_ORIGINAL, original, Durability::Synced)?;
        }
        let bytes = text_of(run)?;
        self.while_behind(&was.or(found).unwrap_or_default(), || {
            private.replace(CHECKPOINT, &bytes, Durability::Synced)?;
            crash_point("between-checkpoint-and-copy");
            public.replace(CHECKPOINT, &bytes, Durability::Cached)
        })?;
        Ok(if is_intact { Origin::Ours } else { Origin::Copy })
    }

    /// Lets `change` write both files, during which the checkpoint may hold `text`.
    fn while_behind(&self, text: &[u8], change: impl FnOnce() -> Result<()>) -> Result<()> {
        // The file is kept, since making one costs more than all else here but the wait for the disk.
        let mut behind = self.store.private.open_append(BEHIND)?;
        if behind.metadata()?.len() > 0 {
            behind.set_len(0)?;
        }
        behind.write_all(digest(text).as_bytes())?;
        change()?;
        Ok(behind.set_len(0)?)
    }

    /// Writes a worker's view of the run in its lane, for the agent and its commands to read. No run resumes from it.
    pub fn show(&self, view: &Run) -> Result<()> {
        let (Store { public, private }, bytes) = (self.store, text_of(view)?);
        [private, public]
            .iter()
            .try_for_each(|it| it.replace(CHECKPOINT, &bytes, Durability::Cached))
    }

    /// Removes the checkpoint, and keeps no archive of it.
    pub fn discard(&self) -> Result<()> {
        let Store { public, private } = self.store;
        self.while_behind(b"", || {
            public.remove(CHECKPOINT)?;
            crash_point("half-archived");
            private.remove(CHECKPOINT)
        })
    }

    /// Finishes a save that was cut short.
    pub(super) fn finish_save(&self) -> Result<()> {
        let Store { public, private } = self.store;
        if private.read(BEHIND)?.is_none_or(|it| it.is_empty()) {
            return Ok(());
        }
        if let Some(copy) = private.read(CHECKPOINT)?
            && self.store.is_behind()?
        {
            public.replace(CHECKPOINT, &copy, Durability::Cached)?;
        }
        private.remove(BEHIND)
    }

    /// Puts the run away with its logs, readable or not, and returns the archive's name.
    pub fn archive(&self) -> Result<Option<String>> {
        let Store { public, private } = self.store;
        let (edited, copy) = (public.read(CHECKPOINT)?, private.read(CHECKPOINT)?);
        let Some(checkpoint) = copy.as_ref().or(edited.as_ref()) else { return Ok(None) };
        let archives = public.child("archive")?;
        let name = archives.unused_name(&Utc::now().format("%Y%m%d-%H%M%S").to_string(), "");
        let archive = archives.child(&name)?;
        archive.replace(CHECKPOINT, checkpoint, Durability::Synced)?;
        if let Some(edited) = edited.as_ref().filter(|edited| *edited != checkpoint) {
            archive.replace("checkpoint.edited.json", edited, Durability::Synced)?;
        }
        crash_point("in-archive");
        for part in ["logs", CRITERIA, super::REQUEST, super::CHALLENGE]
            .into_iter()
            .filter(|part| public.exists(part))
        {
            public.rename(part, &archive, part)?;
        }
        self.discard()?;
        Ok(Some(format!("{}/archive/{name}", super::FOLDER)))
    }

    /// Keeps a foreign checkpoint as it came, before ours takes its place.
    pub fn keep_original(&self) -> Result<()> {
        let Some(bytes) = self.store.public.read(CHECKPOINT)? else { return Ok(()) };
        self.store.logs()?.replace("original-checkpoint.json", &bytes, Durability::Synced)
    }
}

fn text_of(run: &Run) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(&format::as_checkpoint(run))?;
    bytes.push(b'\n');
    Ok(bytes)
}

fn has_version(checkpoint: &[u8], version: u32) -> bool {
    version_of(checkpoint).is_ok_and(|found| found == Some(version))
}
