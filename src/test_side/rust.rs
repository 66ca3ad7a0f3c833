//! Finding the tests inside a Rust source file, by a scan of its tokens.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use crate::model::RepoPath;
use crate::repo::Version;

/// Inline modules below this depth are taken as they are.
const MAX_DEPTH: usize = 32;

pub(super) struct Source {
    text: String,
    items: Vec<Item>,
    is_all_tests: bool,
}

#[derive(Default)]
struct Item {
    /// With its attributes and doc comments.
    range: Range<usize>,
    mark: Mark,
    is_import: bool,
    module: Option<Module>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    #[default]
    None,
    /// `#[cfg(test)]`
    ForTests,
    /// `#[test]`
    Test,
}

struct Module {
    name: String,
    /// The items in its braces and where those close; None for `mod name;`.
    body: Option<(Vec<Item>, usize)>,
}

/// A function or another item of a file's test side, apart from the modules around it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Leaf {
    /// Its text without what a formatter changes.
    essence: String,
    pub is_test: bool,
}

impl Source {
    pub fn new(text: String) -> Self {
        let Ok(tokens) = text.parse::<TokenStream>() else {
            // Half-written: tests are most often the end of the file.
            let tests = text.find("#[cfg(test)]").map(|start| Item {
                range: start..text.trim_end().len(),
                mark: Mark::ForTests,
                ..Item::default()
            });
            return Self { items: Vec::from_iter(tests), text, is_all_tests: false };
        };
        let (items, inner_mark) = scan(tokens, 0);
        // The lexer keeps every text that it has seen until it is told otherwise.
        proc_macro2::extra::invalidate_current_thread_spans();
        Self { text, items, is_all_tests: inner_mark != Mark::None }
    }

    /// `#![cfg(test)]`
    pub fn is_all_tests(&self) -> bool {
        self.is_all_tests
    }

    /// The test items, in the modules that hold them; None if there are none.
    pub fn tests(&self) -> Option<String> {
        Some(self.tests_among(&self.items, &|_| true)).filter(|tests| !tests.is_empty())
    }

    /// The text before the first test item, and the rest.
    pub fn split_at_tests(&self) -> (&str, &str) {
        let first = self.items.iter().find(|item| item.mark != Mark::None);
        self.text.split_at(first.map_or(self.text.len(), |item| item.range.start))
    }

    /// The text around the test items, for comparing.
    pub fn code(&self) -> Vec<String> {
        let rest = self.with_tests_of(&Self::new(String::new()));
        rest.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
    }

    /// This file's code, with the test items of `other` in place of its own.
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

    /// The test side's items, bar imports.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        let mut pending: Vec<_> = self.items.iter().map(|item| (item, Mark::None)).collect();
        while let Some((item, around)) = pending.pop() {
            let mark = item.mark.max(around);
            if item.module.is_some() {
                pending.extend(item.children().iter().map(|child| (child, mark)));
            } else if mark != Mark::None && !item.is_import {
                let lines = self.text[item.range.clone()].lines();
                leaves.push(Leaf {
                    essence: lines.map(str::trim).collect(),
                    is_test: mark == Mark::Test,
                });
            }
        }
        leaves
    }

    /// Whether it has `mod name;` or `mod name { … }`.
    pub fn has_module(&self, name: &str) -> bool {
        self.module(name).is_some()
    }

    pub fn has_main(&self) -> bool {
        self.text.contains("fn main(")
    }

    fn module(&self, name: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.module_name() == Some(name))
    }

    /// The test items among `items`, and those inside the inline modules that `descend` picks.
    fn tests_among(&self, items: &[Item], descend: &dyn Fn(&str) -> bool) -> String {
        let text_of = |item: &Item| {
            if item.mark != Mark::None {
                return Some(format!("\n{}\n", &self.text[item.range.clone()]));
            }
            let name = item.module_name().filter(|name| descend(name))?;
            let inner = self.tests_among(item.children(), &|_| true);
            (!inner.is_empty()).then(|| format!("\nmod {name} {{{inner}}}\n"))
        };
        items.iter().filter_map(text_of).collect()
    }
}

impl Item {
    fn module_name(&self) -> Option<&str> {
        self.module.as_ref().map(|module| module.name.as_str())
    }

    fn body(&self) -> Option<&(Vec<Self>, usize)> {
        self.module.as_ref()?.body.as_ref()
    }

    fn children(&self) -> &[Self] {
        self.body().map_or(&[], |(items, _)| items)
    }
}

