//! A state folder ignores itself in git, and no symlink in it is ever followed.
//!
//! A clone or an agent can leave a symlink under any of our names. So each operation opens the
//! folder afresh and works relative to that handle, and a `name` is always a single component.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use fs_err::File;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use serde::de::DeserializeOwned;

use crate::refusal::Refusal;

const GITIGNORE: &str = ".gitignore";
const PIECE: usize = 16 << 10;

/// Writing makes the folder if it is not there, as after `git clean`. Reading makes nothing.
#[derive(Debug, Clone)]
pub struct Folder {
    path: PathBuf,
    parent: Option<Box<Folder>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The write survives a power cut.
    Synced,
    /// The write survives the death of this process.
    Cached,
}

impl Folder {
    pub fn at(path: PathBuf) -> Self {
        Self { path, parent: None }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn ensure(&self) -> Result<()> {
        self.make().map(drop)
    }

    /// Returns a subfolder, which is made if need be.
    pub fn child(&self, name: &str) -> Result<Self> {
        let child = Self { path: self.path.join(name), parent: Some(Box::new(self.clone())) };
        child.ensure()?;
        Ok(child)
    }

    pub fn exists(&self, name: &str) -> bool {
        matches!(self.find(), Ok(Some(folder)) if stat(&folder, name).is_ok())
    }

    /// Returns when an entry was last written, by the file system's clock.
    pub fn modified(&self, name: &str) -> Option<SystemTime> {
        self.path.join(name).symlink_metadata().ok()?.modified().ok()
    }

    pub fn is_older(&self, name: &str, age: Duration) -> bool {
        self.modified(name).and_then(|time| time.elapsed().ok()) > Some(age)
    }

    /// Returns `stem` and `ending`, with a number between them if that name is taken. Names sort by
    /// age.
    pub fn unused_name(&self, stem: &str, ending: &str) -> String {
        let numbered = (2..).map(|number| format!("{stem}_{number:03}{ending}"));
        let mut names = [format!("{stem}{ending}")].into_iter().chain(numbered);
        names.find(|name| !self.exists(name)).unwrap_or_default()
    }

    /// Returns the names of its entries, sorted.
    pub fn names(&self) -> Result<Vec<String>> {
        if self.find()?.is_none() {
            return Ok(Vec::new());
        }
        let mut names = fs_err::read_dir(&self.path)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    /// Opens a file for reading, if it is there.
    pub fn open(&self, name: &str) -> Result<Option<File>> {
        let Some(folder) = self.find()? else { return Ok(None) };
        if_present(self.open_file(&folder, name, OFlags::RDONLY))
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.read_at_most(name, u64::MAX)
    }

    /// Returns what a file of JSON holds, unless it is missing or damaged.
    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let text = self.read(name)?.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    /// Reads no more than `most` bytes. Others write some of our files, and may make them any size.
    pub fn read_at_most(&self, name: &str, most: u64) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.open(name)? else { return Ok(None) };
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most).try_into()?);
        file.file().take(most).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// Tells whether the file is there with just these bytes. The file is never held in memory.
    pub fn holds(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        let Some(mut file) = self.open(name)? else { return Ok(false) };
        let mut buffer = [0; PIECE];
        let mut is_next = |piece: &[u8]| {
            file.read_exact(&mut buffer[..piece.len()]).is_ok() && buffer.starts_with(piece)
        };
        Ok(bytes.chunks(PIECE).all(&mut is_next) && file.metadata()?.len() == bytes.len() as u64)
    }

    /// Opens a file for appending and reading, made if need be.
    pub fn open_append(&self, name: &str) -> Result<File> {
        self.open_file(&self.make()?, name, OFlags::RDWR | OFlags::APPEND | OFlags::CREATE)
    }

    /// Replaces a file in one step. A kill leaves the old bytes or the new ones, never a mixture.
    pub fn replace(&self, name: &str, bytes: &[u8], durability: Durability) -> Result<()> {
        self.replace_in(&self.make()?, name, bytes, durability)
    }

