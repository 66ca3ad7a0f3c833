//! An import is work from another clone. It waits in the queue as a cycle that has not begun, and is judged like a turn.
//!
//! | The work | Waits | If it falls short |
//! |---|---|---|
//! | was committed there | in the queue | it goes to the shelf as it came, behind the other imports |
//! | is unfinished, names a gate, or comes after open work | on the shelf | the agent gets it, with the rejection |
//!
//! Falling short costs no iteration, since no turn was taken here. Work that is weak, or bends an old test, falls short
//! unless its bundle says so itself. Then it is committed, with a review item, as it was there.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Queued;
use crate::cycle::{Cycle, Lane, Phase, Run, Turn, TurnEnd};
use crate::model::{
    Concern, ConcernKind, Criterion, CriterionState, Measure, ProbeOutcome, Rejection, Strength,
    TreeId,
};

/// An import is the change that a bundle offers for one criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    pub from: TreeId,
    pub to: TreeId,
    /// Its tests are said to fail on this tree's code, which matters if other work here meets them already.
    pub failed_on: Option<TreeId>,
    pub message: Option<String>,
    /// This is set if the change was committed where it was made.
    pub is_finished: bool,
    /// This is set if that run found it weak, or saw it change an old test. Its agent has had its say on that.
    pub is_doubted: bool,
    /// This is set while other imports are to be judged before the agent is asked to mend this one.
    pub can_wait: bool,
}

/// These are the reasons why a criterion takes no imported work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoImport {
    /// It is done or skipped, or has been offered as much already.
    NotNeeded,
    /// The agent's own edits for it would be lost.
    HasEdits,
}

impl Import {
    pub fn trees(&self) -> impl Iterator<Item = &TreeId> {
        [&self.from, &self.to].into_iter().chain(&self.failed_on)
    }
}

impl Lane {
    fn holding(criteria: BTreeSet<u32>, import: Import, from: &Self) -> Self {
        let (base, snapshot, head) =
            (import.from.clone(), import.to.clone(), from.cycle.head.clone());
        let cycle = Cycle { criteria, head, import: Some(import), ..Cycle::default() };
        Self { phase: Phase::Decide, cycle, base, snapshot, ..Self::default() }
    }

    /// Returns the import that the lane holds, until the agent has had a turn on it.
    pub fn untouched_import(&self) -> Option<&Import> {
        self.cycle.import.as_ref().filter(|_| self.cycle.turns == 0)
    }

    /// Tells whether the agent may have edited the lane's files since they were last judged.
    pub fn is_with_the_agent(&self) -> bool {
        self.turn == Turn::Open && !self.must_make_way()
    }

    /// Tells whether the lane holds an import that has fallen short, and is to make way for the others.
    pub(in crate::cycle) fn must_make_way(&self) -> bool {
        self.turn == Turn::Open && self.untouched_import().is_some_and(|it| it.can_wait)
    }

    /// Returns the work as the shelf is to keep it. An import that makes way is merged afresh when its time comes.
    pub(super) fn for_the_shelf(self) -> Self {
        match self.cycle.import.clone().filter(|_| self.must_make_way()) {
            Some(import) => {
                let import = Import { can_wait: false, ..import };
                Self::holding(self.cycle.criteria.clone(), import, &self)
            }
            None => self,
        }
    }

    /// Takes the imported work that `waiting` held as the first turn of the cycle that has just begun.
    pub(in crate::cycle) fn begin_with_import(&mut self, waiting: Cycle) {
        let Some(import) = waiting.import else { return };
        (self.cycle.message, self.cycle.refactored) = (import.message.clone(), import.is_finished);
        (self.cycle.import, self.cycle.rejection) = (Some(import), waiting.rejection);
        let end = TurnEnd { changed_tree: true, cut_short: true, ..TurnEnd::default() };
        self.turn = Turn::Ended(end);
    }

    /// Returns why an import that is about to be judged did not merge, if it did not.
    pub(in crate::cycle) fn unmerged_import(&self) -> Option<&Rejection> {
        let is_judged = self.untouched_import().is_some() && self.turn.ended().is_some();
        self.cycle.rejection.as_ref().filter(|it| is_judged && !it.fault.is_a_hooks())
    }

    fn has_edits(&self) -> bool {
        self.work() != &self.base
    }
}

impl Run {
    /// Tells whether criterion `id` is still wanted, and has no evidence.
    pub fn is_unproved(&self, id: u32) -> bool {
        let mut wanted =
            self.acceptance_criteria.iter().filter(|it| it.state() != CriterionState::Skipped);
        wanted.any(|it| it.id == id && it.evidence.is_none())
    }

