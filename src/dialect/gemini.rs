//! Gemini CLI's dialect. A command is a prompt template, and its hooks see only what that expands to.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::setup::{self, A_DAY_IN_SECONDS, COMMANDS, HookSetup, SetupFile};
use super::{Dialect, Effect, LastWords, Moment, Payload, ToolEdit, ToolResult, ToolUse};
use crate::model::ConversationHost;

pub(super) static DIALECT: Dialect = Dialect {
    host: ConversationHost {
        name: Cow::Borrowed("gemini"),
        title: Cow::Borrowed("Gemini CLI"),
        command_prefix: '/',
        has_our_agents: false,
    },
    setup: HookSetup {
        folder: ".gemini",
        users_folder,
        is_found_from_below: false,
        settings_file: "settings.json",
        hooks: |_| hooks(),
        hooks_off: Some(("/hooksConfig/enabled", false)),
        files,
        command_files: |home, name| vec![home.join(format!("commands/{name}.toml"))],
        next_step: Some(
            "Gemini CLI runs a project's hooks only in a folder that you have trusted.",
        ),
    },
    translate,
    tool_use,
    edit: |payload| ToolEdit::of(payload, "write_file", "replace"),
    tool_result,
    last_words,
    reply,
    has_commands_in_turns: false,
    lists_running_subagents: false,
    has_readable_transcript: false,
    idle_cap: || None,
    // Its shells are not told which conversation they belong to.
    has_opened_shell: |_| super::variable_is("GEMINI_CLI", "1"),
};

/// Each event has a meaning, and a timeout in seconds.
const EVENTS: [(&str, Moment, u64); 6] = [
    ("SessionStart", Moment::SessionStart, 60),
    ("BeforeAgent", Moment::UserPromptSubmit, A_DAY_IN_SECONDS),
    ("BeforeTool", Moment::PreToolUse, 60),
    ("AfterTool", Moment::PostToolUse, 60),
    ("AfterAgent", Moment::Stop, A_DAY_IN_SECONDS),
    ("SessionEnd", Moment::SessionEnd, 60),
];
/// A command's prompt begins with this and the command's name.
const COMMAND_OPENING: &str = "The user has given auto-loop's command /";
/// The files that a message names with `@` follow this.
const ATTACHMENTS: &str = "\n--- Content from referenced files ---";
const INSTRUCTION_HEADING: &str = "# auto-loop: ";
/// A subagent's own calls are heard of one by one.
#[rustfmt::skip]
const HARMLESS_TOOLS: [&str; 16] = [
    "read_file", "read_many_files", "list_directory", "glob", "grep_search", "google_web_search",
    "web_fetch", "write_todos", "ask_user", "activate_skill", "update_topic", "get_internal_docs",
    "read_mcp_resource", "list_mcp_resources", "invoke_agent", "complete_task",
];

fn users_folder() -> Option<PathBuf> {
    Some(crate::process::folder_in("GEMINI_CLI_HOME").or_else(std::env::home_dir)?.join(".gemini"))
}

/// Returns hooks with a name, which is shown in place of their shell line.
fn hooks() -> Map<String, Value> {
    let mut hooks =
        setup::hooks_for(EVENTS.map(|(name, _, seconds)| (name, seconds * 1000)), "gemini");
    hooks.values_mut().for_each(|groups| groups[0]["hooks"][0]["name"] = "auto-loop".into());
    hooks
}

/// Returns templates with no `{{args}}`, which would put a request on one line. The host then adds
/// the whole command as it was typed.
fn files() -> Vec<SetupFile> {
    let text = setup::command_text("and this folder must be trusted");
    let file = |(name, purpose): (&'static str, &str)| SetupFile {
        path: format!("commands/{name}.toml"),
        text: format!(
            "description = '{purpose}'\nprompt = '''\n{COMMAND_OPENING}{name}\n\n{text}'''\n"
        ),
        command: Some(name),
    };
    COMMANDS.map(file).into()
}

fn translate(payload: &mut Payload) {
    let event = EVENTS.iter().find(|(name, ..)| *name == &*payload.event);
    payload.moment = event.map_or(Moment::Other, |(_, moment, _)| *moment);
    match payload.moment {
        Moment::UserPromptSubmit => translate_prompt(payload),
        Moment::PreToolUse | Moment::PostToolUse => translate_call(payload),
        _ => {}
    }
}

