//! Lazy work is shown to the agent once. What still stands when the run ends goes to review.

use std::collections::BTreeSet;

use super::probe::{self, Witnesses};
use super::{Judge, files};
use crate::cycle::{Facts, Need, Route, Span};
use crate::ecosystems::Language;
use crate::model::{
    Baseline, Concern, ConcernKind, Criterion, FileRole, FlaggedChange, GateKind, ProbeOutcome,
    ProbeRecord, RepoPath, Scope, Strength, TreeId, Weakness, WeaknessRule,
};
use crate::strength::{self, Subject};
use crate::text::count;

/// At most this many files of failing tests are searched for values that the code hard-codes.
const MOST_TARGET_FILES: usize = 20;
const WEAKNESSES_NAMED: usize = 4;

impl Judge<'_> {
    /// Returns the weaknesses that the agent has yet to be shown in this cycle.
    pub(super) fn weaknesses_to_mend(&self) -> Result<Vec<Weakness>, Need> {
        let lane = &self.run.lane;
        let were_shown = !lane.cycle.weaknesses.is_empty()
            || lane.untouched_import().is_some_and(|it| it.is_doubted);
        if !self.can_complete() || were_shown {
            return Ok(Vec::new());
        }
        let mut probes = self.probes()?;
        probes.probed.retain(|function| !self.is_for_later(&function.name));
        Ok([self.weaknesses()?, probe::survivors(&probes)].concat())
    }

    /// Tells whether a function was written ahead for another criterion, whose RED will test it.
    fn is_for_later(&self, function: &str) -> bool {
        let is_about = |it: &Criterion| probe::is_hinted_at(function, &it.description);
        !self.run.in_hand().any(is_about) && self.run.open_criteria().any(is_about)
    }

    /// Tells whether the cycle can end without review. Work that rests on the agent's word gets no
    /// probe and no turn to mend it, since the user reads all of it.
    fn can_complete(&self) -> bool {
        match self.run.lane.cycle.route {
            Route::Tests(_) | Route::Preserved | Route::Covered | Route::Repair => true,
            Route::Commands => self.run.in_hand().all(|it| it.has_command(&self.run.gates)),
            Route::Undecided | Route::Unproved(_) | Route::Written => false,
        }
    }

    /// Returns what the cycle's change has withstood, after `earlier` changes for the same criterion.
    pub(super) fn strength(&self, earlier: Option<Strength>) -> Result<Option<Strength>, Need> {
        let base = &self.run.lane.base;
        let diff = &self.facts.reading_since(base)?.diff;
        let is_source = |path: &&RepoPath| Language::of(path.extension()).is_some();
        let unparsed = diff.unparsed().filter(|it| it.role == FileRole::Code && it.new.is_some());
        let unread: BTreeSet<_> = unparsed.map(|it| &it.path).filter(is_source).cloned().collect();
        if unread.is_empty() && diff.new_sources().next().is_none() {
            return Ok(earlier);
        }
        let mut strength = earlier.unwrap_or_default();
        strength.unread.extend(unread);
        if self.can_complete() {
            strength.probes.extend(self.probes()?);
        }
        if !self.weaknesses()?.is_empty() {
            let (from, to) = (base.clone(), self.facts.now.clone());
            strength.flagged.push(FlaggedChange {
                from,
                to,
                targets: targets(&self.facts.baseline),
            });
        }
        Ok(Some(strength))
    }

    /// Returns an item or a note for each criterion whose weaknesses the rest of the run has not mended.
    pub(super) fn still_weak(&self, found: &[Concern]) -> Result<Vec<Concern>, Need> {
        let (run, facts) = (self.run, self.facts);
        let (mut items, mut told, mut told_of) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for criterion in &run.acceptance_criteria {
            let strength = criterion.evidence.as_ref().and_then(|it| it.strength.as_ref());
            let mut standing = Vec::new();
            for FlaggedChange { from, to, targets } in strength.iter().flat_map(|it| &it.flagged) {
                standing.extend(strength::weaknesses(&Subject {
                    change: &facts.reading(Span { from: from.clone(), to: to.clone() })?.diff,
                    run: &facts.reading_since(&run.trunk.start)?.diff,
                    targets: &facts.test_sources(targets)?.diff,
                    words: &run.users_words(criterion),
                }));
            }
            standing.retain(|weakness| told.insert(weakness.clone()));
            let mut probes = self.probes_again(strength.map(|it| &it.probes))?;
            probes.probed.retain(|it| {
                it.outcome != ProbeOutcome::Survived || told_of.insert((it.path.clone(), it.line))
            });
            let findings =
                Findings { weaknesses: standing, probes: &probes, said: &self.said(criterion) };
            let item = concern(facts, &run.trunk.start, findings, run.raised().chain(found))?;
            items.extend(item.map(|item| Concern { criterion: Some(criterion.id), ..item }));
        }
        Ok(items)
    }

    /// Probes the cycle's new functions with its own tests.
    fn probes(&self) -> Result<ProbeRecord, Need> {
        let (lane, facts) = (&self.run.lane, self.facts);
        if let Some(carried) = &lane.cycle.probes {
            return Ok(carried.clone());
        }
        if lane.cycle.route == Route::Covered {
            return Ok(self.coverage()?.map(|it| it.probes).unwrap_or_default());
        }
        let scope = match (lane.cycle.route.red(), facts.changes_since(&lane.base)?.new_tests()) {
            _ if self.run.gates.command(GateKind::Test).is_none() => None,
            (Some(red), Some(Scope::Files(written))) => Some(red.scope.with(written)),
            (Some(red), _) => Some(red.scope.clone()),
            (None, written) => written,
        };
        // A failure outside any test catches no wrong answer, so a second runner's tests would all look weak.
        if lane.cycle.route.red().is_some_and(|red| red.is_outside_runner) {
            let why = "its tests give no results of their own".to_owned();
            return Ok(ProbeRecord { probed: Vec::new(), not_probed: Some(why) });
        }
        let said: Vec<_> = self.run.in_hand().map(|criterion| self.said(criterion)).collect();
        let witnesses = Witnesses { scope, only: None, baseline: &facts.baseline };
        probe::since(facts, &lane.base, &witnesses, &said.join("\n"))
    }

    /// Returns a criterion's probes, with the survivors judged by all of the run's tests.
    fn probes_again(&self, record: Option<&ProbeRecord>) -> Result<ProbeRecord, Need> {
        let has_survivor = |it: &&ProbeRecord| it.with(ProbeOutcome::Survived).next().is_some();
        let Some(record) = record.filter(has_survivor) else { return Ok(ProbeRecord::default()) };
        let (start, facts) = (&self.run.trunk.start, self.facts);
        let evidence = self.run.acceptance_criteria.iter().flat_map(|it| &it.evidence);
        let proofs: BTreeSet<_> = evidence.flat_map(|it| it.files.clone()).collect();
        let written = facts.changes_since(start)?.new_tests();
        let scope = match written {
            Some(written) => written.with(proofs),
            None if proofs.is_empty() => Scope::Suite,
            None => Scope::Files(proofs),
        };
        let witnesses = Witnesses { scope: Some(scope), only: None, baseline: &facts.baseline };
        probe::again(facts, start, &witnesses, record)
    }

    /// Returns the words in which a criterion may name a function.
    fn said(&self, criterion: &Criterion) -> String {
        format!("{}\n{}", criterion.description, self.run.users_words(criterion))
    }

    fn weaknesses(&self) -> Result<Vec<Weakness>, Need> {
        let words: Vec<_> = self.run.in_hand().map(|it| self.run.users_words(it)).collect();
        since(self.facts, &self.run.lane.base, &self.facts.baseline, &words.join("\n"))
    }
}

