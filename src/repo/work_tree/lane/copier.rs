//! Copies into a lane what git does not hold, with the paths in it relocated.
//!
//! It first lists what is to be copied, so that nothing is written unless there is room, and then
//! copies on every core. The standard library's copy makes a reflink where the file system has them.

use std::fs::Metadata;
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::SystemTime;

use anyhow::{Context, Result};
use rustix::fs::Timespec;

use crate::model::normalized;
use crate::repo::FileTimes;
use crate::repo::work_tree::borrowing::{
    Loan, MAX_SCRIPT_BYTES, Relocation, copy_relocated, is_launcher, remove, symlink,
    unless_out_of_reach,
};
use crate::repo::work_tree::times::{COARSEST_TICK, set_date};

/// A build folder that is larger than this is not copied, and the lane builds its own.
const MAX_BUILD_BYTES: u64 = 2 << 30;
const BUILD_FOLDERS: [&str; 5] = [".cache", "build", "dist", "out", "target"];
/// A folder outside the project that is larger than this stays shared with the user.
pub const MAX_SHARED_BYTES: u64 = 512 << 20;
/// A file takes up a whole number of blocks of this size.
const BLOCK_BYTES: u64 = 4096;
const MOST_THREADS: usize = 8;

/// This is one file or folder of the user's, and the place of its copy.
#[derive(Clone)]
pub struct Borrowed {
    pub from: PathBuf,
    pub to: PathBuf,
    pub loan: Loan,
}

#[derive(Clone, Copy)]
pub enum Wanted {
    All,
    ChangedSince(SystemTime),
}

pub struct Copier {
    /// Each pair is a folder of the user's, and the one that stands in for it.
    pub moves: Vec<(PathBuf, PathBuf)>,
    /// The lane's tracked files are dated a tick before this at the earliest. Without it, copies are dated when they are made.
    pub first_made: Option<SystemTime>,
}

/// A plan lists what to copy. A folder comes before what is in it.
#[derive(Default)]
pub struct CopyList {
    outer_folders: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    /// The files and links of one folder are copied together, since threads wait for each other there.
    batches: Vec<Vec<(Borrowed, Metadata)>>,
}

impl CopyList {
    fn of(item: &Borrowed, found: Metadata, wanted: Wanted) -> Self {
        let (mut plan, mut alone) = (Self::default(), Vec::new());
        plan.outer_folders.extend(item.to.parent().map(Path::to_owned));
        plan.add(item.clone(), found, wanted, &mut alone);
        plan.batches.extend((!alone.is_empty()).then_some(alone));
        plan
    }

    pub fn bytes(&self) -> u64 {
        let sizes = self
            .batches
            .iter()
            .flatten()
            .map(|(_, found)| found.len().next_multiple_of(BLOCK_BYTES));
        sizes.sum::<u64>() + self.folders.len() as u64 * BLOCK_BYTES
    }

    /// Makes the folders that hold what is borrowed. Tracked files may share them.
    pub fn make_outer_folders(&self) -> Result<()> {
        Ok(self.outer_folders.iter().try_for_each(fs_err::create_dir_all)?)
    }

    fn add(
        &mut self,
        item: Borrowed,
        found: Metadata,
        wanted: Wanted,
        batch: &mut Vec<(Borrowed, Metadata)>,
    ) {
        let is_wanted = match wanted {
            Wanted::All => true,
            Wanted::ChangedSince(time) => FileTimes::of(&found).changed >= time,
        };
        if !found.is_dir() {
            batch.extend(
                (is_wanted && (found.is_file() || found.is_symlink())).then_some((item, found)),
            );
            return;
        }
        // A folder that was moved here holds files that have not changed themselves.
        let wanted = if is_wanted && matches!(wanted, Wanted::ChangedSince(_)) && !item.to.exists()
        {
            Wanted::All
        } else {
            wanted
        };
        let before = (self.folders.len(), self.batches.len());
        self.folders.push(item.to.clone());
        let mut files = Vec::new();
        for entry in item.from.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if let Some(loan) = loan_inside(&item, &name.to_string_lossy())
                && let Ok(found) = entry.metadata()
            {
                self.add(
                    Borrowed { from: entry.path(), to: item.to.join(name), loan },
                    found,
                    wanted,
                    &mut files,
                );
            }
        }
        self.batches.extend((!files.is_empty()).then_some(files));
        if matches!(wanted, Wanted::ChangedSince(_)) && self.batches.len() == before.1 {
            self.folders.truncate(before.0);
        }
    }
}

/// Returns how to lend the entry `name` of `folder`, unless a lane has no use for it.
fn loan_inside(folder: &Borrowed, name: &str) -> Option<Loan> {
    match (folder.loan, name) {
        // The compiler keeps this by the path of the source.
        (Loan::CargoTarget, "incremental") => None,
        (Loan::CargoTarget, _) => Some(Loan::CargoTarget),
        (loan, _) => loan.inside(&folder.from, name),
    }
}

