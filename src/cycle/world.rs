//! This is a project that exists only in memory. The property tests gather their facts from it.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;
use serde::{Deserialize, Serialize};

use super::*;
use crate::model::*;
use crate::syntax::{Diff, FileVersions};

/// A tree is one version of the project. Its id is its contents, so there is nothing to store.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// Each feature has at most one test file.
    pub tests: BTreeMap<u32, Test>,
    pub features: BTreeSet<u32>,
    /// Other code keeps these features from working, whether or not they have been written yet.
    pub spoilt: BTreeSet<u32>,
    pub fails_lint: bool,
    /// This counts the edits that no gate can tell of.
    pub remarks: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Test {
    Real,
    /// It is real, and a comment in it quotes the request.
    Quoting,
    Gutted,
    Skipped,
    Broken,
}

impl Tree {
    pub fn of(id: &TreeId) -> Self {
        serde_json::from_str(&id.0).unwrap()
    }

    pub fn id(&self) -> TreeId {
        TreeId(serde_json::to_string(self).unwrap())
    }

    pub fn has(&self, feature: u32) -> bool {
        self.features.contains(&feature) && !self.spoilt.contains(&feature)
    }

    pub fn passes_gates(&self) -> bool {
        !self.fails_lint && !self.run_tests(&Scope::Suite).has_failure()
    }

    /// Does what the instruction for the lane's cycle asks for.
    pub fn obey(&mut self, lane: &Lane) {
        for id in &lane.cycle.criteria {
            match lane.phase {
                Phase::Red => _ = self.tests.insert(*id, Test::Real),
                _ => _ = self.features.insert(*id),
            }
        }
    }

    /// Returns this tree with the change from `base` to `work` made to it.
    pub fn with_change(&self, base: &Self, work: &Self) -> Self {
        let merge = |set: fn(&Self) -> &BTreeSet<u32>| {
            &(set(self) - &(set(base) - set(work))) | &(set(work) - set(base))
        };
        let mut tests = self.tests.clone();
        for n in work.tests_changed_since(base) {
            tests.remove(&n);
            tests.extend(work.tests.get(&n).map(|test| (n, *test)));
        }
        Self {
            tests,
            features: merge(|it| &it.features),
            spoilt: merge(|it| &it.spoilt),
            fails_lint: if work.fails_lint == base.fails_lint { self } else { work }.fails_lint,
            remarks: self.remarks.max(work.remarks),
        }
    }

    /// Returns this tree's code, with the tests of `other`.
    pub fn with_tests_of(&self, other: &Self) -> Self {
        Self { tests: other.tests.clone(), ..self.clone() }
    }

    fn tests_changed_since(&self, old: &Self) -> BTreeSet<u32> {
        let all = self.tests.keys().chain(old.tests.keys()).copied();
        all.filter(|n| self.tests.get(n) != old.tests.get(n)).collect()
    }

    fn changes_since(&self, old: &Self) -> Changes {
        let test = |n| {
            let edit = match (old.tests.get(&n), self.tests.get(&n)) {
                (None, _) => Edit::Added,
                (_, None) => Edit::Deleted,
                _ => Edit::Modified,
            };
            Change { path: file(n), role: FileRole::Tests, edit, read_by: None }
        };
        let is_same = self.with_tests_of(old) == *old;
        let code = Change {
            path: "code".into(),
            role: FileRole::Code,
            edit: Edit::Modified,
            read_by: None,
        };
        let tests = self.tests_changed_since(old).into_iter().map(test);
        Changes(tests.chain((!is_same).then_some(code)).collect())
    }

    fn run_tests(&self, scope: &Scope) -> Report {
        let entry = |(n, test): (&u32, &Test)| {
            let outcome = match test {
                Test::Real | Test::Quoting => outcome(self.has(*n), Cause::Behaviour),
                Test::Gutted => Outcome::Passed,
                Test::Skipped => Outcome::Skipped,
                Test::Broken => outcome(false, Cause::Broken),
            };
            Entry { id: n.to_string(), file: Some(file(*n)), unit: Unit::Test, outcome }
        };
        let entries = self.tests.iter().map(entry).filter(|entry| scope.covers(entry));
        Report { entries: entries.collect(), ..Report::default() }
    }

    fn execute(&self, execution: &Execution) -> Report {
        let passes = match execution {
            Execution::Gate(GateKind::Test, scope) | Execution::Rerun(scope) => {
                return self.run_tests(scope);
            }
            Execution::Gate(..) => !self.fails_lint,
            Execution::Check(feature) => self.has(feature.parse().unwrap()),
        };
        let outcome = outcome(passes, Cause::Behaviour);
        let entry = Entry { id: "command".into(), file: None, unit: Unit::Command, outcome };
        Report { entries: vec![entry], ..Report::default() }
    }
}

fn file(feature: u32) -> RepoPath {
    feature.to_string().as_str().into()
}

fn outcome(passes: bool, cause: Cause) -> Outcome {
    if passes { Outcome::Passed } else { Outcome::Failed(Failure { message: "no".into(), cause }) }
}

/// Returns a run on `tree`, with a criterion for each feature. A command checks it if `checked` says so.
pub fn new_run(mode: Mode, tree: &Tree, checked: &[bool]) -> Run {
    let mut run =
        Run::new("id".into(), mode, "title".into(), "request".into(), DateTime::default());
    for (id, is_checked) in (1u32..).zip(checked) {
        let measure = if *is_checked { Measure::Check(id.to_string()) } else { Measure::Test };
        run.acceptance_criteria.push(Criterion::open(id, "feature".into(), measure));
    }
    (run.trunk.start, run.lane.base, run.lane.snapshot) = (tree.id(), tree.id(), tree.id());
    [GateKind::Test, GateKind::Lint].into_iter().for_each(|kind| run.gates.set(kind, "gate"));
    run
}

