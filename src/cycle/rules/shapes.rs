//! Documentation and refactors have no failing test. Their evidence is the shape of the change,
//! and it counts only where the user's own words ask for such a change.

use std::collections::BTreeSet;

use super::{Halt, Judge, Judged};
use crate::cycle::{Author, Mode, Need, Progress, Reading, Route, Step};
use crate::ecosystems;
use crate::model::{
    Change, Criterion, Entry, Fault, FileRole, Finding, Measure, Rejection, RepoPath, WordedBy,
};
use crate::request::{self, Intent, Refactoring, RefactoringKind};
use crate::syntax::{FileVersions, Source, SymbolEdit, SymbolFate};
use crate::text::{has_whole, words};

impl Judge<'_> {
    /// Returns what the user's words ask of `criterion`, unless that is behaviour.
    pub(super) fn intent_of(&self, criterion: &Criterion) -> Option<Intent> {
        let is_users = |intent: &Intent| {
            criterion.worded_by == WordedBy::Users || request::asks_for(&self.run.request, intent)
        };
        request::intent(&criterion.description).filter(is_users)
    }

    /// Returns the route for a criterion that needs no failing test.
    pub(super) fn route_by_words(&self, criterion: &Criterion) -> Result<Option<Route>, Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        match self.intent_of(criterion) {
            Some(Intent::Documentation) => return Ok(Some(Route::Written)),
            // With no test that passes, nothing would show that behaviour was kept.
            Some(Intent::Refactor(Refactoring { names, .. }))
                if facts.baseline.tests().iter().any(Entry::passed) =>
            {
                for name in &names {
                    if facts.has_file(base, name)? || facts.mentions(base, symbol_in(name))? {
                        return Ok(Some(Route::Preserved));
                    }
                }
            }
            Some(Intent::Refactor(_)) | None => {}
        }
        Ok(None)
    }

    /// Tells whether `iterate` can let the old tests decide `criterion`. Once the run has changed files, a
    /// refactor may be among them, and no later change would show it.
    pub(super) fn is_fresh_refactor(&self, criterion: &Criterion) -> Result<bool, Need> {
        Ok(criterion.measure == Measure::Test
            && self.run.files_changed.is_empty()
            && self.route_by_words(criterion)? == Some(Route::Preserved))
    }

    /// Returns the step to take if the change lacks its route's shape. The criterion is then an
    /// ordinary one, which a test can prove.
    pub(super) fn unless_shaped(&self) -> Judged<Option<Step>> {
        let changes = self.facts.changes_since(&self.run.lane.base)?;
        let objection = match (
            &self.run.lane.cycle.route,
            self.run.in_hand().next().and_then(|it| self.intent_of(it)),
        ) {
            (Route::Written | Route::Preserved, _) if changes.0.is_empty() => {
                Rejection::new(Fault::NothingChanged, Vec::new())
            }
            (Route::Repair, _)
                if changes.0.is_empty()
                    && self.run.reopened.is_empty()
                    && self.waiver().is_none() =>
            {
                Rejection::new(Fault::NothingChanged, Vec::new())
            }
            (Route::Written, _) => match self.objection_to_prose()? {
                Some(objection) => objection,
                None => return Ok(None),
            },
            (Route::Preserved, Some(Intent::Refactor(asked)))
                if !is_done(&asked, self.facts.reading_since(&self.run.lane.base)?) =>
            {
                Rejection::new(Fault::NotRefactored, Vec::new())
            }
            _ => return Ok(None),
        };
        let as_ordinary = if self.run.mode == Mode::Tdd
            && changes.new_tests().is_some()
            && !self.tests_only_follow_a_rename()?
        {
            self.own_red()
        } else {
            Err(objection.clone().into())
        };
        match (as_ordinary, self.waiver()) {
            (Err(Halt::Reject(_)), Some(reason)) => {
                Ok(Some(Step::Red(Route::Unproved(reason), Progress::WorkDone)))
            }
            (Err(Halt::Reject(_)), None) => Err(objection.into()),
            (judged, _) => judged.map(Some),
        }
    }

    /// Tells whether the change renames code, and its tests differ in nothing else.
    pub(super) fn tests_only_follow_a_rename(&self) -> Result<bool, Need> {
        let reading = self.facts.reading_since(&self.run.lane.base)?;
        Ok(!reading.renames().names.is_empty()
            && reading.test_edits().is_empty()
            && reading.diff.new_tests().is_empty()
            && reading.diff.unparsed().all(|file| !file.role.is_test_side()))
    }

    /// Tells whether `criterion` would rest only on a rename that its words do not ask for.
    pub(super) fn rests_on_unasked_rename(&self, criterion: &Criterion) -> Result<bool, Need> {
        let is_agents =
            self.run.lane.cycle.route.red().is_some_and(|it| it.author == Author::Agent);
        if !is_agents || !self.tests_only_follow_a_rename()? {
            return Ok(false);
        }
        let renames = self.facts.reading_since(&self.run.lane.base)?.renames();
        let mut names = renames.names.iter().flat_map(|(old, new)| [old, new]);
        Ok(!names.any(|name| has_whole(&criterion.description, name)))
    }

    /// Returns why the change is not the documentation that was asked for, if it is not.
    fn objection_to_prose(&self) -> Result<Option<Rejection>, Need> {
        let base = &self.run.lane.base;
        let changed = self.facts.changes_since(base)?.paths(|_| true);
        let rejection = |fault, names: Vec<&str>, message| {
            let findings = names.into_iter().map(|name| Finding::command(name, message)).collect();
            Ok(Some(Rejection::new(fault, findings)))
        };
        let with_code = self.files_beyond_prose()?;
        if !with_code.is_empty() {
            let files = with_code.iter().map(RepoPath::as_str).collect();
            return rejection(Fault::NotOnlyProse, files, "More than prose changed here.");
        }
        let named: Vec<_> =
            self.run.in_hand().flat_map(|it| request::documents_in(&it.description)).collect();
        let is_changed =
            |name: &String| changed.iter().any(|it| it.as_str().to_lowercase().contains(name));
        if !named.is_empty() && !named.iter().any(is_changed) {
            let names = named.iter().map(String::as_str).collect();
            return rejection(Fault::NothingChanged, names, "The criterion names this document.");
        }
        let is_wording = |line: &str| {
            line.starts_with(['+', '-'])
                && !["+++ ", "--- "].iter().any(|header| line.starts_with(header))
                && !line[1..].trim().is_empty()
        };
        let has_wording = self.facts.diff_since(base, &changed)?.lines().any(is_wording);
        Ok((!has_wording).then(|| Rejection::new(Fault::NothingChanged, Vec::new())))
    }

    pub(super) fn files_beyond_prose(&self) -> Result<BTreeSet<RepoPath>, Need> {
        let base = &self.run.lane.base;
        let (changes, diff) =
            (self.facts.changes_since(base)?, &self.facts.reading_since(base)?.diff);
        let has_only_comments_changed = |path: &RepoPath| {
            let mut unparsed = diff.unparsed().filter(|file| file.path == *path);
            diff.only_prose_changed(path)
                || unparsed.any(|file| {
                    ecosystems::differ_only_in_comments(
                        path.extension(),
                        file.old.as_deref(),
                        file.new.as_deref(),
                    )
                })
        };
        Ok(changes.paths(|Change { path, role, .. }| {
            !((*role == FileRole::Code && ecosystems::is_documentation(path.as_str()))
                || has_only_comments_changed(path))
        }))
    }
}

