//! The user's git hooks, run as `git commit` runs them.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::git;
use super::index::PrivateIndex;
use super::readiness::GitSettings;
use super::{CommitInput, Committed, WorkTree};
use crate::model::{RepoPath, TreeId};
use crate::process::Secrets;
use crate::refusal::Refusal;

const BEFORE_COMMIT: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
const POST_COMMIT: &str = "post-commit";

pub struct HookOptions<'a> {
    pub log: &'a Path,
    pub timeout: Duration,
    pub secrets: &'a Secrets,
}

pub(super) struct Hooks<'a> {
    work_tree: &'a WorkTree,
    settings: &'a GitSettings,
    folder: PathBuf,
}

/// The hooks let the commit through.
pub(super) struct Approval {
    pub message: Vec<u8>,
    pub litter: BTreeSet<RepoPath>,
}

impl<'a> Hooks<'a> {
    pub fn find(work_tree: &'a WorkTree, settings: &'a GitSettings) -> Result<Self> {
        let folder = match settings.get("core.hookspath") {
            None => work_tree.repo.git.commondir().join("hooks"),
            Some(path) if !path.starts_with(['~', '%']) => work_tree.root.join(path),
            Some(_) => {
                git::line(work_tree.git().args(["config", "--path", "core.hooksPath"]))?.into()
            }
        };
        Ok(Self { work_tree, settings, folder })
    }

    pub fn has(&self, name: &str) -> bool {
        let script = self.folder.join(name).metadata();
        let in_config = |(key, event): (&str, &str)| key.starts_with("hook.") && event == name;
        script.is_ok_and(|script| script.permissions().mode() & 0o111 != 0)
            || self.settings.iter().any(in_config)
    }

    pub fn ensure_runnable(&self) -> Result<()> {
        let has_any = BEFORE_COMMIT.iter().chain([&POST_COMMIT]).any(|name| self.has(name));
        let probe = ["-c", "core.hooksPath=/dev/null", "hook", "run", "--ignore-missing", "update"];
        if has_any && git::output(self.work_tree.git().args(probe)).is_err() {
            let refusal = Refusal::new("this git is too old to run the repository's hooks for us");
            return Err(refusal.hint("install git 2.36 or later").into());
        }
        Ok(())
    }

    /// Shows the hooks `tree` as what is staged. What they stage themselves is not committed, as
    /// it has not been validated and may be the user's.
    pub fn before_commit(
        &self,
        tree: &TreeId,
        work: &CommitInput,
        message: String,
        options: &HookOptions,
    ) -> Result<Result<Approval, Committed>> {
        if !BEFORE_COMMIT.iter().any(|name| self.has(name)) {
            return Ok(Ok(Approval { message: message.into(), litter: BTreeSet::new() }));
        }
        let index = PrivateIndex::holding(self.work_tree, tree)?;
        index.git().args(["update-index", "-q", "--refresh"]).capture()?;
        let message_file = self.work_tree.git_dir.join("COMMIT_EDITMSG");
        fs_err::write(&message_file, message)?;

        let arguments: [&[&Path]; 3] =
            [&[], &[&message_file, "message".as_ref()], &[&message_file]];
        let mut complaint = None;
        for (name, arguments) in BEFORE_COMMIT.into_iter().zip(arguments) {
            if complaint.is_none() {
                complaint = self.run(name, arguments, &index.path(), options)?;
            }
        }

        let after = self.work_tree.snapshot(work.litter)?.tree;
        let touched = self.work_tree.repo.changed_files(work.now, &after)?;
        let is_in =
            |tree| self.work_tree.repo.existing(tree, &touched).map(|found| !found.is_empty());
        if !touched.is_empty() && (is_in(tree)? || is_in(&index.write_tree()?)?) {
            return Ok(Err(Committed::HookRewrote));
        }
        Ok(match complaint {
            Some(complaint) => Err(Committed::HookRefused(complaint)),
            None => Ok(Approval { message: fs_err::read(message_file)?, litter: touched }),
        })
    }

    /// As in git, this hook's failure changes nothing.
    pub fn after_commit(&self, options: &HookOptions) -> Result<()> {
        self.run(POST_COMMIT, &[], &self.work_tree.git_dir.join("index"), options).map(drop)
    }

    /// The hook's complaint, if it fails.
    fn run(
        &self,
        name: &str,
        arguments: &[&Path],
        index: &Path,
        options: &HookOptions,
    ) -> Result<Option<String>> {
        if !self.has(name) {
            return Ok(None);
        }
        let job = self.work_tree.git().args(["hook", "run", name, "--"]).args(arguments);
        let job = job.env("GIT_INDEX_FILE", index).env("GIT_EDITOR", ":");
        let ended = job.timeout(options.timeout).log(options.log, options.secrets).run(|_| {})?;
        let complaint = || format!("The {name} hook failed ({}):\n{}", ended.exit, ended.output);
        Ok((!ended.exit.success()).then(complaint))
    }
}
