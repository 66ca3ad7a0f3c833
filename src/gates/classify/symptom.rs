//! A symptom is a failure as a runner saw it, before anything is concluded.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::model::Cause;
use crate::text;

/// Of a command's output, only the end can be why it failed.
const LAST_LINES: usize = 60;
const MOST_FRAMES: usize = 40;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Symptom {
    /// This is what the reader is shown.
    pub message: String,
    /// This is the error and its causes, without quoted source. It is empty if the message is all
    /// there is.
    pub error: String,
    /// The innermost frame comes first.
    pub frames: Vec<Frame>,
    pub assertion: bool,
    /// This is the version of the interpreter.
    pub runtime: Option<String>,
    /// These are the packages that the interpreter has, if that may matter and is known.
    pub installed: Vec<String>,
    /// This is the runner's own opinion, which stands unless something turns out to be missing.
    pub presumed: Option<Cause>,
}

#[derive(Debug, Deserialize)]
pub struct Frame {
    pub file: PathBuf,
    pub line: usize,
}

impl Symptom {
    pub fn of_assertion(message: String) -> Self {
        Self { message, assertion: true, ..Self::default() }
    }

    /// Reads an error in plain text, whose paths are relative to `folder`.
    pub fn of_error(error: &str, folder: &Path) -> Self {
        Self { message: error.to_owned(), frames: frames_in(error, folder), ..Self::default() }
    }

    /// Reads a whole command's output.
    pub fn of_output(output: &str) -> Self {
        let output = text::printable(output);
        let is_worth_reading = |line: &&str| !line.is_empty() && !line.starts_with("auto-loop: ");
        let lines: Vec<_> = output.lines().filter(is_worth_reading).collect();
        let error = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        Self { message: lines.join("\n"), error, ..Self::default() }
    }
}

/// Returns the places that a traceback, a stack or a compiler names, innermost first.
pub fn frames_in(text: &str, folder: &Path) -> Vec<Frame> {
    if !text.contains([':', '"']) {
        return Vec::new();
    }
    let frame = |found: regex::Captures| {
        Some(Frame { file: folder.join(&found[1]), line: found[2].parse().ok()? })
    };
    let mut frames: Vec<_> =
        pattern!(r#"File "([^"<]+)", line (\d+)"#).captures_iter(text).flat_map(frame).collect();
    frames.reverse();
    let stack = pattern!(r"(?:file://)?([\w./@+-]+\.[a-z]{1,4}):(?: | line )?(\d+)");
    frames.extend(stack.captures_iter(text).flat_map(frame).take(MOST_FRAMES));
    frames
}
