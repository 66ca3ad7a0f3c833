//! The real Copilot CLI, talking to a scripted model.

use fs_err::os::unix::fs::symlink;
use serde_json::Value;

use super::{MockModel, Project, tool};

impl Project {
    /// Puts `copilot` on the PATH, with no login. Its model plays `steps`, written as for
    /// `mock_openai.py`. A later call swaps the model and keeps the conversations.
    pub fn use_copilot(&mut self, steps: &Value) -> MockModel {
        let model = MockModel::start(self, "mock_openai.py", steps);
        self.set_env("COPILOT_OFFLINE", "true")
            .set_env("COPILOT_AUTO_UPDATE", "false")
            .set_env("COPILOT_PROVIDER_BASE_URL", model.url())
            .set_env("COPILOT_PROVIDER_API_KEY", "dummy-key-for-the-scripted-model")
            .set_env("COPILOT_PROVIDER_WIRE_API", "responses")
            .set_env("COPILOT_MODEL", "gpt-5.5");
        if !self.bin().join("copilot").exists() {
            symlink(tool("copilot/node_modules/.bin/copilot"), self.bin().join("copilot")).unwrap();
        }
        model
    }
}
