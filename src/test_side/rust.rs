//! This module parts the tests in a Rust source file from its code.

use std::ops::Range;

use crate::model::RepoPath;
use crate::repo::Version;
use crate::syntax::{RustItem, RustOutline, TestAttribute};

pub(super) struct RustSource {
    text: String,
    items: Vec<RustItem>,
    is_all_tests: bool,
}

/// A leaf is a function or another item of a file's test side, apart from the modules around it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Leaf {
    /// This is its text without what a formatter changes.
    essence: String,
    pub is_test: bool,
}

impl RustSource {
    pub fn new(text: String) -> Self {
        let RustOutline { items, is_all_tests } = RustOutline::of(&text);
        Self { text, items, is_all_tests }
    }

    /// Tells whether the file has `#![cfg(test)]`.
    pub fn is_all_tests(&self) -> bool {
        self.is_all_tests
    }

    /// Returns the test items in the modules that hold them, if there are any.
    pub fn tests(&self) -> Option<String> {
        Some(self.tests_among(&self.items, &|_| true)).filter(|tests| !tests.is_empty())
    }

    /// Returns the text before the first test item, and the rest.
    pub fn split_at_tests(&self) -> (&str, &str) {
        let first = self.items.iter().find(|item| item.mark != TestAttribute::None);
        self.text.split_at(first.map_or(self.text.len(), |item| item.range.start))
    }

    /// Returns the lines around the test items, for comparing.
    pub fn code(&self) -> Vec<String> {
        let rest = self.with_tests_of(&Self::new(String::new()));
        rest.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
    }

    /// Returns this file's code, with the test items of `other` in place of its own.
    pub fn with_tests_of(&self, other: &Self) -> String {
        let mut edits = Vec::new();
        splice(&self.items, self.text.len(), other, &other.items, &mut edits);
        let (mut text, mut copied) = (String::new(), 0);
        for (range, replacement) in edits {
            text += &self.text[copied..range.start];
            text += &replacement;
            copied = range.end;
        }
        text + &self.text[copied..]
    }

    /// Returns the test side's items, bar imports.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        let mut pending: Vec<_> =
            self.items.iter().map(|item| (item, TestAttribute::None)).collect();
        while let Some((item, around)) = pending.pop() {
            let mark = item.mark.max(around);
            if item.module.is_some() {
                pending.extend(item.children().iter().map(|child| (child, mark)));
            } else if mark != TestAttribute::None && !item.is_import {
                let lines = self.text[item.range.clone()].lines();
                leaves.push(Leaf {
                    essence: lines.map(str::trim).collect(),
                    is_test: mark == TestAttribute::Test,
                });
            }
        }
        leaves
    }

    /// Tells whether the file has `mod name;` or `mod name { … }`.
    pub fn has_module(&self, name: &str) -> bool {
        self.module(name).is_some()
    }

    pub fn has_main(&self) -> bool {
        self.items.iter().any(|item| item.is_main)
    }

    fn module(&self, name: &str) -> Option<&RustItem> {
        self.items.iter().find(|item| item.module_name() == Some(name))
    }

    /// Returns the test items among `items`, and those inside the inline modules that `descend` picks.
    fn tests_among(&self, items: &[RustItem], descend: &dyn Fn(&str) -> bool) -> String {
        let text_of = |item: &RustItem| {
            if item.mark != TestAttribute::None {
                return Some(format!("\n{}\n", &self.text[item.range.clone()]));
            }
            let name = item.module_name().filter(|name| descend(name))?;
            let inner = self.tests_among(item.children(), &|_| true);
            (!inner.is_empty()).then(|| format!("\nmod {name} {{{inner}}}\n"))
        };
        items.iter().filter_map(text_of).collect()
    }
}

/// Adds the edits, in order, that swap the tests among `ours` for those among `theirs`.
fn splice(
    ours: &[RustItem],
    end: usize,
    other: &RustSource,
    theirs: &[RustItem],
    edits: &mut Vec<(Range<usize>, String)>,
) {
    for item in ours {
        if item.mark != TestAttribute::None {
            edits.push((item.range.clone(), String::new()));
        } else if let Some((inner, close)) = item.body() {
            let is_twin = |it: &&RustItem| {
                it.mark == TestAttribute::None && it.module_name() == item.module_name()
            };
            splice(
                inner,
                *close,
                other,
                theirs.iter().find(is_twin).map_or(&[], RustItem::children),
                edits,
            );
        }
    }
    let we_lack = |name: &str| {
        !ours.iter().any(|it| it.mark == TestAttribute::None && it.module_name() == Some(name))
    };
    edits.push((end..end, other.tests_among(theirs, &we_lack)));
}

/// A declaration is the `mod name;` that brings a file into its crate.
pub(super) struct Declaration {
    pub parent: RepoPath,
    pub name: String,
    pub is_for_tests: bool,
}

pub(super) fn declaration(version: &Version, file: &RepoPath) -> Option<Declaration> {
    let module = if file.file_name() == "mod.rs" { file.folder() } else { file.clone() };
    let name = module.file_name().trim_end_matches(".rs");
    if matches!(file.file_name(), "lib.rs" | "main.rs") {
        return None;
    }
    let folder = module.folder();
    let beside = folder.folder().child(format!("{}.rs", folder.file_name()));
    let parents = ["mod.rs", "lib.rs", "main.rs"].map(|name| folder.child(name));
    parents.into_iter().chain([beside]).filter(|parent| parent != file).find_map(|parent| {
        let is_for_tests =
            RustSource::new(version.text(&parent)?).module(name)?.mark != TestAttribute::None;
        Some(Declaration { parent, name: name.to_owned(), is_for_tests })
    })
}
