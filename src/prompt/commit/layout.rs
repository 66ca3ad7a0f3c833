//! This module breaks a commit message into lines that git and commitlint read as they are meant.

use crate::prompt::width;

/// Subjects and prose keep to git's customary width.
pub const PROSE_WIDTH: usize = 72;
/// commitlint's conventional rules allow no longer line.
pub const MOST_WIDTH: usize = 100;

/// Joins the parts that are not empty, with a blank line between them.
pub fn paragraphs<const N: usize>(parts: [&str; N]) -> String {
    let parts: Vec<_> = parts.map(str::trim_end).into_iter().filter(|it| !it.is_empty()).collect();
    parts.join("\n\n") + "\n"
}

/// Returns one line of prose as several, with `indent` before each but the first.
pub fn wrapped(text: &str, indent: &str) -> String {
    fill(text, PROSE_WIDTH, indent).lines().map(|line| inert(line) + "\n").collect()
}

/// Returns a trailer, folded as git unfolds it: each further line begins with a space.
pub fn trailer(key: &str, value: &str) -> String {
    fill(&format!("{key}: {value}"), MOST_WIDTH, " ")
}

/// Tells whether `line` would be taken for one of our trailers.
pub fn is_our_trailer(line: &str) -> bool {
    line.trim_start().split_once(':').is_some_and(|(key, _)| {
        key.to_ascii_lowercase().starts_with("auto-loop-") && !key.trim_end().contains(' ')
    })
}

/// Indents a line that git would take for a comment, a trailer of ours or the end of the message.
pub fn inert(line: &str) -> String {
    let is_divider = line.split_whitespace().next() == Some("---") && line.starts_with('-');
    let is_markup = is_divider || line.starts_with('#') || is_our_trailer(line);
    if is_markup { format!(" {line}") } else { line.to_owned() }
}

fn fill(text: &str, most: usize, indent: &str) -> String {
    // A column is kept for the space that `inert` may add.
    let room = MOST_WIDTH - indent.len().max(1);
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        for (index, piece) in pieces(word, room).into_iter().enumerate() {
            match lines.last_mut() {
                None => lines.push(piece.to_owned()),
                Some(line) if index == 0 && width(line) + 1 + width(piece) <= most => {
                    *line += &format!(" {piece}");
                }
                Some(_) => lines.push(format!("{indent}{piece}")),
            }
        }
    }
    lines.join("\n") + "\n"
}

/// Splits a word that no line can hold, after a separator where there is one. commitlint lets a
/// URL be as long as it is.
fn pieces(mut word: &str, room: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while width(word) > room && !word.starts_with("https://") && !word.starts_with("http://") {
        let ends = word.char_indices().map(|(at, _)| at);
        let end = ends.take_while(|end| width(&word[..*end]) <= room).last().unwrap_or_default();
        let after = |separator: &&str| Some(word[..end].rfind(*separator)? + separator.len());
        let (piece, rest) =
            word.split_at(["::", "/", "。", "、", "_"].iter().find_map(after).unwrap_or(end));
        pieces.push(piece);
        word = rest;
    }
    pieces.push(word);
    pieces
}
