//! Makes a lane's git directory, and puts it back as it was made.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{IndexEntryExtendedFlag, IndexEntryFlag, Repository};
use rustix::fs::Timespec;
use walkdir::WalkDir;

use super::config;
use crate::model::{CommitId, TreeId};
use crate::process::Job;
use crate::repo::work_tree::borrowing::{
    MAX_SCRIPT_BYTES, Relocation, is_our_folder, remove, symlink,
};
use crate::repo::work_tree::times::set_date;
use crate::repo::{Stamp, WorkTree, git};

/// Gates may compare with another branch, or take a version from `git describe`.
const COPIED_REFS: [&str; 3] = ["refs/heads/", "refs/remotes/", "refs/tags/"];
/// These folders of the git directory hold what the user's do, and nothing else.
const COPIED_FOLDERS: [&str; 2] = ["hooks", "info"];
/// Git, and we, keep a repository's state under names that start like this or with a capital. Any
/// other name in a git directory is some tool's, such as a filter's keys or its store.
const STATE: &str = "auto-loop branches common config description fsmonitor gc. gitdir hooks index info logs \
    lost-found modules objects packed-refs rebase- refs reftable rr-cache sequencer shallow sharedindex worktrees";
/// Names that start like this show that a merge, a rebase or the like is under way.
const UNDER_WAY: [&str; 8] =
    ["MERGE_", "CHERRY_PICK_", "REVERT_", "REBASE_", "BISECT_", "SQUASH_", "rebase-", "sequencer"];

#[derive(PartialEq)]
enum Content {
    File { bytes: Vec<u8>, is_executable: bool },
    Link(PathBuf),
}

pub struct LaneRepository {
    /// This is the user's work tree that the repository stands in for.
    pub live: WorkTree,
    git_dir: PathBuf,
    /// These files are kept as they are here.
    kept: BTreeMap<PathBuf, Content>,
    /// This is the index as it was when it was last seen to hold just this commit.
    clean_index: RefCell<Option<(Stamp, CommitId)>>,
}

