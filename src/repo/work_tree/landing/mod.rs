//! Moves the user's branch forward while they go on working, and updates only the files concerned.
//!
//! All that takes time is done first, aside and with no lock. Git's locks are then held for a few
//! renames: the files, the index, and last the ref. With the ref first, a kill and the user's
//! `git commit -a` would silently undo the work.

mod aside;
mod disk;
mod entries;
mod locks;
mod plan;
#[cfg(test)]
mod tests;
mod waits;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::aside::Aside;
use self::locks::Locks;
use self::plan::{DeliveryProgress, LandingPlan};
use super::WorkTree;
use super::branches::ref_of;
use super::lock_intent::{LockIntent, stays_locked};
use crate::model::{CommitId, RepoPath, TreeId};
use crate::process::crash_point;
use crate::refusal::Refusal;
use crate::repo::Stamp;

/// A landing starts again at most this often when the user gets in between its look and its locks.
const ATTEMPTS: usize = 3;

/// A delivery is what a landing brings to the user's branch and files.
#[derive(Debug, Clone, Copy)]
pub struct Delivery<'a> {
    pub branch: &'a str,
    pub from: &'a CommitId,
    /// This is `from`, or a descendant of it.
    pub to: &'a CommitId,
    /// These are the same two states with the user's uncommitted edits of the run's start, and any
    /// edits of the run's that could not be committed.
    pub files_from: &'a TreeId,
    pub files_to: &'a TreeId,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Landed {
    /// The branch has the commits. The run's uncommitted edits to these files are not on disk.
    Done {
        unwritten: BTreeSet<RepoPath>,
    },
    BranchMoved,
    Waits(Refusal),
}

/// This records a landing from its first write until its ref has moved.
#[derive(Serialize, Deserialize)]
struct Begun {
    from: CommitId,
    to: CommitId,
    files_to: TreeId,
}

/// This is how the branch stands, when nothing keeps a landing from it.
#[derive(PartialEq)]
struct Standing {
    tip: CommitId,
    is_checked_out: bool,
}

impl WorkTree {
    /// Lands `delivery`, or touches nothing. After a kill at any point, a second call finishes the
    /// job. No hook runs.
    pub fn land(&self, delivery: &Delivery) -> Result<Landed> {
        self.recover()?;
        let begun = self.begun().filter(|begun| begun.from == *delivery.from);
        match &begun {
            // The files may be as an earlier, shorter delivery left them, so that one goes first.
            Some(Begun { to, files_to, .. })
                if (to, files_to) != (delivery.to, delivery.files_to)
                    && self.repo.has_tree(files_to)
                    && self.repo.is_ancestor(to, delivery.to)? =>
            {
                let first = self.land_once(&Delivery { to, files_to, ..*delivery }, true)?;
                let Landed::Done { unwritten: earlier } = first else { return Ok(first) };
                let rest = Delivery { from: to, files_from: files_to, ..*delivery };
                Ok(match self.land_once(&rest, false)? {
                    Landed::Done { unwritten } => Landed::Done { unwritten: &unwritten | &earlier },
                    unfinished => unfinished,
                })
            }
            _ => self.land_once(delivery, begun.is_some()),
        }
    }

    fn land_once(&self, delivery: &Delivery, was_begun: bool) -> Result<Landed> {
        for _ in 0..ATTEMPTS {
            if let Some(landed) = self.attempt(delivery, was_begun)? {
                return Ok(landed);
            }
        }
        Ok(Landed::Waits(waits::busy()))
    }

