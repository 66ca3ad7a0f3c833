//! Gathers the facts that the rules ask for.

mod known;
mod leaks;
mod probe;
mod replay;
mod scratch;
mod trial;

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Result, bail};
use chrono::{DateTime, Utc};

use self::known::{KnownResults, Observation, Place, ResultKey};
use self::scratch::HeldScratch;
use super::gate_runner::{GateContext, GateRunner};
use super::{Project, Task};
use crate::cycle::{Execution, Facts, Need, Question, Reading, Replay, Span};
use crate::gates;
use crate::model::{ChangeSummary, FileRole, GateKind, Gates, RepoPath, Report, Scope, TreeId};
use crate::process::{self, Interrupted, Secrets};
use crate::repo::{Repo, WorkTree};
use crate::test_side::{self, TestSideRules};
use crate::text::{clip, words};

const MOST_DIFF_CHARACTERS: usize = 4_000;
/// A common name is in more files than are worth parsing to find where it is defined.
const MOST_FILES_PARSED: usize = 500;

pub struct FactGatherer<'a> {
    work_tree: &'a WorkTree,
    repo: &'a Repo,
    pub runner: GateRunner,
    pub known: KnownResults,
    run_in: RunIn,
    /// These commands have run in the work tree since the engine last looked at it.
    pub ran_live: Vec<(Task, Scope)>,
    /// This many commands have been started, in the work tree or in the scratch checkout.
    pub started: usize,
    scratch: Option<HeldScratch>,
}

