//! VALIDATE: every gate passes on the tree as it will be committed, and the guards hold.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::guards::Audit;
use super::{Judge, Judged, ids};
use crate::cycle::{Mode, Need, Route, Step};
use crate::model::{
    Baseline, Concern, ConcernKind, Criterion, Evidence, EvidenceKind, Fault, Finding, GateKind,
    Measure, Rejection, TreeId,
};
use crate::text::some_of;

/// The proof that a tree passed VALIDATE. Its fields are private, so only this module can make one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verified {
    tree: TreeId,
    evidence: Vec<(u32, Evidence)>,
    concerns: Vec<Concern>,
    /// The name under which the results of every gate on `tree` are stored.
    pub baseline: Option<String>,
}

impl Verified {
    pub fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Returns the evidence for each criterion in hand, by its id.
    pub fn evidence(&self) -> &[(u32, Evidence)] {
        &self.evidence
    }

    pub fn concerns(&self) -> &[Concern] {
        &self.concerns
    }
}

impl Judge<'_> {
    pub fn validate(&self) -> Judged<Step> {
        let cycle = &self.run.lane.cycle;
        let mut audit = Audit::default();
        let mut proof = None;
        self.holds_no_secret()?;
        if cycle.route == Route::Commands {
            self.criteria_hold()?;
        }
        audit.concerns.extend(self.other_gates_hold()?);
        let mut reports = self.every_gate()?;
        if let Some(kept) = reports.get_mut(&GateKind::Test) {
            let suite = self.facts.gate(GateKind::Test)?;
            let flaky = self.flaky_among(self.new_failures(suite)?, suite)?;
            if !flaky.is_empty() {
                let names = some_of(ids(flaky.iter().copied()), 5);
                let reason =
                    format!("flaky: {names} failed in the suite and passed when run again");
                audit
                    .concerns
                    .push(Concern::new(ConcernKind::Flaky, reason).about(ids(flaky.clone())));
                kept.forgive(&ids(flaky));
            }
            self.facts.settled()?;
            proof = self.guard_tests(kept, &mut audit)?;
        }
        let tree = self.facts.settled()?.clone();
        if let Some(adoption) = self.rests_on_no_leftover(proof.as_ref())? {
            return Ok(adoption);
        }
        audit.concerns.extend(self.runner_settings_changed()?);
        audit.concerns.extend(self.check_changed()?);

        let mut evidence = Vec::new();
        for criterion in self.run.in_hand() {
            let found = self.evidence_for(criterion, proof.clone());
            if found.kind == EvidenceKind::Unproved {
                let concern =
                    self.for_review(ConcernKind::Unproved, found.note.as_deref(), &audit)?;
                audit.concerns.push(Concern { criterion: Some(criterion.id), ..concern });
            }
            evidence.push((criterion.id, found));
        }
        let is_under_review = audit.concerns.iter().any(|c| c.kind == ConcernKind::Unproved);
        if let Some(reason) =
            self.waiver().filter(|_| self.run.mode == Mode::Iterate || !is_under_review)
        {
            audit.concerns.push(self.for_review(ConcernKind::Waived, Some(&reason), &audit)?);
        }
        let baseline = Baseline::new(tree.clone(), reports);
        Ok(Step::Valid(
            Verified { tree, evidence, concerns: audit.concerns, baseline: None },
            baseline,
        ))
    }

    /// Rejects a change that holds the value of a secret. No waiver lifts this.
    fn holds_no_secret(&self) -> Judged<()> {
        let leaks = self.facts.leaks_since(&self.run.lane.base)?.iter();
        let leaks = leaks.filter(|leak| !self.run.ownership.entangled.contains(&leak.file));
        let findings: Vec<_> = leaks.map(|leak| Finding::command(leak.to_string(), "")).collect();
        if findings.is_empty() {
            Ok(())
        } else {
            Err(Rejection::new(Fault::Secret, findings).into())
        }
    }

    fn evidence_for(&self, criterion: &Criterion, proof: Option<Evidence>) -> Evidence {
        let unproved = |reason: &str| Evidence::noted(EvidenceKind::Unproved, reason);
        let checked = |note: String| Evidence {
            tree: Some(self.facts.now.clone()),
            ..Evidence::noted(EvidenceKind::Checked, note)
        };
        match (&self.run.lane.cycle.route, &criterion.measure, &criterion.evidence) {
            (Route::Repair, _, Some(earlier)) => earlier.clone(),
            (Route::Unproved(reason), ..) => unproved(reason),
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
        }
    }

    fn waiver(&self) -> Option<String> {
        self.run.lane.cycle.waiver.as_ref().map(|reason| format!("the agent waived it: {reason}"))
    }

    /// What the user needs to weigh the agent's word: the objections overruled, and the change.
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
