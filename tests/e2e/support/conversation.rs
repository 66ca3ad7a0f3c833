//! A Claude Code conversation, played from recorded payloads with no host.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::{Value, json};

use super::{Invocation, Project, source, wait_until};

pub struct Conversation<'a> {
    project: &'a Project,
    id: &'a str,
}

/// What a hook printed; null if nothing.
#[derive(Debug)]
pub struct Reply(pub Value);

impl Project {
    pub fn conversation<'a>(&'a self, id: &'a str) -> Conversation<'a> {
        Conversation { project: self, id }
    }

    /// Waits until a file that is written gets a later time than any so far, since those move in ticks.
    pub fn let_file_times_move(&self) {
        let clock = self.outside("clock");
        let now = || {
            self.write(&clock, "tick");
            clock.metadata().unwrap().modified().unwrap()
        };
        let before = now();
        wait_until(|| now() > before);
    }

    /// The summaries of the changelog's events whose type begins so.
    pub fn logged(&self, family: &str) -> Vec<String> {
        let line = |event: &Value| {
            let (kind, summary) = (event["event_type"].as_str()?, event["summary"].as_str()?);
            kind.starts_with(family).then(|| format!("{kind} {summary}"))
        };
        self.changelog().iter().filter_map(line).collect()
    }
}

impl Conversation<'_> {
    /// A file of `fixtures/hosts/claude-hooks`, moved to this project and with `changes` to its fields.
    pub fn payload(&self, recording: &str, changes: Value) -> String {
        let path = source(&format!("fixtures/hosts/claude-hooks/{recording}.json"));
        let root = format!("\"{}", self.project.root().display());
        let text = fs_err::read_to_string(path).unwrap().replace("\"/project", &root);
        let mut payload: Value = serde_json::from_str(&text).unwrap();
        payload["session_id"] = self.id.into();
        payload["transcript_path"] = json!(self.project.outside("transcript.jsonl"));
        payload.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        payload.to_string()
    }

    pub fn hook(&self, recording: &str, changes: Value) -> Invocation {
        let hook = self.project.auto_loop(["hook"]).env("CLAUDE_PROJECT_DIR", self.project.root());
        hook.env("CLAUDECODE", "1").stdin(self.payload(recording, changes))
    }

    #[track_caller]
    pub fn send(&self, recording: &str, changes: Value) -> Reply {
        self.hook(recording, changes).reply()
    }

    #[track_caller]
    pub fn slash(&self, skill: &str, text: &str) -> Reply {
        self.say(&format!("/{skill} {text}")).is_silent();
        let command = json!({ "command_name": format!("auto-loop:{skill}"), "command_args": text });
        self.send("user-prompt-expansion", command)
    }

    #[track_caller]
    pub fn say(&self, prompt: &str) -> Reply {
        self.send("user-prompt-submit", json!({ "prompt": prompt }))
    }

    #[track_caller]
    pub fn stop(&self) -> Reply {
        self.send("stop", json!({}))
    }

    /// Sends the event that `recording` holds for a call of `tool`. No file shares its time.
    #[track_caller]
    pub fn tool_event(&self, recording: &str, tool: &str, input: &Value) {
        self.project.let_file_times_move();
        let id = BuildHasherDefault::<DefaultHasher>::default().hash_one(input.to_string());
        let call = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": id.to_string() });
        self.send(recording, call).is_silent();
        self.project.let_file_times_move();
    }

    /// Plays a call of the Bash tool.
    #[track_caller]
    pub fn runs(&self, command: &str) {
        let input = json!({ "command": command });
        self.tool_event("pre-tool-use-bash", "Bash", &input);
        self.project.sh(command);
        self.tool_event("post-tool-use-bash", "Bash", &input);
        self.tool_event("post-tool-batch", "", &Value::Null);
    }

    /// Plays a call of the Write tool.
    #[track_caller]
    pub fn writes(&self, path: &str, text: &str) {
        let input = json!({ "file_path": self.project.path(path), "content": text });
        self.tool_event("pre-tool-use-write", "Write", &input);
        self.project.write(path, text);
        self.tool_event("post-tool-use-write-create", "Write", &input);
        self.tool_event("post-tool-batch", "", &Value::Null);
    }
}

impl Invocation {
    #[track_caller]
    pub fn reply(self) -> Reply {
        let outcome = self.run().exits(0);
        Reply(if outcome.stdout.is_empty() { Value::Null } else { outcome.json() })
    }
}

impl Reply {
    #[track_caller]
    pub fn is_silent(&self) {
        assert!(self.0.is_null(), "expected no reply: {:#}", self.0);
    }

    #[track_caller]
    pub fn tells_user(&self, text: &str) -> &Self {
        self.has("/systemMessage", text)
    }

    #[track_caller]
    pub fn tells_agent(&self, text: &str) -> &Self {
        self.has("/hookSpecificOutput/additionalContext", text)
    }

    #[track_caller]
    pub fn lets_it_stop(&self) -> &Self {
        assert!(self.0["hookSpecificOutput"].is_null(), "the agent was sent on: {:#}", self.0);
        self
    }

    /// With no model call.
    #[track_caller]
    pub fn answers(&self, text: &str) -> &Self {
        assert_eq!(self.0["continue"], false, "{:#}", self.0);
        self.has("/stopReason", text)
    }

    #[track_caller]
    pub fn denies(&self, text: &str) -> &Self {
        self.has("/hookSpecificOutput/permissionDecision", "deny")
            .has("/hookSpecificOutput/permissionDecisionReason", text)
    }

    #[track_caller]
    fn has(&self, pointer: &str, text: &str) -> &Self {
        let found = self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        assert!(found.contains(text), "expected {text:?} at {pointer}: {:#}", self.0);
        self
    }
}

/// The real host, and steps for its scripted model.
impl Project {
    /// One conversation with the plugin loaded, in which edits are allowed and commands are not.
    pub fn ask_plugin(&self, prompt: &str) -> Invocation {
        let plugin = env!("CARGO_MANIFEST_DIR");
        self.program(
            "claude",
            ["-p", prompt, "--plugin-dir", plugin, "--permission-mode", "acceptEdits"],
        )
    }

    pub fn writes(&self, path: &str, text: &str) -> Value {
        json!({ "tool": "Write", "input": { "file_path": self.path(path), "content": text } })
    }
}

pub fn runs(command: &str) -> Value {
    json!({ "tool": "Bash", "input": { "command": command } })
}

pub fn says(text: &str) -> Value {
    json!({ "text": text })
}
