//! Puts files in the work tree back as they were.

use std::collections::BTreeSet;

use anyhow::Result;

use super::WorkTree;
use super::git;
use super::index::PrivateIndex;
use crate::model::{RepoPath, TreeId};
use crate::repo::trees::TreeItem;

impl WorkTree {
    /// Makes the user's index hold these files as HEAD does.
    pub fn unstage(&self, files: &BTreeSet<RepoPath>) -> Result<()> {
        let staged = files & &self.staged()?;
        if !staged.is_empty() {
            let restore = ["--literal-pathspecs", "restore", "--staged", "--source"];
            let job = self.git().args(restore).arg(self.head_tree()?.0);
            let job = job.args(["--pathspec-from-file=-", "--pathspec-file-nul"]);
            git::output(job.stdin(git::path_list(&staged)))?;
        }
        Ok(())
    }

    /// Makes the files that differ between `from`, the work tree's snapshot, and `to` as in `to`.
    /// They are written anew, so that build tools see the change. Nothing else is touched.
    pub fn restore(&self, from: &TreeId, to: &TreeId) -> Result<()> {
        let mut deltas = self.repo.deltas(from, to)?;
        deltas.retain(|_, it| ![it.old, it.new].into_iter().flatten().any(TreeItem::is_submodule));
        let (written, removed): (Vec<_>, Vec<_>) =
            deltas.iter().partition(|(_, it)| it.new.is_some());

        for (path, _) in removed {
            self.remove_with_empty_folders(path)?;
        }
        if !written.is_empty() {
            let index = PrivateIndex::holding(self, to)?;
            let check_out = index.git().args(["checkout-index", "--force", "-z", "--stdin"]);
            git::output(
                check_out.stdin(git::path_list(written.into_iter().map(|(path, _)| path))),
            )?;
        }
        Ok(())
    }

    /// Removes a file, and the folders that this leaves empty.
    pub(super) fn remove_with_empty_folders(&self, path: &RepoPath) -> Result<()> {
        let file = self.root.join(path.to_path());
        if file.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            fs_err::remove_file(file)?;
        }
        for folder in path.folders().iter().rev() {
            // This fails, as it should, unless the folder is now empty.
            fs_err::remove_dir(self.root.join(folder.to_path())).ok();
        }
        Ok(())
    }
}
