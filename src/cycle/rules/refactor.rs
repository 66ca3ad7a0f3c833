//! This module tells whether a change is the refactor that a criterion's words ask for.

use crate::cycle::Reading;
use crate::ecosystems;
use crate::model::{FileRole, RepoPath};
use crate::request::{Refactoring, RefactoringKind};
use crate::syntax::{FileVersions, Source, SymbolEdit, SymbolFate};
use crate::text::{has_whole, words};

/// Returns the last part of a name such as `Cart.total` or `cart::total`.
pub fn symbol_in(name: &str) -> &str {
    words(name).last().unwrap_or_default()
}

/// Tells whether the change does what was asked to a symbol or a file that the words name.
pub fn is_done(asked: &Refactoring, reading: &Reading) -> bool {
    let named = Named { names: &asked.names, reading };
    let (edits, renames) = (reading.symbol_edits(), reading.renames());
    let is_to_old_symbol = |edit: &SymbolEdit| edit.fate != SymbolFate::Added;
    let changes_named = edits.iter().any(|it| named.is_about(it) && is_to_old_symbol(it));
    let by_syntax = match asked.kind {
        RefactoringKind::Rename | RefactoringKind::Move
            if edits.is_empty() && named.moves_test() =>
        {
            true
        }
        RefactoringKind::Rename if asked.names.len() > 1 => {
            (named.gains_new_name()
                && named.renames_the_right_thing()
                && named.leaves_no_pair_out())
                || renames.files.values().any(|path| named.is_file(path))
        }
        RefactoringKind::Rename => {
            named.moves_file()
                || renames
                    .names
                    .keys()
                    .chain(renames.parameters.keys())
                    .any(|it| named.is_symbol(it))
        }
        RefactoringKind::Move if named.had_symbol(|name| named.is_symbol(name)) => {
            named.moves_file() || named.places_symbol()
        }
        RefactoringKind::Move => {
            named.moves_file()
                || edits.iter().any(|it| named.is_about(it) && is_new_place(it))
                    && edits.iter().any(is_to_old_symbol)
        }
        RefactoringKind::Extract => changes_named && edits.iter().any(is_new_place),
        RefactoringKind::Remove | RefactoringKind::Other => changes_named,
    };
    by_syntax || reading.diff.unparsed().any(|file| is_done_in_other_language(asked, file))
}

/// This asks what a change did to the symbols and files that the words name.
struct Named<'a> {
    names: &'a [String],
    reading: &'a Reading,
}

impl Named<'_> {
    fn is_symbol(&self, symbol: &str) -> bool {
        self.names.iter().any(|name| symbol_in(name) == symbol)
    }

    fn is_file(&self, path: &RepoPath) -> bool {
        self.names.iter().any(|name| path.is_called(name))
    }

    fn is_about(&self, edit: &SymbolEdit) -> bool {
        self.is_symbol(&edit.name)
            || self.is_file(&edit.path)
            || match &edit.fate {
                SymbolFate::Renamed { from } => self.is_symbol(from),
                SymbolFate::Moved { from } => self.is_file(from),
                SymbolFate::Added | SymbolFate::Removed | SymbolFate::Changed => false,
            }
    }

    /// Tells whether the changed files used to define a symbol whose name `is_wanted`.
    fn had_symbol(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.reading.diff.old_sources().flat_map(Source::symbols).any(|it| is_wanted(it.name))
    }

    fn moves_file(&self) -> bool {
        self.reading.renames().files.iter().any(|(old, new)| self.is_file(old) || self.is_file(new))
    }

    fn moves_test(&self) -> bool {
        let mut tests = self.reading.renamed_tests().iter();
        tests.any(|it| self.is_symbol(&it.old_name) || self.is_file(&it.old_path))
    }

    /// Tells whether a named symbol is defined where, or as what, it was not before.
    fn places_symbol(&self) -> bool {
        let mut edits = self.reading.symbol_edits().iter().filter(|it| self.is_symbol(&it.name));
        edits.any(|it| is_new_place(it) || matches!(it.fate, SymbolFate::Renamed { .. }))
    }

    /// Tells whether the old name was in the changed files, and more of them now use a new one.
    ///
    /// A rename that keeps the old name as an alias adds a symbol, and one of a local name changes none.
    fn gains_new_name(&self) -> bool {
        let (diff, old, new) = (&self.reading.diff, symbol_in(&self.names[0]), &self.names[1..]);
        let uses_new = |source: &&Source| {
            source.code().any(|node| new.iter().any(|it| node.text() == symbol_in(it)))
        };
        diff.old_sources().any(|it| has_whole(it.text(), old))
            && diff.new_sources().filter(uses_new).count()
                > diff.old_sources().filter(uses_new).count()
    }

    /// Tells whether the new name went to a symbol or a parameter, if the old one was a symbol's.
    fn renames_the_right_thing(&self) -> bool {
        !self.had_symbol(|name| name == symbol_in(&self.names[0]))
            || self.places_symbol()
            || self.reading.renames().parameters.keys().any(|it| self.is_symbol(it))
    }

    /// Tells whether, of several pairs of names, each is held by some changed file.
    fn leaves_no_pair_out(&self) -> bool {
        let diff = &self.reading.diff;
        let is_held = |name: &String| {
            let mut sources = diff.old_sources().chain(diff.new_sources());
            name.contains(['.', '/', ' ', '-'])
                || sources.any(|it| has_whole(it.text(), symbol_in(name)))
        };
        let are_pairs = self.names.len() > 2 && self.names.len().is_multiple_of(2);
        !are_pairs || self.names.iter().all(is_held)
    }
}

fn is_new_place(edit: &SymbolEdit) -> bool {
    matches!(edit.fate, SymbolFate::Added | SymbolFate::Moved { .. })
}

/// Tells whether a refactor was done in a file with no syntax tree. It is enough that a source file that is named, or
/// holds the name, has changed.
fn is_done_in_other_language(asked: &Refactoring, file: &FileVersions) -> bool {
    let [old, new] = [&file.old, &file.new].map(Option::as_deref);
    let has =
        |text: Option<&str>, name: &String| has_whole(text.unwrap_or_default(), symbol_in(name));
    let is_source =
        file.role == FileRole::Code && ecosystems::Language::of(file.path.extension()).is_some();
    let is_asked = match (asked.kind, &asked.names[..]) {
        (RefactoringKind::Rename, [_, .., to]) => {
            file.path.is_called(to) || (has(new, to) && !has(old, to))
        }
        _ => asked.names.iter().any(|name| file.path.is_called(name) || has(old, name)),
    };
    is_source && is_asked && !ecosystems::differ_only_in_comments(file.path.extension(), old, new)
}
