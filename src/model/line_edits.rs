//! Line edits say which lines a change removed and added, file by file.

use std::collections::BTreeMap;

use super::RepoPath;

/// A file edit is one changed file before and after. The two paths differ if it was renamed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileEdit {
    pub before: EditedLines,
    pub after: EditedLines,
}

/// Edited lines are those of one version of a file that the other version lacks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct EditedLines {
    pub path: RepoPath,
    /// This maps each line's number to its text without indentation.
    pub lines: BTreeMap<u32, String>,
}

impl EditedLines {
    /// Returns the place of a line among those that both versions have, or `None` if it was edited.
    /// An untouched line has the same place in both, however far it has shifted.
    pub fn place_among_kept(&self, line: u32) -> Option<usize> {
        let edited_above = self.lines.range(..line).count();
        (!self.lines.contains_key(&line)).then(|| line as usize - edited_above)
    }
}
