//! RED passes when a test that the agent added or changed is seen failing for want of code.

use std::collections::{BTreeMap, BTreeSet};

use super::replay::{self, Replayed};
use super::snapshots::{self, RedRun};
use super::{Halt, Judge, Judged, hides_tests, lacks_code};
use crate::cycle::{Author, Need, Progress, Question, Red, Route, Step};
use crate::model::{
    Changes, Class, Entry, EvidenceKind, Fault, FileRole, Finding, GateKind, Rejection, Report,
    Scope, TreeId, Unit,
};
use crate::request::Intent;
use crate::syntax::{TestEdit, TestFate};
use crate::text::has_whole;

/// A test that passes at once is tried on this many of the run's earlier versions, to find one that it fails on.
const EARLIER_VERSIONS: usize = 3;

impl<'a> Judge<'a> {
    pub fn red(&self) -> Judged<Step> {
        match (self.own_red().or_else(|halt| self.unless_covering(halt)), self.waiver()) {
            (Err(Halt::Reject(_)), Some(reason)) => {
                let has_work = !self.facts.changes_since(&self.run.lane.base)?.0.is_empty();
                let progress = if has_work { Progress::WorkDone } else { Progress::WorkToDo };
                Ok(Step::Red(Route::Unproved(reason), progress))
            }
            (Err(Halt::Reject(rejection)), None) if self.brings_no_test(&rejection) => {
                self.users_red()?.ok_or(rejection.into())
            }
            (judged, _) => judged,
        }
    }

    /// Lets tests that never failed through, if the criterion asks for nothing but tests.
    fn unless_covering(&self, halt: Halt) -> Judged<Step> {
        let never_failed = matches!(&halt, Halt::Reject(it) if it.fault == Fault::PassesAlready);
        if !never_failed || !matches!(self.run.intent(), Some(Intent::Tests { .. })) {
            return Err(halt);
        }
        self.coverage()??;
        Ok(Step::Red(Route::Covered, Progress::WorkDone))
    }

    pub(super) fn own_red(&self) -> Judged<Step> {
        if self.run.gates.command(GateKind::Test).is_none() {
            let mistake = Vec::from_iter(self.facts.bad_settings.clone());
            return Err(Rejection::new(Fault::NoTestGate, mistake).into());
        }
        let base = &self.run.lane.base;
        let changes = self.facts.changes_since(base)?;
        let scope = changes.new_tests().ok_or(Rejection::new(Fault::NoTest, Vec::new()))?;
        self.shadows_no_test()?;
        let scope = self.wide_enough(scope)?;
        let report = self.facts.tests(&scope)?;
        let mut failures = self.new_failures(report)?;
        // A suite that is one test has changed with its files, even if it failed before.
        let suite = report.failures().filter(|entry| entry.unit == Unit::Command);
        failures.extend(suite.filter(|entry| self.facts.baseline.failed(&entry.id)));
        failures.retain(|entry| entry.unit != Unit::DocTest && scope.covers(entry));
        let (unrecorded, failures): (Vec<&Entry>, Vec<_>) =
            failures.into_iter().partition(|entry| entry.lacks_snapshot());
        let failures = self.without_flaky(failures)?;
        let ran =
            RedRun { report, scope: scope.clone(), unrecorded, has_failures: !failures.is_empty() };
        self.red_with_snapshots(ran, || self.red_of(failures.clone(), report, scope.clone()))
    }

    /// Widens a scope that shows no result, if the suite shows something new. A runner may report a test under another
    /// file than the one that holds it, such as that of a subclass.
    fn wide_enough(&self, scope: Scope) -> Result<Scope, Need> {
        let is_result = |entry: &Entry| entry.unit != Unit::DocTest && scope.covers(entry);
        if self.facts.tests(&scope)?.entries.iter().any(is_result) {
            return Ok(scope);
        }
        let is_news = |entry: &Entry| {
            let before = self.facts.baseline.test(&entry.id);
            before.is_none_or(|it| it.passed() && entry.failure().is_some())
        };
        let has_news = self.facts.tests(&Scope::Suite)?.entries.iter().any(is_news);
        Ok(if has_news { Scope::Suite } else { scope })
    }

