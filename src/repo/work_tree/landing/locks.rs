//! Holds git's own locks on the index, HEAD and a branch, so that no git command gets in between.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::Result;
use git2::{ErrorCode, Transaction};

use super::WorkTree;
use crate::model::CommitId;

const REASON: &str = "auto-loop: land";

pub struct Locks<'a> {
    work_tree: &'a WorkTree,
    name: &'a str,
    refs: RefLock<'a>,
    _index: LockFile,
}

enum RefLock<'a> {
    Files(Transaction<'a>),
    /// libgit2 has no transactions on a reftable, which has one lock for all refs.
    Table(LockFile),
}

impl<'a> Locks<'a> {
    /// Returns `None` if someone else has one of the locks.
    pub fn take(work_tree: &'a WorkTree, name: &'a str) -> Result<Option<Self>> {
        let Some(index) = LockFile::take(work_tree.index_lock())? else { return Ok(None) };
        let tables = work_tree.repo.git.commondir().join("reftable");
        let refs = if tables.is_dir() {
            LockFile::take(tables.join("tables.list.lock"))?.map(RefLock::Table)
        } else {
            let mut refs = work_tree.repo.git.transaction()?;
            let locked = refs.lock_ref("HEAD").and_then(|()| refs.lock_ref(name));
            has_won(locked)?.then_some(RefLock::Files(refs))
        };
        Ok(refs.map(|refs| Self { work_tree, name, refs, _index: index }))
    }

    /// Moves the branch and unlocks. Tells whether it was still at `from`.
    pub fn move_ref(self, from: &CommitId, to: &CommitId) -> Result<bool> {
        let repo = &self.work_tree.repo;
        let (from, to) = (repo.oid(&from.0)?, repo.oid(&to.0)?);
        has_won(match self.refs {
            RefLock::Files(mut refs) => {
                refs.set_target(self.name, to, None, REASON).and_then(|()| refs.commit())
            }
            RefLock::Table(lock) => {
                drop(lock);
                repo.git.reference_matching(self.name, to, true, from, REASON).map(drop)
            }
        })
    }
}

/// Tells a success from a race that another git command won. Anything else is an error.
fn has_won(outcome: Result<(), git2::Error>) -> Result<bool> {
    match outcome {
        Err(error) if matches!(error.code(), ErrorCode::Locked | ErrorCode::Modified) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

struct LockFile(PathBuf);

impl LockFile {
    fn take(path: PathBuf) -> Result<Option<Self>> {
        match fs_err::OpenOptions::new().write(true).create_new(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
            made => Ok(made.map(|_| Some(Self(path)))?),
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        fs_err::remove_file(&self.0).ok();
    }
}
