//! These types say what a run may spend, and what it has spent.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Usage;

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
    /// Only time in progress counts, not time spent stopped.
    pub seconds: f64,
    pub turns: u32,
}

impl Spent {
    /// Tells whether a model has answered. Some agents report no tokens.
    pub fn shows_an_answer(&self) -> bool {
        self.usage.tokens > 0 || self.turns > 0
    }

    pub fn time(&self) -> Duration {
        Duration::try_from_secs_f64(self.seconds).unwrap_or_default()
    }
}
