//! The model is the vocabulary that every layer shares. It holds values, and decides no step.

mod agent;
mod agent_note;
mod attempt;
mod baseline;
mod changes;
mod commit;
mod criterion;
mod diagnostics;
mod gate;
mod github;
mod ids;
mod intake;
mod limits;
mod line_edits;
mod probe;
mod rejection;
mod report;
mod review;
mod snapshots;
mod summary;
mod weakness;

pub use agent::{Agent, ConversationHost, HostName, Thread, Usage};
pub use agent_note::{AgentNote, Claim, Record};
pub use attempt::{Attempt, AttemptOutcome};
pub use baseline::Baseline;
pub use changes::{Change, Changes, Edit, ExclusionReason, FileRole, Hidden, Leak, LeftOut};
pub use commit::{Complaint, History, HookFailure, Wording, telling_lines};
pub use criterion::{Criterion, CriterionState, Evidence, EvidenceKind, Measure, WordedBy};
pub use diagnostics::{Diagnostic, Diagnostics};
pub use gate::{GateKind, Gates, Scope};
pub use github::{HostedRepository, IssueId, PullRequest, Remote};
pub use ids::{CommitId, RepoPath, TreeId, normalized};
pub use intake::{Intake, Unread};
pub use limits::{Limits, Spent};
pub use line_edits::{EditedLines, FileEdit};
pub use probe::{ProbeOutcome, ProbeRecord, ProbedFunction};
pub use rejection::{Fault, Finding, Rejection, SnapshotFault};
pub use report::{
    Cause, Class, Entry, Failure, Missing, MissingKind, Outcome, Report, Tally, Unit,
};
pub use review::{Concern, ConcernKind, ReviewItem};
pub use snapshots::{Recording, SnapshotChanges};
pub use summary::{ChangeSummary, CommitSummary, FileFate, FileSummary, LineCounts};
pub use weakness::{FlaggedChange, Strength, Weakness, WeaknessRule};
