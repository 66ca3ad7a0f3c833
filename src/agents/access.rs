//! This module decides what a child may run: the gates, the project's package manager and the
//! agent's own commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::gate_rules::{self, Rule};
use super::package_managers::PackageManager;
use crate::model::AgentNote;
use crate::shell::{self, Command, program_name};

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

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Access {
    /// A command that starts with these words may be run.
    pub prefixes: BTreeSet<String>,
    /// So may one that starts with this text: an interpreter, and the start of a script's path.
    pub scripts: BTreeSet<String>,
    /// The package managers write to these folders outside the project.
    pub caches: BTreeSet<PathBuf>,
}

impl Access {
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
        prefixes.extend(managers.iter().flat_map(|manager| manager.commands()));
        Self { prefixes, scripts, caches: PackageManager::caches(&managers) }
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
