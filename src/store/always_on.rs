//! Keeps what the always-on gate knows of each conversation.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Durability, Store, digest};
use crate::cycle::AlwaysOnState;
use crate::process::{self, FileLock};

const PREFIX: &str = "watch-";
const LOCK: &str = "watches.lock";
/// A state is kept for less time than git keeps a snapshot that nothing refers to.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(20);

impl Store {
    pub fn always_on_state(&self, session_id: &str) -> Result<Option<AlwaysOnState>> {
        self.forget_old_always_on_states()?;
        self.private.read_json(&name(session_id))
    }

    pub fn save_always_on_state(&self, session_id: &str, state: &AlwaysOnState) -> Result<()> {
        self.private.replace(&name(session_id), &serde_json::to_vec(state)?, Durability::Cached)
    }

    pub fn forget_always_on_state(&self, session_id: &str) -> Result<()> {
        self.private.remove(&name(session_id))
    }

    /// Returns a lock by which conversations in one work tree take turns, since two suites at once
    /// may fail each other. Returns `None` after a minute, so that a hung gate holds up nobody else.
    pub fn wait_for_other_conversations(&self) -> Result<Option<FileLock>> {
        let (mut file, start) = (self.private.open_append(LOCK)?, Instant::now());
        while start.elapsed() < LONGEST_WAIT {
            match FileLock::try_for(file) {
                Ok(lock) => return Ok(Some(lock)),
                Err(busy) => file = busy,
            }
            process::sleep(RETRY)?;
        }
        Ok(None)
    }

    fn forget_old_always_on_states(&self) -> Result<()> {
        let names = self.private.names()?;
        let mut old = names
            .iter()
            .filter(|name| name.starts_with(PREFIX) && self.private.is_older(name, KEPT_FOR));
        old.try_for_each(|name| self.private.remove(name))
    }
}

/// Returns the name of a conversation's file. Its id is the host's text, so it is no part of that.
fn name(session_id: &str) -> String {
    format!("{PREFIX}{}.json", digest(session_id))
}
