//! This module finds the gates of a run: from flags, else the configuration, else the project's own
//! files.
//!
//! A wrong gate refuses honest work, so a detector names only what the project has asked for or
//! what comes with its toolchain. Nothing here runs or writes anything.

mod cmake;
mod go;
mod node;
mod others;
mod own_command;
mod python;
pub(super) mod python_tools;
mod ruby;
mod rust;
mod script;
mod search;
mod tasks;
mod tox;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use self::search::Direction;
use super::Config;
use super::project_dir::ProjectDir;
use crate::model::GateKind::{self, Build, Lint, Test, Typecheck};
use crate::model::Gates;
use crate::shell;

/// A detector returns a folder's gates, or `None` if the folder is not a project of its kind.
type Detector = fn(&ProjectDir) -> Option<Found>;

/// In a folder with several manifests, the first with a test gate is taken.
const BY_MANIFEST: &[Detector] = &[
    rust::detect,
    go::detect,
    others::deno,
    node::detect,
    python::detect,
    others::detect,
    ruby::detect,
    cmake::detect,
    tasks::detect,
];

const BY_TEST_FILES: &[Detector] =
    &[python::by_test_files, node::by_test_files, ruby::by_test_files, own_command::by_script];

pub fn resolve(
    root: &Path,
    start: &Path,
    flags: &BTreeMap<GateKind, String>,
    config: &Config,
) -> Result<Gates> {
    const KINDS: [GateKind; 4] = [Build, Typecheck, Lint, Test];
    let home = root.join(config.folder.to_path());
    let home = ProjectDir::new(root, &home);
    // All gates run in one folder, and the file's commands were written for its own.
    let is_set = |kind| config.command(kind).is_some_and(|line| !line.trim().is_empty());
    let (dir, found) = if KINDS.into_iter().any(is_set) || config.junit.is_some() {
        let is_test_given = flags.contains_key(&Test) || config.test.is_some();
        let home = if is_test_given { home.unsearched() } else { home };
        let found = search::at(&home).or_else(|| search::first_of(BY_TEST_FILES, &home));
        (home, found.unwrap_or_default())
    } else {
        // A command that the user gives is for the folder that they are in, or one above it.
        let is_given = flags.values().any(|line| !line.trim().is_empty());
        let reach = if is_given { Direction::Upwards } else { Direction::AlsoBelow };
        search::search(&ProjectDir::new(root, start), reach).unwrap_or((home, Found::default()))
    };

    let test_patterns = config.test_patterns.clone();
    let mut gates = Gates { folder: dir.folder(), test_patterns, ..Gates::default() };
    for kind in KINDS {
        let given = flags.get(&kind).map(String::as_str).or(config.command(kind));
        if let Some(line) = given.or(found.command(kind)) {
            gates.set(kind, line.trim());
        }
    }
    let program = |line| shell::first_command(line).into_iter().next();
    let is_same_tool = gates.command(Test).map(program) == found.command(Test).map(program);
    let junit = config.junit.as_deref().or(found.junit.filter(|_| is_same_tool));
    gates.junit = junit.filter(|glob| !glob.is_empty()).map(str::to_owned);
    Ok(gates)
}

#[derive(Default)]
struct Found {
    commands: BTreeMap<GateKind, String>,
    /// These are the parts of the test command, if they give per-test results. Then the suites of other
    /// languages can share the gate.
    suites: Vec<String>,
    /// The test command gives only an exit code, and starts no other language's runner.
    leaves_other_suites: bool,
    /// The test command writes JUnit XML here unasked.
    junit: Option<&'static str>,
}

impl Found {
    fn with(mut self, kind: GateKind, command: impl Into<Option<String>>) -> Self {
        self.commands.extend(command.into().map(|command| (kind, command)));
        self
    }

    fn with_suites(mut self, suites: impl IntoIterator<Item = String>) -> Self {
        self.suites = suites.into_iter().collect();
        let test = (!self.suites.is_empty()).then(|| run_all(&self.suites));
        self.with(Test, test)
    }

    fn command(&self, kind: GateKind) -> Option<&str> {
        self.commands.get(&kind).map(String::as_str)
    }

    fn has_tests(&self) -> bool {
        self.commands.contains_key(&Test)
    }

    /// Takes over the `other` project's gates if this one has no test gate, and keeps the rest of
    /// its own.
    fn or_tests_from(mut self, other: impl FnOnce() -> Option<Self>) -> Self {
        if !self.has_tests()
            && let Some(other) = other()
        {
            self.commands.extend(other.commands);
            (self.suites, self.junit) = (other.suites, other.junit);
            self.leaves_other_suites = other.leaves_other_suites;
        }
        self
    }
}

fn is_on_path(program: &str) -> bool {
    which::which(program).is_ok()
}

/// Returns a line that runs every suite. It does not use `&&`, with which an old failure in one
/// would hide the rest.
fn run_all(suites: &[String]) -> String {
    if let [only] = suites {
        return only.clone();
    }
    let each: String = suites.iter().map(|suite| format!("{suite} || code=$?; ")).collect();
    format!("code=0; {each}exit $code")
}

/// Does the same as one command, which can be part of a longer line.
fn all_of(commands: impl Iterator<Item = String>) -> String {
    let commands = Vec::from_iter(commands);
    if commands.len() == 1 { run_all(&commands) } else { format!("({})", run_all(&commands)) }
}

/// Returns `word` for a shell, and leaves a flag such as `--settings=tests.settings` as people type it.
fn quoted(word: &str) -> Option<String> {
    let pieces = word.split('=').map(|piece| shlex::try_quote(piece).ok());
    Some(pieces.collect::<Option<Vec<_>>>()?.join("="))
}
