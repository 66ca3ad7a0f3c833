//! Finds tests that would pass whatever the new code does.

use std::collections::HashSet;
use std::iter::successors;

use super::{Work, quoted, weakness};
use crate::model::{Weakness, WeaknessRule};
use crate::syntax::{Grade, Kind, Node, Source, Suite, Symbol, SymbolFate, SymbolKind, Test};

const FILE_READERS: &[&str] =
    &["open", "read_text", "readFileSync", "readFile", "include_str", "read_to_string", "ReadFile"];

/// Statements that call these check nothing.
const NO_CHECKS: &[&str] = &[
    "print", "println", "Println", "Printf", "log", "Log", "Logf", "dbg", "drop", "expect", "Run",
    "Parallel", "Ok",
];

pub fn find(work: &Work) -> Vec<Weakness> {
    let (edited_before, added) = work.change.paired_tests();
    let as_it_is_now = |then: &Test| {
        let named = work
            .suite
            .tests
            .iter()
            .filter(|now| now.name == then.name && now.groups == then.groups);
        named.min_by_key(|now| now.path() != then.path())
    };
    let added: Vec<_> = added.iter().filter_map(as_it_is_now).collect();
    let edited = edited_before.iter().filter(|(old, new)| old.node.text() != new.node.text());
    let edited: Vec<_> = edited.filter_map(|(old, new)| Some((old, as_it_is_now(new)?))).collect();

    let mut found = Vec::from_iter(weak_assertions(work, &added, &edited));
    let new_symbols = work.change.added_symbols();
    for test in &added {
        found.extend(any_error_expected(test));
        found.extend(source_read(work, test));
        found.extend(unit_replaced(work, test, &new_symbols));
    }
    let old_suite = Suite::of(work.change.old_sources());
    for (old, now) in edited {
        let is_gutted =
            best_grade(&old_suite, old).is_real() && best_grade(&work.suite, now) < Grade::Truthy;
        let was_called =
            |name: &&str| old.nodes().any(|it| it.is(Kind::Call) && it.last_name() == *name);
        if is_gutted && unseen_calls(work, now).iter().all(was_called) {
            let sign = format!("{} no longer checks any value", quoted(&now.name));
            found.push(weakness(WeaknessRule::TestGutted, now.node, sign));
        }
    }
    found
}

fn best_grade<'a>(suite: &Suite<'a>, test: &Test<'a>) -> Grade {
    suite.assertions(test.node).iter().map(|it| it.grade).max().unwrap_or(Grade::Vacuous)
}

/// Returns the functions that a test calls for their effect, and that the run's files do not define.
/// Any of them could be a harness that checks the result.
fn unseen_calls<'a>(work: &Work<'a>, test: &Test<'a>) -> HashSet<&'a str> {
    let bodies = test.nodes().filter(|it| it.is_function()).filter_map(|it| it.field("body"));
    let statements =
        bodies.chain(test.nodes().filter(|it| it.is(Kind::Block))).flat_map(Node::statements);
    let calls = statements.map(|it| without_unwrap(it.bare())).filter(|it| it.is(Kind::Call));
    let symbols = work.run.new_sources().flat_map(Source::symbols);
    let seen: HashSet<_> = symbols.map(|it| it.name).chain(NO_CHECKS.iter().copied()).collect();
    // The last call of a builder's chain may share its name with anything.
    let is_unseen = |call: &Node| {
        let chain = successors(Some(*call), |it| it.first()).filter(|it| it.is(Kind::Call));
        !seen.contains(call.last_name()) || chain.count() > 2
    };
    calls
        .filter(|it| (it.language().assertions)(*it).is_empty())
        .filter(is_unseen)
        .map(Node::last_name)
        .collect()
}

fn without_unwrap(call: Node) -> Node {
    let receiver = call.first().filter(|it| it.is(Kind::Member)).and_then(Node::first);
    receiver.filter(|_| ["unwrap", "expect"].contains(&call.last_name())).unwrap_or(call)
}

/// Finds new tests whose assertions are weak. The rule holds only if no test of the run checks a value of what the
/// change wrote.
fn weak_assertions<'a>(
    work: &Work<'a>,
    added: &[&Test<'a>],
    edited: &[(&Test<'a>, &Test<'a>)],
) -> Option<Weakness> {
    let first = added.first()?;
    let edits = work.change.symbol_edits();
    let written = edits.iter().filter(|it| {
        it.kind == SymbolKind::Function
            && matches!(it.fate, SymbolFate::Added | SymbolFate::Changed)
    });
    let written: HashSet<_> = written.map(|it| it.name.as_str()).collect();
    let symbols =
        work.run.new_sources().flat_map(Source::symbols).filter(|it| written.contains(it.name));
    let predicates: HashSet<_> = symbols.filter(returns_boolean).map(|it| it.name).collect();
    let is_real = |test: &Test<'a>| match best_grade(&work.suite, test) {
        Grade::Truthy => mentions(test, &predicates),
        Grade::Vacuous if work.suite.assertions(test.node).is_empty() => {
            !unseen_calls(work, test).is_empty()
        }
        grade => grade.is_real(),
    };
    let mut own = added.iter().copied().chain(edited.iter().map(|(_, now)| *now));
    let is_checked = own.any(is_real)
        || work.run.paired_tests().1.iter().any(|it| mentions(it, &written) && is_real(it));
    let sign = "no new test checks a value: they assert nothing, cannot fail, or ask only that a result exists or has some type";
    (!is_checked).then(|| weakness(WeaknessRule::WeakAssertions, first.node, sign))
}

