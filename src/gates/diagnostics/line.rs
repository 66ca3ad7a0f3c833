//! Says what one line of a tool's output is, by its shape alone.

use std::sync::LazyLock;

use regex::{Captures, Regex};

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)+) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
    )+};
}

patterns! {
    /// Matches quoted source behind a margin: `12 | x = y`, `12 + x`.
    MARGIN = r"^\s*(?:>?\s*\d*\s*[|│]|\d+\s+[-+~](?: |$))";
    /// Matches the marks below a quoted line, and any message after them.
    UNDERLINE = r"^\s*(?:[-~]*\^[-~^]*|~+)(?:\s+(?<message>.*))?$";
    /// Matches the start of a line that gives the place of the message above it.
    ARROW = r"^\s*(?:-->|┌─|╭─|,-\[)";
    /// Matches `a.py:3:1`, `a.ts(3,1)`, `a.sh line 3` and `"a.py", line 3`.
    POSITION = r#"(?x)
        (?<file> [^\s"'`(:=,]* \.[A-Za-z][A-Za-z0-9]* | ^[A-Za-z_./-]*(?:/[A-Za-z_-]+|file) )
        (?: :\[?(?<a>\d+)(?:[:,]\d+)* | \((?<b>\d+)[,\d]*\) | "?[,:]?\ line\ (?<c>\d+) )"#;
    /// Matches a position with no file, below a heading that names it.
    BARE_POSITION = r"^(?:[Ll]ine )?(?<line>\d+)(?::\d+)?:?\s+(?<message>.*)";
    /// Matches a word that is a file's name.
    FILE = r"^(?:[^:]*/)?(?:[^/:]*[^/:.]\.[A-Za-z][A-Za-z0-9]{0,9})$";
    /// Matches a count, as in `Found 3 errors` and `1 file would be reformatted`.
    COUNT = r"(?xi) (?:^|[\s(]) (?<number>\d+) \s (?:[a-z]+\s){0,2}?
        (?: (?<problems> error|warning|problem|issue|violation|offen[cs]e|finding|diagnostic )
          | file|fixable|package|module )s?\b";
    /// Matches an explanation of another diagnostic. One with a rule's code stands by itself.
    EXPLANATION = r"(?i)^(?:= )?(?:note|help|hint)\b";
    /// Matches `In a.sh line 3:` and `a.c: In function 'f':`, which only announce what is below them.
    ANNOUNCEMENT = r"^(?:\S+: )?(?:In|At) .*[:,]$";
    /// Matches a rule's code at the end of a message.
    RULE_CODE = r"\[[A-Z]+\d+\]$";
    /// Matches progress, advice, tables of counts and a command's echo, which are no diagnostics.
    CHATTER = r"(?x)
        ^(?i: (?: check|lint|compil|build|process|runn|analy[sz]|scann|format+|download|updat|block
                 |lock|install|resolv|link|generat|transform|render )ing | finished|ok|pass(?:ed)?
              |fresh|built|installed|downloaded|skipp(?:ed|ing)|unchanged|done )\b
        | ^(?: [>$+\#]\s | [✓✔] | \*{5} | \[\s*\d+(?:%|/\d+)\] | https?:// | npm\ notice | Errors\s+Files$ )
        | ^\d+(?:\s\s|\t)
        | ^[\w./+-]+\ (?:[^\s:]+\ )*--?[A-Za-z]
        | (?i: \b(?: ok|passed|unchanged|clean )\W*$ | \bto\ fix\b | \bfixable\b
              | more\ information | detailed\ explanations | waiting\ for | (?:enter|leav)ing\ directory )";
    /// Matches the words with which tools say that something is wrong.
    COMPLAINT = r"(?xi) error|fatal|panic|exception|traceback|abort|[✗✘✖❌]
        | \b(?: fail|warn|crash|killed|fault|missing|invalid|cannot|must|should|forbid|bad\b|wrong
               |unused|undefined|unknown|illegal|not\b|too\b )";
}

/// A position is a file and a line in it, with the rest of the line that named them.
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub is_at_start: bool,
    pub message: String,
}

pub fn is_behind_margin(line: &str) -> bool {
    MARGIN.is_match(line)
}

pub fn is_arrow(line: &str) -> bool {
    ARROW.is_match(line) && POSITION.is_match(line)
}

/// Returns the message after the marks that underline quoted source, if the line is such marks.
pub fn underline(line: &str) -> Option<&str> {
    let found = UNDERLINE.captures(line)?;
    Some(found.name("message").map_or("", |message| message.as_str()))
}

/// Returns the first position that the line gives in a file of the project.
pub fn position(line: &str) -> Option<Position<'_>> {
    let found = POSITION.captures(line)?;
    let file = found.name("file")?.as_str().trim_start_matches(['[', '╭', '─', '┌']);
    let number = ["a", "b", "c"].into_iter().find_map(|name| found.name(name))?;
    let whole = found.get(0)?;
    let (before, after) = (&line[..whole.start()], &line[whole.end()..]);
    is_in_project(file).then_some(Position {
        file: file.trim_start_matches("./"),
        line: number.as_str().parse().ok()?,
        is_at_start: before.is_empty(),
        message: join(before, after),
    })
}

/// Returns the line number and message of `3:7 error …`.
pub fn bare_position(line: &str) -> Option<(u32, &str)> {
    let found = BARE_POSITION.captures(line)?;
    Some((found["line"].parse().ok()?, found.name("message")?.as_str()))
}

/// Returns the words that name files of the project, and the line without them.
pub fn files(line: &str) -> (Vec<&str>, String) {
    let (mut files, mut rest) = (Vec::new(), Vec::new());
    for word in line.split_whitespace() {
        let name = word.trim_start_matches(['"', '\'', '`', '(']);
        let name = name.trim_end_matches(['"', '\'', '`', ')', ':', ',', '.', ';']);
        if FILE.is_match(name) && is_in_project(name) {
            files.push(name.trim_start_matches("./"));
        } else {
            rest.push(word);
        }
    }
    (files, rest.join(" "))
}

/// Returns how many problems a summary line counts, which is 0 if it counts only other things.
pub fn count(line: &str) -> Option<usize> {
    let problems = |found: Captures| {
        let number = found.name("problems").and_then(|_| found["number"].parse().ok());
        // A tool that fixes problems also counts the ones that are gone.
        number.filter(|_| !line.contains("fix")).unwrap_or(0)
    };
    COUNT.captures_iter(line).map(problems).max()
}

pub fn is_explanation(message: &str) -> bool {
    EXPLANATION.is_match(message) && !RULE_CODE.is_match(message)
}

pub fn is_announcement(line: &str) -> bool {
    ANNOUNCEMENT.is_match(line)
}

pub fn is_chatter(line: &str) -> bool {
    CHATTER.is_match(line)
}

pub fn is_complaint(line: &str) -> bool {
    COMPLAINT.is_match(line)
}

/// Tells whether `file` is the project's. Paths into the checkout have been made relative, so an absolute one is a
/// tool's own.
fn is_in_project(file: &str) -> bool {
    !file.starts_with('/')
}

fn join(before: &str, after: &str) -> String {
    let after = after.trim_start_matches([':', ' ', '-', ',', ']']);
    format!("{} {after}", before.trim_end()).trim().to_owned()
}
