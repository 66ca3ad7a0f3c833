//! Some work is in no tree: a fixture that is too large or looks secret, an ignored file, an edit in a submodule.
//! This module gets it from its lane to the other lanes and to the user.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use crate::cycle::{Handover, KeptWork, Lane, UsersVersion};
use crate::engine::outside_trees::{modified, written_since};
use crate::engine::{Engine, Project};
use crate::model::{Concern, ConcernKind, ExclusionReason, LeftOut, RepoPath};
use crate::repo::{Omitted, WorkTree};
use crate::text::some_of;

/// More new ignored files than this are a build's output, which each lane makes for itself.
const MOST_IGNORED_SHARED: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leaving {
    ForGood,
    /// The run goes on there, and needs all that it had.
    ForTheUsersTree,
}

impl Engine<'_> {
    /// Gives the user what a lane's commit had to leave out, and tells the other lanes where to find all that it needs.
    pub(super) fn hand_over_outside(
        &mut self,
        lane: &Lane,
        ignored: BTreeSet<RepoPath>,
    ) -> Result<()> {
        let left_out = lane.left_out.iter().map(|it| it.path.clone()).collect();
        let left_out: BTreeSet<_> =
            lane.outside.iter().filter(|it| it.is_within(&left_out)).cloned().collect();
        if !left_out.is_empty()
            && let Some(checkout) = self.checkout_of(lane)?
        {
            self.deliver(lane, &checkout, &left_out, false)?;
        }
        let ignored =
            Some(ignored).filter(|it| it.len() <= MOST_IGNORED_SHARED).unwrap_or_default();
        if let Some((landing, number)) = self.run.trunk.landing.as_mut().zip(lane.number) {
            landing.outside.extend(lane.outside.union(&ignored).map(|file| (file.clone(), number)));
        }
        Ok(())
    }

    /// Takes out of the lanes, which are about to go, all the work that no tree holds.
    pub(super) fn empty_lanes(&mut self, leaving: Leaving) -> Result<()> {
        let needed = self.run.review.iter().map(|it| &it.concern);
        let needed = needed
            .filter(|it| matches!(it.kind, ConcernKind::HiddenEdits | ConcernKind::NeedsFiles));
        let needed: BTreeSet<_> = needed.flat_map(|it| it.files.clone()).collect();
        // A lane that has been closed may still hold the files of a cycle on the shelf.
        let lanes: Vec<_> = self.run.all_lanes().cloned().collect();
        for lane in lanes {
            let Some(checkout) = self.checkout_of(&lane)? else { continue };
            let needed = written_since(&lane, &checkout, needed.iter().cloned());
            let mut all = &lane.outside | &needed;
            all.retain(|file| modified(checkout.root(), file).is_some());
            let needed = if leaving == Leaving::ForTheUsersTree { &all } else { &needed };
            self.deliver(&lane, &checkout, needed, true)?;
            self.keep_copies(&checkout, &(needed | &bar_output(&checkout, &all)?))?;
        }
        Ok(())
    }

    /// Writes a lane's `files` to the user's tree, as far as that loses nothing of theirs.
    fn deliver(
        &mut self,
        lane: &Lane,
        checkout: &WorkTree,
        files: &BTreeSet<RepoPath>,
        are_needed: bool,
    ) -> Result<()> {
        let (users, mut written) = (&self.project.work_tree, BTreeSet::new());
        for file in files {
            let [theirs, ours] = [users, checkout].map(|it| it.fingerprint(file, None).digest);
            if theirs != ours {
                let is_needed = are_needed && checkout.is_written_by_hand(file);
                match Handover::of(self.users_version(lane, file, &theirs), is_needed) {
                    Handover::Write => {}
                    Handover::RescueAndWrite => self.rescue_from_lane(file, &theirs, checkout)?,
                    Handover::KeepApart => continue,
                }
                // If their folder cannot be written, the file is kept apart like any other.
                if copy_file(checkout.root(), users.root(), file).is_err() {
                    continue;
                }
                written.insert(file.clone());
            }
            if let Some(landing) = &mut self.run.trunk.landing {
                landing.written.insert(file.clone(), ours);
            }
        }
        if !written.is_empty() {
            let reason = format!(
                "written to your tree, since no commit can hold it: {}",
                some_of(&written, 5)
            );
            self.run.raise(Concern::new(ConcernKind::Delivered, reason).in_files(written));
        }
        Ok(())
    }

    fn users_version(&self, lane: &Lane, file: &RepoPath, digest: &str) -> UsersVersion {
        let (users, run) = (&self.project.work_tree, &self.run);
        let is_ours =
            run.trunk.landing.iter().any(|it| it.written.get(file).is_some_and(|it| it == digest));
        let had_it = run.ownership.safekeeping.iter().any(|it| it.copied.contains_key(file));
        let is_committed_in = |it: &LeftOut| {
            matches!(it.why, ExclusionReason::NestedRepository | ExclusionReason::SubmoduleEdits)
                && file.is_within(&[it.path.clone()].into())
                && !users.edits_inside(&it.path).contains(file)
        };
        if is_ours || (digest.is_empty() && !had_it) {
            UsersVersion::None
        } else if digest.is_empty() || users.last_changed(file) >= Some(run.started_at.into()) {
            UsersVersion::Changed
        } else if users.holds_secret(file) {
            UsersVersion::Secret
        } else if lane.left_out.iter().any(is_committed_in) {
            UsersVersion::InGit
        } else {
            UsersVersion::OnlyOnDisk
        }
    }

    /// Keeps a copy of each of a lane's `files` that the user has not been given.
    fn keep_copies(&mut self, checkout: &WorkTree, files: &BTreeSet<RepoPath>) -> Result<()> {
        for file in files {
            let digest = checkout.fingerprint(file, None).digest;
            let is_given =
                self.run.trunk.landing.iter().any(|it| it.written.get(file) == Some(&digest));
            if is_given || digest == self.project.work_tree.fingerprint(file, None).digest {
                continue;
            }
            let copies = self.project.store.copies(&format!("{}-lanes", self.run.id))?;
            copies.add(&checkout.root().join(file.to_path()), &digest)?;
            let command = self.command_to_copy(&copies.path(&digest), file);
            let kept =
                KeptWork { criteria: BTreeSet::new(), files: [file.clone()].into(), command };
            if !self.run.kept.contains(&kept) {
                self.run.kept.push(kept);
            }
        }
        Ok(())
    }

    /// Copies into this lane the files that the tip or its cycle may need, where another lane has a newer one.
    pub(super) fn fetch_outside(&mut self, of_tip: &BTreeMap<RepoPath, u32>) -> Result<()> {
        let (users, ours, lane) = (self.users(), self.project.root(), &mut self.run.lane);
        let of_cycle = std::mem::take(&mut lane.to_fetch);
        for (file, &number) in
            of_tip.iter().chain(&of_cycle).filter(|(_, it)| Some(**it) != lane.number)
        {
            let source = users.work_tree.lane_root(number)?;
            // A file that this lane has only been lent gives way, however new the copy is.
            let own = modified(ours, file).filter(|_| lane.outside.contains(file));
            if modified(&source, file) > own {
                copy_file(&source, ours, file)?;
                lane.outside.insert(file.clone());
            }
        }
        Ok(())
    }

    /// Returns the ignored files that the run has edited in this lane, each with the path of the user's own.
    pub(in crate::engine) fn ignored_files_edited_in_lane(&self) -> BTreeMap<RepoPath, PathBuf> {
        let (lane, users) = (&self.run.lane, self.users());
        let left_out = lane.left_out.iter().map(|it| it.path.clone()).collect();
        let path_in = |project: &Project, file: &RepoPath| project.root().join(file.to_path());
        let is_edited = |file: &&RepoPath| {
            let read = |project| fs_err::read(path_in(project, file)).ok();
            (!file.is_within(&left_out) || users.work_tree.holds_secret(file))
                && read(users).is_some_and(|theirs| read(self.project) != Some(theirs))
        };
        lane.outside.iter().filter(is_edited).map(|it| (it.clone(), path_in(users, it))).collect()
    }
}

/// Returns `files` less those in a folder that git ignores whole. Lanes share such a folder, but it is a build's.
fn bar_output(checkout: &WorkTree, files: &BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
    if files.is_empty() {
        return Ok(BTreeSet::new());
    }
    let ignored = checkout.snapshot(&Omitted::default())?.ignored;
    Ok(files.iter().filter(|file| !file.folder().is_within(&ignored)).cloned().collect())
}

/// Copies `file` from one checkout to another, with its date, in such a way that a kill leaves it whole.
fn copy_file(from: &Path, to: &Path, file: &RepoPath) -> Result<()> {
    let target = to.join(file.to_path());
    let folder = target.parent().unwrap_or(to);
    fs_err::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs_err::copy(from.join(file.to_path()), draft.path())?;
    draft.as_file().set_modified(modified(from, file).unwrap_or_else(SystemTime::now))?;
    draft.persist(&target)?;
    Ok(())
}
