//! Finds the user's uncommitted text in the files that a cycle is about to commit.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::{CopiedText, RunsFile, UsersFile, UsersText};
use crate::engine::Engine;
use crate::model::{Concern, ConcernKind, RepoPath, TreeId};
use crate::text::some_of;

#[derive(Debug, Default)]
pub(in crate::engine) struct Copies {
    /// These new files only repeat the user's, so they stay out of the commit.
    pub left_out: BTreeSet<RepoPath>,
    /// This item names the files that are committed with the user's text in them.
    pub concern: Option<Concern>,
}

impl Engine<'_> {
    /// Returns those of `files` that hold, in `tree`, text from another file of the user's.
    pub(in crate::engine) fn copies_among(
        &self,
        files: &BTreeSet<RepoPath>,
        tree: &TreeId,
    ) -> Result<Copies> {
        let (repo, lane, ownership) = (self.project.repo(), &self.run.lane, &self.run.ownership);
        let Some(kept) = ownership.safekeeping.as_ref().filter(|_| lane.cycle.head.is_some())
        else {
            return Ok(Copies::default());
        };
        let read = |tree, file: &RepoPath| repo.read(tree, file).map(Option::unwrap_or_default);
        let mut users = Vec::new();
        for path in &ownership.user_dirty {
            users.push(UsersFile {
                without_edits: read(&kept.without_edits, path)?,
                with_edits: read(&kept.with_edits, path)?,
                now: read(tree, path)?,
                path: path.clone(),
            });
        }
        if users.is_empty() {
            return Ok(Copies::default());
        }
        let texts: Vec<_> = users.iter().map(UsersText::of).collect();
        let committed = repo.tree_of(lane.cycle.head.as_ref())?;
        // A line that cannot be searched for counts as the user's alone.
        let is_committed = |line: &[u8]| {
            repo.holds_text(&committed, &String::from_utf8_lossy(line)).unwrap_or(false)
        };
        let old = &repo.existing(&self.project.work_tree.head_tree()?, files)?
            | &repo.existing(&kept.with_edits, files)?;
        let [mut left_out, mut holders, mut sources] = <[BTreeSet<RepoPath>; 3]>::default();
        for path in files - &ownership.entangled {
            let file = RunsFile { before: read(&lane.base, &path)?, now: read(tree, &path)?, path };
            let found = texts.iter().zip(&users).filter(|_| !file.now.is_empty());
            let found = found.filter_map(|(text, user)| {
                Some((text.found_in(&file, &is_committed)?, &user.path))
            });
            match found.max() {
                None => {}
                Some((CopiedText::Whole, _)) if !old.contains(&file.path) => {
                    left_out.insert(file.path);
                }
                Some((_, source)) => {
                    sources.insert(source.clone());
                    holders.insert(file.path);
                }
            }
        }
        let reason = format!(
            "your uncommitted text from {} has been committed in {}",
            some_of(&sources, 5),
            some_of(&holders, 5)
        );
        let concern = (!holders.is_empty())
            .then(|| Concern::new(ConcernKind::EditsCopied, reason).in_files(holders));
        Ok(Copies { left_out, concern })
    }
}