    /// Returns `None` if the user changed something that the attempt relied on.
    fn attempt(&self, delivery: &Delivery, was_begun: bool) -> Result<Option<Landed>> {
        let standing = match self.standing(delivery.branch)? {
            Ok(standing) => standing,
            Err(cause) => return Ok(Some(Landed::Waits(cause))),
        };
        let has_commits = self.repo.is_ancestor(delivery.to, &standing.tip)?;
        if !has_commits && standing.tip != *delivery.from {
            return Ok(Some(Landed::BranchMoved));
        }
        let name = ref_of(delivery.branch);
        let held =
            self.locks_of(&LockIntent::Land(name.clone())).into_iter().find(|it| stays_locked(it));
        if let Some(lock) = held.filter(|_| !has_commits) {
            return Ok(Some(Landed::Waits(waits::locked(&lock))));
        }

        let index = Stamp::at(&self.index_path());
        let plan = if standing.is_checked_out {
            let progress =
                DeliveryProgress { was_begun, tip: has_commits.then_some(&standing.tip) };
            self.plan_landing(delivery, progress)?
        } else {
            LandingPlan { unwritten: self.uncommitted_work(delivery)?, ..LandingPlan::default() }
        };
        let has_unseen =
            !plan.edited.is_empty() && !self.overlooked_by_index()?.is_disjoint(&plan.edited);
        if let Some(cause) = waits::for_files(&self.root, &plan, has_unseen) {
            return Ok(Some(Landed::Waits(cause)));
        }
        if let Some(folder) = plan.writes.iter().find_map(|it| it.unwritable_folder(&self.root)) {
            return Ok(Some(Landed::Waits(waits::unwritable(&folder))));
        }
        let done = Landed::Done { unwritten: plan.unwritten.clone() };
        if has_commits && plan.writes.is_empty() && plan.entries.is_empty() {
            self.forget_begun()?;
            return Ok(Some(done));
        }
        let aside = Aside::prepare(self, &plan, delivery.files_to)?;
        crash_point("landing-prepared");

        self.with_intent(&LockIntent::Land(name.clone()), || {
            let Some(locks) = Locks::take(self, &name)? else { return Ok(None) };
            crash_point("landing-locked");
            if self.standing(delivery.branch)?.as_ref() != Ok(&standing)
                || Stamp::at(&self.index_path()) != index
                || !plan.writes.iter().all(|write| write.is_safe(&self.root))
            {
                return Ok(None);
            }
            self.note_begun(delivery)?;
            if !aside.move_files_in()? {
                return Ok(None);
            }
            crash_point("landing-files-written");
            aside.move_index_in()?;
            crash_point("landing-index-updated");
            if !has_commits && !locks.move_ref(delivery.from, delivery.to)? {
                return Ok(None);
            }
            crash_point("landing-ref-moved");
            self.forget_begun()?;
            Ok(Some(done))
        })
    }

    /// Returns how `branch` stands, or why a landing must wait. It starts no child.
    fn standing(&self, branch: &str) -> Result<Result<Standing, Refusal>> {
        if let Some(operation) = self.open_operation() {
            return Ok(Err(operation));
        }
        if let Some(other) = self.other_user_of(branch) {
            return Ok(Err(waits::checked_out(branch, other.workdir().unwrap_or(other.path()))));
        }
        let is_checked_out = self.branch_ref()? == Some(ref_of(branch));
        let standing = self.branch_tip(branch)?.map(|tip| Standing { tip, is_checked_out });
        Ok(standing.ok_or_else(|| waits::deleted(branch)))
    }

    fn begun_path(&self) -> PathBuf {
        self.own_folder().join("landing")
    }

    fn begun(&self) -> Option<Begun> {
        serde_json::from_slice(&fs_err::read(self.begun_path()).ok()?).ok()
    }

    fn note_begun(&self, delivery: &Delivery) -> Result<()> {
        let Delivery { from, to, files_to, .. } = *delivery;
        let begun = Begun { from: from.clone(), to: to.clone(), files_to: files_to.clone() };
        let draft = self.begun_path().with_extension("new");
        fs_err::write(&draft, serde_json::to_vec(&begun)?)?;
        Ok(fs_err::rename(draft, self.begun_path())?)
    }

    fn forget_begun(&self) -> Result<()> {
        if self.begun_path().exists() {
            fs_err::remove_file(self.begun_path())?;
        }
        Ok(())
    }
}
