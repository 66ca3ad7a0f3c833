//! This module looks behind a gate's line, into the scripts and recipes that it calls.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use serde_json::Value;

use crate::ecosystems::parse_jsonc;
use crate::shell::{self, Command, Recipes, ScriptCall, TaskRunner, program_name};

/// A longer file is a program, and no script of a few commands.
const LONGEST_SCRIPT: u64 = 64 << 10;

/// This is a shell line, after the folder that it runs in.
type Line = (PathBuf, String);

/// Returns the `scripts` of the `package.json` in `folder`, or null.
pub fn package_scripts(folder: &Path) -> Value {
    parse_jsonc(&read(&folder.join("package.json")))["scripts"].clone()
}

/// Returns the recipes that `runner` knows in `folder`, with their variables filled in.
pub fn recipes(runner: TaskRunner, folder: &Path) -> Option<Recipes> {
    let file = runner.files().into_iter().map(|name| folder.join(name)).find(|it| it.exists())?;
    let included = |pattern: &str| read_matching(&folder.join(pattern));
    Some(Recipes::with_includes(&read(&file), &included).expanded())
}

/// Returns the words of `line` and of all that it can be seen to call, each without its folder.
pub fn words_behind(line: &str, folder: &Path) -> BTreeSet<String> {
    let lines = lines_behind(line, folder);
    let words = lines.iter().flat_map(|line| all_commands(line)).flat_map(|it| it.values());
    words.map(|word| program_name(&word).to_owned()).collect()
}

/// Returns `line`, and the script files, package scripts and lines of recipes that it can be seen to call.
pub fn lines_behind(line: &str, folder: &Path) -> BTreeSet<String> {
    follow(line, folder, |command, folder| {
        tasks_called_by(command, folder).or_else(|| Some(vec![script_called_by(command, folder)?]))
    })
}

/// Does the same, but opens no script file.
pub fn task_lines_behind(line: &str, folder: &Path) -> BTreeSet<String> {
    follow(line, folder, tasks_called_by)
}

fn follow(
    line: &str,
    folder: &Path,
    called_by: fn(&Command, &Path) -> Option<Vec<Line>>,
) -> BTreeSet<String> {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![(folder.to_owned(), line.to_owned())]);
    while let Some((folder, line)) = waiting.pop() {
        if seen.insert((folder.clone(), line.clone())) {
            for (below, command) in placed_commands(&line) {
                let folder = entered(&folder, below).unwrap_or_else(|| folder.clone());
                waiting.extend(called_by(&command, &folder).into_iter().flatten());
            }
        }
    }
    seen.into_iter().map(|(_, line)| line).collect()
}

/// Returns the commands of `line`, with those in its quoted arguments and without those that only print.
pub(super) fn all_commands(line: &str) -> Vec<Command<'_>> {
    placed_commands(line).into_iter().map(|(_, command)| command).collect()
}

/// Returns those commands, each after the path to the folder that it runs in.
fn placed_commands(line: &str) -> Vec<(PathBuf, Command<'_>)> {
    let mut placed = Vec::new();
    for (folder, command) in shell::with_folders(shell::commands(line)) {
        if !command.only_prints() {
            let inner = shell::with_folders(command.inner_commands());
            placed.extend(inner.into_iter().map(|(below, it)| (folder.join(below), it)));
            placed.push((folder, command));
        }
    }
    placed
}

/// Scripts may call each other's folders in a circle, so each folder must have one name.
fn entered(folder: &Path, below: impl AsRef<Path>) -> Option<PathBuf> {
    folder.join(below).canonicalize().ok()
}

/// Returns the lines of the recipes or package scripts that `command` runs, if it is of that kind.
fn tasks_called_by(command: &Command, folder: &Path) -> Option<Vec<Line>> {
    let words = command.values();
    // Any wrapper may stand before the runner.
    let by_recipes = (0..words.len()).find_map(|at| {
        let runner =
            TaskRunner::ALL.into_iter().find(|it| it.program() == program_name(&words[at]));
        recipe_lines(runner?, &words[at + 1..], folder)
    });
    by_recipes.or_else(|| script_lines(&ScriptCall::of(command)?, folder))
}

fn recipe_lines(runner: TaskRunner, arguments: &[String], folder: &Path) -> Option<Vec<Line>> {
    let below = arguments.iter().skip_while(|word| *word != "-C").nth(1);
    let folder = entered(folder, below.map_or("", String::as_str))?;
    let recipes = recipes(runner, &folder)?;
    let mut waiting: Vec<_> = arguments.iter().map(String::as_str).collect();
    let (mut seen, mut lines) = (BTreeSet::new(), Vec::new());
    while let Some(name) = waiting.pop() {
        if seen.insert(name) {
            waiting.extend(recipes.prerequisites(name));
            lines.extend(recipes.steps(name).into_iter().map(|line| (folder.clone(), line)));
        }
    }
    Some(lines)
}

fn script_lines(call: &ScriptCall, folder: &Path) -> Option<Vec<Line>> {
    let folder = entered(folder, &call.folder)?;
    let scripts = package_scripts(&folder);
    let lines = call.names(&scripts).into_iter().filter_map(|name| scripts[name].as_str());
    Some(lines.map(|line| (folder.clone(), line.to_owned())).collect())
}

fn script_called_by(command: &Command, folder: &Path) -> Option<Line> {
    let is_shell = |word: &&String| ["sh", "bash", ".", "source"].contains(&word.as_str());
    let words = command.launched();
    let script = words.iter().find(|word| !is_shell(word) && !word.starts_with('-'))?;
    let path = folder.join(script);
    let is_script = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_SCRIPT);
    is_script.then(|| (folder.to_owned(), read(&path)))
}

/// Returns the text of all the files that `pattern` names. Only its last part may have wildcards.
fn read_matching(pattern: &Path) -> String {
    let matching = || {
        let name = GlobBuilder::new(pattern.file_name()?.to_str()?).build().ok()?.compile_matcher();
        let entries = pattern.parent()?.read_dir().ok()?.flatten();
        let files = entries.filter(|it| name.is_match(it.file_name())).map(|it| it.path());
        Some(BTreeSet::from_iter(files))
    };
    matching().into_iter().flatten().map(|file| read(&file) + "\n").collect()
}

fn read(path: &Path) -> String {
    path.is_file().then(|| fs_err::read_to_string(path).ok()).flatten().unwrap_or_default()
}
