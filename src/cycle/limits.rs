//! Limits end a run before its criteria are met: iterations, budgets and turns without progress.

use std::time::Duration;

use humantime::format_duration;

use super::{Ending, Mode, Phase, Run, Status, Stuck};
use crate::model::Usage;
use crate::refusal::Refusal;
use crate::text::{count, short};

const MOST_UNCHANGED_TURNS: u32 = 3;
const MOST_SAME_FAILURES: u32 = 5;

impl Mode {
    pub(super) fn limit_flag(self) -> &'static str {
        match self {
            Self::Tdd => "--max-iterations",
            Self::Iterate => "--max-attempts",
        }
    }
}

impl Run {
    /// Returns the ending for a limit that allows no further turn, if one is reached.
    pub fn limit_reached(&self) -> Option<Ending> {
        // The challenge uses no iteration.
        if self.current_iteration < self.max_iterations || self.lane.phase == Phase::Challenge {
            return self.budget_reached();
        }
        let status = match self.mode {
            Mode::Tdd => Status::MaxIterationsReached,
            Mode::Iterate => Status::Failed,
        };
        let limit = count(self.max_iterations as usize, self.mode.unit());
        let higher = self.current_iteration.saturating_mul(2);
        Some(out_of(status, &limit, &format!("{} {higher}", self.mode.limit_flag())))
    }

    /// Returns the ending for a turn that cannot be judged, as other lanes used up the iterations while it was shelved.
    pub(super) fn no_iteration_to_judge(&self) -> Option<Ending> {
        let cycle = &self.lane.cycle;
        let counts_one = self.is_in_lane() && !cycle.criteria.is_empty() && cycle.turns > 0;

        self.limit_reached().filter(|_| counts_one && self.current_iteration >= self.max_iterations)
    }

    pub fn budget_reached(&self) -> Option<Ending> {
        let Usage { tokens, cost_usd } = self.spent.usage;
        let (limit, higher) = if let Some(most) = self.limits.max_cost.filter(|m| cost_usd >= *m) {
            (format!("${most}"), format!("--max-cost {}", (2.0 * cost_usd).ceil()))
        } else if let Some(most) = self.limits.max_tokens.filter(|most| tokens >= *most) {
            (format!("{most} tokens"), format!("--max-tokens {}", tokens.saturating_mul(2)))
        } else {
            let most = self.limits.max_time.filter(|most| self.spent.time() >= *most)?;
            let minutes = (self.spent.seconds / 30.0).ceil();
            (format_duration(most).to_string(), format!("--max-time {minutes}m"))
        };
        Some(out_of(Status::BudgetReached, &limit, &higher))
    }

    pub fn time_left(&self) -> Duration {
        self.limits.max_time.map_or(Duration::MAX, |most| most.saturating_sub(self.spent.time()))
    }

    /// Tells whether one more rejection could end the run for making no progress.
    pub fn is_about_to_stall(&self) -> bool {
        let stall = &self.lane.cycle.stall;
        stall.unchanged + 1 >= MOST_UNCHANGED_TURNS || stall.same_failures + 1 >= MOST_SAME_FAILURES
    }

    /// Returns the ending for a run that makes no progress. `said` is the agent's last message, which it quotes.
    pub(super) fn stalled(&self, said: &str) -> Option<Ending> {
        let (stall, rejection) = (&self.lane.cycle.stall, self.lane.cycle.rejection.as_ref()?);
        let how = if stall.unchanged >= MOST_UNCHANGED_TURNS {
            format!("{MOST_UNCHANGED_TURNS} rejected turns in a row changed nothing")
        } else if stall.same_failures >= MOST_SAME_FAILURES {
            format!("{MOST_SAME_FAILURES} turns in a row failed in the same way")
        } else {
            return None;
        };
        let mut reason = Refusal::new(format!("no progress: {how} ({rejection})"));
        if !said.trim().is_empty() {
            reason = reason.hint(format!("the agent last said: {}", short(said, 600)));
        }
        Some(Ending::stuck(Stuck::Stall(rejection.fault), reason))
    }
}

fn out_of(status: Status, limit: &str, higher: &str) -> Ending {
    let reason = Refusal::new(format!("the limit of {limit} is reached"))
        .hint(format!("allow more with `auto-loop --resume {higher}`"));
    Ending::new(status, reason)
}
