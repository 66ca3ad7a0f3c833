//! Finds out which of a work tree's source files are read, by whichever program.
//!
//! Only Linux tells. Elsewhere no file is seen to be read.

use std::collections::BTreeSet;

use anyhow::Result;

use super::WorkTree;
use crate::ecosystems::Language;
use crate::model::{RepoPath, TreeId};

pub struct ReadWatch {
    sources: BTreeSet<RepoPath>,
    folders: Option<system::Folders>,
}

impl WorkTree {
    /// Begins to watch the source files and scripts that `tree` has.
    pub fn watch_reads(&self, tree: &TreeId) -> Result<ReadWatch> {
        let is_source = |file: &RepoPath| {
            Language::of(file.extension()).is_some() || !file.file_name().contains('.')
        };
        let mut sources = self.repo.files_of(tree)?;
        sources.retain(is_source);
        let folders = sources.iter().map(RepoPath::folder).collect();
        Ok(ReadWatch { folders: system::Folders::watch(&self.root, folders), sources })
    }
}

impl ReadWatch {
    /// Returns the files that have been read since the watch began, or since it was last asked.
    pub fn take(&self) -> BTreeSet<RepoPath> {
        &self.folders.iter().flat_map(system::Folders::take_reads).collect() & &self.sources
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::{BTreeSet, HashMap};
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    use crate::model::RepoPath;

    /// The user's editor needs watches too, and the kernel gives each user only so many.
    const MOST_FOLDERS: usize = 2_000;

    pub struct Folders {
        events: Option<OwnedFd>,
        by_number: HashMap<i32, RepoPath>,
    }

    impl Folders {
        pub fn watch(root: &Path, folders: BTreeSet<RepoPath>) -> Option<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let watched = folders.into_iter().take(MOST_FOLDERS).filter_map(|folder| {
                let path = root.join(folder.to_path());
                Some((inotify::add_watch(&events, path, WatchFlags::CLOSE_NOWRITE).ok()?, folder))
            });
            Some(Self { by_number: watched.collect(), events: Some(events) })
        }

        pub fn take_reads(&self) -> Vec<RepoPath> {
            let Some(events) = &self.events else { return Vec::new() };
            let (mut buffer, mut reads) = ([MaybeUninit::uninit(); 4096], Vec::new());
            let mut reader = inotify::Reader::new(events, &mut buffer);
            while let Ok(event) = reader.next() {
                let name = event.file_name().filter(|_| !event.events().contains(ReadFlags::ISDIR));
                let place = self.by_number.get(&event.wd()).zip(name);
                reads.extend(
                    place.map(|(folder, name)| folder.child(OsStr::from_bytes(name.to_bytes()))),
                );
            }
            reads
        }
    }

    impl Drop for Folders {
        /// Closing takes the kernel many milliseconds, for which nobody need wait.
        fn drop(&mut self) {
            let events = self.events.take();
            std::thread::spawn(move || drop(events));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::collections::BTreeSet;
    use std::path::Path;

    use crate::model::RepoPath;

    pub enum Folders {}

    impl Folders {
        pub fn watch(_: &Path, _: BTreeSet<RepoPath>) -> Option<Self> {
            None
        }

        pub fn take_reads(&self) -> Vec<RepoPath> {
            match *self {}
        }
    }
}
