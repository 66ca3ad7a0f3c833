//! This module knows the words that open a line of Gherkin.

use super::lines::Line;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    /// This is `Feature:`, `Rule:` or `Background:`, none of which is a criterion.
    Preamble,
    Scenario,
    Given,
    When,
    Then,
    OtherStep,
    Examples,
}

impl Keyword {
    pub fn of(line: &str) -> Option<Self> {
        if super::marker::item(line).is_some() {
            return None;
        }
        let line = line.trim_start_matches(['*', '_']);
        let rest = line.trim_start_matches(char::is_alphabetic);
        let after_emphasis = rest.trim_start_matches(['*', '_']);
        // Only a number or one of these words may stand between "Scenario" and its colon.
        let is_title = after_emphasis.split_once(':').is_some_and(|(between, _)| {
            let is_number = |c: char| c.is_ascii_digit() || " #.*_".contains(c);
            matches!(between.trim_matches(is_number), "" | "Outline" | "outline" | "Template")
        });
        match &line[..line.len() - rest.len()] {
            "Feature" | "Rule" | "Background" if is_title => Some(Self::Preamble),
            "Scenario" | "SCENARIO" if is_title => Some(Self::Scenario),
            "Examples" | "Scenarios" if is_title => Some(Self::Examples),
            "Given" | "GIVEN" => Some(Self::Given),
            "Then" | "THEN" => Some(Self::Then),
            "When" | "WHEN" => Some(Self::When),
            "And" | "AND" | "But" | "BUT" => Some(Self::OtherStep),
            _ => None,
        }
    }

    /// Does the same inside Gherkin proper, where `Example:` opens a scenario. In prose it is a label.
    pub fn in_code(line: &str) -> Option<Self> {
        if line.starts_with("Example:") { Some(Self::Scenario) } else { Self::of(line) }
    }

    /// Does the same for a list item, which may well begin in lower case.
    pub fn in_list(item: &str) -> Option<Self> {
        Self::of(item).or_else(|| Self::of(&item.split(' ').next()?.to_uppercase()))
    }

    pub fn is_step(self) -> bool {
        matches!(self, Self::Given | Self::When | Self::Then | Self::OtherStep)
    }
}

/// Tells whether `lines` hold a scenario: its title, or a first and a last step.
pub fn holds_scenario(lines: &[Line]) -> bool {
    let has = |keyword| lines.iter().any(|line| Keyword::in_code(&line.text) == Some(keyword));
    let has_bullet = || lines.iter().any(|line| line.text.starts_with("* "));
    let has_step =
        || [Keyword::Given, Keyword::When, Keyword::Then].into_iter().any(has) || has_bullet();
    has(Keyword::Scenario) && has_step() || has(Keyword::Given) && has(Keyword::Then)
}

pub fn opens_scenario(line: &str) -> bool {
    Keyword::of(line) == Some(Keyword::Scenario)
}

/// Tells whether only the first word is bold, as in `**Given** a card`. Prose never begins so.
pub fn has_bold_keyword(line: &str) -> bool {
    let word = line.split(' ').next().unwrap_or_default().trim_end_matches(':');
    word.starts_with("**") && word.ends_with("**")
}

/// Tells whether `text` says what is to follow, as "Given a card, then it opens" does.
pub fn has_outcome(text: &str) -> bool {
    text.split(|c: char| !c.is_alphabetic()).any(|word| word.eq_ignore_ascii_case("then"))
}
