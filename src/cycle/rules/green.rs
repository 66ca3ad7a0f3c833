//! GREEN passes only if the expected tests ran and passed. An exit code of 0 does not show that.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Halt, Judge, Judged};
use crate::cycle::{Author, Execution, Need, Progress, Red, Route, Step};
use crate::model::{
    Changes, Claim, Class, Criterion, Edit, Entry, Fault, FileRole, Finding, GateKind, Measure,
    Rejection, Report, Scope, Unit,
};
use crate::syntax::TestFate;
use crate::text::has_whole;

/// A change of more lines of code than this is worth a turn of tidying.
const MOST_UNTIDIED_LINES: usize = 40;

impl<'a> Judge<'a> {
    pub fn green(&self) -> Judged<Step> {
        match &self.run.lane.cycle.route {
            Route::Tests(red) => {
                if let Some(step) = self.tests_pass(red)? {
                    return Ok(step);
                }
            }
            Route::Commands => self.criteria_hold()?,
            Route::Repair => self.guidance_is_followed()?,
            Route::Written | Route::Preserved | Route::Covered => {
                if let Some(step) = self.unless_shaped()? {
                    return Ok(step);
                }
            }
            Route::Undecided | Route::Unproved(_) => {}
        }
        let weaknesses = self.weaknesses_to_mend()?;
        Ok(match weaknesses.is_empty() {
            false => Step::Mend(weaknesses),
            true if self.has_work_for_refactor()? => Step::Green(Progress::WorkToDo),
            true => Step::Green(Progress::WorkDone),
        })
    }

    /// Rejects a turn after which RED's tests do not pass. Returns a step if snapshots have to be
    /// recorded, or RED has to be judged anew.
    fn tests_pass(&self, red: &Red) -> Judged<Option<Step>> {
        self.leaves_no_stub(red)?;
        let touched = self.touched()?;
        let report = self.facts.tests(&red.scope.with(touched.clone()))?;
        if let Some(step) = self.recording(report)? {
            return Ok(Some(step));
        }
        let failures = self.new_failures(report)?;
        match self.now_passing(red, report)? {
            Ok(_) => {}
            Err(_) if self.run.lane.cycle.waiver.is_some() => {}
            // None of the user's tests was about this criterion, and the agent wrote its own.
            Err(rejection) if red.author == Author::User && !touched.is_empty() => {
                return self.own_red().map(Some).map_err(|halt| match halt {
                    Halt::Reject(_) => rejection.into(),
                    other => other,
                });
            }
            Err(rejection) => return Err(rejection.into()),
        }
        self.flaky_among(failures, report)?;
        self.covered_already(red)
    }

    /// Rejects a repair that changes nothing. A review item that was sent back in vain comes up again, so this
    /// is only about a criterion that was sent back with guidance alone.
    fn guidance_is_followed(&self) -> Judged<()> {
        let is_idle = self.facts.changes_since(&self.run.lane.base)?.0.is_empty();
        if is_idle && self.run.reopened.is_empty() && self.waiver().is_none() {
            return Err(Rejection::new(Fault::NothingChanged, Vec::new()).into());
        }
        Ok(())
    }

    fn has_work_for_refactor(&self) -> Result<bool, Need> {
        let lane = &self.run.lane;
        Ok(match self.run.options.refactor {
            _ if lane.cycle.refactored || lane.cycle.route.red().is_none() => false,
            Some(is_wanted) => is_wanted,
            None => {
                self.facts.reading_since(&lane.base)?.diff.added_code_lines() > MOST_UNTIDIED_LINES
            }
        })
    }

