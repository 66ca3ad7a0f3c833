//! Edits that git does not show, and that a snapshot therefore lacks.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;

use super::status::{self, Ignored, Tracking};
use super::{Repo, Sides, git};
use crate::cycle::RepoPath;

impl Repo {
    /// Files written after `time` that can change a test's result unseen: tracked ones that the
    /// index says not to look at, and ignored ones that steer the runner.
    pub fn hidden_edits(&self, sides: &Sides, time: SystemTime) -> Result<BTreeSet<RepoPath>> {
        let index = git::output(self.git().args(["ls-files", "-v", "-z"]))?;
        let unwatched = git::records(&index).filter_map(|record| match record {
            [b'S' | b'a'..=b'z', b' ', path @ ..] => Some(RepoPath::from_bytes(path)),
            _ => None,
        });
        let listed = status::list(self.git(), Ignored::List)?.into_iter();
        let ignored = listed.filter(|it| it.tracking == Tracking::Ignored).map(|it| it.path);
        let is_written = |path: &RepoPath| {
            let file = self.root.join(path.to_path()).symlink_metadata();
            file.is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|at| at > time))
        };
        let steering = ignored.filter(|path| sides.is_runner_config(path));
        Ok(unwatched.chain(steering).filter(is_written).collect())
    }
}
