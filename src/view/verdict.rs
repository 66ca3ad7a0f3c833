//! This module words what `verify` found, as Markdown for a pull request.

use super::markdown::{self, prose};
use crate::cycle::{Standing, Verdict};
use crate::model::{Class, CommitId, Finding, GateKind, Tally};
use crate::text::{clip_middle, code_span, count, some_of};

const TESTS_NAMED: usize = 30;
const MESSAGES_SHOWN: usize = 3;

pub fn verdict(verdict: &Verdict, fork: &CommitId) -> String {
    let headline = match verdict.standing() {
        Standing::Blocked => "could not be checked".to_owned(),
        Standing::Failing => "a gate fails".to_owned(),
        Standing::NeedsReview => format!("{} for review", count(verdict.review.len(), "item")),
        Standing::Unproved => "no test proves the change".to_owned(),
        Standing::Proved => "proved".to_owned(),
    };
    let gate = |(kind, tally): (&GateKind, &Tally)| match (kind, tally.class) {
        (GateKind::Test, _) => format!("test: {tally}"),
        (_, Class::Pass) => format!("{kind}: passed"),
        _ => format!("{kind}: failed"),
    };
    let gates: Vec<_> = verdict.gates.iter().rev().map(gate).collect();
    let mut text = format!(
        "## auto-loop verify: {headline}\n\nHEAD against {}; {}.\n\n",
        fork.short(),
        gates.join("; ")
    );
    if verdict.without_plugins {
        text += &format!("Note: {}.\n\n", super::WITHOUT_PLUGINS);
    }
    if let Some(reason) = &verdict.blocked {
        let lines = reason.cause.lines().chain(reason.hints.iter().map(String::as_str));
        text.extend(lines.map(|line| format!("- {}\n", prose(line))));
    }
    text += &tests("Failing", &verdict.failing);
    text += &tests("Fail without the change, and pass with it", &verdict.proved);
    text += &names("New, but pass without the change too", &verdict.passing_anyway);
    text += &names("New, but skipped here", &verdict.skipped);
    text += &bullets("Wrong answers from new functions", super::probed(&verdict.probes));
    text += &bullets("Notes", verdict.notes.iter().map(|note| note.reason.clone()).collect());
    if !verdict.review.is_empty() {
        text += "### Needs review\n\n";
        text.extend(
            (1..)
                .zip(&verdict.review)
                .map(|(number, concern)| markdown::concern(number, concern, &concern.diff)),
        );
    }
    text.trim_end().to_owned() + "\n"
}

fn bullets(title: &str, lines: Vec<String>) -> String {
    let list: String = lines.iter().map(|line| format!("- {}\n", prose(line))).collect();
    if list.is_empty() { list } else { format!("### {title}\n\n{list}\n") }
}

fn names(title: &str, ids: &[String]) -> String {
    if ids.is_empty() {
        return String::new();
    }
    format!("### {title}\n\n{}\n\n", some_of(ids.iter().map(|id| code_span(id)), TESTS_NAMED))
}

fn tests(title: &str, findings: &[Finding]) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let mut text = format!("### {title}\n\n");
    text.extend(
        findings.iter().take(TESTS_NAMED).map(|finding| format!("- {}\n", code_span(&finding.id))),
    );
    if findings.len() > TESTS_NAMED {
        text += &format!("- and {} more\n", findings.len() - TESTS_NAMED);
    }
    let mut shown: Vec<_> = findings.iter().filter(|finding| !finding.message.is_empty()).collect();
    shown.dedup_by_key(|finding| &finding.message);
    let message =
        |finding: &&Finding| format!("{}\n{}", finding.id, clip_middle(&finding.message, 800));
    let messages: Vec<_> = shown.iter().take(MESSAGES_SHOWN).map(message).collect();
    text + "\n" + &markdown::folded("How they fail", "text", &messages.join("\n\n"))
}
