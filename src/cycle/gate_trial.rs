//! Gates that RED sets up in a project with no test command are on trial until RED passes. A wrong
//! first try must not bind the run, since a fixed gate is never read from the project again.

use super::Run;
use crate::model::Gates;

impl Run {
    /// Makes every change to the gates provisional, until RED passes or the trial is called off.
    pub fn begin_gate_trial(&mut self) {
        self.lane.cycle.gates_before_trial.get_or_insert_with(|| self.gates.clone());
    }

    /// Fixes the gates that are on trial, if any are.
    pub(super) fn pass_gate_trial(&mut self) {
        self.lane.cycle.gates_before_trial = None;
    }

    /// Drops the gates that are on trial, if any are.
    pub fn call_off_gate_trial(&mut self) {
        if let Some(fixed) = self.lane.cycle.gates_before_trial.take() {
            self.gates = fixed;
        }
    }

    /// Returns the gates that are not on trial.
    pub(super) fn fixed_gates(&self) -> &Gates {
        self.lane.cycle.gates_before_trial.as_ref().unwrap_or(&self.gates)
    }
}
