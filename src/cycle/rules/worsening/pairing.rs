//! Pairs the diagnostics of two runs, so that what is left over on each side is gone or new.

use std::collections::HashMap;
use std::hash::Hash;

use crate::model::{Diagnostic, EditedLines, FileEdit};

/// A placed diagnostic also knows what the change between the two runs did around it.
pub struct Placed<'a> {
    pub diagnostic: &'a Diagnostic,
    /// This is its file, by the name that it has after the change.
    file: Option<&'a str>,
    /// This is the place of its line among those that the change kept.
    kept_line: Option<usize>,
    /// This is the text of its line, if the change removed or added that.
    edited_line: Option<&'a str>,
    pub is_in_edited_file: bool,
    wording: String,
}

impl<'a> Placed<'a> {
    /// Places a diagnostic of the run that saw this `side` of each edit.
    pub fn new(
        diagnostic: &'a Diagnostic,
        edits: &'a [FileEdit],
        side: fn(&FileEdit) -> &EditedLines,
    ) -> Self {
        let file = diagnostic.file.as_deref();
        let edit = file.and_then(|file| {
            let named = edits.iter().filter(|edit| is_same_file(side(edit).path.as_str(), file));
            named.min_by_key(|edit| side(edit).path.as_str().len().abs_diff(file.len()))
        });
        let (kept_line, edited_line) = match (edit.map(side), diagnostic.line) {
            (Some(edited), Some(line)) => {
                (edited.place_among_kept(line), edited.lines.get(&line).map(String::as_str))
            }
            (_, line) => (line.map(|line| line as usize), None),
        };
        Self {
            diagnostic,
            file: edit.map(|edit| edit.after.path.as_str()).or(file),
            kept_line,
            edited_line,
            is_in_edited_file: edit.is_some(),
            wording: without_numbers(&diagnostic.message),
        }
    }

    /// Tells whether it names a file, and the change wrote nothing at the place that it names.
    pub fn is_in_untouched_code(&self) -> bool {
        self.file.is_some() && (self.kept_line.is_some() || !self.is_in_edited_file)
    }
}

/// Removes from both lists each pair that is the same diagnostic. The surest pairs go first, so that
/// of several identical diagnostics, the one left over is on the line that was just written.
pub fn remove_pairs<'a>(old: &mut Vec<Placed<'a>>, new: &mut Vec<Placed<'a>>) {
    // It is on the same line, which may have shifted.
    remove_equal(old, new, |it| Some((it.file, it.kept_line?, it.wording.clone())));
    // It is on the same line, and a name or type that it quotes has changed.
    remove_equal(old, new, |it| Some((it.file, it.kept_line?, without_quotes(&it.wording))));
    // Its line was moved, perhaps to another file.
    remove_equal(old, new, |it| Some((it.edited_line?, it.wording.clone())));
    // Its line was edited, or it has none.
    remove_equal(old, new, |it| Some((it.file, it.wording.clone())));
}

fn remove_equal<'a, Key: Eq + Hash>(
    old: &mut Vec<Placed<'a>>,
    new: &mut Vec<Placed<'a>>,
    key: impl Fn(&Placed<'a>) -> Option<Key>,
) {
    let mut unpaired: HashMap<Key, Vec<Placed>> = HashMap::new();
    for placed in std::mem::take(old) {
        match key(&placed) {
            Some(key) => unpaired.entry(key).or_default().push(placed),
            None => old.push(placed),
        }
    }
    new.retain(|placed| key(placed).and_then(|key| unpaired.get_mut(&key)?.pop()).is_none());
    old.extend(unpaired.into_values().flatten());
}

/// Tells whether a tool that runs in some folder of the project may mean `path` by `named`.
fn is_same_file(path: &str, named: &str) -> bool {
    let folder = path.strip_suffix(named.trim_start_matches("../"));
    folder.is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// Returns a message without its counts, times, hashes and paths outside the project, all of which
/// differ from run to run. Rule codes such as `E501` stay.
fn without_numbers(message: &str) -> String {
    let is_hash = |word: &str| word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let varies = |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) || is_hash(word);
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_absolute = |part: &&str| part.trim_start_matches(['"', '\'', '`', '(']).starts_with('/');
    let parts = message.split(' ').filter(|part| !is_absolute(part));
    let pieces = parts.flat_map(|part| part.split_inclusive(|c| !is_in_word(c)).chain([" "]));
    let kept = pieces.map(|piece| {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        if varies(word) { &piece[word.len()..] } else { piece }
    });
    kept.collect()
}

fn without_quotes(message: &str) -> String {
    message.split(['"', '\'', '`', '‘', '’']).step_by(2).collect()
}
