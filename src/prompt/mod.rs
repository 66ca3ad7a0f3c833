//! This module words the agent's instruction from the run's state alone. It is short, yet complete for an agent that
//! remembers nothing. The wording is in `text/`.

/// Returns a file of `text/`, with each `{name}` filled in.
macro_rules! text {
    ($file:literal $(, $name:ident = $value:expr)* $(,)?) => {
        format!(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/prompt/text/", $file, ".txt")) $(, $name = $value)*)
    };
}

mod challenge;
mod commit;
mod context;
mod failures;
pub mod hook_messages;
mod job;

pub use challenge::challenge_brief;
pub use commit::{
    CRITERION_TRAILER, commit_wordings, criterion_tag, tagged_criterion, without_our_trailers,
};
pub use failures::findings;

use crate::cycle::{Phase, Route, Run};
use crate::model::Agent;
use crate::text::{clip, clip_middle, printable};

/// An instruction is at most this long. Hosts cut at 10,000 characters, and the caller may add a line.
const MOST_CHARACTERS: usize = 9_500;
const MOST_OF_REQUEST: usize = 4_000;
const LEAST_OF_REQUEST: usize = 300;
const REQUEST_HEADING: &str = "## The request";

/// The whole request is kept in this file for the agent.
pub const REQUEST_FILE: &str = ".auto-loop/request.md";

pub fn instruction(run: &Run) -> String {
    let (mut parts, place_of_request) = match run.lane.phase {
        Phase::Challenge => (challenge::parts(run), 1),
        _ => (parts(run), 5),
    };
    // Each part keeps to a length of its own, but they may all be full at once.
    let used = |parts: &[String]| parts.iter().map(|part| width(part) + 2).sum::<usize>();
    while used(&parts) > MOST_CHARACTERS - LEAST_OF_REQUEST
        && let Some(longest) = parts.iter_mut().max_by_key(|part| width(part))
    {
        *longest = clip_middle(longest, longest.chars().count() * 9 / 10);
    }
    let request = request(run, (MOST_CHARACTERS - used(&parts)).min(MOST_OF_REQUEST));
    let (before, after) = parts.split_at(place_of_request);
    let parts = before.iter().chain([&request]).chain(after).map(|part| part.trim_end());
    printable(&parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")) + "\n"
}

/// Returns the parts of the instruction for any turn of a cycle, bar the request.
fn parts(run: &Run) -> Vec<String> {
    vec![
        job::heading(run),
        job::job(run),
        context::detail(run),
        failures::section(run),
        context::guidance(run),
        context::board(run),
        context::attempts(run),
        context::gates(run),
        ending(run),
    ]
}

/// Returns the length of `text` as JavaScript hosts count it.
fn width(text: &str) -> usize {
    text.encode_utf16().count()
}

fn request(run: &Run, room: usize) -> String {
    // A turn on one criterion has that one's detail and its neighbours, so the rest is left out.
    let is_on_one =
        run.criterion().is_some() && !matches!(run.lane.phase, Phase::Plan | Phase::Challenge);
    let background = run.intake.background.as_ref().filter(|_| is_on_one);
    let whole = format!("{REQUEST_HEADING}\n{}", background.unwrap_or(&run.request).trim());
    let pointer = format!("\n(Read the whole request in `{REQUEST_FILE}`.)");
    let shown = match background {
        Some(_) => {
            format!("{}\n(With all its criteria, it is in `{REQUEST_FILE}`.)", whole.trim_end())
        }
        None => whole.clone(),
    };
    if shown.encode_utf16().nth(room).is_none() {
        return shown;
    }
    // A character may count twice.
    clip(&whole, room.saturating_sub(pointer.len()) / 2) + &pointer
}

fn ending(run: &Run) -> String {
    let ways_out = match (run.lane.phase, &run.lane.cycle.route) {
        (Phase::Plan, _) => text!("ending-plan"),
        (_, Route::Written | Route::Preserved | Route::Commands) => {
            text!("ending", when = "this cannot be done as asked, or a test has to change")
        }
        (Phase::Red, _) => text!("ending", when = "no test can prove this"),
        _ => text!("ending", when = "this cannot be proved, or a test has to change"),
    };
    let end = if run.agent == Agent::None { text!("end-step") } else { text!("end-turn") };
    format!("## Ending your turn\n{ways_out}{}{end}", commit::invitation(run))
}
