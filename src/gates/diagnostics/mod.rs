//! Reads diagnostics from the plain output of any linter, type checker or compiler.
//!
//! No tool is known by name. Tools lay a diagnostic out in one of a few ways, and surround it with
//! quoted source, advice and counts that change whenever nearby code does:
//!
//! | Layout | Example |
//! |---|---|
//! | a position and a message | `a.py:3:1: F821 undefined name` |
//! | a message, then an arrow | `error: unused variable`, ` --> src/a.rs:3:9` |
//! | a file, then indented messages | `a.js`, `  3:7  error  'x' is not defined` |
//! | a position, then underlined source | `In a.sh line 3:`, `cd x`, `^--^ SC2164 …` |
//! | a file with no line | `would reformat a.py` |

mod line;

use crate::model::{Diagnostic, Diagnostics};
use crate::text::short;

/// Output beyond this is not kept, and so cannot be compared.
pub const MOST_OUTPUT_BYTES: usize = 16 << 20;
const LONGEST_MESSAGE: usize = 400;

/// Returns the diagnostics in `output`, which must be printable and have relative paths.
pub fn read(output: &str) -> Diagnostics {
    let lines: Vec<_> = output.lines().map(str::trim_end).collect();
    let mut reader = Reader::default();
    for index in 0..lines.len() {
        reader.read_line(lines[index], &lines[index + 1..]);
    }
    let mut found = reader.found;
    if found == Diagnostics::default() {
        found.remarks.push(diagnostic(None, None, "it failed, and printed no reason"));
    }
    Diagnostics { is_complete: true, ..found }
}

#[derive(Default)]
struct Reader {
    found: Diagnostics,
    block: Block,
}

/// A block is what the lines so far have opened, which says how to read an indented line.
#[derive(Default)]
enum Block {
    #[default]
    None,
    /// A file's name stood alone, and its diagnostics follow.
    File(String),
    /// A position was given, and quoted source or explanations may follow.
    Position(String, u32),
    /// A hunk of a diff has begun.
    Diff,
    /// A correction was announced, and its source follows as far as a blank line.
    Suggestion,
}

impl Reader {
    fn read_line(&mut self, raw: &str, below: &[&str]) {
        let text = raw.trim_start();
        let next = below.first().copied().unwrap_or_default();
        let underline = line::underline(raw);
        match &self.block {
            Block::Suggestion if text.is_empty() => self.block = Block::None,
            Block::Suggestion => {}
            _ if text == "Did you mean:" => self.block = Block::Suggestion,
            // The lines of a diff say no more than its heading, which names the file.
            _ if text.starts_with("@@ ") => self.block = Block::Diff,
            Block::Diff if raw.starts_with([' ', '+', '-']) && !raw.starts_with("--- ") => {}
            _ if line::is_behind_margin(raw) || line::is_arrow(raw) => {}
            _ if line::is_arrow(next) => {
                if let Some(at) = line::position(next) {
                    self.add_at(at.file, at.line, text);
                }
            }
            Block::File(file) if raw != text => {
                let (number, message) = line::bare_position(text).unzip();
                self.found.listed.push(diagnostic(Some(file), number, message.unwrap_or(text)));
            }
            Block::Position(file, number) if underline.is_some() => {
                self.add_at(&file.clone(), *number, underline.unwrap_or_default());
            }
            // Quoted source could look like anything.
            _ if line::underline(next).is_some() => {}
            Block::Position(..) if is_detail(raw) => {}
            _ if !text.contains(char::is_alphabetic) => {}
            _ => self.read_statement(text, below),
        }
    }

    /// Reads a line that stands by itself.
    fn read_statement(&mut self, text: &str, below: &[&str]) {
        let is_followed_by_source = || below.iter().take(3).any(|it| line::underline(it).is_some());
        let was_at_position = matches!(std::mem::take(&mut self.block), Block::Position(..));
        let (files, rest) = line::files(text);
        // These name a file without being about it: `Found 2 errors in a.ts:3`, `make: *** […]`.
        let is_about_run = ["Found ", "make:", "make["].iter().any(|it| text.starts_with(it));
        let count = line::count(text).filter(|_| is_about_run || files.is_empty());
        match line::position(text) {
            Some(at) if !(is_about_run && (count.is_some() || text.contains("***"))) => {
                self.add_at(
                    at.file,
                    at.line,
                    if line::is_announcement(text) { "" } else { &at.message },
                );
            }
            _ if count.is_some() => self.add_summary(&rest, count.unwrap_or_default()),
            _ if was_at_position && is_followed_by_source() => self.continue_message(text),
            _ if line::is_explanation(text) || line::is_announcement(text) => {}
            _ if is_progress(text, &files, &rest) => {}
            _ if files.is_empty() => {
                let Diagnostics { listed, remarks, .. } = &mut self.found;
                if line::is_complaint(text) { listed } else { remarks }
                    .push(diagnostic(None, None, text));
            }
            _ if rest.is_empty()
                && below.first().is_some_and(|next| next.starts_with([' ', '\t'])) =>
            {
                self.block = Block::File(files.concat());
            }
            _ => self.found.listed.extend(files.iter().map(|it| diagnostic(Some(it), None, &rest))),
        }
    }

    fn add_at(&mut self, file: &str, number: u32, message: &str) {
        self.block = Block::Position(file.to_owned(), number);
        if message.contains(char::is_alphabetic) && !line::is_explanation(message) {
            self.found.listed.push(diagnostic(Some(file), Some(number), message));
        }
    }

    /// Adds the rest of a message that the tool has wrapped.
    fn continue_message(&mut self, text: &str) {
        if let Some(Diagnostic { file: Some(file), line: Some(number), message }) =
            self.found.listed.last_mut()
        {
            *message = short(&format!("{message} {text}"), LONGEST_MESSAGE);
            self.block = Block::Position(file.clone(), *number);
        }
    }

    fn add_summary(&mut self, text: &str, count: usize) {
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let singular: Vec<_> = words.map(|word| word.trim_end_matches('s')).collect();
        self.found.summaries.insert(singular.join(" "));
        self.found.total = self.found.total.max(count);
    }
}

/// Tells whether a line below a position belongs to it, as an explanation or a line of a diff does.
fn is_detail(raw: &str) -> bool {
    let starts_another = || line::position(raw.trim_start()).is_some_and(|at| at.is_at_start);
    raw.starts_with(['+', '-']) || (raw.starts_with([' ', '\t']) && !starts_another())
}

/// Tells whether a line only says what is being done. `shellcheck a.sh b.sh` is a command's echo.
fn is_progress(text: &str, files: &[&str], rest: &str) -> bool {
    let is_echo = files.len() > 1 && !rest.is_empty() && !rest.contains([' ', ':']);
    let says_it_failed = !files.is_empty() && line::is_complaint(rest) && !rest.contains(" -");
    is_echo || (line::is_chatter(text) && !says_it_failed)
}

fn diagnostic(file: Option<&str>, line: Option<u32>, message: &str) -> Diagnostic {
    Diagnostic { file: file.map(str::to_owned), line, message: short(message, LONGEST_MESSAGE) }
}

#[cfg(test)]
mod tests;
