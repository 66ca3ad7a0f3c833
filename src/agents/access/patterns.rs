//! This module words a child's access as regular expressions, for Gemini CLI, which cannot ask us.
//!
//! The host splits a line into commands, and matches each one's text, as a JSON string, from its
//! start. The first pattern that matches decides. It takes no look-ahead, no repeat of a group that
//! holds a repeat or a `?`, and no pattern of more than about 2,000 characters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Access;
use super::places::{PROTECTED, STREAMS};
use super::programs::*;
use crate::shell::INTERPRETERS;

pub(in crate::agents) enum Pattern {
    Allow(String),
    Deny(String),
}

/// This matches the end of a word: a space, an operator, a line break or the end of the text.
const END: &str = r#"(?:[ ;&|)<>"]|\\[n"])"#;
/// This matches any arguments of one command, up to the space before another.
const ARGUMENTS: &str = r#"(?: [^;&|\\"]*|) "#;
const HOME: &str = r"(?:~|\$HOME|\$\x7bHOME\x7d)";
/// This matches any start of the first line that ends outside quotes.
const UP_TO_OPERATOR: &str = r#"([^\\"']|\\[^n"]|'([^'"\\]|\\[^n])*'|\\"([^"\\]|\\[^n"])*\\")*"#;
const QUOTE: &str = r#"['\\"]*"#;
/// A line may start with these, and its commands are matched one by one as well.
const OPENERS: &str = r"[({!#]|\\n|\w+=[^ ]*[;\x22]|\w+=[^ ]* &&|\w+=\$\(|(?:if|while|until) ";
/// This many assignments, launchers and their options may come before a program.
const MOST_LEADING_WORDS: usize = 4;
/// The alternatives of one pattern take at most this many characters.
const MOST_CHARACTERS: usize = 900;

impl Access {
    /// Returns the patterns in order. A command that none matches is to be denied.
    pub(in crate::agents) fn patterns(&self) -> Vec<Pattern> {
        let leading = format!(r"(?:(?:\w+=[^ ]*|{}|[-0-9][^ ]*|\x7b\x7d) |)", any_of(LAUNCHERS));
        let leading = leading.repeat(MOST_LEADING_WORDS);
        let command = |start: String| format!("{leading}{start}");
        let words = |words: &Vec<String>| {
            let quoted = words.iter().map(|word| format!("{QUOTE}{}{QUOTE}", literal(word)));
            quoted.collect::<Vec<_>>().join(" ")
        };
        let gates = self.gate_commands.iter().map(|it| format!("{}\"", words(it)));
        let granted = self.granted.iter().map(|it| words(it) + END).chain(gates);

        let mut patterns: Vec<_> = self.writes_elsewhere().map(Pattern::Deny).collect();
        patterns.extend(granted.map(command).map(Pattern::Allow));
        patterns.extend(self.reaches_elsewhere().map(command).map(Pattern::Deny));
        patterns.extend(self.ordinary().map(command).map(Pattern::Allow));
        patterns.push(Pattern::Allow(OPENERS.into()));
        patterns
    }

