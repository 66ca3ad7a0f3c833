//! This module decides the tool calls that an agent asks about, by the access that every child has.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::input::ToolInput;
use crate::agents::access::{Access, Forbidden};
use crate::agents::adapter::Fields;
use crate::agents::{Denial, Remedy};

/// A tool call holds what its updates have told so far.
#[derive(Default)]
pub(super) struct AcpToolCall {
    kind: String,
    title: String,
    command: Option<String>,
    folder: PathBuf,
    paths: BTreeSet<PathBuf>,
}

impl AcpToolCall {
    pub fn update(&mut self, update: &Value) {
        for (field, key) in [(&mut self.kind, "kind"), (&mut self.title, "title")] {
            update[key].as_str().into_iter().for_each(|value| *field = value.into());
        }
        let input = ToolInput::read(&update["rawInput"]);
        self.command = input.line.or(self.command.take());
        input.folder.into_iter().for_each(|folder| self.folder = folder);
        let listed = update["locations"].items().iter().chain(update["content"].items());
        self.paths.extend(listed.filter_map(|it| it["path"].as_str()).map(PathBuf::from));
        self.paths.extend(input.paths);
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
        let command = self.command.as_deref();
        let line = match &*self.kind {
            "execute" => {
                let in_backquotes =
                    self.title.strip_prefix('`').and_then(|it| it.strip_suffix('`'));
                command.or(in_backquotes).or(Some(&self.title))
            }
            // A file tool's `command` is only its verb, such as `view`.
            "read" | "search" => command.filter(|it| it.contains(' ') || self.paths.is_empty()),
            "" => command,
            _ => None,
        };
        line.filter(|line| !line.is_empty())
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
        let what = self.action();
        let paths = || self.paths.iter().map(|path| self.folder.join(path));
        match &*self.kind {
            "think" => None,
            "read" | "search" => access.denial(&what, |access| {
                access.check_read(&self.folder)?;
                paths().try_for_each(|it| access.check_read(&it))
            }),
            _ if self.is_write() && !self.paths.is_empty() => {
                access.denial(&what, |access| paths().try_for_each(|it| access.check_write(&it)))
            }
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
pub(super) fn answer(
    access: &Access,
    call: &AcpToolCall,
    options: &Value,
) -> (Value, Option<Denial>) {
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
pub(super) fn is_forbidden_command(access: &Access, call: &AcpToolCall) -> bool {
    let verdict = call.line().map(|line| call.check_line(line, access));
    matches!(verdict, Some(Err(Forbidden::GitState(_) | Forbidden::Remote(_))))
}
