//! This table reads JavaScript and TypeScript, with Jest, Vitest, Mocha, Chai and `node:test`.
//!
//! The TSX grammar reads them all, which saves 1.8 MB. It takes a `<T>x` cast for a syntax error.

use super::{
    ImportedName, Insertions, LanguageTable, TestItem, enclosing_type, has_child,
    is_named_like_an_assertion, returns_its_input, start_with, stem_or_folder, wrap,
};
use crate::ecosystems::Language;
use crate::syntax::assertions::{condition, failure, named, raising};
use crate::syntax::{Assertion, Grade, Kind, Node};

pub const JAVASCRIPT: LanguageTable = LanguageTable {
    languages: &[Language::JavaScript, Language::TypeScript],
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    prepare: |text| text.into(),
    kind,
    module_name: |path| stem_or_folder(path, "index"),
    owner: enclosing_type,
    imports,
    has_only_boolean_conditions: false,
    second_definition_hides_first: false,
    catches_all: |node| node.is(Kind::Catch),
    drops_error: |_| false,
    is_untyped_cast: |node| {
        node.grammar_name() == "as_expression" && node.last().is_some_and(|it| it.text() == "any")
    },
    suppressions: &[
        "eslint-disable",
        "oxlint-disable",
        "tslint:disable",
        "biome-ignore",
        "deno-lint-ignore",
        "@ts-ignore",
        "@ts-expect-error",
        "@ts-nocheck",
    ],
    directives: &[
        "@ts-",
        "eslint",
        "global ",
        "prettier-ignore",
        "istanbul ",
        "c8 ",
        "v8 ",
        "node:coverage",
        "@jest-",
        "@vitest-",
        "@vite-",
        "@jsx",
        "@flow",
        "<reference",
        "<amd-",
        "webpack",
        "__PURE__",
        "@__",
        "sourceMappingURL",
    ],
    doc_tests: |_| Vec::new(),
    is_inline_test: |_| false,
    test_item,
    is_setup,
    assertions,
    may_assert: |call| is_named_like_an_assertion(call) && call.last_name() != "expect",
    skips: &["skip", "skipIf", "runIf", "todo", "fails", "failing", "xit", "xtest", "xdescribe"],
    is_inline_snapshot,
    mocked,
    detects_tests,
    is_special_function: |name| ["constructor", "toString", "toJSON", "valueOf"].contains(&name),
    wrong_answers,
};

fn kind(node: tree_sitter::Node) -> Kind {
    match node.kind() {
        "comment" | "hash_bang_line" => Kind::Comment,
        "property_identifier" if node.parent().is_some_and(|it| it.kind() == "enum_body") => {
            Kind::Field
        }
        "identifier"
        | "property_identifier"
        | "private_property_identifier"
        | "type_identifier"
        | "shorthand_property_identifier"
        | "shorthand_property_identifier_pattern" => Kind::Identifier,
        "template_string" if has_child(node, "template_substitution") => Kind::Template,
        "string" | "template_string" => Kind::String,
        "number" => Kind::Number,
        "true" | "false" => Kind::Boolean,
        "null" | "undefined" => Kind::Null,
        "array" => Kind::List,
        "object" => Kind::Map,
        "pair" => Kind::Pair,
        "parenthesized_expression"
        | "expression_statement"
        | "await_expression"
        | "non_null_expression"
        | "template_substitution" => Kind::Wrapper,
        "unary_expression" => Kind::Unary,
        "binary_expression" => Kind::Binary,
        "member_expression" | "nested_type_identifier" => Kind::Member,
        "subscript_expression" => Kind::Index,
        "call_expression" | "new_expression" => Kind::Call,
        "arguments" => Kind::Arguments,
        "variable_declarator" | "assignment_expression" | "public_field_definition" => {
            Kind::Binding
        }
        "statement_block" => Kind::Block,
        "if_statement" | "ternary_expression" => Kind::If,
        "switch_statement" => Kind::Switch,
        "switch_case" => Kind::Case,
        "for_statement" | "for_in_statement" | "while_statement" | "do_statement" => Kind::Loop,
        "try_statement" => Kind::Try,
        "catch_clause" => Kind::Catch,
        "throw_statement" => Kind::Throw,
        "return_statement" => Kind::Return,
        "import_statement" if has_child(node, "import_clause") => Kind::Import,
        "decorator" => Kind::Attribute,
        "export_statement" | "lexical_declaration" | "variable_declaration" => Kind::Declaration,
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            Kind::Function
        }
        "arrow_function" | "function_expression" | "generator_function" => Kind::Lambda,
        "formal_parameters" => Kind::Parameters,
        "class"
        | "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "type_alias_declaration"
        | "enum_declaration" => Kind::Type,
        "property_signature"
        | "method_signature"
        | "abstract_method_signature"
        | "enum_assignment" => Kind::Field,
        _ => Kind::Other,
    }
}

