//! These types name things in the repository.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A tree id names a git tree, which is one whole version of the project.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TreeId(pub String);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitId(pub String);

impl CommitId {
    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}

/// A repo path is a path below the repository root. Each byte that is not UTF-8 is kept as U+FFFD and two hex digits,
/// so that every path survives JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RepoPath(String);

const ESCAPE: char = char::REPLACEMENT_CHARACTER;

impl RepoPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let escaped = |bytes: &[u8]| -> String {
            bytes.iter().map(|byte| format!("{ESCAPE}{byte:02x}")).collect()
        };
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text += &chunk.valid().replace(ESCAPE, &escaped("\u{fffd}".as_bytes()));
            text += &escaped(chunk.invalid());
        }
        Self(text)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut pieces = self.0.split(ESCAPE);
        let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let (digits, rest) = piece.split_at_checked(2).unwrap_or_default();
            bytes.extend(u8::from_str_radix(digits, 16));
            bytes.extend(rest.as_bytes());
        }
        bytes
    }

    pub fn to_path(&self) -> PathBuf {
        OsString::from_vec(self.to_bytes()).into()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Tells whether `name` is this file's or one of its folders', with or without the extension.
    pub fn is_called(&self, name: &str) -> bool {
        let (path, name) =
            (format!("/{self}"), format!("/{}", name.trim_start_matches("./").trim_matches('/')));
        path.ends_with(&name)
            || path.contains(&format!("{name}/"))
            || path.ends_with(&format!("{name}.{}", self.extension()))
    }

    pub fn extension(&self) -> &str {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    pub fn folder(&self) -> Self {
        self.to_path().parent().unwrap_or(Path::new("")).into()
    }

    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        self.to_path().join(name).as_path().into()
    }

    /// Returns the folders that hold this path, outermost first, without the root.
    pub fn folders(&self) -> Vec<Self> {
        let bytes = self.to_bytes();
        let ends = (0..bytes.len()).filter(|&at| bytes[at] == b'/');
        ends.map(|end| Self::from_bytes(&bytes[..end])).collect()
    }

    /// Tells whether `paths` has this path, or a folder that holds it.
    pub fn is_within(&self, paths: &BTreeSet<Self>) -> bool {
        paths.contains(self) || self.folders().iter().any(|folder| paths.contains(folder))
    }
}

impl From<&str> for RepoPath {
    fn from(path: &str) -> Self {
        Self::from_bytes(path.as_bytes())
    }
}

impl From<&Path> for RepoPath {
    fn from(path: &Path) -> Self {
        Self::from_bytes(path.as_os_str().as_bytes())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Returns `path` without its `..` parts. It follows no link.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive() {
        for bytes in [&b"src/a b.rs"[..], b"caf\xe9/\xff", "é\u{fffd}41".as_bytes()] {
            assert_eq!(RepoPath::from_bytes(bytes).to_bytes(), bytes);
        }
    }
}
