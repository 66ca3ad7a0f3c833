//! Reads commits and their trees.

use anyhow::Result;
use chrono::{DateTime, Utc};
use git2::{Commit, Repository, Signature, Time};

use super::Repo;
use crate::model::{CommitId, TreeId};

/// A commit that has moved is looked for among this many of the latest.
pub(super) const RECENT: usize = 200;

impl Repo {
    /// Returns the recent commit up to `head` that has taken this one's place. It has the same author's date, and
    /// the same parents after an amend or the same message after a rebase.
    pub fn rewritten(
        &self,
        commit: &CommitId,
        head: Option<&CommitId>,
    ) -> Result<Option<CommitId>> {
        let Ok(old) = self.find_commit(commit) else { return Ok(None) };
        let found = self.first_parents(head)?.take(RECENT).find(|new| {
            new.author().when() == old.author().when()
                && (new.parent_ids().eq(old.parent_ids())
                    || new.message_bytes() == old.message_bytes())
        });
        Ok(found.map(|commit| CommitId(commit.id().to_string())))
    }

    /// Returns the newest recent commit up to `head` whose message has the line `key: value`.
    pub fn find_by_trailer(
        &self,
        head: Option<&CommitId>,
        key: &str,
        value: &str,
    ) -> Result<Option<CommitId>> {
        let trailer = format!("{key}: {value}");
        let found = self.first_parents(head)?.take(RECENT).find(|commit| {
            let message = String::from_utf8_lossy(commit.message_bytes());
            message.lines().any(|line| line == trailer.trim_end())
        });
        Ok(found.map(|commit| CommitId(commit.id().to_string())))
    }

    /// Returns the commits from `head` back to the first, or to where a shallow clone ends.
    pub(super) fn first_parents(
        &self,
        head: Option<&CommitId>,
    ) -> Result<impl Iterator<Item = Commit<'_>> + use<'_>> {
        let head = head.map(|head| self.find_commit(head)).transpose()?;
        Ok(std::iter::successors(head, |commit| commit.parent(0).ok()))
    }

    /// Returns the commits that `to` has and `from` lacks.
    pub fn commits_between(&self, from: Option<&CommitId>, to: &CommitId) -> Result<Vec<CommitId>> {
        let shared = self.shared_if_shallow()?;
        let mut walk = shared.as_ref().unwrap_or(&self.git).revwalk()?;
        walk.push(self.oid(&to.0)?)?;
        if let Some(from) = from.and_then(|from| self.find_commit(from).ok()) {
            walk.hide(from.id())?;
        }
        Ok(walk.flatten().map(|id| CommitId(id.to_string())).collect())
    }

    /// Tells whether `ancestor` is `of`, or in its history. A commit that is gone is in none.
    pub fn is_ancestor(&self, ancestor: &CommitId, of: &CommitId) -> Result<bool> {
        let Ok(ancestor) = self.find_commit(ancestor) else { return Ok(false) };
        let of = self.oid(&of.0)?;
        let shared = self.shared_if_shallow()?;
        Ok(of == ancestor.id()
            || shared.as_ref().unwrap_or(&self.git).graph_descendant_of(of, ancestor.id())?)
    }

    /// Returns the main repository, if this is a linked work tree of a shallow clone. Only there does
    /// libgit2 know where the history ends.
    fn shared_if_shallow(&self) -> Result<Option<Repository>> {
        let is_needed = self.git.is_worktree() && self.git.is_shallow();
        Ok(is_needed.then(|| Repository::open(self.git.commondir())).transpose()?)
    }

    pub fn parent(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.find_commit(commit)?.parent_ids().next().map(|id| CommitId(id.to_string())))
    }

    pub fn subject_of(&self, commit: &CommitId) -> Result<String> {
        Ok(subject(&self.find_commit(commit)?))
    }

    pub fn message_of(&self, commit: &CommitId) -> Result<String> {
        Ok(String::from_utf8_lossy(self.find_commit(commit)?.message_bytes()).into_owned())
    }

    pub fn has_commit(&self, commit: &CommitId) -> bool {
        self.find_commit(commit).is_ok_and(|found| found.id().to_string() == commit.0)
    }

    /// Writes a commit of our own, which is on no branch.
    pub fn store_commit(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
        at: DateTime<Utc>,
    ) -> Result<CommitId> {
        let us = Signature::new("auto-loop", "auto-loop@localhost", &Time::new(at.timestamp(), 0))?;
        let tree = self.git.find_tree(self.oid(&tree.0)?)?;
        let parents = parents.iter().map(|it| self.find_commit(it)).collect::<Result<Vec<_>>>()?;
        let id = self.git.commit(None, &us, &us, message, &tree, &Vec::from_iter(&parents))?;
        Ok(CommitId(id.to_string()))
    }

    /// Returns a commit's tree, or the empty tree if there is no commit.
    pub fn tree_of(&self, commit: Option<&CommitId>) -> Result<TreeId> {
        let tree = match commit {
            Some(commit) => self.find_commit(commit)?.tree_id(),
            None => self.git.treebuilder(None)?.write()?,
        };
        Ok(TreeId(tree.to_string()))
    }

    pub(super) fn find_commit(&self, commit: &CommitId) -> Result<Commit<'_>> {
        Ok(self.git.find_commit(self.oid(&commit.0)?)?)
    }
}

pub(super) fn subject(commit: &Commit) -> String {
    String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned()
}
