//! Committing the run's work, and none of the user's.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Context, Result};
use git2::ObjectType;

use super::hooks::{Approval, HookOptions, Hooks};
use super::lock_intent::LockIntent;
use super::readiness::GitSettings;
use super::{WorkTree, git};
use crate::model::{CommitId, RepoPath, TreeId};
use crate::process::crash_point;
use crate::refusal::Refusal;
use crate::repo::history;
use crate::repo::trees::Edits;

/// Past this, matching every path against them costs more than looking at every file.
const MOST_PATHSPECS: usize = 100;

/// The run's change, from `base` to `now`.
pub struct CommitInput<'a> {
    pub base: &'a TreeId,
    pub now: &'a TreeId,
    /// Every path where the user has uncommitted work.
    pub users: &'a BTreeSet<RepoPath>,
    /// Paths that an earlier commit had to leave out.
    pub held: &'a BTreeSet<RepoPath>,
    /// What `now` was taken without.
    pub litter: &'a BTreeSet<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    Done {
        /// None if HEAD already held it all.
        commit: Option<CommitId>,
        /// Paths whose changes could not be told from the user's, and stay uncommitted.
        held: BTreeSet<RepoPath>,
        /// Untracked files that the hooks wrote.
        litter: BTreeSet<RepoPath>,
    },
    /// What the hook said.
    HookRefused(String),
    /// A hook changed the project's files, so nothing was committed.
    HookRewrote,
}

impl WorkTree {
    /// Commits `work` onto HEAD. After a crash at any point, a second call finishes the job.
    pub fn commit(
        &self,
        work: &CommitInput,
        message: &str,
        options: &HookOptions,
    ) -> Result<Committed> {
        self.ensure_at_rest()?;
        let parent = self.head()?;
        let head = self.repo.tree_of(parent.as_ref())?;
        let (tree, held) = match parent {
            Some(_) => self.without_users_work(work, &head)?,
            None => (work.now.clone(), BTreeSet::new()),
        };
        if tree == head {
            return Ok(Committed::Done { commit: None, held, litter: BTreeSet::new() });
        }

        let settings = self.settings()?;
        self.ensure_identity(&settings)?;
        let hooks = Hooks::find(self, &settings)?;
        let message = git2::message_prettify(message.replace('\0', ""), None)?;
        let Approval { message, litter } =
            match hooks.before_commit(&tree, work, message, options)? {
                Ok(approval) => approval,
                Err(objection) => return Ok(objection),
            };
        crash_point("commit-approved");
        let commit = if settings.is_on("commit.gpgsign") {
            self.write_signed(&tree, parent.as_ref(), message, options)?
        } else {
            self.write_unsigned(&tree, parent.as_ref(), &message, &settings)?
        };
        crash_point("commit-written");

        let branch = self.branch_ref()?.unwrap_or_else(|| "HEAD".to_owned());
        self.with_intent(&LockIntent::Advance(branch.clone(), commit.clone()), || {
            crash_point("commit-claimed");
            self.advance(&branch, parent.as_ref(), &commit, &hooks)?;
            crash_point("commit-ref-moved");
            self.catch_index_up(&commit)?;
            crash_point("commit-index-updated");
            Ok(())
        })?;
        hooks.after_commit(options)?;
        Ok(Committed::Done { commit: Some(commit), held, litter })
    }

    /// The tree to commit, and the paths that it has to leave out.
    fn without_users_work(
        &self,
        work: &CommitInput,
        head: &TreeId,
    ) -> Result<(TreeId, BTreeSet<RepoPath>)> {
        let mut held = work.held.clone();
        let (mut whole, mut shared) = (Edits::new(), BTreeSet::new());
        let changed = self.repo.deltas(work.base, work.now)?;
        // Against HEAD and not the base: the agent may have committed something and taken it back.
        for (path, delta) in self.repo.deltas(head, work.now)? {
            if held.contains(&path) {
                continue;
            }
            if !work.users.contains(&path) {
                whole.insert(path, delta.new);
            } else if changed.contains_key(&path) {
                shared.insert(path);
            }
        }
        let tree = self.repo.edited(head, &whole)?;
        if shared.is_empty() {
            return Ok((tree, held));
        }
        held.extend(&shared & &self.staged()?);
        let mergeable = |path: &RepoPath| shared.contains(path) && !held.contains(path);
        let carried = self.repo.carry(work.base, work.now, &tree, &mergeable)?;
        held.extend(carried.conflicts);
        Ok((carried.tree, held))
    }

    /// The identities go in as git worded them: `git2::Signature` refuses some that git allows.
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

    /// Fails if the branch is no longer at `from`.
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
        let (mut entries, mut written) = (Vec::new(), Vec::new());
        let (before, after) =
            (self.repo.tree_of(parent.as_ref())?, self.repo.tree_of(Some(commit))?);
        for (path, delta) in self.repo.deltas(&before, &after)? {
            match delta.new {
                Some(entry) => write!(entries, "{:o} {}\t", entry.mode, entry.id)?,
                None => write!(entries, "0 {}\t", "0".repeat(commit.0.len()))?,
            }
            entries.extend(git::path_list([&path]));
            written.extend(delta.new.map(|_| path));
        }
        let stage = || {
            self.ensure_index_unlocked()?;
            // Not `git reset`: if we died before sending the paths, that would unstage everything.
            git::output(self.git().args(["update-index", "-z", "--index-info"]).stdin(&*entries))
        };
        // Another git, such as an editor's, may take the lock between our look and our turn.
        stage().or_else(|_| stage())?;
        // Only a cache of file times, so failing to refresh it does no harm.
        let refresh = if written.len() > MOST_PATHSPECS {
            self.git().args(["update-index", "-q", "--ignore-submodules", "--refresh"])
        } else {
            let named = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            let add = self.git().args(["--literal-pathspecs", "add", "--refresh"]).args(named);
            add.stdin(git::path_list(&written))
        };
        refresh.capture()?;
        Ok(())
    }
}
