//! This module starts a run, and archives one.

use anyhow::{Result, bail};

use super::goal::GateWords;
use super::{Draft, Engine, Event, Listener, PIN, Project, inspect};
use crate::cycle::{Ending, Mode, Rescue, Run, Status};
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

/// Starts the run and takes it as far as the agent's first turn. A refusal changes nothing.
pub fn start<'a>(
    project: &'a Project,
    Draft { mut run, obstacle }: Draft,
    existing: Existing,
    listener: Listener<'a>,
) -> Result<Engine<'a>> {
    let rescues = if existing == Existing::Archive && obstacle.is_none() {
        last_audit(project)
    } else {
        Vec::new()
    };
    let locked = project.store.lock()?;
    if existing == Existing::Refuse {
        ensure_vacant(project)?;
    }
    obstacle.map_or(Ok(()), Err)?;
    project.work_tree.ensure_can_commit()?;
    project.take_charge()?;
    let mut reports = None;
    if run.mode == Mode::Iterate && run.acceptance_criteria.is_empty() {
        let checked =
            inspect::check_project(project, &run.gates, run.limits.gate_timeout, &mut |event| {
                listener(&run, &event);
            })?;
        run.acceptance_criteria =
            GateWords::read(&run, project.root()).criteria(&run.request, &checked)?;
        reports = Some(checked);
    }
    if let Some(folder) = put_away(project, &locked)? {
        listener(&run, &Event::Archived { folder });
        for Rescue { files, command, .. } in rescues.into_iter().filter(|it| !it.files.is_empty()) {
            listener(&run, &Event::Rescued { files, command });
        }
    }
    locked.clear_leftovers()?;

    let mut engine = Engine::new(project, locked, run, listener)?;
    engine.events.rotate()?;
    engine.begin_work()?;
    if let Some(mut reports) = reports {
        for (kind, report) in &mut reports {
            engine.gatherer.runner.adopt_log(report, &format!("001-baseline-{kind}"))?;
        }
        engine.facts.baseline = Baseline::new(engine.run.lane.base.clone(), reports);
    }
    engine.save()?;
    engine.emit(Event::Started);
    engine.announce_first_commit()?;
    process::crash_point("after-start");
    engine.guarded(Engine::take_steps)?;
    Ok(engine)
}

/// Returns the archive's folder, if there was a run, and the copies of the user's work that outlive it.
pub fn archive(project: &Project) -> Result<(Option<String>, Vec<Rescue>)> {
    let rescues = last_audit(project);
    Ok((put_away(project, &project.store.lock()?)?, rescues))
}

/// Returns the rescues of a run that is about to be put away, with any that a kill left unmade.
///
/// A run that cannot be read can still be archived, so a failure here is passed over.
fn last_audit(project: &Project) -> Vec<Rescue> {
    let listener = &mut |_: &Run, _: &Event| {};
    let Ok(mut engine) = Engine::open(project, listener) else { return Vec::new() };
    if engine.run.is_unseen() && engine.ensure_ours().is_ok() && engine.catch_up().is_ok() {
        if engine.run.status == Status::InProgress {
            engine.run.end(Ending::new(Status::Stopped, Refusal::new("it was put away")));
        }
        engine.save().ok();
    }
    engine.into_run().ownership.rescues
}

fn put_away(project: &Project, locked: &Locked) -> Result<Option<String>> {
    let ours = project.store.read().ok().flatten().filter(|found| found.origin != Origin::Foreign);
    let folder = locked.archive()?;
    if let Some(found) = ours {
        project.end_safekeeping(&found.run)?;
    }
    if folder.is_some() {
        project.work_tree.unpin(PIN).ok();
        project.work_tree.remove_scratch()?;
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
    pub(super) fn take_charge(&self) -> Result<Option<std::time::SystemTime>> {
        let marker = self.store.death_marker();
        let death = process::last_death(&marker)?;
        process::guard_children(Some(&marker))?;
        Ok(death)
    }
}
