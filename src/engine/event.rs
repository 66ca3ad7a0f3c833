//! Events are everything that the engine has to say. One stream feeds the terminal, `--json` and the changelog.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::cycle::{Challenge, Phase, Progress, Question, Route, Run, Status, Step};
use crate::ecosystems::PackageCommand;
use crate::model::{
    CommitId, Edit, Evidence, GateKind, ProbeOutcome, Recording, RepoPath, Tally, Weakness,
};
use crate::text::some_of;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The checkpoint did not match its copy, and was restored from it.
    Restored,
    Archived {
        folder: String,
    },
    Started,
    Resumed,
    /// The request's file is no longer as the run read it.
    RequestChanged {
        reason: String,
    },
    /// A checkpoint with no copy was taken on, without its evidence.
    Adopted,
    /// The repository has no commit yet, and its first will take these files of the user's.
    FirstCommit {
        files: BTreeSet<RepoPath>,
    },
    /// A stash of the user's had been dropped, and is back.
    StashRestored {
        message: String,
    },
    /// The user's work in these files has been changed, and `command` brings it back.
    Rescued {
        files: BTreeSet<RepoPath>,
        command: String,
    },
    /// An archived run's lane held edits to these files, and `command` brings them back.
    Kept {
        files: BTreeSet<RepoPath>,
        command: String,
    },
    /// The user changed these files beside the run.
    UsersEdits {
        files: BTreeSet<RepoPath>,
    },
    Reopened {
        criteria: BTreeSet<u32>,
    },
    Baseline {
        failing: Vec<String>,
    },
    /// The tests fail only with our plugins, and are judged by their exit code from here on.
    PluginsDropped,
    /// The agent's plan cannot be used, so the request is the one criterion.
    PlanDropped {
        reason: String,
    },
    /// The order that the agent gave the criteria cannot be used, so they are taken as independent.
    OrderDropped {
        reason: String,
    },
    Planned,
    /// The agent's turn begins.
    Turn,
    Action {
        text: String,
    },
    /// This is a message from the agent's host, such as a warning.
    HostSaid {
        text: String,
    },
    Waiting {
        why: String,
        until: DateTime<Utc>,
    },
    TurnTimedOut,
    Edited {
        edit: Edit,
        file: RepoPath,
    },
    Running {
        task: Task,
        #[serde(skip_serializing_if = "Option::is_none")]
        question: Option<Question>,
    },
    Ran {
        task: Task,
        #[serde(skip_serializing_if = "Option::is_none")]
        question: Option<Question>,
        result: Tally,
        seconds: f64,
    },
    /// A gate has failed beside another lane's, and is run again alone.
    RunningAlone,
    Probing,
    /// The tests have run confined on the unchanged code, which probes are compared with.
    ProbeControl {
        passed: bool,
        seconds: f64,
    },
    Probed {
        function: String,
        outcome: ProbeOutcome,
        seconds: f64,
    },
    /// New functions could not be probed. Each reason is told once in a run.
    NotProbed {
        reason: String,
    },
    Passed {
        passed: Phase,
        detail: String,
    },
    Rejected {
        rejected: Phase,
        reason: String,
    },
    Committed {
        commit: CommitId,
        subject: String,
        files: BTreeSet<RepoPath>,
    },
    /// The work for these criteria has been taken from this bundle, and is still to be proved.
    Imported {
        file: String,
        criteria: BTreeSet<u32>,
    },
    /// A part of this bundle has not been taken.
    NotImported {
        file: String,
        reason: String,
    },
    /// Imported work is judged in place of a turn.
    Judging,
    /// The lane's work has been merged onto this commit.
    Merged {
        onto: CommitId,
    },
    /// The user's branch is now at this commit.
    Landed {
        branch: String,
        commit: CommitId,
        has_waited: bool,
    },
    /// Landing has to wait, and the run goes on.
    Held {
        reason: String,
    },
    /// The user has moved their branch to this commit, which the run now builds on.
    Followed {
        commit: CommitId,
    },
    /// What has landed needs this to be run in the user's tree.
    InstallNeeded {
        command: String,
    },
    /// The branch has been pushed, and its pull request opened or updated.
    Published {
        url: String,
        is_draft: bool,
    },
    NotPublished {
        reason: String,
    },
    Parked {
        criterion: u32,
        reason: String,
    },
    /// REFACTOR has passed with no turn.
    NoRefactor {
        reason: String,
    },
    /// The agent is shown these in a REFACTOR turn.
    Weak {
        findings: Vec<Weakness>,
    },
    Challenged {
        #[serde(flatten)]
        challenge: Challenge,
    },
    Note {
        reason: String,
    },
    Review {
        id: u32,
        reason: String,
    },
    /// The cycle for these criteria is over.
    Done {
        criteria: BTreeSet<u32>,
    },
    Ended {
        status: Status,
    },
}

