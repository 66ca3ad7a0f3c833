//! `verify` asks the same proof of any branch, with no run. Its whole change is judged as one turn.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::probe::{self, Witnesses};
use super::replay::{self, Replayed};
use super::strength::Findings;
use super::worsening::{self, Worsening};
use super::{
    concerns, count, footprint, hides_tests, ids, lacks_code, old_tests, shifted, strength,
};
use crate::cycle::{Facts, Need, Question};
use crate::model::{
    Baseline, Concern, ConcernKind, Entry, FileRole, Finding, GateKind, Gates, Missing,
    ProbeRecord, Report, Scope, Tally, TreeId, Unit,
};
use crate::refusal::Refusal;
use crate::text::some_of;

#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    pub gates: BTreeMap<GateKind, Tally>,
    /// The tests fail only with our plugins, so they are judged by their exit code.
    pub without_plugins: bool,
    /// This says what the machine lacks. If it is set, nothing else was judged.
    pub blocked: Option<Refusal>,
    /// These are the gates that the change made worse, and the tests that it broke. A broken test leaves the rest unjudged.
    pub failing: Vec<Finding>,
    /// These tests fail without the change and pass with it.
    pub proved: Vec<Finding>,
    /// These new tests pass without the change too.
    pub passing_anyway: Vec<String>,
    /// These new tests did not run.
    pub skipped: Vec<String>,
    pub review: Vec<Concern>,
    pub notes: Vec<Concern>,
    #[serde(flatten)]
    pub probes: ProbeRecord,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Proved,
    Unproved,
    NeedsReview,
    Failing,
    Blocked,
}

/// Judges `facts.now` against `base`.
pub fn verify(gates: &Gates, base: &TreeId, facts: &Facts) -> Result<Verdict, Need> {
    let mut verdict = Verdict { without_plugins: gates.without_plugins, ..Verdict::default() };
    let (mut failures, mut others) = (Vec::new(), Vec::new());
    for kind in gates.commands.keys() {
        let report = facts.gate(*kind)?;
        verdict.gates.insert(*kind, report.tally());
        if *kind == GateKind::Test { &mut failures } else { &mut others }.extend(report.failures());
    }
    let missing: Vec<_> = failures.iter().chain(&others).filter_map(|e| e.missing()).collect();
    if !missing.is_empty() {
        return Ok(Verdict { blocked: Some(Missing::explain(missing)), ..verdict });
    }
    let suite = facts.gate(GateKind::Test)?;
    let before = facts.replay(Question::Baseline, base, base, &Scope::Suite)?.ok().cloned();
    let was_suspect = before.as_ref().is_some_and(|it| it.suspects_plugins);
    if was_suspect && facts.fails_only_with_plugins(base)? {
        return Ok(Verdict { without_plugins: true, ..Verdict::default() });
    }
    let baseline =
        Baseline::new(base.clone(), before.map(|r| (GateKind::Test, r)).into_iter().collect());
    let (old, new): (Vec<&Entry>, Vec<_>) = failures
        .iter()
        .partition(|entry| entry.unit != Unit::Command && baseline.failed(&entry.id));
    verdict.failing = Finding::list(new.iter().copied());
    verdict.compare_other_gates(gates, base, facts)?;
    if !new.is_empty() {
        return Ok(verdict);
    }
    verdict.skipped =
        ids(shifted::new_tests(&baseline, suite, &[]).into_iter().filter(|it| it.skipped()));
    if !old.is_empty() {
        let reason =
            format!("failing with and without the change: {}", some_of(ids(old.clone()), 5));
        verdict.review.push(Concern::new(ConcernKind::StillFailing, reason).about(ids(old)));
    }
    verdict.try_new_tests(facts, &baseline, suite)?;
    verdict.try_old_tests(facts, &baseline, suite)?;
    verdict.look_for_weaknesses(facts, &baseline, suite)?;
    let raised = Vec::from_iter(&verdict.review);
    verdict.notes.extend(footprint::notes(facts, base, facts.summary_since(base)?, &raised)?);
    Ok(verdict)
}

impl Verdict {
    pub fn standing(&self) -> Standing {
        match self {
            Self { blocked: Some(_), .. } => Standing::Blocked,
            _ if !self.failing.is_empty() => Standing::Failing,
            _ if !self.review.is_empty() => Standing::NeedsReview,
            _ if self.proved.is_empty() => Standing::Unproved,
            _ => Standing::Proved,
        }
    }

    /// Holds the change to what it adds to a lint, typecheck or build gate's findings.
    fn compare_other_gates(
        &mut self,
        gates: &Gates,
        base: &TreeId,
        facts: &Facts,
    ) -> Result<(), Need> {
        for &kind in gates.commands.keys().filter(|kind| **kind != GateKind::Test) {
            if !facts.gate(kind)?.has_failure() {
                continue;
            }
            let before = facts.gate_on(base, kind)?.ok().map(|report| (kind, report.clone()));
            let baseline = Baseline::new(base.clone(), before.into_iter().collect());
            let is_old = format!("{kind} fails with and without the change, with nothing new");
            match worsening::of_gate(facts, &baseline, gates, kind)? {
                Worsening::Certain(findings) => self.failing.extend(findings),
                Worsening::Possible(why) => {
                    self.review.push(Concern::new(ConcernKind::Uncompared, why))
                }
                Worsening::None if kind == GateKind::Build => {
                    self.review.push(Concern::new(ConcernKind::StillFailing, is_old));
                }
                Worsening::None => self.notes.push(Concern::new(ConcernKind::OldFindings, is_old)),
            }
        }
        Ok(())
    }

