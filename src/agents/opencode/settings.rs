//! This module gives OpenCode the settings of a child, on top of the user's own.
//!
//! Its own rules let any command through to its shell, which is a script of ours that asks the
//! access hook first.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use globset::Glob;
use serde_json::{Map, Value, json};

use super::HOST;
use crate::agents::AgentEnv;
use crate::agents::access::Access;
use crate::agents::access_hook::AccessHook;
use crate::agents::adapter::Fields;
use crate::process::Job;
use crate::shell::{self, program_name};

const CONTENT: &str = "OPENCODE_CONFIG_CONTENT";
const PERMISSION: &str = "OPENCODE_PERMISSION";
const CONFIG_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Settings {
    users_permissions: Value,
    users_shell: String,
    our_shell: PathBuf,
    /// This is the user's inline configuration, with ours added.
    content: String,
}

impl Settings {
    pub fn read(env: &AgentEnv) -> Result<Self> {
        let job = || env.prepare(Job::program(HOST.name));
        let users = config(job())?;
        let usual = if which::which("bash").is_ok() { "bash" } else { "sh" };
        let users_shell = users["shell"].as_str().unwrap_or(usual).to_owned();
        // It tells the model which shell it has by the file's name.
        let our_shell = env.tool_dir.join(program_name(&users_shell));

        let inline = std::env::var(CONTENT).unwrap_or_default();
        let inline: Option<Map<_, _>> =
            jsonc_parser::parse_to_serde_value(&inline, &Default::default())
                .with_context(|| format!("cannot read {CONTENT}"))?;
        let mut content = Value::from(inline.unwrap_or_default());
        content["shell"] = our_shell.to_string_lossy().into();
        // Without this, the first refusal ends the turn.
        content["experimental"]["continue_loop_on_deny"] = true.into();

        // An administrator's choice of shell comes before ours.
        if users["shell"].is_string() {
            let chosen = config(job().env(CONTENT, content.to_string()))?;
            ensure!(
                chosen["shell"] == content["shell"],
                "its managed settings fix `shell`, so its commands cannot be checked"
            );
        }
        let users_permissions = users["permission"].clone();
        Ok(Self { users_permissions, users_shell, our_shell, content: content.to_string() })
    }

    /// Returns `access` with the commands that the user's own rules allow, or with all of them
    /// under `--auto`.
    pub fn widen(&self, access: &Access, args: &[String]) -> Access {
        let mut access = access.clone();
        let rules = as_rules(&self.users_permissions["bash"]);
        let allowed = rules.iter().filter(|(_, action)| *action == "allow");
        let starts = allowed.map(|(pattern, _)| pattern.trim_end_matches('*'));
        let everything = args.iter().any(|arg| arg == "--auto").then_some("");
        for start in starts.chain(everything).filter(|start| !start.contains(['*', '?'])) {
            access.grant(shell::first_command(start));
        }
        access
    }

    pub fn apply(&self, job: Job, access: &Access, access_hook: &AccessHook) -> Result<Job> {
        let (access_hook, shell) = (access_hook.command()?, shlex::try_quote(&self.users_shell)?);
        let script = format!("#!/bin/sh\n{access_hook} \"$@\" </dev/null && exec {shell} \"$@\"\n");
        fs_err::write(&self.our_shell, script)?;
        fs_err::set_permissions(&self.our_shell, Permissions::from_mode(0o700))?;
        let permissions = permissions("allow", access, &self.users_permissions);
        Ok(job.env(CONTENT, &self.content).env(PERMISSION, permissions.to_string()))
    }
}

fn config(job: Job) -> Result<Value> {
    let printed = job.args(["debug", "config"]).timeout(CONFIG_TIMEOUT).capture()?;
    serde_json::from_slice(&printed.stdout).with_context(|| {
        format!("cannot read its settings: {}", String::from_utf8_lossy(&printed.stderr))
    })
}

/// Has `job`, in which `program` speaks ACP, ask before each command and edit.
pub(super) fn make_ask(job: Job, program: Job, access: &Access) -> Result<Job> {
    let permissions = permissions("ask", access, &config(program)?["permission"]);
    Ok(job.env(PERMISSION, permissions.to_string()))
}

/// Returns our rules with the user's repeated after them, since the last match wins and ours are
/// read last. The names end in `*` to be new keys, which are not merged into the user's order.
/// `usual` is the action for a command or an edit.
fn permissions(usual: &str, access: &Access, users: &Value) -> Value {
    let places = access.open_places().map(|it| (it.join("*").display().to_string(), "allow"));
    let protected = access.protected_names().flat_map(|name| [name.into(), format!("{name}/*")]);
    let edits = [("*".to_owned(), usual)].into_iter().chain(protected.map(|it| (it, "ask")));
    let ours = [
        ("bash", json!({ "*": usual })),
        ("edit", Value::from_iter(edits)),
        ("external_directory", Value::from_iter(places)),
        ("webfetch", json!({ "*": "ask" })),
    ];
    let users = users.as_object().cloned().unwrap_or_default();
    let mut all = users.clone();
    for (permission, ours) in ours {
        let names_it =
            |key: &str| Glob::new(key).is_ok_and(|it| it.compile_matcher().is_match(permission));
        let theirs = users.iter().filter(|(key, _)| names_it(key)).flat_map(|(_, it)| as_rules(it));
        let mut rules = as_rules(&ours);
        for (pattern, action) in theirs {
            // A user who is asked about everything has answered by starting the run.
            let is_blanket_question = pattern == "*" && action.text() == "ask";
            let later = if is_blanket_question {
                as_rules(&ours)
            } else {
                Map::from_iter([(pattern, action)])
            };
            rules.retain(|pattern, _| !later.contains_key(pattern));
            rules.extend(later);
        }
        all.insert(format!("{permission}*"), rules.into());
    }
    all.into()
}

/// Returns a permission's actions by their patterns. A bare action is for every pattern.
fn as_rules(permission: &Value) -> Map<String, Value> {
    match permission {
        Value::String(_) => Map::from_iter([("*".into(), permission.clone())]),
        other => other.as_object().cloned().unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_own_rules_have_the_last_word() {
        for (users, expected) in [
            (json!({}), r#"{"*":"allow"}"#),
            (json!({ "bash": { "*": "ask", "npm *": "deny" } }), r#"{"*":"allow","npm *":"deny"}"#),
            (json!({ "*": "deny", "read": "allow" }), r#"{"*":"deny"}"#),
            (
                json!({ "b*": "deny", "bash": { "ls *": "allow" } }),
                r#"{"*":"deny","ls *":"allow"}"#,
            ),
        ] {
            assert_eq!(
                permissions("allow", &Access::default(), &users)["bash*"].to_string(),
                expected
            );
        }
    }
}