    /// Moves a file or a subfolder, over any file that has the new name.
    pub fn rename(&self, name: &str, into: &Self, new_name: &str) -> Result<()> {
        fs::renameat(self.make()?, name, into.make()?, new_name)
            .with_context(|| self.failed_to("move", name))
    }

    /// Removes a file, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        let Some(folder) = self.find()? else { return Ok(()) };
        let removed = fs::unlinkat(folder, name, AtFlags::empty());
        if_present(removed.with_context(|| self.failed_to("remove", name))).map(drop)
    }

    fn find(&self) -> Result<Option<OwnedFd>> {
        match &self.parent {
            None => self.find_in(fs::CWD),
            Some(parent) => parent.find()?.map_or(Ok(None), |parent| self.find_in(parent.as_fd())),
        }
    }

    fn make(&self) -> Result<OwnedFd> {
        if let Some(parent) = &self.parent {
            return self.make_in(parent.make()?.as_fd());
        }
        let folder = self.make_in(fs::CWD)?;
        let is_ignored = stat(&folder, GITIGNORE)
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_file() && stat.st_size > 0);
        if !is_ignored {
            self.replace_in(&folder, GITIGNORE, b"*\n", Durability::Cached)?;
        }
        Ok(folder)
    }

    fn find_in(&self, parent: BorrowedFd) -> Result<Option<OwnedFd>> {
        if_present(self.open_in(parent))
    }

    fn make_in(&self, parent: BorrowedFd) -> Result<OwnedFd> {
        if let Some(folder) = self.find_in(parent)? {
            return Ok(folder);
        }
        match fs::mkdirat(parent, self.name_in_parent(), Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(Errno::EXIST) => self.open_in(parent),
            Err(error) => Err(error).context(format!("failed to make `{}`", self.path.display())),
        }
    }

    fn open_in(&self, parent: BorrowedFd) -> Result<OwnedFd> {
        open_no_follow(parent, self.name_in_parent(), &self.path, OFlags::DIRECTORY)
    }

    fn name_in_parent(&self) -> &Path {
        self.parent.as_ref().and(self.path.file_name()).map_or(&self.path, Path::new)
    }

    fn open_file(&self, folder: &OwnedFd, name: &str, flags: OFlags) -> Result<File> {
        let path = self.path.join(name);
        let file = open_no_follow(folder.as_fd(), Path::new(name), &path, flags)?;
        Ok(File::from_parts(file.into(), path))
    }

    fn replace_in(
        &self,
        folder: &OwnedFd,
        name: &str,
        bytes: &[u8],
        durability: Durability,
    ) -> Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let draft = format!(".{name}.{}-{number}.tmp", std::process::id());
        let mut file =
            self.open_file(folder, &draft, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)?;

        let mut write = || -> io::Result<()> {
            file.write_all(bytes)?;
            if durability == Durability::Synced {
                file.sync_data()?;
            }
            fs::renameat(folder, &draft, folder, name)?;
            if durability == Durability::Synced {
                fs::fsync(folder)?;
            }
            Ok(())
        };
        write().with_context(|| self.failed_to("write", name)).inspect_err(|_| {
            // On a full disk, the draft is the space that we can give back.
            fs::unlinkat(folder, &draft, AtFlags::empty()).ok();
        })
    }

    fn failed_to(&self, verb: &str, name: &str) -> String {
        format!("failed to {verb} `{}`", self.path.join(name).display())
    }
}

/// Opens `name` in `folder`. `path` is what errors call it.
fn open_no_follow(folder: BorrowedFd, name: &Path, path: &Path, flags: OFlags) -> Result<OwnedFd> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::openat(folder, name, flags, Mode::from_raw_mode(0o666)).map_err(|error| {
        let path = path.display();
        let is_symlink = || fs::readlinkat(folder, name, Vec::new()).is_ok();
        if error != Errno::NOENT && is_symlink() {
            Refusal::new(format!("`{path}` is a symlink, and auto-loop keeps no state behind one"))
                .hint("remove the link; what it points to has not been touched")
                .into()
        } else {
            anyhow::Error::new(error).context(format!("failed to open `{path}`"))
        }
    })
}

