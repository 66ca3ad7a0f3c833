//! Merges the items that two sides added to the lists and tables of a manifest.

use jsonc_parser::ast::Value;

use super::hunks::{align, changed_one, unite};
use crate::model::RepoPath;

#[derive(Clone, Copy, PartialEq)]
pub enum ManifestFormat {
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
    fn is_heading(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('[')
    }

    /// Tells whether this names a list or a table, of which there can be only one.
    fn is_key(&self) -> bool {
        self.is_heading() && !self.text.starts_with("[[")
            || !self.is_comment() && self.text.ends_with([':', '='])
    }

    fn is_comment(&self) -> bool {
        self.text.starts_with('#')
    }

    fn nesting(&self) -> i32 {
        i32::from(matches!(self.text, "[" | "{")) - i32::from(matches!(self.text, "]" | "}"))
    }
}

impl ManifestFormat {
    pub fn of(path: &RepoPath) -> Option<Self> {
        match path.file_name() {
            "package.json" | "composer.json" => Some(Self::Json),
            "Cargo.toml" | "pyproject.toml" | "Pipfile" => Some(Self::Toml),
            _ => None,
        }
    }

    /// Returns the manifest with the changes of both sides. Where those meet, both must be insertions.
    pub fn merge(self, texts: [&str; 3]) -> Option<String> {
        // A token owns the space before it, so the first one is given a line to follow.
        let texts = texts.map(|text| format!("\n{text}"));
        let tokens = texts.each_ref().map(|text| self.tokens(text));
        let mut merged = Vec::new();
        for hunk in align(tokens.each_ref().map(Vec::as_slice), |token| token.text)? {
            let [base, landed, lane] = [hunk.base, hunk.landed, hunk.lane].map(words);
            if base == landed && base == lane {
                for ((old, landed), lane) in hunk.base.iter().zip(hunk.landed).zip(hunk.lane) {
                    let space =
                        changed_one(old.space_before, landed.space_before, lane.space_before);
                    let has_comma = changed_one(old.has_comma, landed.has_comma, lane.has_comma)?;
                    merged.push(Token {
                        space_before: space.unwrap_or(landed.space_before),
                        has_comma,
                        ..*old
                    });
                }
            } else if let Some(changed) = changed_one(&base, &landed, &lane) {
                merged.extend(if *changed == landed { hunk.landed } else { hunk.lane });
            } else if base.is_empty() {
                let is_in_brackets = merged.iter().map(Token::nesting).sum::<i32>() > 0;
                merged.extend(join(hunk.landed, hunk.lane, is_in_brackets));
            } else {
                return None;
            }
        }
        let parts = merged
            .iter()
            .flat_map(|it| [it.space_before, it.text, if it.has_comma { "," } else { "" }]);
        let text: String = parts.chain([&texts[1][texts[1].trim_ascii_end().len()..]]).collect();
        Some(text.strip_prefix('\n').unwrap_or(&text).to_owned())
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
                _ => item_length(&rest[start..]),
            };
            let word = rest[start..start + length].trim_ascii_end();
            match tokens.last_mut() {
                Some(last) if word == "," && start == 0 && !last.has_comma => last.has_comma = true,
                _ => tokens.push(Token { space_before, text: word, has_comma: false }),
            }
            rest = &rest[start + word.len()..];
        }
        tokens
    }
}

