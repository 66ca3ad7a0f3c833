//! Writes a landing's files and index aside, so that each takes its place by one rename.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::WorkTree;
use super::entries::IndexItem;
use super::plan::{LandingPlan, Replacement};
use crate::model::{RepoPath, TreeId};
use crate::process::crash_point;
use crate::repo::work_tree::index::{PrivateIndex, index_info, refresh};
use crate::repo::{TreeItem, git};

pub struct Aside<'a> {
    work_tree: &'a WorkTree,
    plan: &'a LandingPlan,
    /// This is the user's index with the plan's entries. The files are in its folder.
    index: PrivateIndex<'a>,
}

impl<'a> Aside<'a> {
    pub fn prepare(
        work_tree: &'a WorkTree,
        plan: &'a LandingPlan,
        files_to: &TreeId,
    ) -> Result<Self> {
        let copy = || PrivateIndex::copy_of(work_tree, work_tree.open_index()?.as_ref());
        let aside = Self { work_tree, plan, index: copy()? };
        let digits = files_to.0.len();
        stage(&aside.index, plan.entries.iter().map(|(path, it)| (path, it.item)), digits)?;

        let files: Vec<_> = plan.writes.iter().filter(|it| it.item.is_some()).collect();
        let is_staged = |file: &&Replacement| {
            plan.entries.get(&file.path).is_some_and(|it| it.item == file.item)
        };
        if files.iter().all(is_staged) {
            aside.check_out(&aside.index, &files, files_to)?;
        } else {
            let index = copy()?;
            stage(&index, files.iter().map(|it| (&it.path, it.item)), digits)?;
            aside.check_out(&index, &files, files_to)?;
        }
        // Git clears an entry's flags when it replaces it.
        aside.flag("--skip-worktree", |entry| entry.skips_work_tree)?;
        aside.flag("--assume-unchanged", |entry| entry.is_assumed_unchanged)?;
        Ok(aside)
    }

    fn folder(&self) -> PathBuf {
        self.index.path().with_file_name("files")
    }

    /// Has git write `files` aside, through the user's filters.
    fn check_out(
        &self,
        index: &PrivateIndex,
        files: &[&Replacement],
        files_to: &TreeId,
    ) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let mut prefix = OsString::from("--prefix=");
        prefix.extend([self.folder().as_os_str(), "/".as_ref()]);
        let mut job = index.git().args(["checkout-index", "-z", "--stdin"]).arg(prefix);
        if self.plan.writes.iter().any(|it| it.path.file_name() == ".gitattributes") {
            job = job.env("GIT_ATTR_SOURCE", &files_to.0);
        }
        git::output(job.stdin(git::path_list(files.iter().map(|it| &it.path)))).map(drop)
    }

    fn flag(&self, flag: &str, has_it: fn(&IndexItem) -> bool) -> Result<()> {
        let flagged = self.plan.entries.iter().filter(|(_, it)| it.item.is_some() && has_it(it));
        let paths = git::path_list(flagged.map(|(path, _)| path));
        if !paths.is_empty() {
            git::output(
                self.index.git().args(["update-index", flag, "-z", "--stdin"]).stdin(paths),
            )?;
        }
        Ok(())
    }

    /// Removes and replaces the user's files. It stops, and returns false, at one just edited.
    pub fn move_files_in(&self) -> Result<bool> {
        let root = self.work_tree.root();
        let (written, removed): (Vec<_>, Vec<_>) =
            self.plan.writes.iter().partition(|it| it.item.is_some());
        for write in removed.into_iter().chain(written) {
            if !write.is_safe(root) {
                return Ok(false);
            }
            let path = write.path.to_path();
            match write.item {
                Some(_) => replace(&self.folder().join(&path), &root.join(&path))?,
                None => self.work_tree.remove_with_empty_folders(&write.path)?,
            }
            crash_point("landing-file-written");
        }
        // Git takes a submodule with no folder for one that the user has deleted.
        for (path, entry) in self.plan.entries.iter().filter(|(_, it)| !it.skips_work_tree) {
            if entry.item.is_some_and(TreeItem::is_submodule) {
                fs_err::create_dir_all(root.join(path.to_path()))?;
            }
        }
        Ok(true)
    }

    pub fn move_index_in(&self) -> Result<()> {
        if self.plan.entries.is_empty() {
            return Ok(());
        }
        let on_disk =
            self.plan.entries.iter().filter(|(_, it)| it.item.is_some() && !it.skips_work_tree);
        refresh(self.index.git(), on_disk.map(|(path, _)| path))?;
        Ok(fs_err::rename(self.index.path(), self.work_tree.index_path())?)
    }
}

fn stage<'a>(
    index: &PrivateIndex,
    items: impl Iterator<Item = (&'a RepoPath, Option<TreeItem>)>,
    digits: usize,
) -> Result<()> {
    let lines = index_info(items, digits)?;
    if !lines.is_empty() {
        git::output(index.git().args(["update-index", "-z", "--index-info"]).stdin(lines))?;
    }
    Ok(())
}

/// Moves `new` to `file`, where there may be a folder that holds only empty folders.
fn replace(new: &Path, file: &Path) -> Result<()> {
    if file.symlink_metadata().is_ok_and(|it| it.is_dir()) {
        for folder in WalkDir::new(file).contents_first(true) {
            fs_err::remove_dir(folder?.path())?;
        }
    }
    fs_err::create_dir_all(file.parent().unwrap_or(file))?;
    match fs_err::rename(new, file) {
        // A linked work tree may be on another file system than its git directory.
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let beside = file.with_file_name(".auto-loop-landing");
            fs_err::remove_file(&beside).ok();
            match new.read_link() {
                Ok(target) => fs_err::os::unix::fs::symlink(target, &beside)?,
                Err(_) => drop(fs_err::copy(new, &beside)?),
            }
            Ok(fs_err::rename(beside, file)?)
        }
        moved => Ok(moved?),
    }
}
