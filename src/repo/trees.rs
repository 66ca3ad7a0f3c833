//! Reads, compares and edits trees, at a cost that grows with the change and not with the project.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result};
use git2::{DiffFile, DiffFindOptions, Oid, Patch, Tree, TreeEntry};

use super::{Repo, git};
use crate::model::{Edit, RepoPath, TreeId};
use crate::process::Job;
use crate::text;

const MAX_DIFF_CHARS: usize = 20_000;

/// An item is what a tree holds under one name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeItem {
    pub id: Oid,
    pub mode: i32,
}

impl TreeItem {
    pub const FILE: i32 = 0o100_644;
    pub const FOLDER: i32 = 0o040_000;
    pub const EXECUTABLE: i32 = 0o100_755;
    pub const LINK: i32 = 0o120_000;
    pub const SUBMODULE: i32 = 0o160_000;

    fn of(entry: &TreeEntry) -> Self {
        Self { id: entry.id(), mode: entry.filemode() }
    }

    pub fn is_file(self) -> bool {
        matches!(self.mode, Self::FILE | Self::EXECUTABLE)
    }

    pub fn is_submodule(self) -> bool {
        self.mode == Self::SUBMODULE
    }

    pub fn is_folder(self) -> bool {
        self.mode == Self::FOLDER
    }
}

/// A delta is one file as two trees have it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Delta {
    pub old: Option<TreeItem>,
    pub new: Option<TreeItem>,
}

pub type Deltas = BTreeMap<RepoPath, Delta>;

/// Edits say what to put at each path. `None` removes the file.
pub type Edits = BTreeMap<RepoPath, Option<TreeItem>>;

/// Returns how something that differs between two versions got from one to the other.
pub fn edit_between<T>(old: Option<T>, new: Option<T>) -> Edit {
    match (old, new) {
        (None, _) => Edit::Added,
        (_, None) => Edit::Deleted,
        _ => Edit::Modified,
    }
}

/// A version is a tree that has been opened to look files up.
pub struct Version<'a> {
    repo: &'a Repo,
    tree: Tree<'a>,
}

impl Version<'_> {
    pub fn entry(&self, path: &RepoPath) -> Option<TreeItem> {
        self.tree.get_path(&path.to_path()).ok().map(|entry| TreeItem::of(&entry))
    }

    /// Returns what is at `path`, unless that is a folder.
    pub fn file(&self, path: &RepoPath) -> Option<TreeItem> {
        self.entry(path).filter(|item| !item.is_folder())
    }

    pub fn names_in(&self, folder: &RepoPath) -> Vec<String> {
        let is_root = folder.as_str().is_empty();
        let id = if is_root { Some(self.tree.id()) } else { self.entry(folder).map(|it| it.id) };
        let tree = id.and_then(|id| self.repo.git.find_tree(id).ok());
        let name = |entry: TreeEntry| String::from_utf8_lossy(entry.name_bytes()).into_owned();
        tree.iter().flatten().map(name).collect()
    }

    pub fn text(&self, path: &RepoPath) -> Option<String> {
        self.repo.text(self.entry(path)?)
    }
}

impl Repo {
    pub fn has_tree(&self, tree: &TreeId) -> bool {
        self.version(tree).is_ok()
    }

    pub fn changed_paths(&self, from: &TreeId, to: &TreeId) -> Result<BTreeMap<RepoPath, Edit>> {
        let deltas = self.deltas(from, to)?.into_iter();
        Ok(deltas.map(|(path, delta)| (path, edit_between(delta.old, delta.new))).collect())
    }

    pub fn changed_files(&self, from: &TreeId, to: &TreeId) -> Result<BTreeSet<RepoPath>> {
        Ok(self.deltas(from, to)?.into_keys().collect())
    }

    pub fn files_of(&self, tree: &TreeId) -> Result<BTreeSet<RepoPath>> {
        let mut files = BTreeSet::new();
        let mut folders = vec![(RepoPath::default(), self.version(tree)?.tree)];
        while let Some((folder, tree)) = folders.pop() {
            for entry in &tree {
                let (path, item) =
                    (folder.child(OsStr::from_bytes(entry.name_bytes())), TreeItem::of(&entry));
                match self.subtree(Some(item))? {
                    Some(subtree) => folders.push((path, subtree)),
                    None => drop(files.insert(path)),
                }
            }
        }
        Ok(files)
    }

