//! Which files are the project's own.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// So that a huge tree does not slow a search.
pub const MOST_FILES: usize = 20_000;

/// Dependencies, build output and hidden folders.
pub fn is_foreign_folder(entry: &DirEntry) -> bool {
    const NAMES: [&str; 8] = [
        "node_modules",
        "site-packages",
        "target",
        "venv",
        "vendor",
        "dist",
        "build",
        "__pycache__",
    ];
    let name = entry.file_name().to_string_lossy();
    entry.file_type().is_dir() && (name.starts_with('.') || NAMES.contains(&&*name))
}

pub fn project_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| !is_foreign_folder(entry))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(DirEntry::into_path)
        .take(MOST_FILES)
}
