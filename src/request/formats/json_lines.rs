//! JSON Lines hold one task on each line, as Beads writes them.

use serde_json::{Deserializer, Value};

use super::{Format, json};
use crate::refusal::Refusal;
use crate::request::{Request, records};

pub const FORMAT: Format = Format { extensions: &["jsonl", "ndjson"], recognises, read };

fn recognises(text: &str) -> bool {
    let first = text.lines().next().and_then(|line| serde_json::from_str(line).ok());
    first.is_some_and(|first| records::is_one(&first))
        && text.lines().all(|it| it.is_empty() || it.starts_with('{'))
}

fn read(text: &str) -> Result<Request, Refusal> {
    let tasks = Deserializer::from_str(text).into_iter().collect::<Result<Vec<_>, _>>();
    match tasks.map_err(json::invalid)?.as_slice() {
        [list @ Value::Array(_)] => records::read(list),
        tasks => records::read(&Value::from(tasks)),
    }
}
