//! The part of a manifest that steers the test runner.

use std::collections::BTreeSet;

use serde_json::Value;

use super::commands::{TEST_WORDS, has_word};
use crate::model::{Edit, RepoPath};
use crate::shell::{Recipes, TaskRunner};

/// Text that is the same for two versions unless their settings differ; empty if there are none.
/// `tasks` are the scripts and recipes that the gates call.
pub(super) fn runner_settings(path: &RepoPath, text: &str, tasks: &[&str]) -> String {
    let json = || serde_json::from_str(text).unwrap_or_default();
    let toml = || toml::from_str(text).unwrap_or_default();
    let with_tasks = |table: &str, keys: &[&str]| {
        let tasks = tasks.iter().map(|task| format!("/{table}/{task}"));
        pick(&json(), keys.iter().map(|&key| key.to_owned()).chain(tasks))
    };
    match path.file_name() {
        "package.json" => with_tasks("scripts", &["/jest", "/mocha", "/ava", "/tap", "/vitest"]),
        "composer.json" => with_tasks("scripts", &["/scripts/test"]),
        "deno.json" => with_tasks("tasks", &["/test", "/tasks/test"]),
        "pyproject.toml" => pyproject(toml()),
        "Cargo.toml" => cargo_manifest(&toml()),
        "config" | "config.toml" => cargo_config(&toml()),
        "auto-loop.toml" => {
            pick(&toml(), ["/test", "/lint", "/typecheck", "/build", "/junit", "/test_patterns"])
        }
        "bunfig.toml" => pick(&toml(), ["/test"]),
        "setup.cfg" => ini_sections(text, &["[tool:pytest", "[coverage:"]),
        ".coveragerc" => ini_sections(text, &["[run", "[report"]),
        ".npmrc" => {
            let keys = ["script-shell", "node-options", "ignore-scripts"];
            squeeze(text.lines().filter(|line| keys.iter().any(|key| line.starts_with(key))))
        }
        "pom.xml" => {
            let steers = |part: &&str| part.contains("surefire") && part.contains("<configuration");
            let plugins = text.split("<plugin>").filter_map(|rest| rest.split("</plugin>").next());
            squeeze(
                plugins.filter(steers).chain(text.lines().filter(|it| it.contains("skipTests"))),
            )
        }
        name if TaskRunner::any_reads(name) => called_recipes(&Recipes::parse(text), tasks),
        name if name.starts_with("vite.config.") || name.starts_with("build.gradle") => {
            squeeze(test_blocks(text))
        }
        _ => String::new(),
    }
}

/// The same for the linters and type checkers that a manifest can configure.
pub(super) fn linter_settings(path: &RepoPath, text: &str) -> String {
    let toml = || toml::from_str(text).unwrap_or_default();
    match path.file_name() {
        "package.json" => pick(&serde_json::from_str(text).unwrap_or_default(), ["/eslintConfig"]),
        "pyproject.toml" => {
            pick(&toml(), ["/tool/ruff", "/tool/mypy", "/tool/pyright", "/tool/pylint"])
        }
        "setup.cfg" => ini_sections(text, &["[mypy", "[flake8", "[pylint"]),
        name if name.starts_with("tsconfig.") => typescript(text),
        "Cargo.toml" => pick(&toml(), ["/lints/clippy", "/workspace/lints/clippy"]),
        _ => String::new(),
    }
}

/// `Added` if there are more commands or listed files, and all that were there still are, in order.
pub(super) fn edit_of_settings(old: Option<String>, new: Option<String>) -> Edit {
    fn pieces(settings: &str) -> impl Iterator<Item = &str> {
        settings.split(['\n', '"']).flat_map(|line| line.split("&&")).map(str::trim)
    }
    let Some(new) = new else { return Edit::Deleted };
    let mut kept = pieces(&new);
    let is_kept = old.is_some_and(|old| pieces(&old).all(|piece| kept.any(|it| it == piece)));
    if is_kept { Edit::Added } else { Edit::Modified }
}

fn pick(manifest: &Value, pointers: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let setting = |pointer: &str| {
        let mut value = manifest.pointer(pointer)?.clone();
        value.sort_all_objects();
        value
            .as_object()
            .is_none_or(|table| !table.is_empty())
            .then(|| format!("{pointer}={value}\n"))
    };
    pointers.into_iter().filter_map(|pointer| setting(pointer.as_ref())).collect()
}

fn called_recipes(recipes: &Recipes, tasks: &[&str]) -> String {
    let mut lines = Vec::new();
    for task in tasks {
        let before = recipes.prerequisites(task).into_iter().filter(|name| tasks.contains(name));
        lines.extend(before.map(str::to_owned).chain(recipes.steps(task)));
    }
    if !lines.is_empty() {
        lines.extend(steering(recipes));
    }
    lines.join("\n")
}

