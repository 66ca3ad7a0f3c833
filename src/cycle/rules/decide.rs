//! DECIDE picks the next criterion, or audits the whole run once none is left.

use std::collections::BTreeSet;

use super::replay::{self, Replayed};
use super::{Judge, Judged, concerns, footprint, ids, old_tests};
use crate::cycle::{Mode, Need, Route, Step};
use crate::model::{
    Concern, ConcernKind, CriterionState, Edit, Entry, EvidenceKind, FileRole, GateKind, Scope,
};
use crate::shell;
use crate::text::some_of;

impl Judge<'_> {
    pub fn decide(&self) -> Judged<Step> {
        // An import takes no turn, and the budgets are otherwise looked at only before one.
        if let Some(ending) = self.run.lane.untouched_import().and(self.run.budget_reached()) {
            return Ok(Step::End(ending));
        }
        if let Some(step) = self.next_cycle()? {
            return Ok(step);
        }
        if let Some(ending) = self.run.parked_ending() {
            return Ok(Step::End(ending));
        }
        let broken = self.broken_checks()?;
        if !broken.is_empty() {
            return Ok(Step::Reopen(broken));
        }
        if self.run.is_challenge_due() {
            return Ok(Step::Challenge);
        }
        let mut found = self.older_tests_that_fail()?;
        found.extend(self.still_weakened(&found)?);
        found.extend(self.still_weak(&found)?);
        found.extend(self.hidden_edits()?);
        found.extend(self.files_the_commits_need()?);
        found.extend(self.still_failing());
        found.extend(self.nothing_changed());
        found.extend(self.sent_back_in_vain()?);
        let (run, raised) = (self.run, Vec::from_iter(self.run.raised().chain(&found)));
        found.extend(footprint::notes(self.facts, &run.trunk.start, &run.change, &raised)?);
        Ok(Step::Finish(found))
    }

    fn next_cycle(&self) -> Result<Option<Step>, Need> {
        let run = self.run;
        // A private lane has been handed its criterion.
        let Some(next) = run.in_hand().next().or_else(|| run.next_ready()) else { return Ok(None) };
        let route = match run.mode {
            Mode::Iterate if self.is_fresh_refactor(next)? => Route::Preserved,
            Mode::Iterate => {
                let all = run.open_criteria().map(|criterion| criterion.id).collect();
                return Ok(Some(Step::Begin(all, Route::Commands)));
            }
            Mode::Tdd if next.evidence.is_some() => Route::Repair,
            Mode::Tdd if next.has_command(&run.gates) => Route::Commands,
            Mode::Tdd => match self.route_by_words(next)? {
                Some(route) => route,
                None if run.gates.dropped.contains(&GateKind::Test) => Route::Unproved(
                    "the test gate is turned off, so nothing can prove it".to_owned(),
                ),
                None => Route::Undecided,
            },
        };
        Ok(Some(Step::Begin([next.id].into(), route)))
    }

    fn broken_checks(&self) -> Result<BTreeSet<u32>, Need> {
        let mut broken = BTreeSet::new();
        for criterion in &self.run.acceptance_criteria {
            let Some(evidence) = criterion.evidence_of(EvidenceKind::Checked) else { continue };
            let is_stale = evidence.tree.as_ref() != Some(&self.facts.now);
            if is_stale && !self.failing_commands(criterion)?.is_empty() {
                broken.insert(criterion.id);
            }
        }
        Ok(broken)
    }

    /// Returns an item for each older version of the tests, from the run's start or from evidence, that fails now. A
    /// test that was gutted while it passed shows only here, if later work broke what it used to check.
    fn older_tests_that_fail(&self) -> Result<Vec<Concern>, Need> {
        let run = self.run;
        let mut found: Vec<Concern> = Vec::new();
        if run.gates.command(GateKind::Test).is_none() {
            return Ok(found);
        }
        let proofs = run.acceptance_criteria.iter().filter_map(|criterion| {
            let evidence = criterion.evidence_of(EvidenceKind::Proved)?;
            Some((evidence.tree.as_ref()?, Some((criterion.id, &evidence.files))))
        });
        let start = self.had_tests()?.then_some((&run.trunk.start, None));
        for (version, proof) in start.into_iter().chain(proofs) {
            let Some(edited) = self.facts.changes_since(version)?.edited_tests() else { continue };
            let scope = match (edited, proof) {
                (Scope::Files(edited), Some((_, files))) => Scope::Files(&edited & files),
                (Scope::Suite, Some((_, files))) if !files.is_empty() => {
                    Scope::Files(files.clone())
                }
                (edited, _) => edited,
            };
            if scope.is_empty() {
                continue;
            }
            // One of these comes back by itself, if it still holds.
            let sent_back = run.reopened.iter().map(|item| &item.concern);
            let sent_back = sent_back.filter(|it| it.kind == ConcernKind::SnapshotChanged);
            let raised: Vec<_> = run.raised().chain(&found).chain(sent_back).collect();
            let named: BTreeSet<_> = raised.iter().flat_map(|concern| &concern.tests).collect();
            let is_news = |entry: &Entry| !named.contains(&entry.id);
            let concern = match replay::of_old_tests(self.facts, version, &scope, &is_news)? {
                Replayed::Ran { failures, .. } if failures.is_empty() => continue,
                Replayed::Ran { failures, .. } => {
                    concerns::test_changed(self.facts, version, &failures)?
                }
                Replayed::Unavailable(_)
                    if raised.iter().any(|c| c.kind == ConcernKind::ReplayUnavailable) =>
                {
                    continue;
                }
                Replayed::Unavailable(why) => concerns::unavailable(self.facts, version, &why)?,
            };
            found.push(Concern { criterion: proof.map(|(id, _)| id), ..concern });
        }
        Ok(found)
    }

    /// Tells whether the run's start had tests that are worth replaying. If the run itself brought the test command's
    /// script, that command could only fail there.
    fn had_tests(&self) -> Result<bool, Need> {
        let (run, gates) = (self.run, &self.run.gates);
        let changes = self.facts.changes_since(&run.trunk.start)?;
        let edited = changes.paths(|it| it.role.is_test_side() && it.edit != Edit::Added);
        let added = changes.paths(|it| it.role == FileRole::RunnerConfig && it.edit == Edit::Added);
        let first_words = shell::first_command(gates.command(GateKind::Test).unwrap_or_default());
        let lacked_script = first_words
            .iter()
            .take(2)
            .filter(|word| word.contains(['.', '/']))
            .map(|script| gates.folder.to_path().join(script.trim_start_matches("./")))
            .any(|script| added.iter().any(|file| file.to_path() == script));
        Ok(!edited.is_empty() || !(run.trunk.began_untested || lacked_script))
    }

    /// Returns an item for the tests and the build that still fail, and a note for the other gates.
    fn still_failing(&self) -> Vec<Concern> {
        let (mut findings, mut failures) = (Vec::new(), Vec::new());
        for (kind, report) in self.facts.baseline.reports() {
            let is_linter = matches!(kind, GateKind::Lint | GateKind::Typecheck);
            if is_linter { &mut findings } else { &mut failures }.extend(ids(report.failures()));
        }
        let item = format!("failing at the baseline and still failing: {}", some_of(&failures, 5));
        let (gates, does) =
            (findings.join(" and "), if findings.len() > 1 { "do" } else { "does" });
        let note = format!("{gates} failed at the start and still {does}, with nothing new");
        [(ConcernKind::StillFailing, item, failures), (ConcernKind::OldFindings, note, findings)]
            .into_iter()
            .filter(|(.., failing)| !failing.is_empty())
            .map(|(kind, reason, failing)| Concern::new(kind, reason).about(failing))
            .collect()
    }

    /// Raises again a weakened test that the user sent back, if it has not been put right.
    fn still_weakened(&self, found: &[Concern]) -> Result<Option<Concern>, Need> {
        if self.run.reopened.iter().all(|item| item.concern.kind != ConcernKind::TestChanged) {
            return Ok(None);
        }
        let told = self.run.raised().chain(found).flat_map(|concern| &concern.tests);
        old_tests::weakened(self.facts, &self.run.trunk.start, told)
    }

    fn nothing_changed(&self) -> Option<Concern> {
        let run = self.run;
        let was_idle = run.reopened.iter().any(|i| i.concern.kind == ConcernKind::NothingChanged);
        let is_idle = run.files_changed.is_empty() && (run.current_iteration == 0 || was_idle);
        let reason = "the run changed nothing: every criterion was ticked or held already";
        let is_all_skipped =
            run.acceptance_criteria.iter().all(|it| it.state() == CriterionState::Skipped);
        (is_idle && run.review.is_empty() && !is_all_skipped)
            .then(|| Concern::new(ConcernKind::NothingChanged, reason))
    }

    /// Tells whether the tests that `concern` is about pass, and are as they were before it.
    fn are_all_back(&self, concern: &Concern) -> Result<bool, Need> {
        let Some(before) = concern.before.as_ref().filter(|_| !concern.tests.is_empty()) else {
            return Ok(false);
        };
        Ok(concern.tests.iter().all(|id| self.facts.baseline.passed(id))
            && self.facts.reading_since(before)?.test_edits().is_empty())
    }

    /// Returns the items that the user sent back and that still stand. An item is settled once the files that it was
    /// about are as they were.
    fn sent_back_in_vain(&self) -> Result<Vec<Concern>, Need> {
        let mut returning = Vec::new();
        let sent_back = self.run.reopened.iter().map(|item| &item.concern);
        for concern in sent_back.filter(|concern| !concern.kind.is_judged_again()) {
            let is_undone = match &concern.before {
                Some(_) if concern.kind == ConcernKind::Waived && self.are_all_back(concern)? => {
                    true
                }
                Some(before) if concern.kind == ConcernKind::SnapshotChanged => {
                    self.facts.snapshots_since(before)?.replaced().is_disjoint(&concern.files)
                }
                Some(before) => self.facts.diff_since(before, &concern.files)?.is_empty(),
                None => false,
            };
            returning.extend((!is_undone).then(|| concern.clone()));
        }
        Ok(returning)
    }
}
