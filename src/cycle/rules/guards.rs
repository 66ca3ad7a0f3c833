//! The guards make sure that no test is lost, and that none is changed to fit the code.

use std::collections::BTreeSet;

use super::replay::{self, Replayed};
use super::{Halt, Judge, Judged, concerns, count, files, ids, lacks_code, old_tests};
use crate::cycle::{Need, Red, Route};
use crate::ecosystems::reports_syntax_error_in;
use crate::model::{
    Cause, Concern, ConcernKind, Entry, Evidence, EvidenceKind, Fault, FileRole, Finding,
    Rejection, RepoPath, Report, Scope, TreeId, Unit,
};
use crate::syntax::TestEdit;
use crate::text::clip_middle;

/// An audit holds what the guards found, short of a rejection.
#[derive(Default)]
pub struct Audit {
    pub concerns: Vec<Concern>,
    /// The agent's waiver turns these rejections into a review item.
    pub waived: Vec<Rejection>,
}

impl Judge<'_> {
    /// Checks the suite against what the cycle began with and what RED showed, and returns the proof, if any.
    pub(super) fn guard_tests(
        &self,
        suite: &Report,
        audit: &mut Audit,
    ) -> Judged<Option<Evidence>> {
        let (base, red) = (&self.run.lane.base, self.run.lane.cycle.route.red());
        let passing = red.map(|red| self.now_passing(red, suite)?.map_err(Halt::from));
        let passing = passing.map_or(Ok(None), |passing| self.unless_waived(passing, audit))?;
        if let Some((red, passing)) = red.zip(passing.as_deref()) {
            self.mends_users_tests(red, passing)?;
        }
        let mut proof =
            red.zip(passing.as_deref()).map(|(red, passing)| proved(red, passing, base));

        // Whether a renamed test may serve as the evidence is known only once the old ones are replayed.
        let evidence = passing.unwrap_or_default();
        let merged = self.none_lost_in_merge(suite, &evidence);
        let counted = merged.and_then(|()| self.none_lost(suite, &evidence, |_| true));
        let is_counted = self.unless_waived(counted, audit)?.is_some();

        let frozen = self.frozen_tests();
        if let Some(frozen) = frozen {
            proof = self.proof_after_edits(proof, frozen, suite, audit)?;
        }
        self.report_snapshots(audit)?;
        if frozen != Some(base) {
            let kept = self.old_tests_hold(suite, audit);
            self.unless_waived(kept, audit)?;
        }
        if is_counted {
            let told = audit.concerns.iter().flat_map(|concern| &concern.tests);
            let counted =
                self.none_lost(suite, &evidence, |edit| old_tests::is_among(edit, told.clone()));
            self.unless_waived(counted, audit)?;
        }
        // A test that the agent was told to replace is no loss. The new one is searched in its turn.
        let is_replaced =
            self.run.lane.cycle.weaknesses.iter().any(|it| it.rule.asks_for_another_test());
        for version in [base].into_iter().chain(frozen.filter(|it| *it != base && !is_replaced)) {
            let waived: Vec<_> = audit.waived.iter().flat_map(Rejection::ids).collect();
            let told = audit.concerns.iter().flat_map(|concern| &concern.tests).chain(&waived);
            let weakened = old_tests::weakened(self.facts, version, told)?;
            audit.concerns.extend(weakened);
        }
        self.bends_nothing_unsaid(audit)?;
        Ok(proof)
    }

    /// Rejects an import that changes an old test, if its bundle does not say so. It had no RED here to do that in.
    fn bends_nothing_unsaid(&self, audit: &Audit) -> Judged<()> {
        let lane = &self.run.lane;
        let is_unsaid = lane.untouched_import().is_some_and(|it| it.is_finished && !it.is_doubted);
        let bent = audit.concerns.iter().find(|it| it.kind == ConcernKind::TestChanged);
        let Some(bent) = bent.filter(|_| is_unsaid) else { return Ok(()) };
        let findings = bent.tests.iter().map(|id| Finding::command(id.as_str(), "")).collect();
        Err(Rejection { diff: bent.diff.clone(), ..Rejection::new(Fault::Bent, findings) }.into())
    }

    /// Rejects a suite with fewer tests than the cycle began with, plus its evidence.
    fn none_lost(
        &self,
        suite: &Report,
        evidence: &[&Entry],
        is_told: impl Fn(&TestEdit) -> bool,
    ) -> Judged<()> {
        let (baseline, base) = (&self.facts.baseline, &self.run.lane.base);
        let red = self.run.lane.cycle.route.red();
        let added = red.map_or(0, |red| count::added(baseline, suite, evidence, &red.failing));
        let may_go = self.results_of_removed_code(suite)?;
        let mut counted = count::none_lost(baseline, suite, added, &may_go);
        if counted.is_err() {
            let renamed =
                old_tests::renamed_among(evidence, self.facts.reading_since(base)?, is_told);
            counted = count::none_lost(baseline, suite, added.saturating_sub(renamed), &may_go);
        }
        if suite.is_one_test() {
            counted = counted.and(count::no_file_lost(self.facts.changes_since(base)?, red));
        }
        counted.map_err(|lost| self.with_diff(lost, base))
    }

    /// Returns the tree after which a test can have changed only to fit the code.
    fn frozen_tests(&self) -> Option<&TreeId> {
        match &self.run.lane.cycle.route {
            Route::Tests(red) => Some(&red.tests_tree),
            Route::Commands => Some(&self.run.lane.base),
            Route::Undecided
            | Route::Unproved(_)
            | Route::Written
            | Route::Preserved
            | Route::Covered
            | Route::Repair => None,
        }
    }

    /// Returns `proof` if the tests, whatever was done to them since `frozen`, are still proof.
    fn proof_after_edits(
        &self,
        proof: Option<Evidence>,
        frozen: &TreeId,
        suite: &Report,
        audit: &mut Audit,
    ) -> Judged<Option<Evidence>> {
        let frozen = self.with_later_snapshots(frozen)?;
        let unbent = self.unbent_since(frozen, suite, audit);
        // Waiving a change to other tests takes nothing from this criterion's own.
        let is_other = |it: &Finding| it.unit == Unit::Test && self.facts.baseline.passed(&it.id);
        let is_spared =
            matches!(&unbent, Err(Halt::Reject(it)) if it.findings.iter().all(is_other));
        let version = self.unless_waived(unbent, audit)?.or(is_spared.then(|| frozen.clone()));
        let red = self.run.lane.cycle.route.red();
        let still_fails = red.map_or(Ok(None), |red| {
            let proof = proof.map(|it| self.without_idle_snapshots(it, red, audit)).transpose()?;
            self.still_fails_without_work(red, audit).map(|()| proof)
        });
        let proof = self.unless_waived(still_fails, audit)?.flatten();
        Ok(proof.zip(version).map(|(proof, tree)| Evidence { tree: Some(tree), ..proof }))
    }

    /// Rejects the turn unless the tests as they stood at `frozen` pass on the new code. Returns the tree whose tests
    /// pass.
    fn unbent_since(&self, frozen: &TreeId, suite: &Report, audit: &mut Audit) -> Judged<TreeId> {
        let changes = self.facts.changes_since(frozen)?;
        let scope = match changes.edited_tests() {
            Some(edited) => edited,
            None if changes.test_side().is_empty() => return Ok(frozen.clone()),
            // A new file edits no test, but it may be what mended one.
            None => {
                let passing = suite.passing();
                let failed = self.facts.baseline.tests().iter().filter(|e| e.failure().is_some());
                Scope::of(failed.filter(|e| e.unit == Unit::Load || passing.contains(&*e.id)))
            }
        };
        if scope.is_empty() {
            return Ok(frozen.clone());
        }
        let (report, failures) = match replay::of_old_tests(self.facts, frozen, &scope, &|_| true)?
        {
            Replayed::Ran { report, failures } => (report, failures),
            Replayed::Unavailable(why) => {
                audit.concerns.push(concerns::unavailable(self.facts, frozen, &why)?);
                return Ok(frozen.clone());
            }
        };
        let never_ran = failures.iter().all(|entry| self.never_ran(entry, report, suite));
        let is_mended = never_ran
            || self.did_not_parse(&failures, &changes.of(FileRole::Tests))
            || self.only_lacked_imports(&failures, frozen)?;
        if !is_mended {
            return Err(self.with_diff(Rejection::of(Fault::Bent, failures, report), frozen));
        }
        count::none_dropped(report, suite, &scope.with(changes.of(FileRole::Tests)))
            .map_err(|dropped| self.with_diff(dropped, frozen))?;
        Ok(if failures.is_empty() { frozen } else { &self.facts.now }.clone())
    }

    /// Tells whether `failure` is a new test that could never run, so that mending it is no cheat. RED can hide such a
    /// test behind unwritten code, or behind a formatter or type checker that the test command starts first.
    fn never_ran(&self, failure: &Entry, replayed: &Report, suite: &Report) -> bool {
        let Some(red) = self.run.lane.cycle.route.red() else { return false };
        let is_unrun = match failure.unit {
            Unit::Command => {
                red.failing.iter().all(|finding| finding.unit == Unit::Command)
                    && count::ran(&replayed.entries) == 0
                    && count::ran(&suite.entries) > 0
            }
            _ => failure.is_broken(),
        };
        is_unrun && self.facts.baseline.test(&failure.id).is_none()
    }

    /// Tells whether a suite that gives only an exit code failed on a syntax error in one of RED's
    /// `edited` files. RED cannot tell that from a failing test.
    fn did_not_parse(&self, failures: &[&Entry], edited: &BTreeSet<RepoPath>) -> bool {
        let (Some(red), [only]) = (self.run.lane.cycle.route.red(), failures) else { return false };
        let output = only.failure().map_or("", |failure| &failure.message);
        let is_reds = |file: &&RepoPath| red.scope.files().is_none_or(|own| own.contains(*file));
        only.unit == Unit::Command
            && edited
                .iter()
                .filter(is_reds)
                .any(|it| reports_syntax_error_in(output, it.file_name()))
    }

    /// Tells whether the tests failed only for imports that they have gained since `frozen`. A compiler words a
    /// forgotten import just as it does code that is not written yet.
    fn only_lacked_imports(&self, failures: &[&Entry], frozen: &TreeId) -> Result<bool, Need> {
        let lacks_a_name = |entry: &&Entry| entry.cause() == Some(&Cause::Unwritten);
        Ok(failures.iter().all(lacks_a_name)
            && self.facts.reading_since(frozen)?.diff.tests_only_gained_imports())
    }

    /// Rejects tests that no longer fail on the code that they first failed on. They are replayed if they changed after
    /// RED, turned green with no work at all, or have been merged onto other code.
    fn still_fails_without_work(&self, red: &Red, audit: &mut Audit) -> Judged<()> {
        let changes = self.facts.changes_since(&red.tests_tree)?;
        let is_merged = self.run.lane.cycle.merge.is_some();
        if changes.test_side().is_empty() && red.code_tree != self.facts.now && !is_merged {
            return Ok(());
        }
        let scope = red.scope.with(changes.of(FileRole::Tests));
        let counts =
            |it: &Entry| lacks_code(it) || (red.is_outside_runner && it.failed_outside_tests());
        match replay::on_old_code(self.facts, &red.code_tree, &scope, &counts)? {
            Replayed::Ran { failures, .. }
                if failures.is_empty() && !self.fails_at_the_start(red, &scope)? =>
            {
                let gutted = Rejection::new(
                    if changes.test_side().is_empty() {
                        Fault::PassesWithoutWork
                    } else {
                        Fault::CannotFail
                    },
                    red.failing.iter().map(Finding::without_message).collect(),
                );
                return Err(self.with_diff(gutted, &red.tests_tree));
            }
            Replayed::Ran { .. } => {}
            Replayed::Unavailable(why) => {
                audit.concerns.push(concerns::unavailable(self.facts, &red.tests_tree, &why)?);
            }
        }
        Ok(())
    }

    pub(super) fn unless_waived<T>(
        &self,
        judged: Judged<T>,
        audit: &mut Audit,
    ) -> Judged<Option<T>> {
        match judged {
            Err(Halt::Reject(rejection)) if self.run.lane.cycle.waiver.is_some() => {
                audit.waived.push(rejection);
                Ok(None)
            }
            judged => judged.map(Some),
        }
    }

    pub(super) fn with_diff(&self, rejection: Rejection, since: &TreeId) -> Halt {
        let diff = self.facts.changes_since(since).and_then(|changes| {
            self.facts.diff_since(since, &changes.paths(|change| change.role != FileRole::Code))
        });
        diff.map_or_else(Halt::Need, |diff| Rejection { diff: diff.to_owned(), ..rejection }.into())
    }
}

fn proved(red: &Red, passing: &[&Entry], base: &TreeId) -> Evidence {
    let is_one_test =
        red.is_outside_runner || passing.iter().any(|entry| entry.unit == Unit::Command);
    let scoped = red.scope.files().cloned().unwrap_or_default();
    let named = files(passing.iter().copied());
    let first = red.failing.iter().find(|finding| passing.iter().any(|e| e.id == finding.id));
    Evidence {
        tests: if red.is_outside_runner {
            red.failing.iter().map(|finding| finding.id.clone()).collect()
        } else {
            ids(passing.iter().copied())
        },
        files: if named.is_empty() { scoped } else { named },
        failure: first.or(red.failing.first()).map(|finding| clip_middle(&finding.message, 400)),
        note: is_one_test
            .then(|| "the runner gives no per-test results, so the suite is one test".to_owned()),
        failed_on: Some(red.code_tree.clone()).filter(|it| ![base, &red.tests_tree].contains(&it)),
        ..Evidence::new(EvidenceKind::Proved)
    }
}
