//! This module shortens the output of a command that failed. A plain script prints its failure
//! anywhere, so the lines that speak of one are kept, wherever they are.

use std::collections::BTreeSet;

use crate::text::{self, clip};

const GAP: &str = "[…]";
const LONGEST_LINE: usize = 240;
/// This many lines after a failing one may give its details.
const DETAIL_LINES: usize = 3;

const PASSING_STARTS: [&str; 6] = ["ok ", "PASS", "[PASS", "[       OK", "✓", "✔"];
const FAILING_SIGNS: [&str; 12] = [
    "FAIL",
    "ERROR",
    "not ok",
    "error:",
    "Error:",
    "Assertion",
    "panic",
    "Segmentation fault",
    "undefined reference",
    "✗",
    "✘",
    "✖",
];
const DOUBTFUL_WORDS: [&str; 7] =
    ["fail", "failed", "failure", "error", "expected", "mismatch", "wrong"];

/// Returns `output` in about `room` characters, with a mark wherever lines are left out.
pub fn excerpt(output: &str, room: usize) -> String {
    if output.chars().count() <= room {
        return output.to_owned();
    }
    let lines: Vec<_> = output.lines().collect();
    let places_of = |is_wanted: fn(&str) -> bool| -> Vec<_> {
        (0..lines.len()).filter(|&at| is_wanted(lines[at]) && !passes(lines[at])).collect()
    };
    let (failing, doubtful) = (places_of(fails), places_of(may_fail));
    let details = failing.iter().chain(&doubtful).flat_map(|at| at + 1..=at + DETAIL_LINES);
    let details = details.filter(|&at| lines.get(at).is_some_and(|line| !passes(line)));
    let from_the_end = || (0..lines.len()).rev();

    let mut choice = Choice { lines: &lines, kept: BTreeSet::new(), used: 0 };
    choice.take(from_the_end(), room / 5);
    choice.take(failing.iter().copied(), room * 3 / 5);
    choice.take(doubtful.iter().copied(), room * 7 / 10);
    choice.take(details, room * 4 / 5);
    choice.take(0..lines.len(), room * 4 / 5);
    choice.take(from_the_end(), room);
    choice.text()
}

fn passes(line: &str) -> bool {
    PASSING_STARTS.iter().any(|start| line.trim_start().starts_with(start))
}

fn fails(line: &str) -> bool {
    FAILING_SIGNS.iter().any(|sign| line.contains(sign))
}

fn may_fail(line: &str) -> bool {
    let is_doubtful = |word: &str| DOUBTFUL_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it));
    let quotes_source =
        line.trim_start_matches(|it: char| it == ' ' || it.is_ascii_digit()).starts_with('|');
    !quotes_source && !line.contains("warning") && text::words(line).any(is_doubtful)
}

/// A choice holds the lines that are kept so far, and the room that they take.
struct Choice<'a> {
    lines: &'a [&'a str],
    kept: BTreeSet<usize>,
    used: usize,
}

impl Choice<'_> {
    /// Keeps the lines at `places`, in that order, while all that is kept fits in `room`.
    fn take(&mut self, places: impl Iterator<Item = usize>, room: usize) {
        for at in places {
            if self.kept.contains(&at) {
                continue;
            }
            let stands_alone = self.kept.range(at.saturating_sub(1)..=at + 1).next().is_none();
            let gap = if stands_alone { GAP.len() + 1 } else { 0 };
            let size = self.lines[at].chars().take(LONGEST_LINE).count() + 1 + gap;
            if self.used + size > room {
                return;
            }
            self.used += size;
            self.kept.insert(at);
        }
    }

    fn text(&self) -> String {
        let shown = self.kept.iter().flat_map(|&at| {
            let follows_gap = at > 0 && !self.kept.contains(&(at - 1));
            [follows_gap.then(|| GAP.to_owned()), Some(clip(self.lines[at], LONGEST_LINE))]
        });
        shown.flatten().collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_kept_wherever_it_is() {
        let noise = |line: &str, count| format!("{line}\n").repeat(count);
        for failure in [
            "FAIL sub: got 8\n  wanted 2",
            "not ok 7 - subtracts",
            "calc.c:3:5: error: too few arguments",
            "sub(5, 3): expected 2 but got 8",
        ] {
            let before = noise("cc -Werror -c error_codes.c: warning: expected a cast", 80);
            let after = noise("ok 12 - reports FAIL on bad input", 400);
            let shown = excerpt(&format!("{before}{failure}\n{after}1 of 401 went bad"), 1000);
            assert!(shown.contains(failure) && shown.ends_with("1 of 401 went bad"), "{shown}");
            assert!(shown.chars().count() <= 1000, "{shown}");
        }
    }

    #[test]
    fn the_first_of_many_failures_and_the_end_are_kept() {
        let output: String = (1..=500).map(|n| format!("FAIL case {n}\n")).collect();
        let shown = excerpt(&output, 1000);
        assert!(shown.starts_with("FAIL case 1\n") && shown.ends_with("FAIL case 500"), "{shown}");
    }
}
