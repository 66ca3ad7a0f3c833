//! Works out all that a landing would write, without writing anything or taking a lock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::{Access, access};

use super::disk::Sighting;
use super::entries::IndexItem;
use super::{Delivery, WorkTree};
use crate::cycle::{AtPath, FileAction, LandedVersions, file_action, is_edit_of_new};
use crate::model::{CommitId, RepoPath};
use crate::repo::{Stamp, TreeItem};

#[derive(Default)]
pub struct LandingPlan {
    pub writes: Vec<Replacement>,
    /// These replace entries of the user's index.
    pub entries: BTreeMap<RepoPath, IndexItem>,
    pub unwritten: BTreeSet<RepoPath>,
    /// The user's changes to these, on disk and in the index, make the landing wait.
    pub edited: BTreeSet<RepoPath>,
    pub staged: BTreeSet<RepoPath>,
}

/// A write replaces or removes one file.
pub struct Replacement {
    pub path: RepoPath,
    pub item: Option<TreeItem>,
    seen: Option<Stamp>,
}

impl Replacement {
    /// Tells whether the write would destroy nothing but what the plan saw. No lock stops an editor.
    pub fn is_safe(&self, root: &Path) -> bool {
        let now = Stamp::at(&root.join(self.path.to_path()));
        let is_behind_link =
            || self.path.folders().iter().any(|folder| root.join(folder.to_path()).is_symlink());
        now.is_none() || now == self.seen || self.seen.is_none() && is_behind_link()
    }

    /// Returns the folder in which the write would begin, if the user may not write there.
    pub fn unwritable_folder(&self, root: &Path) -> Option<PathBuf> {
        let path = root.join(self.path.to_path());
        let folder = path.ancestors().skip(1).find(|it| it.is_dir())?;
        access(folder, Access::WRITE_OK).is_err().then(|| folder.into())
    }
}

/// This is how far a delivery had got before this call.
#[derive(Clone, Copy)]
pub struct DeliveryProgress<'a> {
    pub was_begun: bool,
    /// This is the branch's tip, if the branch has the commits already.
    pub tip: Option<&'a CommitId>,
}

impl WorkTree {
    /// Returns the files in which the run did something that its commits do not hold.
    pub(super) fn uncommitted_work(&self, delivery: &Delivery) -> Result<BTreeSet<RepoPath>> {
        let (repo, Delivery { files_from, files_to, .. }) = (&self.repo, *delivery);
        let (from, to) = (repo.tree_of(Some(delivery.from))?, repo.tree_of(Some(delivery.to))?);
        let committed_whole =
            &repo.changed_files(&from, &to)? - &repo.changed_files(&to, files_to)?;
        let unsure = &repo.changed_files(files_from, files_to)? - &committed_whole;
        if unsure.is_empty() {
            return Ok(unsure);
        }
        let with_commits = repo.carry(&from, &to, files_from, &|it| unsure.contains(it))?.tree;
        Ok(&unsure & &repo.changed_files(&with_commits, files_to)?)
    }

    pub(super) fn plan_landing(
        &self,
        delivery: &Delivery,
        progress: DeliveryProgress,
    ) -> Result<LandingPlan> {
        let uncommitted = self.uncommitted_work(delivery)?;
        let mut files = self.versions_in(delivery)?;
        // Once the branch has the commits, the user may do as they like with those files.
        if let Some(tip) = progress.tip {
            let tip = self.repo.version(&self.repo.tree_of(Some(tip))?)?;
            files.retain(|path, it| {
                uncommitted.contains(path) || progress.was_begun && tip.file(path) == it.to
            });
        }
        if files.is_empty() {
            return Ok(LandingPlan::default());
        }
        let entries = self.entries_for(&files)?;
        let mut sightings = self.look_at(files.clone())?;
        forget_other_spellings(&mut sightings);
        let is_removed = |path: &RepoPath| {
            sightings.get(path).is_some_and(|seen| {
                let action =
                    file_action(&seen.versions, &seen.found, files[path].from != files[path].to);
                action.target(seen.versions) == Some(None)
            })
        };

        let mut plan = LandingPlan::default();
        for (path, seen) in &sightings {
            let (versions, entry) = (files[path], entries.get(path).copied().unwrap_or_default());
            let is_committed = versions.from != versions.to;
            let is_staged_as = |item| entry.item == item && !entry.is_unmerged;
            let is_entry_due = is_committed
                && is_staged_as(versions.from)
                && (progress.tip.is_none() || progress.was_begun);
            if is_entry_due {
                plan.entries.insert(path.clone(), IndexItem { item: versions.to, ..entry });
            } else if is_committed && progress.tip.is_none() && !is_staged_as(versions.to) {
                plan.staged.insert(path.clone());
            }

            let needs_room =
                seen.stamp.is_none() && seen.versions.to.or(seen.versions.files_to).is_some();
            let mut in_way = if needs_room { self.files_in_way_of(path) } else { Vec::new() };
            in_way.retain(|file| !is_removed(file));
            let found = match seen.stamp {
                None if is_kept_off_disk(&versions, entry) => AtPath::NotCheckedOut,
                None if !in_way.is_empty() => AtPath::Other,
                Some(_) if progress.was_begun && self.is_edited_since_written(path, seen) => {
                    AtPath::EditedSinceWritten
                }
                _ => seen.found,
            };
            let mut action = file_action(&seen.versions, &found, is_committed);
            if is_committed && progress.tip.is_some() {
                action = action.once_landed(is_entry_due);
            }

            if let Some(item) = action.target(versions) {
                let item = item.filter(|it| !it.is_submodule());
                plan.writes.push(Replacement { path: path.clone(), item, seen: seen.stamp });
            }
            match action {
                FileAction::Wait if in_way.is_empty() => plan.edited.extend([path.clone()]),
                FileAction::Wait => plan.edited.extend(in_way),
                FileAction::WriteCommitted | FileAction::Skip => {
                    plan.unwritten.extend(uncommitted.get(path).cloned())
                }
                FileAction::WriteAll | FileAction::Keep => {}
            }
        }
        plan.staged.extend(displaced(&entries, &plan.entries));
        Ok(plan)
    }

