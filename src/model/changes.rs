//! Changes say how two versions of the project differ, sorted into test side and code.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{RepoPath, Scope};

/// The list has one change for each file and role. So a Rust file can appear as `Tests` and `Code`, and a manifest as
/// `RunnerSettings` and `Code`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes(pub Vec<Change>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: RepoPath,
    pub role: FileRole,
    /// The edit is to this role alone, so a Rust file's first inline test is `Added`.
    pub edit: Edit,
    /// Only these test files could read this fixture, if that is known.
    pub read_by: Option<BTreeSet<RepoPath>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileRole {
    /// A runner collects tests from the file, or the change is to its inline tests.
    Tests,
    /// The file is a fixture, a snapshot or a helper.
    Support,
    /// The file steers the runner, or is a script that a gate or check calls.
    RunnerConfig,
    /// The change is to a manifest's keys that steer the runner. They go with the code in a replay.
    RunnerSettings,
    Code,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Added,
    Modified,
    Deleted,
}

impl FileRole {
    pub fn is_test_side(self) -> bool {
        matches!(self, Self::Tests | Self::Support | Self::RunnerConfig)
    }
}

impl Changes {
    pub fn paths(&self, wanted: impl Fn(&Change) -> bool) -> BTreeSet<RepoPath> {
        self.0.iter().filter(|change| wanted(change)).map(|change| change.path.clone()).collect()
    }

    pub fn of(&self, role: FileRole) -> BTreeSet<RepoPath> {
        self.paths(|change| change.role == role)
    }

    pub fn touch(&self, role: FileRole) -> bool {
        self.0.iter().any(|change| change.role == role)
    }

    pub fn test_side(&self) -> BTreeSet<RepoPath> {
        self.paths(|change| change.role.is_test_side())
    }

    /// Returns what to run to see the tests that were added or changed.
    pub fn new_tests(&self) -> Option<Scope> {
        let written = self.0.iter().filter(|it| it.role.is_test_side() && it.edit != Edit::Deleted);
        if written.clone().any(|change| change.role == FileRole::Tests) {
            return Some(Scope::Files(self.of(FileRole::Tests)));
        }
        tests_reached_by(written)
    }

    /// Returns what to replay to see whether the earlier tests still pass as they were written.
    pub fn edited_tests(&self) -> Option<Scope> {
        tests_reached_by(self.0.iter().filter(|change| match change.role {
            FileRole::RunnerConfig => true,
            FileRole::Tests | FileRole::Support => change.edit != Edit::Added,
            FileRole::RunnerSettings | FileRole::Code => false,
        }))
    }
}

/// Returns the tests that `changes` can affect, or `None` if there are no changes. A fixture could serve any test,
/// unless its readers are known.
fn tests_reached_by<'a>(changes: impl Iterator<Item = &'a Change>) -> Option<Scope> {
    let reached = changes.map(|change| match change.role {
        FileRole::Tests => Some([change.path.clone()].into()),
        _ => change.read_by.clone(),
    });
    let files = reached.reduce(|all, more| Some(&all? | &more?))?;
    Some(files.map_or(Scope::Suite, Scope::Files))
}

/// Hidden files are those that a run wrote and git does not show.
#[derive(Debug, Default)]
pub struct Hidden {
    /// These are tracked files that the index says not to look at, and ignored ones that steer the runner.
    pub edits: BTreeSet<RepoPath>,
    /// These are new files and empty folders that git ignores, bar dependencies, caches and those that say they are generated.
    pub new_ignored: BTreeSet<RepoPath>,
}

/// This names a file or folder that stays out of snapshots and commits.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: RepoPath,
    pub why: ExclusionReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExclusionReason {
    Secret,
    Cache,
    /// An editor, `sed` or `patch` has left the file beside its original.
    Backup,
    TooLarge,
    Unreadable,
    NestedRepository,
    SubmoduleEdits,
    /// Git ignored the file when the run began, and its rule has gone since.
    WasIgnored,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path, self.why)
    }
}

impl fmt::Display for ExclusionReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Secret => "may hold a secret",
            Self::Cache => "dependencies or a cache",
            Self::Backup => "a backup",
            Self::TooLarge => "over 10 MB",
            Self::Unreadable => "cannot be read",
            Self::NestedRepository => "a repository of its own",
            Self::SubmoduleEdits => "edits inside a submodule",
            Self::WasIgnored => "you had it ignored",
        })
    }
}

/// A leak is a secret's value in a file that could be committed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leak {
    pub file: RepoPath,
    /// The value is this variable's.
    pub variable: String,
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.variable, self.file)
    }
}
