//! This module decides which folder's gates a start means, and which suites they cover.

use super::{BY_MANIFEST, BY_TEST_FILES, Detector, Found, ProjectDir, Test, node, run_all};

/// What is in these is not the project, however well it is tested.
const NOT_THE_PROJECT: [&str; 5] = ["example", "examples", "benchmarks", "website", "third_party"];

type Detected<'a> = (ProjectDir<'a>, Found);

/// This says whether the projects in the folders just below may stand in for one that is not here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Upwards,
    AlsoBelow,
}

pub fn search<'a>(start: &ProjectDir<'a>, reach: Direction) -> Option<Detected<'a>> {
    let by_manifest = start.upwards().find_map(|dir| Some((at(&dir)?, dir)));
    let only_tooling = match by_manifest {
        Some((found, dir)) if found.commands.is_empty() && node::is_only_tooling(&dir) => {
            Some((dir, found))
        }
        Some((found, dir)) => return Some((dir, found)),
        None => None,
    };
    let mut below = if reach == Direction::AlsoBelow { projects_below(start) } else { Vec::new() };
    let has_own_tests = start.names().any(|name| name.starts_with("test"));
    if below.len() > 1 && !has_own_tests {
        return each_in_its_folder(&below).map(|found| (start.clone(), found)).or(only_tooling);
    }
    let by_test_files = || {
        let mut dirs = start.upwards().filter(|dir| !dir.is_in_tests_or_docs());
        dirs.find_map(|dir| first_of(BY_TEST_FILES, &dir).map(|found| (dir, found)))
    };
    let one_below = below.pop().filter(|_| below.is_empty());
    by_test_files().or(one_below).or(only_tooling)
}

/// Returns the gates of a folder with a manifest, with the suite of each language there.
pub fn at(dir: &ProjectDir) -> Option<Found> {
    let projects: Vec<_> = BY_MANIFEST.iter().filter_map(|detect| detect(dir)).collect();
    let mut suites: Vec<_> = projects.iter().flat_map(|it| it.suites.clone()).collect();
    // One target of the project's may run the tests of several languages.
    suites.dedup();
    let found = first_with_tests(projects.into_iter())?;
    if found.leaves_other_suites && !suites.is_empty() {
        let own = found.command(Test).map(str::to_owned);
        return Some(found.with_suites(own.into_iter().chain(suites)));
    }
    // Any other first test command that is no suite is the project's own way to run them all.
    if found.suites.is_empty() {
        return Some(Found { suites, ..found }.or_tests_from(|| first_of(BY_TEST_FILES, dir)));
    }
    Some(found.with_suites(suites))
}

pub fn first_of(detectors: &[Detector], dir: &ProjectDir) -> Option<Found> {
    first_with_tests(detectors.iter().filter_map(|detect| detect(dir)))
}

/// Returns the first project that has tests or, failing that, the first of all.
fn first_with_tests(mut projects: impl Iterator<Item = Found>) -> Option<Found> {
    Some(projects.next()?.or_tests_from(|| projects.find(Found::has_tests)))
}

fn projects_below<'a>(start: &ProjectDir<'a>) -> Vec<Detected<'a>> {
    let is_ours = |dir: &ProjectDir| {
        !dir.is_in_tests_or_docs()
            && !dir.has(".git")
            && !NOT_THE_PROJECT.contains(&dir.folder().file_name())
    };
    let project = |dir| at(&dir).filter(Found::has_tests).map(|found| (dir, found));
    start.children().filter(is_ours).filter_map(project).collect()
}

/// Returns one test gate that runs each project's suites in its folder, unless any of them would
/// give only an exit code.
fn each_in_its_folder(projects: &[Detected]) -> Option<Found> {
    let mut all = Vec::new();
    for (dir, Found { suites, .. }) in projects {
        let folder = dir.folder();
        let folder = shlex::try_quote(folder.file_name()).ok().filter(|_| !suites.is_empty())?;
        all.extend(suites.iter().map(|suite| format!("(cd {folder} && {suite})")));
    }
    all.sort();
    Some(Found::default().with(Test, run_all(&all)))
}
