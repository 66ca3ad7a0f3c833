//! This module finds the criteria in a request's text. The rules are in `docs/requests.md`.
//!
//! `formats` chooses the reader: `markdown` for text, or `records` for a list of task records.

mod formats;
mod gherkin;
mod goal;
mod inline;
mod intent;
mod lines;
mod markdown;
mod marker;
mod meaning;
mod order;
mod quotation;
mod quotes;
mod records;
mod slash;
mod topic;
mod untrusted;

#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use formats::Format;
pub use formats::plan::write as write_plan;
pub use goal::{goal_words, named_in};
pub use intent::{
    Intent, Refactoring, RefactoringKind, asks_for, documents_in, intent, possible_outputs,
};
pub use markdown::{max_attempts, title};
pub use meaning::{check_command, named_gates, without_check};
pub use order::{ensure_order, keeping, with_after};
pub use quotation::new_quotations;
pub use slash::{FlagValue, Slash, split_slash};

use self::quotes::Quote;
use crate::model::{IssueId, Unread};
use crate::refusal::Refusal;

pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// This much of a file is enough to tell that it is too long, even as UTF-16.
pub const MAX_READ_BYTES: u64 = 2 * MAX_REQUEST_BYTES as u64 + 4;
pub const MAX_CRITERIA: usize = 1000;
/// Each of several criteria gets at most this much of the detail that they share.
const MAX_SHARED_DETAIL_BYTES: usize = 3_000;

const SAVE_AS_TEXT: &str = "save it as plain text, encoded as UTF-8";
const BOM: char = '\u{feff}';

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Item {
    pub description: String,
    /// The author ticked the box, which is no evidence.
    pub checked: bool,
    /// These are the numbers of the criteria that must be done first.
    pub after: Vec<u32>,
    /// This is what the request says about this criterion beyond its description.
    pub detail: String,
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
    /// The text is kept byte for byte as it was given. Of a plan, it is the request that was planned.
    pub text: String,
    /// This is empty if the request has no separate criteria.
    pub criteria: Vec<Item>,
    /// The request says how its criteria depend on each other, if only that none does.
    pub gives_order: bool,
    /// Its prose asks for work, and its criteria are only gates or a form's ticks.
    pub has_unlisted_work: bool,
    /// The agent worded the criteria that have these numbers.
    pub planned: Vec<u32>,
    pub unread: Vec<Unread>,
    /// This is the text without the criteria and their detail. It is absent if there are none.
    pub background: Option<String>,
    /// A task file has this name, since its first line may say nothing.
    pub name: Option<String>,
    /// The text came from this file, which can be read again.
    pub file: Option<PathBuf>,
    pub issue: Option<IssueId>,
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
    let mut request = (format.read)(&tidy)?;
    if request.text.is_empty() {
        text.clone_into(&mut request.text);
    }
    for item in &mut request.criteria {
        if let Some((description, after)) = order::split_after(&item.description) {
            (item.description, item.after, request.gives_order) = (description, after, true);
        }
    }
    Ok(request)
}

pub fn has_list(text: &str) -> bool {
    lines::tidy(text).lines().any(|line| marker::item(line.trim()).is_some())
}

impl Request {
    /// Returns it as a request for which the agent is to write the criteria.
    pub fn without_criteria(&self) -> Self {
        let Self { text, name, file, issue, .. } = self.clone();
        Self { text, name, file, issue, ..Self::default() }
    }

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
