//! This module gives Codex the settings of a child, after asking it about the user's own.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::HOST;
use crate::agents::adapter::Fields;
use crate::agents::{AgentEnv, PATCH_TOOL};
use crate::process::{ChildEvent, Job};
use crate::repo::users_root_behind;

/// These are given with `-c`, which the user's own flags override.
const FIXED: [&str; 4] = [
    "sandbox_mode=workspace-write",
    // What the sandbox refuses fails, since there is nobody to ask.
    "approval_policy=never",
    // A login shell's profile may reset PATH, and lose the project's tools and us.
    "allow_login_shell=false",
    "features.unbounded_connection_retries=false",
];
const NETWORK: &str = "sandbox_workspace_write.network_access";
const QUESTION_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Settings {
    /// Each of these is to be given to `-c`.
    pub overrides: Vec<String>,
    /// The user is to be told these.
    pub notices: Vec<String>,
    /// Its sandbox lets programs reach the network.
    pub has_network: bool,
}

impl Settings {
    /// Returns the settings with which `access_hook` is asked before each command. `args` are the user's.
    pub fn for_child(env: &AgentEnv, access_hook: &str, args: &[String]) -> Result<Self> {
        let command = toml::Value::from(access_hook);
        let hook = format!(
            r#"hooks.PreToolUse=[{{matcher="^(Bash|{PATCH_TOOL})$",hooks=[{{type="command",command={command}}}]}}]"#
        );
        let [hooks, config] = ask(env, &hook)?;
        let (mut overrides, mut notices) = (Vec::from(FIXED.map(String::from)), Vec::new());

        // Codex runs a hook only if its hash is trusted. This trusts ours alone, and saves nothing.
        let ours = hooks["data"][0]["hooks"].items().iter().find(|it| it["command"] == access_hook);
        match ours {
            Some(ours) => {
                let (key, hash) = (&ours["key"], &ours["currentHash"]);
                let trust = format!("hooks.state={{{key}={{trusted_hash={hash}}}}}");
                overrides.extend([hook, trust]);
            }
            None => notices.push(format!(
                "its hooks are off, so only its sandbox limits what the agent runs, and that has \
                 no network unless you set {NETWORK}=true"
            )),
        }

        // A project's own settings count only where the user trusts it. A lane is trusted as their folder is.
        let level = users_root_behind(&env.root)
            .map(|it| &config["config"]["projects"][&*it.to_string_lossy()]["trust_level"]);
        if let Some(level) = level.filter(|it| it.is_string()) {
            let lane = toml::Value::from(&*env.root.to_string_lossy());
            overrides.push(format!("projects={{{lane}={{trust_level={level}}}}}"));
        }

        let in_args = args.iter().rfind(|it| it.contains(NETWORK)).map(|it| !it.ends_with("false"));
        let in_config = &config["config"]["sandbox_workspace_write"]["network_access"];
        let chosen = in_args.or(config["origins"].get(NETWORK).map(|_| *in_config != false));
        // Only our hook keeps an agent that has the network from pushing or publishing.
        if chosen.is_none() && ours.is_some() {
            overrides.push(format!("{NETWORK}=true"));
            notices.push(format!(
                "its sandbox has the network on, for installs and for tests that bind a port; \
                 {NETWORK}=false in its settings turns that off"
            ));
        }
        Ok(Self { overrides, notices, has_network: chosen.unwrap_or(ours.is_some()) })
    }
}

/// Returns Codex's list of hooks and its configuration, with `hook` added. An answer that it cannot
/// give is null.
fn ask(env: &AgentEnv, hook: &str) -> Result<[Value; 2]> {
    let client = json!({ "name": "auto-loop", "version": env!("CARGO_PKG_VERSION") });
    let questions = [
        json!({ "id": "start", "method": "initialize", "params": { "clientInfo": client } }),
        json!({ "id": 0, "method": "hooks/list", "params": {} }),
        json!({ "id": 1, "method": "config/read", "params": { "cwd": env.root.to_string_lossy() } }),
    ];
    let job = env.prepare(Job::program(HOST.name)).args(["app-server", "-c", hook]);
    let mut server = job.timeout(QUESTION_TIMEOUT).spawn()?;
    questions.iter().for_each(|question| server.send(format!("{question}\n").as_bytes()));

    let (mut answers, mut complaints) = ([None, None], String::new());
    loop {
        match server.listen()? {
            ChildEvent::Line(line) => {
                let mut line: Value = serde_json::from_str(&line).unwrap_or_default();
                if let (Some(id @ 0..2), None) = (line["id"].as_u64(), line.get("method")) {
                    answers[id as usize] = Some(line["result"].take());
                }
            }
            ChildEvent::ErrorLine(line) => complaints.extend(["\n", &line]),
            ChildEvent::Exited(exit) => bail!("cannot read its settings: {exit}{complaints}"),
        }
        if let [Some(hooks), Some(config)] = answers {
            return Ok([hooks, config]);
        }
    }
}
