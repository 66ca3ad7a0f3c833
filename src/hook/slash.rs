//! Runs `/auto-loop`, `/iterate` and `/changelog`. Their text comes in the payload and meets no
//! shell.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;

use super::{Hook, OpenProject, Payload, Reply, catching_panics, folders, invocation};
use crate::cli::{self, Cli, install};
use crate::cycle::Ending;
use crate::dialect::COMMANDS;
use crate::engine::Project;
use crate::output::CapturedOutput;
use crate::request::{FlagValue, Slash, split_slash};
use crate::{prompt, view};

const PLUGIN_PREFIX: &str = "auto-loop:";

/// Returns the skill of ours that a command names, if it names one.
pub fn our_skill(command: &str) -> Option<&str> {
    let name = command.strip_prefix(PLUGIN_PREFIX).unwrap_or(command);
    COMMANDS.iter().any(|(ours, _)| *ours == name).then_some(name)
}

/// Runs a slash command of ours. The model is called only if it has a turn to take.
pub fn expand(payload: &Payload, trees: Vec<OpenProject>) -> Result<Reply> {
    let Some(skill) = our_skill(&payload.command_name) else { return Ok(Reply::default()) };
    let opened_in = folders(&payload.cwd).last().unwrap_or_default();
    let is_plugins = payload.command_name.starts_with(PLUGIN_PREFIX);
    if (!is_plugins && install::is_users_own(&payload.host, skill, &opened_in))
        || !payload.is_first_delivery()
    {
        return Ok(Reply::default());
    }
    let reply = catching_panics(|| match cli::parse(arguments(skill, &payload.command_args)) {
        Ok(cli) => execute(cli, payload, trees, opened_in),
        Err(usage) => Ok(answer(payload, usage.to_string())),
    });
    Ok(reply.unwrap_or_else(|error| answer(payload, view::error(&error))))
}

fn execute(
    cli: Cli,
    payload: &Payload,
    trees: Vec<OpenProject>,
    opened_in: PathBuf,
) -> Result<Reply> {
    let is_elsewhere = |tree: &OpenProject| !tree.is_driven_by(&payload.session_id);
    let hook = trees.into_iter().min_by_key(is_elsewhere).map(|tree| Hook { payload, tree });
    let mut invocation =
        invocation(hook.as_ref().map_or(&opened_in, |hook| &hook.tree.folder), payload);
    // A mark that cannot be written must not keep a command from being answered.
    hook.iter().try_for_each(Hook::record_calls).ok();
    match hook.filter(Hook::owns_run) {
        // The agent is not at work while the user gives a command, so no turn would end the run.
        Some(hook) if cli.stop => {
            let Ending { status, reason, .. } = Ending::by_stop_file();
            invocation.screen.board(&hook.pause(status, reason)?);
        }
        _ => _ = invocation.execute(cli),
    }
    let CapturedOutput { text, instruction, .. } = invocation.screen.take_captured();
    let Some(instruction) = instruction else { return Ok(answer(payload, text)) };
    payload.note_prompt(&Project::require(&invocation.folder)?.store)?;
    Ok(Reply::tell(text).and_brief(instruction))
}

/// Shows a command's output with no model call, unless that would leave the run with nobody at work.
fn answer(payload: &Payload, output: String) -> Reply {
    let is_driven = |tree: &OpenProject| tree.is_driven_by(&payload.session_id);
    if payload.dialect().has_commands_in_turns
        && OpenProject::around(&payload.cwd).iter().any(is_driven)
    {
        Reply::tell(output).and_brief(prompt::hook_messages::answered())
    } else {
        Reply::halt(output)
    }
}

/// Returns the command line that means the same as a slash command.
fn arguments(skill: &str, typed: &str) -> Vec<OsString> {
    let root = Cli::command();
    let subcommand = root.find_subcommand(skill);
    let Slash { flags, text } =
        split_slash(typed, |flag| value_of(subcommand.unwrap_or(&root), flag));
    let mut words = vec!["auto-loop"];
    words.extend(subcommand.map(|_| skill));
    words.extend(flags.iter().map(String::as_str));
    match text.as_deref() {
        Some(ids) if matches!(words.last(), Some(&("--accept" | "--skip"))) => {
            words.extend(ids.split_whitespace())
        }
        Some(command @ ("report" | "check")) if subcommand.is_none() => words.insert(1, command),
        Some(text) => words.extend(["--", text]),
        None => {}
    }
    words.into_iter().map(Into::into).collect()
}

fn value_of(command: &clap::Command, flag: &str) -> Option<FlagValue> {
    let name = flag.strip_prefix("--")?;
    // What follows the first three is free text, which may be left out.
    if matches!(name, "resume" | "accept" | "skip" | "help") {
        return Some(FlagValue::None);
    }
    let argument = command.get_arguments().find(|argument| argument.get_long() == Some(name))?;
    Some(if argument.get_action().takes_values() { FlagValue::One } else { FlagValue::None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_becomes_the_arguments_that_mean_the_same() {
        for (skill, typed, expected) in [
            ("auto-loop", "", &[][..]),
            (
                "auto-loop",
                "--force it's $(x) --max-time 2h",
                &["--force", "--max-time", "2h", "--", "it's $(x)"],
            ),
            ("auto-loop", "add a --json flag", &["--", "add a --json flag"]),
            ("auto-loop", "iterate over the rows", &["--", "iterate over the rows"]),
            ("auto-loop", "--resume use the cache", &["--resume", "--", "use the cache"]),
            ("auto-loop", "--accept 1 #3", &["--accept", "1", "#3"]),
            ("auto-loop", "report", &["report"]),
            (
                "iterate",
                "Fix it --criteria \"tests pass\"",
                &["iterate", "--criteria", "tests pass", "--", "Fix it"],
            ),
            ("changelog", "--type test --summary", &["changelog", "--type", "test", "--summary"]),
        ] {
            assert_eq!(arguments(skill, typed)[1..], *expected, "{typed}");
        }
    }
}
