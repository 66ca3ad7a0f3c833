//! These messages are what an agent in a conversation is told besides its instruction.

use super::{context, findings};
use crate::cycle::Run;
use crate::model::{ConversationHost, Finding, Gates, RepoPath};
use crate::text::{clip, code_span, fenced, some_of};

pub fn paused(host: &ConversationHost) -> String {
    text!("hook/paused", prefix = host.command_prefix)
}

pub fn waiting(run: &Run, host: &ConversationHost) -> String {
    text!(
        "hook/waiting",
        status = run.status,
        board = context::board(run),
        prefix = host.command_prefix
    )
}

pub fn answered() -> String {
    text!("hook/answered")
}

pub fn wait_for_subagents() -> String {
    text!("hook/wait-for-subagents")
}

pub fn hands_off() -> String {
    text!("hook/hands-off")
}

pub fn gate_is_on(gates: &Gates) -> String {
    let commands = gates.commands.values().rev().map(|command| code_span(&clip(command, 200)));
    let commands = match (some_of(commands, gates.commands.len()), gates.folder.as_str()) {
        (none, _) if none.is_empty() => "the project's tests, once it has some".to_owned(),
        (commands, "") => commands,
        (commands, folder) => format!("{commands} (in {})", code_span(folder)),
    };
    text!("hook/gate-is-on", commands = commands)
}

pub fn sent_back(attempt: u32, of: u32, broken: &[Finding]) -> String {
    text!(
        "hook/sent-back",
        attempt = attempt,
        of = of,
        findings = findings(broken, 6_000).trim_end()
    )
}

pub fn syntax_error(file: &RepoPath, message: &str) -> String {
    text!("hook/syntax-error", file = code_span(file.as_str()), message = fenced("", message))
}

pub fn lint_findings(file: &RepoPath, message: &str) -> String {
    text!("hook/lint-findings", file = code_span(file.as_str()), message = fenced("", message))
}
