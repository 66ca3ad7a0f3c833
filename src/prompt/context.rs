//! These sections give an agent with no memory what it needs besides its job.

use super::REQUEST_FILE;
use crate::cycle::{Mode, Phase, Route, Run};
use crate::model::{Attempt, AttemptOutcome, Criterion, CriterionState};
use crate::text::{clip, code_span, count, short};

const BOARD_LINES: usize = 8;
const MOST_OF_DETAIL: usize = 4_000;

/// Returns the section on what else the request says about the criterion in hand.
pub fn detail(run: &Run) -> String {
    let Some(whole) = run.criterion().map(|it| &it.detail).filter(|it| !it.is_empty()) else {
        return String::new();
    };
    let shown = clip(whole, MOST_OF_DETAIL);
    let pointer = shown.ends_with('…').then(|| format!("(Read the rest in `{REQUEST_FILE}`.)"));
    let lines = shown.lines().map(|line| format!("> {line}").trim_end().to_owned());
    section("More on this criterion", lines.chain(pointer).collect())
}

pub fn guidance(run: &Run) -> String {
    let is_for = |criterion: &Criterion, text: &String| criterion.guidance.contains(text);
    let applies = |text: &&String| {
        run.in_hand().any(|it| is_for(it, text))
            || !run.acceptance_criteria.iter().any(|it| is_for(it, text))
    };
    let lines = run.guidance.iter().filter(applies).map(|text| format!("- {}", text.trim()));
    section("From the user", latest(lines.collect(), 1_200, "`guidance`"))
}

/// Returns the section that lists the criteria around the one in hand.
pub fn board(run: &Run) -> String {
    let all = &run.acceptance_criteria;
    let met = run.lane.cycle.rejection.as_ref().map_or(&[][..], |rejection| &rejection.met);
    let is_open = |criterion: &Criterion| criterion.is_open() && !met.contains(&criterion.id);
    let is_in_hand = |c: &Criterion| is_open(c) && run.lane.cycle.criteria.contains(&c.id);
    let first = all.iter().position(is_in_hand).unwrap_or(0).saturating_sub(2);
    let first = first.min(all.len().saturating_sub(BOARD_LINES));
    let mut lines: Vec<_> = (all.iter().skip(first).take(BOARD_LINES))
        .map(|criterion| {
            let mark = match criterion.state() {
                CriterionState::Skipped | CriterionState::Parked => '-',
                _ if is_open(criterion) => ' ',
                _ => 'x',
            };
            let now = if is_in_hand(criterion) && run.mode == Mode::Tdd { " (now)" } else { "" };
            let description = short(&criterion.description, 130);
            format!("{}. [{mark}] {description}{now}", criterion.id)
        })
        .collect();
    if all.len() > BOARD_LINES {
        let open = all.iter().filter(|criterion| is_open(criterion)).count();
        lines.push(format!("({open} of {} are open: see `auto-loop --status`.)", all.len()));
    }
    section("Criteria", lines)
}

/// Returns the section on this cycle's failed attempts, and on whatever earlier ones learned.
pub fn attempts(run: &Run) -> String {
    let is_recent = |attempt: &Attempt| {
        attempt.outcome == AttemptOutcome::Failure
            && run.lane.cycle.criteria.iter().any(|id| attempt.is_about(*id))
    };
    let line = |attempt: &Attempt| {
        let said = |label, text: &Option<String>| {
            text.as_ref().map(|text| format!(" {label}: {}", short(text, 300)))
        };
        let learned = said("Learned", &attempt.learning);
        if !is_recent(attempt) {
            return Some(format!("{}.{}", attempt.number, learned?));
        }
        let mut earlier = run.attempts.iter().take_while(|earlier| earlier.number < attempt.number);
        let twin = earlier.find(|earlier| earlier.tree == attempt.tree && is_recent(earlier));
        let twin = twin.map(|twin| {
            format!(" It only returned to the tree already tried in attempt {}.", twin.number)
        });
        let extras = [twin, learned, said("Next", &attempt.next_approach)];
        Some(format!(
            "{}. {}; {}.{}",
            attempt.number,
            short(&attempt.action, 160),
            clip(&attempt.observed, 120),
            extras.into_iter().flatten().collect::<String>(),
        ))
    };
    let lines = run.attempts.iter().filter_map(line).collect();
    section("Earlier attempts", latest(lines, 1_300, "`attempts`"))
}

pub fn gates(run: &Run) -> String {
    let commands = run.gates.commands.iter().rev().filter(|_| run.lane.phase != Phase::Plan);
    let mut lines: Vec<_> = commands
        .map(|(kind, command)| format!("{kind}: {}", code_span(&clip(command, 120))))
        .collect();
    if !run.gates.folder.as_str().is_empty() && !lines.is_empty() {
        lines.push(format!("They run in {}.", code_span(&clip(run.gates.folder.as_str(), 100))));
    }
    if !lines.is_empty() && run.lane.cycle.route != Route::Written {
        lines.push(text!("quick-gates").trim_end().to_owned());
    }
    section("Gates", lines)
}

fn section(title: &str, lines: Vec<String>) -> String {
    if lines.is_empty() { String::new() } else { format!("## {title}\n{}", lines.join("\n")) }
}

/// Returns as many of the last lines as fit in `room`, and says where the checkpoint holds the rest.
fn latest(mut lines: Vec<String>, room: usize, field: &str) -> Vec<String> {
    let mut used = 0;
    let fits = |line: &&String| {
        used += line.chars().count() + 1;
        used <= room
    };
    let fitting = lines.iter().rev().take_while(fits).count();
    if fitting == lines.len() {
        return lines;
    }
    let total = count(lines.len(), "item");
    let kept = lines.split_off(lines.len() - fitting.max(1));
    let pointer = format!("({total} in full: {field} in `.auto-loop/checkpoint.json`.)");
    kept.iter().map(|line| clip(line, room)).chain([pointer]).collect()
}
