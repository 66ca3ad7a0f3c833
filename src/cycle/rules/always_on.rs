//! The always-on gate decides whether a turn outside any run may end. A conversation answers only
//! for what its own edits broke.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::worsening::{self, Worsening};
use super::{count, ids};
use crate::cycle::{Facts, Need};
use crate::model::{
    Baseline, Class, Entry, FileRole, Finding, GateKind, Gates, Missing, Rejection, Report, TreeId,
    Unit,
};
use crate::refusal::Refusal;

pub const DEFAULT_MAX_BLOCKS: u32 = 25;

/// The state is what the gate knows of one conversation.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct AlwaysOnState {
    /// These are the gates as they were before the agent could change them.
    pub gates: Gates,
    /// This holds the tree from before the edits that are still to be judged, and the gates run on it so far.
    baseline: Baseline,
    /// This holds every gate's report on the tree that was last judged.
    latest: Baseline,
    /// A turn that leaves this tree has changed nothing.
    unchanged: TreeId,
    /// This is set from the user's prompt until the agent is allowed to stop.
    is_open: bool,
    /// The agent has been sent back this many times in a row.
    blocks: u32,
    /// The user has already heard of these old failures and doubts.
    told: BTreeSet<String>,
    /// This is set once failing tests have been tried without our plugins.
    #[serde(default)]
    has_tried_without_plugins: bool,
}

/// A ruling says whether the agent may stop, and what it or the user must hear.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Ruling {
    pub call: Call,
    /// The conversation broke these tests and gates.
    pub broken: Vec<Finding>,
    /// These failed before the conversation too. Each is listed only the first time that it is seen.
    pub old: Vec<String>,
    /// Each doubt says why a gate that failed before may be worse now.
    pub doubts: Vec<String>,
    /// This says what the machine lacks, which no edit could put right.
    pub lacking: Option<Refusal>,
    /// This names the tests that went missing or are skipped now.
    pub lost: Option<Rejection>,
    /// The tests have just been found to fail only with our plugins.
    pub plugins_dropped: bool,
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
    /// Begins a turn. What changed since the last one is the user's, unless that one was cut short.
    pub fn begin_turn(&mut self, now: TreeId, mut gates: Gates) {
        if !self.is_open {
            let is_same_test = gates.command(GateKind::Test) == self.gates.command(GateKind::Test);
            gates.without_plugins = self.gates.without_plugins && is_same_test;
            self.has_tried_without_plugins &= is_same_test;
            if gates != self.gates {
                (self.gates, self.latest, self.baseline) =
                    (gates, Baseline::default(), Baseline::default());
            }
            self.let_stop(now);
        } else if self.blocks > 0 {
            (self.unchanged, self.blocks) = (now, 0);
        }
        self.is_open = true;
    }

    pub fn is_unchanged(&self, now: &TreeId) -> bool {
        *now == self.unchanged || *now == self.baseline.tree
    }

    /// Ends the turn, so that the agent's next edits are judged against `now`.
    pub fn let_stop(&mut self, now: TreeId) {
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

    /// Returns what is known of `now` already, so that no gate runs twice on it.
    pub fn facts(&self, now: TreeId) -> Facts {
        let mut facts = Facts::new(now, self.latest.clone());
        facts.trust_baseline();
        facts
    }

    /// Rules on `facts.now`, or says which fact it lacks. Only a ruling changes the state.
    pub fn rule(&mut self, gates: &Gates, facts: &Facts, max_blocks: u32) -> Result<Ruling, Need> {
        let reports = gates.commands.keys().map(|kind| Ok((*kind, facts.gate(*kind)?.clone())));
        let latest = Baseline::new(facts.now.clone(), reports.collect::<Result<_, Need>>()?);
        let baseline = self.baseline_for(&latest, facts)?;
        let suspects =
            |it: &Baseline| it.reports().get(&GateKind::Test).is_some_and(|it| it.suspects_plugins);
        let is_in_doubt =
            !self.has_tried_without_plugins && suspects(&latest) && suspects(&baseline);
        if is_in_doubt && facts.fails_only_with_plugins(&baseline.tree)? {
            self.gates.without_plugins = true;
            self.baseline = Baseline::new(baseline.tree, BTreeMap::new());
            self.latest = Baseline::default();
            return Ok(Ruling { plugins_dropped: true, ..Ruling::default() });
        }
        let mut ruling = sort_failures(&baseline, &latest, gates, facts)?;
        (self.baseline, self.latest) = (baseline, latest);
        self.has_tried_without_plugins |= is_in_doubt;

        if !ruling.broken.is_empty() {
            if self.blocks < max_blocks {
                self.blocks += 1;
                let call = Call::SendBack { attempt: self.blocks, of: max_blocks };
                return Ok(Ruling { call, broken: ruling.broken, ..Ruling::default() });
            }
            ruling.call = Call::GiveUp { after: self.blocks };
        }
        ruling.old.retain(|id| self.told.insert(id.clone()));
        ruling.doubts.retain(|doubt| self.told.insert(doubt.clone()));
        self.told.extend(ruling.broken.iter().map(|finding| finding.id.clone()));
        self.let_stop(facts.now.clone());
        Ok(ruling)
    }

    /// Returns the baseline, plus the reports that are needed to tell old failures and lost tests from new ones.
    fn baseline_for(&self, latest: &Baseline, facts: &Facts) -> Result<Baseline, Need> {
        let (tree, mut reports) = (&self.baseline.tree, self.baseline.reports().clone());
        let has_changed_tests = !facts.changes_since(tree)?.test_side().is_empty();
        for (&kind, report) in latest.reports() {
            let is_in_doubt =
                report.failures().any(is_code) || (kind == GateKind::Test && has_changed_tests);
            let was_there = self.gates.command(kind).is_some();
            if is_in_doubt && was_there && self.baseline.known(tree, kind).is_none() {
                // A gate that cannot run on the earlier tree excuses nothing.
                let earlier = facts.gate_on(tree, kind)?.ok().filter(|report| has_run(report));
                reports.insert(kind, earlier.cloned().unwrap_or_default());
            }
        }
        Ok(Baseline::new(tree.clone(), reports))
    }
}

