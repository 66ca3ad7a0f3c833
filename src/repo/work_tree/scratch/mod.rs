//! A scratch is a checkout in the user's cache folder, where any tree can be run without touching theirs.
//!
//! A bare checkout would often run the live code without a sign, through an editable install or a
//! workspace link. So it borrows what git does not hold, with every path to the live tree moved.

mod borrow;
mod build;
mod confined;
mod extras;
mod pool;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use self::borrow::Borrower;
pub use self::build::Inventory;
pub use self::confined::Compiled;
use self::pool::{Pool, Slot};
use super::borrowing::{
    LEVELS, Loan, Relocation, all_cached_homes, homes, link_beside, neighbours, remove, root_in,
};
use super::{WorkTree, git};
use crate::model::{RepoPath, TreeId};
use crate::process::{EnvChanges, Job};
use crate::repo::Checkout;

/// A scratch that nobody has taken for this long is removed, since its project may be gone.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A scratch is locked while it is held. It borrows the user's files as they were when it was taken,
/// so take it anew after each turn. The checkout and its build folder last from one holder to the next.
pub struct Scratch {
    live: WorkTree,
    slot: Slot,
    root: PathBuf,
    env: EnvChanges,
    loans: BTreeMap<RepoPath, Loan>,
    /// Dependencies are large and seldom written to, so they are compared once for each holder.
    mirrored: BTreeSet<RepoPath>,
}

impl WorkTree {
    /// Takes a scratch checkout that no other command is using.
    pub fn scratch(&self) -> Result<Scratch> {
        let slot = homes(&self.root, "")?.into_iter().find_map(|home| Pool(home).take().ok())
            .context("there is no folder for a scratch checkout; set XDG_CACHE_HOME to one outside the repository")?;
        all_cached_homes().for_each(|home| _ = Pool(home).remove_free_slots(KEPT_FOR));
        let root = root_in(&slot.folder, &self.root);
        self.prepare_repository(&root)?;
        link_neighbours(&Relocation::new(&self.root, &root))?;
        let loans = self.loans()?;
        let env = environment(&Relocation::new(&self.root, &root), &slot.folder, &loans);
        let live = Self::discover(&self.root)?.context("the repository is gone")?;
        Ok(Scratch { live, slot, root, env, loans, mirrored: BTreeSet::new() })
    }

    /// Removes the scratch checkouts that are not in use.
    pub fn remove_scratch(&self) -> Result<()> {
        remove_all_of(&self.root)
    }

    /// Makes `root` a repository, for tests that call git.
    fn prepare_repository(&self, root: &Path) -> Result<()> {
        let git_dir = root.join(".git");
        let head = self.head()?.map(|head| head.0);
        // The stamp is written last, so that a repository that was left half made is made again.
        let stamp = git_dir.join("made-for");
        let made_for = head.clone().unwrap_or_default();
        if fs_err::read_to_string(&stamp).is_ok_and(|stamp| stamp == made_for) {
            return remove(&git_dir.join("index.lock"));
        }
        for entry in git_dir.read_dir().into_iter().flatten().flatten() {
            if entry.file_name() != "index" {
                remove(&entry.path())?;
            }
        }
        // Version numbers often come from `git describe`.
        self.init_sharing_objects(root, &["refs/tags/"])?;
        if let Some(head) = head {
            fs_err::write(git_dir.join("HEAD"), head + "\n")?;
        }
        Ok(fs_err::write(stamp, made_for)?)
    }
}

