//! This module adds and removes our hooks in a host's settings, and leaves all else in it as it is.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

use crate::dialect::is_our_hook;
use crate::refusal::Refusal;

type Object = Map<String, Value>;

pub struct Settings {
    path: PathBuf,
    indent: String,
    before: Object,
    now: Object,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let path = path.to_owned();
        let text = match fs_err::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text?,
        };
        let json = Some(text.trim_start_matches('\u{feff}').trim()).filter(|it| !it.is_empty());
        let before: Object = serde_json::from_str(json.unwrap_or("{}"))
            .map_err(|error| unusable(&path, &error.to_string()))?;
        let mut margins = text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
        let indent = margins.find(|margin| !margin.is_empty()).unwrap_or("  ").into();
        Ok(Self { path, indent, now: before.clone(), before })
    }

    /// Registers our hooks, in place of any that an earlier version registered.
    pub fn register(&mut self, wanted: &Object) -> Result<(), Refusal> {
        self.remove_all_but(wanted);
        let events = self.now.entry("hooks").or_insert(json!({})).as_object_mut();
        let events = events.ok_or_else(|| unusable(&self.path, "`hooks` is not an object"))?;
        for (event, ours) in wanted {
            let groups = events.entry(event).or_insert(json!([])).as_array_mut();
            let groups =
                groups.ok_or_else(|| unusable(&self.path, &format!("`{event}` is not a list")))?;
            for group in ours.as_array().into_iter().flatten() {
                if !groups.contains(group) {
                    groups.push(group.clone());
                }
            }
        }
        Ok(())
    }

    pub fn has(&self, pointer: &str, value: bool) -> bool {
        Value::Object(self.now.clone()).pointer(pointer) == Some(&value.into())
    }

    pub fn unregister(&mut self) {
        self.remove_all_but(&Object::new());
    }

    pub fn write(&self) -> Result<()> {
        if self.now == self.before {
            return Ok(());
        }
        if self.now.is_empty() && !self.path.is_symlink() {
            return Ok(fs_err::remove_file(&self.path)?);
        }
        let (mut bytes, format) =
            (Vec::new(), PrettyFormatter::with_indent(self.indent.as_bytes()));
        self.now.serialize(&mut Serializer::with_formatter(&mut bytes, format))?;
        super::write_whole(&self.path, String::from_utf8(bytes)? + "\n")
    }

    /// Removes our hooks, and whatever only they filled.
    fn remove_all_but(&mut self, kept: &Object) {
        let Some(events) = self.now.get_mut("hooks").and_then(Value::as_object_mut) else { return };
        let had_events = !events.is_empty();
        events.retain(|event, groups| {
            let kept = kept.get(event).and_then(Value::as_array);
            !is_emptied(Some(groups), |group| {
                kept.is_some_and(|kept| kept.contains(group))
                    || !is_emptied(group.get_mut("hooks"), |hook| !is_our_hook(hook))
            })
        });
        if had_events && events.is_empty() {
            self.now.shift_remove("hooks");
        }
    }
}

/// Filters a list, and tells whether that took its last item.
fn is_emptied(list: Option<&mut Value>, keep: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(list) = list.and_then(Value::as_array_mut).filter(|it| !it.is_empty()) else {
        return false;
    };
    list.retain_mut(keep);
    list.is_empty()
}

fn unusable(path: &Path, why: &str) -> Refusal {
    Refusal::new(format!("{} was left alone: {why}", path.display())).hint("mend it, and try again")
}
