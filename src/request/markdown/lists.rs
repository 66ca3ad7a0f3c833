//! This module takes criteria from one top-level list item and all that is nested in it.

use super::blocks::Block;
use super::ledger::{Context, Ledger};
use crate::request::marker::Mark;

/// This says where a list stands, which decides the items that count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Every checkbox counts, and so does a top-level item with none under it.
    CriteriaSection,
    /// Only checkboxes count, bar a form's declarations.
    Elsewhere,
}

/// Returns each top-level block together with those that are nested in it.
pub fn families(blocks: &[Block]) -> impl Iterator<Item = &[Block]> {
    blocks.chunk_by(|_, next| next.depth > 0)
}

pub fn read<'a>(ledger: &mut Ledger<'a>, family: &'a [Block], context: &Context<'a>, place: Place) {
    let family = without_optional(family);
    let has_boxes = family.iter().any(|block| block.has_box());
    let is_criterion = |block: &Block| match (place, block.item()) {
        (_, None) => false,
        (Place::Elsewhere, Some(item)) => block.has_box() && !is_declaration(&item.text),
        (Place::CriteriaSection, Some(_)) if has_boxes => block.has_box(),
        (Place::CriteriaSection, Some(item)) => block.depth == 0 && !item.text.is_empty(),
    };
    // These are the items that hold the block, each with the nearest criterion at or above it.
    let mut holders: Vec<(&Block, Option<usize>)> = Vec::new();
    for block in family {
        while holders.pop_if(|(holder, _)| holder.depth >= block.depth).is_some() {}
        let mut owner = holders.last().and_then(|(_, owner)| *owner);
        if is_criterion(block) {
            owner = Some(ledger.count());
            ledger.add(block, &context.with(holders.iter().map(|(holder, _)| *holder)));
        } else if let Some(owner) = owner {
            ledger.entries[owner].detail.push(block);
        }
        holders.push((block, owner));
    }
}

/// Returns the blocks, except the optional items and what is nested in those.
fn without_optional(family: &[Block]) -> Vec<&Block> {
    let mut optional_depth = None;
    let is_required = |block: &&Block| {
        if optional_depth.is_none_or(|depth| block.depth <= depth) {
            let is_optional = block.item().is_some_and(|item| item.mark == Mark::Optional);
            optional_depth = is_optional.then_some(block.depth);
        }
        optional_depth.is_none()
    };
    family.iter().filter(is_required).collect()
}

/// Tells whether this is what an issue form has its author tick, such as "I have searched for
/// duplicates".
fn is_declaration(text: &str) -> bool {
    ["I have", "I've", "I’ve", "I am", "I agree"].iter().any(|start| {
        text.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    })
}
