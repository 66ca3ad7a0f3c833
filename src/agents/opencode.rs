//! OpenCode runs as `opencode run`, with one process a turn.

mod schema_line;
mod settings;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::Denial;
use super::access::Access;
use super::access_hook::{AccessHook, Rules};
use super::adapter::{Adapter, Fields, HostEvent, Launch, Trouble, after_seconds, subject};
use super::hosts::Host;
use crate::model::Usage;
use crate::process::{Job, Termination};
use crate::shell;
pub(super) use schema_line::FilesWithoutSchema;
use settings::Settings;

pub(super) const HOST: Host = Host {
    name: "opencode",
    adapter: || Box::<Opencode>::default(),
    reports_cost: true,
    sign_in: "run `opencode auth login`, or give its provider a valid key",
    shell_variable: "OPENCODE",
    session_variables: &["OPENCODE_PID"],
};

/// A call's error starts with one of these if a permission stopped it.
const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];
const EDITS: [&str; 3] = ["write", "edit", "apply_patch"];

#[derive(Default)]
struct Opencode {
    settings: Option<Settings>,
    without_schema: FilesWithoutSchema,
    access: Access,
    access_hook: Option<AccessHook>,
    /// This is how the turn ends if the process exits now. It may yet recover from an error.
    end: Option<HostEvent>,
}

impl Adapter for Opencode {
    fn launch(&mut self, job: Job, launch: &Launch) -> Result<Job> {
        let without_schema = FilesWithoutSchema::in_project(&launch.env.root);
        let settings = self.settings.take().map_or_else(|| Settings::read(launch.env), Ok)?;
        let rules =
            Rules { access: settings.widen(launch.access, launch.args), is_sandboxed: false };
        let access_hook = AccessHook::new(launch.env);
        access_hook.set_rules(&rules)?;
        let job = settings.apply(job, &rules.access, &access_hook)?;
        *self = Self {
            settings: Some(settings),
            without_schema,
            access: rules.access,
            access_hook: Some(access_hook),
            end: None,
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
            "tool_use" => self.tool_use(part["tool"].text(), &part["state"]),
            "step_finish" => {
                self.end = (part["reason"] == "stop").then_some(HostEvent::Done);
                let counts = ["/input", "/output", "/reasoning", "/cache/read", "/cache/write"];
                let cost_usd = part["cost"].as_f64().unwrap_or_default().max(0.0);
                vec![HostEvent::Spent(Usage { tokens: part["tokens"].tokens(&counts), cost_usd })]
            }
            "error" => match error(&line["error"]) {
                (trouble @ (Trouble::BadAnswer | Trouble::Other), message) => {
                    self.end = Some(HostEvent::Trouble(trouble, message.clone()));
                    vec![HostEvent::Notice(message)]
                }
                (trouble, message) => vec![HostEvent::Trouble(trouble, message)],
            },
            _ => Vec::new(),
        }
    }

    /// Leaves out its line on a refusal, which is reported as a denial.
    fn notice<'a>(&self, line: &'a str) -> Option<&'a str> {
        (!line.ends_with("auto-rejecting")).then_some(line)
    }

    fn exited(&mut self, _exit: Termination) -> Vec<HostEvent> {
        self.without_schema.put_back();
        self.access_hook.iter().flat_map(AccessHook::denials).chain(self.end.take()).collect()
    }
}

impl Opencode {
    fn tool_use(&self, tool: &str, state: &Value) -> Vec<HostEvent> {
        let (mut name, input) = (tool.to_owned(), &state["input"]);
        name.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        let (what, is_edit) = (subject(&name, input), EDITS.contains(&tool));
        let action = match state["status"].text() {
            "error" if is_edit => HostEvent::failed(&what),
            _ => HostEvent::tool(&name, input),
        };
        if !REFUSALS.iter().any(|refusal| state["error"].text().starts_with(refusal)) {
            return vec![action];
        }
        let path = Path::new(input["filePath"].text());
        let ours = self.access.denial(&what, |access| match input["command"].as_str() {
            Some(line) => access.check_line(line),
            None if is_edit => access.check_write(path),
            None => access.check_read(path),
        });
        // No flag of ours lifts a rule of the user's.
        let ours = ours.filter(|_| state["error"].text().starts_with(REFUSALS[0]));
        vec![action, HostEvent::Denied(ours.unwrap_or_else(|| Denial::by_host(&what, HOST.name)))]
    }
}

/// Makes `job`, which runs an ACP agent's shell `line`, ask for permission if that agent is
/// OpenCode. By itself it asks about nothing.
pub(super) fn asking_over_acp(job: Job, line: &str, launch: &Launch) -> Result<Job> {
    match shell::first_command(line).first().filter(|it| shell::program_name(it) == HOST.name) {
        Some(program) if which::which(program).is_ok() => {
            settings::make_ask(job, launch.env.prepare(Job::program(program)), launch.access)
        }
        _ => Ok(job),
    }
}

fn error(error: &Value) -> (Trouble, String) {
    let data = &error["data"];
    let body: Value = serde_json::from_str(data["responseBody"].text()).unwrap_or_default();
    let until = data["responseHeaders"]["retry-after"].text().parse().ok().and_then(after_seconds);
    let message = data["message"].as_str().unwrap_or(error["name"].text());
    let trouble = if error["name"] == "ProviderAuthError" {
        Trouble::Credentials
    } else if error["name"] == "MessageOutputLengthError" {
        Trouble::BadAnswer
    } else if body["error"]["code"] == "insufficient_quota" || message.contains("credit balance") {
        Trouble::Balance
    } else {
        Trouble::of_http(data["statusCode"].as_u64(), until)
    };
    (trouble, message.into())
}
