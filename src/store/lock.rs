//! The lock gives one process the right to write the run. The kernel frees it when its holder dies.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use fs2::FileExt;

use super::Store;
use crate::process::FileLock;
use crate::refusal::Refusal;

/// This file is never renamed or removed, or a second holder could get in.
const LOCK: &str = "lock";
const RETRY: Duration = Duration::from_millis(10);

pub struct Locked<'a> {
    pub(super) store: &'a Store,
    _lock: FileLock,
}

impl Store {
    pub fn lock(&self) -> Result<Locked<'_>> {
        let mut file = self.private.open_append(LOCK)?;
        // `driver` holds it for an instant, so one failure does not mean that there is a driver.
        for _ in 0..10 {
            match FileLock::try_for(file) {
                Ok(lock) => return self.hold(lock),
                Err(busy) => file = busy,
            }
            std::thread::sleep(RETRY);
        }
        let pid = std::io::read_to_string(file)?;
        Err(Refusal::new(format!("another auto-loop (pid {pid}) is driving this run"))
            .hint("watch it with `auto-loop --status`, or end it with `auto-loop --stop`")
            .into())
    }

    fn hold(&self, mut lock: FileLock) -> Result<Locked<'_>> {
        lock.set_len(0)?;
        lock.write_all(std::process::id().to_string().as_bytes())?;
        let locked = Locked { store: self, _lock: lock };
        locked.finish_save()?;
        Ok(locked)
    }

    /// Waits until no process holds the lock, or the time is up.
    pub fn wait_for_driver(&self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while self.driver()?.is_some() && start.elapsed() < time {
            std::thread::sleep(RETRY);
        }
        Ok(())
    }

    /// Returns the id of the process that holds the lock.
    pub fn driver(&self) -> Result<Option<u32>> {
        let Some(file) = self.private.open(LOCK)? else { return Ok(None) };
        if FileExt::try_lock_shared(file.file()).is_ok() {
            FileExt::unlock(file.file())?;
            return Ok(None);
        }
        Ok(std::io::read_to_string(file)?.parse().ok())
    }
}
