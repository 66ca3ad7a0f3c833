//! These types say who does the work, and what it has cost.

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
        #[serde(default)]
        host: ConversationHost,
    },
}

/// A conversation host is an agent CLI whose hooks can run the loop.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConversationHost {
    #[default]
    Claude,
    Codex,
    Gemini,
}

impl ConversationHost {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|host| host.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    /// Returns what the user types before a command's name.
    pub fn command_prefix(self) -> char {
        if self == Self::Codex { '$' } else { '/' }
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

    pub fn conversation_host(&self) -> Option<ConversationHost> {
        if let Self::Conversation { host, .. } = self { Some(*host) } else { None }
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
            Self::Conversation { host, .. } => write!(f, "a {} conversation", host.title()),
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
