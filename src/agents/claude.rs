//! Claude Code runs as one warm process, which is spoken to in stream-json.

mod permissions;
mod trust;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::adapter::{Adapter, Fields, HostEvent, Launch, Meter, Trouble, after_seconds, subject};
use super::hosts::Host;
use crate::model::Usage;
use crate::process::Job;
use permissions::{DISALLOWED_TOOLS, Permissions};

pub(super) const HOST: Host = Host {
    name: "claude",
    adapter: || Box::<Claude>::default(),
    reports_cost: true,
    sign_in: "run `claude auth login`, or set ANTHROPIC_API_KEY to a valid key",
    shell_variable: "CLAUDECODE",
    session_variables: &[
        "CLAUDE_PID",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_PLUGIN_ROOT",
        "CLAUDE_PLUGIN_DATA",
        "CLAUDE_ENV_FILE",
    ],
};

/// This limits the time that the model may give a command. It is ten minutes by default.
const LONGEST_COMMAND: &str = "BASH_MAX_TIMEOUT_MS";
/// We make a longer wait ourselves, so that it is shown.
const LONGEST_RETRY_SECONDS: u64 = 10;
/// On a subscription each question about usage also calls the API.
const PLAN_USAGE_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Claude {
    meter: Meter,
    permissions: Permissions,
    /// This holds each edit by the id of its call, until its result comes.
    edits: HashMap<String, String>,
    /// This is to be sent before the next prompt.
    preamble: String,
    /// `/clear` has been sent and its result has not come.
    is_clearing: bool,
    has_background_tasks: bool,
    next_usage_question: Option<Instant>,
    /// This is the kind of the turn's API error, which only the line before the result names.
    error: String,
    limit_resets: Option<DateTime<Utc>>,
    /// The limit that was met does not reset by itself.
    needs_credits: bool,
    /// A lane has these allow rules from the user's own folder.
    inherited_rules: Vec<String>,
}

impl Adapter for Claude {
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job> {
        *self = Self {
            meter: launch.meter(),
            permissions: Permissions::new(launch.access),
            preamble: Permissions::registration(),
            inherited_rules: trust::inherited_rules(&launch.env.root),
            ..Self::default()
        };
        let mut job = job
            .args(["--print", "--verbose", "--permission-mode=acceptEdits"])
            .args(["--input-format=stream-json", "--output-format=stream-json"])
            .args([
                "--permission-prompt-tool=stdio",
                &format!("--disallowedTools={DISALLOWED_TOOLS}"),
            ])
            .args(self.inherited_rules.iter().map(|rule| format!("--allowedTools={rule}")))
            // Either would go on working after the turn, while the tree is judged.
            .env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1")
            .env("CLAUDE_CODE_DISABLE_CRON", "1");
        if std::env::var_os(LONGEST_COMMAND).is_none() {
            job = job
                .env(LONGEST_COMMAND, launch.timeout.as_millis().min(i32::MAX as u128).to_string());
        }
        if let Some(thread) = launch.resume {
            job = job.arg(format!("--resume={}", thread.id));
            self.preamble += &usage_question(Question::Opening);
        }
        Ok(job.args(launch.args))
    }

    fn prompt(&mut self, instruction: &str) -> String {
        (self.error, self.limit_resets, self.needs_credits) = Default::default();
        // `client_composed` keeps `@path` and a leading `/` from being expanded.
        let mut message = user_message(instruction);
        message["client_composed"] = true.into();
        format!("{}{message}\n", std::mem::take(&mut self.preamble))
    }

    fn read(&mut self, line: &Value) -> Vec<HostEvent> {
        match (line["type"].text(), line["subtype"].text()) {
            ("control_request", _) => return self.permissions.answer(line),
            ("conversation_reset", _) => self.meter = Meter::default(),
            ("result", _) if self.is_clearing => self.is_clearing = false,
            _ if self.is_clearing => {}
            ("system", "init") => return vec![HostEvent::Thread(line["session_id"].text().into())],
            ("system", "api_retry") => return vec![retry(line)],
            ("system", "background_tasks_changed") => {
                self.has_background_tasks = !line["tasks"].items().is_empty();
            }
            ("rate_limit_event", _) if line["rate_limit_info"]["status"] == "rejected" => {
                self.limit_resets = line["rate_limit_info"]["resetsAt"].unix_time();
                self.needs_credits = line["rate_limit_info"]["errorCode"] == "credits_required";
            }
            ("assistant", _) if line["error"].is_string() => {
                self.error = line["error"].text().into()
            }
            ("assistant" | "user" | "tool_progress", _) => return self.progress(line),
            ("control_response", _) => return Vec::from_iter(self.usage_answer(&line["response"])),
            ("result", _) => return self.result(line),
            _ => {}
        }
        Vec::new()
    }

