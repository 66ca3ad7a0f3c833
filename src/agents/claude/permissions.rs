//! This module answers Claude Code's questions about what the child may do.
//!
//! It asks twice. A hook of ours grants the shell lines that the access allows, and the host then
//! applies the user's rules. What would still need a person comes to us as a permission prompt.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{HOST, control_request};
use crate::agents::access::Access;
use crate::agents::adapter::{Fields, HostEvent, subject};
use crate::agents::{Denial, Remedy};
use crate::repo::real_path;

/// These would take the agent out of the tree that is judged, or wait for a person.
pub(super) const DISALLOWED_TOOLS: &str =
    "EnterWorktree,Agent(isolation:worktree),EnterPlanMode,ExitPlanMode,AskUserQuestion";
/// With these reasons the host asks because of where a file is, and not because of a user's rule.
const PLACE_REASONS: [&str; 2] = ["workingDir", "safetyCheck"];
const READING_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];

#[derive(Default)]
pub(super) struct Permissions {
    access: Access,
    /// This is where the shell stood at its latest command.
    folder: PathBuf,
    /// These are the ids of the calls that we have denied.
    denied: HashSet<String>,
}

impl Permissions {
    pub fn new(access: &Access) -> Self {
        Self { access: access.clone(), folder: access.root().into(), denied: HashSet::new() }
    }

    /// Returns the request that registers our hook with a new process.
    pub fn registration() -> String {
        let hooks = json!({ "PreToolUse": [{ "matcher": "Bash", "hookCallbackIds": ["access"] }] });
        control_request("hooks", json!({ "subtype": "initialize", "hooks": hooks }))
    }

    pub fn answer(&mut self, line: &Value) -> Vec<HostEvent> {
        let request = &line["request"];
        let (answer, denial) = match request["subtype"].text() {
            "hook_callback" => (self.answer_hook(&request["input"]), None),
            "can_use_tool" => match self.denial(request) {
                Some(denial) => {
                    self.denied.insert(request["tool_use_id"].text().into());
                    (json!({ "behavior": "deny", "message": denial.why }), Some(denial))
                }
                None => (json!({ "behavior": "allow", "updatedInput": request["input"] }), None),
            },
            _ => (json!({}), None),
        };
        let response =
            json!({ "subtype": "success", "request_id": line["request_id"], "response": answer });
        let reply = format!("{}\n", json!({ "type": "control_response", "response": response }));
        [HostEvent::Send(reply)].into_iter().chain(denial.map(HostEvent::Denied)).collect()
    }

    /// Returns the denials in a turn's result that the host made without asking us.
    pub fn hosts_denials(&mut self, result: &Value) -> Vec<HostEvent> {
        let ours = std::mem::take(&mut self.denied);
        let calls = result["permission_denials"].items().iter();
        let calls = calls.filter(|call| !ours.contains(call["tool_use_id"].text()));
        let what = |call: &Value| subject(call["tool_name"].text(), &call["tool_input"]);
        calls.map(|call| HostEvent::Denied(Denial::by_host(&what(call), HOST.name))).collect()
    }

    /// Grants a line or says nothing, so that the user's own rules may still allow it.
    fn answer_hook(&mut self, input: &Value) -> Value {
        self.folder = self.access.root().join(input["cwd"].text());
        let call = &input["tool_input"];
        let is_granted = call["dangerouslyDisableSandbox"] != true
            && self.access.check_line_in(call["command"].text(), &self.folder).is_ok();
        let grant = json!({ "hookEventName": "PreToolUse", "permissionDecision": "allow" });
        if is_granted { json!({ "hookSpecificOutput": grant }) } else { json!({}) }
    }

    /// Decides on a permission prompt.
    fn denial(&self, request: &Value) -> Option<Denial> {
        let (tool, input) = (request["tool_name"].text(), &request["input"]);
        let (what, reason) = (subject(tool, input), request["decision_reason_type"].text());
        let by_host = || {
            let mut denial = Denial::by_host(&what, HOST.name);
            denial.why = format!("{} {}", denial.why, request["decision_reason"].text());
            Some(denial)
        };
        let path =
            ["file_path", "notebook_path", "path"].iter().find_map(|key| input[key].as_str());
        match (tool, path.map(Path::new)) {
            _ if ["rule", "hook"].contains(&reason) => by_host(),
            ("Bash", _) => {
                let check = |it: &Access| it.check_line_in(input["command"].text(), &self.folder);
                self.access.denial(&what, check).or_else(by_host)
            }
            (_, Some(path)) if PLACE_REASONS.contains(&reason) => {
                let real = real_path(&self.access.root().join(path)).unwrap_or(path.into());
                let reads = READING_TOOLS.contains(&tool);
                let check =
                    |it: &Access| if reads { it.check_read(path) } else { it.check_write(&real) };
                self.access.denial(&what, check)
            }
            _ => Some(Denial {
                what,
                why: format!("{tool} is not available here. Do the work without it."),
                remedy: Remedy::AgentArg(format!("--allowedTools={tool}")),
            }),
        }
    }
}
