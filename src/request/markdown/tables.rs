//! This module splits a table into its head and its rows.

use std::iter::repeat;

use super::blocks::{Block, BlockKind, ListItem};
use crate::request::inline;
use crate::request::lines::Line;
use crate::request::marker::{self, Tick};
use crate::text::is_among;

/// Beside a tick, these words say that a row is done.
const DONE: &str = "done complete completed implemented finished fixed shipped";

/// Returns `blocks` with each table, bar those under a list item, as a head and rows.
pub fn split(blocks: Vec<Block>) -> Vec<Block> {
    let split = |block: Block| {
        let is_text = block.kind == BlockKind::Text && block.depth == 0;
        match block.lines.iter().position(|line| is_text && ends_head(&line.text)) {
            Some(end) => table(&block.lines, end),
            None => vec![block],
        }
    };
    blocks.into_iter().flat_map(split).collect()
}

/// Returns the blocks of `lines`, among which a table's head ends at the index `end`.
fn table(lines: &[Line], end: usize) -> Vec<Block> {
    let start = if lines[end].text.starts_with("||") { end } else { end.saturating_sub(1) };
    let is_row = |line: &Line| line.text.contains('|');
    let head = cells(&lines[start].text.replace("||", "|")).join("|").to_lowercase();
    let row = |line: &Line| {
        let cells = cells(&line.text);
        let text = cells.join(" | ").trim_start().to_owned();
        BlockKind::Row(ListItem { mark: mark(&head, &cells), text })
    };
    let body = lines[end + 1..]
        .chunk_by(|a, b| !is_row(a) && !is_row(b))
        .map(|lines| (if is_row(&lines[0]) { row(&lines[0]) } else { BlockKind::Text }, lines));
    let all = [(BlockKind::Text, &lines[..start]), (BlockKind::TableHead, &lines[start..=end])];
    let filled = all.into_iter().chain(body).filter(|(_, lines)| !lines.is_empty());
    filled.map(|(kind, lines)| Block { kind, depth: 0, lines: lines.to_vec() }).collect()
}

/// Tells whether this is the last line of a table's head: `|---|:-:|`, or Jira's `||a||b||`.
fn ends_head(line: &str) -> bool {
    let is_delimiter = line.contains('-') && line.chars().all(|c| "|-: \t".contains(c));
    line.contains('|') && is_delimiter || line.starts_with("||")
}

/// Returns what a row says of its own progress. Outside a column for that, a lone tick or "Done" may be an expected value.
fn mark(head: &str, cells: &[&str]) -> Tick {
    let of_cell = |(cell, column): (&&str, &str)| {
        let word = cell.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let column = column.trim_matches(|c: char| !c.is_alphanumeric());
        let (has_tick, says_done) = (cell.contains(['✅', '✔', '✓']), is_among(&word, DONE));
        let is_done = match column {
            "status" | "progress" => word == "done" || has_tick && word.is_empty(),
            "done" => is_among(&word, "done yes y x") || has_tick,
            _ => false,
        };
        let ticked = (is_done || has_tick && says_done).then_some(Tick::Checked);
        marker::checkbox(cell).map(|(mark, _)| mark).or(ticked)
    };
    let marks = cells.iter().zip(head.split('|').chain(repeat(""))).filter_map(of_cell);
    marks.reduce(|a, b| if a == b { a } else { Tick::Open }).unwrap_or(Tick::Plain)
}

/// Returns a row's cells, without the empty ones at its end.
fn cells(line: &str) -> Vec<&str> {
    let line = line.strip_prefix('|').unwrap_or(line);
    let bars = inline::find_outside_code(line, "|");
    let mut cells = Vec::new();
    let mut from = 0;
    for end in bars.into_iter().filter(|&at| !line[..at].ends_with('\\')).chain([line.len()]) {
        cells.push(line[from..end].trim());
        from = end + 1;
    }
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}
