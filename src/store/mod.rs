//! The store is what auto-loop keeps on disk.

mod always_on;
pub mod changelog;
mod checkpoint;
mod conversation;
mod copies;
mod deliveries;
mod folder;
mod format;
mod inbox;
mod lock;
mod logs;
mod reports;
mod results;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use checkpoint::{CHECKPOINT, Checkpoint, Origin};
pub use conversation::Install;
pub use copies::Copies;
pub use deliveries::HookDelivery;
pub use folder::{Durability, Folder};
pub use format::{Header, as_checkpoint};
pub use lock::Locked;
pub use reports::SavedReports;
pub use results::Results;

use crate::request::MAX_READ_BYTES;

pub const FOLDER: &str = ".auto-loop";
const CRITERIA: &str = "criteria.md";
const REQUEST: &str = "request.md";
const CHALLENGE: &str = "challenge.md";
const INSTRUCTION_OWED: &str = "untold";

/// A store holds one work tree's state. Alone it can only read the checkpoint; [`Store::lock`]
/// gives the right to write it.
pub struct Store {
    /// This folder is in the work tree, for people and the agent.
    public: Folder,
    /// This folder is in the git directory, for auto-loop alone.
    private: Folder,
}

impl Store {
    pub fn at(root: &Path, git_dir: &Path) -> Self {
        Self {
            public: Folder::at(root.join(FOLDER)),
            private: Folder::at(git_dir.join("auto-loop")),
        }
    }

    pub fn logs(&self) -> Result<Folder> {
        self.public.child("logs")
    }

    pub fn results(&self) -> Result<Results> {
        self.private.child("results").map(Results)
    }

    pub fn reports(&self) -> Result<SavedReports> {
        self.private.child("reports").map(SavedReports)
    }

    /// Returns a private folder for runner plugins, reports and caches.
    pub fn tool_dir(&self, name: &str) -> Result<Folder> {
        self.private.child("work")?.child(name)
    }

    /// Returns the file in which watchdogs note when a driver's children ended.
    pub fn death_marker(&self) -> PathBuf {
        self.private.path().join("died")
    }

    /// Tells whether a turn was opened by a command that died before it gave the instruction.
    pub fn owes_instruction(&self) -> bool {
        self.private.exists(INSTRUCTION_OWED)
    }

    pub fn note_instruction_given(&self) -> Result<()> {
        self.private.remove(INSTRUCTION_OWED)
    }

    /// Returns the checklist that the agent writes in `plan`, and that the user may edit.
    pub fn plan(&self) -> Result<Option<Vec<u8>>> {
        self.public.read_at_most(CRITERIA, MAX_READ_BYTES)
    }
}

impl Locked<'_> {
    pub fn write_plan(&self, checklist: &str) -> Result<()> {
        self.store.public.replace(CRITERIA, checklist.as_bytes(), Durability::Synced)
    }

    pub fn note_instruction_owed(&self) -> Result<()> {
        self.store.private.replace(INSTRUCTION_OWED, b"", Durability::Cached)
    }

    /// Writes the request to a file, for an agent whose instruction has no room for it.
    pub fn write_request(&self, request: &str) -> Result<()> {
        if self.store.public.exists(REQUEST) {
            return Ok(());
        }
        self.store.public.replace(REQUEST, request.as_bytes(), Durability::Cached)
    }

    /// Writes the challenge's whole instruction to a file.
    pub fn write_challenge(&self, brief: &str) -> Result<()> {
        self.store.public.replace(CHALLENGE, brief.as_bytes(), Durability::Cached)
    }

    /// Removes what an earlier run left that would mislead a new one.
    pub fn clear_leftovers(&self) -> Result<()> {
        self.store.clear_notes()?;
        self.store.clear_stop()?;
        self.store.forget_subagents()?;
        self.store.forget_marks()?;
        self.store.results()?.clear_all_but(None)?;
        self.store.reports()?.clear()?;
        [CRITERIA, REQUEST, CHALLENGE]
            .into_iter()
            .try_for_each(|name| self.store.public.remove(name))
    }
}

/// Returns a short text that stands for `value` in a file's name.
pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
}
