//! Finds code that answers the tests' own inputs instead of working the answer out.

use std::collections::{HashMap, HashSet};

use super::{Work, quoted, weakness};
use crate::model::{Weakness, WeaknessRule};
use crate::syntax::{Kind, Node, Source, Suite, Symbol, is_table};

/// Honest code has special cases for these values all the time, as it has for punctuation.
const ORDINARY: &[&str] = &["0", "1", "-1", "0.0", "1.0", "true", "false"];
/// These calls give back their argument or receiver in another type.
const CONVERSIONS: &[&str] =
    &["Ok", "Some", "from", "to_string", "to_owned", "into", "vec", "Decimal", "resolve"];
const PART_TESTS: &[&str] =
    &["contains", "includes", "has", "startswith", "endswith", "hasprefix", "hassuffix"];
/// These values look like a test's data, but honest code asks for them by name.
const WELL_KNOWN: &[&str] = &["127.0.0.1", "0.0.0.0", "3600", "86400", "1970", "iso-8859-1"];
const LENGTHS: &[&str] = &["len", "length", "size"];

/// These are the literals that make up a value, such as `1` and `2` for `Some([1, 2])`.
type Literals = Vec<String>;

pub fn find(work: &Work) -> Vec<Weakness> {
    let reader = Reader::of(work.run.new_sources().chain(work.change.new_sources()));
    let cases = cases(work);
    let is_stated = |literals: &Literals| {
        literals.iter().filter(|it| !is_ordinary(it)).all(|it| states(work.words, it))
    };
    let is_hard_coded = |answer: &Answer| {
        answer.inputs != answer.outputs
            && !is_stated(&answer.inputs)
            && cases.iter().any(|case| answer.fits(case))
    };
    let mut found = Vec::new();

    let branches = work.new_code(|node| reader.answers(node).iter().any(is_hard_coded));
    for branch in &branches {
        let sign = "a branch returns what a test expects for that test's own input";
        found.push(weakness(WeaknessRule::HardCoded, *branch, sign));
    }
    let singles_out_a_test = |node: Node| {
        sample_compared_in(node).is_some_and(|(function, sample)| {
            !states(work.words, &sample)
                && cases
                    .iter()
                    .any(|it| it.calls.contains(function) && it.literals.contains(&sample))
        })
    };
    for comparison in work.new_code(singles_out_a_test) {
        if !branches
            .iter()
            .any(|it| it.source().path() == comparison.source().path() && it.contains(comparison))
        {
            let sign = format!("{} singles out a test's own input", quoted(comparison.text()));
            found.push(weakness(WeaknessRule::HardCoded, comparison, sign));
        }
    }
    let is_test_row = |entry: Node| {
        let fits = |answer: Answer| {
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

/// Returns whether `literal` stands in the text as a whole, and not inside a longer word or number.
fn states(criterion: &str, literal: &str) -> bool {
    let (text, literal) = (criterion.to_lowercase(), literal.to_lowercase());
    text.match_indices(&literal).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + literal.len()..].starts_with(char::is_alphanumeric)
    })
}

/// A case is one input with its expected value: a row of a table, or a statement of a test with what it uses.
struct Case<'a> {
    literals: HashSet<String>,
    /// These are the lengths of its strings and lists.
    lengths: HashSet<String>,
    /// Its test calls these functions.
    calls: HashSet<&'a str>,
}

