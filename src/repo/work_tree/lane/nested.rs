//! A submodule or a clone inside a lane is a repository of its own too, which reads the objects of the
//! user's copy.

use std::path::Path;

use anyhow::Result;

use super::repository::LaneRepository;
use crate::model::CommitId;
use crate::repo::WorkTree;
use crate::repo::work_tree::borrowing::{remove, symlink};
use crate::repo::work_tree::status::{self, Ignored};

pub struct Nested {
    pub repository: LaneRepository,
    /// The lane's copy starts at this commit, if the repository has any.
    pub commit: Option<CommitId>,
}

impl Nested {
    /// Gives the lane this repository, with the user's uncommitted edits, unless it has it.
    pub fn open(&self) -> Result<()> {
        let (live, root) = (&self.repository.live, self.repository.root());
        let has_index = root.join(".git/index").exists();
        if self.repository.restore()? && has_index {
            return Ok(());
        }
        let Some(commit) = &self.commit else { return Ok(()) };
        if !self.has_files()? {
            self.repository.check_out(&live.repo.tree_of(self.commit.as_ref())?)?;
            let listed = status::list(live.git_inside(&Default::default()), Ignored::Omit)?;
            for edited in listed.iter().filter(|it| !it.is_repository).map(|it| it.path.to_path()) {
                copy_or_remove(&live.root.join(&edited), &root.join(&edited))?;
            }
        }
        self.repository.reset(None, commit)
    }

    /// Turns the commits that the agent made here back into edits, since they would be lost with the
    /// lane. A move to a commit that exists elsewhere stands.
    pub fn undo_own_commits(&self) -> Result<()> {
        let Some(ours) = WorkTree::at(self.repository.root()) else { return Ok(()) };
        let is_own = |head: &CommitId| {
            self.repository.live.repo.find_commit(head).is_err()
                && !ours.is_published(&Default::default(), &head.0)
        };
        match ours.head()?.zip(self.commit.as_ref()) {
            Some((head, commit)) if is_own(&head) => self.repository.reset(None, commit),
            _ => Ok(()),
        }
    }

    /// Tells whether any file of the commit is there. It may hold an edit that nobody has seen.
    fn has_files(&self) -> Result<bool> {
        let (repo, root) = (&self.repository.live.repo, self.repository.root());
        let files = repo.files_of(&repo.tree_of(self.commit.as_ref())?)?;
        Ok(files.iter().any(|file| root.join(file.to_path()).is_file()))
    }
}

/// Makes `to` the same file or link as `from`, or removes it if there is none.
fn copy_or_remove(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    if from.is_symlink() || from.is_file() {
        fs_err::create_dir_all(to.parent().unwrap_or(to))?;
        match from.read_link() {
            Ok(target) => symlink(&target, to)?,
            Err(_) => drop(fs_err::copy(from, to)?),
        }
    }
    Ok(())
}
