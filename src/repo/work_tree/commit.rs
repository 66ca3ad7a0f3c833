//! Commits the run's work, and none of the user's.

use std::io::Write;

use anyhow::{Context, Result};
use git2::ObjectType;

use super::hooks::{HookOptions, Hooks};
use super::index::{index_info, refresh};
use super::lock_intent::LockIntent;
use super::readiness::GitSettings;
use super::{WorkTree, git};
use crate::cycle::CommitPlan;
use crate::model::{CommitId, TreeId};
use crate::process::crash_point;
use crate::refusal::Refusal;
use crate::repo::history;

impl WorkTree {
    /// Returns the tree that committing `plan` would put on HEAD, unless HEAD holds it all already.
    pub fn tree_for(&self, plan: &CommitPlan) -> Result<Option<TreeId>> {
        let (head, hunks) = (self.head_tree()?, plan.hunks());
        let tree = self.repo.with_files_of(&head, plan.validated(), &plan.whole())?;
        let tree =
            self.repo.carry(plan.base(), plan.validated(), &tree, &|it| hunks.contains(it))?.tree;
        Ok((tree != head).then_some(tree))
    }

    /// Commits `plan` onto HEAD. After a crash at any point, a second call finishes the job.
    ///
    /// `message` is as the hooks that come before a commit have left it.
    pub fn commit(&self, plan: &CommitPlan, message: Vec<u8>, hooks: &Hooks) -> Result<()> {
        let Some(tree) = self.tree_for(plan)? else { return Ok(()) };
        let (parent, settings, options) = (self.head()?, &hooks.settings, hooks.options);
        crash_point("commit-approved");
        let commit = if settings.is_on("commit.gpgsign") {
            self.write_signed(&tree, parent.as_ref(), message, options)?
        } else {
            self.write_unsigned(&tree, parent.as_ref(), &message, settings)?
        };
        crash_point("commit-written");

        let branch = self.branch_ref()?.unwrap_or_else(|| "HEAD".to_owned());
        self.with_intent(&LockIntent::Advance(branch.clone(), commit.clone()), || {
            crash_point("commit-claimed");
            self.advance(&branch, parent.as_ref(), &commit, hooks)?;
            crash_point("commit-ref-moved");
            self.catch_index_up(&commit)?;
            crash_point("commit-index-updated");
            Ok(())
        })?;
        hooks.after_commit()
    }

    /// Writes a commit with the identities as git worded them, since `git2::Signature` refuses some
    /// that git allows.
    fn write_unsigned(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &[u8],
        settings: &GitSettings,
    ) -> Result<CommitId> {
        let identity = |who| settings.get(who).with_context(|| format!("git gave no {who}"));
        let mut object = Vec::new();
        writeln!(object, "tree {}", tree.0)?;
        if let Some(parent) = parent {
            writeln!(object, "parent {}", parent.0)?;
        }
        writeln!(object, "author {}", identity("GIT_AUTHOR_IDENT")?)?;
        writeln!(object, "committer {}\n", identity("GIT_COMMITTER_IDENT")?)?;
        object.extend(message);
        Ok(CommitId(self.repo.git.odb()?.write(ObjectType::Commit, &object)?.to_string()))
    }

    fn write_signed(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: Vec<u8>,
        options: &HookOptions,
    ) -> Result<CommitId> {
        let job = self.git().args(["commit-tree", "-S", &tree.0]);
        let job = job.args(parent.iter().flat_map(|parent| ["-p", &parent.0]));
        git::line(job.stdin(message).timeout(options.timeout)).map(CommitId).map_err(|error| {
            Refusal::new(format!("cannot sign the commit: {error}"))
                .hint("unlock your signing key, so that `git commit` asks for nothing")
                .into()
        })
    }

    /// Moves the branch to a new commit, and fails if it is no longer at `from`.
    fn advance(
        &self,
        branch: &str,
        from: Option<&CommitId>,
        to: &CommitId,
        hooks: &Hooks,
    ) -> Result<()> {
        let commit = self.repo.find_commit(to)?;
        let reason = format!("commit: {}", history::subject(&commit));
        if hooks.has("reference-transaction") {
            let from = from.map_or("", |from| &from.0);
            git::output(self.git().args(["update-ref", "-m", &reason, "HEAD", &to.0, from]))?;
            return Ok(());
        }
        let moved = match from {
            Some(from) => self.repo.git.reference_matching(
                branch,
                commit.id(),
                true,
                self.repo.oid(&from.0)?,
                &reason,
            ),
            None => self.repo.git.reference(branch, commit.id(), false, &reason),
        };
        moved.map(drop).map_err(|error| {
            Refusal::new(format!("cannot move {branch}: {}", error.message()))
                .hint("let any other git command finish; if none is running, delete its lock file")
                .into()
        })
    }

    /// Stages what `commit` changed. Without this, the user's next commit would undo ours.
    pub(super) fn catch_index_up(&self, commit: &CommitId) -> Result<()> {
        let parent = self.repo.parent(commit)?;
        let (before, after) =
            (self.repo.tree_of(parent.as_ref())?, self.repo.tree_of(Some(commit))?);
        let deltas = self.repo.deltas(&before, &after)?;
        let entries = index_info(deltas.iter().map(|(path, it)| (path, it.new)), commit.0.len())?;
        let stage = || {
            self.ensure_index_unlocked()?;
            // `git reset` would unstage everything if we died before sending the paths.
            git::output(self.git().args(["update-index", "-z", "--index-info"]).stdin(&*entries))
        };
        // Another git, such as an editor's, may take the lock just after we found it free.
        stage().or_else(|_| stage())?;
        refresh(self.git(), deltas.iter().filter(|(_, it)| it.new.is_some()).map(|(path, _)| path))
    }
}
