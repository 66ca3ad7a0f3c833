//! Tells whether words ask only for tests of what the code does already.

use super::words::{RequestWord, is_grammar, is_name, meaningful};

pub const TESTS: &str = "test tests tested coverage specs";
/// After any other word, "test" is part of a feature's name: "a test mode".
const AFTER_TESTS: &str = "for of to that which covering around on in case cases coverage";

pub fn asks_for_tests(clause: &[RequestWord]) -> bool {
    let words = meaningful(clause);
    let Some(first) = words.first() else { return false };
    let are_tests_at = |at: usize| {
        words[at].is(TESTS)
            && !words[at].is_code
            && words.get(at + 1).is_none_or(|it| it.is(AFTER_TESTS))
    };
    // Only adjectives may stand between: "Add more unit tests", and not "Add `sub` with tests".
    let adjectives =
        words[1..].iter().take(2).take_while(|it| !it.is_code && !it.is("with for to failing"));
    let is_object = (1..words.len().min(adjectives.count() + 2)).any(are_tests_at);
    let ends_in = |link, last| matches!(words[..], [.., a, b] if a.is(link) && b.is(last));
    (first.is("add write create increase improve extend") && is_object)
        || (first.is("cover") && ends_in("with by unit", "test tests"))
        || (first.is("test") && words.get(1).is_some_and(|it| it.is_code))
        || (first.is_code && words.len() <= 5 && ends_in("has have by unit is are", "tests tested"))
}

/// Returns the symbols and files that are to be tested.
pub fn names(clause: &[RequestWord]) -> impl Iterator<Item = String> {
    let is_named = |(at, word): &(usize, &RequestWord)| {
        let is_sole_object = *at > 0 && at + 1 == clause.len() && clause[at - 1].is("for");
        is_name(clause, *at) || (is_sole_object && !is_grammar(word))
    };
    clause.iter().enumerate().filter(is_named).map(|(_, word)| word.text.clone())
}
