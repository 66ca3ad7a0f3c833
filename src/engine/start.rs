//! This module starts a run, and archives one.

use anyhow::{Context, Result, bail};

use super::gate_lock::GateLock;
use super::goal::GateWords;
use super::lanes::LaneUnusable;
use super::{Draft, Engine, Event, Listener, Offers, Project, inspect};
use crate::cycle::{Ending, KeptWork, Mode, Rescue, Run, Status};
use crate::model::Baseline;
use crate::process;
use crate::refusal::Refusal;
use crate::store::{Locked, Origin};
use crate::text::short;

/// This says what a start does about an unfinished run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Archive,
}

/// This is the work that outlives a run which is put away.
#[derive(Default)]
pub struct Remains {
    /// This is work of the user's that the run has changed.
    pub rescues: Vec<Rescue>,
    /// This is what its lanes held.
    pub kept: Vec<KeptWork>,
}

/// Starts the run and takes it as far as the agent's first turn. A refusal changes nothing.
pub fn start<'a>(
    project: &'a Project,
    Draft { mut run, obstacle }: Draft,
    existing: Existing,
    offers: Option<Offers>,
    listener: Listener<'a>,
) -> Result<Engine<'a>> {
    let mut obstacle = obstacle;
    if let Some(reason) = project.why_no_lanes()? {
        let no_jobs = Refusal::new(format!(
            "{reason}, so the agent works in your tree and there can be only one"
        ));
        obstacle = obstacle
            .or((run.jobs() > 1).then(|| no_jobs.hint("put that right, or give `--jobs 1`")));
        run.options.in_place = true;
    }
    let mut locked = project.store.lock()?;
    if existing == Existing::Refuse {
        ensure_vacant(project)?;
    }
    obstacle.map_or(Ok(()), Err)?;
    project.work_tree.ensure_can_commit()?;
    let mut remains = Remains::default();
    if matches!(project.store.read_header(), Ok(Some(_))) {
        drop(locked);
        remains = save_work_before_archive(project)?;
        locked = project.store.lock()?;
    }
    let Remains { rescues, kept } = remains;
    project.guard_children()?;
    let mut reports = None;
    // A lane finds the criteria from its baseline, since no gate may run in the user's tree.
    if run.mode == Mode::Iterate && run.acceptance_criteria.is_empty() && !run.wants_lanes() {
        let mut gates = run.gates.clone();
        let checked =
            inspect::check_project(project, &mut gates, run.limits.gate_timeout, &mut |event| {
                listener(&run, &event);
            })?;
        run.gates = gates;
        run.acceptance_criteria =
            GateWords::read(&run, project.root()).criteria(&run.request, &checked)?;
        reports = Some(checked);
    }
    project.enter_branch_of(&run)?;
    if let Some(folder) = put_away(project, &locked)? {
        listener(&run, &Event::Archived { folder });
        for Rescue { files, command, .. } in
            rescues.into_iter().filter(|it| !it.files.is_empty() && existing == Existing::Archive)
        {
            listener(&run, &Event::Rescued { files, command });
        }
        for KeptWork { files, command, .. } in kept {
            listener(&run, &Event::Kept { files, command });
        }
    }
    locked.clear_leftovers()?;
    GateLock::forget_clashes(&project.store)?;

    let mut engine = Engine::new(project, locked, run, listener)?;
    engine.events.rotate()?;
    engine.begin_work()?;
    if let Some(mut reports) = reports {
        for (kind, report) in &mut reports {
            engine.gatherer.runner.adopt_log(report, &format!("001-baseline-{kind}"))?;
        }
        engine.facts.baseline = Baseline::new(engine.run.lane.base.clone(), reports);
    }
    engine.is_just_started = true;
    let imported = engine.take_offers(offers)?;
    engine.go_to_chosen_place()?;
    engine.save()?;
    engine.emit(Event::Started);
    engine.announce_first_commit()?;
    imported.into_iter().for_each(|event| engine.emit(event));
    process::crash_point("after-start");
    engine.guarded(Engine::take_steps)?;
    Ok(engine)
}

impl Engine<'_> {
    /// Removes all trace of the run, if `error` says that it should not have been started. Returns the error.
    pub(super) fn call_off_start(&mut self, error: anyhow::Error) -> Result<()> {
        let LaneUnusable(refusal) = error.downcast()?;
        self.locked.discard()?;
        self.project.end_safekeeping(&self.run)?;
        self.project.unpin_run();
        self.project.work_tree.remove_lanes()?;
        self.project.leave_branch_of(&self.run)?;
        Err(refusal.into())
    }
}

/// Returns the archive's folder, if there was a run, and the work that outlives it.
pub fn archive(project: &Project) -> Result<(Option<String>, Remains)> {
    let remains = save_work_before_archive(project)?;
    Ok((put_away(project, &project.store.lock()?)?, remains))
}

/// Returns the remains of a run that is about to be put away, with any rescue that a kill left unmade.
///
/// A run that cannot be read can still be archived, so only a failure to keep its lanes' work is an error.
fn save_work_before_archive(project: &Project) -> Result<Remains> {
    let listener = &mut |_: &Run, _: &Event| {};
    if !matches!(project.store.read(), Ok(Some(_))) {
        return Ok(Remains::default());
    }
    let mut engine = Engine::open(project, listener)?;
    let mut kept = Vec::new();
    if engine.ensure_ours().is_ok() {
        kept = engine
            .give_up_lanes()
            .context("what the lanes hold cannot be kept, so the run stays")?;
    }
    if engine.run.is_unseen() && engine.ensure_ours().is_ok() && engine.catch_up().is_ok() {
        if engine.run.status == Status::InProgress {
            engine.run.end(Ending::new(Status::Stopped, Refusal::new("it was put away")));
        }
        engine.save().ok();
    }
    Ok(Remains { rescues: engine.into_run().ownership.rescues, kept })
}

fn put_away(project: &Project, locked: &Locked) -> Result<Option<String>> {
    let ours = project.store.read().ok().flatten().filter(|found| found.origin != Origin::Foreign);
    let folder = locked.archive()?;
    if let Some(found) = ours {
        project.end_safekeeping(&found.run)?;
    }
    if folder.is_some() {
        project.unpin_run();
    }
    Ok(folder)
}

fn ensure_vacant(project: &Project) -> Result<()> {
    project.store.ensure_not_newer()?;
    let unfinished = project.store.read()?.filter(|found| !found.run.status.is_finished());
    let Some(run) = unfinished.map(|found| found.run) else { return Ok(()) };
    let Run { status, current_iteration, max_iterations, .. } = run;
    let title = short(&run.title, 60);
    bail!(Refusal::new(format!(
        "an unfinished run is here, {status} at {} {current_iteration} of {max_iterations}: {title}",
        run.mode.unit()
    ))
    .hint("continue it with `auto-loop --resume`")
    .hint("or archive it and start afresh with `auto-loop --force REQUEST`"))
}

impl Project {
    /// Makes sure that no child outlives this process, and that none of the last driver's is left. Returns the time at
    /// which the last of those ended.
    pub(super) fn guard_children(&self) -> Result<Option<std::time::SystemTime>> {
        let marker = self.store.death_marker();
        let death = process::last_death(&marker)?;
        process::guard_children(Some(&marker))?;
        Ok(death)
    }
}
