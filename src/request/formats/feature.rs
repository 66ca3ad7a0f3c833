//! A `.feature` file is Gherkin throughout. Each of its scenarios is a criterion.

use super::Format;
use crate::request::{gherkin, markdown, marker};

pub const FORMAT: Format =
    Format { extensions: &["feature"], recognises, read: markdown::read_gherkin };

fn recognises(text: &str) -> bool {
    let lines = || text.lines().map(str::trim);
    let first = lines().find(|line| !line.is_empty() && !line.starts_with(['#', '@']));
    let is_markdown = |line: &str| line.starts_with("##") || marker::opens_with_box(line);
    first.is_some_and(|line| line.starts_with("Feature:"))
        && lines().any(gherkin::opens_scenario)
        && !lines().any(is_markdown)
}
