//! The record that our Python and JavaScript plugins write: one JSON event a line.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::{Context, Ending, Finding, Run, Status, record};
use crate::cycle::Unit;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Start { narrowed: bool, runtime: String },
    Running { name: String },
    Result(Finding),
    NothingFound,
    End,
}

pub fn read(path: &Path, _: &Context) -> Result<Run> {
    let mut run = Run { findings: Vec::new(), ending: Ending::stopped_in(None), narrowed: false };
    let mut version = None;
    let mut is_damaged = false;
    record::for_each_line(path, |line| match serde_json::from_str(line) {
        Ok(Event::Start { narrowed, runtime }) => {
            (run.narrowed, version) = (narrowed, Some(runtime))
        }
        Ok(Event::Running { name }) => run.ending = Ending::stopped_in(Some(&name)),
        Ok(Event::Result(mut finding)) => {
            if let Status::Failed(symptom) = &mut finding.status {
                symptom.runtime.clone_from(&version);
            }
            // What hides every test also ends the run, and is all there is to say.
            if finding.unit == Unit::Load && finding.file.is_none() {
                run.ending = Ending::Complete;
            }
            run.findings.push(finding);
        }
        Ok(Event::NothingFound) => run.ending = Ending::NothingFound,
        Ok(Event::End) => run.ending = Ending::Complete,
        Err(_) => is_damaged = true,
    })?;
    if is_damaged {
        run.ending = Ending::CutShort("some results could not be read".to_owned());
    }
    Ok(run)
}
