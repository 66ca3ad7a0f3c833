//! This module takes up a run that exists, to resume it, accept its items or skip criteria.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::project::no_run;
use super::{Choices, Draft, Engine, Event, Listener, Project, Undone, settings};
use crate::cycle::{AtWork, Ending, Guidance, Lane, Mode, Phase, Run, Status};
use crate::model::{Baseline, Concern, ConcernKind, Criterion, Evidence, EvidenceKind, GateKind};
use crate::refusal::Refusal;
use crate::request::{self, Item, Request};
use crate::store::{Checkpoint, Origin};

const MOST_GUIDANCE_KIB: usize = 64;

pub struct Resumption {
    pub guidance: Option<Guidance>,
    pub choices: Choices,
    /// These are the bundles to import.
    pub imports: Vec<PathBuf>,
}

impl<'a> Engine<'a> {
    /// Takes the lock on the project's run, and restores its checkpoint if need be.
    pub fn open(project: &'a Project, listener: Listener<'a>) -> Result<Self> {
        let Some(_) = project.store.read()? else { bail!(no_run()) };
        let locked = project.store.lock()?;
        let Some(Checkpoint { run, origin }) = project.store.read()? else { bail!(no_run()) };
        if run.is_in_lane() {
            bail!(
                Refusal::new("this is a lane of a run, and not the run itself")
                    .hint("give the command in your own tree")
            );
        }
        let death = project.guard_children()?;
        if origin == Origin::Copy {
            locked.save(&run)?;
            listener(&run, &Event::Restored);
        }
        let mut engine = Self::new(project, locked, run, listener)?;
        engine.saved = Some(engine.run.clone());
        engine.run.call_off_gate_trial();
        (engine.origin, engine.death) = (origin, death);
        engine.gates_died = death.filter(|_| engine.last_at_work() == AtWork::Gates);
        Ok(engine)
    }

    /// Continues as far as the agent's next turn. Changes nothing if the run is over.
    pub fn resume(&mut self, Resumption { guidance, choices, imports }: Resumption) -> Result<()> {
        if !self.run.can_resume(guidance.as_ref(), choices.max_iterations) {
            // A run that has failed may still have proved commits waiting.
            return if self.origin == Origin::Foreign { Ok(()) } else { self.land() };
        }
        if guidance.as_ref().is_some_and(|it| it.text.len() > MOST_GUIDANCE_KIB << 10) {
            bail!(
                Refusal::new(format!("the guidance is larger than {MOST_GUIDANCE_KIB} KiB"))
                    .hint("put it in a file, and tell the agent to read that")
            );
        }
        guidance.iter().try_for_each(|it| self.run.ensure_criteria_exist(&it.criteria))?;
        self.project.work_tree.ensure_can_commit()?;
        let offers = self.project.offers(&imports, &self.run)?;
        if self.origin == Origin::Foreign || !self.project.repo().has_tree(&self.run.lane.base) {
            self.adopt(&choices)?;
        } else {
            self.follow_to_new_branch()?;
            if !self.run.has_lanes() {
                self.ensure_same_branch()?;
            }
            if self.run.phase() == Phase::Approve {
                if self.project.store.plan()?.is_none() {
                    self.locked.write_plan(&settings::checklist(&self.run.acceptance_criteria))?;
                }
                settings::approved_plan(self.project, &self.secrets)?;
            }
            let timeline = self.timeline_while_away()?;
            // Only a run in place takes edits in the user's tree for its own. It goes back to its lanes with them.
            if self.run.has_lanes() && self.has_undone_edits_back()? {
                self.leave_lanes()?;
            }
            if self.run.has_lanes() {
                self.catch_up_with_user()?;
                self.choose_again(&choices)?;
            } else {
                self.choose_again(&choices)?;
                self.take_in(&timeline)?;
            }
        }
        if self.run.status == Status::Blocked {
            // The user has put something right, which may have left no trace.
            self.gatherer.known.forget()?;
        }
        self.project.store.clear_stop()?;
        self.run.resume(
            guidance.map(|it| Guidance { text: self.secrets.mask(&it.text).into_owned(), ..it }),
        );
        let imported = self.take_offers(offers)?;
        self.go_to_chosen_place()?;
        self.save()?;
        self.emit(Event::Resumed);
        imported.into_iter().for_each(|event| self.emit(event));
        self.notice_changed_request()?;
        self.guarded(Self::take_steps)
    }

    /// Accepts review items. Returns the run's new status if it was waiting for its review.
    pub fn accept(&mut self, ids: &[u32]) -> Result<Option<Status>> {
        self.ensure_ours()?;
        self.run.accept(ids)?;
        self.close_review()
    }

