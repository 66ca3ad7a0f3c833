//! Tells from a criterion's words whether it asks only for documentation, or only for a refactor.
//!
//! Such a criterion needs no failing test, so whatever might ask for behaviour too is neither.

use super::inline;
use crate::ecosystems;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Intent {
    Documentation,
    Refactor(Refactoring),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refactoring {
    pub kind: RefactoringKind,
    /// The words name these symbols and files, in this order.
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefactoringKind {
    Rename,
    Move,
    /// It takes a piece out into a symbol or a file of its own.
    Extract,
    Other,
}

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
const BEHAVIOURS: &str = "add make return support handle accept fix raise throw implement allow reject validate print \
    emit log change cache retry parse sort convert skip ignore prevent enable disable speed fail exit compute default";
const REPORTING: &str = "how that what why when which";
/// A clause that begins with one of these says how the work is done, or what must stay as it is.
const DETAILS: &str = "with without including for e.g like in keep keeps keeping leave leaves leaving not how what why \
    when which where";
/// A clause with one of these speaks of the code itself, and not of what it does.
const UPKEEP: &str = "still unchanged same pass passes callers caller imports usages uses references tests sites \
    re-export alias readable easier simpler shorter clearer duplicated duplication shared reused";
/// One of these may follow the name of a document that is to be written.
const AFTER_A_DOCUMENT: &str = "to for in on of with about that which how so is are section sections example examples \
    entry entries comment comments note notes table file files page pages text typo typos link links";
const SYMBOL_KINDS: &str = "function functions method methods class classes module modules file files struct type \
    trait interface enum constant variable parameter argument field package helper helpers component folder directory";
const FILLERS: &str =
    "the a an its it all also then should must will can now new our each every both please";

/// Returns what the criterion asks for, unless that is, or may include, behaviour.
pub fn intent(criterion: &str) -> Option<Intent> {
    let clauses = clauses(criterion);
    let (first, rest) = clauses.split_first()?;
    // After "explains how", the clauses that follow are part of what is explained.
    let is_reported = is_about_documents(first) && first.iter().any(|word| word.is(REPORTING));
    let is_harmless = |clause: &Vec<Word>| {
        is_about_documents(clause)
            || ((is_reported || only_adds_detail(clause)) && !asks_for_behaviour(clause))
    };
    match refactoring_kind(first) {
        _ if !rest.iter().all(is_harmless) => None,
        _ if is_about_documents(first) => Some(Intent::Documentation),
        Some(kind) => {
            let names = clauses.iter().flat_map(|clause| names(clause, kind)).collect::<Vec<_>>();
            (!names.is_empty()).then_some(Intent::Refactor(Refactoring { kind, names }))
        }
        None => None,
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
        Intent::Refactor(Refactoring { names, .. }) => {
            words.any(|word| word.refactoring_kind().is_some())
                && names.iter().any(|name| crate::text::has_whole(request, name))
        }
    }
}

/// Returns the files of documentation that a criterion names, in lower case. A changelog
/// counts only with its extension, since it goes by many names.
pub fn documents_in(criterion: &str) -> Vec<String> {
    let is_file = |word: &Word| {
        word.is_document() && (word.is("readme contributing") || word.lower.contains('.'))
    };
    let words = clauses(criterion).into_iter().flatten().filter(is_file);
    words.map(|word| word.lower.trim_start_matches("./").to_owned()).collect()
}

#[derive(Debug)]
struct Word {
    text: String,
    lower: String,
    /// This is set if the word is in backticks, or is spelt as only code is.
    is_code: bool,
}

impl Word {
    fn new(text: &str, is_quoted: bool) -> Self {
        let bare = text
            .trim_start_matches(['*', '"', '\'', '(', '['])
            .trim_end_matches(['*', '"', '\'', ']', '.', ':', '!', '?']);
        let name =
            bare.split('(').next().unwrap_or_default().trim_end_matches(')').trim_end_matches("'s");
        let is_camel_case = name
            .chars()
            .zip(name.chars().skip(1))
            .any(|(a, b)| a.is_lowercase() && b.is_uppercase());
        let is_code = is_quoted || is_camel_case || bare.contains(['_', '.', '/', '(', ':']);
        Self { text: name.to_owned(), lower: name.to_lowercase(), is_code }
    }

    fn is(&self, list: &str) -> bool {
        list.split_whitespace().any(|word| word == self.lower)
    }

    /// Tells whether it is one of these verbs, as an order or as a statement: "add" or "adds".
    fn is_verb(&self, list: &str) -> bool {
        let stems =
            [Some(&*self.lower), self.lower.strip_suffix('s'), self.lower.strip_suffix("es")];
        !self.is_code && list.split_whitespace().any(|verb| stems.contains(&Some(verb)))
    }

    fn is_form_of(&self, list: &str) -> bool {
        let is_past =
            |verb: &str| self.lower.strip_prefix(verb).is_some_and(|it| ["d", "ed"].contains(&it));
        self.is_verb(list) || list.split_whitespace().any(is_past)
    }

    fn is_document(&self) -> bool {
        // A bare "notes" or "history" is more often a feature than a file.
        let is_file = self.lower.contains('.') && ecosystems::is_documentation(&self.lower);
        let stem = self.lower.split(['.', '/']).next().unwrap_or_default();
        is_file
            || self.is(DOCUMENTS)
            || (self.is_code && ["readme", "changelog"].contains(&stem))
            || self.lower.starts_with("docs/")
    }

    fn refactoring_kind(&self) -> Option<RefactoringKind> {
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

/// Returns the words of each clause, without those that carry no meaning.
fn clauses(text: &str) -> Vec<Vec<Word>> {
    let mut clauses = vec![Vec::new()];
    let mut add = |text: &str, is_quoted: bool| {
        let pieces = if is_quoted {
            vec![text.trim_matches('`').trim()]
        } else {
            text.split_whitespace().collect()
        };
        for piece in pieces {
            let word = Word::new(piece.trim_end_matches([',', ';']), is_quoted);
            let joins = !is_quoted && word.is("and but so");
            let is_label =
                clauses.len() == 1 && clauses[0].is_empty() && is_label(piece) && !is_quoted;
            if let Some(clause) =
                clauses.last_mut().filter(|_| !(joins || is_label || word.text.is_empty()))
            {
                clause.push(word);
            }
            if joins || (!is_quoted && !is_label && piece.ends_with([',', ';', '.'])) {
                clauses.push(Vec::new());
            }
        }
    };
    let mut done = 0;
    for span in inline::code_spans(text) {
        add(&text[done..span.start], false);
        add(&text[span.clone()], true);
        done = span.end;
    }
    add(&text[done..], false);
    clauses.retain(|clause| !clause.is_empty());
    clauses
}

/// Tells whether a first word only tracks the criterion, as "T003", "[P]" and "AC-2:" do.
fn is_label(word: &str) -> bool {
    let is_numbered =
        word.contains(|c: char| c.is_ascii_digit()) && !word.contains(char::is_lowercase);
    is_numbered || (word.starts_with('[') && word.ends_with(']')) || word == "|"
}

fn meaningful(clause: &[Word]) -> Vec<&Word> {
    clause.iter().filter(|word| word.is_code || !word.is(FILLERS)).collect()
}

fn is_about_documents(clause: &[Word]) -> bool {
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

/// Tells whether a later clause only lists more, says how, or asks for more of the same refactor.
fn only_adds_detail(clause: &[Word]) -> bool {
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

fn asks_for_behaviour(clause: &[Word]) -> bool {
    let words = meaningful(clause);
    let keeps = words
        .iter()
        .take(3)
        .any(|word| word.is("still keep keeps no without unchanged how what why when"));
    // What follows an article is a noun, as in "the exit codes".
    let nouns = usize::from(clause.first().is_some_and(|word| word.is("the a an")));
    !keeps && words.iter().take(3).skip(nouns).any(|word| word.is_verb(BEHAVIOURS))
}

fn refactoring_kind(clause: &[Word]) -> Option<RefactoringKind> {
    let words = meaningful(clause);
    let order = words
        .first()
        .filter(|word| !word.lower.ends_with(['s', 'd']))
        .and_then(|it| it.refactoring_kind());
    let passive = || words.windows(2).find(|it| it[0].is("is are be been"))?[1].refactoring_kind();
    // "Move `card` to the end when it is clicked" is something that the program does.
    let has_condition =
        words.iter().any(|word| word.is("when whenever if unless after before while"));
    // "Refactor `total` to accept a currency" changes what it does. "Rename `a` to add" does not.
    let has_purpose = clause.windows(3).any(|it| {
        it[0].is("to") && (it[1].is_verb(BEHAVIOURS) || it[1].is("take")) && !it[2].is(SYMBOL_KINDS)
    }) && !words.iter().any(|word| word.is(UPKEEP));
    order.or_else(passive).filter(|_| !has_condition && !has_purpose)
}

/// Returns the words that may name a symbol or a file. A plain word counts only where nothing else fits.
fn names(clause: &[Word], kind: RefactoringKind) -> Vec<String> {
    let is_name = |(at, word): &(usize, &Word)| {
        let neighbours = [at.checked_sub(1).map(|it| &clause[it]), clause.get(at + 1)];
        let is_introduced = neighbours.iter().flatten().any(|it| it.is(SYMBOL_KINDS));
        let follows_order = neighbours[0].is_some_and(|it| it.is("refactor inline"));
        // "Rename add to plus" has no article, and "Rename a file" has.
        let is_in_bare_rename = kind == RefactoringKind::Rename
            && clause.len() == 4
            && clause[2].is("to as")
            && at % 2 == 1;
        let is_plain = !word.is(FILLERS)
            && !word.is(SYMBOL_KINDS)
            && !word.is("to into from in of out own")
            && word.refactoring_kind().is_none();
        word.is_code || (is_plain && (is_introduced || follows_order || is_in_bare_rename))
    };
    clause.iter().enumerate().filter(is_name).map(|(_, word)| word.text.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documentation_is_told_from_behaviour() {
        for text in [
            "The README explains how to install and use it",
            "README documents `sub`",
            "Document the `--json` flag",
            "Document `sub` in the README, with an example",
            "T014 [P] Update docs/usage.md",
            "Add a usage example to the README",
            "Add docstrings to the public functions",
            "`add` has a docstring",
            "`slugify` is documented",
            "The new flag is described in the changelog",
            "Add a comment that explains why the lock is needed",
            "Fix the typos in CONTRIBUTING.md",
            "The docs say that `parse` returns None, and how to handle it",
            "Docs: describe the retry policy",
            "Explain in the README that holds lapse",
            "Document `add`, `sub` and the exit codes in the README",
            "Update the README, the changelog and docs/usage.md",
        ] {
            assert_eq!(intent(text), Some(Intent::Documentation), "{text}");
        }
        for text in [
            "Documents are sorted by date",
            "Document upload works",
            "Users can comment on a post",
            "Add a comment to a post",
            "The changelog command lists each entry",
            "Add a README generator",
            "`--docs` prints the manual",
            "Add a `--json` flag and document it in the README",
            "Update the README and add a `--json` flag",
            "The README lists the flags; `--json` prints an object",
            "Add a command that prints a link to the docs",
            "The error message links to the docs",
            "`sub` subtracts, as the README says",
            "Add `discount` with a docstring",
            "Update the README and round totals to cents",
            "Fix the crash in the README loader",
            "Document the `--json` flag and wire it up",
            "`parse` behaves as described in the README",
        ] {
            assert_eq!(intent(text), None, "{text}");
        }
    }

    #[test]
    fn a_refactor_names_code_and_asks_for_nothing_else() {
        use RefactoringKind::*;
        for (text, kind, names) in [
            ("Rename `add` to `plus`", Rename, "add plus"),
            ("Rename add to plus", Rename, "add plus"),
            (
                "Rename the parse function to load_all, and update its callers",
                Rename,
                "parse load_all",
            ),
            ("`Cart.total()` is renamed to `sum`", Rename, "Cart.total sum"),
            ("Move parseDate into src/dates.ts", Move, "parseDate src/dates.ts"),
            ("Extract the checks in `order` into a helper", Extract, "order"),
            ("Rename `a` to `b` and `c` to `d`", Rename, "a b c d"),
            ("Refactor `total` so that it is easier to read, with no change", Other, "total"),
            ("Refactor slugify to use one pass", Other, "slugify"),
        ] {
            let names = names.split(' ').map(Into::into).collect();
            assert_eq!(intent(text), Some(Intent::Refactor(Refactoring { kind, names })), "{text}");
        }
        for text in [
            "Move a card between columns",
            "Rename a file",
            "Users can rename `notes`",
            "Move `card` to the end when it is clicked",
            "Renames `draft.txt` on save",
            "Rename `add` to `plus` and make it accept strings",
            "Extract the title from the page",
            "Refactor `total` so that negative prices are ignored",
            "Refactor `total` to accept a currency argument",
            "Rename `total` to `subtotal` and round it to two decimals",
        ] {
            assert_eq!(intent(text), None, "{text}");
        }
    }

    #[test]
    fn a_planned_criterion_needs_the_requests_words() {
        let [docs, rename] =
            ["Update the README", "Rename `add` to `plus`"].map(|it| intent(it).unwrap());
        assert!(
            asks_for("Add CSV export and document it", &docs) && !asks_for("Add CSV export", &docs)
        );
        assert!(asks_for("Please rename add", &rename) && !asks_for("Make add faster", &rename));
    }
}
