//! This module recognises the two kinds of criterion that a command settles: a check, and the name
//! of a gate.

use std::collections::BTreeSet;
use std::ops::Range;

use super::inline;
use crate::model::GateKind;

/// Returns the command of a criterion that ends in ``(check: `CMD`)``. No other text is ever run.
pub fn check_command(description: &str) -> Option<&str> {
    let span = inline::code_spans(description).pop()?;
    split_check(description, span).map(|(_, command)| command)
}

/// Returns the criterion's own words. They never end in a check, however many it had.
pub fn without_check(description: &str) -> &str {
    let mut spans = inline::code_spans(description);
    let mut text = description;
    while let Some((before, _)) = spans.pop().and_then(|span| split_check(text, span)) {
        text = before;
    }
    text
}

/// Returns the text before the check and its command, if the last code `span` is a final check.
fn split_check(text: &str, span: Range<usize>) -> Option<(&str, &str)> {
    const OPENER: &str = "(check:";
    let before = text[..span.start].trim_end();
    let (before, opener) = before.split_at_checked(before.len().checked_sub(OPENER.len())?)?;
    let is_final = matches!(text[span.end..].trim(), ")" | ").");
    let stands_alone = before.is_empty() || before.ends_with(|c: char| c == ' ' || !c.is_ascii());
    let command = text[span].trim_matches('`').trim();
    let is_one_line =
        !command.is_empty() && !command.contains(|c: char| c.is_control() && c != '\t');
    (opener.eq_ignore_ascii_case(OPENER) && is_final && stands_alone && is_one_line)
        .then_some((before.trim_end(), command))
}

/// Returns the gates of a criterion that says they pass and says nothing else. Any other has none.
pub fn named_gates(description: &str) -> Vec<GateKind> {
    let Some(words) = words(description).filter(|_| check_command(description).is_none()) else {
        return Vec::new();
    };
    let gates: BTreeSet<_> = words.iter().filter_map(|word| word.gate()).collect();
    if !clauses(&words).iter().all(|clause| says_it_passes(clause)) {
        return Vec::new();
    }
    gates.into_iter().collect()
}

pub fn names_gate(description: &str) -> bool {
    !named_gates(description).is_empty()
}

