//! This module gets per-test results through whatever command the user has.
//!
//! The command is never parsed. Every runner's plugin is offered through the environment, and those
//! that are started write a record into a fresh folder: nothing that is printed counts as a result.
//! A runner removes that folder's name from its environment, so runners below it go unnoticed.

mod cargo;
mod ctest;
mod excerpt;
mod go;
mod insta;
mod jest;
pub mod junit;
mod libtest;
mod libtest_output;
mod minitest;
mod mocha;
mod nextest;
mod node;
mod plugin_events;
mod pytest;
mod record;
mod rspec;
mod runner_env;
mod rust_sources;
mod rustc;
#[cfg(test)]
mod tests;
mod unittest;
mod vitest;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

pub use self::insta::fill_inline_snapshots;
pub use self::libtest_output::LibtestOutput;
pub use self::runner_env::{RunnerEnv, remove_old_records};
use super::classify::Symptom;
use crate::model::Unit;

const RUNNERS: &[Runner] = &[
    cargo::RUNNER,
    nextest::RUNNER,
    pytest::RUNNER,
    unittest::RUNNER,
    node::RUNNER,
    jest::RUNNER,
    vitest::RUNNER,
    mocha::RUNNER,
    go::RUNNER,
    ctest::RUNNER,
    minitest::RUNNER,
    rspec::RUNNER,
];

struct Runner {
    /// Its records are named `<name>.<anything>`.
    name: &'static str,
    /// These are its plugin files: each one's path in the plugins folder, and its text.
    plugins: &'static [(&'static str, &'static str)],
    /// This makes the runner, should it be started, load its plugin.
    prepare: fn(&mut RunnerEnv),
    /// This reads one record.
    read: fn(&Path, &Context) -> Result<RunnerOutput>,
}

struct Context<'a> {
    root: &'a Path,
    libtest_output: &'a LibtestOutput,
    /// Only some files were asked for.
    narrowed: bool,
}

/// This is what one start of one runner gave.
#[derive(Debug)]
pub struct RunnerOutput {
    pub results: Vec<RawResult>,
    pub completeness: Completeness,
    /// It left out the files that were not selected.
    pub narrowed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Completeness {
    Complete,
    /// There were no tests, which some runners take for a failure.
    NothingFound,
    CutShort(String),
}

/// A raw result is an entry of the report, in the runner's own terms.
#[derive(Debug, Deserialize)]
pub struct RawResult {
    pub unit: Unit,
    /// This path is absolute.
    pub file: Option<PathBuf>,
    pub name: String,
    pub status: RawOutcome,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RawOutcome {
    Passed,
    Skipped,
    Failed(Box<Symptom>),
}

impl RunnerOutput {
    pub fn has_failure(&self) -> bool {
        self.results.iter().any(|result| matches!(result.status, RawOutcome::Failed(_)))
    }
}

impl Completeness {
    pub fn is_complete(&self) -> bool {
        !matches!(self, Self::CutShort(_))
    }

    fn stopped_in(test: Option<&str>) -> Self {
        Self::CutShort(match test {
            Some(test) => format!("the run stopped part-way, in {test}"),
            None => "the run stopped before its tests had finished".to_owned(),
        })
    }
}

impl From<Symptom> for RawOutcome {
    fn from(symptom: Symptom) -> Self {
        Self::Failed(Box::new(symptom))
    }
}

/// Returns what the runners left in `records`, in the order in which they finished.
pub fn read_all(
    records: &Path,
    root: &Path,
    libtest_output: &LibtestOutput,
) -> Result<Vec<RunnerOutput>> {
    let context =
        Context { root, libtest_output, narrowed: records.join(runner_env::SELECTED).exists() };
    let mut outputs = Vec::new();
    for path in record::oldest_first(records)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = name.split_once('.').map(|(prefix, _)| prefix);
        if let Some(runner) = RUNNERS.iter().find(|runner| Some(runner.name) == prefix) {
            outputs.push((runner.read)(&path, &context)?);
        }
    }
    Ok(outputs)
}

/// Tells whether any program of the run that reported to `records` went through a plugin or a shim.
pub fn any_plugin_loaded(records: &Path) -> bool {
    let mut entries = records.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name() != runner_env::SELECTED)
}
