//! This module tells what kind of trouble an agent's error is. The protocol has a code only for a
//! missing sign-in, so the rest goes by HTTP statuses and words.
//!
//! A message may quote a path, a line number or a test's output. So a number is a status only where
//! it is given as one, and no single word that a project could use decides.

use serde_json::Value;

use crate::agents::adapter::{Fields, HostEvent, Trouble};

/// The protocol gives this code to a missing sign-in, but JSON-RPC gives it to any server error.
const SIGN_IN_NEEDED: i64 = -32000;
const STATUSES: [u64; 10] = [401, 402, 403, 408, 429, 500, 502, 503, 504, 529];
/// A status follows one of these words, or starts the message.
const BEFORE_STATUS: [&str; 6] = ["http", "status", "statuscode", "httpstatus", "code", "error"];
const PHRASES: [(Trouble, &str); 3] = [
    (
        Trouble::Balance,
        "insufficient quota,insufficient credits,out of credits,credit balance,payment required,\
         billing error,billing hard limit",
    ),
    (
        Trouble::Credentials,
        "authentication required,authentication failed,authentication error,auth required,\
         401 unauthorized,403 forbidden,not authenticated,not logged in,not signed in,\
         invalid api key,incorrect api key,missing api key,api key not valid,api key is missing",
    ),
    (
        Trouble::Limit { until: None },
        "rate limit,rate limited,usage limit,too many requests,is overloaded,overloaded error,\
         internal server error,service unavailable,bad gateway",
    ),
];
/// With the code for a missing sign-in, one of these is enough.
const SIGN_IN_WORDS: &str =
    "auth,authenticate,authentication,unauthorized,credentials,sign in,log in,login,api key";

/// Returns the trouble that a JSON-RPC error tells of.
pub(super) fn of_request(error: &Value) -> HostEvent {
    let details = Some(&error["data"]).filter(|data| !data.is_null());
    let message = error["message"].text().to_owned()
        + &details.map(|it| format!(" {it}")).unwrap_or_default();
    let words = words_of(&message);
    let trouble = match trouble_in(&words, error["code"].as_u64()) {
        Trouble::Other if error["code"] == SIGN_IN_NEEDED && says(&words, SIGN_IN_WORDS) => {
            Trouble::Credentials
        }
        trouble => trouble,
    };
    HostEvent::Trouble(trouble, message)
}

pub(super) fn of_text(message: &str) -> HostEvent {
    HostEvent::Trouble(trouble_in(&words_of(message), None), message.into())
}

fn trouble_in(words: &[String], code: Option<u64>) -> Trouble {
    let is_announced = |at: &usize| *at == 0 || BEFORE_STATUS.contains(&&*words[at - 1]);
    let numbers = (0..words.len()).filter(is_announced).filter_map(|at| words[at].parse().ok());
    let status = code.into_iter().chain(numbers).find(|it| STATUSES.contains(it));
    match PHRASES.iter().find(|(_, phrases)| says(words, phrases)).map(|(trouble, _)| *trouble) {
        // Some providers give an empty account the status of a rate limit.
        Some(Trouble::Balance) => Trouble::Balance,
        Some(trouble) if status.is_none() => trouble,
        _ => Trouble::of_http(status, None),
    }
}

/// Returns a message's words in lower case. A path, an address or a file's name stays one word.
fn words_of(message: &str) -> Vec<String> {
    let message = message.to_lowercase();
    let pieces = message.split(|it: char| it.is_whitespace() || "\"'`,()[]{}=\\".contains(it));
    let pieces = pieces.map(|piece| piece.trim_matches(|it: char| ".:;!?".contains(it)));
    let words = pieces.flat_map(|piece| {
        let is_name = piece.contains(['/', '.']);
        piece.split(move |it| !is_name && matches!(it, '_' | '-'))
    });
    words.filter(|word| !word.is_empty()).map(Into::into).collect()
}

/// Tells whether `words` hold any of the `phrases`, which commas part.
fn says(words: &[String], phrases: &str) -> bool {
    let text = format!(" {} ", words.join(" "));
    phrases.split(',').any(|phrase| text.contains(&format!(" {phrase} ")))
}
