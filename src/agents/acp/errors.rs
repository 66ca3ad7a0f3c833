//! This module tells what kind of trouble an agent's error is. The protocol has a code only for a
//! missing sign-in, so the rest goes by HTTP statuses and words.

use serde_json::Value;

use crate::agents::adapter::{Fields, HostEvent, Trouble};

const SIGN_IN_NEEDED: i64 = -32000;
const STATUSES: [u64; 10] = [401, 402, 403, 408, 429, 500, 502, 503, 504, 529];
const LIMIT: Trouble = Trouble::Limit { until: None };
const PHRASES: [(&str, Trouble); 11] = [
    ("authentication", Trouble::Credentials),
    ("unauthorized", Trouble::Credentials),
    ("api key", Trouble::Credentials),
    ("rate limit", LIMIT),
    ("usage limit", LIMIT),
    ("too many requests", LIMIT),
    ("overloaded", LIMIT),
    ("server error", LIMIT),
    ("insufficient quota", Trouble::Balance),
    ("credit balance", Trouble::Balance),
    ("billing", Trouble::Balance),
];

/// Returns the trouble that a JSON-RPC error tells of.
pub(super) fn of_request(error: &Value) -> HostEvent {
    let details = Some(&error["data"]).filter(|data| !data.is_null());
    let message = error["message"].text().to_owned()
        + &details.map(|it| format!(" {it}")).unwrap_or_default();
    let trouble = match (Trouble::of_http(error["code"].as_u64(), None), in_words(&message)) {
        (Trouble::Other, Trouble::Other) if error["code"] == SIGN_IN_NEEDED => Trouble::Credentials,
        (Trouble::Other, trouble) | (trouble, _) => trouble,
    };
    HostEvent::Trouble(trouble, message)
}

pub(super) fn of_text(message: &str) -> HostEvent {
    HostEvent::Trouble(in_words(message), message.into())
}

fn in_words(message: &str) -> Trouble {
    let number = |word: &str| word.trim_matches(|c: char| c.is_ascii_punctuation()).parse().ok();
    let status = message.split_whitespace().filter_map(number).find(|it| STATUSES.contains(it));
    if status.is_some() {
        return Trouble::of_http(status, None);
    }
    let message = message.to_lowercase().replace('_', " ");
    PHRASES.iter().find(|(phrase, _)| message.contains(phrase)).map_or(Trouble::Other, |it| it.1)
}
