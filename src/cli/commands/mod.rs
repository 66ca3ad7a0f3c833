//! Each command has a file here, and a line in `dispatch`.

mod accept;
mod archive;
mod changelog;
mod check;
mod completions;
mod demo;
mod export;
pub mod install;
mod iterate;
mod notes;
mod plan;
mod report;
mod resume;
mod skip;
mod start;
mod status;
mod step;
mod stop;
mod undo;
mod verify;

use anyhow::Result;

use super::Invocation;
use super::args::{Cli, Command};
use crate::model::AgentNote;
use crate::output::Exit;

impl Invocation {
    pub(super) fn dispatch(&mut self, mut cli: Cli) -> Result<Exit> {
        if cli.asks_for_json_events() {
            self.screen.use_json_lines();
        }
        match cli.command.take() {
            None if cli.status => self.status(cli.start.json),
            None if cli.stop => self.stop(),
            None if cli.archive => self.archive(),
            None if cli.undo => self.undo(),
            None if !cli.skip.is_empty() => self.skip(&cli.skip.into_iter().collect()),
            None if cli.resume.is_some() => self.resume(cli),
            None => match &cli.accept {
                Some(ids) => self.accept(ids),
                None => self.start(cli),
            },
            Some(Command::Iterate(iterate)) => self.iterate(*iterate),
            Some(Command::Step { .. }) => self.step(),
            Some(Command::Record(flags)) => self.leave_note(flags.into()),
            Some(Command::Waive { reason }) => self.leave_note(AgentNote::Waive(reason.join(" "))),
            Some(Command::Describe { message }) => self.describe(message.join(" ")),
            Some(Command::Ask { question }) => self.leave_note(AgentNote::Ask(question.join(" "))),
            Some(Command::Complete(flags)) => self.leave_note(flags.into()),
            Some(Command::Check { json, gates }) => self.check(gates, json),
            Some(Command::Verify { base, json, gates }) => self.verify(&base, gates, json),
            Some(Command::Plan(flags)) => self.plan(*flags),
            Some(Command::Export { file }) => self.export(&file),
            Some(Command::Report { short }) => self.report(short),
            Some(Command::Changelog(flags)) => self.changelog(&flags),
            Some(Command::Install(flags)) => self.install(&flags),
            Some(Command::Uninstall { user, host }) => self.uninstall(user, host),
            Some(Command::Hook { .. }) => unreachable!("main gives hooks to their own module"),
            Some(Command::Demo { play: None, jobs }) => self.demo(jobs.get()),
            Some(Command::Demo { play: Some(script), jobs }) => {
                demo::play(&script, jobs.get(), &self.folder)
            }
            Some(Command::Completions { shell }) => self.completions(&shell),
        }
    }
}

impl Cli {
    /// Tells whether `--json` means an event a line, as it does wherever a run may move on.
    fn asks_for_json_events(&self) -> bool {
        match &self.command {
            None => self.start.json && !self.start.dry_run && !self.status,
            Some(Command::Iterate(iterate)) => iterate.start.json && !iterate.start.dry_run,
            Some(Command::Step { json }) => *json,
            Some(_) => false,
        }
    }
}
