//! Decides what it means that a cycle has changed tests which it began with.
//!
//! | The change | Result |
//! |---|---|
//! | only moves or renames them, or adds to them | nothing |
//! | makes one expect something else, for a reason that the criterion gives | a note |
//! | makes one expect something else, for no such reason | a review item |
//! | removes one with the code that the criterion says to remove | a note |
//! | makes one ask less | a review item |

use std::collections::BTreeSet;

use super::guards::Audit;
use super::replay::{self, Replayed};
use super::{Judge, Judged, concerns, count, ids, lacks_code, written_lines};
use crate::cycle::{Author, Facts, Need, Reading, Red, RenamedTest};
use crate::ecosystems;
use crate::model::{
    Changes, Concern, ConcernKind, Edit, Entry, FileRole, Finding, Report, Scope, TreeId, Unit,
};
use crate::request::{Intent, RefactoringKind};
use crate::syntax::{TestEdit, TestFate};
use crate::text::{has_whole, name_parts, some_of, words};

/// A criterion and a test share these words by chance.
const COMMON_WORDS: &str = "the and for with that this from into not are has was all any its new old one two out \
    get set return returns result results value values expected expect actual got want equal equals error err \
    test tests true false none null nil self should must when then case cases name input output string str int";

impl<'a> Judge<'a> {
    /// Replays the old versions of the tests that the cycle edited, and notes what that shows. Tests that an edited
    /// fixture reaches from other files are replayed only once, before the run completes.
    pub(super) fn old_tests_hold(&self, suite: &Report, audit: &mut Audit) -> Judged<()> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        let changes = facts.changes_since(base)?;
        if changes.edited_tests().is_none() || facts.reading_since(base)?.test_edits().is_empty() {
            return Ok(());
        }
        let scope = self.reach_of_edits(changes);
        let is_told = |id: &String| {
            audit.waived.iter().any(|it| it.ids().contains(id))
                || audit.concerns.iter().any(|it| it.tests.contains(id))
        };
        match replay::of_old_tests(facts, base, &scope, &|entry| !is_told(&entry.id))? {
            Replayed::Ran { report, failures } if failures.is_empty() => {
                count::none_dropped(report, suite, &scope.with(changes.of(FileRole::Tests)))
                    .map_err(|dropped| self.with_diff(dropped, base))?;
            }
            Replayed::Ran { failures, .. } => {
                let changed = concerns::test_changed(facts, base, &failures)?;
                let removed = self.tests_of_removed_code()?;
                audit.concerns.push(match self.updated_on_purpose(&failures, &scope)? {
                    None if !removed.is_empty() => {
                        let names = some_of(removed.iter().map(|edit| &edit.name), 5);
                        let reason =
                            format!("tests were removed with the code that they used: {names}");
                        // A file that no longer loads names none of its tests.
                        let gone = ids(self.results_of_removed_code(suite)?);
                        let tests = BTreeSet::from_iter(changed.tests.iter().cloned().chain(gone));
                        Concern { kind: ConcernKind::TestUpdated, reason, ..changed }
                            .about(Vec::from_iter(tests))
                    }
                    Some(edits) => {
                        let names = some_of(edits.iter().map(|edit| &edit.name), 5);
                        let reason =
                            format!("old tests were updated to fit the criterion: {names}");
                        Concern { kind: ConcernKind::TestUpdated, reason, ..changed }
                    }
                    None => changed,
                });
            }
            Replayed::Unavailable(why) => {
                if !audit.concerns.iter().any(|c| c.kind == ConcernKind::ReplayUnavailable) {
                    audit.concerns.push(concerns::unavailable(facts, base, &why)?);
                }
            }
        }
        Ok(())
    }

    /// Returns the edited test files. If a fixture was edited, RED's own tests are those that it reaches.
    fn reach_of_edits(&self, changes: &Changes) -> Scope {
        let edited = changes.paths(|it| it.role == FileRole::Tests && it.edit != Edit::Added);
        let has_fixture =
            changes.0.iter().any(|it| it.role == FileRole::Support && it.edit != Edit::Added);
        match self.run.lane.cycle.route.red().filter(|_| has_fixture) {
            None => Scope::Files(edited),
            Some(red) => {
                let files: Option<BTreeSet<_>> =
                    red.failing.iter().map(|it| it.file.clone()).collect();
                files.map_or(Scope::Suite, Scope::Files).with(edited)
            }
        }
    }

    /// Returns the edits behind `failures`, if the criterion accounts for every one of them.
    fn updated_on_purpose(
        &self,
        failures: &[&Entry],
        scope: &Scope,
    ) -> Result<Option<Vec<&'a TestEdit>>, Need> {
        let (Some(red), Some(criterion)) = (self.run.lane.cycle.route.red(), self.run.criterion())
        else {
            return Ok(None);
        };
        let reading = self.facts.reading_since(&self.run.lane.base)?;
        let mut edits = Vec::new();
        for failure in failures {
            let causes = causes_of(failure, reading.test_edits());
            if causes.is_empty() {
                return Ok(None);
            }
            edits.extend(
                causes.into_iter().filter(|edit| !edits.contains(edit)).collect::<Vec<_>>(),
            );
        }
        let is_refactor = matches!(self.run.intent(), Some(Intent::Refactor(asked)) if asked.kind != RefactoringKind::Remove);
        let users_words = &self.run.users_words(criterion);
        let is_accounted_for =
            edits.iter().all(|edit| names_something_in(users_words, edit, reading))
                || is_only_evidence(&edits, failures, red, reading);
        // A test of the user's that failed already says what they want, so no criterion accounts for changing it.
        let had_passed = |entry: &&Entry| !self.facts.baseline.excuses(entry, &BTreeSet::new());
        let is_intended = red.author == Author::Agent
            && failures.iter().all(had_passed)
            && !is_refactor
            && is_accounted_for
            && !edits.iter().any(|edit| lost_an_assertion(edit, reading))
            && self.fail_on_old_code(failures, red, scope)?;
        Ok(is_intended.then_some(edits))
    }

    /// Tells whether the new version of each test in `failures` fails on the code that the cycle began with.
    fn fail_on_old_code(
        &self,
        failures: &[&Entry],
        red: &Red,
        scope: &Scope,
    ) -> Result<bool, Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        let renamed = facts.reading_since(base)?.renamed_tests();
        let are_among = |failing: &[Finding]| {
            let is_new_version = |old: &Entry, new: &Finding| {
                let is_renamed = |it: &RenamedTest| {
                    has_whole(&old.id, &it.old_name) && has_whole(&new.id, &it.new_name)
                };
                new.id == old.id
                    || new.unit != Unit::Test
                    || old.unit != Unit::Test
                    || same_test(&old.id, &new.id)
                    || renamed.iter().any(is_renamed)
            };
            failures.iter().all(|old| failing.iter().any(|new| is_new_version(old, new)))
        };
        if are_among(&red.failing) {
            return Ok(true);
        }
        // With RED's stub in place, a test that only follows a new signature passes.
        Ok(match replay::on_old_code(facts, base, scope, &lacks_code)? {
            Replayed::Ran { failures, .. } => are_among(&Finding::list(failures)),
            Replayed::Unavailable(_) => false,
        })
    }
}

