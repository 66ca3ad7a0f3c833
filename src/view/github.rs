//! This module words what auto-loop has to do with GitHub.

use super::report;
use crate::cycle::{Run, Status};
use crate::model::{CriterionState, PullRequest};
use crate::text::printable;

/// Returns the description of the run's pull request, in at most `limit` characters.
pub fn description(run: &Run, limit: usize) -> String {
    let is_whole = run.status == Status::Completed
        && run.intake.left_to_others == 0
        && run.acceptance_criteria.iter().all(|it| it.state() != CriterionState::Skipped);
    // GitHub closes the issue at the merge, if the first of these stands before it.
    let relation = if is_whole { "Closes" } else { "Part of" };
    let issue = run.intake.issue.as_ref().map(|issue| format!("\n{relation} {issue}.\n"));
    let issue = issue.unwrap_or_default();
    report::within(run, limit.saturating_sub(issue.len())) + &issue
}

/// Returns where the work will go, for a run's opening.
pub(super) fn destination(pull: &PullRequest) -> String {
    let PullRequest { branch, remote, base, repository, .. } = pull;
    printable(&format!("`{branch}` is pushed to `{remote}`, for `{base}` of {repository}"))
}

/// Returns the board's line for the pull request, once there is one.
pub(super) fn link(run: &Run) -> String {
    let url = run.pull_request.as_ref().and_then(|pull| pull.url.as_ref());
    url.map(|url| format!("Pull request: {}\n", printable(url))).unwrap_or_default()
}

pub fn installed(workflow: &str, setup: &str) -> String {
    format!(
        "\
Wrote {workflow}. Before its first run:

  1. Install your agent and your dependencies in {setup}.
  2. gh variable set AUTO_LOOP_URL    the address of auto-loop's .tar.gz for x86-64 Linux
  3. gh secret set ANTHROPIC_API_KEY  or CLAUDE_CODE_OAUTH_TOKEN, CODEX_API_KEY, GEMINI_API_KEY
  4. Let Actions create pull requests, under Settings > Actions > General.
  5. gh label create auto-loop
  6. Commit both files to the default branch.

Then label an issue `auto-loop`, or run `gh workflow run auto-loop.yml -f issue=NUMBER`.
"
    )
}