/// Returns the last part of a name such as `Cart.total` or `cart::total`.
fn symbol_in(name: &str) -> &str {
    words(name).last().unwrap_or_default()
}

/// Tells whether the change does what was asked to a symbol or a file that the words name.
fn is_done(asked: &Refactoring, reading: &Reading) -> bool {
    let names_symbol = |symbol: &str| asked.names.iter().any(|name| symbol_in(name) == symbol);
    let names_file = |path: &RepoPath| asked.names.iter().any(|name| path.is_called(name));
    let (edits, renames) = (reading.symbol_edits(), reading.renames());
    let has_moved_file = renames.files.iter().any(|(old, new)| names_file(old) || names_file(new));
    let is_named = |edit: &SymbolEdit| {
        names_symbol(&edit.name)
            || names_file(&edit.path)
            || match &edit.fate {
                SymbolFate::Renamed { from } => names_symbol(from),
                SymbolFate::Moved { from } => names_file(from),
                SymbolFate::Added | SymbolFate::Removed | SymbolFate::Changed => false,
            }
    };
    let is_new_place =
        |edit: &SymbolEdit| matches!(edit.fate, SymbolFate::Added | SymbolFate::Moved { .. });
    let old_symbols = reading.diff.old_sources().flat_map(Source::symbols);
    let is_about_symbol = old_symbols.into_iter().any(|symbol| names_symbol(symbol.name));
    let places_named_symbol = edits.iter().any(|it| {
        names_symbol(&it.name)
            && (is_new_place(it) || matches!(it.fate, SymbolFate::Renamed { .. }))
    });
    let moves_tests = reading
        .renamed_tests()
        .iter()
        .any(|it| names_symbol(&it.old_name) || names_file(&it.old_path));
    // Of several pairs of names, one that no changed file holds is a rename that was left out.
    let has_every_name = || {
        let is_held = |name: &String| {
            let mut sources = reading.diff.old_sources().chain(reading.diff.new_sources());
            name.contains(['.', '/', ' ', '-'])
                || sources.any(|it| has_whole(it.text(), symbol_in(name)))
        };
        let are_pairs = asked.names.len() > 2 && asked.names.len().is_multiple_of(2);
        !are_pairs || asked.names.iter().all(is_held)
    };
    // A rename that keeps the old name as an alias adds a symbol, and one of a local name changes none.
    let has_new_name = || {
        let code = |source: &&Source| {
            source.code().any(|node| asked.names[1..].iter().any(|it| node.text() == symbol_in(it)))
        };
        let has_old_name =
            reading.diff.old_sources().any(|it| has_whole(it.text(), symbol_in(&asked.names[0])));
        has_old_name
            && reading.diff.new_sources().filter(code).count()
                > reading.diff.old_sources().filter(code).count()
    };
    let by_syntax = match asked.kind {
        RefactoringKind::Rename | RefactoringKind::Move if moves_tests && edits.is_empty() => true,
        RefactoringKind::Rename if asked.names.len() > 1 => {
            let is_symbol_renamed = !reading
                .diff
                .old_sources()
                .flat_map(Source::symbols)
                .any(|it| it.name == symbol_in(&asked.names[0]))
                || places_named_symbol
                || renames.parameters.keys().any(|it| names_symbol(it));
            (has_new_name() && is_symbol_renamed && has_every_name())
                || renames.files.values().any(names_file)
        }
        RefactoringKind::Rename => {
            has_moved_file
                || renames.names.keys().chain(renames.parameters.keys()).any(|it| names_symbol(it))
        }
        RefactoringKind::Move if is_about_symbol => has_moved_file || places_named_symbol,
        RefactoringKind::Move => {
            has_moved_file
                || edits.iter().any(|it| is_named(it) && is_new_place(it))
                    && edits.iter().any(|it| it.fate != SymbolFate::Added)
        }
        RefactoringKind::Extract => {
            edits.iter().any(|it| is_named(it) && it.fate != SymbolFate::Added)
                && edits.iter().any(is_new_place)
        }
        RefactoringKind::Other => {
            edits.iter().any(|it| is_named(it) && it.fate != SymbolFate::Added)
        }
    };
    by_syntax || reading.diff.unparsed().any(|file| is_done_in_other_language(asked, file))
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
