//! Reads submodules, and other repositories inside the work tree.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use super::status::{self, Ignored};
use super::{WorkTree, git};
use crate::model::{RepoPath, TreeId};
use crate::process::Job;

impl WorkTree {
    /// Returns the uncommitted files of the repository in `folder`, by their paths from our root.
    pub fn edits_inside(&self, folder: &RepoPath) -> BTreeSet<RepoPath> {
        let listing = status::list(self.git_inside(folder), Ignored::Omit).unwrap_or_default();
        listing.iter().map(|listed| folder.child(listed.path.to_path())).collect()
    }

    /// Returns the submodules that have moved between two trees, to a commit that no remote branch holds.
    pub fn unpublished_submodules(&self, from: &TreeId, to: &TreeId) -> Result<BTreeSet<RepoPath>> {
        let deltas = self.repo.deltas(from, to)?.into_iter();
        let moved =
            deltas.filter_map(|(path, it)| Some((path, it.new.filter(|new| new.is_submodule())?)));
        Ok(moved
            .filter(|(path, it)| !self.is_published(path, &it.id.to_string()))
            .map(|(path, _)| path)
            .collect())
    }

    /// Tells whether a remote branch or a tag of the repository in `folder` holds `commit`.
    pub(super) fn is_published(&self, folder: &RepoPath, commit: &str) -> bool {
        let holders =
            ["for-each-ref", "--count=1", "refs/remotes", "refs/tags", "--contains", commit];
        git::line(self.git_inside(folder).args(holders)).is_ok_and(|found| !found.is_empty())
    }

    /// Makes `copy`, a copy of the submodule in `folder`, hold just what `commit` does.
    pub(super) fn reset_copy_of(&self, folder: &RepoPath, commit: &str, copy: &Path) -> Result<()> {
        let index = TempDir::new()?;
        let git = || {
            self.git_inside(folder)
                .env("GIT_INDEX_FILE", index.path().join("index"))
                .arg("--work-tree")
                .arg(copy)
        };
        git::output(git().args(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit]))?;
        git::output(git().args(["clean", "-fdq"])).map(drop)
    }

    pub(super) fn git_inside(&self, folder: &RepoPath) -> Job {
        let job = git::program().dir(self.root.join(folder.to_path())).args(["--git-dir", ".git"]);
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].into_iter().fold(job, Job::env_remove)
    }
}
