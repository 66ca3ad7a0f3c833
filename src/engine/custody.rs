//! Keeps the run's changes apart from the user's, whatever either does with git.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{Engine, Event};
use crate::cycle::{Lane, Phase, Span, Trunk};
use crate::model::{Concern, ConcernKind, Edit, RepoPath, TreeId};
use crate::refusal::Refusal;
use crate::text::some_of;

/// A turn that writes more files than this is logged by its commit.
const MOST_EDITS_TOLD: usize = 200;

impl Engine<'_> {
    /// Takes the tree as it is for the run's starting point. What is uncommitted there is the user's.
    pub(super) fn begin_work(&mut self) -> Result<()> {
        let (head, snapshot) =
            (self.project.work_tree.head()?, self.project.work_tree.snapshot(&BTreeSet::new())?);
        let tree = snapshot.tree;
        let branch = self.project.work_tree.branch()?;
        self.run.trunk = Trunk { branch, head, start: tree.clone(), ..Trunk::default() };
        self.run.lane = Lane {
            base: tree.clone(),
            snapshot: tree.clone(),
            left_out: snapshot.left_out,
            ..Lane::default()
        };
        self.run.ownership.user_dirty = self.uncommitted_in(&tree)?;
        Ok(())
    }

    pub(super) fn ensure_same_branch(&self) -> Result<()> {
        let (here, ours) = (self.project.work_tree.branch()?, &self.run.trunk.branch);
        if here == *ours {
            return Ok(());
        }
        let name = |branch: &Option<String>| {
            branch.as_ref().map_or("a detached HEAD".into(), |b| format!("`{b}`"))
        };
        let back = match (ours, &self.run.trunk.head) {
            (Some(branch), _) if self.project.work_tree.has_branch(branch) => branch.clone(),
            (Some(gone), _) => format!("--create {gone}"),
            (None, head) => format!("--detach {}", head.as_ref().map_or("", |head| head.short())),
        };
        bail!(
            Refusal::new(format!(
                "the run is on {}, but the work tree is on {}",
                name(ours),
                name(&here)
            ))
            .hint(format!(
                "go back with `git switch {back}`, or put the run away with `auto-loop --archive`"
            ))
        )
    }

    /// Takes a snapshot, in which everything new is the agent's. Tells whether anything is.
    pub(super) fn observe(&mut self) -> Result<bool> {
        let snapshot = self.project.work_tree.snapshot(&self.run.ownership.gate_output)?;
        self.run.lane.left_out = snapshot.left_out;
        self.take_agents_work(snapshot.tree)
    }

    pub(super) fn take_agents_work(&mut self, now: TreeId) -> Result<bool> {
        let (repo, run) = (self.project.repo(), &mut self.run);
        let uncovered =
            self.project.work_tree.uncovered(&run.lane.snapshot, &now, run.started_at.into())?;
        let now =
            repo.carry(&now, &run.lane.snapshot, &now, &|file| uncovered.contains(file))?.tree;
        run.ownership.gate_output.extend(uncovered);

        let items = self.run.review.len();
        let edits = self.project.repo().changed_paths(&self.run.lane.snapshot, &now)?;
        // In COMMIT, HEAD moves by our own hand, which a later audit must not blame on the agent.
        if self.run.lane.phase != Phase::Commit {
            self.audit_commits()?;
        } else if !edits.is_empty() {
            self.run.trunk.head = self.project.work_tree.head()?;
        }
        let shared = edits
            .keys()
            .filter(|file| self.run.ownership.user_dirty.contains(file))
            .cloned()
            .collect();
        // The user's uncommitted text is theirs under any name.
        let moved = self.project.repo().new_names(&self.run.lane.snapshot, &now, &shared)?;
        self.run.ownership.user_dirty.extend(moved.iter().cloned());
        self.run.ownership.entangled.extend(moved);
        self.run.lane.snapshot = now;
        self.audit_users_edits(&shared)?;
        self.tell_of_review_from(items);
        let logged = self.project.store.logged_edits()?;
        self.project.store.forget_logged_edits()?;
        if edits.is_empty() {
            return Ok(false);
        }
        self.note_unfinished()?;
        let is_news = |(file, edit): &(_, _)| *edit == Edit::Deleted || !logged.contains_key(file);
        for (file, edit) in edits.into_iter().filter(is_news).take(MOST_EDITS_TOLD) {
            self.emit(Event::Edited { edit, file });
        }
        Ok(true)
    }

    pub(super) fn note_unfinished(&mut self) -> Result<()> {
        let run = &mut self.run;
        run.lane.unfinished =
            self.project.repo().changed_files(&run.lane.base, &run.lane.snapshot)?;
        Ok(())
    }

    /// The agent's own commits are kept, but the user hears of one that holds what it should not.
    fn audit_commits(&mut self) -> Result<()> {
        let (repo, head) = (self.project.repo(), self.project.work_tree.head()?);
        let earlier = std::mem::replace(&mut self.run.trunk.head, head.clone());
        if earlier == head {
            return Ok(());
        }
        let (from, to) = (repo.tree_of(earlier.as_ref())?, repo.tree_of(head.as_ref())?);
        let committed = repo.changed_files(&from, &to)?;
        let unfit = repo.excluded_files(&from, &to)?.into_iter().map(|file| file.path).collect();
        for (what, files) in [
            ("files that belong in no commit", unfit),
            (
                "files in which you had uncommitted edits",
                &committed & &self.run.ownership.user_dirty,
            ),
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

    /// Notices when the agent has overwritten, reset or stashed the user's uncommitted edits.
    fn audit_users_edits(&mut self, shared: &BTreeSet<RepoPath>) -> Result<()> {
        if shared.is_empty() {
            return Ok(());
        }
        let (repo, run) = (self.project.repo(), &self.run);
        let head = repo.tree_of(run.trunk.head.as_ref())?;
        let put_back = repo
            .carry(&head, &run.lane.base, &run.lane.snapshot, &|file| shared.contains(file))?
            .tree;
        let lost = repo.changed_files(&run.lane.snapshot, &put_back)?;
        if lost.is_empty() {
            return Ok(());
        }
        let kept = self.project.work_tree.keep_as_commit(
            &format!("{}-yours-{}", self.run.id, self.run.spent.turns),
            &put_back,
        )?;
        let reason = format!(
            "the agent removed your uncommitted edits in {}; `git restore --source={kept} -- FILE` brings them back",
            some_of(&lost, 5)
        );
        let diff =
            self.gatherer.diff(&Span { from: put_back, to: run.lane.snapshot.clone() }, &lost)?;
        self.run
            .raise(Concern { diff, ..Concern::new(ConcernKind::EditsLost, reason).in_files(lost) });
        Ok(())
    }

    /// A repository's first commit takes every file, so until then none is the user's.
    pub(super) fn uncommitted_in(&self, tree: &TreeId) -> Result<BTreeSet<RepoPath>> {
        let repo = self.project.repo();
        let Some(head) = self.project.work_tree.head()? else { return Ok(BTreeSet::new()) };
        let edited = repo.changed_files(&repo.tree_of(Some(&head))?, tree)?;
        Ok(&edited | &self.project.work_tree.staged()?)
    }
}
