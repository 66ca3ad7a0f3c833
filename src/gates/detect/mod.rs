//! The gates of a run: from flags, else the configuration, else the project's own files.
//!
//! A wrong gate refuses honest work, so a detector names only what the project has asked for or
//! what comes with its toolchain. Nothing here runs or writes anything.

mod go;
mod node;
mod others;
mod place;
mod python;
pub(super) mod python_tools;
mod rust;
mod script;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

pub(super) use place::Place;

use super::Config;
use crate::cycle::GateKind::{self, Build, Lint, Test, Typecheck};
use crate::cycle::Gates;

/// None if the folder is not a project of this kind.
type Detector = fn(&Place) -> Option<Found>;

/// In a folder with several manifests, the first with a test gate is taken.
const BY_MANIFEST: [Detector; 7] = [
    rust::detect,
    go::detect,
    others::deno,
    node::detect,
    python::detect,
    others::detect,
    tasks::detect,
];

/// Each has a suite that no other runs, unless a script says so.
const LANGUAGES: [Detector; 4] = [rust::detect, go::detect, node::detect, python::detect];

const BY_TEST_FILES: [Detector; 2] = [python::by_test_files, node::by_test_files];

pub fn resolve(
    root: &Path,
    start: &Path,
    flags: &BTreeMap<GateKind, String>,
    config: &Config,
) -> Result<Gates> {
    const KINDS: [GateKind; 4] = [Build, Typecheck, Lint, Test];
    let home = root.join(config.folder.to_path());
    let home = Place::new(root, &home);
    // All gates run in one folder, and the file's commands were written for its own.
    let is_set = |kind| config.command(kind).is_some_and(|line| !line.trim().is_empty());
    let (place, found) = if KINDS.into_iter().any(is_set) || config.junit.is_some() {
        let is_test_given = flags.contains_key(&Test) || config.test.is_some();
        let home = if is_test_given { home.unsearched() } else { home };
        let found = by_manifest(&home).unwrap_or_default();
        let found = found.or_tests_from(|| in_folder(&home, &BY_TEST_FILES));
        (home, found)
    } else {
        let start = Place::new(root, start);
        // A command that the user gives is for the folder that they are in, or one above it.
        let below = || if flags.contains_key(&Test) { Vec::new() } else { projects_below(&start) };
        search(&start, below).unwrap_or((home, Found::default()))
    };

    let test_patterns = config.test_patterns.clone();
    let mut gates = Gates { folder: place.folder(), test_patterns, ..Gates::default() };
    for kind in KINDS {
        let given = flags.get(&kind).map(String::as_str).or(config.command(kind));
        if let Some(line) = given.or(found.command(kind)) {
            gates.set(kind, line.trim());
        }
    }
    let is_same_tool = gates.command(Test).map(program) == found.command(Test).map(program);
    let junit = config.junit.as_deref().or(found.junit.filter(|_| is_same_tool));
    gates.junit = junit.filter(|glob| !glob.is_empty()).map(str::to_owned);
    Ok(gates)
}

fn program(line: &str) -> &str {
    line.split(' ').next().unwrap_or(line)
}

type Project<'a> = (Place<'a>, Found);

/// The nearest manifest, if it gives tests. Failing that, the suites of several projects `below`,
/// the nearest test files, or the one project below.
fn search<'a>(start: &Place<'a>, below: impl FnOnce() -> Vec<Project<'a>>) -> Option<Project<'a>> {
    let nearest = start.upwards().find_map(|place| by_manifest(&place).map(|found| (place, found)));
    let has_tests = |(_, found): &Project| found.has_tests();
    if nearest.as_ref().is_some_and(has_tests) {
        return nearest;
    }
    let mut below = below();
    let above = match nearest {
        _ if below.len() > 1 => return Some((start.clone(), each_in_its_folder(&below))),
        Some((place, found)) => {
            let found = found.or_tests_from(|| in_folder(&place, &BY_TEST_FILES));
            Some((place, found))
        }
        None => start.upwards().filter(|place| !place.is_aside()).find_map(|place| {
            let found = in_folder(&place, &BY_TEST_FILES)?;
            Some((place, found))
        }),
    };
    if above.as_ref().is_some_and(has_tests) { above } else { below.pop().or(above) }
}

/// Those with tests, in the folders just below.
fn projects_below<'a>(start: &Place<'a>) -> Vec<Project<'a>> {
    let project = |place| {
        let found = by_manifest(&place).filter(Found::has_tests)?;
        Some((place, found))
    };
    start.children().filter(|place| !place.is_aside()).filter_map(project).collect()
}

fn each_in_its_folder(projects: &[Project]) -> Found {
    let suite = |(place, found): &Project| {
        let folder = place.folder();
        let folder = shlex::try_quote(folder.file_name()).ok()?;
        Some(format!("(cd {folder} && {})", found.command(Test)?))
    };
    let suites: BTreeSet<_> = projects.iter().filter_map(suite).collect();
    Found::default().with(Test, Vec::from_iter(suites).join(" && "))
}

/// With the suite of each language that the folder has.
fn by_manifest(place: &Place) -> Option<Found> {
    let found = in_folder(place, &BY_MANIFEST)?;
    let projects = LANGUAGES.iter().filter_map(|detect| detect(place));
    let suites: Vec<_> =
        projects.filter_map(|mut project| project.commands.remove(&Test)).collect();
    let is_joined = found.command(Test) == suites.first().map(String::as_str)
        && !node::runs_other_suites(place);
    Some(found.with(Test, (is_joined && suites.len() > 1).then(|| suites.join(" && "))))
}

fn in_folder<'d>(
    place: &Place,
    detectors: impl IntoIterator<Item = &'d Detector>,
) -> Option<Found> {
    let mut projects = detectors.into_iter().filter_map(|detect| detect(place));
    Some(projects.next()?.or_tests_from(|| projects.find(Found::has_tests)))
}

#[derive(Default)]
struct Found {
    commands: BTreeMap<GateKind, String>,
    /// Where the test command writes JUnit XML unasked.
    junit: Option<&'static str>,
}

impl Found {
    fn with(mut self, kind: GateKind, command: impl Into<Option<String>>) -> Self {
        self.commands.extend(command.into().map(|command| (kind, command)));
        self
    }

    fn command(&self, kind: GateKind) -> Option<&str> {
        self.commands.get(&kind).map(String::as_str)
    }

    fn has_tests(&self) -> bool {
        self.commands.contains_key(&Test)
    }

    /// With no test gate, gives way to the `other` project's gates and keeps the rest of its own.
    fn or_tests_from(mut self, other: impl FnOnce() -> Option<Self>) -> Self {
        if !self.has_tests()
            && let Some(other) = other()
        {
            self.commands.extend(other.commands);
            self.junit = other.junit;
        }
        self
    }
}

fn is_on_path(program: &str) -> bool {
    which::which(program).is_ok()
}
