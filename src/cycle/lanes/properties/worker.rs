//! A simulated worker takes one step of the real cycle at a time, so that the lanes can act in any order.

use chrono::DateTime;

use super::simulation::{Purpose, Simulation, Survived, id_of, place_of};
use crate::cycle::world::{Tree, carry_out, first_facts, gather};
use crate::cycle::*;
use crate::model::{AgentNote, Claim, Fault, Rejection, TreeId};

/// A mood is how the agent takes its turns on one criterion.
#[derive(Debug, Clone, Copy)]
pub enum Mood {
    /// It does the work in a way that keeps this other feature from working, unless it is sent back.
    Spoiling(u32),
    FailingLint,
    Idle,
    Asking,
    GivingUp,
}

/// A clash says which of a cycle's files conflict with the tip's.
#[derive(Debug, Clone, Copy)]
pub enum Clash {
    InCode,
    InTests,
}

pub struct Worker {
    /// The coordinator last gave it this view.
    pub given: Run,
    pub run: Run,
    facts: Facts,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    Hired(Tip),
    /// It has been granted what it asked for in that phase.
    Granted(Permit, Phase, Tip),
    InTurn,
    #[default]
    Judging,
}

impl Worker {
    pub fn new(view: Run, tip: Tip) -> Self {
        Self { given: view.clone(), run: view, facts: Facts::default(), stage: Stage::Hired(tip) }
    }

    pub fn hear(&mut self, view: Run, granted: Option<Permit>, tip: Tip) {
        if let Some(permit) = granted {
            self.stage = Stage::Granted(permit, self.run.lane.phase, tip);
        }
        (self.given, self.run) = (view.clone(), view);
    }
}

impl Simulation {
    /// Lets a lane's worker go on for one step. It does nothing while it waits for an answer.
    pub fn step(&mut self, number: u32) -> Survived {
        let is_asking = self.asking.iter().any(|(lane, _)| *lane == number);
        let Some(worker) = self.workers.get_mut(&number).filter(|_| !is_asking) else {
            return Ok(());
        };
        if worker.run.status != Status::InProgress {
            self.lose_worker(number);
            return self.coordinate();
        }
        match std::mem::take(&mut worker.stage) {
            Stage::Hired(tip) => self.take_up_checkout(number, tip),
            Stage::Granted(permit, phase, tip) => {
                if permit != Permit::Turn {
                    self.move_onto(number, tip)?;
                }
                let worker = self.worker(number);
                worker.facts.permit = (worker.run.lane.phase == phase).then_some(permit);
                Ok(())
            }
            Stage::InTurn => self.take_turn(number),
            Stage::Judging => self.judge(number),
        }
    }

    fn worker(&mut self, number: u32) -> &mut Worker {
        self.workers.get_mut(&number).unwrap()
    }

    fn report_progress(&mut self, number: u32) -> Survived {
        let worker = self.worker(number);
        if worker.run == worker.given { Ok(()) } else { self.take_report(number, Purpose::Save) }
    }

    fn take_up_checkout(&mut self, number: u32, tip: Tip) -> Survived {
        let lane = &mut self.worker(number).run.lane;
        if lane.made_at.replace(DateTime::default()).is_none() {
            lane.moving_to = Some(lane.work().clone());
        }
        self.take_in(number)?;
        self.move_onto(number, tip)?;
        self.report_progress(number)
    }

    /// Finishes any move, and takes a snapshot of the checkout.
    fn take_in(&mut self, number: u32) -> Survived {
        if let Some(target) = self.worker(number).run.lane.moving_to.take() {
            self.crash_point()?;
            self.checkouts.insert(number, Tree::of(&target));
        }
        let snapshot = self.checkouts[&number].id();
        let Worker { run, facts, .. } = self.worker(number);

        run.lane.snapshot = snapshot;
        *facts = first_facts(&run.lane);
        Ok(())
    }

    fn move_onto(&mut self, number: u32, tip: Tip) -> Survived {
        let run = &mut self.workers.get_mut(&number).unwrap().run;
        let merged =
            (run.lane.base != tip.base).then(|| merge(&run.lane, &tip.base, &mut self.clash));
        if let Some(step) = run.move_onto(tip, merged) {
            run.apply(step);
        }
        if run.lane.moving_to.is_none() {
            return self.take_in(number);
        }
        self.report_progress(number)?;
        self.take_in(number)?;
        self.report_progress(number)
    }

