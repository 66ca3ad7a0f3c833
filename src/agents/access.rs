//! This module decides what a child may do, whichever its host: what an engineer does inside the
//! project. It may not change git's state, reach other machines, or write elsewhere.
//!
//! A line is judged by its text. That stops mistakes and not an attacker, since a child may run
//! code that it wrote.

mod gate_rules;
mod line;
mod package_managers;
mod places;
mod programs;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::AgentNote;
use crate::shell::{self, Command, program_name};
use gate_rules::Rule;
use package_managers::PackageManager;
use places::Places;

/// These commands only read. They are for the hosts that do not allow them by themselves.
pub(super) const READ_ONLY: [&str; 12] = [
    "cd",
    "pwd",
    "ls",
    "cat",
    "head",
    "tail",
    "wc",
    "grep",
    "git status",
    "git diff",
    "git log",
    "git show",
];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Access {
    places: Places,
    /// A command that starts with these words may run, whatever it does.
    granted: BTreeSet<Vec<String>>,
    /// So may exactly these commands.
    gate_commands: BTreeSet<Vec<String>>,
    /// These are the programs of the project's package managers.
    managers: BTreeSet<String>,
    /// A command that starts with these words may be run.
    pub prefixes: BTreeSet<String>,
    /// So may one that starts with this text: an interpreter, and the start of a script's path.
    pub scripts: BTreeSet<String>,
    /// The package managers write to these folders outside the project.
    pub caches: BTreeSet<PathBuf>,
}

/// This says why a child may not do something. Shown, it tells the child what to do instead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Forbidden {
    /// This command would change git's state.
    GitState(String),
    /// This command reaches other machines, or acts for the whole of this one.
    Remote(String),
    /// This command hides what it runs, as `sh -c` does.
    Hidden(String),
    /// This program is not known to be one of the project's tools.
    Unlisted(String),
    /// This path is outside the project, or is git's own.
    Outside(PathBuf),
}

impl Access {
    /// Returns the access to the project in `root`, whose gates and checks are `gates`.
    pub fn of(root: &Path, gates: &[String]) -> Self {
        let commands: Vec<_> = gates.iter().flat_map(|gate| shell::commands(gate)).collect();
        let words = commands.iter().flat_map(Command::words);
        let words: BTreeSet<_> = words.map(|word| program_name(word.typed)).collect();
        let mut managers =
            PackageManager::with_sign(|it| words.contains(it) || root.join(it).is_file());
        // The project is new, and the agent has yet to choose its language.
        if managers.is_empty() && gates.is_empty() {
            managers = PackageManager::with_sign(|program| which::which(program).is_ok());
        }

        let mut prefixes: BTreeSet<_> =
            AgentNote::COMMANDS.map(|ours| format!("auto-loop {ours}")).into();
        let mut scripts = BTreeSet::new();
        for rule in gates.iter().flat_map(|gate| gate_rules::rules(gate)) {
            match rule {
                Rule::Words(words) => prefixes.insert(words),
                Rule::Scripts(start) => scripts.insert(start),
            };
        }
        let starts = prefixes.iter().map(|start| shell::first_command(start));
        let granted = starts.filter(|words| !words.is_empty()).collect();
        let gate_commands = commands.iter().map(Command::values).collect();
        prefixes.extend(managers.iter().flat_map(|manager| manager.commands()));
        let caches = PackageManager::caches(&managers);
        let places = Places::around(root, &caches);
        let managers = managers.iter().flat_map(|it| it.names()).map(Into::into).collect();
        Self { places, granted, gate_commands, managers, prefixes, scripts, caches }
    }

    /// Decides whether a shell line may run in the project's root. It does no I/O.
    pub fn check_line(&self, line: &str) -> Result<(), Forbidden> {
        line::check(self, line, &self.places.root)
    }

    /// Decides whether a file may be written. A relative path starts at the project's root.
    pub fn check_write(&self, path: &Path) -> Result<(), Forbidden> {
        self.places.check_write(&self.places.root.join(path))
    }

    /// Decides whether a file may be read. A relative path starts at the project's root.
    pub fn check_read(&self, path: &Path) -> Result<(), Forbidden> {
        self.places.check_read(&self.places.root.join(path))
    }
}

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::GitState(command) => write!(
                f,
                "`{command}` would change git's state, and auto-loop makes the commits. Use mv, rm \
                 and your file tools; `git show HEAD:FILE` prints a file as it was committed."
            ),
            Self::Remote(command) => {
                write!(f, "`{command}` reaches beyond this project. Do the work without it.")
            }
            Self::Hidden(command) => {
                write!(f, "`{command}` hides what it runs. Type the commands themselves.")
            }
            Self::Unlisted(program) => write!(
                f,
                "`{program}` is not one of this project's tools. Use its gates, its package \
                 manager or an interpreter."
            ),
            Self::Outside(path) => write!(
                f,
                "{} is not one of the project's files. Keep to the project and the temporary folder.",
                path.display()
            ),
        }
    }
}

/// Returns the prefixes that would allow a command that was denied: each program and its first
/// argument.
pub(super) fn prefixes_to_allow(command: &str) -> Vec<String> {
    let is_subcommand = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    let short = |command: &Command| {
        let program = command.program.filter(|it| !["cd", "for"].contains(&it.typed))?;
        let subcommand = command.args.first().filter(|word| is_subcommand(word.typed));
        let words = command.env.iter().chain([&program]).chain(subcommand);
        Some(words.map(|word| word.typed).collect::<Vec<_>>().join(" "))
    };
    shell::commands(command).iter().filter_map(short).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(files: &[&str], gate: &str) -> BTreeSet<String> {
        let root = tempfile::tempdir().unwrap();
        files.iter().for_each(|file| fs_err::write(root.path().join(file), "").unwrap());
        Access::of(root.path(), &[gate.into()]).prefixes
    }

    #[test]
    fn only_the_projects_package_managers_are_allowed() {
        let prefixes = allowed(&["Cargo.toml"], "cd api && uv run pytest -q");
        for command in ["cargo add", "uv add", "uv run pytest", "pip install", "auto-loop waive"] {
            assert!(prefixes.contains(command), "{command}");
        }
        for command in ["cargo", "cargo publish", "uv run", "npm install", "auto-loop"] {
            assert!(!prefixes.contains(command), "{command}");
        }
    }

    #[test]
    fn a_denied_command_is_allowed_by_its_first_words() {
        let denied = "cd x && git add -A && A=1 python3 -c 'print(1)'";
        assert_eq!(prefixes_to_allow(denied), ["git add", "A=1 python3"]);
    }
}
