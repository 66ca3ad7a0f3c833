//! Turns what `git status` listed into a tree, with as few runs of git as will do.

use std::fs::{File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use chrono::{NaiveDate, Utc};

use super::index::PrivateIndex;
use super::status::{ListedPath, Tracking};
use super::times::{COARSEST_TICK, FileTimes};
use super::{WorkTree, git};
use crate::model::{RepoPath, TreeId};
use crate::repo::Stamp;
use crate::repo::trees::{Edits, TreeItem};

/// Past this, reading the files costs more than the runs of git that it could save.
const MOST_BYTES_READ: u64 = 1 << 20;
/// This file records the last staging, since each hook is a new process and most find nothing changed.
const LAST_STAGED: &str = "last-staged";

/// A staging is a set of changes to make to the user's index, in a copy of it.
pub(super) struct Staging<'a> {
    pub head: &'a TreeId,
    pub index: Option<&'a File>,
    /// This is set if the index holds just what HEAD does.
    pub is_index_at_head: bool,
    pub removed: Vec<&'a ListedPath>,
    pub updated: Vec<&'a ListedPath>,
}

/// Inputs are all that a staging's tree depends on.
#[derive(Hash)]
struct Inputs<'a> {
    head: &'a TreeId,
    configuration: Vec<[Vec<u8>; 2]>,
    /// These are of the index, and of the attributes that no tree holds.
    stamps: [Option<Stamp>; 2],
    removed: Vec<&'a RepoPath>,
    updated: Vec<(&'a RepoPath, Content)>,
    /// A tree is stored anew each day, or git's collector would come to take it for garbage.
    day: NaiveDate,
}

#[derive(Hash)]
enum Content {
    /// Bytes tell small files apart, since a time can miss a write in the same tick of the clock.
    Read { bytes: Vec<u8>, is_executable: bool },
    /// The file was last written so long ago that another write would show in its stamp.
    Settled(Stamp),
}

impl Inputs<'_> {
    /// Returns the line which says that these inputs gave `tree`. Half of one line and half of
    /// another say nothing.
    fn record(&self, tree: &str) -> String {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one((self, tree));
        format!("{tree} {digest:016x}")
    }
}

impl WorkTree {
    /// Returns the tree that the index would hold after `staging`.
    pub(super) fn stage(&self, staging: &Staging) -> Result<TreeId> {
        let Some(inputs) = self.inputs_of(staging) else { return self.stage_in_copy(staging) };
        if let Some(tree) = self.last_staged_from(&inputs) {
            return Ok(tree);
        }
        let tree = if self.is_plain(staging, &inputs)? {
            self.stage_on_head(staging)?
        } else {
            self.stage_in_copy(staging)?
        };
        // A file that was written meanwhile may be in the tree as it is now.
        let record = inputs.record(&tree.0);
        if self.inputs_of(staging).is_some_and(|now| now.record(&tree.0) == record) {
            self.note_staged(&record).ok();
        }
        Ok(tree)
    }

    fn last_staged_from(&self, inputs: &Inputs) -> Option<TreeId> {
        let record = fs_err::read_to_string(self.own_folder().join(LAST_STAGED)).ok()?;
        let tree = TreeId(record.split_once(' ')?.0.to_owned());
        (inputs.record(&tree.0) == record && self.repo.has_tree(&tree)).then_some(tree)
    }

    /// Writes over the last record, which has the same length. Replacing the file would wait for the disk.
    fn note_staged(&self, record: &str) -> Result<()> {
        let path = self.make_own_folder()?.join(LAST_STAGED);
        let mut file = fs_err::OpenOptions::new().write(true).create(true).open(path)?;
        Ok(file.write_all(record.as_bytes())?)
    }

