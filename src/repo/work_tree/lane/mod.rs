//! A lane's checkout is a private copy of the user's work tree, in which an agent can do no harm to
//! theirs.
//!
//! It is a repository of its own that reads the user's objects, since a linked work tree would share
//! their stash, refs and settings. Whatever git does not hold is copied, and never linked.

mod config;
mod copier;
mod environment;
mod holdings;
mod home;
mod manifests;
mod nested;
mod python;
mod repository;
mod siblings;
mod visit;

use std::path::{Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use anyhow::{Context, Result};

use self::copier::{Borrowed, Copier, CopyList, Wanted};
use self::holdings::Holdings;
use self::home::Home;
use self::manifests::Manifests;
use self::nested::Nested;
use self::repository::LaneRepository;
use self::siblings::Sibling;
pub use self::siblings::SiblingEdit;
use super::WorkTree;
use super::borrowing::{Loan, Relocation};
use crate::model::{CommitId, TreeId};

/// This is what a new lane starts from. All its objects are in the user's repository.
pub struct LaneStart<'a> {
    pub branch: &'a str,
    pub head: &'a CommitId,
    /// These are the files, with the user's uncommitted edits.
    pub tree: &'a TreeId,
}

pub struct LaneCheckout {
    number: u32,
    root: PathBuf,
    is_new: bool,
    made_at: SystemTime,
    repository: LaneRepository,
    copier: Copier,
    holdings: Holdings,
    siblings: Vec<Sibling>,
    manifests: Manifests,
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

    /// Makes sure that the lane is made anew when it is next opened.
    pub fn forget_lane(&self, number: u32) -> Result<()> {
        Home::of(&self.root, number)?.forget()
    }

    pub fn remove_lane(&self, number: u32) -> Result<()> {
        Home::of(&self.root, number)?.remove()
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
        let (root, is_new) = (home.root.clone(), last_opened.is_none());
        let first_made = home.begin_opening(is_new)?;
        let siblings = self.siblings(start.tree, &root)?;
        let mut holdings =
            Holdings { borrowed: environment::borrowed_environments(home), ..Holdings::default() };
        let outside = holdings.borrowed.iter().chain(siblings.iter().map(|it| &it.borrowed));
        let moves =
            outside.flat_map(|it| self.spellings(&it.from).map(|from| (from, it.to.clone())));
        let moves = moves.chain([(self.root.clone(), root.clone())]);
        let mut copier = Copier { moves: moves.collect(), first_made: Some(first_made) };

        let mut repository = LaneRepository::of(self.reopened()?, &root, &copier.moves())?;
        repository.keep_as_it_is(home.global_config());
        holdings.add(self, start.tree, &root, &copier)?;
        copier.follow_linked_dependencies(&holdings.borrowed);
        let plan =
            copier.plan(&holdings.borrowed, last_opened.map_or(Wanted::All, Wanted::ChangedSince));
        home.ensure_room(plan.bytes())?;

        let had_repository = repository.restore()?;
        siblings.iter().try_for_each(|sibling| sibling.renew(&copier))?;
        self.lend_neighbours(&root)?;
        if is_new {
            check_out_while_copying(&repository, start.tree, &copier, &plan)?;
            // A file of the tree may have taken such a folder's place.
            holdings.folders.iter().for_each(|folder| _ = fs_err::create_dir_all(folder));
        } else {
            copier.copy(&plan)?;
        }
        holdings.nested.iter().try_for_each(Nested::open)?;
        if !had_repository {
            repository.reset(Some(start.branch), start.head)?;
        }
        home.finish_opening()?;
        let made_at = SystemTime::now();
        let manifests =
            Manifests::among(&self.repo.files_of(start.tree)?, &self.root, &root, first_made);
        Ok(LaneCheckout {
            number: home.number,
            root,
            is_new,
            made_at,
            repository,
            copier,
            holdings,
            siblings,
            manifests,
        })
    }

    /// Returns the ways in which tools write `outside`: as it is, and by way of the project, as in `/app/../env`.
    fn spellings(&self, outside: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let mut levels = self.root.ancestors().enumerate();
        let by_project = levels.find_map(|(climbs, folder)| {
            Some(self.root.join("../".repeat(climbs)).join(outside.strip_prefix(folder).ok()?))
        });
        [outside.to_owned()].into_iter().chain(by_project)
    }

    fn reopened(&self) -> Result<Self> {
        Self::at(&self.root).or(Self::discover(&self.root)?).context("the repository is gone")
    }
}

fn check_out_while_copying(
    repository: &LaneRepository,
    tree: &TreeId,
    copier: &Copier,
    plan: &CopyList,
) -> Result<()> {
    // Git would fail if a folder appeared just as it was about to make it.
    plan.make_outer_folders()?;
    thread::scope(|scope| {
        let copying = scope.spawn(|| copier.copy(plan));
        let checked_out = repository.check_out(tree);
        copying.join().ok().context("the copying of ignored files broke off")??;
        // A filter may be among the files that were still being copied.
        checked_out.or_else(|_| repository.check_out(tree))
    })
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
        self.holdings.nested.iter().try_for_each(Nested::undo_own_commits)?;
        self.repository.reset(Some(branch), head)
    }

    pub fn edits_to_siblings(&self) -> Vec<SiblingEdit> {
        self.siblings.iter().flat_map(Sibling::edits).collect()
    }

    /// Brings back the borrowed files and folders that are gone, as after `git clean -fdx`. Cargo makes
    /// its own folder again. Edits to the copies of sibling folders are undone.
    pub fn borrow_missing(&self) -> Result<()> {
        let is_missing =
            |it: &&Borrowed| it.loan != Loan::CargoTarget && it.to.symlink_metadata().is_err();
        let missing: Vec<_> = self.holdings.borrowed.iter().filter(is_missing).collect();
        if !missing.is_empty() {
            self.copier.copy(&self.copier.plan(missing.iter().copied(), Wanted::All))?;
            let is_back =
                |it: &&Nested| missing.iter().any(|missing| missing.to == it.repository.root());
            self.holdings.nested.iter().filter(is_back).try_for_each(Nested::open)?;
        }
        self.siblings.iter().try_for_each(|sibling| sibling.renew(&self.copier))
    }

    /// Rewrites the paths in manifests and lock files that hold only from the lane's own place.
    pub fn mend_manifests(&self) -> Result<()> {
        self.manifests.mend()
    }

    /// Returns the shell line with the lane's paths in place of the user's.
    pub fn relocated(&self, command: &str) -> String {
        let moved = Relocation::apply_all(&self.copier.moves(), command.into());
        String::from_utf8_lossy(&moved).into_owned()
    }
}
