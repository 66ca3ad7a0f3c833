//! This module finds the role of each file that differs between two versions.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::commands::{Calls, CommandPurpose};
use super::rust::{self, RustSource};
use super::snapshots::FileSnapshots;
use super::{FileKind, TestSideRules, conventions, manifests, setups};
use crate::model::{FileRole, RepoPath, TreeId};
use crate::repo::Repo;
use crate::repo::{Delta, Version};

pub(super) struct FileClassifier<'a> {
    repo: &'a Repo,
    rules: &'a TestSideRules,
    versions: [Version<'a>; 2],
    /// This is what the commands call in either version.
    calls: Calls,
    test_modules: RefCell<HashMap<RepoPath, bool>>,
    /// These are the set-up files, by the folder whose configuration names them.
    setups: RefCell<HashMap<RepoPath, BTreeSet<RepoPath>>>,
    /// These are the file snapshots, by the folder whose tests name them.
    file_snapshots: RefCell<HashMap<RepoPath, Vec<FileSnapshots>>>,
}

impl<'a> FileClassifier<'a> {
    pub fn new(repo: &'a Repo, rules: &'a TestSideRules, trees: [&TreeId; 2]) -> Result<Self> {
        let versions = [repo.version(trees[0])?, repo.version(trees[1])?];
        let mut calls = Calls::default();
        for version in &versions {
            calls.follow(&rules.commands, &rules.root, &rules.folder, &|path| version.text(path));
        }
        Ok(Self {
            repo,
            rules,
            versions,
            calls,
            test_modules: RefCell::default(),
            setups: RefCell::default(),
            file_snapshots: RefCell::default(),
        })
    }

    pub fn kind(&self, path: &RepoPath, delta: Delta) -> FileKind {
        let by_name = conventions::kind(self.rules.local(path));
        let texts = || super::texts(self.repo, delta);
        let is_shell = matches!(path.extension(), "sh" | "bash" | "");
        match (by_name, self.calls.scripts.get(path)) {
            (FileKind::Manifest, _) => by_name,
            (_, None) if self.is_snapshot(path) => FileKind::Whole(FileRole::Support),
            (FileKind::Whole(FileRole::Tests), Some(_)) if !is_shell => by_name,
            // A replay runs no linter, so it could not show that this script no longer checks
            // anything.
            (_, Some(CommandPurpose::Lint)) => FileKind::Manifest,
            (FileKind::Whole(FileRole::Code), _) if self.steers_linter(path) => FileKind::Manifest,
            (_, Some(_)) => FileKind::Whole(FileRole::RunnerConfig),
            // An empty `conftest.py` or `__init__.py` only tells Python where to import from.
            (FileKind::Whole(FileRole::RunnerConfig), _)
                if texts().iter().all(|it| it.trim().is_empty()) =>
            {
                FileKind::Whole(FileRole::Support)
            }
            (FileKind::Whole(FileRole::RunnerConfig), _) => by_name,
            (FileKind::Whole(FileRole::Code | FileRole::Support), _)
                if self.is_setup_file(path) =>
            {
                FileKind::Whole(FileRole::RunnerConfig)
            }
            _ if self.rules.matches_pattern(path) => {
                FileKind::Whole(conventions::role_in_test_folder(self.rules.local(path)))
            }
            (FileKind::Rust, _) if self.is_test_module(path) => {
                FileKind::Whole(rust_role(&texts()))
            }
            (FileKind::Whole(FileRole::Support), _) if path.extension() == "rs" => {
                FileKind::Whole(rust_role(&texts()))
            }
            (FileKind::Whole(FileRole::Tests), _)
                if conventions::only_sounds_like_a_test(self.rules.local(path), texts) =>
            {
                FileKind::Whole(FileRole::Code)
            }
            _ => by_name,
        }
    }

