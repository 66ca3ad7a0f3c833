//! Review items that a run and `verify` both raise.

use std::collections::BTreeSet;

use super::{files, ids};
use crate::cycle::{Concern, ConcernKind, Entry, Facts, Need, Part, TreeId};
use crate::text::some_of;

pub fn test_changed(facts: &Facts, before: &TreeId, failures: &[&Entry]) -> Result<Concern, Need> {
    let tests = ids(failures.iter().copied());
    let reason = format!("as written before, {} would fail on the new code", some_of(&tests, 5));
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
    let manifests = facts.changes_since(before)?.of(Part::RunnerSettings);
    let reason = format!("how the tests are run was changed in {}", some_of(&manifests, 5));
    let concern = Concern::new(ConcernKind::RunnerSettings, reason);
    (!manifests.is_empty()).then(|| concern.showing(facts, before, manifests)).transpose()
}
