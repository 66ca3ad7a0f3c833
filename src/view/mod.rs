//! The view is what people read. Each function returns text that is styled for a terminal, and the caller strips the
//! styles where there is none. Others' words pass through `text::printable` on the way.

pub mod always_on;
pub mod board;
mod challenge;
pub mod changelog;
pub mod check;
pub mod conversation;
pub mod github;
pub mod lanes;
mod markdown;
pub mod opening;
pub mod progress;
pub mod report;
pub mod verdict;

use anstyle::{AnsiColor, Style};

use crate::cycle::{Run, Status};
use crate::model::{
    Concern, ConcernKind, Criterion, Evidence, EvidenceKind, ProbeOutcome, ProbeRecord,
};
use crate::refusal::Refusal;
use crate::text::{code_span, count, printable, short, some_of};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default();
const WARN: Style = AnsiColor::Yellow.on_default();

pub fn error(error: &anyhow::Error) -> String {
    let hints = error.downcast_ref().map_or(&[][..], |refusal: &Refusal| &refusal.hints);
    let hints: String = hints.iter().map(|hint| format!("  {}\n", printable(hint))).collect();
    format!("{BAD}error:{BAD:#} {}\n{hints}", printable(&format!("{error:#}")))
}

/// This says why a test gate has no per-test results, though its runner is one that we know.
const WITHOUT_PLUGINS: &str = "the tests pass by themselves but fail with auto-loop's plugin for \
    their runner, so they run without it and are judged by their exit code; `junit` in \
    auto-loop.toml gives per-test results";

/// Returns a command whole, on one line, so that the user sees all that will run.
fn whole_command(command: &str) -> String {
    printable(command.trim()).replace('\n', " ⏎ ")
}

pub fn warning(text: &str) -> String {
    format!("{WARN}note:{WARN:#} {}\n", printable(text))
}

/// Returns a time such as "1:05" or "2:01:05".
pub fn clock(seconds: f64) -> String {
    let whole = seconds as u64;
    match (whole / 3600, whole / 60 % 60, whole % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}

/// Returns what is spent, as in "3 of 20 iterations, 1:05, 12000 tokens, $0.31".
fn spent(run: &Run) -> String {
    let used = format!(
        "{} of {}",
        run.current_iteration,
        count(run.max_iterations as usize, run.mode.unit())
    );
    let parts = [used, clock(run.spent.seconds)].into_iter().chain(usage(run));
    parts.collect::<Vec<_>>().join(", ")
}

fn usage(run: &Run) -> impl Iterator<Item = String> {
    let usage = run.spent.usage;
    let tokens = (usage.tokens > 0).then(|| format!("{} tokens", usage.tokens));
    tokens.into_iter().chain((usage.cost_usd > 0.0).then(|| format!("${:.2}", usage.cost_usd)))
}

/// Returns what a criterion rests on, in a phrase.
fn basis(evidence: &Evidence, name: impl Fn(&str) -> String) -> String {
    match (evidence.kind, &evidence.note) {
        (EvidenceKind::Proved, None) => {
            format!("proved by {}", some_of(evidence.tests.iter().map(|id| name(id)), 2))
        }
        (EvidenceKind::Given, _) => "given: you had ticked it".to_owned(),
        (kind, Some(note)) => format!("{kind}: {}", short(note, 200)),
        (kind, None) => kind.to_string(),
    }
}

/// Returns what a criterion's work has withstood, in a phrase, if any source code changed for it.
fn withstood(run: &Run, criterion: &Criterion) -> Option<String> {
    let strength = criterion.evidence.as_ref()?.strength.as_ref()?;
    let is_its_item =
        |it: &Concern| it.kind == ConcernKind::Weak && it.criterion == Some(criterion.id);
    let is_judged = matches!(run.status, Status::Completed | Status::NeedsReview);
    if run.raised().any(is_its_item) || !(is_judged || strength.flagged.is_empty()) {
        return Some("signs of a shortcut were found, and not mended".to_owned());
    }
    let searched = if strength.unread.is_empty() {
        "no shortcut was found".to_owned()
    } else {
        format!("not searched for shortcuts: {}", short(&some_of(&strength.unread, 3), 200))
    };
    Some([searched].into_iter().chain(probed(&strength.probes)).collect::<Vec<_>>().join("; "))
}

/// Returns the clauses that say what a change's probes showed.
fn probed(record: &ProbeRecord) -> Vec<String> {
    let clauses = [
        (ProbeOutcome::Caught, "its tests catch wrong answers from"),
        (ProbeOutcome::Survived, "its own tests miss wrong answers from"),
        (ProbeOutcome::Inconclusive, "no wrong answer could be tried for"),
        (ProbeOutcome::OutOfTime, "no time was left to probe"),
    ];
    let clause = |(outcome, words)| {
        let names: Vec<_> =
            record.with(outcome).map(|it| code_span(&short(&it.name, 60))).collect();
        (!names.is_empty()).then(|| format!("{words} {}", some_of(names, 5)))
    };
    let skipped = record.not_probed.iter().map(|why| format!("not probed: {}", short(why, 200)));
    clauses.into_iter().filter_map(clause).chain(skipped).collect()
}

/// Returns each line of `text` behind `margin`.
fn indented(text: &str, margin: &str) -> String {
    printable(text).lines().map(|line| format!("{margin}{line}\n")).collect()
}

/// Returns a reason's cause and hints, each line behind a margin.
fn explained(reason: &Refusal) -> String {
    [&reason.cause].into_iter().chain(&reason.hints).map(|text| indented(text, "  ")).collect()
}

/// Returns `lines` under their title, or nothing if there are none.
fn section(title: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("{BOLD}{title}{BOLD:#}\n{lines}") }
}

/// Returns the first of `files`, on one line.
fn some_files(files: impl IntoIterator<Item: ToString>) -> String {
    short(&some_of(files, 12), 600)
}

/// Returns the words that lead in to a concern's reason, if it is about one criterion.
fn about(concern: &Concern) -> String {
    concern.criterion.map(|id| format!("criterion {id}: ")).unwrap_or_default()
}
