//! VALIDATE passes if the gates and the guards hold on the tree as it will be committed.

use serde::{Deserialize, Serialize};

use super::guards::Audit;
use super::{Judge, Judged, ids};
use crate::cycle::{Route, Step};
use crate::model::{
    Baseline, Concern, ConcernKind, Evidence, Fault, Finding, GateKind, ProbeRecord, Rejection,
    TreeId,
};
use crate::text::some_of;

/// This is the proof that a tree passed VALIDATE. It has private fields, so only this module can make one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verified {
    tree: TreeId,
    evidence: Vec<(u32, Evidence)>,
    concerns: Vec<Concern>,
    #[serde(default)]
    tests_added: isize,
    /// The results of every gate on `tree` are stored under this name.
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

    /// Returns how many more tests ran than on the cycle's base.
    pub fn tests_added(&self) -> isize {
        self.tests_added
    }

    /// Returns what the probes of the new functions showed, if any source code changed.
    pub fn probes(&self) -> Option<&ProbeRecord> {
        self.evidence.iter().find_map(|(_, it)| Some(&it.strength.as_ref()?.probes))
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
        if let Some(step) = self.unless_shaped()? {
            return Ok(step);
        }
        if cycle.route == Route::Commands {
            self.criteria_hold()?;
        }
        audit.concerns.extend(self.other_gates_hold()?);
        let mut reports = self.every_gate()?;
        if let Some(kept) = reports.get_mut(&GateKind::Test) {
            let suite = self.facts.gate(GateKind::Test)?;
            if let Some(step) = self.recording(suite)? {
                return Ok(step);
            }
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
        let committable = self.rests_on_no_empty_folder(proof.as_ref());
        self.unless_waived(committable, &mut audit)?;
        audit.concerns.extend(self.runner_settings_changed()?);
        audit.concerns.extend(self.check_changed()?);

        let evidence = self.conclude(proof, &mut audit)?;
        let tests_added = reports.get(&GateKind::Test).map_or(0, |suite| self.tests_added(suite));
        let baseline = Baseline::new(tree.clone(), reports);
        Ok(Step::Valid(
            Verified { tree, evidence, concerns: audit.concerns, tests_added, baseline: None },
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
}
