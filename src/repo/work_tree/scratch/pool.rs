//! The pool holds a work tree's scratch checkouts, each in a numbered slot with a lock of its own.
//!
//! Nobody waits for a slot: whoever finds them all taken adds one. So the pool is as large as the
//! most commands that have replayed at once, and a lone command always gets the first, warm one.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err::File;

use crate::process::FileLock;
use crate::repo::work_tree::borrowing::{is_our_folder, make_private_folder, remove};

pub struct Pool(pub PathBuf);

/// A slot is a folder that is this process's alone until it is dropped.
pub struct Slot {
    pub folder: PathBuf,
    _lock: FileLock,
}

impl Pool {
    /// Takes the first slot that is free.
    pub fn take(&self) -> Result<Slot> {
        let mut number = 1;
        loop {
            let folder = self.0.join(number.to_string());
            make_private_folder(&self.0)?;
            match DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&folder)
                .and_then(|()| try_lock(&folder))
            {
                Ok(Some(lock)) => {
                    lock.file().set_modified(SystemTime::now())?;
                    return Ok(Slot { folder: fs_err::canonicalize(folder)?, _lock: lock });
                }
                Ok(None) => number += 1,
                // Another process is emptying the pool.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Removes every free slot that was last taken `age` ago or more, and the pool itself if that leaves it empty.
    pub fn remove_free_slots(&self, age: Duration) -> Result<()> {
        if !is_our_folder(&self.0) {
            return Ok(());
        }
        for slot in self.0.read_dir().into_iter().flatten().flatten() {
            // Whoever finds a slot locked adds another, so one that stays is not locked even briefly.
            let taken = slot.metadata().and_then(|it| it.modified());
            if taken.is_ok_and(|time| time.elapsed().unwrap_or_default() >= age)
                && let Ok(Some(_lock)) = try_lock(&slot.path())
            {
                remove(&slot.path())?;
            }
        }
        fs_err::remove_dir(&self.0).ok();
        Ok(())
    }
}

/// Locks the folder itself, which needs no file that could be deleted from under its holder.
fn try_lock(folder: &Path) -> std::io::Result<Option<FileLock>> {
    let Ok(lock) = FileLock::try_for(File::open(folder)?) else { return Ok(None) };
    let is_still_there = folder.metadata()?.ino() == lock.metadata()?.ino();
    Ok(is_still_there.then_some(lock))
}
