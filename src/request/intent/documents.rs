//! Tells whether words are about documentation.

use super::words::{BEHAVIOURS, RequestWord, clauses, meaningful};
use crate::ecosystems;

const DOCUMENTS: &str = "readme docs doc documentation docstring docstrings changelog jsdoc tsdoc rustdoc godoc \
    manual guide tutorial faq contributing manpage";
/// These are documentation only beside another sign, since products have comments and notes too.
const REMARKS: &str = "comment comments";
const TELLING: &str = "explain describe mention document list cover say show note state name give link include have has \
    contain tell warn teach illustrate introduce record reflect refer point get";
const WRITING: &str = "add update write fix improve expand correct rewrite clarify create put reword extend mention \
    explain describe list note remove";
/// After a word for a document, these make it the name of a feature: "the changelog command".
const FEATURES: &str = "command subcommand endpoint route generator parser flag option function method class api \
    server viewer renderer button tab component service builder mode field page upload search site";
/// One of these may follow the name of a document that is to be written.
const AFTER_A_DOCUMENT: &str = "to for in on of with about that which how so is are section sections example examples \
    entry entries comment comments note notes table file files page pages text typo typos link links";

/// Returns the files of documentation that a criterion names, in lower case. A changelog
/// counts only with its extension, since it goes by many names.
pub fn documents_in(criterion: &str) -> Vec<String> {
    let is_file = |word: &RequestWord| {
        word.is_document() && (word.is("readme contributing") || word.lower.contains('.'))
    };
    let words = clauses(criterion).into_iter().flatten().filter(is_file);
    words.map(|word| word.lower.trim_start_matches("./").to_owned()).collect()
}

/// Returns the files that are all that makes a criterion one about documentation, if a program
/// might as well write them. "summary.md lists the totals" may describe a report.
pub fn possible_outputs(criterion: &str) -> Vec<String> {
    let words: Vec<_> = clauses(criterion).into_iter().flatten().collect();
    let is_for_readers = |word: &RequestWord| {
        word.is_form_of("document explain describe") || word.is("explaining describing documenting")
    };
    let documents: Vec<_> = words.iter().filter(|word| word.is_document()).collect();
    if words.iter().any(is_for_readers) || !documents.iter().all(|it| it.may_be_output()) {
        return Vec::new();
    }
    documents.into_iter().map(|word| word.text.clone()).collect()
}

impl RequestWord {
    pub fn is_document(&self) -> bool {
        // A bare "notes" or "history" is more often a feature than a file.
        let is_file = self.lower.contains('.') && ecosystems::is_documentation(&self.lower);
        let stem = self.lower.split(['.', '/']).next().unwrap_or_default();
        is_file
            || self.is(DOCUMENTS)
            || (self.is_code && ["readme", "changelog"].contains(&stem))
            || self.lower.starts_with("docs/")
    }

    /// Tells whether a document is a file that neither its name nor its folder marks as one for readers.
    fn may_be_output(&self) -> bool {
        let has_capitals = self.text != self.lower;
        // Without its extension, only a well-known name or a folder makes a file documentation.
        let as_text = self.lower.rsplit_once('.').map(|(stem, _)| format!("{stem}.txt"));
        !has_capitals && as_text.is_some_and(|it| !ecosystems::is_documentation(&it))
    }
}

pub fn is_about_documents(clause: &[RequestWord]) -> bool {
    let words = meaningful(clause);
    let is_a_feature = |at: usize| words.get(at + 1).is_some_and(|next| next.is(FEATURES));
    let is_remark = |at: usize| {
        words[at].is(REMARKS)
            && words
                .iter()
                .any(|it| it.is_verb("explain describe") || it.is("explaining describing why"))
    };
    let document = (0..words.len())
        .find(|at| (words[*at].is_document() || is_remark(*at)) && !is_a_feature(*at));
    let is_passive =
        |verbs| words.windows(2).any(|it| it[0].is("is are be") && it[1].is_form_of(verbs));
    let Some(first) = words.first() else { return false };
    // "Document the flag" is an order. "Document upload works" is about documents.
    let is_order = first.is("document")
        && clause.get(1).is_some_and(|it| {
            it.is_code || it.is("the how what why when which that all each every it its")
        });
    let Some(at) = document else { return is_order || is_passive("document") };
    // "Write the totals to summary.md" is what a program does.
    if first.is_verb("write") && at > 1 && words[at - 1].is("to into") && words[at].may_be_output()
    {
        return false;
    }
    let is_subject = at <= 2
        && !words[..at].iter().any(|word| word.is_verb(BEHAVIOURS) || word.lower.starts_with('-'))
        && (words[at + 1..].iter().take(4).any(|word| word.is_verb(TELLING))
            || is_passive("update write correct"));
    // The document is what is written, or where: "Update the README", "Add an example to the README".
    let is_object = (first.is(WRITING)
        || first.is("document")
        || is_passive("describe explain mention list note"))
        && (at <= 3
            && !words[1..at.max(1)].iter().any(|it| it.is("that which for of from when with"))
            || words[at.saturating_sub(2)..at].iter().any(|word| word.is("to in into")));
    // In "the README loader", the document only names a part of the program.
    let is_object = is_object
        && words.get(at + 1).is_none_or(|it| {
            it.is_code
                || it.is(AFTER_A_DOCUMENT)
                || it.is_document()
                || it.lower.ends_with("ing")
                || !first.is("fix add update improve create remove extend")
        });
    let is_cue = words[..at].iter().any(|word| {
        word.is("that which when whose if") && !first.is("explain describe mention note document")
    });
    is_order || is_passive("document") || is_subject || (is_object && !is_cue)
}
