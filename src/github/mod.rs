//! This module talks to GitHub through the user's own `gh`, so auto-loop handles no token.
//!
//! Invariant: text that people wrote travels as JSON on stdin and stdout, and is never an argument.

mod address;
mod failure;
mod issues;
mod pulls;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use address::IssueAddress;
use anyhow::{Context, Result};
pub use issues::Issue;
pub use pulls::{MOST_DESCRIPTION_CHARS, OpenPull, Proposal};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::failure::GhFailure;
use crate::model::HostedRepository;
use crate::process::Job;

const TIMEOUT: Duration = Duration::from_secs(120);
/// These would make `gh` print more than the reply, or colour it.
const DECORATIONS: [&str; 4] = ["CLICOLOR_FORCE", "DEBUG", "GH_DEBUG", "GH_FORCE_TTY"];

/// This is GitHub as `gh` sees it from one folder.
pub struct GitHub {
    folder: PathBuf,
}

/// This is the repository that a clone's issues and pull requests belong to.
pub struct Upstream {
    pub repository: HostedRepository,
    /// A repository with no commit has none.
    pub default_branch: Option<String>,
}

#[derive(Deserialize)]
struct Account {
    login: String,
}

impl GitHub {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    /// Returns the repository that `gh` takes this clone for: by `GH_REPO`, `gh repo set-default` or its remotes.
    pub fn upstream(&self) -> Result<Upstream> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            url: String,
            default_branch_ref: Option<Branch>,
        }
        #[derive(Deserialize)]
        struct Branch {
            name: String,
        }
        // Unlike `gh issue` and `gh pr`, this command does not read the variable itself.
        let named = std::env::var_os("GH_REPO").filter(|name| !name.is_empty());
        let job =
            self.gh().args(["repo", "view", "--json", "url,defaultBranchRef", "--"]).args(named);
        let Reply { url, default_branch_ref } = reply(job, "find this project on GitHub")?;
        Ok(Upstream {
            repository: address::repository(&url).context("gh named no repository")?,
            default_branch: default_branch_ref.map(|it| it.name).filter(|it| !it.is_empty()),
        })
    }

    fn gh(&self) -> Job {
        let job = Job::program("gh").dir(&self.folder).timeout(TIMEOUT);
        DECORATIONS.iter().fold(job, Job::env_remove).env("GH_NO_UPDATE_NOTIFIER", "1")
    }

    /// Returns a call of the REST API, whose `path` starts at `repository`.
    fn rest(&self, method: &str, repository: &HostedRepository, path: &str) -> Job {
        self.api(method, &repository.host, &format!("repos/{repository}{path}"))
    }

    fn api(&self, method: &str, host: &str, path: &str) -> Job {
        self.gh().args(["api", "--hostname", host, "--method", method, path])
    }
}

fn with_body(job: Job, body: &Value) -> Job {
    job.args(["--input", "-"]).stdin(body.to_string())
}

/// Returns what `job` prints. An error says that we could not `purpose`, why, and what would help.
fn reply<T: DeserializeOwned>(job: Job, purpose: &str) -> Result<T> {
    which::which("gh").map_err(|_| failure::not_installed(purpose))?;
    let done = job.capture()?;
    if !done.exit.success() {
        return Err(GhFailure::of(&done).into_error(purpose));
    }
    serde_json::from_slice(&done.stdout)
        .with_context(|| format!("cannot {purpose}: GitHub's reply is not as documented"))
}
