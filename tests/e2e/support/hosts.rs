//! Any of the real agent CLIs, talking to a scripted model.

use serde_json::{Value, json};

use super::{MockModel, Project};

const API_KEY: &str = "dummy-key-for-the-scripted-model";

impl Project {
    /// Puts the real `host` on the PATH. Its model plays `steps`, written as for `mock_openai.py`.
    /// A later call swaps the model and keeps the conversations.
    pub fn use_host(&mut self, host: &str, steps: &Value) -> MockModel {
        let model = match host {
            "copilot" => return self.use_copilot(steps),
            "claude" => {
                let steps = steps.as_array().unwrap().iter().map(for_claude).collect();
                return self.use_claude(&steps);
            }
            "codex" => self.configure_codex(steps),
            "gemini" => self.configure_gemini(steps),
            "opencode" => self.configure_opencode(steps),
            _ => panic!("no such host: {host}"),
        };
        self.link_networked_program(host);
        model
    }

    fn configure_codex(&mut self, steps: &Value) -> MockModel {
        let model = MockModel::start(self, "mock_openai.py", steps);
        let config = json!({
            "model_provider": "mock",
            "check_for_update_on_startup": false,
            "analytics": { "enabled": false },
            "feedback": { "enabled": false },
            "features": { "plugins": false, "apps": false },
            "model_providers": { "mock": {
                "name": "mock",
                "base_url": model.url(),
                "env_key": "MOCK_API_KEY",
                "wire_api": "responses",
            } },
        });
        self.write(self.home().join(".codex/config.toml"), toml::to_string(&config).unwrap());
        self.set_env("MOCK_API_KEY", API_KEY);
        model
    }

    fn configure_gemini(&mut self, steps: &Value) -> MockModel {
        let model = MockModel::start(self, "mock_gemini.py", steps);
        let settings = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
            "telemetry": { "enabled": false },
            "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
        });
        self.write(self.home().join(".gemini/settings.json"), settings.to_string());
        self.set_env("GEMINI_API_KEY", API_KEY).set_env("GOOGLE_GEMINI_BASE_URL", model.url());
        model
    }

    fn configure_opencode(&mut self, steps: &Value) -> MockModel {
        let model = MockModel::start(self, "mock_openai.py", steps);
        let config = json!({
            "model": "mock/m",
            "share": "disabled",
            "enabled_providers": ["mock"],
            "provider": { "mock": {
                "npm": "@ai-sdk/openai",
                "options": { "baseURL": model.url(), "apiKey": API_KEY },
                "models": { "m": {
                    "cost": { "input": 1, "output": 10 },
                    "limit": { "context": 200_000, "output": 8000 },
                } },
            } },
        });
        self.write(self.home().join(".config/opencode/opencode.json"), config.to_string());
        for online in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"] {
            self.set_env(&format!("OPENCODE_DISABLE_{online}"), "1");
        }
        model
    }
}

fn for_claude(step: &Value) -> Value {
    let mut translated = step.clone();
    if let Some(command) = step.get("shell") {
        translated["tool"] = "Bash".into();
        translated["input"] = json!({ "command": command });
    } else if let Some(path) = step.get("write") {
        translated["tool"] = "Write".into();
        translated["input"] = json!({ "file_path": path, "content": step["content"] });
    }
    if let Some(times) = step.get("times") {
        translated["repeat"] = times.clone();
    }
    translated
}
