//! These tables hold what is particular to each language. A new one is a file here and an entry in `LANGUAGES`.

mod go;
mod javascript;
mod python;
pub(super) mod rust;

use std::borrow::Cow;

use super::{Assertion, Kind, Node};
use crate::ecosystems::Language;
use crate::model::RepoPath;

const LANGUAGES: [&LanguageTable; 4] =
    [&python::PYTHON, &javascript::JAVASCRIPT, &rust::RUST, &go::GO];

/// A language table says how to read one language.
pub struct LanguageTable {
    languages: &'static [Language],
    pub(super) grammar: fn() -> tree_sitter::Language,
    /// Returns the text for the parser to read. It must keep every position.
    pub(super) prepare: fn(&str) -> Cow<str>,
    pub(super) kind: fn(tree_sitter::Node) -> Kind,
    /// Returns the name by which other code refers to a file.
    pub(crate) module_name: fn(&RepoPath) -> String,
    /// Returns the name of the type that a definition belongs to.
    pub(super) owner: fn(Node) -> Option<Node>,
    pub(super) imports: fn(Node) -> Vec<ImportedName>,
    pub(super) has_only_boolean_conditions: bool,
    /// Other languages refuse a second test of the same name, or run both.
    pub(super) second_definition_hides_first: bool,
    /// Returns whether this clause or statement catches every error, failed assertions too.
    pub(crate) catches_all: fn(Node) -> bool,
    /// Returns whether this statement throws away an error that its function could have returned.
    pub(crate) drops_error: fn(Node) -> bool,
    /// Returns whether this is a cast after which the type checker accepts anything.
    pub(crate) is_untyped_cast: fn(Node) -> bool,

    /// Comments that start so silence a linter or a type checker.
    pub(super) suppressions: &'static [&'static str],
    /// Comments that start so steer a tool in some other way.
    pub(super) directives: &'static [&'static str],
    /// Returns the examples that a runner would find in a comment's lines.
    pub(super) doc_tests: for<'a> fn(&[&'a str]) -> Vec<Vec<&'a str>>,

    /// Returns whether this item of a file of code is there for tests alone.
    pub(super) is_inline_test: fn(Node) -> bool,
    pub(super) test_item: fn(Node) -> Option<TestItem>,
    /// Returns whether this statement reaches the tests around it though none of them names it.
    pub(super) is_setup: fn(Node) -> bool,
    /// Returns the assertions that this node itself makes.
    pub(crate) assertions: fn(Node) -> Vec<Assertion>,
    /// Returns whether a call of a function that we cannot see looks like an assertion.
    pub(super) may_assert: fn(Node) -> bool,
    /// These names keep a test from running, or from failing.
    pub(super) skips: &'static [&'static str],
    pub(super) is_inline_snapshot: fn(Node) -> bool,
    /// Returns the arguments that name what this call replaces with a mock.
    pub(crate) mocked: fn(Node) -> Vec<Node>,
    /// Returns whether this node asks if a test is running.
    pub(crate) detects_tests: fn(Node) -> bool,

    /// Returns whether the language itself calls functions of this name.
    pub(crate) is_special_function: fn(&str) -> bool,
    /// Returns what to insert so that this function's results are wrong, but of the right type.
    pub(crate) wrong_answers: fn(Node) -> Option<Insertions>,
}

/// Each text goes in at its position in the file.
type Insertions = Vec<(usize, String)>;

pub(super) enum TestItem<'a> {
    Test { name: Node<'a> },
    Group { name: Node<'a>, body: Node<'a>, modifiers: Vec<Node<'a>> },
}

/// An import is one name that an import statement binds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ImportedName {
    /// This is `*` for a glob.
    pub name: String,
    /// This is what the thing is called where it comes from.
    pub item: String,
    /// This source text imports the name alone.
    pub statement: String,
}

impl LanguageTable {
    pub fn of(path: &RepoPath) -> Option<&'static Self> {
        let language = Language::of(path.extension())?;
        LANGUAGES.into_iter().find(|table| table.languages.contains(&language))
    }
}

impl ImportedName {
    fn new(name: &str, item: &str, statement: String) -> Self {
        Self { name: name.to_owned(), item: item.to_owned(), statement }
    }
}

/// Returns the file's stem, or its folder's name if the stem is `index`.
fn stem_or_folder(path: &RepoPath, index: &str) -> String {
    match path.file_name().split('.').next() {
        Some(stem) if stem != index => stem.to_owned(),
        _ => path.folder().file_name().to_owned(),
    }
}

fn enclosing_type(node: Node) -> Option<Node> {
    node.ancestors().find(|it| it.is(Kind::Type))?.field("name")
}

fn has_child(node: tree_sitter::Node, kind: &str) -> bool {
    node.named_children(&mut node.walk()).any(|child| child.kind() == kind)
}

fn is_named_like_an_assertion(call: Node) -> bool {
    let name = call.last_name().trim_start_matches('_');
    ["assert", "expect", "verify"].iter().any(|start| name.starts_with(start))
}

fn wrap(values: Vec<Node>, before: &str, after: &str) -> Insertions {
    let around =
        |it: Node| [(it.range().start, before.to_owned()), (it.range().end, after.to_owned())];
    values.into_iter().flat_map(around).collect()
}

/// Tells whether a function works by its effects, and returns what it was given only for chaining.
/// Callers are free to ignore that result.
fn returns_its_input(function: Node) -> bool {
    let [value] = function.returned_values()[..] else { return false };
    let name = value.text();
    let assigns_it = |node: Node| node.field("left").is_some_and(|target| target.text() == name);
    (["self", "this"].contains(&name) || function.parameter_names().contains(&name))
        && function.field("body").is_some_and(|body| body.statements().len() > 1)
        && !function.descendants().any(assigns_it)
}

/// Puts `statement` first in a function whose body is in braces.
fn start_with(function: Node, statement: &str) -> Option<Insertions> {
    Some(vec![(function.field("body")?.range().start + 1, format!(" {statement} "))])
}