/// Tells whether two ids are rows of one parametrised test. A row's id often holds its expected value.
fn same_test(one: &str, other: &str) -> bool {
    one.contains('[') && one.split('[').next() == other.split('[').next()
}

/// Returns the edits that can have made the old version of a test fail where the new one passes.
fn causes_of<'e>(failure: &Entry, edits: &'e [TestEdit]) -> Vec<&'e TestEdit> {
    let is_in_its_file = |edit: &TestEdit| failure.file.as_ref() == Some(&edit.path);
    let is_its_own = |edit: &TestEdit| match failure.unit {
        Unit::Test | Unit::DocTest => {
            has_whole(&failure.id, &edit.name) && (failure.file.is_none() || is_in_its_file(edit))
        }
        Unit::Load | Unit::Command => true,
    };
    let is_support = |edit: &TestEdit| edit.fate == TestFate::SupportChanged;
    let edits = edits.iter().filter(|edit| edit.fate != TestFate::Extended);
    // A title that is made at run time matches no name, so the file is the last resort.
    let guesses: [&dyn Fn(&TestEdit) -> bool; 3] = [&is_its_own, &is_support, &is_in_its_file];
    let found = guesses
        .into_iter()
        .map(|is_cause| Vec::from_iter(edits.clone().filter(|edit| is_cause(edit))));
    found.into_iter().find(|causes| !causes.is_empty()).unwrap_or_default()
}

/// Tells whether an edit took an assertion away. In a language that is not parsed, a test file that has grown shorter
/// is taken to have lost one.
fn lost_an_assertion(edit: &TestEdit, reading: &Reading) -> bool {
    let lines = |text| written_lines(text).count();
    let has_shrunk = reading.diff.unparsed().filter(|file| file.path == edit.path).any(|file| {
        let is_source = ecosystems::Language::of(file.path.extension()).is_some();
        file.new.is_none() || (is_source && lines(&file.new) < lines(&file.old))
    });
    has_shrunk || matches!(edit.fate, TestFate::Weakened | TestFate::Removed)
}

/// Tells whether RED brought nothing but this one changed test, or nothing but changed golden files.
fn is_only_evidence(
    edits: &[&TestEdit],
    failures: &[&Entry],
    red: &Red,
    reading: &Reading,
) -> bool {
    let is_data = |edit: &&TestEdit| ecosystems::Language::of(edit.path.extension()).is_none();
    let has_new_file =
        reading.diff.unparsed().any(|file| file.role == FileRole::Tests && file.old.is_none());
    let is_changed = |evidence: &Finding| match evidence.unit {
        Unit::Test | Unit::DocTest => {
            ids(failures.iter().copied()).contains(&evidence.id)
                || edits.iter().any(|edit| has_whole(&evidence.id, &edit.name))
                || reading
                    .renamed_tests()
                    .iter()
                    .any(|it| it.old_name == edits[0].name && has_whole(&evidence.id, &it.new_name))
        }
        Unit::Load | Unit::Command => !has_new_file && reading.diff.new_tests().is_empty(),
    };
    (edits.len() == 1 || edits.iter().all(is_data)) && red.failing.iter().all(is_changed)
}

