//! A removal is a refactor that takes needless code away. The tests of that code go with it.

use std::collections::BTreeSet;

use super::refactor::symbol_in;
use super::{Judge, old_tests};
use crate::cycle::{Need, Route};
use crate::model::{Entry, Report};
use crate::request::{Intent, Refactoring, RefactoringKind};
use crate::syntax::{FileVersions, Kind, Source, SymbolFate, TestEdit, TestFate};
use crate::text::{has_whole, words};

/// A thing of one of these kinds can go while a symbol of its name stays.
const NO_SYMBOLS: &str = "import imports parameter parameters argument variable dependency";

/// Tells whether a file's new words are its old ones, in order, with some left out.
fn has_no_new_word(file: &FileVersions) -> bool {
    let [mut old, mut new] =
        [&file.old, &file.new].map(|it| words(it.as_deref().unwrap_or_default()));
    new.all(|word| old.any(|it| it == word))
}

impl<'a> Judge<'a> {
    /// Tells whether each of `names` is gone. With none, the change may only take code away.
    pub(super) fn has_removed(&self, names: &[String]) -> Result<bool, Need> {
        let reading = self.facts.reading_since(&self.run.lane.base)?;
        let beyond_prose = self.files_beyond_prose()?;
        let code = || reading.diff.versions().filter(|it| beyond_prose.contains(&it.path));
        let only_shrinks = !beyond_prose.is_empty() && code().all(has_no_new_word);
        let mut said = self.run.in_hand().flat_map(|it| words(&it.description));
        let is_no_symbol = said.any(|word| has_whole(NO_SYMBOLS, word));
        let remaining = &self.facts.code_named(names.iter().cloned().collect())?.diff;
        let is_gone = |name: &String| {
            let symbol = symbol_in(name);
            let is_in = |text: &Option<String>| text.iter().any(|it| has_whole(it, symbol));
            let is_unwritten = only_shrinks && code().any(|it| is_in(&it.old) && !is_in(&it.new));
            let mut symbols = remaining.new_sources().flat_map(Source::symbols);
            let mut edits = reading.symbol_edits().iter();
            reading.diff.versions().any(|it| it.new.is_none() && it.path.is_called(name))
                || edits.any(|it| it.name == symbol && it.fate == SymbolFate::Removed)
                || (is_unwritten && (is_no_symbol || symbols.all(|it| it.name != symbol)))
        };
        Ok(if names.is_empty() { only_shrinks } else { names.iter().all(is_gone) })
    }

    /// Returns the tests that went with the code which the criterion names, if no other old test was changed.
    pub(super) fn tests_of_removed_code(&self) -> Result<Vec<&'a TestEdit>, Need> {
        let (
            Route::Preserved,
            Some(Intent::Refactor(Refactoring { kind: RefactoringKind::Remove, names })),
        ) = (&self.run.lane.cycle.route, self.run.intent())
        else {
            return Ok(Vec::new());
        };
        let reading = self.facts.reading_since(&self.run.lane.base)?;
        let removed = reading.symbol_edits().iter().filter(|edit| {
            let is_named =
                |name: &String| symbol_in(name) == edit.name || edit.path.is_called(name);
            edit.fate == SymbolFate::Removed && names.iter().any(is_named)
        });
        let removed: BTreeSet<_> = removed.map(|edit| edit.name.clone()).collect();
        let remaining = reading.diff.new_sources().flat_map(|source| source.root().descendants());
        let remaining: BTreeSet<_> =
            remaining.filter(|it| it.is(Kind::Identifier)).map(|it| it.text()).collect();
        let is_removed = |edit: &TestEdit| edit.fate == TestFate::Removed;
        let went_with_it = |edit: &TestEdit| match edit.fate {
            TestFate::Removed => !edit.words.is_disjoint(&removed),
            // A helper may go once nothing uses it.
            TestFate::SupportChanged => {
                !edit.name.contains('.') && !remaining.contains(&*edit.name)
            }
            TestFate::Extended => true,
            TestFate::Changed | TestFate::Weakened => false,
        };
        let edits = Some(reading.test_edits()).filter(|edits| edits.iter().all(went_with_it));
        Ok(edits.unwrap_or_default().iter().filter(|edit| is_removed(edit)).collect())
    }

    /// Returns the baseline's results for those tests, which `suite` lacks.
    pub(super) fn results_of_removed_code(&self, suite: &Report) -> Result<Vec<&'a Entry>, Need> {
        let edits = self.tests_of_removed_code()?;
        if edits.is_empty() {
            return Ok(Vec::new());
        }
        let mut gone = super::count::gone(self.facts.baseline.tests(), suite);
        gone.retain(|entry| {
            edits.iter().any(|edit| old_tests::is_among(edit, [&entry.id].into_iter()))
        });
        Ok(gone)
    }
}
