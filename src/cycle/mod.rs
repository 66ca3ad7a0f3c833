//! The cycle decides a run's next step from its state and from what was observed. It does no I/O and reads no clock.
//!
//! [`next`] is the central decision, `rules` holds what each phase asks, and [`Run::apply`] turns a step into the next
//! state.

mod apply;
mod challenge;
mod facts;
mod gate_trial;
mod headline;
mod landing_plan;
mod lane;
mod lanes;
mod limits;
mod ownership;
mod probe;
#[cfg(test)]
mod properties;
mod reading;
mod refused_commit;
mod rules;
mod run;
mod shard;
mod trunk;
mod turn;
mod user;
#[cfg(test)]
mod world;

use std::collections::BTreeSet;

pub use challenge::{Challenge, DroppedEdits, NoChallenge, Objection, Remainder, Rollback};
pub use facts::{CommittedState, Execution, Extras, Facts, Need, Question, Replay, Span};
pub use landing_plan::{AtPath, FileAction, LandedVersions, file_action, is_edit_of_new};
pub use lane::{Author, Cycle, Lane, Red, Route, SnapshotInRed, Stall};
pub use lanes::{
    Answer, Closing, Handover, Import, KeptWork, Landing, Merge, MergedWork, NoImport, Permit,
    PrivateLane, Queued, Stuck, Tip, Unlanded, UsersVersion, WaitingOn, doubted_failures,
    is_cleared_by,
};
pub use ownership::{
    AtWork, CallEvent, CallLog, CallMark, CallOutcome, CommitPlan, CopiedText, FileBefore, FileUse,
    Fingerprint, FolderChange, GateOutput, Owner, Ownership, Reach, Repeat, Rescue, RescueSource,
    RunsFile, Safeguard, Safekeeping, SharedFile, Stash, Survival, Timeline, ToolCall,
    TranscribedCall, TranscribedCalls, Trial, UsersFile, UsersText, Write,
};
pub use probe::{Mutant, PROBE_BUDGET, ProbeRound, mutant_timeout};
pub use reading::{Reading, RenamedTest};
pub use rules::{
    AlwaysOnState, Call, DEFAULT_MAX_BLOCKS, Ruling, Standing, Verdict, Verified,
    blame_failed_build, excuse_older_tests, verify,
};
use rules::{Halt, Judge};
pub use run::{Mode, Options, Phase, Run, Status};
pub use shard::Shard;
pub use trunk::Trunk;
pub use turn::{Turn, TurnEnd};
pub use user::Guidance;

use crate::model::{
    Baseline, CommitId, Concern, Criterion, Missing, Recording, Rejection, RepoPath, Weakness,
};
use crate::refusal::Refusal;

/// A step is what happens next.
#[derive(Debug)]
pub enum Step {
    /// The gates have run on the cycle's base. The set holds the criteria whose tests are gone from it.
    Baseline(Baseline, BTreeSet<u32>),
    /// The baseline shows something missing that the user has not been told of.
    Unready(Vec<Missing>),
    /// The tests fail only with our plugins, so the baseline is taken without them.
    DropPlugins,
    Plan(Vec<Criterion>),
    Begin(BTreeSet<u32>, Route),
    /// RED is over; GREEN needs a turn unless the work is there already.
    Red(Route, Progress),
    /// GREEN is over; REFACTOR needs a turn unless there is nothing to tidy.
    Green(Progress),
    /// GREEN is over, and REFACTOR gets a turn to mend these.
    Mend(Vec<Weakness>),
    /// The cycle's tests lack snapshots, and the agent has had its turn.
    Record(Recording),
    Validate,
    /// The tests need these files, which were taken for a gate's output though a turn wrote them too.
    Adopt(BTreeSet<RepoPath>),
    Valid(Verified, Baseline),
    Commit(Verified),
    /// The engine has carried out `Commit`, with this result.
    Committed(Verified, Committed),
    /// Later work broke the checks of these criteria.
    Reopen(BTreeSet<u32>),
    /// No criterion is left, and the challenge begins.
    Challenge,
    /// These edits are taken out of the work tree, and what is left is judged again.
    RollBack(Rollback),
    /// The challenge is over, with its objection if it has one.
    Challenged(Option<Objection>, Vec<Concern>),
    /// The objection was waived, and its tests are gone.
    SetAside(Vec<Concern>),
    Finish(Vec<Concern>),
    Reject(Rejection),
    /// A git hook refuses the commit, and only the user can mend that.
    Bar(Rejection, Ending),
    End(Ending),
    /// It is the agent's turn.
    Wait,
}

