//! What a child may run: the gates, the project's package manager and the agent's own commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::package_managers::PackageManager;
use crate::model::AgentNote;
use crate::shell::{self, program_name};

/// For the hosts that do not allow these by themselves.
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

/// After one of these words a command has said what it does, and the rest only selects.
const VERBS: &str = "test check build lint clippy vet nextest unittest --test \
    pytest jest vitest mocha rspec phpunit ruff mypy pyright eslint tsc";

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Access {
    /// A command that starts with these words may be run.
    pub prefixes: BTreeSet<String>,
    /// Folders outside the project that the package managers write to.
    pub caches: BTreeSet<PathBuf>,
}

impl Access {
    pub fn of(root: &Path, gates: &[String]) -> Self {
        let commands: Vec<_> = gates.iter().flat_map(|gate| simple_commands(gate)).collect();
        let words: BTreeSet<_> =
            commands.iter().flat_map(|it| &it.1).map(|word| program_name(word)).collect();
        let mut managers =
            PackageManager::shown(|it| words.contains(it) || root.join(it).is_file());
        // A new project, whose language the agent has yet to choose.
        if managers.is_empty() && gates.is_empty() {
            managers = PackageManager::shown(|program| which::which(program).is_ok());
        }

        let mut prefixes: BTreeSet<_> =
            AgentNote::COMMANDS.map(|ours| format!("auto-loop {ours}")).into();
        for (program, words) in &commands {
            prefixes.extend([prefix(words), prefix(&words[*program..])]);
        }
        prefixes.extend(managers.iter().flat_map(|manager| manager.commands()));
        Self { prefixes, caches: PackageManager::caches(&managers) }
    }
}

/// The prefixes that would allow a command that was denied: each program and its first argument.
pub(super) fn prefixes_to_allow(command: &str) -> Vec<String> {
    let is_subcommand = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase());
    let short = |(program, words): (usize, Vec<&str>)| {
        let has_subcommand = words.get(program + 1).is_some_and(|word| is_subcommand(word));
        words[..=program + usize::from(has_subcommand)].join(" ")
    };
    let prefixes = simple_commands(command).into_iter().map(short);
    prefixes.filter(|prefix| !prefix.starts_with("cd ") && prefix != "cd").collect()
}

/// Enough of a gate to let the agent run one test with it, and no other program.
fn prefix(words: &[&str]) -> String {
    let is_verb = |word: &&str| VERBS.split(' ').any(|verb| verb == program_name(word));
    let is_variable = |word: &&str| word.trim_start_matches('"').starts_with('$');
    let after_verb = words.iter().position(is_verb).map(|at| at + 1);
    let at_variable = words.iter().skip(1).position(is_variable).map(|at| at + 1);
    words[..after_verb.into_iter().chain(at_variable).min().unwrap_or(words.len())].join(" ")
}

/// Returns the assignments and the words of each command in a shell line, as typed. Hosts match
/// their rules against that text, quotes included.
fn simple_commands(line: &str) -> Vec<(usize, Vec<&str>)> {
    let commands = shell::commands(line).into_iter();
    let commands = commands.filter(|it| it.program.is_some_and(|program| program.typed != "for"));
    commands
        .map(|it| {
            (
                it.env.len(),
                it.env.iter().copied().chain(it.words()).map(|word| word.typed).collect(),
            )
        })
        .collect()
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
    fn a_gate_allows_its_own_commands_and_no_others() {
        for (gate, expected) in [
            ("deno test --allow-read", &["deno test"][..]),
            ("node --test tests/", &["node --test"]),
            ("sh run.sh >out 2>&1", &["sh run.sh"]),
            ("sh -c 'a; b \"c\"'", &["sh -c 'a; b \"c\"'"]),
            (
                "cd web && CI=1 make test|tee log",
                &["CI=1 make test", "cd web", "make test", "tee log"],
            ),
            ("for t in *.sh; do sh $t || exit; done", &["exit", "sh"]),
        ] {
            let mut prefixes = allowed(&[], gate);
            prefixes.retain(|prefix| !prefix.starts_with("auto-loop "));
            assert_eq!(Vec::from_iter(prefixes), expected, "{gate}");
        }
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
