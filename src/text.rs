//! This module shapes text that other people and programs wrote.

/// Returns `text` without escape sequences or control characters, bar newlines and tabs.
pub fn printable(text: &str) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let is_safe = |c: &char| {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        matches!(c, '\n' | '\t') || !(c.is_control() || reorders)
    };
    anstream::adapter::strip_str(text).flat_map(str::chars).filter(is_safe).collect()
}

/// Returns `text` as one printable line.
pub fn one_line(text: &str) -> String {
    if is_plain(text) && !text.contains("  ") {
        return text.trim().to_owned();
    }
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_plain(text: &str) -> bool {
    // Without an early way out, the loop is vectorised.
    text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
}

/// Returns the start of `text`, in at most `limit` characters.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit || text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Returns `text` as one printable line of at most `limit` characters.
pub fn short(text: &str, limit: usize) -> String {
    clip(&one_line(text), limit)
}

/// Returns both ends of `text`, in at most `limit` characters. Runners put the name and the cause there.
pub fn clip_middle(text: &str, limit: usize) -> String {
    const GAP: &str = "\n[…]\n";
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let half = limit.saturating_sub(GAP.chars().count()) / 2;
    text.chars().take(half).chain(GAP.chars()).chain(text.chars().skip(length - half)).collect()
}

/// Returns `text` as a Markdown code block that nothing in it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat((longest_run_of_backticks(text) + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", printable(text).trim_end())
}

/// Returns `text` as a Markdown code span that nothing in it can close.
pub fn code_span(text: &str) -> String {
    match "`".repeat(longest_run_of_backticks(text) + 1) {
        tick if tick.len() == 1 => format!("`{}`", one_line(text)),
        ticks => format!("{ticks} {} {ticks}", one_line(text)),
    }
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Returns the runs of letters, digits and underscores in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Returns the words in `format_number` or `formatNumber`, in lower case.
pub fn name_parts(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        spaced.extend((previous.is_lowercase() && letter.is_uppercase()).then_some('_'));
        spaced.push(letter);
    }
    spaced.split('_').map(str::to_lowercase).collect()
}

/// Tells whether `word` is one of the words of `list`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// Tells whether `text` holds `part`, and not merely as a piece of a longer word.
pub fn has_whole(text: &str, part: &str) -> bool {
    let is_apart =
        |neighbour: Option<char>| neighbour.is_none_or(|c| !c.is_alphanumeric() && c != '_');
    let mut found = text.match_indices(part).map(|(at, _)| (&text[..at], &text[at + part.len()..]));
    !part.is_empty()
        && found.any(|(before, after)| {
            is_apart(before.chars().next_back()) && is_apart(after.chars().next())
        })
}

/// Returns a count such as "1 test" or "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "criterion") => format!("{number} criteria"),
        _ => format!("{number} {noun}s"),
    }
}

/// Returns a list such as "a, b, c and 4 more".
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let named: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        rest => format!("{} and {rest} more", named.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_dropped() {
        assert_eq!(printable("a\x1b[31mb\x1b]0;title\x07c\r\u{9b}\u{202e}\n"), "abc\n");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééééé", 5), "ééééé");
        assert_eq!(clip("éééééé", 5), "éééé…");
        assert_eq!(clip_middle(&format!("ab{}yz", "é".repeat(50)), 9), "ab\n[…]\nyz");
    }
}
