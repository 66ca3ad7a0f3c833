//! This module reads the variables that `.env*` files set, and the like from other files of settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1024 * 1024;

pub(super) fn variables(folders: &[&Path]) -> impl Iterator<Item = (String, String)> {
    folders.iter().flat_map(|folder| files(folder)).flat_map(|text| assignments(&text))
}

/// Returns the names and values in `files`, whether they are written as in `.env`, YAML, TOML or JSON.
pub(super) fn settings(
    files: impl IntoIterator<Item = PathBuf>,
) -> impl Iterator<Item = (String, String)> {
    let is_dotenv = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.split('.').any(|part| part == "env")
            && !name.ends_with("json")
            && !name.ends_with("ml")
    };
    let (dotenvs, others): (Vec<_>, Vec<_>) = files.into_iter().partition(is_dotenv);
    let others = texts(others).flat_map(|text| [assignments(&text), entries(&text)].concat());
    texts(dotenvs).flat_map(|text| assignments(&text)).chain(others)
}

/// Returns each `name: value` outside comments, of which a line of JSON may hold several.
fn entries(text: &str) -> Vec<(String, String)> {
    let entry = |at: usize| {
        let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let name = text[..at].trim_end_matches(['"', '\'']).rsplit(|c| !is_in_name(c)).next()?;
        let rest = text[at + 1..].trim_start_matches(' ');
        let is_spaced = text[at + 1..].starts_with(' ');
        let bare = || {
            rest.split_whitespace().next().filter(|_| is_spaced && !rest.starts_with(['\r', '\n']))
        };
        Some((name.to_owned(), quoted(rest).or_else(bare)?.to_owned()))
    };
    let (mut found, mut offset) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let colons = before_comment(line).match_indices(':');
        found.extend(colons.filter_map(|(at, _)| entry(offset + at)));
        offset += line.len();
    }
    found
}

fn before_comment(line: &str) -> &str {
    let (mut open_quote, mut previous) = (None, ' ');
    for (at, character) in line.char_indices() {
        let is_mark = character == '#' || line[at..].starts_with("//");
        match open_quote {
            None if is_mark && previous.is_whitespace() => return &line[..at],
            None if matches!(character, '"' | '\'') => open_quote = Some(character),
            Some(quote) if quote == character && previous != '\\' => open_quote = None,
            _ => {}
        }
        previous = character;
    }
    line
}

/// Returns the text of each `.env*` file, in order of name. That way a variable's forms are
/// numbered alike each time.
fn files(folder: &Path) -> impl Iterator<Item = String> {
    let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".env"));
    texts(BTreeSet::from_iter(named.map(|entry| entry.path())))
}

fn texts(paths: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = String> {
    paths
        .into_iter()
        .filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES))
        .filter_map(|path| fs_err::read(path).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns each name with its value. Dialects differ, so a value that has escapes or a `#` is given
/// in each reading.
fn assignments(text: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        offset += line.len();
        let Some((left, right)) = line.split_once('=') else { continue };
        let Some(name) = left.split_whitespace().last() else { continue };
        let right = right.trim_start();
        let readings = match quoted(&text[offset - right.len()..]) {
            Some(value) => [value.into(), value.replace("\\n", "\n").replace("\\\"", "\"")],
            None => [" #", "#"].map(|mark| right.split(mark).next().unwrap_or("").trim().into()),
        };
        found.extend(readings.map(|value| (name.to_owned(), value)));
    }
    found
}

/// Returns what is inside the quotes that `text` starts with.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\'' | '`'))?;
    let inside = &text[1..];
    let is_escaped = |at: usize| quote == '"' && inside[..at].ends_with('\\');
    inside.match_indices(quote).find(|(at, _)| !is_escaped(*at)).map(|(at, _)| &inside[..at])
}
