//! This module finds the commands that another command runs for its caller.

use super::arguments::Arguments;
use super::files::search_folders;
use super::programs::{LAUNCHERS, PACKAGE_RUNNERS, ProgramKind};
use super::tasks;
use crate::text::is_among;

#[derive(Default)]
pub(super) struct Launches {
    /// The command's own words end here, if the rest are those of what it runs.
    pub own_words: Option<usize>,
    pub commands: Vec<Vec<String>>,
    pub lines: Vec<String>,
    /// What it runs comes from the project's dependencies, so it may be any program.
    pub runs_dependency: bool,
}

impl Launches {
    pub fn of(command: &Arguments) -> Self {
        let (program, words) = (command.program, command.words);
        let lines = |lines: &[&str]| Self {
            own_words: Some(1),
            lines: lines.iter().map(|line| line.to_string()).collect(),
            ..Self::default()
        };
        let is_setting =
            |word: &str| word.contains('=') || word.starts_with(|it: char| it.is_ascii_digit());
        let first = command.operands.iter().copied().find(|at| !is_setting(&words[*at]));
        match program {
            "command" if command.option("-v -V").is_some_and(|it| it.at == 1) => lines(&[]),
            "trap" => {
                lines(command.operands().first().filter(|it| **it != "-").copied().as_slice())
            }
            "hyperfine" | "concurrently" => lines(&command.operands()),
            "find" => Self::of_find(words),
            "fd" | "fdfind" => Self::of_fd(words),
            "python" => Self::of_python(command),
            _ if is_among(program, LAUNCHERS) || is_among(program, "sudo doas") => {
                Self::starting_at(command, first)
            }
            _ if is_among(program, PACKAGE_RUNNERS) => {
                Self { runs_dependency: true, ..Self::starting_at(command, first) }
            }
            _ if ProgramKind::of(program).takes_tasks() => {
                // Only a shell has an `eval` of its own, so here that is the name of a script.
                let script = tasks::script_in(command).filter(|at| words[*at] != "eval");
                Self { runs_dependency: true, ..Self::starting_at(command, script) }
            }
            _ => Self::default(),
        }
    }

    /// Returns the command that starts at a word, and any line that an option before it gives.
    fn starting_at(command: &Arguments, start: Option<usize>) -> Self {
        let (own, launched) = command.words.split_at(start.unwrap_or(command.words.len()));
        let line = Arguments::of(own).value("-c --call -S --split-string").map(String::from);
        let mut launches =
            Self { own_words: start, lines: Vec::from_iter(line), ..Self::default() };
        match launched {
            [line, ..] if line.contains(' ') && !line.starts_with(['/', '.']) => {
                launches.lines.push(launched.join(" "));
            }
            words => launches.commands.push(words.into()),
        }
        launches
    }

    fn of_python(command: &Arguments) -> Self {
        let module = command.option("-m -c").filter(|option| {
            option.name == "-m" && command.operands.first().is_none_or(|at| *at > option.at)
        });
        let Some(module) = module else { return Self::default() };
        let name = module.value.map(String::from);
        let words = name.into_iter().chain(command.words[module.at + 1..].iter().cloned());
        let commands = vec![words.collect()];
        Self { own_words: Some(module.at), commands, runs_dependency: true, ..Self::default() }
    }

    fn of_find(words: &[String]) -> Self {
        let actions = words.split(|word| is_among(word, "-exec -execdir -ok -okdir")).skip(1);
        let actions =
            actions.filter_map(|action| action.split(|word| is_among(word, "; +")).next());
        let folders = search_folders(words);
        Self { commands: actions.flat_map(|it| in_each(&folders, it)).collect(), ..Self::default() }
    }

    fn of_fd(words: &[String]) -> Self {
        let Some(at) = words.iter().position(|word| is_among(word, "-x -X --exec --exec-batch"))
        else {
            return Self::default();
        };
        let mut action = words[at + 1..].to_vec();
        if !action.iter().any(|word| word.contains('{')) {
            action.push("{}".into());
        }
        let operands = Arguments::of(&words[..at]).operands();
        let folders = operands.get(1..).filter(|it| !it.is_empty()).unwrap_or(&["."]);
        Self { own_words: Some(at), commands: in_each(folders, &action), ..Self::default() }
    }
}

/// Returns `action` as it runs on a file that is found in each of the folders.
fn in_each(folders: &[&str], action: &[String]) -> Vec<Vec<String>> {
    let in_folder = |folder: &&str| {
        let found = format!("{folder}/{{}}");
        action.iter().map(|word| if word == "{}" { found.clone() } else { word.clone() }).collect()
    };
    folders.iter().map(in_folder).collect()
}
