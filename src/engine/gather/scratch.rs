//! Runs a command in a scratch checkout, after building that checkout's own code.
//!
//! The checkout borrows the work tree's ignored files, and build output among them is today's code
//! whatever tree is checked out. So that output is found out and withheld.

use std::collections::BTreeSet;

use anyhow::Result;

use super::known::Observation;
use super::{FactGatherer, RunIn};
use crate::cycle::{Extras, Question, Replay};
use crate::engine::Task;
use crate::engine::gate_runner::{GateContext, GateRunner};
use crate::model::{GateKind, RepoPath, Report, Scope, TreeId};
use crate::repo::{Checkout, Inventory, Repo, Scratch, WorkTree};
use crate::test_side::TestSideRules;

const BUILD: Task = Task::Gate(GateKind::Build);

/// A held scratch is the checkout that one judgement uses, with what has been learned in it.
pub(super) struct HeldScratch {
    pub scratch: Scratch,
    /// These are the borrowed files that the build gate writes, once they have been looked for.
    build_output: Option<BTreeSet<RepoPath>>,
    last_build: Option<Build>,
}

/// Contents are what a checkout is given.
#[derive(Clone)]
struct Contents {
    tree: TreeId,
    extras: Extras,
}

/// A build is one whose output is still in the checkout.
struct Build {
    of: Contents,
    report: Report,
    left: Inventory,
    /// The build did not read these files on the test side. It may have read those in `read`.
    unread: BTreeSet<RepoPath>,
    read: BTreeSet<RepoPath>,
}

/// A builder holds what every build for one question needs.
struct Builder<'a> {
    repo: &'a Repo,
    rules: &'a TestSideRules,
    runner: &'a GateRunner,
    question: Option<Question>,
}

impl FactGatherer<'_> {
    /// Runs `task` on the code of `replay`. `now` is the tree that is being judged.
    pub(super) fn run_in_scratch(
        &mut self,
        task: Task,
        replay: &Replay,
        now: &TreeId,
        rules: &TestSideRules,
        context: &mut GateContext,
    ) -> Result<Observation> {
        let Replay { question, code: tree, scope, mut extras, .. } = replay.clone();
        // Under `RunIn::Scratch` the checkout only stands in for the work tree, so a gate there has no question to
        // show.
        let is_stand_in = self.run_in == RunIn::Scratch && task != Task::Replay;
        let question = (!is_stand_in).then_some(question);
        self.started += 1;
        extras.withheld.extend(self.build_output(now, rules, context)?);
        let (runner, held) = (&self.runner, hold(&mut self.scratch, self.work_tree)?);
        let builder = Builder { repo: self.repo, rules, runner, question };
        let build = held.build(Contents { tree: tree.clone(), extras }, &builder, context)?;
        let report = match task {
            BUILD => build.clone(),
            task => runner.run_asking(question, task, &scope, held.scratch.checkout(), context)?,
        };
        Ok(Observation { tree, asked: scope, report, build })
    }

    /// Checks `tree` out without the work tree's build output, and builds nothing. The scratch's own
    /// last build may stay for later replays if the caller `will_build` over it.
    pub(super) fn check_out_unbuilt(
        &mut self,
        tree: &TreeId,
        will_build: bool,
        rules: &TestSideRules,
        context: &mut GateContext,
    ) -> Result<()> {
        let withheld = self.build_output(tree, rules, context)?;
        let contents = Contents { tree: tree.clone(), extras: Extras::without(withheld) };
        let held = hold(&mut self.scratch, self.work_tree)?;
        let builder = Builder { repo: self.repo, rules, runner: &self.runner, question: None };
        if will_build && held.keep_build(&contents, &builder)?.is_some() {
            return Ok(());
        }
        held.check_out(tree)?;
        held.scratch.arrange(tree, &contents.extras)
    }

    /// Returns the borrowed files that the build gate writes, which every checkout goes without.
    pub(super) fn build_output(
        &mut self,
        now: &TreeId,
        rules: &TestSideRules,
        context: &mut GateContext,
    ) -> Result<BTreeSet<RepoPath>> {
        let held = hold(&mut self.scratch, self.work_tree)?;
        if held.build_output.is_none() {
            self.started += 1;
            let question = Some(Question::GateWrites);
            let builder = Builder { repo: self.repo, rules, runner: &self.runner, question };
            held.build_output = Some(held.find_build_output(now, &builder, context)?);
        }
        Ok(held.build_output.clone().unwrap_or_default())
    }
}

