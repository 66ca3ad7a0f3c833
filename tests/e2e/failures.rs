//! Failure classes: every case in `fixtures/failures` is run for real, by `auto-loop check`.

use std::collections::BTreeMap;

use auto_loop::model::{Class, Entry, Report};
use serde::Deserialize;

use crate::runners::word;
use crate::support::{Project, source};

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

fn project_with(files: &BTreeMap<String, String>) -> Project {
    let project = Project::without_git();
    for (path, text) in files {
        project.write(path, text);
    }
    project
}

#[test]
fn evidence_is_masked_before_it_is_cut() {
    let project = Project::without_git();
    let password = "pa55w0rd".repeat(50);
    project.write(".env", format!("URL=postgres://me:{password}@db\n"));
    let test = "import os, socket
def test_query():
    deaf, sock = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    deaf.bind('db.%d' % os.getpid())
    try:
        sock.connect(deaf.getsockname())
    except OSError as error:
        error.strerror += ' ' + open('.env').read().strip()
        raise
";
    project.write("test_db.py", test);

    let report = check(&project, "test", "python -m pytest");

    let evidence = &report.entries[0].missing().unwrap().evidence;
    assert!(evidence.ends_with("me:[masked]@db"), "{evidence}");
}

#[test]
fn a_folder_of_tests_is_not_the_package_that_it_is_named_after() {
    let project = Project::without_git();
    project.write("tests/__init__.py", "").write("tests/billing/__init__.py", "");
    project.write("tests/billing/test_total.py", "from billing.invoice import total\n");

    let report = check(&project, "test", "python -m unittest");

    assert!(format!("{report:?}").contains("Unwritten"), "{report:?}");
}

#[test]
fn a_command_of_several_lines_can_fail_outside_its_tests() {
    let project = Project::without_git();
    project.write("test_a.py", "def test_a():\n    assert True\n");

    let report = check(&project, "test", "python -m pytest\nexit 1");

    assert!(report.entries.iter().any(|entry| entry.failed_outside_tests()), "{report:?}");
}

/// Runs `command` as that gate, and no other.
fn check(project: &Project, gate: &str, command: &str) -> Report {
    let flags = ["test", "lint", "typecheck", "build"]
        .map(|name| format!("--{name}={}", if name == gate { command } else { "" }));
    let outcome = project.run(["check", "--json"].map(String::from).into_iter().chain(flags));
    let report = Report::deserialize(&outcome.json()["gates"][gate]).unwrap();
    outcome.exits(match report.class() {
        Class::NoTests | Class::Pass => 0,
        Class::Code => 2,
        Class::Access | Class::Environment => 6,
    });
    report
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
        let project = project_with(&case.project_files);
        match name.as_str() {
            "pytest-missing-runner" => {
                project.sh("python -m venv --without-pip ../bare; cp -P ../bare/bin/* ../bin");
                project.sh("cp ../bare/pyvenv.cfg ..");
            }
            "jest-missing-runner" => {}
            _ if ["jest", "mocha", "vitest"].contains(&runner) => project.link_node_modules(),
            _ => {}
        }
        let report = check(&project, "test", &case.command);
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
        let project = project_with(&case.files);
        if case.command.contains("npx") {
            project.link_node_modules();
        }
        let gate = if group == "commands" { "lint" } else { "test" };
        let report = check(&project, gate, &case.command);
        let is_right = |entry: &Entry| {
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