    /// Returns the failures that come again, if all are of old tests that passed and were not edited.
    fn without_flaky(&self, mut failures: Vec<&'a Entry>) -> Result<Vec<&'a Entry>, Need> {
        let edits = self.facts.reading_since(&self.run.lane.base)?.test_edits();
        let is_as_it_was = |it: &&Entry| {
            it.unit == Unit::Test && self.facts.baseline.passed(&it.id) && !is_edited(it, edits)
        };
        if !failures.is_empty() && failures.iter().all(is_as_it_was) {
            let passing = self.passing_again(&failures)?;
            failures.retain(|entry| !passing.contains(entry.id.as_str()));
        }
        Ok(failures)
    }

    /// Rejects a new test that takes an old one's name, since only one of the two would run.
    fn shadows_no_test(&self) -> Judged<()> {
        let shadowed = self.facts.reading_since(&self.run.lane.base)?.diff.shadowed_tests();
        let advice =
            "An older test has this name, and no longer runs. Give the new one a name of its own.";
        let finding = |it: &TestEdit| Finding::command(format!("{}::{}", it.path, it.name), advice);
        let findings: Vec<_> = shadowed.iter().map(finding).collect();
        if findings.is_empty() {
            Ok(())
        } else {
            Err(Rejection::new(Fault::BrokenTest, findings).into())
        }
    }

    fn red_of(&self, failures: Vec<&'a Entry>, report: &'a Report, scope: Scope) -> Judged<Step> {
        let changes = self.facts.changes_since(&self.run.lane.base)?;
        let is_usable = |entry: &Entry| self.serves_as_red(entry, report, changes);
        if let Some(unusable) = failures.iter().find(|entry| !is_usable(entry)) {
            let fault = if unusable.is_broken() { Fault::BrokenTest } else { Fault::NeedsOutside };
            let unusable = failures.iter().copied().filter(|entry| !is_usable(entry));
            return Err(Rejection::of(fault, unusable, report).into());
        }
        let wrote_code = changes.touch(FileRole::Code);
        if failures.is_empty() {
            return self.passes_at_once(report, &scope, wrote_code);
        }
        let failing = if wrote_code { self.not_just_broken(failures, &scope)? } else { failures };
        if failing.is_empty() {
            return Err(self.never_failed(report, &scope).into());
        }
        let red = self.seen_failing(&failing, report, &self.facts.now, scope);
        Ok(Step::Red(Route::Tests(red), Progress::WorkToDo))
    }

    /// Tells whether a failure is for want of code. One outside any test is taken to be, if the command passed before
    /// and no known runner answered for the changed tests, which must then belong to a second runner.
    fn serves_as_red(&self, entry: &Entry, report: &Report, changes: &Changes) -> bool {
        let command = self.run.gates.command(GateKind::Test).unwrap_or_default();
        // A script that the command names has the role of a helper or a setting, though it may hold checks.
        let own = changes.paths(|it| {
            it.role == FileRole::Tests
                || (it.role.is_test_side() && command.contains(it.path.as_str()))
        });
        let mut tests = report.entries.iter().filter(|it| it.unit == Unit::Test);
        lacks_code(entry)
            || (entry.failed_outside_tests()
                && !self.facts.baseline.gate_failed(GateKind::Test)
                && !own.is_empty()
                && tests.all(|it| it.file.as_ref().is_some_and(|file| !own.contains(file))))
    }

    /// Returns the failures that can serve as RED in a turn that changed code too.
    ///
    /// Breaking the code makes old tests fail, and any test fail to load. So only a new test that ran counts by itself,
    /// and other failures must be due to the change in the tests.
    fn not_just_broken(&self, failures: Vec<&'a Entry>, scope: &Scope) -> Judged<Vec<&'a Entry>> {
        let is_new =
            |entry: &Entry| entry.unit == Unit::Test && !self.facts.baseline.passed(&entry.id);
        if failures.iter().any(|entry| is_new(entry)) {
            return Ok(failures.into_iter().filter(|entry| is_new(entry)).collect());
        }
        let (base, now) = (&self.run.lane.base, &self.facts.now);
        let changes = self.facts.changes_since(base)?;
        let fails =
            |report: &Report| report.failures().any(|it| self.serves_as_red(it, report, changes));
        let fails_on_old_code =
            self.facts.replay(Question::NewTestsOnOldCode, now, base, scope)?.map_or(true, fails);
        let is_behaviour = failures.iter().all(|entry| entry.unit != Unit::Load);
        let counts = fails_on_old_code
            || (is_behaviour
                && !self
                    .facts
                    .replay(Question::OldTestsOnNewCode, base, now, scope)?
                    .is_ok_and(fails));
        Ok(if counts { failures } else { Vec::new() })
    }

    /// Judges tests that pass already. They are proof if they fail on the code from before the work.
    ///
    /// | The work was done | The tests must fail on |
    /// |---|---|
    /// | in this turn | the cycle's base |
    /// | in an earlier cycle | the run's start, or an earlier criterion's RED |
    /// | in an earlier cycle, and the suite is one test | the run's start, with only these tests added |
    fn passes_at_once(&self, report: &'a Report, scope: &Scope, wrote_code: bool) -> Judged<Step> {
        let has_passed = !report.passing().is_empty();
        let mut route = None;
        if has_passed && wrote_code {
            route = self.done_in_this_turn(report, scope)?;
        }
        if route.is_none() && report.is_one_test() {
            route = self.fails_alone_at_the_start(scope)?.map(Route::Tests);
        } else if route.is_none() && has_passed {
            route = self.done_in_an_earlier_cycle(report, scope)?;
        }
        let route = route.ok_or_else(|| self.never_failed(report, scope))?;
        Ok(Step::Red(route, Progress::WorkDone))
    }

    /// Returns the route for tests that were written with their code. Any failure for want of that code is proof.
    fn done_in_this_turn(&self, report: &Report, scope: &Scope) -> Result<Option<Route>, Need> {
        let passing = report.passing();
        self.route_if_failing_on(&self.run.lane.base, scope, |entry| {
            hides_tests(entry, &self.facts.baseline, report) || passing.contains(entry.id.as_str())
        })
    }

    /// Returns the route for tests that an earlier GREEN has covered.
    ///
    /// Such a test must load and then fail, since a file that earlier cycles have grown never loads on old code.
    fn done_in_an_earlier_cycle(
        &self,
        report: &Report,
        scope: &Scope,
    ) -> Result<Option<Route>, Need> {
        let (run, passing) = (self.run, report.passing());
        let proofs = run.acceptance_criteria.iter().rev();
        let proofs = proofs.filter_map(|criterion| criterion.evidence_of(EvidenceKind::Proved));
        let used: BTreeSet<_> = proofs.clone().flat_map(|evidence| &evidence.tests).collect();
        let edits = self.facts.reading_since(&run.lane.base)?.test_edits();
        let is_proof = |entry: &Entry| {
            entry.unit != Unit::Load
                && passing.contains(entry.id.as_str())
                && !used.contains(&entry.id)
                && (self.facts.baseline.test(&entry.id).is_none() || is_edited(entry, edits))
        };

        let reds = proofs.filter_map(|evidence| evidence.tree.as_ref()).take(EARLIER_VERSIONS);
        // An imported criterion had no RED here, so it brings the version that its tests failed on.
        let brought = run.lane.cycle.import.iter().flat_map(|it| &it.failed_on);
        for code in brought.chain([&run.trunk.start]).chain(reds).filter(|it| **it != run.lane.base)
        {
            if let Some(route) = self.route_if_failing_on(code, scope, is_proof)? {
                return Ok(Some(route));
            }
        }
        Ok(None)
    }

    /// Replays today's tests on `code`. Returns a route if one fails as `is_proof` asks, or if they cannot be tried.
    fn route_if_failing_on(
        &self,
        code: &TreeId,
        scope: &Scope,
        is_proof: impl Fn(&Entry) -> bool,
    ) -> Result<Option<Route>, Need> {
        let counts = |entry: &Entry| lacks_code(entry) && scope.covers(entry) && is_proof(entry);
        Ok(match replay::on_old_code(self.facts, code, scope, &counts)? {
            Replayed::Ran { failures, .. } if failures.is_empty() => None,
            Replayed::Ran { failures, report } => {
                Some(Route::Tests(self.seen_failing(&failures, report, code, scope.clone())))
            }
            Replayed::Unavailable(why) => Some(Route::Unproved(format!(
                "its tests could not be tried without the work: {why}"
            ))),
        })
    }

    /// Returns a RED if this cycle's tests, added alone to the run's start, make a passing suite fail. A suite that is
    /// one test would fail on that code anyway, for the sake of earlier criteria.
    fn fails_alone_at_the_start(&self, scope: &Scope) -> Result<Option<Red>, Need> {
        let (start, base) = (&self.run.trunk.start, &self.run.lane.base);
        let graft = if start == base { None } else { self.facts.graft_tests(base, start)? };
        let Some(graft) = graft else { return Ok(None) };
        let Ok(report) =
            self.facts.replay(Question::NewTestsOnOldCode, graft, graft, &Scope::Suite)?
        else {
            return Ok(None);
        };
        let failing: Vec<_> = report.failures().filter(|entry| lacks_code(entry)).collect();
        let passes = |report: &Report| report.class() == Class::Pass;
        let is_proof = !failing.is_empty()
            && self.facts.replay(Question::Control, start, start, &Scope::Suite)?.is_ok_and(passes);
        Ok(is_proof.then(|| self.seen_failing(&failing, report, start, scope.clone())))
    }

    pub(super) fn seen_failing(
        &self,
        failing: &[&Entry],
        report: &Report,
        code: &TreeId,
        scope: Scope,
    ) -> Red {
        Red {
            author: Author::Agent,
            tests_tree: self.facts.now.clone(),
            code_tree: code.clone(),
            failing: Finding::list(failing.iter().copied()),
            log: report.log.clone(),
            siblings: self.arrivals(report).filter(|entry| scope.covers(entry)).count(),
            is_outside_runner: failing.iter().any(|entry| entry.failed_outside_tests()),
            scope,
            snapshots: BTreeMap::new(),
        }
    }

    fn never_failed(&self, report: &Report, scope: &Scope) -> Rejection {
        let is_new = |entry: &&Entry| self.facts.baseline.test(&entry.id).is_none();
        let new = report.entries.iter().filter(is_new).filter(|entry| scope.covers(entry));
        let ran_any = report.entries.iter().any(|entry| scope.covers(entry) && !entry.skipped());
        Rejection::of(if ran_any { Fault::PassesAlready } else { Fault::NoTest }, new, report)
    }

    fn brings_no_test(&self, rejection: &Rejection) -> bool {
        matches!(rejection.fault, Fault::NoTest | Fault::PassesAlready)
            && rejection.findings.is_empty()
    }

    /// Returns the step that takes tests which failed before the cycle as RED, for a turn that brings none of its own.
    fn users_red(&self) -> Judged<Option<Step>> {
        let tests = self.facts.baseline.tests().iter();
        let failing: Vec<_> = tests.filter(|e| lacks_code(e) || e.lacks_snapshot()).collect();
        if failing.is_empty() {
            return Ok(None);
        }
        let red = Red {
            author: Author::User,
            tests_tree: self.facts.now.clone(),
            code_tree: self.run.lane.base.clone(),
            scope: Scope::of(failing.iter().copied()),
            snapshots: snapshots::standings(failing.iter().copied().filter(|e| e.lacks_snapshot())),
            failing: Finding::list(failing),
            log: self.facts.baseline.reports().get(&GateKind::Test).and_then(|it| it.log.clone()),
            siblings: 0,
            is_outside_runner: false,
        };
        let is_done = self.facts.changes_since(&self.run.lane.base)?.touch(FileRole::Code)
            && self.now_passing(&red, self.facts.tests(&red.scope)?)?.is_ok();
        let progress = if is_done { Progress::WorkDone } else { Progress::WorkToDo };
        Ok(Some(Step::Red(Route::Tests(red), progress)))
    }
}

/// Tells whether one of `edits` is to this test, or to something that any test may rest on.
fn is_edited(entry: &Entry, edits: &[TestEdit]) -> bool {
    edits.iter().any(|it| it.fate == TestFate::SupportChanged || has_whole(&entry.id, &it.name))
}
