//! This module decides where a child may read and write, from the text of a path.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::Glob;
use serde::{Deserialize, Serialize};

use super::Forbidden;
use crate::model::normalized;

/// Writing to these changes no file.
pub(super) const STREAMS: [&str; 4] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd"];
/// These are in the home folder, but hold only installed languages and libraries. They may be read.
pub(super) const TOOLCHAINS: &str = "\
    .rustup/toolchains .cargo/bin .cargo/env .nvm .pyenv .rbenv .rvm .gem/ruby .asdf .sdkman go/bin \
    .local/bin .local/lib .local/share/mise/installs .local/share/uv/python";
/// These are in the project, but hold git's state or say what an agent may do.
const PROTECTED: [&str; 7] =
    [".git", ".claude", ".mcp.json", ".codex", ".gemini", ".opencode", "opencode.json"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Places {
    pub root: PathBuf,
    /// Nothing here may be read or written, but for the open places inside it.
    pub home: PathBuf,
    pub temporary: BTreeSet<PathBuf>,
    /// The package managers write to these.
    pub caches: BTreeSet<PathBuf>,
    /// The user has allowed these.
    pub named: BTreeSet<PathBuf>,
}

impl Places {
    pub fn around(root: &Path, caches: BTreeSet<PathBuf>) -> Self {
        let temporary = ["/tmp".into(), std::env::temp_dir()];
        let real: Vec<_> = temporary.iter().flat_map(fs_err::canonicalize).collect();
        Self {
            root: root.into(),
            home: std::env::home_dir().unwrap_or_default(),
            temporary: temporary.into_iter().chain(real).collect(),
            caches,
            named: BTreeSet::new(),
        }
    }

    pub fn open(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(&self.temporary).chain(&self.caches).chain(&self.named)
    }

    /// Returns the protected names in the project's root of which the user has opened nothing.
    pub fn protected(&self) -> impl Iterator<Item = &'static str> {
        let is_opened = |name| self.named.iter().any(|it| it.starts_with(self.root.join(name)));
        PROTECTED.into_iter().filter(move |name| !is_opened(*name))
    }

    pub fn open_by_name(&mut self, name: &str) {
        self.named.insert(self.resolve(&self.root, name));
    }

    /// Returns the name of the folder to open for `path`, since sandboxes open only folders. It is
    /// never git's own, nor one that holds the project or the home folder.
    pub fn name_to_open(&self, path: &Path) -> Option<String> {
        let folder = path.parent().filter(|it| *it != self.root).unwrap_or(path);
        let is_too_wide = self.home.starts_with(folder) || self.root.starts_with(folder);
        let name =
            folder.strip_prefix(&self.root).map_or(folder.into(), |it| Path::new(".").join(it));
        (!is_too_wide && !name.starts_with("./.git")).then(|| name.display().to_string())
    }

    /// Returns the path that `word` names in `folder`. A variable other than `HOME` stays as it is.
    pub fn resolve(&self, folder: &Path, word: &str) -> PathBuf {
        let mut homes = ["~", "$HOME", "${HOME}"].iter();
        let in_home = homes.find_map(|home| Path::new(word).strip_prefix(home).ok());
        normalized(&in_home.map_or_else(|| folder.join(word), |rest| self.home.join(rest)))
    }

    pub fn check_read(&self, path: &Path) -> Result<(), Forbidden> {
        let path = normalized(path);
        let is_toolchain = TOOLCHAINS.split(' ').any(|it| path.starts_with(self.home.join(it)));
        let is_private = path.starts_with(&self.home) && !self.is_open(&path) && !is_toolchain;
        if is_private { Err(Forbidden::Outside(path)) } else { Ok(()) }
    }

    pub fn check_write(&self, path: &Path) -> Result<(), Forbidden> {
        let path = normalized(path);
        let may_write = STREAMS.iter().any(|stream| path.starts_with(stream))
            || self.named.iter().any(|named| path.starts_with(named))
            || (self.is_open(&path) && !self.is_protected(&path));
        if may_write { Ok(()) } else { Err(Forbidden::Outside(path)) }
    }

    /// Decides as for a write, but keeps the project's own folder, which holds git's.
    pub fn check_removal(&self, path: &Path) -> Result<(), Forbidden> {
        if self.root.starts_with(path) {
            return Err(Forbidden::Outside(path.into()));
        }
        self.check_write(path)
    }

    /// Tells whether `path` is in a protected place, or is a pattern such as `.*` that matches one.
    fn is_protected(&self, path: &Path) -> bool {
        let top = path.strip_prefix(&self.root).ok().and_then(|it| it.iter().next()?.to_str());
        // Only a pattern that starts with a dot matches a hidden name.
        let pattern = top.filter(|it| it.starts_with('.') && it.contains(['*', '?', '[']));
        let pattern = pattern.and_then(|it| Some(Glob::new(it).ok()?.compile_matcher()));
        let matches = |name: &str| top == Some(name) || pattern.iter().any(|it| it.is_match(name));
        PROTECTED.into_iter().any(matches)
    }

    /// Tells whether an open place holds `path`. A home in a temporary folder stays closed.
    pub fn is_open(&self, path: &Path) -> bool {
        let opens = |place: &PathBuf| {
            let holds_home = self.temporary.contains(place) && self.home.starts_with(place);
            path.starts_with(place) && !(holds_home && path.starts_with(&self.home))
        };
        self.open().any(opens)
    }
}
