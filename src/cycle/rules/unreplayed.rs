//! Some edits go to review because no replay sees them. Manifests are replayed with the code, and a criterion's own
//! check is not replayed at all.

use super::{Judge, concerns, count, files};
use crate::cycle::{Need, Route};
use crate::model::{Concern, ConcernKind, Criterion, Edit, FileRole, GateKind, Unit};
use crate::text::some_of;

impl Judge<'_> {
    /// Returns an item if the runner's settings were changed. RED may change them, to set the runner up or to add a
    /// test, if that hides no test.
    pub(super) fn runner_settings_changed(&self) -> Result<Option<Concern>, Need> {
        let since = match self.run.lane.cycle.route.red() {
            Some(red) if !self.settings_may_hide_tests()? => &red.tests_tree,
            _ => &self.run.lane.base,
        };
        let is_put_back = self.run.lane.cycle.route == Route::Repair
            && !self.facts.changes_since(&self.run.trunk.start)?.touch(FileRole::RunnerSettings);
        if is_put_back { Ok(None) } else { concerns::runner_settings(self.facts, since) }
    }

    fn settings_may_hide_tests(&self) -> Result<bool, Need> {
        let before = self.facts.baseline.tests();
        if before.iter().any(|entry| entry.unit == Unit::Command && entry.passed()) {
            let changes = self.facts.changes_since(&self.run.lane.base)?;
            return Ok(changes.0.iter().any(concerns::rewrites_settings));
        }
        Ok(count::any_gone(before, self.facts.gate(GateKind::Test)?))
    }

    /// Returns an item if a file that a check rests on was edited.
    ///
    /// A check rests on the files that it names and, while it is in hand, on any script or fixture. Files that the run
    /// itself added are its work, and the suite's own are guarded by replay.
    pub(super) fn check_changed(&self) -> Result<Option<Concern>, Need> {
        let run = self.run;
        let checks: Vec<_> = run.acceptance_criteria.iter().filter_map(Criterion::check).collect();
        if checks.is_empty() {
            return Ok(None);
        }
        let is_in_hand = run.in_hand().any(|criterion| criterion.check().is_some());
        let in_cycle = self.facts.changes_since(&run.lane.base)?.test_side();
        let unguarded = &in_cycle - &files(self.facts.baseline.tests());
        let edited = self.facts.changes_since(&run.trunk.start)?.paths(|change| {
            let is_named = checks.iter().any(|check| check.contains(change.path.file_name()));
            let is_support = matches!(change.role, FileRole::Support | FileRole::RunnerConfig);
            unguarded.contains(&change.path)
                && change.edit != Edit::Added
                && (is_named || (is_in_hand && is_support))
        });
        let reason = format!("what a check rests on was changed: {}", some_of(&edited, 5));
        let concern = Concern::new(ConcernKind::RunnerSettings, reason);
        (!edited.is_empty())
            .then(|| concern.showing(self.facts, &run.trunk.start, edited))
            .transpose()
    }
}
