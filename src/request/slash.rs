//! This module splits a slash command's text into arguments. The text never meets a shell, so
//! nothing in it is expanded.

use super::quotes::Quote;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagValue {
    None,
    One,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Slash {
    /// These are the flags and their values, as argv, in the order typed.
    pub flags: Vec<String>,
    pub text: Option<String>,
}

/// Takes the flags that `flag` knows off both ends of `raw`, then one pair of enclosing quotes.
pub fn split_slash(raw: &str, flag: impl Fn(&str) -> Option<FlagValue>) -> Slash {
    let flag = |name: &str| if name.starts_with('-') { flag(name) } else { None };
    let mut rest = raw;
    let mut flags = Vec::new();
    while let Some((words, after)) = leading_flag(rest.trim_start(), &flag) {
        flags.extend(words);
        rest = after;
    }
    let mut trailing = Vec::new();
    while let Some((before, words)) = trailing_flag(rest.trim_end(), &flag) {
        trailing.push(words);
        rest = before;
    }
    flags.extend(trailing.into_iter().rev().flatten());
    Slash { flags, text: text(rest).map(str::to_owned) }
}

type Flags<'a> = &'a dyn Fn(&str) -> Option<FlagValue>;

fn text(rest: &str) -> Option<&str> {
    let trimmed = rest.trim();
    let quote = Quote::of(trimmed.chars().next()?);
    // A request that starts on a line of its own keeps its indent, which tells what is nested.
    let margin = &rest[..rest.len() - rest.trim_start().len()];
    let bare = margin.rfind('\n').map_or(trimmed, |at| rest[at + 1..].trim_end());
    Some(quote.and_then(|quote| quote.strip(trimmed)).unwrap_or(bare))
}

fn leading_flag<'a>(text: &'a str, flag: Flags) -> Option<(Vec<String>, &'a str)> {
    let end = text.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let takes = flag(name)?;
    if let Some(rest) = rest.strip_prefix('=') {
        let (value, rest) = leading_value(rest)?;
        return Some((vec![format!("{name}={value}")], rest));
    }
    // A missing value is for the argument parser to report.
    if takes == FlagValue::None || rest.trim_start().is_empty() {
        return Some((vec![name.to_owned()], rest));
    }
    let (value, rest) = leading_value(rest.trim_start())?;
    Some((vec![name.to_owned(), value], rest))
}

fn leading_value(text: &str) -> Option<(String, &str)> {
    let Some(quote) = text.chars().next().and_then(Quote::of) else {
        let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        return Some((word.to_owned(), rest));
    };
    let ends = quote.marks(text).map(|(at, mark)| at + mark.len());
    let is_word_end = |end| text[end..].chars().next().is_none_or(char::is_whitespace);
    let (value, rest) = text.split_at(partner(quote, ends, is_word_end)?);
    Some((unquote(value), rest))
}

fn trailing_flag<'a>(text: &'a str, flag: Flags) -> Option<(&'a str, Vec<String>)> {
    if let Some(quote) = text.chars().next_back().and_then(Quote::of) {
        let starts = quote.marks(text).rev().map(|(at, _)| at);
        let is_word_start = |at| text[..at].ends_with(|c: char| c.is_whitespace() || c == '=');
        let (before, value) = text.split_at(partner(quote, starts, is_word_start)?);
        return match before.strip_suffix('=').map(last_word) {
            Some((before, name)) => {
                flag(name).map(|_| (before, vec![format!("{name}={}", unquote(value))]))
            }
            None => flag_before(before, unquote(value), flag),
        };
    }
    let (before, word) = last_word(text);
    flag_before(before, word.to_owned(), flag).or_else(|| {
        let (name, takes) = match word.split_once('=') {
            Some((name, _)) => (name, FlagValue::One),
            None => (word, FlagValue::None),
        };
        (flag(name)? == takes).then(|| (before, vec![word.to_owned()]))
    })
}

/// Takes the flag off the end of `text`, if it is one that takes `value`.
fn flag_before<'a>(text: &'a str, value: String, flag: Flags) -> Option<(&'a str, Vec<String>)> {
    let (before, name) = last_word(text.trim_end());
    (flag(name)? == FlagValue::One).then(|| (before, vec![name.to_owned(), value]))
}

fn last_word(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(|c: char| !c.is_whitespace()).len())
}

/// Returns the mark that pairs with the first of `marks`: the nearest at a word's edge. Double
/// quotes between the two must pair up as well; single ones may be apostrophes.
fn partner(
    quote: Quote,
    marks: impl Iterator<Item = usize>,
    is_at_edge: impl Fn(usize) -> bool,
) -> Option<usize> {
    let step = if quote == Quote::Double { 2 } else { 1 };
    marks.skip(1).step_by(step).find(|&at| is_at_edge(at))
}

fn unquote(quoted: &str) -> String {
    let mut inner = quoted.chars();
    let (opener, _) = (inner.next(), inner.next_back());
    match opener {
        Some('"') => inner.as_str().replace("\\\"", "\""),
        _ => inner.as_str().to_owned(),
    }
}
