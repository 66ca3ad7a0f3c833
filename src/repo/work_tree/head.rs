//! Reads HEAD, and the history that leads to it.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;
use git2::{BranchType, Commit, ErrorCode};

use super::{WorkTree, git};
use crate::ecosystems::parse_jsonc;
use crate::model::{CommitId, History, RepoPath, TreeId};
use crate::refusal::Refusal;
use crate::repo::history::{RECENT, subject};

impl WorkTree {
    /// Returns the current branch, or `None` if HEAD is detached. An unborn branch has a name.
    pub fn branch(&self) -> Result<Option<String>> {
        let short = |name: String| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned();
        Ok(self.branch_ref()?.map(short))
    }

    pub fn has_branch(&self, name: &str) -> bool {
        self.repo.git.find_branch(name, BranchType::Local).is_ok()
    }

    pub(super) fn branch_ref(&self) -> Result<Option<String>> {
        let head = self.repo.git.find_reference("HEAD")?;
        Ok(head.symbolic_target_bytes().map(|name| String::from_utf8_lossy(name).into_owned()))
    }

    pub fn head(&self) -> Result<Option<CommitId>> {
        match self.repo.git.head() {
            Ok(head) => Ok(head.target().map(|id| CommitId(id.to_string()))),
            Err(error) if error.code() == ErrorCode::UnbornBranch => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns when HEAD last moved, if git keeps a log of that.
    pub fn head_moved(&self) -> Option<SystemTime> {
        self.git_dir.join("logs/HEAD").metadata().ok()?.modified().ok()
    }

    pub fn head_tree(&self) -> Result<TreeId> {
        self.repo.tree_of(self.head()?.as_ref())
    }

    /// Tells whether `commit` is HEAD or an ancestor of it.
    pub fn contains(&self, commit: &CommitId) -> Result<bool> {
        self.head()?.map_or(Ok(false), |head| self.repo.is_ancestor(commit, &head))
    }

    /// Returns the commit since which `files` have been as they are in `tree`, if HEAD has them so.
    pub fn find_by_contents(
        &self,
        tree: &TreeId,
        files: &BTreeSet<RepoPath>,
    ) -> Result<Option<CommitId>> {
        let (wanted, mut found) = (self.repo.version(tree)?, None);
        for commit in self.first_parents()?.take(RECENT) {
            let version = self.repo.version(&TreeId(commit.tree_id().to_string()))?;
            if files.iter().any(|file| version.entry(file) != wanted.entry(file)) {
                break;
            }
            found = Some(CommitId(commit.id().to_string()));
        }
        Ok(found)
    }

    pub fn head_subject(&self) -> Result<String> {
        Ok(self.first_parents()?.next().map(|commit| subject(&commit)).unwrap_or_default())
    }

    /// Returns the history of the latest `most` commits. A merge stands for the commit that it
    /// brought in, since no person wrote its own subject.
    pub fn history(&self, most: usize) -> Result<History> {
        let commits = self.first_parents()?.take(most).map(|it| it.parent(1).unwrap_or(it));
        let (root, manifest) = (self.repo.version(&self.head_tree()?)?, "package.json".into());
        let is_config = |name: &String| {
            name.starts_with(".commitlintrc") || name.starts_with("commitlint.config.")
        };
        let is_in_manifest = |text: String| parse_jsonc(&text).get("commitlint").is_some();
        Ok(History {
            subjects: commits.map(|commit| subject(&commit)).collect(),
            has_commitlint: root.names_in(&RepoPath::default()).iter().any(is_config)
                || root.text(&manifest).is_some_and(is_in_manifest),
        })
    }

    fn first_parents(&self) -> Result<impl Iterator<Item = Commit<'_>> + use<'_>> {
        self.repo.first_parents(self.head()?.as_ref())
    }

    /// Returns the commit at which HEAD's history left that of `revision`.
    pub fn merge_base(&self, revision: &str) -> Result<CommitId> {
        let other =
            self.repo.git.revparse_single(revision).and_then(|found| found.peel_to_commit());
        let refusal = match other {
            Ok(other) => {
                match git::line(self.git().args(["merge-base", "HEAD", &other.id().to_string()])) {
                    Ok(base) => return Ok(CommitId(base)),
                    Err(_) => Refusal::new(format!("HEAD shares no history with `{revision}`")),
                }
            }
            Err(_) => Refusal::new(format!("`{revision}` names no commit"))
                .hint("name a branch, tag or commit that has been fetched, such as `origin/main`"),
        };
        if self.repo.git.is_shallow() {
            return Err(refusal.hint("this clone is shallow: run `git fetch --unshallow`").into());
        }
        Err(refusal.into())
    }
}
