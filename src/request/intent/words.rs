//! Splits a criterion into clauses of words, and knows the words that every intent reads.

use crate::request::inline;

pub const BEHAVIOURS: &str = "add make return support handle accept fix raise throw implement allow reject validate print \
    emit log change cache retry parse sort convert skip ignore prevent enable disable speed fail exit compute default";
/// A clause with one of these speaks of the code itself, and not of what it does.
pub const UPKEEP: &str = "still unchanged same pass passes callers caller imports usages uses references tests sites \
    re-export alias readable easier simpler shorter clearer duplicated duplication shared reused";
pub const SYMBOL_KINDS: &str = "function functions method methods class classes module modules file files struct type \
    trait interface enum constant variable parameter argument field package helper helpers component folder directory";
pub const FILLERS: &str =
    "the a an its it all also then should must will can now new our each every both please";

#[derive(Debug)]
pub struct RequestWord {
    pub text: String,
    pub lower: String,
    /// This is set if the word is in backticks, or is spelt as only code is.
    pub is_code: bool,
}

impl RequestWord {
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

    pub fn is(&self, list: &str) -> bool {
        list.split_whitespace().any(|word| word == self.lower)
    }

    /// Tells whether it is one of these verbs, as an order or as a statement: "add" or "adds".
    pub fn is_verb(&self, list: &str) -> bool {
        let stems =
            [Some(&*self.lower), self.lower.strip_suffix('s'), self.lower.strip_suffix("es")];
        !self.is_code && list.split_whitespace().any(|verb| stems.contains(&Some(verb)))
    }

    pub fn is_form_of(&self, list: &str) -> bool {
        let is_past =
            |verb: &str| self.lower.strip_prefix(verb).is_some_and(|it| ["d", "ed"].contains(&it));
        self.is_verb(list) || list.split_whitespace().any(is_past)
    }
}

/// Returns the words of each clause, without those that carry no meaning.
pub fn clauses(text: &str) -> Vec<Vec<RequestWord>> {
    let mut clauses = vec![Vec::new()];
    let mut add = |text: &str, is_quoted: bool| {
        let pieces = if is_quoted {
            vec![text.trim_matches('`').trim()]
        } else {
            text.split_whitespace().collect()
        };
        for piece in pieces {
            let word = RequestWord::new(piece.trim_end_matches([',', ';']), is_quoted);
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

pub fn meaningful(clause: &[RequestWord]) -> Vec<&RequestWord> {
    clause.iter().filter(|word| word.is_code || !word.is(FILLERS)).collect()
}

/// Tells whether a word only links others, or says what kind of thing a name is.
pub fn is_grammar(word: &RequestWord) -> bool {
    word.is(FILLERS) || word.is(SYMBOL_KINDS) || word.is("to into from in of out own for")
}

/// Tells whether the word at `at` is spelt as code, or is introduced as in "the parse function".
pub fn is_name(clause: &[RequestWord], at: usize) -> bool {
    let mut neighbours =
        at.checked_sub(1).into_iter().chain([at + 1]).filter_map(|it| clause.get(it));
    clause[at].is_code || (!is_grammar(&clause[at]) && neighbours.any(|it| it.is(SYMBOL_KINDS)))
}

/// Tells whether a clause says when something happens, as only a behaviour's does.
pub fn has_condition(clause: &[RequestWord]) -> bool {
    clause.iter().any(|word| word.is("when whenever if unless after before while"))
}
