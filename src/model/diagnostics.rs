//! A diagnostic is one thing that a linter, type checker or compiler reports.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Diagnostics are what a failing gate printed, in a form that can be compared with another run's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostics {
    /// These are the lines that name a file, and the others that read as complaints.
    pub listed: Vec<Diagnostic>,
    /// This is the remaining prose. It is only the tool's chatter if any diagnostic names a file.
    pub remarks: Vec<Diagnostic>,
    /// These are the tool's summary lines without their numbers, which tell one tool from another.
    pub summaries: BTreeSet<String>,
    /// This is the highest number of problems that a summary line gives.
    pub total: usize,
    /// This is set if all of the output is here: the command ended by itself and did not print too much.
    pub is_complete: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// The file is as the tool names it, which may be from a folder below the root.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
}

impl Diagnostics {
    /// Returns how many of the listed diagnostics name a file.
    pub fn in_files(&self) -> usize {
        self.listed.iter().filter(|diagnostic| diagnostic.file.is_some()).count()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line, &self.message) {
            (None, _, message) => f.write_str(message),
            (Some(file), None, message) if message.is_empty() => f.write_str(file),
            (Some(file), None, message) => write!(f, "{file}: {message}"),
            (Some(file), Some(line), message) => write!(f, "{file}:{line}: {message}"),
        }
    }
}
