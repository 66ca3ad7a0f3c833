//! Puts a lane's work on top of what has landed since the lane began.

mod hunks;
mod imports;
mod manifest;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Repo;
use super::carry::merge_apart;
use super::trees::{Delta, Deltas, Edits, TreeItem};
use crate::ecosystems::is_lock_file;
use crate::model::{RepoPath, TreeId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merged {
    pub tree: TreeId,
    /// These files could not be merged, and are as on the tip.
    pub conflicts: BTreeSet<RepoPath>,
    /// Both sides changed these lock files. They are as on the tip, for their tool to update.
    pub stale_locks: BTreeSet<RepoPath>,
}

/// A side is what the lane, or the tip, did to the base.
struct Side {
    deltas: Deltas,
    /// These are the new names of the files that the other side changed too.
    new_names: BTreeMap<RepoPath, RepoPath>,
}

impl Side {
    /// Returns the name and the version that this side has of the base's file.
    fn file<'a>(&'a self, path: &'a RepoPath, old: Option<TreeItem>) -> File<'a> {
        let name = self.new_names.get(path).unwrap_or(path);
        File { name, item: self.deltas.get(name).map_or(old, |delta| delta.new) }
    }
}

#[derive(Clone, Copy)]
struct File<'a> {
    name: &'a RepoPath,
    item: Option<TreeItem>,
}

impl Repo {
    /// Merges one commit of a series, whose earlier commits `tip` may lack.
    ///
    /// Each often adds its lines right after those of the one before, so one that is left out would cost all the rest.
    pub fn merge_from_series(&self, base: &TreeId, work: &TreeId, tip: &TreeId) -> Result<Merged> {
        let mut merged = self.merge_work(base, work, tip)?;
        let (landed, mut edits) = (self.version(tip)?, Edits::new());
        for (path, change) in self.deltas(base, work)? {
            let merge = |old: &[u8], new: &[u8], onto: &[u8]| {
                Ok(text::merge_with_sequels(&path, [old, onto, new]))
            };
            if merged.conflicts.contains(&path)
                && let Some(file) = self.merge_file(change, landed.file(&path), merge)?
            {
                merged.conflicts.remove(&path);
                edits.insert(path, Some(file));
            }
        }
        Ok(Merged { tree: self.edited(&merged.tree, &edits)?, ..merged })
    }

    /// Returns `tip` with the change from `base` to `work`. No file ever holds conflict markers.
    pub fn merge_work(&self, base: &TreeId, work: &TreeId, tip: &TreeId) -> Result<Merged> {
        let (lane, landed) = (self.deltas(base, work)?, self.deltas(base, tip)?);
        let shared = lane.iter().filter(|(path, it)| it.old.is_some() && landed.contains_key(path));
        let shared = shared.map(|(path, _)| path.clone()).collect();
        let lane = Side { deltas: lane, new_names: self.new_names(base, work, &shared)? };
        let landed = Side { deltas: landed, new_names: self.new_names(base, tip, &shared)? };

        let mut edits = Edits::new();
        let (mut conflicts, mut stale_locks) = (BTreeSet::new(), BTreeSet::new());
        let renamed_to: BTreeSet<_> = lane.new_names.values().collect();
        for (path, &Delta { old, .. }) in lane.deltas.iter().filter(|it| !renamed_to.contains(it.0))
        {
            let (ours, theirs) = (lane.file(path, old), landed.file(path, old));
            let is_taken = |by: &Side, file: File| {
                ours.name != theirs.name && file.name != path && by.deltas.contains_key(file.name)
            };
            let name = hunks::changed_one(path, theirs.name, ours.name)
                .filter(|_| !is_taken(&landed, ours) && !is_taken(&lane, theirs));
            let item = match hunks::changed_one(old, theirs.item, ours.item) {
                Some(item) => Some(item),
                None if is_lock_file(path.file_name()) && theirs.item.is_some() => {
                    stale_locks.insert(theirs.name.clone());
                    continue;
                }
                None => self.merge_edits(ours, old, theirs)?.map(Some),
            };
            let is_renamed_and_deleted =
                |(name, item): &(_, Option<_>)| *name != path && item.is_none();
            if let Some((name, item)) = name.zip(item).filter(|it| !is_renamed_and_deleted(it)) {
                edits.insert(theirs.name.clone(), None);
                edits.insert(name.clone(), item);
            } else {
                conflicts.extend([ours.name.clone(), theirs.name.clone()]);
            }
        }
        let displacing = self.displacing(tip, &edits)?;
        edits.retain(|path, _| !displacing.contains(path));
        conflicts.extend(displacing);
        Ok(Merged { tree: self.edited(tip, &edits)?, conflicts, stale_locks })
    }

    /// Returns the file with the edits of both sides, if they go together.
    fn merge_edits(
        &self,
        lane: File,
        old: Option<TreeItem>,
        landed: File,
    ) -> Result<Option<TreeItem>> {
        self.merge_file(Delta { old, new: lane.item }, landed.item, |base, ours, theirs| {
            let merged = match text::merge(lane.name, base, theirs, ours) {
                Some(merged) => Some(merged),
                None => merge_apart(base, ours, theirs)?,
            };
            let is_sound = |text: &[u8]| manifest::is_sound(lane.name, text);
            Ok(merged.filter(|it| is_sound(it) || !is_sound(ours) || !is_sound(theirs)))
        })
    }

    /// Returns the edits that put a file where `tip` keeps a folder, or the other way round.
    fn displacing(&self, tip: &TreeId, edits: &Edits) -> Result<BTreeSet<RepoPath>> {
        let mut lost = self.changed_files(tip, &self.edited(tip, edits)?)?;
        lost.retain(|path| !edits.contains_key(path));
        let folders: BTreeSet<_> = lost.iter().flat_map(RepoPath::folders).collect();
        let written = edits.iter().filter(|(_, item)| item.is_some()).map(|(path, _)| path);
        Ok(written.filter(|it| it.is_within(&lost) || folders.contains(it)).cloned().collect())
    }
}
