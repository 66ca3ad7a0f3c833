//! This module keeps what hooks need between calls. All of it is in the git directory, so none came
//! with a clone.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checkpoint::CHECKPOINT;
use super::{Durability, Store};
use crate::cycle::{CallEvent, CallMark};
use crate::process::FileLock;

const INSTALL: &str = "install.json";
const IDLE_TURNS: &str = "idle-turns";
const PROMPT: &str = "prompt";
const TRANSCRIPT: &str = "transcript";
const SUBAGENTS: &str = "tasks";
const MARKS: &str = "tool-calls";

/// An install records what this user asked of `auto-loop install` in this work tree.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Install {
    pub always: bool,
}

impl Store {
    /// Tells whether only auto-loop may write this file.
    pub fn is_state(&self, file: &Path) -> bool {
        file == self.public.path().join(CHECKPOINT) || file.starts_with(self.private.path())
    }

    pub fn install(&self) -> Result<Option<Install>> {
        self.private.read_json(INSTALL)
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

    /// Forgets the prompt and transcript of an earlier conversation, for a host that has neither.
    pub fn forget_prompt(&self) -> Result<()> {
        [PROMPT, TRANSCRIPT].into_iter().try_for_each(|file| self.private.remove(file))
    }

    pub fn is_runs_prompt(&self, id: &str) -> Result<bool> {
        Ok(self.private.read(PROMPT)?.is_some_and(|noted| noted == id.as_bytes()))
    }

    pub fn transcript(&self) -> Result<Option<PathBuf>> {
        Ok(self.private.read(TRANSCRIPT)?.map(|path| OsString::from_vec(path).into()))
    }

    /// Notes a subagent of the run's, which works on even if the run is paused.
    pub fn note_subagent(&self, id: &str) -> Result<()> {
        if self.is_runs_subagent(id)? {
            return Ok(());
        }
        let line = serde_json::to_string(id)? + "\n";
        Ok(FileLock::wait_for(self.private.open_append(SUBAGENTS)?)?.write_all(line.as_bytes())?)
    }

    pub fn is_runs_subagent(&self, id: &str) -> Result<bool> {
        let ids = self.private.read(SUBAGENTS)?.unwrap_or_default();
        Ok(json_lines::<String>(&ids).any(|noted| noted == id))
    }

    pub fn has_subagents(&self) -> Result<bool> {
        Ok(self.private.read(SUBAGENTS)?.is_some_and(|ids| !ids.is_empty()))
    }

    pub fn forget_subagent(&self, id: &str) -> Result<()> {
        let mut file = FileLock::wait_for(self.private.open_append(SUBAGENTS)?)?;
        let (lines, ended) = (std::io::read_to_string(&mut *file)?, serde_json::to_string(id)?);
        let others = lines.split_inclusive('\n').filter(|line| line.trim_end() != ended);
        file.set_len(0)?;
        Ok(file.write_all(others.collect::<String>().as_bytes())?)
    }

    pub fn forget_subagents(&self) -> Result<()> {
        self.private.remove(SUBAGENTS)
    }

    /// Records that `event` has happened just now.
    pub fn add_mark(&self, subagent: Option<&str>, event: CallEvent) -> Result<()> {
        let mut file = FileLock::wait_for(self.private.open_append(MARKS)?)?;
        // This write reads the file system's clock, and ends any line that a kill cut short.
        file.write_all(b"\n")?;
        let (time, subagent) = (file.metadata()?.modified()?, subagent.map(str::to_owned));
        Ok(file.write_all(&serde_json::to_vec(&CallMark { time, subagent, event })?)?)
    }

    pub fn has_marks(&self) -> Result<bool> {
        Ok(self.private.read_at_most(MARKS, 1)?.is_some_and(|start| !start.is_empty()))
    }

    pub fn marks(&self) -> Result<Vec<CallMark>> {
        Ok(json_lines(&self.private.read(MARKS)?.unwrap_or_default()).collect())
    }

    /// Puts `kept` in the place of the first `count` marks. Hooks may have added more meanwhile.
    pub fn replace_first_marks(&self, count: usize, kept: &[CallMark]) -> Result<()> {
        let (mut file, mut lines) =
            (FileLock::wait_for(self.private.open_append(MARKS)?)?, Vec::new());
        file.read_to_end(&mut lines)?;
        let marks = kept.iter().cloned().chain(json_lines(&lines).skip(count));
        let lines =
            marks.map(|mark| serde_json::to_string(&mark)).collect::<Result<Vec<_>, _>>()?;
        file.set_len(0)?;
        Ok(file.write_all(lines.join("\n").as_bytes())?)
    }

    pub fn forget_marks(&self) -> Result<()> {
        self.private.remove(MARKS)
    }

    /// Returns when the run was last saved, by the file system's clock.
    pub fn last_saved(&self) -> Option<SystemTime> {
        self.private.modified(CHECKPOINT)
    }

    /// Counts one more turn since the agent last called a tool, and returns the count.
    pub fn count_idle_turn(&self) -> Result<u64> {
        let mut tally = self.private.open_append(IDLE_TURNS)?;
        tally.write_all(b"|")?;
        Ok(tally.metadata()?.len())
    }

    pub fn reset_idle_turns(&self) -> Result<()> {
        self.private.remove(IDLE_TURNS)
    }
}

/// Returns the lines that parse, which leaves out any that a kill cut short.
fn json_lines<'a, T: Deserialize<'a> + 'a>(bytes: &'a [u8]) -> impl Iterator<Item = T> + 'a {
    bytes.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice)
}
