//! Reads the checkpoint of the shell-script auto-loop, which has no version and no evidence.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use crate::cycle::{Mode, Run, Status};
use crate::model::{Criterion, Evidence, EvidenceKind, Measure};
use crate::request::{self, Format};

#[derive(Deserialize)]
struct Checkpoint {
    request: String,
    current_iteration: Option<u32>,
    max_iterations: Option<u32>,
    #[serde(default)]
    status: Value,
    #[serde(default)]
    started_at: Value,
    acceptance_criteria: Option<Vec<Item>>,
    files_changed: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Item {
    Text(String),
    Tracked {
        description: String,
        #[serde(default)]
        done: bool,
    },
}

pub fn parse(text: &str) -> serde_json::Result<Run> {
    let old: Checkpoint = serde_json::from_str(text)?;
    let started_at = DateTime::<Utc>::deserialize(old.started_at).unwrap_or_else(|_| Utc::now());
    let read = request::parse(&old.request, Format::of(None, &old.request)).unwrap_or_default();
    let title = request::title(read.name.as_ref().unwrap_or(&old.request));
    let mut run = Run::new("shell-script".to_owned(), Mode::Tdd, title, old.request, started_at);
    run.status = Status::deserialize(old.status).unwrap_or(Status::InProgress);
    run.current_iteration = old.current_iteration.unwrap_or(0);
    run.max_iterations = old.max_iterations.unwrap_or(run.max_iterations);
    run.files_changed =
        old.files_changed.iter().flatten().map(|path| path.as_str().into()).collect();
    if run.status == Status::MaxIterationsReached {
        run.reason = run.limit_reached().map(|ending| ending.reason);
    }
    let items = old.acceptance_criteria.filter(|items| !items.is_empty());
    for (id, item) in (1..).zip(items.unwrap_or_else(|| listed_in(&run.request))) {
        let (description, done) = match item {
            Item::Text(description) => (description, false),
            Item::Tracked { description, done } => (description, done),
        };
        let mut criterion = Criterion::open(id, description, Measure::Test);
        if done {
            criterion.close(Evidence::new(EvidenceKind::Unproved));
        }
        run.acceptance_criteria.push(criterion);
    }
    Ok(run)
}

/// Returns the criteria that a request lists. The script leaves its own list empty until its agent
/// fills it in.
fn listed_in(text: &str) -> Vec<Item> {
    let listed = request::parse(text, Format::of(None, text)).map(|request| request.criteria);
    let tracked =
        |item: request::Item| Item::Tracked { description: item.description, done: item.checked };
    listed.unwrap_or_default().into_iter().map(tracked).collect()
}
