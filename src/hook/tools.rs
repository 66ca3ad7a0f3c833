//! Guards the checkpoint before a tool call, and feeds the changelog after one.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Hook, Reply, shell};
use crate::dialect::{Moment, ToolResult, ToolUse};
use crate::model::{GateKind, RepoPath};
use crate::prompt;
use crate::store;
use crate::store::changelog::{self, Changelog, Event, EventType};
use crate::text::short;

/// A deed is something that a tool call did, and that the changelog keeps.
struct Deed {
    kind: EventType,
    summary: String,
    file: Option<RepoPath>,
}

impl Hook<'_> {
    pub(super) fn before_tool(&self) -> Result<Reply> {
        self.payload.note_prompt(&self.tree.store)?;
        self.payload.subagent().map_or(Ok(()), |id| self.tree.store.note_subagent(id))?;
        self.tree.store.reset_idle_turns()?;
        let is_state =
            |file: &PathBuf| self.resolved(file).is_some_and(|it| self.tree.store.is_state(&it));
        Ok(match self.payload.tool_use() {
            // Claude Code forgets a skill's `allowed-tools` when a background task starts a new turn.
            ToolUse::Command(line) if shell::only_leaves_a_note(&line) => Reply::allow(),
            ToolUse::Writes(files) if files.iter().any(is_state) => {
                Reply::deny(prompt::hook_messages::hands_off())
            }
            _ => Reply::default(),
        })
    }

    pub(super) fn after_tool(&self) -> Result<Reply> {
        let (Self { payload, tree }, is_for_run) = (self, self.works_for_run()?);
        if !is_for_run && tree.store.install()?.is_none() {
            return Ok(Reply::default());
        }
        let deeds = self.deeds();
        if deeds.is_empty() || !payload.is_first_delivery() {
            return Ok(Reply::default());
        }
        let secrets = self.secrets();
        let agent =
            if payload.agent_type.is_empty() { "conversation" } else { &payload.agent_type };
        let event = |Deed { kind, summary, file }| Event {
            session_id: payload.session_id.to_string(),
            agent: agent.to_owned(),
            iteration: tree.run().filter(|_| is_for_run).map_or(0, |run| run.current_iteration + 1),
            files: file.iter().map(|file| secrets.mask(file.as_str()).into_owned()).collect(),
            ..Event::new(kind, short(&secrets.scrub(&summary), 500))
        };
        Changelog::at(&tree.root).append(&Vec::from_iter(deeds.into_iter().map(event)))?;
        Ok(Reply::default())
    }

    fn deeds(&self) -> Vec<Deed> {
        match self.payload.tool_use() {
            ToolUse::Writes(files) if self.payload.moment == Moment::PostToolUse => {
                let created = self.payload.tool_result().created;
                let deed = |named: &PathBuf| {
                    let file = self.file_in_tree(named)?;
                    let kind = if created.contains(named) {
                        EventType::FileCreated
                    } else {
                        EventType::FileModified
                    };
                    Some(Deed { kind, summary: file.to_string(), file: Some(file) })
                };
                files.iter().filter_map(deed).collect()
            }
            ToolUse::Command(line) => self.deed_of_command(line).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn deed_of_command(&self, line: String) -> Option<Deed> {
        let ToolResult { printed, has_passed, .. } = self.payload.tool_result();
        if let Some(commit) = shell::commit(&line, &printed) {
            return Some(Deed { kind: EventType::Commit, summary: commit, file: None });
        }
        let gate = self.tree.run().and_then(|run| run.gates.command(GateKind::Test));
        let kind = if has_passed? { EventType::TestPass } else { EventType::TestFail };
        shell::exits_as_tests_do(&line, gate).then_some(Deed { kind, summary: line, file: None })
    }

    /// Returns the whole path of a file that a tool names, with symlinks resolved.
    fn resolved(&self, named: &Path) -> Option<PathBuf> {
        let path = Path::new(&*self.payload.cwd).join(named);
        path.ancestors().find_map(|existing| {
            let rest = path.strip_prefix(existing).ok()?;
            Some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
        })
    }

    /// Returns a file that a tool names as a path in the project, unless it is outside or part of
    /// auto-loop's state.
    pub(super) fn file_in_tree(&self, named: &Path) -> Option<RepoPath> {
        let file = self.resolved(named)?;
        let file = file.strip_prefix(&self.tree.root).ok()?;
        let is_state = [store::FOLDER, changelog::FOLDER].iter().any(|ours| file.starts_with(ours));
        (!is_state).then(|| RepoPath::from_bytes(file.as_os_str().as_bytes()))
    }
}
