//! Parking sets a criterion aside until the user has looked at it, so that the others can go on.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::cycle::{Ending, Mode, Run, Status};
use crate::model::{Criterion, CriterionState, Fault};
use crate::refusal::Refusal;

/// If this many criteria running get stuck in the same way, the rest would too.
const MOST_STUCK_ALIKE: usize = 3;

/// These are the ways to get stuck that may be peculiar to one criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stuck {
    Question,
    /// The agent's turns are sent back for this, and make no progress.
    Stall(Fault),
    /// The tests need something that the machine lacks, which this names.
    Missing(String),
}

impl Run {
    /// Parks the criterion of a lane that has ended for `reason`, if the others can go on. Tells whether it did.
    pub(super) fn park(&mut self, number: u32, reason: &Refusal) -> bool {
        let cycle = &self.private(number).lane.cycle;
        let (Some(stuck), Some(&id)) = (cycle.stuck.clone(), cycle.criteria.first()) else {
            return false;
        };
        let Some(landing) = self.trunk.landing.as_mut().filter(|_| self.mode == Mode::Tdd) else {
            return false;
        };
        let alike = landing.stuck.iter().rev().take_while(|it| **it == stuck).count() + 1;
        if stuck != Stuck::Question && alike >= MOST_STUCK_ALIKE {
            return false;
        }
        landing.stuck.push(stuck);
        self.shelve(number);
        let criterion = self.acceptance_criteria.iter_mut().filter(|it| it.id == id);
        criterion.for_each(|it| it.park(reason.clone()));
        self.park_dependants();
        true
    }

    /// Opens the `named` criteria again if they are parked, or all that are if none is named.
    pub(in crate::cycle) fn unpark(&mut self, named: &BTreeSet<u32>) {
        let is_meant = |it: &&mut Criterion| {
            it.parked.is_some() && (named.is_empty() || named.contains(&it.id))
        };
        let meant = self.acceptance_criteria.iter_mut().filter(is_meant);
        meant.for_each(|it| it.set_state(CriterionState::Open));
        self.trunk.landing.iter_mut().for_each(|landing| landing.stuck.clear());
        self.park_dependants();
    }

    /// Parks just those criteria that come after a parked one, beside those that are parked for their own sake.
    pub(in crate::cycle) fn park_dependants(&mut self) {
        let all = &mut self.acceptance_criteria;
        let waits =
            |it: &&mut Criterion| it.state() == CriterionState::Parked && it.parked.is_none();
        all.iter_mut().filter(waits).for_each(|it| it.set_state(CriterionState::Open));
        let mut parked: Vec<_> =
            all.iter().filter(|it| it.parked.is_some()).map(|it| it.id).collect();
        while let Some(id) = parked.pop() {
            let follows =
                |it: &&mut Criterion| it.state() == CriterionState::Open && it.after.contains(&id);
            for criterion in all.iter_mut().filter(follows) {
                criterion.set_state(CriterionState::Parked);
                parked.push(criterion.id);
            }
        }
    }

    /// Returns the ending for a run in which only parked criteria are left, if any are.
    pub(in crate::cycle) fn parked_ending(&self) -> Option<Ending> {
        let parked = self.acceptance_criteria.iter();
        let parked: Vec<_> = parked.filter_map(|it| Some((it.id, it.parked.as_ref()?))).collect();
        let (first, _) = parked.first()?;
        let lines = parked.iter().map(|(id, why)| format!("criterion {id}: {}", why.cause));
        let mut reason = Refusal::new(Vec::from_iter(lines).join("\n"));
        let mut told = BTreeSet::new();
        let hints = parked.iter().flat_map(|(_, why)| &why.hints);
        reason.hints = hints.filter(|hint| told.insert(*hint)).cloned().collect();
        if self.acceptance_criteria.len() > 1 {
            reason = reason
                .hint(format!(
                    "guide one criterion with `auto-loop --resume \"guidance\" --criterion {first}`"
                ))
                .hint(format!("or go without it: `auto-loop --skip {first}`"));
        }
        Some(Ending::new(Status::Blocked, reason))
    }
}
