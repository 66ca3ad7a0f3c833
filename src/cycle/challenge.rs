//! The challenge is one turn at the end, in which a fresh agent compares the work with the request's own words.
//!
//! This module says when it is due and what its end does to the run. `rules::challenge` judges it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Cycle, Mode, Phase, Red, Route, Run, Turn};
use crate::model::{
    Agent, AttemptOutcome, Concern, ConcernKind, Criterion, CriterionState, GateKind, Measure,
    RepoPath, TreeId, WordedBy,
};
use crate::text::some_of;

/// This is what came of a run's one challenge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Challenge {
    NoObjection,
    /// Its failing tests became this criterion.
    Objected {
        criterion: u32,
    },
    /// The turn ran out of time, and had left no objection.
    TimedOut,
}

/// This says why a challenge that is on cannot be held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoChallenge {
    NoTestGate,
    NothingBuilt,
}

/// An objection is a set of failing tests, with the words of the request that they quote.
#[derive(Debug)]
pub struct Objection {
    pub words: String,
    pub red: Red,
}

/// A rollback takes edits out of the work tree. It gives what is to remain of each file.
pub type Rollback = BTreeMap<RepoPath, Remainder>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remainder {
    /// The file is as the cycle found it.
    NoEdit,
    /// Its inline tests stay, on the code that the cycle found.
    InlineTests,
    Text(String),
}

/// These are the edits of one turn that have been rolled back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DroppedEdits {
    /// The tree that the turn left is kept under a ref of this name.
    pub name: String,
    pub tree: TreeId,
    pub files: BTreeSet<RepoPath>,
    pub diff: String,
    /// This shell line brings the edits back.
    pub way_back: String,
    pub rollbacks: u32,
}

impl DroppedEdits {
    /// Returns a concern that gives `reason`, the files and the way back.
    pub(super) fn concern(&self, kind: ConcernKind, reason: &str) -> Concern {
        let (files, way_back) = (some_of(&self.files, 5), &self.way_back);
        let reason = format!("{reason}: {files}; `{way_back}` brings them back");
        Concern {
            diff: self.diff.clone(),
            ..Concern::new(kind, reason).in_files(self.files.clone())
        }
    }
}

impl Run {
    /// Tells whether the run is to have a challenge, and has not had it yet.
    pub fn owes_challenge(&self) -> bool {
        // A plan that the user approves becomes their own.
        let is_planned = self.lane.phase != Phase::Approve
            && self.acceptance_criteria.iter().any(|it| it.worded_by == WordedBy::Agents);
        let is_on = self.options.challenge.unwrap_or(is_planned && self.agent != Agent::None);
        // A default does not change under a turn that has begun.
        let has_begun = self.lane.phase == Phase::Challenge && self.options.challenge.is_none();
        // A shard has built only a part of the request.
        let is_whole = self.mode == Mode::Tdd && self.options.shard.is_none();
        is_whole && self.challenge.is_none() && (is_on || has_begun)
    }

    /// Returns why a challenge would be a wasted turn, if it would be.
    pub fn why_no_challenge(&self) -> Option<NoChallenge> {
        if self.files_changed.is_empty() {
            return Some(NoChallenge::NothingBuilt);
        }
        self.gates.command(GateKind::Test).is_none().then_some(NoChallenge::NoTestGate)
    }

    /// Tells whether DECIDE, with no criterion left, goes on to the challenge.
    pub(super) fn is_challenge_due(&self) -> bool {
        self.owes_challenge() && self.why_no_challenge().is_none()
    }

    /// Tells whether the user has turned off the challenge, or its test gate, since it began.
    pub(super) fn is_challenge_called_off(&self) -> bool {
        self.lane.phase == Phase::Challenge && !self.is_challenge_due()
    }

    /// Returns the criterion that the challenge added, unless the user has skipped it.
    pub fn standing_objection(&self) -> Option<u32> {
        let Some(Challenge::Objected { criterion }) = self.challenge else { return None };
        let added = self.acceptance_criteria.iter().find(|it| it.id == criterion)?;
        (added.state() != CriterionState::Skipped).then_some(criterion)
    }

    /// Tells whether this cycle works on the challenger's tests.
    pub fn is_meeting_objection(&self) -> bool {
        let cycle = &self.lane.cycle;
        matches!(self.challenge, Some(Challenge::Objected { criterion }) if cycle.criteria.contains(&criterion))
            && cycle.route.red().is_some()
    }

    pub(super) fn begin_challenge(&mut self) {
        (self.lane.cycle, self.lane.thread) =
            (Cycle { head: self.trunk.head.clone(), ..Cycle::default() }, None);
        (self.lane.phase, self.lane.turn) = (Phase::Challenge, Turn::Open);
    }

    pub(super) fn end_challenge(&mut self, objection: Option<Objection>, concerns: Vec<Concern>) {
        self.note_dropped_edits();
        concerns.into_iter().for_each(|concern| self.raise(concern));
        let Some(Objection { words, red }) = objection else {
            let end = self.lane.turn.ended().filter(|_| self.is_challenge_due());
            self.challenge =
                end.map(
                    |end| if end.cut_short { Challenge::TimedOut } else { Challenge::NoObjection },
                );
            return self.leave_cycle();
        };
        let id = self.acceptance_criteria.iter().map(|it| it.id).max().unwrap_or(0) + 1;
        self.acceptance_criteria.push(Criterion::open(id, words, Measure::Test).planned());
        self.challenge = Some(Challenge::Objected { criterion: id });
        self.begin([id].into(), Route::Tests(red));
    }

    /// Closes the cycle of an objection that was waived, and whose edits have been rolled back.
    pub(super) fn set_objection_aside(&mut self, concerns: Vec<Concern>) {
        self.set_states(&self.lane.cycle.criteria.clone(), CriterionState::Open);
        concerns.into_iter().for_each(|concern| self.raise(concern));
        self.use_iteration(AttemptOutcome::Failure, &[], "the objection was waived");
        self.leave_cycle();
    }

    /// Tells the user of the last turn's edits that were rolled back, since some may be their own.
    pub(super) fn note_dropped_edits(&mut self) {
        let Some(dropped) = self.lane.cycle.dropped.take().filter(|it| !it.files.is_empty()) else {
            return;
        };
        let reason = "the challenge keeps only new tests that fail and quote the request, so edits were dropped from";
        self.raise(dropped.concern(ConcernKind::EditsDropped, reason));
    }

    /// Goes on to DECIDE with no commit. An edit that is left is mixed with the user's, and stays.
    fn leave_cycle(&mut self) {
        self.lane.base = self.lane.snapshot.clone();
        self.lane.forget_cycle();
    }
}

impl fmt::Display for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoObjection => f.write_str("no objection"),
            Self::Objected { criterion } => write!(f, "its objection is criterion {criterion}"),
            Self::TimedOut => f.write_str("ran out of time, with no objection"),
        }
    }
}
