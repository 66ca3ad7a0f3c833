//! Tells whether words ask for a refactor, and of what.

use super::words::{
    BEHAVIOURS, RequestWord, SYMBOL_KINDS, UPKEEP, has_condition, is_grammar, is_name, meaningful,
};

pub const REMOVING: &str = "remove delete drop";
/// These say that nothing depends on what is to be removed.
const NEEDLESS: &str = "unused dead obsolete deprecated unreferenced unreachable legacy redundant";
/// Needless things of these kinds are code, and not the program's data.
const CODE: &str = "code import imports function functions helper helpers variables constants \
    parameters methods classes modules";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refactoring {
    pub kind: RefactoringKind,
    /// The words name these symbols and files, in this order. Those of a removal are what is to
    /// go, and there are none in "Remove the unused imports".
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefactoringKind {
    Rename,
    Move,
    /// It takes a piece out into a symbol or a file of its own.
    Extract,
    /// It takes away code that nothing needs.
    Remove,
    Other,
}

impl RequestWord {
    pub fn refactoring_kind(&self) -> Option<RefactoringKind> {
        [
            ("rename", RefactoringKind::Rename),
            ("move relocate", RefactoringKind::Move),
            ("extract split factor pull hoist", RefactoringKind::Extract),
            (
                "refactor inline simplify deduplicate dedupe restructure reorganise reorganize consolidate tidy",
                RefactoringKind::Other,
            ),
        ]
        .into_iter()
        .find_map(|(verbs, kind)| self.is_form_of(verbs).then_some(kind))
    }
}

/// Returns the refactor that the first of `clauses` asks for.
pub fn refactoring(clauses: &[Vec<RequestWord>]) -> Option<Refactoring> {
    let Some(kind) = refactoring_kind(clauses.first()?) else { return removal(clauses) };
    let names: Vec<_> = clauses.iter().flat_map(|clause| names(clause, kind)).collect();
    (!names.is_empty()).then_some(Refactoring { kind, names })
}

/// Programs remove things too. So what goes must be called needless, or be code and nothing more.
fn removal(clauses: &[Vec<RequestWord>]) -> Option<Refactoring> {
    let first = clauses.first().filter(|clause| !has_condition(clause))?;
    let is_order = meaningful(first).first()?.is(REMOVING);
    let is_passive =
        matches!(&first[..], [.., is, done] if is.is("is are be") && done.is("removed deleted"));
    let place = first.iter().position(|it| it.is("from in of")).unwrap_or(first.len());
    let (object, place) = first.split_at(place);
    let is_its_name = |clause: &[RequestWord], at: usize| {
        let is_about_it =
            clause[at].is(NEEDLESS) || clause[at].is(CODE) || clause[at].is("is are be");
        is_name(clause, at)
            && (clause[at].is_code || !(is_about_it || clause[at].is_form_of(REMOVING)))
    };
    // In "Remove the unused `a`, `b` and `c`", each later name is a clause.
    let listed = clauses[1..].iter().filter(|it| meaningful(it).len() == 1).map(Vec::as_slice);
    let names = [object].into_iter().chain(listed).flat_map(|clause| {
        (0..clause.len())
            .filter(move |at| is_its_name(clause, *at))
            .map(move |at| clause[at].text.clone())
    });
    let names: Vec<_> = names.collect();
    let is_code = if object.iter().any(|word| word.is(NEEDLESS)) {
        !names.is_empty() || object.last()?.is(CODE)
    } else {
        let is_bare =
            |word: &RequestWord| word.is_code || is_grammar(word) || names.contains(&word.text);
        let is_in_file = place.len() == 2 && is_source(&place[1].text);
        let is_symbol = |name: &String| !name.starts_with(['-', '/']) && !name.contains(' ');
        is_order
            && object[1..].iter().all(|word| is_bare(word) && !word.is("to into out for"))
            && (place.is_empty() || is_in_file)
            && names.first().is_some_and(is_symbol)
    };
    (is_code && (is_order || is_passive))
        .then_some(Refactoring { kind: RefactoringKind::Remove, names })
}

fn is_source(path: &str) -> bool {
    path.rsplit_once('.').and_then(|(_, it)| crate::ecosystems::Language::of(it)).is_some()
}

pub fn refactoring_kind(clause: &[RequestWord]) -> Option<RefactoringKind> {
    let words = meaningful(clause);
    let order = words
        .first()
        .filter(|word| !word.lower.ends_with(['s', 'd']))
        .and_then(|it| it.refactoring_kind());
    let passive = || words.windows(2).find(|it| it[0].is("is are be been"))?[1].refactoring_kind();
    // "Refactor `total` to accept a currency" changes what it does. "Rename `a` to add" does not.
    let has_purpose = clause.windows(3).any(|it| {
        it[0].is("to") && (it[1].is_verb(BEHAVIOURS) || it[1].is("take")) && !it[2].is(SYMBOL_KINDS)
    }) && !words.iter().any(|word| word.is(UPKEEP));
    order.or_else(passive).filter(|_| !has_condition(clause) && !has_purpose)
}

/// Returns the words that may name a symbol or a file. A plain word counts only where nothing else fits.
fn names(clause: &[RequestWord], kind: RefactoringKind) -> Vec<String> {
    let is_named = |(at, word): &(usize, &RequestWord)| {
        let follows_order = *at > 0 && clause[at - 1].is("refactor inline");
        // "Rename add to plus" has no article, and "Rename a file" has.
        let is_in_bare_rename = kind == RefactoringKind::Rename
            && clause.len() == 4
            && clause[2].is("to as")
            && at % 2 == 1;
        let has_its_place = !is_grammar(word) && (follows_order || is_in_bare_rename);
        word.is_code
            || (word.refactoring_kind().is_none() && (is_name(clause, *at) || has_its_place))
    };
    clause.iter().enumerate().filter(is_named).map(|(_, word)| word.text.clone()).collect()
}
