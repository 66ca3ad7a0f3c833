//! Claude Code's dialect. The plugin at the repository's root holds its hooks, skills and agents.

use std::env;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::setup::{COMMANDS, HookSetup, SetupFile};
use super::{Dialect, Effect, LastWords, Moment, Payload, Text, ToolEdit, ToolResult, ToolUse};
use crate::agents::Conversation;
use crate::model::ConversationHost;

pub(super) static DIALECT: Dialect = Dialect {
    host: ConversationHost::CLAUDE_CODE,
    setup: HookSetup {
        folder: ".claude",
        users_folder,
        is_found_from_below: false,
        settings_file: "settings.json",
        hooks: |_| hooks(),
        hooks_off: Some(("/disableAllHooks", true)),
        files,
        command_files: |home, name| {
            vec![
                home.join(format!("skills/{name}/SKILL.md")),
                home.join(format!("commands/{name}.md")),
            ]
        },
        next_step: None,
    },
    translate,
    tool_use,
    edit: |payload| ToolEdit::of(payload, "Write", "Edit"),
    tool_result,
    last_words: LastWords::in_payload,
    reply,
    has_commands_in_turns: false,
    lists_running_subagents: true,
    has_readable_transcript: true,
    idle_cap,
    has_opened_shell: is_our_session,
};

/// Pairs each path with that file's text. A file has the same path in the plugin and in a `.claude`
/// folder.
macro_rules! embed {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../", $path)))),*] };
}

const FILES: [(&str, &str); 7] = embed![
    "skills/auto-loop/SKILL.md",
    "skills/iterate/SKILL.md",
    "skills/changelog/SKILL.md",
    "agents/challenger.md",
    "agents/code-reviewer.md",
    "agents/debugger.md",
    "agents/test-runner.md",
];
const USUAL_IDLE_CAP: u64 = 8;

fn users_folder() -> Option<PathBuf> {
    crate::process::folder_in("CLAUDE_CONFIG_DIR")
        .or_else(|| Some(env::home_dir()?.join(".claude")))
}

fn hooks() -> Map<String, Value> {
    #[derive(Deserialize)]
    struct File {
        hooks: Map<String, Value>,
    }
    let file = serde_json::from_str::<File>(include_str!("../../hooks/hooks.json"));
    file.expect("the plugin's hooks are valid").hooks
}

fn files() -> Vec<SetupFile> {
    let file = |(path, text): (&str, &str)| SetupFile {
        path: path.into(),
        text: text.replace("${CLAUDE_PLUGIN_ROOT}", "<auto-loop's source folder>"),
        command: COMMANDS
            .map(|(name, _)| name)
            .into_iter()
            .find(|name| path == format!("skills/{name}/SKILL.md")),
    };
    FILES.map(file).into()
}

fn is_our_session(session_id: &str) -> bool {
    super::variable_is("CLAUDE_CODE_SESSION_ID", session_id)
}

/// Drops the events of other programs, such as Copilot CLI, which load Claude Code's hooks too.
fn translate(payload: &mut Payload) {
    if payload.has_other_hosts_fields() && !is_our_session(&payload.session_id) {
        payload.moment = Moment::Other;
    }
}

fn tool_use(payload: &Payload) -> ToolUse {
    match &*payload.tool_name {
        "Bash" => ToolUse::command(payload),
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => ToolUse::one_file(payload),
        tool if Conversation::can_write(tool) => ToolUse::Unknown,
        _ => ToolUse::Harmless,
    }
}

fn tool_result(payload: &Payload) -> ToolResult {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Response {
        #[serde(rename = "type")]
        kind: Text,
        stdout: Text,
        interrupted: bool,
        background_task_id: Text,
    }
    let response: Response = payload.tool_response().unwrap_or_default();
    let background_task =
        Some(String::from(response.background_task_id)).filter(|id| !id.is_empty());
    let has_passed = match payload.moment {
        Moment::PostToolUse => (!response.interrupted && background_task.is_none()).then_some(true),
        _ => payload.error.starts_with("Exit code").then_some(false),
    };
    let created = if &*response.kind == "create" { tool_use(payload).files() } else { Vec::new() };
    ToolResult { created, printed: response.stdout.into(), has_passed, background_task }
}

/// Returns a reply whose context, after a Stop, sends the agent on.
pub(super) fn reply(moment: Moment, effect: Effect, for_agent: &str) -> Value {
    let output = match effect {
        Effect::Allow => json!({ "hookEventName": moment, "permissionDecision": "allow" }),
        Effect::Deny => json!({
            "hookEventName": moment,
            "permissionDecision": "deny",
            "permissionDecisionReason": for_agent,
        }),
        _ if for_agent.is_empty() => return json!({}),
        _ => json!({ "hookEventName": moment, "additionalContext": for_agent }),
    };
    json!({ "hookSpecificOutput": output })
}

fn idle_cap() -> Option<u64> {
    let chosen = env::var("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP").ok().and_then(|cap| cap.parse().ok());
    Some(chosen.unwrap_or(USUAL_IDLE_CAP)).filter(|cap| *cap > 0)
}
