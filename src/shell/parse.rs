//! This module splits a shell line into commands and words.

use super::command::takes_next_word;
use super::{Command, Sequel, Word};

const KEYWORDS: [&str; 13] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"];
/// In these lists an operator comes before those that it starts with.
const SEPARATORS: [&str; 11] = ["&&", "||", "|&", ";;&", ";;", ";&", "&", "|", ";", ")", "\n"];
const REDIRECTIONS: [&str; 11] = ["&>>", "&>", "<<<", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">"];
/// Unless it is quoted, each of these ends a word.
const WORD_ENDS: &str = " \t\r\n;&|()<>";
/// A line that nests deeper is read no further.
const MOST_NESTING: usize = 64;

/// Returns the commands of `line` that run a program or assign, in the order in which they end. So
/// those in a substitution come before the command that holds it. Comments and the text of
/// here-documents are dropped, and so is a command with a quote left open.
pub fn commands(line: &str) -> Vec<Command<'_>> {
    commands_at(line, 0)
}

/// Does the same for a `line` that stands at `offset` in a longer one.
pub(super) fn commands_at(line: &str, offset: usize) -> Vec<Command<'_>> {
    let mut commands = parse(line, offset);
    commands.retain(|command| command.program.is_some() || !command.env.is_empty());
    commands
}

/// Returns those commands, and also the ones that only redirect or define a function.
pub fn all_commands(line: &str) -> Vec<Command<'_>> {
    parse(line, 0)
}

fn parse(line: &str, offset: usize) -> Vec<Command<'_>> {
    let mut parser = Parser { line, offset, ..Parser::default() };
    parser.list(None);
    if let Some(last) = parser.commands.last_mut()
        && matches!(parser.last_separator, ";" | "\n" | ")")
    {
        last.followed_by = Sequel::Nothing;
    }
    parser.commands
}

/// Each method that reads gives `None` if the line cannot be read on, as when a quote is left open.
#[derive(Default)]
struct Parser<'a> {
    line: &'a str,
    offset: usize,
    at: usize,
    commands: Vec<Command<'a>>,
    /// The subshells that are open start at these offsets.
    subshells: Vec<usize>,
    /// The latest command ended with this.
    last_separator: &'static str,
    /// These words end the here-documents that start on the next line.
    delimiters: Vec<Word<'a>>,
}

/// This is the command that is being read.
#[derive(Default)]
struct Unfinished<'a> {
    words: Vec<Word<'a>>,
    is_fed_by_pipe: bool,
}

impl<'a> Parser<'a> {
    /// Reads commands up to and including `closer`, or to the end.
    fn list(&mut self, closer: Option<&str>) -> Option<()> {
        let mut command = Unfinished::default();
        loop {
            self.skip_blanks();
            let rest = self.rest();
            let separator = SEPARATORS.into_iter().find(|it| rest.starts_with(it));
            match separator.filter(|_| !rest.starts_with("&>")) {
                None if rest.is_empty() => break self.end_command(&mut command, ";"),
                None => self.part_of(&mut command)?,
                Some(separator) => {
                    self.at += separator.len();
                    self.end_command(&mut command, separator);
                    match separator {
                        _ if closer == Some(separator) => break,
                        "\n" => self.here_documents(),
                        ";;" | ";;&" | ";&" => self.case_pattern()?,
                        _ => {}
                    }
                }
            }
        }
        Some(())
    }

    /// Reads the next word of `command`, or the subshell or header that stands in its place.
    fn part_of(&mut self, command: &mut Unfinished<'a>) -> Option<()> {
        let start = self.at;
        if let Some(length) = arithmetic_length(self.rest()) {
            self.expansions_up_to(start + length)?;
        } else if self.takes("(") {
            self.skip_blanks();
            if self.takes(")") {
                self.define_function(command);
                return Some(());
            }
            self.end_command(command, "(");
            return self.nested(|parser| parser.list(Some(")")));
        } else {
            self.word()?;
        }
        command.words.push(self.word_from(start));

        let past_keywords = command.words.iter().skip_while(|it| KEYWORDS.contains(&it.typed));
        match Vec::from_iter(past_keywords.take(4).map(|word| word.typed))[..] {
            ["function", _] => self.define_function(command),
            ["case", _, "in"] => {
                self.end_command(command, "in");
                self.case_pattern()?;
            }
            ["[["] => {
                self.skip_blanks();
                let start = self.at;
                self.plain_words_through("]]")?;
                command.words.push(self.word_from(start));
            }
            _ => {}
        }
        Some(())
    }

