//! Carries a change from one tree over to another.

use std::collections::BTreeSet;

use anyhow::Result;
use git2::MergeFileInput;

use super::Repo;
use super::trees::{Delta, Edits, TreeItem};
use crate::model::{RepoPath, TreeId};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Carried {
    pub tree: TreeId,
    pub conflicts: BTreeSet<RepoPath>,
}

impl Repo {
    /// Returns `onto` with the change from `from` to `to` in the wanted paths, merged by hunk. A
    /// path that conflicts stays as in `onto`. Carrying a change a second time alters nothing.
    pub fn carry(
        &self,
        from: &TreeId,
        to: &TreeId,
        onto: &TreeId,
        wanted: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<Carried> {
        let theirs = self.deltas(from, onto)?;
        let (mut edits, mut conflicts) = (Edits::new(), BTreeSet::new());
        for (path, ours) in self.deltas(from, to)?.into_iter().filter(|(path, _)| wanted(path)) {
            let there = theirs.get(&path).map_or(ours.old, |delta| delta.new);
            if there == ours.old || there == ours.new {
                edits.insert(path, ours.new);
            } else if let Some(merged) = self.merge_file(ours, there, merge_apart)? {
                edits.insert(path, Some(merged));
            } else {
                conflicts.insert(path);
            }
        }
        Ok(Carried { tree: self.edited(onto, &edits)?, conflicts })
    }

    /// Returns `onto` with `change` merged in, if all three are text files and `merge` can join them.
    /// That is given the old text, the new one, and the one of `onto`.
    pub(super) fn merge_file(
        &self,
        change: Delta,
        onto: Option<TreeItem>,
        merge: impl Fn(&[u8], &[u8], &[u8]) -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<TreeItem>> {
        let read = |entry: Option<TreeItem>| {
            let file = entry.filter(|entry| entry.is_file())?;
            Some((self.content(file).filter(|bytes| !bytes.contains(&0))?, file.mode))
        };
        let [Some(old), Some(new), Some(onto)] = [change.old, change.new, onto].map(read) else {
            return Ok(None);
        };
        let Some(merged) = merge(&old.0, &new.0, &onto.0)? else { return Ok(None) };
        let mode = if new.1 == old.1 { onto.1 } else { new.1 };
        Ok(Some(TreeItem { id: self.git.blob(&merged)?, mode }))
    }
}

/// Returns the text with both sides' changes to `old`, if their hunks are apart.
pub(super) fn merge_apart(old: &[u8], new: &[u8], onto: &[u8]) -> Result<Option<Vec<u8>>> {
    let [ancestor, ours, theirs] = [old, new, onto].map(|content| {
        let mut input = MergeFileInput::new();
        input.content(content);
        input
    });
    let merged = git2::merge_file(&ancestor, &ours, &theirs, None)?;
    Ok(merged.is_automergeable().then(|| merged.content().to_vec()))
}
