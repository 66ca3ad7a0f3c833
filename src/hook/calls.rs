//! Records when the run's tool calls begin and end, since what is written at other times is the user's.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::{Hook, shell_lines};
use crate::cycle::{CallEvent, CallLog, CallOutcome, FileBefore, Reach};
use crate::dialect::{Moment, Text, ToolUse};
use crate::model::RepoPath;
use crate::repo::{self, FileTimes, Omitted, WorkTree};

/// The text of a larger file is not recorded, since the agent waits meanwhile.
const MOST_BYTES_RECORDED: u64 = 128 << 10;
const MOST_FILES_RECORDED: usize = 200;

/// This is the input of a tool that stops a background task.
#[derive(Deserialize)]
struct StopTaskInput {
    #[serde(alias = "shell_id")]
    task_id: Text,
}

impl Hook<'_> {
    pub(super) fn record_calls(&self) -> Result<()> {
        let (store, subagent) = (&self.tree.store, self.payload.subagent());
        if self.works_for_run()? {
            self.call_events().into_iter().try_for_each(|event| store.add_mark(subagent, event))?;
        }
        let endings = if self.has_unfinished_run() { self.endings()? } else { Vec::new() };
        if !endings.is_empty() && store.has_marks()? {
            endings.into_iter().try_for_each(|event| store.add_mark(subagent, event))?;
        }
        Ok(())
    }

    /// Returns what this event tells of its own tool call, once for each file that the call names.
    fn call_events(&self) -> Vec<CallEvent> {
        let (payload, call) = (self.payload, || self.payload.tool_use_id.to_string());
        let began = |reach: Reach| {
            let before = reach.file().and_then(|file| self.file_before(file));
            CallEvent::Began { call: call(), reach, before, at_risk: self.files_at_risk() }
        };
        let outcome = match payload.moment {
            Moment::PreToolUse => return self.reaches().into_iter().map(began).collect(),
            Moment::PermissionRequest => return vec![CallEvent::Asked],
            Moment::PostToolUse => payload
                .tool_result()
                .background_task
                .map_or(CallOutcome::Done, CallOutcome::InBackground),
            Moment::PostToolUseFailure => CallOutcome::Failed,
            _ => return Vec::new(),
        };
        let took = payload.duration_ms.and_then(|it| Duration::try_from_secs_f64(it / 1e3).ok());
        let returned =
            |reach| CallEvent::Returned { call: call(), reach, took, outcome: outcome.clone() };
        self.reaches().into_iter().map(returned).collect()
    }

    /// Returns what this event shows to have ended.
    fn endings(&self) -> Result<Vec<CallEvent>> {
        let payload = self.payload;
        let task_ended = |task: &str| CallEvent::TaskEnded { task: task.to_owned() };
        let turn_ended = |running| vec![CallEvent::TurnEnded { running }];
        Ok(match payload.moment {
            Moment::PostToolBatch => vec![CallEvent::BatchEnded],
            Moment::PostToolUse if matches!(&*payload.tool_name, "TaskStop" | "KillShell") => {
                let input = payload.tool_input::<StopTaskInput>();
                input.iter().map(|input| task_ended(&input.task_id)).collect()
            }
            Moment::UserPromptSubmit if payload.is_hosts_notification() => {
                payload.ended_tasks().map(task_ended).collect()
            }
            // A message that is typed during a turn has that turn's id.
            Moment::UserPromptSubmit | Moment::UserPromptExpansion
                if !self.tree.store.is_runs_prompt(&payload.prompt_id)? =>
            {
                turn_ended(None)
            }
            Moment::StopFailure | Moment::Interrupt => turn_ended(None),
            Moment::Stop => {
                turn_ended(Some(payload.running_tasks().map(|task| task.id.to_string()).collect()))
            }
            Moment::SessionStart if &*payload.source == "compact" => Vec::new(),
            Moment::SessionStart | Moment::SessionEnd => turn_ended(Some(BTreeSet::new())),
            _ => Vec::new(),
        })
    }

    fn reaches(&self) -> Vec<Reach> {
        match self.payload.tool_use() {
            ToolUse::Writes(files) => files
                .iter()
                .map(|it| self.file_in_tree(it).map_or(Reach::NoFile, Reach::File))
                .collect(),
            ToolUse::Command(_) | ToolUse::Unknown => vec![Reach::AnyFile],
            ToolUse::Harmless => vec![Reach::NoFile],
        }
    }

    /// Returns the files that were saved in this turn, if the call is a command that may write over
    /// them. Only then is the work tree walked. Each version of a file is recorded once.
    fn files_at_risk(&self) -> BTreeMap<RepoPath, FileBefore> {
        if !matches!(self.payload.tool_use(), ToolUse::Command(line) if shell_lines::may_edit(&line))
        {
            return BTreeMap::new();
        }
        // The call must be recorded even if git or the earlier marks cannot be read.
        let snapshot =
            || WorkTree::discover(&self.tree.root).ok()??.snapshot(&Omitted::default()).ok();
        let log = CallLog::of(&self.tree.store.marks().unwrap_or_default());
        let files = snapshot().unwrap_or_default().uncommitted.into_keys();
        let found = files.filter_map(|file| self.file_before(&file).map(|before| (file, before)));
        found
            .filter(|(file, before)| !log.has_recorded(file, before))
            .take(MOST_FILES_RECORDED)
            .collect()
    }

    /// Returns `file` as a tool finds it, which shows whether the user has just saved it.
    fn file_before(&self, file: &RepoPath) -> Option<FileBefore> {
        let path = self.tree.root.join(file.to_path());
        let found = path.symlink_metadata().ok().filter(|found| found.is_file())?;
        let FileTimes { created, changed } = FileTimes::of(&found);
        if Some(changed) < self.tree.store.last_saved() {
            return None;
        }
        let text = (found.len() <= MOST_BYTES_RECORDED).then(|| fs_err::read_to_string(path).ok());
        let is_harmless =
            |text: &String| !repo::is_secret(file, text) && self.secrets().mask(text) == *text;
        Some(FileBefore { created, changed, text: text.flatten().filter(is_harmless) })
    }
}
