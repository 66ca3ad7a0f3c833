//! This module chooses the blocks that are criteria.

use super::blocks::{Block, ListItem, Rank, Title};
use super::marker::Mark;
use super::topic::Topic;
use super::{Item, inline, prose};
use crate::refusal::Refusal;
use crate::text::clip;

pub fn select(blocks: &[Block]) -> Result<Vec<Item>, Refusal> {
    let placed = with_sections(blocks);
    for topic in [Topic::Criteria, Topic::DefinitionOfDone] {
        let sections = sections(&placed, topic);
        if !sections.is_empty() {
            let criteria = sections.iter().map(Section::criteria);
            return Ok(criteria.collect::<Result<Vec<_>, _>>()?.concat());
        }
    }
    let boxes = items(placed.iter().map(|(block, _)| *block)).filter(|item| has_box(item));
    Ok(boxes.filter(|item| !is_declaration(&item.text)).map(Item::from).collect())
}

impl From<&ListItem> for Item {
    fn from(item: &ListItem) -> Self {
        Self { description: item.text.clone(), checked: item.mark == Mark::Checked, after: vec![] }
    }
}

/// These are the outermost titles that bear on a block. Each title inherits those of the one that
/// it is in.
#[derive(Clone, Copy, Default)]
struct Within<'a> {
    criteria: Option<&'a Title>,
    definition_of_done: Option<&'a Title>,
    skipped: Option<&'a Title>,
}

/// Returns every block outside the skipped sections, with the sections that it is in.
fn with_sections(blocks: &[Block]) -> Vec<(&Block, Within<'_>)> {
    let mut open: Vec<(Rank, Within)> = Vec::new();
    let innermost = |open: &[_]| open.last().map(|&(_, within)| within).unwrap_or_default();
    let mut placed = Vec::new();
    let mut previous = None;
    for block in blocks {
        let follows_label = matches!(previous, Some(Rank::Label | Rank::RunIn));
        let has_ended = |&mut (rank, _): &mut (Rank, Within)| match (block, rank) {
            (Block::Title(title), Rank::Heading(level)) => {
                matches!(title.rank, Rank::Heading(new) if new <= level)
            }
            (Block::Title(title), _) => matches!(title.rank, Rank::Heading(_)) || !follows_label,
            (Block::Text(_), Rank::RunIn) => !follows_label,
            _ => false,
        };
        while open.pop_if(has_ended).is_some() {}
        previous = None;
        if let Block::Title(title) = block {
            let mut within: Within = innermost(&open);
            match title.topic {
                Topic::Criteria => _ = within.criteria.get_or_insert(title),
                Topic::DefinitionOfDone => _ = within.definition_of_done.get_or_insert(title),
                Topic::Skipped => within.skipped = Some(title),
                _ => {}
            }
            open.push((title.rank, within));
            previous = Some(title.rank);
        }
        let within = innermost(&open);
        if within.skipped.is_none() {
            placed.push((block, within));
        }
    }
    placed
}

struct Section<'a> {
    title: &'a Title,
    blocks: Vec<&'a Block>,
}

fn sections<'a>(placed: &[(&'a Block, Within<'a>)], topic: Topic) -> Vec<Section<'a>> {
    let mut sections: Vec<Section> = Vec::new();
    for &(block, within) in placed {
        let titles = [within.criteria, within.definition_of_done];
        let Some(title) = titles.into_iter().flatten().find(|t| t.topic == topic) else { continue };
        match sections.last_mut() {
            Some(section) if section.title.line == title.line => section.blocks.push(block),
            _ => sections.push(Section { title, blocks: Vec::new() }),
        }
    }
    sections
}

impl Section<'_> {
    fn criteria(&self) -> Result<Vec<Item>, Refusal> {
        let items: Vec<_> = items(self.blocks.iter().copied()).collect();
        let mut criteria = Vec::new();
        for family in items.chunk_by(|_, next| next.depth > 0) {
            let boxes = family.iter().filter(|item| has_box(item));
            let before = criteria.len();
            criteria.extend(boxes.map(|&item| Item::from(item)));
            if criteria.len() == before && !family[0].text.is_empty() {
                criteria.push(family[0].into());
            }
        }
        if criteria.is_empty() {
            let open = |description| Item { description, ..Item::default() };
            criteria.extend(prose::criteria(&self.blocks).into_iter().map(open));
        }
        if criteria.is_empty() {
            let title = clip(inline::plain(&self.title.text).trim_end_matches([':', '：']), 60);
            let line = self.title.line;
            let cause = format!("the \"{title}\" section on line {line} has no list items");
            return Err(Refusal::new(cause)
                .hint("write each criterion as a list item, or remove the section"));
        }
        Ok(criteria)
    }
}

/// Returns the list items among `blocks`, except the optional ones and what is nested in those.
fn items<'a>(blocks: impl Iterator<Item = &'a Block>) -> impl Iterator<Item = &'a ListItem> {
    let mut optional_depth = None;
    blocks.filter_map(move |block| {
        let Block::Item(item) = block else { return None };
        if optional_depth.is_none_or(|depth| item.depth <= depth) {
            optional_depth = (item.mark == Mark::Optional).then_some(item.depth);
        }
        optional_depth.is_none().then_some(item)
    })
}

fn has_box(item: &ListItem) -> bool {
    item.mark != Mark::Plain && !item.text.is_empty()
}

/// Tells whether this is what an issue form has its author tick, such as "I have searched for
/// duplicates".
fn is_declaration(text: &str) -> bool {
    ["I have", "I've", "I’ve", "I am", "I agree"].iter().any(|start| {
        text.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    })
}
