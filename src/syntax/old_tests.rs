//! This module finds what a change did to the tests that were there before it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::pairing::Pairing;
use super::snapshots;
use super::suite::Helper;
use super::tokens::{Spelling, Tokens};
use super::weakening::{Extension, is_macro_body, is_table, is_weaker};
use super::{Diff, FileVersions, Grade, ImportedName, Kind, Node, Renames, Source, Suite, Test};
use crate::model::{FileRole, RepoPath};

/// Every test uses these, so they say nothing about what it tests.
const COMMON_WORDS: &[&str] =
    &["self", "t", "it", "test", "testing", "T", "expect", "assert", "pytest"];

/// A test edit names an old test, helper or test-side file that a change did not keep as it was.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestEdit {
    /// The path and the name are the old ones. A whole file has its file name.
    pub path: RepoPath,
    pub name: String,
    pub fate: TestFate,
    /// These are the identifiers, and the words of the literals, in its old version.
    pub words: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestFate {
    /// It gained rows or checks, and the rest is as it was.
    Extended,
    /// It asks as much as before, but of other values or calls, or with another setup.
    Changed,
    /// It lost an assertion, some force or rows, or gained a skip or an early return.
    Weakened,
    Removed,
    /// It is a helper, fixture or file that any test may rest on, and it was changed, removed or shadowed.
    SupportChanged,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewTest {
    pub path: RepoPath,
    pub name: String,
    pub has_only_snapshots: bool,
}

impl Diff {
    /// Returns whether old tests were at most moved, reformatted, or changed in their own names, their
    /// imports and this change's renames. New tests do not matter.
    pub fn tests_kept(&self) -> bool {
        self.test_edits().is_empty()
    }

    /// Returns what [`Self::tests_kept`] holds against the change.
    pub fn test_edits(&self) -> Vec<TestEdit> {
        let comparison = Comparison::new(self);
        let tests = comparison.pair_tests();
        let edited = tests
            .pairs
            .iter()
            .filter_map(|(old, new)| Some(edit_of(old, comparison.fate(old, new)?)));
        let removed = tests.old.iter().map(|test| edit_of(test, TestFate::Removed));
        edited.chain(removed).chain(comparison.support_edits()).chain(self.data_edits()).collect()
    }

    /// Returns the tests that no old test became.
    pub fn new_tests(&self) -> Vec<NewTest> {
        let comparison = Comparison::new(self);
        let describe = |test: Test| {
            let best = comparison.new.assertions(test.node).into_iter().map(|it| it.grade);
            let real: BTreeSet<_> = best.filter(|grade| grade.is_real()).collect();
            NewTest {
                path: test.path().clone(),
                has_only_snapshots: real == [Grade::Snapshot].into(),
                name: test.name,
            }
        };
        comparison.pair_tests().new.into_iter().map(describe).collect()
    }

    /// Returns the old tests that no longer run, since a new test in the same place has their name.
    pub fn shadowed_tests(&self) -> Vec<TestEdit> {
        let comparison = Comparison::new(self);
        let shadowed = comparison.old.tests.iter().filter(|test| comparison.is_shadowed(test));
        shadowed.map(|test| edit_of(test, TestFate::Weakened)).collect()
    }

    /// Returns the changed tests that checked a number or a string which they no longer do. A value that
    /// has gone to a helper or a new test is not lost.
    pub fn tests_that_lost_values(&self) -> Vec<TestEdit> {
        let comparison = Comparison::new(self);
        let tests = comparison.pair_tests();
        let helpers = comparison.new.helpers.iter().map(|helper| helper.node);
        let setups = comparison.new.setups.iter().map(|setup| setup.node);
        let shared = helpers.chain(setups).flat_map(Node::descendants);
        let elsewhere = values(shared.chain(tests.new.iter().flat_map(Test::nodes)));
        let has_lost = |(old, new): &&(Test, Test)| {
            let is_check = |it: &Node| is_table(*it) || !(it.language().assertions)(*it).is_empty();
            // Snapshots are meant to be recorded again, and have rules of their own.
            let is_by_hand = |it: &Node| !it.descendants().any(it.language().is_inline_snapshot);
            let checks = old.nodes().filter(is_check).filter(is_by_hand);
            let checked = values(checks.flat_map(Node::descendants));
            comparison.fate(old, new) == Some(TestFate::Changed)
                && !(&(&checked - &values(new.nodes())) - &elsewhere).is_empty()
        };
        tests
            .pairs
            .iter()
            .filter(has_lost)
            .map(|(old, _)| edit_of(old, TestFate::Changed))
            .collect()
    }

    /// Returns each old test that still exists with its new version, and then the new tests.
    pub fn paired_tests(&self) -> (Vec<(Test<'_>, Test<'_>)>, Vec<Test<'_>>) {
        let pairing = Comparison::new(self).pair_tests();
        (pairing.pairs, pairing.new)
    }

    /// Returns the test-side files that were not parsed, unless they were only moved or added to.
    fn data_edits(&self) -> Vec<TestEdit> {
        let files: Vec<_> = self.unparsed().filter(|file| file.role.is_test_side()).collect();
        let added = files.iter().filter(|it| it.old.is_none()).filter_map(|it| it.new.as_deref());
        let added: HashSet<_> = added.collect();
        let snapshots: HashSet<_> =
            files.iter().flat_map(|it| snapshots::values(it.new.as_deref())).collect();
        let is_kept =
            |file: &FileVersions| match (&file.old, snapshots::values(file.old.as_deref())) {
                (None, _) => file.role != FileRole::RunnerConfig,
                (Some(old), entries) if entries.is_empty() => {
                    file.new.is_none() && added.contains(&**old)
                }
                (Some(_), entries) => entries.iter().all(|entry| snapshots.contains(entry)),
            };
        let edit = |file: &FileVersions| TestEdit {
            path: file.path.clone(),
            name: file.path.file_name().to_owned(),
            fate: TestFate::SupportChanged,
            words: words_in(file.path.file_name())
                .chain(words_in(&snapshots::replaced_part(
                    file.old.as_deref().unwrap_or_default(),
                    file.new.as_deref().unwrap_or_default(),
                )))
                .collect(),
        };
        files.into_iter().filter(|file| !is_kept(file)).map(edit).collect()
    }
}

/// A comparison holds the test side before and after a change.
struct Comparison<'a> {
    diff: &'a Diff,
    old: Suite<'a>,
    new: Suite<'a>,
    renames: Renames,
    imported: HashSet<String>,
}

