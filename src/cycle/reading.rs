//! A reading is what the syntax trees of a change show. The rules ask again and again, so each answer is kept.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::fmt;

use crate::model::{RepoPath, Weakness};
use crate::strength::{self, Subject};
use crate::syntax::{Diff, Renames, SymbolEdit, TestEdit};

pub struct Reading {
    pub diff: Diff,
    test_edits: OnceCell<Vec<TestEdit>>,
    renamed_tests: OnceCell<Vec<RenamedTest>>,
    symbol_edits: OnceCell<Vec<SymbolEdit>>,
    renames: OnceCell<Renames>,
    weaknesses: RefCell<HashMap<Aim, Vec<Weakness>>>,
}

/// An aim is the files of failing tests and the user's words that a change was made for.
type Aim = (Vec<RepoPath>, String);

/// A renamed test is an old test that has another name now, or is in another file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RenamedTest {
    pub old_path: RepoPath,
    pub old_name: String,
    pub new_name: String,
}

impl Reading {
    pub fn new(diff: Diff) -> Self {
        let (test_edits, renamed_tests, symbol_edits, renames, weaknesses) = Default::default();
        Self { diff, test_edits, renamed_tests, symbol_edits, renames, weaknesses }
    }

    /// Returns the old tests, helpers and fixtures that the change did not keep as they were.
    pub fn test_edits(&self) -> &[TestEdit] {
        self.test_edits.get_or_init(|| self.diff.test_edits())
    }

    pub fn renamed_tests(&self) -> &[RenamedTest] {
        self.renamed_tests.get_or_init(|| {
            let pairs = self.diff.paired_tests().0.into_iter();
            let renamed = pairs.filter(|(old, new)| {
                old.name != new.name || old.path() != new.path() || old.groups != new.groups
            });
            renamed
                .map(|(old, new)| RenamedTest {
                    old_path: old.path().clone(),
                    old_name: old.name,
                    new_name: new.name,
                })
                .collect()
        })
    }

    pub fn symbol_edits(&self) -> &[SymbolEdit] {
        self.symbol_edits.get_or_init(|| self.diff.symbol_edits())
    }

    pub fn renames(&self) -> &Renames {
        self.renames.get_or_init(|| self.diff.renames())
    }

    /// Returns the weaknesses of the change by itself, which was made for `words` and the tests in `targets`.
    pub fn weaknesses(&self, targets: &Diff, words: &str) -> Vec<Weakness> {
        let aim = (targets.versions().map(|it| it.path.clone()).collect(), words.to_owned());
        let subject = Subject { change: &self.diff, run: &self.diff, targets, words };
        self.weaknesses
            .borrow_mut()
            .entry(aim)
            .or_insert_with(|| strength::weaknesses(&subject))
            .clone()
    }

    /// Returns every word in the new versions of the files that were parsed.
    pub fn new_words(&self) -> BTreeSet<&str> {
        self.diff.new_sources().flat_map(|source| crate::text::words(source.text())).collect()
    }
}

impl fmt::Debug for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reading").finish_non_exhaustive()
    }
}
