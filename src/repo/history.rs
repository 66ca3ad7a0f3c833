//! Commits.

use anyhow::Result;
use git2::Commit;

use super::Repo;
use crate::model::{CommitId, TreeId};

impl Repo {
    pub fn parent(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.find_commit(commit)?.parent_ids().next().map(|id| CommitId(id.to_string())))
    }

    /// The empty tree for None.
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
