//! This module detects the gates of a project that uses npm, pnpm, Yarn or Bun.

use serde_json::Value;

use super::{Build, Found, Lint, ProjectDir, Test, Typecheck, own_command, script};
use crate::ecosystems::{is_javascript, parse_jsonc, project_manifests};
use crate::gates::scripts::words_behind;
use crate::shell::program_name;

const LOCK_FILES: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("pnpm-workspace.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

/// These words show that a command starts a runner that gives per-test results.
const RUNNERS: [&str; 5] = ["jest", "vitest", "mocha", "--test", "react-scripts"];
const OTHER_LANGUAGES_RUNNERS: [&str; 12] = [
    "cargo",
    "go",
    "pytest",
    "unittest",
    "manage.py",
    "runtests.py",
    "tox",
    "nox",
    "rspec",
    "rake",
    "rails",
    "ctest",
];
const MANIFEST: &str = "package.json";
const NODE_TEST: &str = "node --test";

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    if !dir.has(MANIFEST) {
        return None;
    }
    let package = Package { dir, manifest: dir.json(MANIFEST), manager: manager(dir) };
    // A manifest with no name and no scripts only tells Node how to load the files beside it.
    if dir.is_in_tests_or_docs()
        && ["name", "scripts"].iter().all(|key| package.manifest[key].is_null())
    {
        return None;
    }
    let typecheck = package.run(&["typecheck", "type-check", "check-types", "check:types", "tsc"]);
    let test = package.test();
    let words = test.iter().flat_map(|line| words_behind(line, &dir.path())).collect::<Vec<_>>();
    // A word may have a version, as `jest@29` does.
    let calls =
        |any: &[&str]| words.iter().flat_map(|it| it.split('@')).any(|it| any.contains(&it));
    let found = match (calls(&OTHER_LANGUAGES_RUNNERS), calls(&RUNNERS)) {
        (false, true) => Found::default().with_suites(test),
        (starts_others, _) => {
            Found { leaves_other_suites: !starts_others, ..Found::default() }.with(Test, test)
        }
    };
    Some(
        found
            .with(Lint, package.run(&["lint", "lint:check", "lint:ci"]))
            .with(Typecheck, typecheck.or_else(|| package.tsc()))
            .with(Build, package.run(&["build"])),
    )
}

/// Tells whether the manifest is there for git hooks or a formatter, and describes no code.
pub fn is_only_tooling(dir: &ProjectDir) -> bool {
    let manifest = dir.json(MANIFEST);
    let describes_code = ["main", "exports", "bin", "dependencies"].map(|key| &manifest[key]);
    manifest.is_object()
        && describes_code.iter().all(|value| value.is_null())
        && !dir.has_any(&["src", "lib", "index.js", "pyproject.toml", "setup.py"])
}

pub fn by_test_files(dir: &ProjectDir) -> Option<Found> {
    uses_node_test(dir).then(|| Found::default().with(Test, NODE_TEST.to_owned()))
}

fn uses_node_test(dir: &ProjectDir) -> bool {
    let is_script = |name: &str| name.rsplit_once('.').is_some_and(|(_, it)| is_javascript(it));
    let files = dir.files(|name| is_script(name) && name.contains("test"));
    let mut files = files.into_iter().chain(dir.files(is_script));
    files.any(|file| dir.read(file).contains("node:test"))
}

/// Tells whether Bun has tests to run, or is all that could run the first ones. Beside another
/// language it may only install tools.
fn is_for_bun_test(dir: &ProjectDir) -> bool {
    let is_test = |name: &str| {
        name.rsplit_once('.').is_some_and(|(stem, extension)| {
            is_javascript(extension)
                && [".test", "_test", ".spec", "_spec"].iter().any(|it| stem.ends_with(it))
        })
    };
    let has_other_language = project_manifests().any(|name| name != MANIFEST && dir.has(name))
        || !dir.files(|name| name.starts_with("test") && name.ends_with(".py")).is_empty();
    !has_other_language || !dir.files(is_test).is_empty()
}

fn has_tested_member(dir: &ProjectDir, depth: usize) -> bool {
    let is_tested = |member: ProjectDir| {
        member.json(MANIFEST)["scripts"]["test"].is_string()
            || has_tested_member(&member, depth - 1)
    };
    depth > 0 && dir.children().any(is_tested)
}

