//! Finds the edits that git does not show, and that a snapshot therefore lacks.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::status::{self, Ignored, Tracking};
use super::{WorkTree, git};
use crate::model::{FileRole, Hidden, RepoPath};
use crate::repo::exclusions::{ExclusionCheck, is_our_state};

const MOST_BYTES_BY_HAND: u64 = 1 << 20;

/// Tells what a file would be to the tests, if it is code or on the test side.
type RoleByName<'a> = &'a dyn Fn(&RepoPath) -> Option<FileRole>;

impl WorkTree {
    /// Returns the files that were written after `time` and can change a test's result unseen.
    pub fn hidden_since(&self, role_of: RoleByName, time: SystemTime) -> Result<Hidden> {
        let listed = status::list(self.git(), Ignored::List)?.into_iter();
        let ignored: Vec<_> =
            listed.filter(|it| it.tracking == Tracking::Ignored).map(|it| it.path).collect();
        let is_written = |path: &RepoPath| {
            let file = self.root.join(path.to_path()).symlink_metadata();
            file.is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|at| at > time))
        };
        let steering = ignored.iter().filter(|it| role_of(it) == Some(FileRole::RunnerConfig));
        let edits =
            self.overlooked_by_index()?.into_iter().chain(steering.cloned()).filter(is_written);
        // A build leaves empty folders among its output, and the agent makes one where the code needs it.
        let is_work = |it: &DirEntry| match it.file_type().is_file() {
            true => !says_it_is_generated(it.path()),
            false => it.depth() == 0 && is_empty_folder(it),
        };
        let new_ignored = self.made_after(time, &ignored, is_work)?;
        Ok(Hidden { edits: edits.collect(), new_ignored })
    }

    /// Returns the folders that were made after `time` and are empty, bar those of tools and those that git ignores.
    pub fn empty_folders_since(&self, time: SystemTime) -> Result<BTreeSet<RepoPath>> {
        let untracked = ["ls-files", "--others", "--directory", "--exclude-standard", "-z"];
        let listing = git::output(self.git().args(untracked))?;
        let folders = git::records(&listing).filter_map(|path| path.strip_suffix(b"/"));
        self.made_after(time, &Vec::from_iter(folders.map(RepoPath::from_bytes)), is_empty_folder)
    }

    /// Tells whether an ignored file may be settings or code, and not a log, a report or a database.
    pub fn is_written_by_hand(&self, file: &RepoPath) -> bool {
        const OUTPUT: [&str; 10] =
            ["log", "out", "tmp", "pid", "xml", "html", "lcov", "info", "map", "tsbuildinfo"];
        let (path, name) = (self.root.join(file.to_path()), file.file_name());
        let is_output = OUTPUT.contains(&file.extension())
            || name.contains("cache")
            || name.contains("coverage");
        let is_small =
            path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MOST_BYTES_BY_HAND);
        !is_output && is_small && fs_err::read(path).is_ok_and(|bytes| !bytes.contains(&0))
    }

    /// Returns the tracked files that the index tells git not to look at.
    pub(super) fn overlooked_by_index(&self) -> Result<BTreeSet<RepoPath>> {
        let index = git::output(self.git().args(["ls-files", "-v", "-z"]))?;
        let unwatched = git::records(&index).filter_map(|record| match record {
            [b'S' | b'a'..=b'z', b' ', path @ ..] => Some(RepoPath::from_bytes(path)),
            _ => None,
        });
        Ok(unwatched.collect())
    }

    /// Returns what is new and wanted at or below `paths`, bar dependencies and caches.
    fn made_after(
        &self,
        time: SystemTime,
        paths: &[RepoPath],
        is_wanted: impl Fn(&DirEntry) -> bool,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut exclusions = ExclusionCheck::of_work_tree(self, &self.head_tree()?)?;
        let local = |entry: &DirEntry| {
            RepoPath::from(entry.path().strip_prefix(&self.root).unwrap_or(entry.path()))
        };
        let is_new = |entry: &DirEntry| {
            let made = entry.metadata().ok().and_then(|it| it.created().or(it.modified()).ok());
            made > Some(time) && is_wanted(entry)
        };
        let mut found = BTreeSet::new();
        for path in paths.iter().filter(|path| !is_our_state(path)) {
            if exclusions.is_made_by_tool(path) {
                continue;
            }
            let walk = WalkDir::new(self.root.join(path.to_path())).follow_root_links(false);
            let mut is_made_by_tool = |it: &DirEntry| {
                it.file_type().is_dir()
                    && (it.file_name() == ".git" || exclusions.tool_folder(&local(it)).is_some())
            };
            for entry in walk.into_iter().filter_entry(|it| !is_made_by_tool(it)).flatten() {
                found.extend(is_new(&entry).then(|| local(&entry)));
            }
        }
        Ok(found)
    }
}

fn is_empty_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_dir() && entry.path().read_dir().is_ok_and(|mut it| it.next().is_none())
}

/// Tells whether a file says that it is generated. Whoever clones the project can then make it
/// again.
fn says_it_is_generated(file: &Path) -> bool {
    let mut opening = String::new();
    let read = fs_err::File::open(file).and_then(|it| it.take(512).read_to_string(&mut opening));
    let opening = opening.to_lowercase();
    read.is_ok()
        && ["generated by", "@generated", "do not edit"].iter().any(|it| opening.contains(it))
}
