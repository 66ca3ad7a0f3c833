//! Reads and restores the user's stashes.

use anyhow::Result;

use super::{WorkTree, git};
use crate::cycle::{Span, Stash};
use crate::model::{CommitId, TreeId};

impl WorkTree {
    /// Returns the stashes, newest first.
    pub fn stashes(&self) -> Result<Vec<Stash>> {
        // Asking for the log of a ref that is not there would create it.
        if self.repo.git.find_reference("refs/stash").is_err() {
            return Ok(Vec::new());
        }
        let log = self.repo.git.reflog("refs/stash")?;
        let stash = |entry: git2::ReflogEntry| Stash {
            commit: CommitId(entry.id_new().to_string()),
            message: String::from_utf8_lossy(entry.message_bytes().unwrap_or_default())
                .into_owned(),
            holds_runs_work: false,
        };
        Ok(log.iter().map(stash).collect())
    }

    /// Puts a stash that was dropped back on top of the list.
    pub fn store_stash(&self, Stash { commit, message, .. }: &Stash) -> Result<()> {
        git::output(self.git().args(["stash", "store", "--message", message, &commit.0])).map(drop)
    }

    /// Returns the change that applying `stash` makes, its untracked files included.
    pub fn change_in(&self, stash: &Stash) -> Result<Span> {
        let (repo, commit) = (&self.repo, self.repo.find_commit(&stash.commit)?);
        let from = repo.tree_of(repo.parent(&stash.commit)?.as_ref())?;
        let mut to = TreeId(commit.tree_id().to_string());
        if let Ok(untracked) = commit.parent(2) {
            let untracked = TreeId(untracked.tree_id().to_string());
            to = repo.carry(&repo.tree_of(None)?, &untracked, &to, &|_| true)?.tree;
        }
        Ok(Span { from, to })
    }
}