    fn take_turn(&mut self, number: u32) -> Survived {
        let (lane, mut notes) = (&self.workers[&number].run.lane, Vec::new());
        let mood = lane.cycle.criteria.first().and_then(|id| self.moods.get(id));
        let (base, tree) = (Tree::of(&lane.base), self.checkouts.get_mut(&number).unwrap());
        match mood {
            Some(Mood::Idle) => {}
            Some(Mood::Asking) => notes.push(AgentNote::Ask("what".into())),
            Some(Mood::GivingUp) => notes.push(AgentNote::Complete(Claim::Failed, "no".into())),
            _ if lane.phase == Phase::Red || lane.cycle.criteria.is_empty() => tree.obey(lane),
            _ => {
                tree.obey(lane);
                tree.spoilt = &base.spoilt - &tree.features;
                tree.fails_lint = matches!(mood, Some(Mood::FailingLint));
                if let (Some(Mood::Spoiling(feature)), None) = (mood, &lane.cycle.rejection) {
                    tree.spoilt.insert(*feature);
                }
            }
        }
        let end = TurnEnd { changed_tree: tree.id() != lane.snapshot, ..TurnEnd::default() };
        self.take_in(number)?;
        self.worker(number).run.end_turn(end, notes);
        self.report_progress(number)
    }

    fn judge(&mut self, number: u32) -> Survived {
        let is_asked_to_stop = self.is_asked_to_stop;
        let step = loop {
            let Worker { given, run, facts, .. } = self.worker(number);
            facts.plan.clone_from(&run.acceptance_criteria);
            match next(run, facts) {
                Err(Need::Permit(permit)) => return self.take_report(number, Purpose::Ask(permit)),
                Err(Need::Run(_) | Need::Replay(_)) if given.lane.phase != run.lane.phase => {
                    self.report_progress(number)?;
                }
                Err(need) => gather(need, facts),
                Ok(Step::Wait) if is_asked_to_stop => break Step::End(Ending::by_stop_file()),
                Ok(step) => break step,
            }
        };
        if matches!(step, Step::Wait | Step::Commit(_)) {
            self.report_progress(number)?;
        }
        let Worker { run, facts, stage, .. } = self.worker(number);
        let mut step = carry_out(step, run, facts);
        facts.permit = None;
        let mut is_commit = false;
        match &mut step {
            Step::Wait => *stage = Stage::InTurn,
            Step::Committed(verified, committed) if !committed.files.is_empty() => {
                let (parent, criteria) =
                    (place_of(run.trunk.head.as_ref().unwrap()), run.lane.cycle.criteria.clone());
                committed.commit =
                    Some(id_of(self.commit(parent, Tree::of(verified.tree()), criteria)));
                self.worker(number).run.trunk.head.clone_from(&committed.commit);
                is_commit = true;
            }
            Step::Committed(..) => is_commit = true,
            _ => {}
        }
        let run = &mut self.worker(number).run;
        run.apply(step);
        match run.status {
            Status::InProgress if is_commit => self.take_report(number, Purpose::Advance),
            Status::InProgress => Ok(()),
            _ => self.report_progress(number),
        }
    }
}

/// Merges the lane's trees onto `tip`. The files that conflict are left as the tip has them.
fn merge(lane: &Lane, tip: &TreeId, clash: &mut Option<Clash>) -> MergedWork {
    let (base, tip) = (Tree::of(&lane.base), Tree::of(tip));
    let moved = |tree: &TreeId| tip.with_change(&base, &Tree::of(tree));
    let red =
        lane.cycle.route.red().map(|red| (moved(&red.tests_tree).id(), moved(&red.code_tree).id()));
    let merged = moved(lane.work());
    let (files, red) = match clash.take_if(|_| merged != tip) {
        None => (merged.clone(), red),
        Some(Clash::InCode) => (tip.with_tests_of(&merged), red),
        Some(Clash::InTests) if merged.tests == tip.tests => (merged.clone(), red),
        Some(Clash::InTests) => (merged.with_tests_of(&tip), None),
    };
    let conflict = (files != merged).then(|| Rejection::new(Fault::Conflict, Vec::new()));
    MergedWork { files: files.id(), red, conflict }
}
