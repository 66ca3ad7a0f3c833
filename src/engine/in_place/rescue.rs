//! Notices when the user's uncommitted work is no longer as they left it, and makes its copy last.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::writes::Writes;
use crate::cycle::{
    AtWork, Owner, Rescue, RescueSource, Safeguard, Safekeeping, Span, Survival, Timeline,
};
use crate::engine::{Engine, Event};
use crate::model::{Concern, ConcernKind, Edit, RepoPath, TreeId};
use crate::repo::{Snapshot, WorkTree, is_secret};
use crate::text::{printable, some_of};

/// A longer command is left to the board, which shows it whole.
const LONGEST_COMMAND_IN_A_REASON: usize = 400;
/// Larger files are compared whole, and not line by line.
const MOST_BYTES_COMPARED: u64 = 1 << 20;

/// This maps each file that needs a safeguard to that safeguard.
type Safeguards = BTreeMap<RepoPath, Safeguard>;

impl Engine<'_> {
    /// Keeps a lasting copy of any work of the user's that `writes` changed or removed. `moved` holds the user's files
    /// that the agent has renamed, which are not lost.
    pub(super) fn rescue_lost_work(
        &mut self,
        writes: &Writes,
        timeline: &Timeline,
        moved: &BTreeMap<RepoPath, RepoPath>,
    ) -> Result<()> {
        let Some(kept) =
            self.run.ownership.safekeeping.clone().filter(|_| !timeline.is_all_users())
        else {
            return Ok(());
        };
        let mut safeguards = Safeguards::new();
        for (write, owner) in
            writes.owned.iter().filter(|(write, _)| !moved.contains_key(&write.path))
        {
            let (file, is_deleted) = (&write.path, write.edit == Some(Edit::Deleted));
            let by = match owner {
                _ if timeline.is_surely_users(write.time, file) => Some(AtWork::Nobody),
                Owner::User => None,
                Owner::Both if timeline.at(write.time, Some(file)) == AtWork::Nobody => None,
                // A file that the gates rewrite is rewritten too when the agent runs them.
                _ if self.run.ownership.gate_output.contains_key(file) => Some(AtWork::Gates),
                // Until the first commit every file is the user's, and editing them is the job.
                _ if self.run.trunk.head.is_none() && !is_deleted => Some(AtWork::Gates),
                _ => Some(timeline.at(write.time, Some(file))),
            };
            safeguards.extend(
                write.users_edits.map(|left| (file.clone(), Safeguard::for_change(left, by))),
            );
        }
        self.rescue_edits(&kept, safeguards, &writes.snapshot.tree)?;
        self.rescue_staged(&kept, &writes.snapshot, timeline)?;
        self.rescue_copies(&kept, timeline)
    }

    /// Keeps a lasting copy of the user's uncommitted edits to `files`, where a landing has just replaced them.
    pub(in crate::engine) fn rescue_from_landing(
        &mut self,
        files: &BTreeSet<RepoPath>,
    ) -> Result<()> {
        let Some(kept) = self.run.ownership.safekeeping.clone() else { return Ok(()) };
        let (now, mut safeguards) = (self.run.lane.base.clone(), Safeguards::new());
        for file in
            files & &self.project.repo().changed_files(&kept.without_edits, &kept.with_edits)?
        {
            let left = self.left_of(&kept.with_edits, &file, &now)?;
            safeguards.insert(file, Safeguard::for_change(left, Some(AtWork::Agent)));
        }
        let items = self.run.review.len();
        self.rescue_edits(&kept, safeguards, &now)?;
        self.tell_of_review_from(items);
        Ok(())
    }

    fn rescue_edits(
        &mut self,
        kept: &Safekeeping,
        safeguards: Safeguards,
        now: &TreeId,
    ) -> Result<()> {
        let (repo, source) = (self.project.repo(), RescueSource::Edits(kept.with_edits.clone()));
        let (files, to_review) = self.unrescued(safeguards, &source);
        if files.is_empty() {
            return Ok(());
        }
        // Where they merge, the copy has the agent's work too, so that restoring it takes none away.
        let merged =
            repo.carry(&kept.without_edits, &kept.with_edits, now, &|file| files.contains(file))?;
        let tree = repo.with_files_of(&merged.tree, &kept.with_edits, &merged.conflicts)?;
        let command = self.keep_for_restoring(&self.rescue_name(), &tree, now, &files)?;
        let diff = self.gatherer.diff(&Span { from: tree, to: now.clone() }, &to_review)?;
        self.record(
            Rescue { files, source, command, item: None },
            "uncommitted edits",
            to_review,
            diff,
        );
        Ok(())
    }

    fn rescue_staged(
        &mut self,
        kept: &Safekeeping,
        snapshot: &Snapshot,
        timeline: &Timeline,
    ) -> Result<()> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let (head, mut safeguards) = (work_tree.head_tree()?, Safeguards::new());
        for (file, delta) in repo.deltas(&repo.tree_of(None)?, &kept.staged)? {
            if snapshot.staged.get(&file) != Some(&delta.new) {
                let [before, theirs, now] =
                    [&head, &kept.staged, &snapshot.tree].map(|it| repo.read(it, &file));
                // Whatever the file on disk lacks of the staged text is nowhere else.
                let left =
                    match Survival::of(before?.as_deref(), theirs?.as_deref(), now?.as_deref()) {
                        Survival::Intact => Survival::Intact,
                        Survival::Partly | Survival::Gone => Survival::Gone,
                    };
                safeguards.insert(
                    file,
                    Safeguard::for_change(
                        left,
                        timeline.had_agents_commands().then_some(AtWork::Agent),
                    ),
                );
            }
        }
        let source = RescueSource::Staged(kept.staged.clone());
        let (files, to_review) = self.unrescued(safeguards, &source);
        if !files.is_empty() {
            let tree = repo.with_files_of(&head, &kept.staged, &files)?;
            let kept_in = work_tree.keep_as_commit(&self.rescue_name(), &tree)?;
            let command = command_on(
                &format!("git restore --staged --source={kept_in}"),
                files.iter().map(pathspec),
            );
            self.record(
                Rescue { files, source, command, item: None },
                "staged text",
                to_review,
                String::new(),
            );
        }
        Ok(())
    }

    fn rescue_copies(&mut self, kept: &Safekeeping, timeline: &Timeline) -> Result<()> {
        let work_tree = &self.project.work_tree;
        for (file, copied) in &kept.copied {
            let (now, source) = (
                work_tree.fingerprint(file, Some(copied)),
                RescueSource::Copy(copied.digest.clone()),
            );
            if now.digest == copied.digest || self.run.ownership.is_rescued(file, &source) {
                continue;
            }
            let (copy, path) = (
                self.project.store.copies(&self.run.id)?.path(&copied.digest),
                work_tree.root().join(file.to_path()),
            );
            let time = self.time_of_change(file, timeline);
            let by = match timeline.at(time, Some(file)) {
                _ if timeline.is_surely_users(time, file) => Some(AtWork::Nobody),
                AtWork::Nobody => None,
                who => Some(who),
            };
            let may_be_output = self.was_ignored.paths.contains(file)
                && !is_secret(
                    file,
                    &String::from_utf8_lossy(&small_file(&copy).unwrap_or_default()),
                );
            if let Some(kept) = &mut self.run.ownership.safekeeping {
                kept.note_change(file, by, may_be_output);
            }
            let safeguard = Safeguard::for_change(left_of_copy(&copy, &path), by);
            self.rescue_copy(
                file,
                &copied.digest,
                if may_be_output { safeguard.for_output() } else { safeguard },
            )?;
        }
        Ok(())
    }

    /// Keeps a lasting copy of the user's `file`, which is about to be replaced with the one in a lane's `checkout`.
    pub(in crate::engine) fn rescue_from_lane(
        &mut self,
        file: &RepoPath,
        digest: &str,
        checkout: &WorkTree,
    ) -> Result<()> {
        let [theirs, ours] =
            [self.project.root(), checkout.root()].map(|it| it.join(file.to_path()));
        if left_of_copy(&theirs, &ours) == Survival::Intact {
            return Ok(());
        }
        self.project.store.copies(&self.run.id)?.add(&theirs, digest)?;
        self.rescue_copy(file, digest, Safeguard::Rescue)?;
        self.save()
    }

    fn rescue_copy(&mut self, file: &RepoPath, digest: &str, safeguard: Safeguard) -> Result<()> {
        let source = RescueSource::Copy(digest.into());
        let (files, to_review) = self.unrescued([(file.clone(), safeguard)].into(), &source);
        if !files.is_empty() {
            let command =
                self.command_to_copy(&self.project.store.copies(&self.run.id)?.path(digest), file);
            let rescue = Rescue { files, source, command, item: None };
            self.record(rescue, "uncommitted content", to_review, String::new());
        }
        Ok(())
    }

    /// Returns the files that are still to be rescued from `source`, and those of them that need review.
    fn unrescued(
        &self,
        mut safeguards: Safeguards,
        source: &RescueSource,
    ) -> (BTreeSet<RepoPath>, BTreeSet<RepoPath>) {
        safeguards.retain(|file, safeguard| {
            *safeguard != Safeguard::None && !self.run.ownership.is_rescued(file, source)
        });
        let to_review =
            safeguards.iter().filter(|(_, safeguard)| **safeguard == Safeguard::RescueAndReview);
        (safeguards.keys().cloned().collect(), to_review.map(|(file, _)| file.clone()).collect())
    }

    fn rescue_name(&self) -> String {
        format!("{}-yours-{}", self.run.id, self.run.ownership.rescues.len() + 1)
    }

    fn record(
        &mut self,
        mut rescue: Rescue,
        what: &str,
        to_review: BTreeSet<RepoPath>,
        diff: String,
    ) {
        if to_review.is_empty() {
            self.emit(Event::Rescued {
                files: rescue.files.clone(),
                command: rescue.command.clone(),
            });
        } else {
            let way_back = match &rescue.command {
                command if command.len() <= LONGEST_COMMAND_IN_A_REASON => {
                    format!("`{command}` brings that back")
                }
                _ => "`auto-loop --status` shows the command that brings that back".to_owned(),
            };
            let reason =
                format!("the agent removed your {what} in {}; {way_back}", some_of(&to_review, 5));
            let items = self.run.review.len();
            self.run.raise(Concern {
                diff,
                ..Concern::new(ConcernKind::EditsLost, reason).in_files(to_review)
            });
            rescue.item = self.run.review.get(items).map(|item| item.id);
        }
        self.run.ownership.rescues.push(rescue);
    }

    /// Returns the command that puts `copy` in the place of the user's `file`.
    pub(in crate::engine) fn command_to_copy(&self, copy: &Path, file: &RepoPath) -> String {
        command_to_place(copy, &self.project.root().join(file.to_path()))
    }

    /// Keeps `tree` under a lasting ref, and returns the command that takes the user's `files` there from `now`.
    pub(in crate::engine) fn keep_for_restoring(
        &self,
        name: &str,
        tree: &TreeId,
        now: &TreeId,
        files: &BTreeSet<RepoPath>,
    ) -> Result<String> {
        let from = self.project.repo().with_files_of(tree, now, files)?;
        self.users().repo().copy_objects_from(self.project.repo(), &[&from, tree], &[])?;
        let command = self.keep_change_as(name, &from, tree)?;
        Ok(if files.is_empty() { String::new() } else { command })
    }

    /// Keeps a change under a lasting ref, and returns the command that makes it in the user's tree.
    ///
    /// They may have edited the same files since, so that command merges or refuses, and never overwrites.
    pub(in crate::engine) fn keep_change_as(
        &self,
        name: &str,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<String> {
        let users = self.users();
        let kept_in = users.work_tree.keep_change(name, from, to)?;
        let root = users.root().to_string_lossy();
        let git = format!("git -C {}", printable(&shlex::try_quote(&root)?));
        Ok(format!(
            "{git} diff-tree -p --binary --no-commit-id {kept_in} | {git} apply || {git} cherry-pick -n {kept_in}"
        ))
    }
}

