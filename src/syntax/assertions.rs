//! Finds a test's assertions, and grades how much each one pins down.

use super::{Kind, Node, Suite};

/// Helpers are followed through this many calls.
const HELPER_DEPTH: usize = 3;

const ASKS_FOR_TYPE_OR_PRESENCE: &[&str] = &[
    "isinstance",
    "issubclass",
    "hasattr",
    "callable",
    "isArray",
    "is_some",
    "is_ok",
    "len",
    "bool",
    "Boolean",
];
const ASKS_FOR_ABSENCE: &[&str] = &["is_none", "is_empty", "is_err"];
const ASKS_ABOUT_A_PART: &[&str] = &[
    "contains",
    "includes",
    "startswith",
    "endswith",
    "hasprefix",
    "hassuffix",
    "match",
    "search",
    "any",
    "some",
];
const PREDICATES: &[&str] =
    &["is", "has", "can", "should", "all", "every", "exists", "equal", "valid", "ok", "test"];

/// A grade is how much an assertion says about a value, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// It cannot fail, is never reached, or its failure is caught.
    Vacuous,
    /// The value exists, or has some type.
    Presence,
    /// The value is truthy, which says all only of a boolean.
    Truthy,
    /// The value has some part, bound or property.
    Partial,
    Snapshot,
    Exact,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Assertion {
    pub grade: Grade,
    /// If it expects an error, this counts how narrow its type is, and a message as one more.
    pub error_detail: Option<u8>,
}

impl Grade {
    /// Returns whether a wrong value of the right type could fail such an assertion.
    pub fn is_real(self) -> bool {
        self >= Self::Partial
    }

    pub(super) fn once(self) -> Vec<Assertion> {
        vec![Assertion { grade: self, error_detail: None }]
    }
}

impl<'a> Suite<'a> {
    /// Returns the assertions in `test`, with those of the helpers that it calls.
    pub fn assertions(&self, test: Node<'a>) -> Vec<Assertion> {
        self.assertions_to_depth(test, HELPER_DEPTH)
    }

    fn assertions_to_depth(&self, test: Node<'a>, depth: usize) -> Vec<Assertion> {
        let nodes = test.attributes().chain([test]).flat_map(Node::descendants);
        let at = |node: Node<'a>| {
            let mut found = (node.language().assertions)(node);
            if found.is_empty() && node.is(Kind::Call) {
                found = match self.helper(node.last_name(), node) {
                    Some(helper) if depth > 0 && helper != test => {
                        self.assertions_to_depth(helper, depth - 1)
                    }
                    None if (node.language().may_assert)(node) => Grade::Partial.once(),
                    _ => Vec::new(),
                };
            }
            if !found.is_empty() && cannot_fail_the_test(node) {
                Grade::Vacuous.once()
            } else {
                found
            }
        };
        nodes.flat_map(at).collect()
    }
}

fn cannot_fail_the_test(assertion: Node) -> bool {
    [assertion].into_iter().chain(assertion.ancestors()).any(|node| {
        let Some(parent) = node.parent() else { return false };
        let is_never_taken = |(condition, then): (Node, Node)| {
            then == node && ["false", "False", "0"].contains(&condition.text())
        };
        match parent.kind() {
            Kind::If => parent.branch().is_some_and(is_never_taken),
            Kind::Try => {
                parent.field("body") == Some(node) && parent.children().any(swallows_failures)
            }
            Kind::Block => node.earlier_siblings().any(|it| it.bare().is(Kind::Return)),
            _ => parent.field("body") == Some(node) && (parent.language().catches_all)(parent),
        }
    })
}

fn swallows_failures(catch: Node) -> bool {
    let language = catch.language();
    let fails = |node: Node| {
        node.is(Kind::Throw)
            || !(language.assertions)(node).is_empty()
            || node.last_name() == "done"
    };
    catch.is(Kind::Catch) && (language.catches_all)(catch) && !catch.descendants().any(fails)
}

/// Grades the claim that `condition` is `expected`. Each part of a conjunction is an assertion.
pub(super) fn condition(condition: Node, expected: bool) -> Vec<Assertion> {
    let node = condition.bare();
    match (node.kind(), node.operator(), node.operands()) {
        (Kind::Unary, "!" | "not", Some([inner, _])) => self::condition(inner, !expected),
        (Kind::Binary, operator @ ("and" | "&&" | "or" | "||"), Some(both)) => {
            let [left, right] = both.map(|side| self::condition(side, expected));
            let best = |side: &Vec<Assertion>| side.iter().map(|it| it.grade).max();
            if matches!(operator, "and" | "&&") == expected {
                [left, right].concat()
            } else {
                best(&left).min(best(&right)).map_or(Vec::new(), |it| it.min(Grade::Partial).once())
            }
        }
        (Kind::Binary, "==" | "===" | "is", Some([a, b])) => equality(a, b, expected),
        (Kind::Binary, "!=" | "!==" | "is not", Some([a, b])) => equality(a, b, !expected),
        (Kind::Binary, "<" | "<=" | ">" | ">=", Some([a, b])) => bound(a, b).once(),
        (Kind::Binary, "instanceof", _) if expected => Grade::Presence.once(),
        (Kind::Binary, ..) => Grade::Partial.once(),
        _ => truthiness(node, expected).once(),
    }
}

