//! A lane's home is the private folder that holds its checkout and what is kept beside it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Error, Result};
use indicatif::HumanBytes;
use tempfile::NamedTempFile;

use crate::refusal::Refusal;
use crate::repo::work_tree::borrowing::{
    LEVELS, homes, is_our_folder, make_private_folder, remove, root_in,
};
use crate::repo::work_tree::scratch;

const SUFFIX: &str = "-lanes";
/// These empty files are dated when the lane was first made, and when its last opening began. The
/// second has its name only once that opening has ended, so a lane without it is half made.
const MADE: &str = "made";
const OPENED: &str = "opened";
const OPENING: &str = "opening";
/// A disk with less room than this counts as full.
const SPARE_BYTES: u64 = 1 << 20;

pub struct Home {
    pub number: u32,
    folder: PathBuf,
    /// This is the root of the lane's checkout.
    pub root: PathBuf,
}

impl Home {
    /// Returns the home of a lane of the work tree at `live`, and makes its folder.
    pub fn of(live: &Path, number: u32) -> Result<Self> {
        let make = |lanes: PathBuf| -> Result<PathBuf> {
            make_private_folder(&lanes)?;
            make_private_folder(&lanes.join(number.to_string()))?;
            Ok(fs_err::canonicalize(lanes.join(number.to_string()))?)
        };
        let folder = homes(live, SUFFIX)?.into_iter().find_map(|lanes| make(lanes).ok());
        let refusal = Refusal::new("there is no folder in which to make a lane")
            .hint("set XDG_CACHE_HOME to a folder outside the repository, or use --in-place");
        let folder = folder.context(refusal)?;
        Ok(Self { number, root: root_in(&folder, live), folder })
    }

    pub fn remove_all(live: &Path) -> Result<()> {
        for lanes in homes(live, SUFFIX)?.iter().filter(|lanes| is_our_folder(lanes)) {
            for lane in fs_err::read_dir(fs_err::canonicalize(lanes)?)? {
                let folder = lane?.path();
                remove(&folder.join(OPENED))?;
                scratch::remove_all_of(&root_in(&folder, live))?;
            }
            remove(lanes)?;
        }
        Ok(())
    }

    /// Removes this home, and the folder of all lanes if no other is left.
    pub fn remove(&self) -> Result<()> {
        scratch::remove_all_of(&self.root)?;
        remove(&self.folder)?;
        self.folder.parent().map(fs_err::remove_dir);
        Ok(())
    }

    /// Marks the lane as half made.
    pub fn forget(&self) -> Result<()> {
        remove(&self.folder.join(OPENED))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns the file that stands in for the user's global git settings.
    pub fn global_config(&self) -> PathBuf {
        self.folder.join("gitconfig")
    }

    /// Writes a file in the home, replacing it whole, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, content: &[u8]) -> Result<PathBuf> {
        let (file, draft) = (self.folder.join(name), NamedTempFile::new_in(&self.folder)?);
        fs_err::create_dir_all(file.parent().unwrap_or(&self.folder))?;
        fs_err::write(&draft, content)?;
        draft.persist(&file)?;
        Ok(file)
    }

    /// Returns the folder for copies of environments that the user keeps outside the project.
    pub fn environments(&self) -> PathBuf {
        self.folder.join("env")
    }

    /// Returns the build folder that stands in for one that the user's projects share.
    pub fn cargo_target(&self) -> PathBuf {
        self.folder.join("target")
    }

    /// Returns when the lane was last opened, unless it is absent or half made.
    pub fn last_opened(&self) -> Option<SystemTime> {
        self.date_of(OPENED)
            .ok()
            .filter(|_| is_our_folder(&self.root) && self.date_of(MADE).is_ok())
    }

    /// Notes that an opening has begun, and returns when the lane was first made.
    pub fn begin_opening(&self, is_new: bool) -> Result<SystemTime> {
        if is_new {
            self.empty()?;
            fs_err::write(self.folder.join(MADE), "")?;
            fs_err::create_dir_all(&self.root)?;
        }
        fs_err::set_permissions(&self.root, Permissions::from_mode(0o700))?;
        remove(&self.folder.join(OPENING))?;
        fs_err::write(self.folder.join(OPENING), "")?;
        self.date_of(MADE)
    }

    pub fn finish_opening(&self) -> Result<()> {
        Ok(fs_err::rename(self.folder.join(OPENING), self.folder.join(OPENED))?)
    }

    fn empty(&self) -> Result<()> {
        let own = [OPENED, MADE].map(|name| self.folder.join(name));
        own.into_iter()
            .chain(self.root.ancestors().nth(LEVELS).map(Path::to_owned))
            .chain([self.environments(), self.cargo_target()])
            .try_for_each(|it| remove(&it))
    }

    fn date_of(&self, name: &str) -> Result<SystemTime> {
        Ok(fs_err::metadata(self.folder.join(name))?.modified()?)
    }

    /// Refuses unless the disk has room for `bytes` more.
    pub fn ensure_room(&self, bytes: u64) -> Result<()> {
        let free = fs2::available_space(&self.folder)?;
        if bytes.saturating_add(SPARE_BYTES) <= free {
            return Ok(());
        }
        let cause = format!(
            "the disk is too small for a lane: it needs {} more in {}, where {} is free",
            HumanBytes(bytes.saturating_add(SPARE_BYTES)),
            self.folder.display(),
            HumanBytes(free)
        );
        let refusal =
            Refusal::new(cause).hint("free some space, or set XDG_CACHE_HOME to a larger disk");
        Err(refusal.hint("or work in your own tree with --in-place").into())
    }

    /// Returns the reason why an opening failed with `error`, and frees the room that a half-made lane
    /// takes.
    pub fn explain_failure(&self, error: Error) -> Error {
        let reason = self.ensure_room(0).err().unwrap_or(error);
        if self.last_opened().is_none() {
            self.empty().ok();
        }
        reason
    }
}
