//! This module drives any agent that speaks version 1 of the Agent Client Protocol, which is
//! JSON-RPC with one message a line.

mod client;
mod errors;
mod input;
mod permission;
mod prompt;
#[cfg(test)]
mod tests;

use anyhow::Result;

use super::cli::CliAgent;
use super::hosts::Host;
use super::{AgentEnv, AgentEvent, OnEvent, TurnOutcome, TurnRequest, TurnResult};
use crate::model::{Limits, Usage};
use crate::refusal::Refusal;
use crate::shell;

/// This stands for every such agent. Its one argument is the user's shell line.
const HOST: Host = Host {
    name: "acp",
    adapter: || Box::<client::Client>::default(),
    reports_cost: true,
    sign_in: "sign in to it as you would to use it by itself",
    shell_variable: super::CHILD_VARIABLE,
    session_variables: &[],
};

pub(super) struct AcpAgent {
    cli: CliAgent,
    /// This is all that the agent has said it spent. Nothing tells beforehand whether it will.
    reported: Usage,
    finished_turns: u32,
}

impl AcpAgent {
    pub fn new(command: &str) -> Self {
        let program = shell::commands(command).first().and_then(|first| first.program);
        let name = program.map_or(HOST.name, |program| shell::program_name(program.typed));
        let cli = CliAgent::new(&HOST, &[command.to_owned()]).called(name);
        Self { cli, reported: Usage::default(), finished_turns: 0 }
    }

    pub fn turn(
        &mut self,
        env: &AgentEnv,
        turn: &TurnRequest,
        on_event: &mut OnEvent,
    ) -> Result<TurnResult> {
        if self.finished_turns == 1 {
            match uncounted_budget(turn.limits, self.reported) {
                Ok(None) => {}
                Ok(Some(warning)) => _ = on_event(AgentEvent::Notice(warning)),
                Err(refusal) => {
                    let outcome = TurnOutcome::Failed(refusal);
                    return Ok(TurnResult { said: String::new(), denied: Vec::new(), outcome });
                }
            }
        }
        let result = self.cli.turn(env, turn, &mut |event| {
            if let AgentEvent::Spent { more, .. } = event {
                self.reported += more;
            }
            on_event(event)
        })?;
        self.finished_turns += u32::from(result.outcome == TurnOutcome::Finished);
        Ok(result)
    }
}

/// Returns a warning of a budget that a whole turn has reported nothing against. Refuses to go on
/// if no other budget holds the run.
fn uncounted_budget(limits: &Limits, reported: Usage) -> Result<Option<String>, Refusal> {
    let (has_tokens, has_cost) = (reported.tokens > 0, reported.cost_usd > 0.0);
    let cause = match (limits.max_cost, limits.max_tokens) {
        (Some(_), _) if !has_cost => "--max-cost cannot be kept: this agent reports no cost",
        (_, Some(_)) if !has_tokens => "--max-tokens cannot be kept: this agent reports no tokens",
        _ => return Ok(None),
    };
    let is_held = limits.max_time.is_some()
        || (limits.max_tokens.is_some() && has_tokens)
        || (limits.max_cost.is_some() && has_cost);
    if is_held {
        return Ok(Some(cause.into()));
    }
    let other = if has_tokens { "--max-tokens N" } else { "--max-time DURATION" };
    Err(Refusal::new(cause).hint(format!("give another budget: `auto-loop --resume {other}`")))
}
