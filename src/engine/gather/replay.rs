//! Runs one version's tests on another's code, in the scratch checkout.

use std::collections::BTreeSet;

use anyhow::Result;

use super::FactGatherer;
use crate::cycle::{Facts, Replay};
use crate::engine::Task;
use crate::engine::gate_runner::GateContext;
use crate::model::{Class, Edit, Entry, GateKind, Report, Scope, TreeId, Unit};
use crate::test_side::TestSideRules;

impl FactGatherer<'_> {
    pub(super) fn replay(
        &mut self,
        replay: &Replay,
        rules: &TestSideRules,
        facts: &Facts,
        context: &mut GateContext,
    ) -> Result<Report> {
        let Replay { gate, tests, code, scope, withheld } = replay;
        let newer = if *code == facts.now { code } else { tests };
        let tree = if tests == code {
            code.clone()
        } else {
            rules.compose(self.repo, tests, code, newer)?
        };
        let key = (tree.clone(), self.within(&tree, scope)?, withheld.clone(), *gate);
        if key.1.is_empty() {
            return Ok(Report::default());
        }
        if let Some(report) = self.replayed.get(&key) {
            return Ok(report.clone());
        }
        // Build output that was copied from the work tree is today's code until it is built again.
        let feeds_tests = |build: &&str| !build.starts_with("cargo ") && !build.starts_with("go ");
        let (scratch, runner) = self.check_out(&tree, withheld)?;
        let build = context.gates.command(GateKind::Build).filter(|_| *gate != GateKind::Build);
        let build = match build.filter(feeds_tests) {
            Some(_) => runner.run(Task::Gate(GateKind::Build), &Scope::Suite, scratch, context)?,
            None => Report::default(),
        };
        if *gate != GateKind::Test {
            let report = runner.run(Task::Gate(*gate), &Scope::Suite, scratch, context)?;
            self.replayed.insert(key, report.clone());
            return Ok(report);
        }
        let mut report = runner.run(Task::Replay, &key.1, scratch, context)?;
        // So today's tests that pass after a failed build have not been tried on the old code.
        if *tests == facts.now
            && report.class() == Class::Pass
            && !facts.baseline.gate_failed(GateKind::Build)
        {
            let unbuilt = build.failures().map(|entry| Entry { unit: Unit::Load, ..entry.clone() });
            let unbuilt: Vec<_> = unbuilt.collect();
            if !unbuilt.is_empty() {
                report.entries = unbuilt;
            }
        }
        if report.entries.iter().any(Entry::failed_outside_tests)
            && self.ran_all_that_differ(&report, &tree, &facts.now, rules)?
        {
            report.entries.retain(|entry| !entry.failed_outside_tests());
        }
        self.replayed.insert(key, report.clone());
        Ok(report)
    }

    /// Whether `tree` has an older test side, and the runner itself answered for each older file.
    /// Old tests cover less of new code, and that is no failure of theirs.
    fn ran_all_that_differ(
        &self,
        report: &Report,
        tree: &TreeId,
        now: &TreeId,
        rules: &TestSideRules,
    ) -> Result<bool> {
        let changes = rules.changes(self.repo, tree, now)?;
        let older = changes.paths(|it| it.role.is_test_side() && it.edit != Edit::Added);
        let ran: BTreeSet<_> = report.entries.iter().filter_map(|it| it.file.clone()).collect();
        Ok(!changes.test_side().is_empty() && older.is_subset(&ran))
    }
}
