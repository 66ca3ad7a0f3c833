//! YAML holds task lists that people write by hand.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_norway::Value as Yaml;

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
    let documents = || serde_norway::Deserializer::from_str(text);
    // This first reading also refuses a key that is given twice, as when a task lacks its dash.
    let shapes = documents().map(Yaml::deserialize).collect::<Result<Vec<_>, _>>()?;
    let documents =
        shapes.iter().zip(documents()).map(|(shape, it)| AsWritten(shape).deserialize(it));
    let mut documents = documents.collect::<Result<Vec<_>, _>>()?;
    documents.retain(|document| !document.is_null());
    Ok(if documents.len() == 1 { documents.remove(0) } else { Value::Array(documents) })
}

/// This reads a value whose shape is known, and keeps each number as it is written: the id 1.10 is not 1.1.
struct AsWritten<'a>(&'a Yaml);

impl<'de> DeserializeSeed<'de> for AsWritten<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        match self.0 {
            Yaml::Number(_) => String::deserialize(source).map(Value::String),
            Yaml::Sequence(_) | Yaml::Mapping(_) => source.deserialize_any(self),
            _ => Value::deserialize(source),
        }
    }
}

impl<'de> Visitor<'de> for AsWritten<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let shapes = self.0.as_sequence().into_iter().flatten();
        shapes.filter_map(|it| source.next_element_seed(Self(it)).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let shapes = self.0.as_mapping().into_iter().flatten();
        let entry = |(_, it)| source.next_entry_seed(PhantomData::<String>, Self(it)).transpose();
        shapes.filter_map(entry).collect()
    }
}
