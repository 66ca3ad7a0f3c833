//! Tells whether a file of the run's holds text that exists only in the user's uncommitted work.

use std::collections::HashSet;

use crate::ecosystems::original_of;
use crate::model::RepoPath;

const PATCH_ENDINGS: [&str; 3] = [".patch", ".diff", ".rej"];
/// Anyone may write a line that is shorter than this, or that begins with one of these words.
const SHORTEST_TELLING_LINE: usize = 8;
const IMPORT_WORDS: [&str; 7] =
    ["import", "from", "use", "using", "package", "require", "#include"];

/// A passage of this size is not the same by chance, if it is all of a file, has left the user's file, or is in both.
const WHOLE_FILE: Size = Size { lines: 1, bytes: 16 };
const MOVED: Size = Size { lines: 2, bytes: 24 };
const REPEATED: Size = Size { lines: 3, bytes: 60 };

/// This file holds uncommitted work of the user's.
#[derive(Debug, Clone)]
pub struct UsersFile {
    pub path: RepoPath,
    pub without_edits: Vec<u8>,
    pub with_edits: Vec<u8>,
    pub now: Vec<u8>,
}

/// The cycle has written this file.
#[derive(Debug, Clone)]
pub struct RunsFile {
    pub path: RepoPath,
    pub before: Vec<u8>,
    pub now: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CopiedText {
    /// The file has a passage of the user's among other text.
    Passage,
    /// The file is a backup, a patch or a whole copy of the user's.
    Whole,
}

#[derive(Debug, Clone, Copy, Default)]
struct Size {
    lines: usize,
    bytes: usize,
}

/// This finds the user's edits to one file in the run's files.
pub struct UsersText<'a> {
    file: &'a UsersFile,
    added: HashSet<&'a [u8]>,
    /// These are the lines of `added` that are no longer in the user's file.
    removed: HashSet<&'a [u8]>,
}

impl<'a> UsersText<'a> {
    pub fn of(file: &'a UsersFile) -> Self {
        let [without, with, now] = [&file.without_edits, &file.with_edits, &file.now]
            .map(|text| lines(text).collect::<HashSet<_>>());
        let added = &with - &without;
        Self { file, removed: &added - &now, added }
    }

    /// Returns what `other` has of this text. `is_committed` tells whether a line is in the repository already.
    pub fn found_in(
        &self,
        other: &RunsFile,
        is_committed: &dyn Fn(&[u8]) -> bool,
    ) -> Option<CopiedText> {
        if self.added.is_empty() || other.path == self.file.path {
            return None;
        }
        let has = |wanted, size| has_passage(other, wanted, size, is_committed);
        let is_same = other.now == self.file.with_edits || other.now == self.file.now;
        let is_copy = is_same && (other.now.contains(&0) || self.is_telling(is_committed));
        if is_copy || self.is_backed_up_in(other) || self.is_patched_in(other) {
            return Some(CopiedText::Whole);
        }
        (has(&self.removed, MOVED) || has(&self.added, REPEATED)).then_some(CopiedText::Passage)
    }

    fn is_telling(&self, is_committed: &dyn Fn(&[u8]) -> bool) -> bool {
        let added = lines(&self.file.with_edits).filter(|line| self.added.contains(line));
        // A copy of a committed file with even one short line of the user's is no accident.
        let is_edit = !self.file.without_edits.is_empty();
        is_edit || reaches(added.filter(|it| !is_commonplace(it) && !is_committed(it)), WHOLE_FILE)
    }

    fn is_backed_up_in(&self, other: &RunsFile) -> bool {
        original_of(other.path.file_name()) == Some(self.file.path.file_name())
            && lines(&other.now).any(|line| self.added.contains(line))
    }

    fn is_patched_in(&self, other: &RunsFile) -> bool {
        let names_file = |line: &[u8]| {
            line.starts_with(b"+++ ")
                && String::from_utf8_lossy(line).contains(self.file.path.as_str())
        };
        let is_users = |line: &[u8]| {
            let unmarked = line.strip_prefix(b"+").or(line.strip_prefix(b"-")).unwrap_or(line);
            self.added.contains(unmarked.trim_ascii())
        };
        PATCH_ENDINGS.iter().any(|ending| other.path.as_str().ends_with(ending))
            && lines(&other.now).any(names_file)
            && lines(&other.now).any(is_users)
    }
}

/// Tells whether the cycle gave `file` a passage of `wanted` lines. Commonplace lines neither count nor end one.
fn has_passage(
    file: &RunsFile,
    wanted: &HashSet<&[u8]>,
    size: Size,
    is_committed: &dyn Fn(&[u8]) -> bool,
) -> bool {
    if !lines(&file.now).any(|line| wanted.contains(line)) {
        return false;
    }
    let old: HashSet<_> = lines(&file.before).collect();
    let telling: Vec<_> = lines(&file.now).filter(|line| !is_commonplace(line)).collect();
    let mut passages = telling.split(|line| !wanted.contains(line) || old.contains(line));
    // The repository is searched only for passages that are long enough.
    passages.any(|passage| {
        let passage = passage.iter().copied();
        reaches(passage.clone(), size) && reaches(passage.filter(|it| !is_committed(it)), size)
    })
}

fn reaches<'a>(mut lines: impl Iterator<Item = &'a [u8]>, size: Size) -> bool {
    let mut seen = Size::default();
    lines.any(|line| {
        seen = Size { lines: seen.lines + 1, bytes: seen.bytes + line.len() };
        seen.lines >= size.lines && seen.bytes >= size.bytes
    })
}

fn is_commonplace(line: &[u8]) -> bool {
    let first_word = line.split(u8::is_ascii_whitespace).next();
    line.len() < SHORTEST_TELLING_LINE
        || IMPORT_WORDS.iter().any(|word| first_word == Some(word.as_bytes()))
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty())
}
