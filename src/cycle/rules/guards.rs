//! The guards: no test is lost, and none is bent to fit the code.

use super::replay::{self, Replayed};
use super::{Halt, Judge, Judged, concerns, count, files, ids, lacks_code};
use crate::cycle::{Need, Red, Route};
use crate::model::{
    Cause, Concern, ConcernKind, Edit, Entry, Evidence, EvidenceKind, Fault, FileRole, Finding,
    Rejection, Report, Scope, TreeId, Unit,
};
use crate::text::clip_middle;

/// What the guards found, short of a rejection.
#[derive(Default)]
pub struct Audit {
    pub concerns: Vec<Concern>,
    /// Rejections that the agent's waiver turns into a review item.
    pub waived: Vec<Rejection>,
}

impl Judge<'_> {
    /// Holds the suite to what the cycle began with and to what RED showed. Gives the proof, if any.
    pub(super) fn guard_tests(
        &self,
        suite: &Report,
        audit: &mut Audit,
    ) -> Judged<Option<Evidence>> {
        let (baseline, base) = (&self.facts.baseline, &self.run.lane.base);
        let red = self.run.lane.cycle.route.red();
        let (mut proof, mut added) = (None, 0);
        if let Some(red) = red {
            let passing = self.now_passing(red, suite).map_err(Halt::from);
            if let Some(passing) = self.unless_waived(passing, audit)? {
                added = count::added(baseline, suite, &passing, &red.failing);
                proof = Some(proved(red, &passing));
            }
        }
        let mut counted = count::none_lost(baseline, suite, added);
        if suite.is_one_test() {
            counted = counted.and(count::no_file_lost(self.facts.changes_since(base)?, red));
        }
        self.unless_waived(counted.map_err(|lost| self.with_diff(lost, base)), audit)?;

        // Until RED ends, a test may change on purpose. After it, only to fit the code.
        let frozen = match &self.run.lane.cycle.route {
            Route::Tests(red) => Some(&red.tests_tree),
            Route::Commands => Some(base),
            Route::Undecided | Route::Unproved(_) | Route::Repair => None,
        };
        if let Some(frozen) = frozen {
            let unbent = self.unbent_since(frozen, suite, audit);
            // Waiving a change to other tests takes nothing from this criterion's own.
            let is_other =
                |finding: &Finding| finding.unit == Unit::Test && baseline.passed(&finding.id);
            let spared = matches!(&unbent, Err(Halt::Reject(r)) if r.findings.iter().all(is_other));
            let version = self.unless_waived(unbent, audit)?.or(spared.then(|| frozen.clone()));
            let still_fails = red.map_or(Ok(()), |red| self.still_fails_without_work(red, audit));
            let still_fails = self.unless_waived(still_fails, audit)?;
            proof = proof.filter(|_| still_fails.is_some());
            proof = proof.zip(version).map(|(proof, tree)| Evidence { tree: Some(tree), ..proof });
        }
        if frozen != Some(base) {
            let kept = self.earlier_tests_hold(suite, audit);
            self.unless_waived(kept, audit)?;
        }
        Ok(proof)
    }

    /// The tests as they stood at `frozen` pass on the new code. Gives the version that does.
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
        if !never_ran && !self.only_lacked_imports(&failures, frozen)? {
            return Err(self.with_diff(Rejection::of(Fault::Bent, failures, report), frozen));
        }
        count::none_dropped(report, suite, &scope.with(changes.of(FileRole::Tests)))
            .map_err(|dropped| self.with_diff(dropped, frozen))?;
        Ok(if failures.is_empty() { frozen } else { &self.facts.now }.clone())
    }

    /// RED can hide that a new test never could run: behind unwritten code, or behind a formatter or
    /// type checker that the test command starts first. Mending that bends nothing.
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

    /// A compiler words an import that RED forgot just as it does code that is not written yet.
    fn only_lacked_imports(&self, failures: &[&Entry], frozen: &TreeId) -> Result<bool, Need> {
        let lacks_a_name = |entry: &&Entry| entry.cause() == Some(&Cause::Unwritten);
        Ok(failures.iter().all(lacks_a_name) && self.facts.only_imports_since(frozen)?)
    }

    /// Tests that changed after RED must still fail on the code that they first failed on. So must
    /// those that turned green with no work at all.
    fn still_fails_without_work(&self, red: &Red, audit: &mut Audit) -> Judged<()> {
        let changes = self.facts.changes_since(&red.tests_tree)?;
        if changes.test_side().is_empty() && red.code_tree != self.facts.now {
            return Ok(());
        }
        let scope = red.scope.with(changes.of(FileRole::Tests));
        match replay::on_old_code(self.facts, &red.code_tree, &scope, &lacks_code)? {
            Replayed::Ran { failures, .. } if failures.is_empty() => {
                let gutted = Rejection::new(
                    Fault::CannotFail,
                    red.failing.iter().map(Finding::name).collect(),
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

    /// If only the version from before RED fails, the new expectation may be intended. Tests that
    /// edited fixtures reach from other files are replayed once, before the run completes.
    fn earlier_tests_hold(&self, suite: &Report, audit: &mut Audit) -> Judged<()> {
        let base = &self.run.lane.base;
        let changes = self.facts.changes_since(base)?;
        let edited = changes.paths(|c| c.role == FileRole::Tests && c.edit != Edit::Added);
        if edited.is_empty() {
            return Ok(());
        }
        let is_news = |entry: &Entry| !audit.waived.iter().any(|r| r.ids().contains(&entry.id));
        match replay::of_old_tests(self.facts, base, &Scope::Files(edited), &is_news)? {
            Replayed::Ran { report, failures } if failures.is_empty() => {
                count::none_dropped(report, suite, &Scope::Files(changes.of(FileRole::Tests)))
                    .map_err(|dropped| self.with_diff(dropped, base))?;
            }
            Replayed::Ran { failures, .. } => {
                audit.concerns.push(concerns::test_changed(self.facts, base, &failures)?);
            }
            Replayed::Unavailable(why) => {
                if !audit.concerns.iter().any(|c| c.kind == ConcernKind::ReplayUnavailable) {
                    audit.concerns.push(concerns::unavailable(self.facts, base, &why)?);
                }
            }
        }
        Ok(())
    }

    fn unless_waived<T>(&self, judged: Judged<T>, audit: &mut Audit) -> Judged<Option<T>> {
        match judged {
            Err(Halt::Reject(rejection)) if self.run.lane.cycle.waiver.is_some() => {
                audit.waived.push(rejection);
                Ok(None)
            }
            judged => judged.map(Some),
        }
    }

    fn with_diff(&self, rejection: Rejection, since: &TreeId) -> Halt {
        let diff = self.facts.changes_since(since).and_then(|changes| {
            self.facts.diff_since(since, &changes.paths(|change| change.role != FileRole::Code))
        });
        diff.map_or_else(Halt::Need, |diff| Rejection { diff: diff.to_owned(), ..rejection }.into())
    }
}

fn proved(red: &Red, passing: &[&Entry]) -> Evidence {
    let is_one_test = passing.iter().any(|entry| entry.unit == Unit::Command);
    let scoped = red.scope.files().cloned().unwrap_or_default();
    let named = files(passing.iter().copied());
    let first = red.failing.iter().find(|finding| passing.iter().any(|e| e.id == finding.id));
    Evidence {
        tests: ids(passing.iter().copied()),
        files: if named.is_empty() { scoped } else { named },
        failure: first.or(red.failing.first()).map(|finding| clip_middle(&finding.message, 400)),
        note: is_one_test
            .then(|| "the runner gives no per-test results, so the suite is one test".to_owned()),
        ..Evidence::new(EvidenceKind::Proved)
    }
}