/// Returns the scratch checkout in `slot`, after taking one if the slot is empty.
pub(super) fn hold<'a>(
    slot: &'a mut Option<HeldScratch>,
    work_tree: &WorkTree,
) -> Result<&'a mut HeldScratch> {
    Ok(match slot {
        Some(held) => held,
        empty => {
            let scratch = work_tree.scratch()?;
            empty.insert(HeldScratch { scratch, build_output: None, last_build: None })
        }
    })
}

impl HeldScratch {
    /// Checks `tree` out and builds nothing, for a caller that runs the gates itself.
    pub(super) fn check_out(&mut self, tree: &TreeId) -> Result<Checkout<'_>> {
        self.last_build = None;
        self.scratch.check_out(tree)?;
        Ok(self.scratch.checkout())
    }

    /// Checks `contents` out around the last build and returns its report, if that build serves them.
    fn keep_build(&self, contents: &Contents, builder: &Builder) -> Result<Option<Report>> {
        let Some(last) = &self.last_build else { return Ok(None) };
        let is_kept = last.serves(contents, builder)?
            && self.scratch.check_out_keeping(&contents.tree, &last.left)?;
        Ok(is_kept.then(|| last.report.clone()))
    }

    /// Leaves `contents` checked out and built, and returns the build's report.
    fn build(
        &mut self,
        contents: Contents,
        builder: &Builder,
        context: &mut GateContext,
    ) -> Result<Report> {
        if let Some(report) = self.keep_build(&contents, builder)? {
            return Ok(report);
        }
        let Builder { repo, rules, runner, question } = builder;
        self.check_out(&contents.tree)?;
        self.scratch.arrange(&contents.tree, &contents.extras)?;
        if context.gates.command(GateKind::Build).is_none() {
            return Ok(Report::default());
        }
        let mut tests = repo.changed_files(&repo.tree_of(None)?, &contents.tree)?;
        tests.retain(|file| rules.role_by_name(file).is_some_and(|role| role.is_test_side()));
        let checkout = self.scratch.checkout();
        let build = || runner.run_asking(*question, BUILD, &Scope::Suite, checkout, context);
        let (report, unread) = self.scratch.find_unread(&tests, build);
        let (report, read) = (report?, &tests - &unread);
        let build = |left| Build { of: contents, report: report.clone(), left, unread, read };
        self.last_build = self.scratch.inventory()?.map(build);
        Ok(report)
    }

    /// Returns the borrowed files that a build of `now` writes. It is tried without them first, since
    /// an incremental build writes only what is out of date, and then with them, since some may be
    /// its input.
    fn find_build_output(
        &mut self,
        now: &TreeId,
        builder: &Builder,
        context: &mut GateContext,
    ) -> Result<BTreeSet<RepoPath>> {
        let (suspects, mut output) = (self.scratch.possible_build_output(), BTreeSet::new());
        let command = context.gates.command(GateKind::Build).filter(|_| !suspects.is_empty());
        let Some(command) = command else { return Ok(output) };
        if let Some(known) = self.scratch.known_build_output(command, &suspects) {
            return Ok(known);
        }
        for withheld in [suspects.clone(), BTreeSet::new()] {
            let contents = Contents { tree: now.clone(), extras: Extras::without(withheld) };
            let build = self.build(contents, builder, context)?;
            output.extend(self.scratch.written_in(&suspects));
            if !build.has_failure() {
                // Later code will write other files, which only a whole folder is sure to cover.
                if output.is_subset(&suspects) {
                    self.scratch.note_build_output(command, &suspects, &output)?;
                }
                break;
            }
        }
        Ok(output)
    }
}

impl Build {
    /// Tells whether a build of `contents` would read just what this one did.
    ///
    /// A new file was not there to be read, so it is judged by files of the same role and extension.
    fn serves(&self, contents: &Contents, Builder { repo, rules, .. }: &Builder) -> Result<bool> {
        let is_unread = |file: &RepoPath| {
            let is_alike = |other: &RepoPath| {
                other.extension() == file.extension()
                    && rules.role_by_name(other) == rules.role_by_name(file)
            };
            // A build that failed may have stopped before it came to the file.
            !self.report.has_failure()
                && self.unread.iter().any(is_alike)
                && !self.read.iter().any(is_alike)
        };
        Ok(self.of.extras == contents.extras
            && repo.changed_files(&self.of.tree, &contents.tree)?.iter().all(is_unread))
    }
}
