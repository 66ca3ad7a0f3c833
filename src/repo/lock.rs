//! An advisory lock, which the kernel frees when its holder dies.

use std::io;
use std::ops::Deref;

use fs_err::File;
use fs2::FileExt;

pub(super) struct Exclusive(File);

impl Exclusive {
    pub fn wait_for(file: File) -> io::Result<Self> {
        FileExt::lock_exclusive(file.file())?;
        Ok(Self(file))
    }
}

impl Deref for Exclusive {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Exclusive {
    fn drop(&mut self) {
        // Closing alone is not enough while another thread is between fork and exec.
        FileExt::unlock(self.0.file()).ok();
    }
}
