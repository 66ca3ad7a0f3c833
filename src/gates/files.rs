//! This module lists the files that are the project's own.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::ecosystems;

/// A search stops after this many files, so that a huge tree does not slow it.
pub const MOST_FILES: usize = 20_000;

/// Tells whether `entry` is a folder of dependencies or build output, or a hidden one.
pub fn is_foreign_folder(entry: &DirEntry) -> bool {
    let has = |path: &str| entry.path().join(path).exists();
    entry.file_type().is_dir()
        && ecosystems::is_foreign_folder(&entry.file_name().to_string_lossy(), has)
}

pub fn project_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| !is_foreign_folder(entry))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(DirEntry::into_path)
        .take(MOST_FILES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_passed_over_for_where_it_is_and_what_it_holds() {
        let ours =
            "Cargo.toml src/build/mod.rs src/target/arm.rs tools/dist/main.go web/package.json";
        let others = "build/a.rs env/pyvenv.cfg lib/site-packages/a.py out/CACHEDIR.TAG target/a.rs \
                      web/.next/a.js web/dist/a.js web/node_modules/a.js";
        let root = tempfile::tempdir().unwrap();
        for file in ours.split(' ').chain(others.split(' ')).map(|it| root.path().join(it)) {
            fs_err::create_dir_all(file.parent().unwrap()).unwrap();
            fs_err::write(file, "").unwrap();
        }
        let expected: Vec<_> = ours.split(' ').map(|it| root.path().join(it)).collect();
        assert_eq!(Vec::from_iter(project_files(root.path())), expected);
    }
}
