//! `go test` is read through a shim that keeps its JSON events.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::excerpt::Excerpt;
use super::{
    Completeness, Context, RawOutcome, RawResult, Runner, RunnerEnv, RunnerOutput, record,
};
use crate::gates::classify::Symptom;
use crate::gates::files::project_files;
use crate::model::{Cause, Unit};
use crate::syntax::{Source, Suite};

pub const RUNNER: Runner =
    Runner { name: "go", plugins: &[("shims/go/go", include_str!("shims/go.sh"))], prepare, read };

/// This is well below the limit on one argument. Past it, whole packages run.
const LONGEST_FILTER: usize = 60_000;

fn prepare(runner_env: &mut RunnerEnv) {
    runner_env.shim("go");
    // Code that is wrong on purpose need not please `go vet`.
    runner_env.set("AUTO_LOOP_GO_VET", if runner_env.is_confined() { "off" } else { "" });
    let names: Vec<_> = runner_env.selected("_test.go").flat_map(tests_in).collect();
    let filter = format!("^({})$", names.join("|"));
    // Files with no test function may hold specs, which a function elsewhere in the package runs.
    let is_usable = !names.is_empty() && filter.len() < LONGEST_FILTER;
    runner_env.set("AUTO_LOOP_GO_TESTS", if is_usable { &filter } else { "" });
}

fn tests_in(file: &Path) -> Vec<String> {
    let source = Source::parse(&file.into(), &record::read_small(file).unwrap_or_default());
    let source = source.map(Source::for_tests);
    // A suite's methods run as subtests of the function that starts it.
    let tests =
        Suite::of(&source).tests.into_iter().filter(|it| it.node.field("receiver").is_none());
    tests.map(|test| test.name).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: String,
}

fn read(path: &Path, context: &Context) -> Result<RunnerOutput> {
    let mut events = Events::new(context.root, record::read_small(&path.join("folder")));
    record::for_each_line(&path.join("events"), |line| events.hear(line))?;
    // After a panic the command runs again, and a package that does not build fails again.
    let mut seen = HashSet::new();
    events.results.retain(|it| it.unit != Unit::Load || seen.insert(it.name.clone()));
    let mut completeness = events.completeness;
    if events.builds.get("").is_some_and(|it| it.text().contains("no packages to test")) {
        completeness = Completeness::NothingFound;
    } else if !path.join("status").exists() {
        completeness = Completeness::stopped_in(None);
    }
    Ok(RunnerOutput { results: events.results, completeness, narrowed: context.narrowed })
}

struct Events {
    /// `go test` ran in this folder.
    folder: PathBuf,
    /// These are each module's name and folder.
    modules: Vec<(String, PathBuf)>,
    packages: HashMap<String, Package>,
    /// This is the compiler's output, by what it was building.
    builds: HashMap<String, Excerpt>,
    results: Vec<RawResult>,
    completeness: Completeness,
}

#[derive(Default)]
struct Package {
    name: String,
    folder: Option<PathBuf>,
    files: HashMap<String, PathBuf>,
    running: BTreeMap<String, Excerpt>,
    output: Excerpt,
    /// `testing` printed its verdict, or there was nothing to run.
    has_verdict: bool,
    has_failure: bool,
}

impl Events {
    fn new(root: &Path, folder: Option<String>) -> Self {
        let module = |manifest: PathBuf| {
            let text = record::read_small(&manifest)?;
            let name = text.lines().find_map(|line| line.strip_prefix("module "))?;
            let name = name.split_whitespace().next()?.trim_matches('"');
            Some((name.to_owned(), manifest.parent()?.to_owned()))
        };
        Self {
            folder: folder.unwrap_or_default().into(),
            modules: project_files(root)
                .filter(|it| it.ends_with("go.mod"))
                .flat_map(module)
                .collect(),
            packages: HashMap::new(),
            builds: HashMap::new(),
            results: Vec::new(),
            completeness: Completeness::Complete,
        }
    }

    fn hear(&mut self, line: &str) {
        let Ok(event) = serde_json::from_str::<Event>(line) else { return self.hear_plain(line) };
        let output = event.output.trim_end();
        if event.action == "build-output" {
            return self.builds.entry(event.import_path).or_default().push(output);
        }
        let known = self.packages.remove(&event.package);
        let mut package = known.unwrap_or_else(|| self.package(&event.package));
        match (event.action.as_str(), event.test.as_str()) {
            ("output", "") => {
                // Under `-cover`, a package with no tests gets only its name and its coverage.
                let has_no_tests = output.contains("[no test files]")
                    || output.starts_with(&format!("\t{}\t\tcoverage:", package.name));
                package.has_verdict |= output.ends_with("PASS") || has_no_tests;
                package.output.push(output);
            }
            ("pass" | "fail", "") => return self.close(package, &event),
            (_, "") => {}
            ("run", test) => drop(package.running.insert(test.to_owned(), Excerpt::default())),
            ("output", test) if !is_framing(output) => {
                package.running.entry(test.to_owned()).or_default().push(output);
            }
            ("pass" | "fail" | "skip", test) => {
                self.results.push(package.finish(test, &event.action));
            }
            _ => {}
        }
        self.packages.insert(event.package, package);
    }

