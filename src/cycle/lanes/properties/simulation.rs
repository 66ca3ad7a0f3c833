//! The simulation stands in for the coordinator, its workers and the user's branch.
//!
//! It asks the schedule what the engine asks, in the same order, and saves where the engine saves.

use std::collections::{BTreeMap, BTreeSet};

use super::worker::{Clash, Mood, Worker};
use crate::cycle::world::{Tree, reread};
use crate::cycle::*;
use crate::model::CommitId;
use crate::refusal::Refusal;

/// This error says that the whole run has been killed.
pub struct Killed;
pub type Survived = Result<(), Killed>;

#[derive(Debug, Clone)]
pub struct Commit {
    pub parent: Option<usize>,
    pub tree: Tree,
    /// The user's own commits are for no criterion.
    pub criteria: BTreeSet<u32>,
}

pub enum Purpose {
    Save,
    Ask(Permit),
    Advance,
}

pub struct Simulation {
    pub run: Run,
    saved: Run,
    /// A commit's id is its place here.
    pub commits: Vec<Commit>,
    pub branch: usize,
    /// The user is in the middle of something that keeps commits from landing.
    pub is_held: bool,
    pub is_asked_to_stop: bool,
    /// The run is killed once it has had this many more effects that last.
    pub effects_until_kill: Option<u32>,
    pub moods: BTreeMap<u32, Mood>,
    /// The next merge of a cycle's work conflicts in this way.
    pub clash: Option<Clash>,
    pub checkouts: BTreeMap<u32, Tree>,
    pub workers: BTreeMap<u32, Worker>,
    pub asking: Vec<(u32, Permit)>,
}

pub fn id_of(place: usize) -> CommitId {
    CommitId(place.to_string())
}

pub fn place_of(commit: &CommitId) -> usize {
    commit.0.parse().unwrap()
}

impl Simulation {
    pub fn start(mut run: Run) -> Self {
        let first = Commit { parent: None, tree: Tree::of(&run.lane.base), criteria: [].into() };
        run.trunk.head = Some(id_of(0));
        run.open_lanes(id_of(0));
        let (
            is_held,
            is_asked_to_stop,
            effects_until_kill,
            moods,
            clash,
            checkouts,
            workers,
            asking,
        ) = Default::default();
        let (saved, commits) = (run.clone(), vec![first]);
        let mut simulation = Self {
            run,
            saved,
            commits,
            branch: 0,
            is_held,
            is_asked_to_stop,
            effects_until_kill,
            moods,
            clash,
            checkouts,
            workers,
            asking,
        };
        assert!(simulation.coordinate().is_ok());
        simulation
    }

