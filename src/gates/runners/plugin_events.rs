//! The record that our Python and JavaScript plugins write: one JSON event a line.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::{Completeness, Context, RawOutcome, RawResult, RunnerOutput, record};
use crate::model::Unit;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Start { narrowed: bool, runtime: String },
    Running { name: String },
    Result(RawResult),
    NothingFound,
    End,
}

pub fn read(path: &Path, _: &Context) -> Result<RunnerOutput> {
    let mut run = RunnerOutput {
        findings: Vec::new(),
        ending: Completeness::stopped_in(None),
        narrowed: false,
    };
    let mut version = None;
    let mut is_damaged = false;
    record::for_each_line(path, |line| match serde_json::from_str(line) {
        Ok(Event::Start { narrowed, runtime }) => {
            (run.narrowed, version) = (narrowed, Some(runtime))
        }
        Ok(Event::Running { name }) => run.ending = Completeness::stopped_in(Some(&name)),
        Ok(Event::Result(mut finding)) => {
            if let RawOutcome::Failed(symptom) = &mut finding.status {
                symptom.runtime.clone_from(&version);
            }
            // What hides every test also ends the run, and is all there is to say.
            if finding.unit == Unit::Load && finding.file.is_none() {
                run.ending = Completeness::Complete;
            }
            run.findings.push(finding);
        }
        Ok(Event::NothingFound) => run.ending = Completeness::NothingFound,
        Ok(Event::End) => run.ending = Completeness::Complete,
        Err(_) => is_damaged = true,
    })?;
    if is_damaged {
        run.ending = Completeness::CutShort("some results could not be read".to_owned());
    }
    Ok(run)
}
