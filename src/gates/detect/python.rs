//! This module detects a Python project's gates, which run through its own interpreter.

use std::path::{Path, PathBuf};

use super::python_tools::{Environment, PYPROJECT, Tool};
use super::{Found, Lint, ProjectDir, Test, Typecheck};

const MANIFESTS: [&str; 7] =
    [PYPROJECT, "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "manage.py"];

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
    let command = |tool: Tool| {
        let program = environment.program(dir, tool.name()).filter(|_| tool.is_configured(dir));
        Some(program? + tool.arguments(dir))
    };
    let test = test_arguments(dir, &environment);
    Found::default()
        .with(Test, test.map(|arguments| format!("{} {arguments}", environment.python())))
        .with(Lint, command(Tool::Ruff).or_else(|| command(Tool::Flake8)))
        .with(Typecheck, command(Tool::Mypy).or_else(|| command(Tool::Pyright)))
}

fn test_arguments(dir: &ProjectDir, environment: &Environment) -> Option<String> {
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
    // With no environment to be installed in, a package under src/ cannot be imported.
    let needs_src = matches!(environment, Environment::System)
        && dir.has("src")
        && !dir.has("src/__init__.py")
        && !mentions(&settings, "pythonpath");
    Some(if needs_src { "-m pytest -o pythonpath=src" } else { "-m pytest" }.to_owned())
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
    text.split(|c: char| !(c.is_alphanumeric() || c == '_')).any(|found| found == word)
}
