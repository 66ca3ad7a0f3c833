//! Reads a checkpoint's first fields without the rest, which may be hundreds of kilobytes.

use std::fmt;
use std::io::Read;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::cycle::Status;
use crate::model::{Agent, Gates};

/// The header is as much of a run as it takes to tell whether a hook has anything to do.
#[derive(Debug, Deserialize)]
pub struct Header {
    pub status: Status,
    pub agent: Agent,
    pub current_iteration: u32,
    pub gates: Gates,
}

impl Header {
    pub fn read(checkpoint: impl Read) -> serde_json::Result<Self> {
        let names = ["status", "agent", "current_iteration", "gates"];
        serde_json::from_value(fields(checkpoint, &names)?)
    }
}

/// Returns the format's version. The shell script's checkpoint has none.
pub fn version_of(checkpoint: &[u8]) -> serde_json::Result<Option<u32>> {
    serde_json::from_value(fields(checkpoint, &["version"])?["version"].take())
}

/// Returns an object with the named fields, and reads no further than the last of them.
fn fields(json: impl Read, names: &[&str]) -> serde_json::Result<Value> {
    let mut found = Map::new();
    let collector = Collector { names, found: &mut found };
    match serde_json::Deserializer::from_reader(json).deserialize_map(collector) {
        // The parser objects when it is stopped before the closing brace.
        Err(error) if found.len() < names.len() => Err(error),
        _ => Ok(found.into()),
    }
}

struct Collector<'a> {
    names: &'a [&'a str],
    found: &'a mut Map<String, Value>,
}

impl<'de> Visitor<'de> for Collector<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a checkpoint")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while self.found.len() < self.names.len()
            && let Some(name) = map.next_key::<String>()?
        {
            if self.names.contains(&name.as_str()) {
                self.found.insert(name, map.next_value()?);
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
