//! A setup is what `auto-loop install` writes for one host.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

/// These are the commands that a user can give in a conversation, each with what it does.
pub const COMMANDS: [(&str, &str); 3] = [
    ("auto-loop", "Work in test-driven cycles until every acceptance criterion is proved"),
    ("iterate", "Make attempts until the criteria hold, learning from each"),
    ("changelog", "Show the edits, test runs and commits that auto-loop has logged"),
];

/// A hook that runs the gates may take this long.
pub(super) const A_DAY_IN_SECONDS: u64 = 86_400;

/// Every hook's shell line begins so. Without the program it takes the event and succeeds, since
/// a host may deny a tool call whose hook fails.
const HOOK_LINE: &str =
    "command -v auto-loop >/dev/null || exec cat >/dev/null; exec auto-loop hook --host ";

pub struct HookSetup {
    /// This is the host's folder in a project.
    pub folder: &'static str,
    /// This gives the host's folder for all of the user's projects.
    pub users_folder: fn() -> Option<PathBuf>,
    /// This is set if the host finds a project's folder when it is opened further down.
    pub is_found_from_below: bool,
    /// This file in either folder holds the hooks.
    pub settings_file: &'static str,
    /// This gives each event's list of hook groups.
    pub hooks: fn(InstallScope) -> Map<String, Value>,
    /// Settings that have this value at this JSON pointer turn every hook off.
    pub hooks_off: Option<(&'static str, bool)>,
    pub files: fn() -> Vec<SetupFile>,
    /// This gives the files that would define a command in one of the host's folders, ours first.
    pub command_files: fn(&Path, &str) -> Vec<PathBuf>,
    /// This is what the user must do before the host runs the hooks, if anything.
    pub next_step: Option<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InstallScope {
    Project,
    User,
}

pub struct SetupFile {
    /// The path starts at the host's folder.
    pub path: String,
    pub text: String,
    /// The file is part of this command.
    pub command: Option<&'static str>,
}

/// Tells whether this version or an earlier one registered `hook`.
pub fn is_our_hook(hook: &Value) -> bool {
    let command = hook["command"].as_str().unwrap_or_default();
    command.starts_with(HOOK_LINE) || (command == "auto-loop" && hook["args"] == json!(["hook"]))
}

/// Returns one hook for each of `events`, which are names with timeouts in the host's own unit.
pub(super) fn hooks_for<'a>(
    events: impl IntoIterator<Item = (&'a str, u64)>,
    arguments: &str,
) -> Map<String, Value> {
    let command = format!("{HOOK_LINE}{arguments}");
    let groups = |timeout| json!([{ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }]);
    events.into_iter().map(|(event, timeout)| (event.to_owned(), groups(timeout))).collect()
}

/// Returns what a command tells the model. `remedy` is for the user whose hooks did not run.
pub(super) fn command_text(remedy: &str) -> String {
    format!(include_str!("text/command.txt"), remedy = remedy)
}
