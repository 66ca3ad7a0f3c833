//! The command line: arguments in; text, JSON and exit codes out.

mod args;
mod demo;
mod input;
pub mod install;
mod look;
mod notes;
mod notify;
mod running;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
pub use args::Cli;
use args::Command;
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches};

use crate::cycle::AgentNote;
use crate::output::{Exit, Screen};
use crate::process::Interrupted;
use crate::text::one_line;
use crate::view;

/// Where a command was given, by whom, and where its words go.
pub struct Invocation {
    pub folder: PathBuf,
    pub caller: Caller,
    pub screen: Screen,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caller {
    /// A person or a script.
    Terminal,
    /// A shell that an agent opened.
    AgentsShell,
    /// A slash command, or a hook, of this Claude Code conversation.
    Conversation { session_id: String },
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
    let mut command = Cli::command().arg_required_else_help(true);
    if args.iter().any(is_text) {
        let takes_text = |arg: clap::Arg| arg.allow_hyphen_values(true);
        command = command.mut_arg("request", takes_text).mut_subcommand("iterate", |iterate| {
            iterate.mut_arg("goal", takes_text).mut_arg("criteria", takes_text)
        });
    }
    Cli::from_arg_matches_mut(&mut command.try_get_matches_from(args).map_err(about_stray_word)?)
}

/// A word too many is most often a request without its quotes, which clap takes for a command.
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
        const MARKS: [&str; 5] =
            ["AUTO_LOOP_CHILD", "CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE"];
        let is_marked = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if MARKS.into_iter().any(is_marked) { Self::AgentsShell } else { Self::Terminal }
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

    fn dispatch(&mut self, mut cli: Cli) -> Result<Exit> {
        match cli.command.take() {
            None if cli.status => self.status(cli.start.json),
            None if cli.stop => self.stop(),
            None if cli.archive => self.archive(),
            None if cli.undo => self.undo(),
            None if cli.resume.is_some() => self.resume(cli),
            None => match &cli.accept {
                Some(ids) => {
                    if cli.start.json {
                        self.screen.use_json_lines();
                    }
                    self.accept(ids)
                }
                None => self.start(cli),
            },
            Some(Command::Iterate(iterate)) => self.iterate(*iterate),
            Some(Command::Step { json }) => {
                if json {
                    self.screen.use_json_lines();
                }
                self.step("")
            }
            Some(Command::Record(flags)) => self.leave(flags.into()),
            Some(Command::Waive { reason }) => self.leave(AgentNote::Waive(reason.join(" "))),
            Some(Command::Ask { question }) => self.leave(AgentNote::Ask(question.join(" "))),
            Some(Command::Complete(flags)) => self.leave(flags.into()),
            Some(Command::Check { json, gates }) => self.check(gates, json),
            Some(Command::Verify { base, json, gates }) => self.verify(&base, gates, json),
            Some(Command::Report) => self.report(),
            Some(Command::Changelog(flags)) => self.changelog(&flags),
            Some(Command::Install(flags)) => self.install(&flags),
            Some(Command::Uninstall { user }) => self.uninstall(user),
            Some(Command::Hook) => unreachable!("main gives hooks to their own module"),
            Some(Command::Demo { play: None }) => self.demo(),
            Some(Command::Demo { play: Some(script) }) => demo::play(&script, &self.folder),
            Some(Command::Completions { shell }) => self.completions(&shell),
        }
    }

    fn refuse(&mut self, error: &anyhow::Error) -> Exit {
        self.screen.warn(&view::error(error));
        error.downcast_ref::<Interrupted>().map_or(Exit::Refused, Exit::from)
    }

    fn completions(&mut self, shell: &str) -> Result<Exit> {
        let mut text = Vec::new();
        match shell.parse::<clap_complete::Shell>() {
            Ok(shell) => {
                clap_complete::generate(shell, &mut Cli::command(), "auto-loop", &mut text)
            }
            Err(_) => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
        }
        self.screen.say(&String::from_utf8(text)?);
        Ok(Exit::Ok)
    }
}
