//! Gives the agent the one turn in which it lists a request's criteria, or puts them in order, with no run to follow.
//!
//! The turn is taken in a checkout that is thrown away, so the user's tree and any run in it stay as they are.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::{Engine, Listener, Project};
use crate::cycle::{Phase, Run, Turn};
use crate::model::{Baseline, Measure};
use crate::refusal::Refusal;
use crate::repo::{LaneStart, Omitted, WorkTree};

/// The process's id is added to this, which gives a lane that no run and no other plan has.
const FIRST_PLAN_LANE: u32 = 1_000_000;

pub fn needs_plan_turn(run: &Run) -> bool {
    let mut to_order = run.open_criteria().filter(|it| !matches!(it.measure, Measure::Gates(_)));
    run.acceptance_criteria.is_empty() || (!run.options.is_ordered && to_order.nth(1).is_some())
}

/// Returns `run` with the criteria and the order that its agent has given. With no commit, the agent sees no files.
pub fn take_plan_turn(users: Option<&Project>, run: Run, listener: Listener) -> Result<Run> {
    let head = users.map(|it| it.work_tree.head()).transpose()?.flatten();
    let Some((users, head)) = users.zip(head) else {
        let folder = TempDir::with_prefix("auto-loop-plan-")?;
        return plan_in(&empty_project(folder.path())?, run, listener);
    };
    let (work_tree, number) = (&users.work_tree, FIRST_PLAN_LANE + std::process::id());
    let tree = work_tree.snapshot(&Omitted::default())?.tree;
    let branch = work_tree.branch()?.unwrap_or_else(|| "plan".to_owned());
    work_tree.forget_lane(number)?;
    let planned = work_tree
        .open_lane(number, &LaneStart { branch: &branch, head: &head, tree: &tree })
        .and_then(|checkout| plan_in(&users.in_lane(checkout.root())?, run, listener));
    work_tree.remove_lane(number)?;
    planned
}

fn empty_project(folder: &Path) -> Result<Project> {
    Project::require(WorkTree::init(folder)?.root())
}

fn plan_in(project: &Project, mut run: Run, listener: Listener) -> Result<Run> {
    (run.options.is_plan_only, run.options.in_place) = (true, true);
    let locked = project.store.lock()?;
    project.guard_children()?;
    let mut engine = Engine::new(project, locked, run, listener)?;
    engine.begin_work()?;
    // A plan is not judged, so no gate has to run for it.
    engine.store_baseline(Baseline::new(engine.run.lane.base.clone(), BTreeMap::new()))?;
    (engine.run.lane.phase, engine.run.lane.turn) = (Phase::Plan, Turn::Open);
    engine.guarded(Engine::take_steps)?;
    engine.drive()?;
    crate::process::check_interrupted()?;
    let run = engine.into_run();
    if run.lane.phase != Phase::Approve {
        let Refusal { cause, mut hints } = run.reason.unwrap_or_else(|| Refusal::new("it ended"));
        // Nothing is left to resume.
        hints.retain(|hint| !hint.contains("--resume"));
        bail!(Refusal { cause: format!("no plan was made: {cause}"), hints });
    }
    Ok(run)
}
