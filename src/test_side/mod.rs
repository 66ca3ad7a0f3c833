//! This module tells a project's test side from its code.
//!
//! Both mistakes cost: code that is taken for a test makes honest work look like tampering, and a
//! test that is taken for code can be bent unseen.

mod classifier;
mod commands;
mod compose;
mod conventions;
mod go_fixtures;
mod manifests;
mod reading;
mod rust;
mod setups;
mod snapshots;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use self::classifier::FileClassifier;
use self::commands::CommandPurpose;
pub use self::reading::{parse_files, with_renames};
use self::rust::RustSource;
pub use self::snapshots::uses_snapshots;
use crate::cycle::FileUse;
use crate::ecosystems;
use crate::model::{
    Change, Changes, Criterion, FileRole, GateKind, Gates, Measure, RepoPath, TreeId,
};
use crate::refusal::Refusal;
use crate::repo::Repo;
use crate::repo::{Delta, Edits, edit_between};

/// A file's kind says what it is to the project's tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum FileKind {
    Whole(FileRole),
    /// A manifest is code that a replay takes from the newer version. Some of its keys may steer
    /// the runner.
    Manifest,
    /// A Rust file is code that may also hold tests.
    Rust,
}

/// These are the rules for one project: common conventions, the user's globs, and the scripts that
/// its commands call.
pub struct TestSideRules {
    /// Commands may name a script by its full path, which begins with this.
    root: PathBuf,
    folder: RepoPath,
    patterns: GlobSet,
    commands: Vec<(CommandPurpose, String)>,
}

impl TestSideRules {
    pub fn new(root: &Path, gates: &Gates, criteria: &[Criterion]) -> Result<Self> {
        let mut patterns = GlobSet::builder();
        for pattern in &gates.test_patterns {
            let bare = pattern.trim_start_matches("./").trim_matches('/');
            // As in .gitignore: a name matches at any depth, and a folder covers all that is in it.
            let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
            for glob in [format!("{depth}{bare}"), format!("{depth}{bare}/**")] {
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                patterns.add(glob.map_err(|error| {
                    Refusal::new(format!("`{pattern}` is no valid test pattern: {}", error.kind()))
                        .hint("correct `test_patterns` in auto-loop.toml")
                })?);
            }
        }
        // Honest work changes how the product is built, so that judges only where a criterion says so.
        let names_build = |criterion: &Criterion| match &criterion.measure {
            Measure::Gates(kinds) => kinds.contains(&GateKind::Build),
            Measure::Test | Measure::Check(_) => false,
        };
        let of_gates = gates.commands.iter().filter_map(|(kind, command)| match kind {
            GateKind::Test => Some((CommandPurpose::Test, command.clone())),
            GateKind::Lint | GateKind::Typecheck => Some((CommandPurpose::Lint, command.clone())),
            GateKind::Build => {
                criteria.iter().any(names_build).then(|| (CommandPurpose::Build, command.clone()))
            }
        });
        let checks = criteria.iter().filter_map(Criterion::check);
        let of_checks = checks.map(|check| (CommandPurpose::Check, check.to_owned()));
        let commands = of_gates.chain(of_checks).collect();
        Ok(Self {
            root: root.to_owned(),
            folder: gates.folder.clone(),
            patterns: patterns.build()?,
            commands,
        })
    }

    pub fn file_use(&self, path: &RepoPath) -> FileUse {
        match self.role_by_name(path) {
            _ if ecosystems::is_lock_file(path.file_name()) => FileUse::LockFile,
            _ if conventions::is_snapshot(path.as_str()) => FileUse::TestSnapshot,
            None if ["md", "txt", "rst", "adoc", "org"].contains(&path.extension()) => {
                FileUse::Prose
            }
            None => FileUse::Other,
            Some(FileRole::Support) if !conventions::is_source(path.as_str()) => FileUse::Other,
            Some(_) => FileUse::Source,
        }
    }

    /// Returns the role that a file would have, going by its name alone, if it is code or on the
    /// test side.
    pub fn role_by_name(&self, path: &RepoPath) -> Option<FileRole> {
        match conventions::kind(self.local(path)) {
            FileKind::Whole(role) if role.is_test_side() => Some(role),
            _ => conventions::is_source(path.as_str()).then_some(FileRole::Code),
        }
    }

    /// Returns `path` as the commands see it, if it is below their folder.
    fn local<'a>(&self, path: &'a RepoPath) -> &'a str {
        let below = path.as_str().strip_prefix(self.folder.as_str());
        below.and_then(|rest| rest.strip_prefix('/')).unwrap_or(path.as_str())
    }

    fn has_static_check(&self) -> bool {
        self.commands
            .iter()
            .any(|(purpose, _)| matches!(purpose, CommandPurpose::Lint | CommandPurpose::Build))
    }

    fn matches_pattern(&self, path: &RepoPath) -> bool {
        self.patterns.is_match(path.as_str()) || self.patterns.is_match(self.local(path))
    }
}

impl TestSideRules {
    pub fn changes(&self, repo: &Repo, from: &TreeId, to: &TreeId) -> Result<Changes> {
        let classifier = FileClassifier::new(repo, self, [from, to])?;
        let mut changes = Vec::new();
        for (path, delta) in repo.deltas(from, to)? {
            let mut note =
                |role, edit| changes.push(Change { path: path.clone(), role, edit, read_by: None });
            let edit = edit_between(delta.old, delta.new);
            match classifier.kind(&path, delta) {
                FileKind::Whole(role) => note(role, edit),
                FileKind::Manifest => {
                    let [old, new] = classifier.runner_settings(&path, delta);
                    if old != new {
                        note(FileRole::RunnerSettings, manifests::edit_of_settings(old, new));
                    }
                    note(FileRole::Code, edit);
                }
                FileKind::Rust => {
                    let [old, new] = texts(repo, delta).map(RustSource::new);
                    let tests_differ = old.tests() != new.tests();
                    if tests_differ {
                        note(FileRole::Tests, edit_between(old.tests(), new.tests()));
                    }
                    if !tests_differ || old.code() != new.code() {
                        note(FileRole::Code, edit);
                    }
                }
            }
        }
        go_fixtures::name_readers(&mut changes, repo, [from, to])?;
        Ok(Changes(changes))
    }
}

/// Returns a diff with inline tests before the code above them, so that cutting it short spares
/// them.
pub fn diff_tests_first(
    repo: &Repo,
    from: &TreeId,
    to: &TreeId,
    paths: &BTreeSet<RepoPath>,
) -> Result<String> {
    let mut halfway = Edits::new();
    for (path, delta) in repo.deltas(from, to)? {
        let is_rust = path.extension() == "rs" && paths.contains(&path);
        let Some(entry) = delta.old.and(delta.new).filter(|_| is_rust) else { continue };
        let [old, new] = texts(repo, delta).map(RustSource::new);
        let text = [new.split_at_tests().0, old.split_at_tests().1].concat();
        halfway.insert(path, Some(repo.store_file(&text, entry.mode)?));
    }
    let halfway = repo.edited(from, &halfway)?;
    Ok(repo.diff(&halfway, to, paths)? + &repo.diff(from, &halfway, paths)?)
}

/// Returns the old and the new text, which is empty where there is none.
fn texts(repo: &Repo, delta: Delta) -> [String; 2] {
    [delta.old, delta.new].map(|entry| entry.and_then(|it| repo.text(it)).unwrap_or_default())
}
