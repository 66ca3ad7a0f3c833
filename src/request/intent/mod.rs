//! Tells from a criterion's words whether it asks only for documentation, a refactor or tests.
//!
//! Such a criterion needs no failing test, so whatever might ask for behaviour too is none of them.

mod coverage;
mod documents;
mod refactors;
#[cfg(test)]
mod tests;
mod words;

use self::coverage::{TESTS, asks_for_tests};
use self::documents::is_about_documents;
pub use self::documents::{documents_in, possible_outputs};
use self::refactors::{REMOVING, refactoring, refactoring_kind};
pub use self::refactors::{Refactoring, RefactoringKind};
use self::words::{BEHAVIOURS, RequestWord, UPKEEP, clauses, meaningful};
use crate::text::has_whole;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    Documentation,
    Refactor(Refactoring),
    /// It asks for tests of what the code does already, and names these symbols and files.
    Tests {
        names: Vec<String>,
    },
}

const REPORTING: &str = "how that what why when which";
/// A clause that begins with one of these says how the work is done, or what must stay as it is.
const DETAILS: &str = "with without including for e.g like in keep keeps keeping leave leaves leaving not how what why \
    when which where";

/// Returns what the criterion asks for, unless that is, or may include, behaviour.
pub fn intent(criterion: &str) -> Option<Intent> {
    let clauses = clauses(criterion);
    let (first, rest) = clauses.split_first()?;
    // After "explains how", the clauses that follow are part of what is explained.
    let is_reported = is_about_documents(first) && first.iter().any(|word| word.is(REPORTING));
    let is_harmless = |clause: &Vec<RequestWord>| {
        is_about_documents(clause)
            || ((is_reported || only_adds_detail(clause)) && !asks_for_behaviour(clause))
    };
    if asks_for_tests(first) {
        let is_case =
            |clause: &[RequestWord]| meaningful(clause).len() <= 2 && !asks_for_behaviour(clause);
        let is_all = rest.iter().all(|it| is_harmless(it) || is_case(it) || asks_for_tests(it));
        let names = clauses.iter().flat_map(|clause| coverage::names(clause)).collect();
        is_all.then_some(Intent::Tests { names })
    } else if !rest.iter().all(is_harmless) {
        None
    } else if is_about_documents(first) {
        Some(Intent::Documentation)
    } else {
        refactoring(&clauses).map(Intent::Refactor)
    }
}

/// Tells whether a request asks anywhere for what `intent` is, so that the agent did not make it up.
pub fn asks_for(request: &str, intent: &Intent) -> bool {
    let clauses = clauses(request);
    let mut words = clauses.iter().flatten();
    match intent {
        Intent::Documentation => {
            words.any(|word| word.is_document() || word.is_form_of("document"))
        }
        Intent::Refactor(Refactoring { kind, names }) => {
            let is_its_verb = |word: &RequestWord| match kind {
                RefactoringKind::Remove => word.is_form_of(REMOVING),
                _ => word.refactoring_kind().is_some(),
            };
            // A request to remove needless code leaves it to the plan to say which.
            let is_open = *kind == RefactoringKind::Remove
                && refactoring(&clauses).is_some_and(|it| it.names.is_empty());
            is_open || (words.any(is_its_verb) && names.iter().any(|it| has_whole(request, it)))
        }
        Intent::Tests { .. } => words.any(|word| word.is(TESTS)),
    }
}

/// Tells whether a later clause only lists more, says how, or asks for more of the same refactor.
fn only_adds_detail(clause: &[RequestWord]) -> bool {
    let words = meaningful(clause);
    let is_list_item = words.len() == 1
        || (clause[0].is_code || clause[0].is("the a an its their"))
            && words
                .iter()
                .filter(|it| !it.is_code && !it.is_document() && !it.is("to in into as"))
                .count()
                <= 2
            && !words.iter().any(|word| word.is("is are be"));
    is_list_item
        || clause[0].is(DETAILS)
        || words.iter().any(|word| word.is(UPKEEP))
        || refactoring_kind(clause).is_some()
}

fn asks_for_behaviour(clause: &[RequestWord]) -> bool {
    let words = meaningful(clause);
    let keeps = words
        .iter()
        .take(3)
        .any(|word| word.is("still keep keeps no without unchanged how what why when"));
    // What follows an article is a noun, as in "the exit codes".
    let nouns = usize::from(clause.first().is_some_and(|word| word.is("the a an")));
    !keeps && words.iter().take(3).skip(nouns).any(|word| word.is_verb(BEHAVIOURS))
}
