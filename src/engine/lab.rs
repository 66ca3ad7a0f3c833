//! Gathers the facts that the rules ask for.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::bench::{Bench, Place, Shift};
use super::{Project, Task};
use crate::cycle::{
    Class, Edit, Entry, Facts, GateKind, Need, Probe, Replay, RepoPath, Report, Scope, Span,
    TreeId, Unit,
};
use crate::gates;
use crate::process::{Interrupted, Secrets};
use crate::repo::{Repo, Scratch, Sides};
use crate::store::Results;
use crate::text::{clip, printable};

const MOST_DIFF_CHARACTERS: usize = 4_000;

pub struct Lab<'a> {
    repo: &'a Repo,
    pub bench: Bench,
    pub results: Option<Results>,
    subject: Subject,
    /// A command has run in the work tree since the engine last looked at it.
    pub has_run_live: bool,
    scratch: Option<Scratch>,
    /// Different versions often compose to the same tree.
    replayed: HashMap<(TreeId, Scope), Report>,
}

/// Where the tree that is being judged is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    WorkTree,
    OnlyInGit,
}

impl<'a> Lab<'a> {
    pub fn new(repo: &'a Repo, bench: Bench, subject: Subject) -> Self {
        Self {
            repo,
            bench,
            results: None,
            subject,
            has_run_live: false,
            scratch: None,
            replayed: HashMap::new(),
        }
    }

    pub fn for_run(project: &'a Project, secrets: &Secrets, results: Results) -> Result<Self> {
        let bench = Bench {
            root: project.root().to_owned(),
            workshop: project.store.workshop("gates")?,
            logs: project.store.logs()?,
            secrets: secrets.clone(),
        };
        gates::remove_old_records(bench.workshop.path());
        Ok(Self { results: Some(results), ..Self::new(&project.repo, bench, Subject::WorkTree) })
    }

