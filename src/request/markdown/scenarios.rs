//! This module gathers each Gherkin scenario into one block, whether its steps are lines of text,
//! lines of code or list items.

use super::blocks::{Block, BlockKind};
use crate::request::gherkin::{self, Keyword};
use crate::request::lines::Line;
use crate::request::marker::Tick;
use crate::request::topic::{self, Topic};

const DOC_STRING_MARKS: [&str; 2] = ["\"\"\"", "```"];

pub fn group(blocks: Vec<Block>) -> Vec<Block> {
    let mut reader = Reader::default();
    for block in blocks {
        match block.kind {
            BlockKind::Text if block.depth == 0 => reader.read(block.lines),
            BlockKind::Code if block.depth == 0 && gherkin::holds_scenario(&block.lines) => {
                reader.close();
                reader.read(block.lines);
                reader.close();
            }
            _ => {
                reader.close();
                reader.blocks.push(block);
            }
        }
    }
    reader.close();
    join_listed_steps(reader.blocks)
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    open: Passage,
}

/// A passage is the scenario, preamble or paragraph that is being read.
#[derive(Default)]
struct Passage {
    lines: Vec<Line>,
    opener: Option<Keyword>,
    /// It opens with a criterion's id, such as "AC1:".
    has_id: bool,
    /// One of its lines opens with "Then".
    has_then: bool,
    /// Its first line says what is to follow.
    has_outcome: bool,
    /// It began in the middle of a paragraph, to which it returns if it is no scenario.
    is_mid_paragraph: bool,
}

impl Reader {
    fn read(&mut self, lines: Vec<Line>) {
        // Tags and comments stand before what they are about.
        let mut notes = Vec::new();
        let mut doc_string_mark = None;
        let mut is_first = true;
        for mut line in lines {
            let mark = DOC_STRING_MARKS.into_iter().find(|mark| line.text.starts_with(mark));
            if line.fenced && (doc_string_mark.is_some() || mark.is_some()) {
                doc_string_mark =
                    doc_string_mark.map_or(mark, |open| (mark != Some(open)).then_some(open));
                line.text.clear();
                self.open.lines.push(line);
            } else if is_note(&line) {
                line.text.clear();
                notes.push(line);
            } else {
                let keyword = if line.fenced { Keyword::in_code } else { Keyword::of }(&line.text);
                if self.open.lines.is_empty() || self.open.ends_before(&line, keyword, is_first) {
                    self.close();
                    self.open = Passage::opened_by(&line, keyword, !is_first);
                }
                self.open.has_then |= keyword == Some(Keyword::Then);
                self.open.lines.extend(notes.drain(..).chain([line]));
                is_first = false;
            }
        }
        self.open.lines.append(&mut notes);
    }

    fn close(&mut self) {
        let passage = std::mem::take(&mut self.open);
        let Some(kind) = passage.kind() else { return };
        match self.blocks.last_mut() {
            Some(last)
                if passage.is_mid_paragraph && kind == BlockKind::Text && last.kind == kind =>
            {
                last.lines.extend(passage.lines);
            }
            _ => self.blocks.push(Block { kind, depth: 0, lines: passage.lines }),
        }
    }
}

fn is_note(line: &Line) -> bool {
    line.text.split_whitespace().all(|word| word.starts_with('@'))
        || line.fenced && line.text.starts_with(['#', '@'])
}

impl Passage {
    fn opened_by(line: &Line, opener: Option<Keyword>, is_mid_paragraph: bool) -> Self {
        let (has_id, has_outcome) = (topic::has_id(&line.text), gherkin::has_outcome(&line.text));
        Self { opener, has_id, has_outcome, is_mid_paragraph, ..Self::default() }
    }

