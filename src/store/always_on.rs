//! What the always-on gate knows of each conversation.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use anyhow::Result;

use super::{Durability, Store};
use crate::cycle::AlwaysOnState;
use crate::process::FileLock;

const PREFIX: &str = "watch-";
const LOCK: &str = "watches.lock";
/// Shorter than git keeps a snapshot that nothing refers to.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl Store {
    pub fn always_on_state(&self, session_id: &str) -> Result<Option<AlwaysOnState>> {
        self.forget_old_always_on_states()?;
        let bytes = self.private.read(&name(session_id))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub fn save_always_on_state(&self, session_id: &str, state: &AlwaysOnState) -> Result<()> {
        self.private.replace(&name(session_id), &serde_json::to_vec(state)?, Durability::Cached)
    }

    pub fn forget_always_on_state(&self, session_id: &str) -> Result<()> {
        self.private.remove(&name(session_id))
    }

    /// Conversations in one work tree take turns to run its gates, until this is dropped.
    pub fn wait_for_other_conversations(&self) -> Result<FileLock> {
        Ok(FileLock::wait_for(self.private.open_append(LOCK)?)?)
    }

    fn forget_old_always_on_states(&self) -> Result<()> {
        let age =
            |name| self.private.path().join(name).metadata().ok()?.modified().ok()?.elapsed().ok();
        let names = self.private.names()?;
        let mut old =
            names.iter().filter(|name| name.starts_with(PREFIX) && age(*name) > Some(KEPT_FOR));
        old.try_for_each(|name| self.private.remove(name))
    }
}

/// An id is the host's text, so it is not used as a file's name.
fn name(session_id: &str) -> String {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(session_id);
    format!("{PREFIX}{hash:016x}.json")
}
