//! From an issue to a pull request, with the real `gh` and `act` against a GitHub on loopback.

mod issues;
mod pull_requests;
mod workflow;

use crate::support::*;

fn hosted() -> (Project, MockGitHub) {
    let mut project = Project::shell().in_lanes();
    let github = project.use_github();
    (project, github)
}
