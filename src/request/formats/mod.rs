//! A format is one kind of request file. To add one, write its file here and list it in `FORMATS`.
//! A format that lists task records needs only a parser: `records` reads what that gives.

mod feature;
mod json;
mod json_lines;
pub mod plan;
mod yaml;

use std::path::Path;

use super::{Request, lines, markdown};
use crate::refusal::Refusal;

const FORMATS: [Format; 5] =
    [json_lines::FORMAT, json::FORMAT, yaml::FORMAT, feature::FORMAT, Format::MARKDOWN];

/// Both functions take text that has been tidied.
#[derive(Debug, Clone, Copy)]
pub struct Format {
    extensions: &'static [&'static str],
    /// It tells whether a text that no extension speaks for is in this format.
    recognises: fn(&str) -> bool,
    pub(super) read: fn(&str) -> Result<Request, Refusal>,
}

impl Format {
    pub const MARKDOWN: Self =
        Self { extensions: &["md", "markdown"], recognises: |_| true, read: markdown::read };

    /// Tells the format by the file's extension, or by the text where that does not show it.
    pub fn of(path: Option<&Path>, text: &str) -> Self {
        // The user names a plan's file, so its extension says nothing.
        if plan::recognises(text) {
            return plan::FORMAT;
        }
        let extension = path.and_then(Path::extension).unwrap_or_default();
        let has_it =
            |format: &Self| format.extensions.iter().any(|it| extension.eq_ignore_ascii_case(it));
        let by_text = || {
            let tidy = lines::tidy(text);
            FORMATS.into_iter().find(|format| (format.recognises)(tidy.trim()))
        };
        FORMATS.into_iter().find(has_it).or_else(by_text).unwrap_or(Self::MARKDOWN)
    }
}
