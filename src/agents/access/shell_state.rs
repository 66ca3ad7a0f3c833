//! This module follows what a line's commands change for the later ones: the folder, the variables
//! and the functions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::places::Places;
use crate::shell::{Command, Word};
use crate::text::is_among;

/// A longer value is not remembered.
const MOST_VALUE_BYTES: usize = 4096;
/// A loop is followed through this many values, and a word's braces give at most this many words.
const MOST_ALTERNATIVES: usize = 64;

#[derive(Clone, Default)]
pub(super) struct ShellState {
    pub folder: PathBuf,
    /// `cd -` goes back here.
    previous_folder: PathBuf,
    /// `popd` goes back to the last of these.
    pushed_folders: Vec<PathBuf>,
    /// These are the variables whose values the line itself shows.
    variables: BTreeMap<String, String>,
    /// These are the values that each loop's variable takes.
    loops: BTreeMap<String, Vec<String>>,
    pub functions: BTreeSet<String>,
}

impl ShellState {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), previous_folder: folder.into(), ..Self::default() }
    }

    /// Returns the state as it is in each round of the line's loops, or just once if there are none.
    pub fn rounds(&self) -> impl Iterator<Item = Self> {
        let count = self.loops.values().map(Vec::len).fold(1, usize::max);
        (0..count.min(MOST_ALTERNATIVES)).map(|round| {
            let mut state = self.clone();
            for (name, values) in std::mem::take(&mut state.loops) {
                values.iter().cycle().nth(round).into_iter().for_each(|it| state.set(&name, it));
            }
            state
        })
    }

    /// Returns the program and its arguments, with what is known filled in.
    pub fn words(&self, command: &Command, places: &Places) -> Vec<String> {
        let fields = |word: Word| match self.value(word, places) {
            value if word.typed.starts_with('$') && !value.contains(['$', '`']) => {
                value.split_whitespace().map(Into::into).collect()
            }
            value if word.typed.contains(['\'', '"', '\\']) => vec![value],
            value => without_braces(value),
        };
        command.words().flat_map(fields).collect()
    }

    pub fn value(&self, word: Word, places: &Places) -> String {
        let value = word.value();
        // In quotes these name no home folder.
        if ["'~", "\"~", "\\~", "'$HOME"].iter().any(|start| word.typed.starts_with(start)) {
            return format!("./{value}");
        }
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
        let (name, operation) =
            name.split_at(name.find([':', '-', '=', '?']).unwrap_or(name.len()));
        let default = match operation.trim_start_matches(':').split_at_checked(1) {
            None | Some(("?", _)) => None,
            Some(("-" | "=", default)) => Some(default).filter(|it| !it.is_empty()),
            Some(_) => return None,
        };
        let value = match (name, self.variables.get(name)) {
            ("PWD", _) => self.folder.to_str()?,
            ("OLDPWD", _) => self.previous_folder.to_str()?,
            (_, Some(value)) => value,
            ("HOME", _) if !operation.is_empty() => "${HOME}",
            _ => default?,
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
            ("for", Some(name)) => {
                self.forget(name);
                self.loops.insert(name.into(), words.iter().skip(3).cloned().collect());
            }
            ("read" | "unset", Some(name)) => self.forget(name),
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
        assignment.split_once('=').into_iter().for_each(|(name, value)| self.set(name, value));
    }

    fn set(&mut self, name: &str, value: &str) {
        self.forget(name);
        let is_known = !value.replace("$HOME", "").replace("${HOME}", "").contains(['$', '`', '(']);
        if is_known && value.len() <= MOST_VALUE_BYTES {
            self.variables.insert(name.into(), value.into());
        }
    }

    fn forget(&mut self, name: &str) {
        self.variables.remove(name);
        self.loops.remove(name);
    }

    fn enter(&mut self, folder: PathBuf) {
        self.previous_folder = std::mem::replace(&mut self.folder, folder);
    }
}

/// Returns the words that a shell makes of one such as `src/{a,b}.rs`.
fn without_braces(word: String) -> Vec<String> {
    let expand = |word: &str| {
        word.match_indices('}').find_map(|(end, _)| {
            let (before, list) = word[..end].rsplit_once('{')?;
            let is_list = list.contains(',') && !list.contains('}') && !before.ends_with('$');
            let whole = |choice| [before, choice, &word[end + 1..]].concat();
            is_list.then(|| Vec::from_iter(list.rsplit(',').map(whole)))
        })
    };
    let (mut done, mut pending) = (Vec::new(), vec![word]);
    while let Some(word) = pending.pop() {
        let has_room =
            done.len() + pending.len() < MOST_ALTERNATIVES && word.len() <= MOST_VALUE_BYTES;
        match has_room.then(|| expand(&word)).flatten() {
            Some(words) => pending.extend(words),
            None => done.push(word),
        }
    }
    done
}
