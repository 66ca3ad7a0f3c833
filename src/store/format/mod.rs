//! This module writes the checkpoint's text, and reads it in every format that auto-loop has
//! released.

mod header;
mod shell_script;
mod upgrade;

use serde::Serialize;

pub use self::header::{Header, version_of};
use crate::cycle::{Phase, Run};
use crate::refusal::Refusal;

pub const VERSION: u32 = 2;

/// Returns the run as a checkpoint spells it, with the fields that are derived from the rest.
pub fn as_checkpoint(run: &Run) -> impl Serialize {
    #[derive(Serialize)]
    struct Stored<'a> {
        version: u32,
        phase: Phase,
        #[serde(flatten)]
        run: &'a Run,
    }
    Stored { version: VERSION, phase: run.phase(), run }
}

/// Reads a checkpoint of any known format. An older one is upgraded in memory only.
pub fn parse(bytes: &[u8]) -> Result<Run, Refusal> {
    let bytes = without_bom(bytes);
    let run = match version_of(bytes) {
        Ok(Some(VERSION)) => serde_json::from_slice(bytes),
        Ok(Some(version)) => {
            ensure_known(version)?;
            serde_json::from_slice(bytes)
                .map(upgrade::from_format_1)
                .and_then(serde_json::from_value)
        }
        Ok(None) => shell_script::parse(bytes),
        Err(error) => Err(error),
    };
    run.map_err(|error| {
        Refusal::new(format!(".auto-loop/checkpoint.json is damaged and has no copy: {error}"))
            .hint("mend it, or put it away with `auto-loop --archive`")
    })
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub fn ensure_known(version: u32) -> Result<(), Refusal> {
    if version <= VERSION {
        return Ok(());
    }
    Err(Refusal::new(format!(
        ".auto-loop/checkpoint.json is from a newer auto-loop: it has version {version}, and this one reads up to {VERSION}"
    ))
    .hint("upgrade auto-loop to resume it, or put it away with `auto-loop --archive`"))
}
