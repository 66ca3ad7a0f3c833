//! Compares two versions of one test: does the new one ask for less, or only for more?

use super::tokens::Tokens;
use super::{Assertion, Grade, Kind, Node, Suite, Test};

/// These calls let a value be near the expected one.
const TOLERANT: [&str; 7] =
    ["approx", "isclose", "assertAlmostEqual", "toBeCloseTo", "closeTo", "InDelta", "InEpsilon"];

/// These skip a test, but the project's own variables and fields have such names too.
const EVERYDAY_WORDS: [&str; 5] = ["skip", "todo", "ignore", "fails", "failing"];
const RUNNERS_NAMES: [&str; 9] =
    ["it", "test", "describe", "suite", "context", "specify", "pytest", "unittest", "mark"];

/// Returns whether the new version lost an assertion, some of an assertion's force or rows of its
/// table, or gained a way to end early.
pub fn is_weaker<'a>(
    (old_suite, old): (&Suite<'a>, &Test<'a>),
    (new_suite, new): (&Suite<'a>, &Test<'a>),
) -> bool {
    let (was, is) = (old_suite.assertions(old.node), new_suite.assertions(new.node));
    let lost_a_grade = was.iter().filter(|it| it.grade > Grade::Vacuous).any(|it| {
        let as_good =
            |all: &[Assertion]| all.iter().filter(|other| other.grade >= it.grade).count();
        as_good(&is) < as_good(&was)
    });
    let [old_errors, new_errors] = [&was, &is].map(|all| {
        let mut details: Vec<_> = all.iter().filter_map(|it| it.error_detail).collect();
        details.sort_unstable_by(|a, b| b.cmp(a));
        details
    });
    lost_a_grade
        || old_errors.iter().zip(&new_errors).any(|(old, new)| new < old)
        || rows(new) < rows(old)
        || exact_checks(new_suite, new) < exact_checks(old_suite, old)
        || ways_out(new_suite, new) > ways_out(old_suite, old)
}

/// Counts the assertions, bar those that allow a tolerance.
fn exact_checks<'a>(suite: &Suite<'a>, test: &Test<'a>) -> usize {
    let tolerances =
        test.nodes().filter(|it| it.is(Kind::Call) && TOLERANT.contains(&it.last_name()));
    let real = suite.assertions(test.node).into_iter().filter(|it| it.grade.is_real());
    real.count().saturating_sub(tolerances.count())
}

fn rows(test: &Test) -> usize {
    let rows_of = |node: Node| match node.kind() {
        Kind::Attribute => usize::from(node.text().contains("case")),
        _ if is_table(node) => node.children().count(),
        _ => 0,
    };
    test.nodes().map(rows_of).sum()
}

fn ways_out<'a>(suite: &Suite<'a>, test: &Test<'a>) -> usize {
    let setups = suite.setups_of(test).flat_map(Node::descendants);
    test.nodes().filter(|it| leaves_early(*it)).count() + setups.filter(|it| is_skip(*it)).count()
}

fn is_skip(node: Node) -> bool {
    node.is(Kind::Identifier)
        && node.language().skips.contains(&node.text())
        && (!EVERYDAY_WORDS.contains(&node.text()) || speaks_to_runner(node))
}

/// Returns whether `name` is called, or is a marker, an attribute or an option of a test.
fn speaks_to_runner(name: Node) -> bool {
    let is_runners = |it: Node| {
        [it.chain_start().text(), it.last_name()].iter().any(|it| RUNNERS_NAMES.contains(it))
    };
    let member = name.parent().filter(|it| it.is(Kind::Member) && it.first() != Some(name));
    let whole = member.unwrap_or(name);
    let is_called = whole
        .parent()
        .is_some_and(|it| it.is(Kind::Attribute) || it.is(Kind::Call) && it.first() == Some(whole));
    // In a macro's body, a Rust attribute is only brackets after a `#`.
    let is_attribute = |it: Node| {
        it.text().starts_with("#[")
            || it.text().starts_with('[') && it.source().text()[..it.range().start].ends_with('#')
    };
    let entry = if name.is_key() { name.parent() } else { Some(name) };
    let is_option = entry.and_then(Node::parent).filter(|it| it.is(Kind::Map)).is_some_and(|map| {
        let call = map.ancestors().find(|it| it.is(Kind::Call));
        call.is_some_and(|it| is_runners(it) && it.arguments().contains(&map))
    });
    is_called
        || is_option
        || member.and_then(Node::first).is_some_and(is_runners)
        || name.ancestors().take_while(|it| it.parent().is_some()).any(is_attribute)
}