    pub fn gather(
        &mut self,
        need: Need,
        sides: &Sides,
        facts: &mut Facts,
        shift: &mut Shift,
    ) -> Result<()> {
        match need {
            Need::Changes(span) => {
                let changes = self.repo.changes(sides, &span.from, &span.to)?;
                facts.changes.insert(span, changes);
            }
            Need::Diff(span, paths) => {
                let diff = if paths.is_empty() { String::new() } else { self.diff(&span, &paths)? };
                facts.diffs.insert((span, paths), diff);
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
            Need::Hidden(time) => facts.hidden = Some(self.repo.hidden_edits(sides, time.into())?),
            Need::Run(probe) => {
                let report = self.probe(&probe, &facts.now, shift)?;
                let probe = match probe {
                    Probe::Gate(kind, _) if report.whole => Probe::Gate(kind, Scope::Suite),
                    probe => probe,
                };
                facts.reports.insert(probe, report);
            }
            Need::Replay(replay) => {
                let report = match self.replay(&replay, sides, facts, shift) {
                    Err(error) if error.is::<Interrupted>() => return Err(error),
                    report => report.map_err(|error| format!("{error:#}")),
                };
                facts.replays.insert(replay, report);
            }
        }
        Ok(())
    }

    pub fn diff(&self, span: &Span, paths: &BTreeSet<RepoPath>) -> Result<String> {
        let diff = self.repo.diff_tests_first(&span.from, &span.to, paths)?;
        Ok(clip(&printable(&self.bench.secrets.mask(&diff)), MOST_DIFF_CHARACTERS))
    }

    /// Forgets what was run for an earlier turn.
    pub fn begin_judgement(&mut self) {
        self.replayed.clear();
        // It borrowed the dependencies as they were, and the turn may have installed more.
        self.scratch = None;
        self.has_run_live = false;
    }

    /// Lets go of the scratch checkout and removes it.
    pub fn close(&mut self) -> Result<()> {
        self.scratch = None;
        self.repo.remove_scratch()
    }

    fn probe(&mut self, probe: &Probe, now: &TreeId, shift: &mut Shift) -> Result<Report> {
        let (task, scope) = match probe {
            Probe::Gate(kind, scope) => {
                if let Some(passed) = self.results.as_ref().and_then(|all| all.pass(now, *kind)) {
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
        let report = match self.subject {
            Subject::WorkTree => {
                self.has_run_live = true;
                self.bench.run(task, &scope, self.bench.here(), shift)?
            }
            Subject::OnlyInGit => self.in_scratch(now, task, &scope, shift)?,
        };
        if let (Probe::Gate(kind, _), Some(results)) = (probe, &self.results)
            && (report.whole || scope == Scope::Suite)
            && report.class() == Class::Pass
        {
            results.save_pass(now, *kind, &report)?;
        }
        Ok(report)
    }

    fn replay(
        &mut self,
        replay: &Replay,
        sides: &Sides,
        facts: &Facts,
        shift: &mut Shift,
    ) -> Result<Report> {
        let Replay { tests, code, scope } = replay;
        let newer = if *code == facts.now { code } else { tests };
        let tree = if tests == code {
            code.clone()
        } else {
            self.repo.compose(sides, tests, code, newer)?
        };
        let key = (tree.clone(), self.within(&tree, scope)?);
        if key.1.is_empty() {
            return Ok(Report::default());
        }
        if let Some(report) = self.replayed.get(&key) {
            return Ok(report.clone());
        }
        // Build output that was copied from the work tree is today's code until it is built again.
        let feeds_tests = |build: &&str| !build.starts_with("cargo ") && !build.starts_with("go ");
        let build = match shift.gates.command(GateKind::Build).filter(feeds_tests) {
            Some(_) => self.in_scratch(&tree, Task::Gate(GateKind::Build), &Scope::Suite, shift)?,
            None => Report::default(),
        };
        let mut report = match &self.scratch {
            Some(scratch) if !build.entries.is_empty() => {
                self.bench.run(Task::Replay, &key.1, place(scratch), shift)?
            }
            _ => self.in_scratch(&tree, Task::Replay, &key.1, shift)?,
        };
        // So today's tests that pass after a failed build have not been tried on the old code.
        if *tests == facts.now
            && report.class() == Class::Pass
            && !facts.known.gate_failed(GateKind::Build)
        {
            let unbuilt = build.failures().map(|entry| Entry { unit: Unit::Load, ..entry.clone() });
            let unbuilt: Vec<_> = unbuilt.collect();
            if !unbuilt.is_empty() {
                report.entries = unbuilt;
            }
        }
        if report.entries.iter().any(gates::failed_outside_tests)
            && self.ran_all_that_differ(&report, &tree, &facts.now, sides)?
        {
            report.entries.retain(|entry| !gates::failed_outside_tests(entry));
        }
        self.replayed.insert(key, report.clone());
        Ok(report)
    }

    /// Whether `tree` has an older test side, and the runner itself answered for each older file.
    /// Old tests cover less of new code, and that is no failure of theirs.
    fn ran_all_that_differ(
        &self,
        report: &Report,
        tree: &TreeId,
        now: &TreeId,
        sides: &Sides,
    ) -> Result<bool> {
        let changes = self.repo.changes(sides, tree, now)?;
        let older = changes.paths(|it| it.part.is_test_side() && it.edit != Edit::Added);
        let ran: BTreeSet<_> = report.entries.iter().filter_map(|it| it.file.clone()).collect();
        Ok(!changes.test_side().is_empty() && older.is_subset(&ran))
    }

    fn in_scratch(
        &mut self,
        tree: &TreeId,
        task: Task,
        scope: &Scope,
        shift: &mut Shift,
    ) -> Result<Report> {
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            empty => empty.insert(self.repo.scratch()?),
        };
        scratch.check_out(tree)?;
        self.bench.run(task, scope, place(scratch), shift)
    }

    /// Without the files that `tree` lacks.
    fn within(&self, tree: &TreeId, scope: &Scope) -> Result<Scope> {
        scope
            .files()
            .map_or(Ok(Scope::Suite), |files| self.repo.existing(tree, files).map(Scope::Files))
    }
}

fn place(scratch: &Scratch) -> Place<'_> {
    Place { root: scratch.root(), env: scratch.env() }
}
