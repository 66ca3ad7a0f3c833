//! The rule for merging two edits of one text file. It does no I/O.
//!
//! | Both sides have | The result has |
//! |---|---|
//! | inserted lines at one place | the landed lines, then the lane's |
//! | added imports, or names to one import | each import and each name once |
//! | added items to a manifest's list | each item once |
//! | changed one place in any other way | a conflict |

use super::hunks::{Hunk, align, changed_one};
use super::imports::{self, Piece};
use super::manifest;
use crate::model::RepoPath;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A text is a file's content with its two ends made regular, so that its first and last lines
/// compare like any other.
struct Text {
    /// Each character stands for one byte, so that any encoding comes back as it was.
    lines: String,
    has_byte_order_mark: bool,
    lacks_final_newline: bool,
}

impl Text {
    fn read(bytes: &[u8], newline: &str) -> Self {
        let rest = bytes.strip_prefix(BYTE_ORDER_MARK);
        let mut lines: String = rest.unwrap_or(bytes).iter().copied().map(char::from).collect();
        let lacks_final_newline = !lines.is_empty() && !lines.ends_with('\n');
        if lacks_final_newline {
            lines += newline;
        }
        Self { lines, has_byte_order_mark: rest.is_some(), lacks_final_newline }
    }

    fn write(&self, newline: &str) -> Vec<u8> {
        let start = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { b"" };
        let cut = self.lines.strip_suffix(newline).filter(|_| self.lacks_final_newline);
        start.iter().copied().chain(cut.unwrap_or(&self.lines).chars().map(|it| it as u8)).collect()
    }
}

/// Returns the file with the edits of both sides, or `None` for a conflict.
pub fn merge(path: &RepoPath, base: &[u8], landed: &[u8], lane: &[u8]) -> Option<Vec<u8>> {
    merge_by(merge_additions, path, [base, landed, lane])
}

/// Merges likewise, and also keeps lines that the lane has added straight after some which the landed side lacks.
pub fn merge_with_sequels(path: &RepoPath, versions: [&[u8]; 3]) -> Option<Vec<u8>> {
    merge_by(|hunk| merge_additions(hunk).or_else(|| merge_sequel(hunk)), path, versions)
}

/// A rule joins what both sides have done at one place.
type Rule = for<'a, 'b> fn(&Hunk<'b, Piece<'a>>) -> Option<Vec<Piece<'a>>>;

fn merge_by(rule: Rule, path: &RepoPath, [base, landed, lane]: [&[u8]; 3]) -> Option<Vec<u8>> {
    let first_line = landed.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let newline = if first_line.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    let [base, landed, lane] = [base, landed, lane].map(|it| Text::read(it, newline));
    let merged = |of: fn(&Text) -> bool| changed_one(of(&base), of(&landed), of(&lane));
    let text = Text {
        lines: merge_lines(rule, path, [&base, &landed, &lane].map(|it| it.lines.as_str()))?,
        has_byte_order_mark: merged(|it| it.has_byte_order_mark)?,
        lacks_final_newline: merged(|it| it.lacks_final_newline)?,
    };
    Some(text.write(newline))
}

fn merge_lines(rule: Rule, path: &RepoPath, texts: [&str; 3]) -> Option<String> {
    if let Some(format) = manifest::ManifestFormat::of(path) {
        return format.merge(texts);
    }
    let texts = imports::in_one_form(path, texts);
    let pieces = texts.each_ref().map(|text| imports::pieces(path, text));
    let mut merged = Vec::new();
    for hunk in align(pieces.each_ref().map(Vec::as_slice), |piece| &piece.text)? {
        match changed_one(hunk.base, hunk.landed, hunk.lane) {
            Some(pieces) => merged.extend_from_slice(pieces),
            None => merged.extend(rule(&hunk)?),
        }
    }
    Some(imports::without_repeats(merged, &pieces).iter().map(|piece| &*piece.text).collect())
}

/// Returns what both sides added at one place. The base may have imports there, and nothing else.
fn merge_additions<'a>(hunk: &Hunk<Piece<'a>>) -> Option<Vec<Piece<'a>>> {
    let versions = [hunk.base, hunk.landed, hunk.lane];
    let join = |[base, landed, lane]: [&[Piece<'a>]; 3]| {
        base.is_empty()
            .then(|| if landed == lane { landed.to_vec() } else { [landed, lane].concat() })
    };
    let imports_first = || {
        let parts = versions.map(imports::split_leading);
        Some([imports::merge(parts.map(|it| it.0))?, join(parts.map(|it| it.1))?].concat())
    };
    let exports_last = || {
        let parts = versions.map(imports::split_trailing);
        Some([join(parts.map(|it| it.0))?, imports::merge(parts.map(|it| it.1))?].concat())
    };
    imports_first().or_else(exports_last)
}

/// Returns the landed lines with what the lane has added after the base's. A line that is indented further than their
/// first would belong to them.
fn merge_sequel<'a>(hunk: &Hunk<Piece<'a>>) -> Option<Vec<Piece<'a>>> {
    let sequel = hunk.lane.strip_prefix(hunk.base)?;
    let indent = |pieces: &[Piece]| {
        let first = pieces.iter().find(|it| !it.text.trim().is_empty())?;
        Some(first.text.len() - first.text.trim_start().len())
    };
    (indent(sequel)? <= indent(hunk.base)?).then(|| [hunk.landed, sequel].concat())
}
