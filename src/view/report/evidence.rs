//! This part of the report says what each criterion rests on, and claims no more than was seen.

use crate::cycle::{Mode, Run};
use crate::model::{Criterion, CriterionState, Evidence, EvidenceKind};
use crate::text::{code_span, count, some_of};
use crate::view::markdown::{self, list, prose};
use crate::view::withstood;

const TESTS_NAMED: usize = 20;

pub fn section(run: &Run) -> Vec<String> {
    run.acceptance_criteria.iter().map(|it| criterion(run, it)).collect()
}

fn criterion(run: &Run, criterion: &Criterion) -> String {
    let heading = format!("### {}. {}\n\n", criterion.id, prose(&criterion.description));
    let evidence = criterion.evidence.as_ref().filter(|_| criterion.is_done());
    let mut facts = evidence.map_or_else(|| vec![why_not_done(run, criterion)], facts_of);
    facts.extend(withstood(run, criterion).map(|phrase| format!("Strength: {}", prose(&phrase))));
    let items = run.review.iter().filter(|item| item.concern.criterion == Some(criterion.id));
    facts.extend(items.map(|item| format!("Item {} waits for your review.", item.id)));

    let rejected = run.attempts.iter().filter(|it| it.criteria_failed.contains(&criterion.id));
    let rejected: Vec<_> = rejected.filter(|_| run.mode == Mode::Tdd).map(super::attempt).collect();
    let summary = format!("{} did not pass", count(rejected.len(), "attempt"));
    let rejected = (!rejected.is_empty())
        .then(|| markdown::details(&summary, list(rejected.into_iter()).trim_end()));

    let failure =
        evidence.and_then(|it| run.ownership.public_failure(it)).filter(|text| !text.is_empty());
    let failure = failure.map(|text| markdown::folded("Seen in RED", "text", text));
    heading
        + &list(facts.into_iter())
        + &failure.unwrap_or_default()
        + &rejected.unwrap_or_default()
}

/// Returns a line for each thing that is known of a criterion that is done.
fn facts_of(evidence: &Evidence) -> Vec<String> {
    let mut facts = vec![basis(evidence)];
    facts.extend(evidence.commit.iter().map(|id| format!("Commit {}", id.short())));
    facts
}

fn basis(evidence: &Evidence) -> String {
    let note = prose(evidence.note.as_deref().unwrap_or("no test shows it"));
    match evidence.kind {
        EvidenceKind::Proved if evidence.note.is_some() => {
            format!("**Proved:** the suite failed without the work and passes with it ({note}).")
        }
        EvidenceKind::Proved => format!(
            "**Proved:** {} failed without the work and passed with it.",
            some_of(evidence.tests.iter().map(|id| code_span(id)), TESTS_NAMED)
        ),
        EvidenceKind::Checked => format!("**Checked:** {note}."),
        EvidenceKind::Written => format!("**Written**, and not tested: {note}."),
        EvidenceKind::Preserved => format!("**Preserved**, with no new test: {note}."),
        EvidenceKind::Covered => format!("**Covered** by {note}."),
        EvidenceKind::Given => "**Given:** it was ticked in the request, and not tested.".into(),
        EvidenceKind::Accepted => format!("**Accepted** in review, with no proof: {note}"),
        EvidenceKind::Unproved => format!("**Not proved:** {note}"),
    }
}

fn why_not_done(run: &Run, criterion: &Criterion) -> String {
    match criterion.state() {
        CriterionState::Skipped => "**Skipped:** it was dropped from the run.",
        CriterionState::Parked => "**Parked:** it waits for you.",
        _ if run.is_unbuilt(criterion) => {
            "**Not built:** the agent waived it, and changed nothing."
        }
        CriterionState::Working => "**Not done:** work on it has begun.",
        CriterionState::Open | CriterionState::Done => "**Not done.**",
    }
    .to_owned()
}