impl<'a> Comparison<'a> {
    fn new(diff: &'a Diff) -> Self {
        let imports = diff.old_sources().chain(diff.new_sources()).flat_map(Source::test_imports);
        let mut comparison = Self {
            diff,
            old: Suite::of(diff.old_sources()),
            new: Suite::of(diff.new_sources()),
            renames: diff.renames(),
            imported: imports
                .map(|it| it.name)
                .chain(["crate", "super"].map(String::from))
                .collect(),
        };
        comparison.learn_renamed_helpers();
        comparison
    }

    fn learn_renamed_helpers(&mut self) {
        let mut helpers = Pairing::new(self.old.helpers.clone(), self.new.helpers.clone());
        helpers.by_key(|it| it.name);
        helpers.by_key(|it| {
            self.tokens(it.node, it.node.descendants().find(|name| name.text() == it.name))
        });
        let renamed = helpers.pairs.iter().filter(|(old, new)| old.name != new.name);
        self.renames
            .names
            .extend(renamed.map(|(old, new)| (old.name.to_owned(), new.name.to_owned())));
    }

    fn pair_tests(&self) -> Pairing<Test<'a>> {
        // Where a name is defined twice the later one runs, so that one is paired first.
        let backwards = |suite: &Suite<'a>| suite.tests.iter().rev().cloned().collect();
        let mut tests = Pairing::new(backwards(&self.old), backwards(&self.new));
        let address = |it: &Test<'a>| (it.path(), it.groups.clone(), it.name.clone());
        tests.by_key(|it| {
            (address(it), (!it.name_node.is(Kind::Identifier)).then(|| it.node.text()))
        });
        tests.by_key(|it| (address(it), it.node.is_function()));
        tests.by_key(|it| self.test_tokens(it));
        tests.by_key(|it| (it.path(), it.name.clone()));
        tests.by_key(|it| it.name.clone());
        // A test that looks alike but no longer uses the same code is another test.
        let code: HashSet<_> =
            self.diff.new_sources().flat_map(Source::symbols).map(|it| it.name).collect();
        let used = |test: &Test<'a>| -> HashSet<_> {
            let names =
                test.node.descendants().filter(|node| node.is(Kind::Identifier)).map(Node::text);
            names.filter(|name| code.contains(name)).collect()
        };
        tests.by_likeness(|it| self.test_tokens(it), |old, new| used(old).is_subset(&used(new)));
        [&mut tests.old, &mut tests.new].into_iter().for_each(|it| it.reverse());
        tests.pairs.sort_by_key(|(old, _)| (old.path(), old.node.line()));
        tests
    }

    /// Returns what became of a test, or `None` if it was kept.
    fn fate(&self, old: &Test<'a>, new: &Test<'a>) -> Option<TestFate> {
        let has_same_setting = self.setting(&self.old, old) == self.setting(&self.new, new);
        if has_same_setting && self.test_tokens(old) == self.test_tokens(new) {
            None
        } else if self.is_shadowed(old) || is_weaker((&self.old, old), (&self.new, new)) {
            Some(TestFate::Weakened)
        } else if has_same_setting && self.is_extended(old, new) {
            Some(TestFate::Extended)
        } else {
            Some(TestFate::Changed)
        }
    }

    /// Tells whether the name of a test function is defined more often than it was.
    fn is_shadowed(&self, old: &Test<'a>) -> bool {
        let definitions = |suite: &Suite<'a>| {
            let is_namesake = |it: &&Test<'a>| {
                it.name == old.name && it.groups == old.groups && it.path() == old.path()
            };
            suite.tests.iter().filter(is_namesake).count()
        };
        old.node.language().second_definition_hides_first
            && definitions(&self.new) > definitions(&self.old)
    }

    fn is_extended(&self, old: &Test<'a>, new: &Test<'a>) -> bool {
        let spell = |node| {
            if node == old.name_node || node == new.name_node {
                Spelling::Omitted
            } else {
                self.spell(node, &[])
            }
        };
        let extension = Extension { tokens: &|node| node.tokens_spelled(&spell) };
        let is_matched = |was| new.node.attributes().any(|is| extension.holds(was, is));
        let is_known = |is: Node<'a>| {
            is.text().contains("case") || old.node.attributes().any(|was| extension.holds(was, is))
        };
        old.node.attributes().all(is_matched)
            && new.node.attributes().all(is_known)
            && old.node.doc_tests() == new.node.doc_tests()
            && extension.holds(old.node, new.node)
    }

    /// Returns what reaches a test from outside it.
    fn setting(&self, suite: &Suite<'a>, test: &Test<'a>) -> BTreeSet<Tokens<'a>> {
        let nodes = suite.setups_of(test).chain(test.modifiers.iter().copied());
        nodes.map(|node| self.tokens(node, None)).collect()
    }

    fn support_edits(&self) -> Vec<TestEdit> {
        let mut helpers = Pairing::new(self.old.helpers.clone(), self.new.helpers.clone());
        helpers.by_key(|it| (it.node.source().path(), self.tokens(it.node, None)));
        helpers.by_key(|it| self.tokens(it.node, None));
        let old_tokens: HashSet<_> =
            self.old.helpers.iter().map(|it| self.tokens(it.node, None)).collect();
        helpers.new.retain(|it| !old_tokens.contains(&self.tokens(it.node, None)));
        helpers.pairs.clear();
        helpers.by_key(|it| (it.node.source().path(), it.name));
        helpers.by_key(|it| it.name);

        let extension = Extension { tokens: &|node| self.tokens(node, None) };
        let changed = helpers.pairs.iter().map(|(old, new)| {
            let is_longer_table = holds_cases(old.node) && extension.holds(old.node, new.node);
            helper_edit(
                old,
                if is_longer_table { TestFate::Extended } else { TestFate::SupportChanged },
            )
        });
        let shadowing = helpers.new.iter().filter(|it| self.shadows(it));
        let others =
            helpers.old.iter().chain(shadowing).map(|it| helper_edit(it, TestFate::SupportChanged));
        changed.chain(others).chain(self.shared_setup_edits()).chain(self.import_edits()).collect()
    }

    /// Returns whether a new helper takes a name that the old tests in its file used for something else.
    fn shadows(&self, helper: &Helper<'a>) -> bool {
        let tests = self.old.tests.iter().filter(|it| it.path() == helper.node.source().path());
        let uses_name = |test: &Test| {
            test.nodes()
                .any(|it| it.is_variable() && it.text() == helper.name && it != test.name_node)
                && !locals(test.node).contains(&helper.name)
        };
        helper.name != "_"
            && super::Symbol::at(helper.node).is_some()
            && tests.into_iter().any(uses_name)
    }

    /// Returns the setups that differ in files with no tests, such as `conftest.py`.
    fn shared_setup_edits(&self) -> Vec<TestEdit> {
        let shared = |suite: &Suite<'a>| {
            let with_tests: HashSet<_> =
                self.old.tests.iter().chain(&self.new.tests).map(Test::path).collect();
            let nodes = suite.setups.iter().map(|setup| setup.node);
            nodes.filter(|node| !with_tests.contains(node.source().path())).collect()
        };
        let mut setups = Pairing::new(shared(&self.old), shared(&self.new));
        setups.by_key(|it| self.tokens(*it, None));
        let by_file: BTreeMap<_, _> =
            setups.new.iter().chain(&setups.old).map(|it| (it.source().path(), *it)).collect();
        let edit = |(path, node): (&'a RepoPath, _)| {
            helper_edit(&Helper { name: path.file_name(), node }, TestFate::SupportChanged)
        };
        by_file.into_iter().map(edit).collect()
    }

    /// Returns the imports that give a name which old tests use to another thing than before.
    fn import_edits(&self) -> Vec<TestEdit> {
        let mut edits = Vec::new();
        for (old, new) in
            self.diff.files().filter_map(|file| file.old.as_ref().zip(file.new.as_ref()))
        {
            let before = old.test_imports();
            let is_rebound = |import: &ImportedName| {
                let was = before
                    .iter()
                    .find(|it| it.name == import.name)
                    .map_or(&import.name, |it| &it.item);
                let is_new_helper = self.new.helper(&import.item, new.root()).is_some()
                    && self.old.helper(was, old.root()).is_none();
                let is_used = || {
                    old.root()
                        .descendants()
                        .any(|it| it.is_for_tests() && it.is_variable() && it.text() == import.name)
                };
                let is_as_before = before.iter().any(|it| it.statement == import.statement);
                !is_as_before
                    && (is_new_helper
                        || *was != import.item && self.renames.in_path(was) != import.item)
                    && is_used()
            };
            edits.extend(new.test_imports().into_iter().filter(is_rebound).map(|import| {
                TestEdit {
                    path: old.path().clone(),
                    words: [import.name.clone()].into(),
                    name: import.name,
                    fate: TestFate::SupportChanged,
                }
            }));
        }
        edits
    }

    fn test_tokens(&self, test: &Test<'a>) -> Tokens<'a> {
        let mut tokens = self.tokens(test.node, Some(test.name_node));
        tokens.extend(test.node.doc_tests().into_iter().flatten().map(Cow::from));
        tokens
    }

    /// Returns tokens that are the same for both versions of something that was kept.
    fn tokens(&self, node: Node<'a>, own_name: Option<Node<'a>>) -> Tokens<'a> {
        if node.is(Kind::Comment) {
            return vec![node.text().trim().into()];
        }
        let locals = locals(node);
        node.tokens_with_attributes(&|it| {
            if Some(it) == own_name { Spelling::As("_".into()) } else { self.spell(it, &locals) }
        })
    }

    fn spell(&self, node: Node<'a>, locals: &[&str]) -> Spelling<'a> {
        let renamed = |name: Node<'a>| {
            self.renames.of(name).map_or(name.text().into(), |it| it.to_owned().into())
        };
        match node.kind() {
            Kind::Identifier => match locals.iter().position(|it| *it == node.text()) {
                Some(number) if node.is_variable() => Spelling::As(format!("${number}").into()),
                _ => Spelling::As(renamed(node)),
            },
            // A symbol that moved is reached by another path.
            Kind::Member
                if self.imported.contains(node.chain_start().text())
                    && !node.descendants().any(|it| it.is(Kind::Call)) =>
            {
                let name =
                    node.last().map(renamed).filter(|name| self.renames.moved.contains(&**name));
                name.map_or(Spelling::AsWritten, Spelling::As)
            }
            Kind::String if node.names_code() => {
                Spelling::As(self.renames.in_path(&node.value()).into())
            }
            _ if node.is_import() => Spelling::Omitted,
            _ => Spelling::AsWritten,
        }
    }
}

