//! YAML holds task lists that people write by hand.

use serde::Deserialize;
use serde_json::Value;

use super::Format;
use crate::refusal::Refusal;
use crate::request::{Request, markdown, records};
use crate::text::short;

pub const FORMAT: Format = Format { extensions: &["yaml", "yml"], recognises, read };

/// Much Markdown is valid YAML too, so this asks for a line that only a task list has.
fn recognises(text: &str) -> bool {
    let opens_task = |line: &str| {
        ["- title:", "- id:", "- name:"].iter().any(|key| line.trim_start().starts_with(key))
    };
    let has_heading = text.lines().any(|line| line.starts_with("##"));
    text.lines().any(opens_task) && !has_heading && parse(text).is_ok_and(|it| records::are_in(&it))
}

fn read(text: &str) -> Result<Request, Refusal> {
    let yaml = parse(text).map_err(|error| {
        Refusal::new(format!("the request is not valid YAML: {}", short(&error.to_string(), 200)))
            .hint("mend it there; YAML allows no tabs or code fences, and a text with \": \" needs quotes")
    })?;
    // Other YAML, such as an API's description, is a request in the user's own words.
    if records::are_in(&yaml) { records::read(&yaml) } else { markdown::read(text) }
}

/// Returns the one document of the text, or a list of them.
fn parse(text: &str) -> Result<Value, serde_norway::Error> {
    let documents = serde_norway::Deserializer::from_str(text).map(Value::deserialize);
    let mut documents = documents.collect::<Result<Vec<_>, _>>()?;
    documents.retain(|document| !document.is_null());
    Ok(if documents.len() == 1 { documents.remove(0) } else { Value::Array(documents) })
}