fn stat(folder: &OwnedFd, name: &str) -> rustix::io::Result<fs::Stat> {
    fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
}

fn if_present<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.downcast_ref() == Some(&Errno::NOENT) => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::Durability::{Cached, Synced};
    use super::*;

    fn state_folder() -> (TempDir, Folder) {
        let root = TempDir::new().unwrap();
        let folder = Folder::at(root.path().join("state"));
        (root, folder)
    }

    fn is_refused<T>(result: Result<T>) -> bool {
        result.is_err_and(|error| error.is::<Refusal>())
    }

    #[test]
    fn reading_makes_nothing() {
        let (_root, folder) = state_folder();
        assert_eq!(folder.read("a").unwrap(), None);
        assert!(!folder.exists("a"));
        assert!(folder.names().unwrap().is_empty());
        folder.remove("a").unwrap();
        assert!(!folder.path().exists());
    }

    #[test]
    fn writing_brings_back_a_deleted_folder_and_its_gitignore() {
        let (_root, folder) = state_folder();
        let logs = folder.child("logs").unwrap();
        fs_err::remove_dir_all(folder.path()).unwrap();

        logs.replace("a", b"old", Cached).unwrap();
        logs.replace("a", b"new", Synced).unwrap();
        logs.open_append("a").unwrap().write_all(b"er").unwrap();

        assert_eq!(logs.read("a").unwrap().unwrap(), b"newer");
        assert_eq!(logs.names().unwrap(), ["a"]);
        assert_eq!(folder.read(GITIGNORE).unwrap().unwrap(), b"*\n");
    }

    #[test]
    fn a_failed_replacement_leaves_no_draft() {
        let (_root, folder) = state_folder();
        folder.child("taken").unwrap();
        assert!(folder.replace("taken", b"new", Cached).is_err());
        assert_eq!(folder.names().unwrap(), [GITIGNORE, "taken"]);
    }

    #[test]
    fn a_folder_swapped_for_a_symlink_is_refused() {
        let (root, folder) = state_folder();
        let logs = folder.child("logs").unwrap();
        logs.replace("a", b"kept", Cached).unwrap();
        let elsewhere = root.path().join("elsewhere");
        fs_err::rename(folder.path(), &elsewhere).unwrap();
        symlink(&elsewhere, folder.path()).unwrap();

        assert!(is_refused(folder.ensure()));
        assert!(is_refused(logs.read("a")));
        assert!(is_refused(logs.replace("a", b"lost", Cached)));
        assert!(is_refused(logs.open_append("a")));
        assert!(is_refused(logs.remove("a")));
        assert_eq!(fs_err::read(elsewhere.join("logs/a")).unwrap(), b"kept");
    }

    #[test]
    fn symlinks_inside_are_refused_or_replaced() {
        let (root, folder) = state_folder();
        let target = root.path().join("target");
        fs_err::write(&target, "kept").unwrap();
        fs_err::create_dir(folder.path()).unwrap();
        symlink(&target, folder.path().join("file")).unwrap();
        symlink(&target, folder.path().join(GITIGNORE)).unwrap();
        symlink(root.path(), folder.path().join("subfolder")).unwrap();
        symlink(root.path().join("absent"), folder.path().join("dangling")).unwrap();

        assert!(is_refused(folder.read("file")));
        assert!(is_refused(folder.open_append("file")));
        assert!(is_refused(folder.open_append("dangling")));
        assert!(is_refused(folder.child("subfolder")));
        folder.replace("file", b"ours", Cached).unwrap();

        assert_eq!(folder.read("file").unwrap().unwrap(), b"ours");
        assert_eq!(folder.read(GITIGNORE).unwrap().unwrap(), b"*\n");
        assert_eq!(fs_err::read(target).unwrap(), b"kept");
        assert!(!root.path().join("absent").exists());
    }
}
