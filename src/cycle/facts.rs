//! Facts are what has been observed of one tree. A rule that lacks a fact returns a [`Need`], which the engine gathers
//! before it asks again. So the rules stay pure, and nothing is run that they do not read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Permit, ProbeRound, Reading};
use crate::model::{
    Baseline, ChangeSummary, Changes, Class, Criterion, FileEdit, Finding, GateKind, Hidden, Leak,
    ProbeOutcome, RepoPath, Report, Scope, SnapshotChanges, TreeId,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Need {
    Changes(Span),
    Diff(Span, BTreeSet<RepoPath>),
    LineEdits(Span),
    /// What became of each file, with moves told from deletions?
    Summary(Span),
    /// What do the change's syntax trees show?
    Reading(Span),
    /// What do the syntax trees of these test files show, on the tree that is being judged?
    TestSources(BTreeSet<RepoPath>),
    /// What do the syntax trees show of the code that holds one of these names, or whose file has it?
    CodeNamed(BTreeSet<String>),
    /// What would the earlier tree be, had its tests been written with the change's new names?
    Renamed(Span),
    /// What has the change done to snapshots and golden files?
    Snapshots(Span),
    /// Does the tree have a file or a folder of this name, with or without an extension?
    File(TreeId, String),
    /// Does any file of the tree hold this word?
    Mention(TreeId, String),
    /// What would the tree be with only these paths of the span's change made to it?
    Graft(Span, BTreeSet<RepoPath>, TreeId),
    /// Which edits that git does not show have been made since then?
    Hidden(DateTime<Utc>),
    /// Which folders have been made since then, and hold nothing that a commit could?
    EmptyFolders(DateTime<Utc>),
    /// Which secrets' values has the change brought in, that HEAD does not hold?
    Leaks(Span),
    /// What would a clone of the run's commits hold?
    Committed,
    /// What did the gates write in the work tree? That must be taken in before the tree is judged.
    Settle,
    /// May this lane go on, given what the others are doing?
    Permit(Permit),
    Run(Execution),
    Replay(Box<Replay>),
    /// Do the tests pass on this tree when none of our plugins is loaded?
    WithoutPlugins(TreeId),
    /// Do the tests notice when new functions give wrong answers?
    Probe(ProbeRound),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Span {
    pub from: TreeId,
    pub to: TreeId,
}

/// An execution is a command to run on the tree that is being judged.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Execution {
    Gate(GateKind, Scope),
    /// The test gate runs once more, to tell a flaky test from a broken one.
    Rerun(Scope),
    Check(String),
}

/// A question is what a run in the scratch checkout is meant to find out.
///
/// It words the run's line and changes nothing that is run, so one result serves every question.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// Do the tests fail without the work?
    NewTestsOnOldCode,
    /// Do the tests still pass as they were written?
    OldTestsOnNewCode,
    /// Does what passes in the work tree pass in the scratch checkout too?
    Control,
    /// What did the gate show before the work?
    Baseline,
    /// Do the commits pass without the files that they do not hold?
    WithoutUncommitted,
    /// Does the evidence pass without what earlier runs of the gates left behind?
    WithoutLeftovers,
    /// Which files do the gates themselves write?
    GateWrites,
    /// Does a gate in a lane read the lane's code, or the user's?
    WhoseCode,
    /// Does what fails in a new lane pass in the user's own tree?
    InUsersTree,
}

impl Question {
    /// Tells whether only a run in the scratch checkout can answer it, whatever the work tree showed.
    pub fn is_about_the_checkout(self) -> bool {
        !matches!(self, Self::NewTestsOnOldCode | Self::OldTestsOnNewCode | Self::Baseline)
    }
}

/// A replay runs one gate in a scratch checkout, on one tree's test side and another's code.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Replay {
    pub question: Question,
    pub gate: GateKind,
    pub tests: TreeId,
    pub code: TreeId,
    pub scope: Scope,
    pub extras: Extras,
}

