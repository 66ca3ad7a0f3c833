//! Feeds the changelog after a tool call. Outside a run, nothing else tells it of tests and commits.

use std::path::PathBuf;

use anyhow::Result;

use super::{Hook, Reply, shell_lines};
use crate::dialect::{Moment, ToolResult, ToolUse};
use crate::model::{GateKind, RepoPath};
use crate::store::changelog::{Changelog, EventType, LogEntry};
use crate::text::short;

/// A deed is something that a tool call did, and that the changelog keeps.
struct Deed {
    kind: EventType,
    summary: String,
    file: Option<RepoPath>,
}

impl Hook<'_> {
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
        let event = |Deed { kind, summary, file }| LogEntry {
            session_id: payload.session_id.to_string(),
            agent: agent.to_owned(),
            iteration: tree.run().filter(|_| is_for_run).map_or(0, |run| run.current_iteration + 1),
            files: file.iter().map(|file| secrets.mask(file.as_str()).into_owned()).collect(),
            ..LogEntry::new(kind, short(&secrets.scrub(&summary), 500))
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
        if let Some(commit) = shell_lines::commit(&line, &printed) {
            return Some(Deed { kind: EventType::Commit, summary: commit, file: None });
        }
        let gate = self.tree.run().and_then(|run| run.gates.command(GateKind::Test));
        let kind = if has_passed? { EventType::TestPass } else { EventType::TestFail };
        shell_lines::exits_as_tests_do(&line, gate).then_some(Deed {
            kind,
            summary: line,
            file: None,
        })
    }
}
