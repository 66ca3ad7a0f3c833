//! This module splits a shell line into commands and words.

use super::command::takes_next_word;
use super::{Command, Sequel, Word};

const KEYWORDS: [&str; 12] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!"];

/// Returns the commands of `line`, in the order in which they end. So those in a `$(…)` come before
/// the command that holds it. Comments and the text of here-documents are dropped, and so is a command
/// with a quote left open.
pub fn commands(line: &str) -> Vec<Command<'_>> {
    commands_at(line, 0)
}

/// Does the same for a `line` that stands at `offset` in a longer one.
pub(super) fn commands_at(line: &str, offset: usize) -> Vec<Command<'_>> {
    let mut parser = Parser { line, offset, ..Parser::default() };
    let mut quote = None;
    let mut characters = line.char_indices().chain([(line.len(), '\n')]).peekable();
    while let Some((at, character)) = characters.next() {
        let word = &line[parser.start..at];
        let mut takes =
            |wanted: char| characters.next_if(|it| it.1 == wanted && it.0 < line.len()).is_some();
        match (quote, character) {
            (None, '\\') if word.is_empty() && takes('\n') => parser.start = at + 2,
            (None | Some('"'), '\\') => _ = characters.next_if(|(at, _)| *at < line.len()),
            (None | Some('"'), '(') if word.ends_with('$') && line[at..].starts_with("((") => {
                let end = at + arithmetic_length(&line[at..]);
                while characters.next_if(|it| it.0 < end).is_some() {}
            }
            (Some('"'), '(') if word.ends_with('$') && !word.ends_with("\\$") => {
                parser.open(at, true, quote.take());
            }
            (Some(open), _) => quote = (character != open).then_some(open),
            (None, '\'' | '"' | '`') => quote = Some(character),
            (None, '#') if word.is_empty() => {
                while characters.next_if(|it| it.1 != '\n').is_some() {}
                parser.start = characters.peek().map_or(line.len(), |it| it.0);
            }
            (None, '(') => parser.open(at, word.ends_with(['$', '<', '>']), None),
            (None, ')') => quote = parser.close(at),
            // These belong to a redirection: `2>&1`, `>|file`, `&>file`.
            (None, '&' | '|') if word.ends_with(['>', '<']) => {}
            (None, '&') if line[at + 1..].starts_with('>') => {}
            (None, '&') if takes('&') => parser.end_command(at, "&&"),
            (None, '|') if takes('|') => parser.end_command(at, "||"),
            (None, '&') => parser.end_command(at, "&"),
            (None, '|') => parser.end_command(at, "|"),
            (None, ';') => parser.end_command(at, ";"),
            (None, '\n') => {
                parser.end_command(at, ";");
                parser.skip_here_documents();
                while characters.next_if(|it| it.0 < parser.start).is_some() {}
            }
            (None, _) if character.is_ascii_whitespace() => parser.end_word(at),
            (None, _) => {}
        }
    }
    parser.finish()
}

/// Returns the length of the `((…))` that `text` starts with.
fn arithmetic_length(text: &str) -> usize {
    let mut depth = 0;
    let closes = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    };
    text.find(closes).map_or(text.len(), |at| at + 1)
}

#[derive(Default)]
struct Parser<'a> {
    line: &'a str,
    offset: usize,
    /// The word that is being read starts here.
    start: usize,
    /// These are the words of the command that is being read.
    words: Vec<Word<'a>>,
    is_fed_by_pipe: bool,
    /// Each open parenthesis has an entry. That of a substitution holds the command around it.
    open: Vec<Option<Suspended<'a>>>,
    commands: Vec<Command<'a>>,
    /// The latest command ended with this operator.
    last_operator: &'static str,
    /// These words end the here-documents that start on the next line.
    delimiters: Vec<String>,
}

struct Suspended<'a> {
    start: usize,
    words: Vec<Word<'a>>,
    is_fed_by_pipe: bool,
    quote: Option<char>,
}

impl<'a> Parser<'a> {
    fn end_word(&mut self, at: usize) {
        if self.start < at {
            let typed = &self.line[self.start..at];
            self.words.push(Word { typed, at: self.offset + self.start });
        }
        self.start = at + 1;
    }