fn leaves_early(node: Node) -> bool {
    let is_bare_return = node.is(Kind::Return)
        && node.first().is_none_or(|it| it.bare().is(Kind::Null) || it.text() == "Ok(())");
    is_bare_return || is_skip(node) || ["continue", "break"].contains(&node.grammar_name())
}

/// Returns whether `node` is a list of cases: one that a loop or the runner goes through.
pub fn is_table(node: Node) -> bool {
    if !matches!(node.kind(), Kind::List | Kind::Map) {
        return false;
    }
    let is_loop_source = |it: Node| {
        let mut around = it.ancestors().take_while(|it| !it.is(Kind::Block));
        around.any(|it| {
            it.is(Kind::Loop)
                || it.is(Kind::Call) && ["parametrize", "each", "forEach"].contains(&it.last_name())
        })
    };
    let mut around = node.ancestors().take_while(|it| !it.is(Kind::Block));
    match around
        .find(|it| matches!(it.kind(), Kind::List | Kind::Map | Kind::Binding | Kind::Lambda))
    {
        None => is_loop_source(node),
        Some(binding) if binding.is(Kind::Binding) => binding.sides().is_some_and(|(name, _)| {
            let scope = binding.enclosing_function().unwrap_or(binding.source().root());
            scope
                .descendants()
                .any(|it| it.is_variable() && it.text() == name.text() && is_loop_source(it))
        }),
        Some(_) => false,
    }
}

/// Returns whether `node` is the body of a macro such as `proptest! { … }`, which lists tests.
pub fn is_macro_body(node: Node) -> bool {
    node.is(Kind::Arguments)
        && node.text().starts_with('{')
        && node.enclosing_function().is_none()
        && node.parent().is_some_and(|it| it.is(Kind::Call))
}

/// Tells whether a new version holds all of an old one, with only rows and checks added.
pub struct Extension<'a, 'b> {
    /// Gives the tokens by which nodes of either version are compared.
    pub tokens: &'b dyn Fn(Node<'a>) -> Tokens<'a>,
}

impl<'a> Extension<'a, '_> {
    pub fn holds(&self, old: Node<'a>, new: Node<'a>) -> bool {
        let [old, new] = [old.bare(), new.bare()];
        if self.same(old, new) {
            return true;
        }
        if old.grammar_name() != new.grammar_name() {
            return false;
        }
        let [was, is] =
            [old, new].map(|it| it.children().filter(|it| !it.is_import()).collect::<Vec<_>>());
        if is_table(old) {
            let rows: Vec<_> = is.into_iter().map(self.tokens).collect();
            return was.into_iter().all(|row| rows.contains(&(self.tokens)(row)));
        }
        if is_macro_body(old) {
            let skips = |it: Node| it.descendants().filter(|it| is_skip(*it)).count();
            let mut rest = is.into_iter();
            return skips(old) == skips(new)
                && was.into_iter().all(|part| rest.any(|it| self.same(part, it)));
        }
        if old.is(Kind::Block) {
            let mut rest = is.into_iter();
            return was.into_iter().all(|statement| {
                let is_old = |it: Node<'a>| self.holds(statement, it);
                let mut verdicts = rest.by_ref().map(|it| (is_old(it), is_harmless(it, old)));
                verdicts
                    .find(|&(is_old, is_harmless)| is_old || !is_harmless)
                    .is_some_and(|it| it.0)
            });
        }
        !was.is_empty()
            && was.len() == is.len()
            && operators(old).eq(operators(new))
            && was.into_iter().zip(is).all(|(a, b)| self.holds(a, b))
    }

    fn same(&self, old: Node<'a>, new: Node<'a>) -> bool {
        (self.tokens)(old) == (self.tokens)(new)
    }
}

fn operators(node: Node) -> impl Iterator<Item = &'static str> {
    let punctuation = node.all_children().filter(|it| it.is(Kind::Punctuation));
    punctuation.map(Node::grammar_name).filter(|it| ![",", ";"].contains(it))
}

/// Returns whether putting `statement` among those of `block` leaves them their meaning.
fn is_harmless(statement: Node, block: Node) -> bool {
    let node = statement.declared();
    let asserts = |it: Node| !(it.language().assertions)(it).is_empty();
    match node.sides().filter(|_| node.is(Kind::Binding)) {
        Some((name, _)) => {
            name.is_variable() && block.descendants().all(|it| it.text() != name.text())
        }
        None => asserts(node) || node.is(Kind::If) && node.descendants().any(asserts),
    }
}
