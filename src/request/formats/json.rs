//! JSON holds the tasks of `prd.json`, Task Master and `feature_list.json`.

use super::Format;
use crate::refusal::Refusal;
use crate::request::{Request, records};

pub const FORMAT: Format = Format { extensions: &["json"], recognises, read };

fn recognises(text: &str) -> bool {
    // A file that was cut short is to be refused, and not taken for prose.
    let names_list = || ["\"userStories\"", "\"tasks\""].iter().any(|key| text.contains(key));
    match serde_json::from_str(text) {
        Ok(json) => records::are_in(&json),
        Err(_) => text.starts_with('{') && names_list(),
    }
}

fn read(text: &str) -> Result<Request, Refusal> {
    records::read(&serde_json::from_str(text).map_err(invalid)?)
}

pub fn invalid(error: serde_json::Error) -> Refusal {
    Refusal::new(format!("the request is not valid JSON: {error}"))
        .hint("mend it there; JSON allows no comments, code fences or trailing commas")
}
