//! These tests let anyone write any file at any time. A commit must hold all of the agent's lines that it can, and no
//! others.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::commit_plan::Share;
use super::*;
use crate::model::Edit;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Author {
    Agent,
    User,
    Gate,
}

/// Each file is the set of its lines, and each line says who wrote it.
type Files = BTreeMap<&'static str, BTreeSet<(Author, usize)>>;

#[derive(Debug, Clone, Copy)]
enum Act {
    AgentEdits(&'static str),
    UserEditsWhileStopped(&'static str),
    /// The gate writes its log, and the user may save a file meanwhile.
    GateRuns(Option<&'static str>),
    /// The agent runs the gate itself.
    AgentRunsGate,
    /// The flag says whether hunks merge.
    Commit(bool),
}

const LOG: &str = "gate.log";

#[derive(Default)]
struct World {
    ownership: Ownership,
    disk: Files,
    snapshot: Files,
    base: Files,
    head: Files,
    lines: usize,
}

impl World {
    fn act(&mut self, act: Act) {
        match act {
            Act::AgentEdits(file) => self.write(file, Author::Agent, AtWork::Agent),
            Act::UserEditsWhileStopped(file) => self.write(file, Author::User, AtWork::Nobody),
            Act::AgentRunsGate => self.write(LOG, Author::Gate, AtWork::Agent),
            Act::GateRuns(saved) => {
                self.write(LOG, Author::Gate, AtWork::Gates);
                saved.into_iter().for_each(|file| self.write(file, Author::User, AtWork::Gates));
            }
            Act::Commit(merges) => {
                self.act(Act::GateRuns(None));
                self.commit(merges);
            }
        }
    }

    fn write(&mut self, file: &'static str, author: Author, at_work: AtWork) {
        self.lines += 1;
        let (line, is_gates) = ((author, self.lines), author == Author::Gate);
        self.disk.entry(file).or_default().insert(line);
        let write = Write {
            path: file.into(),
            edit: Some(if self.snapshot.contains_key(file) { Edit::Modified } else { Edit::Added }),
            file_use: if file == LOG { FileUse::Other } else { FileUse::Source },
            is_tracked: self.head.contains_key(file),
            is_recreated: Some(is_gates),
            repeat: Some(if is_gates { Repeat::Differently } else { Repeat::NotAtAll }),
            ..Write::default()
        };
        let owner = self.ownership.owner_of(&write, &Timeline::of(at_work), true).unwrap();
        self.ownership.assign(&write.path, owner, Fingerprint::default);
        match owner {
            Owner::Run | Owner::Both => _ = self.snapshot.insert(file, self.disk[file].clone()),
            Owner::User => {
                self.snapshot.entry(file).or_default().insert(line);
                self.base.entry(file).or_default().insert(line);
            }
            Owner::GateAllAlong => _ = self.snapshot.remove(file),
            Owner::Gate | Owner::Nobody => {}
        }
    }

    fn commit(&mut self, merges: bool) {
        for (file, lines) in &self.snapshot {
            let hunks = lines - &self.base.get(file).cloned().unwrap_or_default();
            let shared = SharedFile { is_staged: false, merges, users_edits: Survival::Intact };
            match self.ownership.share_of(&(*file).into(), (!hunks.is_empty()).then_some(&shared)) {
                Share::Whole => _ = self.head.insert(file, lines.clone()),
                Share::Hunks => self.head.entry(file).or_default().extend(hunks),
                Share::Entangled => self.ownership.entangle(&[(*file).into()].into()),
                Share::Nothing => {}
            }
        }
        self.base = self.snapshot.clone();
    }
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn commits_hold_the_agents_lines_and_no_others(acts in prop::collection::vec(acts(), 0..25)) {
        let mut world = World::default();
        acts.into_iter().chain([Act::Commit(true)]).for_each(|act| world.act(act));
        for (file, lines) in &world.disk {
            let agents: BTreeSet<_> = lines.iter().filter(|it| it.0 == Author::Agent).copied().collect();
            let committed = world.head.get(file).cloned().unwrap_or_default();
            prop_assert!(committed.is_subset(&agents), "{file}: {committed:?}");
            prop_assert!(committed == agents || world.ownership.entangled.contains(&(*file).into()));
        }
    }
}

fn acts() -> impl Strategy<Value = Act> {
    let file = || prop::sample::select(&["a", "b", "c"]);
    prop_oneof![
        file().prop_map(Act::AgentEdits),
        file().prop_map(Act::UserEditsWhileStopped),
        prop::option::of(file()).prop_map(Act::GateRuns),
        Just(Act::AgentRunsGate),
        any::<bool>().prop_map(Act::Commit),
    ]
}
