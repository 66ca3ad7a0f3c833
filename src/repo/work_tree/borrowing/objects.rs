//! Makes a repository that reads another's objects.

use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use anyhow::Result;
use git2::{RefFormat, Repository, RepositoryInitOptions};

use crate::repo::WorkTree;

impl WorkTree {
    /// Makes `root` a repository with our objects, and with our refs whose names start with one of
    /// `kinds`. `git clone --shared` will not do that for a shallow clone.
    pub(in crate::repo::work_tree) fn init_sharing_objects(
        &self,
        root: &Path,
        kinds: &[&str],
    ) -> Result<()> {
        let (git_dir, shared) = (root.join(".git"), self.repo.git.commondir());
        let mut options = RepositoryInitOptions::new();
        options.external_template(false).object_format(self.repo.git.object_format());
        Repository::init_opts(root, options.ref_format(RefFormat::Files))?;
        let objects = shared.join("objects").into_os_string().into_vec();
        fs_err::write(git_dir.join("objects/info/alternates"), objects)?;
        if self.repo.git.is_shallow() {
            fs_err::copy(shared.join("shallow"), git_dir.join("shallow"))?;
        }
        let mut packed = String::new();
        for kind in kinds {
            let refs = self.repo.git.references_glob(&format!("{kind}*"))?.flatten();
            packed.extend(refs.filter_map(|it| {
                Some(format!("{} {}\n", it.resolve().ok()?.target()?, it.name().ok()?))
            }));
        }
        Ok(fs_err::write(git_dir.join("packed-refs"), packed)?)
    }
}