    /// Returns the new name of each of `paths` that `to` lacks, by git's measure of a rename.
    pub fn new_names(
        &self,
        from: &TreeId,
        to: &TreeId,
        paths: &BTreeSet<RepoPath>,
    ) -> Result<BTreeMap<RepoPath, RepoPath>> {
        if self.existing(to, paths)? == *paths {
            return Ok(BTreeMap::new());
        }
        let (from, to) = (self.version(from)?.tree, self.version(to)?.tree);
        let mut diff = self.git.diff_tree_to_tree(Some(&from), Some(&to), None)?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        let path = |file: DiffFile| file.path_bytes().map(RepoPath::from_bytes);
        let renames = diff.deltas().filter(|delta| delta.status() == git2::Delta::Renamed);
        let renames = renames.filter_map(|it| path(it.old_file()).zip(path(it.new_file())));
        Ok(renames.filter(|(old, _)| paths.contains(old)).collect())
    }

    /// Returns those of `paths` that `tree` has.
    pub fn existing(
        &self,
        tree: &TreeId,
        paths: &BTreeSet<RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        let version = self.version(tree)?;
        Ok(paths.iter().filter(|path| version.entry(path).is_some()).cloned().collect())
    }

    /// Returns a unified diff of `paths`, cut short if it is long.
    pub fn diff(&self, from: &TreeId, to: &TreeId, paths: &BTreeSet<RepoPath>) -> Result<String> {
        let mut diff = String::new();
        for (path, delta) in self.deltas(from, to)? {
            if paths.contains(&path) && diff.len() <= MAX_DIFF_CHARS * size_of::<char>() {
                let content = |entry: Option<TreeItem>| entry.and_then(|entry| self.content(entry));
                let [old, new] = [delta.old, delta.new].map(|it| content(it).unwrap_or_default());
                let path = path.to_path();
                let mut patch = Patch::from_buffers(&old, Some(&path), &new, Some(&path), None)?;
                diff += &String::from_utf8_lossy(&patch.to_buf()?);
            }
        }
        Ok(text::clip(&diff, MAX_DIFF_CHARS))
    }

    /// Tells whether any text file in `tree` holds `word` as a word.
    pub fn mentions(&self, tree: &TreeId, word: &str) -> Result<bool> {
        let grep = ["grep", "--quiet", "-I", "--word-regexp", "--fixed-strings", "-e"];
        let search = self.git().args(grep).args([word, &tree.0, "--"]);
        Ok(!word.is_empty() && search.capture()?.exit.success())
    }

    /// Returns the text files in `tree` that hold one of `words` as a word.
    pub fn files_mentioning<'a>(
        &self,
        tree: &TreeId,
        words: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<RepoPath>> {
        let patterns = Vec::from_iter(words).join("\n");
        if patterns.is_empty() {
            return Ok(Vec::new());
        }
        let grep =
            ["grep", "-lz", "-I", "--word-regexp", "--fixed-strings", "-f", "-", &tree.0, "--"];
        let found = self.git().args(grep).stdin(patterns).capture()?.stdout;
        let files = git::records(&found).filter_map(|it| it.get(tree.0.len() + 1..));
        Ok(files.map(RepoPath::from_bytes).collect())
    }

    /// Tells whether any file in `tree` holds `text`, which is never put on a command line.
    pub fn holds_text(&self, tree: &TreeId, text: &str) -> Result<bool> {
        let search =
            self.git().args(["grep", "--quiet", "--fixed-strings", "-f", "-", &tree.0, "--"]);
        Ok(search.stdin(text).capture()?.exit.success())
    }

    /// Returns `tree` with `files` as `source` has them.
    pub fn with_files_of(
        &self,
        tree: &TreeId,
        source: &TreeId,
        files: &BTreeSet<RepoPath>,
    ) -> Result<TreeId> {
        if files.is_empty() {
            return Ok(tree.clone());
        }
        Ok(self.carry(tree, source, tree, &|file| files.contains(file))?.tree)
    }

    /// Returns a file's content, or None if `tree` lacks it.
    pub fn read(&self, tree: &TreeId, file: &RepoPath) -> Result<Option<Vec<u8>>> {
        let item = self.version(tree)?.entry(file);
        // A submodule has no content, but it is there.
        Ok(item.map(|item| self.content(item).unwrap_or_else(|| item.id.as_bytes().to_vec())))
    }

    pub(super) fn git(&self) -> Job {
        git::program().dir(self.git.path()).arg("--git-dir").arg(self.git.path())
    }

