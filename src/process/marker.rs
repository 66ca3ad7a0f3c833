//! The marker is the file through which watchdogs tell the next driver when the last one's children
//! were gone.
//!
//! Each watchdog holds a shared lock on it, and appends one byte as it starts and another as it
//! ends. The time is the file's own, so it compares exactly with those of the project's files.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use rustix::fs::OFlags;

use super::FileLock;

const STARTED: u8 = b'(';
const ENDED: u8 = b')';

/// This shows in the marker that a watchdog is running, and notes its end when it is dropped.
pub(super) struct WatchdogMark(FileLock);

impl WatchdogMark {
    pub fn note_in(marker: &Path) -> io::Result<Self> {
        let mut file = FileLock::wait_for_shared(open(marker, OpenOptions::new().create(true))?)?;
        file.write_all(&[STARTED])?;
        Ok(Self(file))
    }
}

impl Drop for WatchdogMark {
    fn drop(&mut self) {
        let _ = self.0.write_all(&[ENDED]);
    }
}

/// Waits until no child of an earlier driver is left, and gives the time at which the last one
/// ended: what was written later is not a child's work. `None` if none ran, or if its watchdog
/// died with it, as in a power cut.
pub fn last_death(marker: &Path) -> Result<Option<SystemTime>> {
    let mut file = match open(marker, &mut OpenOptions::new()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => FileLock::wait_for(file?)?,
    };
    let mut notes = Vec::new();
    file.read_to_end(&mut notes)?;
    let ends = notes.iter().filter(|note| **note == ENDED).count();
    if ends > 0 && ends * 2 == notes.len() {
        return Ok(Some(file.metadata()?.modified()?));
    }
    file.set_len(0)?;
    Ok(None)
}

fn open(marker: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let no_links = OFlags::NOFOLLOW.bits().cast_signed();
    options.read(true).append(true).custom_flags(no_links).open(marker)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_known_only_if_every_watchdog_saw_its_tree_end() {
        let folder = tempfile::tempdir().unwrap();
        let marker = folder.path().join("marker");
        let is_known = || last_death(&marker).unwrap().is_some();
        assert!(!is_known());

        fs_err::write(&marker, [STARTED, STARTED, ENDED]).unwrap();
        assert!(!is_known());

        drop(WatchdogMark::note_in(&marker).unwrap());
        assert!(is_known() && is_known());
    }
}
