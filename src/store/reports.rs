//! Keeps the reports of commands that have run, so that no later step or process runs them again.
//!
//! Whatever is missing or unreadable here is simply run again, so nothing is synced.

use std::hash::Hash;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Durability, Folder, digest};

/// Past this many files, the older half is removed.
const MOST_KEPT: usize = 64;

pub struct SavedReports(pub(super) Folder);

impl SavedReports {
    pub fn save(&self, key: &impl Hash, value: &impl Serialize) -> Result<()> {
        self.0.replace(&digest(key), &serde_json::to_vec(value)?, Durability::Cached)
    }

    pub fn load<T: DeserializeOwned>(&self, key: &impl Hash) -> Option<T> {
        self.0.read_json(&digest(key)).ok()?
    }

    /// Returns when anything was last saved or removed, by the file system's own clock.
    pub fn last_changed(&self) -> Option<SystemTime> {
        self.0.modified(".")
    }

    pub fn clear(&self) -> Result<()> {
        self.0.names()?.iter().try_for_each(|name| self.0.remove(name))
    }

    /// Keeps the folder small, and spares the value under `key`.
    pub fn remove_oldest_but(&self, key: &impl Hash) -> Result<()> {
        let (mut names, spared) = (self.0.names()?, digest(key));
        if names.len() <= MOST_KEPT {
            return Ok(());
        }
        names.retain(|name| *name != spared);
        names.sort_by_cached_key(|name| self.0.modified(name));
        names.iter().rev().skip(MOST_KEPT / 2).try_for_each(|name| self.0.remove(name))
    }
}
