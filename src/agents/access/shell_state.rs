//! This module follows what a line's commands change for the later ones: the folder, the variables
//! and the functions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::places::Places;
use crate::shell::{Command, Word};
use crate::text::is_among;

/// A longer value is not remembered.
const MOST_VALUE_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct ShellState {
    pub folder: PathBuf,
    /// `cd -` goes back here.
    previous_folder: PathBuf,
    /// `popd` goes back to the last of these.
    pushed_folders: Vec<PathBuf>,
    /// These are the variables whose values the line itself shows.
    variables: BTreeMap<String, String>,
    pub functions: BTreeSet<String>,
}

impl ShellState {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), previous_folder: folder.into(), ..Self::default() }
    }

    /// Returns the program and its arguments, with what is known filled in.
    pub fn words(&self, command: &Command, places: &Places) -> Vec<String> {
        let fields = |word: Word| match self.value(word, places) {
            value if word.typed.starts_with('$') && !value.contains(['$', '`']) => {
                value.split_whitespace().map(Into::into).collect()
            }
            value => vec![value],
        };
        command.words().flat_map(fields).collect()
    }

    pub fn value(&self, word: Word, places: &Places) -> String {
        let value = word.value();
        if word.typed.starts_with('\'') || !value.contains('$') {
            return value;
        }
        let value = value
            .replace("$(pwd)", "${PWD}")
            .replace("$(git rev-parse --show-toplevel)", &places.root.to_string_lossy());
        let mut pieces = value.split('$');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |done, it| done + &self.filled(it).unwrap_or_else(|| format!("${it}")))
    }

    /// Returns the text after a `$` with its variable filled in, if that is known.
    fn filled(&self, text: &str) -> Option<String> {
        let name_length = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = match text.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => text.split_at(name_length.unwrap_or(text.len())),
        };
        let value = match name {
            "PWD" => self.folder.to_str()?,
            "OLDPWD" => self.previous_folder.to_str()?,
            _ => self.variables.get(name)?,
        };
        Some(format!("{value}{rest}"))
    }

    /// Takes in what `command` changes. `words` are its program and arguments.
    pub fn follow(&mut self, command: &Command, words: &[String], places: &Places) {
        self.functions.extend(command.defines.map(Word::value));
        let program = words.first().map_or("", String::as_str);
        let target = words.iter().skip(1).find(|word| !word.starts_with('-') || *word == "-");
        match (program, target.map(String::as_str)) {
            // Each part of a pipeline has a shell of its own.
            _ if command.is_piped => {}
            ("", _) => command.env.iter().for_each(|word| self.assign(*word, places)),
            _ if is_among(program, "export local declare readonly") => {
                command.args.iter().for_each(|word| self.assign(*word, places));
            }
            ("for" | "read" | "unset", Some(name)) => _ = self.variables.remove(name),
            ("cd", Some("-")) => self.enter(self.previous_folder.clone()),
            ("cd", target) => self.enter(places.resolve(&self.folder, target.unwrap_or("~"))),
            ("pushd", Some(target)) => {
                self.pushed_folders.push(self.folder.clone());
                self.enter(places.resolve(&self.folder, target));
            }
            ("popd", _) => self.pushed_folders.pop().into_iter().for_each(|it| self.enter(it)),
            _ => {}
        }
    }

    fn assign(&mut self, word: Word, places: &Places) {
        let assignment = self.value(word, places);
        let Some((name, value)) = assignment.split_once('=') else { return };
        let is_known = !value.replace("$HOME", "").replace("${HOME}", "").contains(['$', '`', '(']);
        if is_known && value.len() <= MOST_VALUE_BYTES {
            self.variables.insert(name.into(), value.into());
        } else {
            self.variables.remove(name);
        }
    }

    fn enter(&mut self, folder: PathBuf) {
        self.previous_folder = std::mem::replace(&mut self.folder, folder);
    }
}