    /// Tells whether the run has found the work on criterion `id` weak, or seen it change an old test.
    pub fn has_doubted(&self, id: u32) -> bool {
        use ConcernKind::{TestChanged, TestUpdated, Waived, Weak};
        let is_doubt = |it: &Concern| {
            matches!(it.kind, TestChanged | TestUpdated | Waived | Weak)
                && it.criterion.is_none_or(|of| of == id)
        };
        // Weak work becomes a review item only when the run ends.
        let is_weak = |it: &Strength| {
            !it.flagged.is_empty() || it.probes.with(ProbeOutcome::Survived).next().is_some()
        };
        let criterion = self.acceptance_criteria.iter().find(|it| it.id == id);
        let strength = criterion.and_then(|it| it.evidence.as_ref()?.strength.as_ref());
        self.raised().any(is_doubt) || strength.is_some_and(is_weak)
    }

    /// Returns why criterion `id` cannot take `import`, if it cannot.
    pub fn why_no_import(&self, id: u32, import: &Import) -> Option<NoImport> {
        if !self.is_unproved(id) {
            return Some(NoImport::NotNeeded);
        }
        let lane = self.all_lanes().find(|lane| lane.cycle.criteria.contains(&id))?;
        let is_better = |held: &Import| import.is_finished && !held.is_finished;
        match &lane.cycle.import {
            Some(held) if held.to == import.to && !is_better(held) => Some(NoImport::NotNeeded),
            Some(held) if lane.phase == Phase::Decide && *lane != self.lane => {
                let is_refused = held.is_finished && self.shelved.contains(lane);
                let replaces = is_better(held) || (is_refused && import.is_finished);
                (!replaces).then_some(NoImport::NotNeeded)
            }
            _ => lane.has_edits().then_some(NoImport::HasEdits),
        }
    }

    /// Puts `import` in line for criterion `id`, which must be able to take it.
    pub fn take_import(&mut self, id: u32, import: Import) {
        if !self.lane.has_edits() {
            self.restart_cycle();
        }
        if self.all_lanes().any(|lane| lane.cycle.criteria.contains(&id)) {
            self.drop_cycles(|lane| lane.cycle.criteria.contains(&id));
        }
        let names_gate = |it: &Criterion| it.id == id && matches!(it.measure, Measure::Gates(_));
        let is_queued = import.is_finished && !self.acceptance_criteria.iter().any(names_gate);
        let mut work =
            Lane::holding([id].into(), Import { can_wait: is_queued, ..import }, &self.lane);
        work.cycle.head.clone_from(&self.trunk.head);
        if is_queued {
            self.set_states(&work.cycle.criteria, CriterionState::Working);
            self.queue.push(Queued::Shelved(work.into()));
        } else {
            self.set_states(&work.cycle.criteria, CriterionState::Open);
            self.shelved.push(work);
        }
    }

    /// Moves to the shelf each queued import that comes after a criterion which is neither done nor ahead of it.
    pub fn shelve_early_imports(&mut self) {
        self.shelve_early_work();
        // A lone import has no other to make way for.
        if let [Queued::Shelved(work)] = &mut self.queue[..]
            && self.shelved.is_empty()
        {
            work.cycle.import.iter_mut().for_each(|it| it.can_wait = false);
        }
        self.park_dependants();
    }

    /// Tells whether criterion `id` has an import on the shelf, which those that are still queued may yet make good.
    pub(super) fn waits_for_imports(&self, id: u32) -> bool {
        let is_import = |queued: &Queued| match queued {
            Queued::Shelved(work) => work.untouched_import().is_some(),
            Queued::Lane(number) => self.private(*number).lane.untouched_import().is_some(),
        };
        let mut shelved = self.shelved.iter().filter(|it| it.cycle.criteria.contains(&id));
        shelved.any(|it| it.untouched_import().is_some()) && self.queue.iter().any(is_import)
    }

    /// Shelves the import that has fallen short in the user's own tree, which is to go back to the base.
    pub fn make_way_in_place(&mut self) {
        let work = self.lane.put_aside().for_the_shelf();
        self.set_states(&work.cycle.criteria, CriterionState::Open);
        self.shelved.push(work);
        self.shelve_early_imports();
    }

    /// Drops what an export said of how `criteria` stood there, now that they have been judged here.
    pub(in crate::cycle) fn drop_exported_standing(&mut self, criteria: &BTreeSet<u32>) {
        let is_standing = |it: &Concern| {
            matches!(it.exported_as, Some(ConcernKind::Unproved | ConcernKind::NotBuilt))
                && it.criterion.is_some_and(|id| criteria.contains(&id))
        };
        self.review.retain(|item| !is_standing(&item.concern));
    }
}
