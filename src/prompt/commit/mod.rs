//! A commit message that reads like a person's and follows the repository's habit.

use std::collections::BTreeSet;

use crate::cycle::{Mode, Route, Run, Verified};
use crate::model::{Criterion, RepoPath};
use crate::request;
use crate::text::{clip, one_line, short};

/// Finds a criterion's commit again after a rebase.
pub const CRITERION_TRAILER: &str = "Auto-Loop-Id";

const SUBJECT_WIDTH: usize = 72;
const MOST_TEST_TRAILERS: usize = 20;
const CONVENTIONAL_TYPES: [&str; 11] =
    ["feat", "fix", "docs", "style", "refactor", "perf", "test", "build", "ci", "chore", "revert"];

pub fn criterion_tag(run: &Run, criterion: u32) -> String {
    format!("{}/{criterion}", run.id)
}

/// `history` holds the repository's latest subjects.
pub fn commit_message(
    run: &Run,
    verified: &Verified,
    files: &BTreeSet<RepoPath>,
    history: &[String],
) -> String {
    let title = &run.title;
    let what = match (run.mode, run.criterion()) {
        (Mode::Tdd, Some(criterion)) if run.lane.cycle.route == Route::Repair => {
            format!("Address the review of: {}", plain_words(criterion))
        }
        (Mode::Tdd, Some(criterion)) => plain_words(criterion),
        _ => one_line(title),
    };
    let mut message = subject(&what, title, files, history) + "\n\n";
    for (criterion, (id, evidence)) in run.in_hand().zip(verified.evidence()) {
        let mut trailer = |key: &str, value: &str| {
            message += &format!("{key}: {}\n", short(value, 500));
        };
        trailer("Auto-Loop-Criterion", &format!("{id}. {}", criterion.description));
        trailer("Auto-Loop-Evidence", &evidence.kind.to_string());
        for test in evidence.tests.iter().take(MOST_TEST_TRAILERS) {
            trailer("Auto-Loop-Test", test);
        }
        trailer(CRITERION_TRAILER, &criterion_tag(run, *id));
    }
    message
}

/// A criterion without its check, emphasis or tracking labels such as `T001 [P]` and `AC-1 |`.
fn plain_words(criterion: &Criterion) -> String {
    let described =
        Some(request::without_check(&criterion.description)).filter(|text| !text.is_empty());
    let text = one_line(described.unwrap_or(&criterion.description)).replace("**", "");
    let words: Vec<_> = text.split_whitespace().collect();
    let labels = words.iter().take_while(|word| is_label(word)).count();
    words[if labels == words.len() { 0 } else { labels }..].join(" ")
}

fn is_label(word: &str) -> bool {
    let bare = word.trim_end_matches([':', '.']);
    let number = bare.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '#');
    let prefix = &bare[..bare.len() - number.len()];
    let is_number = number.ends_with(|c: char| c.is_ascii_digit())
        && number.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | '-'));
    let is_known_prefix = matches!(prefix, "#" | "T" | "AC" | "FR" | "SC" | "US" | "REQ");
    let is_outline = prefix.is_empty() && word.ends_with('.');
    (is_number && (is_known_prefix || is_outline || word.ends_with(':')))
        || (word.starts_with('[') && word.ends_with(']') && word.len() <= 6)
        || matches!(word, "|" | "Scenario:")
}

fn subject(what: &str, title: &str, files: &BTreeSet<RepoPath>, history: &[String]) -> String {
    let conventional = history.iter().filter(|subject| is_conventional(subject)).count();
    let subject = if conventional == 0 || conventional * 2 < history.len() || is_conventional(what)
    {
        recased(
            what,
            |first| if is_conventional(what) { first.into() } else { first.to_uppercase() },
        )
    } else {
        format!("{}: {}", conventional_type(what, title, files), recased(what, str::to_lowercase))
    };
    let subject = subject.trim_end_matches(['.', ':', ' ']);
    if subject.chars().count() <= SUBJECT_WIDTH {
        return subject.to_owned();
    }
    let cut = clip(subject, SUBJECT_WIDTH);
    cut.rsplit_once(' ').map_or(cut.clone(), |(whole_words, _)| format!("{whole_words}…"))
}

/// Changes the case of the first letter, unless the first word may be a name from the code.
fn recased(text: &str, recase: impl Fn(&str) -> String) -> String {
    let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    let is_plain_word = rest.chars().take_while(|c| *c != ' ').all(char::is_lowercase);
    if is_plain_word { recase(first) + rest } else { text.to_owned() }
}

fn is_conventional(subject: &str) -> bool {
    let Some((head, _)) = subject.split_once(": ") else { return false };
    CONVENTIONAL_TYPES.contains(&head.split(['(', '!']).next().unwrap_or_default())
}

fn conventional_type(what: &str, title: &str, files: &BTreeSet<RepoPath>) -> &'static str {
    let begins = |words: &[&str]| {
        let begins_text =
            |text: &str| words.iter().any(|word| text.to_lowercase().starts_with(word));
        begins_text(what) || begins_text(title)
    };
    let is_doc = |file: &RepoPath| {
        [".md", ".rst", ".adoc"].iter().any(|ending| file.as_str().ends_with(ending))
    };
    if files.iter().all(is_doc) {
        "docs"
    } else if begins(&["fix ", "fix:", "bug", "repair "]) {
        "fix"
    } else if begins(&["refactor"]) {
        "refactor"
    } else {
        "feat"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Measure;

    fn subject_for(description: &str, file: &str, history: &[&str]) -> String {
        let what = plain_words(&Criterion::open(1, description.into(), Measure::Test));
        let history: Vec<_> = history.iter().map(ToString::to_string).collect();
        subject(&what, "Seat holds", &[file.into()].into(), &history)
    }

    #[test]
    fn labels_and_checks_stay_out_of_the_subject() {
        for (description, expected) in [
            ("T003 [P] [US1] cover a double rental.", "Cover a double rental"),
            ("**SC-001**: A renewal takes one request", "A renewal takes one request"),
            ("AC-2 | The count never goes below zero", "The count never goes below zero"),
            ("#1 `--sort time` lists the quickest first", "`--sort time` lists the quickest first"),
            ("404 pages link home", "404 pages link home"),
            ("UTF-8 names sort", "UTF-8 names sort"),
            ("to_feet(1) is 3.28", "to_feet(1) is 3.28"),
            ("Docs name it (check: `grep -q x README`)", "Docs name it"),
        ] {
            assert_eq!(subject_for(description, "a.py", &["Start"]), expected);
        }
    }

    #[test]
    fn conventional_commits_are_followed_where_they_are_the_habit() {
        let habit = ["feat(api)!: drop v1", "fix: a leak", "Initial commit"];
        assert_eq!(subject_for("Holds lapse", "a.py", &habit), "feat: holds lapse");
        assert_eq!(subject_for("JWT is checked", "a.py", &habit), "feat: JWT is checked");
        assert_eq!(subject_for("Fix the leak", "a.py", &habit), "fix: fix the leak");
        assert_eq!(subject_for("Explain holds", "README.md", &habit), "docs: explain holds");
        assert_eq!(
            subject_for("Holds lapse", "a.py", &["Note: x", "fix: y", "Add z"]),
            "Holds lapse"
        );
    }

    #[test]
    fn a_long_subject_is_cut_between_words() {
        let subject = subject_for(&"seats are held ".repeat(9), "a.py", &[]);
        assert!(
            subject.chars().count() <= SUBJECT_WIDTH && subject.ends_with("seats are…"),
            "{subject}"
        );
    }
}
