//! This module finds a project's snapshots, and what a change did to them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::classifier::FileClassifier;
use super::{FileKind, TestSideRules, conventions, texts};
use crate::ecosystems::is_javascript;
use crate::model::{FileRole, RepoPath, SnapshotChanges, TreeId};
use crate::repo::{Edits, Repo, Version};
use crate::syntax::{Diff, FileVersions, SnapshotEdit};

/// A source file with none of these has no snapshot in it, and uses none.
const SIGNS: &[&str] =
    &["InlineSnapshot", "MatchSnapshot", "FileSnapshot", "_snapshot!", "== snapshot"];
const FILE_MATCHER: &str = "toMatchFileSnapshot(";
/// This many test files are read to see whether a project uses snapshots.
const MOST_FILES_READ: usize = 200;

impl TestSideRules {
    pub fn snapshot_changes(
        &self,
        repo: &Repo,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<SnapshotChanges> {
        let classifier = FileClassifier::new(repo, self, [from, to])?;
        let (mut changes, mut carried) = (SnapshotChanges::default(), Edits::new());
        for (path, delta) in repo.deltas(from, to)? {
            let kind = classifier.kind(&path, delta);
            let is_support = kind == FileKind::Whole(FileRole::Support);
            let is_golden = is_support && conventions::is_golden(self.local(&path));
            let is_snapshot = is_golden || (is_support && classifier.is_snapshot(&path));
            let edit = match kind {
                _ if is_snapshot => {
                    let [old, new] = texts(repo, delta);
                    SnapshotEdit::of_entries(&old, &new)
                }
                FileKind::Whole(FileRole::Code) | FileKind::Manifest => continue,
                _ => {
                    parsed(&path, texts(repo, delta)).and_then(|it| it.inline_snapshot_edit(&path))
                }
            };
            let (has_new, has_changed, has_removed) = match edit {
                Some(edit) => {
                    if let Some(old) = delta.old {
                        carried
                            .insert(path.clone(), Some(repo.store_file(&edit.carried, old.mode)?));
                    }
                    (edit.has_new, edit.has_changed, edit.has_removed)
                }
                None if is_snapshot => {
                    carried.insert(path.clone(), delta.new.or(delta.old));
                    (delta.old.is_none(), delta.old.and(delta.new).is_some(), delta.new.is_none())
                }
                None => continue,
            };
            changes.has_golden |= is_golden;
            changes.with_new.extend(has_new.then(|| path.clone()));
            changes.with_changed.extend(has_changed.then(|| path.clone()));
            changes.with_removed.extend(has_removed.then_some(path));
        }
        Ok(SnapshotChanges { carried: repo.edited(from, &carried)?, ..changes })
    }

    /// Returns the files that differ only as they do when a runner records snapshots.
    pub fn recorded_files(
        &self,
        repo: &Repo,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<BTreeSet<RepoPath>> {
        let classifier = FileClassifier::new(repo, self, [from, to])?;
        let mut deltas = repo.deltas(from, to)?;
        deltas.retain(|path, delta| {
            classifier.is_snapshot(path)
                || parsed(path, texts(repo, *delta))
                    .is_some_and(|it| it.only_inline_snapshots_changed(path))
        });
        Ok(deltas.into_keys().collect())
    }
}

/// Returns a source file's two texts as a change, if it may have an inline snapshot.
fn parsed(path: &RepoPath, [old, new]: [String; 2]) -> Option<Diff> {
    let may_have_one = conventions::is_source(path.as_str()) && has_sign(&new);
    let file =
        FileVersions { path: path.clone(), role: FileRole::Tests, old: Some(old), new: Some(new) };
    may_have_one.then(|| Diff::new([file]))
}

fn has_sign(text: &str) -> bool {
    SIGNS.iter().any(|sign| text.contains(sign))
}

/// Tells whether any of `tests` uses a snapshot, or a golden file.
pub fn uses_snapshots(version: &Version, tests: &BTreeSet<RepoPath>) -> bool {
    let uses_one =
        |text: String| has_sign(&text) || text.contains(".golden") || text.contains("golden/");
    let spread = tests.iter().step_by(tests.len() / MOST_FILES_READ + 1);
    spread.filter_map(|file| version.text(file)).any(uses_one)
}

/// A file snapshot is a file of any name that a Vitest test compares with.
pub(super) struct FileSnapshots {
    /// Their paths start and end with these. A path that is made at run time has a gap.
    start: String,
    end: Option<String>,
}

impl FileSnapshots {
    /// Returns those that the tests in `folder`, or in its test folders, name.
    pub(super) fn named_in(version: &Version, folder: &RepoPath) -> Vec<Self> {
        let mut around = [RepoPath::default(), folder.clone()].into_iter().chain(folder.folders());
        if !around.any(|it| {
            version.text(&it.child("package.json")).is_some_and(|it| it.contains("vitest"))
        }) {
            return Vec::new();
        }
        let is_test_folder = |name: &String| conventions::TEST_FOLDERS.contains(&name.as_str());
        let below = version.names_in(folder).into_iter().filter(is_test_folder);
        let mut found = Vec::new();
        for folder in below.map(|name| folder.child(name)).chain([folder.clone()]) {
            let files = version.names_in(&folder).into_iter().map(|name| folder.child(name));
            let tests = files.filter(|file| {
                is_javascript(file.extension())
                    && conventions::kind(file.as_str()) == FileKind::Whole(FileRole::Tests)
            });
            for text in tests.filter_map(|file| version.text(&file)) {
                found.extend(
                    text.split(FILE_MATCHER).skip(1).filter_map(|it| Self::read(it, &folder)),
                );
            }
        }
        found
    }

    /// Reads the path with which `arguments` begin.
    fn read(arguments: &str, folder: &RepoPath) -> Option<Self> {
        let quotes = ['\'', '"', '`'];
        let path = arguments.trim_start().strip_prefix(quotes)?.split(quotes).next()?;
        let (start, end) = match path.split_once("${") {
            Some((start, rest)) => (start, Some(rest.rsplit('}').next()?.to_owned())),
            None => (path, None),
        };
        let (mut folder, mut start) = (folder.clone(), start.trim_start_matches("./"));
        while let Some(rest) = start.strip_prefix("../") {
            (folder, start) = (folder.folder(), rest);
        }
        // With no fixed start, any file beside the test would match.
        let separator = if folder.as_str().is_empty() { "" } else { "/" };
        (!start.is_empty()).then(|| Self { start: format!("{folder}{separator}{start}"), end })
    }

    pub(super) fn include(&self, path: &RepoPath) -> bool {
        let rest = path.as_str().strip_prefix(&self.start);
        rest.is_some_and(|rest| {
            self.end.as_ref().map_or(rest.is_empty(), |end| rest.ends_with(end))
        })
    }
}
