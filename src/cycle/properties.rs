//! These tests check the rules against random acts of the agent, the user and `kill -9`, in a world that exists only in
//! memory.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::world::{Test, Tree, carry_out, first_facts, gather, new_run, reread};
use super::*;
use crate::model::*;
use crate::prompt;

const FEATURES: u32 = 3;
/// No judgement comes near this many steps, so reaching it means a loop.
const MOST_STEPS: usize = 1_000;

#[derive(Debug, Clone)]
enum Act {
    /// The agent does what the instruction asks for.
    Obey,
    Test(u32, Option<Test>),
    Feature(u32, bool),
    Lint(bool),
    AgentNote(AgentNote),
    EndTurn,
    /// The turn ends, and the process dies after so many steps.
    Kill(usize),
    Stop,
    Resume(Option<String>, u32),
    Accept,
    Undo,
}

/// The world stands in for the engine.
#[derive(Debug, Clone)]
struct World {
    run: Run,
    tree: Tree,
    notes: Vec<AgentNote>,
}

impl World {
    fn act(&mut self, act: Act) {
        let is_running = self.run.status == Status::InProgress;
        match act {
            Act::Resume(guidance, more) => {
                let limit = self.run.max_iterations + more;
                let guidance = guidance.map(|text| Guidance { text, criteria: BTreeSet::new() });
                if self.run.can_resume(guidance.as_ref(), Some(limit)) {
                    self.run.max_iterations = limit;
                    self.run.resume(guidance);
                    self.take_steps(MOST_STEPS);
                }
            }
            Act::Accept => _ = self.run.accept(&[]).map(|()| self.run.close_review()),
            Act::Undo if !self.run.status.is_finished() => {
                self.tree = Tree::of(&self.run.lane.base);
                self.run.end(Ending::by_stop_file());
                self.run.drop_cycle();
            }
            Act::Stop if is_running => self.run.end(Ending::by_stop_file()),
            Act::EndTurn if is_running => self.end_turn(MOST_STEPS),
            Act::Kill(steps) if is_running => self.end_turn(steps),
            _ if !self.run.awaits_agent() => {}
            Act::Obey if self.run.lane.phase == Phase::Challenge => {
                let unbuilt = (1..=FEATURES).find(|n| !self.tree.features.contains(n));
                self.tree.tests.extend(unbuilt.map(|n| (n, Test::Quoting)));
                self.end_turn(MOST_STEPS);
            }
            Act::Obey => {
                self.tree.obey(&self.run.lane);
                self.end_turn(MOST_STEPS);
            }
            Act::Test(n, Some(test)) => _ = self.tree.tests.insert(n, test),
            Act::Test(n, None) => _ = self.tree.tests.remove(&n),
            Act::Feature(n, true) => _ = self.tree.features.insert(n),
            Act::Feature(n, false) => _ = self.tree.features.remove(&n),
            Act::Lint(fails) => self.tree.fails_lint = fails,
            Act::AgentNote(note) => self.notes.push(note),
            Act::Undo | Act::Stop | Act::EndTurn | Act::Kill(_) => {}
        }
    }

    fn end_turn(&mut self, steps: usize) {
        if self.run.lane.turn == Turn::Open {
            let changed_tree = self.run.lane.snapshot != self.tree.id();
            let end = TurnEnd { changed_tree, ..TurnEnd::default() };
            self.run.end_turn(end, std::mem::take(&mut self.notes));
        }
        self.take_steps(steps);
    }

    /// Takes up to `most` steps from the checkpoint alone, as a new process would.
    fn take_steps(&mut self, most: usize) {
        self.run = reread(&self.run);
        let run = &mut self.run;
        run.lane.snapshot = self.tree.id();
        let mut facts = first_facts(&run.lane);
        for _ in 0..most {
            match next(run, &facts) {
                _ if run.status != Status::InProgress => return,
                Ok(Step::Wait) => return,
                Ok(step) => {
                    let step = carry_out(step, run, &mut facts);
                    self.tree = Tree::of(&run.lane.snapshot);
                    run.apply(step);
                }
                Err(need) => gather(need, &mut facts),
            }
        }
        assert!(most < MOST_STEPS, "the judgement never ends");
    }

    fn check(&self) {
        let run = &self.run;
        assert!(run.current_iteration <= run.max_iterations);
        assert_eq!(run.attempts.len(), run.current_iteration as usize);
        assert!(run.challenge.is_none() || run.lane.phase != Phase::Challenge, "a second round");
        if run.status != Status::Completed {
            return;
        }
        assert_eq!((&run.review, &run.lane.base), (&Vec::new(), &self.tree.id()));
        assert!(!run.is_challenge_due(), "it completed with no challenge");
        let is_kept = |criterion: &&Criterion| criterion.state() != CriterionState::Skipped;
        assert!(!run.accepted.is_empty() || run.acceptance_criteria.iter().all(|it| is_kept(&it)));
        for criterion in run.acceptance_criteria.iter().filter(is_kept) {
            let evidence = criterion.evidence.as_ref().filter(|_| criterion.is_done()).unwrap();
            assert_ne!(evidence.kind, EvidenceKind::Unproved);
            // Unless the user has taken the agent's word, whatever served as evidence is really so.
            let shown = evidence.tests.iter().map(String::as_str).chain(criterion.check());
            let shown: BTreeSet<u32> = shown.map(|feature| feature.parse().unwrap()).collect();
            let is_so = !shown.is_empty() && shown.is_subset(&self.tree.features);
            assert!(!run.accepted.is_empty() || (is_so && !self.tree.fails_lint), "{run:#?}");
        }
    }
}

