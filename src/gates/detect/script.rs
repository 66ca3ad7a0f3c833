//! This module tells whether a script of the project's can serve as a gate.

use super::ProjectDir;
use crate::gates::scripts::{all_commands, task_lines_behind};
use crate::shell::{self, Command, program_name};

/// To these programs `-w` means to watch, or to write. To others it means warnings, workers or a workspace.
const TAKING_SHORT_FLAG: [&str; 16] = [
    "tsc",
    "vue-tsc",
    "vitest",
    "mocha",
    "_mocha",
    "ava",
    "webpack",
    "rollup",
    "vite",
    "babel",
    "gofmt",
    "goimports",
    "gofumpt",
    "golines",
    "shfmt",
    "prettier",
];
const WATCHERS: [&str; 6] = ["watch", "nodemon", "watchexec", "ptw", "pytest-watch", "entr"];
const WATCHING_FLAGS: [&str; 4] = ["--watch", "--watch=true", "--watchAll", "--watchAll=true"];
const WRITING_FLAGS: [&str; 3] = ["--fix", "--write", "--apply"];
/// Each row has a verb, and the programs that watch or rewrite when it follows them.
const WATCHING_VERB: (&str, &[&str]) = ("watch", &["cargo", "vitest", "tsx", "dotnet", "gulp"]);
const FORMATTING_VERBS: [(&str, &[&str]); 2] = [
    ("fmt", &["cargo", "go", "deno", "dprint", "terraform", "tofu", "zig", "taplo", "hatch"]),
    ("format", &["ruff"]),
];
const FORMATTERS: [&str; 2] = ["black", "isort"];
/// With one of these, a formatter only reports.
const REPORTING_FLAGS: [&str; 5] = ["--check", "-check", "--check-only", "--diff", "-c"];

/// Tells whether `line`, and every recipe and package script that it calls, can be a gate.
pub fn tasks_only_check(line: &str, dir: &ProjectDir) -> bool {
    task_lines_behind(line, &dir.path()).iter().all(|line| only_checks(line))
}

/// Tells whether the script ends by itself and rewrites none of the files that it checks.
pub fn only_checks(script: &str) -> bool {
    !commands(script).iter().any(|words| watches_or_rewrites(words))
}

fn watches_or_rewrites(words: &[String]) -> bool {
    let words: Vec<_> = words.iter().map(|word| program_name(word)).collect();
    // A script that reads its own flags compares with them, or has them as the patterns of a `case`.
    let Some((program, arguments)) = words.split_first() else { return false };
    if ["[", "[[", "test"].contains(program) {
        return false;
    }
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    let has_flag = |any: &[&str]| arguments.iter().any(|word| any.contains(word));
    let has_verb = |(verb, programs): (&str, &[&str])| {
        let after = words.iter().skip_while(|word| !programs.contains(word)).skip(1);
        after.copied().find(|word| !word.starts_with(['-', '+'])) == Some(verb)
    };
    let is_turned_off =
        words.windows(2).any(|it| WATCHING_FLAGS.contains(&it[0]) && it[1] == "false");
    let watches = (has_flag(&WATCHING_FLAGS) && !is_turned_off)
        || (WATCHERS.contains(program) && (*program != "watch" || !arguments.is_empty()))
        || has(&["nodemon"])
        || has_verb(WATCHING_VERB);
    let formats = has(&FORMATTERS) || FORMATTING_VERBS.into_iter().any(has_verb);
    let rewrites = has_flag(&WRITING_FLAGS) || (formats && !has_flag(&REPORTING_FLAGS));
    watches || rewrites || (has(&TAKING_SHORT_FLAG) && has_flag(&["-w"]))
}

/// Tells whether the script only prints and exits, like the one that `npm init` writes.
pub fn is_placeholder(script: &str) -> bool {
    let mut programs = shell::commands(script).into_iter().filter_map(|command| command.program);
    programs.all(|program| ["echo", "exit", "true", ":"].contains(&program.typed))
}

/// Returns the words of each command, quoted commands included. `jest@29` counts as two words.
fn commands(script: &str) -> Vec<Vec<String>> {
    let words = |command: &Command| {
        command.values().iter().flat_map(|word| word.split('@')).map(str::to_owned).collect()
    };
    all_commands(script).iter().map(words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_watches_or_rewrites_only_for_a_program_that_takes_it_so() {
        for script in [
            "ruby -w -Ilib test/calc_test.rb",
            "/usr/bin/npm test -w pkg",
            "yarn -w test",
            "cc -w a.c && grep -w ok log",
            "cargo +nightly fmt --all -- --check",
            "cargo test fmt watch",
            "go test ./fmt ./watch",
            "terraform fmt -check",
            "gofmt -l .",
            "jest --watch false",
            "echo fmt; echo 'try eslint --fix'",
            "if [ \"$1\" = --fix ]; then exit 2; fi",
            "case $1 in\n--watch) exit 2;;\nwatch) exit 2;;\nesac",
        ] {
            assert!(only_checks(script), "{script}");
        }
        for script in [
            "tsc -w",
            "npx mocha@10 -w",
            "node_modules/.bin/vitest watch",
            "watch -n 1 make test",
            "cargo watch -x test",
            "concurrently 'jest --watchAll' tsc",
            "cargo +nightly fmt",
            "go fmt ./...",
            "gofmt -w .",
            "python -m black .",
            "ruff format",
            "eslint --fix .",
        ] {
            assert!(!only_checks(script), "{script}");
        }
    }
}
