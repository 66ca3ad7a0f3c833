//! This module looks behind a gate's line, into the scripts and recipes that it calls.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::ecosystems::parse_jsonc;
use crate::shell::{self, Command, Recipes, TaskRunner};

/// A longer file is a program, and no script of a few commands.
const LONGEST_SCRIPT: u64 = 64 << 10;
const SCRIPT_RUNNERS: [&str; 7] = ["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"];

/// Returns the `scripts` of the `package.json` in `folder`, or null.
pub fn package_scripts(folder: &Path) -> Value {
    parse_jsonc(&fs_err::read_to_string(folder.join("package.json")).unwrap_or_default())["scripts"]
        .clone()
}

/// Returns the words of `line` and of all that it can be seen to call, each without its folder.
pub fn words_behind(line: &str, folder: &Path) -> BTreeSet<String> {
    let lines = lines_behind(line, folder);
    let words = lines.iter().flat_map(|line| all_commands(line)).flat_map(|it| it.values());
    words.map(|word| shell::program_name(&word).to_owned()).collect()
}

/// Returns `line`, and the scripts and the lines of recipes that it can be seen to call.
pub fn lines_behind(line: &str, folder: &Path) -> BTreeSet<String> {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![line.to_owned()]);
    while let Some(line) = waiting.pop() {
        if seen.insert(line.clone()) {
            waiting.extend(all_commands(&line).iter().flat_map(|it| called_by(it, folder)));
        }
    }
    seen
}

/// Returns the commands of `line`, with those in its quoted arguments.
pub(super) fn all_commands(line: &str) -> Vec<Command<'_>> {
    let commands = shell::commands(line).into_iter();
    commands.flat_map(|it| it.inner_commands().into_iter().chain([it])).collect()
}

/// Returns the shell lines that `command` runs in its turn.
fn called_by(command: &Command, folder: &Path) -> Vec<String> {
    let words = command.launched();
    let Some((program, names)) = words.split_first() else { return Vec::new() };
    if let Some(runner) = TaskRunner::ALL.iter().find(|runner| runner.program() == program) {
        let recipes =
            Recipes::parse(&runner.files().map(|file| read(&folder.join(file))).join("\n"));
        let lines = |name: &String| {
            let earlier =
                recipes.prerequisites(name).into_iter().map(|it| format!("{program} {it}"));
            earlier.chain(recipes.steps(name)).collect::<Vec<_>>()
        };
        return names.iter().flat_map(lines).collect();
    }
    if SCRIPT_RUNNERS.contains(&program.as_str()) {
        let is_named = |script: &str| {
            let matches = |name: &String| {
                name.strip_suffix('*').map_or(name == script, |it| script.starts_with(it))
            };
            names.iter().any(matches)
        };
        let scripts = package_scripts(folder);
        let named = scripts.as_object().into_iter().flatten().filter(|(name, _)| is_named(name));
        return named.filter_map(|(_, line)| line.as_str().map(Into::into)).collect();
    }
    let script =
        if ["sh", "bash"].contains(&program.as_str()) { names.first() } else { Some(program) };
    script.map(|script| read(&folder.join(script))).into_iter().collect()
}

fn read(path: &Path) -> String {
    let is_script = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_SCRIPT);
    is_script.then(|| fs_err::read_to_string(path).ok()).flatten().unwrap_or_default()
}
