//! This module tells when a request's work is in its prose, and its criteria say nothing of it.

use std::collections::HashSet;

use super::blocks::{Block, BlockKind};
use super::ledger::Ledger;
use crate::request::meaning::{is_about_gates, names_gate};
use crate::request::topic::Topic;
use crate::text::words;

/// The boxes that an issue form has its author tick say such things.
const FORM_PHRASES: [&str; 9] = [
    "a duplicate",
    "for duplicates",
    "latest version",
    "latest release",
    "existing issue",
    "similar issue",
    "code of conduct",
    "contributing guide",
    "reproduc",
];
/// Fewer words only name something.
const FEWEST_WORDS_OF_A_WISH: usize = 3;

/// Tells whether the criteria are only gates or a form's ticks, beside words that ask for more. Other
/// ticks are the user's word that the work is done.
pub fn has_work(ledger: &Ledger, blocks: &[Block], has_criteria_section: bool) -> bool {
    let (ticked, open): (Vec<_>, Vec<_>) = ledger.entries.iter().partition(|it| it.checked);
    let of_form = ticked.iter().filter(|it| is_of_form(&it.description)).count();
    let is_form = !has_criteria_section && 2 * of_form >= ticked.len();
    let worded: HashSet<_> =
        ledger.entries.iter().flat_map(|it| &it.worded_by).map(|it| it.line()).collect();
    ledger.count() > 0
        && open.iter().all(|it| names_gate(&it.description))
        && (ticked.is_empty() || is_form)
        && blocks.iter().any(|it| !worded.contains(&it.line()) && asks_for_work(it))
}

fn is_of_form(text: &str) -> bool {
    let text = text.to_lowercase();
    FORM_PHRASES.iter().any(|phrase| text.contains(phrase))
}

fn asks_for_work(block: &Block) -> bool {
    let is_prose = block.kind != BlockKind::Code
        && block.title().is_none_or(|title| title.topic == Topic::Other);
    let text = block.text();
    let mut clauses = text.split(". ").flat_map(|sentence| sentence.split(" and "));
    is_prose && clauses.any(|it| words(it).count() >= FEWEST_WORDS_OF_A_WISH && !is_about_gates(it))
}
