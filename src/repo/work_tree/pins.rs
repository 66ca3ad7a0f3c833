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
        self.set_own_ref(&self.own_ref(name)?, self.holder_of(trees, 0)?)
    }

    /// Returns a tree that holds `trees`, whose ids agree before the digit `at`. Many are grouped by that digit, so
    /// that a long run does not write all of them again at every change.
    fn holder_of(&self, trees: &[&TreeId], at: usize) -> Result<git2::Oid> {
        const MOST_UNGROUPED: usize = 64;
        let mut holder = self.repo.git.treebuilder(None)?;
        let are_grouped = |a: &&TreeId, b: &&TreeId| {
            trees.len() > MOST_UNGROUPED && a != b && a.0.get(..=at) == b.0.get(..=at)
        };
        for group in trees.chunk_by(are_grouped) {
            let held = match group {
                [only] => self.repo.oid(&only.0)?,
                _ => self.holder_of(group, at + 1)?,
            };
            holder.insert(group[0].0.as_str(), held, TreeItem::FOLDER)?;
        }
        Ok(holder.write()?)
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
