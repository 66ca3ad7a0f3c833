//! This module tells whether a script of the project's can serve as a gate.

use crate::shell::{self, Command};

/// Tells whether the script ends by itself and rewrites none of the files that it checks.
pub fn only_checks(script: &str) -> bool {
    !rewrites(script) && !commands(script).iter().any(|words| watches(words))
}

fn watches(words: &[String]) -> bool {
    let has = |any: &[&str]| has_any(words, any);
    // To these, `-w` means a workspace or workers.
    let is_short_form = has(&["-w"]) && !has(&["npm", "pnpm", "jest"]);
    is_short_form || has(&["--watch", "--watchAll", "--watchAll=true", "watch", "nodemon"])
}

pub fn rewrites(script: &str) -> bool {
    commands(script).iter().any(|words| {
        let has = |any: &[&str]| has_any(words, any);
        let formats = has(&["fmt", "black", "isort"]) || has(&["ruff"]) && has(&["format"]);
        has(&["--fix", "--write", "--apply"])
            || formats && !has(&["--check", "--check-only", "--diff"])
    })
}

/// Tells whether the script only prints and exits, like the one that `npm init` writes.
pub fn is_placeholder(script: &str) -> bool {
    let mut programs = shell::commands(script).into_iter().filter_map(|command| command.program);
    programs.all(|program| ["echo", "exit", "true", ":"].contains(&program.typed))
}

pub fn words(script: &str) -> Vec<String> {
    commands(script).concat()
}

/// Returns the words of each command, quoted commands included. `jest@29` counts as two words.
fn commands(script: &str) -> Vec<Vec<String>> {
    let words = |command: &Command| {
        command.values().iter().flat_map(|word| word.split('@')).map(str::to_owned).collect()
    };
    let mut all = Vec::new();
    for command in shell::commands(script) {
        all.push(words(&command));
        // One quoted word is an argument, and no command.
        all.extend(command.inner_commands().iter().filter(|it| !it.args.is_empty()).map(words));
    }
    all
}

fn has_any(words: &[String], any: &[&str]) -> bool {
    words.iter().any(|word| any.contains(&word.as_str()))
}
