//! A source is one file's syntax tree, in terms that all languages share.

use std::collections::HashSet;
use std::iter::successors;
use std::ops::{ControlFlow, Range};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use super::LanguageTable;
use crate::model::RepoPath;

/// Larger files are not parsed.
pub const MAX_BYTES: usize = 2 << 20;
/// A node this deep is kept as plain text, so that code may recurse on the tree.
const MAX_DEPTH: usize = 200;
/// Python's grammar overruns a buffer at about 380 levels of indentation.
const MAX_INDENTATIONS: usize = 300;
/// The parser reports about every hundred steps. Source code needs under a tenth of this.
const MAX_PROGRESS_REPORTS: usize = 200_000;

/// A kind says what a node is, whatever its grammar calls it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The node is a comment or a docstring.
    Comment,
    /// The node is a keyword, an operator or a bracket.
    Punctuation,
    Identifier,
    String,
    /// A template is a string with code in it.
    Template,
    Number,
    Boolean,
    Null,
    List,
    Map,
    /// A pair is a key and its value, or a keyword argument.
    Pair,
    /// A wrapper is brackets, `await` or a statement around one expression.
    Wrapper,
    Unary,
    Binary,
    /// A member is written `a.b` or `a::b`.
    Member,
    Index,
    Call,
    Arguments,
    /// A binding is an assignment, or the declaration of a variable or constant.
    Binding,
    Block,
    /// An `if` may be a statement or an expression.
    If,
    Switch,
    Case,
    Loop,
    Try,
    Catch,
    Throw,
    Return,
    Import,
    /// The node is a decorator or a Rust attribute.
    Attribute,
    /// A declaration is `export`, `const` or decorators around a definition.
    Declaration,
    Function,
    Lambda,
    Parameters,
    Type,
    /// The node is a field or an enum's variant.
    Field,
    Module,
    Other,
}

/// A source is a parsed file. Parts that are half-written are kept as they come.
pub struct Source {
    path: RepoPath,
    text: String,
    language: &'static LanguageTable,
    /// Each node is followed by all that are inside it.
    nodes: Vec<Stored>,
    has_errors: bool,
}

struct Stored {
    kind: Kind,
    grammar_name: &'static str,
    field: Option<&'static str>,
    range: Range<usize>,
    line: usize,
    parent: Option<usize>,
    previous: Option<usize>,
    /// This is the index of the first node after this one that is not inside it.
    end: usize,
    is_for_tests: bool,
}

impl Source {
    /// Parses a file. Returns `None` for a language that is not known, and for text past the limits above.
    pub fn parse(path: &RepoPath, text: &str) -> Option<Self> {
        let language = LanguageTable::of(path)?;
        let tree = parse_within_limits(language, text)?;
        let mut source = Self {
            path: path.clone(),
            text: text.to_owned(),
            language,
            nodes: flatten(&tree, language),
            has_errors: tree.root_node().has_error(),
        };
        source.mark_inline_tests();
        Some(source)
    }

    /// Returns this file as one that holds only tests and their helpers.
    pub fn for_tests(mut self) -> Self {
        self.nodes.iter_mut().for_each(|node| node.is_for_tests = true);
        self
    }

    pub fn path(&self) -> &RepoPath {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn has_errors(&self) -> bool {
        self.has_errors
    }

    pub fn root(&self) -> Node<'_> {
        Node { source: self, index: 0 }
    }

    /// Returns the nodes that are no part of a test.
    pub fn code(&self) -> impl Iterator<Item = Node<'_>> {
        self.root().descendants().filter(|node| !node.is_for_tests())
    }

    /// Returns the text with each range replaced. A range that overlaps an earlier one is left out.
    pub fn edited(&self, mut edits: Vec<(Range<usize>, String)>) -> String {
        edits.sort_by_key(|(range, _)| range.start);
        let (mut text, mut copied) = (String::new(), 0);
        for (range, replacement) in edits {
            if let Some(between) = self.text.get(copied..range.start) {
                text.extend([between, &replacement]);
                copied = range.end;
            }
        }
        text + &self.text[copied..]
    }

    fn mark_inline_tests(&mut self) {
        let items = self.root().descendants().filter(|node| (self.language.is_inline_test)(*node));
        let spans =
            items.map(|item| item.attributes().last().unwrap_or(item).index..item.stored().end);
        for span in spans.collect::<Vec<_>>() {
            self.nodes[span].iter_mut().for_each(|node| node.is_for_tests = true);
        }
    }
}

