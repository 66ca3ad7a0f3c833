//! Telling a test that gained a forgotten import from one that was changed.

use anyhow::Result;

use super::classifier::FileClassifier;
use super::{FileKind, TestSideRules, texts};
use crate::model::{FileRole, TreeId};
use crate::repo::Repo;
use crate::syntax::{Diff, FileVersions};

impl TestSideRules {
    /// Whether the test side differs by nothing but names that it now imports as well.
    pub fn only_gained_imports(&self, repo: &Repo, from: &TreeId, to: &TreeId) -> Result<bool> {
        let classifier = FileClassifier::new(repo, self, [from, to])?;
        let files = repo.deltas(from, to)?.into_iter().filter_map(|(path, delta)| {
            let role = match classifier.kind(&path, delta) {
                FileKind::Whole(role) if role.is_test_side() => role,
                FileKind::Rust => FileRole::Code,
                FileKind::Whole(_) | FileKind::Manifest => return None,
            };
            let [old, new] = texts(repo, delta).map(Some);
            Some(FileVersions { path, role, old, new })
        });
        Ok(Diff::new(files).tests_only_gained_imports())
    }
}
