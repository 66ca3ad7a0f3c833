//! An outline nests a document's blocks in the sections that its titles open.

use super::blocks::{Block, BlockKind, Rank, Title};
use super::ledger::Context;
use crate::request::topic::{self, Topic};

/// Sections that nest deeper than this stand side by side, which bounds the recursion.
const MAX_DEPTH: usize = 24;

pub struct Section<'a> {
    /// These are all of its blocks, from its title on.
    pub blocks: &'a [Block],
    /// These blocks come after the title and before the first part.
    pub body: &'a [Block],
    pub parts: Vec<Section<'a>>,
    title: Option<&'a Block>,
    /// Its title is the whole document's, and so says nothing about any one criterion.
    is_whole: bool,
}

impl<'a> Section<'a> {
    pub fn of_document(blocks: &'a [Block]) -> Self {
        let mut document = Self::read(blocks, 0, 0);
        if let [only] = document.parts.as_mut_slice() {
            only.is_whole = only.title.is_some_and(Block::is_heading);
        }
        document
    }

    /// Reads the section that begins at `start`. At depth 0 that is the document.
    fn read(all: &'a [Block], start: usize, depth: usize) -> Self {
        let title = all.get(start).filter(|block| depth > 0 && block.title().is_some());
        let goes_on = |at: usize| {
            at < all.len() && (depth == 0 || at == start || !ends(title, &all[at - 1], &all[at]))
        };
        let body_start = start + usize::from(title.is_some());
        let mut at = body_start;
        while goes_on(at) && all[at].title().is_none() {
            at += 1;
        }
        let (body, mut parts) = (&all[body_start..at], Vec::new());
        while goes_on(at) && depth < MAX_DEPTH {
            let part = Self::read(all, at, depth + 1);
            at += part.blocks.len();
            parts.push(part);
        }
        Self { blocks: &all[start..at], body, parts, title, is_whole: depth == 0 }
    }

    pub fn title(&self) -> Option<&'a Block> {
        self.title
    }

    pub fn topic(&self) -> Topic {
        self.title.and_then(Block::title).map_or(Topic::Other, |title| title.topic)
    }

    pub fn has_scenarios(&self) -> bool {
        self.parts.iter().any(|part| part.topic() == Topic::Scenario)
    }

    /// Returns `context` with the section's title, if that says what its criteria are about.
    pub fn within(&self, context: &Context<'a>) -> Context<'a> {
        context.with(self.title.filter(|title| !self.is_whole && !topic::is_form(&title.text())))
    }

    /// Returns the wanted sections that are in no other such, nor in a skipped one. Each has the
    /// titles above it, and the story that it belongs to.
    pub fn outermost(&self, is_wanted: fn(&Section) -> bool) -> Vec<(&Self, Context<'a>)> {
        let mut found = Vec::new();
        self.collect(is_wanted, &Context::default(), &mut found);
        found
    }

    fn collect<'s>(
        &'s self,
        is_wanted: fn(&Section) -> bool,
        context: &Context<'a>,
        found: &mut Vec<(&'s Self, Context<'a>)>,
    ) {
        let context = self.within(context);
        let story =
            self.body.iter().filter(|block| !self.is_whole && block.kind == BlockKind::Text);
        let with_story = context.with(story);
        for part in &self.parts {
            if is_wanted(part) {
                found.push((part, with_story.clone()));
            } else if part.topic() != Topic::Skipped {
                part.collect(is_wanted, &context, found);
            }
        }
    }
}

/// Tells whether the section that `title` opened ends between `previous` and `block`.
fn ends(title: Option<&Block>, previous: &Block, block: &Block) -> bool {
    let Some(open) = title.and_then(Block::title) else { return block.title().is_some() };
    let follows_label = previous.title().is_some() && !previous.is_heading();
    match (open.rank, &block.kind) {
        (Rank::Heading(level), BlockKind::Title(Title { rank: Rank::Heading(new), .. })) => {
            *new <= level
        }
        (Rank::Heading(_), _) => false,
        (_, BlockKind::Title(_)) if block.is_heading() => true,
        // "**AC2**" ends "**AC1**", but not the "Acceptance criteria:" that both are in.
        (_, BlockKind::Title(new)) if new.topic.names_one_criterion() => {
            !matches!(open.topic, Topic::Criteria | Topic::DefinitionOfDone | Topic::Skipped)
                && (!follows_label || open.topic.names_one_criterion())
        }
        (_, BlockKind::Title(_)) => !follows_label,
        (Rank::RunIn, BlockKind::Text) => !follows_label && block.depth == 0,
        _ => false,
    }
}
