//! Decides which new files must never enter git.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::trees::Version;
use super::{Repo, Snapshot, WorkTree};
use crate::ecosystems::{self, Language, ToolFolder, tool_folder_named};
use crate::model::{ExclusionReason, LeftOut, RepoPath, TreeId};

const MAX_FILE_BYTES: u64 = 10 * 1024 * 1024;
/// This much of a new file is searched for a key, which may follow a chain of certificates.
const OPENING_BYTES: usize = 16 * 1024;

pub(super) fn is_our_state(path: &RepoPath) -> bool {
    matches!(path.as_str().split('/').next(), Some(".auto-loop" | ".director-mode"))
}

/// This says where the new files are read from.
enum Files<'a> {
    WorkTree(&'a WorkTree),
    Tree(Version<'a>),
}

pub(super) struct ExclusionCheck<'a> {
    repo: &'a Repo,
    files: Files<'a>,
    /// This is the tree before the new files. A folder that it has is the project's own, whatever
    /// it looks like.
    before: Version<'a>,
    folders: HashMap<RepoPath, Option<ToolFolder>>,
}

impl<'a> ExclusionCheck<'a> {
    pub fn of_work_tree(work_tree: &'a WorkTree, before: &TreeId) -> Result<Self> {
        Self::new(&work_tree.repo, Files::WorkTree(work_tree), before)
    }

    fn new(repo: &'a Repo, files: Files<'a>, before: &TreeId) -> Result<Self> {
        Ok(Self { repo, files, before: repo.version(before)?, folders: HashMap::new() })
    }

    /// Returns why the new file `path` must stay out, and names its folder if that is the reason.
    pub fn inspect(&mut self, path: &RepoPath, is_repository: bool) -> Option<LeftOut> {
        if let Some((folder, _)) = self.tool_folder_around(path) {
            return Some(LeftOut { path: folder, why: ExclusionReason::Cache });
        }
        let why = if tool_folder_named(path.file_name()).is_some() || is_pending_snapshot(path) {
            ExclusionReason::Cache
        } else if is_repository {
            (!self.is_submodule(path)).then_some(ExclusionReason::NestedRepository)?
        } else if self.is_backup(path) {
            ExclusionReason::Backup
        } else if self.is_unreadable(path) {
            ExclusionReason::Unreadable
        } else {
            let (size, opening) = self.size_and_opening(path)?;
            if is_secret(path, &String::from_utf8_lossy(&opening)) {
                ExclusionReason::Secret
            } else {
                (size > MAX_FILE_BYTES).then_some(ExclusionReason::TooLarge)?
            }
        };
        Some(LeftOut { path: path.clone(), why })
    }

    /// Spares the search for a tool's marks inside `path`, since a build can leave thousands of files. One with no
    /// extension is still searched, as it may be a link to a folder.
    pub fn note_file(&mut self, path: &RepoPath) {
        if Path::new(path.file_name()).extension().is_some() {
            self.folders.insert(path.clone(), tool_folder_named(path.file_name()));
        }
    }

    /// Tells whether `path` is, or is within, something that a tool made.
    pub fn is_made_by_tool(&mut self, path: &RepoPath) -> bool {
        self.tool_folder_around(path).is_some() || self.tool_folder(path).is_some()
    }

    /// Returns the tool's folder around `path`, or else `path` itself, with what a tool keeps there.
    pub fn outermost(&mut self, path: &RepoPath) -> (RepoPath, Option<ToolFolder>) {
        match self.tool_folder_around(path) {
            Some((folder, made)) => (folder, Some(made)),
            None => (path.clone(), self.tool_folder(path)),
        }
    }

    /// Returns the outermost folder around `path` that a tool made.
    pub fn tool_folder_around(&mut self, path: &RepoPath) -> Option<(RepoPath, ToolFolder)> {
        path.folders()
            .into_iter()
            .find_map(|folder| self.tool_folder(&folder).map(|made| (folder, made)))
    }

    pub fn tool_folder(&mut self, folder: &RepoPath) -> Option<ToolFolder> {
        if let Some(&known) = self.folders.get(folder) {
            return known;
        }
        let kind = ecosystems::tool_folder(folder.file_name(), |mark| self.has(folder, mark));
        let kind = kind.filter(|_| self.before.entry(folder).is_none());
        self.folders.insert(folder.clone(), kind);
        kind
    }

    /// Tells whether `path` backs up a committed file or source code. A new fixture may well come with one.
    fn is_backup(&self, path: &RepoPath) -> bool {
        ecosystems::original_of(path.as_str()).map(RepoPath::from).is_some_and(|original| {
            self.before.entry(&original).is_some() || Language::of(original.extension()).is_some()
        })
    }

    fn is_unreadable(&self, path: &RepoPath) -> bool {
        let Files::WorkTree(work_tree) = &self.files else { return false };
        let path = work_tree.root().join(path.to_path());
        !path.is_symlink() && access(&path, Access::READ_OK) == Err(Errno::ACCESS)
    }

    fn is_submodule(&self, path: &RepoPath) -> bool {
        match &self.files {
            Files::WorkTree(work_tree) => work_tree.submodule_paths().contains(path),
            Files::Tree(version) => {
                version.text(&".gitmodules".into()).is_some_and(|it| it.contains(path.as_str()))
            }
        }
    }

