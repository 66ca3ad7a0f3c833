//! Work that has been merged onto other code must still add its tests, and they must still be proof.

use super::replay::{self, Replayed};
use super::{Judge, Judged, count, lacks_code};
use crate::cycle::{Author, Need, Red};
use crate::model::{Entry, Fault, Finding, Rejection, Report, Scope, Unit};

impl Judge<'_> {
    /// Rejects a merge that has cost a test, as when both sides gave one the same name.
    pub(super) fn none_lost_in_merge(&self, suite: &Report, evidence: &[&Entry]) -> Judged<()> {
        let Some(merge) = self.run.lane.cycle.merge else { return Ok(()) };
        let shadowed = self.facts.reading_since(&self.run.lane.base)?.diff.shadowed_tests();
        let is_short = merge.tests_added.is_some_and(|added| self.tests_added(suite) < added);
        if shadowed.is_empty() && !is_short {
            return Ok(());
        }
        let twins = shadowed.iter().map(|it| format!("{}::{}", it.path, it.name));
        let landed = evidence.iter().filter(|it| self.facts.baseline.passed(&it.id));
        let mut names: Vec<_> = twins.chain(landed.map(|it| it.id.clone())).collect();
        names.dedup();
        let findings = names.into_iter().map(|name| Finding::command(name, "")).collect();
        Err(Rejection::new(Fault::LostInMerge, findings).into())
    }

    /// Returns how many more tests `suite` ran than the baseline did.
    pub(super) fn tests_added(&self, suite: &Report) -> isize {
        let [now, before] = [&suite.entries, self.facts.baseline.tests()].map(count::ran);
        now.cast_signed() - before.cast_signed()
    }

    /// Rejects a claim to the user's failing tests, if another lane's work has mended them first.
    pub(super) fn mends_users_tests(&self, red: &Red, passing: &[&Entry]) -> Judged<()> {
        let is_taken = |entry: &&Entry| self.facts.baseline.passed(&entry.id);
        let is_merged = self.run.lane.cycle.merge.is_some();
        if is_merged && red.author == Author::User && passing.iter().all(is_taken) {
            let findings = passing.iter().map(|it| Finding::command(&it.id, "")).collect();
            return Err(Rejection::new(Fault::PassesAlready, findings).into());
        }
        Ok(())
    }

    /// Tells whether RED's tests fail on the run's start. That is proof where an earlier landing has met them already.
    pub(super) fn fails_at_the_start(&self, red: &Red, scope: &Scope) -> Result<bool, Need> {
        if self.run.lane.cycle.merge.is_none() {
            return Ok(false);
        }
        let is_own = |entry: &Entry| {
            entry.unit != Unit::Test
                || self.facts.baseline.test(&entry.id).is_none()
                || red.failing.iter().any(|it| it.id == entry.id)
        };
        let counts = |entry: &Entry| lacks_code(entry) && is_own(entry);
        let replayed = replay::on_old_code(self.facts, &self.run.trunk.start, scope, &counts)?;
        Ok(matches!(replayed, Replayed::Ran { failures, .. } if !failures.is_empty()))
    }
}
