//! Gives the scratch checkout what the project needs and git does not hold.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use crate::repo::work_tree::borrowing::{
    Loan, MAX_SCRIPT_BYTES, Relocation, copy_relocated, is_launcher, remove, symlink,
    unless_out_of_reach,
};

/// No more than this is copied. Tests that need the files left behind cannot be replayed.
const MAX_COPIED_BYTES: u64 = 2 << 30;
/// Copies are dated this much earlier, so that `make` never takes the live build for a fresh one.
const BACKDATING: Duration = Duration::from_secs(20 * 365 * 24 * 60 * 60);

/// A borrower brings borrowed files up to date, and writes only those that differ.
pub(super) struct Borrower<'a> {
    relocation: &'a Relocation<'a>,
    cargo_target: PathBuf,
    room: u64,
}

impl<'a> Borrower<'a> {
    pub fn new(relocation: &'a Relocation, cargo_target: PathBuf) -> Self {
        Self { relocation, cargo_target, room: MAX_COPIED_BYTES }
    }

    /// Brings `path`, which is relative to the root, into the scratch checkout.
    pub fn borrow(&mut self, path: &Path, loan: Loan) -> Result<()> {
        let scratch = self.relocation.copy;
        let mut folders = path.ancestors().skip(1).map(|it| scratch.join(it).symlink_metadata());
        // This tree has a file or a link where the live one has a folder.
        if folders.any(|found| found.is_ok_and(|found| !found.is_dir())) {
            return Ok(());
        }
        fs_err::create_dir_all(scratch.join(path.parent().unwrap_or(path)))?;
        if loan == Loan::CargoTarget {
            fs_err::create_dir_all(&self.cargo_target)?;
            return symlink(&self.cargo_target, &scratch.join(path));
        }
        self.sync(path, loan)
    }

    fn sync(&mut self, path: &Path, loan: Loan) -> Result<()> {
        let (live, ours) = (self.relocation.live.join(path), self.relocation.copy.join(path));
        let synced = match live.symlink_metadata() {
            Ok(found) if found.is_dir() => self.sync_folder(path, loan),
            Ok(found) if found.is_file() => self.sync_file(&live, &found, &ours, loan),
            Ok(found) if found.is_symlink() => {
                symlink(&self.relocation.link_target(path, fs_err::read_link(live)?), &ours)
            }
            _ => remove(&ours),
        };
        unless_out_of_reach(synced)
    }

    fn sync_folder(&mut self, path: &Path, loan: Loan) -> Result<()> {
        let (live, ours) = (self.relocation.live.join(path), self.relocation.copy.join(path));
        if !ours.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            remove(&ours)?;
            fs_err::create_dir(&ours)?;
        }
        let mut kept = BTreeSet::new();
        for entry in fs_err::read_dir(&live)? {
            let name = entry?.file_name();
            if let Some(loan) = loan.inside(&live, &name.to_string_lossy()) {
                self.sync(&path.join(&name), loan)?;
                kept.insert(name);
            }
        }
        let strays = fs_err::read_dir(ours)?.flatten().filter(|it| !kept.contains(&it.file_name()));
        strays.map(|stray| stray.path()).try_for_each(|stray| remove(&stray))
    }

    fn sync_file(&mut self, live: &Path, found: &Metadata, ours: &Path, loan: Loan) -> Result<()> {
        let mut time = found.modified()?;
        if loan == Loan::Copy {
            let Some(room) = self.room.checked_sub(found.len()) else { return remove(ours) };
            self.room = room;
            time = time.checked_sub(BACKDATING).unwrap_or(time).max(SystemTime::UNIX_EPOCH);
        }
        let may_name_root =
            loan == Loan::Mirror && found.len() <= MAX_SCRIPT_BYTES && is_launcher(live);
        let is_current = |ours: Metadata| {
            ours.modified().ok() == Some(time) && (may_name_root || ours.len() == found.len())
        };
        if ours.symlink_metadata().is_ok_and(is_current) {
            return Ok(());
        }
        // The file is never written in place, since it may be a hard link to the user's.
        remove(ours)?;
        if may_name_root {
            copy_relocated(live, found, ours, &[*self.relocation])?;
        } else if loan == Loan::Mirror && fs_err::hard_link(live, ours).is_ok() {
            return Ok(());
        } else {
            fs_err::copy(live, ours)?;
        }
        Ok(File::open(ours)?.set_modified(time)?)
    }
}

/// Tells whether a copy still has the date that it was given, and so has not been written to.
pub(super) fn is_backdated(copy: &Metadata) -> bool {
    copy.modified().ok().and_then(|time| time.elapsed().ok()) > Some(BACKDATING / 2)
}
