//! This module finds the criteria in a request's text. The rules are in `docs/requests.md`.
//!
//! Task lists as people type them are not CommonMark: indent never makes code, `-[ ]` is an item
//! and a bold line opens a section. So `lines` and `blocks` find the structure, in one pass each,
//! and a Markdown parser reads what is inside a line.

mod blocks;
mod criteria;
mod fields;
mod gherkin;
mod goal;
mod inline;
mod intent;
mod lines;
mod marker;
mod meaning;
mod order;
mod prd;
mod prose;
mod quotation;
mod quotes;
mod slash;
mod topic;

#[cfg(test)]
mod tests;

use std::path::Path;

pub use fields::{max_attempts, title};
pub use goal::{goal_words, named_in};
pub use intent::{Intent, Refactoring, RefactoringKind, asks_for, documents_in, intent};
pub use meaning::{check_command, named_gates, without_check};
pub use order::{ensure_order, keeping, with_after};
pub use quotation::new_quotations;
pub use slash::{FlagValue, Slash, split_slash};

use self::quotes::Quote;
use crate::refusal::Refusal;

pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// This much of a file is enough to tell that it is too long, even as UTF-16.
pub const MAX_READ_BYTES: u64 = 2 * MAX_REQUEST_BYTES as u64 + 4;
pub const MAX_CRITERIA: usize = 1000;

const SAVE_AS_TEXT: &str = "save it as plain text, encoded as UTF-8";
const BOM: char = '\u{feff}';

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Item {
    pub description: String,
    /// The author ticked the box, which is no evidence.
    pub checked: bool,
    /// These are the numbers of the criteria that must be done first.
    pub after: Vec<u32>,
}

impl Item {
    /// Returns the open item that `text` describes, with any `(after: …)` read off its end.
    pub fn written(text: &str) -> Self {
        let (description, after) = order::split_after(text).unwrap_or((text.to_owned(), vec![]));
        Self { description, after, ..Self::default() }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Request {
    /// The text is kept byte for byte as it was given.
    pub text: String,
    /// This is empty if the request has no separate criteria.
    pub criteria: Vec<Item>,
    /// The request says how its criteria depend on each other, if only that none does.
    pub gives_order: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    PrdJson,
}

impl Format {
    /// Tells the format by the file's extension, or by the text where that does not show it.
    pub fn of(path: Option<&Path>, text: &str) -> Self {
        let extension = path.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
        let is_object = text.trim_start_matches(BOM).trim_start().starts_with('{');
        match extension.to_str() {
            Some("json") => Self::PrdJson,
            Some("md") => Self::Markdown,
            _ if is_object && text.contains("\"userStories\"") => Self::PrdJson,
            _ => Self::Markdown,
        }
    }
}

/// Returns the text of a file or of stdin, which is UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Refusal> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(Refusal::new("the request is not UTF-8 text").hint(SAVE_AS_TEXT)),
    }
}

pub fn parse(text: &str, format: Format) -> Result<Request, Refusal> {
    ensure_fits(text.len(), 0)?;
    if let Some(at) = text.find('\0') {
        let line = text[..=at].lines().count();
        let cause = format!("the request has a NUL byte on line {line}");
        return Err(Refusal::new(cause).hint(SAVE_AS_TEXT));
    }
    let tidy = lines::tidy(text);
    if Quote::Double.strip(tidy.trim()).unwrap_or(&tidy).trim().is_empty() {
        return Err(Refusal::new("the request is empty")
            .hint("say what to build, with a checklist of acceptance criteria if you have one"));
    }
    let mut criteria = match format {
        Format::Markdown => criteria::select(&blocks::read(&tidy)?)?,
        Format::PrdJson => prd::read(text)?.criteria()?,
    };
    ensure_fits(text.len(), criteria.len())?;
    let mut gives_order = false;
    for item in &mut criteria {
        if let Some(split) = order::split_after(&item.description) {
            ((item.description, item.after), gives_order) = (split, true);
        }
    }
    Ok(Request { text: text.to_owned(), criteria, gives_order })
}

pub fn has_list(text: &str) -> bool {
    lines::tidy(text).lines().any(|line| marker::item(line.trim()).is_some())
}

impl Request {
    /// Refuses a request that is too large, or whose order cannot be kept. It may have been put
    /// together from several, so `parse` cannot tell.
    pub fn ensure_workable(&self) -> Result<(), Refusal> {
        let listed = self.criteria.iter().map(|item| item.description.len()).sum();
        ensure_fits(self.text.len().max(listed), self.criteria.len())?;
        ensure_items_order(&self.criteria)
    }
}

pub fn ensure_items_order(items: &[Item]) -> Result<(), Refusal> {
    ensure_order(items.iter().map(|item| (item.description.as_str(), item.after.as_slice())))
}

fn ensure_fits(bytes: usize, criteria: usize) -> Result<(), Refusal> {
    let cause = if bytes > MAX_REQUEST_BYTES {
        format!("the request is larger than {} MiB", MAX_REQUEST_BYTES >> 20)
    } else if criteria > MAX_CRITERIA {
        format!("the request has {criteria} criteria, and the limit is {MAX_CRITERIA}")
    } else {
        return Ok(());
    };
    Err(Refusal::new(cause).hint("split it into several requests"))
}
