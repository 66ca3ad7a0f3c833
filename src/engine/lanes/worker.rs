//! A worker drives the engine in one lane's checkout, and reports to the coordinator where a run in place would save.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::link::{CoordinatorReply, Link, Message, Purpose};
use super::{LaneUnusable, sibling_edits};
use crate::cycle::{Answer, AtWork, Permit, Run, Status, Timeline};
use crate::engine::gate_lock::GateLock;
use crate::engine::{Engine, Event, Project};
use crate::model::{CommitId, RepoPath, TreeId};
use crate::process;
use crate::refusal::Refusal;
use crate::repo::{LaneCheckout, LaneStart, ReadWatch};
use crate::store::{self, Durability};

/// This first argument makes the executable a lane's worker.
pub const WORKER_ARG: &str = "__lane";

/// This is what an engine has besides, when it works in a private lane.
pub(in crate::engine) struct Worker<'a> {
    pub users: &'a Project,
    pub checkout: Rc<LaneCheckout>,
    /// This watches the user's code while the first baseline is measured.
    pub(super) users_reads: Option<ReadWatch>,
    link: &'a Link,
}

/// Runs `auto-loop __lane` to its end. It is started in the user's folder.
pub fn worker_main() -> ExitCode {
    let link = Link::default();
    let Err(error) = work(&link) else { return ExitCode::SUCCESS };
    let message = match error.downcast() {
        Ok(LaneUnusable(reason)) => Message::LaneUnusable(reason),
        Err(error) if error.is::<process::Interrupted>() => return ExitCode::FAILURE,
        Err(error) => Message::Failed(Refusal::from_error(error)),
    };
    link.send(&message).ok();
    ExitCode::FAILURE
}

fn work(link: &Link) -> Result<()> {
    process::catch_signals()?;
    let (first, users) = (link.receive()?, Project::require(&std::env::current_dir()?)?);
    let checkout = Rc::new(open_checkout(&users, &first.view).map_err(LaneUnusable::from_error)?);
    let project = users.in_lane(checkout.root())?;
    let (locked, death) = (project.store.lock()?, project.guard_children()?);
    if checkout.is_new() {
        // The repository may track a stop file or an inbox.
        locked.clear_leftovers()?;
    }
    // A coordinator that is gone is noticed at the next report.
    let listener = &mut |view: &Run, event: &Event| _ = link.tell(view, event);
    let worker = Worker { users: &users, checkout: checkout.clone(), users_reads: None, link };
    let mut engine =
        Engine::with_worker(&project, locked, first.view.clone(), listener, Some(worker))?;
    engine.saved = Some(engine.run.clone());
    engine.gates_died = death.filter(|_| engine.last_at_work() == AtWork::Gates);
    engine.gatherer.runner.lane = Some(checkout);
    if engine.run.jobs() > 1 {
        engine.gatherer.runner.lock =
            Some(GateLock::new(&users.store, engine.run.options.exclusive_gates)?);
    }
    engine.guarded(|engine| engine.take_up_checkout(&first))?;
    engine.watch_users_code()?;
    while engine.run.status == Status::InProgress {
        engine.guarded(Engine::take_steps)?;
        engine.drive()?;
    }
    engine.locked.discard()
}

fn open_checkout(users: &Project, view: &Run) -> Result<LaneCheckout> {
    let number = view.lane.number.context("the view is of no lane")?;
    // What is there is left from another run, or from a worker that never reported.
    if view.lane.made_at.is_none() {
        users.work_tree.forget_lane(number)?;
    }
    let (branch, head) = branch_and_head(view)?;
    users.work_tree.open_lane(number, &LaneStart { branch, head, tree: view.lane.work() })
}

fn branch_and_head(view: &Run) -> Result<(&str, &CommitId)> {
    view.trunk.branch.as_deref().zip(view.trunk.head.as_ref()).context("a lane needs a branch")
}

impl Worker<'_> {
    /// Undoes whatever the agent has done to the lane's git state, and gives back dependencies that it has removed.
    pub fn mend_checkout(&self, view: &Run) -> Result<()> {
        let (branch, head) = branch_and_head(view)?;
        self.checkout.reset_git(branch, head)?;
        self.checkout.mend_manifests()?;
        self.checkout.borrow_missing()
    }
}

