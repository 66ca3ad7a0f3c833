//! Documentation, refactors and tests of old code have no failing test. Their evidence is the shape of the change,
//! and it counts only where the user's own words ask for such a change.

use std::collections::BTreeSet;

use super::refactor::{is_done, symbol_in};
use super::{Halt, Judge, Judged, written_lines};
use crate::cycle::{Author, Mode, Need, Progress, Route, Step};
use crate::ecosystems;
use crate::model::{
    Change, Criterion, Entry, Fault, FileRole, Finding, Measure, Rejection, RepoPath,
};
use crate::request::{self, Intent, Refactoring, RefactoringKind};
use crate::text::has_whole;

impl Judge<'_> {
    /// Returns the route for a criterion that needs no failing test.
    pub(super) fn route_by_words(&self, criterion: &Criterion) -> Result<Option<Route>, Need> {
        Ok(match self.run.intent_of(criterion) {
            Some(Intent::Documentation) => {
                let outputs = request::possible_outputs(&criterion.description);
                self.has_any_of(&outputs)?.then_some(Route::Written)
            }
            // With no test that passes, nothing would show that behaviour was kept.
            Some(Intent::Refactor(Refactoring { names, .. })) => {
                let is_tested = self.facts.baseline.tests().iter().any(Entry::passed);
                (is_tested && self.has_any_of(&names)?).then_some(Route::Preserved)
            }
            // Only RED tells whether the code does what the new tests ask already.
            Some(Intent::Tests { .. }) | None => None,
        })
    }

    /// Tells whether the project has a file or a symbol that is one of `names`, if there are any.
    fn has_any_of(&self, names: &[String]) -> Result<bool, Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        for name in names {
            let is_symbol = !ecosystems::is_documentation(name) || !name.contains('.');
            if facts.has_file(base, name)?
                || (is_symbol && facts.mentions(base, symbol_in(name))?)
            {
                return Ok(true);
            }
        }
        Ok(names.is_empty())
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
        let objection = match (&self.run.lane.cycle.route, self.run.intent()) {
            (Route::Written | Route::Preserved, _) if changes.0.is_empty() => {
                Some(Rejection::new(Fault::NothingChanged, Vec::new()))
            }
            (Route::Written, _) => self.objection_to_prose()?,
            (Route::Preserved, Some(Intent::Refactor(asked))) => {
                let is_done = match asked.kind {
                    RefactoringKind::Remove => self.has_removed(&asked.names)?,
                    _ => is_done(&asked, self.facts.reading_since(&self.run.lane.base)?),
                };
                (!is_done).then(|| Rejection::new(Fault::NotRefactored, Vec::new()))
            }
            (Route::Covered, _) => self.coverage()?.err(),
            _ => None,
        };
        let Some(objection) = objection else { return Ok(None) };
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
        let mut files = self.facts.reading_since(base)?.diff.versions();
        let has_wording = files.any(|it| !written_lines(&it.old).eq(written_lines(&it.new)));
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
