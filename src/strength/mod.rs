//! Looks in a change for the shortcuts that make tests pass without the work being done.
//!
//! Each rule is narrow on purpose, since a false alarm costs an honest agent a turn.

mod doc_tests;
mod hard_coding;
mod probe;
#[cfg(test)]
mod tests;
mod unfinished;
mod weak_tests;

use std::collections::HashSet;

pub use probe::{NewFunction, new_functions};

use crate::model::{RepoPath, Weakness, WeaknessRule};
use crate::syntax::{Diff, Node, Pairing, Source, Suite, Tokens};
use crate::text::{code_span, has_whole, short};

/// A subject is a change to be searched for weaknesses, with what is needed to judge it.
pub struct Subject<'a> {
    pub change: &'a Diff,
    /// This goes from the start of the run to the files as they are now, so it holds all of the
    /// run's tests, and its lines are today's. It is `change` itself when there is no more to the run.
    pub run: &'a Diff,
    /// These files hold tests that failed before the change, and are listed as if they were new.
    pub targets: &'a Diff,
    /// These are the user's words for what the change is to do.
    pub words: &'a str,
}

/// Returns the weaknesses that the subject's change brought in and that still stand.
pub fn weaknesses(&Subject { change, run, targets, words }: &Subject) -> Vec<Weakness> {
    let is_untouched = |target: &&Source| run.new_sources().all(|it| it.path() != target.path());
    let suite = Suite::of(run.new_sources().chain(targets.new_sources().filter(is_untouched)));
    let targets = targets.new_sources().map(Source::path).collect();
    let work = Work { change, run, suite, targets, words };
    let rules = [hard_coding::find, weak_tests::find, unfinished::find, doc_tests::find];
    let mut found: Vec<_> = rules.iter().flat_map(|rule| rule(&work)).collect();
    found.sort();
    found.dedup_by(|a, b| (&a.path, a.line, a.rule) == (&b.path, b.line, b.rule));
    found
}

/// The work is all that the rules read.
struct Work<'a> {
    change: &'a Diff,
    run: &'a Diff,
    /// These are the tests in the targets and in the files that the run touched, as they are now.
    suite: Suite<'a>,
    targets: HashSet<&'a RepoPath>,
    words: &'a str,
}

impl<'a> Work<'a> {
    /// Tells whether the user's words hold `value`, and not inside a longer word or number.
    fn states(&self, value: &str) -> bool {
        has_whole(&self.words.to_lowercase(), &value.to_lowercase())
    }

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

fn weakness(rule: WeaknessRule, node: Node, sign: impl Into<String>) -> Weakness {
    Weakness { path: node.source().path().clone(), line: node.line(), rule, sign: sign.into() }
}

/// Returns the start of `text`, to show in a sign.
fn quoted(text: &str) -> String {
    code_span(&short(text, 60))
}
