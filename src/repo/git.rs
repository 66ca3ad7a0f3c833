//! Calling the `git` program.

use std::env;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::Repo;
use crate::model::{RepoPath, TreeId};
use crate::process::{Job, check_interrupted};
use crate::refusal::Refusal;
use crate::text;

const PRIVATE_INDEX_PREFIX: &str = "index-";

pub(super) fn program() -> Job {
    Job::program("git")
}

/// What `job` prints, if it succeeds.
pub(super) fn output(job: Job) -> Result<Vec<u8>> {
    let captured = job.capture().map_err(|error| {
        Refusal::new(format!("cannot run git: {error:#}")).hint("install git and put it on PATH")
    })?;
    if !captured.exit.success() {
        // Ctrl-C can reach git in the instant before it has a process group of its own.
        check_interrupted()?;
        let said = text::printable(String::from_utf8_lossy(&captured.stderr).trim());
        return Err(Refusal::new(format!("git failed: {}", text::clip_middle(&said, 2000))).into());
    }
    Ok(captured.stdout)
}

pub(super) fn line(job: Job) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(job)?).trim().to_owned())
}

/// The records of a command's `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Input for `-z --stdin`, where no character of a path is special.
pub(super) fn path_list<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| path.to_bytes().into_iter().chain([0])).collect()
}

impl Repo {
    /// `git` in the work tree, on the user's index.
    pub(super) fn git(&self) -> Job {
        let job = program().dir(&self.root).env_remove("GIT_INDEX_FILE");
        // These may be relative to the folder that we were started in.
        if env::var_os("GIT_DIR").is_some() || env::var_os("GIT_WORK_TREE").is_some() {
            return job.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root);
        }
        job
    }

    /// `git` on an index of ours: no hook hears of it, and it leaves no shared index behind.
    pub(super) fn git_on(&self, index: &Path) -> Job {
        let settings = ["core.hooksPath=/dev/null", "core.splitIndex=false", "core.safecrlf=false"];
        self.git().env("GIT_INDEX_FILE", index).args(settings.iter().flat_map(|it| ["-c", it]))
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

/// A throwaway copy of the user's index. Each has its own folder, so no lock on it outlives it.
pub(super) struct PrivateIndex<'a> {
    repo: &'a Repo,
    folder: TempDir,
}

impl<'a> PrivateIndex<'a> {
    pub fn new(repo: &'a Repo) -> Result<Self> {
        let folder = TempDir::with_prefix_in(PRIVATE_INDEX_PREFIX, repo.make_own_folder()?)?;
        let index = Self { repo, folder };
        let mut users = match File::open(repo.git_dir.join("index")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(index),
            opened => opened?,
        };
        let mut copy = File::create(index.path())?;
        std::io::copy(&mut users, &mut copy)?;
        // Git trusts file times only if they are older than the index: a newer copy hides edits.
        copy.set_modified(users.metadata()?.modified()?)?;
        Ok(index)
    }

    /// An index that holds `tree`, and still knows which files are unchanged.
    pub fn holding(repo: &'a Repo, tree: &TreeId) -> Result<Self> {
        let index = Self::new(repo)?;
        output(index.git().args(["read-tree", "--reset", "--no-recurse-submodules", &tree.0]))?;
        Ok(index)
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("index")
    }

    pub fn git(&self) -> Job {
        self.repo.git_on(&self.path())
    }

    /// Writes the index with no checksum, which is much faster and which only git is sure to read.
    pub fn hasty_git(&self) -> Job {
        self.git().args(["-c", "index.skipHash=true"])
    }

    pub fn write_tree(&self) -> Result<TreeId> {
        line(self.hasty_git().args(["write-tree", "--missing-ok"])).map(TreeId)
    }
}
