use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::client::Client;
use super::{errors, uncounted_budget};
use crate::agents::access::Access;
use crate::agents::adapter::{Adapter, HostEvent, Trouble};
use crate::model::{Limits, Usage};

/// Returns a client whose first prompt, with the id 3, is in flight.
fn prompted(greeting: Value) -> Client {
    let mut client = Client::default();
    client.access = Access::of(Path::new("/project"), &["pytest".into()]);
    client.prompt("Go");
    client.read(&json!({ "id": 1, "result": greeting }));
    client.read(&json!({ "id": 2, "result": { "sessionId": "s" } }));
    client
}

fn plain_agent() -> Client {
    prompted(json!({ "protocolVersion": 1 }))
}

fn update(client: &mut Client, update: Value) -> Vec<HostEvent> {
    client.read(
        &json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } }),
    )
}

fn say(client: &mut Client, text: &str) {
    update(client, json!({ "sessionUpdate": "agent_message_chunk", "content": { "text": text } }));
}

fn end(client: &mut Client, id: u64, reason: &str) -> HostEvent {
    client.read(&json!({ "id": id, "result": { "stopReason": reason } })).pop().unwrap()
}

fn sent(event: &HostEvent) -> Value {
    let HostEvent::Send(line) = event else { panic!("nothing was sent: {event:?}") };
    serde_json::from_str(line).unwrap()
}

/// Asks permission for `call`, and returns the kind of option that was chosen.
fn ask(client: &mut Client, call: &Value) -> Value {
    let kinds = ["allow_always", "allow_once", "reject_always", "reject_once"];
    let options = kinds.map(|kind| json!({ "optionId": kind, "kind": kind }));
    let params = json!({ "sessionId": "s", "toolCall": call, "options": options });
    let events =
        client.read(&json!({ "id": 3, "method": "session/request_permission", "params": params }));
    sent(&events[0])["result"]["outcome"]["optionId"].clone()
}

fn command(command: impl Into<Value>) -> Value {
    json!({ "toolCallId": "a", "kind": "execute", "title": "ls", "rawInput": { "command": command.into() } })
}

