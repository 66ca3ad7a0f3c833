//! This module finds the project's own way to run its tests: a `test` target, or a runner script.
//! That knows settings and flags which no guess from the manifest does.

use std::os::unix::fs::PermissionsExt;

use super::python_tools::Environment;
use super::{Found, ProjectDir, Test, is_on_path, script, tasks};
use crate::gates::scripts;
use crate::shell::{self, program_name};

const SCRIPTS: &str = "script/test scripts/test scripts/test.sh bin/test test.sh runtests.sh \
    run_tests.sh run-tests.sh";
/// A command with one of these words sets a machine up, or tests elsewhere. It cannot run at every turn.
const SETTING_UP: &str = "docker docker-compose podman sudo install sync curl wget tox nox";
const SHELL_WORDS: &str = ". : [ [[ case cd command declare do done echo elif else esac eval exit \
    export fi for function if local popd pushd read return set shift source then trap type unset \
    until wait while { }";
const CARGO_VERBS: &str = "build check doc run test";

/// Returns the project's own test command, if it can run here and `runs_tests` holds for the words
/// of some command behind it.
pub fn running(dir: &ProjectDir, runs_tests: impl Fn(&[&str]) -> bool) -> Option<String> {
    let is_fit = |line: &String| {
        let commands = commands_behind(line, dir);
        commands.iter().any(|words| runs_tests(&Vec::from_iter(words.iter().map(String::as_str))))
            && !commands.iter().flatten().any(|word| is_among(SETTING_UP, word))
            && has_its_programs(line, dir)
    };
    let line = tasks::test_command(dir).into_iter().chain(script_command(dir)).find(is_fit)?;
    Some(in_environment(&line, dir))
}

/// Detects a project that has nothing but a script to run its tests.
pub fn by_script(dir: &ProjectDir) -> Option<Found> {
    let line = script_command(dir).filter(|_| !dir.is_in_tests_or_docs())?;
    Some(Found::default().with(Test, in_environment(&line, dir)))
}

/// Returns `line` so that it runs in the project's Python environment, if it starts Python.
pub fn in_environment(line: &str, dir: &ProjectDir) -> String {
    let programs =
        commands_behind(line, dir).into_iter().flat_map(|words| words.into_iter().next());
    Environment::of(dir).around(line, programs)
}

/// Tells whether `words` start `program`, and have one of `verbs`.
pub fn calls(words: &[&str], program: &str, verbs: &[&str]) -> bool {
    let mut from_program = words.iter().skip_while(|word| program_name(word) != program);
    from_program.any(|word| verbs.contains(word))
}

fn script_command(dir: &ProjectDir) -> Option<String> {
    SCRIPTS.split_whitespace().find_map(|path| {
        let text = dir.read(path);
        if script::is_placeholder(&text) || !script::only_checks(&text) {
            return None;
        }
        let mode = dir.path().join(path).metadata().ok()?.permissions().mode();
        let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
        match shebang {
            Some(_) if mode & 0o100 != 0 => Some(format!("./{path}")),
            Some(line) if line.contains("bash") => Some(format!("bash {path}")),
            _ => is_shell(&text).then(|| format!("sh {path}")),
        }
    })
}

fn is_shell(script: &str) -> bool {
    let shebang = script.lines().next().filter(|line| line.starts_with("#!"));
    shebang.is_none_or(|line| line.split([' ', '/']).any(|word| word.ends_with("sh")))
}

/// Returns the words of each command that `line` can be seen to run.
fn commands_behind(line: &str, dir: &ProjectDir) -> Vec<Vec<String>> {
    let lines = scripts::lines_behind(line, &dir.path());
    let commands =
        lines.iter().filter(|text| is_shell(text)).flat_map(|text| shell::commands(text));
    commands.map(|command| command.values()).collect()
}

/// Tells whether every program that `line` can be seen to start is installed.
pub fn has_its_programs(line: &str, dir: &ProjectDir) -> bool {
    let environment = Environment::of(dir);
    let is_installed = |program: &str| environment.provides(dir, program) || is_on_path(program);
    commands_behind(line, dir).iter().all(|words| match &words[..] {
        [] => true,
        [cargo, verb, ..] if cargo == "cargo" && !is_among(CARGO_VERBS, verb) => {
            is_on_path(&format!("cargo-{verb}"))
        }
        // Only running it would tell what a variable holds, or whether a path gets built.
        [program, ..] => {
            program.contains(['$', '/', '('])
                || is_among(SHELL_WORDS, program)
                || is_installed(program.trim_start_matches(['-', '@']))
        }
    })
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}
