//! Keeps the lane's own place out of manifests and lock files.
//!
//! Package managers record a local package by a relative path to where it really is. From a lane that
//! path climbs out of the cache folder, and in a commit it would lead nowhere.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::Result;
use regex::{Captures, Regex};

use super::siblings::places_of;
use crate::ecosystems::{is_lock_file, project_manifests};
use crate::model::{RepoPath, normalized};
use crate::repo::work_tree::borrowing::{LEVELS, symlink};

static CLIMBING_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u:\.\./){3,}[^\s"',:()\[\]{}#]+"#).unwrap());

pub struct Manifests {
    live: PathBuf,
    root: PathBuf,
    tracked: Vec<PathBuf>,
    last_mended: Cell<SystemTime>,
}

impl Manifests {
    /// Returns the manifests and lock files among `files`, for a lane at `root` of the tree at `live`.
    pub fn among(files: &BTreeSet<RepoPath>, live: &Path, root: &Path, since: SystemTime) -> Self {
        let tracked = files
            .iter()
            .filter(|it| names_packages(it.file_name()))
            .map(RepoPath::to_path)
            .collect();
        Self { live: live.into(), root: root.into(), tracked, last_mended: Cell::new(since) }
    }

    /// Rewrites each such path in the files that have been written since, as it would be from the user's tree.
    pub fn mend(&self) -> Result<()> {
        let at_root = fs_err::read_dir(&self.root)?.flatten().map(|it| it.file_name());
        let at_root =
            at_root.filter(|name| names_packages(&name.to_string_lossy())).map(PathBuf::from);
        let since = self.last_mended.get();
        for file in self.tracked.iter().cloned().chain(at_root) {
            let path = self.root.join(&file);
            let written = path
                .symlink_metadata()
                .ok()
                .filter(|it| it.is_file())
                .and_then(|it| it.modified().ok());
            let Some(written) = written.filter(|time| *time >= since) else { continue };
            self.last_mended.set(self.last_mended.get().max(written));
            let Some(text) =
                fs_err::read_to_string(&path).ok().filter(|it| it.contains("../../../"))
            else {
                continue;
            };
            let mended = CLIMBING_PATH.replace_all(&text, |found: &Captures| {
                self.as_from_users_tree(&file, &found[0]).unwrap_or_else(|| found[0].to_owned())
            });
            if mended != text {
                fs_err::write(path, mended.as_bytes())?;
            }
        }
        Ok(())
    }

    /// Returns `path` as the user's `file` would give it, if from the lane's it leads to something
    /// outside the lane. Where it can, it makes that path work from the lane too.
    fn as_from_users_tree(&self, file: &Path, path: &str) -> Option<String> {
        let target = normalized(&self.root.join(file).with_file_name(path));
        if target.starts_with(self.root.ancestors().nth(LEVELS)?) || !target.exists() {
            return None;
        }
        if let Some((from, to)) =
            places_of(&target, &self.live, &self.root).filter(|(_, to)| !to.exists())
        {
            symlink(&from, &to).ok()?;
        }
        let users = self.live.join(file);
        let (climbs, rest) = users
            .ancestors()
            .skip(1)
            .enumerate()
            .find_map(|(climbs, it)| Some((climbs, target.strip_prefix(it).ok()?)))?;
        Some("../".repeat(climbs) + rest.to_str()?)
    }
}

fn names_packages(name: &str) -> bool {
    is_lock_file(name) || project_manifests().any(|it| it == name)
}
