//! This table reads Python, with pytest, unittest, doctest and syrupy.

use super::{
    ImportedName, Insertions, LanguageTable, TestItem, enclosing_type, has_child,
    is_named_like_an_assertion, returns_its_input, stem_or_folder, wrap,
};
use crate::ecosystems::Language;
use crate::syntax::assertions::{condition, failure, named, raising};
use crate::syntax::{Assertion, Grade, Kind, Node, Symbol};

pub const PYTHON: LanguageTable = LanguageTable {
    languages: &[Language::Python],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    prepare: |text| text.into(),
    kind,
    module_name: |path| stem_or_folder(path, "__init__"),
    owner: enclosing_type,
    imports,
    has_only_boolean_conditions: false,
    second_definition_hides_first: true,
    catches_all,
    drops_error: |_| false,
    is_untyped_cast: |_| false,
    suppressions: &[
        "noqa",
        "type: ignore",
        "type:ignore",
        "pyright: ignore",
        "ty: ignore",
        "pyrefly: ignore",
        "pylint: disable",
        "pylint:disable",
        "pylint: skip-file",
        "ruff: noqa",
        "flake8: noqa",
        "mypy: ignore-errors",
        "mypy: disable",
        "nosec",
    ],
    directives: &[
        "type:", "pragma:", "pylint:", "pyright:", "mypy:", "ruff:", "fmt:", "isort:", "cython:",
        "-*-", "coding:", "coding=",
    ],
    doc_tests,
    is_inline_test: |_| false,
    test_item,
    is_setup,
    assertions,
    may_assert: is_named_like_an_assertion,
    skips: &[
        "skip",
        "skipif",
        "skipIf",
        "skipUnless",
        "skipTest",
        "SkipTest",
        "xfail",
        "expectedFailure",
        "importorskip",
    ],
    is_inline_snapshot,
    mocked,
    detects_tests,
    is_special_function: |name| name.starts_with("__") && name.ends_with("__"),
    wrong_answers,
};

fn kind(node: tree_sitter::Node) -> Kind {
    let is_plain_string =
        |it: tree_sitter::Node| it.kind() == "string" && !has_child(it, "interpolation");
    match node.kind() {
        "comment" | "line_continuation" => Kind::Comment,
        "expression_statement"
            if node.child_count() == 1 && node.child(0).is_some_and(is_plain_string) =>
        {
            Kind::Comment
        }
        "identifier" => Kind::Identifier,
        "string" if is_plain_string(node) => Kind::String,
        "string" => Kind::Template,
        "integer" | "float" => Kind::Number,
        "true" | "false" => Kind::Boolean,
        "none" => Kind::Null,
        "list" | "tuple" | "set" | "expression_list" => Kind::List,
        "dictionary" => Kind::Map,
        "pair" | "keyword_argument" => Kind::Pair,
        "parenthesized_expression"
        | "expression_statement"
        | "await"
        | "interpolation"
        | "case_pattern"
        | "pattern_list" => Kind::Wrapper,
        "unary_operator" | "not_operator" => Kind::Unary,
        "binary_operator" | "boolean_operator" | "comparison_operator" => Kind::Binary,
        "attribute" => Kind::Member,
        "subscript" => Kind::Index,
        "call" => Kind::Call,
        "argument_list" => Kind::Arguments,
        "assignment" => Kind::Binding,
        "block" => Kind::Block,
        "if_statement" | "elif_clause" | "conditional_expression" => Kind::If,
        "match_statement" => Kind::Switch,
        "case_clause" => Kind::Case,
        "for_statement" | "while_statement" => Kind::Loop,
        "try_statement" => Kind::Try,
        "except_clause" => Kind::Catch,
        "raise_statement" => Kind::Throw,
        "return_statement" => Kind::Return,
        "import_statement" | "import_from_statement" | "future_import_statement" => Kind::Import,
        "decorator" => Kind::Attribute,
        "decorated_definition" => Kind::Declaration,
        "function_definition" => Kind::Function,
        "lambda" => Kind::Lambda,
        "parameters" | "lambda_parameters" => Kind::Parameters,
        "class_definition" => Kind::Type,
        _ => Kind::Other,
    }
}