/// This says where the gates run on the tree that is being judged.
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
            known: KnownResults::default(),
            run_in,
            ran_live: Vec::new(),
            started: 0,
            scratch: None,
        }
    }

    /// Returns the gatherer for a run in `project`, which keeps its logs in the user's.
    pub fn for_run(project: &'a Project, users: &Project, secrets: &Secrets) -> Result<Self> {
        let (tool_dir, logs) = (project.store.tool_dir("gates")?, users.store.logs()?);
        let runner = GateRunner {
            users_root: users.root().to_owned(),
            ..GateRunner::new(project.root(), tool_dir, logs, secrets.clone())
        };
        gates::remove_old_records(runner.tool_dir.path());
        Ok(Self {
            known: KnownResults::saved_in(project.store.reports()?),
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
            Need::Summary(span) => {
                let changed = self.repo.changed_files(&span.from, &span.to)?;
                let files = self.repo.summarise(&span.from, &span.to, &changed)?;
                facts.summaries.insert(span, ChangeSummary { files, commits: Vec::new() });
            }
            Need::Reading(span) => {
                let diff = rules.parse_change(self.repo, &span.from, &span.to)?;
                facts.readings.insert(span, Reading::new(diff));
            }
            Need::TestSources(files) => {
                let diff = test_side::parse_files(self.repo, &facts.now, &files, FileRole::Tests)?;
                facts.test_sources.insert(files, Reading::new(diff));
            }
            Need::CodeNamed(names) => {
                let files = self.code_named(&names, &facts.now, rules)?;
                let diff = test_side::parse_files(self.repo, &facts.now, &files, FileRole::Code)?;
                facts.code_named.insert(names, Reading::new(diff));
            }
            Need::Snapshots(span) => {
                let changes = rules.snapshot_changes(self.repo, &span.from, &span.to)?;
                facts.snapshots.insert(span, changes);
            }
            Need::Renamed(span) => {
                let renamed =
                    test_side::with_renames(self.repo, &span.from, &facts.readings[&span].diff)?;
                facts.renamed.insert(span, renamed);
            }
            Need::File(tree, name) => {
                let files = self.repo.changed_files(&self.repo.tree_of(None)?, &tree)?;
                let is_there = files.iter().any(|file| file.is_called(&name));
                facts.files.insert((tree, name), is_there);
            }
            Need::Mention(tree, word) => {
                let is_there = self.repo.mentions(&tree, &word)?;
                facts.mentions.insert((tree, word), is_there);
            }
            Need::Graft(span, paths, onto) => {
                let graft =
                    self.repo.carry(&span.from, &span.to, &onto, &|it| paths.contains(it))?;
                facts
                    .grafts
                    .insert((span, paths, onto), graft.conflicts.is_empty().then_some(graft.tree));
            }
            Need::Hidden(time) => {
                let role_of = |file: &RepoPath| rules.role_by_name(file);
                facts.hidden = Some(self.work_tree.hidden_since(&role_of, self.start_here(time))?);
            }
            Need::EmptyFolders(time) => {
                facts.empty_folders =
                    Some(self.work_tree.empty_folders_since(self.start_here(time))?);
            }
            Need::Leaks(span) => {
                let leaks = self.leaks(&span, &self.work_tree.head_tree()?)?;
                facts.leaks.insert(span, leaks);
            }
            Need::Committed | Need::Settle | Need::Permit(_) => {
                bail!("only a run can answer {need:?}")
            }
            Need::Run(execution) => {
                let report = self.execute(&execution, rules, facts, context)?;
                let execution = match execution {
                    Execution::Gate(kind, _) if report.whole => Execution::Gate(kind, Scope::Suite),
                    execution => execution,
                };
                facts.reports.insert(execution, report);
                facts.is_unsettled = !self.ran_live.is_empty();
            }
            Need::Replay(replay) => {
                let report = or_why_not(self.replay(&replay, rules, facts, context))?;
                facts.replays.insert(*replay, report);
            }
            Need::WithoutPlugins(tree) => {
                let task = Task::WithoutPlugins;
                let report = if tree == facts.now && self.run_in == RunIn::WorkTree {
                    Ok(self.run_here(task, Scope::Suite, Place::WorkTree, &tree, context)?)
                } else {
                    let replay = Replay::of(Question::Baseline, &tree, GateKind::Test);
                    let seen = self.observe_in_scratch(&task, &replay, rules, facts, context);
                    or_why_not(seen.map(|seen| seen.report))?
                };
                facts.passes_without_plugins.insert(tree, report.is_ok_and(|it| !it.has_failure()));
                facts.is_unsettled = !self.ran_live.is_empty();
            }
            Need::Probe(round) => {
                let outcomes = or_why_not(self.probe(&round, &facts.now, rules, context))?;
                facts.probes.insert(round, outcomes);
            }
        }
        Ok(())
    }

    pub fn diff(&self, span: &Span, paths: &BTreeSet<RepoPath>) -> Result<String> {
        let diff = test_side::diff_tests_first(self.repo, &span.from, &span.to, paths)?;
        Ok(clip(&self.runner.secrets.scrub(&diff), MOST_DIFF_CHARACTERS))
    }

    /// Returns the source files of `tree` that are called one of `names`, or hold one.
    fn code_named(
        &self,
        names: &BTreeSet<String>,
        tree: &TreeId,
        rules: &TestSideRules,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut called = self.repo.changed_files(&self.repo.tree_of(None)?, tree)?;
        called.retain(|file| names.iter().any(|name| file.is_called(name)));
        let symbols = names.iter().filter_map(|name| words(name).last());
        let files = called.into_iter().chain(self.repo.files_mentioning(tree, symbols)?);
        let code = files.filter(|file| rules.role_by_name(file) == Some(FileRole::Code));
        Ok(code.take(MOST_FILES_PARSED).collect())
    }

    /// Returns when a run that began at `time` came to this checkout. All that a lane has borrowed is newer than the run.
    fn start_here(&self, time: DateTime<Utc>) -> SystemTime {
        self.runner.lane.as_ref().map_or(time.into(), |lane| lane.made_at())
    }

    /// Frees the scratch checkout for other commands. The next judgement must set it up again anyway, since a turn may
    /// install dependencies.
    pub fn release_scratch(&mut self) {
        self.scratch = None;
    }

    fn execute(
        &mut self,
        execution: &Execution,
        rules: &TestSideRules,
        facts: &Facts,
        context: &mut GateContext,
    ) -> Result<Report> {
        let (now, gates) = (&facts.now, context.gates);
        let (task, scope, place) = match execution {
            Execution::Gate(kind, scope) => {
                let scope = self.runnable(now, scope, gates)?;
                (
                    scope.files().cloned().map_or(Task::Gate(*kind), Task::Tests),
                    scope,
                    Place::WorkTree,
                )
            }
            Execution::Rerun(scope) => {
                (Task::Rerun, self.runnable(now, scope, gates)?, Place::WorkTreeAgain)
            }
            Execution::Check(command) => {
                (Task::Check(command.clone()), Scope::Suite, Place::WorkTree)
            }
        };
        if scope.is_empty() {
            return Ok(Report::default());
        }
        if self.run_in == RunIn::Scratch {
            let replay = Replay { scope, ..Replay::of(Question::Control, now, GateKind::Test) };
            return Ok(self.observe_in_scratch(&task, &replay, rules, facts, context)?.report);
        }
        self.run_here(task, scope, place, now, context)
    }

    /// Returns what `task` shows in the work tree, which holds `now`, and runs it unless that is known.
    fn run_here(
        &mut self,
        task: Task,
        scope: Scope,
        place: Place,
        now: &TreeId,
        context: &mut GateContext,
    ) -> Result<Report> {
        let subject = ResultKey::new(&task, context.gates, now, place);
        let known =
            [&Scope::Suite, &scope].into_iter().find_map(|it| self.known.find(&subject, it));
        if let Some(known) = known {
            return Ok(known.report);
        }
        self.started += 1;
        self.ran_live.push((task.clone(), scope.clone()));
        let report = self.runner.run(task, &scope, self.runner.here(), context)?;
        let seen = Observation {
            tree: now.clone(),
            asked: scope,
            report: report.clone(),
            build: Report::default(),
        };
        self.known.add(&subject, seen)?;
        process::crash_point("after-gate");
        Ok(report)
    }

    /// Returns `scope` without the files that `tree` lacks. A gate that writes JUnit XML is always
    /// run whole.
    fn runnable(&self, tree: &TreeId, scope: &Scope, gates: &Gates) -> Result<Scope> {
        let Some(files) = scope.files() else { return Ok(Scope::Suite) };
        let files = self.repo.existing(tree, files)?;
        Ok(if gates.junit.is_some() && !files.is_empty() {
            Scope::Suite
        } else {
            Scope::Files(files)
        })
    }
}

/// Makes a failure to gather a fact into a fact itself, unless the user interrupted it.
fn or_why_not<T>(gathered: Result<T>) -> Result<Result<T, String>> {
    match gathered {
        Err(error) if error.is::<Interrupted>() => Err(error),
        gathered => Ok(gathered.map_err(|error| format!("{error:#}"))),
    }
}
