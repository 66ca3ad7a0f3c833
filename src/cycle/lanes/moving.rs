//! A lane moves onto the tip when it takes up work, and again before it commits.

use serde::{Deserialize, Serialize};

use crate::cycle::{Cycle, Lane, Ownership, Phase, Route, Run, Step, Turn};
use crate::model::{CommitId, Rejection, TreeId};

/// The tip is the last commit that passed the queue, with what is known of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tip {
    pub head: Option<CommitId>,
    /// These are its files, the user's uncommitted edits included.
    pub base: TreeId,
    pub baseline: Option<String>,
    pub ownership: Ownership,
}

/// A merge records that the cycle's work has been put on other code than it was written for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    /// The work added this many tests by itself, so it must add as many to the tip.
    pub tests_added: Option<isize>,
    /// This is set until the agent has had a turn on the merged files.
    pub is_unseen: bool,
}

/// This is what merging a lane's trees onto the tip has given.
#[derive(Debug)]
pub struct MergedWork {
    pub files: TreeId,
    /// These are RED's tests and the code that they failed on. They are absent if they did not merge.
    pub red: Option<(TreeId, TreeId)>,
    pub conflict: Option<Rejection>,
}

impl Lane {
    /// Returns the files that the lane's work amounts to, whether or not its checkout has them yet.
    pub fn work(&self) -> &TreeId {
        self.moving_to.as_ref().unwrap_or(&self.snapshot)
    }

    /// Returns the lane as it is, and leaves it with no cycle. Its checkout is to go back to the base.
    pub(in crate::cycle) fn put_aside(&mut self) -> Self {
        let work = Self { snapshot: self.work().clone(), moving_to: None, ..self.clone() };
        (self.cycle, self.thread) = (Cycle::default(), None);
        (self.phase, self.turn) = (Phase::Decide, Turn::Skipped);
        self.moving_to = Some(self.base.clone()).filter(|base| *base != self.snapshot);
        self.unfinished.clear();
        work
    }

    /// Goes on with work that was put aside. A conversation can go on only in the folder where it began.
    pub(super) fn take_up(&mut self, work: Self) {
        let Self { phase, turn, cycle, thread, base, baseline, unfinished, snapshot, .. } = work;
        if let Some(source) = work.number.filter(|_| self.number.is_some()) {
            self.to_fetch = work.outside.into_iter().map(|file| (file, source)).collect();
        }
        self.thread = thread.filter(|_| work.number == self.number);
        (self.phase, self.turn, self.cycle) = (phase, turn, Cycle { stuck: None, ..cycle });
        (self.base, self.baseline, self.unfinished) = (base, baseline, unfinished);
        self.moving_to = Some(snapshot);
    }
}

impl Cycle {
    /// Counts a rejection against the merge, if the agent has not seen that merge. Returns how many have failed so.
    pub(in crate::cycle) fn count_failed_merge(&mut self) -> Option<u32> {
        self.merge.as_mut().filter(|it| it.is_unseen)?.is_unseen = false;
        self.failed_merges += 1;
        Some(self.failed_merges)
    }
}

impl Run {
    /// Returns the tip. The run's own lane must be at rest on it.
    pub fn tip(&self) -> Tip {
        let (base, baseline) = (self.lane.base.clone(), self.lane.baseline.clone());
        Tip {
            head: self.trunk.head.clone(),
            base,
            baseline,
            ownership: self.ownership.for_a_lane(),
        }
    }

    /// Makes `tip` the base of the cycle. `merged` is absent if their files are the same.
    ///
    /// | The cycle's work | Goes on |
    /// |---|---|
    /// | has not begun | as it would have |
    /// | merged | as it would have, but is validated again |
    /// | conflicts | in GREEN, without the files that conflict |
    /// | conflicts in RED's tests | in RED, without the files that conflict |
    pub fn move_onto(&mut self, tip: Tip, merged: Option<MergedWork>) -> Option<Step> {
        let (lane, ownership) = (&mut self.lane, &mut self.ownership);
        let moved_by_agent = &ownership.entangled & &lane.unfinished;
        (ownership.user_dirty, ownership.entangled) =
            (tip.ownership.user_dirty, tip.ownership.entangled);
        ownership.safekeeping = tip.ownership.safekeeping;
        ownership.entangle(&moved_by_agent);
        (self.trunk.head, lane.cycle.head) = (tip.head.clone(), tip.head);
        let Some(MergedWork { files, red, conflict }) = merged else {
            lane.baseline = tip.baseline.or(lane.baseline.take());
            return None;
        };
        (lane.base, lane.baseline, lane.moving_to) = (tip.base, tip.baseline, Some(files));
        if lane.cycle.criteria.is_empty() || lane.phase == Phase::Decide {
            // Only an import has edits before its cycle begins. It is rejected once that has begun.
            lane.cycle.rejection = conflict.or(lane.cycle.rejection.take());
            return None;
        }
        let verified = lane.cycle.verified.take();
        // The evidence of a repair holds the probes of earlier cycles too.
        if let Some(verified) = verified.as_ref().filter(|_| lane.cycle.route != Route::Repair) {
            lane.cycle.probes = verified.probes().cloned();
        }
        let counted = verified.map(|verified| verified.tests_added());
        let tests_added = counted.or(lane.cycle.merge.and_then(|it| it.tests_added));
        let is_unseen = conflict.is_some() || lane.turn != Turn::Open;
        lane.cycle.merge = Some(Merge { tests_added, is_unseen });
        match (lane.cycle.route.red_mut(), red) {
            (Some(own), Some(trees)) => (own.tests_tree, own.code_tree) = trees,
            (Some(_), None) => {
                (lane.cycle.route, lane.phase) = (Route::Undecided, Phase::Red);
                lane.cycle.merge = Some(Merge { tests_added: None, is_unseen });
            }
            (None, _) => {}
        }
        conflict.map(Step::Reject).or((lane.phase == Phase::Commit).then_some(Step::Validate))
    }
}