fn translate_prompt(payload: &mut Payload) {
    if let Some(typed) = typed_command(&payload.prompt) {
        payload.take_as_command(&typed);
    } else if payload.prompt.lines().any(|line| line.starts_with(INSTRUCTION_HEADING)) {
        // Our own instruction comes back as a prompt, after any words of other hooks.
        payload.moment = Moment::Other;
    }
}

/// Returns a command's name and arguments. One that is installed for both the user and the project
/// gets two longer names, and by its own name it is passed on unexpanded.
fn typed_command(prompt: &str) -> Option<String> {
    let Some(expanded) = prompt.strip_prefix(COMMAND_OPENING) else {
        return prompt.strip_prefix('/')?.split(ATTACHMENTS).next().map(str::to_owned);
    };
    let typed = expanded.split_once("\n/").map_or("", |(_, typed)| typed);
    let arguments = typed.trim_start_matches(|c: char| !c.is_whitespace());
    Some(format!("{}{arguments}", expanded.lines().next()?))
}

/// Gives a call the id that it lacks, and tells a failure from a success.
fn translate_call(payload: &mut Payload) {
    #[derive(Deserialize)]
    struct Failure {
        error: Option<Value>,
    }
    let line = if let ToolUse::Command(line) = tool_use(payload) { Some(line) } else { None };
    let id = BuildHasherDefault::<DefaultHasher>::default().hash_one((&*payload.tool_name, line));
    payload.tool_use_id = format!("{id:x}").into();
    if payload.tool_response().is_some_and(|Failure { error }| error.is_some()) {
        payload.moment = Moment::PostToolUseFailure;
    }
}

fn tool_use(payload: &Payload) -> ToolUse {
    match &*payload.tool_name {
        "run_shell_command" => ToolUse::command(payload),
        "write_file" | "replace" => ToolUse::one_file(payload),
        tool if HARMLESS_TOOLS.contains(&tool) => ToolUse::Harmless,
        _ => ToolUse::Unknown,
    }
}

fn tool_result(payload: &Payload) -> ToolResult {
    let [input, response] =
        [payload.tool_input::<Value>(), payload.tool_response()].map(Option::unwrap_or_default);
    let (report, shown) =
        (response["llmContent"].as_str().unwrap_or_default(), &response["returnDisplay"]);
    let has = |label| report.lines().any(|line| line.starts_with(label));
    let is_in_background = input["is_background"] == true;
    let has_exited = has("Output: ") && !has("Signal: ") && !is_in_background;
    ToolResult {
        created: if shown["isNewFile"] == true { tool_use(payload).files() } else { Vec::new() },
        printed: shown.as_str().unwrap_or_default().into(),
        has_passed: has_exited.then(|| !has("Exit Code: ")),
        background_task: is_in_background.then(|| payload.tool_use_id.to_string()),
    }
}

/// Reads the last message from the transcript, since the event joins all of the model's.
fn last_words(payload: &Payload) -> LastWords {
    #[derive(Deserialize)]
    #[serde(tag = "type", rename_all = "lowercase")]
    enum Message {
        Gemini { content: String, timestamp: DateTime<Utc> },
        User { timestamp: DateTime<Utc> },
    }
    let transcript = fs_err::read(&*payload.transcript_path).unwrap_or_default();
    let mut lines = transcript.rsplit(|byte| *byte == b'\n');
    let (text, time) = match lines.find_map(|line| serde_json::from_slice(line).ok()) {
        Some(Message::Gemini { content, timestamp }) => (content, timestamp),
        Some(Message::User { timestamp }) => (String::new(), timestamp),
        None => return LastWords::default(),
    };
    LastWords { text, time: Some(time.into()) }
}

/// Returns no context at a session's start. Under `-p` that goes in front of the prompt, which is
/// then no command.
fn reply(moment: Moment, effect: Effect, for_agent: &str) -> Value {
    match (moment, effect) {
        _ if for_agent.is_empty() => json!({}),
        (Moment::Stop, _) | (_, Effect::Deny) => {
            json!({ "decision": "block", "reason": for_agent })
        }
        (Moment::UserPromptSubmit | Moment::UserPromptExpansion, _) => {
            json!({ "hookSpecificOutput": { "hookEventName": "BeforeAgent", "additionalContext": for_agent } })
        }
        _ => json!({}),
    }
}
