//! A lane's checkout is a private copy of the user's work tree, in which an agent can do no harm to
//! theirs.
//!
//! It is a repository of its own that reads the user's objects, since a linked work tree would share
//! their stash, refs and settings. Whatever git does not hold is copied, and never linked.

mod config;
mod copier;
mod environment;
mod home;
mod repository;

use std::path::{Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use anyhow::{Context, Result};

use self::copier::{Borrowed, Copier, Wanted};
use self::home::Home;
use self::repository::LaneRepository;
use super::WorkTree;
use super::borrowing::{Loan, Relocation, remove};
use super::status::{self, Ignored};
use crate::model::{CommitId, TreeId};

/// This is what a new lane starts from. All its objects are in the user's repository.
pub struct LaneStart<'a> {
    pub branch: &'a str,
    pub head: &'a CommitId,
    /// These are the files, with the user's uncommitted edits.
    pub tree: &'a TreeId,
}

pub struct LaneCheckout {
    root: PathBuf,
    is_new: bool,
    made_at: SystemTime,
    repository: LaneRepository,
    copier: Copier,
    borrowed: Vec<Borrowed>,
}

/// A submodule is one that the user has checked out, and the commit that the lane's copy starts at.
struct Submodule {
    repository: LaneRepository,
    commit: CommitId,
}

/// These methods are called on the user's work tree.
impl WorkTree {
    /// Returns where the lane's checkout is or will be.
    pub fn lane_root(&self, number: u32) -> Result<PathBuf> {
        Ok(Home::of(&self.root, number)?.root)
    }

    /// Makes the lane, unless it is there whole. Then its tracked files stay as they are, and it gets
    /// the ignored files that the user has added or changed since it was last opened.
    pub fn open_lane(&self, number: u32, start: &LaneStart) -> Result<LaneCheckout> {
        let home = Home::of(&self.root, number)?;
        let last_opened = home.last_opened();
        let opened = self.fill_lane(&home, start, last_opened);
        opened.map_err(|error| home.explain_failure(error))
    }

    /// Removes all the lanes of this work tree, and their scratch checkouts.
    pub fn remove_lanes(&self) -> Result<()> {
        Home::remove_all(&self.root)
    }

    fn fill_lane(
        &self,
        home: &Home,
        start: &LaneStart,
        last_opened: Option<SystemTime>,
    ) -> Result<LaneCheckout> {
        let is_new = last_opened.is_none();
        let first_made = home.begin_opening(is_new)?;
        let mut borrowed = environment::borrowed_environments(home);
        let mut moves: Vec<_> =
            borrowed.iter().map(|it| (it.from.clone(), it.to.clone())).collect();
        moves.push((self.root.clone(), home.root.clone()));
        let copier = Copier { moves, first_made };

        let mut repository = LaneRepository::of(self.reopened()?, &home.root, &copier.moves())?;
        repository.keep_as_it_is(home.global_config());
        let mut submodules = Vec::new();
        self.find_borrowed(start.tree, &home.root, &copier, &mut borrowed, &mut submodules)?;
        let plan = copier.plan(&borrowed, last_opened.map_or(Wanted::All, Wanted::ChangedSince));
        home.ensure_room(plan.bytes())?;

        let has_head = repository.restore()?;
        if is_new {
            // Git would fail if a folder appeared just as it was about to make it.
            plan.make_outer_folders()?;
            thread::scope(|scope| {
                let copying = scope.spawn(|| copier.copy(&plan));
                let checked_out = repository.check_out(start.tree);
                copying.join().ok().context("the copying of ignored files broke off")??;
                // A filter may be among the files that were still being copied.
                checked_out.or_else(|_| repository.check_out(start.tree))
            })?;
        } else {
            copier.copy(&plan)?;
        }
        for submodule in &submodules {
            submodule.open(is_new, &copier)?;
        }
        if !has_head {
            repository.reset(Some(start.branch), start.head)?;
        }
        home.finish_opening()?;
        let (root, made_at) = (home.root.clone(), SystemTime::now());
        Ok(LaneCheckout { root, is_new, made_at, repository, copier, borrowed })
    }

