//! The intake is what a run keeps about its request, beside the text and the criteria.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::IssueId;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intake {
    /// The request came from this file. The path is relative to the project's root if it is inside.
    pub file: Option<PathBuf>,
    /// The request came from this issue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<IssueId>,
    pub unread: Vec<Unread>,
    /// This is the request without its criteria and their detail. It is absent if it lists none.
    pub background: Option<String>,
    /// A shard leaves out this many of the request's criteria.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub left_to_others: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// This part of a request could be meant as a criterion, but is neither one nor the detail of one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unread {
    /// The lines are absent for a task record, whose parser keeps none.
    pub line: Option<usize>,
    pub last_line: Option<usize>,
    /// This is how it begins.
    pub text: String,
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.last_line) {
            (Some(first), Some(last)) if last > first => write!(f, "lines {first}-{last}: ")?,
            (Some(line), _) => write!(f, "line {line}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.text)
    }
}
