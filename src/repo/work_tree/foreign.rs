//! Finds the files of a change from outside that must not be written to a work tree.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{WorkTree, git};
use crate::model::{RepoPath, TreeId};
use crate::process::Termination;
use crate::repo::Repo;
use crate::repo::exclusions::is_our_state;

impl WorkTree {
    /// Returns the files of a change in `source` that no snapshot would hold, or that would replace such a file.
    ///
    /// `snapshot` is this work tree's.
    pub fn unwritable(
        &self,
        source: &Repo,
        [from, to]: [&TreeId; 2],
        snapshot: &TreeId,
    ) -> Result<BTreeSet<RepoPath>> {
        let (deltas, seen) = (source.deltas(from, to)?, self.repo.version(snapshot)?);
        let is_in_the_way = |path: &RepoPath, is_folder_wanted: bool| {
            let found = self.root.join(path.to_path()).symlink_metadata();
            seen.entry(path).is_none() && found.is_ok_and(|it| !(is_folder_wanted && it.is_dir()))
        };
        let added = deltas.iter().filter(|(_, it)| it.old.is_none()).map(|(path, _)| path);
        let (blocked, free): (Vec<_>, Vec<_>) = added.partition(|path| {
            is_in_the_way(path, false) || path.folders().iter().any(|it| is_in_the_way(it, true))
        });
        let mut files: BTreeSet<_> = blocked.into_iter().cloned().collect();
        files.extend(deltas.keys().filter(|path| is_our_state(path)).cloned());
        files.extend(source.excluded_files(from, to)?.into_iter().map(|it| it.path));
        files.extend(self.ignored_among(&free)?);
        Ok(files)
    }

    fn ignored_among(&self, files: &[&RepoPath]) -> Result<Vec<RepoPath>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let job = self.git().args(["check-ignore", "-z", "--stdin"]);
        let answer = job.stdin(git::path_list(files.iter().copied())).capture()?;
        Ok(match answer.exit {
            Termination::Code(0 | 1) => {
                git::records(&answer.stdout).map(RepoPath::from_bytes).collect()
            }
            // Git refuses a path that leads through a link or into a submodule.
            _ => files.iter().copied().cloned().collect(),
        })
    }
}
