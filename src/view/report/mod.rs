//! The report is the whole run, as markdown that can be a pull request's description. It is in the
//! order in which a reviewer asks: how did it end, what changed, what must I do, and why believe it?

mod change;
mod evidence;
mod shortened;

use std::fmt;

use super::markdown::{self, list, prose};
use super::{board, challenge, spent};
use crate::cycle::{Mode, Run, Status};
use crate::model::{Attempt, ReviewItem};
use crate::refusal::Refusal;
use crate::text::{code_span, count, fenced, some_of};
pub use shortened::within;

const WAITING: &str = "Waiting for you";

struct Report {
    opening: String,
    sections: Vec<Section>,
    closing: String,
}

/// A section with no text is not shown.
struct Section {
    title: &'static str,
    /// Each of these is whole markdown, so that any may be left out.
    blocks: Vec<String>,
}

pub fn report(run: &Run) -> String {
    Report::of(run).to_string()
}

impl Report {
    fn of(run: &Run) -> Self {
        let notes = run.notes.iter().filter(|note| !note.kind.describes_the_change());
        let attempts = run.attempts.iter().filter(|_| run.mode == Mode::Iterate);
        let sections = [
            ("What changed", change::section(run)),
            (WAITING, waiting(run)),
            ("Notes", notes.map(|it| markdown::note(it, run.ownership.public_diff(it))).collect()),
            ("Accepted in review", items(run, &run.accepted)),
            ("Evidence", evidence::section(run)),
            ("Challenge", vec![list(challenge::standing(run).into_iter())]),
            ("Attempts", vec![list(attempts.map(attempt))]),
            ("Learned", vec![list(run.key_learnings.iter().map(|learning| prose(learning)))]),
        ];
        let turns = count(run.spent.turns as usize, "agent turn");
        Self {
            opening: format!("# {}\n\n{}", prose(&run.title), outcome(run)),
            sections: sections.map(|(title, blocks)| Section { title, blocks }).into(),
            closing: format!("---\n\nauto-loop: `{}` after {turns}, {}.\n", run.status, spent(run)),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.opening)?;
        self.sections.iter().try_for_each(|section| section.fmt(f))?;
        f.write_str(&self.closing)
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, body) = (self.title, self.blocks.concat());
        if body.is_empty() { Ok(()) } else { write!(f, "## {title}\n\n{body}") }
    }
}

fn outcome(run: &Run) -> String {
    let status = match run.status {
        Status::InProgress => "In progress",
        Status::Stopped => "Stopped",
        Status::Blocked => "Blocked",
        Status::MaxIterationsReached => "Out of iterations",
        Status::BudgetReached => "Out of budget",
        Status::Completed => "Completed",
        Status::NeedsReview => "Needs review",
        Status::Failed => "Failed",
        Status::Abandoned => "Abandoned",
    };
    let progress = run.progress();
    let waiting = match run.review.len() {
        0 => String::new(),
        1 => " 1 item waits for you.".to_owned(),
        items => format!(" {items} items wait for you."),
    };
    // Where the agent gave no summary, it only repeats the progress.
    let has_claimed = run.mode == Mode::Iterate && run.status.is_finished() && run.reason.is_none();
    let claim = run.summary.as_ref().filter(|it| has_claimed && !it.starts_with(&progress));
    let claim = claim.map(|claim| format!("The agent says: {}\n\n", prose(claim)));
    format!("**{status}:** {progress}.{waiting}\n\n{}", claim.unwrap_or_default())
}

/// Returns why the run does not go on, the review items, and what to type about them.
fn waiting(run: &Run) -> Vec<String> {
    let cause = |Refusal { cause, .. }: &Refusal| match cause.trim().split_once('\n') {
        Some((first, rest)) => format!("> {}\n\n{}\n\n", prose(first), fenced("text", rest)),
        None => format!("> {}\n\n", prose(cause)),
    };
    // Whether anything is driving a run in progress is not in its state.
    let ways = board::ways_on(run, None).into_iter().filter(|(command, _)| {
        run.status != Status::InProgress && *command != board::REPORT_COMMAND
    });
    let ways = ways.map(|(command, what)| format!("{}: {what}", code_span(command)));
    let next = list(ways);
    let next = if next.is_empty() { next } else { format!("To go on:\n\n{next}") };
    let kept = run.kept.iter().map(|it| {
        format!(
            "{} brings the agent's edits to {}",
            code_span(&it.command),
            prose(&some_of(&it.files, 5))
        )
    });
    let unlanded = run.unlanded().filter(|it| run.reason.as_ref() != Some(it));
    let reason: String = run.reason.iter().chain(&unlanded).map(cause).collect();
    let hints = run.reason.iter().chain(&unlanded).flat_map(|it| &it.hints).map(|hint| prose(hint));
    [vec![reason + &list(hints)], items(run, &run.review), vec![list(kept), next]].concat()
}

fn items(run: &Run, items: &[ReviewItem]) -> Vec<String> {
    let item = |ReviewItem { id, concern }: &ReviewItem| {
        markdown::concern(*id, concern, run.ownership.public_diff(concern))
    };
    items.iter().map(item).collect()
}

fn attempt(attempt: &Attempt) -> String {
    let Attempt { number, action, observed, .. } = attempt;
    format!("Attempt {number}, {}: {}", prose(action), prose(observed))
}
