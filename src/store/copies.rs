//! This module keeps copies of the user's files that git's objects must not hold, and the list of
//! what git ignored.

use std::collections::BTreeSet;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Durability, Folder, Locked, Store};

const COPIES: &str = "copies";
/// This file lists what git ignored. It is apart from the checkpoint, since it may name thousands
/// of files.
const IGNORED: &str = "ignored.json";

/// These are one run's copies. Each is named by the digest of its content, and only their owner can
/// read them.
pub struct Copies(Folder);

impl Store {
    /// Returns a run's copies. They are kept in the user's state folder, since people pass `.git`
    /// around. Only where a sandbox forbids that do they go in the git directory.
    pub fn copies(&self, run_id: &str) -> Result<Copies> {
        let make = |all: PathBuf| -> Result<Copies> {
            DirBuilder::new().recursive(true).mode(0o700).create(&all)?;
            Folder::at(all).child(run_id).map(Copies)
        };
        let in_git_dir = self.private.path().join(COPIES);
        let state = etcetera::choose_base_strategy().ok().and_then(|folders| folders.state_dir());
        let state = state.filter(|_| !in_git_dir.join(run_id).exists());
        let outside = state.and_then(|state| make(state.join("auto-loop").join(COPIES)).ok());
        outside.map_or_else(|| make(in_git_dir), Ok)
    }
}

impl Locked<'_> {
    pub fn ignored<T: DeserializeOwned + Default>(&self) -> Result<T> {
        Ok(self.store.private.read_json(IGNORED)?.unwrap_or_default())
    }

    pub fn save_ignored(&self, ignored: &impl Serialize) -> Result<()> {
        self.store.private.replace(IGNORED, &serde_json::to_vec(ignored)?, Durability::Cached)
    }
}

impl Copies {
    pub fn path(&self, digest: &str) -> PathBuf {
        self.0.path().join(digest)
    }

    pub fn add(&self, file: &Path, digest: &str) -> Result<()> {
        // A copy gets its name only once it is whole.
        const PARTIAL: &str = "partial";
        if self.0.exists(digest) {
            return Ok(());
        }
        self.0.remove(PARTIAL)?;
        fs_err::copy(file, self.path(PARTIAL))?;
        self.0.rename(PARTIAL, &self.0, digest)
    }

    /// Keeps `text`, and returns where it is.
    pub fn add_text(&self, text: &str) -> Result<PathBuf> {
        let digest = super::digest(text);
        self.0.replace(&digest, text.as_bytes(), Durability::Synced)?;
        Ok(self.path(&digest))
    }

    pub fn remove_all_but(self, digests: &BTreeSet<&str>) -> Result<()> {
        let names = self.0.names()?;
        names
            .iter()
            .filter(|name| !digests.contains(name.as_str()))
            .try_for_each(|name| self.0.remove(name))?;
        if digests.is_empty() {
            fs_err::remove_dir(self.0.path())?;
        }
        Ok(())
    }
}