fn imports(node: Node) -> Vec<ImportedName> {
    if !["import_statement", "import_from_statement"].contains(&node.grammar_name()) {
        return Vec::new();
    }
    let module = node.field("module_name");
    let from = module.map_or(String::new(), |it| format!("from {} ", it.text()));
    let import = |entry: Node| {
        let item = entry.field("name").unwrap_or(entry).text();
        let first = item.split('.').next().unwrap_or(item);
        let statement = format!("{from}import {}", entry.text());
        match entry.field("alias") {
            Some(alias) if module.is_some() => ImportedName::new(alias.text(), item, statement),
            // A module is what its alias says, wherever it has moved.
            Some(alias) => ImportedName::new(alias.text(), alias.text(), statement),
            None => ImportedName::new(first, first, statement),
        }
    };
    node.children().filter(|it| Some(*it) != module).map(import).collect()
}

fn catches_all(node: Node) -> bool {
    let is_wide = |it: Node| ["Exception", "BaseException", "AssertionError"].contains(&it.text());
    match node.grammar_name() {
        "except_clause" => node.field("value").is_none_or(|it| it.descendants().any(is_wide)),
        "with_statement" => node
            .first()
            .into_iter()
            .flat_map(Node::descendants)
            .any(|it| it.last_name() == "suppress" && it.arguments().into_iter().any(is_wide)),
        _ => false,
    }
}

fn doc_tests<'a>(lines: &[&'a str]) -> Vec<Vec<&'a str>> {
    let lines: Vec<_> = lines
        .iter()
        .map(|it| it.trim_start_matches("r\"").trim_matches('"').trim_end_matches("'''"))
        .collect();
    let paragraphs = lines.chunk_by(|_, next| {
        !next.is_empty() && !next.starts_with(">>>") && !next.starts_with("```")
    });
    paragraphs.filter(|lines| lines[0].starts_with(">>>")).map(<[_]>::to_vec).collect()
}

fn test_item(node: Node) -> Option<TestItem> {
    let name = node.field("name")?;
    let is_test = |it: Node| {
        it.is(Kind::Function)
            && it.field("name").is_some_and(|it| it.text().starts_with("test"))
            && !it.attributes().any(|it| it.last_name() == "fixture")
    };
    if is_test(node) {
        return Some(TestItem::Test { name });
    }
    let body = node.field("body").filter(|_| node.is(Kind::Type))?;
    let bases = node.field("superclasses").into_iter().flat_map(Node::children);
    let modifiers =
        node.attributes().chain(bases.filter(|it| it.last_name() != "TestCase")).collect();
    body.children().map(Node::declared).any(is_test).then_some(TestItem::Group {
        name,
        body,
        modifiers,
    })
}

fn is_setup(node: Node) -> bool {
    const HOOKS: &[&str] = &[
        "setup",
        "teardown",
        "asyncsetup",
        "asyncteardown",
        "pytest",
        "collect_ignore",
        "__test__",
    ];
    let changes_another = node.is(Kind::Binding)
        && node.first().is_some_and(|it| matches!(it.kind(), Kind::Member | Kind::Index));
    match Symbol::at(node) {
        Some(symbol) => {
            changes_another
                || HOOKS.iter().any(|hook| symbol.name.to_lowercase().starts_with(hook))
                || node.attributes().any(|it| it.text().contains("autouse"))
        }
        None => {
            !node.is(Kind::Comment)
                && !["pass", "if __name__", "if TYPE_CHECKING"]
                    .iter()
                    .any(|it| node.text().starts_with(it))
        }
    }
}