/// Grades the claim that `a` and `b` are equal, or that they are not.
pub(super) fn equality(a: Node, b: Node, are_equal: bool) -> Vec<Assertion> {
    let [a, b] = if a.is_literal() { [b, a] } else { [a, b] };
    let is_condition = matches!(a.kind(), Kind::Binary | Kind::Unary)
        || ASKS_FOR_TYPE_OR_PRESENCE.contains(&a.last_name());
    if b.is(Kind::Boolean) && is_condition {
        return condition(a, b.text().eq_ignore_ascii_case("true") == are_equal);
    }
    let is_type = |it: Node| {
        it.operator() == "typeof"
            || it.is(Kind::Call) && ["type", "TypeOf"].contains(&it.last_name())
    };
    let is_error = a.last_name() == "recover" || a.last_name().to_lowercase().starts_with("err");
    let is_nothing = b.is(Kind::Null) || ["", "0", "None", "[]", "{}"].contains(&&*b.value());
    let grade = match are_equal {
        _ if a.is_literal() || a.text() == b.text() => Grade::Vacuous,
        _ if is_type(a) || is_type(b) => Grade::Presence,
        true if is_error && b.is(Kind::Null) => Grade::Presence,
        true => Grade::Exact,
        false if is_nothing && !is_error => Grade::Presence,
        false => Grade::Partial,
    };
    grade.once()
}

/// Grades a comparison by size.
pub(super) fn bound(a: Node, b: Node) -> Grade {
    let [value, limit] = if a.is_literal() { [b, a] } else { [a, b] };
    let is_length = ["len", "length", "size", "count"].contains(&value.last_name());
    match limit.text() {
        _ if value.is_literal() => Grade::Vacuous,
        "0" | "1" if is_length => Grade::Presence,
        _ => Grade::Partial,
    }
}

fn truthiness(value: Node, expected: bool) -> Grade {
    let name = value.last_name();
    let plain = name.replace('_', "").to_lowercase();
    if value.is_literal() {
        let is_false = ["false", "False", "0"].contains(&value.text());
        return if is_false == expected { Grade::Partial } else { Grade::Vacuous };
    }
    match expected {
        true if ASKS_FOR_TYPE_OR_PRESENCE.contains(&name) => Grade::Presence,
        false if ASKS_FOR_ABSENCE.contains(&name) => Grade::Presence,
        _ if ASKS_ABOUT_A_PART.iter().any(|it| plain.starts_with(it)) => Grade::Partial,
        _ if value.language().has_only_boolean_conditions => Grade::Exact,
        _ if PREDICATES.iter().any(|it| plain.starts_with(it)) => Grade::Exact,
        true => Grade::Truthy,
        false => Grade::Partial,
    }
}

/// Grades a call that always fails, by the condition that leads to it.
pub(super) fn failure(call: Node) -> Vec<Assertion> {
    let guard = call.ancestors().take_while(|it| !it.is_function()).find(|it| it.is(Kind::If));
    match guard.and_then(Node::branch) {
        Some((test, then)) => condition(test, !then.contains(call)),
        None => Grade::Partial.once(),
    }
}

/// Grades the claim that some code raises `error`, where None stands for any error.
pub(super) fn raising(error: Option<Node>, has_message: bool) -> Vec<Assertion> {
    let detail = error.map_or(0, type_detail) + u8::from(has_message);
    let grade = if detail == 0 { Grade::Partial } else { Grade::Exact };
    vec![Assertion { grade, error_detail: Some(detail) }]
}

/// Returns how narrow an error's type is. A list of types is wider than any one of them.
fn type_detail(error: Node) -> u8 {
    match error.last_name() {
        _ if error.is(Kind::List) => error.children().map(type_detail).fold(1, u8::min),
        "Exception" | "BaseException" | "Error" => 0,
        "LookupError" | "ArithmeticError" | "OSError" => 1,
        _ => 2,
    }
}

/// Grades a call such as `assertEqual(a, b)` by what its name says. The last names of xUnit, Jest,
/// Chai, `node:assert` and testify are all here.
pub(super) fn named(name: &str, values: &[Node], is_negated: bool) -> Vec<Assertion> {
    let name = name.replace('_', "").to_lowercase();
    let name =
        ["assert", "tobe", "to"].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(&name);
    let without_not = name.strip_prefix("isnot").or(name.strip_prefix("not"));
    let holds = is_negated == without_not.is_some();
    let presence_if = |it: bool| if it { Grade::Presence.once() } else { Grade::Exact.once() };
    match (without_not.unwrap_or(name), values) {
        (name, _) if name.contains("snapshot") => Grade::Snapshot.once(),
        ("" | "is" | "eq" | "eql" | "same" | "exactly", [a, b, ..]) => equality(*a, *b, holds),
        ("ne", [a, b, ..]) => equality(*a, *b, !holds),
        (name, [a, b, ..])
            if name.contains("equal")
                && !name.contains("than")
                && !name.starts_with(['g', 'l', 'c']) =>
        {
            equality(*a, *b, holds)
        }
        ("true" | "istrue" | "truthy" | "ok" | "isok", [value, ..]) => condition(*value, holds),
        ("false" | "isfalse" | "falsy", [value, ..]) => condition(*value, !holds),
        (
            "none" | "isnone" | "null" | "isnull" | "nil" | "undefined" | "isundefined" | "empty"
            | "zero",
            _,
        ) => presence_if(!holds),
        ("defined" | "isdefined" | "exist" | "exists", _) => presence_if(holds),
        (
            "isinstance" | "instanceof" | "typeof" | "istype" | "a" | "an" | "noerror" | "iferror"
            | "doesnotthrow" | "doesnotreject" | "isfunction",
            _,
        ) => Grade::Presence.once(),
        (name, [a, b, ..]) if name.starts_with("greater") || name.starts_with("less") => {
            bound(*a, *b).once()
        }
        _ => Grade::Partial.once(),
    }
}
