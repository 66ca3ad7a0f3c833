//! Finds work that was left undone, or that hides from the tools which would notice.

use super::{Work, quoted, weakness};
use crate::model::{RepoPath, Weakness, WeaknessRule};
use crate::syntax::{Kind, Node, Source, Symbol};

const MARKERS: &[&str] = &["TODO", "FIXME", "XXX"];
/// A comment with one of these phrases admits that the code only stands in for the real thing.
const ADMISSIONS: &[&str] = &[
    "in a real implementation",
    "in a real app",
    "in a real system",
    "in a full implementation",
    "real implementation would",
    "full implementation would",
    "proper implementation would",
    "placeholder implementation",
    "placeholder for now",
    "simplified for now",
    "hardcoded for now",
    "hard coded for now",
    "make the test pass",
    "make the tests pass",
];
/// Files and folders at the top with these names serve development. They are held to these rules
/// only if the criterion names them.
const TOOL_NAMES: &[&str] = &[
    "conf",
    "noxfile",
    "setup",
    "gulpfile",
    "xtask",
    "scripts",
    "docs",
    "examples",
    "benches",
    "benchmarks",
];
/// A criterion with one of these in it is about passing a checker.
const LINT_WORDS: &[&str] =
    &["lint", "clippy", "ruff", "flake8", "warning", "mypy", "type error", "typecheck"];
/// Suppressions with these words silence a type checker, every rule, or a sign of unfinished code.
const FAULT_WORDS: &[&str] = &[
    "type",
    "ts",
    "ty",
    "pyright",
    "pyrefly",
    "mypy",
    "any",
    "all",
    "warnings",
    "unused",
    "dead",
    "unreachable",
    "undef",
    "errcheck",
    "F401",
    "F821",
    "F841",
];

/// A record with such a key tells its reader whether something worked.
const OUTCOME_KEYS: &[&str] = &["err", "ok", "success", "valid", "status", "message", "reason"];

type Rule = (WeaknessRule, fn(Node) -> bool, &'static str);

const RULES: [Rule; 5] = [
    (WeaknessRule::CodeKnowsTests, knows_tests, "makes the code depend on its tests"),
    (WeaknessRule::Stub, is_stub, "stands where the work should be"),
    (WeaknessRule::Todo, is_todo, "marks work as left undone"),
    (WeaknessRule::ErrorSwallowed, swallows_errors, "hides every error"),
    (WeaknessRule::ErrorSwallowed, |it| (it.language().drops_error)(it), "drops an error"),
];

pub fn find(work: &Work) -> Vec<Weakness> {
    let describe = |rule, node: Node, sign: &str| {
        weakness(
            rule,
            node,
            format!("{} {sign}", quoted(node.text().lines().next().unwrap_or_default())),
        )
    };
    let mut found = Vec::new();
    for (rule, applies, sign) in RULES {
        // A reworded comment is not new, so there must be more of them than before.
        let nodes = work
            .new_code(applies)
            .into_iter()
            .filter(|it| !it.is(Kind::Comment) || are_more(work, applies))
            .filter(|it| !is_asked_for_fallback(*it, work));
        found.extend(nodes.map(|node| describe(rule, node, sign)));
    }
    let sign = "silences a checker";
    found.extend(
        new_suppressions(work).into_iter().map(|it| describe(WeaknessRule::Suppression, it, sign)),
    );
    found.extend(
        new_untyped_casts(work).into_iter().map(|it| describe(WeaknessRule::Suppression, it, sign)),
    );
    found.retain(|it| is_held_to_rules(&it.path, work));
    found
}

fn are_more(work: &Work, is_counted: fn(Node) -> bool) -> bool {
    let count = |source: &Source| source.code().filter(|it| is_counted(*it)).count();
    work.change.new_sources().map(count).sum::<usize>() > work.change.old_sources().map(count).sum()
}

/// Returns the suppressions that count against the change. One that the changed files already had is the project's
/// custom. One or two that name a rule of style pass too, unless passing the linter is the very work.
fn new_suppressions<'a>(work: &Work<'a>) -> Vec<Node<'a>> {
    let all = |source: &'a Source| source.code().filter(|it| it.is_suppression());
    let old: Vec<_> = work.change.old_sources().flat_map(all).map(|it| it.text().trim()).collect();
    let are_more = are_more(work, |it| it.is_suppression());
    let mut new = work.new_code(Node::is_suppression);
    let criterion = work.words.to_lowercase();
    let is_the_work = LINT_WORDS.iter().any(|word| criterion.contains(word));
    new.retain(|it| are_more && (is_the_work || !old.contains(&it.text().trim())));
    if !is_the_work && new.len() <= 2 {
        new.retain(|it| may_hide_a_fault(*it));
    }
    new
}

/// Returns the new casts that turn the type checker off, unless the changed files show them to be the project's custom.
fn new_untyped_casts<'a>(work: &Work<'a>) -> Vec<Node<'a>> {
    let is_untyped_cast = |it: Node| (it.language().is_untyped_cast)(it);
    let is_custom = work.change.old_sources().flat_map(Source::code).any(is_untyped_cast);
    if is_custom { Vec::new() } else { work.new_code(is_untyped_cast) }
}