fn imports(node: Node) -> Vec<ImportedName> {
    match node.kind() {
        Kind::Import => module_imports(node),
        Kind::Declaration => required(node),
        _ => None,
    }
    .unwrap_or_default()
}

fn module_imports(statement: Node) -> Option<Vec<ImportedName>> {
    let source = statement.field("source")?.value();
    let keyword =
        if statement.text().starts_with("import type ") { "import type" } else { "import" };
    let import = |name: Node, item: Node, clause: &str| {
        ImportedName::new(
            name.text(),
            item.text(),
            format!("{keyword} {clause} from \"{source}\";"),
        )
    };
    let imports = statement.first()?.descendants().filter_map(|it| match it.grammar_name() {
        "import_specifier" => {
            Some(import(it.last()?, it.first()?, &format!("{{ {} }}", it.text())))
        }
        "namespace_import" => Some(import(it.last()?, it.last()?, it.text())),
        "identifier" if it.parent() == statement.first() => Some(import(it, it, it.text())),
        _ => None,
    });
    Some(imports.collect())
}

/// Reads `const a = require("a")` and `const { b, c: d } = require("a")`.
fn required(declaration: Node) -> Option<Vec<ImportedName>> {
    let binding =
        declaration.first().filter(|it| it.is(Kind::Binding) && declaration.last() == Some(*it))?;
    let (target, Some(value)) = binding.sides()? else { return None };
    if value.chain_start().text() != "require"
        || value.descendants().filter(|it| it.is(Kind::Call)).count() != 1
    {
        return None;
    }
    let statement = |pattern: &str| format!("const {pattern} = {};", value.text());
    if target.is(Kind::Identifier) {
        let item = if value.is(Kind::Member) { value.last_name() } else { target.text() };
        return Some(vec![ImportedName::new(target.text(), item, statement(target.text()))]);
    }
    let import = |it: Node| {
        let [item, name] = it.operands().unwrap_or([it, it]);
        ImportedName::new(name.text(), item.text(), statement(&format!("{{ {} }}", it.text())))
    };
    Some(target.children().map(import).collect())
}

fn test_item(call: Node) -> Option<TestItem> {
    let callee = call.first().filter(|_| call.is(Kind::Call))?;
    let arguments = call.arguments();
    let name = *arguments.first().filter(|it| !it.is(Kind::Lambda))?;
    let function = arguments.iter().find(|it| it.is(Kind::Lambda));
    match callee.chain_start().text() {
        "describe" | "xdescribe" | "suite" | "context" => {
            let options = arguments[1..].iter().copied().filter(|it| !it.is(Kind::Lambda));
            let is_plain = ["describe", "suite", "context"].contains(&callee.text());
            let modifiers = options.chain((!is_plain).then_some(callee)).collect();
            Some(TestItem::Group { name, body: function?.field("body")?, modifiers })
        }
        "it" | "test" | "xit" | "xtest" | "specify"
            if function.is_some() || matches!(name.kind(), Kind::String | Kind::Template) =>
        {
            Some(TestItem::Test { name })
        }
        _ => None,
    }
}

fn is_setup(node: Node) -> bool {
    let is_export =
        node.text().starts_with("module.exports") || node.text().starts_with("exports.");
    match node.grammar_name() {
        "assignment_expression" => !is_export,
        _ => {
            matches!(node.kind(), Kind::Call | Kind::If | Kind::Loop | Kind::Try)
                || node.text().starts_with("import")
        }
    }
}

