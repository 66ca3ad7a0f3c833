//! `check` and `verify` judge a project with no run. Neither writes to the project.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::gate_runner::{GateContext, GateRunner};
use super::gather::{FactGatherer, RunIn};
use super::{Choices, Event, Project, Task, settings};
use crate::cycle::{self, Facts, Verdict};
use crate::gates::Config;
use crate::model::{Baseline, CommitId, GateKind, Gates, Limits, Report, Scope};
use crate::process::{self, Secrets};
use crate::refusal::Refusal;
use crate::repo::Omitted;
use crate::store::Folder;
use crate::test_side::TestSideRules;

pub type Reports = BTreeMap<GateKind, Report>;

/// Runs every gate once, in or out of git.
pub fn check(
    folder: &Path,
    choices: &Choices,
    tell: &mut dyn FnMut(Event),
) -> Result<(Gates, Reports)> {
    process::guard_children(None)?;
    let project = Project::find(folder)?;
    let (mut gates, timeout) =
        gates_for(project.as_ref().map_or(folder, Project::root), folder, choices)?;
    if let Some(project) = &project {
        return check_project(project, &mut gates, timeout, tell).map(|reports| (gates, reports));
    }
    let spare = tempfile::tempdir()?;
    let tool_dir = Folder::at(spare.path().join("work"));
    let secrets = Secrets::gather(&[folder]);
    let runner = GateRunner::new(folder, tool_dir.clone(), tool_dir, secrets);
    let mut reports = run_all(&runner, &mut gates, timeout, tell)?;
    reports.values_mut().for_each(|report| report.log = None);
    Ok((gates, reports))
}

pub(super) fn check_project(
    project: &Project,
    gates: &mut Gates,
    timeout: Duration,
    tell: &mut dyn FnMut(Event),
) -> Result<Reports> {
    run_all(&runner_for(project, "check")?, gates, timeout, tell)
}

/// Judges HEAD against its merge base with `base`, and returns that commit with the verdict.
pub fn verify(
    project: &Project,
    base: &str,
    choices: &Choices,
    tell: &mut dyn FnMut(Event),
) -> Result<(CommitId, Verdict)> {
    process::guard_children(None)?;
    let (repo, work_tree) = (project.repo(), &project.work_tree);
    let fork = work_tree.merge_base(base)?;
    let (mut gates, timeout) = gates_for(project.root(), &project.folder, choices)?;
    if gates.command(GateKind::Test).is_none() {
        bail!(
            Refusal::new("no test command was found, so nothing can be proved")
                .hint("give one with `--test CMD`")
        );
    }
    let (before, head) = (repo.tree_of(Some(&fork))?, repo.tree_of(work_tree.head()?.as_ref())?);
    // Uncommitted edits are no part of the branch.
    let is_clean = work_tree.snapshot(&Omitted::default())?.tree == head;
    let run_in = if is_clean { RunIn::WorkTree } else { RunIn::Scratch };
    let mut gatherer = FactGatherer::new(work_tree, runner_for(project, "verify")?, run_in);
    let (rules, mut facts) =
        (TestSideRules::new(project.root(), &gates, &[])?, Facts::new(head, Baseline::default()));
    let verdict = loop {
        match cycle::verify(&gates, &before, &facts) {
            Ok(verdict) if verdict.without_plugins == gates.without_plugins => break verdict,
            Ok(_) => {
                gates.without_plugins = true;
                facts = Facts::new(facts.now, Baseline::default());
            }
            Err(need) => {
                let mut context = GateContext {
                    gates: &gates,
                    timeout,
                    failing: &[],
                    label: "verify".into(),
                    tell,
                };
                gatherer.gather(need, &rules, &mut facts, &mut context)?;
            }
        }
    };
    Ok((fork, verdict))
}

fn gates_for(root: &Path, folder: &Path, choices: &Choices) -> Result<(Gates, Duration)> {
    let config = Config::load(root, folder)?;
    let timeout =
        choices.gate_timeout.or(config.gate_timeout).unwrap_or(Limits::default().gate_timeout);
    Ok((settings::concealed_gates(root, folder, &choices.gates, &config)?, timeout))
}

/// Returns a runner for the command `name`, with a new folder for its logs in the git directory.
pub(super) fn runner_for(project: &Project, name: &str) -> Result<GateRunner> {
    let tool_dir = project.store.tool_dir(name)?;
    let logs = tool_dir.child("logs")?.next_log_folder()?;
    Ok(GateRunner::new(project.root(), tool_dir, logs, project.secrets()))
}

/// Runs every gate. If the tests fail only with our plugins, `gates` go without them from here on.
fn run_all(
    runner: &GateRunner,
    gates: &mut Gates,
    timeout: Duration,
    tell: &mut dyn FnMut(Event),
) -> Result<Reports> {
    let mut context = GateContext { gates, timeout, failing: &[], label: "check".into(), tell };
    let mut run = |task| runner.run(task, &Scope::Suite, runner.here(), &mut context);
    let reports = gates.commands.keys().map(|kind| Ok((*kind, run(Task::Gate(*kind))?)));
    let mut reports: Reports = reports.collect::<Result<_>>()?;
    if let Some(tests) = reports.get_mut(&GateKind::Test).filter(|it| it.suspects_plugins) {
        let plain = run(Task::WithoutPlugins)?;
        if !plain.has_failure() && run(Task::Rerun)?.suspects_plugins {
            (*tests, gates.without_plugins) = (plain, true);
        }
    }
    Ok(reports)
}
