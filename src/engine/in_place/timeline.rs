//! Works out who has been at work in the work tree since its last snapshot.

use std::time::SystemTime;

use anyhow::Result;
use chrono::{DateTime, Utc};

use crate::agents::Conversation;
use crate::cycle::{AtWork, Phase, Status, Timeline, ToolCall, Turn};
use crate::engine::Engine;

impl Engine<'_> {
    /// Adds to the time spent the time since the last save, in which an agent was at work without us.
    pub(in crate::engine) fn count_time_away(&mut self, until: DateTime<Utc>) {
        self.run.spent.seconds += (until - self.run.updated_at).as_seconds_f64().max(0.0);
    }

    /// Takes in what was written while nobody was driving the run.
    pub fn catch_up(&mut self) -> Result<()> {
        self.ensure_same_branch()?;
        let timeline = self.timeline_while_away()?;
        self.take_in(&timeline).map(drop)
    }

    /// Returns the timeline of a run that nobody has been driving, after a stop or a kill.
    ///
    /// It goes by the run's agent, so it must be asked before the run is given another. The time
    /// that a child went on working for is added to what is spent.
    pub(in crate::engine) fn timeline_while_away(&mut self) -> Result<Timeline> {
        let (run, last) = (&self.run, Timeline::of(self.last_at_work()));
        let timeline = match (run.status, run.ownership.unseen_until, self.death) {
            (Status::InProgress, ..) if !run.agent.is_child() => match self.idle_since() {
                Some(time) => last.until(time, AtWork::Nobody),
                None => return self.timeline_of_turn(),
            },
            (Status::InProgress, _, Some(death)) => {
                self.count_time_away(death.into());
                last.until(death, AtWork::Nobody)
            }
            // The machine went down, and nothing tells when.
            (Status::InProgress, _, None) if run.lane.turn == Turn::Open => last,
            (_, Some(time), _) => last.until(time.into(), AtWork::Nobody),
            _ => Timeline::of(AtWork::Nobody),
        };
        Ok(timeline.with_calls(self.tool_calls()?))
    }

    /// Returns the timeline of a turn that the agent has just ended.
    pub(in crate::engine) fn timeline_of_turn(&self) -> Result<Timeline> {
        Ok(match self.death {
            // A kill cut the last judgement short, and the agent may have gone on since.
            Some(death) if self.run.lane.turn != Turn::Open => {
                Timeline::of(self.last_at_work()).until(death, AtWork::Agent)
            }
            _ => Timeline::of(AtWork::Agent),
        })
    }

    /// Returns who was at work in the state that the run is in.
    pub(in crate::engine) fn last_at_work(&self) -> AtWork {
        match (&self.run.lane.turn, self.run.lane.phase) {
            (Turn::Open, _) => AtWork::Agent,
            (_, Phase::Commit) => AtWork::Hooks,
            _ => AtWork::Gates,
        }
    }

    fn tool_calls(&self) -> Result<Vec<ToolCall>> {
        let call = |(file, ended)| ToolCall {
            began: SystemTime::UNIX_EPOCH,
            ended: Some(ended),
            file: Some(file),
        };
        Ok(self.project.store.logged_edits()?.into_iter().map(call).collect())
    }

    /// When a conversation's agent last had a tool running, if that can be told and none is now.
    fn idle_since(&self) -> Option<SystemTime> {
        let store = &self.project.store;
        let works_alone = store.tasks().is_ok_and(|tasks| tasks.is_empty());
        if self.run.agent.session_id().is_none() || self.run.lane.turn != Turn::Open || !works_alone
        {
            return None;
        }
        let conversation = Conversation::read(&store.transcript().ok()??)?;
        conversation.idle_since(self.run.updated_at).map(Into::into)
    }
}