impl Engine<'_> {
    /// Keeps copies of a turn's edits to the project's path dependencies, which mending the checkout undoes.
    pub(in crate::engine) fn keep_edits_to_siblings(&mut self) -> Result<()> {
        let Some(worker) = &self.worker else { return Ok(()) };
        let edits = worker.checkout.edits_to_siblings();
        if !edits.is_empty() {
            let number = self.run.lane.number.unwrap_or_default();
            let copies = worker.users.store.copies(&format!("{}-lane-{number}", self.run.id))?;
            self.run.raise(sibling_edits::keep(&edits, &copies)?);
        }
        Ok(())
    }

    /// Takes in what the checkout holds, and brings the lane up to the tip.
    fn take_up_checkout(&mut self, first: &CoordinatorReply) -> Result<()> {
        let Some(worker) = &self.worker else { return Ok(()) };
        self.run.call_off_gate_trial();
        // The lane's last worker may have died while it waited for its agent.
        self.run.reason = None;
        if worker.checkout.is_new() {
            let (lane, files) = (&mut self.run.lane, first.view.lane.work().clone());
            (lane.made_at, lane.moving_to) = (Some(worker.checkout.made_at().into()), None);
            lane.snapshot = files.clone();
            self.run.ownership = self.run.ownership.for_a_lane();
            self.queue_installs(&first.view.trunk.start, &files)?;
        }
        self.ensure_same_branch()?;
        self.take_in(&Timeline::of(self.last_at_work()))?;
        self.load_baseline()?;
        self.fetch_outside(&first.outside)?;
        self.move_onto(first.tip.clone())?;
        self.save()
    }

    /// Reports the view, and goes on with the one that comes back.
    fn report(&mut self, purpose: Purpose) -> Result<Option<CoordinatorReply>> {
        let Some(worker) = &self.worker else { return Ok(None) };
        // A stop file that is made in one lane is meant for them all.
        if self.project.store.is_asked_to_stop() {
            worker.users.store.ask_to_stop()?;
            self.project.store.clear_stop()?;
        }
        let mut trees: Vec<_> = self.run.earlier_trees().map(|tree| tree.clone()).collect();
        trees.push(self.run.lane.snapshot.clone());
        let new =
            trees.iter().filter(|tree| !self.pinned.contains(tree) && **tree != TreeId::default());
        let head = Vec::from_iter(&self.run.trunk.head);
        worker.users.repo().copy_objects_from(self.project.repo(), &Vec::from_iter(new), &head)?;
        self.pinned = trees;
        process::crash_point("before-report");
        let reply = worker.link.report(&self.run, purpose)?;
        process::crash_point("after-report");
        self.run = reply.view.clone();
        (self.saved, self.clock) = (Some(self.run.clone()), std::time::Instant::now());
        Ok(Some(reply))
    }

    pub(in crate::engine) fn report_progress(&mut self) -> Result<()> {
        self.report(Purpose::Save).map(drop)
    }

    pub(in crate::engine) fn is_run_closing(&mut self) -> Result<bool> {
        Ok(self.report(Purpose::Save)?.is_some_and(|reply| reply.is_closing))
    }

    /// Waits until the lane may go on, or is told to do otherwise. In place, only shelved work needs a permit.
    pub(in crate::engine) fn ask_for(&mut self, permit: Permit) -> Result<()> {
        self.settle()?;
        let phase = self.run.lane.phase;
        match self.report(Purpose::Ask(permit))? {
            None if permit == Permit::Turn => {
                self.run.make_way_in_place();
                self.move_onto(self.run.tip())?;
            }
            None => self.take_up_in_place()?,
            Some(CoordinatorReply { answer: Answer::Shelved | Answer::Dismissed, .. }) => {
                return Ok(());
            }
            Some(_) if permit == Permit::Turn => {}
            Some(CoordinatorReply { tip, outside, .. }) => {
                if permit == Permit::Work {
                    self.project.store.clear_notes()?;
                }
                self.fetch_outside(&outside)?;
                self.move_onto(tip)?;
            }
        }
        self.facts.permit = (self.run.lane.phase == phase).then_some(permit);
        Ok(())
    }

    /// Returns the ignored files that this lane's work has made, if other lanes may need them.
    pub(in crate::engine) fn ignored_files_made(&self) -> Result<BTreeSet<RepoPath>> {
        let has_any = self.last_seen.as_ref().is_some_and(|it| !it.ignored.is_empty());
        let Some(worker) = self.worker.as_ref().filter(|_| has_any && self.run.jobs() > 1) else {
            return Ok(BTreeSet::new());
        };
        let rules = self.test_side_rules()?;
        let role_of = |file: &_| rules.role_by_name(file);
        let hidden = self.project.work_tree.hidden_since(&role_of, worker.checkout.made_at())?;
        Ok(&hidden.new_ignored | &hidden.edits)
    }

    /// Hands the lane's commit to the coordinator, which makes it the tip.
    pub(in crate::engine) fn hand_in(&mut self, ignored: BTreeSet<RepoPath>) -> Result<()> {
        self.report(Purpose::Advance(ignored)).map(drop)
    }

    /// Returns the run as the agent is to see it. A gate that names the user's folder would test their code.
    pub(in crate::engine) fn as_the_agent_sees_it(&self) -> Run {
        let mut run = self.run.clone();
        if let Some(worker) = &self.worker {
            run.gate_commands().for_each(|line| *line = worker.checkout.relocated(line));
        }
        run
    }

    /// Gives the agent, in its lane, the run's state and the logs that `instruction` names.
    pub(in crate::engine) fn show_in_lane(&self, instruction: &str) -> Result<()> {
        let Some(worker) = &self.worker else { return Ok(()) };
        let (theirs, ours) = (worker.users.store.logs()?, self.project.store.logs()?);
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        for rest in instruction.split(&format!("{}/logs/", store::FOLDER)).skip(1) {
            let name = rest.split(|c| !is_name(c)).next().unwrap_or_default().trim_matches('.');
            if let Ok(Some(log)) = theirs.read(name) {
                ours.replace(name, &log, Durability::Cached)?;
            }
        }
        self.locked.show(&self.run)
    }
}