    fn end_command(&mut self, at: usize, operator: &'static str) {
        self.end_word(at);
        self.start = at + operator.len();
        let feeds_pipe = operator == "|";
        let is_piped = std::mem::replace(&mut self.is_fed_by_pipe, feeds_pipe) || feeds_pipe;
        if !self.words.is_empty() {
            let followed_by = if operator == "&&" { Sequel::And } else { Sequel::Other };
            let command = sort_words(std::mem::take(&mut self.words));
            self.delimiters.extend(command.here_document_delimiters());
            self.commands.push(Command { is_piped, followed_by, ..command });
            self.last_operator = operator;
        }
    }

    fn skip_here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.delimiters) {
            for line in self.line.get(self.start..).unwrap_or_default().split_inclusive('\n') {
                self.start += line.len();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn open(&mut self, at: usize, is_substitution: bool, quote: Option<char>) {
        let outer = is_substitution.then(|| Suspended {
            start: std::mem::replace(&mut self.start, at),
            words: std::mem::take(&mut self.words),
            is_fed_by_pipe: std::mem::take(&mut self.is_fed_by_pipe),
            quote,
        });
        self.open.push(outer);
        self.end_command(at, "(");
    }

    /// Closes a parenthesis, and returns the quote that was open before it.
    fn close(&mut self, at: usize) -> Option<char> {
        self.end_command(at, ")");
        let Suspended { start, words, is_fed_by_pipe, quote } = self.open.pop()??;
        (self.start, self.words, self.is_fed_by_pipe) = (start, words, is_fed_by_pipe);
        quote
    }

    fn finish(mut self) -> Vec<Command<'a>> {
        if let Some(last) =
            self.commands.last_mut().filter(|_| matches!(self.last_operator, ";" | ")"))
        {
            last.followed_by = Sequel::Nothing;
        }
        self.commands.retain(|command| command.program.is_some() || !command.env.is_empty());
        self.commands
    }
}

/// Gives each of a command's words its part in it.
fn sort_words(words: Vec<Word>) -> Command {
    let mut command = Command::default();
    let mut words = words.into_iter().peekable();
    while let Some(keyword) = words.next_if(|word| KEYWORDS.contains(&word.typed)) {
        command.is_negated |= keyword.typed == "!";
    }
    while let Some(word) = words.next() {
        let past_stream = word.typed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '&');
        if past_stream.starts_with(['<', '>']) {
            command.redirections.push(word);
            command.redirections.extend(words.next_if(|_| takes_next_word(&word)));
        } else if command.program.is_some() {
            command.args.push(word);
        } else if word.is_assignment() {
            command.env.push(word);
        } else {
            command.program = Some(word);
        }
    }
    command
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_line_splits_at_its_operators() {
        for (line, expected) in [
            ("a 1&&b;(c)\nd", &["a,1&&", "b", "c", "d."][..]),
            ("a 2>&1|b || c &", &["a|", "b|", "c"]),
            (r#"a 'b; \' "c\" | d" e\ é\;"#, &[r#"a,'b; \',"c\" | d",e\ é\;."#]),
            ("a b#c # don't; d\ne", &["a,b#c", "e."]),
            ("a \\\nb > c &>d e", &["a,b,e."]),
            ("A=$(b $(c); d)/e f `g; h`", &["c", "b,$(c)", "d", "f,`g; h`."]),
            ("for t in *; do a $t; done", &["for,t,in,*", "a,$t"]),
            ("a \"b $(c \"d\") \\$(e)\"", &["c,\"d\"", "a,\"b $(c \"d\") \\$(e)\"."]),
            ("a $((1 + (2))) b", &["a,$((1 + (2))),b."]),
            ("a <<'E' | b\nit's (c)\nE\nd <<< e\nf <<- E\ng\n\tE", &["a|", "b|", "d", "f."]),
            ("a; b 'never closed", &["a."]),
            ("a \\", &["a,\\."]),
        ] {
            let shown = |command: &Command| {
                let end = match command.followed_by {
                    _ if command.is_piped => "|",
                    Sequel::Nothing => ".",
                    Sequel::And => "&&",
                    Sequel::Other => "",
                };
                Vec::from_iter(command.words().map(|word| word.typed)).join(",") + end
            };
            assert_eq!(Vec::from_iter(commands(line).iter().map(shown)), expected, "{line}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_word_stands_where_it_says(line in "[a=é '\"`$\\\\;&|()<>#!\n]{0,24}") {
            for command in commands(&line) {
                let inner = command.inner_commands();
                for word in inner.iter().chain([&command]).flat_map(Command::words) {
                    prop_assert!(line[word.at..].starts_with(word.typed));
                }
            }
        }
    }
}
