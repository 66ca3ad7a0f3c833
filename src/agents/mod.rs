//! This module runs the child that does the work: an agent CLI, or the user's own command.

mod access;
mod access_hook;
mod acp;
mod adapter;
mod claude;
mod cli;
mod codex;
mod command;
mod conversation;
mod denial;
mod gemini;
mod hosts;
mod opencode;
mod patch;
#[cfg(test)]
mod recordings;
mod usage_log;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};

use crate::model::{Agent, Limits, Thread, Usage};
use crate::process::{Job, Secrets};
use crate::refusal::Refusal;
use crate::text;
pub use access_hook::{ACCESS_HOOK_ARG, access_hook_main};
pub use conversation::{ApiError, Conversation};
pub use denial::{Denial, Remedy};
use hosts::{HOSTS, Host};
pub use hosts::{first_on_path, host_names, is_agents_shell, named};
pub use patch::{PATCH_TOOL, Patched, patched_files};

/// We set this for every child.
pub const CHILD_VARIABLE: &str = "AUTO_LOOP_CHILD";
/// These describe a turn. Inherited, they would describe a turn of the run that started us.
const TURN_VARIABLES: [&str; 3] = ["AUTO_LOOP_PHASE", "AUTO_LOOP_CRITERION", "AUTO_LOOP_ITERATION"];
const MAX_LINE_CHARS: usize = 200;
const MAX_SAID_CHARS: usize = 2000;

pub struct Setup<'a> {
    pub root: &'a Path,
    /// This is a folder of ours, outside the work tree.
    pub tool_dir: &'a Path,
    pub secrets: &'a Secrets,
}

pub struct TurnRequest<'a> {
    pub instruction: &'a str,
    pub phase: &'a str,
    pub criterion: Option<u32>,
    pub iteration: u32,
    /// `None` starts a fresh conversation. One that the host has lost is replaced, and so is one that began in
    /// another folder, to which some hosts would go back.
    pub thread: Option<&'a Thread>,
    /// A model has answered in this run, though perhaps to another lane.
    pub has_worked_elsewhere: bool,
    /// The agent must be able to run these gates and checks. With none, it is to set one up.
    pub commands: &'a [String],
    /// These are the user's `--allow`s.
    pub allow: &'a [String],
    /// An agent that turns out to report nothing against these is refused.
    pub limits: &'a Limits,
    pub timeout: Duration,
    pub log: &'a Path,
}

