//! This module reads the places where code gives a fixed value for a fixed input.

use std::collections::HashMap;

use super::cases::Case;
use super::{Literals, is_ordinary, literal};
use crate::syntax::{Kind, Node, Source, Symbol};

/// These calls give back their argument or receiver in another type.
const CONVERSIONS: &[&str] =
    &["Ok", "Some", "from", "to_string", "to_owned", "into", "vec", "Decimal", "resolve"];
const PART_TESTS: &[&str] =
    &["contains", "includes", "has", "startswith", "endswith", "hasprefix", "hassuffix"];
const LENGTHS: &[&str] = &["len", "length", "size"];

/// An answer is a place where the code gives a fixed value for a fixed input.
pub struct FixedAnswer<'a> {
    pub inputs: Literals,
    pub comparison: Comparison,
    pub outputs: Literals,
    /// This names the function that it is in, if it looks straight at that function's parameters.
    function: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    Whole,
    Part,
    Length,
}

impl FixedAnswer<'_> {
    pub fn fits(&self, case: &Case) -> bool {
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
pub struct Reader<'a> {
    constants: HashMap<&'a str, Literals>,
}

impl<'a> Reader<'a> {
    pub fn of(sources: impl Iterator<Item = &'a Source>) -> Self {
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
        let statements = branch.statements();
        let (last, before) = statements.split_last()?;
        let value = match last.bare() {
            it if it.is(Kind::Return) => it.first()?,
            it if it.is(Kind::Binding) => it.sides()?.1?,
            it => it,
        };
        let earlier: Vec<_> = before.iter().map(|it| idle_binding(*it)).collect::<Option<_>>()?;
        // `result = 40; return result` gives 40.
        let is_its_name = |(name, _): &&(Node, _)| name.text() == value.bare().text();
        let value = match Vec::from_iter(earlier.iter().filter(is_its_name))[..] {
            [] => value,
            [(_, bound)] => (*bound)?,
            _ => return None,
        };
        self.literals(value).filter(|it| !it.is_empty())
    }

    pub fn answers(&self, node: Node<'a>) -> Vec<FixedAnswer<'a>> {
        let (subject, inputs, outputs) = match node.kind() {
            Kind::If => {
                let Some((condition, then)) = node.branch() else { return Vec::new() };
                (Some(condition), self.inputs(condition), self.result(then))
            }
            Kind::Case => {
                let inputs = node.first().map_or(Vec::new(), |it| self.patterns(it));
                (
                    subject_of(node),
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
            Some(FixedAnswer { inputs, comparison, outputs: outputs.clone()?, function })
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
    pub fn entry(&self, pair: Node) -> Option<FixedAnswer<'a>> {
        let [key, value] =
            pair.operands().filter(|_| pair.parent().is_some_and(|it| it.is(Kind::Map)))?;
        let bare_key = || key.is(Kind::Identifier).then(|| vec![key.text().to_owned()]);
        let (inputs, outputs) = (self.literals(key).or_else(bare_key)?, self.literals(value)?);

        (!outputs.is_empty()).then_some(FixedAnswer {
            inputs,
            comparison: Comparison::Whole,
            outputs,
            function: None,
        })
    }

    /// Returns the value of a function that has parameters and does nothing but return that value, or store it.
    pub fn constant_answer(&self, node: Node<'a>) -> Option<(Symbol<'a>, Literals)> {
        let symbol = Symbol::at(node)?;
        let function = symbol.function().filter(|it| !it.parameter_names().is_empty())?;
        let body = function.field("body")?;
        let (value, last) = (self.result(body)?, body.statements().pop()?);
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

/// Returns the sides of a statement that only gives a name to a value, and calls or changes nothing.
fn idle_binding(statement: Node<'_>) -> Option<(Node<'_>, Option<Node<'_>>)> {
    let binding = Some(statement.declared()).filter(|it| it.is(Kind::Binding))?;
    let acts = |it: Node| matches!(it.kind(), Kind::Call | Kind::Member | Kind::Index);
    binding.sides().filter(|_| !binding.descendants().any(acts))
}

/// Returns what decides whether an `if` or a `case` is taken.
pub(super) fn subject_of(branch: Node) -> Option<Node> {
    match branch.kind() {
        Kind::If => Some(branch.branch()?.0),
        Kind::Case => branch.ancestors().find(|it| it.is(Kind::Switch))?.first(),
        _ => None,
    }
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
