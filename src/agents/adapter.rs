//! An adapter gives an agent CLI's command line, and turns its stream into events that all hosts
//! share.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::access::Access;
use super::{AgentEnv, Denial};
use crate::model::{Thread, Usage};
use crate::process::{Job, Termination};

pub(super) trait Adapter {
    /// Completes `job`, the bare program, for a new process, and forgets the last one.
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job>;

    /// Returns what to write to its stdin so that the model gets `instruction` as plain text.
    fn prompt(&mut self, instruction: &str) -> String {
        instruction.to_owned()
    }

    fn read(&mut self, line: &Value) -> Vec<HostEvent>;

    /// Returns the part of a line outside its stream that the user should see, if any.
    fn notice<'a>(&self, line: &'a str) -> Option<&'a str> {
        Some(line)
    }

    /// Returns what can only be learnt once the process has gone.
    fn exited(&mut self, _exit: Termination) -> Vec<HostEvent> {
        Vec::new()
    }

    /// Tells whether one process serves many turns, each ended by [`HostEvent::Done`]. Such a
    /// process is called warm.
    fn stays_warm(&self) -> bool {
        false
    }

    /// Makes a warm process's next prompt start a fresh conversation.
    fn start_new_thread(&mut self) {}

    /// Returns a shorter limit on the turn's time, while the process has yet to show that it works.
    fn time_limit(&self) -> Option<Duration> {
        None
    }

    /// Returns the last input that makes the process end in good order, if there is such a thing.
    fn farewell(&self) -> Option<String> {
        None
    }
}

pub(super) struct Launch<'a> {
    pub env: &'a AgentEnv,
    pub access: &'a Access,
    pub resume: Option<&'a Thread>,
    /// These are the user's `--agent-arg`s.
    pub args: &'a [String],
    /// A turn may take this long.
    pub timeout: Duration,
}

/// A host event is one thing that a host told us. Its text is raw: the turn masks and bounds it.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum HostEvent {
    Thread(String),
    Action(String),
    /// The host is retrying after this error.
    Retrying(String),
    /// The host has this to tell the user.
    Notice(String),
    /// This is the agent's latest message.
    Said(String),
    /// This usage has not been counted before.
    Spent(Usage),
    Denied(Denial),
    /// The turn cannot go on, for the reason that the host's own message gives.
    Trouble(Trouble, String),
    /// This text is to be written to the host's stdin.
    Send(String),
    /// A warm process waits for the next turn.
    Done,
    /// The turn is over, but the process has work left that must not go on while we judge.
    DoneButBusy,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Trouble {
    Credentials,
    Balance,
    Limit {
        until: Option<DateTime<Utc>>,
    },
    /// One answer went wrong, as when its stream broke, and the next may not.
    BadAnswer,
    Other,
}

impl Trouble {
    pub fn of_http(status: Option<u64>, until: Option<DateTime<Utc>>) -> Self {
        match status {
            Some(401 | 403) => Self::Credentials,
            Some(402) => Self::Balance,
            Some(408 | 429 | 500..=599) => Self::Limit { until },
            _ => Self::Other,
        }
    }
}

impl HostEvent {
    /// Words a tool call as "Edit src/a.rs" or "Run ls".
    pub fn tool(name: &str, input: &Value) -> Self {
        let run = if input["command"].is_string() { "Run " } else { "" };
        Self::Action(run.to_owned() + &subject(name, input))
    }

    /// Words an edit that did not happen.
    pub fn failed(edit: &str) -> Self {
        Self::Action(format!("Failed: {edit}"))
    }

    /// Returns the event for a retry that the host announces. Its first retry may renew a token,
    /// and a few may outlast a busy moment. Past those we would rather fail at once, or do the
    /// waiting where it is shown.
    pub fn retry(trouble: Trouble, attempt: u64, message: String) -> Self {
        let gives_up = match trouble {
            Trouble::Credentials | Trouble::Balance => attempt >= 2,
            Trouble::Limit { until } => attempt >= 3 || until.is_some(),
            Trouble::BadAnswer | Trouble::Other => false,
        };
        if gives_up { Self::Trouble(trouble, message) } else { Self::Retrying(message) }
    }
}

/// Returns a tool call's command, or else its name and the first of the usual subjects in its `input`.
pub(super) fn subject(name: &str, input: &Value) -> String {
    const SUBJECTS: [&str; 5] = ["file_path", "filePath", "pattern", "url", "description"];
    let subject = SUBJECTS.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    input["command"]
        .as_str()
        .map_or_else(|| format!("{name} {subject}").trim_end().into(), Into::into)
}

/// A meter turns a running total, however often it is told, into what is new.
#[derive(Default)]
pub(super) struct Meter(pub Usage);

impl Meter {
    pub fn advance(&mut self, total: Usage) -> Option<HostEvent> {
        let more = Usage {
            tokens: total.tokens.saturating_sub(self.0.tokens),
            cost_usd: (total.cost_usd - self.0.cost_usd).max(0.0),
        };
        self.0.tokens = self.0.tokens.max(total.tokens);
        self.0.cost_usd = self.0.cost_usd.max(total.cost_usd);
        (more != Usage::default()).then_some(HostEvent::Spent(more))
    }
}

impl Launch<'_> {
    /// Returns a meter that stands at what has been counted of the conversation.
    pub fn meter(&self) -> Meter {
        Meter(self.resume.map(|thread| thread.counted).unwrap_or_default())
    }
}

/// These methods read a field leniently, because hosts add, drop and retype fields between
/// versions.
pub(super) trait Fields {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    /// Returns the sum of the token counts at these JSON pointers.
    fn tokens(&self, pointers: &[&str]) -> u64;
    fn unix_time(&self) -> Option<DateTime<Utc>>;
}

impl Fields for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn tokens(&self, pointers: &[&str]) -> u64 {
        // This is far above any real count, and low enough that no sum overflows.
        const MOST: u64 = 1 << 40;
        let counts = pointers.iter().filter_map(|pointer| self.pointer(pointer)?.as_u64());
        counts.map(|count| count.min(MOST)).sum()
    }

    fn unix_time(&self) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp(self.as_i64()?, 0)
    }
}

pub(super) fn after_seconds(seconds: u64) -> Option<DateTime<Utc>> {
    Utc::now().checked_add_signed(chrono::TimeDelta::try_seconds(seconds.try_into().ok()?)?)
}

/// Returns the folder that `variable` names, or else `default` in the home folder.
pub(super) fn folder(variable: &str, default: impl AsRef<Path>) -> std::path::PathBuf {
    let in_home = || std::env::home_dir().unwrap_or_default().join(default);
    crate::process::folder_in(variable).unwrap_or_else(in_home)
}
