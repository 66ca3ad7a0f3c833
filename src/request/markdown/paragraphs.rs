//! This module tells criteria that are written one to a line from a paragraph that is wrapped.

use crate::request::gherkin::Keyword;
use crate::request::lines::Line;
use crate::text::is_among;

/// No editor wraps a line that is shorter than this.
const LEAST_WRAPPED_CHARS: usize = 60;
/// A sentence neither begins nor ends with one of these.
const JOINING: &str = "and or but of to for with from by as at that than is are be";

/// Returns the statements of a paragraph, each on one line.
pub fn statements(paragraph: &[Line]) -> Vec<String> {
    let lines = paragraph.iter().map(|line| line.text.as_str());
    let lines: Vec<_> = lines.filter(|it| !it.is_empty()).collect();
    let has_capitals = !lines.first().is_some_and(|it| is_in_lower_case(it));
    let has_stops = lines.last().is_some_and(|it| ends_sentence(it));
    let goes_on = |above: &&str, line: &&str| {
        let last_word = above.rsplit(' ').next().unwrap_or_default();
        let is_full = above.chars().count() >= LEAST_WRAPPED_CHARS && !ends_sentence(above);
        above.ends_with([',', ':', '、', '，'])
            || is_among(last_word, JOINING)
            || is_among(last_word, "a an the")
            || is_among(line.split(' ').next().unwrap_or_default(), JOINING)
            || matches!(Keyword::of(line), Some(Keyword::Then | Keyword::OtherStep))
            || is_in_lower_case(line)
                && (has_capitals || is_full || has_stops && !ends_sentence(above))
            || is_full && has_stops
    };
    lines.chunk_by(goes_on).map(|lines| lines.join(" ")).collect()
}

fn is_in_lower_case(line: &str) -> bool {
    line.trim_start_matches(['(', '*', '_', '"']).starts_with(char::is_lowercase)
}

fn ends_sentence(line: &str) -> bool {
    line.ends_with(['.', '!', '?', '。'])
}
