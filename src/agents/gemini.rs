//! Gemini CLI runs as one process a turn, held to a policy file.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::access::{Access, READ_ONLY, prefixes_to_allow};
use super::adapter::{Adapter, Fields, HostEvent, Launch, Meter, Trouble, folder};
use super::hosts::Host;
use super::usage_log::UsageLog;
use crate::model::Usage;
use crate::process::{Exit, Job};

pub(super) const HOST: Host = Host {
    name: "gemini",
    adapter: || Box::<Gemini>::default(),
    reports_cost: false,
    sign_in: "run `gemini` once to sign in, or set GEMINI_API_KEY to a valid key",
    shell_variable: "GEMINI_CLI",
    session_variables: &["GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR"],
};

const SHELL: &str = "run_shell_command";
/// This matches a path with dots only in its last part, so it cannot lead out of the project.
/// Gemini refuses nested repeats.
const PLAIN_PATH: &str = r"\w[\w/-]*[\w.-]*";
const EXIT_NOT_SIGNED_IN: i32 = 41;
const MAX_SAID_BYTES: usize = 1024 * 1024;

#[derive(Default)]
struct Gemini {
    /// This counts for one process, whose result is not a total for the conversation.
    meter: Meter,
    usage_log: Option<UsageLog>,
    /// This holds the tokens of each message, since the log repeats a message each time that it
    /// grows.
    messages: HashMap<String, u64>,
    /// This holds each command by the id of its call, until its result comes.
    commands: HashMap<String, String>,
    said: String,
    error: Option<String>,
}

impl Adapter for Gemini {
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job> {
        *self = Self::default();
        let ours = launch.env.tool_dir.join("gemini-policy.toml");
        fs_err::create_dir_all(&launch.env.tool_dir)?;
        fs_err::write(&ours, policy(launch.access)?)?;
        // Naming any policy would otherwise drop the user's.
        let users = home().join("policies");
        let job = job.args(["--output-format=stream-json", "--skip-trust"]);
        let job = job.arg("--policy").arg(ours).arg("--policy").arg(users);
        let resume = launch.resume.map(|thread| format!("--resume={}", thread.id));
        Ok(job.args(resume).args(launch.args).env("GEMINI_CLI_NO_RELAUNCH", "true"))
    }

    /// Escapes the instruction. `@name` would pull in any file with that in its name, and a leading
    /// `/` would run a command.
    fn prompt(&mut self, instruction: &str) -> String {
        let mut prompt = String::from(
            "Your file tools cannot change build files such as package.json or Cargo.toml here: \
             use the package manager for those.\n",
        );
        if instruction.contains('@') {
            prompt +=
                "Each at sign below has been given a backslash, which is not part of the text.\n";
        }
        format!("{prompt}\n{}", instruction.replace('@', r"\@"))
    }

    fn read(&mut self, line: &Value) -> Vec<HostEvent> {
        let spent = self.read_usage_log();
        let event = match line["type"].text() {
            "init" => {
                let id = line["session_id"].text();
                let mut usage_log = UsageLog::of(home().join("tmp"), id.get(..8).unwrap_or(id));
                // Earlier turns were counted by their own processes.
                usage_log.new_entries();
                self.usage_log = Some(usage_log);
                Some(HostEvent::Thread(id.into()))
            }
            "message" if line["role"] == "assistant" && self.said.len() < MAX_SAID_BYTES => {
                self.said += line["content"].text();
                None
            }
            "tool_use" => Some(self.tool_use(line)),
            "tool_result" => self.tool_result(line),
            "result" => {
                self.error =
                    (line["status"] == "error").then(|| line["error"]["message"].text().into());
                self.meter.advance(tokens(line.tokens(&["/stats/total_tokens"])))
            }
            _ => None,
        };
        spent.into_iter().chain(event).collect()
    }

    fn exited(&mut self, exit: Exit) -> Vec<HostEvent> {
        let said = Some(std::mem::take(&mut self.said)).filter(|said| !said.is_empty());
        let unsigned = (exit == Exit::Code(EXIT_NOT_SIGNED_IN)).then(|| "no credentials".into());
        let error = self.error.take().or(unsigned);
        let trouble = error.map(|message| HostEvent::Trouble(trouble(exit, &message), message));
        [self.read_usage_log(), said.map(HostEvent::Said), trouble].into_iter().flatten().collect()
    }
}

impl Gemini {
    fn read_usage_log(&mut self) -> Option<HostEvent> {
        let entries = self.usage_log.as_mut()?.new_entries();
        let counts =
            entries.iter().map(|it| (it["id"].text().into(), it.tokens(&["/tokens/total"])));
        self.messages.extend(counts);
        self.meter.advance(tokens(self.messages.values().sum()))
    }

    fn tool_use(&mut self, line: &Value) -> HostEvent {
        self.said.clear();
        if let Some(command) = line["parameters"]["command"].as_str() {
            self.commands.insert(line["tool_id"].text().into(), command.into());
        }
        let name = match line["tool_name"].text() {
            "write_file" => "Write",
            "replace" => "Edit",
            "read_file" => "Read",
            other => other,
        };
        HostEvent::tool(name, &line["parameters"])
    }

    /// Reports a command that was denied. A denied write to a build file is not reported, since no
    /// argument would allow it.
    fn tool_result(&mut self, line: &Value) -> Option<HostEvent> {
        let command = self.commands.remove(line["tool_id"].text())?;
        (line["error"]["type"] == "policy_violation").then(|| {
            let rules = prefixes_to_allow(&command).into_iter().map(|it| format!("{SHELL}({it})"));
            let rules = rules.collect::<Vec<_>>().join(",");
            HostEvent::denied(&command, &format!("--allowed-tools={rules}"))
        })
    }
}

fn home() -> std::path::PathBuf {
    folder("GEMINI_CLI_HOME", "").join(".gemini")
}

fn tokens(tokens: u64) -> Usage {
    Usage { tokens, cost_usd: 0.0 }
}

/// Returns our policy file. It has the lowest priority, so that the user's own rules come first.
fn policy(access: &Access) -> Result<String> {
    // It has no tool to delete or move a file.
    let file_commands = format!("(?:rm|mkdir -p|mv {PLAIN_PATH}) {PLAIN_PATH}\"");
    let mut rules = vec![
        json!({ "toolName": ["write_file", "replace"] }),
        json!({ "toolName": SHELL, "commandPrefix": access.prefixes, "allowRedirection": true }),
        // A redirection anywhere in a line needs the consent of each of its commands.
        json!({ "toolName": SHELL, "commandPrefix": "cd", "allowRedirection": true }),
        json!({ "toolName": SHELL, "commandPrefix": READ_ONLY }),
        json!({ "toolName": SHELL, "commandRegex": file_commands }),
    ];
    rules.extend(access.scripts.iter().map(|start| {
        json!({ "toolName": SHELL, "commandRegex": regex::escape(start), "allowRedirection": true })
    }));
    for rule in &mut rules {
        (rule["decision"], rule["priority"]) = ("allow".into(), 0.into());
    }
    Ok(toml::to_string(&json!({ "rule": rules }))?)
}

/// Tells the kind of trouble from the exit code. After an API error that is the HTTP status, modulo
/// 256.
fn trouble(exit: Exit, message: &str) -> Trouble {
    match exit {
        Exit::Code(EXIT_NOT_SIGNED_IN) => Trouble::Credentials,
        // Google answers a bad key with a plain 400.
        Exit::Code(144) if message.contains("API key") => Trouble::Credentials,
        Exit::Code(code) => Trouble::of_http(u64::try_from(code + 256).ok(), None),
        _ => Trouble::Other,
    }
}