    /// Reads one word. A redirection's operator is one word with a target that touches it.
    fn word(&mut self) -> Option<()> {
        let start = self.at;
        if let Some(length) = redirection_length(self.rest()) {
            self.at += length;
        }
        while let Some(next) = self.rest().chars().next() {
            if self.takes("<(") || self.takes(">(") {
                self.nested(|parser| parser.list(Some(")")))?;
            } else if self.line[start..self.at].ends_with('=') && self.takes("(") {
                self.nested(|parser| parser.plain_words_through(")"))?;
            } else if WORD_ENDS.contains(next) {
                break;
            } else {
                self.piece_of_word()?;
            }
        }
        Some(())
    }

    /// Reads a character, or the quotation or expansion that it starts.
    fn piece_of_word(&mut self) -> Option<()> {
        if self.takes("$'") {
            self.at += unescaped(self.rest(), '\'')? + 1;
        } else if self.takes("'") {
            self.at += self.rest().find('\'')? + 1;
        } else if self.takes("\"") {
            while !self.takes("\"") {
                self.character_or_expansion()?;
            }
        } else if self.takes("${") {
            self.nested(|parser| {
                while !parser.takes("}") {
                    parser.piece_of_word()?;
                }
                Some(())
            })?;
        } else {
            self.character_or_expansion()?;
        }
        Some(())
    }

    fn character_or_expansion(&mut self) -> Option<()> {
        let rest = self.rest();
        if let Some(length) = rest.strip_prefix('$').and_then(arithmetic_length) {
            self.at += 1;
            self.expansions_up_to(self.at + length)
        } else if self.takes("$(") {
            self.nested(|parser| parser.list(Some(")")))
        } else if self.takes("`") {
            let end = self.at + unescaped(self.rest(), '`')?;
            self.up_to(end, |parser| parser.list(None))?;
            self.takes("`").then_some(())
        } else {
            let length = if rest.starts_with('\\') { 2 } else { 1 };
            self.at += rest.chars().take(length).map(char::len_utf8).sum::<usize>();
            (!rest.is_empty()).then_some(())
        }
    }

    /// Reads text in which only substitutions count.
    fn expansions_up_to(&mut self, end: usize) -> Option<()> {
        self.up_to(end, |parser| {
            while !parser.rest().is_empty() {
                parser.character_or_expansion()?;
            }
            Some(())
        })
    }

    /// Reads words among which operators mean nothing, as in `[[ a < b ]]` or an array.
    fn plain_words_through(&mut self, closer: &str) -> Option<()> {
        while !self.takes(closer) {
            if WORD_ENDS.contains(self.rest().chars().next()?) {
                self.at += 1;
            } else {
                self.word()?;
            }
            self.skip_blanks();
        }
        Some(())
    }

    fn case_pattern(&mut self) -> Option<()> {
        self.skip_blanks();
        while self.takes("\n") {
            self.here_documents();
            self.skip_blanks();
        }
        if self.rest().starts_with("esac") { Some(()) } else { self.plain_words_through(")") }
    }

    /// Reads the here-documents that start here. One with an unquoted delimiter runs its substitutions.
    fn here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.delimiters) {
            let (mut end, last_line) = (self.at, delimiter.value());
            for line in self.rest().split_inclusive('\n') {
                end += line.len();
                if line.trim() == last_line.trim_start_matches('-') {
                    break;
                }
            }
            if !delimiter.typed.contains(['\'', '"', '\\']) {
                self.expansions_up_to(end);
            }
            self.at = end;
        }
    }

    /// Reads a subshell as if the line ended at `end`.
    fn up_to(&mut self, end: usize, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let whole = self.line;
        self.line = &whole[..end];
        let outcome = self.nested(read);
        (self.line, self.at) = (whole, end);
        outcome
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.subshells.push(self.at);
        let outcome = if self.subshells.len() <= MOST_NESTING { read(self) } else { None };
        self.subshells.pop();
        outcome
    }

    fn end_command(&mut self, command: &mut Unfinished<'a>, separator: &'static str) {
        let feeds_pipe = matches!(separator, "|" | "|&");
        if command.words.is_empty() {
            command.is_fed_by_pipe |= feeds_pipe;
            return;
        }
        let is_piped = std::mem::replace(&mut command.is_fed_by_pipe, feeds_pipe) || feeds_pipe;
        let followed_by = if separator == "&&" { Sequel::And } else { Sequel::Other };
        let command = sort_words(std::mem::take(&mut command.words));
        let documents = command.redirected().into_iter().filter(|(operator, _)| *operator == "<<");
        self.delimiters.extend(documents.map(|(_, delimiter)| delimiter));
        let subshells = self.subshells.clone();
        self.commands.push(Command { is_piped, followed_by, subshells, ..command });
        self.last_separator = separator;
    }

    /// Ends a function's header, whose last word is its name.
    fn define_function(&mut self, header: &mut Unfinished<'a>) {
        let (defines, subshells) =
            (std::mem::take(&mut header.words).pop(), self.subshells.clone());
        self.commands.push(Command { defines, subshells, ..Command::default() });
    }

    /// Skips spaces, joined lines and a comment.
    fn skip_blanks(&mut self) {
        while [" ", "\t", "\r", "\\\n"].into_iter().any(|blank| self.takes(blank)) {}
        if self.rest().starts_with('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    fn takes(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn word_from(&self, start: usize) -> Word<'a> {
        Word { typed: &self.line[start..self.at], at: self.offset + start }
    }
}

/// Returns the length of the `((…))` that `text` starts with. In `((a) && (b))` those are subshells.
fn arithmetic_length(text: &str) -> Option<usize> {
    let mut depth = 1;
    let closes = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    };
    let end = 2 + text.strip_prefix("((")?.find(closes)?;
    text[end..].starts_with("))").then_some(end + 2)
}

