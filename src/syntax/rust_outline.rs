//! An outline lists the items of a Rust file, and says which of them are there for tests.

use std::ops::Range;

use super::languages::rust::{attribute_name, makes_test, needs_test, says_it_is_for_tests};
use super::{Kind, Node, Source};

const FOR_TESTS: &str = "#[cfg(test)]";

pub struct RustOutline {
    pub items: Vec<RustItem>,
    /// This is set if the file has `#![cfg(test)]`.
    pub is_all_tests: bool,
}

#[derive(Default)]
pub struct RustItem {
    /// This includes its attributes and doc comments.
    pub range: Range<usize>,
    pub mark: TestAttribute,
    pub is_import: bool,
    pub is_main: bool,
    pub module: Option<Module>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestAttribute {
    #[default]
    None,
    /// `#[cfg(test)]`
    ForTests,
    /// `#[test]`
    Test,
}

pub struct Module {
    pub name: String,
    /// This is the file that a `#[path = "…"]` attribute gives.
    pub path: Option<String>,
    /// The body is the items in its braces, and where those close. It is `None` for `mod name;`.
    pub body: Option<(Vec<RustItem>, usize)>,
}

impl RustOutline {
    /// Returns the outline of `text`. A file that is too broken or too large to outline is taken to end in its tests,
    /// as most do.
    pub fn of(text: &str) -> Self {
        let source = Source::parse(&"lib.rs".into(), text);
        if let Some(root) =
            source.as_ref().map(Source::root).filter(|it| it.all_children().all(is_whole))
        {
            return Self { items: items_in(root), is_all_tests: says_it_is_for_tests(root) };
        }
        let tests = text.find(FOR_TESTS).map(|start| RustItem {
            range: start..text.trim_end().len(),
            mark: TestAttribute::ForTests,
            ..RustItem::default()
        });
        Self { items: Vec::from_iter(tests), is_all_tests: false }
    }

    /// Returns the position of the first item with `#[cfg(test)]`, in any inline module.
    pub fn start_of_inline_tests(&self) -> Option<usize> {
        fn first(items: &[RustItem]) -> Option<usize> {
            items.iter().find_map(|it| {
                if it.mark == TestAttribute::ForTests {
                    Some(it.range.start)
                } else {
                    first(it.children())
                }
            })
        }
        first(&self.items)
    }
}

impl RustItem {
    pub fn module_name(&self) -> Option<&str> {
        self.module.as_ref().map(|module| module.name.as_str())
    }

    pub fn body(&self) -> Option<&(Vec<Self>, usize)> {
        self.module.as_ref()?.body.as_ref()
    }

    pub fn children(&self) -> &[Self] {
        self.body().map_or(&[], |(items, _)| items)
    }
}

/// Returns whether the parser found where an item ends, whatever errors there are inside it.
fn is_whole(item: Node) -> bool {
    let count = |brackets: [&str; 3]| {
        item.descendants()
            .filter(|it| it.is(Kind::Punctuation) && brackets.contains(&it.text()))
            .count()
    };
    let hides_tests = |it: Node| it.grammar_name() == "ERROR" && it.text().contains(FOR_TESTS);
    !item.source().has_errors()
        || count(["(", "[", "{"]) == count([")", "]", "}"]) && !item.descendants().any(hides_tests)
}

fn items_in(body: Node) -> Vec<RustItem> {
    let mut items: Vec<RustItem> = Vec::new();
    for node in body.children() {
        match (node.grammar_name(), items.last_mut()) {
            ("attribute_item" | "inner_attribute_item", _) => {}
            // Inside a module, the grammar parts a macro's call from its semicolon.
            ("empty_statement", Some(call)) => call.range.end = node.range().end,
            _ => items.push(item(node)),
        }
    }
    items
}

fn item(node: Node) -> RustItem {
    let above = node
        .earlier_siblings()
        .take_while(|it| matches!(it.kind(), Kind::Attribute | Kind::Comment));
    let is_attached = |it: &Node| {
        it.is(Kind::Attribute) || ["///", "/**"].iter().any(|doc| it.text().starts_with(doc))
    };
    let first = above.filter(is_attached).last().unwrap_or(node);
    let mark = if node.attributes().any(makes_test) {
        TestAttribute::Test
    } else if node.attributes().any(needs_test) || says_it_is_for_tests(node) {
        TestAttribute::ForTests
    } else {
        TestAttribute::None
    };
    let name = node.field("name").map_or("", Node::text);
    let module = node.is(Kind::Module).then(|| {
        let path = node.attributes().find(|it| attribute_name(*it) == "path");
        Module {
            name: name.to_owned(),
            path: path.and_then(|it| Some(it.first()?.field("value")?.value().into_owned())),
            body: node.field("body").map(|body| (items_in(body), body.range().end - 1)),
        }
    });
    RustItem {
        range: first.range().start..node.range().end,
        mark,
        is_import: node.is(Kind::Import),
        is_main: node.is(Kind::Function) && name == "main",
        module,
    }
}
