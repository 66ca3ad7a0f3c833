//! A file lock is an advisory lock between processes, which the kernel frees when its holder dies.

use std::io;
use std::ops::{Deref, DerefMut};

use fs_err::File;
use fs2::FileExt;

pub struct FileLock(File);

impl FileLock {
    pub fn wait_for(file: File) -> io::Result<Self> {
        Self::wait(file, FileExt::lock_exclusive)
    }

    /// Waits for a lock that others may hold too, as long as theirs are also shared.
    pub fn wait_for_shared(file: File) -> io::Result<Self> {
        Self::wait(file, FileExt::lock_shared)
    }

    fn wait(file: File, lock: fn(&std::fs::File) -> io::Result<()>) -> io::Result<Self> {
        loop {
            match lock(file.file()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                locked => return locked.map(|()| Self(file)),
            }
        }
    }

    /// Gives the file back if it cannot be locked now.
    pub fn try_for(file: File) -> Result<Self, File> {
        if FileExt::try_lock_exclusive(file.file()).is_ok() { Ok(Self(file)) } else { Err(file) }
    }
}

impl Deref for FileLock {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl DerefMut for FileLock {
    fn deref_mut(&mut self) -> &mut File {
        &mut self.0
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing alone is not enough while another thread is between fork and exec.
        FileExt::unlock(self.0.file()).ok();
    }
}
