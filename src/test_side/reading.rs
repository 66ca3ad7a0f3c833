//! Hands a change to `syntax`, with each file's role.

use std::collections::BTreeSet;

use anyhow::Result;

use super::classifier::FileClassifier;
use super::{FileKind, TestSideRules};
use crate::model::{FileRole, RepoPath, TreeId};
use crate::repo::{Edits, Repo, TreeItem};
use crate::syntax::{Diff, FileVersions};

impl TestSideRules {
    /// Returns both versions of each file that differs, parsed where the language is known.
    pub fn parse_change(&self, repo: &Repo, from: &TreeId, to: &TreeId) -> Result<Diff> {
        let classifier = FileClassifier::new(repo, self, [from, to])?;
        // A binary file is there all the same, so it gets a text that differs as its content does.
        let text = |item: Option<TreeItem>| {
            item.map(|it| repo.text(it).unwrap_or_else(|| it.id.to_string()))
        };
        let files = repo.deltas(from, to)?.into_iter().map(|(path, delta)| {
            let role = match classifier.kind(&path, delta) {
                FileKind::Whole(role) => role,
                FileKind::Rust | FileKind::Manifest => FileRole::Code,
            };
            FileVersions { path, role, old: text(delta.old), new: text(delta.new) }
        });
        Ok(Diff::new(files))
    }
}

/// Returns the `files` of `tree`, which have this `role`, parsed as a change that adds them.
pub fn parse_files(
    repo: &Repo,
    tree: &TreeId,
    files: &BTreeSet<RepoPath>,
    role: FileRole,
) -> Result<Diff> {
    let version = repo.version(tree)?;
    Ok(Diff::new(files.iter().map(|path| {
        let new = version.text(path);
        FileVersions { path: path.clone(), role, old: None, new }
    })))
}

/// Returns `earlier` with the renames of `change`, which begins there, made in its tests.
pub fn with_renames(repo: &Repo, earlier: &TreeId, change: &Diff) -> Result<TreeId> {
    let (version, mut edits) = (repo.version(earlier)?, Edits::new());
    for (path, text) in change.old_tests_with_renames() {
        let mode = version.entry(&path).map_or(TreeItem::FILE, |item| item.mode);
        edits.insert(path, Some(repo.store_file(&text, mode)?));
    }
    repo.edited(earlier, &edits)
}
