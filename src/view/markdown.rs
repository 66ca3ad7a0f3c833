//! This module escapes text for a pull request's Markdown, so that others' words stay text.

use crate::model::Concern;
use crate::text::{code_span, fenced, one_line};

/// Returns `text` as one line that keeps its code spans and emphasis, but can hold no HTML, link, image or mention.
pub fn prose(text: &str) -> String {
    let line = one_line(text);
    let pieces: Vec<_> = line.split('`').collect();
    let piece = |(index, piece): (usize, &&str)| match index % 2 {
        0 => escaped(piece),
        _ if index + 1 == pieces.len() => format!("\\`{}", escaped(piece)),
        _ if piece.is_empty() => "\\`\\`".to_owned(),
        _ => code_span(piece),
    };
    pieces.iter().enumerate().map(piece).collect()
}

fn escaped(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('[', "\\[");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('@', "&#64;")
}

pub fn folded(summary: &str, language: &str, text: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>\n\n", fenced(language, text))
}

pub fn concern(number: u32, concern: &Concern) -> String {
    let about = concern.criterion.map(|id| format!(" (criterion {id})")).unwrap_or_default();
    let diff =
        if concern.diff.is_empty() { String::new() } else { folded("Diff", "diff", &concern.diff) };
    format!("**Item {number}**{about}: {}\n\n{diff}", prose(&concern.reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_spans_and_emphasis_survive() {
        assert_eq!(prose("`a < b` is **so**"), "`a < b` is **so**");
        assert_eq!(prose("<img src=x> ![a](b)\n# @me `"), "&lt;img src=x> !\\[a](b) # &#64;me \\`");
    }
}
