//! Gemini CLI runs as one process a turn, held to a policy file.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::Denial;
use super::access::{self, Access, Pattern};
use super::adapter::{Adapter, Fields, HostEvent, Launch, Meter, Trouble, folder, subject};
use super::hosts::Host;
use super::usage_log::UsageLog;
use crate::model::Usage;
use crate::process::{Job, Termination};

pub(super) const HOST: Host = Host {
    name: "gemini",
    adapter: || Box::<Gemini>::default(),
    reports_cost: false,
    sign_in: "run `gemini` once to sign in, or set GEMINI_API_KEY to a valid key",
    shell_variable: "GEMINI_CLI",
    session_variables: &["GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR"],
};

const SHELL: &str = "run_shell_command";
const EDITS: [&str; 2] = ["write_file", "replace"];
/// Leaving plan mode would approve every later call, whatever the policy says.
const PLAN_MODE: [&str; 2] = ["enter_plan_mode", "exit_plan_mode"];
/// Lines that start with these are about its own workings, or repeat an event.
const NOISE: [&str; 10] = [
    " ",
    "}",
    "(node:",
    "(Use `node",
    "[STARTUP]",
    "Warning: 256-color",
    "Warning: True color",
    "Ripgrep is not",
    "Loaded cached",
    "Error executing tool",
];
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
    access: Access,
    /// This holds each call by its id, until its result comes.
    calls: HashMap<String, Value>,
    said: String,
    error: Option<String>,
    /// This is its latest complaint about an answer, which a failed result does not repeat.
    bad_answer: Option<String>,
}

impl Adapter for Gemini {
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job> {
        *self = Self { access: launch.access.clone(), ..Self::default() };
        let ours = launch.env.tool_dir.join("gemini-policy.toml");
        fs_err::create_dir_all(&launch.env.tool_dir)?;
        fs_err::write(&ours, policy(launch.access)?)?;
        // Naming any policy would otherwise drop the user's. Between equals, the first named wins.
        let users = home().join("policies");
        let job = job.args(["--output-format=stream-json", "--skip-trust"]);
        let mut job = job.arg("--policy").arg(users).arg("--policy").arg(ours);
        for folder in launch.access.named_places().filter(|place| place.is_dir()) {
            job = job.arg("--include-directories").arg(folder);
        }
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
            "error" => {
                let message = line["message"].text().to_owned();
                if line["severity"] == "error" {
                    self.bad_answer = Some(message.clone());
                }
                Some(HostEvent::Notice(message))
            }
            "result" => {
                self.error =
                    (line["status"] == "error").then(|| line["error"]["message"].text().into());
                self.meter.advance(tokens(line.tokens(&["/stats/total_tokens"])))
            }
            _ => None,
        };
        spent.into_iter().chain(event).collect()
    }

    fn notice<'a>(&self, line: &'a str) -> Option<&'a str> {
        (!NOISE.iter().any(|noise| line.starts_with(noise))).then_some(line)
    }

    fn exited(&mut self, exit: Termination) -> Vec<HostEvent> {
        let said = Some(std::mem::take(&mut self.said)).filter(|said| !said.is_empty());
        let unsigned =
            (exit == Termination::Code(EXIT_NOT_SIGNED_IN)).then(|| "no credentials".into());
        let error = self.error.take().or(unsigned);
        let trouble = error.map(|message| match self.bad_answer.take() {
            Some(complaint) if message.is_empty() => {
                HostEvent::Trouble(Trouble::BadAnswer, complaint)
            }
            _ => HostEvent::Trouble(trouble(exit, &message), message),
        });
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
        self.calls.insert(line["tool_id"].text().into(), line.clone());
        HostEvent::tool(tool_name(line), &line["parameters"])
    }

    /// Reports a call that was denied, or an edit that failed.
    fn tool_result(&mut self, line: &Value) -> Option<HostEvent> {
        let call =
            self.calls.remove(line["tool_id"].text()).filter(|_| line["status"] == "error")?;
        let (tool, input) = (call["tool_name"].text(), &call["parameters"]);
        let what = subject(tool_name(&call), input);
        let is_denied = line["error"]["type"] == "policy_violation";
        let is_ours = line["error"]["message"].text().contains(access::SUMMARY);
        let ours = self.access.denial(&what, |access| match tool {
            SHELL if is_ours => access.check_line(input["command"].text()),
            _ if EDITS.contains(&tool) => access.check_write(Path::new(input["file_path"].text())),
            _ => Ok(()),
        });
        let denial = ours.or_else(|| {
            let why = line["error"]["message"].text().into();
            is_denied.then(|| Denial { why, ..Denial::by_host(&what, HOST.name) })
        });
        denial
            .map(HostEvent::Denied)
            .or_else(|| EDITS.contains(&tool).then(|| HostEvent::failed(&what)))
    }
}

fn tool_name(call: &Value) -> &str {
    match call["tool_name"].text() {
        "write_file" => "Write",
        "replace" => "Edit",
        "read_file" => "Read",
        other => other,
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
    let protected = format!(r#""file_path":"{}"#, access.protected_path());
    let mut rules = vec![
        json!({ "toolName": PLAN_MODE, "decision": "deny" }),
        json!({ "toolName": EDITS, "argsPattern": protected, "decision": "deny" }),
        json!({ "toolName": EDITS, "decision": "allow" }),
    ];
    // A last rule for any command gives every refusal our words.
    let patterns = access.patterns().into_iter().chain([Pattern::Deny(".".into())]);
    rules.extend(patterns.map(|pattern| match pattern {
        Pattern::Allow(command) => json!({
            "toolName": SHELL, "commandRegex": command, "decision": "allow",
            "allowRedirection": true, "allowCommandSubstitution": true,
        }),
        Pattern::Deny(command) => json!({
            "toolName": SHELL, "commandRegex": command, "decision": "deny",
            "denyMessage": access::SUMMARY,
        }),
    }));
    rules.iter_mut().for_each(|rule| rule["priority"] = 0.into());
    Ok(toml::to_string(&json!({ "rule": rules }))?)
}

/// Tells the kind of trouble from the exit code. After an API error that is the HTTP status, modulo
/// 256.
fn trouble(exit: Termination, message: &str) -> Trouble {
    match exit {
        Termination::Code(EXIT_NOT_SIGNED_IN) => Trouble::Credentials,
        // Google answers a bad key with a plain 400.
        Termination::Code(144) if message.contains("API key") => Trouble::Credentials,
        Termination::Code(code) => Trouble::of_http(u64::try_from(code + 256).ok(), None),
        _ => Trouble::Other,
    }
}
