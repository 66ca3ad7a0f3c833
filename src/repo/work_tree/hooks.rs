//! The user's git hooks, run as `git commit` runs them.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::index::PrivateIndex;
use super::readiness::GitSettings;
use super::{WorkTree, git};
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

/// The hooks and settings of one commit.
pub struct Hooks<'a> {
    work_tree: &'a WorkTree,
    pub(super) settings: GitSettings,
    pub(super) options: &'a HookOptions<'a>,
    folder: PathBuf,
}

/// What the hooks that come before a commit made of it.
pub struct HooksAnswer {
    /// The message as they left it, or the complaint of the one that failed.
    pub message: Result<Vec<u8>, String>,
    /// The files that they staged themselves.
    pub staged: BTreeSet<RepoPath>,
}

impl WorkTree {
    /// Returns the hooks for a commit, unless something would stop one.
    pub fn prepare_commit<'a>(&'a self, options: &'a HookOptions) -> Result<Hooks<'a>> {
        self.ensure_at_rest()?;
        let settings = self.settings()?;
        self.ensure_identity(&settings)?;
        Ok(Hooks { work_tree: self, folder: self.hooks_folder(&settings)?, settings, options })
    }

    pub(super) fn ensure_hooks_can_run(&self, settings: &GitSettings) -> Result<()> {
        let probe = ["-c", "core.hooksPath=/dev/null", "hook", "run", "--ignore-missing", "update"];
        if any_exists(&self.hooks_folder(settings)?, settings)
            && git::output(self.git().args(probe)).is_err()
        {
            let refusal = Refusal::new("this git is too old to run the repository's hooks for us");
            return Err(refusal.hint("install git 2.36 or later").into());
        }
        Ok(())
    }

    fn hooks_folder(&self, settings: &GitSettings) -> Result<PathBuf> {
        Ok(match settings.get("core.hookspath") {
            None => self.repo.git.commondir().join("hooks"),
            Some(path) if !path.starts_with(['~', '%']) => self.root.join(path),
            Some(_) => git::line(self.git().args(["config", "--path", "core.hooksPath"]))?.into(),
        })
    }
}

fn exists(name: &str, folder: &Path, settings: &GitSettings) -> bool {
    let in_config = |(key, event): (&str, &str)| key.starts_with("hook.") && event == name;
    folder.join(name).metadata().is_ok_and(|script| script.permissions().mode() & 0o111 != 0)
        || settings.iter().any(in_config)
}

fn any_exists(folder: &Path, settings: &GitSettings) -> bool {
    BEFORE_COMMIT.iter().chain([&POST_COMMIT]).any(|name| exists(name, folder, settings))
}

impl Hooks<'_> {
    /// Whether a commit runs anything of the user's, which may then write to the work tree.
    pub fn any(&self) -> bool {
        any_exists(&self.folder, &self.settings)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        exists(name, &self.folder, &self.settings)
    }

    /// Shows the hooks `tree` as what is staged. What they stage themselves is not committed, as
    /// it has not been validated and may be the user's.
    pub fn before_commit(&self, tree: &TreeId, message: &str) -> Result<HooksAnswer> {
        let message = git2::message_prettify(message.replace('\0', ""), None)?;
        if !BEFORE_COMMIT.iter().any(|name| self.has(name)) {
            return Ok(HooksAnswer { message: Ok(message.into()), staged: BTreeSet::new() });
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
                complaint = self.run(name, arguments, &index.path())?;
            }
        }
        let staged = self.work_tree.repo.changed_files(tree, &index.write_tree()?)?;
        Ok(HooksAnswer { message: complaint.map_or(Ok(fs_err::read(message_file)?), Err), staged })
    }

    /// As in git, this hook's failure changes nothing.
    pub(super) fn after_commit(&self) -> Result<()> {
        self.run(POST_COMMIT, &[], &self.work_tree.git_dir.join("index")).map(drop)
    }

    /// Returns the hook's complaint, if it fails.
    fn run(&self, name: &str, arguments: &[&Path], index: &Path) -> Result<Option<String>> {
        if !self.has(name) {
            return Ok(None);
        }
        let HookOptions { log, timeout, secrets } = self.options;
        let job = self.work_tree.git().args(["hook", "run", name, "--"]).args(arguments);
        let job = job.env("GIT_INDEX_FILE", index).env("GIT_EDITOR", ":");
        // pre-commit and lint-staged put the user's edits aside, and bring them back at SIGINT but not at SIGTERM.
        let ended = job.end_with_sigint().timeout(*timeout).log(log, secrets).run(|_| {})?;
        let complaint = || format!("The {name} hook failed ({}):\n{}", ended.exit, ended.output);
        Ok((!ended.exit.success()).then(complaint))
    }
}