fn parse_within_limits(language: &LanguageTable, text: &str) -> Option<Tree> {
    let indentations = text.lines().map(|line| &line[..line.len() - line.trim_start().len()]);
    if text.len() > MAX_BYTES || indentations.collect::<HashSet<_>>().len() > MAX_INDENTATIONS {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&(language.grammar)()).expect("the grammar is built for this parser");
    let text = (language.prepare)(text);
    let mut reports = 0;
    let mut keep_going = |_: &ParseState| {
        reports += 1;
        if reports > MAX_PROGRESS_REPORTS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    parser.parse_with_options(
        &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(ParseOptions::new().progress_callback(&mut keep_going)),
    )
}

fn flatten(tree: &Tree, language: &LanguageTable) -> Vec<Stored> {
    let (mut nodes, mut open, mut previous) = (Vec::<Stored>::new(), Vec::new(), None);
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        let kind = if node.is_named() { (language.kind)(node) } else { Kind::Punctuation };
        nodes.push(Stored {
            kind,
            grammar_name: node.kind(),
            field: cursor.field_name(),
            range: node.byte_range(),
            line: node.start_position().row + 1,
            parent: open.last().copied(),
            previous: previous.take(),
            end: 0,
            is_for_tests: false,
        });
        open.push(nodes.len() - 1);
        let is_leaf = matches!(kind, Kind::Comment | Kind::String | Kind::Boolean);
        if !is_leaf && open.len() < MAX_DEPTH && cursor.goto_first_child() {
            continue;
        }
        loop {
            let Some(closed) = open.pop() else { return nodes };
            (nodes[closed].end, previous) = (nodes.len(), Some(closed));
            if cursor.goto_next_sibling() {
                break;
            }
            cursor.goto_parent();
        }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    source: &'a Source,
    index: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.source, other.source) && self.index == other.index
    }
}

impl<'a> Node<'a> {
    fn stored(self) -> &'a Stored {
        &self.source.nodes[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub fn kind(self) -> Kind {
        self.stored().kind
    }

    pub fn is(self, kind: Kind) -> bool {
        self.kind() == kind
    }

    /// Returns what the language's own grammar calls this node.
    pub fn grammar_name(self) -> &'static str {
        self.stored().grammar_name
    }

    pub fn source(self) -> &'a Source {
        self.source
    }

    pub fn language(self) -> &'static LanguageTable {
        self.source.language
    }

    pub fn range(self) -> Range<usize> {
        self.stored().range.clone()
    }

    pub fn text(self) -> &'a str {
        self.source.text.get(self.range()).unwrap_or_default()
    }

    /// Returns the line that it starts on, counted from 1.
    pub fn line(self) -> usize {
        self.stored().line
    }

    /// Returns the whole of the line that it starts on, without the indentation.
    pub fn line_text(self) -> &'a str {
        let before = self.source.text.get(..self.range().start).unwrap_or_default();
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        self.source.text[start..].lines().next().unwrap_or_default().trim()
    }

    pub fn is_for_tests(self) -> bool {
        self.stored().is_for_tests
    }

    pub fn parent(self) -> Option<Self> {
        self.stored().parent.map(|index| self.at(index))
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |node| node.parent())
    }

    /// Returns the siblings before this node, nearest first, with comments and punctuation.
    pub fn earlier_siblings(self) -> impl Iterator<Item = Self> {
        let previous = |node: &Self| node.stored().previous.map(|index| node.at(index));
        successors(previous(&self), previous)
    }

    /// Returns this node and all that are inside it, in the order of the text.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.stored().end).map(move |index| self.at(index))
    }

    pub fn contains(self, other: Self) -> bool {
        std::ptr::eq(self.source, other.source)
            && (self.index..self.stored().end).contains(&other.index)
    }

    /// Returns the children with comments and punctuation.
    pub fn all_children(self) -> impl Iterator<Item = Self> {
        let inside = move |index: usize| (index < self.stored().end).then(|| self.at(index));
        successors(inside(self.index + 1), move |child| inside(child.stored().end))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.all_children()
            .filter(|child| !matches!(child.kind(), Kind::Comment | Kind::Punctuation))
    }

    pub fn first(self) -> Option<Self> {
        self.children().next()
    }

    pub fn last(self) -> Option<Self> {
        self.children().last()
    }

    /// Returns the children that the grammar labels `name`. Grammars agree on the common labels.
    pub fn fields(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.stored().field == Some(name))
    }

    pub fn field(self, name: &str) -> Option<Self> {
        self.fields(name).next()
    }
}
