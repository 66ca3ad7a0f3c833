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
    /// The job is to move the ref with the index and HEAD locked. The next landing finishes it.
    Land(String),
}

impl WorkTree {
    pub(super) fn with_intent<T>(
        &self,
        intent: &LockIntent,
        act: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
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
            let is_ours = |lock: &PathBuf| {
                let Ok(found) = lock.metadata() else { return false };
                // Git writes the new index into its lock, and a landing writes nothing there.
                let is_gits = matches!(intent, LockIntent::Land(_))
                    && *lock == self.index_lock()
                    && found.len() > 0;
                !is_gits
                    && found
                        .modified()
                        .is_ok_and(|made| (noted..noted + INTENT_LASTS).contains(&made))
            };
            let locks = self.locks_of(&intent);
            // A git child may have outlived the process, and be about to finish.
            wait_briefly_while(|| locks.iter().any(is_ours));
            locks.iter().filter(|lock| is_ours(lock)).try_for_each(fs_err::remove_file)?;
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

    pub(super) fn locks_of(&self, intent: &LockIntent) -> Vec<PathBuf> {
        let (own, shared) = (&self.git_dir, self.repo.git.commondir());
        let (name, more) = match intent {
            LockIntent::SetRef(name) => (name, vec![]),
            LockIntent::DeleteRef(name) => (name, vec![shared.join("packed-refs.lock")]),
            LockIntent::Advance(name, _) | LockIntent::Land(name) => {
                (name, vec![own.join("HEAD.lock"), self.index_lock()])
            }
        };
        let home = if name == "HEAD" { own } else { shared };
        let of_ref = [home.join(format!("{name}.lock")), home.join("reftable/tables.list.lock")];
        of_ref.into_iter().chain(more).collect()
    }

    pub(super) fn index_lock(&self) -> PathBuf {
        self.git_dir.join("index.lock")
    }
}

/// Tells whether someone holds `lock` for longer than a passing command does, such as an editor's `git status`.
pub(super) fn stays_locked(lock: &Path) -> bool {
    let age =
        lock.metadata().and_then(|it| it.modified()).map(|it| it.elapsed().unwrap_or_default());
    age.is_ok_and(|age| age > WAIT_FOR_LOCK || !is_released_soon(lock))
}

/// Tells whether `lock` is gone, after a moment's wait if need be.
pub(super) fn is_released_soon(lock: &Path) -> bool {
    wait_briefly_while(|| lock.exists());
    !lock.exists()
}

fn wait_briefly_while(is_locked: impl Fn() -> bool) {
    let start = Instant::now();
    while is_locked() && start.elapsed() < WAIT_FOR_LOCK {
        std::thread::sleep(Duration::from_millis(10));
    }
}
