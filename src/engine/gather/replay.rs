//! Runs a gate on one version's tests and another's code, in the scratch checkout.

use anyhow::Result;

use super::FactGatherer;
use super::scratch::ScratchRun;
use crate::cycle::{self, Facts, Question, Replay};
use crate::engine::Task;
use crate::engine::gate_runner::GateContext;
use crate::model::{Entry, GateKind, Report};
use crate::test_side::TestSideRules;

impl FactGatherer<'_> {
    pub(super) fn replay(
        &mut self,
        replay: &Replay,
        rules: &TestSideRules,
        facts: &Facts,
        context: &mut GateContext,
    ) -> Result<Report> {
        let Replay { gate, tests, code, scope, withheld, lent, .. } = replay;
        let newer = if *code == facts.now { code } else { tests };
        let tree = if tests == code {
            code.clone()
        } else {
            rules.compose(self.repo, tests, code, newer)?
        };
        let scope = self.within(&tree, scope)?;
        if scope.is_empty() {
            return Ok(Report::default());
        }
        // Different versions often compose to the same tree.
        let composed = Replay {
            scope,
            withheld: withheld.clone(),
            lent: lent.clone(),
            ..Replay::of(Question::Control, &tree, *gate)
        };
        let ScratchRun { build, mut report } = match self.replayed.get(&composed) {
            Some(ran) => ran.clone(),
            None => {
                let task = if *gate == GateKind::Test { Task::Replay } else { Task::Gate(*gate) };
                let ran = self.run_in_scratch(task, &composed, &facts.now, context)?;
                self.replayed.insert(composed, ran.clone());
                ran
            }
        };
        cycle::blame_failed_build(&mut report, &build, replay, facts);
        if tests != code && report.entries.iter().any(Entry::failed_outside_tests) {
            let changes = rules.changes(self.repo, &tree, &facts.now)?;
            cycle::excuse_older_tests(&mut report, &changes);
        }
        Ok(report)
    }
}
