//! Keeps the user's stashes on the stack, and their contents out of the run's commits.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cycle::{Span, Stash, Survival, Timeline};
use crate::engine::{Engine, Event};
use crate::model::TreeId;

impl Engine<'_> {
    /// Puts back the stashes that the agent has dropped. What it applied of one is the user's edit.
    ///
    /// On a clean tree `git stash` does nothing, so the `git stash pop` after it takes an older one.
    pub(super) fn take_in_stashes(&mut self, timeline: &Timeline, now: &TreeId) -> Result<()> {
        let kept = self.run.ownership.safekeeping.iter().flat_map(|kept| kept.stashes.clone());
        let kept: Vec<_> = kept.filter(|_| timeline.had_agents_commands()).collect();
        if kept.is_empty() {
            return Ok(());
        }
        let present = self.project.work_tree.stashes()?;
        for (age, stash) in kept.iter().enumerate().rev() {
            let is_dropped = present.iter().all(|other| other.commit != stash.commit);
            if is_dropped || (age == 0 && !stash.holds_runs_work) {
                self.take_in_if_applied(stash, is_dropped, now)?;
            }
            if is_dropped {
                self.project.work_tree.store_stash(stash)?;
                self.emit(Event::StashRestored { message: self.secrets.scrub(&stash.message) });
            }
        }
        Ok(())
    }

    fn take_in_if_applied(&mut self, stash: &Stash, is_dropped: bool, now: &TreeId) -> Result<()> {
        let (repo, seen) = (self.project.repo(), self.run.lane.snapshot.clone());
        let Span { from, to } = self.project.work_tree.change_in(stash)?;
        let (stashed, edited) = (repo.changed_files(&from, &to)?, repo.changed_files(&seen, now)?);
        let mut applied = BTreeSet::new();
        for file in &stashed & &edited {
            let [before, theirs, earlier, now] =
                [&from, &to, &seen, now].map(|tree| repo.read(tree, &file));
            let (before, theirs) = (before?, theirs?);
            let survival = |text: Option<Vec<u8>>| {
                Survival::of(before.as_deref(), theirs.as_deref(), text.as_deref())
            };
            // Unless the stash has gone, a few of its lines are no sign that it was applied.
            match (survival(earlier?), survival(now?)) {
                (Survival::Intact, _) | (_, Survival::Gone) => {}
                (_, Survival::Partly) if !is_dropped => {}
                _ => _ = applied.insert(file),
            }
        }
        if applied.is_empty() || !(is_dropped || applied == stashed) {
            return Ok(());
        }
        let with_stash = repo.carry(&from, &to, &seen, &|file| applied.contains(file))?;
        self.carry_users_edits(&applied, &with_stash.tree)?;
        self.run.ownership.entangle(&with_stash.conflicts);
        Ok(())
    }
}
