//! Refuses a start whose work a lane could not judge.

use std::path::Path;
use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Result, bail};

use crate::cycle::{AtWork, Mode, Phase, Question, doubted_failures, is_cleared_by};
use crate::engine::{Engine, Task};
use crate::model::{GateKind, Report, Scope};
use crate::refusal::Refusal;
use crate::repo::ReadWatch;
use crate::{gates, text};

const LONGEST_QUOTE: usize = 600;
const QUIET_TIME: Duration = Duration::from_secs(1);

/// This error says that the run cannot be held in a lane. A start that meets it leaves no run behind.
#[derive(Debug)]
pub(in crate::engine) struct LaneUnusable(pub Refusal);

impl LaneUnusable {
    /// Makes a refusal into this error, and leaves any other error as it is.
    pub fn from_error(error: anyhow::Error) -> anyhow::Error {
        error.downcast().map_or_else(|other| other, |refusal| Self(refusal).into())
    }
}

impl fmt::Display for LaneUnusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for LaneUnusable {}

impl Engine<'_> {
    /// Refuses a lane in which the first baseline, which `facts` holds, says nothing of the lane's own code.
    pub(in crate::engine) fn ensure_lane_can_judge(&mut self) -> Result<()> {
        let reads = self.worker.as_mut().and_then(|worker| worker.users_reads.take());
        self.ensure_no_container()?;
        if let Some(reads) = reads.filter(|reads| !reads.take().is_empty()) {
            self.ensure_own_code_is_read(&reads)?;
        }
        self.gate_kinds().into_iter().try_for_each(|kind| self.ensure_failure_is_shared(kind))
    }

    /// Begins to watch the user's source files, if the first baseline is still to be measured.
    pub(super) fn watch_users_code(&mut self) -> Result<()> {
        if let Some(worker) =
            self.worker.as_mut().filter(|_| self.run.lane.phase == Phase::Baseline)
        {
            worker.users_reads = Some(worker.users.work_tree.watch_reads(&self.run.lane.base)?);
        }
        Ok(())
    }

    fn ensure_no_container(&mut self) -> Result<()> {
        let folder = self.project.root().join(self.run.gates.folder.to_path());
        let found =
            self.run.gate_commands().find_map(|line| gates::enters_container(line, &folder));
        let Some(command) = found else { return Ok(()) };
        let cause = format!(
            "`{}` runs in a container that is up already, where it would read your code and not the lane's",
            text::short(&command, LONGEST_QUOTE)
        );
        bail!(
            use_in_place(cause)
                .hint("or start a container for each run, as `docker compose run --rm` does")
        )
    }

    /// Runs each gate again, to tell whether it was a gate that read the user's files, or their editor.
    fn ensure_own_code_is_read(&mut self, users_reads: &ReadWatch) -> Result<()> {
        let own_reads = self.project.work_tree.watch_reads(&self.run.lane.base)?;
        for kind in self.gate_kinds() {
            users_reads.take();
            own_reads.take();
            self.run_in_lane(Question::WhoseCode, kind, &Scope::Suite)?;
            let mut files = &users_reads.take() - &own_reads.take();
            if !files.is_empty() {
                // What is still being read when no gate runs is read by the user's own programs.
                thread::sleep(QUIET_TIME);
                files = &files - &users_reads.take();
            }
            if !files.is_empty() {
                let cause = format!(
                    "the {kind} gate reads your code and not the lane's: {}",
                    text::some_of(&files, 3)
                );
                bail!(use_in_place(cause).hint("or have it find the code by a relative path"));
            }
        }
        Ok(())
    }

    /// Tries in the user's tree what fails in the lane, unless the failure is plainly the code's own.
    fn ensure_failure_is_shared(&mut self, kind: GateKind) -> Result<()> {
        let Some((worker, report)) = self.worker.as_ref().zip(self.facts.gate(kind).ok().cloned())
        else {
            return Ok(());
        };
        let (users, lane) = (worker.users, worker.checkout.clone());
        let places =
            [users.root(), lane.root().parent().unwrap_or(lane.root())].map(Path::to_string_lossy);
        let is_goal = self.run.mode == Mode::Iterate;
        let mut doubted = doubted_failures(&report, is_goal, &places.each_ref().map(|it| &**it));
        if doubted.is_empty() {
            return Ok(());
        }
        let (scope, task) = (Scope::of(doubted.iter().copied()), Task::Gate(kind));
        let theirs = self.with_gatherer(|gatherer, _, context| {
            let question = Some(Question::InUsersTree);
            users.work_tree.visit(&lane, |tree| {
                gatherer.runner.run_asking(question, task, &scope, tree, context)
            })
        })?;
        doubted.retain(|entry| is_cleared_by(&theirs, entry));
        if doubted.is_empty() {
            return Ok(());
        }
        // A test that fails only now and then may have passed there by chance.
        let again = self.run_in_lane(Question::Baseline, kind, &scope)?;
        let Some(entry) = doubted.into_iter().find(|entry| !is_cleared_by(&again, entry)) else {
            return Ok(());
        };
        let said = entry.failure().map_or("", |failure| &failure.message);
        let cause = format!(
            "the {kind} gate passes only in your own tree, so it needs something that a lane lacks. In the lane:\n{}",
            text::clip_middle(said, LONGEST_QUOTE)
        );
        bail!(use_in_place(cause))
    }

    fn run_in_lane(&mut self, question: Question, kind: GateKind, scope: &Scope) -> Result<Report> {
        self.unseen = Some(AtWork::Gates);
        self.with_gatherer(|gatherer, _, context| {
            let runner = &gatherer.runner;
            runner.run_asking(Some(question), Task::Gate(kind), scope, runner.here(), context)
        })
    }

    fn gate_kinds(&self) -> Vec<GateKind> {
        self.run.gates.commands.keys().copied().collect()
    }
}

fn use_in_place(cause: String) -> Refusal {
    Refusal::new(cause).hint("work in your own tree with --in-place")
}