    /// Returns the user's entries for `files`, with an empty one for each new file that a sparse
    /// checkout leaves out.
    fn entries_for(
        &self,
        files: &BTreeMap<RepoPath, LandedVersions<TreeItem>>,
    ) -> Result<BTreeMap<RepoPath, IndexItem>> {
        let mut entries = self.entries_near(&files.keys().cloned().collect())?;
        let added =
            files.iter().filter(|(path, it)| it.to.is_some() && !entries.contains_key(path));
        for path in self.outside_sparse_checkout(added.map(|(path, _)| path.clone()).collect())? {
            if Stamp::at(&self.root.join(path.to_path())).is_none() {
                entries.insert(path, IndexItem { skips_work_tree: true, ..IndexItem::default() });
            }
        }
        Ok(entries)
    }

    /// Returns the versions of each file that differs between the commits or the two file trees.
    fn versions_in(
        &self,
        delivery: &Delivery,
    ) -> Result<BTreeMap<RepoPath, LandedVersions<TreeItem>>> {
        let (repo, Delivery { files_from, files_to, .. }) = (&self.repo, *delivery);
        let (from, to) = (repo.tree_of(Some(delivery.from))?, repo.tree_of(Some(delivery.to))?);
        let paths = &repo.changed_files(&from, &to)? | &repo.changed_files(files_from, files_to)?;
        let trees = [
            repo.version(&from)?,
            repo.version(&to)?,
            repo.version(files_from)?,
            repo.version(files_to)?,
        ];
        let versions = paths.into_iter().map(|path| {
            let [from, to, files_from, files_to] = trees.each_ref().map(|tree| tree.file(&path));
            (path, LandedVersions { from, to, files_from, files_to })
        });
        Ok(versions.collect())
    }

    fn is_edited_since_written(&self, path: &RepoPath, seen: &Sighting) -> bool {
        let LandedVersions { from, to, files_from, files_to } = seen.versions;
        let AtPath::Version(Some(item)) = seen.found else { return false };
        if !item.is_file()
            || files_to.is_none()
            || [from, to, files_from, files_to].contains(&Some(item))
        {
            return false;
        }
        let [old, new] = [files_from, files_to].map(|it| it.and_then(|it| self.repo.content(it)));
        let texts = [fs_err::read(self.root.join(path.to_path())).ok(), old, new];
        let [text, old, new] =
            texts.each_ref().map(|it| String::from_utf8_lossy(it.as_deref().unwrap_or_default()));
        is_edit_of_new(&text, &old, &new)
    }
}

/// Tells whether git keeps no file for this path: it is outside a sparse checkout, or a submodule.
fn is_kept_off_disk(versions: &LandedVersions<TreeItem>, entry: IndexItem) -> bool {
    entry.skips_work_tree || versions.files_to.is_some_and(TreeItem::is_submodule)
}

/// Counts a new file as absent if all that stands there is an old one under another spelling, as
/// happens where the file system ignores case.
fn forget_other_spellings(sightings: &mut BTreeMap<RepoPath, Sighting>) {
    let spelling = |path: &RepoPath| path.as_str().to_lowercase();
    let going = sightings.iter().filter(|(_, it)| it.versions.files_to.is_none());
    let going: BTreeMap<_, _> = going.map(|(path, it)| (spelling(path), it.stamp)).collect();
    for (path, seen) in sightings.iter_mut().filter(|(_, it)| it.versions.files_from.is_none()) {
        if seen.versions.files_to.is_some() && going.get(&spelling(path)) == Some(&seen.stamp) {
            seen.found = AtPath::Version(None);
        }
    }
}

/// Returns the user's entries that git would drop, since a new entry needs their name for a folder
/// or their folder's name for a file.
fn displaced(
    users: &BTreeMap<RepoPath, IndexItem>,
    new: &BTreeMap<RepoPath, IndexItem>,
) -> Vec<RepoPath> {
    let files: BTreeSet<_> =
        new.iter().filter(|it| it.1.item.is_some()).map(|it| it.0.clone()).collect();
    let folders: BTreeSet<_> = files.iter().flat_map(RepoPath::folders).collect();
    let kept = users.keys().filter(|path| !new.contains_key(path));
    kept.filter(|path| path.is_within(&files) || folders.contains(path)).cloned().collect()
}
