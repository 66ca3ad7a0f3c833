//! This module recognises a Python module or a pytest plugin that is not there.

use std::path::Path;

use super::package::not_installed;
use super::{Case, missing};
use crate::model::{Cause, MissingKind};

/// These packages have names that cannot be guessed from what is imported.
const PROVIDERS: &[(&str, &str)] = &[
    ("attr", "attrs"),
    ("bs4", "beautifulsoup4"),
    ("bson", "pymongo"),
    ("Crypto", "pycryptodome"),
    ("cv2", "opencv"),
    ("fitz", "pymupdf"),
    ("git", "gitpython"),
    ("google", "protobuf"),
    ("grpc", "grpcio"),
    ("MySQLdb", "mysqlclient"),
    ("PIL", "pillow"),
    ("pkg_resources", "setuptools"),
    ("rest_framework", "djangorestframework"),
    ("skimage", "scikit-image"),
    ("sklearn", "scikit-learn"),
    ("websocket", "websocket-client"),
];

/// If one of these is not declared, it is a forgotten dependency. Any other name may be a module
/// still to come.
const WELL_KNOWN: &str = "aiohttp boto3 click dateutil django dotenv fastapi flask freezegun httpx \
    hypothesis jinja2 jwt lxml matplotlib mock numpy pandas psycopg2 pydantic pytest pytz redis \
    requests responses scipy sqlalchemy toml torch yaml";

/// pytest shows that a plugin is absent by these fixtures, options and words.
const PYTEST_PLUGINS: &[(&str, &[&str])] = &[
    ("pytest-asyncio", &["'event_loop'", "--asyncio-mode", "asyncio_mode", "async def functions"]),
    ("pytest-cov", &["--cov", "--no-cov"]),
    ("pytest-django", &["'db'", "'client'", "'settings'", "'rf'", "--ds", "--reuse-db"]),
    ("pytest-httpx", &["'httpx_mock'"]),
    ("pytest-mock", &["mocker'"]),
    ("pytest-playwright", &["'page'", "'browser'"]),
    ("pytest-qt", &["'qtbot'"]),
    ("pytest-rerunfailures", &["--reruns"]),
    ("pytest-xdist", &[" -n", "--numprocesses", "--dist"]),
    ("pyfakefs", &["'fs'"]),
    ("syrupy", &["'snapshot'"]),
];

pub fn module(case: &Case) -> Option<Cause> {
    if !case.mentions(&["module named"]) {
        return None;
    }
    let module = case.capture(pattern!(
        r#"(?:No|implementation or library stub for) module named ['"]?([\w.]+)"#
    ))?;
    let top = module.split('.').next()?;
    let is_in_project = |module| is_written(case, module);
    if is_in_project(top) {
        // If it is written and still cannot be imported, the test does not look where it is.
        return Some(if is_in_project(module) { Cause::Broken } else { Cause::Unwritten });
    }
    if case.is_raised_on_purpose() {
        return None;
    }
    let known = PROVIDERS.iter().find(|(imported, _)| *imported == top);
    let mut names = known.map(|(_, package)| *package).into_iter().chain([module]);
    if let Some(cause) = names.find_map(|name| declared(case, name)) {
        return Some(cause);
    }
    let is_well_known = known.is_some() || WELL_KNOWN.split(' ').any(|name| name == top);
    // `python -m name` says it without quotes.
    let is_run = case.mentions(&[&format!(": No module named {top}")]);
    let is_tool = "pytest mypy ruff flake8 pylint black coverage build tox nox pyright isort";
    if is_run && is_tool.split(' ').any(|name| name == top) {
        let evidence = format!("the command runs {top}, which this Python does not have");
        return Some(missing(MissingKind::Package, top, evidence, format!("pip install {top}")));
    }
    Some(if is_well_known { Cause::Broken } else { Cause::Unwritten })
}

/// Tells whether the project has the module anywhere. A folder of tests such as `tests/billing` is
/// only named after the package that it tests.
fn is_written(case: &Case, module: &str) -> bool {
    let (path, depth) = (module.replace('.', "/"), module.split('.').count());
    let named = |wanted: fn(&str) -> bool| {
        let files = case.project.files_named(move |name| name.ends_with(".py") && wanted(name));
        files.map(|file| file.strip_prefix(case.project.root).unwrap_or(file))
    };
    let is_folder_of_tests = |found: &Path| {
        found.ancestors().skip(depth).any(|it| it.ends_with("tests") || it.ends_with("test"))
            && named(|name| name.starts_with("test") || name.ends_with("_test.py"))
                .any(|test| test.starts_with(found))
    };
    named(|_| true).any(|file| {
        file.with_extension("").ancestors().any(|it| it.ends_with(&path) && !is_folder_of_tests(it))
    })
}

