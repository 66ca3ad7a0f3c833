//! This module groups lines into blocks: titles, list items, runs of text and code.

use std::slice::from_ref;

use crate::request::gherkin::{self, Keyword};
use crate::request::inline;
use crate::request::lines::Line;
use crate::request::marker::{self, Tick};
use crate::request::topic::{self, Topic};

/// An item nests when it is indented this many columns further.
const NESTING_COLUMNS: usize = 2;

#[derive(Debug)]
pub struct Block {
    pub kind: BlockKind,
    /// This many list items hold the block.
    pub depth: usize,
    /// There is at least one line.
    pub lines: Vec<Line>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum BlockKind {
    Title(Title),
    Item(ListItem),
    /// These lines have no blank one between them.
    Text,
    Code,
    Rule,
    TableHead,
    /// A table's row has its cells joined on one line.
    Row(ListItem),
    /// These are Gherkin steps, with or without a title.
    Scenario,
    /// This paragraph has a criterion's form: "AC1: …", or "Given …, then …".
    Statement,
    /// This is Gherkin's `Feature:`, `Rule:` or `Background:`.
    Preamble,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Title {
    pub text: String,
    pub rank: Rank,
    pub topic: Topic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    Heading(usize),
    Label,
    /// The title has text after its colon.
    RunIn,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ListItem {
    pub mark: Tick,
    /// This is the item's first paragraph, on one line.
    pub text: String,
}

impl Block {
    /// Returns the number of the first line.
    pub fn line(&self) -> usize {
        self.lines[0].number
    }

    /// Returns what the block says, on one line and without its marker.
    pub fn text(&self) -> String {
        match &self.kind {
            BlockKind::Title(Title { text, .. })
            | BlockKind::Item(ListItem { text, .. })
            | BlockKind::Row(ListItem { text, .. }) => text.clone(),
            _ => {
                let lines = self.lines.iter().map(|line| line.text.as_str());
                lines.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
            }
        }
    }

    pub fn title(&self) -> Option<&Title> {
        if let BlockKind::Title(title) = &self.kind { Some(title) } else { None }
    }

    pub fn item(&self) -> Option<&ListItem> {
        if let BlockKind::Item(item) = &self.kind { Some(item) } else { None }
    }

    pub fn is_heading(&self) -> bool {
        self.title().is_some_and(|title| matches!(title.rank, Rank::Heading(_)))
    }

    /// Tells whether this is an item with a checkbox and some text.
    pub fn has_box(&self) -> bool {
        self.item().is_some_and(|item| item.mark != Tick::Plain && !item.text.is_empty())
    }

    pub fn is_checked(&self) -> bool {
        matches!(&self.kind, BlockKind::Item(item) | BlockKind::Row(item) if item.mark == Tick::Checked)
    }
}

pub fn read(lines: &[Line]) -> Vec<Block> {
    let is_jira = lines.iter().any(|line| !line.fenced && jira_heading(&line.text).is_some());
    let mut reader = Reader { is_jira, ..Reader::default() };
    let mut rest = lines;
    while let [line, following @ ..] = rest {
        let length = rest.iter().take_while(|line| line.fenced).count();
        match length {
            0 => reader.read(line, following),
            _ => reader.code(&rest[..length]),
        }
        rest = &rest[length.max(1)..];
    }
    reader.blocks
}

#[derive(Default)]
struct Reader {
    is_jira: bool,
    blocks: Vec<Block>,
    /// These are the indents of the items that the next line may be under, outermost first.
    indents: Vec<usize>,
    /// The next line of text would continue the last block.
    is_open: bool,
    /// The last line of text outside a list was a Gherkin step.
    follows_step: bool,
}

impl Reader {
    fn read(&mut self, line: &Line, following: &[Line]) {
        let text = line.text.as_str();
        if text.is_empty() {
            self.is_open = false;
        } else if is_rule(text) || is_underline(text) {
            self.rule(line);
        } else if let Some((indent, mark, text)) = self.item_on(line) {
            self.item(line, indent, ListItem { mark, text: text.to_owned() });
        } else if let Some((level, text)) = jira_heading(text).or_else(|| heading(text)) {
            self.title(line, text, Rank::Heading(level));
        } else if self.is_under_item(line) {
            self.text_under_item(line);
        } else if let Some(level) = following.first().and_then(underline_level) {
            self.title(line, text, Rank::Heading(level));
        } else if self.is_label(text, following) {
            self.title(line, text, Rank::Label);
        } else if topic::run_in(text).is_some() {
            self.title(line, text, Rank::RunIn);
        } else if !self.may_be_wrapped(text) && topic::is_bare_title(text) {
            self.title(line, text, Rank::Label);
        } else {
            self.text(line);
        }
    }

    fn add(&mut self, kind: BlockKind, lines: &[Line]) {
        self.is_open = matches!(kind, BlockKind::Item(_) | BlockKind::Text);
        self.blocks.push(Block { kind, depth: self.indents.len(), lines: lines.to_vec() });
    }

    fn item_on<'a>(&self, line: &'a Line) -> Option<(usize, Tick, &'a str)> {
        if let Some((depth, mark, text)) = marker::jira_item(&line.text).filter(|_| self.is_jira) {
            return Some((line.indent + depth * NESTING_COLUMNS, mark, text));
        }
        let (mark, text) = marker::item(&line.text)?;
        // "404." alone on a line ends a wrapped sentence.
        let is_number = mark == Tick::Plain && text.is_empty() && line.text.ends_with(['.', ')']);
        let wraps = self.is_open && (self.is_under_item(line) || line.text.len() > "99.".len());
        (!(is_number && wraps)).then_some((line.indent, mark, text))
    }

    fn may_be_wrapped(&self, text: &str) -> bool {
        self.is_open && text.starts_with(char::is_lowercase)
    }

    fn is_under_item(&self, line: &Line) -> bool {
        self.indents.first().is_some_and(|outermost| line.indent >= outermost + NESTING_COLUMNS)
    }

    fn leave_items_not_holding(&mut self, indent: usize) {
        while self.indents.pop_if(|parent| indent < *parent + NESTING_COLUMNS).is_some() {}
    }

    fn item(&mut self, line: &Line, indent: usize, item: ListItem) {
        self.leave_items_not_holding(indent);
        self.add(BlockKind::Item(item), from_ref(line));
        self.indents.push(indent);
    }

    fn rule(&mut self, line: &Line) {
        match self.blocks.last_mut() {
            Some(heading) if heading.is_heading() && heading.line() + 1 == line.number => {
                heading.lines.push(line.clone());
            }
            _ => {
                self.indents.clear();
                self.add(BlockKind::Rule, from_ref(line));
            }
        }
    }

    fn title(&mut self, line: &Line, whole: &str, rank: Rank) {
        let run_in = topic::run_in(whole);
        let text = run_in.map_or(whole, |(title, _)| title);
        self.indents.clear();
        self.follows_step = false;
        let title = Title { text: text.to_owned(), rank, topic: Topic::of(text) };
        self.add(BlockKind::Title(title), from_ref(line));
        if let Some((_, text)) = run_in {
            self.add(BlockKind::Text, &[Line { text: text.to_owned(), ..line.clone() }]);
            self.is_open = rank == Rank::RunIn;
        }
    }

    fn text_under_item(&mut self, line: &Line) {
        let is_in_item = self.blocks.last().is_some_and(|last| last.item().is_some());
        if self.is_open && !(is_in_item && line.text.starts_with(['|', '>'])) {
            return self.continue_block(line);
        }
        self.leave_items_not_holding(line.indent);
        self.add(BlockKind::Text, from_ref(line));
    }

    fn text(&mut self, line: &Line) {
        let is_step = Keyword::of(&line.text).is_some_and(Keyword::is_step);
        let continues = self.blocks.last().is_some_and(|last| match last.item() {
            Some(item) => {
                let ends_list = line.text.starts_with(['|', '>'])
                    || gherkin::opens_scenario(&line.text)
                    || self.follows_step && is_step;
                !item.text.is_empty() && !ends_list
            }
            None => last.depth == 0,
        });
        if self.is_open && continues {
            self.continue_block(line);
        } else {
            self.indents.clear();
            self.add(BlockKind::Text, from_ref(line));
        }
        if self.indents.is_empty() {
            self.follows_step = is_step;
        }
    }

    fn continue_block(&mut self, line: &Line) {
        let Some(block) = self.blocks.last_mut() else { return };
        if let BlockKind::Item(item) = &mut block.kind {
            item.text.extend([if item.text.is_empty() { "" } else { " " }, &line.text]);
        }
        block.lines.push(line.clone());
    }

    /// Adds code. After a list it belongs to the last item, unless it is unindented Gherkin.
    fn code(&mut self, lines: &[Line]) {
        if self.is_under_item(&lines[0]) {
            self.leave_items_not_holding(lines[0].indent);
        } else if gherkin::holds_scenario(lines) {
            self.indents.clear();
        }
        self.add(BlockKind::Code, lines);
    }

    fn is_label(&self, line: &str, following: &[Line]) -> bool {
        // "Scenario:", "Given these users:", "Then it shows:" and "Examples:" only look like labels.
        let is_gherkin = Keyword::of(line).is_some_and(|keyword| {
            let next = following.iter().map(|line| &line.text).find(|text| !text.is_empty());
            let goes_on = |next: &String| match Keyword::of(next) {
                Some(keyword) => keyword.is_step(),
                None => next.starts_with('|'),
            };
            keyword.is_step() && (self.follows_step || gherkin::has_bold_keyword(line))
                || next.is_some_and(goes_on)
        });
        (topic::ends_in_colon(line) || inline::is_emphasised(line)) && !is_gherkin
    }
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let rest = line.trim_start_matches('#');
    let level = line.len() - rest.len();
    // "##Notes" is a slip, where "#12" and "#include" are text.
    let is_slip = level > 1 && rest.starts_with(char::is_alphabetic);
    let text = if is_slip { rest } else { marker::after_gap(rest)? };
    let text = text.trim_end_matches('#').strip_suffix(' ').unwrap_or(text);
    (1..=6).contains(&level).then_some((level, text))
}

fn jira_heading(line: &str) -> Option<(usize, &str)> {
    let [b'h', level @ b'1'..=b'6', b'.', b' ' | b'\t', ..] = line.as_bytes() else { return None };
    Some((usize::from(level - b'0'), line["h1. ".len()..].trim_start()))
}

fn is_rule(line: &str) -> bool {
    let signs = || line.chars().filter(|c| !c.is_whitespace());
    ['-', '*', '_'].into_iter().any(|sign| signs().all(|c| c == sign)) && signs().nth(2).is_some()
}

/// Tells whether `line` underlines a heading. A lone `-` does not: it is an empty item.
fn is_underline(line: &str) -> bool {
    !matches!(line, "" | "-") && [b'=', b'-'].iter().any(|sign| line.bytes().all(|b| b == *sign))
}

fn underline_level(line: &Line) -> Option<usize> {
    is_underline(&line.text).then(|| if line.text.starts_with('=') { 1 } else { 2 })
}
