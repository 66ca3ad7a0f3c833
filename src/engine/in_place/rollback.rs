//! Takes a turn's edits out of the work tree while the run goes on.

use std::collections::BTreeSet;

use anyhow::Result;
use chrono::Utc;

use crate::cycle::{AtWork, DroppedEdits, Remainder, Rollback, Span, Timeline};
use crate::engine::Engine;
use crate::model::{RepoPath, TreeId};
use crate::process;
use crate::repo::{Edits, Omitted, TreeItem};

impl Engine<'_> {
    pub(in crate::engine) fn roll_back(&mut self, rollback: &Rollback) -> Result<()> {
        let target = self.rolled_back(rollback)?;
        self.keep_dropped_edits(rollback.keys().cloned().collect(), &target)?;
        self.run.lane.moving_to = Some(target);
        self.save()?;
        // The intake finishes the rollback first, as it does after a kill.
        self.take_in(&Timeline::of(AtWork::Nobody))?;
        self.facts.reset_to(self.run.lane.snapshot.clone());
        self.save()
    }

    /// Writes the files that the lane is moving to, if it is. One that the user has saved since is left alone.
    pub(in crate::engine) fn finish_move(&mut self) -> Result<()> {
        let Some(target) = self.run.lane.moving_to.take() else { return Ok(()) };
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        if self.worker.is_some() {
            work_tree.restore(&self.run.lane.snapshot, &target)?;
            process::crash_point("in-move");
            self.run.lane.snapshot = target;
            return self.note_unfinished();
        }
        let (seen, on_disk) =
            (&self.run.lane.snapshot, work_tree.snapshot(&Omitted::default())?.tree);
        let saved =
            &repo.changed_files(seen, &on_disk)? & &repo.changed_files(&target, &on_disk)?;
        let files = &repo.changed_files(seen, &target)? - &saved;
        let clean = repo.with_files_of(seen, &target, &files)?;
        work_tree.unstage(&(&files - &self.run.ownership.user_dirty))?;
        work_tree.restore(seen, &clean)?;
        process::crash_point("in-rollback");
        let regained = self.regained(&files, seen, &clean)?;
        self.run.ownership.user_dirty.extend(regained);
        self.run.lane.snapshot = clean;
        self.note_unfinished()
    }

    /// Returns the snapshot as `rollback` leaves it.
    fn rolled_back(&self, rollback: &Rollback) -> Result<TreeId> {
        let (repo, lane) = (self.project.repo(), &self.run.lane);
        let tests_alone =
            self.test_side_rules()?.compose(repo, &lane.snapshot, &lane.base, &lane.base)?;
        let [base, seen, tests_alone] =
            [&lane.base, &lane.snapshot, &tests_alone].map(|it| repo.version(it));
        let (base, seen, tests_alone, mut edits) = (base?, seen?, tests_alone?, Edits::new());
        for (file, remainder) in rollback {
            let item = match remainder {
                Remainder::NoEdit => base.entry(file),
                Remainder::InlineTests => tests_alone.entry(file),
                Remainder::Text(text) => Some(
                    repo.store_file(text, seen.entry(file).map_or(TreeItem::FILE, |it| it.mode))?,
                ),
            };
            edits.insert(file.clone(), item);
        }
        repo.edited(&lane.snapshot, &edits)
    }

    /// Keeps the tree as the turn left it. What the user saved during a child's turn counts as the
    /// agent's, so the edits that are dropped may hold theirs.
    fn keep_dropped_edits(&mut self, mut files: BTreeSet<RepoPath>, target: &TreeId) -> Result<()> {
        // A way back for these would take the user's work away again.
        files = &files - &self.regained(&files, &self.run.lane.snapshot, target)?;
        let (name, tree, rollbacks) = match self.run.lane.cycle.dropped.take() {
            Some(earlier) => {
                files.extend(earlier.files);
                (earlier.name, earlier.tree, earlier.rollbacks + 1)
            }
            None => {
                let name = format!("dropped-{}", Utc::now().format("%Y%m%d-%H%M%S-%3f"));
                (name, self.run.lane.snapshot.clone(), 1)
            }
        };
        let way_back = self.keep_for_restoring(&name, &tree, target, &files)?;
        let diff = self.gatherer.diff(&Span { from: target.clone(), to: tree.clone() }, &files)?;
        self.run.lane.cycle.dropped =
            Some(DroppedEdits { name, tree, files, diff, way_back, rollbacks });
        Ok(())
    }
}
