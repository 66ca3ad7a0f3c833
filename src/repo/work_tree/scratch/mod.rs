//! A checkout in the user's cache folder, where any tree can be run without touching theirs.
//!
//! A bare checkout would often run the live code without a sign, through an editable install or a
//! workspace link. So it borrows what git does not hold, with every path to the live tree moved.

mod borrow;
mod relocate;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::fs::DirBuilder;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use fs_err::File;
use git2::{Repository, RepositoryInitOptions};

use self::borrow::{Borrower, Loan, remove};
pub use self::relocate::Relocation;
use super::{WorkTree, digest, git};
use crate::model::{RepoPath, TreeId};
use crate::process::{EnvChanges, FileLock, Job};
use crate::repo::Checkout;

/// Locked while held. It borrows the user's files as they were when it was taken, so take it anew
/// after each turn; the checkout and its build folder last from one holder to the next.
pub struct Scratch {
    live: WorkTree,
    home: PathBuf,
    root: PathBuf,
    env: EnvChanges,
    loans: BTreeMap<RepoPath, Loan>,
    /// Dependencies are large and seldom written to, so they are compared once for each holder.
    mirrored: BTreeSet<RepoPath>,
    _lock: FileLock,
}

/// Locks the folder itself, which needs no file that could be deleted from under its holder.
fn lock(home: &Path) -> Result<FileLock> {
    loop {
        DirBuilder::new().recursive(true).mode(0o700).create(home)?;
        ensure!(is_our_folder(home), "{} belongs to someone else", home.display());
        let lock = FileLock::wait_for(File::open(home)?)?;
        let locked = lock.metadata()?.ino();
        if home.metadata().is_ok_and(|current| current.ino() == locked) {
            return Ok(lock);
        }
    }
}

/// Anyone can make a name in the temporary folder before we do.
fn is_our_folder(path: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    path.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
}

impl WorkTree {
    pub fn scratch(&self) -> Result<Scratch> {
        let mut homes = self.scratch_homes()?.into_iter();
        let (lock, home) = homes
            .find_map(|home| Some((lock(&home).ok()?, home)))
            .context("there is no folder for a scratch checkout; set XDG_CACHE_HOME to one outside the repository")?;
        let home = fs_err::canonicalize(home)?;
        // Some tools take the project's name from its folder.
        let root = home.join("checkout").join(self.root.file_name().unwrap_or_default());
        self.prepare_repository(&root)?;
        let loans = self.loans()?;
        let env = environment(&Relocation::new(&self.root, &root), &home, &loans);
        let live = Self::discover(&self.root)?.context("the repository is gone")?;
        Ok(Scratch { live, home, root, env, loans, mirrored: BTreeSet::new(), _lock: lock })
    }

    pub fn remove_scratch(&self) -> Result<()> {
        for home in self.scratch_homes()?.iter().filter(|home| is_our_folder(home)) {
            let _lock = lock(home)?;
            remove(home)?;
        }
        Ok(())
    }

    /// Best first. Inside the repository, tools that look upwards would find the live code.
    fn scratch_homes(&self) -> Result<Vec<PathBuf>> {
        let key = digest(self.root.as_os_str(), 16)?;
        let cache = etcetera::choose_base_strategy().ok().map(|folders| folders.cache_dir());
        let in_cache = cache.map(|cache| cache.join("auto-loop").join(&key));
        let homes = in_cache.into_iter().chain([env::temp_dir().join(format!("auto-loop-{key}"))]);
        let is_outside = |home: &PathBuf| {
            let existing = home.ancestors().find_map(|path| path.canonicalize().ok());
            existing.is_some_and(|real| !real.starts_with(&self.root))
        };
        Ok(homes.filter(is_outside).collect())
    }