#[derive(Debug, Clone, PartialEq)]
pub enum AgentEvent {
    /// This is one short, masked line, such as "Edit src/a.rs".
    Action(String),
    /// This is a masked message from the host itself, which the user has not been shown yet.
    Notice(String),
    /// This is the conversation to give to the next turn.
    Thread(Thread),
    /// This counts each token once, as early as the host tells of it. It may still come after a
    /// `Break`.
    Spent { more: Usage, thread: Option<Thread> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct TurnResult {
    /// These are the agent's last words, masked and bounded.
    pub said: String,
    pub denied: Vec<Denial>,
    pub outcome: TurnOutcome,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TurnOutcome {
    Finished,
    TimedOut,
    /// A `Break` ended the turn.
    Stopped,
    /// The host failed for this reason after the model had begun, so there may be work to judge.
    BrokeOff(String),
    /// The host met a usage limit, an overload, or another error that should pass.
    Wait {
        why: String,
        until: Option<DateTime<Utc>>,
    },
    Failed(Refusal),
}

/// A child agent takes turns. Dropping it ends a process that was kept for the next one.
pub struct ChildAgent {
    env: AgentEnv,
    worker: Worker,
}

enum Worker {
    Command(String),
    CliAgent(Box<cli::CliAgent>),
    Acp(Box<acp::AcpAgent>),
}

type OnEvent<'a> = dyn FnMut(AgentEvent) -> ControlFlow<()> + 'a;

/// Tells whether the agent may report its tokens. One that speaks ACP shows that only by a turn.
pub fn reports_tokens(agent: &Agent) -> bool {
    matches!(agent, Agent::Cli { .. } | Agent::Acp { .. })
}

pub fn reports_cost(agent: &Agent) -> bool {
    matches!(agent, Agent::Acp { .. })
        || matches!(agent, Agent::Cli { host, .. } if Host::named(&host.0).is_ok_and(|it| it.reports_cost))
}

/// Refuses a limit on something that the agent does not report, or an agent that is not installed.
pub fn ensure_usable(agent: &Agent, cost: Option<f64>, tokens: Option<u64>) -> Result<(), Refusal> {
    let name = agent.name();
    if !reports_tokens(agent) && (cost.is_some() || tokens.is_some()) {
        let flag = if cost.is_some() { "--max-cost" } else { "--max-tokens" };
        let cause = format!("{flag} cannot be kept: this agent does not report what it spends");
        return Err(Refusal::new(cause).hint("use --max-time instead"));
    }
    if !reports_cost(agent) && cost.is_some() {
        let cause = format!("--max-cost cannot be kept: {name} reports tokens, but no cost");
        return Err(Refusal::new(cause).hint("use --max-tokens instead"));
    }
    if matches!(agent, Agent::Cli { .. }) && which::which(Host::named(name)?.name).is_err() {
        return Err(Refusal::new(format!("{name} is not on PATH"))
            .hint("install it, or choose another with --agent or --agent-cmd"));
    }
    Ok(())
}

/// Returns the child for `agent`, or `None` if we do not start that kind. No process starts yet.
pub fn open(agent: &Agent, setup: &Setup) -> Result<Option<ChildAgent>> {
    let worker = match agent {
        Agent::None | Agent::Conversation { .. } => return Ok(None),
        Agent::Command { command } => Worker::Command(command.clone()),
        Agent::Acp { command } => Worker::Acp(Box::new(acp::AcpAgent::new(command))),
        Agent::Cli { host, args } => {
            Worker::CliAgent(Box::new(cli::CliAgent::new(Host::named(&host.0)?, args)))
        }
    };
    let (root, tool_dir) = (setup.root.into(), setup.tool_dir.into());
    Ok(Some(ChildAgent {
        env: AgentEnv { root, tool_dir, secrets: setup.secrets.clone() },
        worker,
    }))
}

impl ChildAgent {
    /// Takes one turn. A `Break` from `on_event` ends a CLI's turn at once, and a caught signal
    /// gives an `Interrupted` error.
    pub fn turn(&mut self, turn: &TurnRequest, on_event: &mut OnEvent) -> Result<TurnResult> {
        let thread = turn.thread.filter(|thread| thread.is_in(&self.env.root));
        let turn = &TurnRequest { thread, ..*turn };
        match &mut self.worker {
            Worker::Command(command) => command::turn(command, &self.env, turn, on_event),
            Worker::Acp(agent) => agent.turn(&self.env, turn, on_event),
            Worker::CliAgent(cli) => cli.turn(&self.env, turn, on_event),
        }
    }
}

impl TurnRequest<'_> {
    fn with_variables(&self, job: Job) -> Job {
        job.env("AUTO_LOOP_PHASE", self.phase)
            .env("AUTO_LOOP_CRITERION", self.criterion.map(|id| id.to_string()).unwrap_or_default())
            .env("AUTO_LOOP_ITERATION", self.iteration.to_string())
    }
}

/// This says where every child of the run works, and what to mask in its output.
struct AgentEnv {
    root: PathBuf,
    tool_dir: PathBuf,
    secrets: Secrets,
}

impl AgentEnv {
    fn prepare(&self, job: Job) -> Job {
        let of_hosts =
            HOSTS.iter().flat_map(|it| it.session_variables.iter().chain([&it.shell_variable]));
        let job = of_hosts.chain(&TURN_VARIABLES).fold(job, Job::env_remove);
        let job = job.dir(&self.root).env("PWD", &self.root).env(CHILD_VARIABLE, "1");
        match path_that_finds_us() {
            Some(path) => job.env("PATH", path),
            None => job,
        }
    }

    fn line(&self, text: &str) -> String {
        text::short(&self.masked(text), MAX_LINE_CHARS)
    }

    /// Returns a line about the agent's work, with paths from the project's root.
    fn action(&self, text: &str) -> String {
        self.line(&text.replace(&format!("{}/", self.root.display()), ""))
    }

    fn passage(&self, text: &str) -> String {
        text::clip_middle(self.masked(text).trim(), MAX_SAID_CHARS)
    }

    /// Masks `text`. It comes first, since a secret is not recognised once it has been cut or
    /// respaced.
    fn masked(&self, text: &str) -> String {
        self.secrets.scrub(text)
    }
}

/// Returns a PATH on which `auto-loop` is this program, or `None` if that is so already. Putting
/// our folder first could hide the project's own tools.
fn path_that_finds_us() -> Option<std::ffi::OsString> {
    let us = std::env::current_exe().ok()?;
    if which::which("auto-loop").is_ok_and(|found| found.canonicalize().is_ok_and(|it| it == us)) {
        return None;
    }
    let path = std::env::var_os("PATH")?;
    let folders = [us.parent()?.to_owned()].into_iter().chain(std::env::split_paths(&path));
    std::env::join_paths(folders).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_though_colour_codes_split_it() {
        let folder = tempfile::tempdir().unwrap();
        fs_err::write(folder.path().join(".env"), "API_KEY=abc123xyz").unwrap();
        let (root, tool_dir) = Default::default();
        let env = AgentEnv { root, tool_dir, secrets: Secrets::gather(&[folder.path()]) };

        let printed = "key: \x1b[31mabc\x1b[0m123xyz";
        assert_eq!([env.line(printed), env.passage(printed)], ["key: [masked]"; 2]);
    }

    #[test]
    fn a_checkpoint_names_its_host_and_no_other_program() {
        let stored = |host| serde_json::json!({ "kind": "cli", "host": host, "args": [] });
        assert_eq!(serde_json::json!(named("codex")), stored("codex"));
        let shell: Agent = serde_json::from_value(stored("sh")).unwrap();
        assert!(ensure_usable(&shell, None, None).unwrap_err().cause.contains("knows no agent"));
    }

    #[test]
    fn a_limit_that_cannot_be_kept_is_refused_with_one_that_can() {
        let hint = |agent, cost, tokens| ensure_usable(&agent, cost, tokens).unwrap_err().hints;
        for host in ["codex", "gemini"] {
            assert!(hint(named(host).unwrap(), Some(1.0), None)[0].contains("--max-tokens"));
        }
        assert!(
            hint(Agent::Command { command: "x".into() }, None, Some(1))[0].contains("--max-time")
        );
    }
}