    fn notice<'a>(&self, line: &'a str) -> Option<&'a str> {
        (self.inherited_rules.is_empty() || !line.contains(trust::COMPLAINT)).then_some(line)
    }

    fn stays_warm(&self) -> bool {
        true
    }

    fn start_new_thread(&mut self) {
        self.preamble = format!("{}\n", user_message("/clear"));
        self.is_clearing = true;
    }
}

impl Claude {
    /// Returns the events of one step, and asks for the usage. The stream itself gives the cost
    /// only with the result.
    fn progress(&mut self, line: &Value) -> Vec<HostEvent> {
        let blocks = line["message"]["content"].items().iter();
        let events = blocks.filter_map(|block| match block["type"].text() {
            "tool_use" => {
                let (name, input) = (block["name"].text(), &block["input"]);
                if ["Edit", "Write"].contains(&name) {
                    self.edits.insert(block["id"].text().into(), subject(name, input));
                }
                Some(HostEvent::tool(name, input))
            }
            "tool_result" => {
                let edit = self.edits.remove(block["tool_use_id"].text())?;
                (block["is_error"] == true).then(|| HostEvent::failed(&edit))
            }
            "text" if line["type"] == "assistant" => {
                Some(HostEvent::Said(block["text"].text().into()))
            }
            _ => None,
        });
        let may_ask = self.next_usage_question.is_none_or(|at| at <= Instant::now());
        events.chain(may_ask.then(|| HostEvent::Send(usage_question(Question::Passing)))).collect()
    }

    fn usage_answer(&mut self, answer: &Value) -> Option<HostEvent> {
        if answer["response"]["rate_limits_available"] == true {
            self.next_usage_question = Some(Instant::now() + PLAN_USAGE_INTERVAL);
        }
        let session = answer["response"].get("session")?;
        let total = usage(&session["total_cost_usd"], &session["model_usage"]);
        let more = self.meter.advance(total);
        // A process that was killed saved no totals, so this one counts on from older ones.
        if answer["request_id"] == Question::Opening.id() {
            self.meter = Meter(total);
        }
        more
    }

    fn result(&mut self, line: &Value) -> Vec<HostEvent> {
        let spent = self.meter.advance(usage(&line["total_cost_usd"], &line["modelUsage"]));
        let denials = self.permissions.hosts_denials(line);
        let end = if line["is_error"] == true && line["subtype"] != "error_max_turns" {
            let trouble = match trouble(&self.error, &line["api_error_status"], self.limit_resets) {
                Trouble::Limit { .. } if self.needs_credits => Trouble::Balance,
                trouble => trouble,
            };
            HostEvent::Trouble(
                trouble,
                line["result"].as_str().unwrap_or(line["errors"][0].text()).into(),
            )
        } else if self.has_background_tasks {
            HostEvent::DoneButBusy
        } else {
            HostEvent::Done
        };
        spent.into_iter().chain(denials).chain([end]).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Question {
    /// This asks where a resumed conversation's totals stand, and is answered before the prompt is
    /// taken.
    Opening,
    Passing,
}

impl Question {
    fn id(self) -> &'static str {
        match self {
            Self::Opening => "opening-usage",
            Self::Passing => "usage",
        }
    }
}

fn usage_question(question: Question) -> String {
    let detached = question == Question::Passing;
    let request = json!({ "subtype": "get_usage", "skip_behaviors": true, "detached": detached });
    control_request(question.id(), request)
}

fn control_request(id: &str, request: Value) -> String {
    format!("{}\n", json!({ "type": "control_request", "request_id": id, "request": request }))
}

fn user_message(text: &str) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": text } })
}

fn usage(cost: &Value, by_model: &Value) -> Usage {
    const COUNTS: [&str; 4] =
        ["/inputTokens", "/outputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"];
    let models = by_model.as_object().into_iter().flat_map(|models| models.values());
    let tokens = models.map(|model| model.tokens(&COUNTS)).sum();
    Usage { tokens, cost_usd: cost.as_f64().unwrap_or_default() }
}

fn trouble(error: &str, status: &Value, until: Option<DateTime<Utc>>) -> Trouble {
    match error {
        "authentication_failed" => Trouble::Credentials,
        "billing_error" => Trouble::Balance,
        "rate_limit" | "overloaded" => Trouble::Limit { until },
        "server_error" | "max_output_tokens" if status.is_null() => Trouble::BadAnswer,
        _ => Trouble::of_http(status.as_u64(), until),
    }
}

fn retry(line: &Value) -> HostEvent {
    let attempt = line["attempt"].as_u64().unwrap_or_default();
    let seconds = line["retry_delay_ms"].as_u64().unwrap_or_default().div_ceil(1000);
    let until = after_seconds(seconds).filter(|_| seconds > LONGEST_RETRY_SECONDS);
    let trouble = trouble(line["error"].text(), &line["error_status"], until);
    let error = line["error"].text().replace('_', " ");
    let status = line["error_status"].as_u64().map(|status| format!(" ({status})"));
    HostEvent::retry(trouble, attempt, format!("API error: {error}{}", status.unwrap_or_default()))
}