/// Tells whether a clause speaks of how a gate does, as "fix the failing tests" does.
pub fn is_about_gates(clause: &str) -> bool {
    let clause = clause.to_lowercase();
    let has = |wanted: fn(&str) -> bool| crate::text::words(&clause).any(wanted);
    has(|word| word == "ci" || GateWord::of(word).and_then(GateWord::gate).is_some())
        && has(|word| {
            matches!(word, "fix" | "broken" | "red")
                || matches!(GateWord::of(word), Some(GateWord::Passes | GateWord::Errors))
        })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum GateWord {
    /// The word names a gate, as "tests" and "linter" do.
    Gate(GateKind),
    /// The word names a gate and its success in one, as "compiles" does.
    Verb(GateKind),
    Passes,
    No,
    Errors,
    And,
    Or,
    Filler,
}

impl GateWord {
    fn of(word: &str) -> Option<Self> {
        use GateKind::{Build, Lint, Test, Typecheck};
        Some(match word {
            "test" | "tests" | "suite" | "suites" | "specs" => Self::Gate(Test),
            "pytest" | "jest" | "vitest" => Self::Gate(Test),
            "lint" | "linter" | "linters" | "linting" => Self::Gate(Lint),
            "clippy" | "eslint" | "ruff" | "vet" => Self::Gate(Lint),
            "type" | "types" | "typecheck" | "typechecking" | "typechecker" => {
                Self::Gate(Typecheck)
            }
            "typescript" | "tsc" | "mypy" | "pyright" => Self::Gate(Typecheck),
            "build" | "compile" | "compiler" | "compilation" => Self::Gate(Build),
            "builds" | "compiles" => Self::Verb(Build),
            "typechecks" => Self::Verb(Typecheck),
            "lints" => Self::Verb(Lint),
            "pass" | "passes" | "passing" | "passed" | "green" | "clean" | "cleanly" => {
                Self::Passes
            }
            "succeed" | "succeeds" | "successful" | "successfully" | "ok" => Self::Passes,
            "no" | "zero" | "0" | "without" => Self::No,
            // "Warnings" is left out, since a gate that passes may still have some.
            "error" | "errors" | "failures" | "failing" | "fail" | "fails" => Self::Errors,
            "issues" | "problems" | "violations" => Self::Errors,
            "or" => Self::Or,
            "and" | "," | ";" | "&" | "+" | "/" => Self::And,
            "the" | "all" | "every" | "any" | "both" | "whole" | "full" | "entire" | "existing"
            | "unit" | "project" | "code" | "codebase" | "app" | "it" | "everything" | "there"
            | "is" | "are" | "be" | "has" | "have" | "with" | "must" | "should" | "shall"
            | "still" | "again" | "continue" | "continues" | "to" | "keep" | "remain"
            | "remains" | "stay" | "stays" | "ensure" | "make" | "sure" | "that" | "run"
            | "runs" | "completes" | "check" | "checks" | "checker" | "checking" | "cargo"
            | "npm" | "pnpm" | "yarn" | "go" => Self::Filler,
            _ => return None,
        })
    }

    fn gate(self) -> Option<GateKind> {
        match self {
            Self::Gate(gate) | Self::Verb(gate) => Some(gate),
            _ => None,
        }
    }
}

/// Returns the words that matter, or `None` if any word is not one of the few that speak of gates.
fn words(description: &str) -> Option<Vec<GateWord>> {
    const JOINERS: [char; 5] = [',', ';', '&', '+', '/'];
    let mut text = without_id(description).to_lowercase();
    for phrase in ["type checks", "type-checks", "types check"] {
        text = text.replace(phrase, "typechecks");
    }
    text = text.replace("must compile", "compiles").replace("should compile", "compiles");
    for joiner in JOINERS {
        text = text.replace(joiner, &format!(" {joiner} "));
    }
    text.replace("exits 0", "passes")
        .split(|c: char| !(c.is_alphanumeric() || JOINERS.contains(&c)))
        .filter(|word| !word.is_empty())
        .map(GateWord::of)
        .filter(|word| *word != Some(GateWord::Filler))
        .collect()
}

/// Returns the description without a leading "AC-3:", "#2", "T014" or "4.".
fn without_id(description: &str) -> &str {
    let Some((first, rest)) = description.split_once(' ') else { return description };
    let id = first.trim_matches(['*', ':', '.', '[', ']']);
    let series = id.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_id = match series.trim_end_matches('-') {
        "" => first.contains(['.', ':']),
        series => ["#", "AC", "SC", "FR", "US", "T"].contains(&series),
    };
    if is_id && series.len() < id.len() { rest } else { description }
}

/// Splits at "and", except in a list: "lint and tests pass" is one clause with one subject.
fn clauses(words: &[GateWord]) -> Vec<Vec<GateWord>> {
    use GateWord::{And, Errors, Gate, No, Or};
    let mut clauses = Vec::new();
    let mut clause: Vec<GateWord> = Vec::new();
    let mut is_joined = false;
    for &word in words {
        let word = match word {
            // "no lint or type errors" asks for both.
            Or if clause.iter().take(3).any(|said| *said == No) => And,
            word => word,
        };
        match (clause.last(), word) {
            (_, And) => {}
            (Some(Gate(_)), Gate(_)) | (Some(Errors), Errors) if is_joined => {}
            _ if is_joined => clauses.push(std::mem::replace(&mut clause, vec![word])),
            // The gate is named twice, as in "the test suite" or "tests pass (`npm test`)".
            (_, Gate(_)) if clause.iter().take(2).any(|said| said.gate() == word.gate()) => {}
            _ => clause.push(word),
        }
        is_joined = word == And;
    }
    clauses.push(clause);
    clauses
}

fn says_it_passes(clause: &[GateWord]) -> bool {
    use GateWord::{Errors, Gate, No, Passes, Verb};
    match clause {
        [No, Gate(_), Errors] | [No, Errors, Gate(_)] | [Passes, Gate(_)] | [Verb(_)] => true,
        [Gate(_) | Verb(_), outcome @ ..] => {
            matches!(outcome, [Passes] | [Passes, Passes] | [No, Errors] | [Passes, No, Errors])
        }
        _ => false,
    }
}