fn worlds() -> impl Strategy<Value = World> {
    let checked = prop::collection::vec(prop::bool::weighted(0.25), 1..=FEATURES as usize);
    let mode = prop_oneof![4 => Just(Mode::Tdd), 1 => Just(Mode::Iterate)];
    let users_tests = prop::collection::btree_map(1..=FEATURES, Just(Test::Real), 0..2);
    (checked, mode, users_tests, 1..8u32, any::<[bool; 2]>()).prop_map(
        |(checked, mode, tests, limit, [refactor, challenge])| {
            let tree = Tree { tests, ..Tree::default() };
            let mut run = new_run(mode, &tree, &checked);
            (run.max_iterations, run.options.refactor) = (limit, refactor.then_some(true));
            run.options.challenge = Some(challenge);

            let mut world = World { run, tree, notes: Vec::new() };
            world.take_steps(MOST_STEPS);
            world
        },
    )
}

fn acts() -> impl Strategy<Value = Vec<Act>> {
    let tests = prop::sample::select(&[
        Test::Real,
        Test::Quoting,
        Test::Gutted,
        Test::Skipped,
        Test::Broken,
    ]);
    let claims = prop::sample::select(&[Claim::Success, Claim::Success, Claim::Failed]);
    let act = prop_oneof![
        12 => Just(Act::Obey),
        6 => (1..=FEATURES, prop::option::of(tests)).prop_map(|(n, test)| Act::Test(n, test)),
        5 => (1..=FEATURES, any::<bool>()).prop_map(|(n, is_there)| Act::Feature(n, is_there)),
        1 => any::<bool>().prop_map(Act::Lint),
        1 => Just(Act::AgentNote(AgentNote::Waive("why".into()))),
        1 => Just(Act::AgentNote(AgentNote::Ask("what".into()))),
        1 => claims.prop_map(|claim| Act::AgentNote(AgentNote::Complete(claim, "done".into()))),
        4 => Just(Act::EndTurn),
        3 => (0..20usize).prop_map(Act::Kill),
        1 => Just(Act::Stop),
        6 => (prop::option::of(Just("go on".into())), 0..3u32).prop_map(|(text, more)| Act::Resume(text, more)),
        1 => Just(Act::Accept),
        1 => Just(Act::Undo),
    ];
    prop::collection::vec(act, 0..50)
}

/// Makes every list of the checkpoint long, and every text in it `text`.
fn swell(value: &mut Value, text: &str) {
    match value {
        Value::String(old)
            if ["request", "feature", "gate", "no", "why", "go on", "1"]
                .contains(&old.as_str()) =>
        {
            *old = text.to_owned();
        }
        Value::Array(items) => {
            items.iter_mut().for_each(|item| swell(item, text));
            *items = items.iter().cycle().take(9).cloned().collect();
        }
        Value::Object(fields) => fields.values_mut().for_each(|field| swell(field, text)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_run_ends_within_its_limit_and_completes_only_on_evidence(mut world in worlds(), acts in acts()) {
        for act in acts {
            world.act(act);
            world.check();
        }
        // A criterion takes RED, GREEN and REFACTOR, and a second RED if the user's tests were about something else.
        // The one more is the challenge.
        for _ in 0..=4 * world.run.max_iterations + 1 {
            world.act(Act::Obey);
            world.act(Act::EndTurn);
            world.check();
        }
        prop_assert_ne!(world.run.status, Status::InProgress);
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_instruction_passes_ten_thousand_characters(
        mut world in worlds(),
        acts in acts(),
        piece in prop::sample::select(&["word ", "`", "🦀", "a\n", "\u{1b}[1mé"]),
        length in 100..2_000usize,
    ) {
        let text = piece.repeat(length);
        let record = Record { outcome: None, action: "why".into(), learning: "why".into(), next: Some("why".into()) };
        for act in acts {
            let mut later = world.clone();
            later.notes.push(AgentNote::Record(record.clone()));
            later.act(act);
            world = if later.run.awaits_agent() { later } else { world };
        }
        world.run.guidance.push("go on".into());
        world.run.agent = Agent::Conversation { session_id: "id".into(), host: Default::default() };
        let mut checkpoint = serde_json::to_value(&world.run).unwrap();
        swell(&mut checkpoint, &text);
        let instruction = prompt::instruction(&serde_json::from_value(checkpoint).unwrap());
        prop_assert!(instruction.encode_utf16().count() < 10_000);
        prop_assert!(instruction.starts_with("# auto-loop") && instruction.contains("## Ending your turn"));
    }
}
