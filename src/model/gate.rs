//! The gates are the project's own commands, which are fixed at the start of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Entry, RepoPath, Unit};

/// The kinds are in the order that they run: a build may feed the tests, and the suite is the slowest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateKind {
    Build,
    Typecheck,
    Lint,
    Test,
}

impl fmt::Display for GateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Build => "build",
            Self::Typecheck => "typecheck",
            Self::Lint => "lint",
            Self::Test => "test",
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gates {
    /// Each command is a line for `sh -c`.
    #[serde(flatten)]
    pub commands: BTreeMap<GateKind, String>,
    /// The user turned these gates off, so they are never detected later.
    pub dropped: BTreeSet<GateKind>,
    /// The commands run in this folder, which is empty for the repository root.
    pub folder: RepoPath,
    /// The test command writes JUnit XML to this path or glob below `folder`.
    pub junit: Option<String>,
    /// These are the user's own globs for files on the test side.
    pub test_patterns: Vec<String>,
    /// The tests failed only with our plugins, so they run without them and give just an exit code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_plugins: bool,
}

impl Gates {
    pub fn command(&self, kind: GateKind) -> Option<&str> {
        self.commands.get(&kind).map(String::as_str)
    }

    /// Sets a gate's command. An empty command drops the gate.
    pub fn set(&mut self, kind: GateKind, command: &str) {
        self.without_plugins &= kind != GateKind::Test || self.command(kind) == Some(command);
        if command.trim().is_empty() {
            self.commands.remove(&kind);
            self.dropped.insert(kind);
        } else {
            self.commands.insert(kind, command.to_owned());
            self.dropped.remove(&kind);
        }
    }
}

/// A scope says which tests a run of the test gate is asked for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scope {
    Suite,
    Files(BTreeSet<RepoPath>),
}

impl Scope {
    /// Returns the smallest scope that runs these entries again.
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let file = |entry: &Entry| entry.file.clone().filter(|_| entry.unit != Unit::DocTest);
        entries.into_iter().map(file).collect::<Option<_>>().map_or(Self::Suite, Self::Files)
    }

    #[must_use]
    pub fn with(&self, more: BTreeSet<RepoPath>) -> Self {
        self.files().map_or(Self::Suite, |files| Self::Files(files | &more))
    }

    pub fn files(&self) -> Option<&BTreeSet<RepoPath>> {
        match self {
            Self::Suite => None,
            Self::Files(files) => Some(files),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files().is_some_and(BTreeSet::is_empty)
    }

    /// Tells whether `entry` is in this scope. It is, unless it is a test that is known to be in another file.
    pub fn covers(&self, entry: &Entry) -> bool {
        let file = entry.file.as_ref().filter(|_| entry.unit == Unit::Test);
        self.files().zip(file).is_none_or(|(files, file)| files.contains(file))
    }
}
