//! OpenCode runs as `opencode run`, with one process a turn.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::AgentEnv;
use super::access::{Access, READ_ONLY};
use super::adapter::{Adapter, Fields, HostEvent, Launch, Trouble, after_seconds};
use super::hosts::Host;
use crate::model::Usage;
use crate::process::Job;

pub(super) const HOST: Host = Host {
    name: "opencode",
    adapter: || Box::<Opencode>::default(),
    reports_cost: true,
    sign_in: "run `opencode auth login`, or give its provider a valid key",
    shell_variable: "OPENCODE",
    session_variables: &["OPENCODE_PID"],
};

/// OpenCode itself keeps these to the project.
const FILE_COMMANDS: [&str; 4] = ["rm", "mv", "cp", "mkdir"];
const CONFIG_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Opencode {
    users_permissions: Option<Value>,
}

impl Adapter for Opencode {
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job> {
        let users = match &self.users_permissions {
            Some(known) => known,
            None => self.users_permissions.insert(users_permissions(launch.env)?),
        };
        let job = job.env("OPENCODE_PERMISSION", permissions(launch.access, users).to_string());
        // Without this, the first refusal ends the turn.
        let job = match std::env::var_os("OPENCODE_CONFIG_CONTENT") {
            Some(_) => job,
            None => job.env(
                "OPENCODE_CONFIG_CONTENT",
                r#"{"experimental":{"continue_loop_on_deny":true}}"#,
            ),
        };
        let thread = match launch.resume {
            Some(thread) => format!("--session={}", thread.id),
            // A title of ours saves a request to the model.
            None => "--title=auto-loop".into(),
        };
        Ok(job.args(["run", "--format=json", &thread]).args(launch.args))
    }

    fn read(&mut self, line: &Value) -> Vec<HostEvent> {
        let part = &line["part"];
        match line["type"].text() {
            "step_start" => vec![HostEvent::Thread(line["sessionID"].text().into())],
            "text" => vec![HostEvent::Said(part["text"].text().into())],
            "tool_use" => tool_use(part["tool"].text(), &part["state"]),
            "step_finish" => {
                let counts = ["/input", "/output", "/reasoning", "/cache/read", "/cache/write"];
                let cost_usd = part["cost"].as_f64().unwrap_or_default().max(0.0);
                vec![HostEvent::Spent(Usage { tokens: part["tokens"].tokens(&counts), cost_usd })]
            }
            "error" => vec![error(&line["error"])],
            _ => Vec::new(),
        }
    }
}

fn users_permissions(env: &AgentEnv) -> Result<Value> {
    let job = env.prepare(Job::program(HOST.name)).args(["debug", "config"]);
    let printed = job.timeout(CONFIG_TIMEOUT).capture()?;
    let config: Value = serde_json::from_slice(&printed.stdout).with_context(|| {
        format!("cannot read its settings: {}", String::from_utf8_lossy(&printed.stderr))
    })?;
    Ok(config["permission"].clone())
}

/// Returns our rules with the user's repeated after them, since the last match wins and ours are
/// read last. The names end in `*` to be new keys, which are not merged into the user's order.
fn permissions(access: &Access, users: &Value) -> Value {
    let prefixes = access.prefixes.iter().map(String::as_str).chain(READ_ONLY).chain(FILE_COMMANDS);
    let mut bash = Map::from_iter([("*".into(), "ask".into())]);
    bash.extend(prefixes.map(|prefix| (format!("{prefix} *"), "allow".into())));
    bash.extend(access.scripts.iter().map(|start| (format!("{start}*"), "allow".into())));
    let mut edit = Map::from_iter([("*".into(), "allow".into()), (".git/*".into(), "ask".into())]);

    for (ours, theirs) in [(&mut bash, &users["bash"]), (&mut edit, &users["edit"])] {
        let for_all = || Map::from_iter([("*".into(), theirs.clone())]);
        let theirs = theirs.as_object().cloned().unwrap_or_else(for_all);
        for (pattern, action) in theirs {
            if action == "allow" || action == "deny" || (action == "ask" && pattern != "*") {
                ours.shift_remove(&pattern);
                ours.insert(pattern, action);
            }
        }
    }
    let mut all = users.as_object().cloned().unwrap_or_default();
    all.extend([("bash*".into(), bash.into()), ("edit*".into(), edit.into())]);
    all.into()
}

fn tool_use(tool: &str, state: &Value) -> Vec<HostEvent> {
    let mut name = tool.to_owned();
    name.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    let action = HostEvent::tool(&name, &state["input"]);
    match &action {
        HostEvent::Action(what)
            if state["error"].text().starts_with("The user rejected permission") =>
        {
            vec![HostEvent::denied(what.strip_prefix("Run ").unwrap_or(what), "--auto"), action]
        }
        _ => vec![action],
    }
}

fn error(error: &Value) -> HostEvent {
    let data = &error["data"];
    let body: Value = serde_json::from_str(data["responseBody"].text()).unwrap_or_default();
    let until = data["responseHeaders"]["retry-after"].text().parse().ok().and_then(after_seconds);
    let message = data["message"].as_str().unwrap_or(error["name"].text());
    let trouble = if error["name"] == "ProviderAuthError" {
        Trouble::Credentials
    } else if body["error"]["code"] == "insufficient_quota" || message.contains("credit balance") {
        Trouble::Balance
    } else {
        Trouble::of_http(data["statusCode"].as_u64(), until)
    };
    HostEvent::Trouble(trouble, message.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_users_own_rules_have_the_last_word() {
        let mut access = Access::default();
        access.prefixes.insert("npm install".into());
        let users = json!({ "bash": { "*": "ask", "npm *": "deny", "ls *": "deny" } });
        let all = permissions(&access, &users);
        let rules: Vec<_> = all["bash*"].as_object().unwrap().iter().collect();
        let rules: Vec<_> =
            rules.iter().map(|(it, action)| format!("{it}: {}", action.text())).collect();
        assert_eq!(rules[..2], ["*: ask", "npm install *: allow"]);
        assert_eq!(rules[rules.len() - 2..], ["npm *: deny", "ls *: deny"]);
    }
}
