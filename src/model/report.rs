//! A report is what one run of a gate showed. Every gate gives a list of entries, whatever its runner.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Diagnostics, GateKind, RepoPath};

/// A run that exits non-zero, or whose report is missing or cut short, always has a failed entry.
/// A run that found no tests has no entries.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub entries: Vec<Entry>,
    /// This is set if the whole suite ran, whatever was asked for.
    pub whole: bool,
    /// This is the path of the full output.
    pub log: Option<String>,
    /// This is what a failing lint, typecheck or build gate printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Diagnostics>,
    /// This is set if the tests failed with our plugins loaded, and might pass without them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub suspects_plugins: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The id is unique in its report, and the same in the work tree and in a replay.
    pub id: String,
    pub file: Option<RepoPath>,
    pub unit: Unit,
    pub outcome: Outcome,
}

/// A unit is what an entry stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Test,
    /// A doc test travels with the code, so it is never evidence and never counted.
    DocTest,
    /// The entry is a file or package that did not load or compile, which hides its tests.
    Load,
    /// The entry is the command as a whole, which gave no per-test results or failed outside any test.
    Command,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// Expected failures and to-dos count as skipped too.
    Skipped,
    Failed(Failure),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The message is the runner's own words, made printable, masked and bounded.
    pub message: String,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The test ran, and the code did the wrong thing.
    Behaviour,
    /// The test ran, and the result differs from its snapshot.
    SnapshotDiffers,
    /// The test ran as far as a snapshot that has not been recorded. That says nothing about the code.
    NoSnapshot,
    /// The test needs project code that is not there, or does not compile.
    Unwritten,
    /// The test or the run is at fault: a syntax error in the test, an unknown fixture, an
    /// undeclared dependency, an exit in mid-run, a timeout.
    Broken,
    /// The runner finished with no failure, and the command failed all the same: for a coverage
    /// threshold, say, or a linter that it runs next.
    OutsideTests,
    /// Something outside the project is not there, and that was confirmed.
    Missing(Missing),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missing {
    pub kind: MissingKind,
    /// This is the variable, package, program, port or host, as a project's files would spell it.
    pub name: String,
    /// This sentence says what was seen, and how it was confirmed.
    pub evidence: String,
    /// This sentence says what to do.
    pub remedy: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MissingKind {
    Variable,
    Service,
    Package,
    Program,
    Runtime,
}

/// A class is a report in one word. Classes are in rising order of what it takes to put right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    NoTests,
    Pass,
    Code,
    Access,
    Environment,
}

/// A tally counts a report's entries by their outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub class: Class,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [(self.passed, "passed"), (self.failed, "failed"), (self.skipped, "skipped")];
        let named = counts.iter().filter(|(number, _)| *number > 0);
        let named: Vec<_> = named.map(|(number, what)| format!("{number} {what}")).collect();
        f.write_str(&if named.is_empty() { "no tests".to_owned() } else { named.join(", ") })
    }
}

impl MissingKind {
    pub fn class(self) -> Class {
        match self {
            Self::Variable | Self::Service => Class::Access,
            Self::Package | Self::Program | Self::Runtime => Class::Environment,
        }
    }
}

impl Entry {
    pub fn passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }

    pub fn skipped(&self) -> bool {
        self.outcome == Outcome::Skipped
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.outcome {
            Outcome::Failed(failure) => Some(failure),
            Outcome::Passed | Outcome::Skipped => None,
        }
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.failure().map(|failure| &failure.cause)
    }

    /// Tells whether the test or its command is at fault, and not the code.
    pub fn is_broken(&self) -> bool {
        matches!(self.cause(), Some(Cause::Broken | Cause::OutsideTests))
    }

    pub fn lacks_snapshot(&self) -> bool {
        self.cause() == Some(&Cause::NoSnapshot)
    }

    pub fn differs_from_snapshot(&self) -> bool {
        self.cause() == Some(&Cause::SnapshotDiffers)
    }

    pub fn failed_outside_tests(&self) -> bool {
        self.cause() == Some(&Cause::OutsideTests)
    }

    pub fn missing(&self) -> Option<&Missing> {
        if let Cause::Missing(missing) = self.cause()? { Some(missing) } else { None }
    }

    pub fn class(&self) -> Class {
        match (self.missing(), self.failure()) {
            (Some(missing), _) => missing.kind.class(),
            (None, Some(_)) => Class::Code,
            (None, None) => Class::Pass,
        }
    }
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.failure().is_some())
    }

    pub fn has_failure(&self) -> bool {
        self.failures().next().is_some()
    }

    /// Tells whether it is a failure that was stored before diagnostics were kept.
    pub fn lacks_diagnostics(&self, kind: GateKind) -> bool {
        kind != GateKind::Test && self.has_failure() && self.diagnostics.is_none()
    }

    /// Tells whether the command gave only its exit code.
    pub fn is_one_test(&self) -> bool {
        matches!(&self.entries[..], [only] if only.unit == Unit::Command)
    }

    pub fn passing(&self) -> HashSet<&str> {
        self.entries.iter().filter(|entry| entry.passed()).map(|entry| entry.id.as_str()).collect()
    }

    /// Returns what a run of just `files` would have shown. That cannot be told if something else
    /// failed outside a test, and may have kept them from running.
    pub fn of_files(&self, files: &BTreeSet<RepoPath>) -> Option<Self> {
        let is_theirs = |entry: &Entry| entry.file.as_ref().is_some_and(|it| files.contains(it));
        let is_test = |entry: &Entry| matches!(entry.unit, Unit::Test | Unit::DocTest);
        if !self.failures().all(|entry| is_test(entry) || is_theirs(entry)) {
            return None;
        }
        let kept = self.entries.iter().filter(|entry| entry.file.is_none() || is_theirs(entry));
        Some(Self { entries: kept.cloned().collect(), log: self.log.clone(), ..Self::default() })
    }

    /// Counts these tests as passed.
    pub fn forgive(&mut self, ids: &[String]) {
        for entry in self.entries.iter_mut().filter(|entry| ids.contains(&entry.id)) {
            entry.outcome = Outcome::Passed;
        }
    }

    pub fn class(&self) -> Class {
        self.entries.iter().map(Entry::class).max().unwrap_or(Class::NoTests)
    }

    pub fn tally(&self) -> Tally {
        Tally {
            class: self.class(),
            passed: self.entries.iter().filter(|entry| entry.passed()).count(),
            failed: self.failures().count(),
            skipped: self.entries.iter().filter(|entry| entry.skipped()).count(),
        }
    }
}
