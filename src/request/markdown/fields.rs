//! This module reads what a request says about itself, beside its criteria.

use super::blocks::{self, Block, BlockKind};
use crate::refusal::Refusal;
use crate::request::order;
use crate::request::topic::Topic;
use crate::request::{inline, lines};
use crate::text::{clip, short};

const MAX_TITLE_CHARS: usize = 200;

/// Returns the number under "Max Attempts".
pub fn max_attempts(text: &str) -> Result<Option<u32>, Refusal> {
    let blocks = blocks::read(&lines::visible(&lines::tidy(text))?);
    let Some(value) = text_under(&blocks, Topic::MaxAttempts) else { return Ok(None) };
    let word = value.split_whitespace().next().unwrap_or_default();
    match word.trim_matches(['*', '_', '`']).trim_end_matches(['.', ',']).parse() {
        Ok(attempts @ 1..) => Ok(Some(attempts)),
        _ => Err(Refusal::new(format!("\"Max Attempts\" is \"{}\"", clip(&value, 40)))
            .hint("write a whole number, 1 or more")),
    }
}

/// Returns one line that names the request.
pub fn title(text: &str) -> String {
    let tidy = lines::tidy(text);
    let named = lines::visible(&tidy).ok().and_then(|lines| {
        let blocks = blocks::read(&lines);
        text_under(&blocks, Topic::Goal).or_else(|| blocks.iter().find_map(first_line))
    });
    let first = || tidy.trim_start().lines().next().unwrap_or_default();
    short(named.as_deref().unwrap_or_else(first), MAX_TITLE_CHARS)
}

fn first_line(block: &Block) -> Option<String> {
    let line = match &block.kind {
        BlockKind::Title(title) if is_in_own_words(title.topic) => {
            inline::plain(&title.text).trim_end_matches([':', '：']).to_owned()
        }
        BlockKind::Item(item) => {
            order::split_after(&item.text).map_or_else(|| item.text.clone(), |(words, _)| words)
        }
        BlockKind::Text => block.lines[0].text.clone(),
        _ => return None,
    };
    (!line.is_empty()).then_some(line)
}

fn is_in_own_words(topic: Topic) -> bool {
    matches!(topic, Topic::Other | Topic::Requirement) || topic.names_one_criterion()
}

/// Returns the first paragraph or item of the section on `topic`.
fn text_under(blocks: &[Block], topic: Topic) -> Option<String> {
    let filled: Vec<_> = blocks.iter().filter(|block| block.kind != BlockKind::Rule).collect();
    let opens = |block: &Block| block.title().is_some_and(|title| title.topic == topic);
    filled.windows(2).filter(|pair| opens(pair[0])).find_map(|pair| match pair[1].title() {
        None => Some(pair[1].text()),
        Some(bold) if inline::is_emphasised(&bold.text) => first_line(pair[1]),
        Some(_) => None,
    })
}
