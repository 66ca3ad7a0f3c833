//! Remembers what each command showed, so that none runs twice on the same files.
//!
//! A tree does not hold all that a command reads. So everything is forgotten once the surroundings
//! may have changed: a needless run costs less than a failure that is believed after it was mended.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::time::SystemTime;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cycle::Extras;
use crate::engine::Task;
use crate::model::{Class, GateKind, Gates, RepoPath, Report, Scope, TreeId};
use crate::repo::WorkTree;
use crate::store::{SavedReports, digest};

const SURROUNDINGS: &str = "surroundings";
/// Variables whose names begin so differ from one shell to the next, and no test depends on them.
const OF_THE_SHELL: &str =
    "_ AUTO_LOOP_ CLAUDE COLUMNS ITERM_ LINES OLDPWD PWD SHLVL SSH_ TERM TMUX WINDOW XDG_SESSION_";

/// A subject is a command with the files that it runs on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ResultKey {
    kind: Option<GateKind>,
    command: Option<String>,
    folder: RepoPath,
    junit: Option<String>,
    without_plugins: bool,
    tree: TreeId,
    place: Place,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    WorkTree,
    /// The command runs in the work tree once more, to confirm a failure. The first run's report must not answer that.
    WorkTreeAgain,
    Scratch {
        build: Option<String>,
        extras: Extras,
    },
}

/// An observation is what one run of a command showed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Observation {
    pub tree: TreeId,
    pub asked: Scope,
    pub report: Report,
    /// This is the report of the build that came before it in the scratch checkout.
    pub build: Report,
}

/// Surroundings are what a command may read besides the tree, as it was when the reports were saved.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Surroundings {
    paths: BTreeSet<RepoPath>,
    /// This is a digest of the environment variables.
    environment: String,
}

#[derive(Default)]
pub struct KnownResults {
    /// This holds all that the judgement in hand has seen, whether or not it may be saved.
    seen: HashMap<ResultKey, Vec<Observation>>,
    saved: Option<SavedReports>,
}

impl ResultKey {
    pub fn new(task: &Task, gates: &Gates, tree: &TreeId, place: Place) -> Self {
        let gate = |kind| (Some(kind), gates.command(kind).map(Into::into));
        let (kind, command) = match task {
            Task::Check(command) => (None, Some(command.clone())),
            Task::Packages(command) => (None, Some(command.to_string())),
            Task::Gate(kind) => gate(*kind),
            Task::Tests(_)
            | Task::Rerun
            | Task::WithoutPlugins
            | Task::Record(_)
            | Task::Replay => gate(GateKind::Test),
        };
        let (folder, junit) = (gates.folder.clone(), gates.junit.clone());
        let without_plugins = kind == Some(GateKind::Test)
            && (gates.without_plugins || *task == Task::WithoutPlugins);
        Self { kind, command, folder, junit, without_plugins, tree: tree.clone(), place }
    }

    /// Returns what its observations are kept under. The work tree holds the output of one build at
    /// a time, so there each build takes the place of the last, whatever its tree.
    fn key(&self) -> Self {
        let is_overwritten = self.kind == Some(GateKind::Build) && self.place == Place::WorkTree;
        let tree = if is_overwritten { TreeId::default() } else { self.tree.clone() };
        Self { tree, ..self.clone() }
    }
}

impl Observation {
    /// Returns what a run of `scope` would have shown, if this one tells.
    pub fn narrowed_to(&self, scope: &Scope) -> Option<Self> {
        let cannot_narrow = self.report.is_one_test() || self.asked != Scope::Suite;
        if self.asked == *scope || (self.report.whole && cannot_narrow) {
            return Some(self.clone());
        }
        let files = scope.files()?;
        let is_wider = self.asked.files().is_none_or(|asked| asked.is_superset(files));
        let report = self.report.of_files(files).filter(|_| is_wider)?;
        Some(Self { asked: scope.clone(), report, ..self.clone() })
    }
}

impl KnownResults {
    pub fn saved_in(saved: SavedReports) -> Self {
        Self { seen: HashMap::new(), saved: Some(saved) }
    }

    /// Returns what `scope` shows, from a run of at least those tests.
    pub(super) fn find(&mut self, subject: &ResultKey, scope: &Scope) -> Option<Observation> {
        self.observations(subject).iter().find_map(|it| it.narrowed_to(scope))
    }

    pub(super) fn add(&mut self, subject: &ResultKey, observation: Observation) -> Result<()> {
        let observations = self.observations(subject);
        observations.push(observation);
        // What the machine lacked, it may have by the next step.
        let lasts = |it: &&Observation| it.report.class().max(it.build.class()) <= Class::Code;
        let key = subject.key();
        let lasting: Vec<_> = self.seen[&key].iter().filter(lasts).collect();
        self.saved.as_ref().map_or(Ok(()), |saved| saved.save(&key, &lasting))
    }

    /// Returns a result of another kind than an observation, which is forgotten along with them.
    pub(super) fn load<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.saved.as_ref()?.load(&key)
    }

    pub(super) fn save(&self, key: &str, result: &impl Serialize) -> Result<()> {
        self.saved.as_ref().map_or(Ok(()), |saved| saved.save(&key, result))
    }

    fn observations(&mut self, subject: &ResultKey) -> &mut Vec<Observation> {
        let load = |key: &ResultKey| self.saved.as_ref().and_then(|it| it.load(key));
        let found =
            self.seen.entry(subject.key()).or_insert_with_key(|key| load(key).unwrap_or_default());
        found.retain(|it| it.tree == subject.tree);
        found
    }

    pub fn forget(&mut self) -> Result<()> {
        self.seen.clear();
        self.saved.as_ref().map_or(Ok(()), SavedReports::clear)
    }

    /// Keeps for a new judgement only what still holds. `paths` are in the work tree and in no
    /// snapshot, and `gates_died` is when a kill ended a gate that may have written to them.
    pub fn begin_judgement(
        &mut self,
        work_tree: &WorkTree,
        paths: &BTreeSet<RepoPath>,
        gates_died: Option<SystemTime>,
    ) -> Result<()> {
        self.seen.clear();
        let Some(saved) = &self.saved else { return Ok(()) };
        let earlier = saved.load::<Surroundings>(&SURROUNDINGS);
        // Each run ends with a save, so whatever is newer than the last one is not our own doing.
        let still_holds =
            earlier.zip(saved.last_changed().max(gates_died)).is_some_and(|(was, time)| {
                was.environment == environment()
                    && was.paths.is_subset(paths)
                    && !work_tree.surroundings_changed(paths, time)
            });
        if still_holds { saved.remove_oldest_but(&SURROUNDINGS) } else { saved.clear() }?;
        self.note_surroundings(paths)
    }

    /// Records which paths are outside the snapshot, so that it shows when one is removed.
    pub fn note_surroundings(&self, paths: &BTreeSet<RepoPath>) -> Result<()> {
        let now = Surroundings { paths: paths.clone(), environment: environment() };
        match &self.saved {
            Some(saved) if saved.load(&SURROUNDINGS).as_ref() != Some(&now) => {
                saved.save(&SURROUNDINGS, &now)
            }
            _ => Ok(()),
        }
    }
}

fn environment() -> String {
    let is_the_shells = |name: &str| OF_THE_SHELL.split(' ').any(|start| name.starts_with(start));
    let variables = env::vars_os().filter(|(name, _)| !is_the_shells(&name.to_string_lossy()));
    digest(variables.collect::<BTreeSet<_>>())
}