/// Extras say how the files around a replay's tree differ from those that a scratch checkout usually borrows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Extras {
    pub withheld: BTreeSet<RepoPath>,
    pub lent: BTreeSet<RepoPath>,
    /// Each of these files is as its copy at that path has it.
    pub replaced: BTreeMap<RepoPath, PathBuf>,
}

impl Extras {
    pub fn without(withheld: BTreeSet<RepoPath>) -> Self {
        Self { withheld, ..Self::default() }
    }

    pub fn with(lent: BTreeSet<RepoPath>) -> Self {
        Self { lent, ..Self::default() }
    }
}

impl Replay {
    /// Returns the replay that runs a whole gate on `tree` as it stands.
    pub fn of(question: Question, tree: &TreeId, gate: GateKind) -> Self {
        let (tests, code) = (tree.clone(), tree.clone());
        Self { question, gate, tests, code, scope: Scope::Suite, extras: Extras::default() }
    }
}

/// The committed state is what a clone of the run's commits would hold.
#[derive(Debug, Clone, Default)]
pub struct CommittedState {
    pub tree: TreeId,
    /// The run has moved these submodules to a commit that no remote is known to have.
    pub unpublished: BTreeSet<RepoPath>,
    /// The run has edited these ignored files, and the user's version of each is at that path.
    pub as_users: BTreeMap<RepoPath, PathBuf>,
}

#[derive(Debug, Default)]
pub struct Facts {
    /// This is the tree that is being judged.
    pub now: TreeId,
    pub baseline: Baseline,
    /// This is the checklist that PLAN left, or that the user approved.
    pub plan: Vec<Criterion>,
    /// This is the mistake in the settings with which RED tried to set up a test gate.
    pub bad_settings: Option<Finding>,
    pub changes: HashMap<Span, Changes>,
    pub diffs: HashMap<(Span, BTreeSet<RepoPath>), String>,
    pub line_edits: HashMap<Span, Vec<FileEdit>>,
    pub summaries: HashMap<Span, ChangeSummary>,
    pub readings: HashMap<Span, Reading>,
    pub test_sources: HashMap<BTreeSet<RepoPath>, Reading>,
    pub code_named: HashMap<BTreeSet<String>, Reading>,
    pub renamed: HashMap<Span, TreeId>,
    pub snapshots: HashMap<Span, SnapshotChanges>,
    pub files: HashMap<(TreeId, String), bool>,
    /// The run has made edits in these submodules, which no tree shows.
    pub edited_submodules: BTreeSet<RepoPath>,
    pub mentions: HashMap<(TreeId, String), bool>,
    pub grafts: HashMap<(Span, BTreeSet<RepoPath>, TreeId), Option<TreeId>>,
    pub hidden: Option<Hidden>,
    pub empty_folders: Option<BTreeSet<RepoPath>>,
    pub leaks: HashMap<Span, Vec<Leak>>,
    pub committed: Option<CommittedState>,
    /// This is set if a gate has run in the work tree since `now` was last compared with it.
    pub is_unsettled: bool,
    /// This has been granted for the next step.
    pub permit: Option<Permit>,
    pub reports: HashMap<Execution, Report>,
    pub passes_without_plugins: HashMap<TreeId, bool>,
    /// Each replay has a report, or the reason why it could not be run.
    pub replays: HashMap<Replay, Result<Report, String>>,
    /// Each round has an outcome for every mutant, or the reason why it has none.
    pub probes: HashMap<ProbeRound, Result<Vec<ProbeOutcome>, String>>,
}

impl Facts {
    pub fn new(now: TreeId, baseline: Baseline) -> Self {
        Self { now, baseline, ..Self::default() }
    }

    /// Forgets what was seen of the last tree. A gate that passed on this one is not run again.
    pub fn reset_to(&mut self, now: TreeId) {
        let edited_submodules = std::mem::take(&mut self.edited_submodules);
        *self = Self { edited_submodules, ..Self::new(now, std::mem::take(&mut self.baseline)) };
        self.recall(|report| report.class() == Class::Pass);
    }

