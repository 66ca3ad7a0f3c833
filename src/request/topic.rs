//! A topic is what a section's title says about its content.

use super::{gherkin, inline};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Criteria,
    /// The section gives the criteria of a request that has no others.
    DefinitionOfDone,
    /// The title is OpenSpec's "Requirement: …".
    Requirement,
    /// The title is Gherkin's "Scenario: …".
    Scenario,
    /// The title opens with a criterion's id, as "AC2: Audit trail" does.
    Numbered,
    /// The section helps with the work, and asks for nothing.
    Reference,
    Skipped,
    Goal,
    MaxAttempts,
    /// The title is a form's heading, which says nothing about this request.
    Boilerplate,
    Other,
}

/// These titles are in the form that `key` gives.
const CRITERIA_TITLES: [&str; 12] = [
    "acceptance criteria",
    "acceptance scenarios",
    "success criteria",
    "completion criteria",
    "done when",
    "akzeptanzkriterien",
    "criteres d acceptation",
    "criterios de aceptacion",
    "criterios de aceitacao",
    "受け入れ条件",
    "完了条件",
    "验收标准",
];

/// After a criteria title, these words make it a report on criteria that stand elsewhere.
const REPORTS: [&str; 10] = [
    "validation",
    "verification",
    "coverage",
    "traceability",
    "mapping",
    "status",
    "review",
    "results",
    "assessment",
    "met",
];

impl Topic {
    pub fn of(title: &str) -> Self {
        let key = key(title);
        let is_word_end =
            |rest: &str| !rest.trim_start_matches('s').starts_with(char::is_alphabetic);
        match after_criteria_title(&key).filter(|rest| !key.is_ascii() || is_word_end(rest)) {
            Some(rest) if REPORTS.contains(&rest.trim()) => return Self::DefinitionOfDone,
            Some(_) => return Self::Criteria,
            None => {}
        }
        match key.as_str() {
            "ac" => Self::Criteria,
            "definition of done" => Self::DefinitionOfDone,
            "out of scope" | "non goals" | "optional" | "nice to have" => Self::Skipped,
            "future" | "future work" | "future enhancements" => Self::Skipped,
            "preflight checklist" | "definition of ready" | "type of change" => Self::Skipped,
            "removed requirements" | "renamed requirements" => Self::Skipped,
            "note" | "notes" | "technical notes" | "implementation notes" | "dev notes" => {
                Self::Reference
            }
            "example" | "references" | "links" | "see also" | "dependencies" => Self::Reference,
            "rationale" | "assumptions" | "open questions" | "files" => Self::Reference,
            "iteration goal" => Self::Goal,
            "max attempts" | "maximum attempts" => Self::MaxAttempts,
            "summary" | "description" | "overview" | "goal" | "context" | "background" => {
                Self::Boilerplate
            }
            _ if title.trim_start_matches(['*', '_']).starts_with("Requirement:") => {
                Self::Requirement
            }
            _ if gherkin::opens_scenario(title) => Self::Scenario,
            _ if has_id(title) => Self::Numbered,
            _ => Self::Other,
        }
    }

    pub fn names_one_criterion(self) -> bool {
        matches!(self, Self::Scenario | Self::Numbered)
    }
}

/// Tells whether `text` opens with a criterion's id: "AC1", "AC-2.1" or "**AC #3**".
pub fn has_id(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| !c.is_alphanumeric()).strip_prefix("AC");
    rest.is_some_and(|it| it.trim_start_matches([' ', '-', '#', '.']).starts_with(char::is_numeric))
}

/// Returns the title and the text of a line such as "Done when: the map loads", for titles that
/// take text.
pub fn run_in(line: &str) -> Option<(&str, &str)> {
    let (title, text) = line.split_once([':', '：'])?;
    let key = key(title);
    let takes_text = match after_criteria_title(&key) {
        // Anything longer is a sentence that happens to begin with these words.
        Some(rest) => rest.is_empty() || rest.starts_with(" for "),
        None => matches!(
            Topic::of(title),
            Topic::Criteria | Topic::DefinitionOfDone | Topic::Goal | Topic::MaxAttempts
        ),
    };
    // Emphasis that the title opened closes after the colon, or at the end of the line.
    let mut text = text.trim();
    if let Some(emphasis) = ["**", "__", "*", "_"].iter().find(|e| title.matches(**e).count() == 1)
    {
        text = text.strip_prefix(emphasis).or(text.strip_suffix(emphasis)).unwrap_or(text).trim();
    }
    (takes_text && !text.is_empty() && !ends_in_colon(text)).then_some((title, text))
}

pub fn ends_in_colon(line: &str) -> bool {
    line.trim_end_matches(['*', '_', ' ']).ends_with([':', '：'])
}

fn after_criteria_title(key: &str) -> Option<&str> {
    CRITERIA_TITLES.iter().find_map(|title| key.strip_prefix(title))
}

/// Returns the title's words, without case, accents, emoji, punctuation, leading numbers or
/// parentheses.
fn key(title: &str) -> String {
    let plain = inline::plain(title).to_lowercase();
    let is_emoji_code = |word: &str| word.starts_with(':') && word.ends_with(':');
    let mut letters = String::new();
    let mut parentheses = 0_usize;
    for c in plain.split_inclusive(' ').filter(|w| !is_emoji_code(w.trim())).flat_map(str::chars) {
        match c {
            '(' | '（' => parentheses += 1,
            ')' | '）' => parentheses = parentheses.saturating_sub(1),
            _ if parentheses > 0 => {}
            '\u{300}'..='\u{36f}' => {}
            'è' | 'é' => letters.push('e'),
            'ó' => letters.push('o'),
            'ç' => letters.push('c'),
            'ã' => letters.push('a'),
            _ => letters.push(if c.is_alphanumeric() && c != 'ℹ' { c } else { ' ' }),
        }
    }
    let words = letters.trim_start_matches(|c: char| c == ' ' || c.is_numeric()).split_whitespace();
    words.collect::<Vec<_>>().join(" ")
}
