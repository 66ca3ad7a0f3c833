//! These tests try the adapters on what the real CLIs printed.

use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::adapter::{Adapter, HostEvent, Trouble};
use super::hosts::{HOSTS, Host};
use crate::process::Termination;

fn adapter_of(host: &str) -> Box<dyn Adapter> {
    (Host::named(host).unwrap().adapter)()
}

fn folder(host: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "fixtures/hosts", host].iter().collect()
}

fn lines(path: PathBuf) -> Vec<Value> {
    let text = fs_err::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn feed(adapter: &mut dyn Adapter, host: &str, name: &str) -> Vec<HostEvent> {
    let lines = lines(folder(host).join(format!("{name}.jsonl")));
    lines.iter().flat_map(|line| adapter.read(line)).collect()
}

fn play(host: &str, name: &str, exit_code: i32) -> Vec<HostEvent> {
    let mut adapter = adapter_of(host);
    [feed(&mut *adapter, host, name), adapter.exited(Termination::Code(exit_code))].concat()
}

macro_rules! only {
    ($events:expr, $pattern:pat => $value:expr) => {
        $events
            .iter()
            .filter_map(|it| if let $pattern = it { Some($value) } else { None })
            .collect::<Vec<_>>()
    };
}

#[test]
fn a_turn_gives_its_thread_actions_last_words_and_tokens() {
    for (host, edit, tokens) in [
        ("codex", "Edit /project/hello.txt", 480),
        ("gemini", "Write hello.txt", 625),
        ("opencode", "Write hello.txt", 480),
    ] {
        let events = play(host, "edit-and-commands", 0);
        assert!(matches!(&events[0], HostEvent::Thread(id) if id.len() > 20));
        let actions = [edit, "Run cat hello.txt", "Run echo 1 test failed; exit 1"];
        assert_eq!(only!(events, HostEvent::Action(action) => action), actions);
        assert_eq!(only!(events, HostEvent::Said(said) => said), ["Wrote hello.txt."]);
        assert_eq!(
            only!(events, HostEvent::Spent(more) => more.tokens).iter().sum::<u64>(),
            tokens
        );
        assert_eq!(only!(events, HostEvent::Trouble(trouble, _) => *trouble), []);
    }
}

#[test]
fn running_totals_are_counted_once() {
    let events = play("claude", "three-turns-one-process", 0);
    let spent =
        only!(events, HostEvent::Spent(more) => (more.tokens, (more.cost_usd * 1e6).round()));
    assert_eq!(spent, [(1100, 6000.0); 3]);

    let mut codex = adapter_of("codex");
    feed(&mut *codex, "codex", "edit-and-commands");
    assert_eq!(
        only!(feed(&mut *codex, "codex", "resumed"), HostEvent::Spent(more) => more.tokens),
        [120]
    );
}

#[test]
fn claude_counts_on_from_totals_that_a_kill_set_back() {
    let mut claude = adapter_of("claude");
    feed(&mut *claude, "claude", "three-turns-one-process");
    let session = json!({ "model_usage": { "m": { "inputTokens": 1000, "outputTokens": 100 } } });
    let answer = json!({ "request_id": "opening-usage", "response": { "session": session } });
    assert_eq!(claude.read(&json!({ "type": "control_response", "response": answer })), []);
    let resumed = feed(&mut *claude, "claude", "resumed");
    assert_eq!(only!(resumed, HostEvent::Spent(more) => more.tokens), [1100]);
}

#[test]
fn errors_are_told_apart() {
    let limit = Some(Trouble::Limit { until: None });
    let [credentials, balance, other] =
        [Trouble::Credentials, Trouble::Balance, Trouble::Other].map(Some);
    for (host, name, exit_code, expected) in [
        ("claude", "error-401", 1, credentials),
        ("claude", "error-billing", 1, balance),
        ("claude", "error-429", 1, limit),
        ("claude", "error-429-long-retry-after", 1, limit),
        ("claude", "error-529", 1, limit),
        ("claude", "resume-unknown-session", 1, other),
        ("claude", "max-turns", 1, None),
        ("codex", "401", 1, credentials),
        ("codex", "429-quota", 1, balance),
        ("codex", "429", 1, limit),
        ("codex", "429-usage-limit", 1, limit),
        ("codex", "500", 1, limit),
        ("codex", "unreachable-bounded", 1, other),
        ("gemini", "400-bad-key", 144, credentials),
        ("gemini", "401", 145, credentials),
        ("gemini", "429-daily-quota", 173, limit),
        ("opencode", "401", 1, credentials),
        ("opencode", "429", 1, limit),
    ] {
        let events = play(host, name, exit_code);
        let first = only!(events, HostEvent::Trouble(trouble, _) => *trouble).first().copied();
        assert_eq!(first, expected, "{host:?} {name}");
        assert_eq!(
            only!(events, HostEvent::Said(_) | HostEvent::Action(_) => ()).is_empty(),
            expected.is_some()
        );
    }
}

#[test]
fn the_agents_own_words_are_never_an_error() {
    let words = "API Error: 401 Invalid API key. You've hit your usage limit. Quota exceeded.";
    for (host, line) in [
        ("claude", json!({ "type": "result", "is_error": false, "result": words })),
        (
            "codex",
            json!({ "type": "item.completed", "item": { "type": "agent_message", "text": words } }),
        ),
        ("gemini", json!({ "type": "message", "role": "assistant", "content": words })),
        ("opencode", json!({ "type": "text", "part": { "text": words } })),
    ] {
        let mut adapter = adapter_of(host);
        let events = [adapter.read(&line), adapter.exited(Termination::Code(0))].concat();
        assert!(matches!(events[..], [HostEvent::Said(_) | HostEvent::Done]), "{host:?}");
    }
}

#[test]
fn a_denial_by_the_host_is_reported() {
    let denied = |host, name| only!(play(host, name, 0), HostEvent::Denied(it) => it.what.clone());
    assert_eq!(denied("claude", "permission-denied").len(), 2);
    assert_eq!(denied("opencode", "ended-by-permission-prompt"), ["Write /home/user/out.txt"]);
}

#[test]
fn a_limit_that_needs_credits_is_not_waited_out() {
    let mut claude = adapter_of("claude");
    let info = json!({ "status": "rejected", "errorCode": "credits_required" });
    claude.read(&json!({ "type": "rate_limit_event", "rate_limit_info": info }));
    let events =
        claude.read(&json!({ "type": "result", "is_error": true, "api_error_status": 429 }));
    assert_eq!(only!(events, HostEvent::Trouble(trouble, _) => *trouble), [Trouble::Balance]);
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        Just(u64::MAX.into()),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        "(status|[a=é '\"\\\\;&|()<>\n\0]){0,12}".prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| prop::collection::vec(inner, 0..3).prop_map(Value::from))
}

/// Puts `junk` in the place of about one value in `rarity`.
fn mutate(value: &mut Value, junk: &Value, rarity: usize, seen: &mut usize) {
    *seen += 1;
    match value {
        _ if seen.is_multiple_of(rarity) => *value = junk.clone(),
        Value::Array(items) => items.iter_mut().for_each(|it| mutate(it, junk, rarity, seen)),
        Value::Object(fields) => fields.values_mut().for_each(|it| mutate(it, junk, rarity, seen)),
        _ => {}
    }
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_stream_causes_a_panic_or_a_refund(junk in any_json(), rarity in 1..24usize, mut seen in 0..24usize) {
        for host in HOSTS.iter().map(|host| host.name) {
            let mut adapter = adapter_of(host);
            let files = fs_err::read_dir(folder(host)).unwrap().map(|file| file.unwrap().path());
            for mut line in std::collections::BTreeSet::from_iter(files).into_iter().flat_map(lines) {
                mutate(&mut line, &junk, rarity, &mut seen);
                let costs = only!(adapter.read(&line), HostEvent::Spent(more) => more.cost_usd);
                prop_assert!(costs.iter().all(|cost| *cost >= 0.0));
            }
        }
    }
}