    fn ordinary(&self) -> impl Iterator<Item = String> {
        let interpreters = INTERPRETERS.into_iter().filter(|name| !is_in(SHELLS, name));
        let others = interpreters.chain(self.managers.iter().map(String::as_str));
        let others = others.collect::<Vec<_>>().join(" ") + " cd pushd popd cp ln sed find";
        let lists = [UTILITIES, TOOLS, BUILD_TOOLS, FILE_CHANGERS, &others];
        let programs = lists.map(|list| format!("(?:{}){END}", any_of(list)));
        let git = r"git (?:-C [^ ]+ |)(?:--no-pager |)";
        let special = [
            format!("python[0-9.]*{END}|command -v "),
            format!(
                "{git}(?:{}|stash list|config --get|branch --show-current){END}",
                any_of(GIT_READERS)
            ),
            format!(r#"{git}(?:branch|tag|remote)(?: -[arv]+|)(?:[;"]| [&|])"#),
            format!("(?:{}) (?:-[euxno]+ |)(?:pipefail |)[^-<]", any_of(SHELLS)),
            format!(r"(?:\./|\.?\w[\w.-]*/|{}/)", path(&self.places.root)),
        ];
        programs.into_iter().chain(special.map(|pattern| format!("(?:{pattern})")))
    }

    /// Returns the patterns for an ordinary program that is told to do what no child may.
    fn reaches_elsewhere(&self) -> impl Iterator<Item = String> {
        let managers =
            self.managers.iter().fold(BUILD_TOOLS.into(), |all: String, it| all + " " + it);
        let manager = format!("(?:[^ ]*/|)(?:{})", any_of(&managers));
        let runner = format!(
            "(?:{}|{manager} (?:run|exec|dlx)|find{ARGUMENTS}-exec(?:dir|)) (?:-[^ ]* |)",
            any_of(PACKAGE_RUNNERS)
        );
        [
            format!("{manager} (?:run |)(?:{})(?::|{END})", any_of(REMOTE_TASKS)),
            format!("{manager} (?:install|i|add){ARGUMENTS}(?:-g|--global){END}"),
            format!("(?:{}) install{END}", any_of(GLOBAL_INSTALLERS)),
            format!("(?:{runner}|[^ ]*/)(?:git|{}){END}", any_of(REMOTE_TOOLS)),
            format!("{runner}(?:{}) -[a-z]*c", any_of(SHELLS)),
        ]
        .into_iter()
    }

    /// Returns the patterns for a write to a closed place. A redirection is looked for only in the
    /// first line, since the rest may be a here-document.
    fn writes_elsewhere(&self) -> impl Iterator<Item = String> {
        let is_opened = |name: &&str| {
            let protected = self.places.root.join(name);
            self.places.named.iter().any(|named| named.starts_with(&protected))
        };
        let protected: Vec<_> = PROTECTED.into_iter().filter(|name| !is_opened(name)).collect();
        let protected = any_of(&protected.join(" "));
        let root = path(&self.places.root);
        let protected = format!(r"(?:\./|{root}/|)(?:{protected})(?:/|{END})");

        let (home, parent) = (&*self.places.home, self.places.root.parent());
        let bases = [("", Some(Path::new("/"))), (HOME, Some(home)), (r"\.\.", parent)];
        let outside = bases.into_iter().flat_map(|(spelling, base)| {
            let open = self.places.open().filter_map(|place| place.strip_prefix(base?).ok());
            let starts =
                open.map(|rest| format!("/{}", rest.display())).chain(STREAMS.map(Into::into));
            let rests = in_alternations(paths_that_start_with_none_of(starts).into_iter());
            rests.into_iter().map(move |rest| format!("{spelling}(?:{rest})"))
        });
        let places =
            in_alternations([protected, format!("{HOME}{END}")].into_iter().chain(outside));
        places.into_iter().flat_map(|place| {
            [
                format!("{UP_TO_OPERATOR}>[>|]? ?{QUOTE}(?:{place})"),
                format!("(?:{}){ARGUMENTS}{QUOTE}(?:{place})", any_of(FILE_CHANGERS)),
                format!(r#"(?:cp|ln){ARGUMENTS}(?:{place})[^ ]*""#),
            ]
        })
    }
}

/// Returns patterns that together match every absolute path with none of these starts: each is a
/// part of one, and then a character that goes on with none.
fn paths_that_start_with_none_of(starts: impl Iterator<Item = String>) -> Vec<String> {
    let starts: BTreeSet<_> = starts.collect();
    let mut next = BTreeMap::<&str, BTreeSet<char>>::new();
    for start in &starts {
        for (at, character) in start.char_indices().skip(1) {
            next.entry(&start[..at]).or_default().insert(character);
        }
    }
    next.retain(|part, _| !starts.iter().any(|start| part.starts_with(start)));
    let pattern = |(part, next): (&str, BTreeSet<char>)| {
        format!("{}[^{}]", literal(part), literal(&String::from_iter(next)))
    };
    next.into_iter().map(pattern).collect()
}

/// Joins `alternatives` with `|`, into as few patterns as the limit on length allows.
fn in_alternations(alternatives: impl Iterator<Item = String>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for alternative in alternatives {
        match joined.last_mut().filter(|it| it.len() + alternative.len() < MOST_CHARACTERS) {
            Some(last) => last.extend(["|", &alternative]),
            None => joined.push(alternative),
        }
    }
    joined
}

fn any_of(list: &str) -> String {
    list.split(' ').map(literal).collect::<Vec<_>>().join("|")
}

fn path(path: &Path) -> String {
    literal(&path.to_string_lossy())
}

/// Returns the pattern for `text` as it stands in a JSON string.
fn literal(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    regex::escape(&json[1..json.len() - 1])
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::super::line::tests::{GATE, access};
    use super::*;

    #[test]
    fn the_patterns_agree_with_the_decision_on_single_commands() {
        let access = access(GATE);
        let compiled = |pattern| {
            let (is_allowed, text) = match pattern {
                Pattern::Allow(text) => (true, text),
                Pattern::Deny(text) => (false, text),
            };
            assert!(text.len() < 1950, "{text}");
            (is_allowed, Regex::new(&format!("^\"(?:{text})")).unwrap())
        };
        let patterns: Vec<_> = access.patterns().into_iter().map(compiled).collect();
        let commands = "A=1 timeout 5 pytest -q; timeout 5 curl x; xargs -n 1 git add; git diff; \
            git branch; git branch x; git stash; git stash list; sh a.sh; sh -c a; sh; npx tsc; \
            npx -y wrangler x; uv run git push; npm run deploy:x; npm run build; npm i -g x; \
            cargo install x; cargo test publish; ./run.sh; .venv/bin/aws x; /usr/bin/ssh x; psql; \
            find . -exec rm {} +; find . -exec scp {} x: +; rm -rf .git; rm .gitignore; rm ../x; \
            rm /tmp/a /home/me/project/b; rm /tmp/a /home/me/other; rm \"$HOME/x\"; rm -rf /; rm -rf ~; rm ~/project/a; \
            cp /etc/hosts .; cp a /etc/hosts; ls 2>/dev/null; ls >> ~/x; ls >/etc/x; \
            grep '> /etc' a; grep \"> /etc\" a; echo \"a\" > /etc/x; auto-loop ask x; auto-loop --stop";
        for command in commands.split("; ") {
            let text = serde_json::Value::from(command).to_string();
            let first = patterns.iter().find(|(_, pattern)| pattern.is_match(&text));
            let is_allowed = first.is_some_and(|(is_allowed, _)| *is_allowed);
            assert_eq!(is_allowed, access.check_line(command).is_ok(), "{command}");
        }
    }
}
