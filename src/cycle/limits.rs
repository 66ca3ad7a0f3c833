//! What ends a run before its criteria do.

use std::time::Duration;

use humantime::format_duration;
use serde::{Deserialize, Serialize};

use super::{Ending, Mode, Run, Status, Usage};
use crate::refusal::Refusal;
use crate::text::{count, short};

const MOST_UNCHANGED_TURNS: u32 = 3;
const MOST_SAME_FAILURES: u32 = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    #[serde(with = "humantime_serde")]
    pub max_time: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub turn_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub gate_timeout: Duration,
}

/// What a flag and `auto-loop.toml` both accept.
impl Limits {
    pub fn is_cost(usd: &f64) -> bool {
        usd.is_finite() && *usd > 0.0
    }

    pub fn parse_time(text: &str) -> Option<Duration> {
        humantime::parse_duration(text).ok().filter(|time| !time.is_zero())
    }
}

impl Default for Limits {
    fn default() -> Self {
        let timeout = Duration::from_secs(30 * 60);
        let (max_cost, max_tokens, max_time) = (None, None, None);
        Self { max_cost, max_tokens, max_time, turn_timeout: timeout, gate_timeout: timeout }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    #[serde(flatten)]
    pub usage: Usage,
    /// While in progress; time spent stopped does not count.
    pub seconds: f64,
    pub turns: u32,
}

impl Spent {
    pub fn time(&self) -> Duration {
        Duration::try_from_secs_f64(self.seconds).unwrap_or_default()
    }
}

impl Mode {
    pub(super) fn limit_flag(self) -> &'static str {
        match self {
            Self::Tdd => "--max-iterations",
            Self::Iterate => "--max-attempts",
        }
    }
}

impl Run {
    /// The limit that allows no further turn.
    pub fn limit_reached(&self) -> Option<Ending> {
        if self.current_iteration < self.max_iterations {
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

    /// The no-progress rules, given what the agent last said.
    pub(super) fn stalled(&self, said: &str) -> Option<Ending> {
        let (stall, rejection) = (&self.cycle.stall, self.cycle.rejection.as_ref()?);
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
        Some(Ending::new(Status::Blocked, reason))
    }
}

fn out_of(status: Status, limit: &str, higher: &str) -> Ending {
    let reason = Refusal::new(format!("the limit of {limit} is reached"))
        .hint(format!("allow more with `auto-loop --resume {higher}`"));
    Ending::new(status, reason)
}
