//! This table reads Go, with the `testing` package and testify.

use super::{
    ImportedName, Insertions, LanguageTable, TestItem, enclosing_type, has_child,
    is_named_like_an_assertion, start_with, wrap,
};
use crate::ecosystems::Language;
use crate::syntax::assertions::{failure, named};
use crate::syntax::{Assertion, Grade, Kind, Node};

pub const GO: LanguageTable = LanguageTable {
    languages: &[Language::Go],
    grammar: || tree_sitter_go::LANGUAGE.into(),
    prepare: |text| text.into(),
    kind,
    module_name: |path| path.folder().file_name().to_owned(),
    owner,
    imports,
    has_only_boolean_conditions: true,
    second_definition_hides_first: false,
    catches_all,
    drops_error,
    is_untyped_cast: |_| false,
    suppressions: &["nolint", "lint:ignore", "lint:file-ignore", "nosec", "revive:disable"],
    directives: &[
        "go:",
        "+build",
        "+kubebuilder",
        "+k8s",
        "cgo ",
        "include <",
        "include \"",
        "coverage-ignore",
    ],
    doc_tests,
    is_inline_test: |_| false,
    test_item,
    is_setup,
    assertions,
    may_assert: |call| {
        is_named_like_an_assertion(call) || call.arguments().iter().any(|it| it.text() == "t")
    },
    skips: &["Skip", "Skipf", "SkipNow"],
    is_inline_snapshot: |_| false,
    mocked: |_| Vec::new(),
    detects_tests,
    is_special_function: |name| {
        ["main", "init", "String", "GoString", "Error", "Unwrap", "Len", "Less", "Swap"]
            .contains(&name)
    },
    wrong_answers,
};

fn kind(node: tree_sitter::Node) -> Kind {
    match node.kind() {
        "comment" => Kind::Comment,
        "identifier" | "field_identifier" | "type_identifier" | "package_identifier" => {
            Kind::Identifier
        }
        "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => Kind::String,
        "int_literal" | "float_literal" => Kind::Number,
        "true" | "false" => Kind::Boolean,
        "nil" => Kind::Null,
        "literal_value" if has_child(node, "keyed_element") => Kind::Map,
        "literal_value" => Kind::List,
        "keyed_element" => Kind::Pair,
        "parenthesized_expression"
        | "expression_statement"
        | "expression_list"
        | "literal_element" => Kind::Wrapper,
        "unary_expression" => Kind::Unary,
        "binary_expression" => Kind::Binary,
        "selector_expression" | "qualified_type" => Kind::Member,
        "index_expression" => Kind::Index,
        "call_expression" => Kind::Call,
        "argument_list" => Kind::Arguments,
        "short_var_declaration" | "assignment_statement" | "const_spec" | "var_spec" => {
            Kind::Binding
        }
        "block" | "statement_list" => Kind::Block,
        "if_statement" => Kind::If,
        "expression_switch_statement" => Kind::Switch,
        "expression_case" => Kind::Case,
        "for_statement" => Kind::Loop,
        "return_statement" => Kind::Return,
        "import_declaration" | "package_clause" => Kind::Import,
        "const_declaration" | "var_declaration" | "var_spec_list" | "type_declaration" => {
            Kind::Declaration
        }
        "function_declaration" | "method_declaration" => Kind::Function,
        "func_literal" => Kind::Lambda,
        "parameter_list" => Kind::Parameters,
        "type_spec" | "type_alias" => Kind::Type,
        "field_declaration" | "method_elem" => Kind::Field,
        _ => Kind::Other,
    }
}

fn owner(node: Node) -> Option<Node> {
    let receiver = node.field("receiver").into_iter().flat_map(Node::descendants);
    receiver.into_iter().find(|it| it.grammar_name() == "type_identifier").or(enclosing_type(node))
}

fn imports(node: Node) -> Vec<ImportedName> {
    let Some(path) = node.field("path").filter(|_| node.grammar_name() == "import_spec") else {
        return Vec::new();
    };
    let path = path.value();
    let name = match node.field("name").map(Node::text) {
        Some("." | "_") => "*",
        alias => alias.or(path.rsplit('/').next()).unwrap_or_default(),
    };
    vec![ImportedName::new(name, name, node.text().to_owned())]
}

/// Returns whether this is a statement that recovers from a panic and drops its value.
fn catches_all(node: Node) -> bool {
    ["expression_statement", "assignment_statement"].contains(&node.grammar_name())
        && ["recover()", "_ = recover()"].contains(&node.text())
}

/// Returns whether this gives `_` the error of a call that reads input, in a function that returns an error itself.
/// The tree has no types, so only the standard library's names for such calls are known.
fn drops_error(node: Node) -> bool {
    const READERS: &[&str] =
        &["Atoi", "Parse", "Unmarshal", "Decode", "ReadFile", "ReadAll", "Open"];
    if !node.is(Kind::Binding) {
        return false;
    }
    let last = |side| node.field(side).and_then(Node::last);
    let reads =
        |it: Node| it.is(Kind::Call) && READERS.iter().any(|name| it.last_name().starts_with(name));
    let results = || node.enclosing_function()?.field("result");
    last("left").is_some_and(|it| it.text() == "_")
        && last("right").is_some_and(reads)
        && results().is_some_and(|it| it.text().trim_end_matches(')').ends_with("error"))
}

