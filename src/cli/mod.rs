//! This module is the command line: it takes arguments, and gives text, JSON and exit codes.

mod args;
mod choices;
mod commands;
mod driving;
mod files;
mod input;
mod issue;
mod notify;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
pub use args::Cli;
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches};
pub use commands::install;

use crate::model::ConversationHost;
use crate::output::{Exit, Screen};
use crate::process::Interrupted;
use crate::refusal::Refusal;
use crate::text::one_line;
use crate::{agents, view};

/// An invocation is one command's surroundings: its folder, who gave it, and where its output goes.
pub struct Invocation {
    pub folder: PathBuf,
    pub caller: Caller,
    pub screen: Screen,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caller {
    /// A person or a script gave the command.
    Terminal,
    /// The command comes from a shell that an agent opened.
    AgentsShell,
    /// The command is a slash command, or a hook, of this conversation.
    Conversation { session_id: String, host: ConversationHost },
}

pub fn main(args: Vec<OsString>) -> Exit {
    let cli = match parse(args) {
        Ok(cli) => cli,
        Err(error) => {
            error.print().ok();
            return if error.use_stderr() { Exit::Usage } else { Exit::Ok };
        }
    };
    let mut invocation = Invocation {
        folder: PathBuf::new(),
        caller: Caller::of_this_shell(),
        screen: Screen::default(),
    };
    match std::env::current_dir() {
        Ok(folder) => Invocation { folder, ..invocation }.execute(cli),
        Err(error) => {
            invocation.refuse(&anyhow::Error::new(error).context("the current folder is gone"))
        }
    }
}

pub fn parse(args: Vec<OsString>) -> Result<Cli, clap::Error> {
    // A request may begin with a list item or front matter; a flag's name holds no white space.
    let is_text = |arg: &OsString| {
        let name = arg.as_encoded_bytes().split(|byte| *byte == b'=').next().unwrap_or_default();
        name.starts_with(b"-") && name.iter().any(u8::is_ascii_whitespace)
    };
    let is_long = args.iter().any(|arg| arg == "--help");
    let rest =
        if is_long { "{all-args}" } else { "`auto-loop --help` lists every command and flag." };
    let help = format!("{}\n{rest}", args::SHORT_HELP);
    let mut command = Cli::command().arg_required_else_help(true).help_template(help);
    if args.iter().any(is_text) {
        let takes_text = |arg: clap::Arg| arg.allow_hyphen_values(true);
        command = command.mut_arg("request", takes_text).mut_subcommand("iterate", |iterate| {
            iterate.mut_arg("goal", takes_text).mut_arg("criteria", takes_text)
        });
        command = command.mut_subcommand("plan", |plan| plan.mut_arg("request", takes_text));
    }
    Cli::from_arg_matches_mut(&mut command.try_get_matches_from(args).map_err(about_stray_word)?)
}

/// Rewords clap's error about a word too many. That is most often a request without its quotes,
/// which clap takes for a command.
fn about_stray_word(error: clap::Error) -> clap::Error {
    let word = match error.kind() {
        ErrorKind::ArgumentConflict => error.get(ContextKind::InvalidSubcommand),
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg),
        _ => None,
    };
    let Some(word) = word.map(ToString::to_string).filter(|word| !word.starts_with('-')) else {
        return error;
    };
    let tip = "put text of several words in quotes, and a command before its flags";
    let message = format!("unexpected argument '{}' found\n\n  tip: {tip}", one_line(&word));
    Cli::command().error(ErrorKind::UnknownArgument, message)
}

impl Caller {
    fn of_this_shell() -> Self {
        if agents::is_agents_shell() { Self::AgentsShell } else { Self::Terminal }
    }
}

impl Invocation {
    pub fn execute(&mut self, cli: Cli) -> Exit {
        let exit = self.dispatch(cli).unwrap_or_else(|error| self.refuse(&error));
        match self.screen.take_loss().filter(|_| exit == Exit::Ok) {
            Some(error) => {
                self.refuse(&anyhow::Error::new(error).context("cannot write to stdout"))
            }
            None => exit,
        }
    }

    /// Refuses what only the user may do, if an agent's shell asks for it.
    fn ensure_user(&self, what: &str) -> Result<(), Refusal> {
        if self.caller != Caller::AgentsShell {
            return Ok(());
        }
        Err(Refusal::new(format!("only the user may {what}, and this is an agent's shell")).hint(
            "the user can do it in a terminal of their own, or by typing the command in a conversation",
        ))
    }

    fn refuse(&mut self, error: &anyhow::Error) -> Exit {
        self.screen.warn(&view::error(error));
        error.downcast_ref::<Interrupted>().map_or(Exit::Refused, Exit::from)
    }
}
