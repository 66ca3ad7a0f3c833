//! A pin is a ref that keeps snapshots from git's garbage collector.

use anyhow::Result;
use chrono::Utc;
use git2::Oid;

use super::lock_intent::LockIntent;
use super::{WorkTree, digest};
use crate::model::{CommitId, TreeId};
use crate::repo::trees::TreeItem;

impl WorkTree {
    /// Keeps `trees` alive, in place of those that were pinned under `name` before.
    pub fn pin(&self, name: &str, trees: &[&TreeId]) -> Result<()> {
        let mut holder = self.repo.git.treebuilder(None)?;
        for tree in trees {
            holder.insert(tree.0.as_str(), self.repo.oid(&tree.0)?, TreeItem::FOLDER)?;
        }
        self.set_own_ref(&self.own_ref(name)?, holder.write()?)
    }

    pub fn unpin(&self, name: &str) -> Result<()> {
        let name = self.own_ref(name)?;
        let Ok(mut pin) = self.repo.git.find_reference(&name) else { return Ok(()) };
        self.with_intent(&LockIntent::DeleteRef(name), || Ok(pin.delete()?))
    }

    /// Keeps `commits` alive, in place of those that were pinned under `name` before.
    pub fn pin_commits(&self, name: &str, commits: &[&CommitId]) -> Result<()> {
        if commits.is_empty() {
            return self.unpin(name);
        }
        self.keep(name, &self.repo.tree_of(None)?, commits).map(drop)
    }

    /// Keeps `tree` as a commit on top of HEAD, on no branch. Returns its ref.
    pub fn keep_as_commit(&self, name: &str, tree: &TreeId) -> Result<String> {
        self.keep(name, tree, &Vec::from_iter(&self.head()?))
    }

    /// Keeps the change from `from` to `to` as a commit, on no branch. Returns its ref.
    pub fn keep_change(&self, name: &str, from: &TreeId, to: &TreeId) -> Result<String> {
        let before =
            self.repo.store_commit(from, &[], &format!("Keep the base of {name}\n"), Utc::now())?;
        self.keep(name, to, &[&before])
    }

    fn keep(&self, name: &str, tree: &TreeId, parents: &[&CommitId]) -> Result<String> {
        let message = format!("Keep the work tree: {name}\n");
        let commit = self.repo.store_commit(tree, parents, &message, Utc::now())?;
        let name = self.own_ref(name)?;
        self.set_own_ref(&name, self.repo.oid(&commit.0)?)?;
        Ok(name)
    }

    /// Returns the ref for `name` in this work tree. It is among those that linked work trees
    /// share, since git's collector overlooks per-work-tree refs.
    fn own_ref(&self, name: &str) -> Result<String> {
        if self.repo.git.is_worktree() {
            let key = digest(self.git_dir.file_name().unwrap_or_default(), 8)?;
            return Ok(format!("refs/auto-loop/{key}/{name}"));
        }
        Ok(format!("refs/auto-loop/{name}"))
    }

    pub(super) fn set_own_ref(&self, name: &str, target: Oid) -> Result<()> {
        if self.repo.git.refname_to_id(name).is_ok_and(|current| current == target) {
            return Ok(());
        }
        self.with_intent(&LockIntent::SetRef(name.to_owned()), || {
            self.repo.git.reference(name, target, true, "auto-loop")?;
            Ok(())
        })
    }
}
