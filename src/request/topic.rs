//! A topic is what a section's title says about its content.

use super::{gherkin, inline};
use crate::text::{has_whole, is_among};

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

/// Before a criteria title, these words make it the subject of the section, and not its content.
const MENTIONS: &str = "on about of for to and with without no the missing example sample good stories \
    add write writing define defining parse parsing show update review check verify extract";

const DASHES: [&str; 3] = [" - ", " – ", " — "];
/// A longer line is no title, unless it is dressed as one.
const MAX_BARE_TITLE_BYTES: usize = 60;

impl Topic {
    pub fn of(title: &str) -> Self {
        let key = key(title);
        let is_word_end =
            |rest: &str| !rest.trim_start_matches('s').starts_with(char::is_alphabetic);
        match after_criteria_title(&key).filter(|rest| !key.is_ascii() || is_word_end(rest)) {
            Some(rest) if REPORTS.contains(&rest.trim()) => return Self::DefinitionOfDone,
            Some(_) => return Self::Criteria,
            None if ends_as_criteria_title(title) => return Self::Criteria,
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
            "rationale" | "assumptions" | "open questions" => Self::Reference,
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

/// Tells whether `title` says whose criteria follow, as "Story 5 Acceptance Criteria" and "Login: success criteria" do.
fn ends_as_criteria_title(title: &str) -> bool {
    let own = [": "].iter().chain(&DASHES).fold(title, |rest, it| match rest.rsplit_once(it) {
        Some((_, last)) if last.contains(char::is_alphabetic) => last,
        _ => rest,
    });
    let key = key(own);
    let mut nouns = CRITERIA_TITLES.iter().filter(|it| **it != "done when");
    nouns.find_map(|it| key.strip_suffix(it)).is_some_and(|before| {
        let after_id = before.rsplit(char::is_numeric).next().unwrap_or_default();
        let words: Vec<_> = after_id.split_whitespace().collect();
        let is_mention = words.len() > 2 || words.iter().any(|it| is_among(it, MENTIONS));
        !is_mention || words.last() == Some(&"following")
    })
}

/// Tells whether `title` is a form's words and no more.
pub fn is_form(title: &str) -> bool {
    let key = key(title);
    match Topic::of(title) {
        Topic::Criteria => key == "ac" || after_criteria_title(&key).is_some(),
        topic => matches!(topic, Topic::DefinitionOfDone | Topic::Boilerplate),
    }
}

/// Tells whether a line that nothing marks as a title is one all the same, as in text that was copied from a page.
pub fn is_bare_title(line: &str) -> bool {
    line.len() <= MAX_BARE_TITLE_BYTES
        && !line.ends_with(['.', '?', '!', ',', ':', '|'])
        && match Topic::of(line) {
            // With more words it may be a sentence, unless they come first and it is in title case.
            Topic::Criteria => match after_criteria_title(&key(line)) {
                Some(rest) => rest.is_empty(),
                None => {
                    !line.rsplit(' ').next().is_some_and(|it| it.starts_with(char::is_lowercase))
                }
            },
            Topic::Other | Topic::Requirement | Topic::Scenario | Topic::Numbered => false,
            _ => true,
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
    // Words in title case after a dash are more of the title.
    let is_prose = |text: &str| text.split(' ').any(|word| word.starts_with(char::is_lowercase));
    let at_dash = DASHES.iter().filter_map(|it| line.split_once(it)).filter(|it| is_prose(it.1));
    line.split_once([':', '：']).into_iter().chain(at_dash).find_map(|(a, b)| with_text(a, b))
}

fn with_text<'a>(title: &'a str, text: &'a str) -> Option<(&'a str, &'a str)> {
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

/// Tells whether `text` speaks of what `title` names, as "A note can be pinned" does under "Notes".
pub fn is_subject_of(title: &str, text: &str) -> bool {
    let (title, text) = (key(title), key(text));
    let one = title.strip_suffix("ies").map(|stem| format!("{stem}y"));
    let one = one.as_deref().unwrap_or(title.trim_end_matches('s'));
    // "Note that…" and "Note: …" open a remark.
    let text = text.strip_prefix("note ").filter(|it| !it.starts_with("can ")).unwrap_or(&text);
    [&title, one, "user can", "users can", "i can", "able to"].iter().any(|it| has_whole(text, it))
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
