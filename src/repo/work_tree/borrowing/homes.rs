//! Finds the folders in which private checkouts are kept.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use etcetera::BaseStrategy;

use super::relocate::users_root_behind;
use crate::repo::work_tree::digest;

const KEY_DIGITS: usize = 16;

/// Returns the places for the checkouts of the work tree at `root`, best first, each with `suffix` on
/// its name. None is inside the work tree, where tools that look upwards would find the live code,
/// nor inside the user's if it is a lane.
pub fn homes(root: &Path, suffix: &str) -> Result<Vec<PathBuf>> {
    let key = digest(root.as_os_str(), KEY_DIGITS)? + suffix;
    let in_cache = cache_folder().map(|cache| cache.join(&key));
    let homes = in_cache.into_iter().chain([env::temp_dir().join(format!("auto-loop-{key}"))]);
    let users = users_root_behind(root);
    let is_outside = |home: &PathBuf| {
        let existing = home.ancestors().find_map(|path| path.canonicalize().ok());
        existing.is_some_and(|real| {
            !real.starts_with(root) && !users.iter().any(|it| real.starts_with(it))
        })
    };
    Ok(homes.filter(is_outside).collect())
}

/// Returns every work tree's home in the cache folder, bar those with a suffix.
pub fn all_cached_homes() -> impl Iterator<Item = PathBuf> {
    let is_key = |name: &[u8]| name.len() == KEY_DIGITS && name.iter().all(u8::is_ascii_hexdigit);
    let entries = cache_folder().into_iter().flat_map(|it| it.read_dir()).flatten().flatten();
    entries.filter(move |it| is_key(it.file_name().as_encoded_bytes())).map(|it| it.path())
}

fn cache_folder() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("auto-loop"))
}

/// Makes a folder that only this user can read, unless it is there.
pub fn make_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    ensure!(is_our_folder(path), "{} belongs to someone else", path.display());
    Ok(())
}

/// Tells whether this user owns the folder, since anyone can make a name in the temporary folder.
pub fn is_our_folder(path: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    path.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
}
