//! Runs `git` in a work tree, on the user's index or on a private copy of it.

use std::env;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::WorkTree;
use crate::model::{RepoPath, TreeId};
use crate::process::Job;
use crate::repo::TreeItem;
use crate::repo::git::{line, output, path_list, program};

const PRIVATE_INDEX_PREFIX: &str = "index-";
/// Git is given at most this many paths. Past that, matching them costs more than looking at every
/// file.
const MOST_PATHSPECS: usize = 100;

impl WorkTree {
    /// Returns a `git` command in the work tree, on the user's index.
    pub(super) fn git(&self) -> Job {
        let job = program().dir(&self.root).env_remove("GIT_INDEX_FILE");
        // These may be relative to the folder that we were started in.
        if env::var_os("GIT_DIR").is_some() || env::var_os("GIT_WORK_TREE").is_some() {
            return job.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root);
        }
        job
    }

    /// Returns a `git` command on an index of ours. No hook hears of it, and it leaves no shared
    /// index behind.
    pub(super) fn git_on(&self, index: &Path) -> Job {
        let settings = ["core.hooksPath=/dev/null", "core.splitIndex=false", "core.safecrlf=false"];
        self.git().env("GIT_INDEX_FILE", index).args(settings.iter().flat_map(|it| ["-c", it]))
    }

    pub(super) fn index_path(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Opens the user's index, if there is one. Git replaces it whole, so what is open never changes.
    pub(super) fn open_index(&self) -> Result<Option<File>> {
        match File::open(self.index_path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    /// Removes the private indexes of processes that were killed long ago.
    pub(super) fn sweep_private_indexes(&self) {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        for entry in self.own_folder().read_dir().into_iter().flatten().flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            let name = entry.file_name();
            if name.to_string_lossy().starts_with(PRIVATE_INDEX_PREFIX) && age() > Some(DAY) {
                fs_err::remove_dir_all(entry.path()).ok();
            }
        }
    }
}

/// Returns `items` as input for `update-index -z --index-info`. An id has this many `digits`.
pub(super) fn index_info<'a>(
    items: impl Iterator<Item = (&'a RepoPath, Option<TreeItem>)>,
    digits: usize,
) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for (path, item) in items {
        match item {
            Some(item) => write!(lines, "{:o} {}\t", item.mode, item.id)?,
            None => write!(lines, "0 {}\t", "0".repeat(digits))?,
        }
        lines.extend(path_list([path]));
    }
    Ok(lines)
}

/// Has `git` note the times of `files` in its index. Those are only a cache, so a failure does no harm.
pub(super) fn refresh<'a>(git: Job, files: impl Iterator<Item = &'a RepoPath>) -> Result<()> {
    let files: Vec<_> = files.collect();
    let refresh = if files.len() > MOST_PATHSPECS {
        git.args(["update-index", "-q", "--ignore-submodules", "--refresh"])
    } else {
        let named = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        git.args(["--literal-pathspecs", "add", "--refresh"]).args(named).stdin(path_list(files))
    };
    refresh.capture().map(drop)
}

/// A private index is a throwaway copy of the user's. Each has its own folder, so no lock on it
/// outlives it.
pub(super) struct PrivateIndex<'a> {
    work_tree: &'a WorkTree,
    folder: TempDir,
}

impl<'a> PrivateIndex<'a> {
    /// Copies `users`, which is None if the user has no index yet.
    pub fn copy_of(work_tree: &'a WorkTree, users: Option<&File>) -> Result<Self> {
        let folder = TempDir::with_prefix_in(PRIVATE_INDEX_PREFIX, work_tree.make_own_folder()?)?;
        let index = Self { work_tree, folder };
        let Some(mut users) = users else { return Ok(index) };
        let mut copy = File::create(index.path())?;
        std::io::copy(&mut users, &mut copy)?;
        // Git trusts file times only if they are older than the index: a newer copy hides edits.
        copy.set_modified(users.metadata()?.modified()?)?;
        Ok(index)
    }

    /// Returns an index that holds `tree`, and still knows which files are unchanged.
    pub fn holding(work_tree: &'a WorkTree, tree: &TreeId) -> Result<Self> {
        let index = Self::copy_of(work_tree, work_tree.open_index()?.as_ref())?;
        output(index.git().args(["read-tree", "--reset", "--no-recurse-submodules", &tree.0]))?;
        Ok(index)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub fn git(&self) -> Job {
        self.work_tree.git_on(&self.path())
    }

    /// Returns a `git` command that writes the index with no checksum. That is much faster, but
    /// only git is sure to read the result.
    pub fn git_without_checksum(&self) -> Job {
        self.git().args(["-c", "index.skipHash=true"])
    }

    pub fn write_tree(&self) -> Result<TreeId> {
        line(self.git_without_checksum().args(["write-tree", "--missing-ok"])).map(TreeId)
    }
}
