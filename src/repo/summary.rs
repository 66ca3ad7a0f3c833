//! Sums up how two trees differ, file by file.

use std::collections::BTreeSet;

use anyhow::Result;
use git2::Patch;

use super::Repo;
use super::trees::{Delta, TreeItem};
use crate::model::{FileFate, FileSummary, LineCounts, RepoPath, TreeId};

impl Repo {
    /// Returns what became of each of `paths` that differs. A file that git takes for moved is listed once.
    pub fn summarise(
        &self,
        from: &TreeId,
        to: &TreeId,
        paths: &BTreeSet<RepoPath>,
    ) -> Result<Vec<FileSummary>> {
        let mut deltas = self.deltas(from, to)?;
        deltas.retain(|path, _| paths.contains(path));
        let mut moves = self.new_names(from, to, &deltas.keys().cloned().collect())?;
        moves.retain(|_, new_path| deltas.contains_key(new_path));
        let summary = |(path, delta): (&RepoPath, &Delta)| {
            let origin = moves.iter().find(|(_, new_path)| *new_path == path);
            let (fate, old) = match (origin, delta.old, delta.new) {
                (Some((old, _)), ..) => (FileFate::MovedFrom(old.clone()), deltas[old].old),
                (None, None, _) => (FileFate::Added, None),
                (None, old, None) => (FileFate::Deleted, old),
                (None, old, Some(_)) => (FileFate::Modified, old),
            };
            Ok(FileSummary { path: path.clone(), fate, lines: self.count_lines(old, delta.new)? })
        };
        deltas.iter().filter(|(path, _)| !moves.contains_key(path)).map(summary).collect()
    }

    fn count_lines(
        &self,
        old: Option<TreeItem>,
        new: Option<TreeItem>,
    ) -> Result<Option<LineCounts>> {
        let text = |item: Option<TreeItem>| {
            item.map_or(Some(Vec::new()), |it| self.content(it)).filter(|it| !it.contains(&0))
        };
        let (Some(old), Some(new)) = (text(old), text(new)) else { return Ok(None) };
        let (_, added, removed) =
            Patch::from_buffers(&old, None, &new, None, None)?.line_stats()?;
        Ok(Some(LineCounts { added, removed }))
    }
}
