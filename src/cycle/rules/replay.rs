//! A replay runs one version's test side on another version's code.

use std::collections::HashSet;

use super::{files, lacks_code};
use crate::cycle::{Extras, Facts, Need, Question, Replay};
use crate::model::{Changes, Class, Edit, Entry, FileRole, GateKind, Report, Scope, TreeId, Unit};
use crate::text::{clip_middle, one_line};

pub enum Replayed<'a> {
    /// The replay ran. `failures` holds only those that the caller asked for.
    Ran { report: &'a Report, failures: Vec<&'a Entry> },
    /// The replay could not be run or trusted, for this reason. That is never proof and never a rejection.
    Unavailable(String),
}

/// Replays today's tests on earlier code, where they should fail.
pub fn on_old_code<'a>(
    facts: &'a Facts,
    code: &TreeId,
    scope: &Scope,
    counts: &dyn Fn(&Entry) -> bool,
) -> Result<Replayed<'a>, Need> {
    let replay = Replay {
        tests: facts.now.clone(),
        scope: scope.clone(),
        extras: Extras::without(facts.edited_submodules.clone()),
        ..Replay::of(Question::NewTestsOnOldCode, code, GateKind::Test)
    };
    trusted(facts, facts.replayed(replay)?, scope, counts)
}

/// Replays earlier tests on today's code, where they should pass unless they fail today as well.
///
/// Whatever the code has renamed since is renamed in them too.
pub fn of_old_tests<'a>(
    facts: &'a Facts,
    tests: &TreeId,
    scope: &Scope,
    counts: &dyn Fn(&Entry) -> bool,
) -> Result<Replayed<'a>, Need> {
    let failing_today = failing_ids(facts.tests(&Scope::Suite)?);
    let counts = |entry: &Entry| {
        entry.unit != Unit::DocTest && !failing_today.contains(entry.id.as_str()) && counts(entry)
    };
    // The tests may have moved, so the scratch is tried on the files that hold them today.
    let today = scope.with(facts.changes_since(tests)?.of(FileRole::Tests));
    let replayed =
        facts.replay(Question::OldTestsOnNewCode, facts.with_renames(tests)?, &facts.now, scope)?;
    trusted(facts, replayed, &today, &counts)
}

/// Returns a replay's result if the scratch checkout can be trusted. One that is set up wrongly fails any test, so
/// today's tests must first do as well on today's code there as they do in the work tree.
fn trusted<'a>(
    facts: &'a Facts,
    replayed: Result<&'a Report, &str>,
    control: &Scope,
    counts: &dyn Fn(&Entry) -> bool,
) -> Result<Replayed<'a>, Need> {
    let report = match replayed {
        Ok(report) => report,
        Err(why) => return Ok(Replayed::Unavailable(why.to_owned())),
    };
    let failures: Vec<_> = report.failures().filter(|entry| counts(entry)).collect();
    let is_in_doubt = report.failures().any(|entry| entry.unit != Unit::Test && !lacks_code(entry));
    if failures.is_empty() && !is_in_doubt {
        return Ok(Replayed::Ran { report, failures });
    }
    let expected = failing_ids(facts.tests(control)?);
    let is_surprise = |entry: &&Entry| !expected.contains(entry.id.as_str());
    Ok(
        match facts
            .replay(Question::Control, &facts.now, &facts.now, control)?
            .map(|r| r.failures().find(is_surprise))
        {
            Ok(None) => Replayed::Ran { report, failures },
            Ok(Some(entry)) => Replayed::Unavailable(fails_only_in_scratch(entry)),
            Err(why) => Replayed::Unavailable(why.to_owned()),
        },
    )
}

/// Returns why no replay can be trusted, given a failure of the control.
pub fn fails_only_in_scratch(entry: &Entry) -> String {
    let message = entry.failure().map_or("", |failure| &failure.message);
    format!(
        "{} fails in a scratch checkout only: {}",
        entry.id,
        one_line(&clip_middle(message, 300))
    )
}

/// Makes a failed build the result of today's tests, unless they found fault with the code
/// themselves. Otherwise they passed, or could not start, without having tried that code.
pub fn blame_failed_build(report: &mut Report, build: &Report, replay: &Replay, facts: &Facts) {
    let is_of_todays_tests = replay.gate == GateKind::Test && replay.tests == facts.now;
    let is_news = build.has_failure() && !facts.baseline.gate_failed(GateKind::Build);
    let has_own_verdict = matches!(report.class(), Class::Code | Class::NoTests);
    if is_of_todays_tests && is_news && !has_own_verdict {
        let unloaded = build.failures().map(|entry| Entry { unit: Unit::Load, ..entry.clone() });
        report.entries = unloaded.collect();
    }
}

/// Drops a failure outside any test from a replay of older tests, if the runner answered for each
/// file that `changes` has edited since. Old tests cover less of new code, through no fault of theirs.
pub fn excuse_older_tests(report: &mut Report, changes: &Changes) {
    let mut older = changes.paths(|it| it.role.is_test_side() && it.edit != Edit::Added);
    // syrupy fails a run for the snapshots that only newer tests use.
    older.retain(|file| file.extension() != "ambr");
    if !changes.test_side().is_empty() && older.is_subset(&files(&report.entries)) {
        report.entries.retain(|entry| !entry.failed_outside_tests());
    }
}

fn failing_ids(report: &Report) -> HashSet<&str> {
    report.failures().map(|entry| entry.id.as_str()).collect()
}
