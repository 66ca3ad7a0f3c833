//! Finds out whether `git commit` would work here, and with which settings.

use std::collections::HashMap;
use std::env;

use anyhow::Result;
use chrono::Local;
use git2::RepositoryState;

use super::lock_intent::is_released_soon;
use super::{WorkTree, git};
use crate::refusal::Refusal;

/// These are git's configuration and variables as git reports them, since libgit2 reads some
/// differently.
#[derive(Clone)]
pub(super) struct GitSettings {
    values: HashMap<String, String>,
    /// This is the configuration as libgit2 read it then. It shows when the values are outdated.
    read_with: Vec<[Vec<u8>; 2]>,
}

impl GitSettings {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| git2::Config::parse_bool(value).unwrap_or(true))
    }

    /// Gives the identities the present time, unless the user has fixed theirs.
    fn renew_dates(&mut self) {
        let now = Local::now().format("%s %z");
        for who in ["AUTHOR", "COMMITTER"] {
            let is_fixed = env::var_os(format!("GIT_{who}_DATE")).is_some_and(|it| !it.is_empty());
            let identity = self.values.get_mut(&format!("GIT_{who}_IDENT")).filter(|_| !is_fixed);
            if let Some(identity) = identity
                && let Some((person, _)) = identity.rsplit_once("> ")
            {
                *identity = format!("{person}> {now}");
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

impl WorkTree {
    /// Refuses, with the remedy, whatever would stop a commit. It also finishes one that a kill cut
    /// short.
    pub fn ensure_can_commit(&self) -> Result<()> {
        let settings = self.settings()?;
        self.ensure_at_rest()?;
        if !git::output(self.git().args(["ls-files", "--unmerged"]))?.is_empty() {
            let remedy = "resolve them and `git add` the files; `git status` lists them";
            return Err(Refusal::new("some files have unresolved conflicts").hint(remedy).into());
        }
        self.ensure_identity(&settings)?;
        self.ensure_hooks_can_run(&settings)?;
        self.sweep_private_indexes();
        Ok(())
    }

    /// Asks git again only once the configuration has changed, as when a turn installs hooks.
    pub(super) fn settings(&self) -> Result<GitSettings> {
        let read_with = self.configuration()?;
        let mut settings = match self.last_settings.take() {
            Some(earlier) if earlier.read_with == read_with => earlier,
            _ => {
                let listing = git::line(self.git().args(["var", "-l"]))?;
                let pairs =
                    listing.lines().map(|line| line.split_once('=').unwrap_or((line, "true")));
                let values = pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
                GitSettings { values, read_with }
            }
        };
        settings.renew_dates();
        self.last_settings.set(Some(settings.clone()));
        Ok(settings)
    }

    /// Returns each setting's name and value as libgit2 reads them, which starts no child.
    pub(super) fn configuration(&self) -> Result<Vec<[Vec<u8>; 2]>> {
        let mut entries = Vec::new();
        self.repo.git.config()?.snapshot()?.entries(None)?.for_each(|entry| {
            let value = if entry.has_value() { entry.value_bytes() } else { b"" };
            entries.push([entry.name_bytes().into(), value.into()]);
        })?;
        Ok(entries)
    }

    /// Refuses to go on while a git command is at work here, or was left half done.
    pub(super) fn ensure_at_rest(&self) -> Result<()> {
        self.recover()?;
        self.open_operation().map_or_else(|| self.ensure_index_unlocked(), |it| Err(it.into()))
    }

    /// Returns the refusal for a git command that was left half done here, if there is one.
    pub(super) fn open_operation(&self) -> Option<Refusal> {
        let (operation, way_out) = match self.repo.git.state() {
            RepositoryState::Clean => return None,
            RepositoryState::Merge => ("a merge", "merge --abort"),
            RepositoryState::Revert | RepositoryState::RevertSequence => {
                ("a revert", "revert --abort")
            }
            RepositoryState::CherryPick | RepositoryState::CherryPickSequence => {
                ("a cherry-pick", "cherry-pick --abort")
            }
            RepositoryState::Bisect => ("a bisection", "bisect reset"),
            RepositoryState::ApplyMailbox => ("`git am`", "am --abort"),
            _ => ("a rebase", "rebase --abort"),
        };
        let refusal = Refusal::new(format!("{operation} is in progress"));
        Some(refusal.hint(format!("finish it, or run `git {way_out}`")))
    }

    pub(super) fn ensure_index_unlocked(&self) -> Result<()> {
        let lock = self.index_lock();
        if is_released_soon(&lock) {
            return Ok(());
        }
        let refusal = Refusal::new(format!("git's index is locked by {}", lock.display()));
        Err(refusal.hint("if no git command is running, delete that file").into())
    }

    pub(super) fn ensure_identity(&self, settings: &GitSettings) -> Result<()> {
        let is_set = |field: &str| {
            let variable = |who| env::var_os(format!("GIT_{who}_{}", field.to_uppercase()));
            settings.get(&format!("user.{field}")).is_some_and(|value| !value.is_empty())
                || ["AUTHOR", "COMMITTER"]
                    .into_iter()
                    .all(|who| variable(who).is_some_and(|it| !it.is_empty()))
        };
        let git_accepts = |who| git::output(self.git().args(["var", who])).is_ok();
        if ["name", "email"].into_iter().all(is_set)
            || ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].into_iter().all(git_accepts)
        {
            return Ok(());
        }
        Err(Refusal::new("git has no identity to commit with")
            .hint("git config --global user.name \"Your Name\"")
            .hint("git config --global user.email you@example.com")
            .into())
    }
}
