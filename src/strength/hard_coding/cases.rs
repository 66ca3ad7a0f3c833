//! This module reads the inputs and expected values out of a run's tests.

use std::collections::HashSet;

use super::{Literals, literal};
use crate::strength::Work;
use crate::syntax::{Kind, Node, Suite, is_table};

/// A case is one input with its expected value: a row of a table, or a statement of a test with what it uses.
pub struct Case<'a> {
    pub literals: HashSet<String>,
    /// These are the lengths of its strings and lists.
    pub lengths: HashSet<String>,
    /// Its test calls these functions.
    pub calls: HashSet<&'a str>,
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

    pub fn holds(&self, literals: &Literals) -> bool {
        literals.iter().all(|it| self.literals.contains(it))
    }
}

/// Returns the cases of the tests that the run added or changed.
pub fn cases<'a>(work: &Work<'a>) -> Vec<Case<'a>> {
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
