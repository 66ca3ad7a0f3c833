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
            } else if let Some(merged) = self.merge_file(ours, there)? {
                edits.insert(path, Some(merged));
            } else {
                conflicts.insert(path);
            }
        }
        Ok(Carried { tree: self.edited(onto, &edits)?, conflicts })
    }

    /// Returns `onto` with `change` merged in, if all three are text files and the hunks are apart.
    fn merge_file(&self, change: Delta, onto: Option<TreeItem>) -> Result<Option<TreeItem>> {
        let read = |entry: Option<TreeItem>| {
            let file = entry.filter(|entry| entry.is_file())?;
            Some((self.content(file).filter(|bytes| !bytes.contains(&0))?, file.mode))
        };
        let [Some(old), Some(new), Some(onto)] = [change.old, change.new, onto].map(read) else {
            return Ok(None);
        };
        let [ancestor, ours, theirs] = [&old, &new, &onto].map(|(content, _)| {
            let mut input = MergeFileInput::new();
            input.content(content);
            input
        });
        let merged = git2::merge_file(&ancestor, &ours, &theirs, None)?;
        if !merged.is_automergeable() {
            return Ok(None);
        }
        let mode = if new.1 == old.1 { onto.1 } else { new.1 };
        Ok(Some(TreeItem { id: self.git.blob(merged.content())?, mode }))
    }
}
