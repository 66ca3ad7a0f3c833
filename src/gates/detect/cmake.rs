//! This module detects the test gate of a CMake project.
//!
//! The one gate configures, builds and tests, since ctest alone would run the programs of an earlier
//! build.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Found, ProjectDir, Test, all_of, own_command, quoted};
use crate::ecosystems::{CMAKE_LISTS, CMakeCommand, cmake_commands};
use crate::shell::program_name;

const USUAL_PRESETS: [&str; 4] = ["default", "dev", "debug", "test"];
/// These are CMake's own settings that are empty until the user gives them.
const EMPTY_BY_DEFAULT: [&str; 7] = [
    "CMAKE_BUILD_TYPE",
    "CMAKE_PREFIX_PATH",
    "CMAKE_TOOLCHAIN_FILE",
    "CMAKE_C_FLAGS",
    "CMAKE_CXX_FLAGS",
    "CMAKE_C_STANDARD",
    "CMAKE_CXX_STANDARD",
];
const DEEPEST_FOLDER: usize = 4;

/// This is one file of the project's build, and the folder below the build folder that it builds in.
struct Lists {
    built_in: PathBuf,
    text: String,
}

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    // The files of the folders below have no `project`.
    cmake_commands(&dir.read(CMAKE_LISTS)).iter().find(|it| it.name == "project")?;
    let lists = lists_from(dir, Path::new(""), Path::new(""), DEEPEST_FOLDER);
    let tested = tested_folders(&lists);
    if tested.is_empty() {
        return Some(Found::default());
    }
    let own = own_command::running(dir, |words| words.iter().any(|it| program_name(it) == "ctest"));
    let line = own.or_else(|| by_preset(dir)).or_else(|| usual_command(dir, &lists, &tested));
    Some(Found::default().with(Test, line))
}

/// Returns the files of the `source` folder's build, with those that they bring in, outermost first.
fn lists_from(dir: &ProjectDir, source: &Path, built_in: &Path, depth: usize) -> Vec<Lists> {
    let mut text = dir.read(source.join(CMAKE_LISTS));
    let arguments_of = |name: &str, text: &str| -> Vec<Vec<PathBuf>> {
        let path = |word: &&str| {
            let word = word.trim_matches('"');
            word.split_once("_DIR}/").map_or(word, |(_, below)| below).into()
        };
        let commands = cmake_commands(text).into_iter().filter(|it| it.name == name);
        commands.map(|it| it.arguments.iter().map(path).collect()).collect()
    };
    for file in arguments_of("include", &text).iter().filter_map(|it| it.first()) {
        let as_module = Path::new("cmake").join(file).with_extension("cmake");
        text += &format!("\n{}\n{}", dir.read(source.join(file)), dir.read(as_module));
    }
    let below = arguments_of("add_subdirectory", &text).into_iter().flat_map(|arguments| {
        let is_flag =
            |it: &&PathBuf| ["EXCLUDE_FROM_ALL", "SYSTEM"].map(PathBuf::from).contains(it);
        match &Vec::from_iter(arguments.iter().filter(|it| !is_flag(it)))[..] {
            [from, to] | [from @ to] if depth > 0 && is_ours(from) => {
                lists_from(dir, &source.join(from), &built_in.join(to), depth - 1)
            }
            _ => Vec::new(),
        }
    });
    let below: Vec<_> = below.collect();
    [Lists { built_in: built_in.into(), text }].into_iter().chain(below).collect()
}

