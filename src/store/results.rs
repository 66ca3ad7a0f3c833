//! Baselines are kept apart from the checkpoint so that thousands of tests do not slow a hook.
//! Whatever is missing or unreadable here is simply run again.

use anyhow::Result;

use super::{Durability, Folder, digest};
use crate::model::Baseline;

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
        self.0.read_json(name).ok()?
    }

    pub fn remove(&self, baseline: &str) -> Result<()> {
        self.0.remove(baseline)
    }

    pub fn clear_all_but(&self, baseline: Option<&str>) -> Result<()> {
        let names = self.0.names()?;
        names
            .iter()
            .filter(|name| Some(name.as_str()) != baseline)
            .try_for_each(|name| self.0.remove(name))
    }
}
