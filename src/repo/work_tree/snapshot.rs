//! The work tree as a tree object.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::WorkTree;
use super::git;
use super::index::PrivateIndex;
use super::status::{self, Ignored, OnDisk, Tracking};
use crate::model::{ExclusionReason, LeftOut, RepoPath, TreeId};
use crate::repo::exclusions::{ExclusionCheck, is_our_state};
use crate::repo::trees::Delta;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub tree: TreeId,
    pub left_out: Vec<LeftOut>,
}

impl WorkTree {
    /// What `git add -A` would stage, less new files that are unfit or within `litter`. Walks the
    /// work tree once, and leaves the user's index alone.
    pub fn snapshot(&self, litter: &BTreeSet<RepoPath>) -> Result<Snapshot> {
        let head = self.head_tree()?;
        let index = PrivateIndex::new(self)?;
        let (state, listing): (Vec<_>, Vec<_>) = status::list(index.git(), Ignored::Omit)?
            .into_iter()
            .partition(|it| is_our_state(&it.path));
        if listing.is_empty() {
            return Ok(Snapshot { tree: head, left_out: Vec::new() });
        }

        let mut exclusions = ExclusionCheck::of_work_tree(self, &head)?;
        let (mut updated, mut removed, mut left_out) = (Vec::new(), Vec::new(), BTreeSet::new());
        for listed in &listing {
            let path = &listed.path;
            if listed.on_disk == OnDisk::Gone {
                removed.push(path);
                continue;
            }
            if listed.tracking != Tracking::Committed {
                let unfit = exclusions.inspect(path, listed.is_repository);
                if unfit.is_some() || path.is_within(litter) {
                    left_out.extend(unfit);
                    removed.extend((listed.tracking == Tracking::Added).then_some(path));
                    continue;
                }
            }
            if listed.has_edits_inside {
                left_out
                    .insert(LeftOut { path: path.clone(), why: ExclusionReason::SubmoduleEdits });
            }
            if listed.on_disk == OnDisk::Changed {
                updated.push(path);
            }
        }

        let update = |how: &[&str], paths: Vec<&RepoPath>| -> Result<()> {
            if !paths.is_empty() {
                let job = index.hasty_git().arg("update-index").args(how).args(["-z", "--stdin"]);
                git::output(job.stdin(git::path_list(paths)))?;
            }
            Ok(())
        };
        update(&["--force-remove"], removed)?;
        update(&["--add", "--remove", "--replace"], updated)?;
        let mut tree = index.write_tree()?;
        // Our state stays as HEAD has it, even where the repository tracks it or it has been staged.
        if !state.is_empty() {
            tree = self.repo.carry(&tree, &head, &tree, &is_our_state)?.tree;
        }
        Ok(Snapshot { tree, left_out: left_out.into_iter().collect() })
    }

    /// The files that are new in `to` only because an ignore rule went: they have lain in the work
    /// tree, untouched, since before `time`.
    pub fn uncovered(
        &self,
        from: &TreeId,
        to: &TreeId,
        time: SystemTime,
    ) -> Result<BTreeSet<RepoPath>> {
        let deltas = self.repo.deltas(from, to)?;
        if !deltas.iter().any(|(path, it)| path.file_name() == ".gitignore" && it.old.is_some()) {
            return Ok(BTreeSet::new());
        }
        // Renaming a folder leaves the times of its files as they were.
        let gone = deltas.values().filter(|delta| delta.new.is_none());
        let moved: BTreeSet<_> = gone.filter_map(|delta| Some(delta.old?.id)).collect();
        let is_old = |path: &RepoPath| self.last_changed(path).is_some_and(|at| at < time);
        let is_new =
            |it: &Delta| it.old.is_none() && it.new.is_some_and(|new| !moved.contains(&new.id));
        let added = deltas.into_iter().filter(|(_, delta)| is_new(delta));
        Ok(added.map(|(path, _)| path).filter(is_old).collect())
    }

    /// When a file was last written or moved, or its folder if it is gone. No program can set this time.
    pub fn last_changed(&self, file: &RepoPath) -> Option<SystemTime> {
        let path = self.root.join(file.to_path());
        let found = path.ancestors().find_map(|path| path.symlink_metadata().ok())?;
        Some(
            SystemTime::UNIX_EPOCH + Duration::new(found.ctime() as u64, found.ctime_nsec() as u32),
        )
    }
}
