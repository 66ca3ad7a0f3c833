//! Codex's dialect. Its events have Claude Code's names, and a command is a skill, typed as `$name`.

use std::borrow::Cow;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::setup::{self, A_DAY_IN_SECONDS, COMMANDS, HookSetup, InstallScope, SetupFile};
use super::{Dialect, Effect, LastWords, Moment, Payload, Text, ToolResult, ToolUse, claude};
use crate::agents::{PATCH_TOOL, Patched, patched_files};
use crate::model::ConversationHost;

pub(super) static DIALECT: Dialect = Dialect {
    host: ConversationHost {
        name: Cow::Borrowed("codex"),
        title: Cow::Borrowed("Codex"),
        command_prefix: '$',
        has_our_agents: false,
    },
    setup: HookSetup {
        folder: ".codex",
        users_folder,
        is_found_from_below: true,
        settings_file: "hooks.json",
        hooks,
        hooks_off: None,
        files,
        command_files: |home, name| {
            let homes = [home.to_owned(), home.with_file_name(".agents")];
            homes.map(|home| home.join(format!("skills/{name}/SKILL.md"))).into()
        },
        next_step: Some(
            "Codex runs them once you have trusted the project and its hooks, which it asks at its next start.",
        ),
    },
    translate,
    tool_use,
    // A patch does not say where its lines go, so its result cannot be linted beforehand.
    edit: |_| None,
    tool_result,
    last_words: LastWords::in_payload,
    reply,
    has_commands_in_turns: true,
    lists_running_subagents: false,
    has_readable_transcript: false,
    idle_cap: || None,
    has_opened_shell: |session_id| super::variable_is("CODEX_THREAD_ID", session_id),
};

/// Each event has a timeout in seconds. Codex allows the last two no longer.
const EVENTS: [(&str, u64); 9] = [
    ("SessionStart", 60),
    ("UserPromptSubmit", A_DAY_IN_SECONDS),
    ("PreToolUse", 60),
    ("PostToolUse", 60),
    ("SubagentStart", 60),
    ("SubagentStop", 60),
    ("Stop", A_DAY_IN_SECONDS),
    ("Interrupt", 3),
    ("SessionEnd", 3),
];
const HARMLESS_TOOLS: [&str; 4] = ["update_plan", "view_image", "web_search", "request_user_input"];
/// The tools that manage subagents begin so. A subagent's own calls are heard of one by one.
const SUBAGENT_TOOLS: &str = "collaboration";

fn users_folder() -> Option<PathBuf> {
    crate::process::folder_in("CODEX_HOME").or_else(|| Some(std::env::home_dir()?.join(".codex")))
}

/// Returns hooks that differ by scope, since Codex runs both and we must tell the two apart.
fn hooks(scope: InstallScope) -> Map<String, Value> {
    setup::hooks_for(EVENTS, if scope == InstallScope::User { "codex --user" } else { "codex" })
}

/// Returns the skills. They are not in `.agents`, where other hosts would find them too.
fn files() -> Vec<SetupFile> {
    let text = setup::command_text(
        "the hooks must be trusted in `/hooks`, and the command must come first in their message",
    );
    let skill = |(name, purpose): (&'static str, &str)| {
        let file = |path, text| SetupFile {
            path: format!("skills/{name}/{path}"),
            text,
            command: Some(name),
        };
        [
            file("SKILL.md", format!("---\nname: {name}\ndescription: {purpose}\n---\n\n{text}")),
            file("agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n".into()),
        ]
    };
    COMMANDS.into_iter().flat_map(skill).collect()
}

fn translate(payload: &mut Payload) {
    if payload.moment != Moment::UserPromptSubmit {
        return;
    }
    // The agent writes its subagents' prompts.
    if payload.subagent().is_some() {
        payload.moment = Moment::Other;
    } else if let Some(typed) = payload.prompt.trim_start().strip_prefix('$').map(str::to_owned) {
        payload.take_as_command(&typed);
    }
}

fn tool_use(payload: &Payload) -> ToolUse {
    match &*payload.tool_name {
        "Bash" => ToolUse::command(payload),
        PATCH_TOOL => match files_in_patch(payload, |_| true) {
            files if files.is_empty() => ToolUse::Unknown,
            files => ToolUse::Writes(files),
        },
        tool if HARMLESS_TOOLS.contains(&tool) || tool.starts_with(SUBAGENT_TOOLS) => {
            ToolUse::Harmless
        }
        _ => ToolUse::Unknown,
    }
}

fn files_in_patch(payload: &Payload, is_wanted: fn(Patched) -> bool) -> Vec<PathBuf> {
    let ToolUse::Command(patch) = ToolUse::command(payload) else { return Vec::new() };
    patched_files(&patch).filter(|(how, _)| is_wanted(*how)).map(|(_, file)| file.into()).collect()
}

/// Returns a result with no exit status, since Codex gives hooks none.
fn tool_result(payload: &Payload) -> ToolResult {
    let printed = payload.tool_response::<Text>().unwrap_or_default().into();
    let created = files_in_patch(payload, |how| how == Patched::Added);
    ToolResult { created, printed, ..ToolResult::default() }
}

/// Returns a reply with nothing in it that Codex lacks, which would void the whole.
fn reply(moment: Moment, effect: Effect, for_agent: &str) -> Value {
    match (moment, effect) {
        (Moment::Stop, _) if !for_agent.is_empty() => {
            json!({ "decision": "block", "reason": for_agent })
        }
        (Moment::UserPromptExpansion, _) => {
            claude::reply(Moment::UserPromptSubmit, effect, for_agent)
        }
        (_, Effect::Allow) => json!({}),
        _ => claude::reply(moment, effect, for_agent),
    }
}
