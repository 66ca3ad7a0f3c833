//! A change summary is what a run has made so far, as a reviewer first sees it.

use serde::{Deserialize, Serialize};

use super::{CommitId, RepoPath};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSummary {
    /// The run's commits, oldest first.
    pub commits: Vec<CommitSummary>,
    /// The net effect of the run's work on each file. The user's own edits are no part of it.
    pub files: Vec<FileSummary>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitSummary {
    pub id: CommitId,
    pub subject: String,
    /// If the agent made commits of its own, the criterion's work is all that follows this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<CommitId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSummary {
    pub path: RepoPath,
    pub fate: FileFate,
    /// A binary file and a submodule have no lines.
    pub lines: Option<LineCounts>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileFate {
    Added,
    Modified,
    Deleted,
    MovedFrom(RepoPath),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCounts {
    pub added: usize,
    pub removed: usize,
}

impl FileSummary {
    /// Returns its path, and the one that it was moved from.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        let earlier = if let FileFate::MovedFrom(path) = &self.fate { Some(path) } else { None };
        [&self.path].into_iter().chain(earlier)
    }
}

impl ChangeSummary {
    /// Returns the files that had this fate.
    pub fn paths(&self, fate: FileFate) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().filter(move |file| file.fate == fate).map(|file| &file.path)
    }
}
