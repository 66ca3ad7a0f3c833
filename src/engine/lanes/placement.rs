//! Moves a run into private lanes or out of them, as its agent and its settings ask. Unfinished edits come along.

use anyhow::{Result, bail};

use super::outside::Leaving;
use crate::cycle::{AtWork, Phase, Timeline};
use crate::engine::{Engine, Project};
use crate::model::GateKind;
use crate::process;
use crate::refusal::Refusal;
use crate::repo::Omitted;

impl Project {
    /// Returns why no run can have lanes here, if that is so.
    pub(in crate::engine) fn why_no_lanes(&self) -> Result<Option<&'static str>> {
        let reasons = [
            (self.work_tree.head()?.is_none(), "the repository has no commit yet"),
            (self.work_tree.branch()?.is_none(), "HEAD is on no branch"),
            (std::env::var_os("GIT_DIR").is_some(), "GIT_DIR is set"),
        ];
        Ok(reasons.into_iter().find(|(holds, _)| *holds).map(|(_, reason)| reason))
    }
}

impl Engine<'_> {
    pub(in crate::engine) fn go_to_chosen_place(&mut self) -> Result<()> {
        match (self.run.has_lanes(), self.run.wants_lanes()) {
            (false, false) => Ok(()),
            (false, true) => self.enter_lanes(),
            (true, false) => self.leave_lanes(),
            (true, true) => self.close_lanes_past(self.run.jobs()),
        }
    }

    fn enter_lanes(&mut self) -> Result<()> {
        let run = &self.run;
        // Such a cycle cannot be taken out of the user's tree without taking something of theirs, or a commit.
        let has_commits =
            !run.lane.cycle.criteria.is_empty() && run.lane.cycle.head != run.trunk.head;
        let is_bound = has_commits || !run.lane.unfinished.is_disjoint(&run.ownership.entangled);
        let head = run.trunk.head.clone().filter(|_| !is_bound);
        let (Some(head), None) = (head, self.project.why_no_lanes()?) else { return Ok(()) };
        let gates = self.run.gates.clone();
        self.run.trunk.awaits_test_gate =
            gates.command(GateKind::Test).is_none() && !gates.dropped.contains(&GateKind::Test);
        self.run.open_lanes(head);
        self.project.store.clear_notes()?;
        if self.run.lane.moving_to.is_some() {
            self.save()?;
            process::crash_point("entering-lanes");
            self.finish_move()?;
        }
        Ok(())
    }

    /// Goes on in the user's own tree, with the cycle that was in hand.
    pub(in crate::engine) fn leave_lanes(&mut self) -> Result<()> {
        if let Some(unlanded) = self.run.unlanded() {
            let cause = format!("the run cannot go on in your tree, since {}", unlanded.cause);
            bail!(Refusal { cause, ..unlanded });
        }
        self.ensure_same_branch()?;
        self.close_lanes_past(0)?;
        self.take_in(&Timeline::of(AtWork::Nobody))?;
        self.load_baseline()?;
        if self.run.lane.phase == Phase::Decide && self.run.lane.unfinished.is_empty() {
            self.take_up_in_place()?;
        }
        self.save()?;
        self.project.work_tree.remove_lanes()
    }

    /// Tells whether the user has brought edits that were undone back into their tree.
    pub(in crate::engine) fn has_undone_edits_back(&self) -> Result<bool> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let undone = self.run.ownership.undone.as_ref().filter(|_| self.run.unlanded().is_none());
        let Some(undone) = undone.filter(|it| repo.has_tree(it)) else { return Ok(false) };
        let now = work_tree.snapshot(&Omitted::default())?.tree;
        let dropped = repo.changed_files(&self.run.lane.base, undone)?;
        Ok(!dropped.is_subset(&repo.changed_files(undone, &now)?))
    }

    fn close_lanes_past(&mut self, most: u32) -> Result<()> {
        self.catch_up_lanes(|lane| lane.number > Some(most))?;
        if most == 0 {
            self.empty_lanes(Leaving::ForTheUsersTree)?;
        }
        self.run.close_lanes_past(most);
        Ok(())
    }
}
