//! This module runs a round of probes, confined, in the scratch checkout.
//!
//! A mutant is written only into its confinement's overlay, so nothing else can ever run it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::FactGatherer;
use super::scratch::hold;
use crate::cycle::{Mutant, PROBE_BUDGET, ProbeRound, mutant_timeout};
use crate::ecosystems::Language;
use crate::engine::gate_runner::GateContext;
use crate::engine::{Event, Task};
use crate::gates::without_linters;
use crate::model::{GateKind, Gates, ProbeOutcome, RepoPath, Report, Scope, TreeId};
use crate::process;
use crate::repo::{Checkout, Compiled};
use crate::test_side::TestSideRules;

/// A confined run is what the tests showed on one version of the code.
#[derive(Serialize, Deserialize)]
struct ConfinedRun {
    /// This is the build's report if the build failed.
    report: Report,
    took: Duration,
    timed_out: bool,
}

/// A prober runs one round.
struct Prober<'a, 'g> {
    gatherer: &'a mut FactGatherer<'g>,
    rules: &'a TestSideRules,
    tree: &'a TreeId,
    round: &'a ProbeRound,
    gates: Gates,
    scope: Scope,
    is_checked_out: bool,
}

impl FactGatherer<'_> {
    /// Returns an outcome for each mutant of `round`. The error says why none could be probed.
    pub(super) fn probe(
        &mut self,
        round: &ProbeRound,
        tree: &TreeId,
        rules: &TestSideRules,
        context: &mut GateContext,
    ) -> Result<Vec<ProbeOutcome>> {
        // A JUnit file would be thrown away with all else that the tests write.
        let gates = Gates { junit: None, ..context.gates.clone() };
        let scope = self.runnable(tree, &round.scope, &gates)?;
        Prober { gatherer: self, rules, tree, round, gates, scope, is_checked_out: false }
            .run_round(context)
    }
}

impl Prober<'_, '_> {
    fn run_round(&mut self, context: &mut GateContext) -> Result<Vec<ProbeOutcome>> {
        let (round, limit) = (self.round, context.timeout.min(PROBE_BUDGET));
        let control = self.once(None, limit, context, |run| Event::ProbeControl {
            passed: round.fault_in(&run.report).is_none(),
            seconds: run.took.as_secs_f64(),
        })?;
        if control.timed_out {
            bail!("the tests take more than {}", humantime::format_duration(limit));
        }
        if let Some(fault) = round.fault_in(&control.report) {
            bail!(fault);
        }
        let outcome = |run: &ConfinedRun| match run.timed_out {
            true => ProbeOutcome::Caught,
            false => round.outcome(&control.report, &run.report),
        };
        let (mut outcomes, mut spent) = (Vec::new(), Duration::ZERO);
        for mutant in &round.mutants {
            if spent >= PROBE_BUDGET {
                outcomes.push(ProbeOutcome::OutOfTime);
                continue;
            }
            let limit = mutant_timeout(control.took);
            let run = self.once(Some(mutant), limit, context, |run| Event::Probed {
                function: mutant.function.clone(),
                outcome: outcome(run),
                seconds: run.took.as_secs_f64(),
            })?;
            spent += run.took;
            outcomes.push(outcome(&run));
        }
        Ok(outcomes)
    }

    /// Returns what an earlier run on the same files showed. Without one, it runs and tells `event`.
    fn once(
        &mut self,
        mutant: Option<&Mutant>,
        limit: Duration,
        context: &mut GateContext,
        event: impl Fn(&ConfinedRun) -> Event,
    ) -> Result<ConfinedRun> {
        let commands = (&self.gates.commands, &self.gates.folder);
        let key = crate::store::digest(("probe", commands, self.tree, &self.scope, mutant));
        if let Some(known) = self.gatherer.known.load(&key) {
            return Ok(known);
        }
        self.check_out(context)?;
        (context.tell)(Event::Probing);
        let run = self.run(mutant, limit, &context.label)?;
        self.gatherer.known.save(&key, &run)?;
        (context.tell)(event(&run));
        process::crash_point("after-probe");
        Ok(run)
    }

    /// Checks the unchanged code out, once it is known that the system can confine it.
    fn check_out(&mut self, context: &mut GateContext) -> Result<()> {
        if std::mem::replace(&mut self.is_checked_out, true) {
            return Ok(());
        }
        let (needs_build, gatherer) = (self.needs_build(), &mut *self.gatherer);
        gatherer.started += 1;
        let scratch = &hold(&mut gatherer.scratch, gatherer.work_tree)?.scratch;
        let confinement = scratch.confinement(Compiled::Discarded)?;
        confinement.check().context("changed code cannot be confined on this system")?;
        gatherer.check_out_unbuilt(self.tree, needs_build, self.rules, context)
    }

    /// Builds and tests `mutant`, or the unchanged code without one.
    fn run(
        &mut self,
        mutant: Option<&Mutant>,
        limit: Duration,
        label: &str,
    ) -> Result<ConfinedRun> {
        let needs_build = self.needs_build();
        let FactGatherer { scratch, work_tree, runner, .. } = &mut *self.gatherer;
        let scratch = &hold(scratch, work_tree)?.scratch;
        let confinement = scratch.confinement(if mutant.is_some() {
            Compiled::Discarded
        } else {
            Compiled::Kept
        })?;
        let file = |mutant: &Mutant| scratch.root().join(mutant.path.to_path());
        match mutant {
            Some(mutant) => confinement.write(&file(mutant), mutant.text.as_bytes())?,
            // The files look new to a compiler, so that the control takes as long as a mutant does.
            None => (self.round.mutants.iter().map(file))
                .try_for_each(|file| confinement.write(&file, &fs_err::read(&file)?))?,
        }
        let checkout = Checkout { confinement: Some(&confinement), ..scratch.checkout() };
        let (mut gates, label) = (self.gates.clone(), format!("{label}-probe"));
        let folder = scratch.root().join(gates.folder.to_path());
        if let Some(tests) = gates.commands.get_mut(&GateKind::Test)
            && let Some(unlinted) = without_linters(tests, &folder)
        {
            *tests = unlinted;
        }
        let gates = &gates;
        let context =
            &mut GateContext { gates, timeout: limit, failing: &[], label, tell: &mut |_| {} };
        let mut run = |task| {
            let began = Instant::now();
            let report = runner.run(task, &self.scope, checkout, context)?;
            anyhow::Ok((report, began.elapsed()))
        };
        let (built, building) =
            if needs_build { run(Task::Gate(GateKind::Build))? } else { Default::default() };
        if built.has_failure() {
            return Ok(ConfinedRun { report: built, took: building, timed_out: false });
        }
        let (report, testing) = run(Task::Replay)?;
        Ok(ConfinedRun { report, took: building + testing, timed_out: testing >= limit })
    }

    /// Tells whether the tests may read the build gate's output. Those in Rust and Go compile their own.
    fn needs_build(&self) -> bool {
        let compiles = |test: &RepoPath| {
            matches!(Language::of(test.extension()), Some(Language::Rust | Language::Go))
        };
        self.gates.command(GateKind::Build).is_some()
            && !self.scope.files().is_some_and(|tests| tests.iter().all(compiles))
    }
}