/// Returns the length of the redirection's operator that `text` starts with, its stream included.
fn redirection_length(text: &str) -> Option<usize> {
    let past_stream = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let operator = REDIRECTIONS.into_iter().find(|it| past_stream.starts_with(it))?;
    let is_substitution = past_stream[1..].starts_with('(');
    (!is_substitution).then_some(text.len() - past_stream.len() + operator.len())
}

/// Returns where the first `wanted` stands that has no backslash before it.
fn unescaped(text: &str, wanted: char) -> Option<usize> {
    let mut is_escaped = false;
    text.find(|character| {
        let is_found = character == wanted && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_found
    })
}

/// Gives each of a command's words its part in it.
fn sort_words(words: Vec<Word>) -> Command {
    let mut command = Command::default();
    // Before a group or a loop, `time` is a keyword too.
    let is_keyword = |word: &Word| KEYWORDS.contains(&word.typed);
    let is_timed =
        matches!(&words[..], [time, next, ..] if time.typed == "time" && is_keyword(next));
    let mut words = words.into_iter().skip(is_timed.into()).peekable();
    while let Some(keyword) = words.next_if(is_keyword) {
        command.is_negated |= keyword.typed == "!";
    }
    while let Some(word) = words.next() {
        if redirection_length(word.typed).is_some() {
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
            ("A=$(b $(c); d)/e f `g; h`", &["c", "b,$(c)", "d", "g", "h", "f,`g; h`."]),
            ("for t in *; do a $t; done", &["for,t,in,*", "a,$t"]),
            ("a \"b $(c \"d\") \\$(e)\"", &["c,\"d\"", "a,\"b $(c \"d\") \\$(e)\"."]),
            ("a $((1 + (2))) b", &["a,$((1 + (2))),b."]),
            ("a <<'E' | b\nit's (c)\nE\nd <<< e\nf <<- E\ng\n\tE", &["a|", "b|", "d", "f."]),
            ("a <<E\nit's `b` \\`c\\` $(d)\nE\ne <<\\E\n`f`\nE", &["a", "b", "d", "e."]),
            ("a x>y z<w |\n b <(c) $'d\\'e'", &["a,x,z|", "c", "b,<(c),$'d\\'e'|"]),
            ("[[ a < b && (c || $(d)) ]] && e", &["d", "[[,a < b && (c || $(d)) ]]&&", "e."]),
            ("case a in\n b|c) d;;\n (*) e\nesac; f", &["case,a,in", "d", "e", "f."]),
            ("f() { a; }; function g { b; }; c=(d $(e)) f", &["a", "b", "e", "f."]),
            ("for ((i=0; i<2; i++)); do a; done", &["for,((i=0; i<2; i++))", "a"]),
            ("((a) && (b))", &["a", "b."]),
            (&"$(".repeat(100_000), &[]),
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
        fn every_word_stands_where_it_says(line in "([a=é '\"`$\\\\;&|()<>#!\n]|<<a|case a in |\\[\\[ ){0,24}") {
            for command in commands(&line) {
                let inner = command.inner_commands();
                for word in inner.iter().chain([&command]).flat_map(Command::words) {
                    prop_assert!(line[word.at..].starts_with(word.typed));
                }
            }
        }
    }
}
