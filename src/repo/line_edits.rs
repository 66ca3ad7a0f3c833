//! Finds the lines that differ between two trees.

use anyhow::Result;
use git2::{DiffFile, DiffFindOptions, DiffOptions, Patch};

use super::Repo;
use crate::model::{EditedLines, FileEdit, RepoPath, TreeId};

impl Repo {
    /// Returns the edited lines of each file that differs, following renames as git does.
    pub fn line_edits(&self, from: &TreeId, to: &TreeId) -> Result<Vec<FileEdit>> {
        let [from, to] = [from, to].map(|tree| anyhow::Ok(self.git.find_tree(self.oid(&tree.0)?)?));
        let mut options = DiffOptions::new();
        options.context_lines(0);
        let mut diff = self.git.diff_tree_to_tree(Some(&from?), Some(&to?), Some(&mut options))?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;

        let side = |file: DiffFile| EditedLines {
            path: RepoPath::from_bytes(file.path_bytes().unwrap_or_default()),
            ..EditedLines::default()
        };
        let mut edits = Vec::new();
        for (index, delta) in diff.deltas().enumerate() {
            let mut edit =
                FileEdit { before: side(delta.old_file()), after: side(delta.new_file()) };
            if let Some(mut patch) = Patch::from_diff(&diff, index)? {
                patch.print(&mut |_, _, line| {
                    let text = String::from_utf8_lossy(line.content()).trim().to_owned();
                    match (line.origin(), line.old_lineno(), line.new_lineno()) {
                        ('-', Some(number), _) => edit.before.lines.insert(number, text),
                        ('+', _, Some(number)) => edit.after.lines.insert(number, text),
                        _ => None,
                    };
                    true
                })?;
            }
            edits.push(edit);
        }
        Ok(edits)
    }
}
