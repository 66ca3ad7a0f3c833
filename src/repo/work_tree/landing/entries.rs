//! Reads the entries of the user's index that a landing concerns.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::WorkTree;
use crate::model::RepoPath;
use crate::repo::{TreeItem, git};

#[derive(Clone, Copy, Default)]
pub struct IndexItem {
    pub item: Option<TreeItem>,
    pub is_unmerged: bool,
    pub skips_work_tree: bool,
    pub is_assumed_unchanged: bool,
}

impl WorkTree {
    /// Returns the entries at `paths`, below them, and in the place of one of their folders.
    pub(super) fn entries_near(
        &self,
        paths: &BTreeSet<RepoPath>,
    ) -> Result<BTreeMap<RepoPath, IndexItem>> {
        let list = self.git_on(&self.index_path()).args(["ls-files", "--stage", "-v", "-z"]);
        let listing = git::output(list)?;
        let folders = paths
            .iter()
            .flat_map(RepoPath::folders)
            .map(|it| it.to_bytes())
            .collect::<BTreeSet<_>>();
        let paths: BTreeSet<_> = paths.iter().map(RepoPath::to_bytes).collect();
        let mut entries = BTreeMap::new();
        for record in git::records(&listing) {
            let tab = memchr::memchr(b'\t', record).context("git listed an entry with no path")?;
            let (fields, path) = (&record[..tab], &record[tab + 1..]);
            let mut ends = memchr::memchr_iter(b'/', path).chain([path.len()]);
            if folders.contains(path) || ends.any(|end| paths.contains(&path[..end])) {
                entries.insert(RepoPath::from_bytes(path), self.parse_entry(fields)?);
            }
        }
        Ok(entries)
    }

    /// Returns those of `paths` that a sparse checkout leaves out. A git before 2.41 cannot say, so
    /// the files are then written, and it removes them when it next applies its rules.
    pub(super) fn outside_sparse_checkout(
        &self,
        paths: BTreeSet<RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        // The rules stay when the user turns them off, and libgit2 can miss a work tree's own settings.
        let setting = self.git().args(["config", "--bool", "core.sparseCheckout"]);
        if paths.is_empty()
            || !self.git_dir.join("info/sparse-checkout").exists()
            || !git::line(setting).is_ok_and(|it| it == "true")
        {
            return Ok(BTreeSet::new());
        }
        let check = self.git().args(["sparse-checkout", "check-rules", "-z"]);
        let Ok(inside) = git::output(check.stdin(git::path_list(&paths))) else {
            return Ok(BTreeSet::new());
        };
        Ok(&paths - &git::records(&inside).map(RepoPath::from_bytes).collect())
    }

    fn parse_entry(&self, fields: &[u8]) -> Result<IndexItem> {
        let fields: Vec<_> = str::from_utf8(fields)?.split(' ').collect();
        let [tag, mode, id, stage] = fields[..] else { anyhow::bail!("git listed {fields:?}") };
        Ok(IndexItem {
            item: Some(TreeItem { id: self.repo.oid(id)?, mode: i32::from_str_radix(mode, 8)? }),
            is_unmerged: stage != "0",
            skips_work_tree: tag.eq_ignore_ascii_case("s"),
            is_assumed_unchanged: tag.starts_with(char::is_lowercase),
        })
    }
}
