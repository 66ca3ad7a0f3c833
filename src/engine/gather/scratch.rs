//! Runs a command in a scratch checkout, after building that checkout's own code.
//!
//! The checkout borrows the work tree's ignored files, and build output among them is today's code
//! whatever tree is checked out. So that output is found out and withheld.

use std::collections::BTreeSet;

use anyhow::Result;

use super::FactGatherer;
use crate::cycle::Replay;
use crate::engine::Task;
use crate::engine::gate_runner::{GateContext, GateRunner};
use crate::model::{GateKind, RepoPath, Report, Scope, TreeId};
use crate::repo::{Checkout, Scratch, WorkTree};

const BUILD: Task = Task::Gate(GateKind::Build);

/// A held scratch is the checkout that one judgement uses, with what has been learned in it.
pub(super) struct HeldScratch {
    scratch: Scratch,
    /// The borrowed files that the build gate writes.
    build_output: BTreeSet<RepoPath>,
    /// What is checked out and built, as long as no test has run on it.
    built: Option<Built>,
}

struct Built {
    /// The tree, what was withheld from it, and what was lent.
    contents: (TreeId, BTreeSet<RepoPath>, BTreeSet<RepoPath>),
    report: Report,
}

/// A scratch run is a command's report, with that of the build before it.
#[derive(Clone)]
pub(super) struct ScratchRun {
    pub build: Report,
    pub report: Report,
}

impl FactGatherer<'_> {
    /// Runs `task` on the code of `replay`. `now` is the tree that is being judged.
    pub(super) fn run_in_scratch(
        &mut self,
        task: Task,
        replay: &Replay,
        now: &TreeId,
        context: &mut GateContext,
    ) -> Result<ScratchRun> {
        let runner = &self.runner;
        let held = hold(&mut self.scratch, self.work_tree, now, runner, context)?;
        let built = held.check_out_and_build(replay, runner, context)?;
        let build = built.report.clone();
        let leaves_it_clean = matches!(task, Task::Gate(kind) if kind != GateKind::Test);
        let report = match task {
            BUILD => build.clone(),
            task => runner.run(task, &replay.scope, held.scratch.checkout(), context)?,
        };
        held.built = leaves_it_clean.then_some(built);
        Ok(ScratchRun { build, report })
    }
}

/// Returns the scratch checkout in `slot`, after taking one if the slot is empty.
pub(super) fn hold<'a>(
    slot: &'a mut Option<HeldScratch>,
    work_tree: &WorkTree,
    now: &TreeId,
    runner: &GateRunner,
    context: &mut GateContext,
) -> Result<&'a mut HeldScratch> {
    Ok(match slot {
        Some(held) => held,
        empty => {
            let mut scratch = work_tree.scratch()?;
            let build_output = find_build_output(&mut scratch, now, runner, context)?;
            empty.insert(HeldScratch { scratch, build_output, built: None })
        }
    })
}

impl HeldScratch {
    /// Checks `tree` out and builds nothing, for a caller that runs the gates itself.
    pub(super) fn check_out(&mut self, tree: &TreeId) -> Result<Checkout<'_>> {
        self.built = None;
        self.scratch.check_out(tree)?;
        Ok(self.scratch.checkout())
    }

    fn check_out_and_build(
        &mut self,
        Replay { code: tree, withheld, lent, .. }: &Replay,
        runner: &GateRunner,
        context: &mut GateContext,
    ) -> Result<Built> {
        let contents = (tree.clone(), withheld.clone(), lent.clone());
        if let Some(built) = self.built.take().filter(|it| it.contents == contents) {
            return Ok(built);
        }
        self.scratch.check_out(tree)?;
        self.scratch.withhold(tree, &(withheld | &self.build_output))?;
        self.scratch.lend(lent)?;
        let report = match context.gates.command(GateKind::Build) {
            Some(_) => runner.run(BUILD, &Scope::Suite, self.scratch.checkout(), context)?,
            None => Report::default(),
        };
        Ok(Built { contents, report })
    }
}

/// Returns the borrowed files that a build of `now` writes. It is tried without them first, since an
/// incremental build writes only what is out of date, and then with them, since some may be its input.
fn find_build_output(
    scratch: &mut Scratch,
    now: &TreeId,
    runner: &GateRunner,
    context: &mut GateContext,
) -> Result<BTreeSet<RepoPath>> {
    let (suspects, mut output) = (scratch.possible_build_output(), BTreeSet::new());
    if suspects.is_empty() || context.gates.command(GateKind::Build).is_none() {
        return Ok(output);
    }
    for withheld in [&suspects, &BTreeSet::new()] {
        scratch.check_out(now)?;
        scratch.withhold(now, withheld)?;
        let build = runner.run(BUILD, &Scope::Suite, scratch.checkout(), context)?;
        output.extend(scratch.written_in(&suspects));
        if !build.has_failure() {
            break;
        }
    }
    Ok(output)
}
