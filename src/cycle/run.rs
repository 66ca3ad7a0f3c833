//! `Run` is a run's whole state. The checkpoint stores it, so its fields are a contract with users' scripts and with
//! other versions of auto-loop.

use std::collections::BTreeSet;
use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{
    Challenge, Closing, KeptWork, Lane, Ownership, PrivateLane, Queued, Shard, Trunk, Turn,
};
use crate::model::{
    Agent, Attempt, ChangeSummary, Concern, ConcernKind, Criterion, Evidence, Gates, Intake,
    Limits, Measure, PullRequest, RepoPath, ReviewItem, Spent, Tally, TreeId, WordedBy,
};
use crate::refusal::Refusal;
use crate::request::{self, Intent};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub mode: Mode,
    pub status: Status,
    /// This says why the run is not in progress, and what would let it go on.
    pub reason: Option<Refusal>,
    pub current_iteration: u32,
    pub max_iterations: u32,
    pub started_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub completed_at: Option<DateTime<Utc>>,
    pub gates: Gates,
    pub agent: Agent,
    /// The title is the request in one line. The fields that hooks read come before it, so a large run costs them
    /// nothing.
    pub title: String,
    pub request: String,
    pub acceptance_criteria: Vec<Criterion>,
    #[serde(default)]
    pub intake: Intake,
    /// This is absent until the challenge has been held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenge: Option<Challenge>,
    /// These items wait for the user's decision.
    pub review: Vec<ReviewItem>,
    /// Notes say what the user should know. They hold nothing up.
    #[serde(default)]
    pub notes: Vec<Concern>,
    pub accepted: Vec<ReviewItem>,
    /// The user sent these items back to the agent.
    pub reopened: Vec<ReviewItem>,
    pub attempts: Vec<Attempt>,
    pub last_test_result: Option<Tally>,
    pub files_changed: BTreeSet<RepoPath>,
    #[serde(default)]
    pub change: ChangeSummary,
    pub summary: Option<String>,
    pub key_learnings: Vec<String>,
    pub guidance: Vec<String>,
    pub options: Options,
    pub limits: Limits,
    pub spent: Spent,
    /// This is present if the user has asked for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
    pub trunk: Trunk,
    pub lane: Lane,
    pub ownership: Ownership,
    #[serde(default)]
    pub lanes: Vec<PrivateLane>,
    /// The first in the queue commits next.
    #[serde(default)]
    pub queue: Vec<Queued>,
    /// These cycles are in no checkout. Each goes on when its criterion is next taken.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shelved: Vec<Lane>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closing: Option<Closing>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<KeptWork>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Tdd,
    Iterate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InProgress,
    Stopped,
    Blocked,
    MaxIterationsReached,
    BudgetReached,
    Completed,
    NeedsReview,
    Failed,
    Abandoned,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Baseline,
    Plan,
    Approve,
    Red,
    Green,
    Refactor,
    Attempt,
    Validate,
    Commit,
    Decide,
    Challenge,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// This says whether REFACTOR gets a turn. If it is absent, REFACTOR gets one when there is work for it.
    pub refactor: Option<bool>,
    /// Whether there is a challenge. If this is absent, there is one when the agent wrote the criteria.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub challenge: Option<bool>,
    /// In a strict run, every note is a review item.
    #[serde(default)]
    pub strict: bool,
    pub approve: bool,
    /// A child agent then works in the user's tree, and not in a private lane.
    #[serde(default)]
    pub in_place: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jobs: Option<u32>,
    /// This is set once the request or a plan has said which criteria depend on which.
    #[serde(default)]
    pub is_ordered: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The run exists only for its plan turn, and ends with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_plan_only: bool,
    /// Lanes then run their gates one at a time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exclusive_gates: bool,
    pub notify: Option<String>,
    /// A child may also run the commands that start with these, and write to these paths.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

impl Run {
    /// Returns a run with default settings and nothing done.
    pub fn new(id: String, mode: Mode, title: String, request: String, at: DateTime<Utc>) -> Self {
        Self {
            id,
            mode,
            title,
            request,
            status: Status::InProgress,
            reason: None,

            current_iteration: 0,
            max_iterations: mode.default_limit(0),
            started_at: at,
            updated_at: at,
            completed_at: None,
            acceptance_criteria: Vec::new(),
            intake: Intake::default(),
            challenge: None,
            review: Vec::new(),
            notes: Vec::new(),
            accepted: Vec::new(),
            reopened: Vec::new(),
            attempts: Vec::new(),
            last_test_result: None,
            files_changed: BTreeSet::new(),
            change: ChangeSummary::default(),
            summary: None,
            key_learnings: Vec::new(),
            guidance: Vec::new(),
            gates: Gates::default(),
            agent: Agent::None,
            options: Options::default(),
            limits: Limits::default(),
            spent: Spent::default(),
            pull_request: None,
            trunk: Trunk::default(),
            lane: Lane::default(),
            ownership: Ownership::default(),
            lanes: Vec::new(),
            queue: Vec::new(),
            shelved: Vec::new(),
            closing: None,
            kept: Vec::new(),
        }
    }

    pub fn open_criteria(&self) -> impl Iterator<Item = &Criterion> {
        self.acceptance_criteria.iter().filter(|criterion| criterion.is_open())
    }