/// Returns two runs of tokens that were inserted at one place, with the entries that they share once.
fn join<'a>(landed: &[Token<'a>], lane: &[Token<'a>], is_in_brackets: bool) -> Vec<Token<'a>> {
    let (Some(mut first), Some(mut second)) = (entries(landed), entries(lane)) else {
        return [landed, lane].concat();
    };
    for ours in second.iter_mut().filter(|it| it.tokens[0].is_key()) {
        let Some(theirs) = first.iter_mut().find(|it| it.tokens[0].text == ours.tokens[0].text)
        else {
            continue;
        };
        if let Some((([start, a, end], is_in_brackets), ([_, b, _], _))) =
            theirs.parts().zip(ours.parts())
        {
            *theirs = Entry::of(&[start, &join(a, b, is_in_brackets), end].concat());
            *ours = theirs.clone();
        }
    }
    let mut all = unite(&first, &second, |entry| &entry.name);
    if landed.iter().chain(lane).any(Token::is_comment) {
        // Sorting would part a comment from what it explains.
        second.retain(|ours| first.iter().all(|theirs| theirs.name != ours.name));
        all = [first, second].concat();
    }
    // What follows a heading belongs to its table.
    all.sort_by_key(|entry| entry.tokens[0].is_heading());

    let last_value = |run: &[Token]| run.iter().rposition(|it| !it.is_comment());
    let has_final_comma =
        [landed, lane].iter().any(|it| last_value(it).is_some_and(|at| it[at].has_comma));
    let first_space = landed.first().or(lane.first()).map_or("", |it| it.space_before);
    let mut joined = Vec::new();
    for Entry { mut tokens, .. } in all {
        if !tokens[0].space_before.contains('\n') {
            tokens[0].space_before = if joined.is_empty() { first_space } else { " " };
        }
        if let Some(at) = last_value(&tokens) {
            tokens[at].has_comma |= is_in_brackets;
        }
        joined.extend(tokens);
    }
    if let Some(at) = last_value(&joined) {
        joined[at].has_comma = has_final_comma;
    }
    joined
}

/// An entry is one item of a list or a table, or a heading with its table.
#[derive(Clone)]
struct Entry<'a> {
    tokens: Vec<Token<'a>>,
    /// Two entries are the same if their names are.
    name: String,
}

impl<'a> Entry<'a> {
    fn of(tokens: &[Token<'a>]) -> Self {
        Self { tokens: tokens.to_vec(), name: words(tokens).join(" ") }
    }

    /// Returns a table's or a list's opening, items and close, and whether those are brackets.
    fn parts(&self) -> Option<([&[Token<'a>]; 3], bool)> {
        let (tokens, last) = (&self.tokens[..], self.tokens.len() - 1);
        if tokens[0].is_heading() {
            return Some(([&tokens[..1], &tokens[1..], &[]], false));
        }
        (last >= 2 && tokens[last].nesting() < 0)
            .then(|| ([&tokens[..2], &tokens[2..last], &tokens[last..]], true))
    }
}

/// Cuts a run of tokens into entries, unless its brackets do not pair up.
fn entries<'a>(run: &[Token<'a>]) -> Option<Vec<Entry<'a>>> {
    let (mut entries, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, token) in run.iter().enumerate() {
        depth += token.nesting();
        let goes_on = |next: &Token| {
            let is_remark = next.is_comment() && !next.space_before.contains('\n');
            !next.is_heading() && (run[start].is_heading() || token.is_key() || is_remark)
        };
        if depth < 0 {
            return None;
        } else if depth == 0 && !run.get(at + 1).is_some_and(goes_on) {
            entries.push(Entry::of(&run[start..=at]));
            start = at + 1;
        }
    }
    (depth == 0).then_some(entries)
}

fn words<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

/// Returns how far it is to the first bracket, comma, comment or newline that is outside quotes.
fn item_length(text: &str) -> usize {
    const QUOTES: [&[u8]; 4] = [b"\"\"\"", b"'''", b"\"", b"'"];
    let (mut open, mut at) = (None::<&[u8]>, 0);
    while let Some(rest @ [byte, ..]) = text.as_bytes().get(at..) {
        at += match open {
            Some([b'"', ..]) if *byte == b'\\' => 2,
            Some(quote) if rest.starts_with(quote) => {
                open = None;
                quote.len()
            }
            Some(_) => 1,
            None if b"[]{},#\n".contains(byte) => return at,
            None => {
                open = QUOTES.into_iter().find(|quote| rest.starts_with(quote));
                open.map_or(1, <[u8]>::len)
            }
        };
    }
    text.trim_ascii_end().len()
}

/// Tells whether a file is no manifest, or is one that parses and has no key twice.
pub fn is_sound(path: &RepoPath, content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    let text = text.trim_start_matches('\u{feff}');
    match ManifestFormat::of(path) {
        None => true,
        Some(ManifestFormat::Toml) => toml::from_str::<serde_json::Value>(text).is_ok(),
        Some(ManifestFormat::Json) => {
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