impl LaneRepository {
    /// Reads from `live` what the repository at `root` is to hold. It writes nothing.
    pub fn of(live: WorkTree, root: &Path, moves: &[Relocation]) -> Result<Self> {
        let (git_dir, shared) = (root.join(".git"), live.repo.git.commondir());
        let mut kept = BTreeMap::new();
        let mut copy = |from: &Path, to: PathBuf| {
            kept.extend(Content::at(from).map(|it| (to, it.relocated(moves))))
        };
        for folder in COPIED_FOLDERS {
            for entry in
                WalkDir::new(shared.join(folder)).follow_root_links(false).into_iter().flatten()
            {
                if entry.path().extension().is_none_or(|it| it != "sample")
                    && entry.file_name() != "refs"
                {
                    copy(entry.path(), git_dir.join(entry.path().strip_prefix(shared)?));
                }
            }
        }
        copy(&live.git_dir.join("info/sparse-checkout"), git_dir.join("info/sparse-checkout"));
        for entry in fs_err::read_dir(shared)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_state = name.starts_with(char::is_uppercase)
                || name.ends_with(".lock")
                || STATE.split_whitespace().any(|start| name.starts_with(start));
            let content = match entry.metadata() {
                _ if is_state => None,
                Ok(found) if found.is_dir() => Some(Content::Link(entry.path())),
                Ok(found) if found.len() <= MAX_SCRIPT_BYTES => Content::at(&entry.path()),
                _ => None,
            };
            kept.extend(content.map(|it| (git_dir.join(name), it)));
        }
        kept.insert(git_dir.join("config"), Content::plain(config::of_lane(&live, moves)?));
        let objects = shared.join("objects").into_os_string().into_vec();
        kept.insert(git_dir.join("objects/info/alternates"), Content::plain(objects));
        Ok(Self { live, git_dir, kept, clean_index: RefCell::default() })
    }

    pub fn root(&self) -> &Path {
        self.git_dir.parent().unwrap_or(&self.git_dir)
    }

    /// Has [`Self::restore`] put `file` back as it is now.
    pub fn keep_as_it_is(&mut self, file: PathBuf) {
        self.kept.extend(Content::at(&file).map(|content| (file, content)));
    }

    /// Makes the repository if it is not there, and gives it its settings and hooks. Tells whether it
    /// was there.
    pub fn restore(&self) -> Result<bool> {
        let has_folder = is_our_folder(&self.git_dir);
        let was_there = has_folder
            && ["objects", "refs", "HEAD"].iter().all(|it| self.git_dir.join(it).exists());
        if !was_there {
            // Objects are spared, since the run's snapshots may be among them.
            let spoilt: &[_] = if has_folder { &[".git/HEAD", ".git/config"] } else { &[".git"] };
            spoilt.iter().try_for_each(|path| remove(&self.root().join(path)))?;
            self.live.init_sharing_objects(self.root(), &COPIED_REFS)?;
        }
        for folder in COPIED_FOLDERS {
            let found = WalkDir::new(self.git_dir.join(folder))
                .follow_root_links(false)
                .into_iter()
                .flatten();
            let mut added =
                found.filter(|it| !it.file_type().is_dir() && !self.kept.contains_key(it.path()));
            added.try_for_each(|it| remove(it.path()))?;
        }
        self.kept.iter().try_for_each(|(path, content)| content.put_at(path))?;
        Ok(was_there)
    }

    /// Writes the files of `tree`, on as many cores as there are.
    pub fn check_out(&self, tree: &TreeId) -> Result<()> {
        let read =
            ["-c", "checkout.workers=0", "read-tree", "--reset", "-u", "--no-recurse-submodules"];
        git::output(self.git().args(read).arg(&tree.0))?;
        self.backdate_latest_files(tree)
    }

    /// Git trusts no file that is from the same second as its index, and would read each one at every
    /// snapshot. So those are dated a second earlier, and read once.
    fn backdate_latest_files(&self, tree: &TreeId) -> Result<()> {
        let second = fs_err::metadata(self.git_dir.join("index"))?.mtime();
        for file in self.live.repo.files_of(tree)? {
            let path = self.root().join(file.to_path());
            if path.symlink_metadata().is_ok_and(|it| it.mtime() >= second) {
                set_date(&path, Timespec { tv_sec: second - 1, tv_nsec: 0 })?;
            }
        }
        self.refresh_index()
    }

    /// This refreshes only a cache of file times, so it does no harm if git fails.
    fn refresh_index(&self) -> Result<()> {
        let refresh = ["update-index", "-q", "--ignore-submodules", "--refresh"];
        self.git().args(refresh).capture().map(drop)
    }

    /// Puts HEAD at `head`, on `branch` if there is one, with nothing staged and nothing under way.
    pub fn reset(&self, branch: Option<&str>, head: &CommitId) -> Result<()> {
        for entry in fs_err::read_dir(&self.git_dir)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(".lock") || UNDER_WAY.iter().any(|start| name.starts_with(start)) {
                remove(&entry.path())?;
            }
        }
        let write = |name: &str, line: &str| {
            Content::plain(format!("{line}\n").into()).put_at(&self.git_dir.join(name))
        };
        match branch.map(|branch| format!("refs/heads/{branch}")) {
            Some(branch) => {
                write(&branch, &head.0)?;
                remove(&self.git_dir.join(format!("{branch}.lock")))?;
                write("HEAD", &format!("ref: {branch}"))?;
            }
            None => write("HEAD", &head.0)?,
        }
        self.reset_index(head)
    }

    fn reset_index(&self, head: &CommitId) -> Result<()> {
        let index = self.git_dir.join("index");
        let state = || Some((Stamp::of(&index.metadata().ok()?), head.clone()));
        if state().is_some_and(|now| self.clean_index.borrow().as_ref() == Some(&now)) {
            return Ok(());
        }
        let found = self.compare_index(head).unwrap_or(Index::Unsound);
        if found == Index::Unsound {
            remove(&index)?;
        }
        if found != Index::Same {
            git::output(self.git().args([
                "read-tree",
                "--reset",
                "--no-recurse-submodules",
                &head.0,
            ]))?;
            if self.is_sparse() {
                self.git().args(["sparse-checkout", "reapply"]).capture()?;
            }
            self.refresh_index()?;
        }
        self.clean_index.replace(state());
        Ok(())
    }

    fn compare_index(&self, head: &CommitId) -> Result<Index> {
        let repository = Repository::open(self.root())?;
        let (index, is_sparse) = (repository.index()?, self.is_sparse());
        let hides_edits = index.iter().any(|entry| {
            let is_skipped =
                IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree();
            IndexEntryFlag::from_bits_truncate(entry.flags).is_valid() || (is_skipped && !is_sparse)
        });
        let tree = repository.find_commit(self.live.repo.oid(&head.0)?)?.tree()?;
        Ok(match repository.diff_tree_to_index(Some(&tree), Some(&index), None)?.deltas().len() {
            _ if hides_edits => Index::Unsound,
            0 => Index::Same,
            _ => Index::Different,
        })
    }

    fn is_sparse(&self) -> bool {
        let config = self.live.repo.git.config();
        config.and_then(|it| it.get_bool("core.sparseCheckout")).unwrap_or(false)
    }

    /// Returns a `git` command in the lane, which no hook hears of.
    fn git(&self) -> Job {
        let job = git::program().dir(self.root()).env_remove("GIT_INDEX_FILE");
        let job = job.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", self.root());
        job.args(["-c", "core.hooksPath=/dev/null"])
    }
}

/// This says how an index compares with a commit.
#[derive(PartialEq)]
enum Index {
    Same,
    Different,
    /// It cannot be read, or it tells git not to look at some file.
    Unsound,
}

impl Content {
    fn plain(bytes: Vec<u8>) -> Self {
        Self::File { bytes, is_executable: false }
    }

    fn at(path: &Path) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        if found.is_symlink() {
            return path.read_link().ok().map(Self::Link);
        }
        let bytes = found.is_file().then(|| fs_err::read(path).ok())??;
        Some(Self::File { bytes, is_executable: found.permissions().mode() & 0o100 != 0 })
    }

    fn relocated(self, moves: &[Relocation]) -> Self {
        match self {
            Self::File { bytes, is_executable } => {
                Self::File { bytes: Relocation::apply_all(moves, bytes), is_executable }
            }
            Self::Link(target) => Self::Link(Relocation::path(moves, target)),
        }
    }

    fn put_at(&self, path: &Path) -> Result<()> {
        if Self::at(path).as_ref() == Some(self) {
            return Ok(());
        }
        // A file may stand where a folder is needed, as the branch `a` does for `a/b`.
        path.ancestors().skip(1).filter(|it| it.is_file()).try_for_each(remove)?;
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        match self {
            Self::Link(target) => symlink(target, path),
            Self::File { bytes, is_executable } => {
                remove(path)?;
                fs_err::write(path, bytes)?;
                let mode = if *is_executable { 0o700 } else { 0o600 };
                Ok(fs_err::set_permissions(path, Permissions::from_mode(mode))?)
            }
        }
    }
}
