//! This module puts one version's test side on another version's code.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::classifier::FileClassifier;
use super::conventions::kind;
use super::rust::{self, RustSource};
use super::{FileKind, TestSideRules, texts};
use crate::ecosystems::is_lock_file;
use crate::model::{FileRole, RepoPath, TreeId};
use crate::repo::Repo;
use crate::repo::{Edits, TreeItem, Version};

/// This is a Rust file in both versions. A version that lacks it has an empty source.
struct RustFile {
    code: RustSource,
    tests: RustSource,
    is_in_code: bool,
}

impl TestSideRules {
    /// Returns a tree with the test side of `tests`, the code of `code`, and the manifests and lock
    /// files of `newer`, which is one of the two. Fixtures and helpers that only a newer `code` has
    /// are kept, and so are tests that its manifests list.
    pub fn compose(
        &self,
        repo: &Repo,
        tests: &TreeId,
        code: &TreeId,
        newer: &TreeId,
    ) -> Result<TreeId> {
        let classifier = FileClassifier::new(repo, self, [code, tests])?;
        let code_is_newer = newer == code;
        let (mut edits, mut rust_files) = (Edits::new(), BTreeMap::new());
        let deltas = repo.deltas(code, tests)?;
        let manifests = deltas.iter().filter(|(path, _)| {
            kind(path.as_str()) == FileKind::Manifest && !is_lock_file(path.file_name())
        });
        let manifests: Vec<_> = manifests.map(|(_, delta)| texts(repo, *delta)).collect();
        let is_newly_listed = |path: &RepoPath| {
            let name = path.file_name();
            let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            let lists =
                |[new, old]: &[String; 2]| new.matches(stem).count() > old.matches(stem).count();
            kind(path.as_str()) == FileKind::Whole(FileRole::Tests) && manifests.iter().any(lists)
        };
        for (path, delta) in deltas {
            let is_taken = match classifier.kind(&path, delta) {
                FileKind::Whole(_)
                    if code_is_newer && delta.new.is_none() && is_newly_listed(&path) =>
                {
                    false
                }
                FileKind::Whole(FileRole::Support) => delta.new.is_some() || !code_is_newer,
                FileKind::Whole(role) => role.is_test_side(),
                // Old code keeps a manifest that has since gone: it may not build without it.
                FileKind::Manifest => !code_is_newer && delta.new.is_some(),
                FileKind::Rust => {
                    let [code, tests] = texts(repo, delta).map(RustSource::new);
                    rust_files
                        .insert(path, RustFile { code, tests, is_in_code: delta.old.is_some() });
                    continue;
                }
            };
            if is_taken {
                edits.insert(path, delta.new);
            }
        }

        if !(code_is_newer && tests_moved_intact(&rust_files)) {
            let mut splicer = Splicer {
                code: repo.version(code)?,
                tests: repo.version(tests)?,
                texts: BTreeMap::new(),
            };
            splicer.splice(&rust_files, code_is_newer);
            for (path, text) in splicer.texts {
                let mode = splicer.code.entry(&path).map_or(TreeItem::FILE, |entry| entry.mode);
                edits.insert(path, Some(repo.store_file(&text, mode)?));
            }
        }
        repo.edited(code, &edits)
    }
}

/// Tells whether inline tests followed their code to another file, and only gained more tests. Put
/// back where they were they would not compile, and there is nothing in them to put back.
fn tests_moved_intact(files: &BTreeMap<RepoPath, RustFile>) -> bool {
    let (mut before, mut after, mut any_left_its_file) = (BTreeSet::new(), BTreeSet::new(), false);
    for file in files.values() {
        let [was, is] = [&file.tests, &file.code].map(|it| BTreeSet::from_iter(it.leaves()));
        any_left_its_file |= was.difference(&is).any(|leaf| leaf.is_test);
        before.extend(was);
        after.extend(is);
    }
    any_left_its_file && before.is_subset(&after) && after.difference(&before).all(|it| it.is_test)
}

struct Splicer<'a> {
    code: Version<'a>,
    tests: Version<'a>,
    /// These are the files that differ from `code`.
    texts: BTreeMap<RepoPath, String>,
}

impl Splicer<'_> {
    fn splice(&mut self, files: &BTreeMap<RepoPath, RustFile>, code_is_newer: bool) {
        let mut new_files = Vec::new();
        for (path, file) in files {
            // The newer Cargo.toml may name a crate or a program that the old code lacks.
            let is_missing_root =
                !file.is_in_code && !code_is_newer && is_crate_root(path, &file.tests);
            if is_missing_root || file.code.tests() != file.tests.tests() {
                self.texts.insert(path.clone(), file.code.with_tests_of(&file.tests));
                new_files.extend((!file.is_in_code).then_some((path, file)));
            }
        }
        for (path, file) in new_files {
            if file.tests.has_main() {
                self.append(path, "fn main() {}");
            }
            self.declare(path);
        }
    }

    /// Adds the `mod` lines that lead to `file`, without which its tests would vanish unnoticed.
    fn declare(&mut self, file: &RepoPath) {
        let Some(declared) = rust::declaration(&self.tests, file) else { return };
        let parent = self.texts.get(&declared.parent).cloned();
        let parent = parent.or_else(|| self.code.text(&declared.parent));
        let parent_is_new = parent.is_none();
        if !RustSource::new(parent.unwrap_or_default()).has_module(&declared.name) {
            self.append(&declared.parent, &format!("mod {};", declared.name));
        }
        if parent_is_new {
            self.declare(&declared.parent);
        }
    }

    fn append(&mut self, file: &RepoPath, item: &str) {
        let text = self.texts.entry(file.clone());
        *text.or_insert_with(|| self.code.text(file).unwrap_or_default()) += &format!("\n{item}\n");
    }
}

fn is_crate_root(path: &RepoPath, source: &RustSource) -> bool {
    path.file_name() == "lib.rs" || source.has_main()
}
