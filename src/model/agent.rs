//! These types say who does the work, and what it has cost.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A host name stands for an agent CLI. The table in `agents` says which there are.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct HostName(pub String);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Agent {
    /// A person, or any agent with a shell, ends each turn with `auto-loop step`.
    None,
    Command {
        command: String,
    },
    /// This shell line starts an agent that speaks the Agent Client Protocol.
    Acp {
        command: String,
    },
    Cli {
        host: HostName,
        args: Vec<String>,
    },
    /// One of the user's own conversations owns the run.
    Conversation {
        session_id: String,
        #[serde(flatten)]
        host: ConversationHost,
    },
}

/// A conversation host is an agent CLI whose hooks can run the loop. The table in `dialect` says
/// which there are, and a run keeps what its wording needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConversationHost {
    #[serde(rename = "host")]
    pub name: Cow<'static, str>,
    #[serde(rename = "host_title")]
    pub title: Cow<'static, str>,
    /// The user types this before a command's name.
    pub command_prefix: char,
    /// The agents that come with auto-loop, such as `debugger`, are installed for it.
    pub has_our_agents: bool,
}

impl ConversationHost {
    pub const CLAUDE_CODE: Self = Self {
        name: Cow::Borrowed("claude"),
        title: Cow::Borrowed("Claude Code"),
        command_prefix: '/',
        has_our_agents: true,
    };
}

impl Default for ConversationHost {
    fn default() -> Self {
        Self::CLAUDE_CODE
    }
}

impl Agent {
    /// Tells whether auto-loop starts this agent for each turn.
    pub fn is_child(&self) -> bool {
        matches!(self, Self::Command { .. } | Self::Acp { .. } | Self::Cli { .. })
    }

    /// Returns the command or the arguments that the user typed for this agent.
    pub fn words(&mut self) -> &mut [String] {
        match self {
            Self::Command { command } | Self::Acp { command } => std::slice::from_mut(command),
            Self::Cli { args, .. } => args,
            Self::None | Self::Conversation { .. } => &mut [],
        }
    }

    pub fn session_id(&self) -> Option<&str> {
        if let Self::Conversation { session_id, .. } = self { Some(session_id) } else { None }
    }

    pub fn conversation_host(&self) -> Option<&ConversationHost> {
        if let Self::Conversation { host, .. } = self { Some(host) } else { None }
    }

    /// Returns one word that names this agent.
    pub fn name(&self) -> &str {
        match self {
            Self::None => "none",
            Self::Command { .. } => "command",
            Self::Acp { .. } => "acp",
            Self::Cli { host, .. } => &host.0,
            Self::Conversation { .. } => "conversation",
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none: each turn ends with `auto-loop step`"),
            Self::Command { command } | Self::Acp { command } => f.write_str(command),
            Self::Cli { host, args } => {
                f.write_str(&host.0)?;
                args.iter().try_for_each(|arg| write!(f, " {arg}"))
            }
            Self::Conversation { host, .. } => write!(f, "a {} conversation", host.title),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: u64,
    pub cost_usd: f64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens += more.tokens;
        self.cost_usd += more.cost_usd;
    }
}

/// A thread is a child's conversation with its model, kept through one criterion's cycle.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub id: String,
    /// This much of it has been counted. Some hosts report running totals.
    pub counted: Usage,
    /// It began in this folder.
    #[serde(default)]
    pub folder: String,
}

impl Thread {
    pub fn new(id: String, folder: &Path) -> Self {
        Self { id, counted: Usage::default(), folder: folder.to_string_lossy().into() }
    }

    pub fn is_in(&self, folder: &Path) -> bool {
        self.folder == folder.to_string_lossy()
    }
}
