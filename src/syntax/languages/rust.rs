//! This table reads Rust, with its own test harness, rstest and insta.

use std::borrow::Cow;

use super::{
    ImportedName, Insertions, LanguageTable, TestItem, enclosing_type, is_named_like_an_assertion,
    start_with, stem_or_folder, wrap,
};
use crate::ecosystems::Language;
use crate::syntax::assertions::{condition, equality, failure, raising};
use crate::syntax::{Assertion, Grade, Kind, Node};

pub(super) const RUST: LanguageTable = LanguageTable {
    languages: &[Language::Rust],
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    prepare,
    kind,
    module_name: |path| stem_or_folder(path, "mod"),
    owner,
    imports,
    has_only_boolean_conditions: true,
    second_definition_hides_first: false,
    catches_all: |_| false,
    drops_error: |_| false,
    is_untyped_cast: |_| false,
    suppressions: &["[allow(", "![allow(", "[expect(", "![expect("],
    directives: &["cbindgen:", "LCOV_EXCL", "grcov-excl"],
    doc_tests,
    is_inline_test,
    test_item,
    is_setup: |node| {
        node.grammar_name() == "inner_attribute_item"
            && node.text().starts_with("#![cfg")
            && !needs_test(node)
    },
    assertions,
    may_assert: |call| is_named_like_an_assertion(call) && call.last_name() != "expect",
    skips: &["ignore"],
    is_inline_snapshot,
    mocked: |_| Vec::new(),
    detects_tests,
    is_special_function: |name| {
        [
            "main",
            "fmt",
            "hash",
            "drop",
            "clone",
            "default",
            "eq",
            "cmp",
            "partial_cmp",
            "deref",
            "deref_mut",
            "size_hint",
            "source",
        ]
        .contains(&name)
    },
    wrong_answers,
};

/// Disguises the assertion macros as functions, since the grammar does not parse a macro's arguments.
fn prepare(text: &str) -> Cow<'_, str> {
    text.replace("assert!(", "assert_(")
        .replace("assert_eq!(", "assert_eq_(")
        .replace("assert_ne!(", "assert_ne_(")
        .into()
}

fn kind(node: tree_sitter::Node) -> Kind {
    match node.kind() {
        "line_comment" | "block_comment" | "shebang" => Kind::Comment,
        "identifier" | "field_identifier" | "type_identifier" | "shorthand_field_identifier" => {
            Kind::Identifier
        }
        "string_literal" | "raw_string_literal" | "char_literal" => Kind::String,
        "integer_literal" | "float_literal" => Kind::Number,
        "boolean_literal" => Kind::Boolean,
        "array_expression" | "tuple_expression" => Kind::List,
        "token_tree" if node.child(0).is_some_and(|it| it.kind() == "[") => Kind::List,
        "token_tree" | "arguments" => Kind::Arguments,
        "field_initializer" => Kind::Pair,
        "parenthesized_expression"
        | "expression_statement"
        | "await_expression"
        | "try_expression"
        | "reference_expression"
        | "match_pattern" => Kind::Wrapper,
        "unary_expression" | "negative_literal" => Kind::Unary,
        "binary_expression" => Kind::Binary,
        "field_expression" | "scoped_identifier" | "scoped_type_identifier" => Kind::Member,
        "index_expression" => Kind::Index,
        "call_expression" | "macro_invocation" => Kind::Call,
        "let_declaration" | "assignment_expression" | "const_item" | "static_item" => Kind::Binding,
        "block" => Kind::Block,
        "if_expression" => Kind::If,
        "match_expression" => Kind::Switch,
        "match_arm" => Kind::Case,
        "for_expression" | "while_expression" | "loop_expression" => Kind::Loop,
        "return_expression" => Kind::Return,
        "use_declaration" | "extern_crate_declaration" => Kind::Import,
        "attribute_item" => Kind::Attribute,
        "function_item" | "function_signature_item" | "macro_definition" => Kind::Function,
        "closure_expression" => Kind::Lambda,
        "parameters" | "closure_parameters" => Kind::Parameters,
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" => Kind::Type,
        "field_declaration" | "enum_variant" => Kind::Field,
        "mod_item" => Kind::Module,
        _ => Kind::Other,
    }
}

fn owner(node: Node) -> Option<Node> {
    let implemented = node
        .ancestors()
        .find(|it| it.grammar_name() == "impl_item")
        .and_then(|it| it.field("type"));
    implemented.map(|it| it.field("type").unwrap_or(it)).or(enclosing_type(node))
}

fn imports(node: Node) -> Vec<ImportedName> {
    match node.grammar_name() {
        "use_declaration" => {
            node.field("argument").map_or(Vec::new(), |tree| imports_below("", tree))
        }
        _ => Vec::new(),
    }
}

