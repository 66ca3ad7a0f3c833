//! Tells the user when the agent's own commits hold what they should not.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::Span;
use crate::engine::Engine;
use crate::model::{Concern, ConcernKind};
use crate::text::some_of;

impl Engine<'_> {
    /// Follows HEAD to where the agent has moved it. Its commits are kept whatever they hold.
    pub(super) fn audit_commits(&mut self) -> Result<()> {
        let (repo, work_tree) = (self.project.repo(), &self.project.work_tree);
        let head = work_tree.head()?;
        let earlier = std::mem::replace(&mut self.run.trunk.head, head.clone());
        if earlier == head {
            return Ok(());
        }
        let (from, to) = (repo.tree_of(earlier.as_ref())?, repo.tree_of(head.as_ref())?);
        let (committed, ownership) = (repo.changed_files(&from, &to)?, &self.run.ownership);
        let (mut excluded, mut leaking) = (BTreeSet::new(), BTreeSet::new());
        // What one commit adds and the next removes is in the history all the same.
        for commit in
            head.iter().flat_map(|head| repo.commits_between(earlier.as_ref(), head)).flatten()
        {
            let span = Span {
                from: repo.tree_of(repo.parent(&commit)?.as_ref())?,
                to: repo.tree_of(Some(&commit))?,
            };
            excluded
                .extend(repo.excluded_files(&span.from, &span.to)?.into_iter().map(|it| it.path));
            leaking.extend(self.gatherer.leaks(&span, &from)?.into_iter().map(|leak| leak.file));
        }
        let was_ignored =
            self.run.lane.left_out.iter().map(|it| &it.path).chain(&self.was_ignored.paths);
        excluded.extend(was_ignored.filter(|file| committed.contains(file)).cloned());
        for (what, files) in [
            ("the value of a secret", &leaking - &excluded),
            ("files that belong in no commit", excluded),
            ("files in which you had uncommitted edits", &committed & &ownership.user_dirty),
        ] {
            if !files.is_empty() {
                let reason = format!("the agent itself committed {what}: {}", some_of(&files, 5));
                self.run.raise(Concern::new(ConcernKind::AgentCommit, reason).in_files(files));
            }
        }
        // It may amend its own commits, but not what the cycle began on.
        if let Some(began) = self.run.lane.cycle.head.clone()
            && !self.project.work_tree.contains(&began)?
        {
            let reason =
                format!("the agent rewrote history: {} is no longer on the branch", began.short());
            self.run.raise(Concern::new(ConcernKind::AgentCommit, reason));
        }
        Ok(())
    }
}