    /// Tells whether `line` opens another passage. `follows_gap` says that a blank line came before it.
    fn ends_before(&self, line: &Line, keyword: Option<Keyword>, follows_gap: bool) -> bool {
        let is_titled = matches!(self.opener, Some(Keyword::Scenario | Keyword::Preamble));
        let is_gherkin = self.opener.is_some() || self.has_id;
        match keyword {
            Some(Keyword::Scenario | Keyword::Preamble) => true,
            Some(Keyword::Given) if !is_titled => {
                let is_begun = self.has_id || self.opener == keyword;
                !is_begun || self.has_then || self.has_outcome
            }
            Some(Keyword::When) if self.opener == keyword => self.has_then || follows_gap,
            Some(_) => follows_gap && !is_gherkin,
            None if !line.fenced && topic::has_id(&line.text) => true,
            None => {
                let awaits_table = self.lines.last().is_some_and(|last| last.text.ends_with(':'));
                follows_gap && !(is_gherkin && awaits_table && line.text.starts_with('|'))
            }
        }
    }

    fn kind(&self) -> Option<BlockKind> {
        let first = self.lines.first()?;
        let says_outcome = || self.lines.iter().any(|line| gherkin::has_outcome(&line.text));
        Some(match self.opener {
            Some(Keyword::Preamble) => BlockKind::Preamble,
            Some(Keyword::Scenario) => BlockKind::Scenario,
            Some(Keyword::Given | Keyword::When) if self.has_then => BlockKind::Scenario,
            Some(Keyword::Given) if gherkin::has_bold_keyword(&first.text) => BlockKind::Scenario,
            Some(Keyword::Given) if says_outcome() => BlockKind::Statement,
            _ if first.fenced => BlockKind::Code,
            _ if self.has_id => BlockKind::Statement,
            _ => BlockKind::Text,
        })
    }
}

/// Returns `blocks` with each run of top-level items that are one scenario's steps as one item.
fn join_listed_steps(blocks: Vec<Block>) -> Vec<Block> {
    let mut joined = Vec::new();
    let mut steps = Steps::default();
    let mut is_under_scenario_title = false;
    for block in blocks {
        if let Some(title) = block.title() {
            is_under_scenario_title = title.topic == Topic::Scenario;
        }
        let item = block.item().filter(|it| block.depth == 0 && it.mark != Tick::Optional);
        let keyword = item.and_then(|item| Keyword::in_list(&item.text));
        let is_whole = item.is_some_and(|item| gherkin::has_outcome(&item.text));
        let continues = match (steps.opener, keyword) {
            _ if block.depth > 0 => true,
            (None, _) => false,
            (_, Some(Keyword::Then | Keyword::OtherStep)) => true,
            (Some(Keyword::Given), Some(Keyword::Given)) => !steps.has_then && !is_whole,
            (Some(Keyword::Given), Some(Keyword::When)) => !is_whole || !steps.has_then,
            (_, Some(_)) => false,
            (_, None) => item.is_some() && is_under_scenario_title && !block.has_box(),
        };
        if !continues {
            joined.extend(std::mem::take(&mut steps).into_blocks());
            steps.opener =
                keyword.filter(|it| matches!(it, Keyword::Given | Keyword::When) && !is_whole);
        }
        steps.has_then |= keyword == Some(Keyword::Then);
        steps.blocks.push(block);
    }
    joined.extend(steps.into_blocks());
    joined
}

/// These list items, with what is nested in them, may be the steps of one scenario.
#[derive(Default)]
struct Steps {
    blocks: Vec<Block>,
    opener: Option<Keyword>,
    has_then: bool,
}

impl Steps {
    fn into_blocks(self) -> Vec<Block> {
        if self.opener.is_none() || !self.has_then {
            return self.blocks;
        }
        let (steps, nested): (Vec<_>, Vec<_>) =
            self.blocks.into_iter().partition(|it| it.depth == 0);
        let join = |mut whole: Block, step: Block| {
            if let (BlockKind::Item(item), BlockKind::Item(more)) = (&mut whole.kind, step.kind) {
                item.text = format!("{} {}", item.text, more.text).trim_end().to_owned();
                item.mark = if more.mark == Tick::Open { Tick::Open } else { item.mark };
            }
            whole.lines.extend(step.lines);
            whole
        };
        steps.into_iter().reduce(join).into_iter().chain(nested).collect()
    }
}
