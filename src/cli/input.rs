//! This module turns what was typed into a request and the user's choices.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::CommandFactory;

use super::args::{Cli, Driving, GateFlags};
use super::{Caller, Invocation};
use crate::agents;
use crate::cycle::Mode;
use crate::engine::Choices;
use crate::github::IssueAddress;
use crate::model::{Agent, GateKind};
use crate::refusal::Refusal;
use crate::request::{self, Format, MAX_READ_BYTES, Request};

impl Invocation {
    /// Returns the request in `issue` or in `file`, or else the one that was typed.
    pub(super) fn request(
        &mut self,
        typed: Option<String>,
        file: Option<&Path>,
        issue: Option<&IssueAddress>,
    ) -> Result<Request> {
        if let Some(address) = issue {
            return self.request_in_issue(address);
        }
        let text = match file {
            Some(file) => request::decode(&self.read(file)?)?,
            None => typed.unwrap_or_default(),
        };
        let request = request::parse(&text, Format::of(file, &text))?;
        // Standard input and pipes cannot be read a second time, and a plan's file is more than its request.
        let file = file.filter(|_| request.text == text);
        let path = file.filter(|file| *file != Path::new("-")).map(|file| self.folder.join(file));
        let file = path
            .and_then(|path| path.canonicalize().ok())
            .filter(|path| path.is_file() && path.to_str().is_some());
        Ok(Request { file, ..request })
    }

    fn read(&self, file: &Path) -> Result<Vec<u8>> {
        let unreadable = || {
            Refusal::new(format!("cannot read the request in {}", file.display()))
                .hint("give the path of a text file, or - for standard input")
        };
        let source: Box<dyn Read> = if file == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(self.folder.join(file)).with_context(unreadable)?)
        };
        let mut bytes = Vec::new();
        source.take(MAX_READ_BYTES).read_to_end(&mut bytes).with_context(unreadable)?;
        Ok(bytes)
    }

    pub(super) fn choices(&self, driving: Driving, gates: GateFlags) -> Result<Choices> {
        let command = driving.agent_cmd.map(|command| Agent::Command { command });
        let command = command.or(driving.agent_acp.map(|command| Agent::Acp { command }));
        let agent =
            match (&self.caller, command.or(driving.agent.as_deref().and_then(agents::named))) {
                (Caller::Conversation { session_id, host }, None) => {
                    Some(Agent::Conversation { session_id: session_id.clone(), host: *host })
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

/// Refuses a one-word request that was surely meant as a command, before it costs a turn.
pub(super) fn ensure_not_a_command(
    request: &str,
    mode: Mode,
    folder: &Path,
) -> Result<(), Refusal> {
    let word = request.trim().to_lowercase();
    if word.is_empty() || word.contains(char::is_whitespace) {
        return Ok(());
    }
    let cli = Cli::command();
    let flags = cli.get_arguments().filter_map(clap::Arg::get_long).chain(["help", "version"]);
    let commands = cli.get_subcommands().map(|command| (command.get_name(), ""));
    let spellings = commands.chain(flags.map(|flag| (flag, "--")));
    let distance = |name: &str| {
        strsim::damerau_levenshtein(word.trim_start_matches(['-', '–', '—', '/']), name)
    };
    let nearest = spellings
        .filter(|(name, _)| distance(name) <= 1 + name.len() / 8)
        .min_by_key(|(name, _)| distance(name));
    let is_file = folder.join(request).is_file();
    let meant = match (mode, nearest) {
        (Mode::Tdd, _) if is_file => format!("--file {request}"),
        (Mode::Iterate, _) if is_file => format!("iterate --file {request}"),
        (Mode::Tdd, _) if word == "continue" => "--resume".to_owned(),
        (_, None) if word.starts_with('-') => "--help".to_owned(),
        (Mode::Tdd, Some((name, dashes))) => format!("{dashes}{name}"),
        _ => return Ok(()),
    };
    Err(Refusal::new(format!("`{}` does not look like a request", request.trim())).hint(format!(
        "did you mean `auto-loop {meant}`? If it is a request, say it in more words"
    )))
}
