//! Says what each criterion in hand rests on, once the gates and guards hold, and what the user is told of that.

use std::collections::BTreeSet;

use super::Judge;
use super::guards::Audit;
use crate::cycle::{Author, Mode, Need, Route};
use crate::model::{
    Concern, ConcernKind, Criterion, Evidence, EvidenceKind, FileRole, Measure, Rejection,
};
use crate::text::some_of;

impl Judge<'_> {
    /// Returns the evidence for each criterion in hand. One for which nothing was built has none.
    pub(super) fn conclude(
        &self,
        proof: Option<Evidence>,
        audit: &mut Audit,
    ) -> Result<Vec<(u32, Evidence)>, Need> {
        let is_unchanged = self.facts.changes_since(&self.run.lane.base)?.0.is_empty();
        let mut all = Vec::new();
        for criterion in self.run.in_hand() {
            let mut evidence = self.evidence_for(criterion, proof.clone())?;
            let doubt = audit.concerns.iter().position(|it| {
                matches!(
                    it.kind,
                    ConcernKind::TestChanged
                        | ConcernKind::SnapshotChanged
                        | ConcernKind::ReplayUnavailable
                )
            });
            let concern = match evidence.kind {
                EvidenceKind::Unproved if is_unchanged && self.run.mode == Mode::Tdd => {
                    let reason =
                        format!("nothing was built: {}", evidence.note.unwrap_or_default());
                    audit.concerns.push(Concern::new(ConcernKind::NotBuilt, reason));
                    continue;
                }
                EvidenceKind::Unproved => {
                    Some(self.for_review(ConcernKind::Unproved, evidence.note.as_deref(), audit)?)
                }
                _ if self.run.lane.cycle.route == Route::Repair => None,
                // A refactor rests on the old tests, so a doubt about them is the one item for it.
                EvidenceKind::Preserved if doubt.is_some() => {
                    evidence = Evidence::noted(
                        EvidenceKind::Unproved,
                        "the old tests do not show that behaviour was kept",
                    );
                    doubt.map(|at| Concern {
                        kind: ConcernKind::Unproved,
                        ..audit.concerns.remove(at)
                    })
                }
                _ => self.note_on(&evidence, audit)?,
            };
            if evidence.kind != EvidenceKind::Written {
                evidence.strength = self.strength(evidence.strength.take())?;
            }
            audit.concerns.extend(
                concern.map(|concern| Concern { criterion: Some(criterion.id), ..concern }),
            );
            all.push((criterion.id, evidence));
        }
        self.report_waiver(audit)?;
        Ok(all)
    }

    fn evidence_for(
        &self,
        criterion: &Criterion,
        proof: Option<Evidence>,
    ) -> Result<Evidence, Need> {
        let unproved = |reason: &str| Evidence::noted(EvidenceKind::Unproved, reason);
        let checked = |note: String| Evidence {
            tree: Some(self.facts.now.clone()),
            ..Evidence::noted(EvidenceKind::Checked, note)
        };
        let changed = some_of(self.facts.changes_since(&self.run.lane.base)?.paths(|_| true), 4);
        Ok(match (&self.run.lane.cycle.route, &criterion.measure, &criterion.evidence) {
            (Route::Repair, _, Some(earlier))
                if earlier.kind == EvidenceKind::Written
                    && !self.files_beyond_prose()?.is_empty() =>
            {
                unproved("code was changed for a criterion about documentation, with no test")
            }
            (Route::Repair, _, Some(earlier)) => earlier.clone(),
            (Route::Tests(_), ..) if self.rests_on_unasked_rename(criterion)? => {
                unproved("its tests only follow a rename that the criterion does not ask for")
            }
            (Route::Unproved(reason), ..) => unproved(reason),
            (Route::Written, ..) => {
                Evidence::noted(EvidenceKind::Written, format!("only prose changed, in {changed}"))
            }
            (Route::Preserved, ..) => Evidence::noted(
                EvidenceKind::Preserved,
                format!("every old test passes after the change to {changed}"),
            ),
            (Route::Covered, ..) => match self.coverage()? {
                Ok(coverage) => coverage.evidence,
                Err(objection) => unproved(&objection.to_string()),
            },
            (Route::Commands, Measure::Check(command), _) => checked(format!("`{command}` passed")),
            (Route::Commands, Measure::Gates(kinds), _)
                if criterion.has_command(&self.run.gates) =>
            {
                checked(format!("the gate passed ({})", some_of(kinds, kinds.len())))
            }
            (Route::Commands, ..) => {
                let summary = self.run.lane.turn.claim().map_or("", |(_, summary)| summary);
                unproved(&format!("no gate or check decides it; the agent says: {summary}"))
            }
            _ => proof.unwrap_or_else(|| unproved(&self.waiver().unwrap_or_default())),
        })
    }

    /// Returns the note for evidence that is weaker than a test which the agent saw fail.
    fn note_on(&self, evidence: &Evidence, audit: &Audit) -> Result<Option<Concern>, Need> {
        let is_users =
            self.run.lane.cycle.route.red().is_some_and(|red| red.author == Author::User);
        let uncommitted = &evidence.files & &self.run.ownership.user_dirty;
        let (kind, reason) = match evidence.kind {
            EvidenceKind::Written => (
                ConcernKind::Written,
                "no test can tell whether documentation is right, so read it",
            ),
            EvidenceKind::Preserved => {
                (ConcernKind::Preserved, "the refactor rests on the old tests, and on nothing new")
            }
            EvidenceKind::Covered => (
                ConcernKind::Covered,
                "the new tests take the code as it is for right, so read what they expect",
            ),
            EvidenceKind::Proved if is_users && !uncommitted.is_empty() => {
                let reason = format!(
                    "the evidence is your own uncommitted test, which no commit holds: {}",
                    some_of(&uncommitted, 5)
                );
                return Ok(Some(
                    Concern::new(ConcernKind::UsersTest, reason).in_files(uncommitted),
                ));
            }
            EvidenceKind::Proved if self.only_put_code_back()? => (
                ConcernKind::Covered,
                "no code was changed: the new tests failed only while the agent had broken it, so read what they expect",
            ),
            _ => return Ok(None),
        };
        self.for_review(kind, Some(reason), audit).map(Some)
    }

    /// Tells whether the tests failed on code that RED had edited, and the cycle has since undone those edits.
    fn only_put_code_back(&self) -> Result<bool, Need> {
        let has_code_since = |tree| Ok(self.facts.changes_since(tree)?.touch(FileRole::Code));
        Ok(match self.run.lane.cycle.route.red() {
            Some(red) if red.code_tree == red.tests_tree => {
                !has_code_since(&self.run.lane.base)? && has_code_since(&red.code_tree)?
            }
            _ => false,
        })
    }

    /// Makes sure that the user reads the agent's waiver, and reads it once.
    fn report_waiver(&self, audit: &mut Audit) -> Result<(), Need> {
        let Some(waiver) = self.waiver() else { return Ok(()) };
        let is_about_it = |concern: &&mut Concern| match concern.kind {
            ConcernKind::Unproved | ConcernKind::NotBuilt => self.run.mode == Mode::Tdd,
            ConcernKind::TestUpdated | ConcernKind::TestChanged | ConcernKind::SnapshotChanged => {
                audit.waived.is_empty()
            }
            _ => false,
        };
        match audit.concerns.iter_mut().find(is_about_it) {
            Some(concern) if concern.reason.contains(&waiver) => {}
            Some(concern) => concern.reason += &format!(" ({waiver})"),
            None => {
                let concern = self.for_review(ConcernKind::Waived, Some(&waiver), audit)?;
                audit.concerns.push(concern);
            }
        }
        Ok(())
    }

    pub(super) fn waiver(&self) -> Option<String> {
        self.run.lane.cycle.waiver.as_ref().map(|reason| format!("the agent waived it: {reason}"))
    }

    /// Returns a concern with what the user needs to weigh the agent's word: the objections overruled, and the change.
    fn for_review(
        &self,
        kind: ConcernKind,
        reason: Option<&str>,
        audit: &Audit,
    ) -> Result<Concern, Need> {
        let base = &self.run.lane.base;
        let overruled: BTreeSet<_> = audit.waived.iter().map(|why| format!(" ({why})")).collect();
        let reason = reason.unwrap_or_default().to_owned() + &String::from_iter(overruled);
        let changes = self.facts.changes_since(base)?;
        let tests = changes.test_side();
        let shown = if audit.waived.is_empty() || tests.is_empty() {
            changes.paths(|_| true)
        } else {
            tests
        };
        let overruled_tests = audit.waived.iter().flat_map(Rejection::ids).collect();
        Concern::new(kind, reason).about(overruled_tests).showing(self.facts, base, shown)
    }
}
