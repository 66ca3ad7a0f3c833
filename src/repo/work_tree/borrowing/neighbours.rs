//! Lets a path such as `../lib` arrive from a private checkout as it does from the live one.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::symlink;
use crate::ecosystems::tool_folder_named;

/// A checkout stands this many folders deep in a folder of ours, so paths may climb that far.
pub const LEVELS: usize = 2;
/// A folder with more entries than this is no collection of projects.
const MOST_NEIGHBOURS: usize = 500;

/// Returns the place in `folder` for a checkout of `live`. It and the folder around it are named as
/// the live ones are, since some tools take the project's name from there.
pub fn root_in(folder: &Path, live: &Path) -> PathBuf {
    let names = live.ancestors().chain(std::iter::repeat(Path::new(""))).take(LEVELS);
    let names: Vec<_> = names.map(|it| it.file_name().unwrap_or("root".as_ref())).collect();
    folder.join("in").join(PathBuf::from_iter(names.iter().rev()))
}

/// Returns what is beside the folder `live` and is of use beside its stand-in, `copy`.
pub fn neighbours(live: &Path, copy: &Path) -> Vec<DirEntry> {
    let Some(folder) = live.parent() else { return Vec::new() };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries.take(MOST_NEIGHBOURS + 1).collect();
    if entries.len() > MOST_NEIGHBOURS {
        return Vec::new();
    }
    entries.retain(|entry| {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        // Tools that look upwards find the home folder's settings anyway, and would apply them twice.
        let is_found_anyway = name.starts_with('.') && copy.starts_with(folder);
        let leads_to_live_code =
            path == live || name == ".git" || tool_folder_named(&name).is_some();
        !is_found_anyway && !leads_to_live_code
    });
    entries
}

/// Puts a link to `neighbour` beside `copy`, unless something has that name there.
pub fn link_beside(copy: &Path, neighbour: &DirEntry) -> Result<()> {
    let link = copy.with_file_name(neighbour.file_name());
    if link.symlink_metadata().is_ok() { Ok(()) } else { symlink(&neighbour.path(), &link) }
}
