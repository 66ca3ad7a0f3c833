//! This module detects the gates of a Makefile or a justfile with a target that runs the tests.

use super::{Build, Found, Lint, ProjectDir, Test, Typecheck, own_command, script};
use crate::ecosystems::TOOLS;
use crate::gates::scripts;
use crate::shell::{self, TaskRunner};

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    TaskRunner::ALL.into_iter().find_map(|runner| {
        let test = test_commands_of(runner, dir).next()?;
        let others = [Lint, Typecheck, Build].into_iter().filter_map(|kind| {
            let line = command_for(runner, &kind.to_string(), dir)?;
            let is_gate = match kind {
                // A `build` that makes an image is not about whether the code compiles.
                Build => !scripts::words_behind(&line, &dir.path()).contains("docker"),
                // As with every other linter, one that is not installed is no gate.
                _ => own_command::has_its_programs(&line, dir),
            };
            is_gate.then_some((kind, line))
        });
        Some(others.chain([(Test, test)]).fold(Found::default(), |found, (kind, line)| {
            found.with(kind, own_command::in_environment(&line, dir))
        }))
    })
}

/// Returns the commands for the targets that may run the tests, the likeliest first.
pub fn test_commands(dir: &ProjectDir) -> impl Iterator<Item = String> {
    TaskRunner::ALL.into_iter().flat_map(|runner| test_commands_of(runner, dir))
}

fn test_commands_of(runner: TaskRunner, dir: &ProjectDir) -> impl Iterator<Item = String> {
    ["test", "tests", "check"].into_iter().filter_map(move |target| {
        command_for(runner, target, dir).filter(|line| target != "check" || runs_tests(line, dir))
    })
}

/// Tells whether a `check` target runs tests, as GNU's conventions have it, and not only linters.
fn runs_tests(line: &str, dir: &ProjectDir) -> bool {
    let lines = scripts::task_lines_behind(line, &dir.path());
    lines.iter().flat_map(|line| scripts::all_commands(line)).any(|command| {
        let words = command.launched();
        let is_linter = |word: &String| {
            let name = shell::program_name(word);
            TOOLS.iter().any(|tool| tool.kind != Test && tool.is_started_by(name))
        };
        let starts_own_program = words.first().is_some_and(|it| it.starts_with("./"));
        let has = |part: &str| words.iter().any(|word| word.to_lowercase().contains(part));
        let is_formatter = has("--check");
        (has("test") || (starts_own_program && !has("lint")))
            && !is_formatter
            && !words.iter().any(is_linter)
            && words.first().is_some_and(|program| program != "test")
    })
}

/// Returns the command for `target`, if there is such a target and it can be a gate.
fn command_for(runner: TaskRunner, target: &str, dir: &ProjectDir) -> Option<String> {
    let line = format!("{} {target}", runner.program());
    let recipes = scripts::recipes(runner, &dir.path())?;
    // make takes such a target for the folder of that name, and passes without running anything.
    let is_up_to_date = matches!(runner, TaskRunner::Make)
        && dir.has(target)
        && recipes.prerequisites(target).is_empty()
        && !recipes.prerequisites(".PHONY").contains(&target);
    (recipes.has(target) && !is_up_to_date && script::tasks_only_check(&line, dir)).then_some(line)
}
