//! This module reads what opens a list item: a bullet or a number, and perhaps a box.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Plain,
    Open,
    Checked,
    /// The box is written `[ ]*`.
    Optional,
}

/// Returns the mark and the text of the item that the trimmed `line` opens.
pub fn item(line: &str) -> Option<(Mark, &str)> {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - after_digits.len() {
        0 => line.strip_prefix(['-', '*', '+', '•'])?,
        _ => after_digits.strip_prefix(['.', ')'])?,
    };
    after_bullet(rest)
}

pub fn opens_with_box(line: &str) -> bool {
    item(line).is_some_and(|(mark, _)| mark != Mark::Plain)
}

/// Does what `item` does for Jira's `#`, `##` and `**`, and also returns how many levels down the item is.
pub fn jira_item(line: &str) -> Option<(usize, Mark, &str)> {
    let rest = line.trim_start_matches(['#', '*', '-']);
    let depth = (line.len() - rest.len()).checked_sub(1)?;
    after_bullet(rest).map(|(mark, text)| (depth, mark, text))
}

fn after_bullet(rest: &str) -> Option<(Mark, &str)> {
    checkbox(rest.trim_start()).or_else(|| Some((Mark::Plain, after_gap(rest)?)))
}

fn checkbox(text: &str) -> Option<(Mark, &str)> {
    let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
    let mut inside = inside.chars();
    let mark = match (inside.next(), inside.next()) {
        (Some('x' | 'X'), None) => Mark::Checked,
        (None | Some(' ' | '\u{3000}' | '–' | '—' | '…' | '·'), None) => Mark::Open,
        (Some(sign), None) if sign.is_ascii_punctuation() => Mark::Open,
        _ => return None,
    };
    match rest.strip_prefix('*') {
        Some(rest) => Some((Mark::Optional, after_gap(rest)?)),
        None => Some((mark, after_gap(rest)?)),
    }
}

/// Returns the text after a gap, if `rest` starts with a space or is empty.
pub fn after_gap(rest: &str) -> Option<&str> {
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}
