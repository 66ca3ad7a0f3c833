//! Finds which version of a file the user has on disk.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use git2::{ObjectType, Oid};
use walkdir::WalkDir;

use super::WorkTree;
use crate::cycle::{AtPath, LandedVersions};
use crate::model::RepoPath;
use crate::repo::{Stamp, TreeItem};

/// A sighting is one look at a file, with its versions in the form that they take on this disk.
pub struct Sighting {
    pub versions: LandedVersions<TreeItem>,
    pub found: AtPath<TreeItem>,
    pub stamp: Option<Stamp>,
}

impl WorkTree {
    /// Looks at each file. Git is asked only about those whose bytes are none of their versions,
    /// since a filter or a line ending may be all that differs.
    pub(super) fn look_at(
        &self,
        files: BTreeMap<RepoPath, LandedVersions<TreeItem>>,
    ) -> Result<BTreeMap<RepoPath, Sighting>> {
        let config = self.repo.git.config()?;
        let [has_modes, has_links] =
            ["core.fileMode", "core.symlinks"].map(|key| config.get_bool(key).unwrap_or(true));
        let on_disk = |item: TreeItem| match item.mode {
            TreeItem::SUBMODULE => None,
            TreeItem::EXECUTABLE if !has_modes => Some(TreeItem { mode: TreeItem::FILE, ..item }),
            TreeItem::LINK if !has_links => Some(TreeItem { mode: TreeItem::FILE, ..item }),
            _ => Some(item),
        };
        let (mut sightings, mut unknown) = (BTreeMap::new(), Vec::new());
        for (path, it) in files {
            let all = [it.from, it.to, it.files_from, it.files_to].map(|it| it.and_then(on_disk));
            let file = self.root.join(path.to_path());
            let metadata = file.symlink_metadata().ok();
            let metadata = metadata.filter(|it| !it.is_dir() && self.file_above(&path).is_none());
            let found = match metadata.as_ref().map(|it| self.unfiltered(&file, it)) {
                None => AtPath::Version(None),
                Some(None) => AtPath::Other,
                Some(Some(item)) => {
                    if item.is_file() && all.iter().flatten().all(|it| it.id != item.id) {
                        unknown.push(path.clone());
                    }
                    AtPath::Version(on_disk(item))
                }
            };
            let [from, to, files_from, files_to] = all;
            let versions = LandedVersions { from, to, files_from, files_to };
            sightings.insert(
                path,
                Sighting { versions, found, stamp: metadata.as_ref().map(Stamp::of) },
            );
        }
        for (path, id) in unknown.iter().zip(self.filtered_ids(&unknown)?) {
            if let Some(Sighting { found: AtPath::Version(Some(item)), .. }) =
                sightings.get_mut(path)
            {
                item.id = id;
            }
        }
        Ok(sightings)
    }

    /// Returns a file or a link as git would store it with no filter, if it can be read.
    fn unfiltered(&self, file: &Path, metadata: &Metadata) -> Option<TreeItem> {
        let format = self.repo.git.object_format();
        if metadata.is_symlink() {
            let target = file.read_link().ok()?.into_os_string().into_encoded_bytes();
            let id = Oid::hash_object_ext(ObjectType::Blob, &target, format).ok()?;
            return Some(TreeItem { id, mode: TreeItem::LINK });
        }
        let id =
            metadata.is_file().then(|| Oid::hash_file_ext(ObjectType::Blob, file, format))?.ok()?;
        let mode = if metadata.mode() & 0o100 == 0 { TreeItem::FILE } else { TreeItem::EXECUTABLE };
        Some(TreeItem { id, mode })
    }

    /// Returns the ids of `files` after the user's filters. The list stops short at a file that has
    /// just gone or that a filter refuses, and the rest then count as edited.
    fn filtered_ids(&self, files: &[RepoPath]) -> Result<Vec<Oid>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        // Git reads one name a line, and unquotes it.
        let quoted = |path: &RepoPath| {
            let bytes: String =
                path.to_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
            format!("\"{bytes}\"\n")
        };
        let hash = self.git_on(&self.index_path()).args(["hash-object", "--stdin-paths"]);
        let ids = hash.stdin(files.iter().map(quoted).collect::<String>()).capture()?.stdout;
        String::from_utf8_lossy(&ids).lines().map(|id| self.repo.oid(id)).collect()
    }

    /// Returns the file or link that stands where one of the folders of `path` belongs.
    fn file_above(&self, path: &RepoPath) -> Option<RepoPath> {
        path.folders().into_iter().find(|it| Stamp::at(&self.root.join(it.to_path())).is_some())
    }

    /// Returns the other files that must go before a file can be written at `path`.
    pub(super) fn files_in_way_of(&self, path: &RepoPath) -> Vec<RepoPath> {
        if let Some(file) = self.file_above(path) {
            return vec![file];
        }
        let below = WalkDir::new(self.root.join(path.to_path())).follow_root_links(false);
        let files = below.min_depth(1).into_iter().flatten().filter(|it| !it.file_type().is_dir());
        files.filter_map(|it| it.path().strip_prefix(&self.root).ok().map(RepoPath::from)).collect()
    }
}