/// A task is a command that auto-loop runs for itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Gate(GateKind),
    Tests(BTreeSet<RepoPath>),
    Rerun,
    /// This run of the tests shows whether they fail only with our plugins.
    WithoutPlugins,
    /// This run writes the missing snapshots.
    Record(Recording),
    Check(String),
    /// This brings a lane's lock file or its packages up to date.
    Packages(PackageCommand),
    Replay,
}

impl Event {
    /// Returns the events to emit before `step` is applied, and after.
    pub(super) fn about(step: &Step, run: &Run) -> (Option<Self>, Option<Self>) {
        let phase = run.lane.phase;
        let passed = |passed, detail: String| (Some(Self::Passed { passed, detail }), None);
        let reopened = |criteria: &_| Some(Self::Reopened { criteria: Clone::clone(criteria) });
        match step {
            Step::Baseline(_, removed) => (
                Some(Self::Baseline { failing: run.lane.failing.clone() }),
                reopened(removed).filter(|_| !removed.is_empty()),
            ),
            Step::DropPlugins => (None, Some(Self::PluginsDropped)),
            Step::Plan(_) => (None, Some(Self::Planned)),
            Step::Begin(..) if run.lane.cycle.import.is_some() => (None, Some(Self::Judging)),
            Step::Red(Route::Tests(red), _)
                if red.failing.iter().all(|it| red.is_untried(&it.id)) =>
            {
                let tests = some_of(red.failing.iter().map(|finding| &finding.id), 3);
                passed(Phase::Red, format!("waiting for a snapshot of the work: {tests}"))
            }
            Step::Red(Route::Tests(red), progress) => {
                let tests = some_of(red.failing.iter().map(|finding| &finding.id), 3);
                let how = if *progress == Progress::WorkDone { " without the work" } else { "" };
                passed(Phase::Red, format!("seen failing{how}: {tests}"))
            }
            Step::Red(Route::Covered, _) => {
                passed(Phase::Red, "the new tests check the code as it is".into())
            }
            Step::Red(Route::Unproved(reason), _) => {
                passed(Phase::Red, format!("unproved: {reason}"))
            }
            Step::Green(tidying) if run.lane.cycle.route.red().is_some() => {
                let why_not = match (tidying, run.options.refactor) {
                    _ if run.lane.cycle.refactored => None,
                    (Progress::WorkToDo, _) => None,
                    (Progress::WorkDone, Some(false)) => Some("no turn, as you asked"),
                    (Progress::WorkDone, _) => Some("nothing to tidy"),
                };
                (
                    passed(phase, "the tests pass".into()).0,
                    why_not.map(|why| Self::NoRefactor { reason: why.into() }),
                )
            }
            Step::Mend(findings) => (
                passed(phase, "the tests pass".into())
                    .0
                    .filter(|_| run.lane.cycle.route.red().is_some()),
                Some(Self::Weak { findings: findings.clone() }),
            ),
            Step::Valid(verified, _) => {
                let earlier = run.acceptance_criteria.iter().flat_map(|it| &it.evidence);
                let told: Vec<_> = earlier.filter_map(Evidence::not_probed).collect();
                // What follows a colon is only the details.
                let is_news = |why: &&str| {
                    told.iter().all(|it| it.split(':').next() != why.split(':').next())
                };
                let reason = verified.evidence().iter().find_map(|(_, it)| it.not_probed());
                (
                    passed(Phase::Validate, "the gates and guards hold".into()).0,
                    reason.filter(is_news).map(|why| Self::NotProbed { reason: why.into() }),
                )
            }
            Step::Committed(..) => {
                (None, Some(Self::Done { criteria: run.lane.cycle.criteria.clone() }))
            }
            Step::Reopen(broken) => (None, reopened(broken)),
            Step::Reject(rejection) | Step::Bar(rejection, _)
                if run.lane.turn.ended().is_some() =>
            {
                (Some(Self::Rejected { rejected: phase, reason: rejection.to_string() }), None)
            }
            _ => (None, None),
        }
    }
}

impl Task {
    /// Tells whether the task runs the test gate, other than as a replay.
    pub fn runs_the_tests(&self) -> bool {
        matches!(
            self,
            Self::Gate(GateKind::Test) | Self::Tests(_) | Self::Rerun | Self::WithoutPlugins
        )
    }
}
