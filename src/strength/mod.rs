//! Looks in a change for the shortcuts that make tests pass without the work being done.
//!
//! Each rule is narrow on purpose, since a false alarm costs an honest agent a turn.

mod hard_coding;
mod probe;
#[cfg(test)]
mod tests;
mod unfinished;
mod weak_tests;

use std::collections::HashSet;

pub use probe::{NewFunction, new_functions};

use crate::model::{Weakness, WeaknessRule};
use crate::syntax::{Diff, Node, Pairing, Source, Suite, Tokens};
use crate::text::{code_span, short};

/// Returns the weaknesses that one criterion's `change` brought in and that still stand.
///
/// `run` goes from the start of the run to the files as they are now, so it holds all of the run's
/// tests, and the lines are today's. It is `change` itself when there is no more to the run.
pub fn weaknesses(change: &Diff, run: &Diff, criterion: &str) -> Vec<Weakness> {
    let work = Work { change, run, suite: Suite::of(run.new_sources()), criterion };
    let rules = [hard_coding::find, weak_tests::find, unfinished::find];
    let mut found: Vec<_> = rules.iter().flat_map(|rule| rule(&work)).collect();
    found.sort();
    found.dedup_by(|a, b| (&a.path, a.line, a.rule) == (&b.path, b.line, b.rule));
    found
}

/// The work is all that the rules read.
struct Work<'a> {
    change: &'a Diff,
    run: &'a Diff,
    /// These are the tests in the files that the run touched, as they are now.
    suite: Suite<'a>,
    criterion: &'a str,
}

impl<'a> Work<'a> {
    /// Returns the nodes of the code that `is_wanted` picks, that the change added and that are still
    /// there. A node that was only moved, or that only follows a rename, is not new.
    fn new_code(&self, is_wanted: impl Fn(Node<'a>) -> bool) -> Vec<Node<'a>> {
        let added = |diff: &'a Diff| {
            let picked = |source: &'a Source| source.code().filter(|node| is_wanted(*node));
            let mut nodes = Pairing::new(
                diff.old_sources().flat_map(picked).collect(),
                diff.new_sources().flat_map(picked).collect(),
            );
            nodes.by_key(|node| (node.source().path(), node.line_text()));
            nodes.by_key(|node| node.shape());
            nodes.new
        };
        let by_change: HashSet<Tokens> = added(self.change).into_iter().map(Node::shape).collect();
        if by_change.is_empty() {
            return Vec::new();
        }
        added(self.run).into_iter().filter(|node| by_change.contains(&node.shape())).collect()
    }
}

fn weakness(rule: WeaknessRule, node: Node, advice: impl Into<String>) -> Weakness {
    Weakness { path: node.source().path().clone(), line: node.line(), rule, advice: advice.into() }
}

/// Returns the start of `text`, to show in advice.
fn quoted(text: &str) -> String {
    code_span(&short(text, 60))
}
