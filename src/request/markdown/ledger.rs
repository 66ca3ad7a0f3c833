//! The ledger records what each block became. Whatever it has no record of is reported as not read,
//! so a rule that overlooks a block cannot lose it in silence.

use std::collections::HashSet;
use std::rc::Rc;

use super::blocks::{Block, BlockKind, Rank, Title};
use super::outline::Section;
use crate::model::Unread;
use crate::refusal::Refusal;
use crate::request::lines::unquoted;
use crate::request::marker;
use crate::request::topic::Topic;
use crate::request::{Item, MAX_SHARED_DETAIL_BYTES, Request, ensure_fits, inline, meaning};

const MAX_CONTEXT_BLOCKS: usize = 24;

/// The context is what several criteria share as detail: titles, an introduction, a table's head.
#[derive(Clone, Default)]
pub struct Context<'a>(Rc<Vec<&'a Block>>);

impl<'a> Context<'a> {
    /// Returns it with as many of `blocks` as fit. Every criterion gets a copy, hence the bounds.
    pub fn with(&self, blocks: impl IntoIterator<Item = &'a Block>) -> Self {
        let size = |block: &Block| block.lines.iter().map(|line| line.shown.len()).sum::<usize>();
        let mut more = self.clone();
        for block in blocks {
            let bytes: usize = more.0.iter().copied().chain([block]).map(size).sum();
            if more.0.len() < MAX_CONTEXT_BLOCKS && bytes <= MAX_SHARED_DETAIL_BYTES {
                Rc::make_mut(&mut more.0).push(block);
            }
        }
        more
    }

    /// Returns its last title, if that is numbered as a story's is: "US-002: Filter tasks".
    pub fn story(&self) -> Option<&'a Block> {
        let title = self.0.iter().rfind(|it| it.title().is_some())?;
        title.text().contains(char::is_numeric).then_some(*title)
    }
}

pub struct LedgerEntry<'a> {
    pub description: String,
    pub checked: bool,
    /// These blocks are the description.
    pub worded_by: Vec<&'a Block>,
    pub detail: Vec<&'a Block>,
    context: Context<'a>,
}

#[derive(Default)]
pub struct Ledger<'a> {
    pub entries: Vec<LedgerEntry<'a>>,
}

impl<'a> Ledger<'a> {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Makes `block` a criterion, and returns it.
    pub fn add(&mut self, block: &'a Block, context: &Context<'a>) -> &mut LedgerEntry<'a> {
        let index = self.count();
        self.entries.push(LedgerEntry {
            description: block.text(),
            checked: block.is_checked(),
            worded_by: vec![block],
            detail: Vec::new(),
            context: context.clone(),
        });
        &mut self.entries[index]
    }

    /// Tells whether the criteria from the index `first` on, if there are any, only name gates.
    pub fn has_only_gates_from(&self, first: usize) -> bool {
        self.entries[first..].iter().all(|it| meaning::names_gate(&it.description))
    }

    /// Makes `title` a criterion, in front of those from the index `first` on. It is ticked if they are.
    pub fn add_title(
        &mut self,
        first: usize,
        title: &'a Block,
        context: &Context<'a>,
    ) -> &mut LedgerEntry<'a> {
        let checked = self.count() > first && self.entries[first..].iter().all(|it| it.checked);
        let entry = self.add(title, context);
        entry.checked = checked;
        Rc::make_mut(&mut entry.context.0).retain(|it| it.line() != title.line());
        self.entries[first..].rotate_right(1);
        &mut self.entries[first]
    }

    /// Returns how many headings come before each criterion.
    pub fn headings_passed(&self, blocks: &[Block]) -> Vec<usize> {
        let headings: Vec<_> =
            blocks.iter().filter(|it| it.is_heading()).map(Block::line).collect();
        let passed =
            |entry: &LedgerEntry| headings.partition_point(|it| *it < entry.worded_by[0].line());
        self.entries.iter().map(passed).collect()
    }

    /// Returns the criteria, with what was not read. `sections` are those that they were sought in.
    pub fn close(
        &self,
        tidy: &str,
        document: &Section,
        sections: &[&Section],
    ) -> Result<Request, Refusal> {
        ensure_fits(0, self.count())?;
        if self.entries.is_empty() {
            return Ok(Request::default());
        }
        let mut used: HashSet<_> =
            self.entries.iter().flat_map(LedgerEntry::read).flat_map(numbers).collect();
        let unread = unread(document, sections, &used);
        used.extend(
            self.entries.iter().flat_map(|it| it.context.0.iter().copied()).flat_map(numbers),
        );
        use_emptied_titles(document, &mut used);
        let criteria = self.entries.iter().map(LedgerEntry::item).collect();
        Ok(Request {
            criteria,
            unread,
            background: Some(background(tidy, &used)),
            ..Request::default()
        })
    }
}

