//! This module reads what opens a list item: a bullet or a number, and perhaps a box.

const BULLETS: [char; 12] = ['-', '*', '+', '•', '–', '—', '◦', '▪', '‣', '●', '○', '·'];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tick {
    Plain,
    Open,
    Checked,
    /// The box is written `[ ]*`.
    Optional,
}

/// Returns the mark and the text of the item that the trimmed `line` opens.
pub fn item(line: &str) -> Option<(Tick, &str)> {
    match line.strip_prefix(BULLETS).or_else(|| after_number(line)) {
        Some(rest) => after_bullet(rest),
        // Pasted output has lines such as "[+] Building".
        None if line.starts_with('[') && !line[1..].starts_with([' ', 'x', 'X']) => None,
        None => checkbox(line),
    }
}

/// Returns what follows "1.", "1)", "(1)", "a.", "A)" or "(iv)".
fn after_number(line: &str) -> Option<&str> {
    let inner = line.strip_prefix('(').unwrap_or(line);
    let rest = inner.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    let number = &inner[..inner.len() - rest.len()];
    let is_in_digits = number.bytes().all(|it| it.is_ascii_digit());
    let is_in_letters = number.len() == 1 || number.bytes().all(|it| b"ivx".contains(&it));
    // "A." may be an initial, and "b)" alone ends a wrapped sentence.
    let may_have_stop = inner == line && !number.contains(char::is_uppercase);
    let rest = rest.strip_prefix(')').or(rest.strip_prefix('.').filter(|_| may_have_stop))?;
    (!number.is_empty() && (is_in_digits || is_in_letters && !rest.is_empty())).then_some(rest)
}

pub fn opens_with_box(line: &str) -> bool {
    item(line).is_some_and(|(mark, _)| mark != Tick::Plain)
}

/// Does what `item` does for Jira's `#`, `##` and `**`, and also returns how many levels down the item is.
pub fn jira_item(line: &str) -> Option<(usize, Tick, &str)> {
    let rest = line.trim_start_matches(['#', '*', '-']);
    let depth = (line.len() - rest.len()).checked_sub(1)?;
    after_bullet(rest).map(|(mark, text)| (depth, mark, text))
}

fn after_bullet(rest: &str) -> Option<(Tick, &str)> {
    checkbox(rest.trim_start()).or_else(|| Some((Tick::Plain, after_gap(rest)?)))
}

/// Returns the mark of the box that opens `text`, and what follows it. A tick with no box is often mere ornament.
pub fn checkbox(text: &str) -> Option<(Tick, &str)> {
    if let Some(rest) = text.strip_prefix(['☐', '□', '⬜', '☑', '☒']) {
        let mark = if text.starts_with(['☑', '☒']) { Tick::Checked } else { Tick::Open };
        return Some((mark, rest.trim_start_matches(['\u{fe0e}', '\u{fe0f}']).trim_start()));
    }
    let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
    let mut inside = inside.chars();
    let mark = match (inside.next(), inside.next()) {
        (Some('x' | 'X' | '✓' | '✔'), None) => Tick::Checked,
        (None | Some(' ' | '\u{3000}' | '–' | '—' | '…' | '·'), None) => Tick::Open,
        (Some(sign), None) if sign.is_ascii_punctuation() => Tick::Open,
        _ => return None,
    };
    match rest.strip_prefix('*') {
        Some(rest) => Some((Tick::Optional, after_gap(rest)?)),
        None => Some((mark, after_gap(rest)?)),
    }
}

/// Returns the text after a gap, if `rest` starts with a space or is empty.
pub fn after_gap(rest: &str) -> Option<&str> {
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}
