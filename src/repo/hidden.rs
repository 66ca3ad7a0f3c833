//! Edits that git does not show, and that a snapshot therefore lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::status::{self, Ignored, Tracking};
use super::unfit::{Inspector, is_our_state};
use super::{Repo, Sides, git};
use crate::cycle::{Hidden, Part, RepoPath};

impl Repo {
    /// What was written after `time` and can change a test's result unseen.
    pub fn hidden_since(&self, sides: &Sides, time: SystemTime) -> Result<Hidden> {
        let listed = status::list(self.git(), Ignored::List)?.into_iter();
        let ignored: Vec<_> =
            listed.filter(|it| it.tracking == Tracking::Ignored).map(|it| it.path).collect();
        let is_written = |path: &RepoPath| {
            let file = self.root.join(path.to_path()).symlink_metadata();
            file.is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|at| at > time))
        };
        let steering =
            ignored.iter().filter(|it| sides.part_by_name(it) == Some(Part::RunnerConfig));
        let edits = self.unwatched()?.into_iter().chain(steering.cloned()).filter(is_written);
        Ok(Hidden { edits: edits.collect(), new_ignored: self.made_after(time, &ignored, sides)? })
    }

    /// Tracked files that the index says not to look at.
    fn unwatched(&self) -> Result<BTreeSet<RepoPath>> {
        let index = git::output(self.git().args(["ls-files", "-v", "-z"]))?;
        let unwatched = git::records(&index).filter_map(|record| match record {
            [b'S' | b'a'..=b'z', b' ', path @ ..] => Some(RepoPath::from_bytes(path)),
            _ => None,
        });
        Ok(unwatched.collect())
    }

    /// The new code and tests at or below `paths`, bar dependencies and caches.
    fn made_after(
        &self,
        time: SystemTime,
        paths: &[RepoPath],
        sides: &Sides,
    ) -> Result<BTreeMap<RepoPath, Part>> {
        let mut inspector = Inspector::of_work_tree(self, &self.head_tree()?)?;
        let local = |entry: &DirEntry| {
            RepoPath::from(entry.path().strip_prefix(&self.root).unwrap_or(entry.path()))
        };
        let is_new = |entry: &DirEntry| {
            let made = entry.metadata().ok().and_then(|it| it.created().or(it.modified()).ok());
            entry.file_type().is_file() && made > Some(time)
        };
        let mut found = BTreeMap::new();
        for path in paths.iter().filter(|path| !is_our_state(path)) {
            if inspector.made_around(path).is_some() {
                continue;
            }
            let walk = WalkDir::new(self.root.join(path.to_path())).follow_root_links(false);
            let mut is_a_tools =
                |it: &DirEntry| it.file_type().is_dir() && inspector.made(&local(it)).is_some();
            for entry in walk.into_iter().filter_entry(|it| !is_a_tools(it)).flatten() {
                let file = local(&entry);
                found.extend(
                    sides.part_by_name(&file).filter(|_| is_new(&entry)).map(|it| (file, it)),
                );
            }
        }
        Ok(found)
    }
}