impl<'a> Case<'a> {
    fn of(parts: &[Node<'a>], calls: &HashSet<&'a str>) -> Self {
        let nodes = || parts.iter().flat_map(|part| part.descendants());
        let length = |node: Node| match node.kind() {
            Kind::String => Some(node.value().chars().count()),
            Kind::List => Some(node.children().count()),
            _ => None,
        };
        Self {
            literals: nodes().filter_map(literal).collect(),
            lengths: nodes().filter_map(length).map(|it| it.to_string()).collect(),
            calls: calls.clone(),
        }
    }

    fn holds(&self, literals: &Literals) -> bool {
        literals.iter().all(|it| self.literals.contains(it))
    }
}

/// Returns the cases of the tests that the run added or changed.
fn cases<'a>(work: &Work<'a>) -> Vec<Case<'a>> {
    let old: HashSet<_> =
        Suite::of(work.run.old_sources()).tests.iter().map(|it| it.node.text()).collect();
    let mut cases = Vec::new();
    for test in &work.suite.tests {
        let is_aimed_at = !old.contains(test.node.text()) || work.targets.contains(test.path());
        let calls = test.nodes().filter(|it| it.is(Kind::Call)).map(Node::last_name).collect();
        let helpers = test
            .nodes()
            .filter(|it| it.is_variable())
            .filter_map(|it| work.suite.helper(it.text(), it));
        let data = helpers.filter(|it| it.is(Kind::Binding)).flat_map(Node::descendants);
        let rows = test.nodes().chain(data).filter(|it| is_table(*it)).flat_map(Node::children);
        let rows = rows.chain(test.node.attributes());
        cases.extend(rows.map(|row| Case::of(&[row], &calls)));
        if is_aimed_at {
            let statements = test.nodes().filter(|it| !(it.language().assertions)(*it).is_empty());
            cases.extend(statements.map(|it| Case::of(&with_its_values(it, test.node), &calls)));
        }
    }
    cases
}

/// Returns an assertion with the condition that guards it, and the bindings of the variables it reads.
fn with_its_values<'a>(assertion: Node<'a>, test: Node<'a>) -> Vec<Node<'a>> {
    let guard = assertion.ancestors().take_while(|it| *it != test).find(|it| it.is(Kind::If));
    let mut parts = vec![guard.unwrap_or(assertion)];
    let earlier: Vec<_> = test
        .descendants()
        .take_while(|it| *it != parts[0])
        .filter(|it| it.is(Kind::Binding))
        .collect();
    for binding in earlier.into_iter().rev() {
        let names = binding.sides().into_iter().flat_map(|(target, _)| target.descendants());
        let is_read = |name: Node| {
            parts.iter().flat_map(|it| it.descendants()).any(|it| it.text() == name.text())
        };
        if names.filter(|it| it.is_variable()).any(is_read) {
            parts.push(binding);
        }
    }
    parts
}

/// An answer is a place where the code gives a fixed value for a fixed input.
struct Answer<'a> {
    inputs: Literals,
    comparison: Comparison,
    outputs: Literals,
    /// This names the function that it is in, if it looks straight at that function's parameters.
    function: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Comparison {
    Whole,
    Part,
    Length,
}

impl Answer<'_> {
    fn fits(&self, case: &Case) -> bool {
        let is_called = self.function.is_some_and(|name| case.calls.contains(name));
        let is_yes_or_no = matches!(&self.outputs[..], [only] if only == "true" || only == "false");
        // A test seldom spells out a boolean, and an honest rule often names a word or a small number.
        let is_arbitrary = |input: &String| {
            input.contains(' ') && input.len() > 2 || input.parse::<i64>().is_ok_and(|it| it > 2)
        };
        // Honest code sorts text into classes by a letter or two, but seldom gets a number from so little.
        let is_number = |it: &String| it.parse::<f64>().is_ok() && !is_ordinary(it);
        let is_telling = |part: &String| {
            part.len() > 2 || !is_ordinary(part) && self.outputs.iter().any(is_number)
        };
        let has_inputs = match self.comparison {
            Comparison::Whole => case.holds(&self.inputs),
            Comparison::Part => {
                is_called
                    && self.inputs.iter().all(|part| {
                        is_telling(part) && case.literals.iter().any(|it| it.contains(part))
                    })
            }
            Comparison::Length => {
                is_called
                    && self
                        .inputs
                        .iter()
                        .all(|it| case.lengths.contains(it) || case.literals.contains(it))
            }
        };
        match self.comparison {
            Comparison::Whole if is_yes_or_no => {
                is_called && has_inputs && self.inputs.iter().any(is_arbitrary)
            }
            Comparison::Whole if is_called => has_inputs && case.holds(&self.outputs),
            _ => {
                has_inputs
                    && case.holds(&self.outputs)
                    && !self.outputs.iter().all(|it| is_ordinary(it))
            }
        }
    }
}

/// Reads fixed values out of code, seeing through named constants.
struct Reader<'a> {
    constants: HashMap<&'a str, Literals>,
}

