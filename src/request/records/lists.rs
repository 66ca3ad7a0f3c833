//! This module finds the lists of tasks in a file, however deep they stand.

use serde_json::Value;

use super::fields::{self, LISTS, Nesting, State, TaskRecord};
use crate::model::Unread;

pub struct List<'a> {
    /// Each record has the key that it stands under, if the list is a map.
    pub records: Vec<(Option<&'a str>, TaskRecord<'a>)>,
    /// This is the state that the list's name gives, as `done:` does.
    pub state: Option<State>,
}

#[derive(Default)]
pub struct FoundLists<'a> {
    pub lists: Vec<List<'a>>,
    /// These are the fields that stand beside the lists.
    pub background: Vec<String>,
    /// These fields of the background are lists themselves.
    pub unread: Vec<Unread>,
}

pub fn find(file: &Value) -> FoundLists<'_> {
    let mut found = FoundLists::default();
    found.search(file, None, file.is_array());
    found
}

impl<'a> FoundLists<'a> {
    /// Searches `value`, which stands under `key`. If `is_named`, any list in it is one of tasks.
    fn search(&mut self, value: &'a Value, key: Option<&str>, is_named: bool) {
        let state = key.and_then(State::named);
        let is_task = |value: &Value| TaskRecord(value).title().is_some() && value.is_object();
        let shows_tasks = |value: &Value| {
            let record = TaskRecord(value);
            is_task(value) && record.state().is_some() || !record.parts().is_empty()
        };
        let records: Vec<_> = match value {
            Value::Array(values)
                if is_named
                    || state.is_some()
                        && values.iter().any(|it| TaskRecord(it).title().is_some())
                    || values.iter().any(shows_tasks) =>
            {
                values.iter().map(|value| (None, TaskRecord(value))).collect()
            }
            Value::Object(map) if is_named && !map.is_empty() && map.values().all(is_task) => {
                map.iter().map(|(key, value)| (Some(key.as_str()), TaskRecord(value))).collect()
            }
            Value::Object(_) => return self.search_fields(TaskRecord(value), key, is_named),
            _ => return self.set_aside(key.unwrap_or_default(), value),
        };
        self.lists.push(List { records, state });
    }

    fn search_fields(&mut self, object: TaskRecord<'a>, key: Option<&str>, is_named: bool) {
        let holds_some =
            |value: &Value| value.is_object() || value.as_array().is_some_and(|it| !it.is_empty());
        let is_list = |value: &Value| value.is_array();
        let named = object.fields(LISTS).find(|(_, value)| holds_some(value));
        let named = named
            .or_else(|| object.fields(LISTS).find(|(_, value)| is_list(value)))
            .map(|(key, _)| key);
        if named.is_none() && key.is_none() && object.has_parts(Nesting::Criterion) {
            return self.lists.push(List { records: vec![(None, object)], state: None });
        }
        for (key, value) in object.all() {
            match named {
                Some(named) if named != key => self.set_aside(key, value),
                _ => self.search(value, Some(key), named.is_some() || is_named && is_list(value)),
            }
        }
    }

    fn set_aside(&mut self, key: &str, value: &Value) {
        let Some(shown) = fields::shown(key, value) else { return };
        let holds_list =
            value.is_array() || TaskRecord(value).all().any(|(_, inner)| inner.is_array());
        if holds_list && key != "metadata" {
            self.unread.push(Unread { line: None, last_line: None, text: shown.clone() });
        }
        self.background.push(shown);
    }
}
