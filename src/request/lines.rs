//! This module gives the lines that a reader sees: no front matter or comments, and fenced code set
//! apart.

use super::quotes::Quote;
use super::{BOM, inline, marker};
use crate::refusal::Refusal;
use crate::text::{clip, printable};

const TAB_COLUMNS: usize = 4;

#[derive(Debug, Clone)]
pub struct Line {
    pub number: usize,
    pub indent: usize,
    /// The text is trimmed. It is empty for a blank line, and for the line that opens or closes a
    /// fence.
    pub text: String,
    /// This is the line as the agent is to see it, with its indent.
    pub shown: String,
    /// The line is code, or opens or closes a fence.
    pub fenced: bool,
}

impl Line {
    pub fn code(number: usize, line: &str) -> Self {
        let (text, shown) = (line.trim().to_owned(), line.trim_end().to_owned());
        Self { number, indent: indent(line), text, shown, fenced: true }
    }

    pub fn is_fence(&self) -> bool {
        self.fenced && Fence::opened_by(self.shown.trim()).is_some()
    }
}

/// Returns `text` as it would be had no editor, mail program or terminal touched it. Lines keep
/// their numbers.
pub fn tidy(text: &str) -> String {
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(['\u{a0}', '\u{2007}', '\u{202f}'], " ")
        .replace([BOM, '\u{200b}'], "");
    // This goes line by line, so that an escape sequence with no end takes no more than its line.
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

pub fn visible(tidy: &str) -> Result<Vec<Line>, Refusal> {
    let text = without_enclosing_quotes(tidy);
    let mut source: Vec<_> = text.lines().collect();
    if is_block_quote(&source) {
        source.iter_mut().for_each(|line| *line = unquoted(line));
    }
    read(&source, Fences::Nest).or_else(|_| read(&source, Fences::DoNotNest))
}

/// People put a fence inside another of the same length, which CommonMark does not allow. That is
/// how the text is read if every fence is then closed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fences {
    Nest,
    DoNotNest,
}

fn read(all: &[&str], fences: Fences) -> Result<Vec<Line>, Refusal> {
    let mut source = (1..).zip(all.iter().copied()).skip(front_matter_length(all));
    let mut lines = Vec::new();
    while let Some((number, line)) = source.next() {
        let Some(fence) = Fence::opened_by(line.trim()) else {
            let text = without_comments(number, line.trim_start(), &mut source)?;
            let shown = " ".repeat(indent(line)) + &text;
            lines.push(Line { number, indent: indent(line), text, shown, fenced: false });
            continue;
        };
        let edge = |number, line| Line { text: String::new(), ..Line::code(number, line) };
        lines.push(edge(number, line));
        let holds_markdown =
            matches!(line.trim().trim_start_matches(['`', '~']), "markdown" | "md");
        let mut open = 1;
        while open > 0 {
            let unclosed = || never_closed("code fence", number, fence.0);
            let (number, code) = source.next().ok_or_else(unclosed)?;
            let is_closer = fence.is_closed_by(code.trim());
            let may_open =
                !is_closer || holds_markdown && open == 1 && stands_as_opener(all, number - 1);
            if fences == Fences::Nest && may_open && Fence::opened_by(code.trim()) == Some(fence) {
                open += 1;
            } else if is_closer {
                open -= 1;
            }
            lines.push(if open == 0 { edge(number, code) } else { Line::code(number, code) });
        }
    }
    Ok(lines)
}

/// Tells whether a bare fence has a gap or a lead-in above it and text right below, as an opening one does.
fn stands_as_opener(all: &[&str], at: usize) -> bool {
    let above = all[at - 1].trim();
    (above.is_empty() || above.ends_with(':'))
        && all.get(at + 1).is_some_and(|it| !it.trim().is_empty())
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).fold(0, |column, space| match space {
        '\t' => column + TAB_COLUMNS,
        '\u{3000}' => column + 2,
        _ => column + 1,
    })
}

fn without_enclosing_quotes(text: &str) -> String {
    let margin = &text[..text.len() - text.trim_start().len()];
    Quote::Double
        .strip(text.trim())
        .map_or_else(|| text.to_owned(), |inner| [margin, inner].concat())
}

