//! Gates in several lanes may get in each other's way, over a port or a database. The gate lock lets one run alone.

use std::io::Write;

use anyhow::Result;

use crate::process::FileLock;
use crate::store::{Durability, Folder, Store};

/// Every gate holds a lock on this file, and adds a byte to it as it starts.
const RUNNING: &str = "running";
/// Whoever waits for that lock holds this one, so that a gate which wants to be alone is not passed for ever.
const WAITING: &str = "waiting";
/// This file is there once gates have been seen to get in each other's way.
const CLASHED: &str = "clashed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Try {
    First,
    AgainAlone,
}

pub struct GateLock {
    folder: Folder,
    is_always_exclusive: bool,
}

impl GateLock {
    pub fn new(users: &Store, is_always_exclusive: bool) -> Result<Self> {
        Ok(Self { folder: users.tool_dir("gate-lock")?, is_always_exclusive })
    }

    /// Lets the gates of a new run start side by side.
    pub fn forget_clashes(users: &Store) -> Result<()> {
        let Self { folder, .. } = Self::new(users, false)?;
        [CLASHED, RUNNING].into_iter().try_for_each(|name| folder.remove(name))
    }

    /// Runs `gate` beside the others, and again alone if `failed` says so of its result and it had company.
    ///
    /// If it then does not fail, all later gates run alone, since a clash could as well pass for RED.
    pub fn run<T>(
        &self,
        mut gate: impl FnMut(Try) -> Result<T>,
        failed: impl Fn(&T) -> bool,
    ) -> Result<T> {
        if self.is_always_exclusive || self.folder.exists(CLASHED) {
            return self.alone(|| gate(Try::First));
        }
        let (result, had_company) = self.beside_others(|| gate(Try::First))?;
        if !had_company || !failed(&result) {
            return Ok(result);
        }
        let result = self.alone(|| gate(Try::AgainAlone))?;
        if !failed(&result) {
            self.folder.replace(CLASHED, b"", Durability::Cached)?;
        }
        Ok(result)
    }

    fn alone<T>(&self, gate: impl FnOnce() -> Result<T>) -> Result<T> {
        let waiting = FileLock::wait_for(self.folder.open_append(WAITING)?)?;
        let _running = FileLock::wait_for(self.folder.open_append(RUNNING)?)?;
        drop(waiting);
        gate()
    }

    /// Returns the gate's result, and whether another gate ran at any time beside it.
    fn beside_others<T>(&self, gate: impl FnOnce() -> Result<T>) -> Result<(T, bool)> {
        let waiting = FileLock::wait_for(self.folder.open_append(WAITING)?)?;
        let was_taken = FileLock::try_for(self.folder.open_append(RUNNING)?).is_err();
        let mut running = FileLock::wait_for_shared(self.folder.open_append(RUNNING)?)?;
        running.write_all(b".")?;
        let started = running.metadata()?.len();
        drop(waiting);
        let result = gate()?;
        Ok((result, was_taken || running.metadata()?.len() > started))
    }
}
