//! This module detects the test gate of a CMake project.
//!
//! The one gate configures, builds and tests, since ctest alone would run the programs of an earlier
//! build.

use serde_json::Value;

use super::{Found, ProjectDir, Test, own_command};
use crate::ecosystems::{CMAKE_LISTS, cmake_commands};
use crate::shell::program_name;

/// An option whose name ends so turns the project's tests on.
const TEST_OPTIONS: [&str; 6] =
    ["BUILD_TESTS", "BUILD_TEST", "BUILD_TESTING", "ENABLE_TESTS", "ENABLE_TESTING", "WITH_TESTS"];
const USUAL_PRESETS: [&str; 4] = ["default", "dev", "debug", "test"];

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    let lists = dir.read(CMAKE_LISTS);
    let commands = cmake_commands(&lists);
    // The files of the folders below have no `project`.
    commands.iter().find(|it| it.name == "project")?;
    let has_tests = commands.iter().any(|it| {
        it.name == "enable_testing" || (it.name == "include" && it.arguments == ["CTest"])
    });
    if !has_tests {
        return Some(Found::default());
    }
    let options = commands.iter().filter(|it| it.name == "option").filter_map(|option| {
        let (name, default) = (option.arguments.first()?, option.arguments.last()?);
        let is_off = !["ON", "TRUE"].contains(&default.to_uppercase().as_str());
        let is_for_tests = TEST_OPTIONS.iter().any(|end| name.ends_with(end));
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        (is_for_tests && is_off && is_plain).then(|| format!(" -D{name}=ON"))
    });
    let own = own_command::running(dir, |words| words.iter().any(|it| program_name(it) == "ctest"));
    let line = own.or_else(|| by_preset(dir)).or_else(|| {
        let folder = build_folder(dir);
        let (folder, options) = (shlex::try_quote(&folder).ok()?, options.collect::<String>());
        Some(format!(
            "cmake -S . -B {folder}{options} && cmake --build {folder} && ctest --test-dir {folder} --output-on-failure"
        ))
    });
    Some(Found::default().with(Test, line))
}

/// Returns the folder that the user builds in, with their settings, or else a new one.
fn build_folder(dir: &ProjectDir) -> String {
    let is_build = |name: &String| dir.has(&format!("{name}/CMakeCache.txt"));
    let existing = dir.names().filter(is_build).min_by_key(|name| (name != "build", name.clone()));
    // A `build` that has no cache holds the project's own scripts.
    existing.unwrap_or_else(|| if dir.has("build") { "build-tests" } else { "build" }.to_owned())
}

/// Returns the command for the one test preset, or for the one with a usual name.
fn by_preset(dir: &ProjectDir) -> Option<String> {
    let presets = dir.json("CMakePresets.json");
    let offered = |kind: &str| -> Vec<&Value> {
        presets[kind].as_array().into_iter().flatten().filter(|it| it["hidden"] != true).collect()
    };
    let tests = offered("testPresets");
    let usual = USUAL_PRESETS.iter().find_map(|name| tests.iter().find(|it| it["name"] == *name));
    let test = usual.or(tests.first().filter(|_| tests.len() == 1))?;
    let configure = &test["configurePreset"];
    let build =
        offered("buildPresets").into_iter().find(|it| it["configurePreset"] == *configure)?;
    let [configure, build, test] = [configure, &build["name"], &test["name"]]
        .map(|name| shlex::try_quote(name.as_str()?).ok());
    Some(format!(
        "cmake --preset {} && cmake --build --preset {} && ctest --preset {}",
        configure?, build?, test?
    ))
}
