//! This module words what the user reads in a conversation.

use std::path::{Path, PathBuf};

use anstream::adapter::strip_str;

use super::progress;
use crate::cycle::{Run, Status};
use crate::engine::Event;
use crate::model::ConversationHost;
use crate::text::{count, short};

const RESUME: &str = "`/auto-loop --resume` continues it";

pub fn plain(text: &str) -> String {
    strip_str(text).collect()
}

/// Returns `text` with the commands that it suggests spelt as they are typed in a conversation.
pub fn with_slashes(text: &str) -> String {
    let line = |line: &str| match line.strip_prefix("  auto-loop ") {
        Some(rest) => format!("  /auto-loop {rest}"),
        None => line
            .replace("`auto-loop --", "`/auto-loop --")
            .replace("`auto-loop \"", "`/auto-loop \""),
    };
    plain(text).split_inclusive('\n').map(line).collect()
}

/// Returns `text` with the slash commands that it suggests spelt as `host` takes them.
pub fn spelt_for(host: &ConversationHost, text: &str) -> String {
    let prefix = host.command_prefix;
    let text = text.replace("`/auto-loop ", &format!("`{prefix}auto-loop "));
    text.replace("  /auto-loop ", &format!("  {prefix}auto-loop "))
}

/// Returns one line that says how the turn was judged, and what the next is for.
pub fn progress(run: &Run, events: &[Event]) -> String {
    let verdict = |event: &Event| match event {
        Event::Restored => Some("checkpoint.json restored from its copy".to_owned()),
        Event::PlanDropped { reason } => Some(format!("plan dropped: {}", short(reason, 120))),
        Event::Planned => {
            Some(format!("{} planned", count(run.acceptance_criteria.len(), "criterion")))
        }
        Event::Passed { passed, .. } => Some(format!("{} passed", passed.title())),
        Event::Rejected { rejected, reason } => {
            Some(format!("{} rejected: {}", rejected.title(), short(reason, 120)))
        }
        Event::Challenged { challenge } => Some(format!("CHALLENGE: {challenge}")),
        Event::Committed { commit, .. } => Some(format!("committed {}", commit.short())),
        Event::Note { reason } => Some(format!("note: {}", short(reason, 120))),
        Event::Review { id, .. } => Some(format!("#{id} is for your review")),
        _ => None,
    };
    let next = format!("next: {} {}", run.lane.phase.title(), progress::turn(run));
    let parts: Vec<_> = events.iter().filter_map(verdict).chain([next]).collect();
    format!("auto-loop: {}", parts.join(" · "))
}

pub fn paused(run: &Run) -> String {
    format!("auto-loop is {}. {RESUME}.", standing(run))
}

pub fn pausing() -> String {
    format!("auto-loop stops once the last turn has been judged. {RESUME}.")
}

/// Returns the board in a few lines, for a new conversation.
pub fn reminder(run: &Run) -> String {
    let (title, done) = (&run.title, run.progress());
    let way_on = if run.status == Status::InProgress {
        "`/auto-loop --resume` takes it over"
    } else {
        RESUME
    };
    format!(
        "auto-loop has an unfinished run: {}\n{}{done}; {}\n{way_on}, and `/auto-loop --status` shows more.",
        short(title, 100),
        progress::rows(run),
        standing(run),
    )
}

/// Returns the message for a hook that failed and could not end the run in good order.
pub fn hook_failure(error: &anyhow::Error) -> String {
    let error = short(&format!("{error:#}"), 600);
    format!("auto-loop's hook failed: {error}. If the run has stopped, {RESUME}.")
}

pub fn installed(host: &ConversationHost, home: &Path, next_step: Option<&str>) -> String {
    let (home, title, prefix) =
        (short(&home.display().to_string(), 400), &host.title, host.command_prefix);
    let parts = if host.has_our_agents { "skills, agents" } else { "commands" };
    let next_step = next_step.map(|step| format!("{step}\n")).unwrap_or_default();
    format!(
        "Installed auto-loop's {parts} and hooks in {home}.\n{next_step}In a new {title} conversation, try {prefix}auto-loop \"REQUEST\", {prefix}iterate or {prefix}changelog.\n"
    )
}

pub fn uninstalled(homes: &[PathBuf]) -> String {
    let line = |home: &PathBuf| {
        format!("Nothing of auto-loop's is left in {}.\n", short(&home.display().to_string(), 400))
    };
    homes.iter().map(line).collect()
}

fn standing(run: &Run) -> String {
    let why = run.reason.as_ref().map(|reason| format!(": {}", short(&reason.cause, 400)));
    format!("{} in {}{}", run.status, run.lane.phase.title(), why.unwrap_or_default())
}