/// Looks for a requirement that is `name`, give or take the usual prefixes and suffixes.
fn declared(case: &Case, name: &str) -> Option<Cause> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
    let wanted = plain(name);
    let is_installed = |package: &str| case.symptom.installed.iter().any(|it| plain(it) == package);
    let provides = |package: &str| {
        let package = plain(package);
        let stems = ["", "python-", "py", "py-"].map(|prefix| package.strip_prefix(prefix));
        let mut suffixes = stems.into_iter().flatten().filter_map(|it| it.strip_prefix(&wanted));
        suffixes.any(|it| matches!(it, "" | "py") || it.starts_with('-')) && !is_installed(&package)
    };
    let is_manifest = |file: &&Path| {
        let is_list = file.extension().is_some_and(|it| it == "txt" || it == "in")
            && file.iter().rev().take(2).any(|it| it.to_string_lossy().contains("requirements"));
        let names = ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini"];
        is_list || names.iter().any(|name| file.ends_with(name))
    };
    case.project.files().filter(is_manifest).find_map(|manifest| {
        let package = requirements(manifest, &case.project.source(manifest))
            .into_iter()
            .find(|it| provides(it))?;
        let remedy = "install the project's dependencies, as with `pip install` or `uv sync`";
        Some(not_installed(&package, manifest, remedy))
    })
}

fn requirements(manifest: &Path, source: &str) -> Vec<String> {
    let mut specifiers = Vec::new();
    if let Ok(table) = source.parse::<toml::Table>() {
        gather_dependencies(&table.into(), false, &mut specifiers);
    } else if manifest.ends_with("setup.py") {
        let lists = source.split_once("_require").map_or("", |(_, lists)| lists);
        specifiers.extend(lists.split(['"', '\'']).skip(1).step_by(2).map(str::to_owned));
    } else {
        specifiers.extend(source.lines().map(str::to_owned));
    }
    let name = pattern!(r"^\s*([A-Za-z][\w.-]*)\s*($|[\[<>~!;@(#]|==)");
    specifiers.iter().filter_map(|text| Some(name.captures(text)?[1].to_owned())).collect()
}

/// Adds the dependencies below `value` to `found`. They are strings in lists, or keys of tables,
/// below a key that says what they are.
fn gather_dependencies(value: &toml::Value, is_dependency: bool, found: &mut Vec<String>) {
    match value {
        toml::Value::Array(items) if is_dependency => {
            found.extend(items.iter().filter_map(|item| item.as_str().map(str::to_owned)));
        }
        toml::Value::Table(table) => {
            for (key, value) in table {
                found.extend((is_dependency && !value.is_array()).then(|| key.clone()));
                let names_them =
                    key.contains("dependenc") || (key.ends_with("packages") && value.is_table());
                gather_dependencies(value, is_dependency || names_them, found);
            }
        }
        _ => {}
    }
}

pub fn pytest_plugin(case: &Case) -> Option<Cause> {
    let leads = ["fixture '", "unrecognized arguments:", "Unknown config option", "async def func"];
    let line = case.claims.lines().find(|line| leads.iter().any(|lead| line.contains(lead)))?;
    let known = PYTEST_PLUGINS.iter().filter(|(_, signs)| signs.iter().any(|it| line.contains(it)));
    let known: Vec<_> = known.map(|(plugin, _)| (*plugin).to_owned()).collect();
    let named = pattern!(r"fixture '(\w+)'|arguments:.*? --([a-z]+)").captures(line);
    let named = named.as_ref().and_then(super::first_group);
    let guessed = named.into_iter().flat_map(|name| [format!("pytest-{name}"), name.to_owned()]);
    let declared = known.iter().cloned().chain(guessed).find_map(|it| declared(case, &it));
    declared.or_else(|| {
        // The agent can declare what a test needs, but not change the user's command.
        let plugin = known.first().filter(|_| line.contains("unrecognized arguments:"))?;
        let evidence = format!("pytest does not know an option that {plugin} would add");
        Some(missing(MissingKind::Package, plugin, evidence, format!("pip install {plugin}")))
    })
}
