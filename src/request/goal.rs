//! This module reads which gates and tools an `iterate` goal asks to have mended.

use std::collections::BTreeSet;

use crate::ecosystems::{TOOLS, Tool};
use crate::model::GateKind;
use crate::text::{is_among, one_line};

/// After one of these, the rest of a clause says where to work or what to leave alone.
const ASIDES: &str = "in under without not don't never except ignore ignoring leave leaving";
/// Before one of these, a tool's or a gate's name is part of another name: "the eslint plugin".
const PARTS: &str =
    "plugin plugins adapter integration wrapper parser helper helpers command endpoint page";
const FAULTS: &str = "error errors check checks checker checking issues problems failures";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Named {
    /// The gates that the goal names by what they do, as in "the type errors".
    pub gates: BTreeSet<GateKind>,
    pub tools: Vec<&'static Tool>,
}

/// Returns a goal's own words as one line, without its headings, settings and pasted output.
pub fn goal_words(request: &str) -> String {
    let lines = request.split("```").step_by(2).flat_map(str::lines);
    let says_something = |line: &&str| line.contains(char::is_alphabetic);
    let (headings, body): (Vec<_>, Vec<_>) =
        lines.filter(says_something).partition(|line| line.starts_with('#'));
    // The first heading may be the goal itself, or only announce it.
    let title = headings.first().map(|it| it.trim_start_matches('#'));
    let title = title.filter(|it| !it.trim_end().to_lowercase().ends_with("goal"));
    one_line(&[title.map(|it| format!("{it}.")).unwrap_or_default(), body.join(" ")].join(" "))
}

pub fn named_in(goal: &str) -> Named {
    let mut named = Named::default();
    let (mut is_aside, mut previous) = (false, "");
    let goal = goal.to_lowercase();
    let pieces: Vec<_> = goal.split_whitespace().collect();
    for (at, piece) in pieces.iter().enumerate() {
        let ends_clause = piece.ends_with([',', ';', '.', ':', '!']);
        let word = bare(piece);
        let next = pieces.get(at + 1).filter(|_| !ends_clause).map_or("", |next| bare(next));
        is_aside = (is_aside && !is_among(word, "and so then until")) || is_among(word, ASIDES);
        if !is_aside && !is_among(next, PARTS) {
            named.gates.extend(gate(previous, word, next));
            named.tools.extend(tool(previous, word).filter(|tool| !named.tools.contains(tool)));
        }
        (is_aside, previous) = (is_aside && !ends_clause, word);
    }
    // In "the eslint lint errors", the tool says which gate is meant.
    named.gates.retain(|kind| named.tools.iter().all(|tool| tool.kind != *kind));
    named
}

fn gate(previous: &str, word: &str, next: &str) -> Option<GateKind> {
    Some(match word {
        "test" | "tests" | "specs" => GateKind::Test,
        "lint" | "lints" | "linter" | "linters" | "linting" => GateKind::Lint,
        "typecheck" | "typechecks" | "typechecker" | "typechecking" | "type-check"
        | "type-checks" | "type-checking" => GateKind::Typecheck,
        "type" | "typing" | "typescript" | "ts" if is_among(next, FAULTS) => GateKind::Typecheck,
        "types" if is_among(previous, "the fix") => GateKind::Typecheck,
        "build" | "builds" | "compile" | "compiles" | "compiler" | "compilation" => GateKind::Build,
        _ => return None,
    })
}

fn tool(previous: &str, word: &str) -> Option<&'static Tool> {
    // These are ordinary words too.
    let is_tool = match word {
        "vet" => previous == "go",
        "prettier" => !is_among(previous, "it output page code look much"),
        _ => true,
    };
    TOOLS.iter().find(|tool| is_tool && tool.name == word.trim_end_matches("'s"))
}

fn bare(piece: &str) -> &str {
    piece.trim_matches(|it: char| !it.is_alphanumeric() && it != '/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goal_names_only_what_it_asks_to_have_mended() {
        for (goal, expected) in [
            ("Fix the type errors", "typecheck"),
            ("Fix the type errors in the tests, without touching lint", "typecheck"),
            ("Fix lint in src and get the tests green.", "lint test"),
            ("Make it compile", "build"),
            ("Make `mypy` pass", "mypy"),
            ("Fix clippy's lints and the tests", "test clippy"),
            ("Get golangci-lint and go vet clean", "golangci-lint vet"),
            ("Fix the eslint plugin", ""),
            ("Fix the content types of tests/a.py", ""),
            ("Make it prettier", ""),
            ("Fix CI", ""),
        ] {
            let Named { gates, tools } = named_in(goal);
            let names = gates.iter().map(ToString::to_string);
            let names: Vec<_> = names.chain(tools.iter().map(|tool| tool.name.into())).collect();
            assert_eq!(names.join(" "), expected, "{goal}");
        }
    }

    #[test]
    fn headings_settings_and_pasted_output_are_no_part_of_a_goal() {
        let file = "## Iteration Goal\nFix it\n```\nmypy: 3 tests\n```\n## Max Attempts\n2\n";
        assert_eq!(goal_words(file), "Fix it");
        assert_eq!(goal_words("# Fix lint\nSoon"), "Fix lint. Soon");
    }
}
