//! Works out when each of a conversation's tool calls ran, from the marks that its hooks left.
//!
//! The user's own hooks, such as a formatter, run beside ours after a tool has returned. So a call
//! lasts until the host is seen to have gone on, and ends at its return only if nothing shows that.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{FileBefore, Reach, ToolCall};
use crate::model::RepoPath;

/// This allows for the time between a tool's end and the start of the hook that reports it.
const HOOK_DELAY: Duration = Duration::from_secs(1);

/// A mark is one event that a hook has recorded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallMark {
    /// The time is by the file system's clock, as are the times of the files.
    pub time: SystemTime,
    /// This is the subagent that the event is about. It is absent for the main agent.
    pub subagent: Option<String>,
    pub event: CallEvent,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallEvent {
    Began {
        call: String,
        reach: Reach,
        before: Option<FileBefore>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        at_risk: BTreeMap<RepoPath, FileBefore>,
    },
    /// The user was asked to permit the latest call.
    Asked,
    Returned {
        call: String,
        reach: Reach,
        /// This is how long the tool itself ran.
        took: Option<Duration>,
        outcome: CallOutcome,
    },
    /// All the calls of one reply are over, and so are their hooks.
    BatchEnded,
    /// A background command or a subagent has ended.
    TaskEnded { task: String },
    /// The main agent has stopped. `running` lists the tasks that go on, if the host has said.
    TurnEnded { running: Option<BTreeSet<String>> },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    Done,
    Failed,
    /// The command goes on as this task.
    InBackground(String),
}

/// The transcript's account of a call covers the ends that no hook hears of, such as Esc.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TranscribedCall {
    pub can_write: bool,
    /// This is when the agent got the result, which is after every hook has run.
    pub ended: Option<SystemTime>,
    pub was_refused: bool,
}

/// These are a transcript's calls, by their ids.
pub type TranscribedCalls = BTreeMap<String, TranscribedCall>;

/// A call log holds the calls that a list of marks tells of.
#[derive(Debug, Default)]
pub struct CallLog(Vec<LoggedCall>);

#[derive(Debug, Default)]
struct LoggedCall {
    id: String,
    subagent: Option<String>,
    reach: Reach,
    before: Option<FileBefore>,
    at_risk: BTreeMap<RepoPath, FileBefore>,
    began: Option<SystemTime>,
    was_asked: bool,
    returned: Option<Return>,
    /// This is the time of the first later event that shows the call to be over.
    over_by: Option<SystemTime>,
    has_batch_ended: bool,
    /// This is set if the call's turn ended before its batch did, as after Esc.
    is_cut_short: bool,
    task_ended: Option<SystemTime>,
}

#[derive(Debug)]
struct Return {
    time: SystemTime,
    took: Option<Duration>,
    outcome: CallOutcome,
}

