//! These tests check the schedule against any order in which lanes act, amid random acts of the agents, the user and
//! `kill -9`.

mod simulation;
mod worker;

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use self::simulation::{Simulation, Survived, place_of};
use self::worker::{Clash, Mood};
use crate::cycle::world::{Tree, new_run};
use crate::cycle::*;
use crate::model::{Agent, CriterionState, Measure};

const FEATURES: u32 = 4;
const LANES: u32 = 3;
/// No honest run comes near this many steps in each lane, so reaching it means a loop.
const MOST_ROUNDS: usize = 1_000;
const MOST_STEPS_TO_VALIDATE: usize = 30;

/// A plan is what a run is started with.
#[derive(Debug, Clone, Default)]
struct Plan {
    checked: Vec<bool>,
    after: Vec<Vec<u32>>,
    jobs: u32,
    limit: u32,
    is_ordered: bool,
    refactor: bool,
    challenge: bool,
    is_held: bool,
}

#[derive(Debug, Clone)]
enum Act {
    /// The lane takes so many steps, while the others take none.
    Work(u32, usize),
    /// The lane works until it has joined the queue, or cannot go on.
    Validate(u32),
    /// Every lane takes so many steps, in turn.
    AllWork(usize),
    Mood(u32, Option<Mood>),
    Clash(Clash),
    /// The user commits. That spoils the feature, unless their branch has it already.
    Commit(Option<u32>),
    /// The user takes the first waiting commit onto their branch by hand.
    TakeWaiting,
    Hold(bool),
    /// The run is killed after so many more effects.
    Kill(u32),
    KillWorker(u32),
    Stop,
    Resume {
        guides: bool,
        more_iterations: u32,
        jobs: u32,
    },
}

impl Plan {
    fn start(self) -> Simulation {
        let mut run = new_run(Mode::Tdd, &Tree::default(), &self.checked);
        run.acceptance_criteria.iter_mut().zip(self.after).for_each(|(it, after)| it.after = after);
        (run.agent, run.max_iterations) = (Agent::Command { command: "agent".into() }, self.limit);
        run.options = Options {
            jobs: Some(self.jobs),
            is_ordered: self.is_ordered,
            refactor: Some(self.refactor),
            challenge: Some(self.challenge),
            ..Options::default()
        };
        let mut simulation = Simulation::start(run);
        simulation.is_held = self.is_held;
        simulation
    }
}

impl Simulation {
    fn act(&mut self, act: Act) {
        if self.try_to(act).is_err() {
            self.die();
        }
        self.check();
    }

    fn try_to(&mut self, act: Act) -> Survived {
        let is_driven = !self.workers.is_empty();
        match act {
            Act::Work(lane, steps) => (0..steps).try_for_each(|_| self.checked_step(lane))?,
            Act::Validate(lane) => {
                for _ in 0..MOST_STEPS_TO_VALIDATE {
                    if !self.run.queue.contains(&Queued::Lane(lane)) {
                        self.checked_step(lane)?;
                    }
                }
            }
            Act::AllWork(steps) => {
                (0..steps).flat_map(|_| 1..=LANES).try_for_each(|lane| self.checked_step(lane))?
            }
            Act::Mood(criterion, Some(mood)) => _ = self.moods.insert(criterion, mood),
            Act::Mood(criterion, None) => _ = self.moods.remove(&criterion),
            Act::Clash(clash) => self.clash = Some(clash),
            Act::Commit(spoilt) => {
                let mut tree = self.commits[self.branch].tree.clone();
                tree.spoilt.extend(spoilt.filter(|feature| !tree.features.contains(feature)));
                tree.remarks += 1;
                self.branch = self.commit(self.branch, tree, BTreeSet::new());
            }
            Act::TakeWaiting => {
                let waiting = self.run.trunk.landing.iter().flat_map(|it| &it.waiting);
                let mut places = waiting.flat_map(|it| &it.commit).map(place_of);
                let child = places.find(|place| self.commits[*place].parent == Some(self.branch));
                self.branch = child.unwrap_or(self.branch);
            }
            Act::Hold(is_held) => {
                self.is_held = is_held;
                if is_driven {
                    self.land()?;
                }
            }
            Act::Kill(effects) => self.effects_until_kill = Some(effects),
            Act::KillWorker(lane) if is_driven => {
                self.lose_worker(lane);
                self.coordinate()?;
            }
            Act::KillWorker(_) => {}
            Act::Stop => self.is_asked_to_stop = true,
            Act::Resume { guides, more_iterations, jobs } => {
                let guidance =
                    guides.then(|| Guidance { text: "go on".into(), criteria: BTreeSet::new() });
                self.resume(guidance, more_iterations, jobs)?;
            }
        }
        Ok(())
    }

    fn checked_step(&mut self, lane: u32) -> Survived {
        self.step(lane).inspect(|()| self.check())
    }

    fn check(&self) {
        let run = &self.run;
        assert!(run.current_iteration <= run.max_iterations, "the limit is passed");
        assert_eq!(run.attempts.len(), run.current_iteration as usize);
        assert!(self.workers.len() <= run.jobs() as usize);
        assert!(
            self.workers.is_empty() || self.asking.len() < self.workers.len(),
            "every lane waits: {:?}",
            self.asking
        );
        for criterion in &run.acceptance_criteria {
            let cycles =
                run.all_lanes().filter(|it| it.cycle.criteria.contains(&criterion.id)).count();
            match criterion.state() {
                // It may be in hand for a second time when its first commit is taken back.
                _ if criterion.measure != Measure::Test => {}
                CriterionState::Working => {
                    assert_eq!(cycles, 1, "criterion {} is at work", criterion.id)
                }
                CriterionState::Done => assert_eq!(cycles, 0, "criterion {} is done", criterion.id),
                _ => assert!(cycles <= 1, "criterion {} has two cycles", criterion.id),
            }
        }
        self.check_history();
    }

