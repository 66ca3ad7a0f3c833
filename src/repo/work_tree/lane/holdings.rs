//! Finds what a lane holds besides the files of its tree.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::copier::{Borrowed, Copier};
use super::nested::Nested;
use super::repository::LaneRepository;
use crate::ecosystems::tool_folder_named;
use crate::model::{CommitId, RepoPath, TreeId};
use crate::repo::work_tree::borrowing::Loan;
use crate::repo::{WorkTree, git};

/// A lane has no other caches of the user's, but these hold downloads that gates do not fetch again.
const NEEDED_CACHES: [&str; 2] = [".cache", ".terraform"];

#[derive(Default)]
pub struct Holdings {
    pub borrowed: Vec<Borrowed>,
    /// One repository comes before those inside it.
    pub nested: Vec<Nested>,
    /// Git holds no folder that has no tracked file, such as `tmp/pids`.
    pub folders: Vec<PathBuf>,
}

impl Holdings {
    /// Adds what a checkout of `tree` at `root` lacks of `live`, and of the repositories inside it.
    pub fn add(
        &mut self,
        live: &WorkTree,
        tree: &TreeId,
        root: &Path,
        copier: &Copier,
    ) -> Result<()> {
        let version = live.repo.version(tree)?;
        let mut loans = live.loans_with(&NEEDED_CACHES)?;
        loans.extend(live.submodule_paths().into_iter().map(|path| (path, Loan::Copy)));
        for (path, loan) in loans {
            let (from, to) = (live.root.join(path.to_path()), root.join(path.to_path()));
            let inner = (from.join(".git").exists() && !from.is_symlink())
                .then(|| WorkTree::at(&from))
                .flatten();
            let is_blocked = |folder| version.entry(folder).is_some_and(|it| !it.is_folder());
            match (version.entry(&path), inner) {
                (None, inner) if !path.folders().iter().any(is_blocked) => {
                    if let Some(inner) = inner {
                        self.add_nested(inner.head()?, inner, &to, copier)?;
                    }
                    self.borrowed.push(Borrowed { from, to, loan });
                }
                (Some(item), Some(inner)) if item.is_submodule() => {
                    let recorded = Some(CommitId(item.id.to_string()));
                    let commit =
                        recorded.filter(|it| inner.repo.find_commit(it).is_ok()).or(inner.head()?);
                    self.add_nested(commit.clone(), inner.reopened()?, &to, copier)?;
                    self.add(&inner, &inner.repo.tree_of(commit.as_ref())?, &to, copier)?;
                }
                _ => {}
            }
        }
        self.add_untracked_folders(live, root)
    }

    fn add_nested(
        &mut self,
        commit: Option<CommitId>,
        live: WorkTree,
        root: &Path,
        copier: &Copier,
    ) -> Result<()> {
        self.nested
            .push(Nested { repository: LaneRepository::of(live, root, &copier.moves())?, commit });
        Ok(())
    }

    fn add_untracked_folders(&mut self, live: &WorkTree, root: &Path) -> Result<()> {
        let listing = git::output(live.git().args([
            "ls-files",
            "--others",
            "--directory",
            "--exclude-standard",
            "-z",
        ]))?;
        let is_users_own = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_borrowed = || self.borrowed.iter().any(|it| it.from == entry.path());
            entry.file_type().is_dir()
                && !name.starts_with('.')
                && tool_folder_named(&name).is_none()
                && !is_borrowed()
        };
        let tops = git::records(&listing).filter_map(|it| it.strip_suffix(b"/"));
        let tops = tops.map(|it| live.root.join(RepoPath::from_bytes(it).to_path()));
        let found =
            tops.flat_map(|top| WalkDir::new(top).into_iter().filter_entry(is_users_own).flatten());
        let found: Vec<_> = found
            .filter_map(|it| Some(root.join(it.path().strip_prefix(&live.root).ok()?)))
            .collect();
        self.folders.extend(found);
        Ok(())
    }
}
