//! Edits that no replay sees, and that so go to review: manifests travel with the code, and a
//! criterion's own check is not replayed.

use std::collections::BTreeSet;

use super::{Judge, concerns, count, files};
use crate::cycle::{
    Change, Concern, ConcernKind, Edit, GateKind, Need, Part, RepoPath, Route, Unit,
};
use crate::text::some_of;

impl Judge<'_> {
    /// RED may change the runner's settings, to set it up or to add a test, if that hides no test.
    pub(super) fn runner_settings_changed(&self) -> Result<Option<Concern>, Need> {
        let since = match self.run.cycle.route.red() {
            Some(red) if !self.settings_may_hide_tests()? => &red.version,
            _ => &self.run.work.base,
        };
        let is_put_back = self.run.cycle.route == Route::Repair
            && !self.facts.changes_since(&self.run.work.start)?.touch(Part::RunnerSettings);
        if is_put_back { Ok(None) } else { concerns::runner_settings(self.facts, since) }
    }

    fn settings_may_hide_tests(&self) -> Result<bool, Need> {
        let before = self.facts.known.tests();
        if before.iter().any(|entry| entry.unit == Unit::Command && entry.passed()) {
            let changes = self.facts.changes_since(&self.run.work.base)?;
            return Ok(changes.0.iter().any(concerns::rewrites_settings));
        }
        Ok(count::any_gone(before, self.facts.gate(GateKind::Test)?))
    }

    /// What a check may rest on: the test side as the cycle found it, and the files that the command
    /// names as the run found them. The suite's own files are guarded by replay.
    pub(super) fn check_changed(&self) -> Result<Option<Concern>, Need> {
        let checks: Vec<_> = self.run.in_hand().filter_map(|criterion| criterion.check()).collect();
        if checks.is_empty() {
            return Ok(None);
        }
        let (work, in_suite) = (&self.run.work, files(self.facts.known.tests()));
        let is_unguarded = |change: &Change| {
            change.part.is_test_side()
                && change.edit != Edit::Added
                && !in_suite.contains(&change.path)
        };
        let is_named = |path: &RepoPath| checks.iter().any(|it| it.contains(path.file_name()));
        let in_cycle = self.facts.changes_since(&work.base)?.paths(is_unguarded);
        let edited: BTreeSet<_> = self.facts.changes_since(&work.start)?.paths(|change| {
            let may_be_read = change.part != Part::Tests && in_cycle.contains(&change.path);
            is_unguarded(change) && (may_be_read || is_named(&change.path))
        });
        let reason = format!("the check passed after {} was changed", some_of(&edited, 5));
        let concern = Concern::new(ConcernKind::RunnerSettings, reason);
        (!edited.is_empty()).then(|| concern.showing(self.facts, &work.start, edited)).transpose()
    }
}