/// Tells whether `users_words` name a function, type, field or literal that the old test uses.
fn names_something_in(users_words: &str, edit: &TestEdit, reading: &Reading) -> bool {
    let said: BTreeSet<_> =
        words(users_words).flat_map(|word| [stem(word)].into_iter().chain(parts(word))).collect();
    // Every test of a module names it, so that says nothing about this one.
    let files = reading
        .diff
        .old_sources()
        .map(|source| source.path())
        .chain(reading.diff.unparsed().map(|it| &it.path));
    let modules: BTreeSet<_> = files.flat_map(|path| words(path.as_str())).collect();
    let is_symbol = |word: &str| {
        reading.diff.old_sources().any(|it| it.symbols().iter().any(|symbol| symbol.name == word))
    };
    let is_telling = |word: &&String| {
        word.len() > 2
            && **word != edit.name
            && !COMMON_WORDS.split_whitespace().any(|common| word.eq_ignore_ascii_case(common))
    };
    let is_said = |word: &&String| {
        said.contains(&stem(word)) || parts(word).iter().all(|part| said.contains(part))
    };
    edit.words
        .iter()
        .filter(is_telling)
        .filter(is_said)
        .any(|word| !modules.contains(word.as_str()) || is_symbol(word))
}

/// Returns the stems of the words in `format_number` or `formatNumber`.
fn parts(name: &str) -> Vec<String> {
    name_parts(name).iter().map(|part| stem(part)).collect()
}

fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let bare = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|end| word.strip_suffix(end).filter(|it| it.len() > 2));
    bare.unwrap_or(&word).to_owned()
}

/// Tells whether `ids` name the test of `edit`, or its whole file.
pub fn is_among<'c>(edit: &TestEdit, mut ids: impl Iterator<Item = &'c String>) -> bool {
    ids.any(|id| has_whole(id, &edit.name) || edit.path.as_str() == id)
}

/// Returns an item for the tests that ask less than they did in `before`, bar those in `told`.
///
/// Their old versions may still pass, so no replay would show this.
pub fn weakened<'c>(
    facts: &Facts,
    before: &TreeId,
    told: impl Iterator<Item = &'c String> + Clone,
) -> Result<Option<Concern>, Need> {
    if facts.changes_since(before)?.edited_tests().is_none() {
        return Ok(None);
    }
    let reading = facts.reading_since(before)?;
    let asks_less = |edit: &&TestEdit| match edit.fate {
        TestFate::Weakened => true,
        // Tests that were merged into a table live on in its rows.
        TestFate::Removed => {
            let remaining = reading.new_words();
            edit.words
                .iter()
                .any(|word| !has_whole(&edit.name, word) && !remaining.contains(word.as_str()))
        }
        TestFate::Extended | TestFate::Changed | TestFate::SupportChanged => false,
    };
    let is_news = |edit: &&TestEdit| !is_among(edit, told.clone());
    // A changed value may be behind any failure that names no test, and the user knows of those.
    let names_a_test =
        |id: &String| reading.test_edits().iter().any(|it| is_among(it, [id].into_iter()));
    let is_changed = reading.test_edits().iter().any(|edit| edit.fate == TestFate::Changed);
    let with_lost_values = if is_changed && told.clone().all(names_a_test) {
        reading.diff.tests_that_lost_values()
    } else {
        Vec::new()
    };
    let edits = reading.test_edits().iter().filter(asks_less).chain(&with_lost_values);
    let edits: Vec<_> = edits.filter(is_news).collect();
    let tests: Vec<_> = edits.iter().map(|edit| format!("{}::{}", edit.path, edit.name)).collect();
    let reason = format!(
        "tests were weakened or replaced, and check less than before: {}",
        some_of(&tests, 3)
    );
    let files = edits.iter().map(|edit| edit.path.clone()).collect();
    let concern = Concern::new(ConcernKind::TestChanged, reason).about(tests);
    (!edits.is_empty()).then(|| concern.showing(facts, before, files)).transpose()
}

/// Returns how many of `evidence` are old tests under a new name, and so add none to the suite.
///
/// One that was also made to expect something else counts only if the user is told of that, for
/// otherwise it has taken the place of a test that still held.
pub fn renamed_among(
    evidence: &[&Entry],
    reading: &Reading,
    is_told: impl Fn(&TestEdit) -> bool,
) -> usize {
    let is_kept = |test: &&RenamedTest| {
        let edit = reading
            .test_edits()
            .iter()
            .find(|it| it.path == test.old_path && it.name == test.old_name);
        edit.is_none_or(|edit| edit.fate == TestFate::Extended || is_told(edit))
    };
    let kept: Vec<_> = reading.renamed_tests().iter().filter(is_kept).collect();
    evidence
        .iter()
        .filter(|entry| kept.iter().any(|test| has_whole(&entry.id, &test.new_name)))
        .count()
}
