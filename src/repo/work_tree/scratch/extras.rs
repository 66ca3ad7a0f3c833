//! Changes what the scratch checkout has besides its tree. The changes last until the next
//! checkout.

use std::collections::BTreeSet;

use anyhow::Result;
use walkdir::WalkDir;

use super::Scratch;
use crate::model::{RepoPath, TreeId};
use crate::repo::work_tree::borrowing::remove;

impl Scratch {
    /// Takes away those of `files` that `tree` lacks. A submodule is left as `tree` records it.
    pub fn withhold(&self, tree: &TreeId, files: &BTreeSet<RepoPath>) -> Result<()> {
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

    /// Copies `files` from the work tree.
    pub fn lend(&self, files: &BTreeSet<RepoPath>) -> Result<()> {
        let found = files.iter().flat_map(|file| {
            WalkDir::new(self.live.root.join(file.to_path())).follow_root_links(false)
        });
        for file in found.flatten().filter(|found| found.file_type().is_file()) {
            let copy = self.root.join(file.path().strip_prefix(&self.live.root)?);
            remove(&copy)?;
            fs_err::create_dir_all(copy.parent().unwrap_or(&self.root))?;
            fs_err::copy(file.path(), copy)?;
        }
        Ok(())
    }
}
