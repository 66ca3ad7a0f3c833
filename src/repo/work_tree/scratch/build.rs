//! Finds out what a build in the scratch checkout reads and writes, so that it need not be repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, FileTimes};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::WalkDir;

use super::Scratch;
use super::borrow::is_backdated;
use crate::model::{RepoPath, TreeId};
use crate::repo::work_tree::borrowing::{Loan, remove};
use crate::repo::{Stamp, git};

/// This file in the slot lasts from one holder to the next.
const BUILD_OUTPUT: &str = "build-output.json";

/// An inventory lists what the checkout holds besides its tree and the dependencies.
pub struct Inventory {
    /// A folder has no stamp.
    entries: BTreeMap<PathBuf, Option<Stamp>>,
}

/// These methods find what a build writes.
impl Scratch {
    /// Returns the copied files and folders that a build could have made. Submodules and settings in
    /// dot files, such as `.env`, are never among them.
    pub fn possible_build_output(&self) -> BTreeSet<RepoPath> {
        let submodules = self.live.submodule_paths();
        let is_input = |path: &RepoPath| {
            let is_file = self.live.root.join(path.to_path()).is_file();
            submodules.contains(path) || (is_file && path.file_name().starts_with('.'))
        };
        self.copies().filter(|path| !is_input(path)).cloned().collect()
    }

    /// Returns what was written since the checkout, at or below these copied paths. A path that has
    /// been written whole stands for all that is in it.
    pub fn written_in(&self, copies: &BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
        let is_written = |file: &RepoPath| {
            let copy = self.root.join(file.to_path()).symlink_metadata();
            copy.is_ok_and(|copy| copy.is_file() && !is_backdated(&copy))
        };
        let written = copies.iter().flat_map(|path| {
            let mut files = files_at(&self.root, path).filter(is_written).peekable();
            let is_whole =
                files.peek().is_some() && files_at(&self.live.root, path).all(|it| is_written(&it));
            if is_whole { vec![path.clone()] } else { files.collect() }
        });
        written.collect()
    }

    /// Returns which of `suspects` the build `command` writes, if an earlier holder found that out.
    pub fn known_build_output(
        &self,
        command: &str,
        suspects: &BTreeSet<RepoPath>,
    ) -> Option<BTreeSet<RepoPath>> {
        let bytes = fs_err::read(self.slot.folder.join(BUILD_OUTPUT)).ok()?;
        let (of_command, among, output): (String, BTreeSet<_>, _) =
            serde_json::from_slice(&bytes).ok()?;
        (of_command == command && among == *suspects).then_some(output)
    }

    pub fn note_build_output(
        &self,
        command: &str,
        suspects: &BTreeSet<RepoPath>,
        output: &BTreeSet<RepoPath>,
    ) -> Result<()> {
        let bytes = serde_json::to_vec(&(command, suspects, output))?;
        Ok(fs_err::write(self.slot.folder.join(BUILD_OUTPUT), bytes)?)
    }

    fn copies(&self) -> impl Iterator<Item = &RepoPath> {
        self.loans.iter().filter(|(_, loan)| **loan == Loan::Copy).map(|(path, _)| path)
    }
}

/// These methods find what a build reads.
impl Scratch {
    /// Runs `work`, and returns with its result those of `files` that it is known not to have read.
    ///
    /// Their access times tell. On a file system that keeps none, every file counts as read.
    pub fn find_unread<T>(
        &self,
        files: &BTreeSet<RepoPath>,
        work: impl FnOnce() -> T,
    ) -> (T, BTreeSet<RepoPath>) {
        let path = |file: &RepoPath| self.root.join(file.to_path());
        let sample = self.root.join(".git/HEAD");
        let shows_reads =
            mark_unread(&sample) && fs_err::read(&sample).is_ok() && !is_unread(&sample);
        let watched: Vec<_> =
            files.iter().filter(|it| shows_reads && mark_unread(&path(it))).collect();
        let result = work();
        (result, watched.into_iter().filter(|file| is_unread(&path(file))).cloned().collect())
    }
}

/// Keeping a build while other files change.
impl Scratch {
    /// Returns the inventory, unless files of the tree itself have been changed.
    pub fn inventory(&self) -> Result<Option<Inventory>> {
        let refresh = self.git().args(["update-index", "--ignore-submodules", "--refresh"]);
        let is_intact = refresh.capture()?.exit.success();
        is_intact.then(|| Ok(Inventory { entries: self.entries_outside_tree()? })).transpose()
    }

    /// Checks `tree` out with just the files of `inventory` around it. Tells whether they are all
    /// still as they were; if not, the checkout is unfit for use.
    pub fn check_out_keeping(&self, tree: &TreeId, inventory: &Inventory) -> Result<bool> {
        if git::output(self.switch_to(tree)).is_err() {
            return Ok(false);
        }
        let found = self.entries_outside_tree()?.into_keys();
        found.filter(|it| !inventory.entries.contains_key(it)).try_for_each(|it| remove(&it))?;
        Ok(inventory.entries.iter().all(|(path, was)| stamp_of(path) == Some(*was)))
    }

    fn entries_outside_tree(&self) -> Result<BTreeMap<PathBuf, Option<Stamp>>> {
        let strays = self.strays(&self.loans.keys().cloned().collect())?;
        let roots = self.copies().chain(&strays).map(|path| self.root.join(path.to_path()));
        let entries = roots.flat_map(|root| WalkDir::new(root).follow_root_links(false)).flatten();
        Ok(entries
            .filter_map(|it| stamp_of(it.path()).map(|stamp| (it.into_path(), stamp)))
            .collect())
    }
}

/// Returns the plain files at or below `path` in the checkout at `root`.
fn files_at<'a>(root: &'a Path, path: &RepoPath) -> impl Iterator<Item = RepoPath> + use<'a> {
    let entries = WalkDir::new(root.join(path.to_path())).follow_root_links(false).into_iter();
    let files = entries.flatten().filter(|it| it.file_type().is_file());
    files.filter_map(move |file| file.path().strip_prefix(root).ok().map(RepoPath::from))
}

/// Returns None if nothing is at `path`.
fn stamp_of(path: &Path) -> Option<Option<Stamp>> {
    let found = path.symlink_metadata().ok()?;
    Some((!found.is_dir()).then(|| Stamp::of(&found)))
}

/// Tells whether the file could be marked. A link is left alone, since it may lead to the user's.
fn mark_unread(file: &Path) -> bool {
    let never = FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH);
    !file.is_symlink() && File::open(file).and_then(|file| file.set_times(never)).is_ok()
}

fn is_unread(file: &Path) -> bool {
    file.metadata().and_then(|it| it.accessed()).is_ok_and(|time| time == SystemTime::UNIX_EPOCH)
}
