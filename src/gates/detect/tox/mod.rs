//! This module reads how tox would run a project's tests, so that they can run the same way in the
//! environment that the project already has. tox itself would install the project anew for each run.

use serde_json::Value;

use super::ProjectDir;
use super::python_tools::PYPROJECT;
use crate::shell;

/// These flags choose or configure tests. Others may need a plugin that only tox installs.
const FLAGS_WITH_VALUE: [&str; 8] =
    ["-m", "-k", "-W", "-c", "--ignore", "--deselect", "--ds", "--pyargs"];
const PYTEST_FLAGS: [&str; 3] = ["--doctest-", "--ignore", "--import-mode"];
/// These flags may be followed by a path that names no tests.
const FLAGS_WITH_PATH: [&str; 4] = ["--cov", "--cov-config", "--basetemp", "--rootdir"];

/// An invocation is tox's test command, without its interpreter.
pub struct Invocation {
    /// These are the assignments of variables, each as a shell word.
    pub variables: Vec<String>,
    pub arguments: Vec<String>,
}

/// These are the settings of tox's default environment.
#[derive(Default)]
struct TestEnv {
    commands: Vec<String>,
    variables: Vec<(String, String)>,
    changes_folder: bool,
}

pub fn is_configured(dir: &ProjectDir) -> bool {
    !TestEnv::of(dir).commands.is_empty()
}

pub fn invocation(dir: &ProjectDir) -> Option<Invocation> {
    let env = Some(TestEnv::of(dir)).filter(|env| !env.changes_folder)?;
    let arguments = env.commands.iter().find_map(|line| test_arguments(&filled_in(line), dir))?;
    let assignment = |(name, value): &(String, String)| {
        let value = Some(filled_in(value)).filter(|value| !value.contains('{'))?;
        // Such a variable is about tox's own reports, or is set by auto-loop as it must be.
        let is_ours = name.starts_with("COVERAGE") || name.contains("BYTECODE");
        (!is_ours).then(|| Some(format!("{name}={}", shlex::try_quote(&value).ok()?)))?
    };
    Some(Invocation { variables: env.variables.iter().filter_map(assignment).collect(), arguments })
}

impl TestEnv {
    fn of(dir: &ProjectDir) -> Self {
        let in_pyproject = &dir.toml(PYPROJECT)["tool"]["tox"];
        let legacy = in_pyproject["legacy_tox_ini"].as_str().unwrap_or_default();
        let all = [
            Self::from_ini(&dir.read("tox.ini")),
            Self::from_ini(&dir.read("setup.cfg")),
            Self::from_ini(legacy),
            Self::from_toml(&in_pyproject["env_run_base"]),
            Self::from_toml(&dir.toml("tox.toml")["env_run_base"]),
        ];
        all.into_iter().find(|env| !env.commands.is_empty()).unwrap_or_default()
    }

    fn from_ini(text: &str) -> Self {
        let (mut env, mut key) = (Self::default(), "");
        let text = text.replace("\\\n", " ");
        let section = text.lines().skip_while(|line| line.trim_end() != "[testenv]").skip(1);
        for mut line in section.take_while(|line| !line.starts_with('[')) {
            if !line.starts_with([' ', '\t', '#', ';']) && !line.trim().is_empty() {
                (key, line) = line.split_once(['=', ':']).unwrap_or_default();
            }
            let line = line.trim();
            // A line such as `py38: pytest -x` is for some environments only.
            let first_word = line.split_whitespace().next().unwrap_or("#");
            if first_word.starts_with(['#', ';']) || first_word.ends_with(':') {
                continue;
            }
            match (key.trim(), line.split_once('=')) {
                ("commands", _) => env.commands.push(line.to_owned()),
                ("setenv" | "set_env", Some((name, value))) => {
                    env.variables.push((name.trim().to_owned(), value.trim().to_owned()));
                }
                ("changedir" | "change_dir", _) => env.changes_folder = true,
                _ => {}
            }
        }
        env
    }

    fn from_toml(table: &Value) -> Self {
        let line = |command: &Value| {
            // A table stands for the user's arguments, and may have a default.
            let words = command.as_array()?.iter().flat_map(|word| match &word["default"] {
                Value::Array(default) => default.iter().collect(),
                _ => vec![word],
            });
            shlex::try_join(words.filter_map(Value::as_str)).ok()
        };
        let variables = table["set_env"].as_object().into_iter().flatten();
        Self {
            commands: table["commands"].as_array().into_iter().flatten().filter_map(line).collect(),
            variables: variables
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
                .collect(),
            changes_folder: !table["change_dir"].is_null(),
        }
    }
}

/// Returns `text` with those of tox's substitutions made that mean something outside it.
fn filled_in(text: &str) -> String {
    let mut text = text.to_owned();
    for (names, value) in [
        (["{toxinidir}", "{tox_root}"], "."),
        (["{envpython}", "{env_python}"], "python"),
        (["{envbindir}/", "{env_bin_dir}/"], ""),
        (["{posargs}", "{tty:--color=yes}"], ""),
    ] {
        text = names.iter().fold(text, |text, name| text.replace(name, value));
    }
    match text
        .split_once("{posargs:")
        .and_then(|(start, rest)| Some((start, rest.split_once('}')?)))
    {
        Some((start, (default, end))) if !default.contains('{') => [start, default, end].concat(),
        _ => text,
    }
}

/// Returns the arguments with which Python runs what `line` does, if that is to run tests.
fn test_arguments(line: &str, dir: &ProjectDir) -> Option<Vec<String>> {
    let words = shell::first_command(line);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    // Python and coverage come first, with options of their own.
    let is_runner = |word: &&str| {
        ["pytest", "py.test", "unittest", "django", "django-admin"].contains(word)
            || word.ends_with(".py")
    };
    let start = words.iter().position(is_runner)?;
    let is_launched = start == 0 || words[0] == "coverage" || shell::is_interpreter(words[0]);
    let (runner, rest) = match words[start..] {
        _ if !is_launched => return None,
        ["pytest" | "py.test", ref rest @ ..] => {
            (vec!["-m", "pytest"], pytest_arguments(rest, dir))
        }
        ["unittest", ref rest @ ..] => (vec!["-m", "unittest"], rest.to_vec()),
        ["django" | "django-admin", "test", ref rest @ ..] => {
            (vec!["-m", "django", "test"], rest.to_vec())
        }
        [script, ref rest @ ..]
            if dir.has(script)
                && !script.ends_with("setup.py")
                && (script.contains("test") || rest.first() == Some(&"test")) =>
        {
            (vec![script], rest.to_vec())
        }
        _ => return None,
    };
    let arguments = [runner, rest].concat();
    let is_filled_in = arguments.iter().all(|word| !word.contains(['{', '}']));
    is_filled_in.then(|| arguments.into_iter().map(str::to_owned).collect())
}

fn pytest_arguments<'a>(words: &[&'a str], dir: &ProjectDir) -> Vec<&'a str> {
    let is_kept = |&(at, word): &(usize, &&str)| {
        let before = at.checked_sub(1).map_or("", |before| words[before]);
        let flag = word.split('=').next().unwrap_or_default();
        FLAGS_WITH_VALUE.contains(&flag)
            || FLAGS_WITH_VALUE.contains(&before)
            || PYTEST_FLAGS.iter().any(|start| word.starts_with(start))
            || PYTEST_FLAGS.iter().any(|start| before.starts_with(start) && !word.starts_with('-'))
            || (dir.has(word) && !FLAGS_WITH_PATH.contains(&before))
    };
    words.iter().enumerate().filter(is_kept).map(|(_, word)| *word).collect()
}
