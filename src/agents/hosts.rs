//! This is the table of the agent CLIs that auto-loop can drive.

use super::adapter::Adapter;
use super::{claude, codex, gemini, opencode};
use crate::model::{Agent, HostName};
use crate::refusal::Refusal;

/// PATH is searched for them in this order.
pub(super) const HOSTS: &[Host] = &[claude::HOST, codex::HOST, gemini::HOST, opencode::HOST];

/// A host is an agent CLI.
pub(super) struct Host {
    /// This names its program, and is what `--agent` and the checkpoint call it.
    pub name: &'static str,
    pub adapter: fn() -> Box<dyn Adapter>,
    pub reports_cost: bool,
    /// This tells a user how to give it credentials.
    pub sign_in: &'static str,
    /// It sets this variable in every shell that it opens.
    pub shell_variable: &'static str,
    /// These describe one of its sessions, and a nested CLI would take them for its own.
    pub session_variables: &'static [&'static str],
}

impl Host {
    /// Refuses a name that is not in the table, so a checkpoint cannot name any program it likes.
    pub fn named(name: &str) -> Result<&'static Self, Refusal> {
        HOSTS.iter().find(|host| host.name == name).ok_or_else(|| {
            Refusal::new(format!("this auto-loop knows no agent called {name:?}"))
                .hint("upgrade auto-loop, or choose another with --agent or --agent-cmd")
        })
    }

    fn agent(&self) -> Agent {
        Agent::Cli { host: HostName(self.name.to_owned()), args: Vec::new() }
    }
}

pub fn host_names() -> Vec<&'static str> {
    HOSTS.iter().map(|host| host.name).collect()
}

/// Returns the agent that `--agent name` chooses.
pub fn named(name: &str) -> Option<Agent> {
    if name == "none" { Some(Agent::None) } else { Host::named(name).ok().map(Host::agent) }
}

pub fn first_on_path() -> Option<Agent> {
    HOSTS.iter().find(|host| which::which(host.name).is_ok()).map(Host::agent)
}

/// Tells whether this process was started from a shell that an agent opened.
pub fn is_agents_shell() -> bool {
    let mut names = HOSTS.iter().map(|host| host.shell_variable).chain([super::CHILD_VARIABLE]);
    names.any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}
