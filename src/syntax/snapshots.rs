//! This module reads what a change did to the snapshots within a file, inline or as entries.

use std::collections::BTreeMap;

use super::{Diff, Node, Source};
use crate::model::RepoPath;

/// An entry of a snapshot file starts with a line that names its test in one of these ways.
const HEADINGS: &[&str] = &["exports[`", "# name: "];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct SnapshotEdit {
    pub has_new: bool,
    pub has_changed: bool,
    pub has_removed: bool,
    /// This is the old text with the new and the changed snapshots put in. It keeps the removed ones.
    pub carried: String,
}

impl SnapshotEdit {
    /// Compares two versions of a file that holds many snapshots, as Jest's and syrupy's do. Returns
    /// None for any other file.
    pub fn of_entries(old: &str, new: &str) -> Option<Self> {
        let (before, after) = (entries(old), entries(new));
        let removed = before.iter().filter(|(name, _)| !after.contains_key(*name));
        let removed: String = removed.map(|(_, text)| format!("{}\n", text.trim_end())).collect();
        let differs = |(name, text): (&&str, &String)| {
            before.get(name).is_some_and(|was| was.trim_end() != text.trim_end())
        };
        (!before.is_empty()).then(|| Self {
            has_new: after.keys().any(|name| !before.contains_key(name)),
            has_changed: after.iter().any(differs),
            has_removed: !removed.is_empty(),
            carried: if after.is_empty() { old.to_owned() } else { format!("{new}{removed}") },
        })
    }
}

/// Returns the part of a data file that `new` does not keep: some entries, or else all of it.
pub(super) fn replaced_part(old: &str, new: &str) -> String {
    let (mut before, after) = (entries(old), entries(new));
    if before.is_empty() {
        return old.to_owned();
    }
    before.retain(|name, text| after.get(name).is_none_or(|it| it.trim_end() != text.trim_end()));
    before.into_values().collect()
}

/// Returns the values that a snapshot file holds, without the names of their tests.
pub(super) fn values(text: Option<&str>) -> Vec<String> {
    let value = |(heading, entry): (&str, String)| {
        let lines = entry[heading.len()..].lines().filter(|line| !line.is_empty());
        Vec::from_iter(lines).join("\n")
    };
    listed_entries(text.unwrap_or_default()).into_iter().map(value).collect()
}

/// Returns the text of each entry, by its heading.
fn entries(text: &str) -> BTreeMap<&str, String> {
    listed_entries(text).into_iter().collect()
}

fn listed_entries(text: &str) -> Vec<(&str, String)> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        if HEADINGS.iter().any(|heading| line.starts_with(heading)) {
            entries.push((line.split_once("`] = ").map_or(line, |(name, _)| name), String::new()));
        }
        if let Some((_, entry)) = entries.last_mut() {
            entry.push_str(line);
        }
    }
    entries
}

impl Diff {
    /// Returns what became of a source file's inline snapshots, unless they are as they were.
    pub fn inline_snapshot_edit(&self, path: &RepoPath) -> Option<SnapshotEdit> {
        let file = self.file(path)?;
        let all =
            |source| Option::as_ref(source).map_or(Vec::new(), |it: &Source| inline(it.root()));
        let (before, after) = (all(&file.old), all(&file.new));
        let is_all_that_changed = self.only_inline_snapshots_changed(path);
        let pairs: Vec<_> = if is_all_that_changed && before.len() == after.len() {
            before.iter().copied().zip(after.iter().copied()).collect()
        } else {
            let tests = self.paired_tests().0.into_iter().filter(|(old, _)| old.path() == path);
            let lists = tests.map(|(old, new)| (inline(old.node), inline(new.node)));
            let alike = lists.filter(|(old, new)| old.len() == new.len());
            alike.flat_map(|(old, new)| old.into_iter().zip(new)).collect()
        };
        let mut changed: Vec<_> = pairs.iter().collect();
        changed.retain(|(old, new)| old.tokens() != new.tokens());
        let is_unpaired = |node: &Node| {
            pairs.iter().all(|(_, new)| new != node)
                && before.iter().all(|it| it.tokens() != node.tokens())
        };
        let edit = SnapshotEdit {
            has_new: after.iter().any(is_unpaired) || changed.iter().any(|(old, _)| is_empty(*old)),
            has_changed: changed.iter().any(|(old, _)| !is_empty(*old)),
            has_removed: changed.iter().any(|(_, new)| is_empty(*new)),
            carried: match (&file.old, &file.new) {
                (_, Some(new)) if is_all_that_changed => new.text().to_owned(),
                (Some(old), _) => old.edited(
                    changed.iter().map(|(old, new)| (old.range(), new.text().into())).collect(),
                ),
                (None, _) => String::new(),
            },
        };
        (edit.has_new || edit.has_changed).then_some(edit)
    }
}

fn inline(within: Node) -> Vec<Node> {
    within.descendants().filter(|node| (node.language().is_inline_snapshot)(*node)).collect()
}

/// Tells whether the snapshot is yet to be filled in.
fn is_empty(snapshot: Node) -> bool {
    snapshot.text().trim_matches(['(', ')', ' ']).is_empty() || snapshot.value().trim().is_empty()
}
