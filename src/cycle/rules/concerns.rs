//! These functions build the review items that both a run and `verify` raise.

use std::collections::BTreeSet;

use super::{files, ids};
use crate::cycle::{Facts, Need};
use crate::model::{Change, Concern, ConcernKind, Edit, Entry, FileRole, TreeId, Unit};
use crate::text::some_of;

pub fn test_changed(facts: &Facts, before: &TreeId, failures: &[&Entry]) -> Result<Concern, Need> {
    let tests = ids(failures.iter().copied());
    let name = |entry: &&Entry| match entry.unit {
        Unit::Test | Unit::DocTest => entry.id.clone(),
        Unit::Load => format!("the tests in {}", entry.id),
        Unit::Command => "the suite".to_owned(),
    };
    let names = some_of(failures.iter().map(name), 3);
    let reason = format!("as written before, {names} would fail on the new code");
    let edited = facts.changes_since(before)?.test_side();
    let named: BTreeSet<_> =
        files(failures.iter().copied()).intersection(&edited).cloned().collect();
    let shown = if named.is_empty() { edited } else { named };
    Concern::new(ConcernKind::TestChanged, reason).about(tests).showing(facts, before, shown)
}

pub fn unavailable(facts: &Facts, before: &TreeId, why: &str) -> Result<Concern, Need> {
    let reason = format!("tests were edited, and could not be replayed: {why}");
    let edited = facts.changes_since(before)?.test_side();
    Concern::new(ConcernKind::ReplayUnavailable, reason).showing(facts, before, edited)
}

pub fn runner_settings(facts: &Facts, before: &TreeId) -> Result<Option<Concern>, Need> {
    let manifests = facts.changes_since(before)?.of(FileRole::RunnerSettings);
    let reason = format!("how the gates are run was changed in {}", some_of(&manifests, 5));
    let concern = Concern::new(ConcernKind::RunnerSettings, reason);
    (!manifests.is_empty()).then(|| concern.showing(facts, before, manifests)).transpose()
}

/// Tells whether a change does more to the runner's settings than add to them, as a new test's line in a recipe does.
pub fn rewrites_settings(change: &Change) -> bool {
    change.role == FileRole::RunnerSettings && change.edit != Edit::Added
}
