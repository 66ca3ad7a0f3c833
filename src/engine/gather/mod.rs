//! Gathers the facts that the rules ask for.

mod leaks;
mod replay;
mod scratch;
mod trial;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};

use self::scratch::{HeldScratch, ScratchRun};
use super::gate_runner::{GateContext, GateRunner};
use super::{Project, Task};
use crate::cycle::{Facts, Need, Probe, Question, Replay, Span};
use crate::gates;
use crate::model::{Class, GateKind, RepoPath, Report, Scope, TreeId};
use crate::process::{Interrupted, Secrets};
use crate::repo::{Repo, WorkTree};
use crate::store::Results;
use crate::test_side::{self, TestSideRules};
use crate::text::clip;

const MOST_DIFF_CHARACTERS: usize = 4_000;

pub struct FactGatherer<'a> {
    work_tree: &'a WorkTree,
    repo: &'a Repo,
    pub runner: GateRunner,
    pub results: Option<Results>,
    run_in: RunIn,
    /// The commands that have run in the work tree since the engine last looked at it.
    pub ran_live: Vec<(Task, Scope)>,
    scratch: Option<HeldScratch>,
    replayed: HashMap<Replay, ScratchRun>,
}

/// Where the tree that is being judged is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunIn {
    WorkTree,
    Scratch,
}

impl<'a> FactGatherer<'a> {
    pub fn new(work_tree: &'a WorkTree, runner: GateRunner, run_in: RunIn) -> Self {
        Self {
            work_tree,
            repo: &work_tree.repo,
            runner,
            results: None,
            run_in,
            ran_live: Vec::new(),
            scratch: None,
            replayed: HashMap::new(),
        }
    }

    pub fn for_run(project: &'a Project, secrets: &Secrets, results: Results) -> Result<Self> {
        let runner = GateRunner {
            root: project.root().to_owned(),
            tool_dir: project.store.tool_dir("gates")?,
            logs: project.store.logs()?,
            secrets: secrets.clone(),
        };
        gates::remove_old_records(runner.tool_dir.path());
        Ok(Self {
            results: Some(results),
            ..Self::new(&project.work_tree, runner, RunIn::WorkTree)
        })
    }

    pub fn gather(
        &mut self,
        need: Need,
        rules: &TestSideRules,
        facts: &mut Facts,
        context: &mut GateContext,
    ) -> Result<()> {
        match need {
            Need::Changes(span) => {
                let changes = rules.changes(self.repo, &span.from, &span.to)?;
                facts.changes.insert(span, changes);
            }
            Need::Diff(span, paths) => {
                let diff = if paths.is_empty() { String::new() } else { self.diff(&span, &paths)? };
                facts.diffs.insert((span, paths), diff);
            }
            Need::LineEdits(span) => {
                let edits = self.repo.line_edits(&span.from, &span.to)?;
                facts.line_edits.insert(span, edits);
            }
            Need::OnlyImports(span) => {
                let is_all = rules.only_gained_imports(self.repo, &span.from, &span.to)?;
                facts.only_imports.insert(span, is_all);
            }
            Need::Mention(tree, word) => {
                let is_there = self.repo.mentions(&tree, &word)?;
                facts.mentions.insert((tree, word), is_there);
            }
            Need::Graft(span, paths, onto) => {
                let graft =
                    self.repo.carry(&span.from, &span.to, &onto, &|it| paths.contains(it))?;
                facts.grafts.insert((span, onto), graft.conflicts.is_empty().then_some(graft.tree));
            }
            Need::Hidden(time) => {
                facts.hidden = Some(
                    self.work_tree.hidden_since(&|file| rules.role_by_name(file), time.into())?,
                )
            }
            Need::Leaks(span) => {
                let leaks = self.leaks(&span, &self.work_tree.head_tree()?)?;
                facts.leaks.insert(span, leaks);
            }
            Need::Committed | Need::Settle => bail!("only a run can answer {need:?}"),
            Need::Run(probe) => {
                let report = self.probe(&probe, &facts.now, context)?;
                let probe = match probe {
                    Probe::Gate(kind, _) if report.whole => Probe::Gate(kind, Scope::Suite),
                    probe => probe,
                };
                facts.reports.insert(probe, report);
                facts.is_unsettled = !self.ran_live.is_empty();
            }
            Need::Replay(replay) => {
                let report = match self.replay(&replay, rules, facts, context) {
                    Err(error) if error.is::<Interrupted>() => return Err(error),
                    report => report.map_err(|error| format!("{error:#}")),
                };
                facts.replays.insert(*replay, report);
            }
        }
        Ok(())
    }

    pub fn diff(&self, span: &Span, paths: &BTreeSet<RepoPath>) -> Result<String> {
        let diff = test_side::diff_tests_first(self.repo, &span.from, &span.to, paths)?;
        Ok(clip(&self.runner.secrets.scrub(&diff), MOST_DIFF_CHARACTERS))
    }

    /// Forgets what was run for an earlier turn.
    pub fn begin_judgement(&mut self) {
        self.replayed.clear();
        self.ran_live.clear();
    }

    /// Frees the scratch checkout for other commands. The next judgement must borrow anew anyway,
    /// since a turn may install dependencies.
    pub fn release_scratch(&mut self) {
        self.scratch = None;
    }

    /// Lets go of the scratch checkout and removes it.
    pub fn close(&mut self) -> Result<()> {
        self.scratch = None;
        self.work_tree.remove_scratch()
    }

    fn probe(&mut self, probe: &Probe, now: &TreeId, context: &mut GateContext) -> Result<Report> {
        let (task, scope) = match probe {
            Probe::Gate(kind, scope) => {
                let passed =
                    self.results.as_ref().and_then(|it| it.pass(now, context.gates, *kind));
                if let Some(passed) = passed {
                    return Ok(Report { whole: true, ..passed });
                }
                let scope = self.within(now, scope)?;
                (scope.files().cloned().map_or(Task::Gate(*kind), Task::Tests), scope)
            }
            Probe::Rerun(scope) => (Task::Rerun, self.within(now, scope)?),
            Probe::Check(command) => (Task::Check(command.clone()), Scope::Suite),
        };
        if scope.is_empty() {
            return Ok(Report::default());
        }
        let report = match self.run_in {
            RunIn::WorkTree => {
                self.ran_live.push((task.clone(), scope.clone()));
                self.runner.run(task, &scope, self.runner.here(), context)?
            }
            RunIn::Scratch => {
                let replay = Replay {
                    scope: scope.clone(),
                    ..Replay::of(Question::Control, now, GateKind::Test)
                };
                self.run_in_scratch(task, &replay, now, context)?.report
            }
        };
        if let (Probe::Gate(kind, _), Some(results)) = (probe, &self.results)
            && (report.whole || scope == Scope::Suite)
            && report.class() == Class::Pass
        {
            results.save_pass(now, context.gates, *kind, &report)?;
        }
        Ok(report)
    }

    /// Without the files that `tree` lacks.
    fn within(&self, tree: &TreeId, scope: &Scope) -> Result<Scope> {
        scope
            .files()
            .map_or(Ok(Scope::Suite), |files| self.repo.existing(tree, files).map(Scope::Files))
    }
}
