//! Scripted models on loopback, for the real agent CLIs to talk to.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use fs_err::os::unix::fs::symlink;
use serde_json::{Value, json};

use super::{Project, json_lines, source, tool, write_file};

const SCRIPT: &str = "steps.json";

/// Serves until it is dropped, so give it a name: `let _model = ...`.
#[must_use]
pub struct MockModel {
    server: Child,
    url: String,
    log: PathBuf,
}

impl MockModel {
    /// Starts a server from `tests/mocks`, whose opening comment says what `steps` may hold.
    pub fn start(project: &Project, mock: &str, steps: &Value) -> Self {
        let folder = project.new_folder("model-");
        let (script, log) = (folder.join(SCRIPT), folder.join("requests.jsonl"));
        write_file(&script, steps.to_string());
        write_file(&log, "");
        let mut server = project
            .command("python3")
            .args([source("tests/mocks").join(mock), script, "--log".into(), log.clone()])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(server.stdout.take().unwrap()).lines().next();
        Self { server, url: url.expect("the mock did not start").unwrap(), log }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Returns the file that holds its steps.
    pub(super) fn script(&self) -> PathBuf {
        self.log.with_file_name(SCRIPT)
    }

    /// Every request so far, as the mock logged it.
    pub fn requests(&self) -> Vec<Value> {
        let log = fs_err::read(&self.log).unwrap();
        let log = String::from_utf8_lossy(&log);
        // The last line may still be on its way.
        json_lines(log.rsplit_once('\n').unwrap_or_default().0)
    }

    /// The text of each request that offered tools, which leaves out the host's own questions.
    pub fn tool_requests(&self) -> Vec<String> {
        let sent = |entry: &Value| entry.get("request").unwrap_or(&entry["body"]).to_string();
        self.requests().iter().map(sent).filter(|text| text.contains(r#""tools":[{"#)).collect()
    }

    /// Whether any request held `text` in one of its strings.
    pub fn was_told(&self, text: &str) -> bool {
        self.requests().iter().any(|request| holds(request, text))
    }
}

impl Drop for MockModel {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

impl Project {
    /// Puts the real `claude` on the PATH, talking to a model that plays `steps`.
    /// A later call swaps the model and keeps the conversations.
    pub fn use_claude(&mut self, steps: &Value) -> MockModel {
        const API_KEY: &str = "dummy-key-for-the-scripted-model";
        let model = MockModel::start(self, "mock_anthropic.py", steps);
        let config = self.home().join(".claude");
        // Its first-run screens would call the real API, whatever the base URL says.
        let onboarded = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": { "approved": [API_KEY[API_KEY.len() - 20..]], "rejected": [] },
            "projects": { self.root().to_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        self.write(config.join(".claude.json"), onboarded.to_string());
        self.set_env("CLAUDE_CONFIG_DIR", config)
            .set_env("ANTHROPIC_API_KEY", API_KEY)
            .set_env("ANTHROPIC_BASE_URL", model.url())
            .set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .set_env("DISABLE_AUTOUPDATER", "1")
            .link_networked_program("claude");
        model
    }

    /// Only for a CLI that has been pointed at a mock.
    pub(super) fn link_networked_program(&self, name: &str) {
        let link = self.bin().join(name);
        if !link.exists() {
            symlink(tool("bin").join(name), link).unwrap();
        }
    }
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        _ => false,
    }
}