/// Returns the expected output of an example, which Go keeps in a comment.
fn doc_tests<'a>(lines: &[&'a str]) -> Vec<Vec<&'a str>> {
    let lines = lines.iter().map(|it| it.trim_start_matches('/').trim());
    let output: Vec<_> = lines
        .skip_while(|it| !it.starts_with("Output:") && !it.starts_with("Unordered output:"))
        .collect();
    Vec::from_iter((!output.is_empty()).then_some(output))
}

fn test_item(node: Node) -> Option<TestItem> {
    let name =
        node.field("name").filter(|it| node.is(Kind::Function) && it.text() != "TestMain")?;
    ["Test", "Example", "Fuzz"]
        .iter()
        .any(|it| name.text().starts_with(it))
        .then_some(TestItem::Test { name })
}

fn is_setup(node: Node) -> bool {
    let name = node.field("name").map_or("", Node::text);
    ["TestMain", "init", "SetupTest", "SetupSuite"].contains(&name)
        || node.text().starts_with("//go:build")
}

fn assertions(node: Node) -> Vec<Assertion> {
    if node.is(Kind::Function) && !node.doc_tests().is_empty() {
        return Grade::Exact.once();
    }
    if !node.is(Kind::Call) {
        return Vec::new();
    }
    let mut values = node.arguments();
    values.retain(|it| it.text() != "t");
    match (node.chain_start().text(), node.last_name()) {
        ("assert" | "require", "New") => Vec::new(),
        ("assert" | "require" | "is", name) => named(name.trim_end_matches('f'), &values, false),
        (
            "t" | "tt" | "tb" | "b" | "f",
            "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow",
        ) => failure(node),
        (
            "s" | "suite",
            name @ ("Equal" | "True" | "False" | "Nil" | "NotNil" | "NoError" | "Len"),
        ) => named(name, &values, false),
        _ => Vec::new(),
    }
}

fn detects_tests(node: Node) -> bool {
    match node.kind() {
        Kind::Member => node.text() == "testing.Testing",
        Kind::String => ["test.v", "-test.", ".test"].contains(&&*node.value()),
        _ => false,
    }
}

fn wrong_answers(function: Node) -> Option<Insertions> {
    let results: Vec<(Option<Node>, &str)> = match function.field("result") {
        None => return start_with(function, "if true { return };"),
        Some(list) if list.is(Kind::Parameters) => {
            list.children().flat_map(names_and_types).collect()
        }
        Some(only) => vec![(None, only.text())],
    };
    if let [(_, "error")] = results[..] {
        return start_with(function, "if true { return nil };");
    }
    let types: Vec<_> = results.iter().map(|(_, of_type)| *of_type).collect();
    if types.iter().all(|it| wrong_value(it, "v").is_none()) {
        // With no input, the zero value may well be the right answer.
        function.field("parameters")?.first().or(function.field("receiver"))?;
        let zeros: Vec<_> = types.iter().map(|it| format!("*new({it})")).collect();
        return start_with(function, &format!("if true {{ return {} }};", zeros.join(", ")));
    }
    let numbered =
        || types.iter().enumerate().map(|(number, of_type)| (format!("v{number}"), of_type));
    let parameters: Vec<_> =
        numbered().map(|(name, of_type)| format!("{name} {of_type}")).collect();
    let values: Vec<_> =
        numbered().map(|(name, of_type)| wrong_value(of_type, &name).unwrap_or(name)).collect();
    let spoil = format!(
        " func({}) ({}) {{ return {} }}(",
        parameters.join(", "),
        types.join(", "),
        values.join(", ")
    );

    let names: Vec<_> = results.iter().filter_map(|(name, _)| name.map(Node::text)).collect();
    let bare = function.returns().filter(|it| it.first().is_none());
    let named = bare.map(|it| (it.range().end, format!("{spoil}{})", names.join(", "))));
    Some(named.chain(wrap(function.returned_values(), &spoil, ")")).collect())
}

fn names_and_types(declaration: Node<'_>) -> Vec<(Option<Node<'_>>, &str)> {
    let of_type = declaration.field("type").map_or("", Node::text);
    match declaration.field("name") {
        Some(_) => declaration.fields("name").map(|name| (Some(name), of_type)).collect(),
        None => vec![(None, of_type)],
    }
}

/// Returns an expression that makes the variable `v`, of this type, wrong.
fn wrong_value(of_type: &str, v: &str) -> Option<String> {
    Some(match of_type.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "bool" => format!("!{v}"),
        "string" => format!("{v} + \"x\""),
        "int" | "uint" | "float" | "byte" | "rune" | "time.Duration" => format!("{v} + 1"),
        slice if slice.starts_with("[]") => format!("{v}[:len({v})/2]"),
        map if map.starts_with("map[") => format!("{of_type}{{}}"),
        pointer if pointer.starts_with('*') => "nil".to_owned(),
        _ => return None,
    })
}
