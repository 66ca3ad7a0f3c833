//! This module reads what a request says about itself, beside its criteria.

use super::blocks::{self, Block};
use super::topic::Topic;
use super::{Format, inline, lines, prd};
use crate::refusal::Refusal;
use crate::text::{clip, short};

const MAX_TITLE_CHARS: usize = 200;

/// Returns the number under "Max Attempts".
pub fn max_attempts(text: &str) -> Result<Option<u32>, Refusal> {
    let blocks = blocks::read(&lines::tidy(text))?;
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
    let named = match Format::of(None, text) {
        Format::PrdJson => prd::read(text).ok().and_then(|prd| match prd.project.as_str() {
            Some(project) => Some(project.to_owned()),
            None => Some(prd.criteria().ok()?.into_iter().next()?.description),
        }),
        Format::Markdown => blocks::read(&tidy).ok().and_then(|blocks| {
            text_under(&blocks, Topic::Goal).or_else(|| blocks.iter().find_map(first_line))
        }),
    };
    let first = || tidy.trim_start().lines().next().unwrap_or_default();
    short(named.as_deref().unwrap_or_else(first), MAX_TITLE_CHARS)
}

fn first_line(block: &Block) -> Option<String> {
    let line = match block {
        Block::Title(title) if title.topic == Topic::Other => {
            inline::plain(&title.text).trim_end_matches([':', '：']).to_owned()
        }
        Block::Item(item) => item.text.clone(),
        Block::Text(lines) => lines[0].clone(),
        Block::Title(_) | Block::Code(_) => return None,
    };
    (!line.is_empty()).then_some(line)
}

/// Returns the first paragraph or item of the section on `topic`.
fn text_under(blocks: &[Block], topic: Topic) -> Option<String> {
    blocks.windows(2).find_map(|pair| match pair {
        [Block::Title(title), content] if title.topic == topic => match content {
            Block::Text(lines) | Block::Code(lines) => Some(lines.join(" ")),
            Block::Item(item) => Some(item.text.clone()),
            Block::Title(bold)
                if inline::is_emphasised(&bold.text) && bold.topic == Topic::Other =>
            {
                first_line(content)
            }
            Block::Title(_) => None,
        },
        _ => None,
    })
}
