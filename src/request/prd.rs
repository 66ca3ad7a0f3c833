//! A `prd.json` lists user stories, each with its acceptance criteria.

use serde::Deserialize;
use serde_json::Value;

use super::{BOM, Item, lines};
use crate::refusal::Refusal;
use crate::text::{clip_middle, one_line};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with a `userStories` array")]
pub struct Prd {
    #[serde(default)]
    pub project: Value,
    user_stories: Vec<Story>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a story, as an object")]
struct Story {
    title: Option<String>,
    acceptance_criteria: Option<Vec<String>>,
    #[serde(default)]
    passes: Value,
}

pub fn read(text: &str) -> Result<Prd, Refusal> {
    let text = text.trim_start_matches(BOM).replace('\u{a0}', " ");
    let json: Value = serde_json::from_str(&text).map_err(|error| {
        Refusal::new(format!("the request is not valid JSON: {error}"))
            .hint("mend it there; JSON allows no comments, code fences or trailing commas")
    })?;
    serde_path_to_error::deserialize(json).map_err(|error| {
        let error = one_line(&clip_middle(&error.to_string(), 200));
        Refusal::new(format!("the request is not a prd.json: {error}"))
            .hint(r#"the form is {"userStories": [{"title": "…", "acceptanceCriteria": ["…"]}]}"#)
    })
}

impl Prd {
    pub fn criteria(&self) -> Result<Vec<Item>, Refusal> {
        let mut criteria = Vec::new();
        for (number, story) in (1..).zip(&self.user_stories) {
            let mut descriptions = described(story.acceptance_criteria.iter().flatten());
            if descriptions.is_empty() {
                descriptions = described(story.title.iter());
            }
            if descriptions.is_empty() {
                let cause = format!("user story {number} has no `acceptanceCriteria` or `title`");
                return Err(Refusal::new(cause).hint("give it one, or remove the story"));
            }
            let checked = story.passes == true;
            criteria.extend(descriptions.into_iter().map(|description| Item {
                description,
                checked,
                after: vec![],
            }));
        }
        Ok(criteria)
    }
}

/// Returns each of `texts` that says something, on one line.
fn described<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let joined = |text: &String| {
        let text = lines::tidy(text);
        text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    };
    texts.map(joined).filter(|text| !text.is_empty()).collect()
}