    /// Takes the baseline's reports as facts, failures included. They hold while no turn has followed the baseline.
    pub fn trust_baseline(&mut self) {
        self.recall(|_| true);
    }

    fn recall(&mut self, is_wanted: impl Fn(&Report) -> bool) {
        for kind in self.baseline.reports().keys() {
            let known = self.baseline.known(&self.now, *kind);
            let Some(report) = known.filter(|report| is_wanted(report)) else { continue };
            self.reports
                .entry(Execution::Gate(*kind, Scope::Suite))
                .or_insert_with(|| report.clone());
        }
    }

    pub fn changes_since(&self, from: &TreeId) -> Result<&Changes, Need> {
        let span = self.since(from);
        self.changes.get(&span).ok_or(Need::Changes(span))
    }

    pub fn diff_since(&self, from: &TreeId, paths: &BTreeSet<RepoPath>) -> Result<&str, Need> {
        let key = (self.since(from), paths.clone());
        self.diffs.get(&key).map(String::as_str).ok_or(Need::Diff(key.0, key.1))
    }

    pub fn line_edits_since(&self, from: &TreeId) -> Result<&[FileEdit], Need> {
        let span = self.since(from);
        self.line_edits.get(&span).map(Vec::as_slice).ok_or(Need::LineEdits(span))
    }

    pub fn summary_since(&self, from: &TreeId) -> Result<&ChangeSummary, Need> {
        let span = self.since(from);
        self.summaries.get(&span).ok_or(Need::Summary(span))
    }

    pub fn reading_since(&self, from: &TreeId) -> Result<&Reading, Need> {
        self.reading(self.since(from))
    }

    pub fn reading(&self, span: Span) -> Result<&Reading, Need> {
        self.readings.get(&span).ok_or(Need::Reading(span))
    }

    pub fn snapshots_since(&self, from: &TreeId) -> Result<&SnapshotChanges, Need> {
        self.snapshots_between(from, &self.now)
    }

    pub fn snapshots_between(&self, from: &TreeId, to: &TreeId) -> Result<&SnapshotChanges, Need> {
        let span = Span { from: from.clone(), to: to.clone() };
        self.snapshots.get(&span).ok_or(Need::Snapshots(span))
    }

    /// Returns the files as they are now, as a change that adds them.
    pub fn test_sources(&self, files: &BTreeSet<RepoPath>) -> Result<&Reading, Need> {
        self.test_sources.get(files).ok_or_else(|| Need::TestSources(files.clone()))
    }

    /// Returns the code that holds one of `names`, or whose file has it, as a change that adds it.
    pub fn code_named(&self, names: BTreeSet<String>) -> Result<&Reading, Need> {
        self.code_named.get(&names).ok_or(Need::CodeNamed(names))
    }

    /// Returns the tree `version`, with its tests renamed as the code has been since.
    pub fn with_renames(&self, version: &TreeId) -> Result<&TreeId, Need> {
        self.reading_since(version)?;
        let span = self.since(version);
        self.renamed.get(&span).ok_or(Need::Renamed(span))
    }

    pub fn has_file(&self, tree: &TreeId, name: &str) -> Result<bool, Need> {
        let key = (tree.clone(), name.to_owned());
        self.files.get(&key).copied().ok_or(Need::File(key.0, key.1))
    }

    pub fn mentions(&self, tree: &TreeId, word: &str) -> Result<bool, Need> {
        let key = (tree.clone(), word.to_owned());
        self.mentions.get(&key).copied().ok_or(Need::Mention(key.0, key.1))
    }

    /// Tells whether the tests fail with our plugins, pass on `tree` without them, and fail with them again, as flaky
    /// ones would not.
    pub fn fails_only_with_plugins(&self, tree: &TreeId) -> Result<bool, Need> {
        let passes = self.passes_without_plugins.get(tree).copied();
        Ok(self.gate(GateKind::Test)?.suspects_plugins
            && passes.ok_or_else(|| Need::WithoutPlugins(tree.clone()))?
            && self.report(Execution::Rerun(Scope::Suite))?.suspects_plugins)
    }