/// Tells whether a folder that the build brings in is the project's own, and no library with its own tests.
fn is_ours(folder: &Path) -> bool {
    let is_others = |name: &str| {
        ["..", "third", "3rd", "extern", "vendor", "deps", "googletest"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    folder.is_relative()
        && !folder.iter().any(|name| is_others(&name.to_string_lossy().to_lowercase()))
}

/// Returns the outermost folders that enable testing. ctest finds nothing from a folder above them.
fn tested_folders(lists: &[Lists]) -> Vec<&Path> {
    let enables = |it: &CMakeCommand| {
        it.name == "enable_testing"
            || (it.name == "include"
                && it.arguments.iter().any(|it| it.trim_matches('"') == "CTest"))
    };
    let mut folders = Vec::<&Path>::new();
    for Lists { built_in, text } in lists {
        if cmake_commands(text).iter().any(enables)
            && !folders.iter().any(|above| built_in.starts_with(above))
        {
            folders.push(built_in);
        }
    }
    folders
}

fn usual_command(dir: &ProjectDir, lists: &[Lists], tested: &[&Path]) -> Option<String> {
    let commands: Vec<_> = lists.iter().flat_map(|it| cmake_commands(&it.text)).collect();
    let folder = build_folder(dir);
    let settings = settings(&commands, &dir.read(format!("{folder}/CMakeCache.txt")));
    let flag = |(name, value)| Some(format!(" {}", quoted(&format!("-D{name}={value}"))?));
    let flags: String = settings.into_iter().map(flag).collect::<Option<_>>()?;
    let ctest = |below: &&Path| {
        let path: PathBuf = Path::new(&folder).join(below).components().collect();
        Some(format!("ctest --test-dir {}", quoted(path.to_str()?)?))
    };
    let ctests: Vec<_> = tested.iter().map(ctest).collect::<Option<_>>()?;
    let folder = quoted(&folder)?;
    let targets = match commands.iter().any(may_exclude_tests) {
        true => format!(" --target all {}", programs_of_tests(&ctests, &folder)),
        false => String::new(),
    };
    let tests = all_of(ctests.iter().map(|it| format!("{it} --output-on-failure")));
    Some(format!("cmake -S . -B {folder}{flags} && cmake --build {folder}{targets} && {tests}"))
}

fn may_exclude_tests(command: &CMakeCommand) -> bool {
    let is_of_programs = match command.name.as_str() {
        "add_executable"
        | "set_target_properties"
        | "set_property"
        | "set_directory_properties" => true,
        _ => command.arguments.iter().any(|it| it.to_lowercase().contains("test")),
    };
    is_of_programs && command.arguments.contains(&"EXCLUDE_FROM_ALL")
}

/// Returns a substitution that gives the targets whose programs ctest would start. They are found at
/// each run, since the work adds to them.
fn programs_of_tests(ctests: &[String], folder: &str) -> String {
    const PROGRAMS: &str = r#"sed -En 's,_NOT_BUILT,,; s,^(Could not find executable|.*Test command:) "?([^"]*/)?([^ /"]+).*,\3,p'"#;
    let listed: String = ctests.iter().map(|ctest| format!("{ctest} -N -V; ")).collect();
    let targets =
        format!(r"sed 's,.*/,,; s,\.dir$,,; /^test$/d' {folder}/CMakeFiles/TargetDirectories.txt");
    format!("$({{ {listed}}} 2>&1 | {PROGRAMS} | grep -xF \"$({targets})\" | sort -u)")
}

/// Returns what the tests need turned on, and what the user has set in their build folder. A replay
/// configures a new folder, which knows only what the command says.
fn settings(commands: &[CMakeCommand], cache: &str) -> BTreeMap<String, String> {
    let is_on = |value: &str| ["ON", "TRUE", "YES", "Y", "1"].contains(&&*value.to_uppercase());
    let mut defaults = BTreeMap::from_iter(EMPTY_BY_DEFAULT.map(|name| (name, "")));
    // `include(CTest)` declares this option.
    defaults.insert("BUILD_TESTING", "ON");
    for command in commands {
        match (command.name.as_str(), &command.arguments[..]) {
            ("option", [name, .., last]) => {
                defaults.insert(name, if is_on(last) { "ON" } else { "OFF" })
            }
            ("set", [name, value, "CACHE", ..]) => defaults.insert(name, value.trim_matches('"')),
            _ => None,
        };
    }
    let entries = cache.lines().filter(|line| !line.starts_with(['#', '/']));
    let given = entries.filter_map(|line| {
        let (name, rest) = line.split_once(':')?;
        let (kind, value) = rest.split_once('=')?;
        let is_given = match (kind, defaults.get(name)) {
            ("INTERNAL" | "STATIC", _) => false,
            ("UNINITIALIZED", _) => true,
            ("BOOL", Some(default)) => is_on(value) != is_on(default),
            (_, Some(default)) => value != *default && !default.contains('$'),
            // CMake records a compiler that it has found itself as a FILEPATH.
            (kind, None) => name.ends_with("_COMPILER") && kind == "STRING",
        };
        is_given.then(|| (name.to_owned(), value.to_owned()))
    });
    let mut settings: BTreeMap<_, _> = given.collect();
    let project =
        commands.iter().find(|it| it.name == "project").and_then(|it| it.arguments.first());
    let project = project.map_or("", |name| name.trim_matches('"'));
    for (name, default) in defaults.iter().filter(|(name, _)| turns_tests_on(name, project)) {
        if !is_on(default) || settings.contains_key(*name) {
            settings.insert((*name).to_owned(), "ON".to_owned());
        }
    }
    settings
}

/// Tells whether an option such as `CALC_TESTS` or `BUILD_TESTS` is for the ordinary tests, as
/// `BUILD_FUZZ_TESTS` is not.
fn turns_tests_on(option: &str, project: &str) -> bool {
    let is_plain = option.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let upper = option.to_uppercase();
    let words: Vec<_> = upper.split('_').collect();
    let is_negative = words.iter().any(|word| ["NO", "DISABLE", "SKIP", "WITHOUT"].contains(word));
    let Some((&("TEST" | "TESTS" | "TESTING" | "UNITTESTS"), before)) = words.split_last() else {
        return false;
    };
    let is_ordinary = matches!(before, [] | [.., "BUILD" | "ENABLE" | "WITH" | "UNIT"])
        || before.join("_").eq_ignore_ascii_case(&project.replace('-', "_"));
    is_plain && is_ordinary && !is_negative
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
