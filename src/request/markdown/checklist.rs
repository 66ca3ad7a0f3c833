//! This module takes criteria from a document that has no criteria section: its checkboxes, or the
//! tasks whose checkboxes are only steps of a procedure.

use super::blocks::{Block, BlockKind};
use super::ledger::{Context, Ledger};
use super::lists::{self, ListPlace};
use super::outline::Section;
use crate::request::inline;
use crate::request::topic::Topic;

/// The steps of a test-driven procedure begin with these words.
const CHORES: [&str; 8] =
    ["write", "run", "watch", "see", "verify", "implement", "refactor", "commit"];

pub fn read<'a>(ledger: &mut Ledger<'a>, document: &Section<'a>) {
    read_section(ledger, document, &Context::default());
}

fn read_section<'a>(ledger: &mut Ledger<'a>, section: &Section<'a>, context: &Context<'a>) {
    let context = section.within(context);
    for family in lists::families(section.body) {
        lists::read(ledger, family, &context, ListPlace::Elsewhere);
    }
    let has_procedures = section.parts.iter().any(is_procedure);
    for part in section.parts.iter().filter(|part| part.topic() != Topic::Skipped) {
        let mut boxes = part.blocks.iter().filter(|block| block.has_box()).peekable();
        let is_like_them = has_procedures && is_task(part) && boxes.peek().is_none();
        if is_procedure(part) || is_like_them {
            let task = ledger.add(&part.blocks[0], &context);
            task.checked = !is_like_them && boxes.all(Block::is_checked);
            task.detail
                .extend(part.blocks[1..].iter().filter(|block| block.kind != BlockKind::Rule));
        } else {
            read_section(ledger, part, &context);
        }
    }
}

/// Tells whether the section is one task, whose checkboxes say how to go about it.
fn is_procedure(section: &Section) -> bool {
    let boxes = section.blocks.iter().filter(|block| block.depth == 0 && block.has_box());
    let steps: Vec<_> = boxes.map(plain).collect();
    let is_test_driven = steps.iter().any(|step| step.contains("failing test"))
        && steps.iter().any(|step| step.contains("commit"));
    let are_numbered = !steps.is_empty() && steps.iter().all(|step| is_numbered("step", step));
    let is_one_piece = section.title().is_some_and(Block::is_heading)
        && !section.parts.iter().any(|part| part.title().is_some_and(Block::is_heading));
    if is_task(section) {
        (are_numbered || is_test_driven) && !section.parts.iter().any(is_task)
    } else {
        let is_chore = |step: &String| CHORES.iter().any(|verb| step.starts_with(verb));
        is_test_driven && is_one_piece && (are_numbered || steps.iter().all(is_chore))
    }
}

fn is_task(section: &Section) -> bool {
    section.title().is_some_and(|title| title.is_heading() && is_numbered("task", &plain(title)))
}

fn plain(block: &Block) -> String {
    inline::plain(&block.text()).to_lowercase()
}

/// Tells whether `text` opens with `noun` and a number, as "step 2:" and "task a1:" do.
fn is_numbered(noun: &str, text: &str) -> bool {
    let mut words = text.trim_start_matches(|c: char| !c.is_alphabetic()).split(' ');
    words.next() == Some(noun) && words.next().is_some_and(|word| word.contains(char::is_numeric))
}
