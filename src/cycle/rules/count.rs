//! Tests are counted, not matched by id: honest work renames, moves and re-parametrises them.

use std::collections::HashSet;

use crate::cycle::Red;
use crate::model::{
    Baseline, Changes, Edit, Entry, Fault, FileRole, Finding, Rejection, Report, Scope, Unit,
};

fn has_run(entry: &&Entry) -> bool {
    entry.unit == Unit::Test && !entry.skipped()
}

pub fn ran(entries: &[Entry]) -> usize {
    entries.iter().filter(has_run).count()
}

/// Returns the tests that ran in `before`, and not in `after` under the same id.
pub fn gone<'a>(before: &'a [Entry], after: &Report) -> Vec<&'a Entry> {
    let present: HashSet<_> = after.entries.iter().filter(has_run).map(|e| &e.id).collect();
    before.iter().filter(has_run).filter(|entry| !present.contains(&entry.id)).collect()
}

/// Tells whether a test, or a file that did not load, has left no trace in `after`.
pub fn any_gone(before: &[Entry], after: &Report) -> bool {
    let files: HashSet<_> = after.entries.iter().map(|entry| &entry.file).collect();
    let is_left_out = |entry: &Entry| {
        entry.unit == Unit::Load && entry.file.is_some() && !files.contains(&entry.file)
    };
    !gone(before, after).is_empty() || before.iter().any(is_left_out)
}

/// Rejects a suite that newly skips a test, or runs fewer than the baseline's plus `added`, less those that may go.
pub fn none_lost(
    baseline: &Baseline,
    suite: &Report,
    added: usize,
    may_go: &[&Entry],
) -> Result<(), Rejection> {
    let ran_before = |entry: &&Entry| baseline.test(&entry.id).is_some_and(|old| has_run(&old));
    let skipped: Vec<_> = suite.entries.iter().filter(|e| e.skipped()).filter(ran_before).collect();
    if !skipped.is_empty() {
        return Err(Rejection::of(Fault::Skipped, skipped, suite));
    }
    if ran(&suite.entries) + may_go.len() < ran(baseline.tests()) + added {
        let mut lost = gone(baseline.tests(), suite);
        lost.retain(|entry| !may_go.contains(entry));
        return Err(fewer(lost, suite));
    }
    Ok(())
}

/// Rejects a change that deletes more test files than it adds, its evidence aside. Where the suite is one test, files
/// are all that can be counted.
pub fn no_file_lost(changes: &Changes, red: Option<&Red>) -> Result<(), Rejection> {
    let files =
        |edit| changes.paths(|change| change.role == FileRole::Tests && change.edit == edit);
    let (added, deleted) = (files(Edit::Added), files(Edit::Deleted));
    let evidence =
        red.and_then(|red| red.scope.files()).is_some_and(|own| !own.is_disjoint(&added));
    if deleted.len() + usize::from(evidence) <= added.len() {
        return Ok(());
    }
    let findings = deleted.iter().map(|file| Finding::command(file.as_str(), "")).collect();
    Err(Rejection::new(Fault::FewerTests, findings))
}

/// Rejects edited files that run fewer tests than their earlier version does on the same code. This sees tests that no
/// baseline holds, because they were new or their file did not load.
pub fn none_dropped(replayed: &Report, suite: &Report, edited: &Scope) -> Result<(), Rejection> {
    let within = |report: &Report| -> Vec<Entry> {
        report.entries.iter().filter(|entry| edited.covers(entry)).cloned().collect()
    };
    let before = within(replayed);
    if ran(&within(suite)) < ran(&before) {
        Err(fewer(gone(&before, suite), suite))
    } else {
        Ok(())
    }
}

/// Returns how many tests the evidence adds to the suite.
///
/// `exact` holds the ids that were seen failing. The other evidence is whatever is new in its files, which may be an
/// old test that was renamed or moved there.
pub fn added(baseline: &Baseline, suite: &Report, evidence: &[&Entry], exact: &[Finding]) -> usize {
    let exact: HashSet<_> = exact.iter().map(|finding| &finding.id).collect();
    let new = evidence.iter().filter(|e| e.unit == Unit::Test && baseline.test(&e.id).is_none());
    let (named, inferred): (Vec<&Entry>, Vec<_>) = new.partition(|entry| exact.contains(&entry.id));
    let files: HashSet<_> = inferred.iter().map(|entry| &entry.file).collect();
    let names: HashSet<_> = inferred.iter().map(|entry| own_name(entry)).collect();
    let reappears = |entry: &&Entry| files.contains(&entry.file) || names.contains(own_name(entry));
    let renamed = gone(baseline.tests(), suite).into_iter().filter(reappears).count();
    named.len() + inferred.len().saturating_sub(renamed).max(inferred.len().min(1))
}

/// Returns a test's name without its file, module or group.
fn own_name(entry: &Entry) -> &str {
    entry.id.rsplit([':', '>', '.']).next().unwrap_or_default().trim()
}

fn fewer(gone: Vec<&Entry>, suite: &Report) -> Rejection {
    let findings = Finding::list(gone).iter().map(Finding::without_message).collect();
    Rejection { log: suite.log.clone(), ..Rejection::new(Fault::FewerTests, findings) }
}
