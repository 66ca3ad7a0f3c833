//! A snapshot proves nothing about the code that it was recorded from.
//!
//! | What happened | Result |
//! |---|---|
//! | RED's test has no snapshot, or passes with a new one | a GREEN turn |
//! | a snapshot of the cycle's is missing after that turn | it is recorded |
//! | a new snapshot fails without the work | evidence, with a note |
//! | it passes there too, or the work is a stub | the turn is sent back |
//! | one that was an expectation is recorded again | one review item |

use std::collections::{BTreeMap, BTreeSet};

use super::guards::Audit;
use super::replay::{self, Replayed};
use super::{Halt, Judge, Judged, concerns, files, ids, lacks_code};
use crate::cycle::{Mode, Need, Progress, Red, Route, SnapshotInRed, Step};
use crate::model::{
    Concern, ConcernKind, Entry, Evidence, Fault, FileRole, Finding, Recording, Rejection, Report,
    Scope, TreeId, Unit,
};
use crate::syntax::Substance;
use crate::text::{clip_middle, some_of};

/// This is what RED's run of the tests showed.
pub struct RedRun<'a> {
    pub report: &'a Report,
    pub scope: Scope,
    /// These tests lack a snapshot.
    pub unrecorded: Vec<&'a Entry>,
    /// This is set if other tests fail.
    pub has_failures: bool,
}

/// These are the rules for RED.
impl<'a> Judge<'a> {
    /// Returns RED's step. `as_usual` gives the one that it would have if snapshots were like any
    /// other expected value.
    pub(super) fn red_with_snapshots(
        &self,
        RedRun { report, scope, unrecorded, has_failures }: RedRun<'a>,
        as_usual: impl Fn() -> Judged<Step>,
    ) -> Judged<Step> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        if !has_failures {
            // A runner that we do not know may have recorded one just now.
            facts.settled()?;
        }
        let has_written = !facts.snapshots_since(base)?.written().is_empty();
        if unrecorded.is_empty() && !has_written {
            return as_usual();
        }
        let is_new = |entry: &&Entry| {
            scope.covers(entry)
                && (entry.unit == Unit::Command || !facts.baseline.passed(&entry.id))
                && entry.unit != Unit::DocTest
        };
        let new: Vec<_> = report.entries.iter().filter(is_new).filter(|_| has_written).collect();
        let snapshots = standings(new.iter().chain(&unrecorded).copied());
        if has_failures {
            let mut step = as_usual()?;
            if let Step::Red(Route::Tests(red), _) = &mut step {
                red.failing.extend(Finding::list(unrecorded));
                red.snapshots = snapshots;
            }
            return Ok(step);
        }

        let matching: Vec<_> = new.into_iter().filter(|entry| entry.passed()).collect();
        let substance = self.substance()?;
        if unrecorded.is_empty() && matching.is_empty() {
            let has_stub = matches!(substance, Some(Substance::OnlyStubs | Substance::SomeStubs));
            return if has_stub { Err(self.snapshot_of_stub(Vec::new())) } else { as_usual() };
        }
        if unrecorded.is_empty()
            && matches!(substance, None | Some(Substance::Work))
            && self.has_other_assertions()?
        {
            match as_usual() {
                Err(Halt::Reject(_)) => {}
                judged => return judged,
            }
        }
        // An agent that has done the work already leaves no stub for the snapshot to fail on.
        let code = if substance == Some(Substance::Work) { base } else { &facts.now };
        let untried = [unrecorded, matching].concat();
        let red =
            Red { snapshots, siblings: 0, ..self.seen_failing(&untried, report, code, scope) };
        Ok(Step::Red(Route::Tests(red), Progress::WorkToDo))
    }

    /// Returns the substance of the cycle's code, if it has changed any.
    fn substance(&self) -> Result<Option<Substance>, Need> {
        let base = &self.run.lane.base;
        let has_code = self.facts.changes_since(base)?.touch(FileRole::Code);
        has_code.then(|| Ok(self.facts.reading_since(base)?.diff.substance())).transpose()
    }

    /// Tells whether one of the cycle's new tests is seen to check more than a snapshot.
    fn has_other_assertions(&self) -> Result<bool, Need> {
        let base = &self.run.lane.base;
        let tests = self.facts.reading_since(base)?.diff.new_tests();
        Ok(!self.facts.snapshots_since(base)?.has_golden
            && tests.iter().any(|it| !it.has_only_snapshots))
    }

    fn snapshot_of_stub(&self, findings: Vec<Finding>) -> Halt {
        self.with_diff(Rejection::new(Fault::SnapshotOfStub, findings), &self.run.lane.base)
    }
}

/// Returns what RED showed of the snapshots of these tests. One that differed has no standing.
pub fn standings<'e>(
    tests: impl IntoIterator<Item = &'e Entry>,
) -> BTreeMap<String, SnapshotInRed> {
    let standing = |entry: &Entry| match entry {
        _ if entry.lacks_snapshot() => Some(SnapshotInRed::Missing),
        _ if entry.passed() => Some(SnapshotInRed::Matching),
        _ if entry.differs_from_snapshot() => None,
        _ => Some(SnapshotInRed::Unreached),
    };
    tests.into_iter().filter_map(|entry| Some((entry.id.clone(), standing(entry)?))).collect()
}