    /// Finds the tests that fail without the change.
    fn try_new_tests(
        &mut self,
        facts: &Facts,
        baseline: &Baseline,
        suite: &Report,
    ) -> Result<(), Need> {
        let changes = facts.changes_since(&baseline.tree)?;
        let passing = suite.passing();
        let is_proof = |entry: &Entry| {
            lacks_code(entry)
                && (hides_tests(entry, baseline, suite) || passing.contains(entry.id.as_str()))
        };
        // Old tests that the change mends are proof too.
        let mended = baseline.tests().iter().filter(|entry| is_proof(entry));
        let scope = match (changes.new_tests(), Scope::of(mended)) {
            (Some(Scope::Files(files)), mended) => mended.with(files),
            (Some(Scope::Suite), _) => Scope::Suite,
            (None, mended) => mended,
        };
        if scope.is_empty() {
            return Ok(());
        }
        let (report, failures) =
            match replay::on_old_code(facts, &baseline.tree, &scope, &is_proof)? {
                Replayed::Ran { report, failures } => (report, failures),
                Replayed::Unavailable(why) => {
                    self.review.push(concerns::unavailable(facts, &baseline.tree, &why)?);
                    return Ok(());
                }
            };
        let mut new = shifted::new_tests(baseline, suite, &failures);
        new.retain(|entry| entry.passed());
        let passed_anyway = report.passing();
        let (anyway, unseen): (Vec<&Entry>, Vec<_>) =
            new.iter().partition(|entry| passed_anyway.contains(entry.id.as_str()));
        self.passing_anyway = ids(anyway);

        let (unloaded, failed): (Vec<&Entry>, Vec<_>) =
            failures.iter().partition(|entry| hides_tests(entry, baseline, suite));
        self.proved = Finding::list(failed);
        // A file that did not load gave no ids, so its new tests stand for it.
        if let Some(load) = Finding::list(unloaded).into_iter().next() {
            let named: BTreeSet<_> = report.entries.iter().map(|entry| &entry.id).collect();
            let hidden = unseen.into_iter().filter(|e| scope.covers(e) && !named.contains(&e.id));
            let with_cause = |finding| Finding { message: load.message.clone(), ..finding };
            self.proved.extend(Finding::list(hidden).into_iter().map(with_cause));
        }
        Ok(())
    }

    /// Finds the old tests that were changed to fit the code, or are gone.
    fn try_old_tests(
        &mut self,
        facts: &Facts,
        baseline: &Baseline,
        suite: &Report,
    ) -> Result<(), Need> {
        let base = &baseline.tree;
        let changes = facts.changes_since(base)?;
        let is_reported = self.review.iter().any(|c| c.kind == ConcernKind::ReplayUnavailable);
        let replayed = changes
            .edited_tests()
            .map(|scope| replay::of_old_tests(facts, base, &scope, &|_| true));
        match replayed.transpose()? {
            Some(Replayed::Ran { failures, .. }) if !failures.is_empty() => {
                self.review.push(concerns::test_changed(facts, base, &failures)?);
            }
            Some(Replayed::Unavailable(why)) if !is_reported => {
                self.review.push(concerns::unavailable(facts, base, &why)?);
            }
            Some(_) | None => {}
        }
        let proved: BTreeSet<_> = self.proved.iter().map(|finding| &finding.id).collect();
        let evidence: Vec<_> = suite.entries.iter().filter(|e| proved.contains(&e.id)).collect();
        let is_told =
            |edit: &_| old_tests::is_among(edit, self.review.iter().flat_map(|it| &it.tests));
        let renamed = old_tests::renamed_among(&evidence, facts.reading_since(base)?, is_told);
        let added = count::added(baseline, suite, &evidence, &[]).saturating_sub(renamed);
        if let Err(lost) = count::none_lost(baseline, suite, added, &[]) {
            let concern = Concern::new(ConcernKind::TestsLost, lost.to_string()).about(lost.ids());
            let shown = changes.paths(|change| change.role != FileRole::Code);
            self.review.push(concern.showing(facts, base, shown)?);
        }
        let weakened =
            old_tests::weakened(facts, base, self.review.iter().flat_map(|it| &it.tests))?;
        self.review.extend(weakened);
        // A branch that sets a runner up has nothing to hide from it. A bare exit code could be anything.
        if baseline.tests().iter().any(Entry::passed) || suite.is_one_test() {
            self.review.extend(concerns::runner_settings(facts, base)?);
        }
        Ok(())
    }

    /// Reads the change for shortcuts, and probes its new functions.
    fn look_for_weaknesses(
        &mut self,
        facts: &Facts,
        baseline: &Baseline,
        suite: &Report,
    ) -> Result<(), Need> {
        let base = &baseline.tree;
        let weaknesses = strength::since(facts, base, baseline, "")?;
        let is_proof = |entry: &&Entry| self.proved.iter().any(|proof| proof.id == entry.id);
        let proofs = Scope::of(suite.entries.iter().filter(is_proof));
        let scope = match facts.changes_since(base)?.new_tests() {
            Some(Scope::Files(written)) => proofs.with(written),
            Some(Scope::Suite) | None => proofs,
        };
        self.probes =
            probe::since(facts, base, &Witnesses { scope: Some(scope), only: None, baseline }, "")?;
        let findings = Findings { weaknesses, probes: &self.probes, said: "" };
        if let Some(found) = strength::concern(facts, base, findings, self.review.iter())? {
            if found.kind.is_note() { &mut self.notes } else { &mut self.review }.push(found);
        }
        Ok(())
    }
}
