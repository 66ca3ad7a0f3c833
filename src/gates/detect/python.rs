//! Python, through the project's own interpreter.

use std::path::{Path, PathBuf};

use super::python_tools::{Environment, PYPROJECT, Tool};
use super::{Found, Lint, ProjectDir, Test, Typecheck};

const MANIFESTS: [&str; 7] =
    [PYPROJECT, "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "Pipfile", "manage.py"];

pub fn detect(place: &ProjectDir) -> Option<Found> {
    let is_project =
        place.has_any(&MANIFESTS) || place.has("requirements.txt") && !place.is_in_tests_or_docs();
    is_project.then(|| gates(place))
}

pub fn by_test_files(place: &ProjectDir) -> Option<Found> {
    Some(gates(place)).filter(Found::has_tests)
}

fn gates(place: &ProjectDir) -> Found {
    let environment = Environment::of(place);
    let command = |tool: Tool| {
        let program = environment.program(place, tool.name()).filter(|_| tool.is_configured(place));
        Some(program? + tool.arguments(place))
    };
    let test = test_arguments(place, &environment);
    Found::default()
        .with(Test, test.map(|arguments| format!("{} {arguments}", environment.python())))
        .with(Lint, command(Tool::Ruff).or_else(|| command(Tool::Flake8)))
        .with(Typecheck, command(Tool::Mypy).or_else(|| command(Tool::Pyright)))
}

fn test_arguments(place: &ProjectDir, environment: &Environment) -> Option<String> {
    let settings = settings(place);
    let wants_pytest = mentions(&settings, "pytest")
        || place.has_any(&["pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"]);
    if !wants_pytest {
        if place.has("manage.py") {
            return Some("manage.py test".to_owned());
        }
        let files = place.files(|name| {
            name.ends_with("_test.py") || name.starts_with("test") && name.ends_with(".py")
        });
        let files: Vec<_> = files.into_iter().map(|path| (place.read(&path), path)).collect();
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
            && let Some(arguments) = unittest(place, tests.iter().map(|(_, path)| path.as_path()))
        {
            return Some(arguments);
        }
    }
    // With no environment to be installed in, a package under src/ cannot be imported.
    let needs_src = matches!(environment, Environment::System)
        && place.has("src")
        && !place.has("src/__init__.py")
        && !mentions(&settings, "pythonpath");
    Some(if needs_src { "-m pytest -o pythonpath=src" } else { "-m pytest" }.to_owned())
}

/// Discovery silently skips a folder that is no package, unless it starts there.
fn unittest<'a>(
    place: &ProjectDir,
    tests: impl Iterator<Item = &'a Path> + Clone,
) -> Option<String> {
    let folders = tests.filter_map(Path::parent);
    let is_found_from = |start: &Path| {
        let is_package = |folder: &Path| place.path().join(folder).join("__init__.py").exists();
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

/// The text of the files that list the project's dependencies and its tools' settings.
fn settings(place: &ProjectDir) -> String {
    let is_wanted = |name: &String| {
        MANIFESTS.contains(&name.as_str())
            || name.contains("requirements") && name.ends_with(".txt")
    };
    place.names().filter(is_wanted).map(|name| place.read(name) + "\n").collect()
}

fn mentions(text: &str, word: &str) -> bool {
    text.split(|c: char| !(c.is_alphanumeric() || c == '_')).any(|found| found == word)
}
