//! Finds a work tree without opening its repository, which would cost a hook more than all the rest.

use std::path::{Path, PathBuf};

pub struct Location {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

/// Returns the nearest work tree, from `from` upwards.
pub fn locate(from: &Path) -> Option<Location> {
    from.ancestors().find_map(|root| {
        let dot_git = root.join(".git");
        let git_dir = if dot_git.metadata().ok()?.is_dir() {
            dot_git
        } else {
            let link = fs_err::read_to_string(dot_git).ok()?;
            root.join(link.strip_prefix("gitdir:")?.trim())
        };
        Some(Location { root: root.to_owned(), git_dir })
    })
}

/// Returns where `path` leads once its symlinks are followed. It need not exist yet.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    path.ancestors().find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
    })
}
