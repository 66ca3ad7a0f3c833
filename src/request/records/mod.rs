//! This module reads lists of task records, whichever tool wrote them. The tools differ in the names
//! of their fields, which `fields` knows, and in where the lists stand, which `lists` finds.

mod fields;
mod lists;
mod shorthand;
mod tasks;

#[cfg(test)]
mod tests;

use serde_json::Value;

use self::fields::{Nesting, TaskRecord};
use super::Request;
use crate::refusal::Refusal;

/// Tells whether `file` holds a list of tasks.
pub fn are_in(file: &Value) -> bool {
    !lists::find(&shorthand::written_out(file).0).lists.is_empty()
}

/// Tells whether `value` is by itself a task.
pub fn is_one(value: &Value) -> bool {
    let record = TaskRecord(value);
    record.title().is_some() && record.state().is_some() && !record.has_parts(Nesting::Subtask)
}

pub fn read(file: &Value) -> Result<Request, Refusal> {
    let (file, unread) = shorthand::written_out(file);
    let file = &file;
    let found = lists::find(file);
    if found.lists.is_empty() {
        return Err(Refusal::new("the request holds no list of tasks")
            .hint(r#"the form is {"tasks": [{"title": "…"}]}, or {"userStories": […]}"#));
    }
    let mut request = tasks::read(&found.lists)?;
    if request.criteria.is_empty() && !request.unread.is_empty() {
        return Err(Refusal::new("every task of the request is cancelled or put off")
            .hint("reopen one, or add another"));
    }
    if !request.criteria.is_empty() {
        request.background = Some(found.background.join("\n"));
        request.unread.extend(unread.into_iter().chain(found.unread));
    }
    let first = || request.criteria.first().map(|item| item.description.clone());
    request.name = TaskRecord(file).project().or_else(first);
    Ok(request)
}
