//! Changes what the scratch checkout has besides its tree. The changes last until the next
//! checkout.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::Scratch;
use crate::cycle::Extras;
use crate::model::{RepoPath, TreeId};
use crate::repo::work_tree::borrowing::remove;

impl Scratch {
    /// Makes the files around `tree`, which is checked out, as `extras` say.
    pub fn arrange(&self, tree: &TreeId, extras: &Extras) -> Result<()> {
        self.withhold(tree, &extras.withheld)?;
        self.lend(&extras.lent)?;
        extras.replaced.iter().try_for_each(|(file, copy)| self.copy_in(copy, &file.to_path()))
    }

    /// Takes away those of `files` that `tree` lacks. A submodule is left as `tree` records it.
    fn withhold(&self, tree: &TreeId, files: &BTreeSet<RepoPath>) -> Result<()> {
        let version = self.live.repo.version(tree)?;
        for file in files {
            let copy = self.root.join(file.to_path());
            match version.entry(file) {
                None => remove(&copy)?,
                Some(item) if item.is_submodule() => {
                    self.live.reset_copy_of(file, &item.id.to_string(), &copy)?
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Copies files and folders from the work tree.
    fn lend(&self, paths: &BTreeSet<RepoPath>) -> Result<()> {
        let found = paths.iter().flat_map(|path| {
            WalkDir::new(self.live.root.join(path.to_path())).follow_root_links(false)
        });
        for entry in found.flatten() {
            let path = entry.path().strip_prefix(&self.live.root)?;
            if entry.file_type().is_dir() {
                fs_err::create_dir_all(self.root.join(path))?;
            } else if entry.file_type().is_file() {
                self.copy_in(entry.path(), path)?;
            }
        }
        Ok(())
    }

    fn copy_in(&self, source: &Path, file: &Path) -> Result<()> {
        let copy = self.root.join(file);
        remove(&copy)?;
        fs_err::create_dir_all(copy.parent().unwrap_or(&self.root))?;
        Ok(fs_err::copy(source, copy).map(drop)?)
    }
}
