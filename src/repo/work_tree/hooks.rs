//! Runs the user's git hooks as `git commit` runs them.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::index::PrivateIndex;
use super::readiness::GitSettings;
use super::{WorkTree, git};
use crate::model::{Complaint, HookFailure, RepoPath, TreeId, Wording};
use crate::process::{Secrets, Termination};
use crate::refusal::Refusal;

const PRE_COMMIT: &str = "pre-commit";
const PREPARE_MESSAGE: &str = "prepare-commit-msg";
const CHECK_MESSAGE: &str = "commit-msg";
const BEFORE_COMMIT: [&str; 3] = [PRE_COMMIT, PREPARE_MESSAGE, CHECK_MESSAGE];
const POST_COMMIT: &str = "post-commit";

pub struct HookOptions<'a> {
    pub log: &'a Path,
    pub timeout: Duration,
    pub secrets: &'a Secrets,
}

/// These are the hooks and settings of one commit.
pub struct Hooks<'a> {
    work_tree: &'a WorkTree,
    pub(super) settings: GitSettings,
    pub(super) options: &'a HookOptions<'a>,
    folder: PathBuf,
}

type MessageOrComplaint = Result<Vec<u8>, Complaint>;

/// An answer is what the hooks that come before a commit made of it.
pub struct HooksAnswer {
    /// This is the message as they left it, or the complaint of the one that failed.
    pub message: MessageOrComplaint,
    /// The hooks staged these files themselves.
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
        let no_hook =
            ["-c", "core.hooksPath=/dev/null", "hook", "run", "--ignore-missing", "update"];
        if any_exists(&self.hooks_folder(settings)?, settings)
            && git::output(self.git().args(no_hook)).is_err()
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
    /// Tells whether a commit runs anything of the user's, which may then write to the work tree.
    pub fn any(&self) -> bool {
        any_exists(&self.folder, &self.settings)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        exists(name, &self.folder, &self.settings)
    }

    /// Shows the hooks `tree` as what is staged. What they stage themselves is not committed, as
    /// it has not been validated and may be the user's.
    ///
    /// `pre-commit` is not run if `tree` is the one that it has `passed` already.
    pub fn before_commit(
        &self,
        tree: &TreeId,
        passed: Option<&TreeId>,
        wordings: &[Wording],
    ) -> Result<HooksAnswer> {
        let best = wordings.first().context("the commit has no message")?.best();
        if !BEFORE_COMMIT.iter().any(|name| self.has(name)) {
            return Ok(HooksAnswer {
                message: Ok(self.clean(best)?.into()),
                staged: BTreeSet::new(),
            });
        }
        let index = PrivateIndex::holding(self.work_tree, tree)?;
        index.git().args(["update-index", "-q", "--refresh"]).capture()?;
        let complaint =
            if passed == Some(tree) { None } else { self.run(PRE_COMMIT, &[], &index.path())? };
        let message = match complaint {
            Some(complaint) => Err(complaint),
            None => match self.offer(best, &index)? {
                Err(complaint) if complaint.failure == HookFailure::Refused => {
                    self.offer_others(wordings, &index)?.unwrap_or(Err(complaint))
                }
                verdict => verdict,
            },
        };
        let staged = self.work_tree.repo.changed_files(tree, &index.write_tree()?)?;
        Ok(HooksAnswer { message, staged })
    }

    /// Finds a wording whose bare form the hooks accept, and then its best form that they accept.
    /// If there is none, the complaint is about the first bare form, all of which the agent can change.
    fn offer_others(
        &self,
        wordings: &[Wording],
        index: &PrivateIndex,
    ) -> Result<Option<MessageOrComplaint>> {
        let mut first_complaint = None;
        for (number, Wording { fuller, bare }) in wordings.iter().enumerate() {
            let accepted = match self.offer(bare, index)? {
                Ok(message) => message,
                Err(complaint) => {
                    first_complaint.get_or_insert(complaint);
                    continue;
                }
            };
            // The best form of the first wording has been refused already.
            for form in fuller.iter().skip(usize::from(number == 0)) {
                if let Ok(message) = self.offer(form, index)? {
                    return Ok(Some(Ok(message)));
                }
            }
            return Ok(Some(Ok(accepted)));
        }
        Ok(first_complaint.map(Err))
    }

    /// Runs the two hooks that read the message.
    fn offer(&self, message: &str, index: &PrivateIndex) -> Result<MessageOrComplaint> {
        let (file, message) = (self.work_tree.git_dir.join("COMMIT_EDITMSG"), self.clean(message)?);
        fs_err::write(&file, &message)?;
        let hooks: [(_, &[&Path]); 2] =
            [(PREPARE_MESSAGE, &[&file, "message".as_ref()]), (CHECK_MESSAGE, &[&file])];
        for (name, arguments) in hooks {
            if let Some(complaint) = self.run(name, arguments, &index.path())? {
                return Ok(Err(Complaint { message: Some(message), ..complaint }));
            }
        }
        Ok(Ok(fs_err::read(file)?))
    }

    /// Returns `message` masked, and tidied as git tidies one.
    fn clean(&self, message: &str) -> Result<String> {
        Ok(git2::message_prettify(self.options.secrets.mask(message).replace('\0', ""), None)?)
    }

    /// Runs the `post-commit` hook. As in git, its failure changes nothing.
    pub(super) fn after_commit(&self) -> Result<()> {
        self.run(POST_COMMIT, &[], &self.work_tree.git_dir.join("index")).map(drop)
    }

    /// Runs a hook, and returns its complaint if it fails.
    fn run(&self, name: &str, arguments: &[&Path], index: &Path) -> Result<Option<Complaint>> {
        if !self.has(name) {
            return Ok(None);
        }
        let HookOptions { log, timeout, secrets } = self.options;
        let job = self.work_tree.git().args(["hook", "run", name, "--"]).args(arguments);
        let job = job.env("GIT_INDEX_FILE", index).env("GIT_EDITOR", ":");
        // pre-commit and lint-staged put the user's edits aside, and bring them back at SIGINT but not at SIGTERM.
        let ended = job.end_with_sigint().timeout(*timeout).log(log, secrets).run(|_| {})?;
        let failure = match ended.exit {
            exit if exit.success() => return Ok(None),
            exit if exit.could_not_start() => HookFailure::CouldNotStart,
            Termination::TimedOut => HookFailure::TimedOut,
            _ => HookFailure::Refused,
        };
        let words = format!("The {name} hook failed ({}):\n{}", ended.exit, ended.output);
        Ok(Some(Complaint { words, failure, message: None }))
    }
}
