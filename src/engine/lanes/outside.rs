//! Some work is in no tree: a fixture that is too large or looks secret, an ignored file, an edit in a submodule.
//! This module gets it from its lane to the other lanes and to the user.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use crate::cycle::{KeptWork, Lane};
use crate::engine::Engine;
use crate::model::{Concern, ConcernKind, ExclusionReason, LeftOut, RepoPath};
use crate::repo::{self, WorkTree};
use crate::text::some_of;

/// More new ignored files than this are a build's output, which each lane makes for itself.
const MOST_IGNORED_SHARED: usize = 200;

impl Engine<'_> {
    /// Gives the user, and the other lanes, what a lane's commit could not hold.
    pub(super) fn hand_over_outside(
        &mut self,
        lane: &Lane,
        ignored: BTreeSet<RepoPath>,
    ) -> Result<()> {
        let mut files = BTreeSet::new();
        if lane.left_out.iter().any(|it| it.why != ExclusionReason::Cache)
            && let Some(checkout) = self.checkout_of(lane)?
        {
            files = left_out_work(lane, &checkout);
            self.deliver(&checkout, &files)?;
        }
        files.extend(
            Some(ignored).filter(|it| it.len() <= MOST_IGNORED_SHARED).into_iter().flatten(),
        );
        if let Some((landing, number)) = self.run.trunk.landing.as_mut().zip(lane.number) {
            files.into_iter().for_each(|file| _ = landing.outside.entry(file).or_insert(number));
        }
        Ok(())
    }

    /// Takes out of the lanes, which are about to go, all the work that no tree holds.
    pub(super) fn empty_lanes(&mut self) -> Result<()> {
        let needed = self.run.review.iter().map(|it| &it.concern);
        let needed = needed
            .filter(|it| matches!(it.kind, ConcernKind::HiddenEdits | ConcernKind::NeedsFiles));
        let needed: BTreeSet<_> = needed.flat_map(|it| it.files.clone()).collect();
        for private in self.run.lanes.clone() {
            let Some(checkout) = self.checkout_of(&private.lane)? else { continue };
            let needed = written_since(&private.lane, &checkout, needed.iter().cloned());
            self.deliver(&checkout, &needed)?;
            self.keep_copies(&checkout, &(&left_out_work(&private.lane, &checkout) | &needed))?;
        }
        Ok(())
    }

    /// Writes a lane's `files` to the user's tree, where that replaces nothing that they have changed or keep secret.
    fn deliver(&mut self, checkout: &WorkTree, files: &BTreeSet<RepoPath>) -> Result<()> {
        let (users, started) = (&self.project.work_tree, SystemTime::from(self.run.started_at));
        let Some(landing) = &mut self.run.trunk.landing else { return Ok(()) };
        let mut written = BTreeSet::new();
        for file in files {
            let [theirs, ours] = [users, checkout].map(|it| it.fingerprint(file, None).digest);
            let is_as_at_start =
                users.last_changed(file) < Some(started) && !repo::is_secret(file, "");
            let is_free =
                theirs.is_empty() || is_as_at_start || landing.written.get(file) == Some(&theirs);
            if is_free && theirs != ours {
                copy_file(checkout.root(), users.root(), file)?;
                written.insert(file.clone());
            }
            if is_free || theirs == ours {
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

    /// Copies into this lane the files that the tip's tests may need, where another lane has a newer one.
    pub(super) fn fetch_outside(&self, outside: &BTreeMap<RepoPath, u32>) -> Result<()> {
        let ours = &self.project.work_tree;
        for (file, &number) in outside.iter().filter(|(_, it)| Some(**it) != self.run.lane.number) {
            let source = self.users().work_tree.lane_root(number)?;
            let [theirs, own] = [&source, ours.root()].map(|root| modified(root, file));
            if theirs > own {
                copy_file(&source, ours.root(), file)?;
            }
        }
        Ok(())
    }
}

/// Returns the files that have been written in a lane, and that its snapshots leave out.
fn left_out_work(lane: &Lane, checkout: &WorkTree) -> BTreeSet<RepoPath> {
    let files = lane.left_out.iter().flat_map(|LeftOut { path, why }| match why {
        ExclusionReason::Secret | ExclusionReason::TooLarge => [path.clone()].into(),
        ExclusionReason::NestedRepository | ExclusionReason::SubmoduleEdits => {
            checkout.edits_inside(path)
        }
        ExclusionReason::Cache | ExclusionReason::Unreadable | ExclusionReason::WasIgnored => {
            BTreeSet::new()
        }
    });
    written_since(lane, checkout, files)
}

fn written_since(
    lane: &Lane,
    checkout: &WorkTree,
    files: impl Iterator<Item = RepoPath>,
) -> BTreeSet<RepoPath> {
    files.filter(|file| modified(checkout.root(), file) > lane.made_at.map(Into::into)).collect()
}

/// Returns when `file` was last written, if it is a plain file.
fn modified(root: &Path, file: &RepoPath) -> Option<SystemTime> {
    root.join(file.to_path()).symlink_metadata().ok().filter(|it| it.is_file())?.modified().ok()
}

/// Copies `file` from one checkout to another, in such a way that a kill leaves it whole.
fn copy_file(from: &Path, to: &Path, file: &RepoPath) -> Result<()> {
    let target = to.join(file.to_path());
    let folder = target.parent().unwrap_or(to);
    fs_err::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs_err::copy(from.join(file.to_path()), draft.path())?;
    draft.persist(&target)?;
    Ok(())
}
