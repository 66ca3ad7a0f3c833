//! This module knows the words that open a line of Gherkin.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    /// This is `Feature:`, `Rule:` or `Background:`, none of which is a criterion.
    Preamble,
    Scenario,
    Given,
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
            "When" | "WHEN" | "And" | "AND" | "But" | "BUT" => Some(Self::OtherStep),
            _ => None,
        }
    }

    pub fn is_step(self) -> bool {
        matches!(self, Self::Given | Self::Then | Self::OtherStep)
    }
}
