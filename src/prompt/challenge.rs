//! Words the challenge: the request first, then what was built for it, then the job.

use super::{REQUEST_HEADING, context, job};
use crate::cycle::Run;
use crate::model::{Agent, Criterion, CriterionState};
use crate::text::{clip, code_span, one_line, printable, some_of};

/// The challenge's instruction is kept here with nothing cut, for a subagent and for a long run.
const BRIEF_FILE: &str = ".auto-loop/challenge.md";
const MOST_OF_WORK: usize = 2_500;
const MOST_NAMED: usize = 50;

/// Returns the parts of the instruction. The request goes after the first.
pub(super) fn parts(run: &Run) -> Vec<String> {
    let mut heading = job::heading(run);
    if run.agent.session_id().is_some() {
        heading = format!("{heading}\n\n{}", text!("challenge/delegate", brief = BRIEF_FILE));
    }
    let whole = work(run);
    let work = match clip(&whole, MOST_OF_WORK) {
        cut if cut != whole => format!("{cut}\n(Read the rest in `{BRIEF_FILE}`.)"),
        _ => whole,
    };
    [heading, context::guidance(run), work].into_iter().chain(task(run)).collect()
}

/// Returns the text of [`BRIEF_FILE`].
pub fn challenge_brief(run: &Run) -> String {
    let request = format!("{REQUEST_HEADING}\n{}", run.request.trim());
    let parts = [job::heading(run), request, context::guidance(run), work(run)];
    let parts: Vec<_> = parts.into_iter().chain(task(run)).filter(|it| !it.is_empty()).collect();
    printable(&Vec::from_iter(parts.iter().map(|part| part.trim_end())).join("\n\n")) + "\n"
}

fn task(run: &Run) -> [String; 3] {
    let ending = if run.agent == Agent::None {
        text!("challenge/end-step")
    } else {
        text!("challenge/end-turn")
    };
    [text!("challenge/job"), context::gates(run), format!("## Ending your turn\n{ending}")]
}

/// Returns the criteria with their tests and commits, and the files that the run has changed.
fn work(run: &Run) -> String {
    let criteria: String = run.acceptance_criteria.iter().map(criterion).collect();
    let files = some_of(run.files_changed.iter().map(|it| code_span(it.as_str())), MOST_NAMED);
    format!("## What was built\n{criteria}Changed files: {files}")
}

fn criterion(criterion: &Criterion) -> String {
    let evidence = criterion.evidence.as_ref().filter(|_| criterion.is_done());
    let standing = match evidence {
        _ if criterion.state() == CriterionState::Skipped => {
            "The user dropped this, so leave it.".into()
        }
        None => "The user knows that this was not built, so leave it.".into(),
        Some(evidence) if evidence.tests.is_empty() => format!("Evidence: {}.", evidence.kind),
        Some(evidence) => {
            format!(
                "Tests: {}.",
                some_of(evidence.tests.iter().map(|id| code_span(id)), MOST_NAMED)
            )
        }
    };
    let commit = evidence.and_then(|evidence| evidence.commit.as_ref());
    let change = commit.map(|commit| format!(" Change: `git show {}`.", commit.short()));
    let guidance = criterion.guidance.iter().map(|it| format!(" The user added: {}", one_line(it)));
    let more: String = change.into_iter().chain(guidance).collect();
    format!("{}. {}\n   {standing}{more}\n", criterion.id, one_line(&criterion.description))
}
