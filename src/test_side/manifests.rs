//! This module picks out the part of a manifest that steers the test runner.

use std::collections::BTreeSet;

use roxmltree::{Document, Node, ParsingOptions};
use serde_json::Value;

use super::commands::{TEST_WORDS, has_word};
use crate::ecosystems::{CMAKE_LISTS, cmake_commands, parse_jsonc};
use crate::model::{Edit, RepoPath};
use crate::shell::{Recipes, TaskRunner};
use crate::syntax::{Kind, Source};

/// Returns text that is the same for two versions unless their settings differ, and is empty if
/// there are none. `tasks` are the scripts and recipes that the gates call.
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
        "pom.xml" => maven_project(text),
        "Rakefile" => squeeze(rake_test_tasks(text)),
        CMAKE_LISTS => ctest_settings(text),
        "CMakePresets.json" => pick(&json(), ["/testPresets"]),
        name if TaskRunner::any_reads(name) => called_recipes(&Recipes::parse(text), tasks),
        name if name.starts_with("vite.config.") => vite_tests(path, text),
        name if name.starts_with("build.gradle") => squeeze(gradle_tests(text)),
        _ => String::new(),
    }
}

/// Does the same for the linters and type checkers that a manifest can configure.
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

/// Returns how the settings changed. It is `Added` if there are more commands or listed files, and
/// all that were there still are, in order.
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

/// Returns what decides which tests run and whether a failure counts, one word to a line.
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

/// Returns what TypeScript checks, and how strictly.
fn typescript(text: &str) -> String {
    let settings = parse_jsonc(text);
    let is_strictness = |key: &&String| {
        *key == "checkJs"
            || key.starts_with("strict")
            || (key.starts_with("no") && key.contains(char::is_uppercase) && *key != "noEmit")
    };
    let options = settings["compilerOptions"].as_object().into_iter().flat_map(|it| it.keys());
    let options = options.filter(is_strictness).map(|key| format!("/compilerOptions/{key}"));
    let pointers: BTreeSet<_> = options.chain(["/include".into(), "/exclude".into()]).collect();
    // They become one piece, so that a longer `exclude` does not count as a mere addition.
    squeeze(pick(&settings, pointers).lines())
}

/// Returns Surefire's configuration, and each setting that speaks of `skipTests`.
fn maven_project(text: &str) -> String {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let Ok(project) = Document::parse_with_options(text, options) else { return String::new() };
    let source = |node: Node| text.get(node.range()).unwrap_or_default();
    let steers = |node: &Node| {
        let is_configured = || node.descendants().any(|it| it.has_tag_name("configuration"));
        let is_setting = node.is_element() && node.first_element_child().is_none();
        (node.has_tag_name("plugin") && source(*node).contains("surefire") && is_configured())
            || (is_setting && source(*node).contains("skipTests"))
    };
    squeeze(project.descendants().filter(steers).map(source))
}

/// Returns what follows each use of `key` as a key or a flag, in JSON, JavaScript, YAML or a
/// command line: a list in brackets, or one word.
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

/// Returns the settings in the sections whose headers begin with one of `headers`.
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

/// Returns the values of the `test` keys.
fn vite_tests(path: &RepoPath, text: &str) -> String {
    let source = Source::parse(path, text);
    let pairs = source.iter().flat_map(Source::code).filter(|node| node.is(Kind::Pair));
    let values = pairs.filter_map(|pair| pair.sides()).filter(|(key, _)| key.value() == "test");
    let objects = values.filter_map(|(_, value)| value).filter(|value| value.is(Kind::Map));
    objects.flat_map(|object| object.children()).flat_map(|entry| entry.tokens()).collect()
}

/// Returns the bodies of `test { … }`, by counting braces, since `syntax` has no grammar for Gradle.
fn gradle_tests(text: &str) -> impl Iterator<Item = &str> {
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

/// Returns the lines of each task that runs tests, which ends where a line is indented no further.
fn rake_test_tasks(text: &str) -> impl Iterator<Item = &str> {
    const OPENINGS: [&str; 4] = ["TestTask.", "RSpec::Core::RakeTask.", "task :test", "task :spec"];
    let mut task_indentation = None;
    text.lines().filter(|line| !line.trim().is_empty()).filter(move |line| {
        let indentation = line.len() - line.trim_start().len();
        if task_indentation.is_none_or(|of_task| indentation <= of_task) {
            task_indentation = OPENINGS.iter().any(|it| line.contains(it)).then_some(indentation);
        }
        task_indentation.is_some() && !line.trim_start().starts_with('#')
    })
}

/// Returns the tests that ctest is given, and their properties, one command to a line.
fn ctest_settings(text: &str) -> String {
    let commands = cmake_commands(text).into_iter();
    let commands = commands.filter(|it| ["add_test", "set_tests_properties"].contains(&&*it.name));
    let lines = commands.map(|it| format!("{}({})", it.name, it.arguments.join(" ")));
    let (inverting, others): (Vec<_>, Vec<_>) = lines.partition(|line| line.contains("WILL_FAIL"));
    // These become one piece, so that turning a test's result around is no mere addition. The piece
    // is there from the start, so that a file's first test is one.
    [format!("inverted: {}", squeeze(inverting.iter().map(String::as_str)))]
        .into_iter()
        .chain(others)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Joins the pieces, without what a formatter changes.
fn squeeze<'a>(pieces: impl Iterator<Item = &'a str>) -> String {
    let matters = |c: &char| !c.is_whitespace() && !matches!(c, ',' | ';' | '"' | '\'');
    pieces.flat_map(str::chars).filter(matters).collect()
}
