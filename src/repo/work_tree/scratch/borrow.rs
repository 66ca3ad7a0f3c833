//! Gives the scratch checkout what the project needs and git does not hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use walkdir::WalkDir;

use super::relocate::Relocation;
use crate::ecosystems::{ToolFolder, tool_folder_named};
use crate::model::RepoPath;
use crate::repo::WorkTree;
use crate::repo::exclusions::{ExclusionCheck, is_our_state};
use crate::repo::work_tree::status::{self, Ignored, Tracking};

/// No more than this is copied. Tests that need the files left behind cannot be replayed.
const MAX_COPIED_BYTES: u64 = 2 << 30;
/// Larger files in a `bin` folder are programs, not scripts.
const MAX_SCRIPT_BYTES: u64 = 256 << 10;
/// Copies are dated this much earlier, so that `make` never takes the live build for a fresh one.
const BACKDATING: Duration = Duration::from_secs(20 * 365 * 24 * 60 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Loan {
    /// The files are hard-linked, which suits installed dependencies.
    Mirror,
    /// The files are copied, since a build or a test might write to them.
    Copy,
    /// The folder is a link to the scratch's own build folder, for commands that name `target/`.
    CargoTarget,
}

impl Loan {
    fn of(made: Option<ToolFolder>) -> Option<Self> {
        match made {
            Some(ToolFolder::Dependencies) => Some(Self::Mirror),
            Some(ToolFolder::CargoTarget) => Some(Self::CargoTarget),
            Some(ToolFolder::Cache) => None,
            Some(ToolFolder::Metadata) | None => Some(Self::Copy),
        }
    }
}

impl WorkTree {
    /// Returns what is in the work tree and in no snapshot, bar caches, and how to lend each.
    pub(super) fn loans(&self) -> Result<BTreeMap<RepoPath, Loan>> {
        let head = self.head_tree()?;
        let mut exclusions = ExclusionCheck::of_work_tree(self, &head)?;
        let mut loans = BTreeMap::new();
        for listed in status::list(self.git(), Ignored::List)? {
            let is_lent = listed.tracking == Tracking::Ignored
                || (listed.tracking != Tracking::Committed
                    && exclusions.inspect(&listed.path, listed.is_repository).is_some());
            if is_lent && !is_our_state(&listed.path) {
                let (path, made) = exclusions.outermost(&listed.path);
                loans.extend(Loan::of(made).map(|loan| (path, loan)));
            }
        }
        let head = self.repo.version(&head)?;
        let is_real = |path: &RepoPath| head.entry(path).is_some_and(|it| it.is_submodule());
        loans.extend(self.submodule_paths().into_iter().filter(is_real).map(|it| (it, Loan::Copy)));
        Ok(loans)
    }
}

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
        let scratch = self.relocation.scratch;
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
        let (live, ours) = (self.relocation.live.join(path), self.relocation.scratch.join(path));
        let synced = match live.symlink_metadata() {
            Ok(found) if found.is_dir() => self.sync_folder(path, loan),
            Ok(found) if found.is_file() => self.sync_file(&live, &found, &ours, loan),
            Ok(found) if found.is_symlink() => {
                symlink(&self.relocation.link_target(path, fs_err::read_link(live)?), &ours)
            }
            _ => remove(&ours),
        };
        // The user's programs may be at work in these folders, and some are not ours to read.
        synced.or_else(|error| match error.downcast_ref().map(std::io::Error::kind) {
            Some(ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(()),
            _ => Err(error),
        })
    }

    fn sync_folder(&mut self, path: &Path, loan: Loan) -> Result<()> {
        let (live, ours) = (self.relocation.live.join(path), self.relocation.scratch.join(path));
        if !ours.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            remove(&ours)?;
            fs_err::create_dir(&ours)?;
        }
        let mut kept = BTreeSet::new();
        for entry in fs_err::read_dir(&live)? {
            let name = entry?.file_name();
            if let Some(loan) = loan_inside(&live, &name.to_string_lossy(), loan) {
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
        let text = may_name_root.then(|| fs_err::read(live)).transpose()?;
        if let Some(moved) =
            text.filter(|it| !it.contains(&0)).and_then(|it| self.relocation.apply(&it))
        {
            fs_err::write(ours, moved)?;
            fs_err::set_permissions(ours, found.permissions())?;
        } else if loan == Loan::Mirror && !may_name_root && fs_err::hard_link(live, ours).is_ok() {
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

/// Returns how to lend the entry `name` of a folder that is itself lent as `loan`.
fn loan_inside(folder: &Path, name: &str, loan: Loan) -> Option<Loan> {
    let by_name = Loan::of(tool_folder_named(name));
    match loan {
        _ if name == ".git" => None,
        // This is compiled from a file that is rewritten.
        _ if name.starts_with("__editable__") && name.ends_with(".pyc") => None,
        // Tools keep their own state in dot files here, and write to it in place.
        Loan::Mirror if folder.ends_with("node_modules") && name.starts_with('.') => {
            if matches!(name, ".bin" | ".pnpm") { Some(Loan::Mirror) } else { by_name }
        }
        Loan::Mirror => Some(Loan::Mirror),
        _ if name == "target" && folder.join("Cargo.toml").exists() => None,
        _ => by_name,
    }
}

/// Tells whether an installer writes absolute paths into such a file.
fn is_launcher(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    file.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"))
        || ["__editable__", "_editable_"].iter().any(|start| name.starts_with(start))
        || [".pth", ".egg-link", "direct_url.json", "pyvenv.cfg"]
            .iter()
            .any(|end| name.ends_with(end))
}

fn symlink(target: &Path, link: &Path) -> Result<()> {
    if !link.read_link().is_ok_and(|current| current == target) {
        remove(link)?;
        fs_err::os::unix::fs::symlink(target, link)?;
    }
    Ok(())
}

/// Removes whatever is at `path`, following no link.
pub(super) fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Err(_) => {}
        Ok(found) if !found.is_dir() => fs_err::remove_file(path)?,
        Ok(_) if fs_err::remove_dir_all(path).is_ok() => {}
        Ok(_) => {
            // Go's module cache, for one, is made of read-only folders.
            for folder in
                WalkDir::new(path).into_iter().flatten().filter(|it| it.file_type().is_dir())
            {
                fs_err::set_permissions(folder.path(), Permissions::from_mode(0o700))?;
            }
            fs_err::remove_dir_all(path)?;
        }
    }
    Ok(())
}
