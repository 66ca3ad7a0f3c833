//! This module writes out what people abbreviate by hand, so that every task is a record and every list a list.

use serde_json::{Map, Value, json};

use super::fields::{self, State, TaskRecord};
use crate::model::Unread;
use crate::request::{has_list, lines, markdown};

/// Returns the file in full, and what its texts of criteria say besides those.
pub fn written_out(file: &Value) -> (Value, Vec<Unread>) {
    let (mut file, mut unread) = (file.clone(), Vec::new());
    write_out(&mut file, true, &mut unread);
    (file, unread)
}

/// If `is_of_tasks`, a list that `value` may be is one of tasks.
fn write_out(value: &mut Value, is_of_tasks: bool, unread: &mut Vec<Unread>) {
    match value {
        Value::Array(values) => {
            for value in values {
                if let Some(record) = from_pair(value).filter(|_| is_of_tasks) {
                    *value = record;
                }
                write_out(value, false, unread);
            }
        }
        Value::Object(object) => {
            split_texts(object, unread);
            object.iter_mut().for_each(|(key, it)| write_out(it, fields::names_list(key), unread));
        }
        _ => {}
    }
}

/// Returns the task that YAML has taken for a key and a value, as it does `- Fix parser: handle tabs`.
fn from_pair(pair: &Value) -> Option<Value> {
    let object = pair.as_object().filter(|it| it.len() == 1)?;
    let (key, value) = object.iter().next().filter(|(key, _)| !fields::is_known(key))?;
    Some(match (value, fields::line(value)) {
        (Value::Array(_), _) => json!({"title": key, "subtasks": value}),
        (Value::Object(_), _) => {
            let mut record = value.clone();
            let role = if TaskRecord(value).title().is_some() { "key" } else { "title" };
            record[role] = key.as_str().into();
            record
        }
        (_, Some(text)) if value.is_boolean() || State::named(&text).is_some() => {
            json!({"title": key, "status": text})
        }
        (_, Some(text)) => format!("{key}: {text}").into(),
        (_, None) => key.as_str().into(),
    })
}

/// Makes a list of the criteria or subtasks that one text holds. A text that says more besides is kept as detail.
fn split_texts(object: &mut Map<String, Value>, unread: &mut Vec<Unread>) {
    let mut kept = Map::new();
    for (key, value) in object.iter_mut().filter(|(key, _)| fields::names_parts(key)) {
        let Some(text) = value.as_str().map(lines::tidy) else { continue };
        let Ok(read) = markdown::read(&format!("# Acceptance criteria\n{text}")) else { continue };
        if read.criteria.len() < 2 && !has_list(&text) {
            continue;
        }
        if !read.unread.is_empty() {
            kept.insert(format!("{key}, in full"), text.into());
        }
        // The lines are those of the text, and not of the file.
        unread.extend(read.unread.into_iter().map(|it| Unread {
            line: None,
            last_line: None,
            ..it
        }));
        let records = read.criteria.into_iter().map(|it| {
            json!({"title": it.description, "done": it.checked.then_some(true), "detail": it.detail})
        });
        *value = records.collect();
    }
    object.extend(kept);
}
