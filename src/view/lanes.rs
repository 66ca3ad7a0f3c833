//! These parts of the board and the live view show the private lanes, the queue, and work that has been kept.

use std::collections::{BTreeMap, BTreeSet};

use super::{DIM, WARN, indented, progress, section, some_files};
use crate::cycle::{KeptWork, Lane, Phase, PrivateLane, Queued, Run, Status};
use crate::engine::Event;
use crate::refusal::Refusal;
use crate::text::{printable, short, some_of};

/// These are the live view's lines, one for each lane, as its latest events have left it.
#[derive(Default)]
pub struct LaneLines(BTreeMap<u32, String>);

impl LaneLines {
    /// Takes in an event, and returns all the lines. There are none unless several lanes may work at once.
    pub fn after(&mut self, run: &Run, event: &Event) -> String {
        let activity = match event {
            Event::Done { .. } | Event::Parked { .. } => Some("free".to_owned()),
            Event::Passed { passed: Phase::Validate, .. } => {
                Some(format!("{}: in the queue", criteria(&run.lane.cycle.criteria)))
            }
            _ => progress::activity(event)
                .map(|it| format!("{}: {}", work(&run.lane), short(&it, 45))),
        };
        self.0.extend(run.lane.number.filter(|_| run.jobs() > 1).zip(activity));
        self.0.iter().map(|(number, line)| format!("\n  {DIM}[{number}]{DIM:#} {line}")).collect()
    }
}

/// Returns the section that lists each lane with its folder, and then the queue.
pub(super) fn lanes(run: &Run) -> String {
    if run.lanes.is_empty() || run.status.is_finished() {
        return String::new();
    }
    let line = |it: &PrivateLane| {
        let work = if it.is_idle { "free".to_owned() } else { work(&it.lane) };
        let files = match some_files(&it.lane.unfinished) {
            none if none.is_empty() => none,
            files => format!("     {DIM}unfinished: {files}{DIM:#}\n"),
        };
        format!("  {}. {work}  {DIM}{}{DIM:#}\n{files}", it.number(), printable(&it.folder))
    };
    let place = |queued: &Queued| match queued {
        Queued::Lane(number) => {
            let lanes = run.lanes.iter().filter(|it| it.number() == *number);
            lanes
                .map(|it| format!("{} (lane {number})", criteria(&it.lane.cycle.criteria)))
                .collect()
        }
        Queued::Shelved(work) => criteria(&work.cycle.criteria),
    };
    let mut text = section("Lanes", run.lanes.iter().map(line));
    if !run.queue.is_empty() || (run.jobs() > 1 && run.status == Status::InProgress) {
        let queue = Some(some_of(run.queue.iter().map(place), 20)).filter(|it| !it.is_empty());
        text += &format!("  queue: {}\n", queue.as_deref().unwrap_or("empty"));
    }
    text
}

/// Returns what the user should know of where the commits are, unless the ending itself says that.
pub(super) fn whereabouts(run: &Run) -> String {
    match (run.unlanded(), &run.trunk.branch) {
        (Some(unlanded), _) if run.reason.as_ref() == Some(&unlanded) => String::new(),
        (Some(Refusal { cause, hints }), _) => {
            let hints: String = hints.iter().map(|hint| indented(hint, "  ")).collect();
            format!("{WARN}{}{WARN:#}\n{hints}", printable(&cause))
        }
        (None, Some(branch)) if run.trunk.has_landed_elsewhere => {
            format!(
                "The commits are on `{}`, which you did not have checked out.\n",
                printable(branch)
            )
        }
        (None, _) => String::new(),
    }
}

/// Returns what a lane is at, as in "criterion 2, GREEN".
fn work(lane: &Lane) -> String {
    match &lane.cycle.criteria {
        none if none.is_empty() => lane.phase.title(),
        ids => format!("{}, {}", criteria(ids), lane.phase.title()),
    }
}

fn criteria(ids: &BTreeSet<u32>) -> String {
    format!("{} {}", if ids.len() == 1 { "criterion" } else { "criteria" }, some_of(ids, 5))
}

/// Returns the commands that bring work which has not landed into the user's tree.
pub fn kept(all: &[KeptWork]) -> String {
    let line = |KeptWork { criteria: ids, files, command }: &KeptWork| {
        let about = if ids.is_empty() { String::new() } else { criteria(ids) + ": " };
        let files = some_files(files);
        format!("  {DIM}{about}{files}{DIM:#}\n  {}\n", printable(command))
    };
    section("To bring the agent's other edits into your tree", all.iter().map(line))
}

/// Returns the commands with which the user gets the packages that the landed commits need.
pub(super) fn installs(run: &Run) -> String {
    let commands = run.trunk.installs.iter().map(|command| indented(command, "  "));
    section("The dependencies have changed. To install them", commands)
}
