//! Per-test results, through whatever command the user has.
//!
//! The command is never parsed. Every runner's plugin is offered through the environment, and those
//! that are started write a record into a fresh folder: nothing that is printed counts as a result.
//! A runner removes that folder's name from its environment, so runners below it go unnoticed.

mod cargo;
mod excerpt;
mod go;
mod jest;
mod journal;
pub mod junit;
mod libtest;
mod mocha;
mod nextest;
mod node;
mod pytest;
mod record;
mod rig;
mod rust_sources;
mod rustc;
#[cfg(test)]
mod tests;
mod transcript;
mod unittest;
mod vitest;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

pub use self::rig::{Rig, keeping_our_pythonpath, remove_old_records};
pub use self::transcript::Transcript;
use super::classify::Symptom;
use crate::cycle::Unit;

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
];

struct Runner {
    /// Its records are named `<name>.<anything>`.
    name: &'static str,
    /// Each file's path in the plugins folder, and its text.
    plugins: &'static [(&'static str, &'static str)],
    /// Makes the runner, should it be started, load its plugin.
    prepare: fn(&mut Rig),
    /// Reads one record.
    read: fn(&Path, &Context) -> Result<Run>,
}

struct Context<'a> {
    root: &'a Path,
    transcript: &'a Transcript,
    /// Only some files were asked for.
    narrowed: bool,
}

/// One start of one runner.
#[derive(Debug)]
pub struct Run {
    pub findings: Vec<Finding>,
    pub ending: Ending,
    /// It left out the files that were not selected.
    pub narrowed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// There were no tests, which some runners take for a failure.
    NothingFound,
    CutShort(String),
}

/// An entry of the report, in the runner's own terms.
#[derive(Debug, Deserialize)]
pub struct Finding {
    pub unit: Unit,
    /// Absolute.
    pub file: Option<PathBuf>,
    pub name: String,
    pub status: Status,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Skipped,
    Failed(Box<Symptom>),
}

impl Run {
    pub fn has_failure(&self) -> bool {
        self.findings.iter().any(|finding| matches!(finding.status, Status::Failed(_)))
    }
}

impl Ending {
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

impl From<Symptom> for Status {
    fn from(symptom: Symptom) -> Self {
        Self::Failed(Box::new(symptom))
    }
}

/// What the runners left in `records`, in the order that they finished.
pub fn read_all(records: &Path, root: &Path, transcript: &Transcript) -> Result<Vec<Run>> {
    let context = Context { root, transcript, narrowed: records.join(rig::SELECTED).exists() };
    let mut runs = Vec::new();
    for path in record::oldest_first(records)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let prefix = name.split_once('.').map(|(prefix, _)| prefix);
        if let Some(runner) = RUNNERS.iter().find(|runner| Some(runner.name) == prefix) {
            runs.push((runner.read)(&path, &context)?);
        }
    }
    Ok(runs)
}