/// This is the result of committing a cycle's work.
#[derive(Debug, Default)]
pub struct Committed {
    /// There is no commit if nothing changed.
    pub commit: Option<CommitId>,
    /// The cycle changed these files.
    pub files: BTreeSet<RepoPath>,
    /// This review item names the files that had to stay uncommitted.
    pub concern: Option<Concern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    WorkToDo,
    WorkDone,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ending {
    pub status: Status,
    pub reason: Refusal,
    /// This is set if the trouble may be the criterion's alone, so that a private lane can park it.
    pub stuck: Option<Stuck>,
}

impl Ending {
    pub fn new(status: Status, reason: Refusal) -> Self {
        Self { status, reason, stuck: None }
    }

    pub fn stuck(how: Stuck, reason: Refusal) -> Self {
        Self { stuck: Some(how), ..Self::new(Status::Blocked, reason) }
    }

    pub fn by_stop_file() -> Self {
        Self::new(Status::Stopped, Refusal::new("it was asked to stop"))
    }
}

/// Returns the next step of a run in progress, or the fact that is needed to tell.
pub fn next(run: &Run, facts: &Facts) -> Result<Step, Need> {
    if let Some(ending) = run.no_iteration_to_judge().or_else(|| run.agents_ending()) {
        return Ok(Step::End(ending));
    }
    if let Some(permit) = permit_wanted(run).filter(|it| facts.permit != Some(*it)) {
        return Err(Need::Permit(permit));
    }
    if let Some(rejection) = run.lane.unmerged_import() {
        return Ok(Step::Reject(rejection.clone()));
    }
    let judge = Judge::new(run, facts);
    let step = match run.lane.phase {
        _ if !facts.baseline.serves(&run.lane.base) => judge.baseline(),
        _ if run.is_challenge_called_off() => judge.challenge(),
        _ if run.lane.turn == Turn::Open => Ok(run.limit_reached().map_or(Step::Wait, Step::End)),
        Phase::Baseline => judge.baseline(),
        Phase::Plan | Phase::Approve => Ok(Step::Plan(facts.plan.clone())),
        Phase::Red => judge.red(),
        Phase::Green if run.is_meeting_objection() => judge.answer_to_objection(),
        Phase::Green | Phase::Attempt => judge.green(),
        Phase::Refactor => Ok(Step::Validate),
        Phase::Validate => judge.validate(),
        Phase::Commit => Ok(run.lane.cycle.verified.clone().map_or(Step::Validate, Step::Commit)),
        Phase::Decide => judge.decide(),
        Phase::Challenge => judge.challenge(),
    };
    step.or_else(|halt| match halt {
        Halt::Need(need) => Err(need),
        Halt::Reject(rejection) => Ok(Step::Reject(rejection)),
        Halt::Block(reason) => {
            Ok(Step::End(Ending::stuck(Stuck::Missing(reason.cause.clone()), reason)))
        }
    })
}

/// Returns the permit that the next step needs, if it depends on work in other lanes or on the shelf.
fn permit_wanted(run: &Run) -> Option<Permit> {
    let has_shelved = !run.shelved.is_empty() || !run.queue.is_empty();
    match (&run.lane.turn, run.lane.phase) {
        (Turn::Open, _) => (run.is_in_lane() || run.lane.must_make_way()).then_some(Permit::Turn),
        (_, Phase::Commit) => run.is_in_lane().then_some(Permit::Commit),
        (_, Phase::Decide) => (run.is_in_lane() || has_shelved).then_some(Permit::Work),
        _ => None,
    }
}