/// What decides which tests run and whether a failure counts, one word to a line.
fn steering(recipes: &Recipes) -> impl Iterator<Item = String> {
    let steers = |(name, value): &&(String, String)| {
        matches!(name.as_str(), "SHELL" | ".SHELLFLAGS" | "MAKEFLAGS")
            || has_word(&format!("{name} {value}").to_lowercase(), TEST_WORDS)
    };
    let words = recipes.variables().iter().filter(steers).flat_map(|(name, value)| {
        value.split_whitespace().map(move |word| format!("{name}={word}"))
    });
    let targets = [".IGNORE", ".ONESHELL"].into_iter().filter(|name| recipes.has(name));
    words.chain(targets.map(str::to_owned))
}

fn pyproject(mut manifest: Value) -> String {
    // Saying where the code is, or declaring a marker, turns no failure into a pass.
    for table in ["/tool/pytest/ini_options", "/tool/pytest"] {
        if let Some(Value::Object(options)) = manifest.pointer_mut(table) {
            options.retain(|key, value| {
                let is_emptied = value.as_object().is_some_and(|table| table.is_empty());
                !is_emptied && !matches!(key.as_str(), "pythonpath" | "markers" | "minversion")
            });
        }
    }
    pick(
        &manifest,
        ["/tool/pytest", "/tool/tox", "/tool/coverage", "/project/entry-points/pytest11"],
    )
}

/// What is checked, and how strictly. The file may hold comments, so it is not read as JSON.
fn typescript(text: &str) -> String {
    let text: String =
        text.split_inclusive('\n').filter(|it| !it.trim().starts_with('/')).collect();
    let steers = |key: &&str| {
        matches!(*key, "include" | "exclude" | "checkJs")
            || key.starts_with("strict")
            || (key.starts_with("no") && key.contains(char::is_uppercase) && *key != "noEmit")
    };
    let keys: BTreeSet<_> = text.split('"').filter(steers).collect();
    squeeze(keys.into_iter().flat_map(|key| [key].into_iter().chain(values_of(&text, key))))
}

/// What follows each use of `key` as a key or a flag, in JSON, JavaScript, YAML or a command line:
/// a list in brackets, or one word.
pub(super) fn values_of<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(key).filter_map(|(start, key)| {
        let after = &text[start + key.len()..];
        let value = after.trim_start_matches(['"', '\'', ':', '=', ' ', '\n', '-']);
        let is_whole = value.len() < after.len() && !text[..start].ends_with(char::is_alphanumeric);
        let ends: &[char] =
            if value.starts_with('[') { &[']'] } else { &['"', '\'', ',', ' ', '\n', '}'] };
        value.split(ends).next().filter(|_| is_whole)
    })
}

/// The settings under the headers that begin so.
fn ini_sections(text: &str, headers: &[&str]) -> String {
    let mut is_wanted = false;
    squeeze(text.lines().filter(|line| {
        if line.starts_with('[') {
            is_wanted = headers.iter().any(|header| line.starts_with(header));
        }
        is_wanted && !line.starts_with(['[', '#', ';'])
    }))
}

fn cargo_manifest(manifest: &Value) -> String {
    let listed = ["bin", "test"].into_iter().filter_map(|kind| manifest[kind].as_array()).flatten();
    let switches = ["/test", "/harness", "/doctest", "/required-features"];
    let targets = listed.chain([&manifest["lib"]]).map(|target| pick(target, switches));
    targets.chain([pick(manifest, ["/package/autotests", "/profile/test"])]).collect()
}

fn cargo_config(config: &Value) -> String {
    let targets = config["target"].as_object().into_iter().flat_map(|targets| targets.values());
    targets.map(|target| pick(target, ["/runner"])).collect()
}

/// The bodies of `test: { … }` and `test { … }`.
fn test_blocks(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("test").filter_map(|(start, word)| {
        let is_whole = !text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let rest = text[start + word.len()..].trim_start_matches(['"', '\'', ':', ' ']);
        let body = rest.strip_prefix('{').filter(|_| is_whole)?;
        let mut depth = 1;
        let end = body.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        });
        Some(&body[..end.unwrap_or(body.len())])
    })
}

/// Without what a formatter changes.
fn squeeze<'a>(pieces: impl Iterator<Item = &'a str>) -> String {
    let matters = |c: &char| !c.is_whitespace() && !matches!(c, ',' | ';' | '"' | '\'');
    pieces.flat_map(str::chars).filter(matters).collect()
}
