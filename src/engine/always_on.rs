//! The always-on gate runs the gates after a conversation's turn, with no run.

use std::path::Path;

use anyhow::Result;

use super::gate_runner::GateContext;
use super::gather::{FactGatherer, RunIn};
use super::{Project, inspect, settings};
use crate::cycle::{AlwaysOnState, DEFAULT_MAX_BLOCKS, Need, Ruling};
use crate::gates::Config;
use crate::model::{GateKind, Gates, Limits, TreeId};
use crate::process;
use crate::repo::Omitted;
use crate::test_side::TestSideRules;

/// Returns the test, lint and typecheck gates as the project has them now.
pub fn always_on_gates(root: &Path, folder: &Path) -> Result<Gates> {
    with_gained_gates(root, folder, &Gates::default(), &Config::load(root, folder)?)
}

/// Returns `fixed` with any gate that the project has gained since.
fn with_gained_gates(root: &Path, folder: &Path, fixed: &Gates, config: &Config) -> Result<Gates> {
    let mut commands = fixed.commands.clone();
    commands.insert(GateKind::Build, String::new());
    let gates = settings::concealed_gates(root, folder, &commands, config)?;
    Ok(if fixed.commands.is_empty() || gates.folder == fixed.folder {
        Gates { without_plugins: fixed.without_plugins, ..gates }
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

    /// Rules on the turn that has just ended. No gate runs if the turn left the tree as it was.
    pub fn judge_always_on_turn(&self, session_id: &str) -> Result<Ruling> {
        let now = self.tree_now()?;
        let mut state = match self.store.always_on_state(session_id)? {
            Some(state) => state,
            None => self.always_on_state_from_head(&now)?,
        };
        let ruling = if state.is_unchanged(&now) {
            state.let_stop(now);
            Ruling::default()
        } else {
            match self.gather_and_rule(&mut state, now.clone())? {
                Ruling { plugins_dropped: true, .. } => {
                    Ruling { plugins_dropped: true, ..self.gather_and_rule(&mut state, now)? }
                }
                ruling => ruling,
            }
        };
        self.store.save_always_on_state(session_id, &state)?;
        Ok(ruling)
    }

    /// Returns the state for a turn whose beginning was not seen. The edits of an unfinished run
    /// are not held against it.
    fn always_on_state_from_head(&self, now: &TreeId) -> Result<AlwaysOnState> {
        let before = match self.store.read_header()? {
            Some(run) if !run.status.is_finished() => now.clone(),
            _ => self.repo().tree_of(self.work_tree.head()?.as_ref())?,
        };
        let mut state = AlwaysOnState::default();
        state.begin_turn(before, always_on_gates(self.root(), &self.folder)?);
        Ok(state)
    }

    fn gather_and_rule(&self, state: &mut AlwaysOnState, now: TreeId) -> Result<Ruling> {
        let config = Config::load(self.root(), &self.folder)?;
        let gates = with_gained_gates(self.root(), &self.folder, &state.gates, &config)?;
        let rules = TestSideRules::new(self.root(), &gates, &[])?;
        let max_blocks = config.max_blocks.map_or(DEFAULT_MAX_BLOCKS, Into::into);
        let timeout = config.gate_timeout.unwrap_or(Limits::default().gate_timeout);
        let mut context = GateContext {
            gates: &gates,
            timeout,
            failing: &[],
            label: "turn".into(),
            tell: &mut |_| {},
        };
        process::catch_signals()?;
        process::guard_children(None)?;
        let runner = inspect::runner_for(self, "always")?;
        let mut gatherer = FactGatherer::new(&self.work_tree, runner, RunIn::WorkTree);
        let mut facts = state.facts(now);
        let mut alone = None;
        loop {
            let need = match state.rule(&gates, &facts, max_blocks) {
                Ok(ruling) => return Ok(ruling),
                Err(need) => need,
            };
            if matches!(need, Need::Run(_)) && alone.is_none() {
                alone = Some(self.store.wait_for_other_conversations()?);
            }
            gatherer.gather(need, &rules, &mut facts, &mut context)?;
        }
    }

    fn tree_now(&self) -> Result<TreeId> {
        Ok(self.work_tree.snapshot(&Omitted::default())?.tree)
    }
}
