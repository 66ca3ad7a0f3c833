//! The checkpoint: `.auto-loop/checkpoint.json` for people to read, and the copy in the git
//! directory that auto-loop believes. A clone never brings that copy, and `git clean` never takes it.

use anyhow::Result;
use chrono::Utc;
use serde::Deserialize;
use serde::de::Error;

use super::{CRITERIA, Durability, Locked, Store, shell_script};
use crate::cycle::{FORMAT_VERSION, Run};
use crate::refusal::Refusal;

pub const CHECKPOINT: &str = "checkpoint.json";
/// Two files cannot change in one step. While they do, this holds what the checkpoint may still say,
/// so that a kill in between is not taken for someone's edit.
const BEHIND: &str = "checkpoint.behind";

pub struct Checkpoint {
    pub run: Run,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Ours,
    /// Read from the copy, because someone else edited, damaged or deleted the checkpoint.
    Copy,
    /// There is no copy: it came with a clone, or from the shell-script auto-loop.
    Foreign,
}

impl Store {
    /// Takes no lock: both files are only ever replaced whole.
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

    /// The run as it stands. If the checkpoint differs from its copy and no driver is about to
    /// replace it, it is restored, and its origin says so.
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

    /// The checkpoint's own text, if it is untouched and in this version's format.
    pub fn read_raw(&self) -> Result<Option<Vec<u8>>> {
        let Some(private) = self.private.read(CHECKPOINT)? else { return Ok(None) };
        let opening = format!("{{\n  \"version\": {FORMAT_VERSION},");
        Ok((private.starts_with(opening.as_bytes()) && self.public.holds(CHECKPOINT, &private)?)
            .then_some(private))
    }

    fn is_behind(&self) -> Result<bool> {
        let Some(behind) = self.private.read(BEHIND)? else { return Ok(false) };
        Ok(behind == self.public.read(CHECKPOINT)?.unwrap_or_default())
    }

    /// Refuses to go on over a checkpoint that a newer auto-loop may have written.
    pub fn ensure_not_newer(&self) -> Result<()> {
        let public = self.public.read(CHECKPOINT)?.unwrap_or_default();
        Ok(version(&public).ok().flatten().map_or(Ok(()), ensure_known)?)
    }
}

impl Locked<'_> {
    /// Saves the run. Tells whether someone else had changed the checkpoint since the last save.
    pub fn save(&self, run: &Run) -> Result<Origin> {
        let Store { public, private } = self.store;
        let (was, found) = (private.read(CHECKPOINT)?, public.read(CHECKPOINT).unwrap_or_default());
        let is_intact = was.is_none() || found == was;
        let mut bytes = serde_json::to_vec_pretty(run)?;
        bytes.push(b'\n');
        private.replace(BEHIND, &was.or(found).unwrap_or_default(), Durability::Cached)?;
        private.replace(CHECKPOINT, &bytes, Durability::Synced)?;
        crate::process::crash_point("between-checkpoint-and-copy");
        public.replace(CHECKPOINT, &bytes, Durability::Cached)?;
        private.remove(BEHIND)?;
        Ok(if is_intact { Origin::Ours } else { Origin::Copy })
    }

    /// Finishes a save that was cut short.
    pub(super) fn finish_save(&self) -> Result<()> {
        let Store { public, private } = self.store;
        if !private.exists(BEHIND) {
            return Ok(());
        }
        if let Some(copy) = private.read(CHECKPOINT)?
            && self.store.is_behind()?
        {
            public.replace(CHECKPOINT, &copy, Durability::Cached)?;
        }
        private.remove(BEHIND)
    }

    /// Puts the run away with its logs, readable or not. Gives the archive's name.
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
        crate::process::crash_point("in-archive");
        for part in
            ["logs", CRITERIA, super::REQUEST].into_iter().filter(|part| public.exists(part))
        {
            public.rename(part, &archive, part)?;
        }
        private.replace(BEHIND, b"", Durability::Cached)?;
        public.remove(CHECKPOINT)?;
        crate::process::crash_point("half-archived");
        private.remove(CHECKPOINT)?;
        private.remove(BEHIND)?;
        Ok(Some(format!("{}/archive/{name}", super::FOLDER)))
    }

    /// Keeps a foreign checkpoint as it came, before ours takes its place.
    pub fn keep_original(&self) -> Result<()> {
        let Some(bytes) = self.store.public.read(CHECKPOINT)? else { return Ok(()) };
        self.store.logs()?.replace("original-checkpoint.json", &bytes, Durability::Synced)
    }
}

fn parse(bytes: &[u8]) -> Result<Run, Refusal> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let parsed = str::from_utf8(bytes).map_err(Error::custom).and_then(serde_json::from_str::<Run>);
    let known = parsed.as_ref().map(|run| Some(run.version)).or_else(|_| version(bytes));
    let run = match known {
        Ok(Some(version)) => ensure_known(version).map(|()| parsed)?,
        Ok(None) => shell_script::parse(bytes),
        Err(error) => Err(error),
    };
    run.map_err(|error| {
        Refusal::new(format!(".auto-loop/checkpoint.json is damaged and has no copy: {error}"))
            .hint("mend it, or put it away with `auto-loop --archive`")
    })
}

fn version(bytes: &[u8]) -> serde_json::Result<Option<u32>> {
    #[derive(Deserialize)]
    struct Header {
        version: Option<u32>,
    }
    serde_json::from_slice(bytes).map(|header: Header| header.version)
}

fn ensure_known(version: u32) -> Result<(), Refusal> {
    if version <= FORMAT_VERSION {
        return Ok(());
    }
    Err(Refusal::new(format!(
        ".auto-loop/checkpoint.json is from a newer auto-loop: it has version {version}, and this one reads up to {FORMAT_VERSION}"
    ))
    .hint("upgrade auto-loop to resume it, or put it away with `auto-loop --archive`"))
}