    fn has(&self, folder: &RepoPath, mark: &str) -> bool {
        if let Some(beside) = mark.strip_prefix("../") {
            return !folder.as_str().is_empty() && self.has(&folder.folder(), beside);
        }
        match &self.files {
            Files::WorkTree(work_tree) => {
                work_tree.root().join(folder.to_path()).join(mark).exists()
            }
            Files::Tree(version) => version.entry(&folder.child(mark)).is_some(),
        }
    }

    /// Returns a plain file's size and first bytes, and `None` for anything else.
    fn size_and_opening(&self, path: &RepoPath) -> Option<(u64, Vec<u8>)> {
        match &self.files {
            Files::WorkTree(work_tree) => work_tree.size_and_opening(path),
            Files::Tree(version) => {
                let mut content =
                    self.repo.content(version.entry(path).filter(|it| it.is_file())?)?;
                let size = content.len() as u64;
                content.truncate(OPENING_BYTES);
                Some((size, content))
            }
        }
    }
}

impl WorkTree {
    /// Tells whether `file`, as it is on disk, must never enter git.
    pub fn holds_secret(&self, file: &RepoPath) -> bool {
        let (_, opening) = self.size_and_opening(file).unwrap_or_default();
        is_secret(file, &String::from_utf8_lossy(&opening))
    }

    /// Returns the files that `snapshot` has left out although they may be someone's work.
    pub fn work_left_out(&self, snapshot: &Snapshot) -> BTreeSet<RepoPath> {
        let files = |LeftOut { path, why }: &LeftOut| match why {
            ExclusionReason::Secret | ExclusionReason::TooLarge | ExclusionReason::Backup => {
                [path.clone()].into()
            }
            ExclusionReason::NestedRepository | ExclusionReason::SubmoduleEdits => {
                self.edits_inside(path)
            }
            ExclusionReason::Cache | ExclusionReason::Unreadable | ExclusionReason::WasIgnored => {
                BTreeSet::new()
            }
        };
        snapshot.left_out.iter().flat_map(files).collect()
    }

    fn size_and_opening(&self, file: &RepoPath) -> Option<(u64, Vec<u8>)> {
        let path = self.root().join(file.to_path());
        let size = path.symlink_metadata().ok().filter(|it| it.is_file())?.len();
        let mut opening = Vec::with_capacity(OPENING_BYTES);
        let file = fs_err::File::open(path).ok()?;
        file.take(OPENING_BYTES as u64).read_to_end(&mut opening).ok()?;
        Some((size, opening))
    }
}

/// Tells whether it is a result that insta has set aside for a person to accept.
fn is_pending_snapshot(path: &RepoPath) -> bool {
    path.extension() == "pending-snap" || path.file_name().contains(".snap.new")
}

/// Tells whether a file with this name and these first bytes may hold a secret.
pub fn is_secret(path: &RepoPath, opening: &str) -> bool {
    const SHAREABLE: [&str; 8] =
        ["example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"];
    // `.env.js` is code that reads secrets, but `.env.sh` sets them.
    const READERS: [Language; 5] = [
        Language::JavaScript,
        Language::TypeScript,
        Language::Python,
        Language::Ruby,
        Language::Go,
    ];
    let (name, extension) = (path.file_name(), path.extension());
    let holds_private_key = opening.contains("PRIVATE KEY");
    if name.split(['.', '-', '_']).any(|word| SHAREABLE.contains(&word)) && !holds_private_key {
        return false;
    }
    match (name, extension) {
        (_, "env" | "envrc" | "p12" | "pfx" | "p8" | "jks" | "keystore" | "ppk") => true,
        ("id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519", _) => true,
        (".netrc" | ".pypirc" | ".pgpass" | ".git-credentials" | "credentials.json", _) => true,
        (".npmrc", _) => opening.lines().any(|line| line.contains("_auth") && !line.contains("${")),
        (_, "pem" | "key") => {
            let is_public = opening.contains("CERTIFICATE") || opening.contains("PUBLIC KEY");
            holds_private_key || !is_public
        }
        _ if name.starts_with(".env.") || name.starts_with(".env-") => {
            extension != "md" && !Language::of(extension).is_some_and(|it| READERS.contains(&it))
        }
        (_, "yaml" | "yml" | "json" | "toml" | "ini" | "cfg" | "properties" | "txt" | "tfvars")
            if name.split('.').any(|word| ["secret", "secrets", "credentials"].contains(&word)) =>
        {
            true
        }
        (_, "json") => holds_private_key && opening.contains("\"private_key\""),
        _ => holds_private_key && opening.trim_start().starts_with("-----BEGIN "),
    }
}

impl Repo {
    /// Returns the files added between two trees that a snapshot would have left out.
    pub fn excluded_files(&self, from: &TreeId, to: &TreeId) -> Result<Vec<LeftOut>> {
        let mut exclusions = ExclusionCheck::new(self, Files::Tree(self.version(to)?), from)?;
        let added = self.deltas(from, to)?.into_iter().filter(|(_, delta)| delta.old.is_none());
        let excluded: BTreeSet<_> = added
            .filter_map(|(path, delta)| exclusions.inspect(&path, delta.new?.is_submodule()))
            .collect();
        Ok(excluded.into_iter().collect())
    }
}
