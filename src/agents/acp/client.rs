//! The client is our side of the protocol. It greets the agent, opens a session, and sends prompts.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::prompt::Prompt;
use super::{errors, permission};
use crate::agents::access::Access;
use crate::agents::adapter::{Adapter, Fields, HostEvent, Launch, Meter, Trouble};
use crate::agents::opencode::{self, FilesWithoutSchema};
use crate::model::Usage;
use crate::process::{Job, Termination};

const VERSION: u64 = 1;
/// An agent that has not answered our greeting by now does not speak the protocol. Its first start
/// may include a download.
const GREETING_TIME: Duration = Duration::from_secs(120);
const METHOD_NOT_FOUND: i64 = -32601;
/// In one turn, an agent that stops at a denial is sent on this many times.
const MOST_FOLLOW_UPS: u32 = 20;
const SPEAKS_NO_ACP: &str =
    "does the command lack the flag that makes it speak the Agent Client Protocol?";

#[derive(Default)]
pub(super) struct Client {
    pub(super) access: Access,
    /// This is the agent's answer to our greeting.
    greeting: Option<Value>,
    /// This counts our requests, and is the id of the latest.
    requests: u64,
    awaited: Option<Request>,
    session: Option<String>,
    instruction: String,
    prompt: Prompt,
    follow_ups: u32,
    has_run_command: bool,
    /// Cost is reported as the session's total.
    cost: Meter,
    tokens: Meter,
    without_schema: FilesWithoutSchema,
}

#[derive(Clone, Copy)]
enum Request {
    Greeting,
    OldSession,
    NewSession,
    Prompt,
}

impl Adapter for Client {
    fn launch(&mut self, _: Job, launch: &Launch) -> Result<Job> {
        let session = launch.resume.map(|thread| thread.id.clone());
        *self = Self {
            access: launch.access.clone(),
            session,
            cost: launch.meter(),
            without_schema: FilesWithoutSchema::in_project(&launch.env.root),
            ..Self::default()
        };
        let line = launch.args.concat();
        opencode::asking_over_acp(launch.env.prepare(Job::shell(&line)), &line, launch)
    }

    fn prompt(&mut self, instruction: &str) -> String {
        (self.instruction, self.follow_ups) = (instruction.to_owned(), 0);
        match (&self.greeting, &self.session) {
            (None, _) => {
                let us = json!({ "name": "auto-loop", "version": env!("CARGO_PKG_VERSION") });
                let params = json!({ "protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": us });
                self.ask(Request::Greeting, "initialize", params)
            }
            (Some(_), None) => self.open_new_session(),
            (Some(_), Some(_)) => self.send_prompt(instruction),
        }
    }

    fn read(&mut self, message: &Value) -> Vec<HostEvent> {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), _) => self.hear(params),
            (Some("session/request_permission"), Some(id)) => {
                let (outcome, denial) = permission::answer(
                    &self.access,
                    self.prompt.asked(&params["toolCall"]),
                    &params["options"],
                );
                denial.iter().for_each(|denial| self.prompt.note_denial(denial));
                let answer = line(json!({ "id": id, "result": { "outcome": outcome } }));
                [HostEvent::Send(answer)].into_iter().chain(denial.map(HostEvent::Denied)).collect()
            }
            // We offer no files and no terminal, so the agent uses its own.
            (Some(_), Some(id)) => {
                let error = json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" });
                vec![HostEvent::Send(line(json!({ "id": id, "error": error })))]
            }
            (None, Some(id)) if *id == self.requests => self.take_answer(message),
            _ => Vec::new(),
        }
    }

    /// Returns nothing, since the protocol leaves stderr to an agent's own log.
    fn notice<'a>(&self, _: &'a str) -> Option<&'a str> {
        None
    }

    fn exited(&mut self, exit: Termination) -> Vec<HostEvent> {
        self.without_schema.put_back();
        let why = match (self.awaited, exit) {
            (Some(Request::Greeting), Termination::Code(0) | Termination::TimedOut) => {
                format!("it never answered; {SPEAKS_NO_ACP}")
            }
            (Some(_), Termination::Code(0)) => "it exited in the middle of its turn".into(),
            _ => return Vec::new(),
        };
        vec![HostEvent::Trouble(Trouble::Other, why)]
    }

    fn stays_warm(&self) -> bool {
        true
    }

    fn start_new_thread(&mut self) {
        self.session = None;
    }

    fn time_limit(&self) -> Option<Duration> {
        self.greeting.is_none().then_some(GREETING_TIME)
    }

    fn farewell(&self) -> Option<String> {
        let cancel =
            line(json!({ "method": "session/cancel", "params": { "sessionId": self.session } }));
        Some(if matches!(self.awaited, Some(Request::Prompt)) { cancel } else { String::new() })
    }
}

