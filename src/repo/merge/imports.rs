//! Finds a file's imports, and merges those that two sides added.
//!
//! A list of exports counts as an import, since it grows in the same way.

use std::borrow::Cow;
use std::ops::Range;

use super::hunks::unite;
use crate::ecosystems::{Manifest, is_javascript};
use crate::model::RepoPath;

/// A piece is one line, or one import however many lines it has.
#[derive(Clone, PartialEq)]
pub struct Piece<'a> {
    pub text: Cow<'a, str>,
    is_import: bool,
}

impl Piece<'_> {
    fn key(&self) -> &str {
        self.text.trim_ascii()
    }

    fn is_code(&self) -> bool {
        !self.is_import && !self.key().is_empty()
    }
}

/// Tells whether an import begins on `line`, which has no indentation.
fn begins_import(path: &RepoPath, line: &str) -> bool {
    let starts = |words: &[&str]| words.iter().any(|word| line.starts_with(word));
    match path.extension() {
        "py" | "pyi" => starts(&["import ", "from ", "__all__ = "]),
        "rs" => {
            let item = line.strip_prefix("pub").and_then(|it| it.split_once(' '));
            let item = item.map_or(line, |(_, item)| item);
            item.starts_with("use ") || item.starts_with("mod ") && item.ends_with(';')
        }
        "sh" | "bash" | "bats" | "zsh" => starts(&[". ", "source ", "load "]),
        extension if is_javascript(extension) => {
            starts(&["import ", "export {", "export type {", "export * ", "module.exports = {"])
                || starts(&["const ", "let ", "var "]) && line.contains("= require(")
                || line == "const {"
        }
        // Each line of a manifest that is neither JSON nor TOML asks for one package.
        "txt" | "in" if Manifest::at(path.as_str()).is_some() => !line.is_empty(),
        "md" | "txt" | "rst" => false,
        _ => starts(&["import ", "#include ", "using ", "require "]) && !line.ends_with('('),
    }
}

/// Returns the word that opens a block of imports, one to a line, as Go has them.
fn block_keyword(path: &RepoPath) -> Option<&'static str> {
    match (path.file_name(), path.extension()) {
        ("go.mod", _) => Some("require "),
        (_, "go") => Some("import "),
        _ => None,
    }
}

/// Returns the texts with a lone Go import written as a block, if another of them has made it one.
pub fn in_one_form<'a>(path: &RepoPath, texts: [&'a str; 3]) -> [Cow<'a, str>; 3] {
    let Some(keyword) = block_keyword(path) else { return texts.map(Cow::from) };
    let first = |text: &'a str| text.split_inclusive('\n').find(|it| it.starts_with(keyword));
    let is_block = |line: &str| line.trim_ascii_end().ends_with('(');
    let has_grown = first(texts[0]).is_some_and(|it| !is_block(it))
        && texts[1..].iter().any(|text| first(text).is_some_and(is_block));
    texts.map(|text| match first(text).filter(|line| has_grown && !is_block(line)) {
        Some(line) => {
            let (import, newline) = (&line[keyword.len()..], &line[line.trim_ascii_end().len()..]);
            text.replacen(line, &format!("{keyword}({newline}\t{import}){newline}"), 1).into()
        }
        None => text.into(),
    })
}

pub fn pieces<'a>(path: &RepoPath, mut text: &'a str) -> Vec<Piece<'a>> {
    let opening = block_keyword(path).map(|keyword| format!("{keyword}("));
    let (mut pieces, mut is_in_block) = (Vec::new(), false);
    while let Some(line) = text.split_inclusive('\n').next() {
        let code = line.trim_ascii();
        is_in_block &= code != ")";
        let import = if is_in_block {
            (!code.is_empty() && !code.starts_with("//")).then_some(line)
        } else {
            begins_import(path, code).then(|| statement(text)).flatten()
        };
        is_in_block |= opening.as_deref() == Some(code);
        pieces.push(Piece { text: import.unwrap_or(line).into(), is_import: import.is_some() });
        text = &text[import.unwrap_or(line).len()..];
    }
    pieces
}

/// Returns the lines up to where the brackets of the first are closed, if they hold only names.
fn statement(text: &str) -> Option<&str> {
    let (mut depth, mut end) = (0, 0);
    for line in text.split_inclusive('\n') {
        let is_first = end == 0;
        depth += line.bytes().map(nesting).sum::<i32>();
        end += line.len();
        if depth <= 0 && !line.trim_ascii_end().ends_with('\\') {
            return Some(&text[..end]);
        }
        if line.contains(['#', '/']) || !is_first && line.contains(['(', '=']) {
            return None;
        }
    }
    None
}

fn nesting(byte: u8) -> i32 {
    i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte))
}

/// Splits `pieces` after the imports that they begin with.
pub fn split_leading<'a, 'b>(pieces: &'b [Piece<'a>]) -> (&'b [Piece<'a>], &'b [Piece<'a>]) {
    let leading = &pieces[..pieces.iter().take_while(|it| !it.is_code()).count()];
    pieces.split_at(leading.iter().rposition(|it| it.is_import).map_or(0, |last| last + 1))
}

