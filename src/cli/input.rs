//! This module finds the request: in what was typed, in a file, or in an issue.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use super::args::GateFlags;
use super::{Cli, Invocation};
use crate::github::IssueAddress;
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
}

/// Refuses a one-word request that was surely meant as a command, before it costs a turn. It was given to
/// `subcommand`, or else to a start.
pub(super) fn ensure_not_a_command(
    request: &str,
    subcommand: Option<&str>,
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
    let meant = match (subcommand, nearest) {
        (None, _) if is_file => format!("--file {request}"),
        (Some(subcommand), _) if is_file => format!("{subcommand} --file {request}"),
        (None, _) if word == "continue" => "--resume".to_owned(),
        (_, None) if word.starts_with('-') => "--help".to_owned(),
        (None, Some((name, ""))) => name.to_owned(),
        (None, Some((flag, _))) => usage_of(&cli, flag),
        _ => return Ok(()),
    };
    Err(Refusal::new(format!("`{}` does not look like a request", request.trim())).hint(format!(
        "did you mean `auto-loop {meant}`? If it is a request, say it in more words"
    )))
}

/// Returns what to type for `flag`. A gate's flag does nothing alone, and its name asks for the gates to be run.
fn usage_of(cli: &clap::Command, flag: &str) -> String {
    let is_flag = |it: &&clap::Arg| it.get_long() == Some(flag);
    if GateFlags::augment_args(clap::Command::new("")).get_arguments().any(|it| is_flag(&it)) {
        return "check".to_owned();
    }
    let needs_value = |it: &&clap::Arg| {
        it.get_action().takes_values()
            && it.get_num_args().is_none_or(|range| range.min_values() > 0)
    };
    let valued = cli.get_arguments().find(is_flag).filter(needs_value);
    match valued.and_then(|it| it.get_value_names()?.first()) {
        Some(value) => format!("--{flag} {value}"),
        None => format!("--{flag}"),
    }
}
