//! The rules say what each phase asks of the tree. They judge trees, gate results and the syntax of a change. What the
//! agent says can waive a rule, at the price of a review item, but is never proof.

mod always_on;
mod baseline;
mod challenge;
mod concerns;
mod count;
mod coverage;
mod decide;
mod evidence;
mod footprint;
mod green;
mod guards;
mod merged;
mod old_tests;
mod probe;
mod red;
mod refactor;
mod removal;
mod replay;
mod shapes;
mod shifted;
mod snapshots;
mod standalone;
mod strength;
mod unreplayed;
mod validate;
mod verify;
mod worsening;

use std::collections::BTreeSet;

pub use always_on::{AlwaysOnState, Call, DEFAULT_MAX_BLOCKS, Ruling};
pub use replay::{blame_failed_build, excuse_older_tests};
pub use validate::Verified;
pub use verify::{Standing, Verdict, verify};

use super::{Facts, Need, Run};
use crate::model::{
    Baseline, Cause, Concern, Entry, FileRole, Missing, Rejection, RepoPath, Report, TreeId, Unit,
};
use crate::refusal::Refusal;

/// A halt is the reason why a rule gives no step.
pub enum Halt {
    Need(Need),
    Reject(Rejection),
    Block(Refusal),
}

type Judged<T> = Result<T, Halt>;

impl From<Need> for Halt {
    fn from(need: Need) -> Self {
        Self::Need(need)
    }
}

impl From<Rejection> for Halt {
    fn from(rejection: Rejection) -> Self {
        Self::Reject(rejection)
    }
}

pub struct Judge<'a> {
    run: &'a Run,
    facts: &'a Facts,
}

impl<'a> Judge<'a> {
    pub fn new(run: &'a Run, facts: &'a Facts) -> Self {
        Self { run, facts }
    }

    /// Returns the files whose tests this cycle has changed.
    fn touched(&self) -> Result<BTreeSet<RepoPath>, Need> {
        Ok(self.facts.changes_since(&self.run.lane.base)?.of(FileRole::Tests))
    }

    /// Returns the failures that this cycle must answer for. It blocks the run if no edit could fix one.
    fn new_failures(&self, report: &'a Report) -> Judged<Vec<&'a Entry>> {
        let touched = self.touched()?;
        let is_new = |entry: &&Entry| !self.facts.baseline.excuses(entry, &touched);
        let failures: Vec<_> = report.failures().filter(is_new).collect();
        self.block_on_missing(failures.iter().copied())?;
        Ok(failures)
    }

    /// Blocks the run if a failure is due to something that the machine lacks, unless the run itself brought the need
    /// in.
    fn block_on_missing(&self, failures: impl Iterator<Item = &'a Entry>) -> Judged<()> {
        let mut lacking = Vec::new();
        for entry in failures {
            let Some(missing) = entry.missing() else { continue };
            let is_new_test = entry.unit != Unit::Command && !self.facts.baseline.passed(&entry.id);
            let brought_in = !self.facts.mentions(&self.run.trunk.start, &missing.name)?
                && (is_new_test || self.facts.mentions(&self.facts.now, &missing.name)?);
            if !brought_in {
                lacking.push(missing);
            }
        }
        if lacking.is_empty() { Ok(()) } else { Err(Halt::Block(Missing::explain(lacking))) }
    }
}

impl Missing {
    /// Returns a refusal that gives the evidence and the remedy once for each missing thing.
    pub fn explain<'a>(all: impl IntoIterator<Item = &'a Self>) -> Refusal {
        let mut names = BTreeSet::new();
        let distinct: Vec<_> = all.into_iter().filter(|m| names.insert(&m.name)).take(5).collect();
        let evidence: Vec<_> = distinct.iter().map(|missing| missing.evidence.as_str()).collect();
        let hints = distinct.iter().map(|missing| missing.remedy.clone()).collect();
        Refusal { cause: evidence.join("\n"), hints }
    }
}

impl Concern {
    /// Returns this concern with the diff of `files` since `before`.
    fn showing(
        self,
        facts: &Facts,
        before: &TreeId,
        files: BTreeSet<RepoPath>,
    ) -> Result<Self, Need> {
        let diff = facts.diff_since(before, &files)?.to_owned();
        Ok(Self { diff, files, before: Some(before.clone()), ..self })
    }
}

/// Tells whether only the project's code can put a failure right, so that it can serve as RED.
fn lacks_code(entry: &Entry) -> bool {
    entry.unit != Unit::DocTest
        && matches!(
            entry.cause(),
            Some(Cause::Behaviour | Cause::SnapshotDiffers | Cause::Unwritten)
        )
}

/// Tells whether a failure on earlier code kept tests that run `today` from running at all. Their file did not load, or
/// the command stopped at a type checker that it had passed before.
fn hides_tests(entry: &Entry, baseline: &Baseline, today: &Report) -> bool {
    match entry.unit {
        Unit::Load => true,
        Unit::Command => !today.is_one_test() && !baseline.failed(&entry.id),
        Unit::Test | Unit::DocTest => false,
    }
}

fn ids<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<String> {
    entries.into_iter().map(|entry| entry.id.clone()).collect()
}

fn files<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> BTreeSet<RepoPath> {
    entries.into_iter().filter_map(|entry| entry.file.clone()).collect()
}

/// Returns the lines of a file's version that are not blank.
fn written_lines(text: &Option<String>) -> impl Iterator<Item = &str> {
    text.iter().flat_map(|it| it.lines()).filter(|line| !line.trim().is_empty())
}
