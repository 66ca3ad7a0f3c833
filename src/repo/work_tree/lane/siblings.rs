//! Gives a lane the folders beside the project.
//!
//! One that a manifest names as a dependency is copied, so that the agent cannot change the user's. Its
//! edits to the copy are undone, since no commit would hold them.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::copier::{Borrowed, Copier, MAX_SHARED_BYTES, Wanted};
use crate::ecosystems::{is_lock_file, project_manifests, tool_folder};
use crate::model::{TreeId, normalized};
use crate::repo::work_tree::borrowing::{
    LEVELS, Loan, MAX_SCRIPT_BYTES, link_beside, neighbours, remove, symlink,
};
use crate::repo::{FileTimes, WorkTree};

/// These files can name a dependency by its path too.
const OTHER_MANIFESTS: [&str; 7] = [
    "go.work",
    "pnpm-workspace.yaml",
    "requirements*.txt",
    "Pipfile",
    "Gemfile",
    "composer.json",
    "pubspec.yaml",
];
const MAX_EDIT_BYTES: u64 = 2 << 20;
const CLIMBING_PATH: &str = r"(\.\./)+[[:alnum:]_@][[:alnum:]_@.+/-]*";

/// A sibling is a folder or file outside the project on which the project depends.
pub struct Sibling {
    pub borrowed: Borrowed,
    copied_at: Cell<Option<SystemTime>>,
}

impl WorkTree {
    /// Returns the siblings that the manifests in `tree` name, for a lane at `root`.
    pub(super) fn siblings(&self, tree: &TreeId, root: &Path) -> Result<Vec<Sibling>> {
        let manifests =
            project_manifests().chain(OTHER_MANIFESTS).map(|it| format!(":(glob)**/{it}"));
        let search =
            ["grep", "--no-line-number", "--no-column", "--no-color", "-IEoz", CLIMBING_PATH];
        let found = self.git().args(search).args([&tree.0, "--"]).args(manifests).capture()?.stdout;
        let named = found.split(|&byte| byte == b'\n').filter_map(|line| {
            let mut parts =
                line.get(tree.0.len() + 1..)?.split(|&byte| byte == 0).map(OsStr::from_bytes);
            Some(normalized(&self.root.join(parts.next()?).with_file_name(parts.next()?)))
        });
        let places: BTreeSet<_> =
            named.filter_map(|path| places_of(&path, &self.root, root)).collect();
        let sibling = |(from, to)| Sibling {
            borrowed: Borrowed { from, to, loan: Loan::Copy },
            copied_at: Cell::default(),
        };
        Ok(places
            .into_iter()
            .filter(|(from, _)| from.exists() && !root.starts_with(from))
            .map(sibling)
            .collect())
    }

    /// Gives a lane at `root` whatever else is beside the project: a copy of each small file, such as a
    /// tool's settings, and a link to the rest.
    pub(super) fn lend_neighbours(&self, root: &Path) -> Result<()> {
        for neighbour in neighbours(&self.root, root) {
            if neighbour.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SCRIPT_BYTES) {
                let copy = root.with_file_name(neighbour.file_name());
                remove(&copy)?;
                // Not every file there is ours to read.
                fs_err::copy(neighbour.path(), copy).ok();
            } else {
                link_beside(root, &neighbour)?;
            }
        }
        Ok(())
    }
}

/// Returns the outermost folder that holds `path` and not the project at `live`, with its place beside
/// the lane at `root`. A member of a workspace needs the rest of it.
pub fn places_of(path: &Path, live: &Path, root: &Path) -> Option<(PathBuf, PathBuf)> {
    let mut levels = live.ancestors().zip(root.ancestors()).take(LEVELS + 1);
    let (theirs, ours) = levels.find(|(theirs, _)| path.starts_with(theirs))?;
    let name = path.strip_prefix(theirs).ok()?.iter().next().filter(|_| theirs != live)?;
    Some((theirs.join(name), ours.join(name)))
}

/// This is a hand-written file that a lane's copy of a sibling holds otherwise than the user's folder does.
pub struct SiblingEdit {
    pub in_lane: PathBuf,
    pub users: PathBuf,
    /// The user has saved their file since the lane's copy was made, so the edit lacks what they wrote.
    pub is_outdated: bool,
}

impl Sibling {
    /// Returns the edits that [`Self::renew`] would undo.
    pub fn edits(&self) -> Vec<SiblingEdit> {
        let Borrowed { from, to, .. } = &self.borrowed;
        let Some(since) = self.copied_at.get().filter(|_| !to.is_symlink()) else {
            return Vec::new();
        };
        let edit = |in_lane: PathBuf| {
            let text = hand_written_text(&in_lane)?;
            let users = normalized(&from.join(in_lane.strip_prefix(to).ok()?));
            let differs = Some(text.into_bytes()) != fs_err::read(&users).ok();
            let is_outdated = users.metadata().is_ok_and(|it| FileTimes::of(&it).changed > since);
            differs.then_some(SiblingEdit { in_lane, users, is_outdated })
        };
        written(to, since).filter_map(edit).collect()
    }

    /// Makes the lane's copy the same as the user's folder, unless neither has been written to.
    pub fn renew(&self, copier: &Copier) -> Result<()> {
        let Borrowed { from, to, .. } = &self.borrowed;
        let is_intact =
            |time| to.is_symlink() || written(from, time).chain(written(to, time)).next().is_none();
        if self.copied_at.get().is_some_and(is_intact) && to.exists() {
            return Ok(());
        }
        remove(to)?;
        let plan = copier.plan([&self.borrowed], Wanted::All);
        if plan.bytes() > MAX_SHARED_BYTES {
            symlink(from, to)?;
        } else {
            copier.dating_now().copy(&plan)?;
        }
        self.copied_at.set(Some(SystemTime::now()));
        Ok(())
    }
}

/// Returns the text of `file`, unless its size, its bytes or its name say that a tool wrote it.
fn hand_written_text(file: &Path) -> Option<String> {
    file.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_EDIT_BYTES)?;
    let is_locks = is_lock_file(file.file_name()?.to_str()?);
    fs_err::read_to_string(file).ok().filter(|text| !is_locks && !text.contains('\0'))
}

/// Returns all at `path` that has changed since `time`, bar what tools make.
fn written(path: &Path, time: SystemTime) -> impl Iterator<Item = PathBuf> {
    let is_source = |entry: &DirEntry| {
        let (name, has) =
            (entry.file_name().to_string_lossy(), |mark: &str| entry.path().join(mark).exists());
        !entry.file_type().is_dir() || (name != ".git" && tool_folder(&name, has).is_none())
    };
    let entries = WalkDir::new(path).into_iter().filter_entry(is_source).flatten();
    let paths = entries.map(DirEntry::into_path);
    paths.filter(move |path| {
        path.symlink_metadata().is_ok_and(|it| FileTimes::of(&it).changed > time)
    })
}