/// These are the rules for GREEN.
impl<'a> Judge<'a> {
    /// Rejects a turn that left the stub as it was, before anything is recorded from it.
    pub(super) fn leaves_no_stub(&self, red: &Red) -> Judged<()> {
        let is_idle = self.awaits_code(red)? && self.run.lane.cycle.waiver.is_none();
        if is_idle && !self.may_be_covered_already(red)? {
            return Err(
                self.snapshot_of_stub(red.failing.iter().map(Finding::without_message).collect())
            );
        }
        Ok(())
    }

    /// Tells whether RED has only untried snapshots, and the code is still what they must fail on.
    fn awaits_code(&self, red: &Red) -> Result<bool, Need> {
        Ok(red.failing.iter().all(|finding| red.is_untried(&finding.id))
            && red.code_tree == red.tests_tree
            && !self.facts.changes_since(&red.code_tree)?.touch(FileRole::Code))
    }

    fn may_be_covered_already(&self, red: &Red) -> Result<bool, Need> {
        Ok(self.awaits_code(red)? && self.substance()?.is_none() && self.has_other_assertions()?)
    }

    /// Returns RED's step anew for tests that needed no code, now that they have their snapshots.
    pub(super) fn covered_already(&self, red: &Red) -> Judged<Option<Step>> {
        Ok(match self.may_be_covered_already(red)?.then(|| self.own_red()) {
            Some(Ok(step @ Step::Red(_, Progress::WorkDone))) => Some(step),
            Some(Err(need @ Halt::Need(_))) => return Err(need),
            Some(_) | None => None,
        })
    }

    /// Returns the step that records the snapshots which the cycle's tests lack in `report`.
    pub(super) fn recording(&self, report: &'a Report) -> Result<Option<Step>, Need> {
        let (lane, baseline) = (&self.run.lane, &self.facts.baseline);
        let unrecorded: Vec<_> = report.failures().filter(|entry| entry.lacks_snapshot()).collect();
        if unrecorded.is_empty() || self.run.mode != Mode::Tdd || lane.cycle.turns == 0 {
            return Ok(None);
        }
        let was_red = |entry: &Entry| {
            lane.cycle.route.red().is_some_and(|red| red.failing.iter().any(|it| it.id == entry.id))
        };
        // An old test that lacks one has either lost it, or been led astray by the code.
        let has_lost_some = !self.facts.snapshots_since(&lane.base)?.with_removed.is_empty();
        let (own, others): (Vec<_>, Vec<_>) = unrecorded.into_iter().partition(|entry| {
            was_red(entry)
                || baseline.test(&entry.id).is_none_or(|old| old.passed() && has_lost_some)
        });
        let is_unfinished = |entry: &Entry| {
            was_red(entry) && !entry.lacks_snapshot() && !baseline.failed(&entry.id)
        };
        let files = files(own);
        if files.is_subset(&lane.cycle.recorded) || report.failures().any(is_unfinished) {
            return Ok(None);
        }
        let name = |entry: &Entry| {
            let file = entry.file.as_ref().filter(|file| files.contains(file))?;
            Some(entry.id.strip_prefix(&format!("{file}::"))?.to_owned())
        };
        let spared = others.into_iter().filter_map(name).collect();
        Ok(Some(Step::Record(Recording { files, spared })))
    }
}

