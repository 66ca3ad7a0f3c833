//! A denial is something that a child was refused, with the way to allow it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    pub what: String,
    pub why: String,
    pub remedy: Remedy,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    /// Each of these is to be given to `--allow`.
    Allow(Vec<String>),
    /// This is to be given to `--agent-arg`.
    AgentArg(String),
    /// No flag would help.
    None,
}

impl Denial {
    /// Returns a denial by the host itself, or by one of the user's rules for it.
    pub(super) fn by_host(what: &str, host: &str) -> Self {
        let why = format!("{host} itself refuses it, or your settings for {host} do.");
        Self { what: what.into(), why, remedy: Remedy::None }
    }

    /// Words this for the user. New arguments replace the run's `agent_args`, so those are repeated.
    pub fn hint(&self, agent_args: &[String]) -> String {
        let flags = match &self.remedy {
            Remedy::Allow(entries) => as_flags("--allow", entries.iter()),
            Remedy::AgentArg(arg) => as_flags("--agent-arg", agent_args.iter().chain([arg])),
            Remedy::None => return format!("the agent was denied {}: {}", self.what, self.why),
        };
        format!("to allow {}: auto-loop --resume {flags}", self.what)
    }
}

/// Returns `flag` with each of the values, quoted for a shell.
fn as_flags<'a>(flag: &str, values: impl Iterator<Item = &'a String>) -> String {
    let flags = values.map(|it| format!("{flag}={}", shlex::try_quote(it).unwrap_or_default()));
    flags.collect::<Vec<_>>().join(" ")
}