/// The edits, in order, that swap the tests among `ours` for those among `theirs`.
fn splice(
    ours: &[Item],
    end: usize,
    other: &Source,
    theirs: &[Item],
    edits: &mut Vec<(Range<usize>, String)>,
) {
    for item in ours {
        if item.mark != Mark::None {
            edits.push((item.range.clone(), String::new()));
        } else if let Some((inner, close)) = item.body() {
            let is_twin =
                |it: &&Item| it.mark == Mark::None && it.module_name() == item.module_name();
            splice(
                inner,
                *close,
                other,
                theirs.iter().find(is_twin).map_or(&[], Item::children),
                edits,
            );
        }
    }
    let we_lack =
        |name: &str| !ours.iter().any(|it| it.mark == Mark::None && it.module_name() == Some(name));
    edits.push((end..end, other.tests_among(theirs, &we_lack)));
}

/// The items of a file or an inline module, and what its inner attributes say.
fn scan(tokens: TokenStream, depth: usize) -> (Vec<Item>, Mark) {
    let (mut items, mut inner_mark) = (Vec::new(), Mark::None);
    let (mut start, mut mark, mut words) = (None, Mark::None, Vec::new());
    let is_punct =
        |token: &TokenTree, c| matches!(token, TokenTree::Punct(it) if it.as_char() == c);
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let range = token.span().byte_range();
        if words.is_empty() && is_punct(&token, '#') {
            let is_inner = tokens.next_if(|next| is_punct(next, '!')).is_some();
            let Some(TokenTree::Group(attribute)) = tokens.next() else { continue };
            if is_inner {
                inner_mark = inner_mark.max(mark_of(&attribute));
            } else {
                mark = mark.max(mark_of(&attribute));
                start.get_or_insert(range.start);
            }
            continue;
        }
        let item_start = *start.get_or_insert(range.start);
        let braces = match &token {
            TokenTree::Ident(word) if word != "pub" => {
                words.push(word.to_string());
                continue;
            }
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Brace && !ends_in_semicolon(&words) =>
            {
                Some(group)
            }
            _ if is_punct(&token, ';') => None,
            _ => continue,
        };
        let module = match &words[..] {
            [keyword, name] if keyword == "mod" && depth < MAX_DEPTH => {
                let body = braces.map(|braces| {
                    let (inner, inner_mark) = scan(braces.stream(), depth + 1);
                    mark = mark.max(inner_mark);
                    (inner, range.end - 1)
                });
                Some(Module { name: name.clone(), body })
            }
            _ => None,
        };
        let is_import = words.first().is_some_and(|word| word == "use");
        items.push(Item { range: item_start..range.end, mark, is_import, module });
        (start, mark, words) = (None, Mark::None, Vec::new());
    }
    (items, inner_mark)
}

/// Whether braces do not end an item that starts with `words`.
fn ends_in_semicolon(words: &[String]) -> bool {
    match words {
        [first, second, ..] if first == "const" => {
            !["fn", "unsafe", "async", "extern"].contains(&&**second)
        }
        [first, ..] => ["use", "static", "type"].contains(&&**first),
        [] => false,
    }
}

fn mark_of(attribute: &Group) -> Mark {
    let tokens: Vec<_> = attribute.stream().into_iter().collect();
    let path = tokens.iter().take_while(|token| !matches!(token, TokenTree::Group(_)));
    match (&tokens[..], path.last()) {
        ([TokenTree::Ident(name), TokenTree::Group(condition)], _) if name == "cfg" => {
            if needs_test(condition) { Mark::ForTests } else { Mark::None }
        }
        (_, Some(TokenTree::Ident(last)))
            if ["test", "rstest", "test_case"].iter().any(|it| last == it) =>
        {
            Mark::Test
        }
        _ => Mark::None,
    }
}

/// `(test)` or `(all(…, test, …))`
fn needs_test(condition: &Group) -> bool {
    let is_test = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "test");
    match &condition.stream().into_iter().collect::<Vec<_>>()[..] {
        [TokenTree::Ident(all), TokenTree::Group(terms)] if all == "all" => {
            terms.stream().into_iter().any(|term| is_test(&term))
        }
        terms => terms.iter().any(is_test),
    }
}

/// The `mod name;` that brings a file into its crate.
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
        let is_for_tests = Source::new(version.text(&parent)?).module(name)?.mark != Mark::None;
        Some(Declaration { parent, name: name.to_owned(), is_for_tests })
    })
}
