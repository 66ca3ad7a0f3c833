//! This module tells the stubs that a test needs in order to run from code that does the work.

use std::collections::HashSet;

use super::{Diff, Kind, Node, Source};
use crate::ecosystems::Language;
use crate::model::FileRole;
use crate::text::words;

/// A body that is made of these words alone gives back nothing.
const BLANK_WORDS: &str = "return pass null None nil undefined void let _ false False 0 Ok String Vec vec new \
    default Default from into to_owned to_string as any TODO todo stub";
const REFUSALS: &[&str] = &["todo", "unimplemented", "panic"];
/// Where no function can be read, a stub is taken to be no longer than this.
const MOST_STUB_LINES: usize = 5;

/// The substance of a change says how much of its code could be stubs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Substance {
    /// Every function that it wrote is a stub.
    OnlyStubs,
    SomeStubs,
    /// It has no plain stub, and nothing but constants to show that it does the work.
    Unclear,
    Work,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Body {
    Stub,
    Constant,
    Working,
}

impl Diff {
    pub fn substance(&self) -> Substance {
        let old: HashSet<_> =
            self.old_sources().flat_map(bodies).map(|(_, it)| it.tokens()).collect();
        let new = self.new_sources().flat_map(bodies).filter(|(_, it)| !old.contains(&it.tokens()));
        let new: Vec<_> = new.map(|(function, body)| Body::of(function, body)).collect();
        let has_unread_code = self
            .unparsed()
            .any(|it| it.role == FileRole::Code && Language::of(it.path.extension()).is_some());
        let is_work_outside_functions = || {
            (!has_unread_code && self.added_symbols().is_empty())
                || self.added_code_lines() > MOST_STUB_LINES
        };
        match new.iter().filter(|it| **it == Body::Stub).count() {
            0 if new.contains(&Body::Working) => Substance::Work,
            0 if new.is_empty() && is_work_outside_functions() => Substance::Work,
            0 => Substance::Unclear,
            stubs if stubs == new.len() => Substance::OnlyStubs,
            _ => Substance::SomeStubs,
        }
    }
}

/// Returns each function of the code, with its body.
fn bodies(source: &Source) -> Vec<(Node<'_>, Node<'_>)> {
    let functions = source.symbols().into_iter().filter_map(|symbol| symbol.function());
    functions.filter_map(|function| Some((function, function.field("body")?))).collect()
}

impl Body {
    fn of(function: Node, body: Node) -> Self {
        let statements = body.statements();
        let refuses = |it: &Node| {
            it.bare().is(Kind::Throw)
                || words(it.text()).next().is_some_and(|it| REFUSALS.contains(&it))
        };
        let nodes = || statements.iter().flat_map(|it| it.descendants());
        let is_logic =
            |it: Node| matches!(it.kind(), Kind::Binary | Kind::If | Kind::Switch | Kind::Loop);
        let used: Vec<_> = statements.iter().flat_map(|it| words(it.text())).collect();
        let inputs = [function.parameter_names(), vec!["self", "this"]].concat();
        let is_blank = |word: &&str| BLANK_WORDS.split_whitespace().any(|it| it == *word);
        let is_handed_back = |word: &&str| {
            inputs.contains(word)
                && !nodes().any(|it| matches!(it.kind(), Kind::Template | Kind::List | Kind::Map))
        };
        if statements.first().is_some_and(refuses) {
            Self::Stub
        } else if nodes().any(is_logic) {
            Self::Working
        } else if used.iter().all(|word| is_blank(word) || is_handed_back(word)) {
            Self::Stub
        } else if used.iter().any(|word| inputs.contains(word)) {
            Self::Working
        } else {
            Self::Constant
        }
    }
}
