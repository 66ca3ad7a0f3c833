//! These values name the places on GitHub where a run comes from and where it goes.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostedRepository {
    pub host: String,
    pub owner: String,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IssueId {
    pub repository: HostedRepository,
    pub number: u64,
}

/// This is one of git's remotes.
pub struct Remote {
    pub name: String,
    /// These are where it pushes to, and where it fetches from.
    pub urls: [String; 2],
}

/// This is the pull request that a run opens or updates whenever it ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    /// This is absent until it has been opened.
    pub url: Option<String>,
    pub repository: HostedRepository,
    /// This is the repository's default branch, which the work is to be merged into.
    pub base: String,
    /// The work is pushed to this git remote, which may be a fork.
    pub remote: String,
    /// That remote's repository belongs to this account.
    pub remote_owner: String,
    /// The work has this name there.
    pub branch: String,
}

impl fmt::Display for HostedRepository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

impl fmt::Display for IssueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.repository, self.number)
    }
}
