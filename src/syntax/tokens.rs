//! This module turns code into a list of tokens that a formatter does not change.

use std::borrow::Cow;

use super::{Kind, Node};

pub type Tokens<'a> = Vec<Cow<'a, str>>;

/// These mark where a node starts and ends, so that indentation and grouping count.
const OPEN: &str = "\u{1}";
const CLOSE: &str = "\u{2}";

/// A spelling is what stands for a node among the tokens.
pub enum Spelling<'a> {
    AsWritten,
    Omitted,
    As(Cow<'a, str>),
}

impl<'a> Node<'a> {
    /// Returns the tokens without comments, layout, quote style, or brackets that change nothing.
    pub fn tokens(self) -> Tokens<'a> {
        self.tokens_spelled(&|_| Spelling::AsWritten)
    }

    /// Returns tokens that stay the same when names change. A comment's shape is its text.
    pub fn shape(self) -> Tokens<'a> {
        self.tokens_spelled(&|node| match node.kind() {
            Kind::Identifier => Spelling::As("_".into()),
            Kind::Comment if node == self => Spelling::As(node.text().trim().into()),
            _ => Spelling::AsWritten,
        })
    }

    pub(super) fn tokens_spelled(self, spell: &dyn Fn(Self) -> Spelling<'a>) -> Tokens<'a> {
        let mut tokens = Vec::new();
        push(self, spell, &mut tokens);
        tokens
    }

    pub(super) fn tokens_with_attributes(self, spell: &dyn Fn(Self) -> Spelling<'a>) -> Tokens<'a> {
        self.attributes().chain([self]).flat_map(|node| node.tokens_spelled(spell)).collect()
    }
}

/// Returns the tokens that are names, literals or operators, sorted.
pub fn bag<'a>(tokens: &Tokens<'a>) -> Tokens<'a> {
    let is_structure = |token: &str| [OPEN, CLOSE, ",", ".", ":", "{", "}"].contains(&token);
    let mut bag: Vec<_> = tokens.iter().filter(|token| !is_structure(token)).cloned().collect();
    bag.sort_unstable();
    bag
}

fn push<'a>(node: Node<'a>, spell: &dyn Fn(Node<'a>) -> Spelling<'a>, tokens: &mut Tokens<'a>) {
    match (spell(node), node.kind()) {
        (Spelling::As(token), _) => tokens.push(token),
        (Spelling::Omitted, _) | (_, Kind::Comment) => {}
        (_, Kind::String) => {
            let prefix = node.text().split(['"', '\'', '`', '#']).next().unwrap_or_default();
            tokens.push(format!("{}\"{}", prefix.to_lowercase(), node.value()).into());
        }
        (_, Kind::Template) => push_template(node, spell, tokens),
        _ if node.all_children().next().is_none() => push_text(node.text(), tokens),
        _ => push_children(node, spell, tokens),
    }
}

fn push_text<'a>(text: &'a str, tokens: &mut Tokens<'a>) {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    tokens.extend(lines.filter(|it| !["", ";", "(", ")", "\\"].contains(it)).map(Cow::from));
}

/// Adds a template's tokens. Spaces count in its text, but not in its code.
fn push_template<'a>(
    node: Node<'a>,
    spell: &dyn Fn(Node<'a>) -> Spelling<'a>,
    tokens: &mut Tokens<'a>,
) {
    for part in node.children() {
        if part.is(Kind::Wrapper) {
            push(part, spell, tokens);
        } else {
            tokens.push(part.text().replace("\r\n", "\n").replace('\'', "\"").into());
        }
    }
}

fn push_children<'a>(
    node: Node<'a>,
    spell: &dyn Fn(Node<'a>) -> Spelling<'a>,
    tokens: &mut Tokens<'a>,
) {
    let (start, text) = (tokens.len(), node.source().text());
    let (mut parts, mut read) = (0, node.range().start);
    for child in node.all_children() {
        // Some grammars leave text out of the tree.
        push_text(text.get(read..child.range().start).unwrap_or_default(), tokens);
        read = child.range().end;
        if tokens.len() > start && ["]", "}", ")", ">"].contains(&child.grammar_name()) {
            tokens.pop_if(|last| last == ",");
        }
        let before = tokens.len();
        push(child, spell, tokens);
        parts += usize::from(tokens.len() > before);
    }
    push_text(text.get(read..node.range().end).unwrap_or_default(), tokens);
    if parts > 1 && !node.is(Kind::Parameters)
        || matches!(node.kind(), Kind::Arguments | Kind::List)
    {
        tokens.insert(start, OPEN.into());
        tokens.push(CLOSE.into());
    }
}
