//! The event sink hands each event to the listener and to the changelog.

use anyhow::Result;

use super::{Event, Listener, Project};
use crate::cycle::Run;
use crate::model::{Class, Edit, RepoPath};
use crate::process::Secrets;
use crate::store::changelog::{self, Changelog, EventType};
use crate::text::short;

pub struct EventSink<'a> {
    listener: Listener<'a>,
    /// A worker has none, since the coordinator logs its events.
    changelog: Option<Changelog>,
    secrets: Secrets,
    /// These events are written with the next save, so that a step which is taken twice is logged once.
    pending: Vec<changelog::LogEntry>,
}

impl<'a> EventSink<'a> {
    pub fn new(logged_in: Option<&Project>, secrets: &Secrets, listener: Listener<'a>) -> Self {
        let changelog = logged_in.map(|project| Changelog::at(project.root()));
        Self { listener, changelog, secrets: secrets.clone(), pending: Vec::new() }
    }

    pub fn emit(&mut self, run: &Run, event: &Event) {
        (self.listener)(run, event);
        let Some((kind, summary)) = self.changelog.as_ref().and(describe(run, event)) else {
            return;
        };
        let name = |file: &RepoPath| self.secrets.mask(file.as_str()).into_owned();
        let files = match event {
            Event::Edited { file, .. } => vec![name(file)],
            Event::Committed { files, .. } => files.iter().map(name).collect(),
            _ => Vec::new(),
        };
        self.pending.push(changelog::LogEntry {
            session_id: run.agent.session_id().unwrap_or(&run.id).to_owned(),
            agent: run.agent.name().to_owned(),
            iteration: if run.status.is_finished() {
                run.current_iteration
            } else {
                run.iteration()
            },
            files,
            ..changelog::LogEntry::new(kind, short(&self.secrets.scrub(&summary), 500))
        });
    }

    pub fn flush(&mut self) -> Result<()> {
        let events = std::mem::take(&mut self.pending);
        self.changelog.iter().filter(|_| !events.is_empty()).try_for_each(|it| it.append(&events))
    }

    pub fn rotate(&self) -> Result<()> {
        self.changelog.iter().try_for_each(Changelog::rotate_if_long)
    }
}

fn describe(run: &Run, event: &Event) -> Option<(EventType, String)> {
    Some(match event {
        Event::Started => (EventType::SessionStart, format!("started: {}", run.title)),
        Event::Resumed => (EventType::SessionStart, format!("resumed: {}", run.title)),
        Event::Ended { status } => (EventType::SessionEnd, status.to_string()),
        Event::Turn => {
            let about = run.criterion().map(|criterion| format!(": {}", criterion.description));
            (EventType::Phase, run.lane.phase.title() + &about.unwrap_or_default())
        }
        Event::Edited { edit: Edit::Added, file } => (EventType::FileCreated, file.to_string()),
        Event::Edited { edit: Edit::Modified, file } => (EventType::FileModified, file.to_string()),
        Event::Edited { edit: Edit::Deleted, file } => (EventType::FileDeleted, file.to_string()),
        Event::Ran { task, result, .. } if task.runs_the_tests() => {
            let kind =
                if result.class > Class::Pass { EventType::TestFail } else { EventType::TestPass };
            (result.class != Class::NoTests).then(|| (kind, result.to_string()))?
        }
        Event::Passed { passed, detail } => {
            (EventType::Verdict, format!("{} passed: {detail}", passed.title()))
        }
        Event::Rejected { rejected, reason } => {
            (EventType::Verdict, format!("{} rejected: {reason}", rejected.title()))
        }
        Event::PlanDropped { reason } => (EventType::Verdict, format!("plan dropped: {reason}")),
        Event::Challenged { challenge } => (EventType::Verdict, format!("CHALLENGE: {challenge}")),
        Event::Note { reason } => (EventType::Verdict, format!("note: {reason}")),
        Event::Review { reason, .. } => (EventType::Verdict, format!("for review: {reason}")),
        Event::Parked { criterion, reason } => {
            (EventType::Verdict, format!("criterion {criterion} parked: {reason}"))
        }
        Event::Imported { file, .. } => (EventType::Verdict, format!("imported: {file}")),
        Event::NotImported { file, reason } => (EventType::Verdict, format!("{file}: {reason}")),
        Event::Held { reason } => (EventType::Verdict, format!("landing waits: {reason}")),
        Event::Committed { commit, subject, .. } => {
            (EventType::Commit, format!("{} {subject}", commit.short()))
        }
        _ => return None,
    })
}
