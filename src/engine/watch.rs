//! The always-on gate: runs the gates after a conversation's turn, with no run.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::bench::Shift;
use super::lab::{Lab, Subject};
use super::{Project, inspect, settings};
use crate::cycle::{
    Changes, DEFAULT_MAX_BLOCKS, Facts, GateKind, Gates, Ledger, Limits, Ruling, TreeId, Watch,
};
use crate::gates::Config;
use crate::process::{self, Interrupted};
use crate::repo::Sides;

/// Tests, lint and typecheck, as the project has them now.
pub fn watched_gates(root: &Path, folder: &Path) -> Result<Gates> {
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
    pub fn watch_turn(&self, session_id: &str) -> Result<()> {
        let mut watch = self.store.watch(session_id)?.unwrap_or_default();
        watch.begin_turn(self.tree_now()?, watched_gates(self.root(), &self.folder)?);
        self.store.save_watch(session_id, &watch)
    }

    /// Runs no gate on a tree that the turn left as it was, or that has been judged already.
    pub fn judge_watched_turn(&self, session_id: &str) -> Result<Ruling> {
        let now = self.tree_now()?;
        let mut watch = match self.store.watch(session_id)? {
            Some(watch) => watch,
            None => self.watch_late(&now)?,
        };
        let mut ruling = Ruling::default();
        if watch.is_unchanged(&now) {
            watch.settle(now);
        } else {
            let config = Config::load(self.root(), &self.folder)?;
            let changes = self.examine(&mut watch, now, &config)?;
            ruling = watch.rule(&changes, config.max_blocks.map_or(DEFAULT_MAX_BLOCKS, Into::into));
        }
        self.store.save_watch(session_id, &watch)?;
        Ok(ruling)
    }

    /// For a turn whose beginning was not seen. An unfinished run's edits are not held against it.
    fn watch_late(&self, now: &TreeId) -> Result<Watch> {
        let before = match self.store.glance()? {
            Some(run) if !run.status.is_finished() => now.clone(),
            _ => self.repo.tree_of(self.repo.head()?.as_ref())?,
        };
        let mut watch = Watch::default();
        watch.begin_turn(before, watched_gates(self.root(), &self.folder)?);
        Ok(watch)
    }

    /// Runs the gates on the work tree, and in a scratch checkout on the earlier one if need be.
    fn examine(&self, watch: &mut Watch, now: TreeId, config: &Config) -> Result<Changes> {
        let gates = resolve(self.root(), &self.folder, &watch.gates, config)?;
        let sides = Sides::new(&gates, &[])?;
        let changes = self.repo.changes(&sides, &watch.known.tree, &now)?;
        if watch.latest.tree == now && watch.unknown(&changes).is_empty() {
            return Ok(changes);
        }
        let _alone = self.store.wait_for_other_watches()?;
        process::catch_signals()?;
        process::guard_children(None)?;
        let timeout = config.gate_timeout.unwrap_or(Limits::default().gate_timeout);
        let mut shift = Shift { gates: &gates, timeout, label: "turn".into(), tell: &mut |_| {} };
        let bench = inspect::bench(self, "always")?;
        watch.latest = Ledger::new(now, inspect::run_all(&bench, &mut shift)?);

        shift.label = "before".into();
        let mut lab = Lab::new(&self.repo, bench, Subject::OnlyInGit);
        let mut facts = Facts::new(watch.known.tree.clone(), Ledger::default());
        for kind in watch.unknown(&changes) {
            if let Err(need) = facts.gate(kind) {
                match lab.gather(need, &sides, &mut facts, &mut shift) {
                    Err(error) if error.is::<Interrupted>() => return Err(error),
                    // With no earlier results, every failure counts as new.
                    Ok(()) | Err(_) => {}
                }
            }
            watch.learn(kind, facts.gate(kind).cloned().unwrap_or_default());
        }
        Ok(changes)
    }

    fn tree_now(&self) -> Result<TreeId> {
        Ok(self.repo.snapshot(&BTreeSet::new())?.tree)
    }
}
