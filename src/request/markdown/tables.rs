//! This module splits a table into its head and its rows.

use super::blocks::{Block, Kind};
use crate::request::inline;
use crate::request::lines::Line;

/// Returns `blocks` with each table, bar those under a list item, as a head and rows.
pub fn split(blocks: Vec<Block>) -> Vec<Block> {
    let split = |block: Block| {
        let is_text = block.kind == Kind::Text && block.depth == 0;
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
    let body = lines[end + 1..].chunk_by(|a, b| !is_row(a) && !is_row(b)).map(|lines| {
        (if is_row(&lines[0]) { Kind::Row(cells(&lines[0].text)) } else { Kind::Text }, lines)
    });
    let all = [(Kind::Text, &lines[..start]), (Kind::TableHead, &lines[start..=end])];
    let filled = all.into_iter().chain(body).filter(|(_, lines)| !lines.is_empty());
    filled.map(|(kind, lines)| Block { kind, depth: 0, lines: lines.to_vec() }).collect()
}

/// Tells whether this is the last line of a table's head: `|---|:-:|`, or Jira's `||a||b||`.
fn ends_head(line: &str) -> bool {
    let is_delimiter = line.contains('-') && line.chars().all(|c| "|-: \t".contains(c));
    line.contains('|') && is_delimiter || line.starts_with("||")
}

/// Returns a row's cells on one line, without the empty ones at its end.
fn cells(line: &str) -> String {
    let line = line.strip_prefix('|').unwrap_or(line);
    let bars = inline::find_outside_code(line, "|");
    let mut cells = Vec::new();
    let mut from = 0;
    for end in bars.into_iter().filter(|&at| !line[..at].ends_with('\\')).chain([line.len()]) {
        cells.push(line[from..end].trim());
        from = end + 1;
    }
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells.join(" | ").trim_start().to_owned()
}