impl LedgerEntry<'_> {
    /// Returns the blocks that it answers for. An item above it is not among them if no turn will work
    /// on it, and neither is one under a gate, whose passing shows nothing of that item.
    fn read(&self) -> impl Iterator<Item = &Block> {
        let is_gate = meaning::names_gate(&self.description);
        let is_work = !self.checked && !is_gate;
        let detail = self.detail.iter().filter(move |it| !is_gate || it.item().is_none());
        let shared = self.context.0.iter().filter(move |it| is_work || it.item().is_none());
        self.worded_by.iter().chain(detail).chain(shared).copied()
    }

    fn item(&self) -> Item {
        // A scenario's tags, comments and doc strings are no part of its description.
        let has_notes = |block: &&&Block| {
            let mut notes = block.lines.iter().filter(|line| line.text.is_empty());
            notes.any(|line| !line.shown.is_empty() && !line.is_fence())
        };
        let own = self.worded_by.iter().filter(has_notes).chain(&self.detail);
        let detail: Vec<_> = self.context.0.iter().chain(own).map(|block| shown(block)).collect();
        let (description, checked) = (self.description.clone(), self.checked);
        Item { description, checked, detail: detail.join("\n"), after: Vec::new() }
    }
}

fn shown(block: &Block) -> String {
    if block.title().is_some() {
        return block.text();
    }
    let lines = block.lines.iter().filter(|line| block.kind == BlockKind::Code || !line.is_fence());
    let lines: Vec<_> = lines.map(|line| line.shown.as_str()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}

fn numbers(block: &Block) -> impl Iterator<Item = usize> {
    block.lines.iter().map(|line| line.number)
}

/// Returns each unused block of the criteria sections. After those come the unused lists, tables and
/// scenarios elsewhere, as one entry for each run of them.
fn unread(document: &Section, sections: &[&Section], used: &HashSet<usize>) -> Vec<Unread> {
    let inside: HashSet<_> = sections.iter().flat_map(|it| it.blocks).map(Block::line).collect();
    let (mut within, mut elsewhere) = (Vec::<Unread>::new(), Vec::<Unread>::new());
    let mut continues = false;
    for (at, block) in document.blocks.iter().enumerate() {
        let is_inside = inside.contains(&block.line());
        let is_missed = match &block.kind {
            // A fence that was left open by mistake takes the criteria after it.
            BlockKind::Code
                if block.lines.iter().any(|line| marker::opens_with_box(&line.text)) =>
            {
                true
            }
            _ if used.contains(&block.line()) || block.text().is_empty() => false,
            _ if block
                .lines
                .iter()
                .any(|line| marker::opens_with_box(unquoted(&line.text).trim())) =>
            {
                true
            }
            BlockKind::Title(title) => is_inside && !introduces(title, document.blocks.get(at + 1)),
            BlockKind::Rule => false,
            BlockKind::Item(_) | BlockKind::Row(_) | BlockKind::Scenario | BlockKind::Statement => {
                true
            }
            BlockKind::Text | BlockKind::Code | BlockKind::TableHead | BlockKind::Preamble => {
                is_inside
            }
        };
        let list = if is_inside { &mut within } else { &mut elsewhere };
        let last_line = numbers(block).max().unwrap_or_default();
        match list.last_mut().filter(|_| continues && (!is_inside || block.depth > 0)) {
            _ if !is_missed => {}
            Some(unread) => unread.last_line = unread.last_line.max(Some(last_line)),
            None => list.push(Unread {
                line: Some(block.line()),
                last_line: Some(last_line),
                text: block.text(),
            }),
        }
        continues = is_missed || continues && block.depth > 0 && !used.contains(&block.line());
    }
    within.append(&mut elsewhere);
    within
}

/// Tells whether `title` has content, which is read or reported in its place.
fn introduces(title: &Title, next: Option<&Block>) -> bool {
    let is_sentence = title.rank == Rank::Label
        && title.topic == Topic::Other
        && !inline::is_emphasised(&title.text);
    let is_inside = |next: &Block| match (title.rank, next.title().map(|it| it.rank)) {
        (Rank::Heading(level), Some(Rank::Heading(next))) => next > level,
        (_, Some(Rank::Heading(_))) => false,
        _ => next.kind != BlockKind::Rule,
    };
    !is_sentence && next.is_some_and(is_inside)
}

/// Counts a title as used once all that is under it is. Returns whether that is so of `section`.
fn use_emptied_titles(section: &Section, used: &mut HashSet<usize>) -> bool {
    let is_gone = |block: &Block| block.kind == BlockKind::Rule || used.contains(&block.line());
    let mut is_emptied = section.body.iter().all(is_gone);
    for part in &section.parts {
        is_emptied &= use_emptied_titles(part, used);
    }
    // The first line often names the whole request.
    match section.title().filter(|title| title.line() > 1 || section.topic() != Topic::Other) {
        Some(_) if is_emptied => used.extend(section.blocks.iter().flat_map(numbers)),
        Some(title) => numbers(title).for_each(|number| _ = used.remove(&number)),
        None => {}
    }
    is_emptied
}

/// Returns the text without the lines that reach the agent with a criterion.
fn background(tidy: &str, used: &HashSet<usize>) -> String {
    let kept = (1..).zip(tidy.lines()).filter(|(number, _)| !used.contains(number));
    let mut lines: Vec<_> = kept.map(|(_, line)| line.trim_end()).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n").trim().to_owned()
}