fn imports_below(prefix: &str, tree: Node) -> Vec<ImportedName> {
    let text = |name| tree.field(name).map_or("", Node::text);
    let statement = format!("use {prefix}{};", tree.text());
    match tree.grammar_name() {
        "use_list" => tree.children().flat_map(|it| imports_below(prefix, it)).collect(),
        "scoped_use_list" => tree
            .last()
            .map_or(Vec::new(), |it| imports_below(&format!("{prefix}{}::", text("path")), it)),
        "use_as_clause" => {
            vec![ImportedName::new(
                text("alias"),
                tree.first().map_or("", Node::last_name),
                statement,
            )]
        }
        "use_wildcard" => vec![ImportedName::new("*", "*", statement)],
        "self" => {
            let path = prefix.trim_end_matches(':');
            let name = path.rsplit(':').next().unwrap_or(path);
            vec![ImportedName::new(name, name, format!("use {path};"))]
        }
        _ => vec![ImportedName::new(tree.last_name(), tree.last_name(), statement)],
    }
}

/// Returns the code blocks that rustdoc runs. A block's first line is its fence's tags, since `ignore` there stops it
/// from running.
fn doc_tests<'a>(lines: &[&'a str]) -> Vec<Vec<&'a str>> {
    const TAGS: &[&str] = &["rust", "should_panic", "no_run", "compile_fail", "edition"];
    let is_in_block_comment =
        lines.first().is_some_and(|it| it.starts_with("/**") || it.starts_with("/*!"));
    let docs = lines
        .iter()
        .filter(|it| is_in_block_comment || it.starts_with("///") || it.starts_with("//!"));
    let mut docs = docs.map(|it| it.trim_start_matches(['/', '!', '*']).trim());
    let mut tests = Vec::new();
    while let Some(tags) = docs.find_map(|line| line.strip_prefix("```")) {
        let code = docs.by_ref().take_while(|line| !line.starts_with("```"));
        let block: Vec<_> = [tags]
            .into_iter()
            .chain(code.filter(|it| !it.is_empty() && !it.starts_with("//")))
            .collect();
        if !tags.contains("ignore")
            && (tags.is_empty() || TAGS.iter().any(|tag| tags.starts_with(tag)))
        {
            tests.push(block);
        }
    }
    tests
}

fn is_inline_test(node: Node) -> bool {
    !matches!(node.kind(), Kind::Attribute | Kind::Comment)
        && (node.attributes().any(|it| needs_test(it) || makes_test(it))
            || says_it_is_for_tests(node))
}

/// Returns whether this file or module has `#![cfg(test)]` in it.
pub fn says_it_is_for_tests(node: Node) -> bool {
    let body = if node.is(Kind::Module) {
        node.field("body")
    } else {
        node.parent().is_none().then_some(node)
    };
    let mut items = body.into_iter().flat_map(Node::children);
    items.any(|it| it.grammar_name() == "inner_attribute_item" && needs_test(it))
}

/// Returns the last name of an attribute's path: `test` for `#[tokio::test(…)]`.
pub fn attribute_name(attribute: Node<'_>) -> &str {
    attribute.first().and_then(Node::first).map_or("", Node::last_name)
}

/// Returns whether this attribute makes a function a test.
pub fn makes_test(attribute: Node) -> bool {
    ["test", "rstest", "test_case"].contains(&attribute_name(attribute))
}

/// Returns whether this attribute is `cfg(test)` or `cfg(all(…, test, …))`.
pub fn needs_test(attribute: Node) -> bool {
    let terms = attribute.first().and_then(|it| it.field("arguments"));
    let is_all = |it: &Node| it.first().is_some_and(|it| it.text() == "all");
    let terms = terms.filter(is_all).and_then(Node::last).or(terms);
    attribute_name(attribute) == "cfg"
        && terms.is_some_and(|it| it.children().any(|it| it.text() == "test"))
}

fn test_item(node: Node) -> Option<TestItem> {
    match node.kind() {
        Kind::Function if node.attributes().any(makes_test) => {
            Some(TestItem::Test { name: node.field("name")? })
        }
        Kind::Module => {
            let modifiers = node
                .attributes()
                .filter(|it| attribute_name(*it) == "cfg" && it.text() != "#[cfg(test)]");
            Some(TestItem::Group {
                name: node.field("name")?,
                body: node.field("body")?,
                modifiers: modifiers.collect(),
            })
        }
        // A macro such as `proptest!` counts as one test.
        Kind::Call if node.text().contains("#[test]") => {
            let follows_fn =
                |it: &Node| it.earlier_siblings().next().is_some_and(|it| it.text() == "fn");
            Some(TestItem::Test { name: node.descendants().find(follows_fn)? })
        }
        _ => None,
    }
}