    /// Returns None if an updated path is a folder, or is large and has only just been written.
    fn inputs_of<'a>(&self, staging: &'a Staging) -> Option<Inputs<'a>> {
        let mut room = MOST_BYTES_READ;
        let mut content = |file: &RepoPath| {
            let path = self.root.join(file.to_path());
            let found = path.symlink_metadata().ok().filter(|it| !it.is_dir())?;
            if !found.is_file() || found.len() > room {
                let is_settled = FileTimes::of(&found).changed.elapsed().ok()? > COARSEST_TICK;
                return is_settled.then(|| Content::Settled(Stamp::of(&found)));
            }
            room -= found.len();
            let is_executable = is_executable(&found);
            Some(Content::Read { bytes: fs_err::read(path).ok()?, is_executable })
        };
        let updated = staging.updated.iter().map(|it| Some((&it.path, content(&it.path)?)));
        let attributes = self.repo.git.commondir().join("info/attributes").metadata().ok();
        let index = staging.index.and_then(|it| it.metadata().ok());
        Some(Inputs {
            head: staging.head,
            configuration: self.configuration().ok()?,
            stamps: [index, attributes].map(|it| it.as_ref().map(Stamp::of)),
            removed: staging.removed.iter().map(|it| &it.path).collect(),
            updated: updated.collect::<Option<_>>()?,
            day: Utc::now().date_naive(),
        })
    }

    /// Tells whether git would stage each file without a look at the index. It takes one for line
    /// endings, modes, the case of a new folder's name, and the attributes of a sparse checkout.
    fn is_plain(&self, staging: &Staging, inputs: &Inputs) -> Result<bool> {
        let head = self.repo.version(staging.head)?;
        let is_plain = |(listed, (path, content)): (&&ListedPath, &(&RepoPath, Content))| {
            let is_ordinary = |item: TreeItem| item.mode == TreeItem::FILE;
            let has_place = match (listed.tracking, path.folder()) {
                (Tracking::Committed, _) => head.entry(path).is_some_and(is_ordinary),
                (_, folder) => head.entry(path).is_none() && !head.names_in(&folder).is_empty(),
            };
            // `hash-object` reads one name a line, and unquotes it.
            let is_simple_name = !path.as_str().contains(['\n', '\r', '"']);
            let is_simple_content = matches!(content,
                Content::Read { bytes, is_executable: false } if !bytes.contains(&b'\r'));
            has_place && is_simple_name && is_simple_content
        };
        Ok(staging.is_index_at_head
            && !self.git_dir.join("info/sparse-checkout").exists()
            && staging.updated.iter().zip(&inputs.updated).all(is_plain))
    }

    /// Has git store the files, through its filters, and puts them into HEAD's tree.
    fn stage_on_head(&self, staging: &Staging) -> Result<TreeId> {
        let mut edits: Edits = staging.removed.iter().map(|it| (it.path.clone(), None)).collect();
        if !staging.updated.is_empty() {
            let names =
                staging.updated.iter().flat_map(|it| it.path.to_bytes().into_iter().chain(*b"\n"));
            let job = self.git_on(&self.index_path()).args(["hash-object", "-w", "--stdin-paths"]);
            // A file that has gone since it was listed is an error to this command alone.
            let Ok(ids) = git::line(job.stdin(Vec::from_iter(names))) else {
                return self.stage_in_copy(staging);
            };
            for (listed, id) in staging.updated.iter().zip(ids.lines()) {
                edits.insert(
                    listed.path.clone(),
                    Some(TreeItem { id: self.repo.oid(id)?, mode: TreeItem::FILE }),
                );
            }
        }
        self.repo.edited(staging.head, &edits)
    }

    fn stage_in_copy(&self, staging: &Staging) -> Result<TreeId> {
        let index = PrivateIndex::copy_of(self, staging.index)?;
        let update = |how: &[&str], files: &[&ListedPath]| -> Result<()> {
            if !files.is_empty() {
                let job = index
                    .git_without_checksum()
                    .arg("update-index")
                    .args(how)
                    .args(["-z", "--stdin"]);
                git::output(job.stdin(git::path_list(files.iter().map(|it| &it.path))))?;
            }
            Ok(())
        };
        update(&["--force-remove"], &staging.removed)?;
        update(&["--add", "--remove", "--replace"], &staging.updated)?;
        self.with_executable_scripts(&index.write_tree()?, staging)
    }

    /// Gives new scripts their execute bit, which git drops where `core.fileMode` is off. On a file
    /// system without modes every file has that bit, so a script is known by its first line.
    fn with_executable_scripts(&self, tree: &TreeId, staging: &Staging) -> Result<TreeId> {
        let version = self.repo.version(tree)?;
        let as_script = |listed: &&ListedPath| {
            let found = self.root.join(listed.path.to_path()).symlink_metadata().ok();
            found.filter(|it| listed.tracking == Tracking::Untracked && is_executable(it))?;
            let item = version.entry(&listed.path).filter(|it| it.mode == TreeItem::FILE)?;
            let script = TreeItem { mode: TreeItem::EXECUTABLE, ..item };
            self.repo.content(item)?.starts_with(b"#!").then(|| (listed.path.clone(), Some(script)))
        };
        let scripts: Edits = staging.updated.iter().filter_map(as_script).collect();
        if scripts.is_empty() { Ok(tree.clone()) } else { self.repo.edited(tree, &scripts) }
    }
}

fn is_executable(file: &Metadata) -> bool {
    file.permissions().mode() & 0o100 != 0
}