impl Node<'_> {
    /// Returns whether this is a string that tells a mock what to replace.
    pub(super) fn names_code(self) -> bool {
        let call = self.parent().and_then(Node::parent).filter(|it| it.is(Kind::Call));
        call.is_some_and(|call| (call.language().mocked)(call).contains(&self))
    }
}

/// Returns whether a helper is a table of cases, or something that makes tests.
fn holds_cases(helper: Node) -> bool {
    let makes_tests = |it: Node| (it.language().test_item)(it).is_some() || is_macro_body(it);
    helper.descendants().any(makes_tests)
        || !helper.is_function() && helper.descendants().any(is_table)
}

/// Returns the variables that a test or helper binds for itself, in order.
pub(super) fn locals(node: Node<'_>) -> Vec<&str> {
    let bindings =
        node.descendants().filter(|it| it.is(Kind::Binding) && it.enclosing_function().is_some());
    let targets = bindings.filter_map(Node::sides).map(|(target, _)| target);
    let names = targets
        .flat_map(|it| if it.is(Kind::Wrapper) { it.children().collect() } else { vec![it] });
    let mut seen = HashSet::new();
    names.filter(|it| it.is_variable()).map(Node::text).filter(|name| seen.insert(*name)).collect()
}

fn edit_of(test: &Test, fate: TestFate) -> TestEdit {
    TestEdit {
        path: test.path().clone(),
        name: test.name.clone(),
        fate,
        words: words(test.nodes()),
    }
}

fn helper_edit(helper: &Helper, fate: TestFate) -> TestEdit {
    let path = helper.node.source().path().clone();
    TestEdit { path, name: helper.name.to_owned(), fate, words: words(helper.node.descendants()) }
}

fn words<'a>(nodes: impl Iterator<Item = Node<'a>>) -> BTreeSet<String> {
    let nodes = nodes.filter(|it| {
        matches!(it.kind(), Kind::Identifier | Kind::String | Kind::Template | Kind::Number)
    });
    nodes.flat_map(|it| words_in(&it.value()).collect::<Vec<_>>()).collect()
}

/// Returns the numbers and strings among `nodes`, as they are spelt without quotes.
fn values<'a>(nodes: impl Iterator<Item = Node<'a>>) -> BTreeSet<String> {
    let literals = nodes.filter(|it| matches!(it.kind(), Kind::String | Kind::Number));
    literals.map(|it| it.value().into_owned()).collect()
}

fn words_in(text: &str) -> impl Iterator<Item = String> {
    crate::text::words(text)
        .filter(|it| !COMMON_WORDS.contains(it) && !it.starts_with("assert"))
        .map(str::to_owned)
}