impl CallLog {
    pub fn of(marks: &[CallMark]) -> Self {
        let mut log = Self::default();
        marks.iter().for_each(|mark| log.add(mark));
        log
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn subagents(&self) -> BTreeSet<&str> {
        self.0.iter().filter_map(|call| call.subagent.as_deref()).collect()
    }

    /// Tells whether a command that is known to have run found this version of `file`.
    pub fn has_recorded(&self, file: &RepoPath, version: &FileBefore) -> bool {
        self.0.iter().any(|call| call.returned.is_some() && call.at_risk.get(file) == Some(version))
    }

    /// Returns each call that ran, with the time in which it may have written.
    pub fn calls(&self, transcribed: &TranscribedCalls) -> Vec<ToolCall> {
        let logged = self.0.iter().flat_map(|call| call.windows(transcribed.get(&call.id)));
        // If no hook heard of a beginning, as in a turn that began before an upgrade, the transcript
        // alone tells of the calls.
        let is_unheard = self.0.iter().all(|call| call.began.is_none());
        let unheard = transcribed.values().filter(|call| is_unheard && call.can_write);
        logged.chain(unheard.map(|call| ToolCall::of_any_file(None, call.ended))).collect()
    }

    /// Returns the marks that a later log needs: those of the calls that may still be running.
    pub fn marks_of_running(
        &self,
        marks: &[CallMark],
        transcribed: &TranscribedCalls,
    ) -> Vec<CallMark> {
        let is_running = |call: &&LoggedCall| {
            call.windows(transcribed.get(&call.id)).iter().any(|window| window.ended.is_none())
        };
        let running: BTreeSet<_> = self.0.iter().filter(is_running).map(|call| &call.id).collect();
        let is_needed = |mark: &&CallMark| match &mark.event {
            CallEvent::Began { call, .. } | CallEvent::Returned { call, .. } => {
                running.contains(call)
            }
            _ => false,
        };
        marks.iter().filter(is_needed).cloned().collect()
    }

    fn add(&mut self, CallMark { time, subagent, event }: &CallMark) {
        let is_theirs = |call: &LoggedCall| call.subagent == *subagent;
        match event {
            CallEvent::Began { call, reach, before, at_risk } => {
                self.close(*time, |call| is_theirs(call) && call.returned.is_some());
                let call = self.open_call(call, subagent, reach);
                call.began.get_or_insert(*time);
                call.before = call.before.take().or_else(|| before.clone());
                call.at_risk.extend(at_risk.clone());
            }
            CallEvent::Asked => {
                let latest = self.0.iter_mut().rfind(|call| is_theirs(call));
                latest.into_iter().for_each(|call| call.was_asked |= call.returned.is_none());
            }
            CallEvent::Returned { call, reach, took, outcome } => {
                self.open_call(call, subagent, reach).returned =
                    Some(Return { time: *time, took: *took, outcome: outcome.clone() });
            }
            CallEvent::BatchEnded => {
                let is_in_batch = |call: &LoggedCall| is_theirs(call) && !call.is_cut_short;
                for call in self.0.iter_mut().filter(|call| is_in_batch(call)) {
                    call.has_batch_ended = true;
                }
                self.close(*time, is_theirs);
            }
            CallEvent::TaskEnded { task } => self.end_tasks(*time, |other| other == task),
            CallEvent::TurnEnded { running } => {
                for call in self.0.iter_mut().filter(|call| call.subagent.is_none()) {
                    call.is_cut_short |= !call.has_batch_ended;
                }
                self.close(*time, |call| call.subagent.is_none());
                if let Some(running) = running {
                    self.end_tasks(*time, |task| !running.contains(task));
                }
            }
        }
    }

    /// Returns the open call with this id, which is added if need be. A hook that is registered
    /// twice leaves each mark twice.
    fn open_call(&mut self, id: &str, subagent: &Option<String>, reach: &Reach) -> &mut LoggedCall {
        let is_it =
            |call: &LoggedCall| call.id == id && call.reach == *reach && call.over_by.is_none();
        let index = self.0.iter().rposition(is_it).unwrap_or_else(|| {
            let (id, subagent, reach) = (id.to_owned(), subagent.clone(), reach.clone());
            self.0.push(LoggedCall { id, subagent, reach, ..LoggedCall::default() });
            self.0.len() - 1
        });
        &mut self.0[index]
    }

    fn close(&mut self, time: SystemTime, is_over: impl Fn(&LoggedCall) -> bool) {
        for call in self.0.iter_mut().filter(|call| is_over(call)) {
            call.over_by.get_or_insert(time);
        }
    }

    fn end_tasks(&mut self, time: SystemTime, has_ended: impl Fn(&String) -> bool) {
        self.close(time, |call| call.subagent.as_ref().is_some_and(&has_ended));
        for call in self.0.iter_mut().filter(|call| call.task().is_some_and(&has_ended)) {
            call.task_ended.get_or_insert(time);
        }
    }
}

impl LoggedCall {
    /// Returns the call itself unless it never ran, and then the task that it left in the background.
    fn windows(&self, transcribed: Option<&TranscribedCall>) -> Vec<ToolCall> {
        let is_refused = self.has_batch_ended || transcribed.is_some_and(|it| it.was_refused);
        if self.was_asked && self.returned.is_none() && is_refused {
            return Vec::new();
        }
        let call = ToolCall {
            began: self.start(),
            ended: self.end(transcribed),
            reach: self.reach.clone(),
            has_succeeded: self.returned.as_ref().is_some_and(|it| it.outcome == CallOutcome::Done),
            before: self.before.clone(),
            at_risk: self.at_risk.clone(),
            is_in_background: false,
            is_unreported: self.returned.is_none()
                && !self.has_batch_ended
                && transcribed.is_none_or(|it| it.ended.is_none()),
        };
        let task = self.task().map(|_| ToolCall {
            is_in_background: true,
            ..ToolCall::of_any_file(call.began, self.task_ended)
        });
        [call].into_iter().chain(task).collect()
    }

    /// Returns when the tool started. That is well after the call began if the user was asked first.
    fn start(&self) -> Option<SystemTime> {
        let counted_back =
            self.returned.as_ref().and_then(|it| it.time.checked_sub(it.took? + HOOK_DELAY));
        if self.was_asked || self.began.is_none() {
            self.began.max(counted_back)
        } else {
            self.began
        }
    }

    fn end(&self, transcribed: Option<&TranscribedCall>) -> Option<SystemTime> {
        let returned = self.returned.as_ref().map(|it| it.time);
        match transcribed.map(|it| it.ended) {
            _ if self.has_batch_ended && returned.is_some() => self.over_by,
            Some(Some(result)) => self.over_by.into_iter().chain([result]).min().max(returned),
            // The host writes its transcript a moment late.
            Some(None) => self.over_by.or(returned),
            None => returned.or(self.over_by),
        }
    }

