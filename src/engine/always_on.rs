//! The always-on gate: runs the gates after a conversation's turn, with no run.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::gate_runner::GateContext;
use super::gather::{FactGatherer, RunIn};
use super::{Project, inspect, settings};
use crate::cycle::{AlwaysOnState, DEFAULT_MAX_BLOCKS, Facts, Ruling};
use crate::gates::Config;
use crate::model::{Baseline, Changes, GateKind, Gates, Limits, TreeId};
use crate::process::{self, Interrupted};
use crate::test_side::TestSideRules;

/// Tests, lint and typecheck, as the project has them now.
pub fn always_on_gates(root: &Path, folder: &Path) -> Result<Gates> {
    resolve(root, folder, &Gates::default(), &Config::load(root, folder)?)
}

/// `fixed`, and any gate that the project has gained.
fn resolve(root: &Path, folder: &Path, fixed: &Gates, config: &Config) -> Result<Gates> {
    let mut commands = fixed.commands.clone();
    commands.insert(GateKind::Build, String::new());
    let gates = settings::concealed_gates(root, folder, &commands, config)?;
    Ok(if fixed.commands.is_empty() || gates.folder == fixed.folder {
        gates
    } else {
        fixed.clone()
    })
}

impl Project {
    /// Notes the tree that the conversation's turn begins with.
    pub fn begin_always_on_turn(&self, session_id: &str) -> Result<()> {
        let mut state = self.store.always_on_state(session_id)?.unwrap_or_default();
        state.begin_turn(self.tree_now()?, always_on_gates(self.root(), &self.folder)?);
        self.store.save_always_on_state(session_id, &state)
    }

    /// Runs no gate on a tree that the turn left as it was, or that has been judged already.
    pub fn judge_always_on_turn(&self, session_id: &str) -> Result<Ruling> {
        let now = self.tree_now()?;
        let mut state = match self.store.always_on_state(session_id)? {
            Some(state) => state,
            None => self.always_on_state_from_head(&now)?,
        };
        let mut ruling = Ruling::default();
        if state.is_unchanged(&now) {
            state.settle(now);
        } else {
            let config = Config::load(self.root(), &self.folder)?;
            let changes = self.examine(&mut state, now, &config)?;
            ruling = state.rule(&changes, config.max_blocks.map_or(DEFAULT_MAX_BLOCKS, Into::into));
        }
        self.store.save_always_on_state(session_id, &state)?;
        Ok(ruling)
    }

    /// For a turn whose beginning was not seen. An unfinished run's edits are not held against it.
    fn always_on_state_from_head(&self, now: &TreeId) -> Result<AlwaysOnState> {
        let before = match self.store.read_header()? {
            Some(run) if !run.status.is_finished() => now.clone(),
            _ => self.repo().tree_of(self.work_tree.head()?.as_ref())?,
        };
        let mut state = AlwaysOnState::default();
        state.begin_turn(before, always_on_gates(self.root(), &self.folder)?);
        Ok(state)
    }

    /// Runs the gates on the work tree, and in a scratch checkout on the earlier one if need be.
    fn examine(&self, state: &mut AlwaysOnState, now: TreeId, config: &Config) -> Result<Changes> {
        let gates = resolve(self.root(), &self.folder, &state.gates, config)?;
        let rules = TestSideRules::new(self.root(), &gates, &[])?;
        let changes = rules.changes(self.repo(), &state.baseline.tree, &now)?;
        if state.latest.tree == now && state.unknown(&changes).is_empty() {
            return Ok(changes);
        }
        let _alone = self.store.wait_for_other_conversations()?;
        process::catch_signals()?;
        process::guard_children(None)?;
        let timeout = config.gate_timeout.unwrap_or(Limits::default().gate_timeout);
        let mut context =
            GateContext { gates: &gates, timeout, label: "turn".into(), tell: &mut |_| {} };
        let runner = inspect::runner_for(self, "always")?;
        state.latest = Baseline::new(now, inspect::run_all(&runner, &mut context)?);

        context.label = "before".into();
        let mut gatherer = FactGatherer::new(&self.work_tree, runner, RunIn::Scratch);
        let mut facts = Facts::new(state.baseline.tree.clone(), Baseline::default());
        for kind in state.unknown(&changes) {
            if let Err(need) = facts.gate(kind) {
                match gatherer.gather(need, &rules, &mut facts, &mut context) {
                    Err(error) if error.is::<Interrupted>() => return Err(error),
                    // With no earlier results, every failure counts as new.
                    Ok(()) | Err(_) => {}
                }
            }
            state.learn(kind, facts.gate(kind).cloned().unwrap_or_default());
        }
        Ok(changes)
    }

    fn tree_now(&self) -> Result<TreeId> {
        Ok(self.work_tree.snapshot(&BTreeSet::new())?.tree)
    }
}
