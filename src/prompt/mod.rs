//! State gives an instruction: short, and complete for an agent that remembers nothing.
//! The wording is in `text/`.

/// A text file, with each `{name}` filled in.
macro_rules! text {
    ($file:literal $(, $name:ident = $value:expr)* $(,)?) => {
        format!(include_str!(concat!("text/", $file, ".txt")) $(, $name = $value)*)
    };
}

pub mod aside;
mod commit;
mod context;
mod failures;
mod job;

pub use commit::{CRITERION_TRAILER, commit_message, criterion_tag};
pub use failures::findings;

use crate::cycle::{Agent, Phase, Run};
use crate::text::{clip, printable};

/// Hosts cut what passes 10,000 characters; the rest is room for a door's own line.
const MOST_CHARACTERS: usize = 9_500;
const MOST_OF_REQUEST: usize = 4_000;

/// Where the whole request is kept for the agent.
pub const REQUEST_FILE: &str = ".auto-loop/request.md";

pub fn instruction(run: &Run) -> String {
    let before = [job::heading(run), job::job(run), failures::section(run), context::guidance(run)];
    let after = [context::board(run), context::attempts(run), context::gates(run), ending(run)];
    let used: usize = before.iter().chain(&after).map(|part| part.encode_utf16().count() + 2).sum();
    let request = request(run, MOST_CHARACTERS.saturating_sub(used).min(MOST_OF_REQUEST));
    let parts = before.iter().chain([&request]).chain(&after).map(|part| part.trim_end());
    printable(&parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")) + "\n"
}

fn request(run: &Run, room: usize) -> String {
    let whole = format!("## The request\n{}", run.request.trim());
    if whole.encode_utf16().nth(room).is_none() {
        return whole;
    }
    let pointer = format!("\n(Read the whole request in `{REQUEST_FILE}`.)");
    // A character may count twice.
    clip(&whole, room.saturating_sub(pointer.len()) / 2) + &pointer
}

fn ending(run: &Run) -> String {
    let ways_out = if run.phase == Phase::Plan { text!("ending-plan") } else { text!("ending") };
    let end = if run.agent == Agent::None { text!("end-step") } else { text!("end-turn") };
    format!("## Ending your turn\n{ways_out}{end}")
}
