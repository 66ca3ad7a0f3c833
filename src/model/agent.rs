//! Who does the work, and what it has cost.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An agent CLI that auto-loop can drive, in the order that PATH is searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode];

    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Agent {
    /// A person, or any agent with a shell, who ends each turn with `auto-loop step`.
    None,
    Command {
        command: String,
    },
    Cli {
        host: Host,
        args: Vec<String>,
    },
    /// The Claude Code conversation that owns the run.
    Conversation {
        session_id: String,
    },
}

impl Agent {
    /// As `--agent` spells it.
    pub fn named(name: &str) -> Option<Self> {
        let host = Host::ALL.into_iter().find(|host| host.program() == name);
        let cli = host.map(|host| Self::Cli { host, args: Vec::new() });
        cli.or((name == "none").then_some(Self::None))
    }

    /// Whether auto-loop starts it for each turn.
    pub fn is_child(&self) -> bool {
        matches!(self, Self::Command { .. } | Self::Cli { .. })
    }

    /// What the user typed for it.
    pub fn words(&mut self) -> &mut [String] {
        match self {
            Self::Command { command } => std::slice::from_mut(command),
            Self::Cli { args, .. } => args,
            Self::None | Self::Conversation { .. } => &mut [],
        }
    }

    pub fn session_id(&self) -> Option<&str> {
        if let Self::Conversation { session_id } = self { Some(session_id) } else { None }
    }

    /// In one word.
    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Command { .. } => "command",
            Self::Cli { host, .. } => host.program(),
            Self::Conversation { .. } => "conversation",
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none: each turn ends with `auto-loop step`"),
            Self::Command { command } => f.write_str(command),
            Self::Cli { host, args } => {
                f.write_str(host.program())?;
                args.iter().try_for_each(|arg| write!(f, " {arg}"))
            }
            Self::Conversation { .. } => f.write_str("a Claude Code conversation"),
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

/// A child's conversation with its model, kept through one criterion's cycle.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub id: String,
    /// What has been counted of it, since some hosts report running totals.
    pub counted: Usage,
}
