//! Gathers what is known of a conversation's tool calls, and forgets those that have been taken in.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::agents::Conversation;
use crate::cycle::{CallLog, CallMark, Timeline, ToolCall};
use crate::engine::{Engine, Event};
use crate::model::{RepoPath, TreeId};
use crate::repo::TreeItem;

/// These are the marks that a timeline was built from.
pub(in crate::engine) struct MarksRead {
    count: usize,
    /// The marks of calls that were still running are needed again.
    running: Vec<CallMark>,
    session_id: Option<String>,
    is_taken_in: bool,
}

/// This is what the hooks and the transcript tell of the time since the last snapshot.
#[derive(Default)]
pub(super) struct KnownCalls {
    pub calls: Vec<ToolCall>,
    /// This is set if either of them could be read, so that no call is missing.
    pub is_complete: bool,
    /// This is set if either of them shows that the conversation has gone on.
    pub shows_turn: bool,
}

impl Engine<'_> {
    pub(super) fn read_calls(&mut self) -> Result<KnownCalls> {
        let store = &self.project.store;
        let (mut marks, session_id) =
            (store.marks()?, self.run.agent.session_id().map(str::to_owned));
        let count = marks.len();
        if let Some(read) = self.marks_read.take_if(|read| read.is_taken_in) {
            marks.splice(..read.count.min(count), read.running);
        }
        let (mut known, mut running) = (KnownCalls::default(), Vec::new());
        if session_id.is_some() {
            let (log, saved) = (CallLog::of(&marks), self.run.updated_at);
            let since = marks.first().map_or(saved, |mark| saved.min(mark.time.into()));
            let path = store.transcript()?.unwrap_or_default();
            let main = Conversation::read_since(&path, since);
            let subagents =
                log.subagents().into_iter().map(|id| Conversation::of_subagent(&path, id));
            let subagents =
                Vec::from_iter(subagents.filter_map(|it| Conversation::read_since(&it, since)));
            let transcribed =
                main.iter().chain(&subagents).flat_map(|it| it.calls_after(saved)).collect();
            running = log.marks_of_running(&marks, &transcribed);
            known = KnownCalls {
                calls: log.calls(&transcribed),
                is_complete: !log.is_empty() || main.is_some(),
                shows_turn: !log.is_empty() || main.is_some_and(|it| it.goes_on_after(saved)),
            };
        }
        // A kill just after a save leaves marks whose files the snapshot holds already.
        let seen = store.last_saved().filter(|_| self.run.ownership.unseen_until.is_none());
        for call in &mut known.calls {
            call.before.take_if(|before| Some(before.changed) < seen);
            call.at_risk.retain(|_, before| Some(before.changed) >= seen);
        }
        self.marks_read = Some(MarksRead { count, running, session_id, is_taken_in: false });
        Ok(known)
    }

    pub(super) fn note_marks_taken_in(&mut self) {
        self.marks_read.iter_mut().for_each(|read| read.is_taken_in = true);
    }

    /// Forgets the marks that the saved snapshot accounts for. Until that save, a kill needs them.
    pub(in crate::engine) fn forget_marks_taken_in(&mut self) -> Result<()> {
        let Some(mut read) = self.marks_read.take_if(|read| read.is_taken_in && read.count > 0)
        else {
            return Ok(());
        };
        // The run hears no more of a conversation that it has left.
        if read.session_id.as_deref() != self.run.agent.session_id() {
            read.running.clear();
        }
        self.project.store.replace_first_marks(read.count, &read.running)
    }

    /// Takes as the user's what they saved in a file before the agent edited it, so that the rest
    /// of that file's change is the agent's alone.
    pub(super) fn take_in_saves_before_edits(
        &mut self,
        timeline: &Timeline,
        now: &TreeId,
    ) -> Result<()> {
        let (repo, seen) = (self.project.repo(), self.run.lane.snapshot.clone());
        let (earlier, later) = (repo.version(&seen)?, repo.version(now)?);
        let mut saves = BTreeMap::new();
        // An editing tool also writes files that git ignores, which belong in no tree.
        let is_in_view = |file: &RepoPath| {
            earlier.entry(file).or(later.entry(file)).is_some() || timeline.was_at_risk(file)
        };
        for (file, text) in timeline.saved_before_edits().filter(|(file, _)| is_in_view(file)) {
            let mode =
                earlier.entry(file).or(later.entry(file)).map_or(TreeItem::FILE, |it| it.mode);
            saves.insert(file.clone(), Some(repo.store_file(text, mode)?));
        }
        if saves.is_empty() {
            return Ok(());
        }
        let as_saved = repo.edited(&seen, &saves)?;
        let files = repo.changed_files(&seen, &as_saved)?;
        if !files.is_empty() {
            self.carry_users_edits(&files, &as_saved)?;
            self.emit(Event::UsersEdits { files });
        }
        Ok(())
    }
}
