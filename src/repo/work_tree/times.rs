//! The file system's times show when the work tree was changed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use super::WorkTree;
use crate::cycle::FolderChange;
use crate::model::RepoPath;

/// One action can give a file and its folder times that differ by this much.
const TICK: Duration = Duration::from_millis(10);
/// Some file systems and build tools tell times apart only by this much.
pub(super) const COARSEST_TICK: Duration = Duration::from_secs(2);
/// An editor that saves by renaming a new file made that file no longer ago than this.
const LONGEST_SAVE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub struct FileTimes {
    /// This is when the file was made, or last changed if the file system cannot tell.
    pub created: SystemTime,
    /// This is when it was last written or moved. No program can set this time.
    pub changed: SystemTime,
}

impl FileTimes {
    pub fn of(found: &Metadata) -> Self {
        let changed =
            SystemTime::UNIX_EPOCH + Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
        Self { created: found.created().unwrap_or(changed), changed }
    }

    fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|found| Self::of(&found))
    }

    /// Tells whether the file came into its folder as a new one at `time`.
    fn was_added_at(self, time: SystemTime) -> bool {
        let is_near = |own: SystemTime| own + TICK >= time && own <= time + TICK;
        is_near(self.created) || (is_near(self.changed) && self.created + LONGEST_SAVE >= time)
    }
}

impl WorkTree {
    /// Returns when a file was made, unless it is gone.
    pub fn created(&self, file: &RepoPath) -> Option<SystemTime> {
        Some(FileTimes::at(&self.root.join(file.to_path()))?.created)
    }

    /// Returns when a file was last written or moved, or when its folder changed if it is gone.
    pub fn last_changed(&self, file: &RepoPath) -> Option<SystemTime> {
        Some(self.root.join(file.to_path()).ancestors().find_map(FileTimes::at)?.changed)
    }

    /// Returns the last change to the folder that a file is gone from.
    pub fn last_removal(&self, file: &RepoPath) -> Option<FolderChange> {
        self.root.join(file.to_path()).ancestors().find_map(last_change_in)
    }

    /// Returns the last change that can have brought a file here without touching it: to a folder
    /// above it, or to such a folder's ignore rules.
    pub fn last_arrival(&self, file: &RepoPath) -> Option<FolderChange> {
        let path = self.root.join(file.to_path());
        let folders = || path.ancestors().skip(1).take_while(|it| it.starts_with(&self.root));
        let rules = folders().map(|folder| folder.join(".gitignore"));
        let moves = folders().filter(|folder| *folder != self.root).filter_map(last_change_in);
        rules.filter_map(|rules| last_change_in(&rules)).chain(moves).max_by_key(|it| it.time)
    }
}

/// Dates a file or a link.
pub(super) fn set_date(path: &Path, time: Timespec) -> Result<()> {
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

fn last_change_in(folder: &Path) -> Option<FolderChange> {
    let time = FileTimes::at(folder)?.changed;
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    let is_addition =
        entries.any(|entry| FileTimes::at(&entry.path()).is_some_and(|it| it.was_added_at(time)));
    Some(FolderChange { time, is_addition })
}
