//! Keeps all that the checkpoint names safe from `git gc`.

use anyhow::Result;

use super::{Engine, Project};
use crate::cycle::{Lane, Run, Status};
use crate::model::TreeId;

/// This names the ref that keeps the run's trees from `git gc`.
///
/// Every run uses the same name, so a ref that a dying start leaves behind is replaced by the next run's.
const PIN: &str = "run";
/// This names the ref that keeps the commits on which private lanes stand.
const LANES_PIN: &str = "lanes";

impl Engine<'_> {
    pub(super) fn pin_trees(&mut self) -> Result<()> {
        let mut trees: Vec<_> = self.run.earlier_trees().map(|tree| tree.clone()).collect();
        trees.extend(lanes_of(&self.run).flat_map(Lane::trees).cloned());
        trees.extend(self.run.trunk.landing.iter().map(|it| it.files.clone()));
        let kept = self.run.ownership.safekeeping.iter();
        trees.extend(kept.flat_map(|it| [&it.without_edits, &it.with_edits, &it.staged]).cloned());
        trees.retain(|tree| *tree != TreeId::default());
        trees.sort();
        trees.dedup();
        if self.run.status == Status::Completed {
            self.project.work_tree.unpin(PIN)?;
        } else if trees != self.pinned {
            trees.retain(|tree| self.project.repo().has_tree(tree));
            self.project.work_tree.pin(PIN, &trees.iter().collect::<Vec<_>>())?;
        }
        self.pinned = trees;
        Ok(())
    }

    pub(super) fn pin_commits(&mut self) -> Result<()> {
        let run = &self.run;
        let away = lanes_of(run).filter(|it| it.number.is_some()).flat_map(|it| &it.cycle.head);
        let tip = run.trunk.head.iter().filter(|_| run.has_lanes());
        let mut commits: Vec<_> =
            run.lanes.iter().flat_map(|it| &it.head).chain(away).chain(tip).cloned().collect();
        commits.sort_by(|a, b| a.0.cmp(&b.0));
        commits.dedup();
        if self.pinned_commits.as_ref() != Some(&commits) {
            self.project.work_tree.pin_commits(LANES_PIN, &Vec::from_iter(&commits))?;
            self.pinned_commits = Some(commits);
        }
        Ok(())
    }
}

impl Project {
    pub(super) fn unpin_run(&self) {
        [PIN, LANES_PIN].iter().for_each(|pin| _ = self.work_tree.unpin(pin));
    }
}

/// Returns every lane, and those that are kept in case a waiting commit has to be queued again.
pub(super) fn lanes_of(run: &Run) -> impl Iterator<Item = &Lane> {
    let waiting = run.trunk.landing.iter().flat_map(|it| &it.waiting).map(|it| &it.work);
    run.all_lanes().chain(waiting)
}