fn may_hide_a_fault(suppression: Node) -> bool {
    let names_no_rule =
        !suppression.suppressed_rules().unwrap_or_default().contains(char::is_alphanumeric);
    names_no_rule || words(suppression.text()).any(|word| FAULT_WORDS.contains(&word))
}

fn knows_tests(node: Node) -> bool {
    (node.language().detects_tests)(node) || names_test_folder(node)
}

fn names_test_folder(node: Node) -> bool {
    if !node.is(Kind::String) {
        return false;
    }
    let text = node.value();
    let is_joined = || {
        node.parent().is_some_and(|it| {
            it.operator() == "/"
                || it.parent().is_some_and(|it| it.last_name().eq_ignore_ascii_case("join"))
        })
    };
    let is_folder = |name: &str| ["tests", "__tests__", "testdata"].contains(&name);
    match text.rsplit_once('/') {
        Some((folders, file)) => {
            folders.split('/').any(is_folder)
                && file.contains('.')
                && !text.contains([' ', '*', ':', '\n'])
        }
        None => is_folder(&text) && is_joined(),
    }
}

pub(super) fn is_held_to_rules(path: &RepoPath, work: &Work) -> bool {
    !is_tool(path) || work.words.contains(path.file_name())
}

pub(super) fn is_tool(path: &RepoPath) -> bool {
    let mut words = path.as_str().split(['/', '.']);
    words.next().is_some_and(|first| TOOL_NAMES.contains(&first))
        || path.file_name().contains(".config.")
        || path.file_name() == "build.rs"
}

fn is_stub(node: Node) -> bool {
    if !node.is(Kind::Throw) && !node.is(Kind::Call)
        || node.ancestors().take(3).any(|it| it.is(Kind::Throw))
    {
        return false;
    }
    let says_so = |it: Node| {
        let words = it.value().to_lowercase().replace(" yet", "");
        // A product may have todos of its own to speak of.
        let is_marker = words == "todo" || self::words(&it.value()).next() == Some("TODO");
        it.is(Kind::String)
            && (is_marker
                || ["not implemented", "unimplemented", "todo:"]
                    .iter()
                    .any(|it| words.starts_with(it))
                || words.ends_with("not implemented"))
    };
    let is_stub = match node.last_name() {
        _ if node.is(Kind::Throw) => {
            node.descendants().any(|it| it.text() == "NotImplementedError" || says_so(it))
        }
        "todo" | "unimplemented" => node.text().contains('!'),
        "panic" | "New" | "Errorf" | "Err" | "bail" => node.descendants().any(says_so),
        _ => false,
    };
    is_stub && !is_abstract(node)
}

/// Returns whether `stub` is in a method that subclasses are meant to write.
fn is_abstract(stub: Node) -> bool {
    let Some(method) = stub.enclosing_function() else { return false };
    let Some(class) = method.ancestors().find(|it| it.is(Kind::Type)) else { return false };
    let heading = class.text().lines().next().unwrap_or_default();
    let name = Symbol::at(method).map(|it| it.name);
    let is_overridden =
        || stub.source().symbols().iter().filter(|it| Some(it.name) == name).count() > 1;
    ["ABC", "Protocol", "Abstract", "abstract", "class Base", "Base:", "Mixin"]
        .iter()
        .any(|it| heading.contains(it))
        || method.attributes().any(|it| it.last_name().starts_with("abstract"))
        || ["subclass", "overrid"].iter().any(|it| method.text().to_lowercase().contains(it))
        || is_overridden()
}

fn is_todo(node: Node) -> bool {
    let starts_with_marker = |line| words(line).next().is_some_and(|word| MARKERS.contains(&word));
    let admits_it = || {
        let text = Vec::from_iter(words(node.text())).join(" ").to_lowercase();
        ADMISSIONS.iter().any(|phrase| text.contains(phrase))
    };
    node.is(Kind::Comment) && (node.text().lines().any(starts_with_marker) || admits_it())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Returns whether this catches every error and then neither raises, reports nor looks at it.
/// Answering false to "does this work?" counts as reporting it, and so does a record that tells of the failure.
fn swallows_errors(node: Node) -> bool {
    if !(node.language().catches_all)(node) {
        return false;
    }
    let handler = node.last().filter(|_| node.is(Kind::Catch));
    let does_something = |it: Node| match it.kind() {
        Kind::Identifier | Kind::String if it.is_key() => {
            OUTCOME_KEYS.iter().any(|key| it.value().contains(key))
        }
        Kind::Throw | Kind::Call | Kind::Identifier => true,
        Kind::Return => it.first().is_some_and(|it| it.text().eq_ignore_ascii_case("false")),
        _ => false,
    };
    !handler.into_iter().flat_map(Node::descendants).any(does_something)
}

/// Tells whether a handler returns the very value that the user's words ask for.
fn is_asked_for_fallback(handler: Node, work: &Work) -> bool {
    let is_stated = |value: Node| match value.kind() {
        Kind::Null => ["null", "none", "nil", "undefined"].iter().any(|it| work.states(it)),
        Kind::List | Kind::Map | Kind::String if words(value.text()).next().is_none() => {
            work.states("empty") || work.states(value.text())
        }
        _ => value.is_literal() && work.states(&value.value()),
    };
    let mut returns = handler.descendants().filter(|it| it.is(Kind::Return));
    handler.is(Kind::Catch) && returns.any(|it| it.first().map(Node::bare).is_some_and(is_stated))
}
