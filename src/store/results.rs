//! Gate results, kept apart from the checkpoint so that thousands of tests do not slow a hook.
//! Whatever is missing or unreadable here is simply run again.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::{Durability, Folder};
use crate::model::{Baseline, GateKind, Report, TreeId};

#[derive(Clone)]
pub struct Results(pub(super) Folder);

impl Results {
    /// Gives its name. A baseline that a checkpoint names is never overwritten with another.
    pub fn save_baseline(&self, baseline: &Baseline) -> Result<String> {
        let bytes = serde_json::to_vec(baseline)?;
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        let name = format!("ledger-{:016x}.json", hasher.finish());
        self.0.replace(&name, &bytes, Durability::Cached)?;
        Ok(name)
    }

    pub fn baseline(&self, name: &str) -> Option<Baseline> {
        self.load(name)
    }

    /// A gate that passed is not run again on the same tree.
    pub fn save_pass(&self, tree: &TreeId, kind: GateKind, report: &Report) -> Result<()> {
        self.0.replace(&pass_name(tree, kind), &serde_json::to_vec(report)?, Durability::Cached)
    }

    pub fn pass(&self, tree: &TreeId, kind: GateKind) -> Option<Report> {
        self.load(&pass_name(tree, kind))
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

fn pass_name(tree: &TreeId, kind: GateKind) -> String {
    format!("{kind}-{}.json", tree.0)
}