    /// Returns the tree `onto` plus the tests that were written since `from`, or `None` if they conflict.
    pub fn graft_tests(&self, from: &TreeId, onto: &TreeId) -> Result<Option<&TreeId>, Need> {
        self.graft(from, self.changes_since(from)?.test_side(), onto)
    }

    /// Returns `onto` with only the edits that were made to `paths` since `from`.
    pub fn graft(
        &self,
        from: &TreeId,
        paths: BTreeSet<RepoPath>,
        onto: &TreeId,
    ) -> Result<Option<&TreeId>, Need> {
        let key = (self.since(from), paths, onto.clone());
        self.grafts.get(&key).map(Option::as_ref).ok_or(Need::Graft(key.0, key.1, key.2))
    }

    pub fn hidden_since(&self, time: DateTime<Utc>) -> Result<&Hidden, Need> {
        self.hidden.as_ref().ok_or(Need::Hidden(time))
    }

    pub fn empty_folders_since(&self, time: DateTime<Utc>) -> Result<&BTreeSet<RepoPath>, Need> {
        self.empty_folders.as_ref().ok_or(Need::EmptyFolders(time))
    }

    pub fn leaks_since(&self, from: &TreeId) -> Result<&[Leak], Need> {
        let span = self.since(from);
        self.leaks.get(&span).map(Vec::as_slice).ok_or(Need::Leaks(span))
    }

    pub fn committed(&self) -> Result<&CommittedState, Need> {
        self.committed.as_ref().ok_or(Need::Committed)
    }

    /// Returns the tree that is being judged, once what the gates wrote is known to be no part of it.
    pub fn settled(&self) -> Result<&TreeId, Need> {
        if self.is_unsettled { Err(Need::Settle) } else { Ok(&self.now) }
    }

    pub fn report(&self, execution: Execution) -> Result<&Report, Need> {
        self.reports.get(&execution).ok_or(Need::Run(execution))
    }

    pub fn gate(&self, kind: GateKind) -> Result<&Report, Need> {
        self.report(Execution::Gate(kind, Scope::Suite))
    }

    /// Returns a report of the test gate that covers at least `scope`.
    pub fn tests(&self, scope: &Scope) -> Result<&Report, Need> {
        self.gate(GateKind::Test)
            .or_else(|_| self.report(Execution::Gate(GateKind::Test, scope.clone())))
    }

    pub fn replay(
        &self,
        question: Question,
        tests: &TreeId,
        code: &TreeId,
        scope: &Scope,
    ) -> Result<Result<&Report, &str>, Need> {
        let (tests, scope) = (tests.clone(), scope.clone());
        self.replayed(Replay { tests, scope, ..Replay::of(question, code, GateKind::Test) })
    }

    /// Returns what a gate shows on `tree` in a scratch checkout, or why it could not be run there.
    pub fn gate_on(&self, tree: &TreeId, kind: GateKind) -> Result<Result<&Report, &str>, Need> {
        self.replayed(Replay::of(Question::Baseline, tree, kind))
    }

    pub fn replayed(&self, replay: Replay) -> Result<Result<&Report, &str>, Need> {
        let found = self.replays.get(&replay).ok_or_else(|| Need::Replay(replay.into()))?;
        Ok(found.as_ref().map_err(String::as_str))
    }

    pub fn probed(&self, round: ProbeRound) -> Result<Result<&[ProbeOutcome], &str>, Need> {
        let found = self.probes.get(&round).ok_or(Need::Probe(round))?;
        Ok(found.as_deref().map_err(String::as_str))
    }

    fn since(&self, from: &TreeId) -> Span {
        Span { from: from.clone(), to: self.now.clone() }
    }
}
