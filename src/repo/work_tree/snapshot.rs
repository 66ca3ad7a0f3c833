//! A snapshot is the work tree as a tree object.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use anyhow::Result;
use git2::{ObjectType, Oid};
use serde::{Deserialize, Serialize};

use super::WorkTree;
use super::staging::Staging;
use super::status::{self, Ignored, ListedPath, OnDisk, Tracking};
use crate::cycle::Fingerprint;
use crate::ecosystems::ToolFolder;
use crate::model::{ExclusionReason, LeftOut, RepoPath, TreeId};
use crate::repo::exclusions::{ExclusionCheck, is_our_state};
use crate::repo::trees::Edits;

/// A program that writes the index without pause must not keep a snapshot from ending.
const MOST_LISTINGS: u32 = 5;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub tree: TreeId,
    pub left_out: Vec<LeftOut>,
    /// These are the files in `tree` that are uncommitted, each with the time of its last change.
    pub uncommitted: BTreeMap<RepoPath, Option<SystemTime>>,
    /// This is what git ignores, bar dependencies and caches. A folder that is ignored whole is one
    /// entry.
    pub ignored: BTreeSet<RepoPath>,
    /// This is what is on disk and not in `tree`, bar caches: ignored, left out or installed.
    pub surroundings: BTreeSet<RepoPath>,
    /// These are the files that the user's index holds otherwise than HEAD does.
    pub staged: Edits,
}

/// This is what a snapshot passes over, besides the files that must never enter git.
#[derive(Debug, Default)]
pub struct Omitted {
    /// These new files are not worth hashing.
    pub files: BTreeSet<RepoPath>,
    pub was_ignored: IgnoredAt,
}

/// This is what git ignored at some time. It stays the user's own even if its ignore rule goes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct IgnoredAt {
    pub paths: BTreeSet<RepoPath>,
    pub time: Option<SystemTime>,
}

impl WorkTree {
    /// Returns what `git add -A` would stage, less the new files that are excluded or omitted.
    /// It walks the work tree once, and leaves the user's index alone.
    pub fn snapshot(&self, omitted: &Omitted) -> Result<Snapshot> {
        let (head, index, listing) = self.list_against_one_index()?;
        let (ignored, listing): (Vec<_>, Vec<_>) =
            listing.into_iter().partition(|it| it.tracking == Tracking::Ignored);
        let (state, listing): (Vec<_>, Vec<_>) =
            listing.into_iter().partition(|it| is_our_state(&it.path));
        let mut exclusions = ExclusionCheck::of_work_tree(self, &head)?;
        ignored.iter().filter(|it| !it.is_folder).for_each(|it| exclusions.note_file(&it.path));
        let ignored = ignored.into_iter().map(|it| it.path).filter(|path| !is_our_state(path));
        let mut ignored: BTreeSet<_> = ignored.collect();
        let mut surroundings = bar_caches(&ignored, &mut exclusions);
        ignored.retain(|path| !exclusions.is_made_by_tool(path));
        if listing.is_empty() {
            return Ok(Snapshot { tree: head, ignored, surroundings, ..Snapshot::default() });
        }

        let (mut updated, mut removed, mut left_out) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut uncommitted = BTreeMap::new();
        for listed in &listing {
            let path = &listed.path;
            if listed.on_disk == OnDisk::Gone {
                removed.push(listed);
                continue;
            }
            if listed.tracking != Tracking::Committed {
                let excluded = exclusions.inspect(path, listed.is_repository);
                let excluded =
                    excluded.or_else(|| self.formerly_ignored(path, &omitted.was_ignored));
                if excluded.is_some() || path.is_within(&omitted.files) {
                    left_out.extend(excluded);
                    removed.extend((listed.tracking == Tracking::Added).then_some(listed));
                    continue;
                }
            }
            uncommitted.insert(path.clone(), self.last_changed(path));
            if listed.has_edits_inside {
                left_out
                    .insert(LeftOut { path: path.clone(), why: ExclusionReason::SubmoduleEdits });
            }
            if listed.on_disk == OnDisk::Changed {
                updated.push(listed);
            }
        }

        let is_index_at_head = listing
            .iter()
            .chain(&state)
            .all(|it| it.staged.is_none() && !it.is_unmerged && it.tracking != Tracking::Added);
        let mut tree = self.stage(&Staging {
            head: &head,
            index: index.as_ref(),
            is_index_at_head,
            removed,
            updated,
        })?;
        // Our state stays as HEAD has it, even where the repository tracks it or it has been staged.
        if !state.is_empty() {
            tree = self.repo.carry(&tree, &head, &tree, &is_our_state)?.tree;
        }
        let staged = listing.iter().filter_map(|it| Some((it.path.clone(), it.staged?))).collect();
        surroundings.extend(bar_caches(left_out.iter().map(|it| &it.path), &mut exclusions));
        Ok(Snapshot {
            tree,
            surroundings,
            left_out: left_out.into_iter().collect(),
            uncommitted,
            ignored,
            staged,
        })
    }

    /// Returns a listing, with the HEAD and the index that it was made against. If the user's own git
    /// changes either meanwhile, it is made again.
    fn list_against_one_index(&self) -> Result<(TreeId, Option<File>, Vec<ListedPath>)> {
        let mut tries = 1;
        loop {
            let (head, index) = (self.head_tree()?, self.open_index()?);
            let listing = status::list(self.git_on(&self.index_path()), Ignored::List)?;
            let was = index.as_ref().map(File::metadata).transpose()?.map(|it| it.ino());
            let is_same = was == self.index_path().metadata().ok().map(|it| it.ino());
            if tries == MOST_LISTINGS || (is_same && head == self.head_tree()?) {
                return Ok((head, index, listing));
            }
            tries += 1;
        }
    }

    /// Leaves out a file that is new only because its ignore rule has gone.
    fn formerly_ignored(&self, file: &RepoPath, ignored: &IgnoredAt) -> Option<LeftOut> {
        let is_older = || self.created(file) <= ignored.time;
        let was_there =
            ignored.paths.contains(file) || (file.is_within(&ignored.paths) && is_older());
        was_there.then(|| LeftOut { path: file.clone(), why: ExclusionReason::WasIgnored })
    }

    /// Returns the file's fingerprint, and reads the file only if `earlier` is out of date.
    pub fn fingerprint(&self, file: &RepoPath, earlier: Option<&Fingerprint>) -> Fingerprint {
        let path = self.root.join(file.to_path());
        let Ok(found) = path.symlink_metadata() else { return Fingerprint::default() };
        let changed = found.ctime() * 1_000_000_000 + found.ctime_nsec();
        match earlier {
            Some(earlier) if earlier.changed == changed => earlier.clone(),
            _ => {
                let digest =
                    found.is_file().then(|| Oid::hash_file(ObjectType::Blob, path).ok()).flatten();
                Fingerprint {
                    changed,
                    digest: digest.map_or_else(|| changed.to_string(), |id| id.to_string()),
                }
            }
        }
    }
}

/// Returns `paths` without caches. A tool's folder stands for all that is in it.
fn bar_caches<'a>(
    paths: impl IntoIterator<Item = &'a RepoPath>,
    exclusions: &mut ExclusionCheck,
) -> BTreeSet<RepoPath> {
    let is_cache = |made| matches!(made, Some(ToolFolder::Cache | ToolFolder::CargoTarget));
    let outermost = paths.into_iter().map(|path| exclusions.outermost(path));
    outermost.filter(|(_, made)| !is_cache(*made)).map(|(path, _)| path).collect()
}