    fn task(&self) -> Option<&String> {
        match &self.returned.as_ref()?.outcome {
            CallOutcome::InBackground(task) => Some(task),
            CallOutcome::Done | CallOutcome::Failed => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use CallEvent::{Asked, BatchEnded};

    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    fn began(call: &str) -> CallEvent {
        CallEvent::Began {
            call: call.into(),
            reach: Reach::AnyFile,
            before: None,
            at_risk: BTreeMap::new(),
        }
    }

    fn returned(outcome: CallOutcome) -> CallEvent {
        let took = Some(Duration::from_secs(2));
        CallEvent::Returned { call: "a".into(), reach: Reach::AnyFile, took, outcome }
    }

    fn stop(running: &[&str]) -> CallEvent {
        CallEvent::TurnEnded { running: Some(running.iter().map(|&task| task.into()).collect()) }
    }

    /// Returns marks that are ten seconds apart. The first `by_subagent` of them are a subagent's.
    fn marks(events: Vec<CallEvent>, by_subagent: u64) -> Vec<CallMark> {
        let mark = |(number, event)| {
            let subagent = (number <= by_subagent).then(|| "worker".into());
            CallMark { time: at(number * 10), subagent, event }
        };
        (1..).zip(events).map(mark).collect()
    }

    fn windows(marks: &[CallMark], transcribed: Option<TranscribedCall>) -> String {
        let transcribed = transcribed.map(|call| ("a".to_owned(), call)).into_iter().collect();
        let show = |time: Option<SystemTime>| {
            time.map_or(String::new(), |it| it.duration_since(at(0)).unwrap().as_secs().to_string())
        };
        let calls = CallLog::of(marks).calls(&transcribed);
        Vec::from_iter(calls.iter().map(|it| format!("{}..{}", show(it.began), show(it.ended))))
            .join(" ")
    }

    #[test]
    fn a_call_lasts_until_the_host_is_seen_to_go_on() {
        let (done, in_background) =
            (|| returned(CallOutcome::Done), || returned(CallOutcome::InBackground("t".into())));
        let result = |ended: Option<u64>, was_refused| {
            Some(TranscribedCall { can_write: true, ended: ended.map(at), was_refused })
        };
        let task_ended = CallEvent::TaskEnded { task: "t".into() };
        for (events, transcribed, expected) in [
            (vec![began("a")], None, "10.."),
            (vec![began("a"), done(), BatchEnded, stop(&[])], None, "10..30"),
            (vec![began("a"), began("a"), done(), done(), BatchEnded], None, "10..50"),
            (vec![began("a"), done(), began("b"), BatchEnded], None, "10..30 30..40"),
            // With no hook for the batch, the transcript tells when the other hooks were done.
            (vec![began("a"), done(), stop(&[])], result(Some(24), false), "10..24"),
            (vec![began("a"), done(), stop(&[])], result(None, false), "10..30"),
            (vec![began("a"), done(), stop(&[])], None, "10..20"),
            // No hook reports these calls' own ends.
            (vec![began("a")], result(Some(14), false), "10..14"),
            (vec![began("a"), BatchEnded], None, "10..20"),
            (vec![began("a"), stop(&[])], None, "10..20"),
            (vec![began("a"), Asked, done(), BatchEnded], None, "27..40"),
            (vec![began("a"), Asked, BatchEnded], None, ""),
            (vec![began("a"), Asked], result(Some(24), true), ""),
            (vec![began("a"), Asked], result(Some(24), false), "10..24"),
            (vec![began("a"), Asked, stop(&[]), BatchEnded], None, "10..30"),
            (vec![done()], None, "7..10"),
            (vec![], result(Some(24), false), "..24"),
            (vec![began("a"), in_background(), stop(&["t"])], None, "10..20 10.."),
            (vec![began("a"), in_background(), stop(&[])], None, "10..20 10..30"),
            (vec![began("a"), in_background(), task_ended], None, "10..20 10..30"),
        ] {
            let marks = marks(events, 0);
            assert_eq!(windows(&marks, transcribed), expected, "{marks:#?}");
        }
    }

    #[test]
    fn a_call_that_died_with_its_host_does_not_take_the_users_later_edits() {
        use crate::cycle::{AtWork, Timeline};
        let at_work = |events: Vec<CallEvent>, time| {
            let mut marks = marks(events, 0);
            marks[1..].iter_mut().for_each(|mark| mark.time += Duration::from_secs(3600));
            let calls = CallLog::of(&marks).calls(&TranscribedCalls::new());
            Timeline::of(AtWork::Nobody).with_calls(calls).at(Some(at(time)), Some(&"a".into()))
        };
        assert_eq!(at_work(vec![began("a")], 15), AtWork::Agent);
        assert_eq!(at_work(vec![began("a")], 100), AtWork::Nobody);
        assert_eq!(at_work(vec![began("a"), stop(&[])], 100), AtWork::Nobody);
        assert_eq!(at_work(vec![began("a"), returned(CallOutcome::Done)], 100), AtWork::Agent);
    }

    #[test]
    fn a_subagents_call_outlasts_the_main_agents_turn() {
        let events = vec![began("a"), BatchEnded, stop(&["worker"]), stop(&[])];
        assert_eq!(windows(&marks(events, 1), None), "10..40");
    }

    #[test]
    fn only_a_running_call_is_carried_into_the_next_log() {
        let in_background = returned(CallOutcome::InBackground("t".into()));
        let marks = marks(vec![began("a"), in_background, began("b"), stop(&["t"])], 0);
        let carried = CallLog::of(&marks).marks_of_running(&marks, &TranscribedCalls::new());
        assert_eq!(carried, marks[..2]);
    }
}
