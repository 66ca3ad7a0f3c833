//! This module decides the tool calls that an agent asks about, by the access that every child has.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agents::access::{Access, Forbidden};
use crate::agents::adapter::Fields;
use crate::agents::{Denial, Remedy};

/// The protocol leaves a tool's input to the agent. These are the usual names for its file.
const PATH_KEYS: [&str; 5] = ["path", "file_path", "filePath", "filepath", "fileName"];

/// A tool call holds what its updates have told so far.
#[derive(Default)]
pub(super) struct ToolCall {
    kind: String,
    title: String,
    command: Option<String>,
    folder: PathBuf,
    paths: BTreeSet<PathBuf>,
}

impl ToolCall {
    pub fn update(&mut self, update: &Value) {
        for (field, key) in [(&mut self.kind, "kind"), (&mut self.title, "title")] {
            update[key].as_str().into_iter().for_each(|value| *field = value.into());
        }
        let input = &update["rawInput"];
        self.command = shell_line(&input["command"]).or(self.command.take());
        input["cwd"].as_str().into_iter().for_each(|folder| self.folder = folder.into());
        let listed = update["locations"].items().iter().chain(update["content"].items());
        let paths = listed.map(|it| &it["path"]).chain(PATH_KEYS.map(|key| &input[key]));
        self.paths.extend(paths.filter_map(Value::as_str).map(PathBuf::from));
    }

    pub fn has_subject(&self) -> bool {
        if self.kind == "execute" { self.command.is_some() } else { !self.paths.is_empty() }
    }

    /// Words the call as "Edit src/a.rs" or "Run ls".
    pub fn action(&self) -> String {
        match (self.line(), self.paths.first()) {
            (Some(line), _) => format!("Run {line}"),
            (None, Some(path)) if self.is_write() => format!("Edit {}", path.display()),
            _ => self.title.clone(),
        }
    }

    /// Returns the shell line that the call runs. Gemini CLI gives it only as the title.
    fn line(&self) -> Option<&str> {
        let command = self.command.as_deref().filter(|_| !self.is_write());
        command.or((self.kind == "execute").then_some(&self.title)).filter(|line| !line.is_empty())
    }

    fn is_write(&self) -> bool {
        matches!(&*self.kind, "edit" | "delete" | "move")
    }

    fn check_line(&self, line: &str, access: &Access) -> Result<(), Forbidden> {
        access.check_line_in(line, &access.root().join(&self.folder))
    }

    /// Returns why the call may not be made, if it may not.
    fn denial(&self, access: &Access) -> Option<Denial> {
        if let Some(line) = self.line() {
            return access.denial(line, |access| self.check_line(line, access));
        }
        let (what, mut paths) = (self.action(), self.paths.iter());
        match &*self.kind {
            "think" => None,
            "read" | "search" => access
                .denial(&what, |access| paths.clone().try_for_each(|it| access.check_read(it))),
            "edit" | "delete" | "move" if paths.next().is_some() => access
                .denial(&what, |access| {
                    self.paths.iter().try_for_each(|it| access.check_write(it))
                }),
            // This covers the web, MCP tools, and a change of mode, which could lift every rule.
            _ => {
                let why = "auto-loop cannot tell that it keeps to the project. Only the agent's own settings can allow it.";
                Some(Denial { what, why: why.into(), remedy: Remedy::None })
            }
        }
    }
}

/// Returns the outcome of a request for permission, and the denial if it is one. No choice is for
/// good, since the agent would then ask no more, and might save it in the user's settings.
pub(super) fn answer(access: &Access, call: &ToolCall, options: &Value) -> (Value, Option<Denial>) {
    let denial = call.denial(access);
    let wanted = if denial.is_some() { "reject_once" } else { "allow_once" };
    match options.items().iter().find(|option| option["kind"] == wanted) {
        Some(option) => (json!({ "outcome": "selected", "optionId": option["optionId"] }), denial),
        None => {
            let why = "the agent offers no way to allow it just once.".into();
            let denial =
                denial.unwrap_or_else(|| Denial { what: call.action(), why, remedy: Remedy::None });
            (json!({ "outcome": "cancelled" }), Some(denial))
        }
    }
}

/// Tells whether the call changes git's state or reaches another machine.
pub(super) fn is_forbidden_command(access: &Access, call: &ToolCall) -> bool {
    let verdict = call.line().map(|line| call.check_line(line, access));
    matches!(verdict, Some(Err(Forbidden::GitState(_) | Forbidden::Remote(_))))
}

/// Returns a command as one line. As a list of words, it may be the agent's own call of a shell.
fn shell_line(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(Into::into) };
    match Vec::from_iter(words.iter().map(Fields::text))[..] {
        [shell, "-c" | "-lc", line] if shell.ends_with("sh") => Some(line.into()),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}