    /// Tells whether `criterion` was waived with nothing built, and waits for the user to say what becomes of it.
    pub fn is_unbuilt(&self, criterion: &Criterion) -> bool {
        let mut concerns = self.review.iter().map(|item| &item.concern);
        concerns.any(|it| it.kind == ConcernKind::NotBuilt && it.criterion == Some(criterion.id))
    }

    /// Returns the user's own words for `criterion`, which are the request's if the agent planned it.
    pub fn users_words(&self, criterion: &Criterion) -> String {
        match criterion.worded_by {
            WordedBy::Users => format!("{}\n{}", criterion.description, criterion.detail),
            WordedBy::Agents => self.request.clone(),
        }
    }

    /// Returns what the user's words ask of the criterion in hand, unless that is behaviour.
    pub fn intent(&self) -> Option<Intent> {
        self.intent_of(self.in_hand().next()?)
    }

    pub(super) fn intent_of(&self, criterion: &Criterion) -> Option<Intent> {
        let is_users = |intent: &Intent| {
            criterion.worded_by == WordedBy::Users || request::asks_for(&self.request, intent)
        };
        request::intent(&criterion.description).filter(is_users)
    }

    /// Returns every note and review item so far, bar those that the user has sent back.
    pub fn raised(&self) -> impl Iterator<Item = &Concern> + Clone {
        self.review.iter().chain(&self.accepted).map(|item| &item.concern).chain(&self.notes)
    }

    /// Returns the criteria that this cycle works on.
    pub fn in_hand(&self) -> impl Iterator<Item = &Criterion> {
        self.acceptance_criteria.iter().filter(|c| self.lane.cycle.criteria.contains(&c.id))
    }

    /// Returns the one criterion of a test-driven cycle.
    pub fn criterion(&self) -> Option<&Criterion> {
        self.in_hand().next().filter(|_| self.mode == Mode::Tdd)
    }

    /// Returns the number of the iteration under way.
    pub fn iteration(&self) -> u32 {
        self.current_iteration.saturating_add(1)
    }

    pub fn awaits_agent(&self) -> bool {
        self.status == Status::InProgress && self.lane.turn == Turn::Open
    }

    /// Tells whether the run itself may have changed the work tree since the last snapshot.
    pub fn is_unseen(&self) -> bool {
        let is_at_work_there = self.status == Status::InProgress && !self.has_lanes();
        is_at_work_there || self.ownership.unseen_until.is_some()
    }

    pub fn is_driven_by(&self, session_id: &str) -> bool {
        self.status == Status::InProgress && self.agent.session_id() == Some(session_id)
    }

    /// Returns every command that the run may start. A secret's value is kept in them as a placeholder.
    pub fn commands(&mut self) -> impl Iterator<Item = &mut String> {
        let gates = Self::gates_and_checks(&mut self.gates, &mut self.acceptance_criteria);
        gates.chain(self.agent.words()).chain(&mut self.options.notify)
    }

    /// Returns the commands that judge the work.
    pub fn gate_commands(&mut self) -> impl Iterator<Item = &mut String> {
        Self::gates_and_checks(&mut self.gates, &mut self.acceptance_criteria)
    }

    fn gates_and_checks<'a>(
        gates: &'a mut Gates,
        criteria: &'a mut [Criterion],
    ) -> impl Iterator<Item = &'a mut String> {
        let checks = criteria.iter_mut().filter_map(|c| match &mut c.measure {
            Measure::Check(command) => Some(command),
            Measure::Test | Measure::Gates(_) => None,
        });
        gates.commands.values_mut().chain(checks)
    }

    /// Returns every tree that a later step may need, bar the latest snapshot.
    pub fn earlier_trees(&mut self) -> impl Iterator<Item = &mut TreeId> {
        let evidence = self.acceptance_criteria.iter_mut().filter_map(|c| c.evidence.as_mut());
        let red =
            self.lane.cycle.route.red_mut().map(|red| [&mut red.tests_tree, &mut red.code_tree]);
        let items = self.review.iter_mut().chain(&mut self.reopened);
        [&mut self.trunk.start, &mut self.lane.base]
            .into_iter()
            .chain(red.into_iter().flatten())
            .chain(&mut self.lane.moving_to)
            .chain(evidence.flat_map(Evidence::trees))
            .chain(items.filter_map(|item| item.concern.before.as_mut()))
    }
}

impl Mode {
    pub fn default_limit(self, open_criteria: usize) -> u32 {
        match self {
            Self::Tdd => u32::try_from(2 * open_criteria).unwrap_or(u32::MAX).max(20),
            Self::Iterate => 5,
        }
    }

    /// Returns the word for what the limit counts.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Tdd => "iteration",
            Self::Iterate => "attempt",
        }
    }
}

impl Status {
    /// Tells whether the run is over, so that a new request may take its place.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::NeedsReview | Self::Failed | Self::Abandoned)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Phase {
    pub fn is_the_agents(self) -> bool {
        matches!(
            self,
            Self::Plan | Self::Red | Self::Green | Self::Refactor | Self::Attempt | Self::Challenge
        )
    }

    /// Returns the name in capitals, as people read it.
    pub fn title(self) -> String {
        self.to_string().to_ascii_uppercase()
    }
}
