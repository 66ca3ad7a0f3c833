//! A GitHub on loopback for the real `gh`, with bare repositories on disk to push to.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{MockModel, Project, quote, write_file};

/// This is the only token that `tests/mocks/mock_github.py` accepts.
pub const GITHUB_TOKEN: &str = "dummy-token-for-the-mock";
/// `gh` speaks plain HTTP to this one host, so a proxy can answer for it.
pub const GITHUB_HOST: &str = "github.localhost";

pub struct MockGitHub {
    server: MockModel,
}

impl Project {
    /// Puts the real `gh` on the PATH, and makes `team/calc` the project's `origin`. `writer` can write to it.
    pub fn use_github(&mut self) -> MockGitHub {
        let permissions = json!({ "team/calc/writer": "write", "team/calc/stranger": "read" });
        let state = json!({ "repositories": {}, "issues": {}, "permissions": permissions, "pulls": [], "rate_limited": "" });
        let github = MockGitHub { server: MockModel::start(self, "mock_github.py", &state) };
        self.set_env("GH_HOST", GITHUB_HOST)
            .set_env("GH_TOKEN", GITHUB_TOKEN)
            .set_env("GH_TELEMETRY", "false")
            .set_env("HTTP_PROXY", github.server.url())
            .set_env("HTTPS_PROXY", github.server.url())
            .link_networked_program("gh");
        github.add_remote(self, "origin", "team/calc");
        github
    }

    /// Runs git in the bare repository behind a remote.
    #[track_caller]
    pub fn git_at(&self, remote: &str, line: &str) -> String {
        self.sh(&format!("git -C \"$(git remote get-url --push {remote})\" {line}"))
    }
}

impl MockGitHub {
    /// Makes a repository that holds the project's `main`.
    pub fn add_remote(&self, project: &Project, remote: &str, repository: &str) {
        let path = project.outside(format!("{remote}.git"));
        let bare = quote(path.to_str().unwrap());
        project.sh(&format!(
            "git init -q --bare {bare}; git remote add {remote} http://{GITHUB_HOST}/{repository}.git
            git remote set-url --push {remote} {bare}; git push -q {remote} main"
        ));
        self.change(|state| state["repositories"][repository] = json!(path));
    }

    /// Adds issue 12 to `team/calc`.
    pub fn add_issue(&self, author: &str, title: &str, body: &str) {
        let issue = json!({ "number": 12, "state": "open", "title": title, "body": body, "user": { "login": author } });
        self.change(|state| state["issues"]["team/calc/12"] = issue);
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.state()["pulls"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn only_pull(&self) -> Value {
        let [pull] = self.pulls().try_into().expect("exactly one pull request");
        pull
    }

    /// Returns the description of the only pull request.
    #[track_caller]
    pub fn description(&self) -> String {
        self.only_pull()["body"].as_str().unwrap().to_owned()
    }

    /// Edits the state, which the mock's opening comment describes.
    pub fn change(&self, edit: impl FnOnce(&mut Value)) {
        let mut state = self.state();
        edit(&mut state);
        write_file(&self.state_file(), state.to_string());
    }

    pub fn state_file(&self) -> PathBuf {
        self.server.script()
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&fs_err::read_to_string(self.state_file()).unwrap()).unwrap()
    }
}