impl Client {
    fn take_answer(&mut self, message: &Value) -> Vec<HostEvent> {
        let Some(request) = self.awaited.take() else { return Vec::new() };
        let (result, error) = (&message["result"], message.get("error").filter(|it| !it.is_null()));
        match (request, error) {
            (Request::OldSession, Some(_)) => vec![HostEvent::Send(self.open_new_session())],
            (Request::Greeting, Some(error)) if error["code"] == METHOD_NOT_FOUND => {
                vec![HostEvent::Trouble(Trouble::Other, SPEAKS_NO_ACP.into())]
            }
            (_, Some(error)) => {
                self.prompt.said().into_iter().chain([errors::of_request(error)]).collect()
            }
            (Request::Greeting, None) => vec![self.take_greeting(result)],
            (Request::OldSession, None) => vec![HostEvent::Send(self.send_instruction())],
            (Request::NewSession, None) => {
                let id = result["sessionId"].text().to_owned();
                self.session = Some(id.clone());
                (self.cost, self.tokens) = Default::default();
                vec![HostEvent::Thread(id), HostEvent::Send(self.send_instruction())]
            }
            (Request::Prompt, None) => self.end_prompt(result),
        }
    }

    fn take_greeting(&mut self, greeting: &Value) -> HostEvent {
        let version = &greeting["protocolVersion"];
        if *version != VERSION {
            let why = format!(
                "it speaks version {version} of the Agent Client Protocol, and auto-loop version {VERSION}"
            );
            return HostEvent::Trouble(Trouble::Other, why);
        }
        self.greeting = Some(greeting.clone());
        HostEvent::Send(match (&self.session, self.way_to_resume()) {
            (Some(id), Some(method)) => {
                let params = json!({ "sessionId": id, "cwd": self.folder(), "mcpServers": [] });
                self.ask(Request::OldSession, method, params)
            }
            _ => self.open_new_session(),
        })
    }

    /// Takes in an update. Those that come before a prompt replay an old session.
    fn hear(&mut self, params: &Value) -> Vec<HostEvent> {
        let is_ours = params["sessionId"].as_str() == self.session.as_deref();
        if !is_ours || !matches!(self.awaited, Some(Request::Prompt)) {
            return Vec::new();
        }
        let update = &params["update"];
        self.has_run_command |= update["kind"] == "execute";
        let cost =
            update["cost"]["amount"].as_f64().filter(|_| update["cost"]["currency"] == "USD");
        let spent = cost.and_then(|cost_usd| self.cost.advance(Usage { tokens: 0, cost_usd }));
        self.prompt.hear(update, &self.access).into_iter().chain(spent).collect()
    }

    fn end_prompt(&mut self, result: &Value) -> Vec<HostEvent> {
        self.without_schema.put_back();
        let mut events =
            Vec::from_iter(self.prompt.said().into_iter().chain(self.new_tokens(&result["usage"])));
        let follow_up = self.prompt.follow_up();
        events.push(match (self.prompt.error(), result["stopReason"].text(), follow_up) {
            (Some(error), ..) => errors::of_text(error),
            (None, "end_turn" | "cancelled", Some(text)) if self.follow_ups < MOST_FOLLOW_UPS => {
                self.follow_ups += 1;
                HostEvent::Send(self.send_prompt(&text))
            }
            (None, reason @ ("max_tokens" | "max_turn_requests" | "refusal" | "cancelled"), _) => {
                HostEvent::Trouble(Trouble::BadAnswer, format!("its turn ended with `{reason}`"))
            }
            // A command may go on under the agent, out of our sight. Only its end is sure to stop that.
            _ if self.has_run_command && self.way_to_resume().is_some() => HostEvent::DoneButBusy,
            _ => HostEvent::Done,
        });
        events
    }

    fn new_tokens(&mut self, usage: &Value) -> Option<HostEvent> {
        let tokens =
            usage.tokens(&["/totalTokens"]).max(usage.tokens(&["/inputTokens", "/outputTokens"]));
        // Copilot CLI counts since it opened the session, and the others since the prompt.
        if !self.is_copilot() {
            self.tokens = Meter::default();
        }
        self.tokens.advance(Usage { tokens, cost_usd: 0.0 })
    }

    fn is_copilot(&self) -> bool {
        self.greeting.as_ref().is_some_and(|greeting| greeting["agentInfo"]["name"] == "Copilot")
    }

    /// Returns the method by which a new process takes up a session, if the agent has one.
    fn way_to_resume(&self) -> Option<&'static str> {
        let able = &self.greeting.as_ref()?["agentCapabilities"];
        if able["loadSession"] == true {
            return Some("session/load");
        }
        able["sessionCapabilities"]["resume"].is_object().then_some("session/resume")
    }

    fn folder(&self) -> String {
        self.access.root().to_string_lossy().into()
    }

    fn open_new_session(&mut self) -> String {
        self.ask(
            Request::NewSession,
            "session/new",
            json!({ "cwd": self.folder(), "mcpServers": [] }),
        )
    }

    fn send_instruction(&mut self) -> String {
        let instruction = std::mem::take(&mut self.instruction);
        self.send_prompt(&instruction)
    }

    fn send_prompt(&mut self, text: &str) -> String {
        self.prompt = Prompt::new(self.is_copilot());
        let params =
            json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": text }] });
        self.ask(Request::Prompt, "session/prompt", params)
    }

    fn ask(&mut self, request: Request, method: &str, params: Value) -> String {
        self.requests += 1;
        self.awaited = Some(request);
        line(json!({ "id": self.requests, "method": method, "params": params }))
    }
}

fn line(mut message: Value) -> String {
    message["jsonrpc"] = "2.0".into();
    format!("{message}\n")
}
