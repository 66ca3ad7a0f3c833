//! Walks the work tree once, by `git status`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{WorkTree, git};
use crate::model::RepoPath;
use crate::process::Job;
use crate::repo::TreeItem;

/// A listed path is one that differs between HEAD, the index and the work tree.
pub(super) struct ListedPath {
    pub path: RepoPath,
    pub tracking: Tracking,
    pub on_disk: OnDisk,
    /// It is set for a submodule, and for a folder with a repository of its own.
    pub is_repository: bool,
    /// It is set for an untracked or ignored entry that is neither a file nor a link.
    pub is_folder: bool,
    pub has_edits_inside: bool,
    /// This is what the index holds, if HEAD holds something else. The inner `None` is a staged
    /// deletion.
    pub staged: Option<Option<TreeItem>>,
    pub is_unmerged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tracking {
    Committed,
    /// The file is in the index, and not in HEAD.
    Added,
    Untracked,
    Ignored,
}

/// This says how the work tree's file compares with the index's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnDisk {
    Same,
    Changed,
    Gone,
}

/// This says whether a listing has the files that git ignores.
#[derive(Clone, Copy)]
pub(super) enum Ignored {
    Omit,
    /// A folder that is ignored as a whole is one entry.
    List,
}

/// Returns what `git status` lists. `git` is the command to run it with, and decides the index.
pub(super) fn list(git: Job, ignored: Ignored) -> Result<Vec<ListedPath>> {
    let ignored = match ignored {
        Ignored::Omit => "--ignored=no",
        Ignored::List => "--ignored=matching",
    };
    let status = ["--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames", "-uall"];
    let output = git::output(git.args(status).arg(ignored))?;
    Ok(git::records(&output).filter_map(parse).collect())
}

fn parse(record: &[u8]) -> Option<ListedPath> {
    let fields = |count| record.splitn(count, |&byte| byte == b' ').collect::<Vec<_>>();
    let outside_index = |tracking| {
        let path = record.get(2..)?;
        let folder = path.strip_suffix(b"/");
        Some(ListedPath {
            path: RepoPath::from_bytes(folder.unwrap_or(path)),
            tracking,
            on_disk: OnDisk::Changed,
            // Git lists the files of any other untracked folder one by one.
            is_repository: folder.is_some() && tracking == Tracking::Untracked,
            is_folder: folder.is_some(),
            has_edits_inside: false,
            staged: None,
            is_unmerged: false,
        })
    };
    let (fields, mode_on_disk) = match record.first()? {
        b'?' => return outside_index(Tracking::Untracked),
        b'!' => return outside_index(Tracking::Ignored),
        b'1' => (fields(9), 5),
        b'u' => (fields(11), 6),
        _ => return None,
    };
    let [kind, &[staged, unstaged], submodule, .., path] = fields[..] else { return None };
    let on_disk = match unstaged {
        b'.' => OnDisk::Same,
        _ if *fields.get(mode_on_disk)? == b"000000" => OnDisk::Gone,
        _ => OnDisk::Changed,
    };
    let in_index = || {
        let text = |field: usize| str::from_utf8(fields[field]).ok();
        let mode = i32::from_str_radix(text(4)?, 8).ok().filter(|mode| *mode != 0)?;
        Some(TreeItem { id: text(7)?.parse().ok()?, mode })
    };
    let is_added = kind == b"1" && (staged == b'A' || unstaged == b'A');
    Some(ListedPath {
        path: RepoPath::from_bytes(path),
        tracking: if is_added { Tracking::Added } else { Tracking::Committed },
        on_disk,
        is_repository: submodule.starts_with(b"S"),
        is_folder: false,
        has_edits_inside: submodule.contains(&b'M') || submodule.contains(&b'U'),
        staged: (kind == b"1" && staged != b'.').then(in_index),
        is_unmerged: kind == b"u",
    })
}

impl WorkTree {
    /// Returns the files in which the user's index differs from HEAD.
    pub fn staged(&self) -> Result<BTreeSet<RepoPath>> {
        let compare = ["diff-index", "--cached", "--name-only", "-z", "--no-renames"];
        let output = git::output(self.git().args(compare).args([&self.head_tree()?.0, "--"]))?;
        Ok(git::records(&output).map(RepoPath::from_bytes).collect())
    }

    /// Returns the paths that `.gitmodules` names.
    pub fn submodule_paths(&self) -> BTreeSet<RepoPath> {
        let mut paths = BTreeSet::new();
        let read = |modules: git2::Config| {
            modules.entries(Some(r"^submodule\..*\.path$"))?.for_each(|entry| {
                paths.extend(entry.has_value().then(|| RepoPath::from_bytes(entry.value_bytes())));
            })
        };
        // A file that git cannot read names no submodule.
        git2::Config::open(&self.root.join(".gitmodules")).and_then(read).ok();
        paths
    }
}
