//! A work tree is one checkout of a repository: its files, its index and its HEAD.

mod borrowing;
mod branches;
mod commit;
mod foreign;
mod head;
mod hidden;
mod hooks;
mod index;
pub(super) mod landing;
mod lane;
mod lock_intent;
mod nested;
mod pins;
mod readiness;
mod reads;
mod remotes;
mod restore;
mod scratch;
mod snapshot;
mod staging;
mod stashes;
mod status;
mod surroundings;
#[cfg(test)]
pub mod tests;
pub(super) mod times;

use std::cell::Cell;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Once;

use anyhow::{Context, Result};
use git2::{ErrorCode, ObjectType, Oid, Repository, RepositoryOpenFlags};

pub use self::borrowing::{Relocation, users_root_behind};
pub use self::hooks::{HookOptions, Hooks};
pub use self::lane::{LaneCheckout, LaneStart, SiblingEdit};
pub use self::reads::ReadWatch;
pub use self::remotes::Push;
pub use self::scratch::{Compiled, Inventory, Scratch};
pub use self::snapshot::{IgnoredAt, Omitted, Snapshot};
use super::{Repo, git};
use crate::refusal::Refusal;

pub struct WorkTree {
    pub repo: Repo,
    root: PathBuf,
    git_dir: PathBuf,
    last_settings: Cell<Option<readiness::GitSettings>>,
}

impl WorkTree {
    /// Returns the work tree that holds `from`, or `None` outside git. It starts no child.
    pub fn discover(from: &Path) -> Result<Option<Self>> {
        allow_partial_clones();
        let opened = if env::var_os("GIT_DIR").is_some() {
            Repository::open_from_env()
        } else {
            let ceilings = env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
            Repository::open_ext(from, RepositoryOpenFlags::FROM_ENV, env::split_paths(&ceilings))
        };
        let git = match opened {
            Ok(git) => git,
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
            Err(error) if error.code() == ErrorCode::Owner => {
                let remedy = "if you trust it, run `git status` there and do what it says";
                return Err(Refusal::new(error.message()).hint(remedy).into());
            }
            Err(error) if error.message().starts_with("unsupported extension") => {
                let cause = format!("auto-loop cannot open this repository: {}", error.message());
                return Err(Refusal::new(cause).hint("run it in a plain `git clone` of it").into());
            }
            Err(error) => return Err(error).context("cannot open the git repository"),
        };
        Self::of(git).map(Some)
    }

    /// Returns the work tree whose root is `root`, whatever repository our variables name.
    fn at(root: &Path) -> Option<Self> {
        let flags = RepositoryOpenFlags::NO_SEARCH;
        Self::of(Repository::open_ext(root, flags, None::<&Path>).ok()?).ok()
    }

    fn of(git: Repository) -> Result<Self> {
        let root = git.workdir().ok_or_else(|| {
            Refusal::new("this repository has no work tree").hint("run auto-loop in a clone of it")
        })?;
        // Collecting drops the final slash that libgit2 adds.
        let (root, git_dir) = (root.components().collect(), git.path().components().collect());
        Ok(Self { repo: Repo { git }, root, git_dir, last_settings: Cell::default() })
    }

    pub fn init(folder: &Path) -> Result<Self> {
        git::output(git::program().dir(folder).args(["init", "--quiet"]))?;
        Self::discover(folder)?.context("`git init` left no repository")
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns this work tree's own git directory.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Returns auto-loop's folder in the git directory.
    fn own_folder(&self) -> PathBuf {
        self.git_dir.join("auto-loop")
    }

    fn make_own_folder(&self) -> Result<PathBuf> {
        fs_err::create_dir_all(self.own_folder())?;
        Ok(self.own_folder())
    }
}

/// Has libgit2 open a partial clone that an older git made. Today's git makes the same with no
/// extension, and the files that are checked out are never among the missing objects.
#[expect(unsafe_code, reason = "the option is global, and is set before any repository is opened")]
fn allow_partial_clones() {
    static ONCE: Once = Once::new();
    // SAFETY: every other thread that opens a repository waits here until this call is over.
    ONCE.call_once(|| drop(unsafe { git2::opts::set_extensions(&["partialclone"]) }));
}

/// Returns hex digits that stand for `name`, and are the same in every version of auto-loop.
fn digest(name: &OsStr, digits: usize) -> Result<String> {
    let id = Oid::hash_object(ObjectType::Blob, name.as_encoded_bytes())?;
    Ok(id.to_string()[..digits].to_owned())
}
