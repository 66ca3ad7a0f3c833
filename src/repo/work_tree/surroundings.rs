//! The surroundings are what a command can read and no tree holds: ignored files, submodules,
//! installed packages and programs.

use std::collections::BTreeSet;
use std::env;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::WorkTree;
use super::times::FileTimes;
use crate::ecosystems::{ToolFolder, holds_packages, tool_folder_named};
use crate::model::RepoPath;

/// No more than this is looked at in one folder, since the look is taken at every turn.
const MOST_ENTRIES: usize = 5_000;

impl WorkTree {
    /// Tells whether anything was written after `time` at or below `paths`, in a submodule, or where
    /// programs and Python's packages are installed.
    pub fn surroundings_changed(&self, paths: &BTreeSet<RepoPath>, time: SystemTime) -> bool {
        let is_newer = |found: Metadata| FileTimes::of(&found).changed > time;
        let mut inside = (paths | &self.submodule_paths()).into_iter();
        install_folders().any(|folder| folder.metadata().is_ok_and(is_newer))
            || inside.any(|path| {
                let mut entries = entries_of(&self.root.join(path.to_path()));
                entries.any(|entry| metadata(&entry).is_ok_and(is_newer))
            })
    }
}

/// Returns `root` and what is in it, bar caches and logs. An installer replaces a package whole, so
/// packages are not looked into.
fn entries_of(root: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let is_read = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_in_package = entry.depth() > 1
            && entry.path().ancestors().nth(2).and_then(Path::file_name).is_some_and(|folder| {
                folder != ".venv" && holds_packages(&folder.to_string_lossy())
            });
        let is_output =
            name.ends_with(".log") || tool_folder_named(&name) == Some(ToolFolder::Cache);
        !is_in_package && !is_output && name != ".git"
    };
    WalkDir::new(root).into_iter().filter_entry(is_read).flatten().take(MOST_ENTRIES)
}

/// Follows a link only where it is the whole of what git ignores, as `.env` often is.
fn metadata(entry: &DirEntry) -> std::io::Result<Metadata> {
    if entry.depth() == 0 { entry.path().metadata() } else { entry.path().symlink_metadata() }
}

/// Returns the folders on PATH, and the package folders of the Pythons that are in them.
fn install_folders() -> impl Iterator<Item = PathBuf> {
    let programs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    programs.into_iter().filter(|folder| folder.is_absolute()).flat_map(|folder| {
        let libraries = folder.with_file_name("lib").read_dir().into_iter().flatten().flatten();
        let pythons = libraries.filter(|it| it.file_name().to_string_lossy().starts_with("python"));
        let packages =
            |python: PathBuf| ["site-packages", "dist-packages"].map(|it| python.join(it));
        pythons.map(|it| it.path()).flat_map(packages).chain([folder])
    })
}
