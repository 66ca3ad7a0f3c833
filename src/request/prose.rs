//! This module finds the criteria of a section that has no list: table rows and scenarios, or else
//! paragraphs.

use super::blocks::Block;
use super::gherkin::Keyword;
use super::inline;

pub fn criteria(blocks: &[&Block]) -> Vec<String> {
    let mut reader = Reader::default();
    let mut paragraphs = Vec::new();
    for block in blocks {
        match block {
            Block::Code(lines) => reader.read(lines),
            Block::Text(lines) => match lines.iter().position(|line| is_table_head(line)) {
                Some(head) if !reader.continues_with(&lines[0]) => {
                    reader.close();
                    reader.found.extend(lines[head + 1..].iter().filter_map(|line| row(line)));
                }
                _ => {
                    reader.read(lines);
                    paragraphs.push(lines.join(" "));
                }
            },
            Block::Title(_) | Block::Item(_) => reader.close(),
        }
    }
    reader.close();
    if reader.found.is_empty() { paragraphs } else { reader.found }
}

/// Tells whether this is the last line of a table's head: `|---|:-:|`, or Jira's `||a||b||`.
fn is_table_head(line: &str) -> bool {
    let is_delimiter = line.contains('-') && line.chars().all(|c| "|-: \t".contains(c));
    line.contains('|') && is_delimiter || line.starts_with("||")
}

fn row(line: &str) -> Option<String> {
    let line = line.strip_prefix('|').or(line.contains('|').then_some(line))?;
    let bars = inline::find_outside_code(line, "|");
    let mut cells = Vec::new();
    let mut from = 0;
    for end in bars.into_iter().filter(|&at| !line[..at].ends_with('\\')).chain([line.len()]) {
        cells.push(line[from..end].trim());
        from = end + 1;
    }
    let last = cells.iter().rposition(|cell| !cell.is_empty())?;
    Some(cells[..=last].join(" | ").trim_start().to_owned())
}

#[derive(Default)]
struct Reader<'a> {
    found: Vec<String>,
    /// These are the lines of the scenario, or the preamble, that is being read.
    open: Vec<&'a str>,
    opener: Option<Keyword>,
    has_outcome: bool,
}

impl<'a> Reader<'a> {
    fn read(&mut self, lines: &'a [String]) {
        let is_note = |line: &&String| line.starts_with(['@', '#']);
        for (index, line) in lines.iter().filter(|line| !is_note(line)).enumerate() {
            let keyword = Keyword::of(line);
            let is_untitled = !matches!(self.opener, Some(Keyword::Scenario | Keyword::Preamble));
            let starts_anew = match keyword {
                Some(Keyword::Scenario | Keyword::Preamble) => true,
                Some(Keyword::Given) if is_untitled => self.has_outcome || self.opener != keyword,
                _ => index == 0 && !self.continues_with(line),
            };
            if starts_anew {
                self.close();
            }
            if self.open.is_empty() {
                self.opener = keyword;
            }
            self.has_outcome |= keyword == Some(Keyword::Then);
            self.open.push(line);
        }
    }

    /// Tells whether the open scenario goes on with `line`, though a blank line came before it.
    fn continues_with(&self, line: &str) -> bool {
        let awaits_table = self.open.last().is_some_and(|last| last.ends_with(':'));
        self.opener.is_some()
            && match Keyword::of(line) {
                Some(keyword) => keyword.is_step() || keyword == Keyword::Examples,
                None => awaits_table && line.starts_with('|'),
            }
    }

    fn close(&mut self) {
        match self.opener.take() {
            Some(Keyword::Scenario) => self.found.push(self.open.join(" ")),
            Some(Keyword::Given) if self.has_outcome => self.found.push(self.open.join(" ")),
            _ => {}
        }
        self.open.clear();
        self.has_outcome = false;
    }
}