    /// Finds what a checkout of `tree` at `root` lacks, in this repository and in its submodules.
    fn find_borrowed(
        &self,
        tree: &TreeId,
        root: &Path,
        copier: &Copier,
        borrowed: &mut Vec<Borrowed>,
        submodules: &mut Vec<Submodule>,
    ) -> Result<()> {
        let version = self.repo.version(tree)?;
        let mut loans = self.loans()?;
        loans.extend(self.submodule_paths().into_iter().map(|path| (path, Loan::Copy)));
        for (path, loan) in loans {
            let (from, to) = (self.root.join(path.to_path()), root.join(path.to_path()));
            let is_blocked = |folder| version.entry(folder).is_some_and(|it| !it.is_folder());
            match version.entry(&path) {
                None if !path.folders().iter().any(is_blocked) => {
                    borrowed.push(Borrowed { from, to, loan })
                }
                Some(item) if item.is_submodule() => {
                    let Some(live) = Self::at(&from) else { continue };
                    let recorded = Some(CommitId(item.id.to_string()));
                    let recorded = recorded.filter(|it| live.repo.find_commit(it).is_ok());
                    let Some(commit) = recorded.or(live.head()?) else { continue };
                    let tree = live.repo.tree_of(Some(&commit))?;
                    let repository = LaneRepository::of(live.reopened()?, &to, &copier.moves())?;
                    submodules.push(Submodule { repository, commit });
                    live.find_borrowed(&tree, &to, copier, borrowed, submodules)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn reopened(&self) -> Result<Self> {
        Self::at(&self.root).or(Self::discover(&self.root)?).context("the repository is gone")
    }
}

impl Submodule {
    /// Gives the lane this submodule, with the user's uncommitted edits if the lane is new.
    fn open(&self, is_new: bool, copier: &Copier) -> Result<()> {
        let (live, root) = (&self.repository.live, self.repository.root());
        if self.repository.restore()? {
            return Ok(());
        }
        if is_new {
            self.repository.check_out(&live.repo.tree_of(Some(&self.commit))?)?;
            let listed = status::list(live.git(), Ignored::Omit)?;
            for edited in listed.iter().filter(|it| !it.is_repository).map(|it| it.path.to_path()) {
                remove(&root.join(&edited))?;
                copier.copy_exactly(&live.root.join(&edited), &root.join(&edited))?;
            }
        }
        self.repository.reset(None, &self.commit)
    }
}

impl LaneCheckout {
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Tells whether the lane was made when it was opened.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Returns a time after the last write that opening the lane made.
    pub fn made_at(&self) -> SystemTime {
        self.made_at
    }

    /// Undoes whatever was done with git, and leaves the files alone. HEAD is then on `branch` at
    /// `head`, with nothing staged.
    pub fn reset_git(&self, branch: &str, head: &CommitId) -> Result<()> {
        self.repository.restore()?;
        self.repository.reset(Some(branch), head)
    }

    /// Brings back the borrowed files and folders that are gone, as after `git clean -fdx`. Cargo makes
    /// its own folder again.
    pub fn borrow_missing(&self) -> Result<()> {
        let is_missing =
            |it: &&Borrowed| it.loan != Loan::CargoTarget && it.to.symlink_metadata().is_err();
        self.copier.copy(&self.copier.plan(self.borrowed.iter().filter(is_missing), Wanted::All))
    }

    /// Returns the shell line with the lane's paths in place of the user's.
    pub fn relocated(&self, command: &str) -> String {
        let moved = Relocation::apply_all(&self.copier.moves(), command.into());
        String::from_utf8_lossy(&moved).into_owned()
    }
}
