//! This module reads the message that the agent gave with `auto-loop describe`.

use super::layout::{MOST_WIDTH, inert, is_our_trailer, paragraphs, trailer, wrapped};
use crate::prompt::width;

/// Git reads no trailer of a block in which a key has a space. Conventional Commits has this
/// second spelling of `BREAKING CHANGE` for that reason.
const BREAKING_KEY: &str = "BREAKING-CHANGE";

/// This is the agent's message, split so that our trailers can join its own.
pub struct Described {
    /// The text is the subject and the body.
    pub text: String,
    /// Each trailer ends in a newline.
    pub trailers: String,
}

/// A footer is a last paragraph that holds no prose.
#[derive(Default)]
struct Footer<'a> {
    trailers: Vec<(&'a str, String)>,
    /// These are lines such as `Fixes #12`, which git does not take for trailers.
    references: Vec<&'a str>,
}

impl Described {
    /// Splits a message. Returns `None` if it holds only trailers of ours.
    pub fn parse(message: &str) -> Option<Self> {
        let lines = message.lines().map(str::trim_end).filter(|line| !is_our_trailer(line));
        let lines: Vec<_> = lines.skip_while(|line| line.is_empty()).collect();
        let (subject, rest) = lines.split_first()?;
        let mut body: Vec<_> =
            rest.split(|line| line.is_empty()).filter(|it| !it.is_empty()).collect();
        let mut footers = Vec::new();
        while let Some(footer) = body.last().and_then(|paragraph| Footer::parse(paragraph)) {
            footers.insert(0, footer);
            body.pop();
        }
        let references: Vec<_> = footers.iter().flat_map(|it| it.references.clone()).collect();
        body.push(&references);
        let body: Vec<String> =
            body.iter().map(|lines| lines.iter().copied().map(body_line).collect()).collect();
        let trailers = footers.iter().flat_map(|footer| &footer.trailers);
        Some(Self {
            text: paragraphs([&subject_line(subject.trim()), &body.join("\n")]),
            trailers: trailers.map(|(key, value)| trailer(key, value)).collect(),
        })
    }
}

impl<'a> Footer<'a> {
    fn parse(paragraph: &[&'a str]) -> Option<Self> {
        let is_key = |key: &str| {
            key.starts_with(char::is_alphabetic)
                && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let mut footer = Self::default();
        for line in paragraph {
            let is_reference = line.split_once(" #").is_some_and(|(key, _)| is_key(key));
            match line.split_once(": ").or(line.strip_suffix(':').map(|key| (key, ""))) {
                Some(("BREAKING CHANGE", value)) => {
                    footer.trailers.push((BREAKING_KEY, value.into()));
                }
                Some((key, value)) if is_key(key) && !value.is_empty() => {
                    footer.trailers.push((key, value.into()));
                }
                _ if is_reference => footer.references.push(line),
                _ => {
                    let (key, value) = footer.trailers.last_mut()?;
                    let continues = line.starts_with([' ', '\t']) || *key == BREAKING_KEY;
                    *value += &continues.then(|| format!(" {}", line.trim()))?;
                }
            }
        }
        Some(footer)
    }
}

/// Returns the subject's line. It may begin with an issue's number, which `inert` would take for a comment.
fn subject_line(subject: &str) -> String {
    let names_issue =
        subject.strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_numeric));
    if names_issue { subject.to_owned() } else { inert(subject) }
}

/// Wraps a line of prose that is too long. An indented line is code, and stays as it is.
fn body_line(line: &str) -> String {
    if width(line) < MOST_WIDTH || line.starts_with([' ', '\t']) {
        return inert(line) + "\n";
    }
    let is_item = line.starts_with("- ") || line.starts_with("* ");
    wrapped(line, if is_item { "  " } else { "" })
}
