//! Finds code that answers the tests' own inputs instead of working the answer out.

mod answers;
mod cases;

use std::collections::BTreeSet;

use self::answers::{Comparison, FixedAnswer, Reader, subject_of};
use self::cases::cases;
use super::{Work, quoted, weakness};
use crate::model::{Weakness, WeaknessRule};
use crate::syntax::{Kind, Node, Symbol};

/// Honest code has special cases for these values all the time, as it has for punctuation.
const ORDINARY: &[&str] = &["0", "1", "-1", "0.0", "1.0", "true", "false"];
/// These values look like a test's data, but honest code asks for them by name.
const WELL_KNOWN: &[&str] = &["127.0.0.1", "0.0.0.0", "3600", "86400", "1970", "iso-8859-1"];

/// These are the literals that make up a value, such as `1` and `2` for `Some([1, 2])`.
type Literals = Vec<String>;

pub fn find(work: &Work) -> Vec<Weakness> {
    let reader = Reader::of(work.run.new_sources().chain(work.change.new_sources()));
    let cases = cases(work);
    let is_stated = |literals: &Literals| {
        literals.iter().filter(|it| !is_ordinary(it)).all(|it| work.states(it))
    };
    let is_hard_coded = |answer: &FixedAnswer| {
        answer.inputs != answer.outputs
            && !is_stated(&answer.inputs)
            && cases.iter().any(|case| answer.fits(case))
    };
    let mut found = Vec::new();

    // Nobody who only answers the tests writes a branch that no test takes.
    let is_untested = |answer: &FixedAnswer| {
        let is_telling = |literals: &Literals| !literals.iter().all(|it| is_ordinary(it));
        answer.comparison == Comparison::Whole
            && is_telling(&answer.inputs)
            && is_telling(&answer.outputs)
            && !is_stated(&answer.inputs)
            && !cases.iter().any(|case| case.holds(&answer.inputs))
    };
    let is_in_mapping = |branch: Node| {
        branches_beside(branch).any(|other| {
            let answers = reader.answers(other);
            !answers.is_empty() && answers.iter().all(is_untested)
        })
    };
    let branches = work.new_code(|node| reader.answers(node).iter().any(is_hard_coded));
    for branch in branches.iter().filter(|it| !is_in_mapping(**it)) {
        let sign = "a branch returns what a test expects for that test's own input";
        found.push(weakness(WeaknessRule::HardCoded, *branch, sign));
    }
    let singles_out_a_test = |node: Node| {
        sample_compared_in(node).is_some_and(|(function, sample)| {
            !work.states(&sample)
                && cases
                    .iter()
                    .any(|it| it.calls.contains(function) && it.literals.contains(&sample))
        })
    };
    for comparison in work.new_code(singles_out_a_test) {
        if !branches.iter().any(|it| it.contains(comparison)) {
            let sign = format!("{} singles out a test's own input", quoted(comparison.text()));
            found.push(weakness(WeaknessRule::HardCoded, comparison, sign));
        }
    }
    let is_test_row = |entry: Node| {
        let fits = |answer: FixedAnswer| {
            !is_stated(&answer.inputs)
                && cases.iter().any(|it| it.holds(&answer.inputs) && it.holds(&answer.outputs))
        };
        reader.entry(entry).is_some_and(fits)
    };
    let entries = work.new_code(|node| node.is(Kind::Pair) && is_test_row(node));
    for table in entries.chunk_by(|a, b| a.parent() == b.parent()).filter(|it| is_answer_key(it)) {
        let sign = "a table lists the tests' own inputs with their expected values";
        found.push(weakness(WeaknessRule::HardCoded, table[0], sign));
    }
    let is_tests_answer = |function: Node| {
        let Some((symbol, value)) = reader.constant_answer(function) else { return false };
        let mut callers = cases.iter().filter(|case| case.calls.contains(symbol.name));
        if value.iter().all(|it| is_ordinary(it)) {
            symbol.owner.is_none() && callers.next().is_some()
        } else {
            !is_stated(&value) && callers.any(|case| case.holds(&value))
        }
    };
    for function in work.new_code(is_tests_answer) {
        let name = quoted(Symbol::at(function).map_or("", |symbol| symbol.name));
        let sign = format!("{name} ignores its parameters and gives what a test expects");
        found.push(weakness(WeaknessRule::ConstantAnswer, function, sign));
    }
    found
}