#[test]
fn a_call_is_allowed_once_if_any_child_may_make_it() {
    let at = |kind: &str, paths: &[&str]| json!({ "kind": kind, "locations": Vec::from_iter(paths.iter().map(|it| json!({ "path": it }))) });
    let run = |input: Value| json!({ "kind": "execute", "title": "Shell", "rawInput": input });
    let ls = |input: Value| json!({ "kind": "execute", "title": "ls", "rawInput": input });
    let edit = |input: Value| json!({ "kind": "edit", "rawInput": input });
    for call in [
        command(["pytest -q | tail"]),
        command(["/bin/zsh", "-l", "-c", "pytest -q"]),
        command("/bin/bash -lc 'pytest -q'"),
        run(json!({ "cmd": "pytest -q" })),
        run(json!({ "CommandLine": "rm ../a", "Cwd": "/project/sub" })),
        run(json!({ "command": "git", "args": ["log", "-1"] })),
        run(json!(r#"{ "command": "pytest" }"#)),
        run(json!(["pytest", "-q"])),
        json!({ "kind": "execute", "title": "`pytest -q`" }),
        json!({ "kind": "read", "rawInput": { "command": "view", "path": "a.py" } }),
        edit(json!({ "absolute_path": "/project/a.py" })),
        edit(json!({ "changes": { "/project/a.py": {} } })),
        command("pytest -q | tail"),
        command(["/bin/bash", "-lc", "pytest -q"]),
        command(["pytest", "-k", "a; git push"]),
        json!({ "kind": "execute", "title": "git diff" }),
        json!({ "kind": "edit", "content": [{ "type": "diff", "path": "/project/a.py" }] }),
        json!({ "kind": "edit", "rawInput": { "command": "create", "path": "a.py" } }),
        at("move", &["a.py", "/project/b.py"]),
        at("read", &["/usr/include/stdio.h"]),
    ] {
        assert_eq!(ask(&mut plain_agent(), &call), "allow_once", "{call}");
    }
    for call in [
        command("pytest && git push"),
        command(["ssh", "-c", "ls"]),
        command("bash -c ls > /srv/a"),
        ls(json!({ "cmd": ["git", "push"] })),
        ls(json!({ "command": "git", "args": ["push"] })),
        ls(json!({ "command": "rm -r data", "workdir": "/srv" })),
        ls(json!("git push")),
        edit(json!({ "source": "a.py", "destination": "/srv/a.py" })),
        edit(json!({ "paths": ["a.py", ".git/config"] })),
        json!({ "kind": "other", "title": "Run on a server", "rawInput": { "command": "ls" } }),
        command(["bash", "-c", "git stash"]),
        json!({ "kind": "execute", "title": "git commit -m x" }),
        json!({ "kind": "execute", "rawInput": { "command": "rm -r data", "cwd": "/srv" } }),
        json!({ "kind": "execute" }),
        json!({ "kind": "edit", "title": "Edit a file" }),
        json!({ "kind": "switch_mode", "title": "Leave plan mode" }),
        json!({ "kind": "fetch", "title": "Fetch a page" }),
        json!({}),
        at("move", &["a.py", "../b.py"]),
        at("edit", &["/project/.git/config"]),
    ] {
        assert_eq!(ask(&mut plain_agent(), &call), "reject_once", "{call}");
    }
}

#[test]
fn a_request_that_names_only_its_call_is_decided_by_the_earlier_updates() {
    for (line, choice) in [("pytest", "allow_once"), ("git push", "reject_once")] {
        let (mut client, mut call) = (plain_agent(), command(line));
        call["sessionUpdate"] = "tool_call".into();
        assert_eq!(update(&mut client, call), [HostEvent::Action(format!("Run {line}"))]);
        assert_eq!(ask(&mut client, &json!({ "toolCallId": "a" })), choice);
    }
}

#[test]
fn only_an_agent_that_stopped_at_a_denial_is_sent_on_and_not_for_ever() {
    let mut client = plain_agent();
    ask(&mut client, &command("git push"));
    say(&mut client, "I did without.");
    assert_eq!(end(&mut client, 3, "end_turn"), HostEvent::Done);

    let mut client = plain_agent();
    for id in 3..23 {
        ask(&mut client, &command("git stash"));
        let prompt = sent(&end(&mut client, id, "end_turn"))["params"]["prompt"].to_string();
        assert!(prompt.contains("would change git's state"), "{prompt}");
    }
    ask(&mut client, &command("git stash"));
    assert_eq!(end(&mut client, 23, "end_turn"), HostEvent::Done);
}

#[test]
fn only_copilots_last_words_can_be_an_error() {
    let mut other = plain_agent();
    say(&mut other, "Error: 401 is what the test expects");
    assert_eq!(end(&mut other, 3, "end_turn"), HostEvent::Done);

    let mut copilot = prompted(json!({ "protocolVersion": 1, "agentInfo": { "name": "Copilot" } }));
    say(&mut copilot, "Error: 401 is");
    say(&mut copilot, " what the test expects");
    assert_eq!(end(&mut copilot, 3, "end_turn"), HostEvent::Done);
}

#[test]
fn a_turn_that_was_cut_off_is_a_bad_answer() {
    for reason in ["max_tokens", "max_turn_requests", "refusal", "cancelled"] {
        let event = end(&mut plain_agent(), 3, reason);
        assert!(matches!(event, HostEvent::Trouble(Trouble::BadAnswer, _)), "{reason}");
    }
}

#[test]
fn an_error_is_told_by_its_code_its_status_or_its_words() {
    let limit = Trouble::Limit { until: None };
    for (error, expected) in [
        (json!({ "code": -32000, "message": "Sign in first" }), Trouble::Credentials),
        (json!({ "code": 401, "message": "No" }), Trouble::Credentials),
        (
            json!({ "code": -32603, "message": "Oops", "data": { "errorKind": "rate_limit" } }),
            limit,
        ),
        (json!({ "code": -32000, "message": "You are past your usage limit" }), limit),
        (json!({ "code": -32603, "message": "Gave up (HTTP 503)." }), limit),
        (json!({ "code": -32603, "message": "402 pay up" }), Trouble::Balance),
        (json!({ "code": -32603, "message": "No server at 127.0.0.1:429" }), Trouble::Other),
        (json!({ "code": -32000, "message": "Authentication required" }), Trouble::Credentials),
        (json!({ "code": -32000, "message": "The tool crashed" }), Trouble::Other),
        (json!({ "code": -32000, "message": "Cannot read src/auth/login.py" }), Trouble::Other),
        (json!({ "code": -32603, "message": "No file /app/billing/a.py" }), Trouble::Other),
        (json!({ "code": -32603, "message": "Cannot open billing_error.py" }), Trouble::Other),
        (json!({ "code": -32603, "message": "No module named authentication" }), Trouble::Other),
        (json!({ "code": -32603, "message": "Bad JSON at line 401" }), Trouble::Other),
        (json!({ "code": -32603, "message": "Gave up after 500 steps" }), Trouble::Other),
        (json!({ "code": -32603, "message": "Got 401 Unauthorized" }), Trouble::Credentials),
        (json!({ "code": -32603, "message": "Oops", "data": { "statusCode": 429 } }), limit),
        (json!({ "code": 429, "message": "insufficient_quota" }), Trouble::Balance),
    ] {
        let HostEvent::Trouble(trouble, _) = errors::of_request(&error) else { panic!() };
        assert_eq!(trouble, expected, "{error}");
    }
}

#[test]
fn a_budget_that_is_not_reported_ends_the_run_unless_another_holds_it() {
    let tokens = Usage { tokens: 5, cost_usd: 0.0 };
    let cost = Limits { max_cost: Some(1.0), ..Limits::default() };
    assert!(uncounted_budget(&cost, tokens).unwrap_err().hints[0].contains("--max-tokens"));
    assert_eq!(uncounted_budget(&cost, Usage { cost_usd: 0.1, ..tokens }).unwrap(), None);
    assert_eq!(uncounted_budget(&Limits::default(), Usage::default()).unwrap(), None);

    let both = Limits { max_tokens: Some(9), ..cost };
    assert!(uncounted_budget(&both, tokens).unwrap().unwrap().contains("--max-cost"));
    assert!(uncounted_budget(&both, Usage::default()).unwrap_err().hints[0].contains("--max-time"));
    let timed = Limits { max_time: Some(Duration::from_secs(9)), ..both };
    assert!(uncounted_budget(&timed, Usage::default()).unwrap().is_some());
}
