//! Finds what the project needs and git does not hold.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::ecosystems::{ToolFolder, tool_folder_named};
use crate::model::RepoPath;
use crate::repo::WorkTree;
use crate::repo::exclusions::{ExclusionCheck, is_our_state};
use crate::repo::work_tree::status::{self, Ignored, Tracking};

/// A loan says what kind of files are borrowed. A lane copies every kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loan {
    /// These are installed dependencies, which a scratch hard-links.
    Mirror,
    /// The files are copied, since a build or a test might write to them.
    Copy,
    /// This is cargo's build folder. A scratch links it to its own, for commands that name `target/`.
    CargoTarget,
}

impl Loan {
    fn of(made: Option<ToolFolder>) -> Option<Self> {
        match made {
            Some(ToolFolder::Dependencies) => Some(Self::Mirror),
            Some(ToolFolder::CargoTarget) => Some(Self::CargoTarget),
            Some(ToolFolder::Cache) => None,
            Some(ToolFolder::Metadata) | None => Some(Self::Copy),
        }
    }

    /// Returns how to lend the entry `name` of a folder that is lent in this way.
    pub fn inside(self, folder: &Path, name: &str) -> Option<Self> {
        let by_name = Self::of(tool_folder_named(name));
        match self {
            _ if name == ".git" => None,
            // This is compiled from a file that is rewritten.
            _ if name.starts_with("__editable__") && name.ends_with(".pyc") => None,
            // Tools keep their own state in dot files here, and write to it in place.
            Self::Mirror if folder.ends_with("node_modules") && name.starts_with('.') => {
                if matches!(name, ".bin" | ".pnpm") { Some(Self::Mirror) } else { by_name }
            }
            Self::Mirror => Some(Self::Mirror),
            _ if name == "target" && folder.join("Cargo.toml").exists() => None,
            _ => by_name,
        }
    }
}

impl WorkTree {
    /// Returns what is in the work tree and in no snapshot, bar caches, and how to lend each.
    pub(in crate::repo::work_tree) fn loans(&self) -> Result<BTreeMap<RepoPath, Loan>> {
        self.loans_with(&[])
    }

    /// Returns the loans, and with them the caches that have one of these names.
    pub(in crate::repo::work_tree) fn loans_with(
        &self,
        caches: &[&str],
    ) -> Result<BTreeMap<RepoPath, Loan>> {
        let head = self.head_tree()?;
        let mut exclusions = ExclusionCheck::of_work_tree(self, &head)?;
        let mut loans = BTreeMap::new();
        for listed in status::list(self.git(), Ignored::List)? {
            let is_lent = listed.tracking == Tracking::Ignored
                || (listed.tracking != Tracking::Committed
                    && exclusions.inspect(&listed.path, listed.is_repository).is_some());
            if is_lent && !is_our_state(&listed.path) {
                let (path, made) = exclusions.outermost(&listed.path);
                let loan =
                    Loan::of(made).or(caches.contains(&path.file_name()).then_some(Loan::Copy));
                loans.extend(loan.map(|loan| (path, loan)));
            }
        }
        let head = self.repo.version(&head)?;
        let is_real = |path: &RepoPath| head.entry(path).is_some_and(|it| it.is_submodule());
        loans.extend(self.submodule_paths().into_iter().filter(is_real).map(|it| (it, Loan::Copy)));
        Ok(loans)
    }
}