    fn check_history(&self) {
        let (run, mut built) = (&self.run, BTreeSet::new());
        for place in Vec::from_iter(self.history()).into_iter().rev() {
            let commit = &self.commits[place];
            assert!(commit.tree.passes_gates(), "{commit:?} fails its gates");
            for criterion in
                run.acceptance_criteria.iter().filter(|it| commit.criteria.contains(&it.id))
            {
                let id = criterion.id;
                assert!(commit.tree.has(id), "{commit:?} does not do its work");
                assert!(
                    criterion.after.iter().all(|it| built.contains(it)),
                    "criterion {id} lands too early"
                );
                // No gate guards a checked criterion, so later work may break it, and it is then built again.
                assert!(
                    built.insert(id) || criterion.measure != Measure::Test,
                    "criterion {id} lands twice"
                );
            }
            let parent = commit.parent.map(|parent| &self.commits[parent].tree);
            let keeps = |it: &Tree| {
                it.remarks <= commit.tree.remarks && it.features.is_subset(&commit.tree.features)
            };
            assert!(parent.is_none_or(keeps), "{commit:?} undoes its parent");
        }
        if run.status == Status::Completed {
            let head = place_of(run.trunk.head.as_ref().unwrap());
            assert!(self.history().any(|place| place == head), "it completed with work unlanded");
            for criterion in &run.acceptance_criteria {
                assert!(
                    criterion.is_done() && self.commits[head].tree.has(criterion.id),
                    "{run:#?}"
                );
            }
        }
    }

    /// Resumes, and lets the lanes work until the run ends.
    fn go_on(&mut self, more_iterations: u32) {
        self.act(Act::Resume { guides: true, more_iterations, jobs: self.run.jobs() });
        let has_ended = (0..MOST_ROUNDS).any(|_| {
            self.act(Act::AllWork(1));
            self.workers.is_empty()
        });
        assert!(has_ended, "the run never ends");
    }
}

fn plans() -> impl Strategy<Value = Plan> {
    let checked = prop::collection::vec(prop::bool::weighted(0.2), FEATURES as usize);
    let earlier = |id: u32| subsequence(Vec::from_iter(1..id), 0..=usize::from(id > 1));
    let after = Vec::from_iter((1..=FEATURES).map(earlier));
    let flags = [0.8, 0.2, 0.2, 0.4].map(prop::bool::weighted);
    (checked, after, jobs(), 1..14u32, flags).prop_map(
        |(checked, after, jobs, limit, [is_ordered, refactor, challenge, is_held])| Plan {
            checked,
            after,
            jobs,
            limit,
            is_ordered,
            refactor,
            challenge,
            is_held,
        },
    )
}

fn jobs() -> impl Strategy<Value = u32> {
    select(&[1, 2, LANES, LANES])
}

fn acts() -> impl Strategy<Value = Vec<Act>> {
    let moods = prop_oneof![
        4 => (1..=FEATURES).prop_map(Mood::Spoiling),
        6 => select(&[Mood::FailingLint, Mood::Idle, Mood::Asking]),
        1 => Just(Mood::GivingUp),
    ];
    let act = prop_oneof![
            14 => (1..=LANES, 1..12usize).prop_map(|(lane, steps)| Act::Work(lane, steps)),
            6 => (1..=LANES).prop_map(Act::Validate),
    8 => (1..8usize).prop_map(Act::AllWork),
            4 => (1..=FEATURES, prop::option::of(moods)).prop_map(|(id, mood)| Act::Mood(id, mood)),
            5 => select(&[Clash::InCode, Clash::InTests]).prop_map(Act::Clash),
            5 => prop::option::of(1..=FEATURES).prop_map(Act::Commit),
            1 => Just(Act::TakeWaiting),
            3 => any::<bool>().prop_map(Act::Hold),
            2 => (0..6u32).prop_map(Act::Kill),
            2 => (1..=LANES).prop_map(Act::KillWorker),
            1 => Just(Act::Stop),
            9 => (any::<bool>(), 0..3u32, jobs()).prop_map(|(guides, more_iterations, jobs)| Act::Resume { guides, more_iterations, jobs }),
        ];
    prop::collection::vec(act, 20..120)
}

#[test]
fn a_closing_run_does_not_wait_for_a_queued_lane_that_has_lost_its_worker() {
    let (checked, after) = (vec![false; 3], vec![Vec::new(); 3]);
    let plan = Plan { checked, after, jobs: 3, limit: 9, is_ordered: true, ..Plan::default() };
    let mut simulation = plan.start();
    for act in [Act::Validate(1), Act::Validate(2), Act::Stop, Act::Work(3, 10)] {
        simulation.act(act);
    }
    assert_eq!(simulation.asking, [(2, Permit::Commit)]);
    simulation.act(Act::KillWorker(1));
    simulation.act(Act::Work(2, 1));
    assert_eq!(simulation.run.status, Status::Stopped);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn in_any_order_each_criterion_lands_once_in_its_turn_and_passes_its_gates(plan in plans(), acts in acts()) {
        let mut simulation = plan.start();
        acts.into_iter().for_each(|act| simulation.act(act));

        // Whatever the agents' moods, the run ends. It completes once they and the user are out of its way.
        simulation.effects_until_kill = None;
        simulation.go_on(0);
        (simulation.moods, simulation.is_held) = Default::default();
        simulation.go_on(10 * FEATURES);
        prop_assert_eq!(simulation.run.status, Status::Completed, "{:?}", simulation.run.reason);
    }
}
