//! This module takes criteria from one top-level list item and all that is nested in it.

use super::blocks::Block;
use super::ledger::{Context, Ledger};
use crate::request::marker::Tick;
use crate::request::{inline, meaning, topic};
use crate::text::is_among;

/// This says where a list stands, which decides the items that count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListPlace {
    /// Every checkbox counts, and so does a plain item, unless it only groups checkboxes or is detail.
    CriteriaSection,
    /// Only checkboxes count, bar a form's declarations.
    Elsewhere,
}

/// Returns each top-level block together with those that are nested in it.
pub fn families(blocks: &[Block]) -> impl Iterator<Item = &[Block]> {
    blocks.chunk_by(|_, next| next.depth > 0)
}

pub fn read<'a>(
    ledger: &mut Ledger<'a>,
    family: &'a [Block],
    context: &Context<'a>,
    place: ListPlace,
) {
    let family = without_optional(family);
    // These are the items that hold the block, each with the nearest criterion at or above it.
    let mut holders: Vec<(&Block, Option<usize>)> = Vec::new();
    for (at, &block) in family.iter().enumerate() {
        while holders.pop_if(|(holder, _)| holder.depth >= block.depth).is_some() {}
        let mut owner = holders.last().and_then(|(_, owner)| *owner);
        let is_criterion = match (place, block.item()) {
            (_, None) => false,
            (ListPlace::Elsewhere, Some(item)) => block.has_box() && !is_declaration(&item.text),
            (ListPlace::CriteriaSection, Some(_)) => {
                block.has_box() || owner.is_none() && asks_by_itself(block, &family[at + 1..])
            }
        };
        if is_criterion {
            owner = Some(ledger.count());
            ledger.add(block, &context.with(holders.iter().map(|(holder, _)| *holder)));
        } else if let Some(owner) = owner {
            ledger.entries[owner].detail.push(block);
        }
        holders.push((block, owner));
    }
}

/// Tells whether a plain item asks for something that no checkbox under it will prove.
fn asks_by_itself(item: &Block, following: &[&Block]) -> bool {
    let under = following.iter().take_while(|it| it.depth > item.depth);
    let boxes: Vec<_> = under.filter(|it| it.has_box()).collect();
    let text = item.text();
    let is_caption = topic::ends_in_colon(&text) || inline::is_emphasised(&text);
    match boxes[..] {
        _ if text.is_empty() => false,
        [] => item.depth == 0,
        _ if is_caption && boxes.iter().all(|it| it.is_checked()) => false,
        _ => boxes.iter().all(|it| it.is_checked() || meaning::names_gate(&it.text())),
    }
}

/// Returns the blocks, except the optional items and what is nested in those.
fn without_optional(family: &[Block]) -> Vec<&Block> {
    let mut optional_depth = None;
    let is_required = |block: &&Block| {
        if optional_depth.is_none_or(|depth| block.depth <= depth) {
            let is_optional = block.item().is_some_and(|item| item.mark == Tick::Optional);
            optional_depth = is_optional.then_some(block.depth);
        }
        optional_depth.is_none()
    };
    family.iter().filter(is_required).collect()
}

/// Tells whether this is what an issue form has its author tick, such as "I have searched for
/// duplicates". "I am able to log in" and "I have a button" are a user's words for a feature.
fn is_declaration(text: &str) -> bool {
    let text = inline::plain(text).to_lowercase().replace('’', "'");
    let text = text.replace("i've ", "i have ").replace("i'm ", "i am ");
    let is_adverb = |word: &&str| word.ends_with("ly") || is_among(word, "not already also");
    let words = text.split([' ', ',']).filter(|it| !it.is_empty() && !is_adverb(it));
    match words.take(3).collect::<Vec<_>>()[..] {
        ["i", "have", verb] => {
            verb.ends_with("ed") || is_among(verb, "read run made done written seen taken given")
        }
        ["i", "am", word] => {
            is_among(word, "using running willing interested happy aware sure familiar reporting")
        }
        ["i", verb, ..] => {
            is_among(verb, "agree confirm acknowledge certify understand searched checked")
        }
        _ => false,
    }
}
