//! This module writes the checkpoint's text, and reads it in every format that auto-loop has
//! released.

mod header;
mod shell_script;
mod upgrade;

use std::fmt::Display;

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
    let text = str::from_utf8(bytes).map_err(damaged)?.trim_start_matches('\u{feff}');
    let run = match version_of(text.as_bytes()).map_err(damaged)? {
        Some(VERSION) => serde_json::from_str(text),
        Some(version) => {
            ensure_known(version)?;
            // Reading a run from a `Value` would put a second copy of its large parser in the binary.
            let upgraded = upgrade::from_format_1(serde_json::from_str(text).map_err(damaged)?);
            serde_json::from_str(&upgraded.to_string())
        }
        None => shell_script::parse(text),
    };
    run.map_err(damaged)
}

fn damaged(error: impl Display) -> Refusal {
    Refusal::new(format!(".auto-loop/checkpoint.json is damaged and has no copy: {error}"))
        .hint("mend it, or put it away with `auto-loop --archive`")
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