fn assertions(node: Node) -> Vec<Assertion> {
    if node.is(Kind::Throw) && node.ancestors().take(3).any(|it| it.is(Kind::If)) {
        return failure(node);
    }
    let continues_chain =
        |it: Node| matches!(it.kind(), Kind::Call | Kind::Member) && it.first() == Some(node);
    if !matches!(node.kind(), Kind::Call | Kind::Member)
        || node.parent().is_some_and(continues_chain)
    {
        return Vec::new();
    }
    let links: Vec<_> = std::iter::successors(Some(node), |it| {
        it.first().filter(|_| matches!(it.kind(), Kind::Call | Kind::Member))
    })
    .collect();
    let has = |name: &str| links.iter().any(|it| it.last_name() == name);
    let (name, mut values) = (node.last_name(), node.arguments());
    match node.chain_start().text() {
        "expect" => {
            // `expect.any(…)` and the like are values, and `expect(x)` alone checks nothing.
            let is_subject = |it: &&Node| {
                it.is(Kind::Call) && ["expect", "soft", "poll"].contains(&it.last_name())
            };
            let Some(subject) = links[1..].iter().find(is_subject) else { return Vec::new() };
            values.splice(0..0, subject.arguments().into_iter().take(1));
        }
        "expectTypeOf" => return Grade::Partial.once(),
        _ if !node.is(Kind::Call) => return Vec::new(),
        _ if name == "assert" => {
            return values.first().map_or(Vec::new(), |it| condition(*it, true));
        }
        "assert" | "t" if name == "fail" => return failure(node),
        "t" if ["test", "plan", "end", "pass", "skip", "todo", "diagnostic"].contains(&name)
            || has("mock") =>
        {
            return Vec::new();
        }
        "assert" | "t" => {}
        _ if has("should") => values.insert(0, node.chain_start()),
        _ => return Vec::new(),
    }
    let is_any = |it: &Node| {
        ["expect.any(", "expect.anything("].iter().any(|any| it.text().starts_with(any))
    };
    match name {
        "toThrow" | "toThrowError" | "throw" | "throws" | "rejects" if has("not") => {
            Grade::Presence.once()
        }
        "toThrow" | "toThrowError" | "throw" | "throws" | "rejects" => {
            raising(values.get(1).copied(), values.len() > 2)
        }
        _ if values.get(1).is_some_and(is_any) => Grade::Presence.once(),
        _ => named(name, &values, has("not")),
    }
}

/// The snapshot is all of the call's arguments, since there are none until it has been recorded.
fn is_inline_snapshot(node: Node) -> bool {
    node.is(Kind::Arguments)
        && node.parent().is_some_and(|it| it.last_name().ends_with("InlineSnapshot"))
}

fn mocked(call: Node) -> Vec<Node> {
    let is_mock = ["vi", "jest", "sinon", "mock", "t"].contains(&call.chain_start().text())
        && ["mock", "doMock", "unstable_mockModule", "module", "spyOn", "stub", "method"]
            .contains(&call.last_name());
    let name = call.arguments().into_iter().take(2).find(|it| it.is(Kind::String));
    Vec::from_iter(name.filter(|_| is_mock))
}

fn detects_tests(node: Node) -> bool {
    match (node.kind(), node.operands()) {
        (Kind::Identifier | Kind::String, _) => {
            ["JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID", "NODE_TEST_CONTEXT"]
                .contains(&&*node.value())
        }
        (Kind::Binary, Some(sides)) => {
            sides.iter().any(|it| it.value() == "test")
                && sides.iter().any(|it| ["NODE_ENV", "MODE"].contains(&it.last_name()))
        }
        (Kind::Unary, Some([name, _])) => {
            node.operator() == "typeof"
                && ["jest", "vi", "describe", "expect"].contains(&name.text())
        }
        _ => false,
    }
}

/// This makes the value `v` wrong, and calls itself as `w`. Instances of classes become `undefined`.
const WRONG: &str = "typeof v === 'boolean' ? !v \
    : typeof v === 'number' ? (v < v + 1 ? v + 1 : 0) \
    : typeof v === 'bigint' ? ++v \
    : typeof v === 'string' ? v + 'x' \
    : v === null || v === undefined ? 0 \
    : typeof v.then === 'function' ? v.then(w) \
    : Array.isArray(v) ? (v.length ? v.slice(0, -1).map(w) : [0]) \
    : v.constructor === Object ? Object.keys(v).slice(0, -1).reduce((o, k) => ({ ...o, [k]: w(v[k]) }), {}) \
    : undefined";

fn wrong_answers(function: Node) -> Option<Insertions> {
    let values = function.returned_values();
    let is_generator = function.all_children().any(|it| it.text() == "*");
    // A type checker would object to code that is plainly never reached.
    if values.is_empty() || is_generator {
        return start_with(function, "if (Date.now()) return;");
    }
    // It takes what `JSON.parse` gives for a value of any type.
    if returns_its_input(function) {
        return start_with(function, "if (Date.now()) return JSON.parse('null');");
    }
    let is_typed = Language::of(function.source().path().extension()) == Some(Language::TypeScript);
    let any = if is_typed { ": any" } else { "" };
    Some(wrap(values, &format!(" (function w(v{any}){any} {{ return {WRONG} }})(("), "))"))
}
