//! A baseline is what every gate showed on one tree. Later runs are judged against it, so that the
//! agent is never blamed for, or credited with, what was already so.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{Entry, GateKind, RepoPath, Report, TreeId, Unit};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub tree: TreeId,
    reports: BTreeMap<GateKind, Report>,
    /// This is set if the gates have changed since the baseline was made.
    #[serde(skip)]
    is_outdated: bool,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Debug, Clone)]
struct Index {
    positions: HashMap<String, usize>,
    /// These files failed to load. `None` is a failure that names no file.
    unloaded: BTreeSet<Option<RepoPath>>,
    /// The tests of these files gave results. `None` stands for tests that name no file.
    loaded: BTreeSet<Option<RepoPath>>,
}

impl Baseline {
    pub fn new(tree: TreeId, reports: BTreeMap<GateKind, Report>) -> Self {
        Self { tree, reports, ..Self::default() }
    }

    pub fn reports(&self) -> &BTreeMap<GateKind, Report> {
        &self.reports
    }

    /// Returns the gate's report if it was made on `tree` and need not be made again.
    pub fn known(&self, tree: &TreeId, kind: GateKind) -> Option<&Report> {
        let report = self.reports.get(&kind).filter(|_| self.tree == *tree)?;
        (!report.lacks_diagnostics(kind)).then_some(report)
    }

    /// Tells whether a cycle that began with `tree` can be judged against it as it is.
    pub fn serves(&self, tree: &TreeId) -> bool {
        let is_known = |kind: &GateKind| self.known(tree, *kind).is_some();
        self.tree == *tree && !self.is_outdated && self.reports.keys().all(is_known)
    }

    /// Drops the reports of gates that have changed. The rest need not be made again.
    pub fn outdate(&mut self, changed: &BTreeSet<GateKind>) {
        self.reports.retain(|kind, _| !changed.contains(kind));
        (self.is_outdated, self.index) = (true, OnceLock::new());
    }

    pub fn tests(&self) -> &[Entry] {
        self.reports.get(&GateKind::Test).map_or(&[], |report| &report.entries)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Entry> {
        self.reports.values().flat_map(Report::failures)
    }

    pub fn test(&self, id: &str) -> Option<&Entry> {
        self.index().positions.get(id).map(|position| &self.tests()[*position])
    }

    pub fn passed(&self, id: &str) -> bool {
        self.test(id).is_some_and(Entry::passed)
    }

    pub fn failed(&self, id: &str) -> bool {
        self.test(id).is_some_and(|entry| entry.failure().is_some())
    }

    pub fn gate_failed(&self, kind: GateKind) -> bool {
        self.reports.get(&kind).is_some_and(Report::has_failure)
    }

    /// Tells whether a failure of the test gate was already so: it failed then, or a failure to load
    /// hid it. Tests in `touched` files may be new, so only their own file's failure excuses them.
    pub fn excuses(&self, entry: &Entry, touched: &BTreeSet<RepoPath>) -> bool {
        if self.test(&entry.id).is_some() {
            return self.failed(&entry.id);
        }
        let Index { unloaded, loaded, .. } = self.index();
        match (entry.unit, &entry.file) {
            (Unit::Command, _) => false,
            _ if unloaded.is_empty() => false,
            (_, Some(_)) if unloaded.contains(&entry.file) => true,
            (_, Some(file)) if touched.contains(file) => false,
            (Unit::Test | Unit::DocTest, file) => !loaded.contains(file),
            // A helper has no results of its own. It loaded if any test that it could serve did.
            (Unit::Load, Some(file)) => {
                let path = file.to_path();
                let folder = path.parent().unwrap_or(&path);
                !loaded.iter().flatten().any(|other| other.to_path().starts_with(folder))
            }
            (Unit::Load, None) => loaded.is_empty(),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let tests = self.tests().iter();
            let files_of = |units: &[Unit]| {
                let entries = tests.clone().filter(|entry| units.contains(&entry.unit));
                entries.map(|entry| entry.file.clone()).collect()
            };
            Index {
                unloaded: files_of(&[Unit::Load]),
                loaded: files_of(&[Unit::Test, Unit::DocTest]),
                positions: tests.enumerate().map(|(at, entry)| (entry.id.clone(), at)).collect(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cause, Failure, Outcome};

    /// Reads `file::name` as a test, and anything else as a file that did not load; `*` is no file.
    fn failing(id: &str) -> Entry {
        let (file, unit) =
            id.split_once("::").map_or((id, Unit::Load), |(file, _)| (file, Unit::Test));
        let outcome = Outcome::Failed(Failure { message: String::new(), cause: Cause::Unwritten });
        Entry { id: id.into(), file: (file != "*").then(|| file.into()), unit, outcome }
    }

    #[test]
    fn a_failure_to_load_excuses_only_what_it_hid() {
        let cases = [
            ("t/old t/ok::a", "t/old", true),
            ("t/old t/ok::a", "t/old::a", true),
            ("t/old t/ok::a", "t/same_package::a", true),
            ("t/old t/ok::a", "t/ok", false),
            ("t/old t/ok::a", "t/ok::new_row", false),
            ("t/old t/ok::a", "t/helper", false),
            ("t/old t/ok::a", "t/touched::a", false),
            ("t/old t/ok::a", "*", false),
            ("p/old q/ok::a", "p/next_error", true),
            ("t/touched", "t/touched::a", true),
            ("*", "t/any", true),
            ("*", "t/any::a", true),
            ("t/ok::a", "t/other::a", false),
        ];
        for (before, now, is_excused) in cases {
            let report =
                Report { entries: before.split(' ').map(failing).collect(), ..Report::default() };
            let baseline = Baseline::new(TreeId::default(), [(GateKind::Test, report)].into());
            let touched = ["t/touched".into()].into();
            assert_eq!(baseline.excuses(&failing(now), &touched), is_excused, "{before} → {now}");
        }
    }
}
