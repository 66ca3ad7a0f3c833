//! Measures the baseline: what the gates show before the agent edits anything, and again whenever
//! the user has changed the project or its gates.

use std::collections::{BTreeMap, BTreeSet};

use super::{Judge, Judged, count};
use crate::cycle::{Need, Step};
use crate::model::{Baseline, Class, Diagnostics, Entry, EvidenceKind, GateKind, Report, Unit};

impl Judge<'_> {
    pub fn baseline(&self) -> Judged<Step> {
        let run = &self.run;
        let mut reports = BTreeMap::new();
        for &kind in run.fixed_gates().commands.keys() {
            reports.extend(self.on_base(kind)?.map(|report| (kind, report)));
        }
        let mut lacking = Vec::new();
        for (kind, report) in &reports {
            for entry in report.failures() {
                // With no test result at all nothing can be proved, however often it is resumed.
                let is_fatal = *kind == GateKind::Test && entry.unit == Unit::Command;
                let is_news = |name: &String| is_fatal || !run.trunk.known_missing.contains(name);
                lacking.extend(entry.missing().filter(|missing| is_news(&missing.name)).cloned());
            }
        }
        if !lacking.is_empty() {
            return Ok(Step::Unready(lacking));
        }
        if reports.contains_key(&GateKind::Test) && self.fails_only_with_plugins()? {
            return Ok(Step::DropPlugins);
        }
        let baseline = Baseline::new(run.lane.base.clone(), reports);
        let removed = self.evidence_removed_from(&baseline);
        Ok(Step::Baseline(baseline, removed))
    }

    /// Tells whether a test command that is run for the first time fails only with our plugins.
    fn fails_only_with_plugins(&self) -> Result<bool, Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        Ok(facts.now == *base
            && !facts.baseline.reports().contains_key(&GateKind::Test)
            && facts.fails_only_with_plugins(base)?)
    }

    pub(super) fn every_gate(&self) -> Result<BTreeMap<GateKind, Report>, Need> {
        let kinds = self.run.gates.commands.keys();
        kinds.map(|kind| Ok((*kind, self.facts.gate(*kind)?.clone()))).collect()
    }

    /// Returns what a gate shows on the cycle's base, if that can be found out.
    fn on_base(&self, kind: GateKind) -> Result<Option<Report>, Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        let earlier = facts.baseline.reports().get(&kind);
        let report = match facts.baseline.known(base, kind) {
            Some(known) => Some(known),
            None if facts.now == *base => Some(facts.gate(kind)?),
            // The work tree holds unfinished edits. Where the scratch checkout does not work, the
            // earlier report is the best that there is.
            None => {
                let in_scratch = facts.gate_on(base, kind)?.ok();
                in_scratch.filter(|it| is_credible(kind, it, earlier)).or(earlier)
            }
        };
        let mut report = report.cloned();
        if let Some(report) = report.as_mut().filter(|report| report.lacks_diagnostics(kind)) {
            // The diagnostics cannot be had, so they are marked as incomplete.
            report.diagnostics = Some(Diagnostics::default());
        }
        Ok(report)
    }

    /// Returns the proved criteria whose tests the user has deleted since the last baseline.
    fn evidence_removed_from(&self, baseline: &Baseline) -> BTreeSet<u32> {
        let earlier = &self.facts.baseline;
        let hides_tests = baseline.tests().iter().any(|entry| entry.unit == Unit::Load);
        let only_renamed = count::ran(baseline.tests()) >= count::ran(earlier.tests());
        if hides_tests || only_renamed {
            return BTreeSet::new();
        }
        let is_gone = |id: &String| earlier.passed(id) && baseline.test(id).is_none();
        let criteria = self.run.acceptance_criteria.iter();
        criteria
            .filter(|c| {
                c.evidence_of(EvidenceKind::Proved).is_some_and(|e| e.tests.iter().any(is_gone))
            })
            .map(|criterion| criterion.id)
            .collect()
    }
}

/// Tells whether a report from the scratch checkout is about the tree, and not about that checkout.
fn is_credible(kind: GateKind, report: &Report, earlier: Option<&Report>) -> bool {
    let works = |report: &Report| match kind {
        GateKind::Test => report.entries.iter().any(Entry::passed) || report.class() <= Class::Pass,
        _ => report.class() <= Class::Code,
    };
    works(report) || !earlier.is_some_and(|it| works(it) && !it.entries.is_empty())
}