/// Returns the command that puts `copy` at `path`.
fn command_to_place(copy: &Path, path: &Path) -> String {
    let shown = |it: &Path| it.display().to_string();
    let folder = path.parent().filter(|folder| !folder.exists());
    let make_folder = folder.map(|folder| command_on("mkdir -p", [shown(folder)]) + " && ");
    make_folder.unwrap_or_default() + &command_on("cp -p", [shown(copy), shown(path)])
}

/// Returns a shell line that gives `paths` to `program`, or nothing if there are none.
fn command_on(program: &str, paths: impl IntoIterator<Item = String>) -> String {
    let paths = Vec::from_iter(paths);
    let words = shlex::try_join(paths.iter().map(String::as_str)).unwrap_or_default();
    if paths.is_empty() { String::new() } else { printable(&format!("{program} -- {words}")) }
}

/// Returns how git is told of just this file, from any folder.
fn pathspec(file: &RepoPath) -> String {
    format!(":(top,literal){file}")
}

/// No commit will show such a file, so one changed line counts as a loss too.
fn left_of_copy(theirs: &Path, now: &Path) -> Survival {
    let is_intact = |(theirs, now): (Vec<u8>, Vec<u8>)| {
        Survival::of(None, Some(&theirs), Some(&now)) == Survival::Intact
    };
    if small_file(theirs).zip(small_file(now)).is_some_and(is_intact) {
        Survival::Intact
    } else {
        Survival::Gone
    }
}

fn small_file(path: &Path) -> Option<Vec<u8>> {
    path.metadata()
        .ok()
        .filter(|found| found.len() <= MOST_BYTES_COMPARED)
        .and_then(|_| fs_err::read(path).ok())
}
