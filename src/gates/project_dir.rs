//! A project dir is a folder of the repository that detection looks at. What cannot be read counts
//! as absent.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::ecosystems::project_manifests;
use crate::gates::files::{MOST_FILES, is_foreign_folder};
use crate::model::RepoPath;

/// These bound the search for test files, so that a huge tree does not slow a start.
const MAX_DEPTH: usize = 5;
const MOST_MATCHES: usize = 50;

#[derive(Debug, Clone)]
pub struct ProjectDir<'a> {
    root: &'a Path,
    below_root: PathBuf,
    /// [`Self::files`] looks this far down.
    depth: usize,
}

impl<'a> ProjectDir<'a> {
    /// Returns `folder`, or the root itself if `folder` is not in it.
    pub fn new(root: &'a Path, folder: &Path) -> Self {
        Self::inside(root, folder).unwrap_or(Self::at(root, PathBuf::new()))
    }

    /// Returns `folder` if it is in the root. It need not exist yet, and either path may lead
    /// through a symlink.
    pub fn inside(root: &'a Path, folder: &Path) -> Option<Self> {
        let (existing, real) =
            folder.ancestors().find_map(|path| Some((path, fs_err::canonicalize(path).ok()?)))?;
        let real = real.join(folder.strip_prefix(existing).ok()?);
        let below_root = real.strip_prefix(fs_err::canonicalize(root).ok()?).ok()?;
        Some(Self::at(root, below_root.components().collect()))
    }

    fn at(root: &'a Path, below_root: PathBuf) -> Self {
        Self { root, below_root, depth: MAX_DEPTH }
    }

    /// Returns the same folder, with the search for test files turned off.
    pub fn unsearched(self) -> Self {
        Self { depth: 0, ..self }
    }

    pub fn folder(&self) -> RepoPath {
        self.below_root.as_path().into()
    }

    pub fn path(&self) -> PathBuf {
        self.root.join(&self.below_root)
    }

    /// Returns this folder and those above it, as far as the root.
    pub fn upwards(&self) -> impl Iterator<Item = Self> {
        self.below_root.ancestors().map(|path| Self::at(self.root, path.into()))
    }

    pub fn children(&self) -> impl Iterator<Item = Self> {
        let folders = self.entries().filter(|entry| entry.file_type().is_dir() && is_ours(entry));
        folders.map(|entry| Self::at(self.root, self.below_root.join(entry.file_name())))
    }

    /// Tells whether this is in a project's tests or manual, rather than the top of a project.
    pub fn is_in_tests_or_docs(&self) -> bool {
        self.below_root
            .iter()
            .any(|name| ["test", "tests", "doc", "docs"].iter().any(|n| name == *n))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path().join(name).exists()
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// Returns the names in this folder.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.entries().map(|entry| entry.file_name().to_string_lossy().into_owned())
    }

    /// Returns the path from here to the nearest `name`, here or above: `../.venv/bin/python`.
    pub fn path_to(&self, name: &str) -> Option<String> {
        let levels = self.upwards().position(|dir| dir.has(name))?;
        Some("../".repeat(levels) + name)
    }

    /// Returns a file's text, which is empty if there is no such file.
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.path().join(name);
        let bytes = path.is_file().then(|| fs_err::read(path).ok()).flatten().unwrap_or_default();
        encoding_rs::UTF_8.decode(&bytes).0.into_owned()
    }

    /// Returns a file's JSON, which is null if there is no such file, or it is not JSON.
    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap_or_default()
    }

    /// Returns a file's TOML as JSON values, which can be indexed without a check at each level.
    /// It is null if there is no such file, or it is not TOML.
    pub fn toml(&self, name: &str) -> serde_json::Value {
        toml::from_str(&self.read(name)).unwrap_or_default()
    }

    /// Tells whether the INI `file` has `section`, or one below it.
    pub fn has_section(&self, file: &str, section: &str) -> bool {
        let header = format!("[{section}");
        self.read(file).lines().any(|line| {
            line.trim().strip_prefix(&header).is_some_and(|rest| rest.starts_with([']', '.']))
        })
    }

    /// Returns some of this project's own files whose names are `wanted`, as paths from here.
    pub fn files(&self, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let here = self.path();
        let is_other_project = |entry: &DirEntry| {
            entry.file_type().is_dir()
                && project_manifests().any(|name| entry.path().join(name).exists())
        };
        WalkDir::new(&here)
            .max_depth(self.depth)
            .sort_by_key(|entry| {
                (
                    !entry.file_name().as_encoded_bytes().starts_with(b"test"),
                    entry.file_name().to_owned(),
                )
            })
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || is_ours(entry) && !is_other_project(entry))
            .take(MOST_FILES)
            .flatten()
            .filter(|entry| {
                entry.file_type().is_file() && entry.file_name().to_str().is_some_and(&wanted)
            })
            .filter_map(|entry| Some(entry.path().strip_prefix(&here).ok()?.to_owned()))
            .take(MOST_MATCHES)
            .collect()
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        WalkDir::new(self.path()).min_depth(1).max_depth(1).into_iter().flatten()
    }
}

fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !is_foreign_folder(entry) && !name.starts_with('.') && name != "fixtures"
}
