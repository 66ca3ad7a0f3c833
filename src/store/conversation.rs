//! What hooks keep between calls. All of it is in the git directory, so none came with a clone.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::checkpoint::CHECKPOINT;
use super::{Durability, Store};
use crate::model::RepoPath;

const INSTALL: &str = "install.json";
const IDLE_TURNS: &str = "idle-turns";
const PROMPT: &str = "prompt";
const TRANSCRIPT: &str = "transcript";
const TASKS: &str = "tasks";
const LOGGED_EDITS: &str = "logged-edits";

/// What this user asked of `auto-loop install` in this work tree.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Install {
    pub always: bool,
}

impl Store {
    /// Whether only auto-loop may write this file.
    pub fn is_state(&self, file: &Path) -> bool {
        file == self.public.path().join(CHECKPOINT) || file.starts_with(self.private.path())
    }

    pub fn install(&self) -> Result<Option<Install>> {
        Ok(self.private.read(INSTALL)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub fn set_install(&self, install: Option<Install>) -> Result<()> {
        let Some(install) = install else { return self.private.remove(INSTALL) };
        self.private.replace(INSTALL, &serde_json::to_vec(&install)?, Durability::Synced)
    }

    /// Notes the host's id for the prompt under which the agent works for the run, and where the
    /// host records that work.
    pub fn note_prompt(&self, id: &str, transcript: &str) -> Result<()> {
        if id.is_empty() || self.is_runs_prompt(id)? {
            return Ok(());
        }
        self.private.replace(TRANSCRIPT, transcript.as_bytes(), Durability::Cached)?;
        self.private.replace(PROMPT, id.as_bytes(), Durability::Cached)
    }

    pub fn is_runs_prompt(&self, id: &str) -> Result<bool> {
        Ok(self.private.read(PROMPT)?.is_some_and(|noted| noted == id.as_bytes()))
    }

    pub fn transcript(&self) -> Result<Option<PathBuf>> {
        Ok(self.private.read(TRANSCRIPT)?.map(|path| OsString::from_vec(path).into()))
    }

    /// Notes a subagent or a background command of the run's, which may write while the agent is idle.
    pub fn note_task(&self, id: &str) -> Result<()> {
        if id.is_empty() || self.tasks()?.contains(id) {
            return Ok(());
        }
        self.append(TASKS, &id)
    }

    pub fn tasks(&self) -> Result<BTreeSet<String>> {
        self.list(TASKS)
    }

    pub fn forget_tasks(&self) -> Result<()> {
        self.private.remove(TASKS)
    }

    /// Counts one more turn since the agent last called a tool, and gives the count.
    pub fn count_idle_turn(&self) -> Result<u64> {
        let mut tally = self.private.open_append(IDLE_TURNS)?;
        tally.write_all(b"|")?;
        Ok(tally.metadata()?.len())
    }

    pub fn reset_idle_turns(&self) -> Result<()> {
        self.private.remove(IDLE_TURNS)
    }

    /// Notes that the run's agent has just written this file, which the changelog has already.
    pub fn note_logged_edit(&self, file: &RepoPath) -> Result<()> {
        self.append(LOGGED_EDITS, &(file, SystemTime::now()))
    }

    /// With the time of each file's last edit.
    pub fn logged_edits(&self) -> Result<BTreeMap<RepoPath, SystemTime>> {
        self.list(LOGGED_EDITS)
    }

    pub fn forget_logged_edits(&self) -> Result<()> {
        self.private.remove(LOGGED_EDITS)
    }

    fn append(&self, list: &str, item: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(item)? + "\n";
        Ok(self.private.open_append(list)?.write_all(line.as_bytes())?)
    }

    fn list<T: DeserializeOwned, All: FromIterator<T>>(&self, list: &str) -> Result<All> {
        let lines = self.private.read(list)?.unwrap_or_default();
        Ok(serde_json::Deserializer::from_slice(&lines).into_iter().map_while(Result::ok).collect())
    }
}