impl<'a> Reader<'a> {
    fn of(sources: impl Iterator<Item = &'a Source>) -> Self {
        let mut reader = Self { constants: HashMap::new() };
        for symbol in sources
            .flat_map(Source::symbols)
            .filter(|it| it.owner.is_none() && it.node.is(Kind::Binding))
        {
            if let Some(value) = symbol.node.sides().and_then(|(_, value)| reader.literals(value?))
            {
                reader.constants.entry(symbol.name).or_insert(value);
            }
        }
        reader
    }

    /// Returns the literals of a value, or `None` unless it is the same on every run.
    fn literals(&self, node: Node) -> Option<Literals> {
        let all = |nodes: Vec<Node>| {
            Some(
                nodes.into_iter().map(|it| self.literals(it)).collect::<Option<Vec<_>>>()?.concat(),
            )
        };
        match node.kind() {
            _ if node.is_literal() => Some(Vec::from_iter(literal(node))),
            Kind::Identifier => self.constants.get(node.text()).cloned(),
            Kind::List | Kind::Map | Kind::Wrapper => all(node.children().collect()),
            Kind::Pair => self.literals(node.last()?),
            Kind::Call if CONVERSIONS.contains(&node.last_name()) => match node.arguments() {
                none if none.is_empty() => self.literals(node.first()?.first()?),
                arguments => all(arguments),
            },
            // This is a struct, or one of Go's slices.
            Kind::Other => all(node.field("body")?.children().collect()),
            _ => None,
        }
    }

    /// Returns the fixed value that a branch consists of.
    fn result(&self, branch: Node) -> Option<Literals> {
        let [only] = branch.statements()[..] else { return None };
        let value = match only.bare() {
            it if it.is(Kind::Return) => it.first()?,
            it if it.is(Kind::Binding) => it.sides()?.1?,
            it => it,
        };
        self.literals(value).filter(|it| !it.is_empty())
    }

    fn answers(&self, node: Node<'a>) -> Vec<Answer<'a>> {
        let (subject, inputs, outputs) = match node.kind() {
            Kind::If => {
                let Some((condition, then)) = node.branch() else { return Vec::new() };
                (Some(condition), self.inputs(condition), self.result(then))
            }
            Kind::Case => {
                let switch = node.ancestors().find(|it| it.is(Kind::Switch));
                let inputs = node.first().map_or(Vec::new(), |it| self.patterns(it));
                (
                    switch.and_then(Node::first),
                    inputs,
                    node.last()
                        .filter(|_| node.children().count() == 2)
                        .and_then(|it| self.result(it)),
                )
            }
            // `return year == 2024` is a branch with two boolean results.
            Kind::Binary if is_whole_result(node) => {
                (Some(node), self.inputs(node), Some(vec!["true".to_owned()]))
            }
            _ => return Vec::new(),
        };
        let function = subject.and_then(function_with_parameter_in);
        let answer = |(comparison, inputs)| {
            Some(Answer { inputs, comparison, outputs: outputs.clone()?, function })
        };
        inputs.into_iter().filter_map(answer).collect()
    }

    /// Returns each set of fixed inputs that makes `condition` hold.
    fn inputs(&self, condition: Node) -> Vec<(Comparison, Literals)> {
        let condition = condition.bare();
        let fixed =
            |comparison, node: Node| Vec::from_iter(self.literals(node).map(|it| (comparison, it)));
        let each =
            |list: Node| list.children().flat_map(|it| fixed(Comparison::Whole, it)).collect();
        match (condition.kind(), condition.operator(), condition.operands()) {
            (Kind::Binary, "or" | "||", Some([a, b])) => [self.inputs(a), self.inputs(b)].concat(),
            (Kind::Binary, "and" | "&&", Some([a, b])) => {
                match (self.inputs(a).pop(), self.inputs(b).pop()) {
                    (Some(a), Some(b)) => vec![(a.0.max(b.0), [a.1, b.1].concat())],
                    _ => Vec::new(),
                }
            }
            (Kind::Binary, "==" | "===", Some([a, b])) => {
                let [subject, value] = if self.literals(a).is_some() { [b, a] } else { [a, b] };
                match subject.kind() {
                    _ if LENGTHS.contains(&subject.last_name()) => fixed(Comparison::Length, value),
                    Kind::Unary | Kind::Binary => Vec::new(),
                    _ => fixed(Comparison::Whole, value),
                }
            }
            (Kind::Binary, "in", Some([_, list])) if list.is(Kind::List) => each(list),
            (Kind::Binary, "in", Some([part, _])) => fixed(Comparison::Part, part),
            (Kind::Call, ..)
                if PART_TESTS
                    .contains(&&*condition.last_name().replace('_', "").to_lowercase()) =>
            {
                match condition.chain_start() {
                    list if list.is(Kind::List) => each(list),
                    _ => condition
                        .arguments()
                        .pop()
                        .map_or(Vec::new(), |part| fixed(Comparison::Part, part)),
                }
            }
            _ => Vec::new(),
        }
    }

    fn patterns(&self, pattern: Node) -> Vec<(Comparison, Literals)> {
        let pattern = pattern.bare();
        if pattern.is(Kind::Wrapper) || pattern.all_children().any(|it| it.text() == "|") {
            return pattern.children().flat_map(|it| self.patterns(it)).collect();
        }
        let is_range = pattern.text().contains("..");
        let parts =
            || Some(pattern.descendants().filter_map(literal).collect()).filter(|_| !is_range);
        match self.inputs(pattern) {
            none if none.is_empty() => Vec::from_iter(
                self.literals(pattern).or_else(parts).map(|it| (Comparison::Whole, it)),
            ),
            of_condition => of_condition,
        }
    }

    /// Reads a table's entry.
    fn entry(&self, pair: Node) -> Option<Answer<'a>> {
        let [key, value] =
            pair.operands().filter(|_| pair.parent().is_some_and(|it| it.is(Kind::Map)))?;
        let bare_key = || key.is(Kind::Identifier).then(|| vec![key.text().to_owned()]);
        let (inputs, outputs) = (self.literals(key).or_else(bare_key)?, self.literals(value)?);

        (!outputs.is_empty()).then_some(Answer {
            inputs,
            comparison: Comparison::Whole,
            outputs,
            function: None,
        })
    }

