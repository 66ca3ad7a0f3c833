//! No work dies with a lane. Whatever a lane holds is kept in the user's repository before it is given up.

use anyhow::Result;

use super::outside::Leaving;
use crate::cycle::{KeptWork, Lane};
use crate::engine::Engine;
use crate::engine::outside_trees::work_outside;
use crate::model::TreeId;
use crate::repo::{Omitted, WorkTree};

impl Engine<'_> {
    /// Takes a last snapshot of the lanes that `is_meant` picks, since a kill may have left edits unseen there.
    pub(in crate::engine) fn catch_up_lanes(
        &mut self,
        is_meant: impl Fn(&Lane) -> bool,
    ) -> Result<()> {
        let (repo, mut lanes) = (self.project.repo(), self.run.lanes.clone());
        for private in
            lanes.iter_mut().filter(|it| is_meant(&it.lane) && it.lane.moving_to.is_none())
        {
            let Some(work_tree) = self.checkout_of(&private.lane)? else { continue };
            let (lane, files) = (&mut private.lane, private.ownership.overlooked());
            let snapshot =
                work_tree.snapshot(&Omitted { files: files.clone(), ..Omitted::default() })?;
            repo.copy_objects_from(&work_tree.repo, &[&snapshot.tree], &[])?;
            lane.snapshot = repo.with_files_of(&snapshot.tree, &lane.snapshot, &files)?;
            lane.outside = work_outside(lane, &work_tree, &snapshot);
            (lane.unfinished, lane.left_out) =
                (repo.changed_files(&lane.base, &lane.snapshot)?, snapshot.left_out);
        }
        self.run.lanes = lanes;
        Ok(())
    }

    /// Returns a private lane's checkout, if it has been made and is still there.
    pub(super) fn checkout_of(&self, lane: &Lane) -> Result<Option<WorkTree>> {
        let Some(number) = lane.number.filter(|_| lane.made_at.is_some()) else { return Ok(None) };
        let root = self.project.work_tree.lane_root(number)?;
        Ok(WorkTree::discover(&root).unwrap_or_default().filter(|found| found.root() == root))
    }

    /// Drops the cycles that `is_dropped` picks, wherever they are, and returns the ways to their edits.
    pub(in crate::engine) fn drop_cycles(
        &mut self,
        is_dropped: impl Fn(&Lane) -> bool,
    ) -> Result<Vec<KeptWork>> {
        self.catch_up_lanes(|lane| !lane.cycle.criteria.is_empty() && is_dropped(lane))?;
        let dropped = self.run.drop_cycles(is_dropped);
        let (repo, mut all) = (self.project.repo(), Vec::new());
        for work in &dropped {
            let Some((kept, tree)) = self.keep_work(work)? else { continue };
            // Edits that the user brings back are then known to be the run's.
            let undone = self.run.ownership.undone.as_ref().unwrap_or(&tree);
            self.run.ownership.undone = Some(repo.with_files_of(undone, &tree, &kept.files)?);
            all.push(kept);
        }
        Ok(all)
    }

    /// Returns the ways to all that the lanes and the shelf hold, for a run that is being put away.
    pub(in crate::engine) fn give_up_lanes(&mut self) -> Result<Vec<KeptWork>> {
        if !self.run.status.is_finished() {
            self.catch_up_lanes(|_| true)?;
            self.empty_lanes(Leaving::ForGood)?;
            self.run.kept.extend(self.keep_all_work()?);
        }
        let mut kept = self.run.kept.clone();
        let landing = self.run.trunk.landing.clone().filter(|it| !it.waiting.is_empty());
        if let Some((landing, tip)) = landing.zip(self.run.trunk.head.clone()) {
            self.put_on_waiting_branch(&tip)?;
            let criteria =
                landing.waiting.iter().flat_map(|it| it.work.cycle.criteria.clone()).collect();
            let files = self.project.repo().changed_files(&landing.files, &self.run.lane.base)?;
            let command = self
                .run
                .trunk
                .waiting_on
                .iter()
                .map(|it| format!("git merge {}", it.branch))
                .collect();
            kept.insert(0, KeptWork { criteria, files, command });
        }
        Ok(kept)
    }

    pub(super) fn keep_all_work(&self) -> Result<Vec<KeptWork>> {
        let away =
            self.run.all_lanes().filter(|it| it.number.is_some() && !it.cycle.criteria.is_empty());
        away.filter_map(|work| self.keep_work(work).transpose()).map(|it| Ok(it?.0)).collect()
    }

    /// Keeps a cycle's edits, if it has any. Returns the way to them, and the files as that leaves them.
    fn keep_work(&self, work: &Lane) -> Result<Option<(KeptWork, TreeId)>> {
        let repo = self.project.repo();
        let files = repo.changed_files(&work.base, work.work())?;
        if files.is_empty() {
            return Ok(None);
        }
        // Where they merge, the edits are kept as a change to what has landed since, so that they apply cleanly.
        let landed = self.run.trunk.landing.as_ref().map_or(&self.run.lane.base, |it| &it.files);
        let merged = repo.merge_work(&work.base, work.work(), landed)?;
        let apart = &merged.conflicts | &merged.stale_locks;
        let from = repo.with_files_of(landed, &work.base, &apart)?;
        let to = repo.with_files_of(&merged.tree, work.work(), &apart)?;
        let command = self.keep_change(&from, &to)?;
        Ok(Some((KeptWork { criteria: work.cycle.criteria.clone(), files, command }, to)))
    }

    /// Keeps a change of the run's, and returns the command that makes it in the user's tree.
    pub(super) fn keep_change(&self, from: &TreeId, to: &TreeId) -> Result<String> {
        let name = format!("kept-{}-{}", self.run.id, to.0.get(..7).unwrap_or_default());
        self.keep_change_as(&name, from, to)
    }
}
