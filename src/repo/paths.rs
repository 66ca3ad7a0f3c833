//! Taking repository paths apart. The root is the empty path.

use std::collections::BTreeSet;
use std::path::Path;

use crate::cycle::RepoPath;

impl RepoPath {
    pub(super) fn folder(&self) -> Self {
        self.to_path().parent().unwrap_or(Path::new("")).into()
    }

    pub(super) fn child(&self, name: impl AsRef<Path>) -> Self {
        self.to_path().join(name).as_path().into()
    }

    /// The folders that hold this path, outermost first, without the root.
    pub(super) fn folders(&self) -> Vec<Self> {
        let bytes = self.to_bytes();
        let ends = (0..bytes.len()).filter(|&at| bytes[at] == b'/');
        ends.map(|end| Self::from_bytes(&bytes[..end])).collect()
    }

    /// Whether `paths` has this path, or a folder that holds it.
    pub(super) fn is_within(&self, paths: &BTreeSet<Self>) -> bool {
        paths.contains(self) || self.folders().iter().any(|folder| paths.contains(folder))
    }
}