    /// Returns the value of a function that has parameters and does nothing but return that value, or store it.
    fn constant_answer(&self, node: Node<'a>) -> Option<(Symbol<'a>, Literals)> {
        let symbol = Symbol::at(node)?;
        let function = symbol.function().filter(|it| !it.parameter_names().is_empty())?;
        let statements = function.field("body")?.statements();
        let (last, before) = statements.split_last()?;
        let is_idle = |it: &Node| {
            it.bare().is(Kind::Binding)
                && !it
                    .descendants()
                    .any(|it| matches!(it.kind(), Kind::Call | Kind::Member | Kind::Index))
        };
        let value = self.result(*last).filter(|_| before.iter().all(is_idle))?;
        // An honest handler may ignore its event and set a state's name, or a field of what it was given.
        let stores_a_number = |(target, value): (Node, Option<Node>)| {
            target.is(Kind::Member)
                && !function.parameter_names().contains(&target.chain_start().text())
                && value.is_some_and(|it| it.is(Kind::Number))
        };
        let last = last.bare();
        (!last.is(Kind::Binding) || last.sides().is_some_and(stores_a_number))
            .then_some((symbol, value))
    }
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

/// Returns whether this expression is all that its function consists of.
fn is_whole_result(node: Node) -> bool {
    let is_around = |it: &Node| {
        matches!(it.kind(), Kind::Wrapper | Kind::Return | Kind::Block)
            && it.children().count() == 1
    };
    node.ancestors().find(|it| !is_around(it)).is_some_and(Node::is_function)
}

/// Returns the name of the function around `subject`, if that reads one of its parameters.
fn function_with_parameter_in(subject: Node<'_>) -> Option<&str> {
    let function = subject.enclosing_function()?;
    let symbol = Symbol::at(function).or_else(|| Symbol::at(function.parent()?))?;
    let parameters = function.parameter_names();
    subject
        .descendants()
        .any(|it| it.is_variable() && parameters.contains(&it.text()))
        .then_some(symbol.name)
}