/// These are the rules for VALIDATE.
impl<'a> Judge<'a> {
    /// Returns the version of the tests that must hold: `frozen`, with the snapshots that have been
    /// recorded since. `iterate` has no RED, so it may only add snapshots.
    pub(super) fn with_later_snapshots<'t>(
        &'t self,
        frozen: &'t TreeId,
    ) -> Result<&'t TreeId, Need> {
        let changes = self.facts.snapshots_since(frozen)?;
        let is_allowed = self.run.mode == Mode::Tdd || changes.replaced().is_empty();
        Ok(if is_allowed { &changes.carried } else { frozen })
    }

    /// Returns `proof` without the tests whose snapshots would pass without the work.
    pub(super) fn without_idle_snapshots(
        &self,
        mut proof: Evidence,
        red: &Red,
        audit: &mut Audit,
    ) -> Judged<Evidence> {
        let facts = self.facts;
        if facts.snapshots_since(&red.tests_tree)?.written().is_empty()
            && !proof.tests.iter().any(|id| red.is_untried(id))
        {
            return Ok(proof);
        }
        let scope = red.scope.with(facts.changes_since(&red.tests_tree)?.of(FileRole::Tests));
        let (report, failures) =
            match replay::on_old_code(facts, &red.code_tree, &scope, &lacks_code)? {
                Replayed::Ran { report, failures } => (report, failures),
                Replayed::Unavailable(why) => {
                    audit.concerns.push(concerns::unavailable(facts, &red.tests_tree, &why)?);
                    return Ok(proof);
                }
            };
        let names = proof.tests.iter().map(|id| Finding::command(id, "")).collect();
        let idle = report.entries.iter().filter(|entry| !lacks_code(entry));
        let idle: BTreeSet<_> = idle.map(|entry| &entry.id).collect();
        proof.tests.retain(|id| !idle.contains(id));
        // An old test whose snapshot was only deleted is evidence as a last resort.
        let is_own = |id: &String| !red.is_untried(id) || !facts.baseline.passed(id);
        if proof.tests.iter().any(is_own) {
            proof.tests.retain(is_own);
        }
        if proof.tests.is_empty()
            || failures.is_empty()
            || self.substance()? == Some(Substance::OnlyStubs)
        {
            return Err(self.snapshot_of_stub(names));
        }
        let own =
            failures.iter().find(|entry| proof.tests.contains(&entry.id)).or(failures.first());
        proof.failure = own.and_then(|it| it.failure()).map(|it| clip_middle(&it.message, 400));
        Ok(proof)
    }

    /// Raises one item for the snapshots that were recorded again, and one note for the new ones.
    pub(super) fn report_snapshots(&self, audit: &mut Audit) -> Result<(), Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        let red = self.run.lane.cycle.route.red();
        let regenerated = self.regenerated(audit)?;
        let is_by_hand = match red {
            Some(red) => {
                let since_red = facts.snapshots_since(&red.tests_tree)?;
                since_red.with_new.is_empty()
                    && (regenerated.is_some() || since_red.with_changed.is_empty())
                    && !red.snapshots.keys().any(|id| red.is_untried(id))
            }
            None => false,
        };
        audit.concerns.extend(regenerated);
        let new = facts.snapshots_since(base)?.with_new.clone();
        if !new.is_empty() && !is_by_hand {
            let reason = format!(
                "new snapshots were recorded from the code, so read whether they are right: {}",
                some_of(&new, 5)
            );
            audit
                .concerns
                .push(Concern::new(ConcernKind::NewSnapshot, reason).showing(facts, base, new)?);
        }
        Ok(())
    }

    /// Returns the item for the snapshots that said what to expect, and were replaced to fit the code.
    fn regenerated(&self, audit: &Audit) -> Result<Option<Concern>, Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        let red = self.run.lane.cycle.route.red();
        let Some(frozen) = self.tree_of_expected_snapshots()? else { return Ok(None) };
        let replaced = facts.snapshots_since(frozen)?.replaced();
        let has_replaced_old = !facts.snapshots_since(base)?.replaced().is_empty();
        let scope = match red {
            _ if replaced.is_empty() => return Ok(None),
            Some(red)
                if !has_replaced_old && red.failing.iter().all(|it| red.is_untried(&it.id)) =>
            {
                return Ok(None);
            }
            Some(red) if !has_replaced_old => red.scope.clone(),
            _ => facts.changes_since(frozen)?.edited_tests().unwrap_or(Scope::Suite),
        };
        let was_expected = |entry: &Entry| match red.and_then(|red| red.snapshots.get(&entry.id)) {
            _ if entry.failed_outside_tests() => false,
            _ if audit.waived.iter().any(|it| it.ids().contains(&entry.id)) => false,
            _ if has_replaced_old && facts.baseline.passed(&entry.id) => true,
            None => !entry.lacks_snapshot(),
            Some(SnapshotInRed::Missing | SnapshotInRed::Matching) => false,
            // To its runner, a golden file that differs is an ordinary failure.
            Some(SnapshotInRed::Unreached) => {
                !entry.differs_from_snapshot() && !entry.lacks_snapshot()
            }
        };
        let (tests, what) = match replay::of_old_tests(facts, frozen, &scope, &was_expected)? {
            Replayed::Ran { failures, .. } if failures.is_empty() => return Ok(None),
            Replayed::Ran { failures, .. } => {
                let tests = ids(failures);
                let what = format!("as they were, {} would fail", some_of(&tests, 3));
                (tests, what)
            }
            Replayed::Unavailable(why) => {
                (Vec::new(), format!("they could not be tried as they were: {why}"))
            }
        };
        let reason = format!("snapshots were recorded again to fit the code; {what}");
        Concern::new(ConcernKind::SnapshotChanged, reason)
            .about(tests)
            .showing(facts, frozen, replaced)
            .map(Some)
    }

    /// Returns the tree whose snapshots say what to expect. RED may change one, as it may any
    /// expected value, but to delete one is only to have it recorded again.
    fn tree_of_expected_snapshots(&self) -> Result<Option<&'a TreeId>, Need> {
        let base = &self.run.lane.base;
        Ok(match &self.run.lane.cycle.route {
            _ if self.run.mode == Mode::Iterate => None,
            Route::Tests(red) => {
                let by_red = self.facts.snapshots_between(base, &red.tests_tree)?;
                let since_red = self.facts.snapshots_since(&red.tests_tree)?;
                let is_recorded_anew = !by_red.with_removed.is_disjoint(&since_red.with_new);
                Some(if is_recorded_anew { base } else { &red.tests_tree })
            }
            Route::Repair => None,
            _ => Some(base),
        })
    }
}