impl Scratch {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn checkout(&self) -> Checkout<'_> {
        let relocation = Some(Relocation::new(&self.live.root, &self.root));
        Checkout { root: &self.root, env: &self.env, relocation, confinement: None }
    }

    /// Leaves the files of `tree` and what is borrowed, and nothing that an earlier run wrote.
    pub fn check_out(&mut self, tree: &TreeId) -> Result<()> {
        if git::output(self.switch_to(tree)).is_err() {
            // A kill or a test may have left anything here: start afresh.
            remove(&self.root)?;
            self.mirrored.clear();
            self.live.prepare_repository(&self.root)?;
            git::output(self.switch_to(tree))?;
        }

        let version = self.live.repo.version(tree)?;
        let is_free = |path: &RepoPath| version.entry(path).is_none_or(|it| it.is_submodule());
        let loans: BTreeMap<_, _> = self.loans.iter().filter(|(path, _)| is_free(path)).collect();
        let borrowed = loans.keys().map(|&path| path.clone()).collect();
        self.strays(&borrowed)?.iter().try_for_each(|it| remove(&self.root.join(it.to_path())))?;
        self.mirrored.retain(|path| borrowed.contains(path));

        let relocation = Relocation::new(&self.live.root, &self.root);
        let mut borrower = Borrower::new(&relocation, cargo_target(&self.slot.folder));
        for (path, &loan) in loans {
            if loan != Loan::Mirror || self.mirrored.insert(path.clone()) {
                borrower.borrow(&path.to_path(), loan)?;
            }
        }
        Ok(())
    }

    fn switch_to(&self, tree: &TreeId) -> Job {
        self.git().args(["read-tree", "--reset", "-u", "--no-recurse-submodules", &tree.0])
    }

    /// Returns the live repository's git, for its filters, with our work tree and index.
    fn git(&self) -> Job {
        let off = ["core.sparseCheckout", "index.sparse", "core.fsmonitor", "core.untrackedCache"];
        let job = self.live.git_on(&self.root.join(".git/index")).dir(&self.root);
        let job = job.env("GIT_DIR", &self.live.git_dir).env("GIT_WORK_TREE", &self.root);
        job.args(off.iter().flat_map(|key| ["-c".to_owned(), format!("{key}=false")]))
    }

    /// Returns what `git clean -ffdx` would remove, apart from `borrowed`.
    fn strays(&self, borrowed: &BTreeSet<RepoPath>) -> Result<Vec<RepoPath>> {
        let around: BTreeSet<_> = borrowed.iter().flat_map(RepoPath::folders).collect();
        let listing = git::output(self.git().args(["ls-files", "--others", "--directory", "-z"]))?;
        let mut strays: Vec<_> = git::records(&listing)
            .map(|path| RepoPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path)))
            .collect();
        let mut found = Vec::new();
        while let Some(stray) = strays.pop() {
            let path = self.root.join(stray.to_path());
            if around.contains(&stray) && path.is_dir() && !path.is_symlink() {
                strays.extend(
                    fs_err::read_dir(path)?.flatten().map(|it| stray.child(it.file_name())),
                );
            } else if !borrowed.contains(&stray) {
                found.push(stray);
            }
        }
        Ok(found)
    }
}

/// Removes the scratch checkouts of the work tree at `root` that are not in use.
pub(super) fn remove_all_of(root: &Path) -> Result<()> {
    homes(root, "")?.into_iter().try_for_each(|home| Pool(home).remove_free_slots(Duration::ZERO))
}

/// Links the folders beside the project, for path dependencies. Whatever is around a lane was put there
/// for it, so all of that is linked.
fn link_neighbours(relocation: &Relocation) -> Result<()> {
    let is_lane = relocation.is_from_lane();
    let levels = relocation.live.ancestors().zip(relocation.copy.ancestors());
    for (live, copy) in levels.take(if is_lane { LEVELS } else { 1 }) {
        let mut wanted =
            neighbours(live, copy).into_iter().filter(|it| is_lane || it.path().is_dir());
        wanted.try_for_each(|neighbour| link_beside(copy, &neighbour))?;
    }
    Ok(())
}

/// Returns the scratch's own build folder. With a shared one, the user's next run would use the
/// scratch's binary.
fn cargo_target(home: &Path) -> PathBuf {
    home.join("target")
}

fn environment(
    relocation: &Relocation,
    home: &Path,
    loans: &BTreeMap<RepoPath, Loan>,
) -> EnvChanges {
    let mut changes = relocation.environment();
    let mut set = |name: &str, value: OsString| changes.insert(name.into(), Some(value));
    set("CARGO_TARGET_DIR", cargo_target(home).into());
    set("CARGO_BUILD_BUILD_DIR", cargo_target(home).into());
    // A sync would need the network, and would point an outside environment at the scratch.
    let has_venv = loans.keys().any(|path| path.file_name() == ".venv");
    if has_venv || env::var_os("UV_PROJECT_ENVIRONMENT").is_some() {
        set("UV_NO_SYNC", "1".into());
    }
    changes
}
