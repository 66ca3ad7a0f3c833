//! This module detects a Python project's gates, which run through its own interpreter.

use std::path::{Path, PathBuf};

use super::python_tools::{Environment, PYPROJECT, PythonTool};
use super::tox::Tox;
use super::{Found, Lint, ProjectDir, Typecheck, is_on_path, own_command};
use crate::shell::program_name;

const MANIFESTS: [&str; 7] =
    [PYPROJECT, "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "manage.py"];
const RUNNER_SCRIPTS: [&str; 3] = ["runtests.py", "run_tests.py", "tests/runtests.py"];

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    let is_project =
        dir.has_any(&MANIFESTS) || dir.has("requirements.txt") && !dir.is_in_tests_or_docs();
    is_project.then(|| gates(dir))
}

pub fn by_test_files(dir: &ProjectDir) -> Option<Found> {
    Some(gates(dir)).filter(Found::has_tests)
}

fn gates(dir: &ProjectDir) -> Found {
    let environment = Environment::of(dir);
    let command = |tool: PythonTool| {
        let program = environment.program(dir, tool.name()).filter(|_| tool.is_configured(dir));
        Some(program? + tool.arguments(dir))
    };
    Found::default()
        .with_suites(test_command(dir, &environment))
        .with(Lint, command(PythonTool::Ruff).or_else(|| command(PythonTool::Flake8)))
        .with(Typecheck, command(PythonTool::Mypy).or_else(|| command(PythonTool::Pyright)))
}

/// Returns what the project says of how its tests run or, failing that, a guess from its files.
fn test_command(dir: &ProjectDir, environment: &Environment) -> Option<String> {
    let with_python = |arguments: &str| format!("{} {arguments}", environment.python());
    let script = || RUNNER_SCRIPTS.into_iter().find(|script| dir.has(script));
    own_command::running(dir, runs_tests).or_else(|| script().map(with_python)).or_else(|| {
        let tox = Tox::of(dir, &environment.python());
        let guess = || {
            let arguments = guessed_arguments(dir, environment)?;
            // unittest has no option for where to import from.
            let needs_path = arguments.starts_with("-m unittest") && needs_src(dir, environment);
            Some(tox.with_variables(&with_python(&arguments), needs_path.then_some("src")))
        };
        by_tox(&tox, dir, environment).or_else(guess)
    })
}

fn runs_tests(words: &[&str]) -> bool {
    let is_runner = |name: &str| {
        ["pytest", "py.test", "unittest"].contains(&name) || RUNNER_SCRIPTS.contains(&name)
    };
    let django = ["manage.py", "django", "django-admin"];
    words.iter().any(|word| is_runner(program_name(word)))
        || django.iter().any(|program| own_command::calls(words, program, &["test"]))
}

fn by_tox(tox: &Tox, dir: &ProjectDir, environment: &Environment) -> Option<String> {
    // With no environment of the project's own, only tox's may have what the tests need.
    let has_only_tox = matches!(environment, Environment::System)
        && tox.has_commands
        && is_on_path("tox")
        && (dir.has(".tox") || !is_on_path("pytest"));
    if has_only_tox {
        return Some("tox -e py".to_owned());
    }
    tox.command(needs_src(dir, environment).then_some("src"))
}

/// Tells whether the package is under src/, with no environment to be installed in.
fn needs_src(dir: &ProjectDir, environment: &Environment) -> bool {
    matches!(environment, Environment::System)
        && dir.has("src")
        && !dir.has("src/__init__.py")
        && !mentions(&settings(dir), "pythonpath")
}

fn guessed_arguments(dir: &ProjectDir, environment: &Environment) -> Option<String> {
    let settings = settings(dir);
    let wants_pytest = mentions(&settings, "pytest")
        || dir.has_any(&["pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"]);
    if !wants_pytest {
        if dir.has("manage.py") {
            return Some("manage.py test".to_owned());
        }
        let files = dir.files(|name| {
            name.ends_with("_test.py") || name.starts_with("test") && name.ends_with(".py")
        });
        let files: Vec<_> = files.into_iter().map(|path| (dir.read(&path), path)).collect();
        let tests: Vec<_> = files.iter().filter(|(text, _)| text.contains("def test")).collect();
        if tests.is_empty() && !files.iter().any(|(_, path)| name(path).starts_with("test_")) {
            return None;
        }
        let is_unittest = |(text, path): &&(String, PathBuf)| {
            let needs_pytest = mentions(text, "pytest") || text.contains("\ndef test");
            text.contains("TestCase") && !needs_pytest && name(path).starts_with("test")
        };
        if !tests.is_empty()
            && tests.iter().all(is_unittest)
            && let Some(arguments) = unittest(dir, tests.iter().map(|(_, path)| path.as_path()))
        {
            return Some(arguments);
        }
    }
    Some(
        if needs_src(dir, environment) { "-m pytest -o pythonpath=src" } else { "-m pytest" }
            .to_owned(),
    )
}

/// Returns the arguments with which unittest finds all of `tests`. Its discovery silently skips a
/// folder that is no package, unless it starts there.
fn unittest<'a>(dir: &ProjectDir, tests: impl Iterator<Item = &'a Path> + Clone) -> Option<String> {
    let folders = tests.filter_map(Path::parent);
    let is_found_from = |start: &Path| {
        let is_package = |folder: &Path| dir.path().join(folder).join("__init__.py").exists();
        folders.clone().all(|folder| {
            folder.starts_with(start)
                && folder.ancestors().take_while(|f| *f != start).all(is_package)
        })
    };
    if is_found_from(Path::new("")) {
        return Some("-m unittest".to_owned());
    }
    let start = folders.clone().next()?.ancestors().find(|start| is_found_from(start))?;
    Some(format!("-m unittest discover -s {}", shlex::try_quote(start.to_str()?).ok()?))
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// Returns the text of the files that list the project's dependencies and its tools' settings.
fn settings(dir: &ProjectDir) -> String {
    let is_wanted = |name: &String| {
        MANIFESTS.contains(&name.as_str())
            || name.contains("requirements") && name.ends_with(".txt")
    };
    dir.names().filter(is_wanted).map(|name| dir.read(name) + "\n").collect()
}

fn mentions(text: &str, word: &str) -> bool {
    crate::text::words(text).any(|found| found == word)
}
