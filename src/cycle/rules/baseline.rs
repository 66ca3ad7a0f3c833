//! The baseline: what the gates show before the agent edits anything, and again whenever the user
//! has changed the project under a stopped run.

use std::collections::{BTreeMap, BTreeSet};

use super::{Judge, Judged, count};
use crate::cycle::{Need, Step};
use crate::model::{Baseline, Class, Entry, EvidenceKind, GateKind, Report, Scope, Unit};

impl Judge<'_> {
    pub fn baseline(&self) -> Judged<Step> {
        let run = &self.run;
        let reports =
            if self.facts.now == run.lane.base { self.every_gate()? } else { self.in_mid_cycle()? };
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
        let baseline = Baseline::new(run.lane.base.clone(), reports);
        let removed = self.evidence_removed_from(&baseline);
        Ok(Step::Baseline(baseline, removed))
    }

    pub(super) fn every_gate(&self) -> Result<BTreeMap<GateKind, Report>, Need> {
        let kinds = self.run.gates.commands.keys();
        kinds.map(|kind| Ok((*kind, self.facts.gate(*kind)?.clone()))).collect()
    }

    /// The work tree holds the agent's unfinished edits, so the starting tree is tested in a replay.
    fn in_mid_cycle(&self) -> Result<BTreeMap<GateKind, Report>, Need> {
        let mut reports = self.facts.baseline.reports().clone();
        if self.run.fixed_gates().command(GateKind::Test).is_none() {
            return Ok(reports);
        }
        let base = &self.run.lane.base;
        let any_passed = |entries: &[Entry]| entries.iter().any(Entry::passed);
        let works = |report: &Report| any_passed(&report.entries) || report.class() <= Class::Pass;
        match self.facts.replay(base, base, &Scope::Suite)? {
            Ok(report) if works(report) || !any_passed(self.facts.baseline.tests()) => {
                reports.insert(GateKind::Test, report.clone());
            }
            // The scratch checkout does not work here; the earlier results are the best there is.
            Ok(_) | Err(_) => {}
        }
        Ok(reports)
    }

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