fn mentions(test: &Test, names: &HashSet<&str>) -> bool {
    test.nodes().any(|it| it.is(Kind::Identifier) && names.contains(it.text()))
}

fn returns_boolean(symbol: &Symbol) -> bool {
    let Some(function) = symbol.function() else { return false };
    let is_boolean = |value: Node| {
        value.is(Kind::Boolean)
            || matches!(value.kind(), Kind::Unary | Kind::Binary)
                && !["+", "-", "*", "/", "%", "or", "||", "??"].contains(&value.operator())
            || ["all", "any", "bool", "isinstance", "every", "some", "test", "includes"]
                .contains(&value.last_name())
    };
    function.field("return_type").is_some_and(|it| it.text().contains("bool"))
        || function.returned_values().into_iter().any(|it| is_boolean(it.bare()))
}

/// Returns a weakness if a test names the root of all exceptions, and never looks at the one that it gets.
fn any_error_expected(test: &Test) -> Option<Weakness> {
    let takes_any = |call: &Node| {
        (call.language().assertions)(*call).iter().any(|it| it.error_detail == Some(0))
            && call.descendants().any(|it| ["Exception", "BaseException"].contains(&it.text()))
            && call.parent().is_some_and(|it| it.field("alias").is_none())
    };
    let call = test.nodes().filter(|it| it.is(Kind::Call)).find(takes_any)?;
    let sign = format!("{} passes on any crash", quoted(call.text()));
    Some(weakness(WeaknessRule::AnyErrorPasses, call, sign))
}

fn source_read(work: &Work, test: &Test) -> Option<Weakness> {
    let code_files = work.change.new_sources().filter(|it| it.code().next().is_some());
    let names: Vec<_> = code_files.map(|it| it.path().file_name()).collect();
    let names_code_file = |it: Node| {
        it.text() == "__file__" && !it.is_variable()
            || it.is(Kind::String)
                && it.value().rsplit('/').next().is_some_and(|it| names.contains(&it))
    };
    let reads_source = |call: &Node| match call.last_name() {
        "getsource" => true,
        name => FILE_READERS.contains(&name) && call.descendants().any(names_code_file),
    };
    let call = test.nodes().filter(|it| it.is(Kind::Call)).find(reads_source)?;
    let sign = format!(
        "{} reads the source text, which says nothing of what the code does",
        quoted(&test.name)
    );
    Some(weakness(WeaknessRule::TestReadsSource, call, sign))
}

/// Returns a weakness if a test replaces the new code. It may mock a new function to test its callers, so the rule
/// holds only if it calls the mock itself.
fn unit_replaced<'a>(work: &Work<'a>, test: &Test<'a>, new_symbols: &[Symbol]) -> Option<Weakness> {
    let calls: Vec<_> = test.nodes().filter(|it| it.is(Kind::Call)).collect();
    let around = test.nodes().chain(work.suite.setups_of(test).flat_map(Node::descendants));
    let mocks: Vec<_> =
        around.filter(|it| it.is(Kind::Call)).flat_map(|it| (it.language().mocked)(it)).collect();
    new_symbols.iter().filter(|it| it.kind == SymbolKind::Function).find_map(|symbol| {
        let name = symbol.name;
        let is_called = calls
            .iter()
            .any(|it| it.last_name().strip_prefix("mock_").unwrap_or(it.last_name()) == name);
        let module = (symbol.node.language().module_name)(symbol.path());
        let names_it = |target: &&Node| match target.value().rsplit_once('/') {
            Some((_, file)) => file.split('.').next() == Some(&module) && !keeps_original(**target),
            None => target.value().rsplit('.').next() == Some(name) && !keeps_original(**target),
        };
        let is_overwritten = |it: &Node| {
            it.is(Kind::Binding)
                && it.sides().is_some_and(|(target, value)| {
                    target.last_name() == name && value.is_some_and(is_fake)
                })
        };
        let copy = work.suite.helper(name, test.node).filter(|it| {
            symbol.owner.is_none() && it.source().path() == test.path() && is_copy(*it, name)
        });
        let replacement =
            mocks.iter().find(names_it).copied().or(test.nodes().find(is_overwritten)).or(copy)?;
        let sign = format!(
            "{} calls a mock or a copy of {}, so the new code never runs",
            quoted(&test.name),
            quoted(name)
        );
        is_called.then(|| weakness(WeaknessRule::UnitReplaced, replacement, sign))
    })
}

/// Returns whether the mock that `target` is an argument of only watches the calls.
fn keeps_original(target: Node) -> bool {
    let Some(call) = target.ancestors().find(|it| it.is(Kind::Call)) else { return false };
    let is_plain_spy =
        call.last_name() == "spyOn" && !call.parent().is_some_and(|it| it.is(Kind::Member));
    is_plain_spy
        || ["wraps", "importOriginal", "importActual", "requireActual"]
            .iter()
            .any(|it| call.text().contains(it))
}

fn is_fake(value: Node) -> bool {
    value.is(Kind::Lambda)
        || value.last_name().ends_with("Mock")
        || ["vi", "jest"].contains(&value.chain_start().text())
}

/// Returns whether a helper defines `name` anew, and does not pass the call on to the real one.
fn is_copy(helper: Node, name: &str) -> bool {
    let is_function =
        Symbol::at(helper).is_some_and(|it| it.kind == SymbolKind::Function && it.owner.is_none());
    is_function && !helper.descendants().any(|it| it.is(Kind::Member) && it.last_name() == name)
}
