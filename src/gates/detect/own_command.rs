//! This module finds the project's own way to run its tests: a target, or a runner script.
//! That knows settings and flags which no guess from the manifest does.

use std::os::unix::fs::PermissionsExt;

use super::python_tools::Environment;
use super::{Found, ProjectDir, Test, is_on_path, script, tasks};
use crate::gates::scripts;
use crate::shell::{self, Command, Word, program_name};
use crate::text::{self, is_among};

const SCRIPTS: &str = "script/test scripts/test scripts/test.sh bin/test test.sh runtests.sh \
    run_tests.sh run-tests.sh";
/// A command with one of these words sets a machine up, or tests elsewhere. It cannot run at every turn.
const SETTING_UP: &str = "docker docker-compose podman sudo install sync curl wget tox nox";
const SHELL_WORDS: &str = ": [ [[ break cd command continue declare eval exec exit export for local \
    popd pushd read readonly return set shift shopt trap type ulimit umask unset wait";
/// These are the verbs of cargo that come with a program of their own, which may not be installed.
const CARGO_PLUGINS: &str =
    "audit clippy deny fmt hack insta llvm-cov machete miri nextest tarpaulin udeps";

/// Returns the project's own test command, if it can run here and `runs_tests` holds for the words
/// of some command behind it.
pub fn running(dir: &ProjectDir, runs_tests: impl Fn(&[&str]) -> bool) -> Option<String> {
    let is_fit = |line: &String| {
        let commands = commands_behind(line, dir);
        commands.iter().any(|words| runs_tests(&Vec::from_iter(words.iter().map(String::as_str))))
            && !commands.iter().flatten().any(|word| is_among(word, SETTING_UP))
            && has_its_programs(line, dir)
    };
    let line = tasks::test_commands(dir).chain(script_command(dir)).find(is_fit)?;
    Some(in_environment(&line, dir))
}

/// Detects a project that has nothing but a script to run its tests.
pub fn by_script(dir: &ProjectDir) -> Option<Found> {
    let line = script_command(dir).filter(|_| !dir.is_in_tests_or_docs())?;
    Some(Found::default().with(Test, in_environment(&line, dir)))
}

/// Returns `line` so that it runs in the project's Python environment, if it starts Python.
pub fn in_environment(line: &str, dir: &ProjectDir) -> String {
    Environment::of(dir).around(line, commands_behind(line, dir).into_iter().flatten())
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

/// Returns the words of each command that `line` can be seen to run. A variable such as `${GO:-go}` or
/// `$PYTEST` stands for the program that it is named after.
fn commands_behind(line: &str, dir: &ProjectDir) -> Vec<Vec<String>> {
    let meant = |word: String| match text::words(&word).last() {
        Some(name) if word.starts_with('$') && !word.contains('/') => name.to_lowercase(),
        _ => word,
    };
    let lines = scripts::lines_behind(line, &dir.path());
    let commands = lines.iter().filter(|it| is_shell(it)).flat_map(|it| shell::commands(it));
    let commands = commands.filter(|it| !it.only_prints());
    commands.map(|command| command.values().into_iter().map(meant).collect()).collect()
}

/// Tells whether every program that `line` is sure to start is installed.
pub fn has_its_programs(line: &str, dir: &ProjectDir) -> bool {
    let environment = Environment::of(dir);
    let is_installed = |program: &str| environment.provides(dir, program) || is_on_path(program);
    let lines = scripts::lines_behind(line, &dir.path());
    let plain = lines.iter().filter(|text| is_shell(text) && is_list_of_programs(text));
    plain.flat_map(|text| shell::commands(text)).all(|command| match &command.values()[..] {
        [] => true,
        [cargo, arguments @ ..] if cargo == "cargo" => {
            let verb = arguments.iter().find(|word| !word.starts_with(['+', '-']));
            verb.is_none_or(|it| !is_among(it, CARGO_PLUGINS) || is_on_path(&format!("cargo-{it}")))
        }
        // Only running it would tell what a variable holds, or whether a path gets built.
        [program, ..] => {
            program.contains(['$', '/', '(', '{'])
                || is_among(program, SHELL_WORDS)
                || is_installed(program)
        }
    })
}

/// Tells whether each command of a script names a program, and is sure to run. That does not hold once
/// it defines or reads in functions, has arrays, branches, or looks whether a program is there.
fn is_list_of_programs(script: &str) -> bool {
    let is_unsure = |command: &Command| {
        let is_listed = |it: Word| is_among(it.typed, "case source . command which type hash");
        command.defines.is_some() || command.program.is_some_and(is_listed)
    };
    // The parser keeps no keywords, and an `if` is told by its end.
    !text::has_whole(script, "fi")
        && !script.contains("=(")
        && !shell::all_commands(script).iter().any(is_unsure)
}