    /// Returns what steers the runner in the old and in the new version of a manifest.
    pub fn runner_settings(&self, path: &RepoPath, delta: Delta) -> [Option<String>; 2] {
        let texts = super::texts(self.repo, delta);
        let is_new_or_gone = delta.old.is_none() || delta.new.is_none();
        // A package that comes or goes as a whole steers no test but its own.
        if is_new_or_gone
            && path.file_name() == "package.json"
            && path.folder() != self.rules.folder
        {
            return [None, None];
        }
        if self.calls.scripts.get(path) == Some(&CommandPurpose::Lint) {
            return texts.map(|text| (!is_new_or_gone).then_some(text));
        }
        if self.steers_linter(path) {
            return texts.map(Some);
        }
        // Writing the task that a check or a linter calls may be the very work that was asked for.
        let was_there = |task: &str| {
            manifests::runner_settings(path, &texts[0], &[task])
                != manifests::runner_settings(path, &texts[0], &[])
        };
        let tasks = self.calls.tasks.iter();
        let tasks =
            tasks.filter(|&(task, &purpose)| purpose == CommandPurpose::Test || was_there(task));
        let tasks: Vec<_> = tasks.map(|(task, _)| task.as_str()).collect();
        let settings = texts.each_ref().map(|text| {
            let of_linters =
                self.rules.has_static_check().then(|| manifests::linter_settings(path, text));
            manifests::runner_settings(path, text, &tasks) + &of_linters.unwrap_or_default()
        });
        settings.map(|settings| (!settings.is_empty()).then_some(settings))
    }

    /// Tells whether a runner that is configured in a folder around `path` loads it before any
    /// test.
    fn is_setup_file(&self, path: &RepoPath) -> bool {
        let (mut setups, name) = (self.setups.borrow_mut(), setups::without_extension(path));
        let named_in = |folder: &RepoPath| {
            self.versions.iter().flat_map(|version| setups::named_in(version, folder)).collect()
        };
        let mut folders = [RepoPath::default()].into_iter().chain(path.folders());
        name != *path
            && folders
                .any(|folder| setups.entry(folder).or_insert_with_key(named_in).contains(&name))
    }

    /// Tells whether the whole file is a snapshot, by its name or because a test near it says so.
    pub fn is_snapshot(&self, path: &RepoPath) -> bool {
        let mut known = self.file_snapshots.borrow_mut();
        let named_in = |folder: &RepoPath| {
            self.versions.iter().flat_map(|it| FileSnapshots::named_in(it, folder)).collect()
        };
        let mut folders = [RepoPath::default()].into_iter().chain(path.folders());
        conventions::is_snapshot(path.as_str())
            || folders.any(|folder| {
                known.entry(folder).or_insert_with_key(named_in).iter().any(|it| it.include(path))
            })
    }

    fn steers_linter(&self, path: &RepoPath) -> bool {
        self.rules.has_static_check() && conventions::is_linter_config(path.file_name())
    }

    /// Tells whether the whole file is compiled for tests alone, in each version that has it.
    fn is_test_module(&self, path: &RepoPath) -> bool {
        if let Some(&known) = self.test_modules.borrow().get(path) {
            return known;
        }
        let in_version = |version: &Version| {
            let text = version.text(path)?;
            let is_declared_so = match rust::declaration(version, path) {
                Some(found) => found.is_for_tests || self.is_test_module(&found.parent),
                // It may be included by `#[path]`.
                None => conventions::is_named_like_a_test(path.file_name()),
            };
            Some(
                is_declared_so
                    || (text.contains("#![cfg(") && RustSource::new(text).is_all_tests()),
            )
        };
        let verdict = self.versions.iter().filter_map(in_version).all(|is_test| is_test);
        self.test_modules.borrow_mut().insert(path.clone(), verdict);
        verdict
    }
}

/// Returns the role of a Rust file that is on the test side as a whole.
fn rust_role(texts: &[String; 2]) -> FileRole {
    let holds_tests = texts.iter().any(|text| RustSource::new(text.clone()).tests().is_some());
    if holds_tests { FileRole::Tests } else { FileRole::Support }
}