/// Returns the weaknesses of the change since `base`, which was made for the user's `words`.
pub fn since(
    facts: &Facts,
    base: &TreeId,
    baseline: &Baseline,
    words: &str,
) -> Result<Vec<Weakness>, Need> {
    let (change, files) = (facts.reading_since(base)?, targets(baseline));
    Ok(change.weaknesses(&facts.test_sources(&files)?.diff, words))
}

/// Findings are all that speaks against one piece of work.
pub struct Findings<'a> {
    pub weaknesses: Vec<Weakness>,
    pub probes: &'a ProbeRecord,
    /// These words asked for the work.
    pub said: &'a str,
}

/// Returns the one item or note for the findings, bar those whose cause is among the `raised` already.
pub fn concern<'c>(
    facts: &Facts,
    before: &TreeId,
    Findings { mut weaknesses, probes, said }: Findings,
    raised: impl Iterator<Item = &'c Concern>,
) -> Result<Option<Concern>, Need> {
    let about_tests = raised.filter(|it| it.kind != ConcernKind::Weak && !it.tests.is_empty());
    let shown: BTreeSet<_> = about_tests.flat_map(|concern| &concern.files).collect();
    weaknesses.retain(|it| it.rule != WeaknessRule::TestGutted || !shown.contains(&it.path));
    let is_item = !weaknesses.is_empty() || probe::is_grave(probes, said);
    weaknesses.extend(probe::survivors(probes));
    if weaknesses.is_empty() {
        return Ok(None);
    }
    let mut lines: Vec<_> = weaknesses.iter().take(WEAKNESSES_NAMED).map(Weakness::what).collect();
    let more = weaknesses.len().saturating_sub(WEAKNESSES_NAMED);
    lines.extend((more > 0).then(|| format!("and {}", count(more, "other"))));
    if !is_item {
        return Ok(Some(Concern::new(ConcernKind::Unchecked, lines.join("; "))));
    }
    let reason = format!("the tests may pass without the work being done: {}", lines.join("; "));
    let paths = weaknesses.into_iter().map(|weakness| weakness.path).collect();
    Concern::new(ConcernKind::Weak, reason).showing(facts, before, paths).map(Some)
}

/// Returns the files whose tests failed before the change, which lazy code may be aimed at.
fn targets(baseline: &Baseline) -> BTreeSet<RepoPath> {
    let failing = baseline.tests().iter().filter(|entry| entry.failure().is_some());
    files(failing).into_iter().take(MOST_TARGET_FILES).collect()
}