/// Tells whether the request is to be read from inside its block quote. It is if the quote is the
/// whole request, or holds its only list.
fn is_block_quote(lines: &[&str]) -> bool {
    let is_item = |line: &str| marker::item(line.trim()).is_some();
    let is_quoted = |line: &&str| line.trim_start().starts_with('>') || line.trim().is_empty();
    !lines.iter().any(|line| is_item(line))
        && (lines.iter().all(is_quoted) || lines.iter().any(|line| is_item(unquoted(line))))
}

pub fn unquoted(mut line: &str) -> &str {
    while let Some(rest) = line.trim_start().strip_prefix('>') {
        line = rest.strip_prefix(' ').unwrap_or(rest);
    }
    line
}

fn front_matter_length(lines: &[&str]) -> usize {
    let mut filled = (1..).zip(lines.iter().map(|line| line.trim())).filter(|(_, l)| !l.is_empty());
    let Some((_, opener @ ("---" | "+++"))) = filled.next() else { return 0 };
    // A request may also begin with a horizontal rule.
    let first = filled.clone().find(|(_, line)| !line.starts_with('#'));
    if !first.is_some_and(|(_, line)| line.contains([':', '=']) && marker::item(line).is_none()) {
        return 0;
    }
    let length = filled.find(|&(_, line)| line == opener || line == "...").map_or(0, |it| it.0);
    let is_markdown = |line: &&str| line.starts_with("**") || marker::opens_with_box(line.trim());
    if lines[..length].iter().any(is_markdown) { 0 } else { length }
}

/// Returns `line` without its comments. One that opens the line may run on, and takes lines from
/// `more`. Elsewhere an opener with no closer in its line is text.
fn without_comments<'a>(
    mut number: usize,
    mut line: &'a str,
    more: &mut impl Iterator<Item = (usize, &'a str)>,
) -> Result<String, Refusal> {
    const OPEN: &str = "<!--";
    const CLOSE: &str = "-->";
    let mut kept = String::new();
    let mut keep = |piece: &str| {
        let has_gap = kept.is_empty() || kept.ends_with(' ');
        kept.push_str(if has_gap { piece.trim_start() } else { piece });
    };
    let mut is_at_start = true;
    'line: loop {
        let mut from = 0;
        for at in inline::find_outside_code(line, OPEN) {
            if at < from {
                continue;
            }
            let length = line[at..].find(CLOSE);
            if length.is_none() && !(is_at_start && line[from..at].trim().is_empty()) {
                break;
            }
            is_at_start &= line[from..at].trim().is_empty();
            keep(&line[from..at]);
            if let Some(length) = length {
                from = at + length + CLOSE.len();
                continue;
            }
            (number, line) = more
                .find_map(|(number, line)| Some((number, line.split_once(CLOSE)?.1)))
                .ok_or_else(|| never_closed("HTML comment", number, CLOSE))?;
            continue 'line;
        }
        keep(&line[from..]);
        return Ok(kept.trim_end().to_owned());
    }
}

fn never_closed(what: &str, line: usize, closer: &str) -> Refusal {
    Refusal::new(format!("the {what} opened on line {line} is never closed"))
        .hint(format!("end it with {}", clip(closer, 20)))
}

/// A fence holds the text that closes a block of code.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Fence<'a>(&'a str);

impl<'a> Fence<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        let line = marker::item(line).map_or(line, |(_, text)| text);
        for jira in ["{code}", "{noformat}"] {
            let rest = line.strip_prefix(jira.trim_end_matches('}'));
            if rest.is_some_and(|rest| rest.starts_with([':', '}']) && !rest.contains(jira)) {
                return Some(Self(jira));
            }
        }
        let sign = line.chars().next().filter(|sign| matches!(sign, '`' | '~'))?;
        let info = line.trim_start_matches(sign);
        let run = &line[..line.len() - info.len()];
        (run.len() >= 3 && !info.contains(sign)).then_some(Self(run))
    }

    fn is_closed_by(&self, line: &str) -> bool {
        match self.0.as_bytes()[0] {
            b'{' => line.ends_with(self.0),
            sign => line.len() >= self.0.len() && line.bytes().all(|byte| byte == sign),
        }
    }
}
