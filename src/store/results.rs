//! Gate results are kept apart from the checkpoint so that thousands of tests do not slow a hook.
//! Whatever is missing or unreadable here is simply run again.

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::{Durability, Folder, digest};
use crate::model::{Baseline, GateKind, Gates, Report, TreeId};

#[derive(Clone)]
pub struct Results(pub(super) Folder);

impl Results {
    /// Saves a baseline and returns its name. The name comes from its contents, so one that a
    /// checkpoint names is never overwritten with another.
    pub fn save_baseline(&self, baseline: &Baseline) -> Result<String> {
        let bytes = serde_json::to_vec(baseline)?;
        let name = format!("baseline-{}.json", digest(&bytes));
        self.0.replace(&name, &bytes, Durability::Cached)?;
        Ok(name)
    }

    pub fn baseline(&self, name: &str) -> Option<Baseline> {
        self.load(name)
    }

    /// Saves a gate's pass, so that the same command is not run again on the same tree.
    pub fn save_pass(
        &self,
        tree: &TreeId,
        gates: &Gates,
        kind: GateKind,
        report: &Report,
    ) -> Result<()> {
        let name = pass_name(tree, gates, kind);
        self.0.replace(&name, &serde_json::to_vec(report)?, Durability::Cached)
    }

    pub fn pass(&self, tree: &TreeId, gates: &Gates, kind: GateKind) -> Option<Report> {
        self.load(&pass_name(tree, gates, kind))
    }

    pub fn clear_all_but(&self, baseline: Option<&str>) -> Result<()> {
        let names = self.0.names()?;
        names
            .iter()
            .filter(|name| Some(name.as_str()) != baseline)
            .try_for_each(|name| self.0.remove(name))
    }

    fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&self.0.read(name).ok()??).ok()
    }
}

fn pass_name(tree: &TreeId, gates: &Gates, kind: GateKind) -> String {
    let command = digest((gates.command(kind), &gates.folder, &gates.junit));
    format!("{kind}-{}-{command}.json", tree.0)
}
