//! This module groups lines into blocks: titles, list items and runs of text.

use super::gherkin::Keyword;
use super::inline;
use super::lines::{self, Line};
use super::marker::{self, Mark};
use super::topic::{self, Topic};
use crate::refusal::Refusal;

/// An item nests when it is indented this many columns further.
const NESTING_COLUMNS: usize = 2;

#[derive(Debug)]
pub enum Block {
    Title(Title),
    Item(ListItem),
    /// These lines have no blank one between them: a paragraph, a table or Gherkin.
    Text(Vec<String>),
    Code(Vec<String>),
}

#[derive(Debug)]
pub struct Title {
    pub text: String,
    pub line: usize,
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

#[derive(Debug)]
pub struct ListItem {
    /// The depth is 0 at the top level.
    pub depth: usize,
    pub mark: Mark,
    /// This is the item's first paragraph, on one line.
    pub text: String,
}

pub fn read(tidy: &str) -> Result<Vec<Block>, Refusal> {
    let lines = lines::visible(tidy)?;
    let is_jira = lines.iter().any(|line| !line.fenced && jira_heading(&line.text).is_some());
    let mut reader = Reader { is_jira, ..Reader::default() };
    let mut rest = lines.as_slice();
    while let [line, following @ ..] = rest {
        reader.read(line, following);
        rest = following;
    }
    Ok(reader.blocks)
}

#[derive(Default)]
struct Reader {
    is_jira: bool,
    blocks: Vec<Block>,
    /// These are the indents of the items that the next line may be under, outermost first.
    indents: Vec<usize>,
    /// The next line of text would continue the last block.
    is_open: bool,
}

impl Reader {
    fn read(&mut self, line: &Line, following: &[Line]) {
        let text = line.text.as_str();
        if line.fenced {
            self.code(text);
        } else if text.is_empty() || is_rule(text) || is_underline(text) {
            self.is_open = false;
        } else if let Some((indent, mark, text)) = self.item_on(line) {
            self.item(indent, mark, text);
        } else if let Some((level, text)) = jira_heading(text).or_else(|| heading(text)) {
            self.title(line, text, Rank::Heading(level));
        } else if self.is_under_item(line) {
            self.continue_item(text);
        } else if let Some(level) = following.first().and_then(underline_level) {
            self.title(line, text, Rank::Heading(level));
        } else if is_label(text, following) {
            self.title(line, text, Rank::Label);
        } else if topic::run_in(text).is_some() {
            self.title(line, text, Rank::RunIn);
        } else {
            self.text(text);
        }
    }

    fn item_on<'a>(&self, line: &'a Line) -> Option<(usize, Mark, &'a str)> {
        if let Some((depth, mark, text)) = marker::jira_item(&line.text).filter(|_| self.is_jira) {
            return Some((line.indent + depth * NESTING_COLUMNS, mark, text));
        }
        let (mark, text) = marker::item(&line.text)?;
        // "404." alone on a line ends a wrapped sentence.
        let is_number = mark == Mark::Plain && text.is_empty() && line.text.ends_with(['.', ')']);
        let wraps = self.is_open && (self.is_under_item(line) || line.text.len() > "99.".len());
        (!(is_number && wraps)).then_some((line.indent, mark, text))
    }

    fn is_under_item(&self, line: &Line) -> bool {
        self.indents.first().is_some_and(|outermost| line.indent >= outermost + NESTING_COLUMNS)
    }

    fn item(&mut self, indent: usize, mark: Mark, text: &str) {
        while self.indents.pop_if(|parent| indent < *parent + NESTING_COLUMNS).is_some() {}
        let depth = self.indents.len();
        self.blocks.push(Block::Item(ListItem { depth, mark, text: text.to_owned() }));
        self.indents.push(indent);
        self.is_open = true;
    }

    /// Adds to the last item's first paragraph, unless that has ended.
    fn continue_item(&mut self, text: &str) {
        self.is_open &= !text.starts_with(['|', '>']);
        if let (true, Some(Block::Item(item))) = (self.is_open, self.blocks.last_mut()) {
            item.text.extend([if item.text.is_empty() { "" } else { " " }, text]);
        }
    }

    fn title(&mut self, line: &Line, whole: &str, rank: Rank) {
        let run_in = topic::run_in(whole);
        let text = run_in.map_or(whole, |(title, _)| title);
        let title =
            Title { text: text.to_owned(), line: line.number, rank, topic: Topic::of(text) };
        self.blocks.push(Block::Title(title));
        self.blocks.extend(run_in.map(|(_, text)| Block::Text(vec![text.to_owned()])));
        self.indents.clear();
        self.is_open = rank == Rank::RunIn;
    }

    fn text(&mut self, text: &str) {
        match self.blocks.last_mut().filter(|_| self.is_open) {
            Some(Block::Item(item)) if !item.text.is_empty() => self.continue_item(text),
            Some(Block::Text(lines)) => lines.push(text.to_owned()),
            _ => {
                self.blocks.push(Block::Text(vec![text.to_owned()]));
                self.indents.clear();
                self.is_open = true;
            }
        }
    }

    fn code(&mut self, text: &str) {
        match self.blocks.last_mut().filter(|_| self.is_open) {
            _ if text.is_empty() => {}
            Some(Block::Code(lines)) => lines.push(text.to_owned()),
            _ => self.blocks.push(Block::Code(vec![text.to_owned()])),
        }
        self.is_open = !text.is_empty();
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

fn is_label(line: &str, following: &[Line]) -> bool {
    // "Scenario:", "Given these users:" and "Examples:" only look like labels.
    let is_gherkin = || {
        let next = following.iter().map(|line| &line.text).find(|text| !text.is_empty());
        let goes_on = |next: &String| match Keyword::of(next) {
            Some(keyword) => keyword.is_step(),
            None => next.starts_with('|'),
        };
        Keyword::of(line).is_some() && next.is_some_and(goes_on)
    };
    (topic::ends_in_colon(line) || inline::is_emphasised(line)) && !is_gherkin()
}
