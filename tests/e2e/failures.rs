//! Failure classes: every case in `fixtures/failures` is run for real.

use std::collections::BTreeMap;

use auto_loop::cycle::Class;
use serde::Deserialize;

use crate::runners::{Bench, word};
use crate::support::source;

/// One folder's `case.json`.
#[derive(Deserialize)]
struct Recorded {
    command: String,
    class: Class,
    project_files: BTreeMap<String, String>,
}

/// One table of a `.toml` file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Invented {
    command: String,
    /// What every failure comes down to.
    cause: String,
    /// The missing thing.
    name: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
}

fn bench(command: &str, files: &BTreeMap<String, String>) -> Bench {
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    Bench::new(command, &files)
}

fn recorded(runner: &str) {
    let folders = fs_err::read_dir(source("fixtures/failures")).unwrap().map(Result::unwrap);
    let names = folders.map(|folder| folder.file_name().into_string().unwrap());
    let names: Vec<_> = names.filter(|name| name.starts_with(&format!("{runner}-"))).collect();
    assert!(!names.is_empty());
    let mut wrong = Vec::new();
    for name in names {
        let text = fs_err::read_to_string(source(&format!("fixtures/failures/{name}/case.json")));
        let case: Recorded = serde_json::from_str(&text.unwrap()).unwrap();
        let bench = bench(&case.command, &case.project_files);
        let project = &bench.project;
        match name.as_str() {
            "pytest-missing-runner" => {
                project.sh("python -m venv --without-pip ../bare; cp -P ../bare/bin/* ../bin");
                project.sh("cp ../bare/pyvenv.cfg ..");
            }
            "jest-missing-runner" => {}
            _ if ["jest", "mocha", "vitest"].contains(&runner) => project.link_node_modules(),
            _ => {}
        }
        let report = bench.suite();
        if report.class() != case.class {
            wrong.push(format!("{name} should be {:?}: {report:#?}", case.class));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn invented(group: &str) {
    let text = fs_err::read_to_string(source(&format!("fixtures/failures/{group}.toml"))).unwrap();
    let mut wrong = Vec::new();
    for (name, case) in toml::from_str::<BTreeMap<String, Invented>>(&text).unwrap() {
        let bench = bench(&case.command, &case.files);
        if case.command.contains("npx") {
            bench.project.link_node_modules();
        }
        let report = bench.suite();
        let is_right = |entry: &auto_loop::cycle::Entry| {
            let missing = entry.missing().map(|missing| &missing.name);
            word(&entry.outcome) == case.cause
                && (case.name.is_none() || missing == case.name.as_ref())
        };
        if report.failures().count() == 0 || !report.failures().all(is_right) {
            wrong.push(format!("{name} should be {}: {report:#?}", case.cause));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

macro_rules! tests {
    ($check:ident: $($name:ident),+) => {
        mod $check {
            $(#[test] fn $name() { super::$check(stringify!($name)); })+
        }
    };
}

tests!(recorded: cargo, go, jest, mocha, nextest, node, pytest, unittest, vitest);
tests!(invented: commands, go, javascript, python, rust);