/// Splits `pieces` before the imports that they end with.
pub fn split_trailing<'a, 'b>(pieces: &'b [Piece<'a>]) -> (&'b [Piece<'a>], &'b [Piece<'a>]) {
    let trailing = pieces.iter().enumerate().rev().take_while(|(_, it)| !it.is_code());
    let first = trailing.filter(|(_, it)| it.is_import).map(|(at, _)| at).min();
    pieces.split_at(first.unwrap_or(pieces.len()))
}

/// Returns the imports of both sides, unless either has dropped something that `base` imports.
pub fn merge<'a>([base, landed, lane]: [&[Piece<'a>]; 3]) -> Option<Vec<Piece<'a>>> {
    let keeps = |side: &[Piece], old: &Piece| {
        side.iter().any(|new| combine(&new.text, &old.text).is_some_and(|it| it == new.text))
    };
    if !base.iter().filter(|it| it.is_import).all(|old| keeps(landed, old) && keeps(lane, old)) {
        return None;
    }
    let (mut landed, mut lane) = (landed.to_vec(), lane.to_vec());
    for ours in lane.iter_mut().filter(|it| it.is_import) {
        let both = |theirs: &Piece| combine(&theirs.text, &ours.text);
        if let Some((at, text)) =
            landed.iter().map(both).enumerate().find_map(|(at, it)| Some((at, it?)))
        {
            ours.text = text.into();
            landed[at] = ours.clone();
        }
    }
    Some(unite(&landed, &lane, |piece| piece.key()))
}

/// Returns one import for two that are the same, or that share a name and its source.
fn combine(landed: &str, lane: &str) -> Option<String> {
    if landed == lane {
        return Some(landed.to_owned());
    }
    let (first, second) = (NameList::of(landed)?, NameList::of(lane)?);
    let all = unite(&first.names(), &second.names(), |name| name);
    if first.source() != second.source() || all.len() == first.spans.len() + second.spans.len() {
        return None;
    }
    let complete = [&first, &second].into_iter().find(|it| it.spans.len() == all.len());
    let taller = if lane.lines().count() > landed.lines().count() { &second } else { &first };
    Some(complete.map_or_else(|| taller.with_names(&all), |list| list.text.to_owned()))
}

/// A name list is an import with the places of the names that it brings in.
struct NameList<'a> {
    text: &'a str,
    spans: Vec<Range<usize>>,
}

impl<'a> NameList<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let code = text.split(" #").next()?;
        let (mut start, end) = match code.find(['{', '(', '[']) {
            Some(open) => (open + 1, code.len()),
            None if code.contains(" import ") => {
                (code.find(" import ")? + " import ".len(), code.len())
            }
            None => (code.rfind("::")? + "::".len(), code.rfind(';')?),
        };
        let (mut spans, mut depth) = (Vec::new(), 0);
        for (at, byte) in (start..).zip(code.get(start..end)?.bytes().chain(*b",")) {
            depth += nesting(byte);
            if depth < 0 || depth == 0 && byte == b',' {
                let name = code[start..at].trim_ascii_start();
                let from = at - name.len();
                spans.extend((!name.is_empty()).then(|| from..from + name.trim_ascii_end().len()));
                start = at + 1;
            }
            if depth < 0 {
                break;
            }
        }
        (!spans.is_empty()).then_some(Self { text, spans })
    }

    fn names(&self) -> Vec<&'a str> {
        self.spans.iter().map(|span| &self.text[span.clone()]).collect()
    }

    /// Returns all that is not a name or a matter of layout.
    fn source(&self) -> String {
        self.with_names(&[])
            .replace(|it: char| it.is_ascii_whitespace() || "(){},".contains(it), "")
    }

    fn with_names(&self, names: &[&str]) -> String {
        let (first, last) = (&self.spans[0], &self.spans[self.spans.len() - 1]);
        let separator = self.spans.get(1).map_or(", ", |next| &self.text[first.end..next.start]);
        [&self.text[..first.start], &names.join(separator), &self.text[last.end..]].concat()
    }
}

/// Drops the second of two equal imports that the sides added at different places in one run of
/// imports. One that is repeated in another function or module stays.
pub fn without_repeats<'a>(
    merged: Vec<Piece<'a>>,
    [base, landed, lane]: &[Vec<Piece<'a>>; 3],
) -> Vec<Piece<'a>> {
    let mut kept: Vec<Piece> = Vec::with_capacity(merged.len());
    for piece in merged {
        let count = |pieces: &[Piece<'a>]| pieces.iter().filter(|it| **it == piece).count();
        let is_repeat = piece.is_import
            && kept.iter().rev().take_while(|it| !it.is_code()).any(|it| *it == piece)
            && count(landed).min(count(lane)) > count(base);
        if !is_repeat {
            kept.push(piece);
        }
    }
    kept
}
