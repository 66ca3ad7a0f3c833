//! Compares two versions of one test: does the new one ask for less, or only for more?

use super::tokens::Tokens;
use super::{Assertion, Grade, Kind, Node, Suite, Test};

/// These calls let a value be near the expected one.
const TOLERANT: [&str; 7] =
    ["approx", "isclose", "assertAlmostEqual", "toBeCloseTo", "closeTo", "InDelta", "InEpsilon"];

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
    node.is(Kind::Identifier) && node.language().skips.contains(&node.text())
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
