//! This module reads the journal that our plugins write: one JSON event a line.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::{Completeness, Context, RawOutcome, RawResult, RunnerOutput, record};
use crate::model::Unit;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum PluginEvent {
    Start { narrowed: bool, runtime: String },
    Running { name: String },
    Result(RawResult),
    NothingFound,
    End,
}

pub fn read(path: &Path, _: &Context) -> Result<RunnerOutput> {
    let mut output = RunnerOutput {
        results: Vec::new(),
        completeness: Completeness::stopped_in(None),
        narrowed: false,
    };
    let mut version = None;
    let mut is_damaged = false;
    record::for_each_line(path, |line| match serde_json::from_str(line) {
        Ok(PluginEvent::Start { narrowed, runtime }) => {
            (output.narrowed, version) = (narrowed, Some(runtime))
        }
        Ok(PluginEvent::Running { name }) => {
            output.completeness = Completeness::stopped_in(Some(&name))
        }
        Ok(PluginEvent::Result(mut result)) => {
            if let RawOutcome::Failed(symptom) = &mut result.status {
                symptom.runtime.clone_from(&version);
            }
            // What hides every test also ends the run, and is all there is to say.
            if result.unit == Unit::Load && result.file.is_none() {
                output.completeness = Completeness::Complete;
            }
            output.results.push(result);
        }
        Ok(PluginEvent::NothingFound) => output.completeness = Completeness::NothingFound,
        Ok(PluginEvent::End) => output.completeness = Completeness::Complete,
        Err(_) => is_damaged = true,
    })?;
    if is_damaged {
        output.completeness = Completeness::CutShort("some results could not be read".to_owned());
    }
    Ok(output)
}
