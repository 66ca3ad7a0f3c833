//! The report is the whole run, as Markdown that can be a pull request's description.

use super::markdown::{self, prose};
use super::{basis, board, challenge, spent, withstood};
use crate::cycle::{Mode, Run};
use crate::model::{Attempt, Criterion, EvidenceKind, ReviewItem};
use crate::text::{code_span, count, fenced, some_of};

const TESTS_NAMED: usize = 20;

pub fn report(run: &Run) -> String {
    let mut text = format!("# {}\n\n", prose(&run.title));
    let summary = run.summary.as_deref().map(|summary| format!(": {}", prose(summary)));
    text += &format!("**{}**{}\n\n", run.status, summary.unwrap_or_default());
    if let Some(reason) = &run.reason {
        text += &format!("> {}\n\n", prose(&reason.cause));
    }
    let items = |items: &[ReviewItem]| -> String {
        items.iter().map(|item| markdown::concern(item.id, &item.concern)).collect()
    };
    let sections = [
        ("Criteria", run.acceptance_criteria.iter().map(|c| criterion(run, c)).collect()),
        ("Attempts", list(run.attempts.iter().filter(|_| run.mode == Mode::Iterate).map(attempt))),
        ("Challenge", list(challenge::standing(run).into_iter())),
        ("Needs review", items(&run.review)),
        ("Accepted in review", items(&run.accepted)),
        ("Left uncommitted", list(board::leftovers(run).into_iter().map(leftover))),
        ("Learned", list(run.key_learnings.iter().map(|learning| prose(learning)))),
        (
            "Time and spend",
            format!("{}, {}.\n", count(run.spent.turns as usize, "agent turn"), spent(run)),
        ),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    text.extend(sections.map(|(title, body)| format!("## {title}\n\n{body}")));
    text
}

fn criterion(run: &Run, criterion: &Criterion) -> String {
    let heading = format!("### {}. {}\n\n", criterion.id, prose(&criterion.description));
    let evidence = criterion.evidence.as_ref().filter(|_| criterion.is_done());
    let mut facts = vec![match evidence {
        None => "Not done".to_owned(),
        Some(evidence) if evidence.kind == EvidenceKind::Proved && evidence.note.is_none() => {
            format!(
                "Proved by {}",
                some_of(evidence.tests.iter().map(|id| code_span(id)), TESTS_NAMED)
            )
        }
        Some(evidence) => format!("Evidence is {}", prose(&basis(evidence, code_span))),
    }];
    facts.extend(
        evidence
            .and_then(|evidence| evidence.commit.as_ref())
            .map(|id| format!("Commit {}", id.short())),
    );
    facts.extend(withstood(run, criterion).map(|phrase| format!("Strength: {}", prose(&phrase))));
    let attempts: Vec<_> =
        run.attempts.iter().filter(|attempt| attempt.concerns(criterion.id)).collect();
    if run.mode == Mode::Tdd && !attempts.is_empty() {
        let rejected =
            attempts.iter().filter(|attempt| attempt.criteria_failed.contains(&criterion.id));
        let rejected: String =
            rejected.map(|rejected| format!("\n  - {}", attempt(rejected))).collect();
        facts.push(count(attempts.len(), "attempt") + &rejected);
    }
    let failure =
        evidence.and_then(|evidence| evidence.failure.as_ref()).filter(|text| !text.is_empty());
    let failure = failure.map(|failure| format!("Seen in RED:\n\n{}\n\n", fenced("text", failure)));
    heading + &list(facts.into_iter()) + &failure.unwrap_or_default()
}

fn attempt(attempt: &Attempt) -> String {
    let learned = attempt.learning.as_ref().map(|learning| format!(". Learned: {learning}"));
    let Attempt { number, action, observed, .. } = attempt;
    prose(&format!("Attempt {number}, {action}: {observed}{}", learned.unwrap_or_default()))
}

fn leftover((whose, files): (&str, Vec<String>)) -> String {
    format!("{whose}: {}", some_of(files.iter().map(|file| code_span(file)), 100))
}

fn list(items: impl Iterator<Item = String>) -> String {
    let lines: String = items.map(|item| format!("- {item}\n")).collect();
    if lines.is_empty() { lines } else { lines + "\n" }
}
