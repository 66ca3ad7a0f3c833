//! A command is the part of a shell line that starts one program.

use super::{parse, program_name};

/// These programs run the script that they are given.
pub const INTERPRETERS: [&str; 14] = [
    "sh", "bash", "dash", "zsh", "source", ".", "node", "tsx", "ts-node", "ruby", "perl", "php",
    "lua", "Rscript",
];
/// These words only lead up to the real program, as in `uv run pytest`.
const LAUNCHERS: [&str; 13] = [
    "env",
    "exec",
    "time",
    "timeout",
    "cross-env",
    "npx",
    "bunx",
    "uv",
    "poetry",
    "pipenv",
    "pdm",
    "bundle",
    "run",
];

/// Keywords such as `do` and `then` are no part of it. A header has `for` or `case` as its
/// program.
#[derive(Debug, Default)]
pub struct Command<'a> {
    /// These are the assignments before the program.
    pub env: Vec<Word<'a>>,
    /// A command that only assigns has no program.
    pub program: Option<Word<'a>>,
    pub args: Vec<Word<'a>>,
    /// These are its redirections and their targets.
    pub redirections: Vec<Word<'a>>,
    /// Its input or its output is another command's.
    pub is_piped: bool,
    /// A `!` turns its exit status round.
    pub is_negated: bool,
    pub followed_by: Sequel,
    /// It is the header of the function with this name, and has no program.
    pub defines: Option<Word<'a>>,
    /// It runs in the subshells that start at these offsets, the outermost first.
    pub subshells: Vec<usize>,
}

/// A sequel is what comes after a command in its line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Sequel {
    /// The line ends, with this command's exit status.
    Nothing,
    /// An `&&` follows, so the line goes on only if this command succeeds.
    And,
    #[default]
    Other,
}

#[derive(Debug, Clone, Copy)]
pub struct Word<'a> {
    /// This is the word as it stands in the line, with its quotes.
    pub typed: &'a str,
    /// This is its byte offset in the line.
    pub at: usize,
}

impl<'a> Command<'a> {
    /// Returns the program and its arguments.
    pub fn words(&self) -> impl Iterator<Item = Word<'a>> {
        self.program.into_iter().chain(self.args.iter().copied())
    }

    /// Returns the program and its arguments without their quotes.
    pub fn values(&self) -> Vec<String> {
        self.words().map(Word::value).collect()
    }

    /// Returns the values from the real program on, past any launchers and their options.
    pub fn launched(&self) -> Vec<String> {
        let leads_up = |word: &String| {
            is_launcher(word)
                || word.contains('=')
                || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
                || (word.starts_with("$(") && word.ends_with(')'))
        };
        self.words().map(Word::value).skip_while(leads_up).collect()
    }

    pub fn only_prints(&self) -> bool {
        self.program.is_some_and(|it| ["echo", "printf"].contains(&it.typed))
    }

    /// Returns the assignments that reach an environment: its own, and those after `env` or `export`.
    pub fn exports(&self) -> Vec<Word<'a>> {
        let (mut exports, mut is_exporting) = (self.env.clone(), false);
        for word in self.words() {
            if !word.is_assignment() {
                is_exporting = ["env", "cross-env", "export"].contains(&program_name(word.typed));
            } else if is_exporting {
                exports.push(word);
            }
        }
        exports
    }

    /// Returns the commands that its quoted arguments hold, if they are taken for shell lines, as
    /// `sh -c` and `concurrently` take them.
    pub fn inner_commands(&self) -> Vec<Self> {
        let inner = |word: &Word<'a>| {
            let unquoted = |quote| word.typed.strip_prefix(quote)?.strip_suffix(quote);
            Some(parse::commands_at(unquoted('"').or(unquoted('\''))?, word.at + 1))
        };
        self.args.iter().filter_map(inner).flatten().collect()
    }

    /// Returns each redirection's operator, without the number of its stream, and its target.
    pub fn redirected(&self) -> Vec<(&'a str, Word<'a>)> {
        let (mut words, mut pairs) = (self.redirections.iter(), Vec::new());
        while let Some(word) = words.next() {
            let typed = word.typed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '&');
            let target = typed.trim_start_matches(['<', '>', '|', '&']);
            let operator = &typed[..typed.len() - target.len()];
            let attached = Word { typed: target, at: word.at + word.typed.len() - target.len() };
            let target = if takes_next_word(word) { words.next().copied() } else { Some(attached) };
            pairs.extend(target.map(|target| (operator, target)));
        }
        pairs
    }

    /// Tells whether it reads or writes a file by redirection. Joining its two outputs does neither.
    pub fn is_redirected(&self) -> bool {
        self.redirections.iter().any(|word| word.typed != "2>&1")
    }
}

impl Word<'_> {
    /// Returns the word without its quotes.
    pub fn value(self) -> String {
        shlex::split(self.typed).map_or_else(|| self.typed.to_owned(), |parts| parts.join(" "))
    }

    pub fn is_assignment(self) -> bool {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        self.typed.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
    }
}

/// Tells whether a redirection is only an operator, whose target is the next word.
pub(super) fn takes_next_word(redirection: &Word) -> bool {
    ["<", ">", ">|", ">&", "<<-"].iter().any(|operator| redirection.typed.ends_with(operator))
}

pub fn is_interpreter(program: &str) -> bool {
    let name = program_name(program);
    let without_version = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.contains(&name) || without_version == "python"
}

pub fn is_launcher(word: &str) -> bool {
    LAUNCHERS.contains(&word)
}

#[cfg(test)]
mod tests {
    use crate::shell::commands;

    #[test]
    fn launchers_are_passed_over() {
        for line in [
            "t -q",
            "A=1 env B=2 timeout 60 t -q",
            "if ! uv run --no-sync 't' -q",
            "$(RUN) t -q >log",
        ] {
            assert_eq!(commands(line).pop().unwrap().launched(), ["t", "-q"], "{line}");
        }
    }
}