impl Copier {
    pub fn moves(&self) -> Vec<Relocation<'_>> {
        self.moves.iter().map(|(from, to)| Relocation::new(from, to)).collect()
    }

    /// Notes the real place of each folder of dependencies that is a link, since its scripts name that.
    pub fn follow_linked_dependencies(&mut self, borrowed: &[Borrowed]) {
        let linked =
            borrowed.iter().filter(|it| it.loan == Loan::Mirror && self.is_shared_through_link(it));
        let moves: Vec<_> =
            linked.filter_map(|it| Some((it.from.canonicalize().ok()?, it.to.clone()))).collect();
        self.moves.extend(moves);
    }

    /// Returns a copier for source code, which build tools must see to be new.
    pub fn dating_now(&self) -> Self {
        Self { moves: self.moves.clone(), first_made: None }
    }

    pub fn plan<'a>(
        &self,
        borrowed: impl IntoIterator<Item = &'a Borrowed>,
        wanted: Wanted,
    ) -> CopyList {
        let mut plan = CopyList::default();
        for item in borrowed {
            let part = self.plan_one(item, wanted).unwrap_or_default();
            plan.outer_folders.extend(part.outer_folders);
            plan.folders.extend(part.folders);
            plan.batches.extend(part.batches);
        }
        plan
    }

    fn plan_one(&self, item: &Borrowed, wanted: Wanted) -> Option<CopyList> {
        let Borrowed { from, to, loan } = item;
        let own = from.symlink_metadata().ok()?;
        // Cargo would take the user's later builds for builds of the lane's code.
        if *loan == Loan::CargoTarget
            && (matches!(wanted, Wanted::ChangedSince(_)) || own.is_symlink())
        {
            return None;
        }
        let wanted = if to.symlink_metadata().is_ok() { wanted } else { Wanted::All };
        if self.is_shared_through_link(item) && !to.is_symlink() {
            let of_target = CopyList::of(item, from.metadata().ok()?, wanted);
            if of_target.bytes() <= MAX_SHARED_BYTES {
                return Some(of_target);
            }
        }
        let is_build = own.is_dir() && BUILD_FOLDERS.iter().any(|name| from.ends_with(name));
        Some(CopyList::of(item, own, wanted))
            .filter(|plan| !is_build || plan.bytes() <= MAX_BUILD_BYTES)
    }

    /// Tells whether `item` is a link to a file or to dependencies that the lane has no other copy of.
    /// What it leads to is copied, since a write would go through it.
    fn is_shared_through_link(&self, item: &Borrowed) -> bool {
        let has_other_copy = |real: PathBuf| {
            self.moves.iter().any(|(from, to)| real.starts_with(from) && *to != item.to)
        };
        item.from.is_symlink()
            && (item.loan == Loan::Mirror || item.from.is_file())
            && !item.from.canonicalize().is_ok_and(has_other_copy)
    }

    pub fn copy(&self, plan: &CopyList) -> Result<()> {
        if plan.outer_folders.is_empty() {
            return Ok(());
        }
        plan.make_outer_folders()?;
        for folder in &plan.folders {
            if std::fs::create_dir(folder).is_err()
                && !folder.symlink_metadata().is_ok_and(|it| it.is_dir())
            {
                remove(folder)?;
                fs_err::create_dir(folder)?;
            }
        }
        let (moves, batches) = (self.moves(), Mutex::new(plan.batches.iter()));
        let work = || {
            let files = std::iter::from_fn(|| batches.lock().ok()?.next()).flatten();
            files.into_iter().try_for_each(|(item, found)| {
                unless_out_of_reach(self.copy_one(item, found, &moves))
            })
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            let others: Vec<_> = (1..cores.min(MOST_THREADS).min(plan.batches.len()))
                .map(|_| scope.spawn(work))
                .collect();
            work()?;
            others.into_iter().try_for_each(|it| it.join().ok().context("a copy broke off")?)
        })
    }

    fn copy_one(&self, item: &Borrowed, found: &Metadata, moves: &[Relocation]) -> Result<()> {
        let Borrowed { from, to, loan } = item;
        if found.is_symlink() {
            return symlink(&link_target(item, moves)?, to);
        }
        // The file is never written in place, since an installer may have linked it to a shared store.
        remove(to)?;
        let may_name_root = *loan == Loan::Copy || (*loan == Loan::Mirror && is_launcher(from));
        if may_name_root && found.len() <= MAX_SCRIPT_BYTES {
            copy_relocated(from, found, to, moves)?;
        } else {
            fs_err::copy(from, to)?;
        }
        let Some(first_made) = self.first_made else { return Ok(()) };
        // No build tool may take the user's output for that of the lane's sources. Dependencies keep
        // their dates, on which Python's compiled files rest.
        let latest = first_made - 2 * COARSEST_TICK;
        let latest = latest.duration_since(SystemTime::UNIX_EPOCH)?.as_secs() as i64;
        let keeps_date = *loan == Loan::Mirror || found.mtime() < latest;
        let (tv_sec, tv_nsec) =
            if keeps_date { (found.mtime(), found.mtime_nsec() as _) } else { (latest, 0) };
        set_date(to, Timespec { tv_sec, tv_nsec })
    }
}

/// Returns where the copy of a link must point, so that it arrives at the copy of its target if there
/// is one, and otherwise at the target itself.
fn link_target(link: &Borrowed, moves: &[Relocation]) -> Result<PathBuf> {
    let target = fs_err::read_link(&link.from)?;
    if target.is_absolute() {
        return Ok(Relocation::path(moves, target));
    }
    let from_folder = |link: &Path| normalized(&link.with_file_name(&target));
    let arrival = Relocation::path(moves, from_folder(&link.from));
    Ok(if arrival == from_folder(&link.to) { target } else { arrival })
}
