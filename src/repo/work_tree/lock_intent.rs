//! Takes git's lock files in such a way that a kill leaves none behind.
//!
//! A lock file does not say whose it is. So we note which ones we are about to take, and what for;
//! whoever finds the note of a dead process removes those that date from then and finishes the job.

use std::io::Read;
use std::os::unix::fs::FileExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use fs_err::OpenOptions;
use serde::{Deserialize, Serialize};

use super::WorkTree;
use crate::model::CommitId;
use crate::process::FileLock;

const NOTE: &str = "claim";
/// A lock that was made later than this after the note is someone else's.
const INTENT_LASTS: Duration = Duration::from_secs(2);
const WAIT_FOR_LOCK: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub(super) enum LockIntent {
    SetRef(String),
    DeleteRef(String),
    /// The job is to move the ref to the commit, and then to bring the user's index up to date.
    Advance(String, CommitId),
}

impl WorkTree {
    pub(super) fn with_intent(
        &self,
        intent: &LockIntent,
        act: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let note = self.open_note()?;
        note.file().write_all_at(&serde_json::to_vec(intent)?, 0)?;
        let done = act();
        if done.is_ok() {
            note.set_len(0)?;
        } else {
            // The job is unfinished but left no lock, so no lock must seem to date from the note.
            note.file().set_modified(SystemTime::UNIX_EPOCH)?;
        }
        done
    }

    /// Finishes what a killed process left half done, if anything.
    pub(super) fn recover(&self) -> Result<()> {
        if self.own_folder().join(NOTE).metadata().is_ok_and(|note| note.len() > 0) {
            self.open_note()?;
        }
        Ok(())
    }

    /// Returns the note, locked. It waits for a live process's job, and finishes a dead one's.
    fn open_note(&self) -> Result<FileLock> {
        let path = self.make_own_folder()?.join(NOTE);
        let file = OpenOptions::new().read(true).write(true).create(true).open(path)?;
        let note = FileLock::wait_for(file)?;
        let mut left = Vec::new();
        if note.file().read_to_end(&mut left)? == 0 {
            return Ok(note);
        }
        if let Ok(intent) = serde_json::from_slice(&left) {
            let noted = note.metadata()?.modified()?;
            for lock in self.locks_of(&intent) {
                let made = lock.metadata().and_then(|lock| lock.modified());
                let is_ours = made.is_ok_and(|made| (noted..noted + INTENT_LASTS).contains(&made));
                // A git child may have outlived the process, and be about to finish.
                if is_ours && !is_released_soon(&lock) {
                    fs_err::remove_file(lock)?;
                }
            }
            if let LockIntent::Advance(_, commit) = &intent
                && self.head()?.as_ref() == Some(commit)
            {
                // The note is written again to renew its time, since the index lock that follows is
                // ours too.
                note.file().write_all_at(&left, 0)?;
                self.catch_index_up(commit)?;
            }
        }
        note.set_len(0)?;
        Ok(note)
    }

    fn locks_of(&self, intent: &LockIntent) -> Vec<PathBuf> {
        let (own, shared) = (&self.git_dir, self.repo.git.commondir());
        let (name, more) = match intent {
            LockIntent::SetRef(name) => (name, vec![]),
            LockIntent::DeleteRef(name) => (name, vec![shared.join("packed-refs.lock")]),
            LockIntent::Advance(name, _) => (name, vec![own.join("HEAD.lock"), self.index_lock()]),
        };
        let home = if name == "HEAD" { own } else { shared };
        let of_ref = [home.join(format!("{name}.lock")), home.join("reftable/tables.list.lock")];
        of_ref.into_iter().chain(more).collect()
    }

    pub(super) fn index_lock(&self) -> PathBuf {
        self.git_dir.join("index.lock")
    }
}

/// Tells whether `lock` is gone, after a moment's wait if need be.
pub(super) fn is_released_soon(lock: &Path) -> bool {
    let start = Instant::now();
    while lock.exists() && start.elapsed() < WAIT_FOR_LOCK {
        std::thread::sleep(Duration::from_millis(10));
    }
    !lock.exists()
}