    /// Drops criteria from the run. Returns the edits that were undone for that, and the status as `accept` does.
    pub fn skip(&mut self, ids: &BTreeSet<u32>) -> Result<(Option<Undone>, Option<Status>)> {
        self.ensure_ours()?;
        self.run.ensure_can_skip(ids)?;
        let holds_one = |lane: &Lane| !lane.cycle.criteria.is_disjoint(ids);
        let is_in_hand = self.run.all_lanes().any(holds_one);
        let mut undone = None;
        if self.run.mode == Mode::Tdd {
            if holds_one(&self.run.lane) {
                undone = self.undo_in_place()?;
                self.review_commits_of_dropped_cycle()?;
            }
            undone = Undone::with_kept(undone, self.drop_cycles(holds_one)?);
        }
        self.run.skip(ids);
        // The agent's notes, its instruction and whatever blocked it are about a criterion that is gone.
        if is_in_hand {
            self.project.store.clear_notes()?;
        }
        if is_in_hand && matches!(self.run.status, Status::InProgress | Status::Blocked) {
            self.gatherer.known.forget()?;
            self.run.end(Ending::new(Status::Stopped, Refusal::new("its criterion was skipped")));
        }
        Ok((undone, self.close_review()?))
    }

    fn close_review(&mut self) -> Result<Option<Status>> {
        if self.run.status != Status::NeedsReview {
            return self.save().map(|()| None);
        }
        // On another branch, as after a merge, the work tree says nothing of the run's.
        if self.ensure_same_branch().is_ok() {
            self.catch_up()?;
        }
        self.run.close_review();
        if self.run.status == Status::NeedsReview { self.save() } else { self.wind_up() }?;
        Ok(Some(self.run.status))
    }

    pub(super) fn ensure_ours(&self) -> Result<()> {
        if self.origin == Origin::Foreign {
            bail!(Refusal::new("this run was not started in this work tree").hint(
                "take it on with `auto-loop --resume`, or put it away with `auto-loop --archive`"
            ));
        }
        Ok(())
    }

    /// Applies the agent, limits and gates that a resume gives. The rest stay as they were recorded.
    fn choose_again(&mut self, choices: &Choices) -> Result<()> {
        let (run, project) = (&mut self.run, self.project);
        choices.resolve(&Choices::recorded(run, project)?, run)?;
        let before = run.gates.clone();
        choices.gates.iter().for_each(|(kind, command)| run.gates.set(*kind, command));
        for command in run.commands() {
            self.secrets.conceal(command);
            // A secret that cannot be found is refused now, and not in mid-run.
            self.secrets.reveal(&mut command.clone())?;
        }
        run.outdate_baseline(&before, &mut self.facts.baseline);
        if before.command(GateKind::Test).is_some() && run.gates.command(GateKind::Test).is_none() {
            run.for_each_lane(Run::restart_cycle);
        }
        Ok(())
    }

    /// Takes on a checkpoint that nothing vouches for: its request, criteria and counts, but not its
    /// evidence or its commands.
    fn adopt(&mut self, choices: &Choices) -> Result<()> {
        let (project, old) = (self.project, &self.run);
        // A checkpoint that came with a clone is a stranger's, so not even its checks are run.
        let is_cloned = project.tracks_checkpoint()?;
        let trusted =
            |text: &str| if is_cloned { request::without_check(text) } else { text }.to_owned();
        let request = Request { text: trusted(&old.request), ..Request::default() };
        let Draft { run, obstacle } =
            Draft::new(project.root(), &project.folder, old.mode, &request, choices)?;
        obstacle.map_or(Ok(()), Err)?;
        let mut run = Run {
            current_iteration: old.current_iteration,
            max_iterations: choices.max_iterations.unwrap_or(old.max_iterations),
            started_at: old.started_at,
            files_changed: old.files_changed.clone(),
            attempts: old.attempts.clone(),
            guidance: old.guidance.clone(),
            spent: old.spent.clone(),
            ..run
        };
        if is_cloned || !old.acceptance_criteria.is_empty() {
            run.acceptance_criteria.clear();
        }
        let item = |old: &Criterion| Item {
            description: trusted(&old.description),
            detail: old.detail.clone(),
            after: old.after.clone(),
            ..Item::default()
        };
        let items: Vec<_> = old.acceptance_criteria.iter().map(item).collect();
        request::ensure_items_order(&items)?;
        let criteria = settings::criteria(&items, &self.secrets);
        for (mut criterion, old) in criteria.into_iter().zip(&old.acceptance_criteria) {
            criterion.worded_by = old.worded_by;
            if old.is_done() {
                let reason = "it was marked done in a checkpoint that nothing here vouches for";
                criterion.close(Evidence::noted(EvidenceKind::Unproved, reason));
                run.raise(Concern {
                    criterion: Some(criterion.id),
                    ..Concern::new(ConcernKind::Unproved, reason)
                });
            }
            run.acceptance_criteria.push(criterion);
        }
        self.locked.keep_original()?;
        self.locked.clear_leftovers()?;
        (self.run, self.origin, self.facts.baseline) = (run, Origin::Ours, Baseline::default());
        self.begin_work()?;
        self.emit(Event::Adopted);
        Ok(())
    }
}