/// Returns a ruling that holds each failure of `latest` under its cause, and makes no call yet.
fn sort_failures(
    baseline: &Baseline,
    latest: &Baseline,
    gates: &Gates,
    facts: &Facts,
) -> Result<Ruling, Need> {
    let touched = facts.changes_since(&baseline.tree)?.of(FileRole::Tests);
    let mut ruling = Ruling::default();
    for (&kind, report) in latest.reports() {
        let failures = report.failures().filter(|entry| is_code(entry));
        if kind == GateKind::Test {
            let (old, new): (Vec<_>, Vec<_>) =
                failures.partition(|it| baseline.excuses(it, &touched));
            ruling.old.extend(ids(old));
            ruling.broken.extend(Finding::list(new));
            let hides_no_tests = report.failures().all(|entry| entry.unit == Unit::Test);
            ruling.lost =
                count::none_lost(baseline, report, 0, &[]).err().filter(|_| hides_no_tests);
        } else if report.class() == Class::Code {
            match worsening::of_gate(facts, baseline, gates, kind)? {
                Worsening::None => ruling.old.extend(ids(failures)),
                Worsening::Certain(findings) => ruling.broken.extend(findings),
                Worsening::Possible(reason) => ruling.doubts.push(reason),
            }
        }
    }
    let lacking: Vec<_> = latest.failures().filter_map(Entry::missing).collect();
    ruling.lacking = (!lacking.is_empty()).then(|| Missing::explain(lacking));
    Ok(ruling)
}

fn is_code(entry: &Entry) -> bool {
    entry.class() == Class::Code
}

fn has_run(report: &Report) -> bool {
    report.class() <= Class::Code || report.entries.iter().any(|entry| entry.unit == Unit::Test)
}
