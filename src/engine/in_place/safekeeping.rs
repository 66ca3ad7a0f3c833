//! Keeps a copy of all the user's uncommitted work, in step with what they themselves do to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;

use crate::cycle::{AtWork, RescueSource, Run, Safekeeping, Span, Survival, Timeline};
use crate::engine::{Engine, Project};
use crate::model::{RepoPath, TreeId};
use crate::repo::Snapshot;

/// At most this much is copied of the files that git's objects must not hold.
const MOST_COPIED_BYTES: u64 = 1 << 30;
const MOST_COPIED_FILES: usize = 1_000;
/// Past this many, ignored files are taken for a build's output, and only the secret ones are copied.
const MOST_IGNORED_COPIED: usize = 200;
const STASHES_PIN: &str = "stashes";

/// Tells whether a file that was written at that time is the user's.
type IsUsers<'a> = &'a dyn Fn(&RepoPath, Option<SystemTime>) -> bool;

impl Engine<'_> {
    pub(super) fn begin_safekeeping(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.run.ownership.safekeeping = Some(Safekeeping {
            without_edits: self.project.work_tree.head_tree()?,
            with_edits: self.run.lane.base.clone(),
            ..Safekeeping::default()
        });
        self.keep_git_state(snapshot)?;
        self.keep_files_outside_git(snapshot, &|_, _| true)
    }

    /// Takes up what the user has staged, stashed or written outside git since the last snapshot.
    pub(super) fn renew_safekeeping(
        &mut self,
        snapshot: &Snapshot,
        timeline: &Timeline,
    ) -> Result<()> {
        // A lane holds none of the user's work but a copy. Only what git ignored there at first is worth noting.
        if self.worker.is_some() {
            let is_first = self.was_ignored.time.is_none();
            return if is_first { self.note_ignored(snapshot, &|_, _| true) } else { Ok(()) };
        }
        // Once a conversation's agent has run a command, nothing tells who has staged or stashed.
        if timeline.is_git_state_users() {
            self.keep_git_state(snapshot)?;
        }
        if !timeline.includes(AtWork::Nobody) {
            return Ok(());
        }
        let since = Some(SystemTime::from(self.run.updated_at));
        self.keep_files_outside_git(snapshot, &|file, time| {
            time > since && timeline.at(time, Some(file)) == AtWork::Nobody
        })
    }

    /// Records the user's new edits to `files`, which `now` has.
    pub(in crate::engine) fn keep_users_edits(
        &mut self,
        files: &BTreeSet<RepoPath>,
        now: &TreeId,
    ) -> Result<()> {
        let (repo, seen, ownership) =
            (self.project.repo(), &self.run.lane.snapshot, &mut self.run.ownership);
        let Some(kept) = &mut ownership.safekeeping else { return Ok(()) };
        // What the run has changed in these files meanwhile is no edit of the user's.
        let without = repo
            .carry(&kept.with_edits, seen, &kept.without_edits, &|file| files.contains(file))?
            .tree;
        kept.without_edits =
            repo.with_files_of(&without, seen, &(files - &ownership.user_dirty))?;
        kept.with_edits = repo.with_files_of(&kept.with_edits, now, files)?;
        Ok(())
    }

    /// Records all in which `files` differ from `head` as the user's edits.
    pub(in crate::engine) fn keep_uncommitted(
        &mut self,
        files: &BTreeSet<RepoPath>,
        head: &TreeId,
    ) -> Result<()> {
        let repo = self.project.repo();
        let Some(kept) = &mut self.run.ownership.safekeeping else { return Ok(()) };
        kept.without_edits = repo.with_files_of(&kept.without_edits, head, files)?;
        kept.with_edits = repo.with_files_of(&kept.with_edits, &self.run.lane.base, files)?;
        Ok(())
    }

    /// Returns what `tree` has left of the user's edits to `file`, if they had made any.
    pub(in crate::engine) fn users_edits_in(
        &self,
        file: &RepoPath,
        tree: &TreeId,
    ) -> Result<Option<Survival>> {
        let ownership = &self.run.ownership;
        let is_theirs = ownership.user_dirty.contains(file) || self.run.trunk.head.is_none();
        let Some(kept) = ownership.safekeeping.as_ref().filter(|_| is_theirs) else {
            return Ok(None);
        };
        self.left_of(&kept.with_edits, file, tree).map(Some)
    }

    /// Returns the ignored files that the agent has left edited, each with the path of the user's copy.
    pub(in crate::engine) fn ignored_files_edited_in_place(
        &self,
    ) -> Result<BTreeMap<RepoPath, PathBuf>> {
        let (work_tree, mut edited) = (&self.project.work_tree, BTreeMap::new());
        let Some(kept) = &self.run.ownership.safekeeping else { return Ok(edited) };
        for (file, copied) in kept.copied.iter().filter(|(file, _)| kept.edited.contains(*file)) {
            let is_ignored = self.was_ignored.paths.contains(file) || work_tree.holds_secret(file);
            if is_ignored && work_tree.fingerprint(file, Some(copied)).digest != copied.digest {
                edited.insert(
                    file.clone(),
                    self.project.store.copies(&self.run.id)?.path(&copied.digest),
                );
            }
        }
        Ok(edited)
    }

    fn keep_git_state(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let Some(kept) = &mut self.run.ownership.safekeeping else { return Ok(()) };
        let (on_disk, mut staged) = (repo.version(&snapshot.tree)?, snapshot.staged.clone());
        staged.retain(|file, item| item.is_some() && *item != on_disk.entry(file));
        kept.staged = repo.edited(&repo.tree_of(None)?, &staged)?;
        let mut stashes = work_tree.stashes()?;
        for stash in &mut stashes {
            if let Some(known) = kept.stashes.iter().find(|known| known.commit == stash.commit) {
                stash.holds_runs_work = known.holds_runs_work;
            } else if let Some(saved) = &self.saved {
                let Span { from, to } = work_tree.change_in(stash)?;
                stash.holds_runs_work =
                    repo.changed_files(&from, &to)?.is_subset(&saved.lane.unfinished);
            }
        }
        if stashes != kept.stashes {
            work_tree
                .pin_commits(STASHES_PIN, &Vec::from_iter(stashes.iter().map(|it| &it.commit)))?;
            kept.stashes = stashes;
        }
        Ok(())
    }

    fn note_ignored(&mut self, snapshot: &Snapshot, is_users: IsUsers) -> Result<()> {
        let is_new = |path: &&RepoPath| is_users(path, self.project.work_tree.created(path));
        self.was_ignored.paths.extend(snapshot.ignored.iter().filter(is_new).cloned());
        self.was_ignored.time.get_or_insert_with(SystemTime::now);
        self.locked.save_ignored(&self.was_ignored)
    }

    /// Copies the files that no snapshot holds, and lists the ignored ones, if `is_users` says so.
    fn keep_files_outside_git(&mut self, snapshot: &Snapshot, is_users: IsUsers) -> Result<()> {
        self.note_ignored(snapshot, is_users)?;
        let work_tree = &self.project.work_tree;
        let Some(kept) = &mut self.run.ownership.safekeeping else { return Ok(()) };
        let left_out = work_tree.work_left_out(snapshot).into_iter();
        // People keep their settings near the root, and builds scatter their output below it.
        let mut ignored = Vec::from_iter(&snapshot.ignored);
        ignored.sort_by_key(|file| file.as_str().matches('/').count());
        let ignored = ignored.into_iter().enumerate().filter_map(|(rank, file)| {
            let is_near = rank < MOST_IGNORED_COPIED;
            (work_tree.holds_secret(file) || (is_near && work_tree.is_written_by_hand(file)))
                .then_some(file)
        });
        let candidates: BTreeSet<_> =
            left_out.chain(ignored.cloned()).chain(kept.copied.keys().cloned()).collect();
        let size = |file: &RepoPath| {
            let found = work_tree.root().join(file.to_path()).symlink_metadata().ok();
            found.filter(|found| found.is_file()).map(|found| found.len())
        };
        let mut candidates = Vec::from_iter(candidates.into_iter().map(|file| (size(&file), file)));
        // The smallest come first, so that one huge file does not crowd out a key.
        candidates.sort();
        let mut used = 0;
        for (size, file) in candidates {
            used += size.unwrap_or(0);
            if !is_users(&file, work_tree.last_changed(&file)) {
                continue;
            }
            let earlier = kept.copied.remove(&file);
            if size.is_some()
                && (used > MOST_COPIED_BYTES || kept.copied.len() >= MOST_COPIED_FILES)
            {
                kept.too_large.insert(file);
            } else if size.is_some() {
                let (fingerprint, path) = (
                    work_tree.fingerprint(&file, earlier.as_ref()),
                    work_tree.root().join(file.to_path()),
                );
                // A file that cannot be read, such as a container's, is no reason to refuse the run.
                if fs_err::File::open(&path).is_ok() {
                    self.project.store.copies(&self.run.id)?.add(&path, &fingerprint.digest)?;
                    kept.copied.insert(file, fingerprint);
                    kept.has_copied = true;
                }
            }
        }
        Ok(())
    }
}

impl Project {
    /// Removes the copies that no rescue names, once `run` can do no more harm.
    pub(in crate::engine) fn end_safekeeping(&self, run: &Run) -> Result<()> {
        let Some(kept) = &run.ownership.safekeeping else { return Ok(()) };
        if run.is_unseen() {
            // Nobody can tell what its last turn did, so every copy stays.
            if !run.ownership.user_dirty.is_empty() {
                self.work_tree.keep_as_commit(&format!("{}-yours", run.id), &kept.with_edits)?;
            }
            return Ok(());
        }
        self.work_tree.unpin(STASHES_PIN)?;
        let needed = run.ownership.rescues.iter().filter_map(|rescue| match &rescue.source {
            RescueSource::Copy(digest) => Some(digest.as_str()),
            RescueSource::Edits(_) | RescueSource::Staged(_) => None,
        });
        if !kept.has_copied {
            return Ok(());
        }
        self.store.copies(&run.id)?.remove_all_but(&needed.collect())
    }
}
