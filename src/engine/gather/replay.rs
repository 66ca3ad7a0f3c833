//! Runs a gate on one version's tests and another's code, unless an earlier run has the answer.

use anyhow::Result;

use super::FactGatherer;
use super::known::{Observation, Place, ResultKey};
use crate::cycle::{self, Extras, Facts, Question, Replay};
use crate::engine::Task;
use crate::engine::gate_runner::GateContext;
use crate::model::{Entry, FileRole, GateKind, Gates, Report, Scope};
use crate::test_side::TestSideRules;

impl FactGatherer<'_> {
    pub(super) fn replay(
        &mut self,
        replay: &Replay,
        rules: &TestSideRules,
        facts: &Facts,
        context: &mut GateContext,
    ) -> Result<Report> {
        let Replay { gate, tests, code, scope, .. } = replay;
        let newer = if *code == facts.now { code } else { tests };
        let tree = if tests == code {
            code.clone()
        } else {
            rules.compose(self.repo, tests, code, newer)?
        };
        let scope = self.runnable(&tree, scope, context.gates)?;
        if scope.is_empty() {
            return Ok(Report::default());
        }
        // Different versions often compose to the same tree.
        let composed = Replay { tests: tree.clone(), code: tree.clone(), scope, ..replay.clone() };
        let task = if *gate == GateKind::Test { Task::Replay } else { Task::Gate(*gate) };
        let Observation { build, mut report, .. } =
            match self.seen_in_work_tree(&task, &composed, context.gates) {
                Some(seen) => seen,
                None => self.observe_in_scratch(&task, &composed, rules, facts, context)?,
            };
        cycle::blame_failed_build(&mut report, &build, replay, facts);
        if tests != code && report.entries.iter().any(Entry::failed_outside_tests) {
            let changes = rules.changes(self.repo, &tree, &facts.now)?;
            cycle::excuse_older_tests(&mut report, &changes);
        }
        Ok(report)
    }

    /// Returns what the work tree showed when it held the replay's files, and was built from them.
    fn seen_in_work_tree(
        &mut self,
        task: &Task,
        replay: &Replay,
        gates: &Gates,
    ) -> Option<Observation> {
        if replay.question.is_about_the_checkout() || replay.extras != Extras::default() {
            return None;
        }
        let mut find = |task, scope| {
            self.known.find(&ResultKey::new(task, gates, &replay.code, Place::WorkTree), scope)
        };
        let build = match gates.command(GateKind::Build) {
            Some(_) => find(&Task::Gate(GateKind::Build), &Scope::Suite)?.report,
            None => Report::default(),
        };
        Some(Observation { build, ..find(task, &replay.scope)? })
    }

    /// Returns what `task` shows on the code of `replay` in the scratch checkout.
    pub(super) fn observe_in_scratch(
        &mut self,
        task: &Task,
        replay: &Replay,
        rules: &TestSideRules,
        facts: &Facts,
        context: &mut GateContext,
    ) -> Result<Observation> {
        let place = Place::Scratch {
            build: context.gates.command(GateKind::Build).map(Into::into),
            extras: replay.extras.clone(),
        };
        let subject = ResultKey::new(task, context.gates, &replay.code, place);
        if let Some(known) = self.known.find(&subject, &replay.scope) {
            return Ok(known);
        }
        // The build makes its own output anew, so withholding that changes nothing and needs no run of its own.
        let (output, mut same) = (self.build_output(&facts.now, rules, context)?, replay.clone());
        same.extras.withheld.retain(|file| !file.is_within(&output));
        same.extras.replaced.retain(|file, _| !file.is_within(&output));
        if same != *replay {
            let seen = self.observe_in_scratch(task, &same, rules, facts, context)?;
            self.known.add(&subject, seen.clone())?;
            return Ok(seen);
        }
        let mut scope = self.widened(replay, rules, facts, context.gates)?;
        loop {
            let wide = Replay { scope, ..replay.clone() };
            let seen = self.run_in_scratch(task.clone(), &wide, &facts.now, rules, context)?;
            let answer = seen.narrowed_to(&replay.scope);
            self.known.add(&subject, seen)?;
            match answer {
                Some(answer) => return Ok(answer),
                // A file that was not asked for failed to load, and may have kept the rest from running.
                None => scope = replay.scope.clone(),
            }
        }
    }

    /// Returns the tests to run. A control takes all that the cycle has touched, so that one serves
    /// for each of its replays.
    fn widened(
        &self,
        replay: &Replay,
        rules: &TestSideRules,
        facts: &Facts,
        gates: &Gates,
    ) -> Result<Scope> {
        let base = &facts.baseline.tree;
        if replay.question != Question::Control
            || replay.scope == Scope::Suite
            || !self.repo.has_tree(base)
        {
            return Ok(replay.scope.clone());
        }
        let touched = rules.changes(self.repo, base, &replay.code)?.of(FileRole::Tests);
        self.runnable(&replay.code, &replay.scope.with(touched), gates)
    }
}
