//! This module decides whether a shell line may run, one command at a time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::arguments::Arguments;
use super::files::Files;
use super::launches::Launches;
use super::programs::ProgramKind;
use super::shell_state::ShellState;
use super::{Access, Forbidden, git, tasks};
use crate::shell::{self, Command};

/// A command that is behind more launchers than this counts as hidden.
const MOST_LAUNCHERS: usize = 16;

/// Decides on a line that starts in `folder`.
pub(super) fn check(access: &Access, line: &str, folder: &Path) -> Result<(), Forbidden> {
    let state = ShellState::in_folder(folder);
    let reasons = Checker { access, state: &state, launchers: 0 }.line(line);
    // A sandbox may let an unlisted program run, so any other reason comes first.
    reasons.into_iter().min_by_key(Forbidden::is_unlisted).map_or(Ok(()), Err)
}

/// A checker finds every reason why something may not run in a shell.
#[derive(Clone, Copy)]
struct Checker<'a> {
    access: &'a Access,
    state: &'a ShellState,
    /// What it checks is behind this many launchers.
    launchers: usize,
}

impl Checker<'_> {
    fn line(self, line: &str) -> Vec<Forbidden> {
        let (places, mut reasons) = (&self.access.places, Vec::new());
        let mut states = BTreeMap::<Vec<usize>, ShellState>::new();
        for command in shell::all_commands(line) {
            // A subshell starts as a copy of the shell around it, and changes only that copy.
            let mut shells = (0..=command.subshells.len()).rev().map(|it| &command.subshells[..it]);
            let mut state = shells.find_map(|it| states.get(it)).unwrap_or(self.state).clone();
            for round in state.rounds() {
                let checker = Checker { state: &round, ..self };
                reasons.extend(checker.redirections(&command));
                if !self.access.gate_commands.contains(&command.values()) {
                    reasons.extend(checker.command(&round.words(&command, places)));
                }
            }
            state.follow(&command, &state.words(&command, places), places);
            states.insert(command.subshells, state);
        }
        reasons
    }

    fn redirections(self, command: &Command) -> Vec<Forbidden> {
        let places = &self.access.places;
        let check = |(operator, target)| {
            let target = self.state.value(target, places);
            match operator {
                ">&" if target == "-" || target.parse::<u32>().is_ok() => None,
                ">" | ">>" | ">|" | ">&" | "<>" => places.check_write(&self.path(&target)).err(),
                "<" => places.check_read(&self.path(&target)).err(),
                _ => None,
            }
        };
        command.redirected().into_iter().filter_map(check).collect()
    }

    /// Checks a program with its arguments, and whatever it is to run.
    fn command(self, words: &[String]) -> Vec<Forbidden> {
        let is_granted = self.access.granted.iter().any(|start| words.starts_with(start));
        if words.is_empty() || is_granted || self.access.gate_commands.contains(words) {
            return Vec::new();
        }
        if self.launchers > MOST_LAUNCHERS {
            return vec![Forbidden::Hidden(words[0].clone())];
        }
        let command = Arguments::of(words);
        let launches = Launches::of(&command);
        let inner = Self { launchers: self.launchers + 1, ..self };
        let commands = launches.commands.iter().flat_map(|words| inner.command(words));
        let launched = commands.chain(launches.lines.iter().flat_map(|line| inner.line(line)));

        let mut reasons = self.program(&command);
        reasons.extend(launched.filter(|it| !(launches.runs_dependency && it.is_unlisted())));
        let own_words = &words[..launches.own_words.unwrap_or(words.len())];
        reasons.extend(self.files(&Files::of(&Arguments::of(own_words))));
        reasons
    }

    /// Checks what a program is told to do. Each rule rests on some of the command's first words,
    /// and only an `--allow` that has all of those lifts it.
    fn program(self, command: &Arguments) -> Vec<Forbidden> {
        let (words, kind) = (command.words, ProgramKind::of(command.program));
        let is_allowed = |length: usize| {
            self.access.allowed.iter().any(|it| it.len() >= length && words.starts_with(it))
        };
        let typed = |length: usize| shlex::try_join(words[..length].iter().map(String::as_str));
        let refuse = |reason: fn(String) -> Forbidden, length: Option<usize>| {
            Some(reason(typed(length.filter(|it| !is_allowed(*it))?).unwrap_or_default()))
        };
        let remote = match kind {
            ProgramKind::Remote => Some(1),
            _ if kind.takes_tasks() => tasks::reach_beyond_project(command),
            _ => tasks::shipping_script(command),
        };
        let hidden = match kind {
            ProgramKind::Shell => line_given_to_shell(words),
            _ => (command.program == "eval").then_some(1),
        };
        let is_unlisted = match kind {
            ProgramKind::PackageManager if self.access.managers.contains(command.program) => false,
            ProgramKind::PackageManager | ProgramKind::Unlisted => !self.is_projects_own(&words[0]),
            _ => false,
        };
        // Git has no other rule that allowing it by name could be meant to lift.
        let git_change = git::change_in(command).filter(|_| words[0] != "git" || !is_allowed(1));
        let reasons = [
            refuse(Forbidden::GitState, git_change),
            refuse(Forbidden::Remote, remote),
            refuse(Forbidden::Hidden, hidden),
            refuse(Forbidden::Unlisted, is_unlisted.then_some(1)),
        ];
        reasons.into_iter().flatten().collect()
    }

    fn files(self, files: &Files) -> Vec<Forbidden> {
        let places = &self.access.places;
        let removals = files.removed.iter().map(|it| places.check_removal(&self.path(it)));
        let writes = files.written.iter().map(|it| places.check_write(&self.path(it)));
        let reads = files.read.iter().map(|it| places.check_read(&self.path(it)));
        removals.chain(writes).chain(reads).filter_map(Result::err).collect()
    }

    /// Tells whether `program` is one of the line's functions, or a file that the project holds.
    fn is_projects_own(self, program: &str) -> bool {
        self.state.functions.contains(program)
            || (program.contains('/') && self.access.places.is_open(&self.path(program)))
    }

    fn path(self, word: &str) -> PathBuf {
        self.access.places.resolve(&self.state.folder, word)
    }
}

/// Returns how many words show that a shell runs a line from an argument or from its input, if it
/// does that and not a script.
fn line_given_to_shell(words: &[String]) -> Option<usize> {
    let is_setting = |word: &&String| word.starts_with(['-', '+']) || *word == "pipefail";
    let settings = Vec::from_iter(words[1..].iter().take_while(is_setting));
    let takes_line = |option: &&String| !option.starts_with("--") && option.contains(['c', 's']);
    let has_script = settings.len() + 1 < words.len() || words.iter().any(|it| it == "--version");
    (!has_script || settings.iter().any(takes_line)).then_some(settings.len() + 1)
}
