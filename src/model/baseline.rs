//! What every gate showed on one tree. Later runs are judged against it, so that the agent is never
//! blamed for, or credited with, what was already so.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{Entry, GateKind, RepoPath, Report, TreeId, Unit};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub tree: TreeId,
    reports: BTreeMap<GateKind, Report>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Debug, Clone)]
struct Index {
    positions: HashMap<String, usize>,
    /// Where tests were hidden by a failure to load; `None` stands for everywhere.
    unloaded: BTreeSet<Option<RepoPath>>,
}

impl Baseline {
    pub fn new(tree: TreeId, reports: BTreeMap<GateKind, Report>) -> Self {
        Self { tree, reports, index: OnceLock::new() }
    }

    pub fn reports(&self) -> &BTreeMap<GateKind, Report> {
        &self.reports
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
        self.reports.get(&kind).is_some_and(|report| report.failures().next().is_some())
    }

    /// Whether this failure was already so: it failed then, or was hidden by a failure to load.
    /// Tests in `touched` files may be new, and are not given the benefit of the doubt.
    pub fn excuses(&self, entry: &Entry, touched: &BTreeSet<RepoPath>) -> bool {
        if self.test(&entry.id).is_some() {
            return self.failed(&entry.id);
        }
        let unloaded = &self.index().unloaded;
        match &entry.file {
            _ if entry.unit == Unit::Command => false,
            Some(file) if touched.contains(file) => unloaded.contains(&entry.file),
            _ => !unloaded.is_empty(),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let tests = self.tests().iter();
            let unloaded = tests.clone().filter(|entry| entry.unit == Unit::Load);
            Index {
                positions: tests.enumerate().map(|(at, entry)| (entry.id.clone(), at)).collect(),
                unloaded: unloaded.map(|entry| entry.file.clone()).collect(),
            }
        })
    }
}
