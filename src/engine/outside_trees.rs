//! Finds the work in a lane that no tree holds, such as an ignored file or a fixture that is too large.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use crate::cycle::Lane;
use crate::ecosystems::original_of;
use crate::model::RepoPath;
use crate::repo::{Snapshot, WorkTree};

/// Returns the files that have been written in a lane, and that `snapshot` does not hold. Output is left out.
pub(super) fn work_outside(
    lane: &Lane,
    checkout: &WorkTree,
    snapshot: &Snapshot,
) -> BTreeSet<RepoPath> {
    let left_out = checkout.work_left_out(snapshot).into_iter();
    let left_out = left_out.filter(|file| original_of(file.as_str()).is_none());
    let mut ignored = written_since(lane, checkout, snapshot.ignored.iter().cloned());
    ignored.retain(|file| checkout.is_written_by_hand(file));
    let earlier = lane.outside.iter().filter(|file| modified(checkout.root(), file).is_some());
    earlier.cloned().chain(written_since(lane, checkout, left_out)).chain(ignored).collect()
}

pub(super) fn written_since(
    lane: &Lane,
    checkout: &WorkTree,
    files: impl Iterator<Item = RepoPath>,
) -> BTreeSet<RepoPath> {
    files.filter(|file| modified(checkout.root(), file) > lane.made_at.map(Into::into)).collect()
}

/// Returns when `file` was last written, if it is a plain file.
pub(super) fn modified(root: &Path, file: &RepoPath) -> Option<SystemTime> {
    root.join(file.to_path()).symlink_metadata().ok().filter(|it| it.is_file())?.modified().ok()
}