    /// Reads a line that is no event. Before Go 1.24, build errors came as plain text.
    fn hear_plain(&mut self, line: &str) {
        match line.strip_prefix("FAIL\t").and_then(|rest| rest.split_once(" [")) {
            Some((name, _)) => self.results.push(self.build_failure(&self.package(name), "")),
            None => self.builds.entry(String::new()).or_default().push(line),
        }
    }

    fn package(&self, name: &str) -> Package {
        let folder = self.modules.iter().find_map(|(module, folder)| {
            let inside = folder.join(Path::new(name).strip_prefix(module).ok()?);
            inside.is_dir().then_some(inside)
        });
        let folder =
            folder.or_else(|| (name == "command-line-arguments").then(|| self.folder.clone()));
        let files = folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let files =
            files.map(|it| it.path()).filter(|it| it.to_string_lossy().ends_with("_test.go"));
        let files =
            files.flat_map(|file| tests_in(&file).into_iter().map(move |it| (it, file.clone())));
        Package { name: name.to_owned(), files: files.collect(), folder, ..Package::default() }
    }

    fn close(&mut self, mut package: Package, event: &Event) {
        let output = package.output.text();
        if !event.failed_build.is_empty() || output.contains(" [build failed]") {
            self.results.push(self.build_failure(&package, &event.failed_build));
        } else if event.action == "pass" {
            if !package.has_verdict {
                self.completeness = Completeness::CutShort(format!(
                    "{} exited before its tests had run",
                    package.name
                ));
            }
        } else if let Some(test) = package.running.keys().find(|_| !package.has_failure) {
            self.completeness = Completeness::stopped_in(Some(test));
        } else if !package.has_failure {
            let symptom =
                Symptom::of_error(&output, package.folder.as_ref().unwrap_or(&self.folder));
            let name = std::mem::take(&mut package.name);
            self.results.push(RawResult {
                unit: Unit::Load,
                file: None,
                name,
                status: symptom.into(),
            });
        }
    }

    fn build_failure(&self, package: &Package, built: &str) -> RawResult {
        let output = self.builds.get(built).map(Excerpt::text).unwrap_or_default();
        let mut symptom = Symptom::of_error(&output, &self.folder);
        let is_test = |file: &&Path| file.to_string_lossy().ends_with("_test.go");
        let file = symptom.frames.first().map(|it| it.file.as_path()).filter(is_test);
        let file = file.map(|file| file.canonicalize().unwrap_or_else(|_| file.to_owned()));
        // `go vet` puts its package in brackets.
        let is_broken =
            output.contains("# [") || output.lines().any(|it| self.is_fault_of_test(it));
        symptom.presumed = Some(if is_broken { Cause::Broken } else { Cause::Unwritten });
        RawResult { unit: Unit::Load, file, name: package.name.clone(), status: symptom.into() }
    }

    fn is_fault_of_test(&self, line: &str) -> bool {
        let Some((_, error)) = line.split_once("_test.go:") else { return false };
        let mistakes =
            ["syntax error", ": expected ", "and not used", "not terminated", "redeclared"];
        let is_unknown_package =
            ["no required module", "is not in std"].iter().any(|it| error.contains(it))
                && !self.modules.iter().any(|(module, _)| error.contains(&format!(" {module}/")));
        is_unknown_package || mistakes.iter().any(|mistake| error.contains(mistake))
    }
}

impl Package {
    fn finish(&mut self, test: &str, action: &str) -> RawResult {
        let output = self.running.remove(test).unwrap_or_default().text();
        let status = match action {
            "pass" => RawOutcome::Passed,
            "skip" => RawOutcome::Skipped,
            _ if output.is_empty() => Symptom::of_assertion("a subtest failed".to_owned()).into(),
            _ => Symptom::of_error(&output, self.folder.as_deref().unwrap_or(Path::new(""))).into(),
        };
        self.has_failure |= action == "fail";
        let file = self.files.get(test.split('/').next().unwrap_or_default()).cloned();
        let name = if file.is_some() { test.to_owned() } else { format!("{}::{test}", self.name) };
        RawResult { unit: Unit::Test, file, name, status }
    }
}

fn is_framing(output: &str) -> bool {
    ["=== ", "--- "].iter().any(|mark| output.trim_start().starts_with(mark))
}
