//! A quarantine holds objects that came from outside. They can be read beside the repository's, and never join them
//! unless they are copied.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use git2::{ObjectType, Odb, OdbLookupFlags, Oid, Repository};
use tempfile::TempDir;

use super::{Repo, git};
use crate::model::TreeId;

/// A small pack can inflate to any size, so git gets this long, and this much for any one object.
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_OBJECT_BYTES: &str = "128m";
/// A file counts as this much besides its content, so that countless empty ones weigh something.
const ENTRY_BYTES: u64 = 4096;
const MAX_DEPTH: usize = 200;

pub struct Quarantine<'a> {
    /// This reads the objects of both.
    pub repo: Repo,
    home: &'a Repo,
    folder: TempDir,
    weights: HashMap<Oid, u64>,
}

impl Repo {
    pub fn quarantine(&self) -> Result<Quarantine<'_>> {
        let folder = TempDir::with_prefix("auto-loop-import-")?;
        let git = Repository::open(self.git.path())?;
        fs_err::create_dir(folder.path().join("pack"))?;
        git.odb()?.add_disk_alternate(folder.path().to_str().context("TMPDIR is not UTF-8")?)?;
        fs_err::create_dir(folder.path().join("info"))?;
        let objects = self.git.commondir().join("objects");
        fs_err::write(folder.path().join("info/alternates"), objects.as_os_str().as_bytes())?;
        Ok(Quarantine { repo: Repo { git }, home: self, folder, weights: HashMap::new() })
    }
}

impl Quarantine<'_> {
    /// Takes in a pack, if it is whole, its objects are well formed, and all that they refer to is there.
    pub fn admit(&self, pack: &[u8]) -> Result<()> {
        // Past that threshold git would stream a blob, and the limit on an object would not hold.
        let index = ["-c", "core.bigFileThreshold=1024g", "index-pack", "--stdin", "--strict"];
        let job = self.home.git().args(index).arg("--fix-thin").stdin(pack).timeout(PATIENCE);
        let job = job.env("GIT_OBJECT_DIRECTORY", self.folder.path());
        git::output(job.env("GIT_ALLOC_LIMIT", MAX_OBJECT_BYTES).env("GIT_NO_LAZY_FETCH", "1"))?;
        Ok(self.repo.git.odb()?.refresh()?)
    }

    /// Returns about how many bytes a checkout of `tree` takes, without the content that the repository has already.
    ///
    /// A tree can name one subtree many times over, so a tiny pack can stand for a whole disk.
    pub fn weight_of(&mut self, tree: &TreeId) -> Result<u64> {
        let (repo, known) = (&self.repo.git, self.home.git.odb()?);
        weigh(repo, &known, self.repo.oid(&tree.0)?, 0, &mut self.weights)
    }
}

fn weigh(
    repo: &Repository,
    known: &Odb,
    tree: Oid,
    depth: usize,
    weights: &mut HashMap<Oid, u64>,
) -> Result<u64> {
    if let Some(weight) = weights.get(&tree) {
        return Ok(*weight);
    }
    ensure!(depth <= MAX_DEPTH, "its folders are more than {MAX_DEPTH} deep");
    let mut weight = 0_u64;
    for entry in &repo.find_tree(tree)? {
        let content = match entry.kind() {
            Some(ObjectType::Tree) => weigh(repo, known, entry.id(), depth + 1, weights)?,
            Some(ObjectType::Blob) if !known.exists_ext(entry.id(), OdbLookupFlags::NO_REFRESH) => {
                // A partial clone lacks blobs that no bundle brings either.
                repo.odb()?.read_header(entry.id()).map_or(0, |(size, _)| size as u64)
            }
            _ => 0,
        };
        weight = weight.saturating_add(ENTRY_BYTES).saturating_add(content);
    }
    weights.insert(tree, weight);
    Ok(weight)
}
