//! A git repository has its objects, which are a [`Repo`], and a checkout of them, which is a
//! [`WorkTree`].
//!
//! git2 reads and writes objects and refs. Only the `git` program reads a work tree or writes an
//! index, because libgit2 runs no filters, misreads sparse checkouts and misses negated ignores.

mod bundle;
mod carry;
mod checkout;
mod exclusions;
mod git;
mod history;
mod line_edits;
mod locate;
mod merge;
mod quarantine;
mod stamp;
mod summary;
mod transfer;
mod trees;
mod work_tree;

use anyhow::Result;
use git2::{Oid, Repository};

pub use self::bundle::{BundleHeader, MAX_BUNDLE_BYTES, is_bundle};
pub use self::checkout::Checkout;
pub use self::exclusions::is_secret;
pub use self::locate::{Location, locate, real_path};
pub use self::merge::Merged;
pub use self::quarantine::Quarantine;
pub use self::stamp::Stamp;
pub use self::trees::{Delta, Edits, TreeItem, Version, edit_between};
pub use self::work_tree::landing::{Delivery, Landed};
#[cfg(test)]
pub use self::work_tree::tests::Sandbox;
pub use self::work_tree::times::FileTimes;
pub use self::work_tree::{
    Compiled, HookOptions, Hooks, IgnoredAt, Inventory, LaneCheckout, LaneStart, Omitted, Push,
    ReadWatch, Relocation, Scratch, SiblingEdit, Snapshot, WorkTree, users_root_behind,
};

/// A `Repo` holds the objects of a repository. Nothing here depends on what is checked out.
pub struct Repo {
    git: Repository,
}

impl Repo {
    fn oid(&self, hex: &str) -> Result<Oid> {
        Ok(Oid::from_str_ext(hex, self.git.object_format())?)
    }
}