    /// Returns the tests of `report` that went from red to green, or rejects the turn if RED's tests are not met.
    pub(super) fn now_passing<'r>(
        &self,
        red: &Red,
        report: &'r Report,
    ) -> Result<Result<Vec<&'r Entry>, Rejection>, Need> {
        if red.is_outside_runner {
            // Any failure may have kept the second runner from starting.
            let failing = || Rejection::of(Fault::StillFailing, report.failures(), report);
            return Ok(if report.has_failure() { Err(failing()) } else { Ok(Vec::new()) });
        }
        let by_id: HashMap<_, _> = report.entries.iter().map(|e| (e.id.as_str(), e)).collect();
        let found = |finding: &Finding| by_id.get(finding.id.as_str()).copied();
        let was_red: BTreeSet<_> = red.failing.iter().map(|finding| &finding.id).collect();
        let mut passing: Vec<_> =
            red.failing.iter().filter_map(found).filter(|entry| entry.passed()).collect();
        let absent: Vec<_> = red.failing.iter().filter(|f| found(f).is_none()).collect();

        // A file that did not load had no ids, and a test may be renamed or moved. So absent tests are matched by
        // count.
        let arrivals = self.arrivals(report).filter(|entry| !was_red.contains(&entry.id));
        let (near, far): (Vec<_>, Vec<_>) = arrivals.partition(|entry| red.scope.covers(entry));
        let mut stand_ins = if near.is_empty() { far } else { near };
        if stand_ins.is_empty() && self.extends_test_programs(red, report) {
            stand_ins.extend(report.entries.iter().filter(|entry| entry.passed()));
        }
        let renamed = absent.iter().filter(|finding| finding.unit == Unit::Test).count();
        if stand_ins.is_empty() && !absent.is_empty() && renamed == 0 {
            stand_ins = self.updated_tests(red, report)?;
        }
        let has_stand_ins = stand_ins.len() >= renamed.max(1) + red.siblings;
        if !absent.is_empty() && has_stand_ins {
            passing.extend(stand_ins);
        }

        let is_unknown = |entry: &Entry| self.facts.baseline.test(&entry.id).is_none();
        let is_own = |entry: &&Entry| {
            was_red.contains(&entry.id)
                || (!absent.is_empty() && red.scope.covers(entry) && is_unknown(entry))
        };
        let failing: Vec<_> = report.failures().filter(is_own).collect();
        let is_unseen = |f: &&Finding| found(f).map_or(!has_stand_ins, Entry::skipped);
        let unseen: Vec<_> = red.failing.iter().filter(is_unseen).collect();
        Ok(match red.author {
            Author::User if passing.is_empty() => {
                Err(Rejection::of(Fault::NoneFixed, failing, report))
            }
            Author::Agent if !failing.is_empty() => {
                Err(Rejection::of(Fault::StillFailing, failing, report))
            }
            Author::Agent if !unseen.is_empty() => {
                let findings = unseen.into_iter().map(Finding::without_message).collect();
                Err(Rejection {
                    log: report.log.clone(),
                    ..Rejection::new(Fault::NotRun, findings)
                })
            }
            Author::User | Author::Agent => Ok(passing),
        })
    }

    /// Returns the old tests of RED's files that the cycle changed or extended, and that pass.
    fn updated_tests<'r>(&self, red: &Red, report: &'r Report) -> Result<Vec<&'r Entry>, Need> {
        let edits = self.facts.reading_since(&self.run.lane.base)?.test_edits();
        let is_updated = |entry: &&Entry| {
            edits.iter().any(|edit| {
                matches!(edit.fate, TestFate::Changed | TestFate::Extended)
                    && entry.file.as_ref().is_none_or(|file| *file == edit.path)
                    && has_whole(&entry.id, &edit.name)
            })
        };
        let tests = report.entries.iter().filter(|it| it.unit == Unit::Test && it.passed());
        Ok(tests.filter(|entry| red.scope.covers(entry)).filter(is_updated).collect())
    }

    /// Tells whether RED kept the old tests from building, and each of them is a whole program, as
    /// ctest's are. Such a test gains checks and no new id.
    fn extends_test_programs(&self, red: &Red, report: &Report) -> bool {
        let adds_test_file = |changes: &Changes| {
            changes.0.iter().any(|it| it.role == FileRole::Tests && it.edit == Edit::Added)
        };
        red.failing.iter().all(|finding| finding.unit == Unit::Command)
            && report.entries.iter().all(|entry| entry.unit == Unit::Test && entry.file.is_none())
            && self.facts.changes_since(&self.run.lane.base).is_ok_and(|it| !adds_test_file(it))
    }

    /// Returns the passing tests that the cycle did not begin with.
    pub(super) fn arrivals<'r>(&self, report: &'r Report) -> impl Iterator<Item = &'r Entry> {
        let baseline = &self.facts.baseline;
        let tests = report.entries.iter().filter(|entry| entry.unit == Unit::Test);
        tests.filter(move |entry| entry.passed() && baseline.test(&entry.id).is_none())
    }

    /// Returns `failures` if all are flaky, and otherwise rejects them. A test is flaky if it passed before, and passes
    /// when it is run again apart from the suite.
    pub(super) fn flaky_among(
        &self,
        failures: Vec<&'a Entry>,
        report: &Report,
    ) -> Judged<Vec<&'a Entry>> {
        let passed_before =
            |entry: &&Entry| entry.unit != Unit::Command && self.facts.baseline.passed(&entry.id);
        if failures.is_empty() {
            return Ok(failures);
        }
        if failures.iter().all(passed_before) {
            let passing = self.passing_again(&failures)?;
            if failures.iter().all(|entry| passing.contains(entry.id.as_str())) {
                return Ok(failures);
            }
        }
        let is_whole_gate = failures.iter().all(|entry| entry.unit == Unit::Command);
        let fault = if is_whole_gate { Fault::Gate(GateKind::Test) } else { Fault::Regression };
        Err(Rejection::of(fault, failures, report).into())
    }

    /// Returns the tests that pass when `failures` are run once more.
    pub(super) fn passing_again(&self, failures: &[&Entry]) -> Result<HashSet<&'a str>, Need> {
        Ok(self.facts.report(Execution::Rerun(Scope::of(failures.iter().copied())))?.passing())
    }

    /// Rejects the turn unless each criterion in hand passes its check or gates. One with neither needs the agent's
    /// claim.
    pub(super) fn criteria_hold(&self) -> Judged<()> {
        let is_claimed = matches!(self.run.lane.turn.claim(), Some((Claim::Success, _)));
        let mut unmet = Rejection::new(Fault::Unmet, Vec::new());
        let mut awaits_claim = false;
        for criterion in self.run.in_hand() {
            if !criterion.has_command(&self.run.gates) {
                awaits_claim |= !is_claimed;
                unmet.met.extend(is_claimed.then_some(criterion.id));
                continue;
            }
            let failing = self.failing_commands(criterion)?;
            unmet.met.extend(failing.is_empty().then_some(criterion.id));
            for report in failing {
                // Before any turn, what a check lacks may be the very thing to be built.
                if self.run.lane.turn.ended().is_some() {
                    self.block_on_missing(report.failures())?;
                }
                let none = || Finding::command("test", "The test command found no tests.");
                unmet.findings.extend(Finding::list(report.failures()));
                unmet.findings.extend(report.entries.is_empty().then(none));
                unmet.log.clone_from(&report.log);
            }
        }
        match (unmet.findings.is_empty(), awaits_claim) {
            (true, false) => Ok(()),
            (true, true) => Err(Rejection { fault: Fault::NotClaimed, ..unmet }.into()),
            (false, _) => Err(unmet.into()),
        }
    }

    pub(super) fn failing_commands(&self, criterion: &Criterion) -> Result<Vec<&'a Report>, Need> {
        let mut reports = match &criterion.measure {
            Measure::Test => Vec::new(),
            Measure::Check(command) => vec![self.facts.report(Execution::Check(command.clone()))?],
            Measure::Gates(kinds) => {
                kinds.iter().map(|kind| self.facts.gate(*kind)).collect::<Result<_, _>>()?
            }
        };
        reports.retain(|report| report.class() != Class::Pass);
        Ok(reports)
    }
}
