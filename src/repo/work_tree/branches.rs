//! Reads branches and what each work tree is doing with them, and moves auto-loop's own.

use anyhow::Result;
use git2::{ErrorCode, Repository, RepositoryState};

use super::WorkTree;
use super::lock_intent::LockIntent;
use crate::model::CommitId;

pub(super) fn ref_of(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl WorkTree {
    pub fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        match self.repo.git.refname_to_id(&ref_of(branch)) {
            Ok(id) => Ok(Some(CommitId(id.to_string()))),
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Tells whether a rebase, merge, cherry-pick or bisection is open on `branch`, in any work
    /// tree.
    pub fn is_mid_operation(&self, branch: &str) -> bool {
        let is_busy = |git: &Repository| git.state() != RepositoryState::Clean && uses(git, branch);
        is_busy(&self.repo.git) || self.other_work_trees().iter().any(is_busy)
    }

    /// Points one of auto-loop's own branches at `to`, or deletes it. One that the user has checked
    /// out is left where it is.
    pub fn set_branch(&self, name: &str, to: Option<&CommitId>) -> Result<()> {
        if self.branch_tip(name)?.as_ref() == to
            || uses(&self.repo.git, name)
            || self.other_user_of(name).is_some()
        {
            return Ok(());
        }
        let name = ref_of(name);
        match to {
            Some(commit) => self.set_own_ref(&name, self.repo.oid(&commit.0)?),
            None => self.with_intent(&LockIntent::DeleteRef(name.clone()), || {
                Ok(self.repo.git.find_reference(&name)?.delete()?)
            }),
        }
    }

    /// Returns the other work tree that has `branch` checked out, or is to come back to it.
    pub(super) fn other_user_of(&self, branch: &str) -> Option<Repository> {
        self.other_work_trees().into_iter().find(|git| uses(git, branch))
    }

    fn other_work_trees(&self) -> Vec<Repository> {
        let shared = self.repo.git.commondir();
        let linked = shared.join("worktrees").read_dir().into_iter().flatten().flatten();
        let git_dirs = linked.map(|entry| entry.path()).chain([shared.to_owned()]);
        let others = git_dirs.filter(|git_dir| *git_dir != self.git_dir);
        others.filter_map(|it| Repository::open(it).ok()).filter(|git| !git.is_bare()).collect()
    }
}

/// Tells whether a work tree has `branch` checked out, or has left it for a rebase or a bisection.
fn uses(git: &Repository, branch: &str) -> bool {
    let name = ref_of(branch);
    let is_named_in = |file: &str, name: &str| {
        fs_err::read_to_string(git.path().join(file))
            .is_ok_and(|it| it.lines().any(|it| it == name))
    };
    let rebases = ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name"];
    git.find_reference("HEAD").is_ok_and(|it| it.symbolic_target_bytes() == Some(name.as_bytes()))
        || rebases.iter().any(|file| is_named_in(file, &name))
        || is_named_in("BISECT_START", branch)
}