fn assertions(node: Node) -> Vec<Assertion> {
    if node.is(Kind::Attribute) && attribute_name(node) == "should_panic" {
        return raising(None, node.text().contains('"'));
    }
    // Inside another macro, an assertion is only its name.
    if node.is(Kind::Identifier)
        && node.text().contains("assert")
        && node.parent().is_some_and(|it| it.grammar_name() == "token_tree")
    {
        return Grade::Partial.once();
    }
    if !node.is(Kind::Call) {
        return Vec::new();
    }
    match (node.last_name(), &node.arguments()[..]) {
        ("assert" | "debug_assert", [claim, ..])
            if claim.last_name() == "matches"
                && claim.text().replace(' ', "").contains(",Some(_))") =>
        {
            Grade::Presence.once()
        }
        ("assert" | "debug_assert", [claim, ..]) => condition(*claim, true),
        ("assert_eq" | "debug_assert_eq", [a, b, ..]) => equality(*a, *b, true),
        ("assert_ne" | "debug_assert_ne", [a, b, ..]) => equality(*a, *b, false),
        ("panic" | "unreachable", _) => failure(node),
        ("unwrap_err" | "expect_err", _) => Grade::Partial.once(),
        (name, _) if is_snapshot_macro(name) => Grade::Snapshot.once(),

        _ => Vec::new(),
    }
}

fn is_snapshot_macro(name: &str) -> bool {
    name.starts_with("assert_") && name.ends_with("snapshot")
}

fn is_inline_snapshot(node: Node) -> bool {
    let follows_at = node.earlier_siblings().next().is_some_and(|it| it.text() == "@");
    node.is(Kind::String) && follows_at
}

fn detects_tests(node: Node) -> bool {
    match node.kind() {
        Kind::Call => node.last_name() == "cfg" && node.descendants().any(|it| it.text() == "test"),
        Kind::Attribute => node.text() == "#[cfg(not(test))]",
        _ => false,
    }
}

/// The lints are allowed in the text, since a flag would have cargo build every dependency again.
fn wrong_answers(function: Node) -> Option<Insertions> {
    let mut insertions = wrong_results(function)?;
    insertions.push((function.range().start, "#[allow(warnings, unused)] ".to_owned()));
    Some(insertions)
}

fn wrong_results(function: Node) -> Option<Insertions> {
    let Some(result) = function.field("return_type") else {
        return start_with(function, "if true { return; }");
    };
    if result.text().contains("Result<()") {
        return start_with(function, "if true { return Ok(()); }");
    }
    let Some(wrong) = wrong_value(result) else {
        // With no input, the default may well be the right answer.
        function.field("parameters")?.first()?;
        let is_result = result.field("type").is_some_and(|it| it.text().ends_with("Result"));
        let value = if is_result { "Ok(Default::default())" } else { "Default::default()" };
        return start_with(function, &format!("if true {{ return {value}; }}"));
    };
    let annotation = if result.text().contains("impl ") {
        String::new()
    } else {
        format!(": {}", result.text())
    };
    let values = [function.field("body")?].into_iter().chain(function.returned_values()).collect();
    Some(wrap(values, &format!("{{ let v{annotation} = "), &format!("; {wrong} }}")))
}

/// Returns an expression that makes `v`, of this type, wrong.
fn wrong_value(of_type: Node) -> Option<String> {
    let argument = || wrong_value(of_type.field("type_arguments")?.first()?);
    let wrong = match of_type.field("type").unwrap_or(of_type).text().rsplit("::").next()? {
        "bool" => "!v",
        "f32" | "f64" => "v + 1.0",
        "char" => "if v == 'x' { 'y' } else { 'x' }",
        "String" if of_type.text().starts_with('&') => return None,
        "String" => "v + \"x\"",
        "str" => "if v == \"x\" { \"y\" } else { \"x\" }",
        "Vec" => "{ let mut v = v; v.pop(); v }",
        "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" | "VecDeque" => {
            "v.into_iter().skip(1).collect()"
        }
        "Option" => {
            return Some(
                argument().map_or("v.filter(|_| false)".into(), |it| format!("v.map(|v| {it})")),
            );
        }
        "Result" => return Some(format!("v.map(|v| {})", argument()?)),
        _ if of_type.grammar_name() == "primitive_type" => "v.wrapping_add(1)",
        _ if of_type.text().starts_with("impl Iterator") => "v.skip(1)",
        _ if of_type.grammar_name() == "tuple_type" => {
            let part = |(n, it)| {
                format!("{{ let v = v.{n}; {} }},", wrong_value(it).unwrap_or("v".into()))
            };
            of_type.children().find_map(wrong_value)?;
            return Some(format!(
                "({})",
                of_type.children().enumerate().map(part).collect::<String>()
            ));
        }
        _ => return None,
    };
    Some(wrong.to_owned())
}