fn assertions(node: Node) -> Vec<Assertion> {
    if node.grammar_name() == "assert_statement" {
        let Some(claim) = node.first() else { return Vec::new() };
        let is_snapshot = |it: Node| it.chain_start().text().starts_with("snapshot");
        let has_snapshot =
            claim.bare().is(Kind::Binary) && claim.bare().children().any(is_snapshot);
        return if has_snapshot { Grade::Snapshot.once() } else { condition(claim, true) };
    }
    if node.is(Kind::Throw) && node.first().is_some_and(|it| it.last_name() == "AssertionError") {
        return failure(node);
    }
    if !node.is(Kind::Call) {
        return Vec::new();
    }
    let (arguments, object) = (node.arguments(), node.chain_start().text());
    match node.last_name() {
        "fail" if ["self", "pytest"].contains(&object) => failure(node),
        name @ ("raises" | "warns" | "assertRaises" | "assertRaisesRegex" | "assertWarns"
        | "assertWarnsRegex") => {
            let has_message = name.ends_with("Regex")
                || arguments.iter().any(|it| it.text().starts_with("match"));
            raising(arguments.first().copied(), has_message)
        }
        "assert_match" if object == "snapshot" => Grade::Snapshot.once(),
        name if name
            .strip_prefix("assert")
            .is_some_and(|it| it.starts_with(char::is_uppercase)) =>
        {
            named(name, &arguments, false)
        }
        _ => Vec::new(),
    }
}

fn is_inline_snapshot(node: Node) -> bool {
    let call = node.parent().filter(|it| it.is(Kind::Arguments)).and_then(Node::parent);
    !matches!(node.kind(), Kind::Pair | Kind::Punctuation)
        && call.is_some_and(|it| it.last_name() == "snapshot")
}

fn mocked(call: Node) -> Vec<Node> {
    let is_patch = call.first().is_some_and(|it| {
        ["patch.object", "monkeypatch.setattr", "mock.patch", "mocker.patch"]
            .iter()
            .any(|end| it.text().ends_with(end))
            || it.text() == "patch"
    });
    let names = call.arguments().into_iter().take(2).find(|it| it.is(Kind::String));
    Vec::from_iter(names.filter(|_| is_patch))
}

fn detects_tests(node: Node) -> bool {
    let asks_what_is_loaded = || {
        let mut around = node.ancestors().take(2);
        around.any(|it| {
            ["sys.modules", "sys.argv"].iter().any(|place| it.text().contains(place))
                && it.text().lines().count() == 1
        })
    };
    node.is(Kind::String)
        && match &*node.value() {
            "PYTEST_CURRENT_TEST" | "PYTEST_VERSION" => true,
            "pytest" | "_pytest" | "unittest" => asks_what_is_loaded(),
            _ => false,
        }
}

/// This makes the value `v` wrong, and calls itself as `w`. Objects of other types become `None`.
const WRONG: &str = "lambda w, v: (not v) if isinstance(v, bool) \
    else v + 1 if isinstance(v, __import__('numbers').Number) \
    else v + 'x' if isinstance(v, str) \
    else v + b'x' if isinstance(v, bytes) \
    else tuple(w(w, i) for i in v) or (0,) if type(v) is tuple \
    else type(v)([w(w, i) for i in v][:-1] if v else [0]) if type(v) in (list, set) \
    else ({k: w(w, v[k]) for k in list(v)[:-1]} if v else {0: 0}) if isinstance(v, dict) \
    else (w(w, i) for i in v) if hasattr(v, '__next__') \
    else 0 if v is None else None";

fn wrong_answers(function: Node) -> Option<Insertions> {
    let is_own_yield =
        |it: Node| it.grammar_name() == "yield" && it.enclosing_function() == Some(function);
    let values = function.returned_values();
    let has_result = values.iter().any(|it| !it.is(Kind::Null)) && !returns_its_input(function);
    if has_result && !function.descendants().any(is_own_yield) {
        return Some(wrap(values, &format!(" (lambda w, v: w(w, v))({WRONG}, ("), "))"));
    }
    let start = function.field("body").filter(|it| it.is(Kind::Block))?.first()?.range().start;
    let indentation = function.source().text()[..start].rsplit('\n').next()?;
    let separator =
        if indentation.trim().is_empty() { format!("\n{indentation}") } else { "; ".to_owned() };
    Some(vec![(start, format!("return{separator}"))])
}
