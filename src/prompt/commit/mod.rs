//! This module words a cycle's commit: the agent's message or one made from the criterion, and
//! then the trailers.

mod described;
mod habit;
mod layout;
mod phrase;
mod subject;
#[cfg(test)]
mod tests;
mod ticket;

use std::collections::BTreeSet;

use self::described::Described;
use self::layout::{is_our_trailer, paragraphs, trailer, wrapped};
use crate::cycle::{Mode, Phase, Run};
use crate::model::{Evidence, History, RepoPath, Wording};
use crate::text::{clip, code_span, short};

/// This trailer finds a criterion's commit again after a rebase.
pub const CRITERION_TRAILER: &str = "Auto-Loop-Id";

const MOST_TEST_TRAILERS: usize = 20;
const MOST_OF_TRAILER: usize = 500;
const MOST_OF_CRITERION: usize = 2_000;

pub fn criterion_tag(run: &Run, criterion: u32) -> String {
    format!("{}/{criterion}", run.id)
}

/// Returns the criterion for which `run` made a commit with this message, if the message says.
pub fn tagged_criterion(run: &Run, message: &str) -> Option<u32> {
    let start = format!("{CRITERION_TRAILER}: {}/", run.id);
    message.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
}

/// Returns a commit's message without our trailers, and without the lines that they are folded onto.
pub fn without_our_trailers(message: &str) -> String {
    let mut is_ours = false;
    let kept = message.lines().filter(|line| {
        is_ours = if line.starts_with(' ') { is_ours } else { is_our_trailer(line) };
        !is_ours
    });
    Vec::from_iter(kept).join("\n").trim().to_owned()
}

/// Returns the wordings to offer the hooks, best first. There is at least one, and only one if the
/// agent has given a message, since its words are not ours to change.
pub fn commit_wordings(
    run: &Run,
    evidence: &[(u32, Evidence)],
    files: &BTreeSet<RepoPath>,
    history: &History,
) -> Vec<Wording> {
    let (all, ids) = (trailers(run, evidence), id_trailers(run, evidence));
    if let Some(Described { text, trailers }) =
        run.lane.cycle.message.as_deref().and_then(Described::parse)
    {
        let with = |ours: &str| paragraphs([&text, &format!("{trailers}{ours}")]);
        return vec![Wording { fuller: vec![with(&all), with(&ids)], bare: with("") }];
    }
    let wording = |subject: String| {
        let body = body(run, &subject);
        let forms = [[&*body, &all], [&body, &ids], ["", &ids], [&body, ""]];
        let mut fuller =
            Vec::from(forms.map(|[body, trailers]| paragraphs([&subject, body, trailers])));
        let bare = paragraphs([&subject]);
        fuller.dedup();
        fuller.retain(|form| *form != bare);
        Wording { fuller, bare }
    };
    subject::subjects(run, evidence, files, history).into_iter().map(wording).collect()
}

/// Returns the instruction's line on `describe`, in the turns that write the code.
pub(super) fn invitation(run: &Run) -> String {
    let is_wanted = match run.lane.phase {
        Phase::Green | Phase::Attempt => true,
        Phase::Refactor => run.lane.cycle.message.is_none(),
        _ => false,
    };
    if !is_wanted {
        return String::new();
    }
    let History { subjects, has_commitlint } = &run.trunk.history;
    let subjects: Vec<_> = subjects.iter().map(|it| code_span(it)).collect();
    let rules = if *has_commitlint { " It must pass commitlint." } else { "" };
    let examples = match subjects.join(", ") {
        none if none.is_empty() => none,
        some => format!(" Recent subjects: {some}."),
    };
    text!("describe", rules = rules, examples = examples)
}

/// Returns the criteria in hand as prose, or nothing if `subject` says it all.
fn body(run: &Run, subject: &str) -> String {
    let texts = run.in_hand().map(|criterion| phrase::plain_words(&criterion.description));
    let texts: Vec<_> = texts.map(|text| clip(&text, MOST_OF_CRITERION)).collect();
    let is_filler = |c: char| c.is_whitespace() || c.is_ascii_punctuation();
    let letters = |text: &str| text.to_lowercase().replace(is_filler, "");
    match (run.mode, &texts[..]) {
        (_, [only]) if letters(subject).contains(&letters(only)) => String::new(),
        (Mode::Tdd, [only]) => wrapped(only, ""),
        _ => texts.iter().map(|text| wrapped(&format!("- {text}"), "  ")).collect(),
    }
}

fn trailers(run: &Run, evidence: &[(u32, Evidence)]) -> String {
    let mut block = String::new();
    for (criterion, (id, evidence)) in run.in_hand().zip(evidence) {
        let mut add = |key, value: &str| block += &trailer(key, &short(value, MOST_OF_TRAILER));
        add("Auto-Loop-Criterion", &format!("{id}. {}", criterion.description));
        add("Auto-Loop-Evidence", &evidence.kind.to_string());
        evidence.tests.iter().take(MOST_TEST_TRAILERS).for_each(|it| add("Auto-Loop-Test", it));
        add(CRITERION_TRAILER, &criterion_tag(run, *id));
    }
    block
}

fn id_trailers(run: &Run, evidence: &[(u32, Evidence)]) -> String {
    evidence.iter().map(|(id, _)| trailer(CRITERION_TRAILER, &criterion_tag(run, *id))).collect()
}