fn manager(dir: &ProjectDir) -> &'static str {
    let of_folder = |dir: ProjectDir| {
        let manifest = dir.json(MANIFEST);
        let declared = manifest["packageManager"].as_str().and_then(|text| text.split('@').next());
        let declared = LOCK_FILES.iter().find(|(_, manager)| Some(*manager) == declared);
        declared.or_else(|| LOCK_FILES.iter().find(|(lock, _)| dir.has(lock)))
    };
    dir.upwards().find_map(of_folder).map_or("npm", |(_, manager)| manager)
}

struct Package<'a> {
    dir: &'a ProjectDir<'a>,
    manifest: Value,
    manager: &'static str,
}

impl Package<'_> {
    fn test(&self) -> Option<String> {
        let Some(command) = self.run(&["test", "test:ci", "test:run", "test:unit"]) else {
            let runs_tests =
                |words: &[&str]| words.iter().any(|it| RUNNERS.contains(&program_name(it)));
            return own_command::running(self.dir, runs_tests)
                .or_else(|| self.test_without_script());
        };
        // It watches unless told otherwise.
        let is_react_scripts = self.script("test").is_some_and(|s| s.contains("react-scripts"));
        Some(if is_react_scripts { format!("CI=true {command}") } else { command })
    }

    fn test_without_script(&self) -> Option<String> {
        let is_workspace = || {
            (self.manifest["workspaces"].is_array() || self.dir.has("pnpm-workspace.yaml"))
                && has_tested_member(self.dir, 3)
        };
        let runner = [("vitest", " run"), ("jest", ""), ("mocha", "")]
            .into_iter()
            .find_map(|(runner, arguments)| Some(self.program(runner)? + arguments));
        let command = match self.manager {
            _ if runner.is_some() => return runner,
            "npm" if is_workspace() => "npm test --workspaces --if-present",
            "pnpm" if is_workspace() => "pnpm -r test",
            "bun" if is_for_bun_test(self.dir) => "bun test",
            _ if uses_node_test(self.dir) => NODE_TEST,
            _ => return None,
        };
        Some(command.to_owned())
    }

    fn tsc(&self) -> Option<String> {
        let settings = parse_jsonc(&self.dir.read("tsconfig.json"));
        // With project references, `--noEmit` would pass without checking them.
        let is_checkable = settings.is_object() && settings["references"].is_null();
        Some(self.program("tsc").filter(|_| is_checkable)? + " --noEmit")
    }

    /// Returns the command for the first of `scripts` that can be a gate.
    fn run(&self, scripts: &[&str]) -> Option<String> {
        let is_gate = |name: &&&str| {
            self.script(name).is_some_and(|text| !script::is_placeholder(text))
                && self.only_checks(name)
        };
        let name = *scripts.iter().find(is_gate)?;
        let command = match (self.manager, name) {
            // `bun test` is Bun's own runner, not the script.
            (manager, "test") if manager != "bun" => format!("{manager} test"),
            (manager, name) => format!("{manager} run {name}"),
        };
        if ["pre", "post"].iter().all(|when| self.only_checks(&format!("{when}{name}"))) {
            return Some(command);
        }
        // Only npm can be told to leave those out.
        (self.manager == "npm").then(|| format!("{command} --ignore-scripts"))
    }

    fn script(&self, name: &str) -> Option<&str> {
        self.manifest["scripts"][name].as_str()
    }

    /// Tells whether this script, and every script that it calls, can be a gate.
    fn only_checks(&self, name: &str) -> bool {
        self.script(name).is_none_or(|line| script::tasks_only_check(line, self.dir))
    }

    /// Returns the command for a dependency's program. It avoids npx, which would download one that
    /// is missing.
    fn program(&self, name: &str) -> Option<String> {
        let package = if name == "tsc" { "typescript" } else { name };
        let declares = |dir: ProjectDir| {
            let manifest = dir.json(MANIFEST);
            ["devDependencies", "dependencies"].iter().any(|key| !manifest[key][package].is_null())
        };
        let path = format!("node_modules/.bin/{name}");
        self.dir.upwards().any(declares).then(|| match self.dir.path_to(&path) {
            Some(installed) => installed,
            None if self.manager == "yarn" => format!("yarn {name}"),
            None => path,
        })
    }
}