    pub fn version(&self, tree: &TreeId) -> Result<Version<'_>> {
        let found = self.git.find_tree(self.oid(&tree.0)?);
        let tree = found.with_context(|| format!("the snapshot {} is gone", tree.0))?;
        Ok(Version { repo: self, tree })
    }

    /// Stores `text`, and returns it as a file with this mode.
    pub fn store_file(&self, text: &str, mode: i32) -> Result<TreeItem> {
        Ok(TreeItem { id: self.git.blob(text.as_bytes())?, mode })
    }

    /// Returns an item's bytes. A folder, a submodule and a file that a partial clone has not
    /// fetched have none.
    pub fn content(&self, entry: TreeItem) -> Option<Vec<u8>> {
        self.git.find_blob(entry.id).ok().map(|blob| blob.content().to_vec())
    }

    pub fn text(&self, entry: TreeItem) -> Option<String> {
        String::from_utf8(self.content(entry).filter(|_| entry.is_file())?).ok()
    }

    /// Returns each file that differs between two trees. libgit2's own diff would read every
    /// subtree, even those that are the same on both sides.
    pub fn deltas(&self, from: &TreeId, to: &TreeId) -> Result<Deltas> {
        let root = |tree| -> Result<_> {
            Ok(Some(TreeItem { id: self.version(tree)?.tree.id(), mode: TreeItem::FOLDER }))
        };
        let mut deltas = Deltas::new();
        if from == to {
            return Ok(deltas);
        }
        let mut pending = vec![(RepoPath::default(), Delta { old: root(from)?, new: root(to)? })];
        while let Some((path, Delta { old, new })) = pending.pop() {
            let [old_file, new_file] = [old, new].map(|side| side.filter(|it| !it.is_folder()));
            if old_file != new_file {
                deltas.insert(path.clone(), Delta { old: old_file, new: new_file });
            }
            let mut children = BTreeMap::<Vec<u8>, Delta>::new();
            for entry in self.subtree(old)?.iter().flatten() {
                children.entry(entry.name_bytes().into()).or_default().old =
                    Some(TreeItem::of(&entry));
            }
            for entry in self.subtree(new)?.iter().flatten() {
                children.entry(entry.name_bytes().into()).or_default().new =
                    Some(TreeItem::of(&entry));
            }
            let differing = children.into_iter().filter(|(_, child)| child.old != child.new);
            pending.extend(differing.map(|(name, it)| (path.child(OsStr::from_bytes(&name)), it)));
        }
        Ok(deltas)
    }

    fn subtree(&self, entry: Option<TreeItem>) -> Result<Option<Tree<'_>>> {
        let folder = entry.filter(|entry| entry.is_folder());
        Ok(folder.map(|folder| self.git.find_tree(folder.id)).transpose()?)
    }

    pub fn edited(&self, tree: &TreeId, edits: &Edits) -> Result<TreeId> {
        if edits.is_empty() {
            return Ok(tree.clone());
        }
        let paths: Vec<_> = edits.keys().map(RepoPath::to_bytes).collect();
        let edits = paths.iter().map(Vec::as_slice).zip(edits.values().copied()).collect();
        match self.edit_folder(Some(self.version(tree)?.tree), edits)? {
            Some(id) => Ok(TreeId(id.to_string())),
            None => self.tree_of(None),
        }
    }

    /// Returns the folder with its edits, or `None` if nothing is left in it. libgit2's
    /// `TreeUpdateBuilder` fails when a file and a folder trade places.
    fn edit_folder(
        &self,
        folder: Option<Tree>,
        edits: Vec<(&[u8], Option<TreeItem>)>,
    ) -> Result<Option<Oid>> {
        let mut builder = self.git.treebuilder(folder.as_ref())?;
        let mut deeper = BTreeMap::<&[u8], Vec<_>>::new();
        for (path, entry) in edits {
            if let Some(slash) = path.iter().position(|&byte| byte == b'/') {
                deeper.entry(&path[..slash]).or_default().push((&path[slash + 1..], entry));
            } else if let Some(entry) = entry {
                builder.insert(path, entry.id, entry.mode)?;
            } else if builder.get(path)?.is_some_and(|old| !TreeItem::of(&old).is_folder()) {
                builder.remove(path)?;
            }
        }
        for (name, edits) in deeper {
            let old = self.subtree(builder.get(name)?.map(|old| TreeItem::of(&old)))?;
            let was_folder = old.is_some();
            match self.edit_folder(old, edits)? {
                Some(id) => drop(builder.insert(name, id, TreeItem::FOLDER)?),
                None if was_folder => builder.remove(name)?,
                None => {}
            }
        }
        Ok(if builder.is_empty() { None } else { Some(builder.write()?) })
    }
}
