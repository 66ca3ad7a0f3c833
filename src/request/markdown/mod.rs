//! This module reads the criteria of Markdown and plain text.
//!
//! Task lists as people type them are not CommonMark: indent never makes code, `-[ ]` is an item
//! and a bold line opens a section. So `lines` and `blocks` find the structure, and a Markdown
//! parser reads only what is inside a line. `outline` nests the blocks in sections, `section` or
//! `checklist` takes criteria from those, and `ledger` accounts for every block.

mod blocks;
mod checklist;
mod fields;
mod ledger;
mod lists;
mod outline;
mod paragraphs;
mod scenarios;
mod section;
mod spec_kit;
mod tables;
mod unlisted;

#[cfg(test)]
mod tests;

pub use fields::{max_attempts, title};

use self::blocks::Block;
use self::ledger::{Context, Ledger};
use self::outline::Section;
use super::lines::{self, Line};
use super::topic::Topic;
use super::{Request, inline};
use crate::refusal::Refusal;
use crate::text::clip;

pub fn read(tidy: &str) -> Result<Request, Refusal> {
    let blocks = scenarios::group(tables::split(blocks::read(&lines::visible(tidy)?)));
    let document = Section::of_document(&blocks);
    let mut ledger = Ledger::default();
    let sections = criteria_sections(&document);
    let is_same_story = |a: &(_, Context), b: &(_, Context)| {
        a.1.story().map(Block::line) == b.1.story().map(Block::line)
    };
    for of_one_story in sections.chunk_by(is_same_story) {
        let (before, context) = (ledger.count(), &of_one_story[0].1);
        for (section, context) in of_one_story {
            section::read(&mut ledger, section, context);
        }
        // Passing gates do not show that a story was built.
        let has_only_gates = ledger.count() > before && ledger.has_only_gates_from(before);
        if let Some(story) = context.story().filter(|_| has_only_gates) {
            ledger.add_title(before, story, context);
        }
    }
    match sections.first() {
        None => checklist::read(&mut ledger, &document),
        Some((first, _)) if ledger.count() == 0 => return Err(has_no_items(&first.blocks[0])),
        Some(_) => {}
    }
    let has_unlisted_work = unlisted::has_work(&ledger, &blocks, !sections.is_empty());
    let mut sections: Vec<_> = sections.into_iter().map(|(section, _)| section).collect();
    // A requirement that is to be removed is work too, though no scenario shows it.
    let skipped = document
        .outermost(|it| it.topic() == Topic::Skipped)
        .into_iter()
        .map(|(section, _)| section);
    sections
        .extend(skipped.filter(|it| it.parts.iter().any(|it| it.topic() == Topic::Requirement)));
    let mut request = ledger.close(tidy, &document, &sections)?;
    spec_kit::add_order(&mut request, &ledger.headings_passed(&blocks))?;
    Ok(Request { has_unlisted_work, ..request })
}

/// Returns the criteria sections together with the requirements, or else the definitions of done.
fn criteria_sections<'s, 'a>(document: &'s Section<'a>) -> Vec<(&'s Section<'a>, Context<'a>)> {
    fn is_criteria(section: &Section) -> bool {
        section.topic() == Topic::Criteria
    }
    // A requirement that has a criteria section in place of scenarios is only that section's story.
    let found = document.outermost(|it| match it.topic() {
        Topic::Requirement => it.has_scenarios() || it.outermost(is_criteria).is_empty(),
        _ => is_criteria(it),
    });
    if found.iter().any(|(it, _)| is_criteria(it) || it.has_scenarios()) {
        return found;
    }
    document.outermost(|it| it.topic() == Topic::DefinitionOfDone)
}

/// Reads a text that is Gherkin throughout, as if it were a fenced criteria section.
pub fn read_gherkin(tidy: &str) -> Result<Request, Refusal> {
    let lines = (1..).zip(tidy.lines()).map(|(number, text)| Line::code(number, text)).collect();
    let blocks = scenarios::group(vec![Block { kind: blocks::BlockKind::Code, depth: 0, lines }]);
    let document = Section::of_document(&blocks);
    let mut ledger = Ledger::default();
    section::read(&mut ledger, &document, &Context::default());
    let name = tidy.lines().find_map(|line| line.trim().strip_prefix("Feature: "));
    Ok(Request { name: name.map(str::to_owned), ..ledger.close(tidy, &document, &[&document])? })
}

fn has_no_items(title: &Block) -> Refusal {
    let name = clip(inline::plain(&title.text()).trim_end_matches([':', '：']), 60);
    Refusal::new(format!("the \"{name}\" section on line {} has no list items", title.line()))
        .hint("write each criterion as a list item, or remove the section")
}