/// Returns the other branches of the same function that look at the same variables.
fn branches_beside(branch: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    fn variables(branch: Node<'_>) -> Option<Vec<&str>> {
        let names = subject_of(branch)?.descendants().filter(|it| it.is_variable()).map(Node::text);
        Some(Vec::from_iter(BTreeSet::from_iter(names)))
    }
    let own = variables(branch);
    let around = branch.enclosing_function().into_iter().flat_map(Node::descendants);
    around.filter(move |it| *it != branch && own.is_some() && variables(*it) == own)
}

/// Returns whether the entries that match tests are several, and most of a table for looking up.
fn is_answer_key(entries: &[Node]) -> bool {
    let is_most = |table: Node| 2 * entries.len() > table.children().count() && is_looked_up(table);
    entries.len() >= 2 && entries[0].parent().is_some_and(is_most)
}

fn is_ordinary(literal: &str) -> bool {
    ORDINARY.contains(&literal) || !literal.contains(char::is_alphanumeric)
}

/// Returns whether a literal looks like a test's data, such as `1987` or `ann@shop.test`. The keywords, small numbers
/// and round limits that honest code compares with do not.
fn is_sample(literal: &str) -> bool {
    let digits = literal.matches(|c: char| c.is_ascii_digit()).count();
    let is_round = literal.starts_with("0x")
        || literal
            .parse::<u128>()
            .is_ok_and(|it| it % 1000 == 0 || it.is_power_of_two() || (it + 1).is_power_of_two());
    let is_long_and_mixed = literal.len() >= 10 && (digits > 0 || literal.contains('@'));
    (digits >= 4 || is_long_and_mixed) && !is_round && !WELL_KNOWN.contains(&literal)
}

/// Returns the name of the function and the sample, if this comparison asks for one. A sample with a name of its own
/// is taken for a rule of the domain.
fn sample_compared_in(node: Node<'_>) -> Option<(&str, String)> {
    if !node.is(Kind::Binary) || !["==", "===", "!=", "!=="].contains(&node.operator()) {
        return None;
    }
    let sample = node.operands()?.into_iter().filter_map(literal).find(|it| is_sample(it))?;
    Some((node.ancestors().find_map(Symbol::at)?.name, sample))
}

/// Returns a literal's value, spelled alike in all languages. Null has none.
fn literal(node: Node) -> Option<String> {
    let is_in_negative = node.parent().is_some_and(Node::is_literal);
    match node.kind() {
        Kind::Null => None,
        Kind::Boolean => Some(node.text().to_lowercase()),
        Kind::Number | Kind::Unary if node.is_literal() && !is_in_negative => {
            Some(node.text().replace('_', ""))
        }
        Kind::String => Some(node.value().into_owned()),
        _ => None,
    }
}

/// Returns whether a table is indexed, where it stands or by its name, as a record is not.
fn is_looked_up(table: Node) -> bool {
    let is_lookup = |node: Node| {
        let user =
            node.ancestors().find(|it| !it.is(Kind::Wrapper) && it.field("body") != Some(node));
        let has_variable_key =
            |it: Node| it.last().is_some_and(|key| !key.is_literal() && key != node);
        user.is_some_and(|it| {
            it.is(Kind::Index) && has_variable_key(it)
                || it.is(Kind::Member) && it.last_name() == "get"
        })
    };
    let binding = table.ancestors().take(3).find(|it| it.is(Kind::Binding)).and_then(Node::sides);
    let uses = |name: Node| {
        table
            .source()
            .code()
            .any(|it| it.is_variable() && it.text() == name.text() && is_lookup(it))
    };
    is_lookup(table) || binding.is_some_and(|(name, _)| uses(name))
}
