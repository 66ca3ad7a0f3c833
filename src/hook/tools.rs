//! Guards the checkpoint before a tool call, and feeds the changelog after one.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::payload::{Moment, Text};
use super::{Hook, Reply, shell};
use crate::model::{GateKind, RepoPath};
use crate::prompt;
use crate::store;
use crate::store::changelog::{self, Changelog, Event, EventType};
use crate::text::short;

#[derive(Deserialize)]
struct FileInput {
    #[serde(alias = "notebook_path")]
    file_path: PathBuf,
}

#[derive(Deserialize)]
struct ShellInput {
    command: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    #[serde(rename = "type")]
    kind: Text,
    stdout: Text,
    interrupted: bool,
}

impl Hook<'_> {
    pub(super) fn before_tool(&self) -> Result<Reply> {
        self.payload.note_prompt(&self.tree.store)?;
        self.payload.subagent().map_or(Ok(()), |id| self.tree.store.note_subagent(id))?;
        self.tree.store.reset_idle_turns()?;
        // The host forgets a skill's `allowed-tools` when a background task starts a new turn.
        if self.shell_line().is_some_and(|line| shell::only_leaves_a_note(&line)) {
            return Ok(Reply::allow());
        }
        let is_guarded = self.written_file().is_some_and(|file| self.tree.store.is_state(&file));
        Ok(if is_guarded {
            Reply::deny(prompt::hook_messages::hands_off())
        } else {
            Reply::default()
        })
    }

    pub(super) fn after_tool(&self) -> Result<Reply> {
        let (Self { payload, tree }, is_for_run) = (self, self.works_for_run()?);
        if !is_for_run && tree.store.install()?.is_none() {
            return Ok(Reply::default());
        }
        let response: Response = payload.tool_response().unwrap_or_default();
        let file = self.file_in_tree().filter(|_| payload.moment == Moment::PostToolUse);
        let happened = match &file {
            Some(file) if &*response.kind == "create" => {
                Some((EventType::FileCreated, file.to_string()))
            }
            Some(file) => Some((EventType::FileModified, file.to_string())),
            None => self.shell_event(&response),
        };
        let Some((kind, summary)) = happened.filter(|_| payload.is_first_delivery()) else {
            return Ok(Reply::default());
        };

        let secrets = self.secrets();
        let agent =
            if payload.agent_type.is_empty() { "conversation" } else { &payload.agent_type };
        Changelog::at(&tree.root).append(&[Event {
            session_id: payload.session_id.to_string(),
            agent: agent.to_owned(),
            iteration: tree.run().filter(|_| is_for_run).map_or(0, |run| run.current_iteration + 1),
            files: file.iter().map(|file| secrets.mask(file.as_str()).into_owned()).collect(),
            ..Event::new(kind, short(&secrets.scrub(&summary), 500))
        }])?;
        Ok(Reply::default())
    }

    fn shell_event(&self, response: &Response) -> Option<(EventType, String)> {
        let command = self.shell_line()?;
        if let Some(commit) = shell::commit(&command, &response.stdout) {
            return Some((EventType::Commit, commit));
        }
        let gate = self.tree.run().and_then(|run| run.gates.command(GateKind::Test));
        let has_exited = !response.interrupted && self.payload.background_task().is_none();
        let kind = match self.payload.moment {
            _ if !shell::exits_as_tests_do(&command, gate) => return None,
            Moment::PostToolUse if has_exited => EventType::TestPass,
            Moment::PostToolUseFailure if self.payload.error.starts_with("Exit code") => {
                EventType::TestFail
            }
            _ => return None,
        };
        Some((kind, command.to_string()))
    }

    fn shell_line(&self) -> Option<Text> {
        let ShellInput { command } =
            (&*self.payload.tool_name == "Bash").then(|| self.payload.tool_input())??;
        Some(command)
    }

    /// Returns the one file that the tool writes, with symlinks resolved.
    pub(super) fn written_file(&self) -> Option<PathBuf> {
        let writes =
            matches!(&*self.payload.tool_name, "Write" | "Edit" | "MultiEdit" | "NotebookEdit");
        let FileInput { file_path } = writes.then(|| self.payload.tool_input())??;
        let path = Path::new(&*self.payload.cwd).join(file_path);
        path.ancestors().find_map(|existing| {
            let rest = path.strip_prefix(existing).ok()?;
            Some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
        })
    }

    /// Returns the file that the tool writes, if it is one of the project's own.
    pub(super) fn file_in_tree(&self) -> Option<RepoPath> {
        self.in_tree(&self.written_file()?)
    }

    /// Returns `file` as a path in the project, unless it is outside or part of auto-loop's state.
    pub(super) fn in_tree(&self, file: &Path) -> Option<RepoPath> {
        let file = file.strip_prefix(&self.tree.root).ok()?;
        let is_state = [store::FOLDER, changelog::FOLDER].iter().any(|ours| file.starts_with(ours));
        (!is_state).then(|| RepoPath::from_bytes(file.as_os_str().as_bytes()))
    }
}
