//! Finds what has been written since the last snapshot, and asks `cycle` whose each write is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::cycle::{AtWork, FileUse, GateOutput, Owner, Repeat, Survival, Timeline, Trial, Write};
use crate::engine::{Engine, Task};
use crate::model::{Edit, RepoPath, Scope, TreeId};
use crate::repo::{Omitted, Snapshot};

/// This holds the work tree as it is now, and each write that made it so.
pub(in crate::engine) struct Writes {
    pub(super) snapshot: Snapshot,
    pub(super) owned: Vec<(Write, Owner)>,
}

impl Writes {
    /// Returns the files whose content one of `owners` has changed.
    pub fn files_of(&self, owners: &[Owner]) -> BTreeSet<RepoPath> {
        let theirs = self
            .owned
            .iter()
            .filter(|(write, owner)| write.edit.is_some() && owners.contains(owner));
        theirs.map(|(write, _)| write.path.clone()).collect()
    }
}

impl Engine<'_> {
    /// Takes a snapshot, and returns it with each write and its owner. `in_commit` holds the files that git hooks were
    /// shown or have staged, if they have just run.
    pub(in crate::engine) fn find_writes(
        &mut self,
        timeline: &Timeline,
        in_commit: &BTreeSet<RepoPath>,
    ) -> Result<Writes> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let reclaimed = self.reclaimed_gate_output(timeline);
        let files = &self.run.ownership.overlooked() - &reclaimed;
        let omitted = Omitted { files, was_ignored: self.was_ignored.clone() };
        let mut snapshot = work_tree.snapshot(&omitted)?;
        self.learn_secrets_beside(&snapshot);
        snapshot.tree =
            repo.with_files_of(&snapshot.tree, &self.run.lane.snapshot, &omitted.files)?;
        if self.worker.is_some() {
            snapshot.tree = self.put_users_edits_back(&snapshot.tree, timeline)?;
        } else {
            // A run that began in format 1 has no copies yet.
            if self.run.ownership.safekeeping.is_none() {
                self.begin_safekeeping(&snapshot)?;
            }
            self.take_in_saves_before_edits(timeline, &snapshot.tree)?;
            self.take_in_stashes(timeline, &snapshot.tree)?;
        }

        let edits = repo.changed_paths(&self.run.lane.snapshot, &snapshot.tree)?;
        self.run
            .ownership
            .gate_output
            .retain(|file, _| !reclaimed.contains(file) || edits.contains_key(file));
        let touched = self.written_again(timeline, &snapshot).into_iter().map(|file| (file, None));
        let edits: BTreeMap<_, _> =
            touched.chain(edits.into_iter().map(|(file, edit)| (file, Some(edit)))).collect();
        let (rules, head) = (self.test_side_rules()?, repo.version(&work_tree.head_tree()?)?);
        let undone = self.run.ownership.undone.as_ref().filter(|tree| repo.has_tree(tree));
        let unlike_undone =
            undone.map(|tree| repo.changed_files(tree, &snapshot.tree)).transpose()?;
        let recorded = (timeline.includes(AtWork::Gates) && !edits.is_empty())
            .then(|| rules.recorded_files(repo, &self.run.lane.snapshot, &snapshot.tree));
        let recorded = recorded.transpose()?.unwrap_or_default();
        let mut writes = Vec::new();
        for (path, edit) in edits {
            let is_new = edit == Some(Edit::Added);
            writes.push(Write {
                edit,
                time: if is_new {
                    self.time_of_arrival(&path, timeline)
                } else {
                    self.time_of_change(&path, timeline)
                },
                created: work_tree.created(&path).filter(|_| is_new),
                file_use: if recorded.contains(&path) {
                    FileUse::TestSnapshot
                } else {
                    rules.file_use(&path)
                },
                is_tracked: head.entry(&path).is_some(),
                is_in_commit: in_commit.contains(&path),
                is_brought_back: unlike_undone.as_ref().is_some_and(|files| !files.contains(&path)),
                users_edits: self.users_edits_in(&path, &snapshot.tree)?,
                path,
                ..Write::default()
            });
        }
        Ok(Writes { owned: self.owners_of(writes, timeline)?, snapshot })
    }

    /// Returns `now` with the user's uncommitted edits back in the files that have lost them all, and writes those.
    ///
    /// A careless `git stash` or `git clean` in a lane would otherwise count as work, and reach the user's tree.
    fn put_users_edits_back(&mut self, now: &TreeId, timeline: &Timeline) -> Result<TreeId> {
        let (repo, lane, ownership) = (self.project.repo(), &self.run.lane, &self.run.ownership);
        let Some(kept) =
            ownership.safekeeping.as_ref().filter(|_| !ownership.user_dirty.is_empty())
        else {
            return Ok(now.clone());
        };
        let is_turn = timeline.includes(AtWork::Agent);
        let removable = if is_turn { lane.cycle.removable_edits() } else { BTreeSet::new() };
        let changed =
            &(&repo.changed_files(&lane.snapshot, now)? & &ownership.user_dirty) - &removable;
        let (moved, mut wiped) = (repo.new_names(&lane.snapshot, now, &changed)?, BTreeSet::new());
        for file in changed.into_iter().filter(|file| !moved.contains_key(file)) {
            if self.users_edits_in(&file, now)? == Some(Survival::Gone) {
                wiped.insert(file);
            }
        }
        let back =
            repo.carry(&kept.without_edits, &kept.with_edits, now, &|it| wiped.contains(it))?.tree;
        let back = repo.with_files_of(&back, &lane.base, &(&wiped & &ownership.entangled))?;
        self.project.work_tree.restore(now, &back)?;
        if is_turn {
            self.run.lane.cycle.put_back = wiped;
        }
        Ok(back)
    }

    /// Returns the gates' files that someone else has changed, and notes how the gates left the rest.
    fn reclaimed_gate_output(&mut self, timeline: &Timeline) -> BTreeSet<RepoPath> {
        let (work_tree, ownership) = (&self.project.work_tree, &mut self.run.ownership);
        let mut reclaimed = BTreeSet::new();
        for (file, output) in &mut ownership.gate_output {
            let GateOutput::LeftOut { as_left, .. } = output else { continue };
            let now = work_tree.fingerprint(file, as_left.as_ref());
            if as_left.as_ref().is_some_and(|earlier| earlier.digest != now.digest) {
                match timeline.at(work_tree.last_changed(file), Some(file)) {
                    AtWork::Gates | AtWork::Hooks => _ = ownership.leftovers.insert(file.clone()),
                    AtWork::Agent | AtWork::Nobody => {
                        reclaimed.insert(file.clone());
                        continue;
                    }
                }
            }
            *as_left = Some(now);
        }
        reclaimed
    }

    /// Returns the files that the gates have written without changing them, where that may matter.
    fn written_again(&self, timeline: &Timeline, snapshot: &Snapshot) -> BTreeSet<RepoPath> {
        let Some(earlier) = self.last_seen.as_ref().filter(|_| timeline.includes(AtWork::Gates))
        else {
            return BTreeSet::new();
        };
        let is_written = |(file, time): &(&RepoPath, _)| {
            earlier.uncommitted.get(*file).is_some_and(|was| was != *time)
        };
        snapshot.uncommitted.iter().filter(is_written).map(|(file, _)| file.clone()).collect()
    }

    /// Decides each write, running the trials that the decisions ask for.
    fn owners_of(
        &mut self,
        mut writes: Vec<Write>,
        timeline: &Timeline,
    ) -> Result<Vec<(Write, Owner)>> {
        loop {
            let decide = |write: &Write| {
                let owner = self.run.ownership.owner_of(write, timeline, self.rewrites == 0)?;
                let at_work = || timeline.at(write.time, Some(&write.path));
                Ok(if self.run.is_in_lane() { owner.in_lane(at_work()) } else { owner })
            };
            let decided: Vec<Result<_, Trial>> = writes.iter().map(decide).collect();
            let Some(trial) = decided.iter().find_map(|owner| owner.err()) else {
                return Ok(writes.into_iter().zip(decided.into_iter().flatten()).collect());
            };
            let asking = writes.iter().zip(&decided).filter(|(_, owner)| **owner == Err(trial));
            let found =
                self.run_trial(trial, &asking.map(|(write, _)| write.path.clone()).collect())?;
            for write in &mut writes {
                match (trial, found.get(&write.path)) {
                    (_, None) => {}
                    (Trial::Without, Some(repeat)) => {
                        write.is_recreated = Some(*repeat != Repeat::NotAtAll)
                    }
                    (Trial::Again, repeat) => write.repeat = repeat.copied(),
                }
            }
        }
    }

    fn run_trial(
        &mut self,
        trial: Trial,
        files: &BTreeSet<RepoPath>,
    ) -> Result<BTreeMap<RepoPath, Repeat>> {
        let (repo, seen) = (self.project.repo(), self.run.lane.snapshot.clone());
        let tree = match trial {
            Trial::Without => repo.with_files_of(&seen, &repo.tree_of(None)?, files)?,
            Trial::Again => seen,
        };
        // After a stop or a kill, nothing tells which of the gates had run.
        if self.last_seen.is_none() {
            let kinds = self.run.gates.commands.keys();
            self.gatherer.ran_live = kinds.map(|kind| (Task::Gate(*kind), Scope::Suite)).collect();
        }
        let is_enough = |repeat| {
            repeat == Repeat::Same || (trial == Trial::Without && repeat != Repeat::NotAtAll)
        };
        self.with_gatherer(|gatherer, _, context| {
            gatherer.repeat_writes(&tree, files, is_enough, context)
        })
    }
}
