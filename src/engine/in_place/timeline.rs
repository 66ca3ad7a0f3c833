//! Works out who has been at work in the work tree since its last snapshot.

use std::time::SystemTime;

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::calls::KnownCalls;
use crate::cycle::{AtWork, Phase, Status, Timeline, ToolCall, Turn};
use crate::engine::Engine;
use crate::model::RepoPath;

impl Engine<'_> {
    /// Adds the time since the last save to what is spent. An agent was at work then, though no process of ours was.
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
        let KnownCalls { mut calls, is_complete, .. } = self.read_calls()?;
        let (run, last) = (&self.run, Timeline::of(self.last_at_work()));
        if run.status == Status::InProgress && !run.agent.is_child() {
            return Ok(self.timeline_of(calls, is_complete));
        }
        // What the user writes during a pause is theirs, even while a server of the agent's runs on.
        calls.retain(|call| call.ended.is_some() && !call.is_in_background);
        let timeline = match (run.status, run.ownership.unseen_until, self.death) {
            (Status::InProgress, _, Some(death)) => {
                self.count_time_away(death.into());
                last.until(death, AtWork::Nobody)
            }
            // The machine went down, and nothing tells when.
            (Status::InProgress, _, None) if run.lane.turn == Turn::Open => last,
            (_, Some(time), _) if run.lane.turn != Turn::Open || calls.is_empty() => {
                last.until(time.into(), AtWork::Nobody)
            }
            (_, Some(_), _) => Timeline::of(AtWork::Nobody),
            _ => Timeline::of(AtWork::Nobody).starting_at(self.project.store.last_saved()),
        };
        Ok(timeline.with_calls(calls))
    }

    /// Returns the timeline of the turn that the agent is in, or has just ended.
    pub(in crate::engine) fn timeline_of_turn(&mut self) -> Result<Timeline> {
        let KnownCalls { calls, shows_turn, .. } = self.read_calls()?;
        Ok(self.timeline_of(calls, shows_turn))
    }

    /// Returns the timeline of an agent that auto-loop does not drive. Unless `calls` are known to
    /// be all that it made, it counts as at work throughout.
    fn timeline_of(&self, calls: Vec<ToolCall>, are_all: bool) -> Timeline {
        let between_calls = if are_all { AtWork::Nobody } else { AtWork::Agent };
        let timeline = match self.death {
            // A kill cut the last judgement short, and the agent may have gone on since.
            Some(death) if self.run.lane.turn != Turn::Open => {
                Timeline::of(self.last_at_work()).until(death, between_calls)
            }
            _ => Timeline::of(between_calls).starting_at(self.project.store.last_saved()),
        };
        timeline.with_calls(calls)
    }

    /// Returns when `file` was last written, or when it was most likely removed.
    pub(super) fn time_of_change(
        &self,
        file: &RepoPath,
        timeline: &Timeline,
    ) -> Option<SystemTime> {
        let work_tree = &self.project.work_tree;
        if work_tree.created(file).is_some() || !timeline.has_commands() {
            return work_tree.last_changed(file);
        }
        work_tree.last_removal(file).map(|change| timeline.date(change))
    }

    /// Returns when a new file came into view. Moving its folder does not change its own time.
    pub(super) fn time_of_arrival(
        &self,
        file: &RepoPath,
        timeline: &Timeline,
    ) -> Option<SystemTime> {
        let work_tree = &self.project.work_tree;
        let own = work_tree.last_changed(file);
        let arrival = timeline.is_from_elsewhere(own, file).then(|| work_tree.last_arrival(file));
        own.max(arrival.flatten().map(|change| timeline.date(change)))
    }

    /// Returns who was at work in the state that the run is in.
    pub(in crate::engine) fn last_at_work(&self) -> AtWork {
        match (&self.run.lane.turn, self.run.lane.phase) {
            (Turn::Open, _) => AtWork::Agent,
            (_, Phase::Commit) => AtWork::Hooks,
            _ => AtWork::Gates,
        }
    }
}
