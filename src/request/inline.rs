//! This module reads the Markdown within one line.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// No title is longer, and the bound keeps a hostile line from costing more than its length.
const MAX_TITLE_CHARS: usize = 300;

/// Returns the byte ranges of the code spans in `line`, backticks included, in order.
pub fn code_spans(line: &str) -> Vec<Range<usize>> {
    if !line.contains('`') {
        return Vec::new();
    }
    // With all else blanked out, the line cannot be taken for a fence or a block of HTML.
    let blank = |byte| if matches!(byte, b'`' | b'\\') { char::from(byte) } else { 'x' };
    let blanked: String = "x".bytes().chain(line.bytes()).map(blank).collect();
    Parser::new(&blanked)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_)))
        .map(|(_, span)| span.start - 1..span.end - 1)
        .collect()
}

/// Returns the offsets of `needle` in `line`, outside code spans.
pub fn find_outside_code(line: &str, needle: &str) -> Vec<usize> {
    let mut found: Vec<_> = line.match_indices(needle).map(|(at, _)| at).collect();
    if !found.is_empty() {
        let mut spans = code_spans(line).into_iter().peekable();
        found.retain(|at| {
            while spans.next_if(|span| span.end <= *at).is_some() {}
            !spans.peek().is_some_and(|span| span.contains(at))
        });
    }
    found
}

/// Returns a title as it reads, with no emphasis, link targets or tags.
pub fn plain(title: &str) -> String {
    // The leading word keeps "1. Scope" from being a list.
    let source: String = "x ".chars().chain(title.chars().take(MAX_TITLE_CHARS)).collect();
    let text: String = Parser::new(&source)
        .filter_map(|event| match event {
            Event::Text(text) | Event::Code(text) => Some(text.into_string()),
            _ => None,
        })
        .collect();
    text.strip_prefix('x').unwrap_or(&text).trim().to_owned()
}

/// Tells whether all of `line` is bold or italic. An emoji may stand on either side.
pub fn is_emphasised(line: &str) -> bool {
    let line = line.trim_matches(|c: char| c == ' ' || !(c.is_ascii() || c.is_alphanumeric()));
    line.starts_with(['*', '_'])
        && line.chars().nth(MAX_TITLE_CHARS).is_none()
        && Parser::new(line).into_offset_iter().any(|(event, span)| {
            matches!(event, Event::Start(Tag::Strong | Tag::Emphasis)) && span.len() == line.len()
        })
}
