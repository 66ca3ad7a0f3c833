//! Turns what `git status` listed into a tree, with as few runs of git as will do.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use git2::{ObjectType, Oid};

use super::index::PrivateIndex;
use super::snapshot::Stamp;
use super::status::{Listed, Tracking};
use super::{WorkTree, git};
use crate::model::{RepoPath, TreeId};
use crate::repo::trees::{Edits, TreeItem};

/// Past this, reading the files costs more than the runs of git that it could save.
const MOST_BYTES_READ: u64 = 1 << 20;

/// A staging is a set of changes to make to the user's index, in a copy of it.
pub(super) struct Staging<'a> {
    pub head: &'a TreeId,
    pub index: Option<&'a File>,
    /// This is set if the index holds just what HEAD does.
    pub is_index_at_head: bool,
    pub removed: Vec<&'a Listed>,
    pub updated: Vec<&'a Listed>,
}

/// Inputs are all that a staging's tree depends on. Files are told apart by their bytes, since a
/// time can miss a write that comes in the same tick of the clock.
#[derive(PartialEq, Eq)]
pub(super) struct Inputs {
    head: TreeId,
    /// Those of the index, the configuration and the attributes that no tree holds.
    stamps: [Option<Stamp>; 3],
    removed: Vec<RepoPath>,
    updated: Vec<(RepoPath, Content)>,
}

#[derive(PartialEq, Eq)]
struct Content {
    digest: Oid,
    is_executable: bool,
    has_carriage_return: bool,
}

impl WorkTree {
    /// Returns the tree that the index would hold after `staging`.
    pub(super) fn stage(&self, staging: &Staging) -> Result<TreeId> {
        let Some(inputs) = self.inputs_of(staging) else { return self.stage_in_copy(staging) };
        let tree = match self.last_staged.take() {
            Some((earlier, tree)) if earlier == inputs && self.repo.has_tree(&tree) => tree,
            _ if self.is_plain(staging, &inputs)? => self.stage_on_head(staging)?,
            _ => self.stage_in_copy(staging)?,
        };
        self.last_staged.set(Some((inputs, tree.clone())));
        Ok(tree)
    }

    /// Returns None unless every updated path is a small plain file.
    fn inputs_of(&self, staging: &Staging) -> Option<Inputs> {
        let mut room = MOST_BYTES_READ;
        let read = |listed: &&Listed| {
            let path = self.root.join(listed.path.to_path());
            let found = path.symlink_metadata().ok().filter(|it| it.is_file())?;
            room = room.checked_sub(found.len())?;
            let bytes = fs_err::read(path).ok()?;
            let content = Content {
                digest: Oid::hash_object(ObjectType::Blob, &bytes).ok()?,
                is_executable: found.permissions().mode() & 0o100 != 0,
                has_carriage_return: bytes.contains(&b'\r'),
            };
            Some((listed.path.clone(), content))
        };
        let [config, attributes] = ["config", "info/attributes"]
            .map(|it| self.repo.git.commondir().join(it).metadata().ok());
        let index = staging.index.and_then(|it| it.metadata().ok());
        Some(Inputs {
            head: staging.head.clone(),
            stamps: [index, config, attributes].map(|it| it.as_ref().map(Stamp::of)),
            removed: staging.removed.iter().map(|it| it.path.clone()).collect(),
            updated: staging.updated.iter().map(read).collect::<Option<_>>()?,
        })
    }

    /// Tells whether git would stage each file without a look at the index. It takes one for line
    /// endings, modes, the case of a new folder's name, and the attributes of a sparse checkout.
    fn is_plain(&self, staging: &Staging, inputs: &Inputs) -> Result<bool> {
        let head = self.repo.version(staging.head)?;
        let is_plain = |(listed, (path, content)): (&&Listed, &(RepoPath, Content))| {
            let is_ordinary = |item: TreeItem| item.mode == TreeItem::FILE;
            let has_place = match (listed.tracking, path.folder()) {
                (Tracking::Committed, _) => head.entry(path).is_some_and(is_ordinary),
                (_, folder) => head.entry(path).is_none() && !head.names_in(&folder).is_empty(),
            };
            // `hash-object` reads one name a line, and unquotes it.
            let is_simple_name = !path.as_str().contains(['\n', '\r', '"']);
            has_place && is_simple_name && !content.is_executable && !content.has_carriage_return
        };
        Ok(staging.is_index_at_head
            && !self.git_dir.join("info/sparse-checkout").exists()
            && staging.updated.iter().zip(&inputs.updated).all(is_plain))
    }

    /// Has git store the files, through its filters, and puts them into HEAD's tree.
    fn stage_on_head(&self, staging: &Staging) -> Result<TreeId> {
        let mut edits: Edits = staging.removed.iter().map(|it| (it.path.clone(), None)).collect();
        if !staging.updated.is_empty() {
            let names =
                staging.updated.iter().flat_map(|it| it.path.to_bytes().into_iter().chain(*b"\n"));
            let job = self.git_on(&self.index_path()).args(["hash-object", "-w", "--stdin-paths"]);
            // A file that has gone since it was listed is an error to this command alone.
            let Ok(ids) = git::line(job.stdin(Vec::from_iter(names))) else {
                return self.stage_in_copy(staging);
            };
            for (listed, id) in staging.updated.iter().zip(ids.lines()) {
                edits.insert(
                    listed.path.clone(),
                    Some(TreeItem { id: self.repo.oid(id)?, mode: TreeItem::FILE }),
                );
            }
        }
        self.repo.edited(staging.head, &edits)
    }

    fn stage_in_copy(&self, staging: &Staging) -> Result<TreeId> {
        let index = PrivateIndex::copy_of(self, staging.index)?;
        let update = |how: &[&str], files: &[&Listed]| -> Result<()> {
            if !files.is_empty() {
                let job = index
                    .git_without_checksum()
                    .arg("update-index")
                    .args(how)
                    .args(["-z", "--stdin"]);
                git::output(job.stdin(git::path_list(files.iter().map(|it| &it.path))))?;
            }
            Ok(())
        };
        update(&["--force-remove"], &staging.removed)?;
        update(&["--add", "--remove", "--replace"], &staging.updated)?;
        index.write_tree()
    }
}
