//! Merges the items that two sides added to the lists and tables of a manifest.

use jsonc_parser::ast::Value;

use super::hunks::{align, changed_one, unite};
use crate::model::RepoPath;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Toml,
}

/// A token is a bracket, a comment, a table's heading, or what lies between those and commas.
#[derive(Clone, Copy)]
struct Token<'a> {
    space_before: &'a str,
    text: &'a str,
    has_comma: bool,
}

impl Token<'_> {
    /// Tells whether this names a list or a table, of which there can be only one.
    fn is_key(&self) -> bool {
        let is_heading = self.text.strip_prefix('[').is_some_and(|it| it.starts_with(|c| c != '['));
        is_heading || self.text.ends_with([':', '='])
    }

    fn is_item(&self) -> bool {
        !self.is_key() && !self.text.starts_with(['[', ']', '{', '}', '#'])
    }
}

impl Format {
    pub fn of(path: &RepoPath) -> Option<Self> {
        match path.file_name() {
            "package.json" | "composer.json" => Some(Self::Json),
            "Cargo.toml" | "pyproject.toml" | "Pipfile" => Some(Self::Toml),
            _ => None,
        }
    }

    /// Returns a few lines of the base with what each side inserted, if neither did anything else.
    pub fn merge_lists(self, texts: &[String; 3]) -> Option<String> {
        // A token owns the space before it, so the first one needs the newline before the lines.
        let newline = if texts[1].ends_with("\r\n") { "\r\n" } else { "\n" };
        let texts = texts.each_ref().map(|text| format!("{newline}{text}"));
        let tokens = texts.each_ref().map(|text| self.tokens(text));
        let mut merged = Vec::new();
        for hunk in align(tokens.each_ref().map(Vec::as_slice), |token| token.text)? {
            let [base, landed, lane] = [hunk.base, hunk.landed, hunk.lane].map(words);
            if base.is_empty() {
                merged.extend(self.join(hunk.landed, hunk.lane));
            } else if base == landed && base == lane {
                let versions = hunk.base.iter().zip(hunk.landed).zip(hunk.lane);
                merged.extend(versions.map(|((old, landed), lane)| {
                    let space =
                        changed_one(old.space_before, landed.space_before, lane.space_before);
                    let has_comma = landed.has_comma || lane.has_comma;
                    Token { space_before: space.unwrap_or(landed.space_before), has_comma, ..*old }
                }));
            } else {
                return None;
            }
        }
        let mut text = String::new();
        for token in merged {
            let is_cramped =
                text.ends_with(',') && token.space_before.is_empty() && token.is_item();
            text += if is_cramped { " " } else { token.space_before };
            text += token.text;
            text += if token.has_comma { "," } else { "" };
        }
        let end = &texts[1][texts[1].trim_ascii_end().len()..];
        Some((text + end).strip_prefix(newline)?.to_owned())
    }

    /// Returns two runs of tokens that were inserted at one place.
    fn join<'a>(self, landed: &[Token<'a>], lane: &[Token<'a>]) -> Vec<Token<'a>> {
        let (Some(last), false) = (landed.last(), lane.is_empty()) else {
            return [landed, lane].concat();
        };
        let same = |(a, b): &(&Token, &Token)| a.text == b.text;
        if words(landed) == words(lane) {
            return landed.to_vec();
        }
        if landed[0].is_key() && same(&(&landed[0], &lane[0])) {
            // Both made the same table or list, which gets the items of both.
            let start =
                landed.iter().zip(lane).take_while(same).take_while(|it| !it.0.is_item()).count();
            let ends = landed[start..].iter().rev().zip(lane[start..].iter().rev());
            let end = ends.take_while(same).take_while(|it| !it.0.is_item()).count();
            let [ours, theirs] = [landed, lane].map(|it| &it[start..it.len() - end]);
            return [&landed[..start], &self.join(ours, theirs), &landed[landed.len() - end..]]
                .concat();
        }
        let are_items = landed.iter().chain(lane).all(Token::is_item);
        let mut all =
            if are_items { unite(landed, lane, |it| it.text) } else { [landed, lane].concat() };
        let is_listed = self == Self::Json
            || last.text.starts_with(['"', '\''])
                && last.text.ends_with(['"', '\''])
                && !last.text.contains(" = ");
        let (count, has_final_comma) = (all.len(), last.has_comma);
        for (at, token) in all.iter_mut().enumerate().filter(|_| is_listed) {
            if at + 1 == count {
                token.has_comma = has_final_comma;
            } else if are_items || at + 1 == landed.len() {
                token.has_comma = true;
            }
        }
        all
    }

    fn tokens(self, text: &str) -> Vec<Token<'_>> {
        let (mut tokens, mut rest) = (Vec::<Token>::new(), text);
        while let Some(start) = rest.find(|it: char| !it.is_ascii_whitespace()) {
            let (space_before, line) =
                (&rest[..start], rest[start..].lines().next().unwrap_or_default());
            let length = match line.as_bytes()[0] {
                b'#' => line.len(),
                b'[' if self == Self::Toml && space_before.ends_with('\n') => line.len(),
                b'[' | b']' | b'{' | b'}' | b',' => 1,
                _ => item_length(line),
            };
            let word = line[..length].trim_ascii_end();
            match tokens.last_mut() {
                Some(last) if word == "," => last.has_comma = true,
                _ => tokens.push(Token { space_before, text: word, has_comma: false }),
            }
            rest = &rest[start + word.len()..];
        }
        tokens
    }
}

fn words<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

/// Returns how far it is to the first bracket, comma or comment that is outside quotes.
fn item_length(line: &str) -> usize {
    let (mut quote, mut bytes) = (None, line.bytes().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(b'"'), b'\\') => drop(bytes.next()),
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'[' | b']' | b'{' | b'}' | b',' | b'#') => return at,
            _ => {}
        }
    }
    line.len()
}

/// Tells whether a file is no manifest, or is one that parses and has no key twice.
pub fn is_sound(path: &RepoPath, content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    let text = text.trim_start_matches('\u{feff}');
    match Format::of(path) {
        None => true,
        Some(Format::Toml) => toml::from_str::<serde_json::Value>(text).is_ok(),
        Some(Format::Json) => {
            let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
            serde_json::from_str::<serde_json::Value>(text).is_ok()
                && parsed.is_ok_and(|it| it.value.iter().all(has_each_key_once))
        }
    }
}

fn has_each_key_once(value: &Value) -> bool {
    match value {
        Value::Array(array) => array.elements.iter().all(has_each_key_once),
        Value::Object(object) => {
            let mut keys = std::collections::HashSet::new();
            let mut properties = object.properties.iter();
            properties.all(|it| keys.insert(it.name.as_str()) && has_each_key_once(&it.value))
        }
        _ => true,
    }
}