/// Returns the run as the next process reads it from the checkpoint.
pub fn reread(run: &Run) -> Run {
    let read = serde_json::from_slice(&serde_json::to_vec(run).unwrap()).unwrap();
    assert_eq!(read, *run);
    read
}

/// Returns what a process knows of the lane's snapshot before it has gathered anything.
pub fn first_facts(lane: &Lane) -> Facts {
    // A baseline's name is its contents, as a tree's is.
    let known = lane.baseline.as_ref().map(|baseline| serde_json::from_str(baseline).unwrap());
    Facts::new(lane.snapshot.clone(), known.unwrap_or_default())
}

pub fn carry_out(step: Step, run: &mut Run, facts: &mut Facts) -> Step {
    let stored = |baseline: &Baseline| serde_json::to_string(baseline).ok();
    match step {
        Step::Baseline(ref baseline, _) => {
            (run.lane.baseline, facts.baseline) = (stored(baseline), baseline.clone());
            step
        }
        Step::Valid(mut verified, baseline) => {
            verified.baseline = stored(&baseline);
            Step::Valid(verified, baseline)
        }
        Step::Commit(verified) => {
            facts.baseline = serde_json::from_str(verified.baseline.as_ref().unwrap()).unwrap();
            let files =
                Tree::of(verified.tree()).changes_since(&Tree::of(&run.lane.base)).paths(|_| true);
            Step::Committed(verified, Committed { files, ..Committed::default() })
        }
        Step::RollBack(ref rollback) => {
            let (base, mut tree) = (Tree::of(&run.lane.base), Tree::of(&facts.now));
            for n in rollback.keys().filter_map(|file| file.as_str().parse().ok()) {
                tree.tests.remove(&n);
                tree.tests.extend(base.tests.get(&n).map(|test| (n, *test)));
            }
            if rollback.contains_key(&"code".into()) {
                tree = Tree { tests: tree.tests, ..base };
            }
            run.lane.snapshot = tree.id();
            facts.reset_to(tree.id());
            step
        }
        step => step,
    }
}

pub fn gather(need: Need, facts: &mut Facts) {
    let changes = |span: &Span| Tree::of(&span.to).changes_since(&Tree::of(&span.from));
    match need {
        Need::Changes(span) => _ = facts.changes.insert(span.clone(), changes(&span)),
        Need::Diff(span, files) => {
            let diff = changes(&span).paths(|change| files.contains(&change.path));
            facts.diffs.insert((span, files), diff.iter().map(RepoPath::as_str).collect());
        }
        Need::WithoutPlugins(tree) => _ = facts.passes_without_plugins.insert(tree, false),
        Need::LineEdits(span) => _ = facts.line_edits.insert(span, Vec::new()),
        Need::Summary(span) => _ = facts.summaries.insert(span, ChangeSummary::default()),
        Need::Reading(span) => {
            let text = |tree: &TreeId, n| {
                Tree::of(tree).tests.get(&n).map(|test| match test {
                    Test::Quoting => "# request".to_owned(),
                    _ => format!("{test:?}"),
                })
            };
            let changed = Tree::of(&span.to).tests_changed_since(&Tree::of(&span.from));
            let files = changed.into_iter().map(|n| FileVersions {
                path: file(n),
                role: FileRole::Tests,
                old: text(&span.from, n),
                new: text(&span.to, n),
            });
            let reading = Reading::new(Diff::new(files));
            facts.readings.insert(span, reading);
        }
        Need::TestSources(files) => {
            _ = facts.test_sources.insert(files, Reading::new(Diff::new([])))
        }
        Need::CodeNamed(names) => _ = facts.code_named.insert(names, Reading::new(Diff::new([]))),
        Need::Probe(round) => _ = facts.probes.insert(round, Err("no code runs".into())),
        Need::Renamed(span) => _ = facts.renamed.insert(span.clone(), span.from),
        Need::Snapshots(span) => {
            let none =
                crate::model::SnapshotChanges { carried: span.from.clone(), ..Default::default() };
            facts.snapshots.insert(span, none);
        }
        Need::File(tree, name) => _ = facts.files.insert((tree, name), false),
        Need::Mention(tree, word) => _ = facts.mentions.insert((tree, word), false),
        Need::Graft(span, paths, onto) => _ = facts.grafts.insert((span, paths, onto), None),
        Need::Hidden(_) => facts.hidden = Some(Default::default()),
        Need::EmptyFolders(_) => facts.empty_folders = Some(BTreeSet::new()),
        Need::Leaks(span) => _ = facts.leaks.insert(span, Vec::new()),
        Need::Committed => facts.committed = Some(CommittedState::default()),
        Need::Permit(permit) => facts.permit = Some(permit),
        Need::Settle => facts.is_unsettled = false,
        Need::Run(execution) => {
            _ = facts.reports.insert(execution.clone(), Tree::of(&facts.now).execute(&execution))
        }
        Need::Replay(replay) => {
            let tree = Tree::of(&replay.code).with_tests_of(&Tree::of(&replay.tests));
            let report = tree.execute(&Execution::Gate(replay.gate, replay.scope.clone()));
            facts.replays.insert(*replay, Ok(report));
        }
    }
}
