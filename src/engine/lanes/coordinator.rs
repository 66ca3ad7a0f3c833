//! The coordinator takes the workers' reports, answers what they ask, and lands what they commit.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::LaneUnusable;
use super::link::{CoordinatorReply, Message, Purpose};
use super::outside::Leaving;
use super::workers::{Heard, Workers};
use crate::cycle::{Answer, Closing, Phase, Run, Status};
use crate::engine::{Engine, Event, settings};
use crate::model::RepoPath;
use crate::process;
use crate::refusal::Refusal;

/// A signal is noticed within this time.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A landing that waits is tried ever less often, since each try lists the user's index.
const LONGEST_LANDING_INTERVAL: Duration = Duration::from_secs(15);
/// A worker that dies is replaced, unless this many of the lane's have died with no commit in between.
const MOST_DEATHS: u32 = 3;

impl Engine<'_> {
    /// Keeps the lanes at work until the run ends.
    pub(in crate::engine) fn coordinate(&mut self) -> Result<()> {
        self.locked.write_request(&self.run.request)?;
        let mut workers = Workers::new();
        let (mut next_landing, mut landing_interval) = (Instant::now(), POLL_INTERVAL);
        while self.run.status == Status::InProgress {
            self.close_if_interrupted();
            self.answer_lanes(&mut workers)?;
            self.start_workers(&mut workers)?;
            if workers.lanes().is_empty() {
                ensure!(self.run.closing.is_some(), "no lane has work, and the run is not ending");
                self.close_run()?;
                continue;
            }
            let heard = workers.listen(POLL_INTERVAL);
            // A worker may fail or die of the interrupt, which must not count as a fault.
            self.close_if_interrupted();
            match heard {
                Some((number, Heard::Said(message))) => {
                    self.hear_from(number, message, &mut workers)?
                }
                Some((number, Heard::Gone(how))) => self.note_gone(number, &how, &mut workers),
                None if self.run.unlanded().is_none() => landing_interval = POLL_INTERVAL,
                None if Instant::now() < next_landing => {}
                None => {
                    self.land()?;
                    next_landing = Instant::now() + landing_interval;
                    landing_interval = landing_interval.mul_f32(1.2).min(LONGEST_LANDING_INTERVAL);
                }
            }
        }
        Ok(())
    }

    fn hear_from(&mut self, number: u32, message: Message, workers: &mut Workers) -> Result<()> {
        match message {
            // A review item has its number only once its lane has reported it.
            Message::Event(view, event) if matches!(*event, Event::Review { .. }) => {
                workers.shown(number, view.map(|it| *it));
            }
            Message::Event(view, event) => {
                let view = workers.shown(number, view.map(|it| *it));
                if matches!(*event, Event::Planned) {
                    self.locked.write_plan(&settings::checklist(&view.acceptance_criteria))?;
                }
                self.events.emit(view, &event);
            }
            Message::Report(view, purpose) => self.take_report(number, &view, purpose, workers)?,
            Message::LaneUnusable(reason)
                if self.is_just_started && self.run.phase() == Phase::Baseline =>
            {
                bail!(LaneUnusable(reason))
            }
            Message::LaneUnusable(reason) if number > 1 => {
                let fewer = format!(
                    "or go on with fewer lanes: `auto-loop --resume --jobs {}`",
                    number - 1
                );
                self.close_with(Status::Blocked, reason.hint(fewer));
            }
            Message::Failed(reason) | Message::LaneUnusable(reason) => {
                self.close_with(Status::Blocked, reason);
            }
        }
        Ok(())
    }

    fn take_report(
        &mut self,
        number: u32,
        view: &Run,
        purpose: Purpose,
        workers: &mut Workers,
    ) -> Result<()> {
        let earlier = BTreeSet::from_iter(self.run.review.iter().map(|item| item.id));
        self.run.take_report(workers.given(number), view);
        for item in self.run.review.iter().filter(|item| !earlier.contains(&item.id)) {
            let reason = item.concern.reason.clone();
            self.events.emit(view, &Event::Review { id: item.id, reason });
        }
        let answer = self.run.answer_to_report(view);
        if let Some((criterion, why)) =
            self.run.parked_in(view).filter(|_| answer == Answer::Shelved)
        {
            let view = Run { status: Status::InProgress, ..view.clone() };
            self.events.emit(&view, &Event::Parked { criterion, reason: why.cause.clone() });
        }
        match purpose {
            Purpose::Ask(permit) => {
                workers.asking.insert(0, (number, permit));
                return Ok(());
            }
            Purpose::Advance(ignored) => {
                workers.deaths.remove(&number);
                self.advance_tip(workers.given(number), view, ignored)?;
            }
            Purpose::Save => {}
        }
        self.save()?;
        workers.reply(number, self.reply_to(number, answer))
    }

    fn advance_tip(
        &mut self,
        before: &Run,
        after: &Run,
        ignored: BTreeSet<RepoPath>,
    ) -> Result<()> {
        let number = after.lane.number.unwrap_or_default();
        self.run.advance(number, before.lane.clone());
        self.hand_over_outside(&after.lane, ignored)?;
        process::crash_point("before-advance");
        self.save()?;
        process::crash_point("after-advance");
        self.land()
    }

    fn answer_lanes(&mut self, workers: &mut Workers) -> Result<()> {
        if self.run.may_follow_user(&workers.asking) {
            self.follow_user()?;
        }
        if process::check_interrupted().is_err() {
            for (number, _) in std::mem::take(&mut workers.asking) {
                self.save()?;
                workers.reply(number, self.reply_to(number, Answer::Dismissed))?;
            }
        }
        let running = workers.lanes();
        while let Some((number, permit, answer)) =
            self.run.next_answer(&mut workers.asking, &running)
        {
            if answer.is_saved_first(permit) {
                self.save()?;
            }
            workers.reply(number, self.reply_to(number, answer))?;
        }
        // `--status` shows the lanes that wait.
        if workers.asking.is_empty() { Ok(()) } else { self.save() }
    }

    fn start_workers(&mut self, workers: &mut Workers) -> Result<()> {
        let work_tree = &self.project.work_tree;
        while let Some(number) = self.run.lane_needing_worker(&workers.lanes()) {
            self.run.name_folder(number, work_tree.lane_root(number)?.display().to_string());
            self.save()?;
            let first = self.reply_to(number, Answer::Granted);
            workers.start(number, self.project, first)?;
        }
        Ok(())
    }

    fn reply_to(&mut self, number: u32, answer: Answer) -> CoordinatorReply {
        self.count_time();
        let view = self.run.view_with(number, answer);
        let outside = self.run.trunk.landing.iter().flat_map(|it| it.outside.clone()).collect();
        CoordinatorReply {
            view,
            answer,
            is_closing: self.run.closing.is_some(),
            tip: self.run.tip(),
            outside,
        }
    }

    /// Counts the death of a worker that was not dismissed. The lane gets another, which goes on from its last report.
    fn note_gone(&mut self, number: u32, how: &str, workers: &mut Workers) {
        let deaths = workers.deaths.entry(number).or_default();
        *deaths += u32::from(self.run.closing.is_none());
        if *deaths >= MOST_DEATHS {
            let cause = format!("lane {number}'s worker keeps dying: {how}");
            let hint = "try again with `auto-loop --resume`, or do without lanes: `auto-loop --resume --in-place`";
            self.close_with(Status::Blocked, Refusal::new(cause).hint(hint));
        }
    }

    fn close_if_interrupted(&mut self) {
        if process::check_interrupted().is_err() {
            self.close_with(Status::Stopped, Refusal::new("interrupted"));
        }
    }

    fn close_with(&mut self, status: Status, reason: Refusal) {
        let reason = Some(self.scrubbed(reason));
        self.run.closing.get_or_insert(Closing { status, reason });
    }

    /// Ends the run, unless landing its last commits sends them through the queue again.
    fn close_run(&mut self) -> Result<()> {
        self.land()?;
        if self.run.unlanded().is_some() {
            self.follow_user()?;
        }
        if self.run.closing.as_ref().is_some_and(|it| it.status.is_finished()) {
            self.empty_lanes(Leaving::ForGood)?;
        }
        self.run.close();
        match self.run.status {
            Status::InProgress => return Ok(()),
            Status::Completed | Status::NeedsReview => {
                self.run.close_lanes_past(0);
                self.forget_edits_that_are_gone()?;
            }
            Status::Failed | Status::Abandoned => self.run.kept.extend(self.keep_all_work()?),
            _ => {}
        }
        self.wind_up()
    }
}
