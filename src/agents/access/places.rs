//! This module decides where a child may read and write, from the text of a path.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Forbidden;

/// Writing to these changes no file.
const STREAMS: [&str; 4] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Places {
    pub root: PathBuf,
    /// Nothing here may be read or written, but for the open folders inside it.
    pub home: PathBuf,
    /// These folders may be read and written, as the root may.
    pub open: BTreeSet<PathBuf>,
}

impl Places {
    pub fn around(root: &Path, caches: &BTreeSet<PathBuf>) -> Self {
        let temporary = ["/tmp".into(), std::env::temp_dir()];
        let open = caches.iter().cloned().chain(temporary).collect();
        Self { root: root.into(), home: std::env::home_dir().unwrap_or_default(), open }
    }

    /// Returns the path that `word` names in `folder`. A variable other than `HOME` stays as it is.
    pub fn resolve(&self, folder: &Path, word: &str) -> PathBuf {
        let mut homes = ["~", "$HOME", "${HOME}"].iter();
        let in_home = homes.find_map(|home| Path::new(word).strip_prefix(home).ok());
        normalized(&in_home.map_or_else(|| folder.join(word), |rest| self.home.join(rest)))
    }

    pub fn check_read(&self, path: &Path) -> Result<(), Forbidden> {
        let path = normalized(path);
        let is_private = path.starts_with(&self.home) && !self.is_open(&path);
        if is_private { Err(Forbidden::Outside(path)) } else { Ok(()) }
    }

    pub fn check_write(&self, path: &Path) -> Result<(), Forbidden> {
        let path = normalized(path);
        let is_gits = path.starts_with(self.root.join(".git")) && !self.is_named(&path);
        let is_stream = STREAMS.iter().any(|stream| path.starts_with(stream));
        if is_stream || (self.is_open(&path) && !is_gits) {
            Ok(())
        } else {
            Err(Forbidden::Outside(path))
        }
    }

    /// Tells whether an open folder holds `path`. One that holds the whole home does not open it.
    pub fn is_open(&self, path: &Path) -> bool {
        let opens = |folder: &PathBuf| {
            let holds_home = self.home.starts_with(folder) && self.home != *folder;
            path.starts_with(folder) && !(holds_home && path.starts_with(&self.home))
        };
        path.starts_with(&self.root) || self.open.iter().any(opens)
    }

    /// Tells whether `path` is in a part of the project that was opened by name.
    fn is_named(&self, path: &Path) -> bool {
        self.open.iter().any(|it| it.starts_with(self.root.join(".git")) && path.starts_with(it))
    }
}

fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
