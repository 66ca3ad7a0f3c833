//! This module decides what a child may do, whichever its host: what an engineer does inside the
//! project. It may not change git's state, reach other machines, or write elsewhere.
//!
//! A line is judged by its text. That stops mistakes and not an attacker, since a child may run
//! code that it wrote.

mod arguments;
mod files;
mod forbidden;
mod gate_rules;
mod git;
mod launches;
mod line;
mod package_managers;
mod patterns;
mod places;
mod programs;
mod shell_state;
mod tasks;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(super) use self::programs::SHELLS;
use super::{Denial, Remedy};
use crate::model::AgentNote;
use crate::shell::{self, Command, program_name};
pub(super) use forbidden::Forbidden;
use package_managers::PackageManager;
pub(super) use patterns::Pattern;
use places::Places;

/// This tells the child the rules in one line.
pub(super) const SUMMARY: &str = "You may read, search and edit the project, and run its \
    interpreters, runners, linters and package managers. You may not change git's state, use network \
    or cloud tools, write outside the project and the temporary folder, or wrap commands in `sh -c`.";

/// A remedy names at most this many things to allow.
const MOST_TO_ALLOW: usize = 10;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Access {
    places: Places,
    /// A command that starts with these words may run, whatever it does.
    granted: BTreeSet<Vec<String>>,
    /// So may exactly these commands.
    gate_commands: BTreeSet<Vec<String>>,
    /// The user has allowed these starts. Each lifts only the rules that its own words break.
    allowed: BTreeSet<Vec<String>>,
    /// These are the programs of the project's package managers.
    managers: BTreeSet<String>,
}

impl Access {
    /// Returns the access to the project in `root`, whose gates and checks are `gates`.
    pub fn of(root: &Path, gates: &[String]) -> Self {
        let commands: Vec<_> = gates.iter().flat_map(|gate| shell::commands(gate)).collect();
        let words = commands.iter().flat_map(Command::words);
        let words: BTreeSet<_> = words.map(|word| program_name(word.typed)).collect();
        let mut managers = PackageManager::used_in(root, &words);
        // The project is new, and the agent has yet to choose its language.
        if managers.is_empty() && gates.is_empty() {
            managers = PackageManager::with_sign(|program| which::which(program).is_ok());
        }
        let mut access = Self {
            places: Places::around(root, PackageManager::caches(&managers)),
            managers: managers.iter().flat_map(|it| it.programs()).map(Into::into).collect(),
            ..Self::default()
        };

        // What is allowed anyway gets no grant, so a gate's `rm -rf $OUT` does not open every path.
        let starts = gates.iter().flat_map(|gate| gate_rules::starts(gate));
        let starts: Vec<_> = starts.filter(|start| access.check_line(start).is_err()).collect();
        let ours = AgentNote::COMMANDS.map(|ours| format!("auto-loop {ours}"));
        starts.iter().chain(&ours).for_each(|start| access.grant(shell::first_command(start)));
        access.gate_commands = commands.iter().map(Command::values).collect();
        access
    }

    /// Adds one of the user's `--allow`s: the start of a command, or a path that is no program.
    pub fn allow(&mut self, entry: &str) {
        let words = shell::first_command(entry);
        let Some(first) = words.first() else { return };
        let is_path = ["/", "./", "../", "~/"].iter().any(|start| entry.starts_with(start));
        if is_path && which::which(self.places.resolve(self.root(), first)).is_err() {
            self.places.open_by_name(entry);
        }
        if let Some(manager) = PackageManager::of_program(first) {
            self.places.caches.extend(PackageManager::caches(&[manager]));
        }
        self.allowed.insert(words);
    }

    /// Lets every command run that starts with `words`.
    pub fn grant(&mut self, words: Vec<String>) {
        self.granted.insert(words);
    }

    pub fn root(&self) -> &Path {
        &self.places.root
    }

    /// Returns the package managers' caches, and the paths that the user has allowed.
    pub fn other_places(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.places.caches.iter().chain(&self.places.named)
    }

    /// Returns the paths that the user has allowed.
    pub fn named_places(&self) -> impl Iterator<Item = &PathBuf> {
        self.places.named.iter()
    }

    /// Returns the names in the project's root that hold git's state or a host's settings.
    pub fn protected_names(&self) -> impl Iterator<Item = &'static str> {
        self.places.protected()
    }

    /// Returns every place that may be written.
    pub fn open_places(&self) -> impl Iterator<Item = &PathBuf> {
        self.places.open()
    }

    /// Decides whether a shell line may run in the project's root. It does no I/O.
    pub fn check_line(&self, line: &str) -> Result<(), Forbidden> {
        self.check_line_in(line, self.root())
    }

    pub fn check_line_in(&self, line: &str, folder: &Path) -> Result<(), Forbidden> {
        line::check(self, line, folder)
    }

    /// Decides whether a file may be written. A relative path starts at the project's root.
    pub fn check_write(&self, path: &Path) -> Result<(), Forbidden> {
        self.places.check_write(&self.root().join(path))
    }

    /// Decides whether a file may be read. A relative path starts at the project's root.
    pub fn check_read(&self, path: &Path) -> Result<(), Forbidden> {
        self.places.check_read(&self.root().join(path))
    }

    /// Returns the denial of `what`, or `None` if it passes `check`. Its remedy is tried here, so
    /// it names everything that stands in the way.
    pub fn denial(
        &self,
        what: &str,
        check: impl Fn(&Self) -> Result<(), Forbidden>,
    ) -> Option<Denial> {
        let why = check(self).err()?.to_string();
        let (mut wider, mut entries) = (self.clone(), Vec::new());
        while let Some(entry) = check(&wider).err().and_then(|it| it.to_allow(&self.places))
            && entries.len() < MOST_TO_ALLOW
        {
            wider.allow(&entry);
            entries.push(entry);
        }
        let remedy = if check(&wider).is_ok() { Remedy::Allow(entries) } else { Remedy::None };
        Some(Denial { what: what.into(), why, remedy })
    }
}