    /// Tests that call git need a repository around them. This one shares our objects, which
    /// `git clone --shared` will not do for a shallow clone.
    fn prepare_repository(&self, root: &Path) -> Result<()> {
        let (git_dir, shared) = (root.join(".git"), self.repo.git.commondir());
        let head = self.head()?.map(|head| head.0);
        // Written last, so that a repository that was left half made is made again.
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
        let mut options = RepositoryInitOptions::new();
        options.external_template(false).object_format(self.repo.git.object_format());
        Repository::init_opts(root, options.ref_format(git2::RefFormat::Files))?;
        let objects = shared.join("objects").into_os_string().into_vec();
        fs_err::write(git_dir.join("objects/info/alternates"), objects)?;
        if self.repo.git.is_shallow() {
            fs_err::copy(shared.join("shallow"), git_dir.join("shallow"))?;
        }
        // Version numbers often come from `git describe`.
        let tags = self.repo.git.references_glob("refs/tags/*")?.flatten();
        let tags = tags.filter_map(|tag| Some(format!("{} {}\n", tag.target()?, tag.name().ok()?)));
        fs_err::write(git_dir.join("packed-refs"), tags.collect::<String>())?;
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
        Checkout { root: &self.root, env: &self.env, relocation }
    }

    /// Leaves the files of `tree` and what is borrowed, and nothing that an earlier run wrote.
    pub fn check_out(&mut self, tree: &TreeId) -> Result<()> {
        let switch = ["read-tree", "--reset", "-u", "--no-recurse-submodules", &tree.0];
        if git::output(self.git().args(switch)).is_err() {
            // A kill or a test may have left anything here: start afresh.
            remove(&self.root)?;
            self.mirrored.clear();
            self.live.prepare_repository(&self.root)?;
            git::output(self.git().args(switch))?;
        }

        let version = self.live.repo.version(tree)?;
        let is_free = |path: &RepoPath| version.entry(path).is_none_or(|it| it.is_submodule());
        let loans: BTreeMap<_, _> = self.loans.iter().filter(|(path, _)| is_free(path)).collect();
        let borrowed = loans.keys().map(|&path| path.clone()).collect();
        self.remove_strays(&borrowed)?;
        self.mirrored.retain(|path| borrowed.contains(path));

        let relocation = Relocation::new(&self.live.root, &self.root);
        let mut borrower = Borrower::new(&relocation, cargo_target(&self.home));
        for (path, &loan) in loans {
            if loan != Loan::Mirror || self.mirrored.insert(path.clone()) {
                borrower.borrow(&path.to_path(), loan)?;
            }
        }
        Ok(())
    }

    /// Takes borrowed files away until the next checkout.
    pub fn withhold(&self, files: &BTreeSet<RepoPath>) -> Result<()> {
        files.iter().try_for_each(|file| remove(&self.root.join(file.to_path())))
    }

    /// The live repository's git, for its filters, with our work tree and index.
    fn git(&self) -> Job {
        let off = ["core.sparseCheckout", "index.sparse", "core.fsmonitor", "core.untrackedCache"];
        let job = self.live.git_on(&self.root.join(".git/index")).dir(&self.root);
        let job = job.env("GIT_DIR", &self.live.git_dir).env("GIT_WORK_TREE", &self.root);
        job.args(off.iter().flat_map(|key| ["-c".to_owned(), format!("{key}=false")]))
    }

    /// Like `git clean -ffdx`, sparing `borrowed`.
    fn remove_strays(&self, borrowed: &BTreeSet<RepoPath>) -> Result<()> {
        let around: BTreeSet<_> = borrowed.iter().flat_map(RepoPath::folders).collect();
        let listing = git::output(self.git().args(["ls-files", "--others", "--directory", "-z"]))?;
        let mut strays: Vec<_> = git::records(&listing)
            .map(|path| RepoPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path)))
            .collect();
        while let Some(stray) = strays.pop() {
            let path = self.root.join(stray.to_path());
            if around.contains(&stray) && path.is_dir() && !path.is_symlink() {
                strays.extend(
                    fs_err::read_dir(path)?.flatten().map(|it| stray.child(it.file_name())),
                );
            } else if !borrowed.contains(&stray) {
                remove(&path)?;
            }
        }
        Ok(())
    }
}

/// Its own: with a shared one, the user's next run would use the scratch's binary.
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
    changes.extend(["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].map(|name| (name.into(), None)));
    changes
}
