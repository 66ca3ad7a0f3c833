//! This module writes markdown for a pull request, in which others' words stay words.

use crate::model::Concern;
use crate::text::{code_span, fenced, one_line};

/// Returns `text` as one line that keeps its code spans and its emphasis by stars. It can open no
/// block, and holds no HTML, link, image, mention or reference to an issue.
pub fn prose(text: &str) -> String {
    let line = one_line(text);
    let pieces: Vec<_> = line.split('`').collect();
    let mut written = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        match index % 2 {
            0 => push_words(&mut written, piece),
            _ if index + 1 == pieces.len() => push_words(&mut written, &format!("`{piece}")),
            _ if piece.trim().is_empty() => push_words(&mut written, &format!("`{piece}`")),
            _ => push_code(&mut written, piece),
        }
    }
    // A heading drops the marks that close it.
    if written.ends_with('#') && written.trim_end_matches('#').ends_with(' ') {
        written.insert(written.len() - 1, '\\');
    }
    opening_no_block(written)
}

fn push_words(written: &mut String, text: &str) {
    for piece in text.split_inclusive(' ') {
        // No escape keeps a host from linking these. Only a code span does.
        let word = piece.trim_end_matches([' ', '.', ',', ';', ':', '!', '?', ')']);
        let bare = word.trim_start_matches('(');
        if is_linked_by_host(bare) {
            written.push_str(&word[..word.len() - bare.len()]);
            push_code(written, bare);
            written.push_str(&piece[word.len()..]);
        } else {
            written.push_str(&escaped(piece));
        }
    }
}

fn push_code(written: &mut String, code: &str) {
    // Two spans that touch would be read as other spans.
    if written.ends_with('`') {
        written.push(' ');
    }
    written.push_str(&code_span(code));
}

fn is_linked_by_host(word: &str) -> bool {
    let word = word.to_lowercase();
    let has = |mark: &str, next: fn(char) -> bool| {
        word.split(mark).skip(1).any(|after| after.starts_with(next))
    };
    ["@", "://", "www."].iter().any(|mark| has(mark, |_| true))
        || ["#", "gh-"].iter().any(|mark| has(mark, |next| next.is_ascii_digit()))
}

fn escaped(word: &str) -> String {
    let letters: Vec<_> = word.chars().collect();
    let is_letter = |at: Option<usize>| {
        at.and_then(|at| letters.get(at)).is_some_and(|it| it.is_alphanumeric())
    };
    let is_pattern = word.contains("/*")
        || word.contains("*/")
        || letters
            .windows(3)
            .any(|it| matches!(it, ['*', '.' | '_', next] if next.is_alphanumeric()));
    let escape = |(at, letter): (usize, &char)| {
        let is_within_word = is_letter(at.checked_sub(1)) && is_letter(Some(at + 1));
        match (letter, is_within_word) {
            ('*', _) if is_pattern => "\\*".to_owned(),
            ('&', _) => "&amp;".to_owned(),
            ('<', _) => "&lt;".to_owned(),
            ('`', _) => "&#96;".to_owned(),
            ('\\' | '[' | '~' | '|' | '$', _) | ('_', false) | ('*', true) => format!("\\{letter}"),
            _ => letter.to_string(),
        }
    };
    letters.iter().enumerate().map(escape).collect()
}

/// Escapes whatever would make a heading, a quotation, a list or a rule at the start of a line.
fn opening_no_block(mut line: String) -> String {
    let rest = line.trim_start_matches(|first: char| first.is_ascii_digit());
    let digits = line.len() - rest.len();
    let opens_block = match digits {
        0 if rest.starts_with('*') => !rest.trim_start_matches('*').starts_with(|it| it != ' '),
        0 => rest.starts_with(['#', '>', '-', '+', '=']),
        _ => rest.starts_with(['.', ')']),
    };
    if opens_block {
        line.insert(digits, '\\');
    }
    line
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Returns a bulleted list, or nothing if there are no items.
pub fn list(items: impl Iterator<Item = String>) -> String {
    let lines: String = items.map(|item| format!("- {item}\n")).collect();
    if lines.is_empty() { lines } else { lines + "\n" }
}

/// Returns `body`, which is markdown, folded away under our own `summary`.
pub fn details(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>\n\n")
}

pub fn folded(summary: &str, language: &str, text: &str) -> String {
    details(summary, &fenced(language, text))
}

pub fn concern(number: u32, concern: &Concern, diff: &str) -> String {
    let about = concern.criterion.map(|id| format!(" (criterion {id})")).unwrap_or_default();
    format!("**Item {number}**{about}: {}\n\n{}", prose(&concern.reason), folded_diff(diff))
}

pub fn note(note: &Concern, diff: &str) -> String {
    format!(
        "{}\n\n{}",
        capitalised(&(super::about(note) + &prose(&note.reason))),
        folded_diff(diff)
    )
}

fn folded_diff(diff: &str) -> String {
    if diff.is_empty() { String::new() } else { folded("Diff", "diff", diff) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn only_code_spans_and_emphasis_survive() {
        for (text, expected) in [
            ("`a < b` is **so**", "`a < b` is **so**"),
            ("<img src=x> ![a](b)\n# `", "&lt;img src=x> !\\[a](b) # &#96;"),
            ("ask @me (see https://a.invalid).", "ask `@me` (see `https://a.invalid`)."),
            ("Fixes #12", "Fixes `#12`"),
            ("a_b/__init__.py is 2*3*4", "a_b/\\_\\_init\\_\\_.py is 2\\*3\\*4"),
            ("src/*.py and *.js", "src/\\*.py and \\*.js"),
            ("C# and #", "C# and \\#"),
            ("# a", "\\# a"),
            ("1. a", "1\\. a"),
        ] {
            assert_eq!(prose(text), expected);
        }
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn prose_is_read_as_one_paragraph_of_words(
            text in r"(<b>|@a|\[a\]\(b\)|1\.|[-`*_#>+=~|!(:a\\ \n]){0,10}",
        ) {
            let written = prose(&text);
            for event in Parser::new_ext(&written, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
                let is_harmless = match &event {
                    Event::Start(tag) => matches!(tag, Tag::Paragraph | Tag::Emphasis | Tag::Strong),
                    Event::Text(text) => !text.contains("@a"),
                    other => matches!(other, Event::End(_) | Event::Code(_)),
                };
                prop_assert!(is_harmless, "{written:?} gives {event:?}");
            }
        }
    }
}
