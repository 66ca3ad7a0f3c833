//! This module turns flags into the user's choices for a run.

use anyhow::{Result, bail};

use super::args::{Cli, Driving, GateFlags};
use super::{Caller, Invocation};
use crate::agents;
use crate::engine::Choices;
use crate::model::{Agent, GateKind};
use crate::refusal::Refusal;

impl Invocation {
    pub(super) fn choices(&self, driving: Driving, gates: GateFlags) -> Result<Choices> {
        let command = driving.agent_cmd.map(|command| Agent::Command { command });
        let command = command.or(driving.agent_acp.map(|command| Agent::Acp { command }));
        let agent =
            match (&self.caller, command.or(driving.agent.as_deref().and_then(agents::named))) {
                (Caller::Conversation { session_id, host }, None) => {
                    Some(Agent::Conversation { session_id: session_id.clone(), host: host.clone() })
                }
                (Caller::Conversation { .. }, Some(agent)) if agent.is_child() => {
                    bail!(Refusal::new("in a conversation, the conversation is the agent").hint(
                    "leave out --agent, --agent-cmd and --agent-acp, or run auto-loop in a terminal"
                ));
                }
                (_, agent) => agent,
            };
        Ok(Choices {
            agent,
            agent_args: driving.agent_arg,
            allow: driving.allow,
            notify: driving.notify,
            in_place: driving.in_place,
            max_iterations: driving.max_attempts.map(Into::into),
            max_cost: driving.max_cost,
            max_tokens: driving.max_tokens.map(Into::into),
            max_time: driving.max_time,
            turn_timeout: driving.turn_timeout,
            ..gates.into()
        })
    }

    pub(super) fn run_choices(&self, cli: Cli) -> Result<Choices> {
        let choices = self.choices(cli.driving, cli.gates)?;
        Ok(Choices {
            max_iterations: cli.max_iterations.map(Into::into).or(choices.max_iterations),
            refactor: (cli.refactor || cli.no_refactor).then_some(cli.refactor),
            challenge: (cli.challenge || cli.no_challenge).then_some(cli.challenge),
            strict: cli.start.strict,
            approve: cli.approve,
            jobs: cli.jobs.map(Into::into),
            shard: cli.shard,
            ..choices
        })
    }
}

impl From<GateFlags> for Choices {
    fn from(flags: GateFlags) -> Self {
        let commands = [
            (GateKind::Test, flags.test),
            (GateKind::Lint, flags.lint),
            (GateKind::Typecheck, flags.typecheck),
            (GateKind::Build, flags.build),
        ];
        let gates =
            commands.into_iter().filter_map(|(kind, command)| Some((kind, command?))).collect();
        Self { gates, gate_timeout: flags.gate_timeout, ..Self::default() }
    }
}
