//! The always-on gate: whether a turn outside any run may end. A conversation answers only for
//! what its own edits broke.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::count;
use crate::model::{
    Baseline, Changes, Class, Entry, FileRole, Finding, GateKind, Gates, Missing, Rejection,
    Report, TreeId, Unit,
};
use crate::refusal::Refusal;

pub const DEFAULT_MAX_BLOCKS: u32 = 25;

/// What the gate knows of one conversation.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct AlwaysOnState {
    /// As they were before the agent could change them.
    pub gates: Gates,
    /// The tree before the edits that are still to be answered for, with the gates run on it so far.
    pub baseline: Baseline,
    /// Every gate, on the tree last judged.
    pub latest: Baseline,
    /// A turn that leaves this tree has changed nothing.
    unchanged: TreeId,
    /// The agent has not been let stop since the user last spoke.
    is_open: bool,
    blocks: u32,
    /// Old failures that the user has heard of.
    told: BTreeSet<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Ruling {
    pub call: Call,
    /// What the conversation broke.
    pub broken: Vec<Finding>,
    /// What failed before it too, the first time that is seen.
    pub old: Vec<String>,
    /// What no edit could put right.
    pub lacking: Option<Refusal>,
    /// Tests that went missing or are skipped now.
    pub lost: Option<Rejection>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Call {
    #[default]
    MayStop,
    SendBack {
        attempt: u32,
        of: u32,
    },
    GiveUp {
        after: u32,
    },
}

impl AlwaysOnState {
    /// The user has spoken. What changed since the last turn is theirs, unless that was cut short.
    pub fn begin_turn(&mut self, now: TreeId, gates: Gates) {
        if !self.is_open {
            if gates != self.gates {
                (self.gates, self.latest, self.baseline) =
                    (gates, Baseline::default(), Baseline::default());
            }
            self.settle(now);
        } else if self.blocks > 0 {
            (self.unchanged, self.blocks) = (now, 0);
        }
        self.is_open = true;
    }

    pub fn is_unchanged(&self, now: &TreeId) -> bool {
        *now == self.unchanged || *now == self.baseline.tree
    }

    /// The agent stops, and `now` is what its next edits are judged against.
    pub fn settle(&mut self, now: TreeId) {
        if self.latest.tree == now {
            // What the machine lacked may be there by the next turn.
            let mut reports = self.latest.reports().clone();
            reports.retain(|_, report| report.class() <= Class::Code);
            self.baseline = Baseline::new(now.clone(), reports);
        } else if self.baseline.tree != now {
            self.baseline = Baseline::new(now.clone(), BTreeMap::new());
        }
        (self.unchanged, self.is_open, self.blocks) = (now, false, 0);
    }

    /// The gates that must be run on the earlier tree, to tell whose a failure or a lost test is.
    pub fn unknown(&self, changes: &Changes) -> Vec<GateKind> {
        let is_in_doubt = |kind: &GateKind, report: &Report| {
            report.failures().any(is_code)
                || (*kind == GateKind::Test && !changes.test_side().is_empty())
        };
        let reports = self.latest.reports().iter();
        reports
            .filter(|(kind, report)| is_in_doubt(kind, report))
            .map(|(kind, _)| *kind)
            .filter(|kind| {
                self.gates.command(*kind).is_some() && !self.baseline.reports().contains_key(kind)
            })
            .collect()
    }

    /// Adds a gate's results on the earlier tree. One that could not run there excuses nothing.
    pub fn learn(&mut self, kind: GateKind, report: Report) {
        let has_run =
            report.class() <= Class::Code || report.entries.iter().any(|e| e.unit == Unit::Test);
        let mut reports = self.baseline.reports().clone();
        reports.insert(kind, if has_run { report } else { Report::default() });
        self.baseline = Baseline::new(self.baseline.tree.clone(), reports);
    }

    /// Rules on `latest`, which differs from the earlier tree by `changes`.
    pub fn rule(&mut self, changes: &Changes, max_blocks: u32) -> Ruling {
        let (touched, reports) = (changes.of(FileRole::Tests), self.latest.reports());
        let is_old = |(kind, entry): &(GateKind, &Entry)| match kind {
            GateKind::Test => self.baseline.excuses(entry, &touched),
            kind => self.baseline.gate_failed(*kind),
        };
        let failures =
            reports.iter().flat_map(|(kind, report)| report.failures().map(|e| (*kind, e)));
        let (old, new): (Vec<_>, Vec<_>) = failures.filter(|(_, e)| is_code(e)).partition(is_old);
        let broken = Finding::list(new.into_iter().map(|(_, entry)| entry));
        if !broken.is_empty() && self.blocks < max_blocks {
            self.blocks += 1;
            let call = Call::SendBack { attempt: self.blocks, of: max_blocks };
            return Ruling { call, broken, ..Ruling::default() };
        }

        let lacking: Vec<_> = self.latest.failures().filter_map(Entry::missing).collect();
        let hides_no_tests = |suite: &&Report| suite.failures().all(|e| e.unit == Unit::Test);
        let suite = reports.get(&GateKind::Test).filter(hides_no_tests);
        let old = old.into_iter().map(|(_, entry)| entry.id.clone());
        let ruling = Ruling {
            call: if broken.is_empty() {
                Call::MayStop
            } else {
                Call::GiveUp { after: self.blocks }
            },
            old: old.filter(|id| self.told.insert(id.clone())).collect(),
            lacking: (!lacking.is_empty()).then(|| Missing::explain(lacking)),
            lost: suite.and_then(|suite| count::none_lost(&self.baseline, suite, 0).err()),
            broken,
        };
        self.told.extend(ruling.broken.iter().map(|finding| finding.id.clone()));
        self.settle(self.latest.tree.clone());
        ruling
    }
}

fn is_code(entry: &Entry) -> bool {
    entry.class() == Class::Code
}