    /// Returns the places of the commits on the user's branch. The newest comes first.
    pub fn history(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.branch), |place| self.commits[*place].parent)
    }

    pub fn commit(&mut self, parent: usize, tree: Tree, criteria: BTreeSet<u32>) -> usize {
        self.commits.push(Commit { parent: Some(parent), tree, criteria });
        self.commits.len() - 1
    }

    /// Marks the moment before an effect that outlasts a kill.
    pub fn crash_point(&mut self) -> Survived {
        self.effects_until_kill = self
            .effects_until_kill
            .take()
            .map(|left| left.checked_sub(1).ok_or(Killed))
            .transpose()?;
        Ok(())
    }

    /// Forgets all that was not saved.
    pub fn die(&mut self) {
        self.run = reread(&self.saved);
        (self.workers, self.asking) = Default::default();
    }

    pub fn lose_worker(&mut self, number: u32) {
        self.workers.remove(&number);
        self.asking.retain(|(lane, _)| *lane != number);
    }

    pub fn resume(
        &mut self,
        guidance: Option<Guidance>,
        more_iterations: u32,
        jobs: u32,
    ) -> Survived {
        let limit = self.run.max_iterations + more_iterations;
        if !self.workers.is_empty() || !self.run.can_resume(guidance.as_ref(), Some(limit)) {
            return Ok(());
        }
        self.land()?;
        self.follow_user()?;
        (self.run.max_iterations, self.run.options.jobs) = (limit, Some(jobs));
        self.is_asked_to_stop = false;
        self.run.resume(guidance);
        self.run.close_lanes_past(jobs);
        self.save()?;
        self.coordinate()
    }

    /// Does all that the coordinator does before it listens to its workers again.
    pub fn coordinate(&mut self) -> Survived {
        while self.run.status == Status::InProgress {
            self.answer_lanes()?;
            while let Some(number) = self.run.lane_needing_worker(&self.running()) {
                self.save()?;
                self.workers
                    .insert(number, Worker::new(self.run.view_from(number), self.run.tip()));
            }
            if !self.workers.is_empty() {
                break;
            }
            assert!(self.run.closing.is_some(), "no lane has work, and the run is not ending");
            self.close_run()?;
        }
        Ok(())
    }

    pub fn take_report(&mut self, number: u32, purpose: Purpose) -> Survived {
        let Worker { given, run: view, .. } = &self.workers[&number];
        self.run.take_report(given, view);
        let answer = self.run.answer_to_report(view);
        match purpose {
            Purpose::Ask(permit) => {
                self.asking.insert(0, (number, permit));
                return self.coordinate();
            }
            Purpose::Advance => {
                self.run.advance(number, given.lane.clone());
                self.save()?;
                self.land()?;
            }
            Purpose::Save => {}
        }
        self.save()?;
        self.reply(number, None, answer);
        self.coordinate()
    }

    pub fn land(&mut self) -> Survived {
        let Some(landing) = self.run.trunk.landing.as_mut().filter(|it| !it.waiting.is_empty())
        else {
            return Ok(());
        };
        let (from, to) =
            (place_of(&landing.landed), place_of(self.run.trunk.head.as_ref().unwrap()));
        landing.hold = Some(Refusal::new("the user is in the way"));
        if !self.is_held && self.branch == from {
            self.crash_point()?;
            self.branch = to;
        }
        if !self.is_held && self.history().any(|place| place == to) {
            self.run.note_landed();
        }
        self.save()
    }

    fn running(&self) -> BTreeSet<u32> {
        self.workers.keys().copied().collect()
    }

    fn answer_lanes(&mut self) -> Survived {
        if self.run.may_follow_user(&self.asking) {
            self.follow_user()?;
        }
        let running = self.running();
        while let Some((number, permit, answer)) = self.run.next_answer(&mut self.asking, &running)
        {
            if answer.is_saved_first(permit) {
                self.save()?;
            }
            self.reply(number, Some(permit), answer);
        }
        if self.asking.is_empty() { Ok(()) } else { self.save() }
    }

    fn reply(&mut self, number: u32, asked: Option<Permit>, answer: Answer) {
        let view = self.run.view_with(number, answer);
        let granted = asked.filter(|_| answer == Answer::Granted);
        self.workers.get_mut(&number).unwrap().hear(view, granted, self.run.tip());
    }

    fn follow_user(&mut self) -> Survived {
        let has_moved = |it: &Self| {
            let landed = it.run.trunk.landing.as_ref().map(|landing| place_of(&landing.landed));
            !it.is_held && landed.is_some_and(|landed| landed != it.branch)
        };
        if has_moved(self) {
            self.land()?;
        }
        if !has_moved(self) {
            return Ok(());
        }
        let theirs: Vec<_> = self.history().map(id_of).collect();
        let waiting = &self.run.trunk.landing.as_ref().unwrap().waiting;
        let taken = waiting.iter().rposition(|it| it.commit.iter().any(|it| theirs.contains(it)));
        self.run.take_back_waiting(taken.map_or(0, |last| last + 1), &id_of(self.branch));
        self.run.trunk.landing.iter_mut().for_each(|it| it.is_tip_unmeasured = true);
        let (before, now) = (Tree::of(&self.run.lane.base), &self.commits[self.branch].tree);
        self.run
            .earlier_trees()
            .for_each(|tree| *tree = Tree::of(tree).with_change(&before, now).id());
        (self.run.lane.snapshot, self.run.trunk.head) = (now.id(), Some(id_of(self.branch)));
        self.run.note_landed();
        self.save()
    }

    fn close_run(&mut self) -> Survived {
        self.land()?;
        if self.run.unlanded().is_some() {
            self.follow_user()?;
        }
        self.run.close();
        match self.run.status {
            Status::InProgress => return Ok(()),
            Status::Completed | Status::NeedsReview => self.run.close_lanes_past(0),
            _ => {}
        }
        self.save()
    }

    fn save(&mut self) -> Survived {
        if self.saved != self.run {
            self.crash_point()?;
            self.saved.clone_from(&self.run);
        }
        Ok(())
    }
}
