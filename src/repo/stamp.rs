//! A stamp is what the file system says of a file. It differs once the file has been written or replaced.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), size: file.len(), changed: (file.ctime(), file.ctime_nsec()) }
    }

    /// Returns the stamp of a file or a link. A folder has none.
    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().filter(|it| !it.is_dir()).as_ref().map(Self::of)
    }
}
